//! What it means for two runs to give the same results.

mod by_record;
mod matching;
mod order;
mod records;
mod rule;
mod table;
mod tree;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use clinic_launch::{DataType, Difference, LaunchFile, Memory, Mismatch, Number, Plan, Tolerance};
use serde::{Deserialize, Serialize};

pub use self::by_record::ByRecord;
use self::rule::Rule;
pub use self::table::{POISON, Table};
pub(crate) use self::table::{hash, keeps_whole};
use crate::Error;

/// The launch file's `[compare]`, or what the command line adds to that.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Criteria {
    /// Buffers that may differ.
    pub ignore: Vec<String>,
    pub ignore_order: BTreeMap<String, Records>,
    /// Even where a kernel can write to it.
    pub ignore_padding: bool,
    /// For each other buffer that these records fill.
    #[serde(skip)]
    pub ignore_every_order: Option<Records>,
    /// In place of the file's, for floats.
    #[serde(skip)]
    pub tolerance: Option<Tolerance>,
    #[serde(skip)]
    pub is_bitwise: bool,
}

/// What may be in any order. Both count elements.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Records {
    /// So many stay together. By default each is alone.
    pub record: Option<NonZeroUsize>,
    /// A record stays in its block of so many. By default the buffer is one block.
    pub within: Option<NonZeroUsize>,
}

/// What one run left behind.
#[derive(Default)]
pub(crate) struct Outputs {
    /// The contents of each buffer that is compared.
    pub(crate) results: Vec<Vec<u8>>,
    /// The inputs that are no longer what they were.
    pub(crate) overwritten: Vec<Discrepancy>,
}

/// Decides whether two runs agree. Its debug text, names included, goes into the journal's fingerprints.
#[derive(Clone, Debug)]
pub(crate) struct Judge {
    /// How each output is compared.
    rules: Vec<Rule>,
    /// The same for the inputs, which must stay as they are.
    inputs: Vec<Rule>,
    is_padding_ignored: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Discrepancy {
    pub buffer: String,
    /// Where order is ignored, the indices are those of the run that sets what is expected.
    #[serde(flatten)]
    pub difference: Box<Difference>,
    pub is_order_ignored: bool,
    /// Both hold the same elements, in different orders.
    pub is_reordered: bool,
    /// They differ only where the element has padding.
    pub is_in_padding: bool,
    /// Only in a final verdict.
    pub by_record: Option<Box<ByRecord>>,
}

/// How close two outputs are that agree.
#[derive(Clone, Debug, Serialize)]
pub struct Agreement {
    pub buffer: String,
    pub is_identical: bool,
    pub is_order_ignored: bool,
    /// Doing nothing would have agreed too.
    pub is_untouched: bool,
    /// What would have differed with no tolerance.
    pub tolerated: Option<Difference>,
}

impl Judge {
    pub(crate) fn new(file: &LaunchFile, plan: &Plan, added: &Criteria) -> Result<Self, Error> {
        let written: Criteria = file.table("compare")?.unwrap_or_default();
        let outputs = || plan.memories.iter().filter(|memory| !memory.is_input());
        let mut named = [added, &written]
            .into_iter()
            .flat_map(|it| it.ignore.iter().chain(it.ignore_order.keys()));
        if let Some(name) =
            named.find(|&name| plan.memories.iter().all(|memory| memory.name != *name))
        {
            let names = Vec::from_iter(outputs().map(|memory| &*memory.name)).join(", ");
            return Err(Error::Other(format!(
                "no output is named `{name}`; the outputs are: {names}"
            )));
        }
        let is_wanted =
            |memory: &&Memory| [added, &written].iter().all(|it| !it.ignore.contains(&memory.name));
        let rules = outputs().filter(is_wanted).map(|memory| Rule::new(memory, added, &written));
        let rules = rules.collect::<Result<Vec<_>, _>>()?;
        if rules.is_empty() {
            return Err(Error::Other("the launch has no output to compare".to_owned()));
        }
        if let Some(records) = added.ignore_every_order
            && rules.iter().all(|rule| rule.unordered.is_none())
        {
            outputs().try_for_each(|memory| records.sizes(memory).map(drop))?;
        }
        let inputs = plan.memories.iter().filter(|it| it.is_input()).filter(is_wanted);
        let is_padding_ignored = added.ignore_padding || written.ignore_padding;
        let mut judge =
            Self { rules, inputs: inputs.map(Rule::exact).collect(), is_padding_ignored };
        judge.compare_padding(|_| added.is_bitwise);
        Ok(judge.including(plan))
    }

    /// The judge for this version too. Padding is data wherever either version can write to it.
    pub(crate) fn including(mut self, plan: &Plan) -> Self {
        self.compare_padding(|rule| rule.memory(plan).is_some_and(|it| it.may_use_padding));
        self
    }

    fn compare_padding(&mut self, is_data: impl Fn(&Rule) -> bool) {
        for rule in self.rules.iter_mut().filter(|_| !self.is_padding_ignored) {
            rule.is_padding_compared |= is_data(rule);
        }
    }

    pub(crate) fn inputs(&self) -> Vec<String> {
        self.inputs.iter().map(|rule| rule.buffer.clone()).collect()
    }

    /// `inputs` has, for each of them, what it holds and what it held.
    pub(crate) fn outputs(&self, results: Vec<Vec<u8>>, inputs: &[[Vec<u8>; 2]]) -> Outputs {
        let verdicts =
            self.inputs.iter().zip(inputs).map(|(rule, [now, was])| rule.verdict(now, was, false));
        Outputs { results, overwritten: verdicts.filter_map(Result::err).collect() }
    }

    pub(crate) fn buffers(&self) -> Vec<String> {
        self.rules.iter().map(|rule| rule.buffer.clone()).collect()
    }

    /// The outputs, in the `plan` that this judge was made for.
    pub(crate) fn memories<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = &'a Memory> {
        self.rules.iter().map(|rule| rule.memory(plan).expect("the judge is of this plan"))
    }

    pub(crate) fn discrepancies(&self, found: &Outputs, expected: &Outputs) -> Vec<Discrepancy> {
        self.verdicts(found, expected, false).into_iter().filter_map(Result::err).collect()
    }

    /// One for each output. Unless it `is_thorough`, an agreement does not say what was tolerated.
    pub(crate) fn verdicts(
        &self,
        found: &Outputs,
        expected: &Outputs,
        is_thorough: bool,
    ) -> Vec<Result<Agreement, Discrepancy>> {
        let pairs = self.rules.iter().zip(found.results.iter().zip(&expected.results));
        pairs.map(|(rule, (found, expected))| rule.verdict(found, expected, is_thorough)).collect()
    }

    /// Where `found` is not what the launch file expects.
    pub(crate) fn unmet_expectations(
        &self,
        plan: &Plan,
        found: &Outputs,
    ) -> Result<Vec<Discrepancy>, Error> {
        let mut discrepancies = Vec::new();
        for (index, (rule, found)) in self.rules.iter().zip(&found.results).enumerate() {
            if let Some(expected) = rule.memory(plan).map(Memory::expected).transpose()?.flatten() {
                discrepancies.extend(self.meets(index, found, &expected.bytes).err());
            }
        }
        Ok(discrepancies)
    }

    /// Whether the output with this index agrees, without the search for where it does not.
    pub(crate) fn agrees(&self, index: usize, found: &[u8], expected: &[u8]) -> bool {
        self.rules[index].agrees(found, expected)
    }

    pub(crate) fn verdict(
        &self,
        index: usize,
        found: &[u8],
        expected: &[u8],
    ) -> Result<Agreement, Discrepancy> {
        self.rules[index].verdict(found, expected, false)
    }

    /// The same for what the launch file expects, which need not give padding.
    pub(crate) fn meets(
        &self,
        index: usize,
        found: &[u8],
        expected: &[u8],
    ) -> Result<(), Discrepancy> {
        Rule { is_padding_compared: false, ..self.rules[index].clone() }
            .verdict(found, expected, false)
            .map(drop)
    }

    /// A final verdict that keeps each record in its place.
    pub(crate) fn verdict_in_order(
        &self,
        index: usize,
        found: &[u8],
        expected: &[u8],
    ) -> Result<Agreement, Discrepancy> {
        let exact =
            Rule { unordered: None, tolerance: Tolerance::EXACT, ..self.rules[index].clone() };
        exact.verdict(found, expected, true)
    }

    /// Whether two stretches of a table agree, each taken as one block.
    pub(crate) fn agrees_as_block(&self, index: usize, found: &[u8], expected: &[u8]) -> bool {
        let rule = &self.rules[index];
        let unordered = rule.unordered.map(|(record, _)| (record, found.len()));
        found == expected || Rule { unordered, ..rule.clone() }.agrees(found, expected)
    }

    /// `None` if the order of that output matters.
    pub(crate) fn table(&self, index: usize) -> Option<Table> {
        self.rules[index].unordered.map(|(record, block)| Table { record, block })
    }

    pub(crate) fn ignore_order(&mut self, index: usize, Table { record, block }: Table) {
        self.rules[index].unordered = Some((record, block));
    }

    /// Judges the outputs with these indices as one, in which each record has a member from each.
    /// They must have equally many blocks. Where one has larger blocks, their further slots are left out.
    pub(crate) fn joint_verdict(
        &self,
        indices: &[usize],
        found: &Outputs,
        expected: &Outputs,
    ) -> Result<(), Discrepancy> {
        let parts = Vec::from_iter(
            indices.iter().filter_map(|&it| Some((it, &self.rules[it], self.table(it)?))),
        );
        let Some(&(first, rule, table)) = parts.first() else { return Ok(()) };
        let blocks = expected.results[first].len() / table.block;
        let slots = parts.iter().map(|(.., it)| it.block / it.record).fold(usize::MAX, Ord::min);
        let element = DataType::packed(parts.iter().map(|(_, rule, table)| {
            let element = rule.compared_element();
            let member = match table.record / element.size() {
                1 => element,
                length => DataType::Array(element.into(), length),
            };
            (rule.buffer.clone(), member)
        }));
        let zipped = |outputs: &Outputs| {
            let members = (0..blocks * slots).flat_map(|place| {
                parts.iter().map(move |&(it, _, Table { record, block })| {
                    &outputs.results[it][place / slots * block + place % slots * record..][..record]
                })
            });
            Vec::from_iter(members).concat()
        };
        // Each has passed its own tolerance, so the widest of those will do here.
        let tolerance =
            parts.iter().map(|it| it.1.tolerance).fold(rule.tolerance, Tolerance::widest);
        let buffer = Vec::from_iter(parts.iter().map(|it| &*it.1.buffer)).join("+");
        let unordered = Some((element.size(), element.size() * slots));
        let joint = Rule { buffer, element, is_padding_compared: false, tolerance, unordered };
        joint.verdict(&zipped(found), &zipped(expected), false).map(drop)
    }

    /// Why the outputs of `other` cannot be held against those of `baseline`.
    pub(crate) fn size_error(&self, baseline: &Plan, other: &Plan) -> Option<String> {
        self.rules.iter().find_map(|rule @ Rule { buffer, .. }| {
            let [wanted, size] =
                [baseline, other].map(|plan| rule.memory(plan).map_or(0, Memory::size));
            (size != wanted).then(|| {
                format!(
                    "`{buffer}` has {size} bytes, not {wanted}; `--ignore {buffer}` leaves it out"
                )
            })
        })
    }
}

impl Records {
    /// The bytes in a record and in a block.
    fn sizes(self, memory: &Memory) -> Result<(usize, usize), Error> {
        let record = self.record.map_or(1, NonZeroUsize::get);
        let block = self.within.map_or(memory.count, NonZeroUsize::get);
        let (name, count, size) = (&memory.name, memory.count, memory.element.size());
        let size_error = if !count.is_multiple_of(block) {
            format!("blocks of {block} do not fill the {count} elements of `{name}`")
        } else if !block.is_multiple_of(record) {
            format!("records of {record} do not fill {block} elements of `{name}`")
        } else {
            return Ok((record * size, block * size));
        };
        Err(Error::Other(size_error))
    }
}

impl Discrepancy {
    /// For padding, and for floats that are so close that rounding may be the cause.
    pub fn advice(&self) -> Option<&'static str> {
        if self.is_in_padding {
            return Some(
                "that is padding, which a kernel here can write to; if it holds no data, give `--ignore-padding`",
            );
        }
        let Mismatch { found: Number::Float(found), expected: Number::Float(expected), .. } =
            self.difference.worst
        else {
            return None;
        };
        ((found - expected).abs() < 1e-3 * expected.abs().max(1.0)).then_some(
            "if that is only rounding, allow it with `--tolerance`, `--absolute` or `--ulps`",
        )
    }
}

impl std::fmt::Display for Discrepancy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (buffer, Difference { count, total, first, .. }) = (&self.buffer, &*self.difference);
        write!(formatter, "{buffer}{first}; {count} of {total} values differ")?;
        self.advice().map_or(Ok(()), |advice| write!(formatter, "; {advice}"))
    }
}
