//! Repairs `incompatible-pointer`.

use clinic_sema::Cause;
use clinic_sema::codes::INCOMPATIBLE_POINTER;

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Repair, Stage};

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::Conversion { value, to }) = problem.cause else { return None };
        let are_pointers =
            [context.expr(value).ty, to].iter().all(|&ty| context.types.pointee(ty).is_some());
        if problem.diagnostic.code != INCOMPATIBLE_POINTER || !are_pointers {
            return None;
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
