//! Repairs `incompatible-pointer`.

use clinic_sema::builtins::{Effect, Formula};
use clinic_sema::codes::INCOMPATIBLE_POINTER;
use clinic_sema::tree::Expr;
use clinic_sema::{Cause, Id};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Need, Repair, Stage};

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::Conversion { value, to }) = problem.cause else { return None };
        let are_pointers =
            [context.expr(value).ty, to].iter().all(|&ty| context.types.pointee(ty).is_some());
        if problem.diagnostic.code != INCOMPATIBLE_POINTER || !are_pointers {
            return None;
        }
        if let Some(repair) = narrow_stored_vector(context, value) {
            return Some(Remark::new(problem.diagnostic.clone(), Some(repair)));
        }
        let (from, to) = (context.show(context.expr(value).ty), context.show(to));
        // Types from two scopes may be spelt alike, and then no cast reaches the one that is wanted.
        if from == to {
            return None;
        }
        let repair = Repair::new(
            Stage::Expressions,
            format!("cast `{from}` to `{to}`"),
            [context.cast(value, &to)],
        );
        Some(Remark::new(problem.diagnostic.clone(), Some(repair)))
    });
}

/// A vector that was widened for its arithmetic is stored as C stores a value, in the type that
/// `pointer` points to. A cast would write wider lanes past their place.
fn narrow_stored_vector(context: &Context, pointer: Id<Expr>) -> Option<Repair> {
    let call = context.parent(context.parent(pointer)?)?;
    let (Effect::Store(_), &[data, ..]) = context.builtin(call)? else { return None };
    let data = context.tree.written(data);
    let is_conversion =
        |part| matches!(context.tree.effect(part), Some(Effect::Pure(Formula::Convert { .. })));
    if is_conversion(data) || !context.parts(data).any(is_conversion) {
        return None;
    }
    let stored = context.types.scalar(context.types.pointee(context.expr(pointer).ty)?)?;
    let announcement = format!("converted what is stored to `{}`", stored.name());
    let repair = Repair::new(Stage::Expressions, announcement, [context.convert(data, stored)]);
    Some(repair.needed(Need::WithOthers))
}
