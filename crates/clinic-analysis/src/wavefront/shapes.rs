//! The work-groups in which a kernel is run, since only its host knows the real one.

use clinic_sema::builtins::{Effect, Query};
use clinic_sema::tree::ExprKind;
use clinic_sema::types::{Space, Type, TypeKind};
use clinic_syntax::TokenKind as Op;

use super::{WAVEFRONT, Wavefront};
use crate::program::space;

pub(super) type Shape = [u32; 3];

/// AMD's devices allow no larger group.
const LARGEST_GROUP: u32 = 256;

impl Wavefront<'_> {
    /// The required one, or else that of one wavefront.
    pub(super) fn first_shape(self) -> Shape {
        let required = self.kernel.group_size.filter(|shape| !shape.contains(&0));
        required.unwrap_or_else(|| match self.highest_axis() {
            Some(1) => [8, 8, 1],
            Some(2) => [4, 4, 4],
            _ => [WAVEFRONT, 1, 1],
        })
    }

    /// The groups with longer rows that the kernel's text suggests, largest first.
    pub(super) fn wider_shapes(self) -> Vec<Shape> {
        let halves = |most: u32| (0..=most.ilog2()).rev().map(|exponent| 1 << exponent);
        if self.kernel.group_size.is_some() || !self.has_local_memory() {
            return Vec::new();
        }
        match self.highest_axis() {
            Some(1) => self.row_length().map_or_else(Vec::new, |row| {
                halves(LARGEST_GROUP / row).map(|rows| [row, rows, 1]).collect()
            }),
            Some(2) => Vec::new(),
            _ => halves(LARGEST_GROUP).filter(|&it| it > WAVEFRONT).map(|it| [it, 1, 1]).collect(),
        }
    }

    fn highest_axis(self) -> Option<i128> {
        let axis = |expr| match self.program.builtin(expr)? {
            (Effect::Query(Query::LocalId), &[axis]) => self.program.integer(axis),
            _ => None,
        };
        self.expressions().filter_map(axis).max()
    }

    /// That of a local tile without its padding, or the one whose last lane the kernel singles out.
    fn row_length(self) -> Option<u32> {
        let program = self.program;
        let array = |ty: Type| match program.types.kind(ty) {
            TypeKind::Array(element, length) => Some((element, length?)),
            _ => None,
        };
        let suggested = |expr| match program.expr(expr) {
            it if space(it.ty) == Space::Local => {
                Some(1 << array(array(it.ty)?.0)?.1.checked_ilog2()?)
            }
            it if let ExprKind::Binary(Op::EqualEqual, _, last) = it.kind => {
                u32::try_from(program.integer(last)? + 1).ok()
            }
            _ => None,
        };
        self.expressions().filter_map(suggested).filter(|row| [16, 32, 64].contains(row)).min()
    }
}
