//! The obligations of a slice for proofs, which take the place of its accesses.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::{Layout, TypeKind};

use super::{Lowering, UNKNOWN};
use crate::Body;
use crate::footprint::term::{Term, TermId};

impl Lowering<'_> {
    pub(super) fn is_for_proofs(&self) -> bool {
        self.lowered.is_some()
    }

    pub(super) fn note(&mut self, expr: Id<Expr>) {
        self.lowered.iter_mut().for_each(|lowered| _ = lowered.insert(expr));
    }

    /// Whether `body` has something that may touch memory and was passed over. Its obligation would be missing.
    pub(super) fn has_skipped(&self, body: &Body) -> bool {
        use ExprKind::{BlockCall, BuiltinCall, Call, Dereference, Index};
        let Some(lowered) = &self.lowered else { return false };
        let mut skipped =
            body.nodes.iter().filter_map(|it| it.expr()).filter(|it| !lowered.contains(it));
        skipped.any(|expr| {
            let kind = self.program.expr(expr).kind;
            matches!(
                kind,
                Index { .. } | Dereference(_) | Call(..) | BuiltinCall(..) | BlockCall(..)
            )
        })
    }

    /// The address of a variable or a string.
    pub(super) fn named_object(&mut self, object: Id<Expr>) -> TermId {
        match self.program.types.layout(self.program.expr(object).ty) {
            _ if !self.is_for_proofs() => self.add(Term::Elsewhere),
            Some(layout) => self.add(Term::Object(layout)),
            None => UNKNOWN,
        }
    }

    /// An array in a structure has bounds of its own, unless its length of 0 or 1 marks a flexible
    /// array.
    pub(super) fn bounded(&mut self, member: Id<Expr>, address: TermId) -> TermId {
        let (program, ty) = (self.program, self.program.expr(member).ty);
        match (program.expr(member).kind, program.types.kind(ty)) {
            (ExprKind::Member { .. }, TypeKind::Array(_, Some(2..))) if self.is_for_proofs() => {
                self.add(Term::Part(address, program.layout(ty).size))
            }
            _ => address,
        }
    }

    /// For an access to `object`, which lies behind a pointer. That of a lane must hold for its whole vector.
    pub(super) fn must_be_accessible(&mut self, mut object: Id<Expr>) -> Vec<TermId> {
        let (program, mut terms) = (self.program, Vec::new());
        while let Some(vector) = program.whole(object).filter(|&it| program.lanes(it).is_some()) {
            self.note(object);
            if let ExprKind::Index { index, .. } = program.expr(object).kind {
                terms.push(self.must_be_a_lane(index, vector));
            }
            object = vector;
        }
        let address = self.address(object);
        terms.push(self.must_fit(address, program.types.layout(program.expr(object).ty)));
        terms
    }

    pub(super) fn must_be_a_lane(&mut self, index: Id<Expr>, vector: Id<Expr>) -> TermId {
        let count = self.program.lanes(vector).map_or(0, |(_, count)| count);
        let (index, count) = (self.value(index), self.integer(count.into()));
        self.add(Term::MustBeBelow(index, count))
    }

    /// The obligation of an access at `address`. Without a layout, it always fails.
    pub(super) fn must_fit(&mut self, address: TermId, layout: Option<Layout>) -> TermId {
        self.add(match layout {
            Some(layout) => Term::MustFit(address, layout),
            None => Term::MustBeBelow(UNKNOWN, UNKNOWN),
        })
    }

    /// `image` and `coordinates` have no effects. The fourth of so many `lanes` is not used.
    pub(super) fn must_be_a_pixel(
        &mut self,
        image: TermId,
        coordinates: TermId,
        lanes: u8,
    ) -> Vec<TermId> {
        let on_axis = |axis: u8| {
            let coordinate = self.add(Term::Pick(coordinates, vec![axis]));
            let size = self.add(Term::ImageSize(image, axis.into()));
            self.add(Term::MustBeBelow(coordinate, size))
        };
        (0..lanes.min(3)).map(on_axis).collect()
    }
}
