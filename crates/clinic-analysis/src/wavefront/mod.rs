//! Runs one wavefront of a kernel in lock-step, to see what its work-items expect of each other.
//!
//! This is a bounded concrete interpretation under an execution mask, as in SIMT hardware. Ids and
//! constants are exact. The kernel's inputs are sampled, in a few [`Sampling`]s, and each value knows
//! how far it rests on them. So whatever is found has a witness: two accesses and two work-items.

mod builtin;
mod exchange;
mod expression;
mod float;
mod history;
mod inputs;
mod integers;
mod lanes;
mod place;
mod private;
mod rows;
mod runs;
mod shapes;
mod statement;
mod sweep;
mod value;

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Query};
use clinic_sema::tree::{Expr, Function, Stmt, Variable};
use clinic_sema::types::{Qualifiers, Space};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::exchange::{Access, Exchange, Exchanges};
use self::history::History;
use self::lanes::Lanes;
use self::private::Private;
use self::runs::{Detours, Runs};
use self::shapes::Shape;
use self::statement::Frame;
use self::value::{Mask, Sampling, Value};
use crate::Calls;
use crate::program::{Key, ProgramView};

/// How many work-items AMD's hardware runs in lock-step.
pub const WAVEFRONT: u32 = 64;
/// Expressions that one run may evaluate. Loops are cut short, so only a vast call tree gets here.
const STEPS: u64 = 400_000;

/// A kernel, and the machine to run it on.
#[derive(Clone, Copy)]
pub struct Wavefront<'a> {
    pub program: &'a ProgramView<'a>,
    pub calls: &'a Calls<'a>,
    pub kernel: &'a Function,
    pub sub_group_size: u32,
    /// The calls of fences that are to count as barriers.
    pub barriers: &'a [Id<Expr>],
    /// The accesses with which a work-item waits for another.
    pub polls: &'a [Id<Expr>],
}

#[derive(Default)]
pub struct Observations {
    pub exchanges: Exchanges,
    /// The constant distances of the shifts and butterflies, as far as they are powers of two.
    pub distances: u64,
    /// The highest lane from which a shuffle or a broadcast gives all the others a value.
    pub highest_source: Option<i64>,
    /// The shuffles and broadcasts that name a lane which a sub-group does not have.
    pub overreach: FxHashMap<Id<Expr>, Overreach>,
    /// The statements that a work-item begins after a poll, and before it passes a barrier or frees its lock.
    pub guarded: FxHashSet<Id<Stmt>>,
    /// The kernel was too long to follow to its end.
    pub is_partial: bool,
}

/// Which of the active lanes name one beyond their sub-group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overreach {
    SomeLanes,
    AllLanes,
}

/// The work-items of one run.
#[derive(Clone, Copy)]
struct Launch {
    shape: Shape,
    group: u32,
    /// The linear local id of lane 0.
    first_item: u32,
}

/// Whether memory is of the kinds that programs use to pass data between lanes.
fn is_for_sharing(space: Space, is_volatile: bool) -> bool {
    space == Space::Local || (space == Space::Global && is_volatile)
}

impl Launch {
    fn items(self) -> u32 {
        self.shape.into_iter().fold(1, u32::saturating_mul)
    }

    fn lanes(self) -> Mask {
        Mask::MAX >> (WAVEFRONT - (self.items() - self.first_item).min(WAVEFRONT))
    }
}

/// What this run and the earlier ones have reached.
#[derive(Default)]
struct Coverage {
    branches: FxHashSet<Id<Stmt>>,
    accesses: FxHashSet<Id<Expr>>,
    unshared: FxHashSet<Option<Id<Variable>>>,
    /// The inputs that would change the outcome of a comparison, in the order of their finding.
    constants: Vec<i64>,
    guarded: FxHashSet<Id<Stmt>>,
    skipped: FxHashMap<Key, bool>,
    /// The branches of each `if` in the body of a loop.
    arms: FxHashMap<Id<Stmt>, Vec<Id<Stmt>>>,
}

struct Interpreter<'a> {
    wavefront: Wavefront<'a>,
    program: &'a ProgramView<'a>,
    launch: Launch,
    sampling: Sampling,
    active: Mask,
    /// The data has picked the active lanes, which may be very few.
    is_picked_by_data: bool,
    /// Lanes have diverged on the data at some time, so other inputs may bring other lanes
    /// together.
    has_parted_on_data: bool,
    frame: Frame,
    private: Private,
    history: History,
    steps: u64,
    /// How many results of atomic functions have been handed out.
    tickets: i64,
    overreach: Vec<(Id<Expr>, Overreach)>,
    distances: u64,
    highest_source: Option<i64>,
    coverage: &'a mut Coverage,
    detours: Detours,
    has_passed_a_branch_by: bool,
    /// All lanes have agreed on a condition on their own data.
    was_unanimous: bool,
    /// A loop or a row seems meant for a smaller group.
    has_outrun_a_stride: bool,
    #[cfg(test)]
    trace: Trace,
}

/// Each evaluation of an expression: the active lanes, with their values.
#[cfg(test)]
pub(crate) type Trace = Vec<(Id<Expr>, Vec<(usize, i64)>)>;

impl Wavefront<'_> {
    /// One run of a group of 64, as an oracle for the static analyses.
    #[cfg(test)]
    pub(crate) fn trace(self, group: u32) -> Trace {
        let launch = Launch { shape: [WAVEFRONT, 1, 1], group, first_item: 0 };
        let mut coverage = Coverage::default();
        let mut interpreter = Interpreter::new(self, launch, Sampling::Scattered, &mut coverage);
        interpreter.run();
        interpreter.trace
    }

    pub fn observe(self) -> Observations {
        self.observe_until(|_| false)
    }

    /// Makes no further run once an exchange `is_enough`.
    pub fn observe_until(self, is_enough: impl Fn(&Exchange) -> bool) -> Observations {
        let (seen, coverage) = Default::default();
        let mut runs = Runs { wavefront: self, is_enough: &is_enough, seen, coverage };
        runs.make_all();
        let Runs { mut seen, coverage, .. } = runs;
        let bodies = self.calls.reach(self.kernel);
        let mut accesses = bodies.iter().flat_map(|body| body.shared_accesses(self.program));
        let unseen = accesses.find(|it| {
            let is_volatile =
                self.program.expr(it.expr).ty.qualifiers().contains(Qualifiers::VOLATILE);
            is_for_sharing(it.space, is_volatile) && !coverage.accesses.contains(&it.expr)
        });
        seen.exchanges.doubted = seen.exchanges.doubted.or(unseen.map(|access| access.expr));
        Observations { guarded: coverage.guarded, ..seen }
    }

    /// Whether the kernel has local memory, or is given some.
    pub fn has_local_memory(self) -> bool {
        self.calls.reach(self.kernel).iter().any(|body| body.has_local_memory)
    }

    fn expressions(self) -> impl Iterator<Item = Id<Expr>> {
        self.calls.reach(self.kernel).into_iter().flat_map(|body| body.expressions())
    }

    fn asks(self, query: Query) -> bool {
        self.calls
            .reach(self.kernel)
            .iter()
            .any(|body| body.effects.contains(&Effect::Query(query)))
    }
}

impl<'a> Interpreter<'a> {
    fn new(
        wavefront: Wavefront<'a>,
        launch: Launch,
        sampling: Sampling,
        coverage: &'a mut Coverage,
    ) -> Self {
        Self {
            wavefront,
            program: wavefront.program,
            launch,
            sampling,
            active: launch.lanes(),
            is_picked_by_data: false,
            has_parted_on_data: false,
            frame: Frame::default(),
            private: Private::default(),
            history: History::new(launch, wavefront.kernel.group_size.is_some(), sampling),
            steps: 0,
            tickets: 0,
            overreach: Vec::new(),
            distances: 0,
            highest_source: None,
            coverage,
            detours: Detours::None,
            was_unanimous: false,
            has_passed_a_branch_by: false,
            has_outrun_a_stride: false,
            #[cfg(test)]
            trace: Trace::default(),
        }
    }

    fn run(&mut self) {
        let kernel = self.wavefront.kernel;
        for &parameter in self.program.parameters(kernel) {
            let ty = self.program.variable(parameter).ty;
            let argument = match self.program.types.pointee(ty) {
                Some(_) => Lanes::Same(Value::address_of(parameter)),
                None => self.input(ty, parameter, &Lanes::known(0)),
            };
            self.store(&self.variable(parameter), &argument);
        }
        if let Some(body) = kernel.body {
            self.execute(body);
        }
    }
}
