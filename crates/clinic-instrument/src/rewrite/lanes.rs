//! The lanes that an expression picks from a vector.

use std::ops::Range;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_syntax::limits::with_stack;

use super::Rewriter;

impl Rewriter<'_> {
    /// The object that `expr` picks components from, or is, and its lanes if they are known.
    pub(super) fn lanes(&self, expr: Id<Expr>) -> (Id<Expr>, Option<Vec<u8>>) {
        let program = self.program;
        let Expr { kind, ty, .. } = program.expr(expr);
        let Some(vector) =
            program.whole(expr).filter(|&it| program.types.is_vector(program.expr(it).ty))
        else {
            return (expr, program.types.lanes(ty).map(|(_, count)| (0..count).collect()));
        };
        let (object, lanes) = with_stack(|| self.lanes(vector));
        let picked = lanes.and_then(|lanes| match kind {
            ExprKind::Swizzle { name, .. } => swizzle(program.text(name), &lanes),
            ExprKind::Index { index, .. } => {
                Some(vec![*lanes.get(self.ranges.only_value(index)?)?])
            }
            _ => None,
        });
        (object, picked)
    }

    /// Rewrites the subscripts of vectors on the way from `expr` to `object`.
    pub(super) fn component_indices(&mut self, mut expr: Id<Expr>, object: Id<Expr>) {
        while let Some(vector) = self.program.whole(expr).filter(|_| expr != object) {
            if let ExprKind::Index { index, .. } = self.program.expr(expr).kind {
                self.value(index);
            }
            expr = vector;
        }
    }
}

/// The bytes of `lanes`, in as few runs as can be.
pub(super) fn runs(mut lanes: Vec<u8>, lane_size: u64) -> Vec<Range<u64>> {
    lanes.sort_unstable();
    let start = |lane: u8| u64::from(lane) * lane_size;
    let runs = lanes.chunk_by(|this, next| next - this <= 1);
    runs.map(|run| start(run[0])..start(run[run.len() - 1] + 1)).collect()
}

/// Those of `lanes` that a swizzle picks.
fn swizzle(name: &str, lanes: &[u8]) -> Option<Vec<u8>> {
    let half = lanes.len().div_ceil(2);
    let places: Option<Vec<usize>> = match name {
        "lo" => Some((0..half).collect()),
        "hi" => Some((half..2 * half).collect()),
        "even" => Some((0..half).map(|pair| 2 * pair).collect()),
        "odd" => Some((0..half).map(|pair| 2 * pair + 1).collect()),
        _ => match name.strip_prefix(['s', 'S']) {
            Some(digits) => {
                digits.chars().map(|digit| Some(digit.to_digit(16)? as usize)).collect()
            }
            None => {
                name.chars().map(|letter| "xyzw".find(letter).or("rgba".find(letter))).collect()
            }
        },
    };
    places?.into_iter().map(|place| lanes.get(place).copied()).collect()
}
