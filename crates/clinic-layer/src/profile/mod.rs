//! `--profile`: keeps an event for each command, and sends its times to the launcher once it has ended.

pub(crate) mod queues;
mod stopwatch;

use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex};

use clinic_protocol::{Timing, TimingStream, Work, nanoseconds_now};
use opencl_sys::*;

use self::stopwatch::Stopwatch;
use crate::driver::Driver;
use crate::launch::Shape;
use crate::objects::Owned;
use crate::programs::Handle;
use crate::tell::{self, SETTINGS};
use crate::{lock, settle};

static PROFILER: LazyLock<Mutex<Profiler>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Profiler {
    /// In the order in which they were enqueued.
    pending: Vec<Command>,
    /// When they were last looked at, and how many were left.
    collected_at: u64,
    backlog: usize,
    devices: HashMap<Handle, Device>,
    stream: TimingStream,
}

struct Command {
    driver: &'static Driver,
    event: Owned,
    device: Handle,
    /// It starts, for now, when the application's call did.
    timing: Timing,
    stopwatch: Option<Stopwatch>,
}

struct Device {
    name: String,
    /// What takes its clock to the host's.
    skew: Option<u64>,
    /// A clock without a resolution, such as Rusticl's, gives dummies.
    has_clock: bool,
}

/// Unless the application waits, the layer looks after so many commands, or nanoseconds.
const BATCH: usize = 256;
const INTERVAL: u64 = 100_000_000;

pub(crate) fn is_on() -> bool {
    SETTINGS.profiles
}

pub(crate) fn kernel(driver: &Driver, kernel: cl_kernel, [_, global, local]: &Shape) -> Work {
    Work::Kernel { name: driver.kernel_name(kernel), global: global.clone(), local: local.clone() }
}

/// Has `enqueue` make a command, with an event whether or not the application wants one.
pub(crate) fn command(
    driver: &'static Driver,
    queue: cl_command_queue,
    waits: &[cl_event],
    wanted: Option<&mut cl_event>,
    describe: impl FnOnce() -> Work,
    enqueue: impl FnOnce(Option<&mut cl_event>) -> cl_int,
) -> cl_int {
    if !is_on() {
        return enqueue(wanted);
    }
    let device = Handle(driver.queue_device(queue));
    let is_measuring = |bits| bits & CL_QUEUE_PROFILING_ENABLE != 0;
    let has_timestamps = driver
        .queue_number(queue, CL_QUEUE_PROPERTIES)
        .is_none_or(|bits| is_measuring(bits) && lock(&PROFILER).device(driver, device).has_clock);
    let mut stopwatch = (!has_timestamps).then(|| Stopwatch::new(driver, queue, waits));
    let (start, mut event) = (nanoseconds_now(), null_mut());
    let status = enqueue(Some(&mut event));
    if status != CL_SUCCESS || event.is_null() {
        return status;
    }
    let own = match wanted {
        Some(wanted) => {
            *wanted = event;
            driver.share_event(event)
        }
        None => Owned::new(event, driver.0.clReleaseEvent),
    };
    tell::guarded(|| {
        let event = own?;
        stopwatch.iter_mut().for_each(|stopwatch| stopwatch.start(driver, queue, &event));
        let timing = Timing {
            work: describe(),
            device: String::new(),
            track: queue.addr(),
            start,
            duration: None,
            is_by_host: !has_timestamps,
        };
        let command = Command { driver, event, device, timing, stopwatch };
        settle::at_exit();
        let mut profiler = lock(&PROFILER);
        profiler.pending.push(command);
        let is_due = profiler.pending.len() >= BATCH.max(2 * profiler.backlog)
            || start > profiler.collected_at + INTERVAL;
        drop(profiler);
        is_due.then(collect)
    });
    status
}

/// Sends the commands that have ended.
pub(crate) fn collect() {
    let mut profiler = lock(&PROFILER);
    let has_ended = |command: &mut Command| match &command.stopwatch {
        Some(stopwatch) => stopwatch.has_stopped(),
        None => command.driver.has_ended(&command.event),
    };
    let ended: Vec<_> = profiler.pending.extract_if(.., has_ended).collect();
    (profiler.collected_at, profiler.backlog) = (nanoseconds_now(), profiler.pending.len());
    profiler.send(&ended);
    // Releasing an event may run a callback of the application's.
    drop(profiler);
}

/// The process ends, so the rest will never be measured.
pub(crate) fn abandon() {
    let mut profiler = lock(&PROFILER);
    let unfinished = std::mem::take(&mut profiler.pending);
    for Command { driver, event, device, .. } in &unfinished {
        if driver.has_late_statuses(device.0) {
            driver.catch_up(event);
        }
    }
    profiler.send(&unfinished);
    // A driver that is still at work on them is best left alone.
    std::mem::forget(unfinished);
}

/// Whether the layer has a reference to `event`.
pub(crate) fn holds(event: cl_event) -> bool {
    lock(&PROFILER).pending.iter().any(|command| command.event.get() == event)
}

/// After a call that began at `start`, and has built, compiled or linked `program`.
pub(crate) fn built(driver: &Driver, step: &str, program: cl_program, status: cl_int, start: u64) {
    let duration = Some(nanoseconds_now().saturating_sub(start));
    let has_kernels = status == CL_SUCCESS && step != "compile";
    let kernels = if has_kernels { driver.kernels_of(program) } else { Vec::new() };
    let work = Work::Build { step: step.to_owned(), kernels, has_failed: status != CL_SUCCESS };
    let timing =
        Timing { work, device: String::new(), track: 0, start, duration, is_by_host: true };
    lock(&PROFILER).stream.send(&SETTINGS, &[timing]);
}

impl Profiler {
    fn send(&mut self, commands: &[Command]) {
        let timings: Vec<_> = commands.iter().map(|command| self.measure(command)).collect();
        self.stream.send(&SETTINGS, &timings);
    }

    fn device(&mut self, driver: &Driver, device: Handle) -> &mut Device {
        self.devices.entry(device).or_insert_with(|| Device {
            name: driver.device_text(device.0, CL_DEVICE_NAME),
            skew: None,
            has_clock: driver.device_number(device.0, CL_DEVICE_PROFILING_TIMER_RESOLUTION)
                != Some(0),
        })
    }

    fn measure(
        &mut self,
        Command { driver, event, device, timing, stopwatch }: &Command,
    ) -> Timing {
        let known = self.device(driver, *device);
        let mut timing = Timing { device: known.name.clone(), ..timing.clone() };
        if let Some(stopwatch) = stopwatch {
            let (start, duration) = stopwatch.read().unzip();
            return Timing { start: start.unwrap_or(timing.start), duration, ..timing };
        }
        let ask = |name| driver.event_time(event.get(), name);
        // For a command that has not run, NVIDIA's driver gives the times of an earlier one.
        if driver.has_succeeded(event)
            && let (Some(start), Some(end)) =
                (ask(CL_PROFILING_COMMAND_START), ask(CL_PROFILING_COMMAND_END))
        {
            let queued = || ask(CL_PROFILING_COMMAND_QUEUED).filter(|&it| it != 0).unwrap_or(start);
            // Drivers leave a command that had nothing to do without a time.
            if start != 0 {
                let skew = known.skew.get_or_insert_with(|| timing.start.wrapping_sub(queued()));
                timing.start = start.wrapping_add(*skew);
            }
            timing.duration = Some(if start == 0 { 0 } else { end.saturating_sub(start) });
        }
        timing
    }
}
