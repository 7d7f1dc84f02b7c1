mod emulate;
mod helpers;

use std::collections::BTreeSet;
use std::rc::Rc;

use clinic_sema::tree::{Declarator, Expr, ExprKind, Role, Storage, Tokens};
use clinic_sema::types::{Scalar, Type, TypeKind};
use clinic_sema::{Cause, Id};
use clinic_syntax::{Diagnostic, InclusionId, PragmaKind, TokenKind as Op};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};
use crate::variability::Variation;

clinic_syntax::codes! {
    /// The program uses `half` as more than a storage format, without the extension cl_khr_fp16 or
    /// without the pragma that enables it.
    ///
    /// Without the extension, a kernel may only load and store `half` values with `vload_half` and
    /// `vstore_half`, and any other use fails the build.
    ///
    /// On a device that has the extension, `clinic run` adds the pragma. Otherwise the repair keeps
    /// each `half` as its 16 bits, computes in `float`, and rounds to `half` after every operation.
    /// Values, sizes and layouts are then those of a device with the extension.
    ///
    /// There is no repair for functions that depend on the format, such as `nextafter`, or that
    /// store a `half` through a pointer, such as `fract`.
    NEEDS_FP16 = "needs-fp16";
}

const EXTENSION: &str = "cl_khr_fp16";
/// The limits that the extension defines as macros.
const LIMITS: [(&str, &str); 3] =
    [("HALF_EPSILON", "0x1p-10h"), ("HALF_MAX", "0x1.ffcp15h"), ("HALF_MIN", "0x1p-14h")];

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    let mut shared = None;
    findings.explain(|problem| {
        let diagnostic = || Diagnostic { code: NEEDS_FP16, ..problem.diagnostic.clone() };
        match problem.cause {
            Some(Cause::Half) => Some(match shared.get_or_insert_with(|| repair(context)) {
                Ok(repair) => Remark::new(diagnostic(), repair.clone()),
                Err(obstacle) => diagnostic().note(obstacle.clone()).into(),
            }),
            Some(Cause::Undeclared(name)) => {
                let (name, value) =
                    LIMITS.iter().find(|(limit, _)| *limit == context.name(name))?;
                Some(Remark::new(diagnostic(), Some(define_limit(name, value))))
            }
            _ => None,
        }
    });
}

/// The next repair. `Ok(None)` until the program's other errors are repaired, and the error says
/// why there can never be one.
fn repair(context: &Context) -> Result<Option<Rc<Repair>>, String> {
    let repair =
        enable(context).or_else(|| define_tested_limits(context)).or_else(|| prepare(context));
    let hides_code = |cause: &Option<Cause>| {
        !matches!(cause, Some(Cause::Half | Cause::MissingBuiltin { .. } | Cause::LaterBuiltin(_)))
    };
    let mut errors = context.unit.problems.iter().filter(|problem| problem.diagnostic.is_error());
    if repair.is_some() || errors.any(|error| hides_code(&error.cause)) {
        return Ok(repair.map(Rc::new));
    }
    let announcement = "computed `half` in `float`, rounded after each operation as `half` is";
    let repair = Repair::new(Stage::Halves, announcement, emulate::edits(context)?);
    Ok(Some(Rc::new(Repair { variation: varying_user(context), ..repair })))
}

/// Finds conditional text near a `half`. Another build would have code there that treats the
/// emulated bits as a number.
fn varying_user(context: &Context) -> Option<Variation> {
    if context.purpose == Purpose::Driver {
        return None;
    }
    let halves = context.tree.expressions.iter().filter(|it| half_lanes(context, it.ty).is_some());
    let starts: BTreeSet<_> = halves.map(|expr| expr.tokens.start).collect();
    let has_half = |tokens: &Tokens| starts.range(tokens.start..tokens.end).next().is_some();
    let in_function = context.tree.functions.entries().find_map(|(id, function)| {
        context.varying_text(function.name.token, context.definition(id).filter(has_half)?)
    });
    in_function.or_else(|| {
        context.tree.variables.iter().filter(|it| it.storage == Storage::Static).find_map(|it| {
            let value = Some(context.expr(it.initializer?).tokens).filter(has_half)?;
            let (name, whole) =
                (it.name.token, Tokens { start: it.name.token, end: value.end + 1 });
            context.varying_text(name, whole).or_else(|| context.varying_presence(name, 0))
        })
    })
}

/// An `#if` must find the extension's macros, as it would on a device that has them.
fn define_tested_limits(context: &Context) -> Option<Repair> {
    let (name, value) =
        LIMITS.iter().find(|(name, _)| context.asks_about(|asked| asked == *name))?;
    (!context.target.offers(EXTENSION)).then(|| define_limit(name, value))
}

fn define_limit(name: &str, value: &str) -> Repair {
    let line = Edit::Preamble(InclusionId::MAIN, format!("#define {name} {value}\n"));
    Repair::new(Stage::Names, format!("defined `{name}`"), [line])
}

/// A fixed file must also build where the extension is missing, so only a driver gets the pragma.
fn enable(context: &Context) -> Option<Repair> {
    let is_named = |kind| matches!(kind, PragmaKind::Extension { name, .. } if context.name(name) == EXTENSION);
    let is_apt = context.purpose == Purpose::Driver
        && context.target.offers(EXTENSION)
        && !context.unit.source.pragmas.iter().any(|pragma| is_named(pragma.kind));
    let line = Edit::Preamble(
        InclusionId::MAIN,
        format!("#pragma OPENCL EXTENSION {EXTENSION} : enable\n"),
    );
    is_apt.then(|| Repair::new(Stage::Declarations, format!("enabled {EXTENSION}"), [line]))
}

/// The lanes of `ty`, if it is a `half` or a vector of them.
fn half_lanes(context: &Context, ty: Type) -> Option<u8> {
    context.types.lanes(ty).and_then(|(element, lanes)| (element == Scalar::Half).then_some(lanes))
}

/// Whether a declarator's `half` must become bits. Every device has pointers to a single `half`,
/// and a typedef of one may serve those.
fn holds_halves(context: &Context, declarator: &Declarator) -> bool {
    let (mut ty, mut is_pointee) = (declarator.ty, declarator.role == Role::Typedef);
    loop {
        (ty, is_pointee) = match context.types.kind(ty) {
            TypeKind::Pointer(pointee) => (pointee, true),
            TypeKind::Array(element, _) => {
                (element, ty == declarator.ty && declarator.role == Role::Parameter)
            }
            TypeKind::Function(signature) => (context.types.signatures[signature].result, false),
            _ => break,
        };
    }
    match half_lanes(context, declarator.base) {
        Some(1) => !is_pointee,
        Some(_) => declarator.typedef.is_none(),
        None => false,
    }
}

/// Rewrites what the emulation cannot take: operators that both read and write a `half`, and
/// declarations of both a `half` and a pointer to one.
fn prepare(context: &Context) -> Option<Repair> {
    let is_half = |expr| half_lanes(context, context.expr(expr).ty).is_some();
    let updates = context.tree.expressions.entries().filter_map(|(id, expr)| match expr.kind {
        ExprKind::Assign(Some(operator), object, value) if is_half(object) || is_half(value) => {
            context.write_out(operator, object, value)
        }
        ExprKind::Step { object, .. } if is_half(object) => write_out_step(context, id),
        _ => None,
    });
    let of_half =
        context.tree.declarators.iter().filter(|it| half_lanes(context, it.base) == Some(1));
    let of_half: Vec<_> = of_half.collect();
    let is_unlike = |pair: &&[&Declarator]| {
        pair[0].specifiers == pair[1].specifiers
            && holds_halves(context, pair[0]) != holds_halves(context, pair[1])
    };
    let splits = of_half.windows(2).filter(is_unlike).filter_map(|pair| context.split(pair[0]));
    let edits: Vec<_> = updates.chain(splits).flatten().collect();
    let announcement = "wrote updates and declarations of `half` out in full";
    (!edits.is_empty()).then(|| Repair::new(Stage::Halves, announcement, edits))
}

fn write_out_step(context: &Context, step: Id<Expr>) -> Option<Vec<Edit>> {
    let Expr { kind: ExprKind::Step { operator, is_prefix, object }, tokens, .. } =
        context.expr(step)
    else {
        return None;
    };
    let (text, sign) = (
        context.copy(context.expr(object).tokens),
        if operator == Op::PlusPlus { '+' } else { '-' },
    );
    let whole: Tokens = context.without_parentheses(tokens);
    let edit = match context.is_discarded(step) {
        true => Edit::replace(whole, format!("{text} = {text} {sign} 1")),
        false if is_prefix => Edit::replace(whole, format!("({text} = {text} {sign} 1)")),
        false => return None,
    };
    context.is_pure(object).then(|| vec![edit])
}
