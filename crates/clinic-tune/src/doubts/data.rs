//! Inputs and results on which a wrong kernel would agree with a right one.

use std::collections::BTreeMap;

use clinic_launch::{Memory, Plan, is_all};

use crate::outputs::{Judge, Outputs};
use crate::{Doubt, Error};

pub(crate) struct Examined {
    pub(crate) doubts: Vec<Doubt>,
    /// The outputs that agree with what they held before the run.
    pub(crate) untouched: Vec<String>,
}

/// What the launch file puts in the buffers. A capture's data takes seconds to decode, so it is read once.
pub(crate) struct InitialData {
    /// The initial bytes of each output.
    pub(crate) contents: Vec<Vec<u8>>,
    doubts: Vec<Doubt>,
}

impl InitialData {
    pub(crate) fn read(plan: &Plan, judge: &Judge) -> Result<Self, Error> {
        let contents = judge.memories(plan).map(|memory| Ok(memory.initial()?.bytes));
        Ok(Self { contents: contents.collect::<Result<_, Error>>()?, doubts: zero_inputs(plan)? })
    }
}

/// `outputs` are the results of the baseline, which other versions must match.
pub(crate) fn examine(
    plan: &Plan,
    judge: &Judge,
    data: &InitialData,
    outputs: &Outputs,
) -> Examined {
    let (mut doubts, mut untouched) = (data.doubts.clone(), Vec::new());
    let (has_inputs, mut is_unchanged, mut gives_only_zeros) =
        (plan.memories.iter().any(|it| it.is_read), true, true);
    for (index, memory) in judge.memories(plan).enumerate() {
        let (initial, bytes) = (&data.contents[index], &outputs.results[index]);
        if judge.agrees(index, initial, bytes) {
            untouched.push(memory.name.clone());
        } else {
            is_unchanged = false;
            gives_only_zeros &= has_inputs && is_all(bytes, 0);
            doubts.extend(non_finite_results(memory, bytes, initial));
        }
    }
    if is_unchanged {
        doubts.push(Doubt::decisive(
            "the launch leaves its outputs as they were, to within the tolerance and any ignored order, so a kernel that does nothing would pass too",
            "check its sizes, arguments and tolerance; if it writes zeros, start the output from `fill = 1`",
        ));
    } else if gives_only_zeros {
        doubts.push(Doubt::decisive(
            "every output that the launch changes is all zeros, so a kernel that ignores its inputs would pass too",
            "check its arguments, and the range of its inputs",
        ));
    }
    Examined { doubts, untouched }
}

/// A doubt for each input that is all zeros. Zeros may be intended if another input has values, or
/// if the kernel also writes the buffer; `fill = 0` then says so.
fn zero_inputs(plan: &Plan) -> Result<Vec<Doubt>, Error> {
    let (mut zeros, mut has_others) = (Vec::new(), false);
    for memory in plan.memories.iter().filter(|it| it.is_read) {
        match is_all(&memory.initial()?.bytes, 0) {
            true => zeros.push(memory),
            false => has_others = true,
        }
    }
    let doubt = |Memory { name, is_written, .. }: &Memory| {
        let or =
            if has_others || *is_written { ", or write `fill = 0` if zeros are meant" } else { "" };
        let doubt = Doubt::decisive(
            format!("the input `{name}` is all zeros, on which different kernels often agree"),
            format!("give it values in the launch file, as with `seed = 1`{or}"),
        );
        // It may be a sum or scratch memory, and not an input.
        if has_others && *is_written { doubt.into_warning() } else { doubt }
    };
    Ok(zeros
        .into_iter()
        .filter(|it| !((has_others || it.is_written) && it.is_filled()))
        .map(doubt)
        .collect())
}

/// A doubt if most results are NaN or infinite, since all NaNs compare as equal, whatever computed
/// them. With an `expect` it is only a warning, unless no result is finite.
fn non_finite_results(memory: &Memory, found: &[u8], initial: &[u8]) -> Option<Doubt> {
    // One member of a structure, or one lane of a vector, may hold the whole result.
    let mut members = BTreeMap::<_, Tally>::new();
    memory.element.changed_floats(found, initial, |member, value| {
        members.entry(member).or_default().add(value)
    });
    let whole = members.values().fold(Tally::default(), Tally::join);
    let worst = members
        .into_values()
        .find(Tally::is_all_non_finite)
        .filter(|_| !whole.is_mostly_non_finite());
    let tally = worst.unwrap_or(whole);
    let (name, Tally { written, non_finite, infinities }) = (&memory.name, tally);
    let place = if worst.is_some() { "one member of " } else { "" };
    let what = if infinities == 0 { "NaN" } else { "NaN or infinite" };
    let doubt = Doubt::decisive(
        format!(
            "{non_finite} of the {written} floats that the launch changes in {place}`{name}` are {what}, which hides how they were computed"
        ),
        format!(
            "keep the inputs in the kernel's range with `min` and `max`, or leave it out with `--ignore {name}`"
        ),
    );
    let is_meant = !whole.is_all_non_finite() && memory.expected_at.is_some();
    tally.is_mostly_non_finite().then(|| if is_meant { doubt.into_warning() } else { doubt })
}

/// Counts of the floats that a launch has changed.
#[derive(Clone, Copy, Default)]
struct Tally {
    written: usize,
    non_finite: usize,
    infinities: usize,
}

impl Tally {
    fn add(&mut self, value: f64) {
        self.written += 1;
        self.non_finite += usize::from(!value.is_finite());
        self.infinities += usize::from(value.is_infinite());
    }

    fn join(self, other: &Self) -> Self {
        Self {
            written: self.written + other.written,
            non_finite: self.non_finite + other.non_finite,
            infinities: self.infinities + other.infinities,
        }
    }

    fn is_all_non_finite(&self) -> bool {
        self.written > 0 && self.non_finite == self.written
    }

    fn is_mostly_non_finite(&self) -> bool {
        2 * self.non_finite > self.written
    }
}
