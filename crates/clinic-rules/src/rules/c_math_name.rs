use clinic_sema::tree::{Expr, Name, Tokens};
use clinic_sema::types::Scalar;
use clinic_sema::{Cause, Id, builtins};
use clinic_syntax::Diagnostic;

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// A function is called by its name in C's `<math.h>`, such as `sqrtf`. OpenCL C has one name,
    /// `sqrt`, for every type. NVIDIA's compiler takes the call, and fails later in its assembler.
    ///
    /// The repair calls OpenCL's function, and converts each argument as C's prototype would.
    /// `sincosf`, whose arguments differ, is defined as a macro.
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

struct Translation<'a> {
    function: &'a str,
    result: Option<&'a str>,
    /// What the suffix says of the arguments.
    arguments: Option<Scalar>,
}

fn translation(name: &str) -> Option<Translation<'_>> {
    let find = |stem| {
        RENAMED.iter().find(|(foreign, ..)| *foreign == stem).map(|&(_, own, result)| (own, result))
    };
    if let Some((function, result)) = find(name) {
        return Some(Translation { function, result, arguments: None });
    }
    let stem = name.strip_suffix(['f', 'l'])?;
    let (function, result) = find(stem).or(builtins::is_core(stem).then_some((stem, None)))?;
    Some(Translation {
        function,
        result,
        arguments: Some(if name.ends_with('f') { Scalar::Float } else { Scalar::LongDouble }),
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
        later_calls.extend(remarks.map(|remark| remark.repeat_if(true)));
        first
    });
    findings.extend(later_calls);
}

/// C's stores both results, where OpenCL's returns the sine.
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
    if (function, wanted) == ("sincos", Some(Scalar::Float)) {
        return Some(define_sincosf(context, name));
    }
    // These take other arguments than their namesakes.
    if matches!(function, "nan" | "sincos") || (function == "abs" && wanted.is_some()) {
        return None;
    }
    let mut edits = vec![Edit::replace(name.token, function)];
    let call = Tokens { start: name.token, end: context.closer(name.token + 1) + 1 };
    edits.extend(result.map(|result| Edit::wrap(call, format!("({result})"), "")));
    let takes_an_exponent = matches!(function, "ldexp" | "pown" | "rootn");
    for &argument in arguments.iter().take(if takes_an_exponent { 1 } else { usize::MAX }) {
        // An inner call of the same kind has no type yet, but will give what the outer one takes.
        if wanted == Some(Scalar::Float)
            && context.lanes(argument).is_some_and(|lanes| lanes.1 == 1 && lanes.0 != Scalar::Float)
        {
            edits.push(context.convert(argument, Scalar::Float));
        }
    }
    let announcement = format!("called `{function}` in place of `{}`", context.name(name.symbol));
    Some(
        Repair::new(Stage::Expressions, announcement, edits)
            .unsafe_if(wanted == Some(Scalar::LongDouble))
            .needed(Need::Always),
    )
}
