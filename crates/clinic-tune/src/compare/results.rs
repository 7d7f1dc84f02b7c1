//! Runs both versions until it is known what their results are, and in which ways those may vary.
//!
//! Only the baseline's own runs can show that an order does not matter. The other version's never loosen
//! the comparison, since a wrong kernel would then excuse itself.

use std::collections::BTreeMap;

use clinic_launch::{Array, Memory, Plan, PlannedLaunch};
use clinic_profile::Claims;
use serde::Serialize;

use super::pair::Pair;
use super::placement::{Ambiguity, Placement};
use crate::doubts::data::InitialData;
use crate::outputs::{Judge, Outputs};
use crate::runner::Start;
use crate::{Agreement, Discrepancy, Doubt, Error, Fault, Table, doubts};

/// How many of the baseline's reordered runs are kept for each table.
const MOST_EVIDENCE: usize = 4;

/// What was found out about an output that is a table.
#[derive(Clone, Debug, Serialize)]
pub struct TableNote {
    pub buffer: String,
    #[serde(flatten)]
    pub table: Table,
    /// The bytes of an element.
    pub element: usize,
    /// Its sizes were inferred, not given.
    pub is_inferred: bool,
    /// What it held before the launch was left out.
    pub has_stale_bytes: bool,
    /// The most blocks that were left out of one comparison, since they were full and had other records.
    pub overflows: usize,
}

/// What is known of one output's order.
#[derive(Default)]
struct Order {
    is_given: bool,
    /// Runs of the baseline that differ from its first only in their order.
    evidence: Vec<Vec<u8>>,
    /// Those from which the table was inferred.
    claims: Option<Claims>,
    overflows: usize,
    /// Outputs with the same number have moved their records together in each run so far.
    group: usize,
}

pub(super) struct Results<'a> {
    pub(super) judge: Judge,
    plans: [&'a Plan; 2],
    initial: &'a InitialData,
    start: Start,
    orders: Vec<Order>,
    /// The first run of each version from `start`.
    runs: [Outputs; 2],
    /// If `start` has poison, one of the baseline as the launch file has it.
    as_given: Option<Outputs>,
    pub(super) unstable: [Vec<Discrepancy>; 2],
}

impl<'a> Results<'a> {
    pub(super) fn gather(
        pair: &mut Pair,
        judge: Judge,
        plans: [&'a Plan; 2],
        initial: &'a InitialData,
        runs: usize,
    ) -> Result<Self, Error> {
        let start = Start::default();
        let orders = (0..judge.buffers().len())
            .map(|it| Order { is_given: judge.table(it).is_some(), ..Order::default() });
        let (orders, first) = (orders.collect(), pair.run(0, &judge, &start)?);
        let (runs_so_far, unstable) = ([first, Outputs::default()], Default::default());
        let mut results = Self {
            judge,
            plans,
            initial,
            start,
            orders,
            runs: runs_so_far,
            as_given: None,
            unstable,
        };
        let is_reused =
            |&index: &usize| results.orders[index].is_given && !results.memory(index).is_uniform();
        results.poison(pair, &Vec::from_iter(results.indices().filter(is_reused)))?;

        results.settle_baseline(pair, runs - 1, false)?;
        let is_reversed = results.should_reverse_groups(pair);
        results.settle_baseline(pair, is_reversed.into(), true)?;
        results.run_other(pair, runs, is_reversed)?;
        Ok(results)
    }

    /// Races may end alike by luck, or always on a single core. So if the baseline claims room with atomics,
    /// and its runs have shown little of that, each version also runs with its groups in reverse order.
    fn should_reverse_groups(&self, pair: &mut Pair) -> bool {
        let has_whole_groups = |step: &PlannedLaunch| {
            step.global.iter().zip(&step.local).all(|(all, each)| all.is_multiple_of(*each))
        };
        let is_known = |index: usize| {
            let (Order { is_given, evidence, .. }, first) =
                (&self.orders[index], &self.runs[0].results[index]);
            let is_shown =
                |table: Table| evidence.iter().any(|run| table.is_shown_by(&[[first, run]]));
            *is_given || self.is_unstable(0, index) || self.judge.table(index).is_some_and(is_shown)
        };
        // A trace takes a build, which a launch without a counter and a table is spared.
        let written = || self.plans[0].memories.iter().filter(|it| it.is_written);
        written().count() > 1
            && written().any(|it| !it.is_only_stored())
            && self.plans.iter().flat_map(|plan| &plan.steps).all(has_whole_groups)
            && self.indices().any(|index| !is_known(index) && self.claims(pair, index).is_some())
            && pair.traces().iter().all(|it| it.is_whole && !it.may_spin)
    }

    fn claims<'p>(&self, pair: &'p mut Pair, index: usize) -> Option<&'p Claims> {
        pair.trace(0).stores.get(&self.memory(index).name)?.claims.as_ref()
    }

    /// `None` if the source does not build with its groups reversed.
    fn run(
        &self,
        pair: &mut Pair,
        version: usize,
        is_reversed: bool,
    ) -> Result<Option<Outputs>, Error> {
        match pair.run(version, &self.judge, &Start { is_reversed, ..self.start.clone() }) {
            Err(Error::Failed { failure, .. }) if failure.fault == Fault::Unbuilt => Ok(None),
            outputs => outputs.map(Some),
        }
    }

    fn is_unstable(&self, version: usize, index: usize) -> bool {
        self.unstable[version].iter().any(|it| it.buffer == self.memory(index).name)
    }

    fn indices(&self) -> std::ops::Range<usize> {
        0..self.orders.len()
    }

    fn memory(&self, index: usize) -> &'a Memory {
        self.judge.memories(self.plans[0]).nth(index).expect("it is the index of an output")
    }

    fn is_poisoned(&self, index: usize) -> bool {
        self.start.poisoned.contains(&self.memory(index).name)
    }

    /// Lets those of the outputs that no version reads start from poison. Says whether any is new.
    fn poison(&mut self, pair: &mut Pair, outputs: &[usize]) -> Result<bool, Error> {
        let is_write_only = |&&index: &&usize| {
            let mut same = self
                .plans
                .iter()
                .flat_map(|plan| &plan.memories)
                .filter(|it| it.name == self.memory(index).name);
            !self.is_poisoned(index) && same.all(|it| it.is_only_stored() && it.image.is_none())
        };
        let names = Vec::from_iter(
            outputs.iter().filter(is_write_only).map(|&index| self.memory(index).name.clone()),
        );
        if names.is_empty() {
            return Ok(false);
        }
        self.start.poisoned.extend(names);
        self.orders.iter_mut().for_each(|order| order.evidence.clear());
        let earlier = std::mem::replace(&mut self.runs[0], pair.run(0, &self.judge, &self.start)?);
        self.as_given.get_or_insert(earlier);
        Ok(true)
    }

    /// Runs the baseline `left` more times, and takes each difference for one of order if that explains it.
    fn settle_baseline(
        &mut self,
        pair: &mut Pair,
        mut left: usize,
        is_reversed: bool,
    ) -> Result<(), Error> {
        while left > 0
            && let Some(mut later) = self.run(pair, 0, is_reversed)?
        {
            let varying = self.varying(&mut later, 0);
            let claimed = Vec::from_iter(
                varying.iter().copied().filter(|&it| self.claims(pair, it).is_some()),
            );
            if self.poison(pair, &claimed)? {
                left = left.saturating_sub(2).max(1);
                continue;
            }
            for index in varying {
                let run = &mut later.results[index];
                self.infer(pair, index, run);
                self.excuse_overflows(index, run, 0);
                let first = &self.runs[0].results[index];
                if !self.judge.agrees(index, run, first) {
                    self.unstable[0].extend(self.judge.verdict(index, run, first).err());
                }
            }
            self.split_joint_tables(&later);
            self.keep_evidence(later);
            left -= 1;
        }
        Ok(())
    }

    /// Looks for an order that explains `run` and those before it.
    fn infer(&mut self, pair: &mut Pair, index: usize, run: &[u8]) {
        let order = &self.orders[index];
        let Some(claims) = self.claims(pair, index).filter(|_| !order.is_given) else { return };
        let runs = order.evidence.iter().map(Vec::as_slice).chain([run]);
        let pairs = Vec::from_iter(runs.map(|it| [&self.runs[0].results[index][..], it]));
        if let Some(table) = Table::infer(&pairs, self.memory(index).element.size(), Some(claims)) {
            self.judge.ignore_order(index, table);
            self.orders[index].claims = Some(claims.clone());
        }
    }

    /// The latest runs are kept, since the one with reversed groups shows most.
    fn keep_evidence(&mut self, later: Outputs) {
        for (index, run) in later.results.into_iter().enumerate() {
            let is_table = self.judge.table(index).is_some() && !self.is_unstable(0, index);
            if is_table && run != self.runs[0].results[index] {
                let evidence = &mut self.orders[index].evidence;
                evidence.insert(0, run);
                evidence.truncate(MOST_EVIDENCE);
            }
        }
    }

    fn run_other(
        &mut self,
        pair: &mut Pair,
        runs: usize,
        ends_reversed: bool,
    ) -> Result<(), Error> {
        let mut first = pair.run(1, &self.judge, &self.start)?;
        self.indices().for_each(|index| self.excuse_overflows(index, &mut first.results[index], 0));
        self.runs[1] = first;
        for is_reversed in (1..runs).map(|_| false).chain(ends_reversed.then_some(true)) {
            let Some(mut later) = self.run(pair, 1, is_reversed)? else { continue };
            for index in self.varying(&mut later, 1) {
                let verdict =
                    self.judge.verdict(index, &later.results[index], &self.runs[1].results[index]);
                self.unstable[1].extend(verdict.err());
            }
            for joint in self.joint_tables() {
                if self.unstable[1].is_empty() {
                    self.unstable[1]
                        .extend(self.judge.joint_verdict(&joint, &later, &self.runs[1]).err());
                }
            }
        }
        Ok(())
    }

    /// The outputs in which a `later` run of a version disagrees with its first, and is not yet known to.
    fn varying(&mut self, later: &mut Outputs, version: usize) -> Vec<usize> {
        if self.runs[version].overwritten.is_empty() {
            self.runs[version].overwritten = std::mem::take(&mut later.overwritten);
        }
        let mut varying = Vec::from_iter(self.indices());
        varying.retain(|&index| {
            let run = &mut later.results[index];
            let agrees = |it: &Self, run: &[u8]| {
                it.judge.agrees(index, run, &it.runs[version].results[index])
            };
            if self.is_unstable(version, index) || agrees(self, run) {
                return false;
            }
            self.excuse_overflows(index, run, version);
            !agrees(self, run)
        });
        varying
    }

    fn excuse_overflows(&mut self, index: usize, run: &mut [u8], version: usize) {
        if let Some(table) = self.judge.table(index).filter(|_| self.is_poisoned(index)) {
            let count = table.excuse_overflows(run, &self.runs[version].results[index]);
            self.orders[index].overflows = self.orders[index].overflows.max(count);
        }
    }

    pub(super) fn as_given(&self) -> &Outputs {
        self.as_given.as_ref().unwrap_or(&self.runs[0])
    }

    fn placement(&self, index: usize) -> Option<Placement<'_>> {
        let (order, is_poisoned) = (&self.orders[index], self.is_poisoned(index));
        Some(Placement {
            table: self.judge.table(index).filter(|_| is_poisoned || !order.is_given)?,
            first: &self.runs[0].results[index],
            later: &order.evidence,
            initial: (!is_poisoned).then(|| &self.initial.contents[index][..]),
        })
    }

    /// For each output on which the baseline agrees with itself.
    pub(super) fn verdicts(&self) -> Vec<Result<Agreement, Discrepancy>> {
        let [expected, found] = &self.runs;
        let mut verdicts = self.judge.verdicts(found, expected, true);
        for index in self.indices().filter(|&it| self.is_poisoned(it)) {
            let placement = self.placement(index).filter(|_| verdicts[index].is_ok());
            if let Some(changed) =
                placement.and_then(|it| it.with_other_slots(&found.results[index]))
            {
                verdicts[index] =
                    self.judge.verdict_in_order(index, &changed, &expected.results[index]);
            }
        }
        let is_stable = |index: &usize| !self.is_unstable(0, *index);
        let (mut shown, mut of_joint) =
            (Vec::from_iter(self.indices().filter(is_stable)), Vec::new());
        for joint in self.joint_tables() {
            if joint.iter().all(|index| verdicts[*index].is_ok() && is_stable(index))
                && let Err(discrepancy) = self.judge.joint_verdict(&joint, found, expected)
            {
                shown.retain(|index| !joint.contains(index));
                of_joint.push(Err(discrepancy));
            }
        }
        let verdicts = verdicts.into_iter().enumerate().filter(|(index, _)| shown.contains(index));
        verdicts.map(|(_, verdict)| verdict).chain(of_joint).collect()
    }

    /// For versions that agree: the inferred tables in which a wrong version might do so too.
    pub(super) fn doubts_about_tables(&self) -> Vec<Doubt> {
        let doubt = |index: usize| {
            let [expected, found] = self.runs.each_ref().map(|run| &run.results[index]);
            let claims = self.orders[index].claims.as_ref().filter(|_| found != expected)?;
            let placement = self.placement(index)?;
            let ambiguity = placement.ambiguity(claims, |bytes| {
                self.judge.agrees_as_block(index, &found[bytes.clone()], &expected[bytes])
            });
            // Without poison, a record that equals the table's first contents looks like a vacant slot.
            let has_other_slots =
                || !self.is_poisoned(index) && placement.with_other_slots(found).is_some();
            let reason =
                ambiguity.or_else(|| has_other_slots().then_some(Ambiguity::OtherSlots))?.reason();
            let name = &self.memory(index).name;
            Some(Doubt::decisive(
                format!(
                    "the versions put the same values in `{name}`, but their order may matter: {reason}"
                ),
                format!(
                    "if any order is right, give `--ignore-order={name}`, with `--record` and `--within` if they apply"
                ),
            ))
        };
        self.indices().filter_map(doubt).collect()
    }

    /// Outputs such as keys and their values, whose records belong together.
    fn joint_tables(&self) -> Vec<Vec<usize>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, Order { claims, group, .. }) in self.orders.iter().enumerate() {
            if let Some((claims, table)) = claims.as_ref().zip(self.judge.table(index)) {
                let blocks = self.memory(index).size() / table.block;
                groups.entry((&claims.atomics, blocks, group)).or_default().push(index);
            }
        }
        groups.into_values().filter(|group| group.len() > 1).collect()
    }

    /// Separates the outputs whose records a `later` run of the baseline has moved in different ways.
    fn split_joint_tables(&mut self, later: &Outputs) {
        for joint in self.joint_tables() {
            for (position, &index) in joint.iter().enumerate() {
                let moves_with = |&&other: &&usize| {
                    self.judge.joint_verdict(&[other, index], later, &self.runs[0]).is_ok()
                };
                self.orders[index].group = match joint[..position].iter().find(moves_with) {
                    Some(&other) => self.orders[other].group,
                    None if position == 0 => self.orders[index].group,
                    None => self.orders.iter().map(|order| order.group).max().unwrap_or(0) + 1,
                };
            }
        }
    }

    /// Zeros that nobody asked for must not be why the versions agree.
    pub(super) fn doubts_about_zeros(&mut self, pair: &mut Pair) -> Result<Vec<Doubt>, Error> {
        let mut ones = doubts::blank::outputs(&self.judge, &self.plans);
        ones.retain(|name| !self.start.poisoned.contains(name));
        if ones.is_empty() {
            return Ok(Vec::new());
        }
        let start = Start { ones, ..self.start.clone() };
        let (found, expected) =
            (pair.run(1, &self.judge, &start)?, pair.run(0, &self.judge, &start)?);
        let mut discrepancies = self.judge.discrepancies(&found, &expected);
        discrepancies.retain(|it| start.ones.contains(&it.buffer));
        Ok(discrepancies.iter().map(doubts::blank::doubt).collect())
    }

    /// Where the baseline is not what the launch file expects of each output.
    pub(super) fn unmet_expectations(
        &mut self,
        expectations: &[Option<Array>],
    ) -> Vec<Discrepancy> {
        let mut unmet = Vec::new();
        for (index, expected) in expectations.iter().enumerate() {
            let Some(Array { bytes: expected, .. }) = expected else { continue };
            if let Some(table) = self.judge.table(index).filter(|_| self.is_poisoned(index)) {
                let (mut fresh, initial) = (expected.clone(), &self.initial.contents[index]);
                table.poison_stale_bytes(&mut fresh, initial, &self.runs[0].results[index]);
                self.excuse_overflows(index, &mut fresh, 0);
                if self.judge.meets(index, &self.runs[0].results[index], &fresh).is_ok() {
                    continue;
                }
            }
            unmet.extend(self.judge.meets(index, &self.as_given().results[index], expected).err());
        }
        unmet
    }

    pub(super) fn overwritten(&self) -> [Vec<Discrepancy>; 2] {
        self.runs.each_ref().map(|run| run.overwritten.clone())
    }

    pub(super) fn notes(&self) -> Vec<TableNote> {
        let note = |index: usize| {
            let (memory, Order { is_given, overflows, .. }) =
                (self.memory(index), &self.orders[index]);
            let note = TableNote {
                buffer: memory.name.clone(),
                table: self.judge.table(index)?,
                element: memory.element.size(),
                is_inferred: !is_given,
                has_stale_bytes: self.is_poisoned(index) && !memory.is_uniform(),
                overflows: *overflows,
            };
            (note.is_inferred || note.has_stale_bytes || note.overflows > 0).then_some(note)
        };
        self.indices().filter_map(note).collect()
    }
}
