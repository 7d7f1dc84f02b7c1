//! What a runner's worker is asked, and what it answers.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clinic_launch::Variant;
use clinic_profile::Stores;
use clinic_profile::traffic::LineTraffic;
use clinic_runtime::{Clock, Device};
use serde::{Deserialize, Serialize};

use crate::Rig;
use crate::outputs::Judge;

/// The first message. Its reply is the device's clock.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(super) file: OsString,
    pub(super) device: usize,
    /// Its plan gives the buffers their types.
    pub(super) baseline: Variant,
    /// The buffers that a check sends back.
    pub(super) outputs: Vec<String>,
    /// And those that it sends only if they have changed.
    pub(super) inputs: Vec<String>,
}

impl Setup {
    pub(crate) fn new(rig: &Rig, device: &Device, baseline: &Variant, judge: &Judge) -> Self {
        let file = rig.file.path().as_os_str().to_owned();
        Self {
            file,
            device: device.index,
            baseline: baseline.clone(),
            outputs: judge.buffers(),
            inputs: judge.inputs(),
        }
    }
}

/// A worker holds one version in each slot, and they share their memory. A reply is a `Result`.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Gives the repairs that it took.
    Build(usize, Variant),
    /// Gives the time for a run.
    Time(usize, Clock),
    /// Runs on fresh copies of all inputs. A message for each output follows the reply, and then
    /// two for each input: what it holds and what it held, both empty if they are the same.
    Check(usize, Start),
    /// Gives the [`Traced`] steps.
    Trace(usize),
}

/// How a run departs from the launch file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Start {
    /// These buffers start from ones.
    pub(crate) ones: Vec<String>,
    /// All the bytes of these are [`POISON`](crate::outputs::POISON), so that what is written shows.
    pub(crate) poisoned: Vec<String>,
    /// The work-groups run in the opposite order.
    pub(crate) is_reversed: bool,
}

/// What a sample of a version's work-items has done.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Traced {
    /// No step is missing.
    pub(crate) is_whole: bool,
    /// A work-item may wait for another work-group, so the groups must keep their order.
    pub(crate) may_spin: bool,
    pub(crate) traffic: Vec<LineTraffic>,
    /// By buffer.
    pub(crate) stores: BTreeMap<String, Stores>,
}
