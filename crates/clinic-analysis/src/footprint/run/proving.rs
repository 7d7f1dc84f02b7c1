//! A run that tests a slice's obligations, and ends at the first that may not hold.

use clinic_sema::types::Layout;

use super::{FEW_TURNS, Items, Run, UNROLLED_STEPS};
use crate::footprint::term::TermId;
use crate::footprint::value::{Reference, Value, exactly};
use crate::footprint::{Budget, Input, Kernel, Slice};

/// For how long loops are unrolled before they are widened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::footprint) enum Unrolling {
    Brief,
    /// While half of the budget is left, if all work-items make the same turns.
    Long,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::footprint) enum Verdict {
    Proved,
    Failed,
    FailedAfterWidening,
}

pub(super) struct Proof {
    unrolling: Unrolling,
    has_widened: bool,
    /// How many obligations have held.
    pub(super) met: usize,
}

impl<'a> Run<'a> {
    pub(in crate::footprint) fn prove(
        slice: &'a Slice,
        kernel: &Kernel,
        items: Items,
        arguments: &'a [Input],
        unrolling: Unrolling,
        budget: &mut Budget,
    ) -> Verdict {
        let proof = Some(Proof { unrolling, has_widened: false, met: 0 });
        let mut run = Self { proof, most_steps: budget.0, ..Self::new(slice, items, arguments) };
        run.start(kernel, budget);
        match run.proof {
            _ if run.touches.is_empty() => Verdict::Proved,
            Some(Proof { has_widened: true, .. }) => Verdict::FailedAfterWidening,
            _ => Verdict::Failed,
        }
    }

    /// Whether a loop is widened from this turn on. `is_plain` if the turn has met an obligation, and
    /// no work-item has left the loop.
    pub(super) fn stops_unrolling(&mut self, turn: u32, is_plain: bool) -> bool {
        let Some(proof) = &mut self.proof else { return false };
        let stops = match proof.unrolling {
            Unrolling::Brief => self.steps > UNROLLED_STEPS || turn > FEW_TURNS,
            Unrolling::Long => self.steps > self.most_steps / 2 || (turn > FEW_TURNS && !is_plain),
        };
        proof.has_widened |= stops;
        stops
    }

    /// The address of so many bytes at `pointer`, as an object of their own.
    pub(super) fn part(&mut self, pointer: TermId, size: u64) -> Option<Value> {
        let whole = self.must_fit(pointer, Layout { size, alignment: 1 })?;
        Some(Value::Within(Reference { size, offsets: exactly(0), ..whole }))
    }

    pub(super) fn must_fit(&mut self, pointer: TermId, layout: Layout) -> Option<Reference> {
        let reference = match self.evaluate(pointer) {
            Value::Within(reference) if reference.admits(layout) => Some(reference),
            _ => None,
        };
        self.require(reference.is_some());
        reference
    }

    pub(super) fn must_be_below(&mut self, index: TermId, limit: TermId) {
        let [index, limit] = [index, limit].map(|term| self.evaluate(term).interval());
        self.require(
            index.zip(limit).is_some_and(|(it, limit)| 0 <= it.low && it.high < limit.low),
        );
    }

    fn require(&mut self, holds: bool) {
        match &mut self.proof {
            Some(proof) if holds => proof.met += 1,
            _ if self.path.is_some() => self.touch_anything(0),
            _ => {}
        }
    }
}
