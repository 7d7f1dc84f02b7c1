mod emulate;
mod helpers;

use std::rc::Rc;

use clinic_sema::tree::{Declarator, Expr, ExprKind, Role, Tokens};
use clinic_sema::types::{Scalar, Type, TypeKind};
use clinic_sema::{Cause, Id};
use clinic_syntax::{Diagnostic, InclusionId, PragmaKind, TokenKind as Op};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// `half` is used as more than a format in memory, without the extension cl_khr_fp16 or its pragma.
    ///
    /// On a device with the extension, `clinic run` adds the pragma. Otherwise the repair keeps each
    /// `half` as its 16 bits, computes in `float`, and rounds to `half` after every operation, with
    /// `vload_half` and `vstore_half`. So values, sizes and layouts are those of a device with the extension.
    ///
    /// There is no repair for functions that depend on the format, such as `nextafter`, that store a
    /// `half` through a pointer, such as `fract`, or that work on images or across work-items.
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
                let line = Edit::Preamble(InclusionId::MAIN, format!("#define {name} {value}\n"));
                let repair = Repair::new(Stage::Names, format!("defined `{name}`"), [line]);
                Some(Remark::new(diagnostic(), Some(repair)))
            }
            _ => None,
        }
    });
}

/// The error says why there can be none. `None` until the program's other errors are repaired.
fn repair(context: &Context) -> Result<Option<Rc<Repair>>, String> {
    let repair = enable(context).or_else(|| prepare(context));
    let hides_code = |cause: &Option<Cause>| {
        !matches!(cause, Some(Cause::Half | Cause::MissingBuiltin { .. } | Cause::LaterBuiltin(_)))
    };
    let mut errors = context.unit.problems.iter().filter(|problem| problem.diagnostic.is_error());
    if repair.is_some() || errors.any(|error| hides_code(&error.cause)) {
        return Ok(repair.map(Rc::new));
    }
    let announcement = "computed `half` in `float`, rounded after each operation as `half` is";
    Ok(Some(Rc::new(Repair::new(Stage::Halves, announcement, emulate::edits(context)?))))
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
