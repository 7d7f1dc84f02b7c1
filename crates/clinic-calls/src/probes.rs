//! Tells a launch that was a probe from one whose failure lost work.
//!
//! Nobody can see whether a program has looked at a status, only what it does next. A failed launch
//! was a probe if the same kernel runs after all: as a *variant* at any time, which is the same work in
//! other groups or from another build, or as a *retry* before the program has read any result.

use opencl_sys::{CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES};

use crate::flights::Range;

/// Failures of further kernels are not tracked, and so never count as probes.
const MOST_KERNELS: usize = 64;

/// A launch of the kernel in question.
#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    /// The serial number of the kernel's program.
    pub(crate) program: u64,
    pub(crate) range: Range,
}

struct Failed {
    kernel: String,
    attempt: Attempt,
    is_about_groups: bool,
    has_read_since: bool,
}

/// The failed launches that nothing has made up for yet: one for each kernel.
#[derive(Default)]
pub(crate) struct Probes(Vec<Failed>);

impl Probes {
    /// True if one of the `earlier` successes shows already that it was a probe.
    pub(crate) fn failed(
        &mut self,
        kernel: &str,
        attempt: Attempt,
        status: i32,
        mut earlier: impl Iterator<Item = Attempt>,
    ) -> bool {
        let is_about_groups = matches!(
            status,
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_OUT_OF_RESOURCES
        );
        let failed =
            Failed { kernel: kernel.into(), attempt, is_about_groups, has_read_since: false };
        if earlier.any(|success| failed.has_as_variant(success)) {
            return true;
        }
        match self.0.iter().position(|known| known.kernel == kernel) {
            // The program has read results since the first failure, so that one stays.
            Some(known) if self.0[known].has_read_since => {}
            Some(known) => self.0[known] = failed,
            None if self.0.len() < MOST_KERNELS => self.0.push(failed),
            None => {}
        }
        false
    }

    pub(crate) fn read_results(&mut self) {
        self.0.iter_mut().for_each(|failed| failed.has_read_since = true);
    }

    /// True if this shows that the kernel's failures were probes.
    #[inline]
    pub(crate) fn succeeded(&mut self, kernel: &str, success: Attempt) -> bool {
        let is_made_good = |it: &Failed| {
            it.kernel == kernel && (it.has_as_variant(success) || it.has_as_retry(success))
        };
        self.0.iter().position(is_made_good).map(|at| self.0.swap_remove(at)).is_some()
    }
}

impl Failed {
    fn has_as_variant(&self, other: Attempt) -> bool {
        let Attempt { program, range } = self.attempt;
        let is_regrouped = range.local != other.range.local && is_same_work(range, other.range);
        self.is_about_groups && (program != other.program || is_regrouped)
    }

    /// With the same groups over another range, it is the next step of the program and no retry.
    fn has_as_retry(&self, other: Attempt) -> bool {
        let range = self.attempt.range;
        let is_next_step = self.is_about_groups
            && range.local == other.range.local
            && !is_same_work(range, other.range);
        !self.has_read_since && !is_next_step
    }
}

/// Tuners keep either the range, up to rounding it to whole groups, or the number of groups.
fn is_same_work(one: Range, other: Range) -> bool {
    let is_rounded = |axis: usize| {
        one.global[axis].abs_diff(other.global[axis])
            < one.local[axis].max(other.local[axis]).max(1)
    };
    let groups = |range: Range| [0, 1, 2].map(|it| range.global[it].checked_div(range.local[it]));
    (0..3).all(is_rounded) || (one.local != other.local && groups(one) == groups(other))
}

#[cfg(test)]
mod tests {
    use opencl_sys::CL_INVALID_KERNEL_ARGS;

    use super::*;

    fn attempt(global: u64, local: u64) -> Attempt {
        Attempt { program: 1, range: Range::new([global], [local]) }
    }

    /// Whether a failure counts as a probe after a later success, with or without a read between.
    fn is_made_good(status: i32, failure: Attempt, reads: bool, success: Attempt) -> bool {
        let mut probes = Probes::default();
        assert!(!probes.failed("k", failure, status, std::iter::empty()));
        if reads {
            probes.read_results();
        }
        assert!(!probes.succeeded("other", success));
        probes.succeeded("k", success)
    }

    #[test]
    fn a_tuner_probes() {
        let size = CL_INVALID_WORK_GROUP_SIZE;
        assert!(is_made_good(size, attempt(8192, 8192), true, attempt(8192, 64)));
        assert!(is_made_good(size, attempt(80_000, 8000), true, attempt(640, 64)));
        assert!(is_made_good(size, attempt(1000, 96), false, attempt(1056, 96)));
        assert!(is_made_good(size, attempt(64, 64), true, Attempt { program: 2, ..attempt(8, 8) }));
        assert!(Probes::default().failed(
            "k",
            attempt(8192, 8192),
            size,
            [attempt(8192, 64)].into_iter()
        ));
    }

    #[test]
    fn another_step_of_the_program_makes_up_for_nothing() {
        let size = CL_INVALID_WORK_GROUP_SIZE;
        assert!(!is_made_good(size, attempt(1000, 64), false, attempt(512, 64)));
        assert!(!Probes::default().failed(
            "k",
            attempt(4, 256),
            size,
            [attempt(1024, 256)].into_iter()
        ));
        assert!(!is_made_good(CL_INVALID_KERNEL_ARGS, attempt(64, 8), true, attempt(64, 8)));
        assert!(is_made_good(CL_INVALID_KERNEL_ARGS, attempt(64, 8), false, attempt(64, 8)));
    }
}
