//! Which runs are made of a kernel, and what is kept of each.

use clinic_sema::builtins::Query;

use super::shapes::Shape;
use super::value::Sampling;
use super::{Coverage, Exchange, Interpreter, Launch, Observations, STEPS, WAVEFRONT, Wavefront};

/// Further runs, each for branches that no sample of the inputs has taken.
const DETOURS: usize = 4;
/// Further runs, each for a constant with which the kernel compares its inputs.
pub(super) const CONSTANTS: usize = 8;
/// Of a larger group, only so many first wavefronts are run, and the last.
const FIRST_WAVEFRONTS: usize = 3;

/// Where a run departs from what its samples would do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detours {
    None,
    /// Where a condition on the inputs leaves the choice, a new branch is preferred.
    NewBranches,
    /// Where all lanes agree on a condition on their own data, one goes the other way.
    OneLane,
    /// An input that is compared with a constant is taken to be this number, in all lanes.
    Input(i64),
}

pub(super) struct Runs<'a> {
    pub(super) wavefront: Wavefront<'a>,
    pub(super) is_enough: &'a dyn Fn(&Exchange) -> bool,
    pub(super) seen: Observations,
    pub(super) coverage: Coverage,
}

#[derive(Default)]
struct Outcome {
    is_too_wide: bool,
    /// Whether a run with those detours may show more.
    has_new_branches: bool,
    was_unanimous: bool,
}

impl Launch {
    fn last_wavefront(self) -> Self {
        Self { first_item: (self.items() - 1) / WAVEFRONT * WAVEFRONT, ..self }
    }

    fn other_wavefronts(self) -> impl Iterator<Item = Self> {
        let starts = (0..self.last_wavefront().first_item).step_by(WAVEFRONT as usize);
        starts.take(FIRST_WAVEFRONTS).map(move |first_item| Self { first_item, ..self })
    }
}

impl Runs<'_> {
    pub(super) fn make_all(&mut self) {
        let wavefront = self.wavefront;
        // Without a required size, the group is the largest that the kernel's local arrays can hold.
        let widest = Launch { shape: wavefront.first_shape(), group: 0, first_item: 0 };
        let mut first = widest;
        let Outcome { mut has_new_branches, was_unanimous, .. } = loop {
            match self.run(first, Sampling::Scattered, Detours::None) {
                Outcome { is_too_wide: true, .. } if first.items() > 4 => {
                    first.shape = first.shape.map(|it| it.div_ceil(2))
                }
                outcome => break outcome,
            }
        };
        let last = Launch { group: 1, ..first.last_wavefront() };
        if last.first_item > 0 || wavefront.asks(Query::GroupId) {
            self.run(last, Sampling::Scattered, Detours::None);
        }
        for middle in first.other_wavefronts().skip(1) {
            self.run(middle, Sampling::Scattered, Detours::None);
        }
        self.run(first, Sampling::Small(0), Detours::None);
        if wavefront.has_local_memory() {
            self.run(first, Sampling::Small(1), Detours::None);
            if was_unanimous {
                self.run(first, Sampling::Scattered, Detours::OneLane);
            }
        }
        for _ in 0..DETOURS {
            has_new_branches = has_new_branches
                && self.run(first, Sampling::Scattered, Detours::NewBranches).has_new_branches;
        }
        // A run may reach new comparisons, and so add constants for later runs.
        for index in (0..CONSTANTS).take_while(|_| wavefront.has_local_memory()) {
            let Some(&constant) = self.coverage.constants.get(index) else { break };
            self.run(first, Sampling::Scattered, Detours::Input(constant));
        }
        for mut shapes in wavefront.other_shapes() {
            // A row that is too long for one wavefront does not fit in several.
            shapes.retain(|it| {
                first.shape == widest.shape || widest.shape[1] > 1 || it[0] < first.shape[0]
            });
            self.run_first_that_fits(shapes);
        }
    }

    /// Its last wavefront shows whether a group fits.
    fn run_first_that_fits(&mut self, shapes: Vec<Shape>) {
        for shape in shapes {
            let launch = Launch { shape, group: 0, first_item: 0 };
            if !self.run(launch.last_wavefront(), Sampling::Scattered, Detours::None).is_too_wide {
                for wavefront in launch.other_wavefronts() {
                    self.run(wavefront, Sampling::Scattered, Detours::None);
                }
                return;
            }
        }
    }

    fn run(&mut self, launch: Launch, sampling: Sampling, detours: Detours) -> Outcome {
        let Self { wavefront, is_enough, seen, coverage } = self;
        if seen.is_partial || seen.exchanges.found.iter().any(is_enough) {
            return Outcome::default();
        }
        let known = coverage.branches.len();
        let mut interpreter = Interpreter::new(*wavefront, launch, sampling, coverage);
        interpreter.detours = detours;
        interpreter.run();
        let Interpreter { mut history, has_passed_a_branch_by, was_unanimous, .. } = interpreter;
        let [has_overrun, may_be_too_wide] = [history.has_overrun, interpreter.has_outrun_a_stride]
            .map(|it| it && wavefront.kernel.group_size.is_none());
        interpreter.coverage.unshared.extend(history.unshared());
        let unshared = &interpreter.coverage.unshared;
        for exchange in &mut history.exchanges.found {
            exchange.is_certain &= !may_be_too_wide && !unshared.contains(&exchange.object);
        }
        if !has_overrun || launch.items() <= 4 {
            seen.exchanges.merge(history.exchanges);
            seen.distances |= interpreter.distances;
            seen.highest_source = seen.highest_source.max(interpreter.highest_source);
            for (call, extent) in interpreter.overreach {
                let known = seen.overreach.entry(call).or_insert(extent);
                *known = extent.max(*known);
            }
            seen.is_partial |= interpreter.steps > STEPS;
        }
        let is_worth_another = detours != Detours::NewBranches || coverage.branches.len() > known;
        Outcome {
            is_too_wide: has_overrun || may_be_too_wide,
            has_new_branches: has_passed_a_branch_by && is_worth_another,
            was_unanimous,
        }
    }
}
