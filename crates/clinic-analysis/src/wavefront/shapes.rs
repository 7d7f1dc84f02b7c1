//! The work-groups in which a kernel is run, since only its host knows the real one.

use std::collections::BTreeSet;

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Query};
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::{Space, Type, TypeKind};
use clinic_syntax::TokenKind as Op;

use super::{WAVEFRONT, Wavefront};
use crate::program::space;

pub(super) type Shape = [u32; 3];

/// AMD's devices allow no larger group.
const LARGEST_GROUP: u32 = 256;
/// No other GPU allows a larger group than this.
const LARGEST_ANYWHERE: u32 = 1024;
/// Shorter rows are not tried, since the first shape shows whatever they would.
const SHORTEST_ROW: u32 = 16;
/// The most shapes that are taken from the kernel's text. Each costs up to four runs.
const SUGGESTIONS: usize = 6;

impl Wavefront<'_> {
    /// The shape from `reqd_work_group_size`, or else that of one wavefront.
    pub(super) fn first_shape(self) -> Shape {
        let required = self.kernel.group_size.filter(|shape| !shape.contains(&0));
        required.unwrap_or_else(|| match self.highest_axis() {
            Some(1) => [8, 8, 1],
            Some(2) => [4, 4, 4],
            _ => [WAVEFRONT, 1, 1],
        })
    }

    /// The other groups that the kernel's text suggests. Of each list, the first that fits is run.
    pub(super) fn other_shapes(self) -> Vec<Vec<Shape>> {
        let halves = |most: u32| (0..=most.ilog2()).rev().map(|exponent| 1 << exponent);
        if self.kernel.group_size.is_some() {
            return Vec::new();
        }
        let lengths = self.row_lengths().into_iter();
        let first = self.first_shape();
        let mut lists = match self.highest_axis() {
            Some(1 | 2) => {
                let rows = |row| halves(LARGEST_GROUP / row).map(|it| [row, it, 1]).collect();
                lengths.filter(|&it| it <= WAVEFRONT && it != first[0]).map(rows).collect()
            }
            _ => Vec::from_iter(lengths.filter(|&it| it != first[0]).map(|it| vec![[it, 1, 1]])),
        };
        lists.truncate(SUGGESTIONS);
        if first[1] == 1 && self.has_local_memory() {
            let wider = halves(LARGEST_GROUP).filter(|&it| it > WAVEFRONT);
            lists.insert(0, wider.map(|it| [it, 1, 1]).collect());
        }
        lists
    }

    fn highest_axis(self) -> Option<i128> {
        let axis = |expr| match self.program.builtin(expr)? {
            (Effect::Query(Query::LocalId), &[axis]) => self.program.integer(axis),
            _ => None,
        };
        let calls = self.calls.reach(self.kernel).into_iter().flat_map(|body| &body.calls);
        calls.copied().filter_map(axis).max()
    }

    /// The sizes in dimension 0 that the kernel tests for, or that its ids and its tiles need.
    fn row_lengths(self) -> BTreeSet<u32> {
        let (is_flat, has_local_memory) = (self.first_shape()[1] == 1, self.has_local_memory());
        let mut lengths = Vec::new();
        for expr in self.expressions() {
            lengths.extend(self.tested_sizes(expr).into_iter().flatten());
            match has_local_memory {
                true if is_flat => {
                    lengths.extend(self.tested_id(expr).filter(|&it| it > LARGEST_GROUP))
                }
                true => {
                    let rows = self.tested_id(expr).into_iter().chain(self.row_of_tile(expr));
                    lengths.extend(rows.filter(|&it| it >= SHORTEST_ROW));
                }
                false => {}
            }
        }
        lengths.into_iter().filter(|it| (2..=LARGEST_ANYWHERE).contains(it)).collect()
    }

    /// The constant in a comparison of `get_local_size(0)`, and for an inequality those on either side.
    fn tested_sizes(self, expr: Id<Expr>) -> Option<Vec<u32>> {
        let (operator, size) = self.comparison(expr, Query::LocalSize)?;
        Some(match operator {
            Op::EqualEqual | Op::BangEqual => vec![size],
            Op::Less | Op::GreaterEqual => vec![size / 2, size],
            _ => vec![size, size.saturating_mul(2)],
        })
    }

    /// The least size at which a comparison of `get_local_id(0)` has both outcomes.
    fn tested_id(self, expr: Id<Expr>) -> Option<u32> {
        let (operator, id) = self.comparison(expr, Query::LocalId)?;
        // Any other bound is as likely to be that of a whole row.
        let singles_out = matches!(operator, Op::EqualEqual | Op::GreaterEqual | Op::Greater);
        id.checked_add(1).filter(|_| singles_out)?.checked_next_power_of_two()
    }

    /// For `query(0) operator constant`, in either order.
    fn comparison(self, expr: Id<Expr>, query: Query) -> Option<(Op, u32)> {
        let ExprKind::Binary(operator, left, right) = self.program.expr(expr).kind else {
            return None;
        };
        let mirrored = match operator {
            Op::Less => Op::Greater,
            Op::Greater => Op::Less,
            Op::LessEqual => Op::GreaterEqual,
            Op::GreaterEqual => Op::LessEqual,
            Op::EqualEqual | Op::BangEqual => operator,
            _ => return None,
        };
        [(operator, left, right), (mirrored, right, left)].into_iter().find_map(
            |(it, asked, bound)| {
                let bound =
                    self.is_answer(asked, query, 0).then(|| self.program.integer(bound))??;
                Some((it, bound.try_into().ok()?))
            },
        )
    }

    /// Whether `expr` is that call, or a variable that starts as it.
    fn is_answer(self, expr: Id<Expr>, query: Query, axis: i128) -> bool {
        let program = self.program;
        let bare = |mut expr| {
            while let ExprKind::Convert(inner) | ExprKind::Cast(inner) = program.expr(expr).kind {
                expr = inner;
            }
            expr
        };
        let call = match program.expr(bare(expr)).kind {
            ExprKind::Variable(variable) => program.variable(variable).initializer,
            _ => Some(expr),
        };
        matches!(call.and_then(|it| program.builtin(bare(it))), Some((effect, &[asked]))
            if effect == Effect::Query(query) && program.integer(asked) == Some(axis))
    }

    /// The `row` of `tile[rows][row]` or of `get_local_id(1) * row`, rounded down to a power of two
    /// to drop its padding.
    fn row_of_tile(self, expr: Id<Expr>) -> Option<u32> {
        let program = self.program;
        let array = |ty: Type| match program.types.kind(ty) {
            TypeKind::Array(element, length) => Some((element, length?)),
            _ => None,
        };
        let Expr { kind, ty, .. } = program.expr(expr);
        let padded = match kind {
            _ if space(ty) == Space::Local => array(array(ty)?.0)?.1.into(),
            ExprKind::Binary(Op::Star, left, right) => {
                let mut orders = [(left, right), (right, left)].into_iter();
                program.integer(orders.find(|&(id, _)| self.is_answer(id, Query::LocalId, 1))?.1)?
            }
            _ => return None,
        };
        1u32.checked_shl(padded.checked_ilog2()?)
    }
}
