//! The work-items of a group must pass the same flags to a barrier. Flags that are constant or
//! proved uniform are not tested, which is nearly all.

use std::cell::OnceCell;

use clinic_analysis::Body;
use clinic_analysis::uniformity::{Group, Uniformity};
use clinic_sema::Id;
use clinic_sema::tree::Expr;

use super::{BarrierSite, Check};
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::output::Output;
use crate::records::{Record, UnitRecords};
use crate::runtime::Part;

pub(super) struct Fences<'a> {
    facts: &'a Facts<'a>,
    /// The barriers whose flags may differ.
    doubtful: Vec<Id<Expr>>,
}

impl<'a> Fences<'a> {
    /// In a linked program no barrier is checked, as [`super::barriers`] announces.
    pub(super) fn new(facts: &'a Facts<'a>, records: &UnitRecords) -> Self {
        let (&Facts { program, calls, linkage, .. }, uniformity) = (facts, OnceCell::new());
        let may_differ = |record: &Record| {
            let &Record::Barrier { call, is_wait: false } = record else { return None };
            let flags = program.operands(call).into_iter().next()?;
            let uniformity =
                || uniformity.get_or_init(|| Uniformity::new(program, calls, Group::WorkGroup));
            (program.constant(flags).is_none() && !uniformity().is_uniform(flags)).then_some(call)
        };
        let doubtful =
            records.all().filter(|_| !linkage.is_linked).filter_map(may_differ).collect();
        Self { facts, doubtful }
    }
}

impl Check for Fences<'_> {
    fn runtime(&self) -> Part {
        if self.doubtful.is_empty() {
            return Part::default();
        }
        let state = "volatile __local uint *fences; uint fence_turn;";
        Part { state, functions: include_str!("fences.cl"), ..Part::default() }
    }

    fn enter(&self, body: &Body, _: &mut Output) -> Option<String> {
        let has_doubt = |body: &&Body| body.expressions().any(|it| self.doubtful.contains(&it));
        let start = "__local uint __clinic_fences[3]; \
                     __clinic->fences = __clinic_fences; __clinic->fence_turn = 0;";
        (body.function.is_kernel
            && !self.doubtful.is_empty()
            && self.facts.calls.reach(body.function).iter().any(has_doubt))
        .then(|| start.to_owned())
    }

    fn before_barrier(&self, at: &BarrierSite) -> Option<String> {
        (self.doubtful.contains(&at.call))
            .then(|| format!("__clinic_post_fences(__clinic, {});", at.fences))
    }

    fn barrier(&self, at: &BarrierSite, output: &mut Output) -> Option<String> {
        let site =
            self.doubtful.contains(&at.call).then(|| output.add_site(at.call, Action::Barrier))?;
        let (fences, active) = (at.fences, at.active.unwrap_or("__clinic_group_size()"));
        Some(format!("__clinic_compare_fences(__clinic, {site}, {fences}, {active});"))
    }
}
