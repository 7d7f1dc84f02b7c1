//! Tells from a store to a row of local memory that the kernel is meant for fewer lanes than are run.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::{Space, TypeKind};
use clinic_syntax::TokenKind as Op;

use super::place::Place;
use super::value::{Certainty, lanes_in};
use super::{Interpreter, WAVEFRONT};

/// A smaller factor more likely picks a member of a record.
const SHORTEST_ROW: i128 = 8;

impl Interpreter<'_> {
    /// Whether neighbouring lanes fill more than a row of `s[j * 16 + t]` or `s[j][t]`.
    pub(super) fn outruns_row(&self, place: &Place) -> bool {
        let row = place.expr.filter(|_| self.space_of(place) == Space::Local);
        let Some(row) = row.and_then(|expr| self.row_length(expr)) else { return false };
        let mut addresses = lanes_in(self.active).map(|lane| place.address.get(lane).number);
        let first = addresses.next().unwrap_or(0);
        let neighbours = (1..=row).map(|index| first.wrapping_add(index * place.size));
        i64::from(self.launch.shape[0]) > row
            && place.address.certainty(self.active) == Certainty::Known
            && addresses.take(row as usize).eq(neighbours)
    }

    /// For an element in a row that a variable picks, on which all lanes agree.
    fn row_length(&self, element: Id<Expr>) -> Option<i64> {
        let program = self.program;
        let ExprKind::Index { base, index } = program.expr(element).kind else { return None };
        let of_array = || {
            let row = program.expr(program.decayed(base)?);
            match (row.kind, program.types.kind(row.ty)) {
                (ExprKind::Index { index, .. }, TypeKind::Array(_, Some(length))) => {
                    Some((index, length.into()))
                }
                _ => None,
            }
        };
        let products = program.parts(index).flat_map(|part| match program.expr(part).kind {
            ExprKind::Binary(Op::Star, left, right) => vec![(left, right), (right, left)],
            _ => Vec::new(),
        });
        let products = products.filter_map(|(row, length)| Some((row, program.integer(length)?)));
        let rows = products.chain(of_array()).filter(|&(row, length)| {
            (SHORTEST_ROW..WAVEFRONT.into()).contains(&length) && self.is_shared_variable(row)
        });
        rows.map(|(_, length)| length as i64).min()
    }

    fn is_shared_variable(&self, expr: Id<Expr>) -> bool {
        let ExprKind::Variable(variable) = self.program.expr(self.program.unconverted(expr)).kind
        else {
            return false;
        };
        let mut cells = self.private.overlapping(variable, 0, 1);
        cells.next().is_some_and(|(_, cell)| cell.lanes.among(self.active).is_same())
    }
}
