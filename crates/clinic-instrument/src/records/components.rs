//! The lanes that an expression picks from a vector.

use std::ops::Range;

use clinic_analysis::program::ProgramView;
use clinic_analysis::program::components::pick;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::Type;

use crate::facts::Facts;

pub(super) struct Components {
    /// The object that the expression picks components from, or is.
    pub(super) object: Id<Expr>,
    /// `None` if none are picked, or they are not known.
    pub(super) lanes: Option<Vec<u8>>,
    /// The indices of any subscripts among the swizzles.
    pub(super) subscripts: Vec<Id<Expr>>,
}

impl Components {
    pub(super) fn of(facts: &Facts, expr: Id<Expr>) -> Self {
        let program = facts.program;
        let lanes_of = |vector| program.types.lanes(program.expr(vector).ty);
        let (mut object, mut picks) = (expr, Vec::new());
        while let Some(vector) = program.whole(object).filter(|&it| lanes_of(it).is_some()) {
            picks.push(program.expr(object).kind);
            object = vector;
        }
        let all =
            lanes_of(object).filter(|_| object != expr).map(|(_, count)| (0..count).collect());
        let pick = |lanes: Vec<u8>, kind: &ExprKind| match *kind {
            ExprKind::Swizzle { name, .. } => pick(program.name(name), &lanes),
            ExprKind::Index { index, .. } => {
                Some(vec![*lanes.get(facts.ranges.only_value(index)?)?])
            }
            _ => None,
        };
        let subscript = |kind: &ExprKind| match *kind {
            ExprKind::Index { index, .. } => Some(index),
            _ => None,
        };
        Self {
            object,
            lanes: all.and_then(|all| picks.iter().rev().try_fold(all, pick)),
            subscripts: picks.iter().filter_map(subscript).collect(),
        }
    }
}

/// Of `size` bytes behind a pointer to `ty`, all but the fourth lane of a vector of three.
pub(super) fn used_bytes(program: &ProgramView, ty: Type, size: u64) -> Vec<Range<u64>> {
    let has_three_lanes = matches!(program.types.lanes(ty), Some((_, 3)));
    std::iter::once(0..if has_three_lanes { size / 4 * 3 } else { size }).collect()
}

/// The byte ranges of `lanes`, with adjacent ones merged.
pub(crate) fn bytes_of_lanes(lanes: &[u8], lane_size: u64) -> Vec<Range<u64>> {
    let mut lanes = lanes.to_vec();
    lanes.sort_unstable();
    let start = |lane: u8| u64::from(lane) * lane_size;
    let runs = lanes.chunk_by(|this, next| next - this <= 1);
    runs.map(|run| start(run[0])..start(run[run.len() - 1] + 1)).collect()
}
