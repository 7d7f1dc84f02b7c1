//! `--profile=lines`: before some launches, runs the kernel's traced twin on copies of its buffers.
//!
//! The launch itself then goes to the driver as it is, so its results and its time are the real ones.

mod ceilings;
mod traced_run;
mod twin;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use clinic_host::model::{KernelRecord, QueueRecord};
use clinic_host::{CallContext, Caller, Command, DeviceId, Launch, Launcher, Waiter, lock};
use clinic_profile::verdict::Hardware;
use clinic_profile::{KernelProfile, Lanes, Sampling, Trace};
use clinic_protocol::{Event, KernelKey, TracedLaunch};
use opencl_sys::*;

use self::traced_run::TracedRun;

/// A kernel's launches are all traced until they have come to one of these. After that, only those
/// whose number is a power of [`BACKOFF`] are, and those that are larger than any before.
const FIRST_LAUNCHES: u64 = 64;
const FIRST_EVENTS: usize = 1 << 20;
const BACKOFF: u64 = 16;

pub(super) struct LineProfiler {
    launcher: Launcher,
    lanes: Lanes,
    pub(super) waiter: Waiter,
    histories: Mutex<HashMap<(KernelKey, DeviceId), SharedHistory>>,
    hardware: Mutex<HashMap<DeviceId, Hardware>>,
}

type SharedHistory = Arc<Mutex<History>>;

/// The launches of one kernel on one device.
#[derive(Default)]
struct History {
    launches: u64,
    events: usize,
    most_items: usize,
    sampling: Sampling,
    has_sent_listing: bool,
}

impl History {
    fn wants(&mut self, items: usize) -> bool {
        self.launches += 1;
        let is_wanted = (self.launches <= FIRST_LAUNCHES && self.events < FIRST_EVENTS)
            || (self.launches > FIRST_LAUNCHES
                && BACKOFF.pow(self.launches.ilog(BACKOFF)) == self.launches)
            || items / 2 >= self.most_items;
        self.most_items = self.most_items.max(if is_wanted { items } else { 0 });
        is_wanted
    }
}

impl LineProfiler {
    pub(super) fn new(launcher: &Launcher) -> Option<Self> {
        let (lanes, launcher) = (launcher.settings().line_profile?, launcher.clone());
        Some(Self {
            launcher,
            lanes,
            waiter: Waiter::default(),
            histories: Mutex::default(),
            hardware: Mutex::default(),
        })
    }

    /// `None` for a launch that is not among the traced sample.
    pub(super) fn trace(
        &self,
        cx: &CallContext,
        command: &Command,
        queue: &QueueRecord,
        launch: &Launch,
    ) -> Option<TracedLaunch> {
        let kernel = cx.kernel(launch.kernel);
        let key = kernel.key();
        let history = lock(&self.histories).entry((key.clone(), queue.device)).or_default().clone();
        // Another thread is tracing this kernel, or a callback has interrupted this one at it.
        let mut history = history.try_lock().ok()?;
        let items = launch.range.items();
        if launch.range.is_empty() || !history.wants(items) {
            return None;
        }
        let outcome = self
            .await_inputs(cx, command)
            .and_then(|()| self.count(cx, queue, &kernel, launch, &mut history));
        Some(TracedLaunch {
            key,
            device: cx.driver.device_text(queue.device, CL_DEVICE_NAME),
            outcome,
        })
    }

    pub(super) fn send(&self, traced: TracedLaunch) {
        self.launcher.send(&Event::Traced(traced.into()));
    }

    fn await_inputs(&self, cx: &CallContext, command: &Command) -> Result<(), String> {
        if cx.caller != Caller::Application {
            return Err("it is launched from a callback, where Clinic cannot wait".to_owned());
        }
        let marker = cx.driver.marker(command.queue, &command.waits);
        let marker =
            marker.map_err(|status| format!("its queue takes no marker (error {status})"))?;
        let has_ended =
            self.waiter.wait(cx.driver, command.queue, || cx.driver.has_ended(marker.id()));
        match has_ended && cx.driver.outcome(marker.id()).is_ok() {
            true => Ok(()),
            false => Err("its inputs are not ready, as when it waits for a user event".to_owned()),
        }
    }

    fn count(
        &self,
        cx: &CallContext,
        queue: &QueueRecord,
        kernel: &KernelRecord,
        launch: &Launch,
        history: &mut History,
    ) -> Result<KernelProfile, String> {
        let twin = twin::of(cx.driver, kernel, queue, launch)?;
        let mut run = TracedRun::new(cx, queue, kernel, &twin, &launch.range)?;
        let trace = Trace::record(&twin.traced, self.lanes, &mut history.sampling, &mut run);
        let trace = trace.map_err(|status| match status {
            CL_MEM_OBJECT_ALLOCATION_FAILURE => {
                "the device has no room for copies of its buffers".to_owned()
            }
            _ => format!("its traced copy does not run (error {status})"),
        })?;
        let counted = trace.profile(&run.sizes);
        drop(run);
        history.events += trace.events();
        let is_first = !std::mem::replace(&mut history.has_sent_listing, true);
        let resources = super::work::resources(cx.driver, launch.kernel, queue.device);
        Ok(KernelProfile {
            name: kernel.name.clone(),
            hardware: self.hardware(cx, queue),
            resources: resources.with_ptxas_log(&twin.verbose_log, &kernel.name),
            seconds: None,
            counted,
            listing: if is_first { twin.traced.listing.clone() } else { Default::default() },
            gaps: twin.traced.gaps.clone(),
        })
    }

    fn hardware(
        &self,
        cx: &CallContext,
        &QueueRecord { context, device, .. }: &QueueRecord,
    ) -> Hardware {
        let ask = |name| cx.driver.device_number(device, name).unwrap_or(0);
        let describe = || Hardware {
            device: cx.driver.device_text(device, CL_DEVICE_NAME),
            is_gpu: cx.driver.is_gpu(device),
            compute_units: ask(CL_DEVICE_MAX_COMPUTE_UNITS) as u32,
            local_memory: ask(CL_DEVICE_LOCAL_MEM_SIZE),
            ceilings: ceilings::measure(cx.driver, context, device).ok(),
        };
        lock(&self.hardware).entry(device).or_insert_with(describe).clone()
    }
}
