//! Launches that need no twin, since their sizes and arguments prove every access safe.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use clinic_analysis::ProgramView;
use clinic_analysis::footprint::{Budget, Grid, Input, Obligations, Parameter};
use clinic_analysis::program::alignment_of;
use clinic_host::build::Reading;
use clinic_host::model::{Argument, Arguments, MemoryRecord};
use clinic_host::{CallContext, DeviceId, Driver, MemoryId, NdRange, Subject, lock};
use opencl_sys::*;
use rustc_hash::FxHashMap;

/// The initial and the greatest budget of steps for a kernel's proofs. This many cost less than a build.
const MOST_CREDIT: u64 = 1_000_000;
/// Each launch adds to the budget what its checks would have cost: a few microseconds, and a step for every
/// [`ITEMS_FOR_A_STEP`] work-items.
const CREDIT_OF_A_LAUNCH: u64 = 200;
const ITEMS_FOR_A_STEP: u64 = 4096;
/// Each consecutive failure doubles the number of new launches that get no attempt at a proof, up to 2 to this
/// power.
const MOST_DOUBLINGS: u32 = 10;
const MOST_VERDICTS: usize = 256;

/// For the kernels of one program.
pub(super) struct Proofs {
    obligations: Obligations,
    /// The alignment of the buffers that the driver allocates.
    base_alignment: u32,
    kernels: Mutex<HashMap<String, Arc<KernelProofs>>>,
}

pub(super) struct KernelProofs {
    /// A proved launch has ended well, so no later one need be followed.
    has_run: AtomicBool,
    history: Mutex<History>,
}

struct History {
    verdicts: FxHashMap<(Grid, Vec<Input>), bool>,
    credit: Budget,
    failures_in_a_row: u32,
    /// The new launches that are still to be left to the twin.
    pause: u32,
}

impl Proofs {
    pub(super) fn new(
        driver: &'static dyn Driver,
        device: DeviceId,
        unit: &Reading,
    ) -> Option<Self> {
        let bits = driver.device_number(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
        Some(Self {
            obligations: Obligations::new(&ProgramView::new(&unit.unit, &unit.workspace.symbols))?,
            base_alignment: alignment_of(bits.map_or(1, |bits| (bits / 8).max(1))),
            kernels: Mutex::default(),
        })
    }

    /// `None` unless this launch is proved.
    pub(super) fn prove(
        &self,
        cx: &CallContext,
        name: &str,
        range: &NdRange,
        arguments: &Arguments,
    ) -> Option<Arc<KernelProofs>> {
        let parameters = self.obligations.parameters(name)?.iter().enumerate();
        let inputs = parameters.map(|(index, &it)| self.input(cx, it, arguments.get(index)?));
        let launch = (range.grid(), inputs.collect::<Option<_>>()?);
        let kernel = lock(&self.kernels).entry(name.to_owned()).or_default().clone();
        let holds = lock(&kernel.history).verdict(launch, |(grid, inputs), budget| {
            self.obligations.hold(name, *grid, inputs, budget)
        });
        holds.then_some(kernel)
    }

    /// `None` for memory that Clinic does not know.
    fn input(&self, cx: &CallContext, parameter: Parameter, argument: &Argument) -> Option<Input> {
        Some(match (parameter, argument) {
            (Parameter::Buffer { .. }, _) => {
                let pointee = cx.pointee(argument)?;
                let alignment = match (argument, argument.handle()) {
                    _ if pointee.whole == 0 => return Some(Input::Null),
                    (Argument::Pointer { address, .. }, _) => alignment_of(*address as u64),
                    (_, buffer) => self.alignment(cx, buffer?, &*cx.memory(buffer?)?)?,
                };
                // No type needs more, and addresses that differ beyond it should share a verdict.
                let alignment = alignment.min(self.base_alignment);
                Input::Memory {
                    size: pointee.size as u64,
                    offset: pointee.offset as u64,
                    alignment,
                }
            }
            (Parameter::Local { alignment }, _) => {
                Input::Memory { size: argument.size() as u64, offset: 0, alignment }
            }
            (Parameter::Image, _) => {
                Input::Image(cx.memory(argument.handle()?)?.image?.pixels.map(|it| it as u64))
            }
            (Parameter::Value { size, lanes }, Argument::Value(bytes)) if bytes.len() == size => {
                Input::Bytes(bytes.to_vec(), lanes)
            }
            _ => Input::Unknown,
        })
    }

    /// A device may work on the application's own memory, wherever that lies.
    fn alignment(&self, cx: &CallContext, id: MemoryId, buffer: &MemoryRecord) -> Option<u32> {
        let whole = buffer.parent.unwrap_or(id);
        let start = match cx.memory(whole)?.flags & CL_MEM_USE_HOST_PTR {
            0 => self.base_alignment.into(),
            _ => cx.driver.number(Subject::Memory(whole), CL_MEM_HOST_PTR)?,
        };
        Some(alignment_of(start | buffer.offset as u64))
    }
}

impl Default for KernelProofs {
    fn default() -> Self {
        let (verdicts, failures_in_a_row, pause) = Default::default();
        let history = History { verdicts, credit: Budget(MOST_CREDIT), failures_in_a_row, pause };
        Self { has_run: false.into(), history: history.into() }
    }
}

impl KernelProofs {
    pub(super) fn has_run(&self) -> bool {
        self.has_run.load(Relaxed)
    }

    pub(super) fn note_run(&self) {
        self.has_run.store(true, Relaxed);
    }
}

impl History {
    fn verdict(
        &mut self,
        launch: (Grid, Vec<Input>),
        prove: impl FnOnce(&(Grid, Vec<Input>), &mut Budget) -> bool,
    ) -> bool {
        let items = launch.0.global.into_iter().fold(1, u64::saturating_mul);
        let earned = CREDIT_OF_A_LAUNCH + items / ITEMS_FOR_A_STEP;
        self.credit.0 = MOST_CREDIT.min(self.credit.0 + earned);
        if let Some(&known) = self.verdicts.get(&launch) {
            return known;
        }
        if self.pause > 0 {
            self.pause -= 1;
            return false;
        }
        let holds = prove(&launch, &mut self.credit);
        self.failures_in_a_row =
            if holds { 0 } else { MOST_DOUBLINGS.min(self.failures_in_a_row + 1) };
        self.pause = (1 << self.failures_in_a_row.saturating_sub(1)) - 1;
        if self.verdicts.len() >= MOST_VERDICTS {
            self.verdicts.clear();
        }
        self.verdicts.insert(launch, holds);
        holds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of so many launches `prove` is asked about, if `size` gives each one's.
    fn attempts(size: fn(usize) -> usize, prove: fn(&mut Budget) -> bool) -> usize {
        let (mut history, mut attempts) =
            (KernelProofs::default().history.into_inner().unwrap(), 0);
        for launch in (0..2000).map(|index| (Grid::new(1, &[], &[size(index)], None), Vec::new())) {
            history.verdict(launch, |_, budget| {
                attempts += 1;
                prove(budget)
            });
        }
        attempts
    }

    #[test]
    fn proofs_take_a_bounded_share_of_launches() {
        assert_eq!(attempts(|index| 1 + index % 3, |_| true), 3);
        assert_eq!(attempts(|index| 1 + index, |budget| budget.spend(100)), 2000);
        assert!(attempts(|index| 1 + index, |_| false) < 20);
        assert!(attempts(|index| 1 + index, |budget| budget.spend(400_000)) < 20);
    }
}
