use clinic_sema::tree::{Expr, Name};
use clinic_sema::types::Scalar;
use clinic_sema::{Cause, Id};
use clinic_syntax::Diagnostic;

use super::c_library;
use crate::context::{Context, Purpose};
use crate::emulation::has_warps;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};
use crate::variability::Aspect;

clinic_syntax::codes! {
    /// A function is called by the name that it has in C's `<math.h>`, such as `sqrtf`.
    ///
    /// OpenCL C has one overloaded name, such as `sqrt`, for every type, so the build fails.
    /// NVIDIA's compiler accepts the call, and fails later in its assembler.
    ///
    /// The repair calls OpenCL's function, and converts each argument as C's prototype would.
    /// `sincosf` takes other arguments than OpenCL's `sincos`, so the repair defines it as a macro.
    C_MATH_NAME = "c-math-name";
}

/// C's name without its suffix, OpenCL's, and the type that the result is cast to.
const RENAMED: &[(&str, &str, Option<&str>)] = &[
    ("labs", "abs", Some("long")),
    ("llabs", "abs", Some("long")),
    ("llrint", "rint", Some("long")),
    ("llround", "round", Some("long")),
    ("lrint", "rint", Some("long")),
    ("lround", "round", Some("long")),
    ("nearbyint", "rint", None),
    ("scalbn", "ldexp", None),
];

/// The functions that C, or CUDA, also has for `float` under the suffix `f`.
const WITH_SUFFIX: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc exp \
    exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb isnan ldexp lgamma log log10 log1p log2 \
    logb modf nan nextafter pow remainder remquo rint round rsqrt sin sincos sinh sinpi sqrt tan tanh tgamma trunc";

struct Translation<'a> {
    function: &'a str,
    result: Option<&'a str>,
    /// What C's prototype converts the arguments to.
    arguments: Scalar,
}

fn translation(name: &str) -> Option<Translation<'_>> {
    let find = |stem| {
        RENAMED.iter().find(|(foreign, ..)| *foreign == stem).map(|&(_, own, result)| (own, result))
    };
    if let Some((function, result)) = find(name) {
        let arguments = if function == "abs" { Scalar::Long } else { Scalar::Double };
        return Some(Translation { function, result, arguments });
    }
    let stem = name.strip_suffix(['f', 'l'])?;
    let is_of_c = WITH_SUFFIX.split(' ').any(|listed| listed == stem);
    let (function, result) =
        find(stem).filter(|it| it.0 != "abs").or(is_of_c.then_some((stem, None)))?;
    Some(Translation {
        function,
        result,
        arguments: if name.ends_with('f') { Scalar::Float } else { Scalar::LongDouble },
    })
}

pub(super) fn has_translation(name: &str) -> bool {
    translation(name).is_some()
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    let mut later_calls = Vec::new();
    findings.explain(|problem| {
        let Some(Cause::UndeclaredFunction(symbol)) = problem.cause else { return None };
        let name = context.name(symbol);
        let translation = translation(name)?;
        let foreign = Diagnostic::error(
            C_MATH_NAME,
            problem.diagnostic.span,
            format!("`{name}` is a function of C, not of OpenCL C"),
        )
        .help(format!("call `{}`, which takes its type from its arguments", translation.function));
        // A function of the program's own that is defined further down is not C's.
        if context.has_function(symbol) {
            return None;
        }
        let calls =
            context.tree.unresolved_calls.iter().filter(|(called, _)| called.symbol == symbol);
        let mut remarks = calls.map(|&(called, arguments)| {
            let repair =
                repair(context, called, &context.tree.expression_lists[arguments], &translation);
            Remark::new(Diagnostic { span: context.span(called), ..foreign.clone() }, repair)
        });
        let first = remarks.next();
        let exact =
            exact_root(context, name).map(|repair| Remark::new(foreign.clone(), Some(repair)));
        later_calls.extend(exact.map(|remark| remark.repeat_if(true)));
        later_calls.extend(remarks.map(|remark| remark.repeat_if(true)));
        first
    });
    findings.extend(later_calls);
}

/// C's `sqrtf` is correctly rounded, so that `(int)sqrtf(n * n)` is `n`. NVIDIA's `sqrt` is so only on request.
fn exact_root(context: &Context, name: &str) -> Option<Repair> {
    const OPTION: &str = "-cl-fp32-correctly-rounded-divide-sqrt";
    let options = context.options.text();
    let is_chosen = options.contains(OPTION) || options.contains("-math");
    let is_apt = name == "sqrtf" && context.purpose == Purpose::Driver && has_warps(context.target);
    (is_apt && !is_chosen).then(|| {
        let added = Edit::in_options(options.len()..options.len(), format!(" {OPTION}"));
        Repair::new(
            Stage::Options,
            format!("added `{OPTION}`, since C rounds `sqrtf` correctly"),
            [added],
        )
    })
}

/// C's `sincosf` stores both results, whereas OpenCL's `sincos` returns the sine.
fn define_sincosf(context: &Context, call: Name) -> Repair {
    const MACRO: &str = "#define sincosf(x, sine, cosine) (*(sine) = sincos((float)(x), cosine))\n";
    let file = context.unit.source.map.origin(context.span(call)).inclusion;
    let edits = [Edit::Preamble(file, MACRO.to_owned())];
    Repair::new(Stage::Names, "defined `sincosf` through `sincos`", edits).needed(Need::Always)
}

fn repair(
    context: &Context,
    name: Name,
    arguments: &[Id<Expr>],
    translation: &Translation,
) -> Option<Repair> {
    let Translation { function, result, arguments: wanted } = *translation;
    if (function, wanted) == ("sincos", Scalar::Float) {
        return Some(define_sincosf(context, name));
    }
    // These take other arguments than their namesakes.
    if matches!(function, "nan" | "sincos") {
        return None;
    }
    // Without a cast, the call would look like one of C's function of doubles.
    let is_scalar = !arguments.iter().any(|&it| context.types.is_vector(context.expr(it).ty));
    let keeps_float =
        wanted == Scalar::Float && is_scalar && c_library::computes_in_double(context, function);
    let cast = result
        .or(keeps_float.then_some("float"))
        .map(|result| format!("({result})"))
        .unwrap_or_default();
    let mut edits = vec![Edit::replace(name.token, cast + function)];
    let numbers = arguments.iter().take(if function == "ldexp" { 1 } else { usize::MAX });
    // Another build may call another function here, as after `#define SQRT sqrt`.
    let variation = context.variation(name.token.into(), Aspect::Type);
    let is_pinned =
        matches!(wanted, Scalar::Float | Scalar::Long) && variation.is_none() && is_scalar;
    edits.extend(numbers.filter_map(|&argument| {
        let pin = is_pinned.then(|| context.pin_argument(name.token, argument, wanted));
        pin.flatten().or_else(|| conversion(context, argument, translation))
    }));
    let announcement = format!("called `{function}` in place of `{}`", context.name(name.symbol));
    Some(
        Repair::new(Stage::Expressions, announcement, edits)
            .unsafe_if(wanted == Scalar::LongDouble)
            .suiting_every_build(is_pinned)
            .needed(Need::Always),
    )
}

/// What C's prototype does to `argument`, unless the result is the same without it.
fn conversion(context: &Context, argument: Id<Expr>, translation: &Translation) -> Option<Edit> {
    let Translation { arguments: wanted, result, .. } = *translation;
    let Expr { ty, tokens, .. } = context.expr(argument);
    let own = context.lanes(argument).map(|(element, _)| element);
    match wanted {
        _ if own == Some(wanted) || context.types.pointee(ty).is_some() => None,
        // An inner call has no type until it is repaired too.
        Scalar::Float if ty.is_error() => {
            let bare = context.without_parentheses(tokens);
            let inner = self::translation(context.spelling(bare.start))
                .filter(|_| context.closer(bare.start + 1) + 1 == bare.end);
            let gives_float = inner.is_some_and(|it| it.arguments == wanted && it.result.is_none());
            (!gives_float).then(|| Edit::wrap(tokens, "(float)(", ")"))
        }
        Scalar::Long if ty.is_error() => Some(Edit::wrap(tokens, "(long)(", ")")),
        Scalar::Long if own == Some(Scalar::Int) => None,
        Scalar::Float | Scalar::Long => Some(context.convert(argument, wanted)),
        Scalar::Double
            if result.is_none() && context.has_double() && own.is_some_and(Scalar::is_float) =>
        {
            Some(context.promote_to_double(argument))
        }
        _ => None,
    }
}
