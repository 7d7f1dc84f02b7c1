//! Refuses the PTX statements that synchronise with each other across a branch. Since Volta, a
//! `shfl.sync` or a `vote.sync` waits for all the lanes of its mask, even if they execute a
//! different statement. Translated lanes can meet only in the same statement.

use std::cell::LazyCell;

use clinic_analysis::Calls;
use clinic_analysis::uniformity::{Group, Uniformity};
use clinic_assembly::{Instruction, Refusal, Translation};
use clinic_sema::tree::StmtKind;

use super::site::Site;
use crate::context::Context;

/// Refuses such an instruction if it occurs in both branches of an `if` that may diverge within a
/// warp.
pub(super) fn refuse_pairs(
    context: &Context,
    sites: &[Site],
    translations: &mut [Result<Translation, Refusal>],
) {
    let waiting = sites.iter().enumerate().filter_map(|(index, site)| {
        let name =
            context.instructions(site.statement).iter().find_map(Instruction::for_whole_warp);
        Some((index, site.tokens.start, name?))
    });
    let waiting = Vec::from_iter(waiting);
    if waiting.len() < 2 {
        return;
    }
    let uniformity =
        LazyCell::new(|| Uniformity::new(context, &Calls::new(context, false), Group::SubGroup));
    for stmt in context.tree.statements.iter() {
        let StmtKind::If { condition, then, otherwise: Some(otherwise) } = stmt.kind else {
            continue;
        };
        let within = |branch| {
            waiting.iter().filter(move |(_, token, _)| context.stmt(branch).tokens.contains(*token))
        };
        let pair = within(then).find(|first| within(otherwise).any(|second| first.2 == second.2));
        if let Some(&(index, _, name)) = pair.filter(|_| !uniformity.is_uniform(condition)) {
            translations[index] =
                Err(format!("its `{name}` may wait for the one in the other branch of the `if`"));
        }
    }
}
