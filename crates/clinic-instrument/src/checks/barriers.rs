//! Divergent barriers. One that really diverges may hang a GPU, and PoCL's compiler assumes that
//! none does. So functions that might have one are masked, and each barrier counts the active
//! work-items.

use clinic_lanes::{Lowered, Masking};

use super::{BarrierSite, Check, KernelEntry};
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::output::Output;
use crate::runtime::Part;

pub(super) struct Barriers<'a> {
    facts: &'a Facts<'a>,
    masking: &'a Masking,
}

impl<'a> Barriers<'a> {
    pub(super) fn new(facts: &'a Facts<'a>, masking: &'a Masking) -> Self {
        Self { facts, masking }
    }

    /// Why a barrier of the kernel might diverge unseen.
    fn obstacle(&self, entry: &KernelEntry, output: &Output) -> Option<String> {
        if self.facts.linkage.is_linked && self.facts.linkage.has_barriers {
            return Some("it is linked from several units".to_owned());
        }
        let lowered = entry.reach.first().and_then(|it| Lowered::of(self.facts.program, it.body));
        if lowered == Some(Lowered::OverBarriers) {
            return Some("the lock-step repair brings all work-items to every barrier".to_owned());
        }
        let tokens = entry.reach.iter().find_map(|it| self.masking.obstacle(it.body.function))?;
        Some(format!("Clinic cannot follow the control flow at {}", output.line_of(tokens)))
    }
}

impl Check for Barriers<'_> {
    fn runtime(&self) -> Part {
        let functions = if self.masking.is_empty() { "" } else { include_str!("barriers.cl") };
        Part { functions, ..Part::default() }
    }

    fn barrier(&self, at: &BarrierSite, output: &mut Output) -> Option<String> {
        let active = at.active.filter(|_| at.awaited.is_none())?;
        let site = output.add_site(at.call, Action::Barrier);
        Some(format!("__clinic_test_barrier(__clinic, {site}, {active});"))
    }

    fn describe(&self, entry: &mut KernelEntry, output: &Output) {
        let obstacle = self.obstacle(entry, output);
        entry.kernel.checks.barriers = obstacle.is_none();
        let gap = obstacle.map(|why| format!("divergent barriers are not looked for, since {why}"));
        entry.kernel.gaps.extend(gap);
    }
}
