//! What it means for two runs to give the same results.

mod order;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;

use clinic_launch::{
    Array, DataType, Difference, LaunchFile, Memory, Mismatch, Number, Plan, Tolerance,
};
use clinic_sema::types::Scalar;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The warning for a launch whose results prove nothing.
pub const IDLE: &str =
    "the launch leaves its outputs as they were, so a kernel that does nothing would pass too";

/// The launch file's `[compare]`, or what the command line adds to that.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Criteria {
    /// Buffers that may differ.
    pub ignore: Vec<String>,
    pub ignore_order: BTreeMap<String, Records>,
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

/// The contents of each buffer that is compared.
pub(crate) type Outputs = Vec<Vec<u8>>;

/// How each output is compared.
#[derive(Debug)]
pub(crate) struct Judge(Vec<Rule>);

#[derive(Debug)]
struct Rule {
    buffer: String,
    element: DataType,
    tolerance: Tolerance,
    /// The bytes in a record and in a block.
    unordered: Option<(usize, usize)>,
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
}

/// How close two outputs are that agree.
#[derive(Clone, Debug, Serialize)]
pub struct Agreement {
    pub buffer: String,
    pub is_identical: bool,
    pub is_order_ignored: bool,
    /// What would have differed with no tolerance.
    pub tolerated: Option<Difference>,
}

impl Judge {
    pub(crate) fn new(file: &LaunchFile, plan: &Plan, added: &Criteria) -> Result<Self, Error> {
        let written: Criteria = file.table("compare")?.unwrap_or_default();
        let outputs = || plan.memories.iter().filter(|memory| memory.is_output);
        let mut named = [added, &written]
            .into_iter()
            .flat_map(|it| it.ignore.iter().chain(it.ignore_order.keys()));
        if let Some(name) = named.find(|&name| outputs().all(|memory| memory.name != *name)) {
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
        Ok(Self(rules))
    }

    pub(crate) fn buffers(&self) -> Vec<String> {
        self.0.iter().map(|rule| rule.buffer.clone()).collect()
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
        let pairs = self.0.iter().zip(found.iter().zip(expected));
        pairs.map(|(rule, (found, expected))| rule.verdict(found, expected, is_thorough)).collect()
    }

    /// Where `found` is not what the launch file expects.
    pub(crate) fn disappointments(
        &self,
        plan: &Plan,
        found: &Outputs,
    ) -> Result<Vec<Discrepancy>, Error> {
        let mut discrepancies = Vec::new();
        for (rule, found) in self.0.iter().zip(found) {
            if let Some(expected) = rule.memory(plan).map(Memory::expected).transpose()?.flatten() {
                discrepancies.extend(rule.verdict(found, &expected.bytes, false).err());
            }
        }
        Ok(discrepancies)
    }

    /// Whether every output is as it was before the run.
    pub(crate) fn is_untouched(&self, plan: &Plan, found: &Outputs) -> Result<bool, Error> {
        for (rule, found) in self.0.iter().zip(found) {
            if rule
                .memory(plan)
                .map(Memory::initial)
                .transpose()?
                .is_some_and(|it| it.bytes != *found)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Why the outputs of `other` cannot be held against those of `baseline`.
    pub(crate) fn misfit(&self, baseline: &Plan, other: &Plan) -> Option<String> {
        self.0.iter().find_map(|rule @ Rule { buffer, .. }| {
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
        let misfit = if !count.is_multiple_of(block) {
            format!("blocks of {block} do not fill the {count} elements of `{name}`")
        } else if !block.is_multiple_of(record) {
            format!("records of {record} do not fill {block} elements of `{name}`")
        } else {
            return Ok((record * size, block * size));
        };
        Err(Error::Other(misfit))
    }
}

impl Rule {
    fn new(memory: &Memory, added: &Criteria, written: &Criteria) -> Result<Self, Error> {
        let named = [added, written].into_iter().find_map(|it| it.ignore_order.get(&memory.name));
        let unordered = match named {
            Some(records) => Some(records.sizes(memory)?),
            None => added.ignore_every_order.and_then(|records| records.sizes(memory).ok()),
        };
        let for_floats = added.tolerance.unwrap_or(memory.tolerance);
        let (element, tolerance) = match added.is_bitwise {
            true => (as_bits(&memory.element), Tolerance::EXACT),
            false => (
                memory.element.clone(),
                Tolerance { integers: memory.tolerance.integers, ..for_floats },
            ),
        };
        Ok(Self { buffer: memory.name.clone(), element, tolerance, unordered })
    }

    fn memory<'a>(&self, plan: &'a Plan) -> Option<&'a Memory> {
        plan.memories.iter().find(|memory| memory.name == self.buffer)
    }

    fn verdict(
        &self,
        found: &[u8],
        expected: &[u8],
        is_thorough: bool,
    ) -> Result<Agreement, Discrepancy> {
        let (buffer, is_order_ignored) = (self.buffer.clone(), self.unordered.is_some());
        if found == expected {
            return Ok(Agreement { buffer, is_identical: true, is_order_ignored, tolerated: None });
        }
        let array = |bytes| Array { element: self.element.clone(), bytes };
        let expected = array(expected.to_vec());
        let found = array(match self.unordered {
            Some(sizes) => order::arrange(found, &expected, sizes, self.tolerance),
            None => found.to_vec(),
        });
        if let Some(difference) = found.difference(&expected, self.tolerance) {
            let is_reordered = !is_order_ignored && has_same_elements(&found, &expected);
            return Err(Discrepancy {
                buffer,
                difference: difference.into(),
                is_order_ignored,
                is_reordered,
            });
        }
        let tolerated =
            is_thorough.then(|| found.difference(&expected, Tolerance::EXACT)).flatten();
        Ok(Agreement { buffer, is_identical: found == expected, is_order_ignored, tolerated })
    }
}

/// A type of the same size that has no floats.
fn as_bits(element: &DataType) -> DataType {
    match *element {
        DataType::Vector(Scalar::Half, lanes) => DataType::Vector(Scalar::UShort, lanes),
        DataType::Vector(Scalar::Float, lanes) => DataType::Vector(Scalar::UInt, lanes),
        DataType::Vector(Scalar::Double, lanes) => DataType::Vector(Scalar::ULong, lanes),
        DataType::Vector(..) => element.clone(),
        _ => DataType::Array(DataType::Vector(Scalar::UChar, 1).into(), element.size()),
    }
}

fn has_same_elements(a: &Array, b: &Array) -> bool {
    let hasher = RandomState::new();
    let sum = |array: &Array| {
        let hashes = array.bytes.chunks(array.element.size()).map(|it| hasher.hash_one(it));
        hashes.fold(0, u64::wrapping_add)
    };
    sum(a) == sum(b)
}

impl Discrepancy {
    /// For floats that are so close that rounding may be the cause.
    pub fn advice(&self) -> Option<&'static str> {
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
