//! What holds a kernel back, ranked by the likely gain from mending it.

mod model;
mod words;

use clinic_report::units;
use serde::{Deserialize, Serialize};

use self::model::Model;
use crate::{KernelProfile, Line, LineProfile};

/// A smaller gain is within the error of the model.
const LEAST_GAIN: f64 = 1.1;
/// No launch on a GPU takes less.
const LAUNCH_SECONDS: f64 = 2e-6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hardware {
    pub device: String,
    pub is_gpu: bool,
    pub compute_units: u32,
    /// The bytes of local memory that a group may have.
    pub local_memory: u64,
    /// `None` if they could not be measured.
    pub ceilings: Option<Ceilings>,
}

/// The most that the device was seen to do in a second.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ceilings {
    /// Read and written by a copy.
    pub bytes: f64,
    pub flops: f64,
    pub double_flops: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    SmallGroups,
    FewGroups,
    Occupancy,
    StridedAccess,
    NarrowAccess,
    ScatteredAccess,
    BankConflicts,
    AtomicContention,
    ConstantReplays,
    Divergence,
    Doubles,
    LoopInvariant,
    PrivateMemory,
    Transfers,
    Builds,
    Waits,
}

#[derive(Clone, Debug)]
pub struct Advice {
    pub cause: Cause,
    /// How many times as fast it may get.
    pub gain: f64,
    /// The line that has most to do with it.
    pub line: Option<Line>,
    pub message: String,
    pub help: String,
}

impl Advice {
    /// Such as "about 3.5x".
    pub fn gain_in_words(&self) -> String {
        format!("about {:.*}x", usize::from(self.gain < 9.95), self.gain)
    }
}

/// What a kernel does in a second.
#[derive(Clone, Copy, Debug)]
pub struct Achieved {
    pub bytes: f64,
    pub flops: f64,
    /// Most of those flops are on doubles.
    pub is_double: bool,
}

impl KernelProfile {
    /// The greatest gain first.
    pub fn advice(&self) -> Vec<Advice> {
        let (model, headroom) = (Model::new(self), self.headroom());
        let gains = model::CAUSES.into_iter().map(|cause| (cause, model.gain(cause)));
        let mut gains = Vec::from_iter(gains.filter(|&(_, gain)| gain.min(headroom) >= LEAST_GAIN));
        gains.sort_by(|a, b| b.1.total_cmp(&a.1));
        gains
            .into_iter()
            .map(|(cause, gain)| words::advice(self, cause, gain.min(headroom)))
            .collect()
    }

    pub fn achieved(&self) -> Option<Achieved> {
        let (seconds, work) = (self.seconds.filter(|&it| it > 0.0)?, self.counted.total().work);
        let flops = (work.flops + work.double_flops) / seconds;
        Some(Achieved {
            bytes: self.counted.bytes / seconds,
            flops,
            is_double: work.double_flops > work.flops,
        })
    }

    /// A bound on any gain: the measured time over the least that the launches and their data could
    /// take. It is infinite on a CPU, where the model does not apply.
    fn headroom(&self) -> f64 {
        let measured = self.seconds.zip(self.hardware.ceilings).filter(|_| self.hardware.is_gpu);
        measured.map_or(f64::INFINITY, |(seconds, ceilings)| {
            seconds
                / (self.counted.bytes / ceilings.bytes)
                    .max(self.counted.launches as f64 * LAUNCH_SECONDS)
        })
    }

    /// The launches, their groups and the kernel's resources.
    pub fn outline(&self) -> String {
        let counted = &self.counted;
        let noun = if counted.launches == 1 { "launch" } else { "launches" };
        let time = self.seconds.map(|it| format!(" in {}", units::seconds(it))).unwrap_or_default();
        let groups = counted.groups / counted.launches as f64;
        let shape = format!("{} of {:.0}", words::amount(groups, "group"), counted.group_size());
        let parts = [format!("{} {noun}{time}", counted.launches), shape];
        Vec::from_iter(parts.into_iter().chain(self.resources.phrases())).join("; ")
    }

    /// A sentence on its bandwidth and its arithmetic, relative to the device's ceilings.
    pub fn standing(&self) -> Option<String> {
        let Achieved { bytes, flops, is_double } = self.achieved()?;
        let ceilings = self.hardware.ceilings;
        let against = |rate: f64, ceiling: Option<f64>, unit| match ceiling {
            Some(most) => format!(
                "{} ({:.0}% of {})",
                units::rate(rate, unit),
                100.0 * rate / most,
                units::rate(most, unit)
            ),
            None => units::rate(rate, unit),
        };
        let most_flops =
            ceilings.and_then(|it| if is_double { it.double_flops } else { Some(it.flops) });
        let moves = format!("It moves {}", against(bytes, ceilings.map(|it| it.bytes), "B"));
        Some(match (flops > 0.0, is_double) {
            (false, _) => format!("{moves}, and computes no floats"),
            (true, false) => {
                format!("{moves}, and computes {}", against(flops, most_flops, "FLOP"))
            }
            (true, true) => {
                format!("{moves}, and computes {} in doubles", against(flops, most_flops, "FLOP"))
            }
        })
    }

    /// The reasons why the counts are incomplete or estimated.
    pub fn caveats(&self) -> Vec<String> {
        let percent = 100.0 * self.counted.coverage;
        let cut = (percent < 100.0).then(|| {
            format!("its work-items run too long for the log, so their first {percent:.1}% stand for the rest, and later lines have no counts")
        });
        let LineProfile { launches, traced_launches, .. } = self.counted;
        let sampled = (traced_launches < launches).then(|| {
            format!("{traced_launches} of its {launches} launches were counted, and the others are taken to be like them")
        });
        self.gaps.iter().cloned().chain(cut).chain(sampled).collect()
    }

    /// For each of the counted lines, its share of the kernel's cost in the model.
    pub fn heat(&self) -> Vec<f64> {
        let model = Model::new(self);
        let costs = Vec::from_iter(self.counted.lines.iter().map(|line| model.cost(&line.counts)));
        let total = costs.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        costs.into_iter().map(|cost| cost / total).collect()
    }
}
