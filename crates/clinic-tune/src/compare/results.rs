//! Runs both versions until it is known what their results are, and in which ways those may vary.
//!
//! Only the baseline's own runs can show that an order does not matter. The other version's never loosen
//! the comparison, since a wrong kernel would then excuse itself.

use std::collections::BTreeMap;

use clinic_launch::{Memory, Plan, PlannedLaunch};
use serde::Serialize;

use super::pair::Pair;
use crate::outputs::{Judge, Outputs};
use crate::runner::Start;
use crate::{Agreement, Discrepancy, Doubt, Error, Fault, Table, doubts};

/// What was found out about an output that is a table.
#[derive(Clone, Debug, Serialize)]
pub struct TableNote {
    pub buffer: String,
    #[serde(flatten)]
    pub table: Table,
    /// The bytes of an element.
    pub element: usize,
    /// Nobody gave its sizes.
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
    /// Runs of the baseline that differ from its first, each in a way that those before do not.
    evidence: Vec<Vec<u8>>,
    overflows: usize,
    /// Outputs with one number have moved their records together in each run so far.
    company: usize,
}

pub(super) struct Results<'a> {
    pub(super) judge: Judge,
    plans: [&'a Plan; 2],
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
        runs: usize,
    ) -> Result<Self, Error> {
        let start = Start::default();
        let orders = (0..judge.buffers().len())
            .map(|it| Order { is_given: judge.table(it).is_some(), ..Order::default() });
        let (orders, first) = (orders.collect(), pair.run(0, &judge, &start)?);
        let (runs_so_far, unstable) = ([first, Outputs::default()], Default::default());
        let mut results =
            Self { judge, plans, start, orders, runs: runs_so_far, as_given: None, unstable };
        let is_reused =
            |&index: &usize| results.orders[index].is_given && !results.memory(index).is_uniform();
        results.poison(pair, &Vec::from_iter(results.indices().filter(is_reused)))?;

        results.settle_baseline(pair, runs)?;
        results.run_other(pair, runs)?;
        let doubted = results.doubted(pair);
        if !doubted.is_empty() && results.provoke_baseline(pair, &doubted)? {
            results.run_other(pair, runs)?;
        }
        Ok(results)
    }

    /// The outputs in which the other version disagrees, and where the baseline claims room with atomics.
    fn doubted(&self, pair: &mut Pair) -> Vec<usize> {
        let [expected, found] = &self.runs;
        let is_unstable = |version: usize, index| {
            self.unstable[version].iter().any(|it| it.buffer == self.memory(index).name)
        };
        let differs = |index: usize| {
            is_unstable(1, index)
                || !self.judge.agrees(index, &found.results[index], &expected.results[index])
        };
        // Races among so many blocks have shown all that there is to see.
        let is_known = |index: usize| {
            let (table, evidence) = (self.judge.table(index), self.orders[index].evidence.first());
            table
                .zip(evidence)
                .is_some_and(|(table, run)| table.is_shown_by(&[[&expected.results[index], run]]))
        };
        let mut doubted = Vec::from_iter(self.indices().filter(|&it| {
            !self.orders[it].is_given && !is_unstable(0, it) && !is_known(it) && differs(it)
        }));
        doubted.retain(|&index| {
            pair.trace(0).stores.get(&self.memory(index).name).is_some_and(|it| it.claims.is_some())
        });
        doubted
    }

    /// Races may end alike by luck, or always on a single core. So before the other version's order is held
    /// against it, the baseline runs with its groups reversed. Says whether that has changed the comparison.
    fn provoke_baseline(&mut self, pair: &mut Pair, doubted: &[usize]) -> Result<bool, Error> {
        let has_whole_groups = |step: &PlannedLaunch| {
            step.global.iter().zip(&step.local).all(|(all, each)| all.is_multiple_of(*each))
        };
        let mut has_changed = false;
        while self.plans[0].steps.iter().all(has_whole_groups) {
            let start = Start { is_reversed: true, ..self.start.clone() };
            let mut reversed = match pair.run(0, &self.judge, &start) {
                Err(Error::Failed { failure, .. }) if failure.fault == Fault::Unbuilt => break,
                reversed => reversed?,
            };
            let varying = self.varying(&mut reversed, 0);
            if !varying.iter().any(|index| doubted.contains(index)) {
                break;
            }
            has_changed = true;
            if !self.poison(pair, &varying)? {
                varying
                    .into_iter()
                    .for_each(|index| self.infer(pair, index, &reversed.results[index]));
                self.part_companions(&reversed);
                break;
            }
        }
        Ok(has_changed)
    }

    fn indices(&self) -> std::ops::Range<usize> {
        0..self.orders.len()
    }

    fn memory(&self, index: usize) -> &'a Memory {
        let name = &self.judge.buffers()[index];
        self.plans[0]
            .memories
            .iter()
            .find(|it| it.name == *name)
            .expect("the judge is of this plan")
    }

    fn is_poisoned(&self, index: usize) -> bool {
        self.start.poisoned.contains(&self.memory(index).name)
    }

    /// Lets those of the outputs that no version reads start from poison. Says whether any is new.
    fn poison(&mut self, pair: &mut Pair, outputs: &[usize]) -> Result<bool, Error> {
        let is_blind = |&&index: &&usize| {
            let mut same = self
                .plans
                .iter()
                .flat_map(|plan| &plan.memories)
                .filter(|it| it.name == self.memory(index).name);
            !self.is_poisoned(index) && same.all(|it| it.is_only_stored() && it.image.is_none())
        };
        let names = Vec::from_iter(
            outputs.iter().filter(is_blind).map(|&index| self.memory(index).name.clone()),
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

    /// Runs the baseline again, and takes each difference for one of order if that explains it.
    fn settle_baseline(&mut self, pair: &mut Pair, runs: usize) -> Result<(), Error> {
        let mut left = runs - 1;
        while left > 0 {
            let mut later = pair.run(0, &self.judge, &self.start)?;
            let varying = self.varying(&mut later, 0);
            let has_atomics = !varying.is_empty() && pair.trace(0).has_atomics;
            if has_atomics && self.poison(pair, &varying)? {
                left = left.saturating_sub(2).max(1);
                continue;
            }
            for index in varying {
                let run = &mut later.results[index];
                if has_atomics {
                    self.infer(pair, index, run);
                    self.excuse_overflows(index, run, 0);
                }
                self.unstable[0]
                    .extend(self.judge.verdict(index, run, &self.runs[0].results[index]).err());
            }
            self.part_companions(&later);
            left -= 1;
        }
        Ok(())
    }

    /// Takes `run` as evidence if some order explains it.
    fn infer(&mut self, pair: &mut Pair, index: usize, run: &[u8]) {
        let (memory, order) = (self.memory(index), &self.orders[index]);
        if order.is_given {
            return;
        }
        let pairs = Vec::from_iter(
            order
                .evidence
                .iter()
                .map(Vec::as_slice)
                .chain([run])
                .map(|it| [&self.runs[0].results[index][..], it]),
        );
        let claims = pair.trace(0).stores.get(&memory.name).and_then(|it| it.claims.as_ref());
        if let Some(table) = Table::infer(&pairs, memory.element.size(), claims) {
            self.judge.ignore_order(index, table);
            self.orders[index].evidence.push(run.to_vec());
        }
    }

    fn run_other(&mut self, pair: &mut Pair, runs: usize) -> Result<(), Error> {
        let mut first = pair.run(1, &self.judge, &self.start)?;
        self.indices().for_each(|index| self.excuse_overflows(index, &mut first.results[index], 0));
        (self.runs[1], self.unstable[1]) = (first, Vec::new());
        for _ in 1..runs {
            let mut later = pair.run(1, &self.judge, &self.start)?;
            for index in self.varying(&mut later, 1) {
                let verdict =
                    self.judge.verdict(index, &later.results[index], &self.runs[1].results[index]);
                self.unstable[1].extend(verdict.err());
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
            let (name, run) = (&self.memory(index).name, &mut later.results[index]);
            let agrees = |it: &Self, run: &[u8]| {
                it.judge.agrees(index, run, &it.runs[version].results[index])
            };
            if self.unstable[version].iter().any(|known| known.buffer == *name) || agrees(self, run)
            {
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

    /// For each output on which the baseline agrees with itself.
    pub(super) fn verdicts(&self) -> Vec<Result<Agreement, Discrepancy>> {
        let [expected, found] = &self.runs;
        let verdicts = self.judge.verdicts(found, expected, true);
        let is_stable =
            |index: &usize| self.unstable[0].iter().all(|it| it.buffer != self.memory(*index).name);
        let (mut shown, mut joint) = (Vec::from_iter(self.indices().filter(is_stable)), Vec::new());
        for company in self.companies() {
            if company.iter().all(|index| verdicts[*index].is_ok() && is_stable(index))
                && let Err(discrepancy) = self.judge.joint_verdict(&company, found, expected)
            {
                shown.retain(|index| !company.contains(index));
                joint.push(Err(discrepancy));
            }
        }
        let verdicts = verdicts.into_iter().enumerate().filter(|(index, _)| shown.contains(index));
        verdicts.map(|(_, verdict)| verdict).chain(joint).collect()
    }

    /// Outputs such as keys and their values, whose records belong together.
    fn companies(&self) -> Vec<Vec<usize>> {
        let mut companies = BTreeMap::<_, Vec<_>>::new();
        for (index, order) in self.orders.iter().enumerate().filter(|(_, order)| !order.is_given) {
            if let Some(Table { record, block }) = self.judge.table(index) {
                let shape = [self.memory(index).size() / record, block / record];
                companies.entry((shape, order.company)).or_default().push(index);
            }
        }
        companies.into_values().filter(|company| company.len() > 1).collect()
    }

    /// Parts the outputs whose records a `later` run of the baseline has moved in different ways.
    fn part_companions(&mut self, later: &Outputs) {
        for company in self.companies() {
            for (position, &index) in company.iter().enumerate() {
                let moves_with = |&&other: &&usize| {
                    self.judge.joint_verdict(&[other, index], later, &self.runs[0]).is_ok()
                };
                self.orders[index].company = match company[..position].iter().find(moves_with) {
                    Some(&other) => self.orders[other].company,
                    None if position == 0 => self.orders[index].company,
                    None => self.orders.iter().map(|order| order.company).max().unwrap_or(0) + 1,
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

    /// Where the baseline is not what the launch file expects.
    pub(super) fn unmet_expectations(&mut self) -> Result<Vec<Discrepancy>, Error> {
        let mut unmet = Vec::new();
        for index in self.indices() {
            let memory = self.memory(index);
            let Some(expected) = memory.expected()? else { continue };
            if let Some(table) = self.judge.table(index).filter(|_| self.is_poisoned(index)) {
                let mut fresh = expected.bytes.clone();
                table.poison_stale_bytes(
                    &mut fresh,
                    &memory.initial()?.bytes,
                    &self.runs[0].results[index],
                );
                self.excuse_overflows(index, &mut fresh, 0);
                if self.judge.meets(index, &self.runs[0].results[index], &fresh).is_ok() {
                    continue;
                }
            }
            unmet.extend(
                self.judge.meets(index, &self.as_given().results[index], &expected.bytes).err(),
            );
        }
        Ok(unmet)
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
