//! Keeps a work-group converged, by if-conversion under an active mask, as a SIMD machine does.
//!
//! A *convergent* operation, such as a barrier, is one that the whole group must reach together.
//! In a masked function every work-item runs through all control flow that holds one. Where the
//! program would have taken it elsewhere, the work-item is *inactive*: it has no effects, and waits
//! for a numbered *reconvergence point*. A loop repeats while any work-item is active in it.
//!
//! The guarantee: all work-items execute the same barriers in the same order, and each has the
//! effects that it had without masks. A function for which that cannot be arranged is not edited,
//! and [`Masking::obstacle`] says why.
//!
//! [`Masking::plan`] decides and makes no text, and [`Masking::apply`] edits and cannot fail. The
//! caller puts [`RUNTIME`] before the program, and says where the [`ActiveMask`] is kept.
//!
//! Lock-step rests on this. [`Waits`] says where lanes must wait for each other, and [`Lowering`]
//! gives a unit's text with those waits, and with masks for them and for its cross-lane calls.

#![forbid(unsafe_code)]

mod convergence;
mod emit;
mod form;
mod labels;
mod latch;
mod lower;
mod markers;
mod mask;
mod operands;
mod order;
mod plan;
mod predication;
mod sites;
mod summary;
mod table;

use clinic_analysis::Calls;
use clinic_analysis::program::{Key, ProgramView, key};
use clinic_rewrite::Editor;
use clinic_sema::tree::{Function, Tokens};
use rustc_hash::FxHashMap;

use self::convergence::Convergence;
pub use self::convergence::{Copies, crosses_lanes};
pub use self::latch::{LATCH, fragile_loops};
pub use self::lower::{Lowering, Machine};
pub use self::markers::{Lowered, is_added_function, is_in_mask};
pub use self::mask::{ActiveMask, RUNTIME};
pub use self::order::{Hazards, Position, Waits};
use self::predication::{MaskedFunction, Points};

/// Which functions of a unit are masked, and how.
#[derive(Default)]
pub struct Masking {
    masked: FxHashMap<Key, MaskedFunction>,
    obstacles: FxHashMap<Key, Tokens>,
}

impl Masking {
    /// Masks each function that `may_diverge`, with all that it calls on the way to a convergent
    /// operation. If one of those cannot be masked, the function is not masked either.
    pub fn plan(
        program: &ProgramView,
        calls: &Calls,
        copies: Copies,
        may_diverge: impl Fn(&Function) -> bool,
    ) -> Self {
        Self::of(&Convergence::new(program, calls, None, copies), calls, may_diverge)
    }

    fn of(
        convergence: &Convergence,
        calls: &Calls,
        may_diverge: impl Fn(&Function) -> bool,
    ) -> Self {
        let (mut masking, mut points) = (Self::default(), Points::default());
        for root in calls.bodies.iter().map(|body| body.function).filter(|it| may_diverge(it)) {
            let plans: Result<Vec<_>, _> = (calls.reach(root).into_iter())
                .map(|body| body.function)
                .filter(|it| convergence.has_function(key(it)) && !masking.is_masked(it))
                .map(|it| Ok((key(it), plan::function(convergence, it, &mut points)?)))
                .collect();
            match plans {
                Ok(plans) => masking.masked.extend(plans),
                Err(obstacle) => _ = masking.obstacles.insert(key(root), obstacle),
            }
        }
        masking
    }

    pub fn is_empty(&self) -> bool {
        self.masked.is_empty()
    }

    pub fn is_masked(&self, function: &Function) -> bool {
        self.masked.contains_key(&key(function))
    }

    /// The construct that cannot be predicated, if one has kept a divergent function from being
    /// masked.
    pub fn obstacle(&self, function: &Function) -> Option<Tokens> {
        self.obstacles.get(&key(function)).copied()
    }

    /// Edits `function`, if it is masked. Inactive work-items skip what earlier edits have put
    /// around its expressions. Barriers stay, and every work-item executes them.
    pub fn apply(
        &self,
        program: &ProgramView,
        function: &Function,
        mask: ActiveMask,
        editor: &mut Editor,
    ) {
        if let Some(masked) = self.masked.get(&key(function)) {
            emit::function(program, masked, mask, editor);
        }
    }
}
