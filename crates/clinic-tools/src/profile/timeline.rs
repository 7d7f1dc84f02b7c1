//! The commands whose times are awaited, and the clocks of their devices.

use std::collections::HashMap;

use clinic_host::{DeviceId, Driver, EventId, Held, Launcher, Subject};
use clinic_protocol::{Timing, TimingStream, nanoseconds_now};
use opencl_sys::*;

use super::stopwatch::Stopwatch;

/// Unless the application waits, the commands are looked at after so many more, or so many nanoseconds.
const BATCH: usize = 256;
const INTERVAL: u64 = 100_000_000;

#[derive(Default)]
pub(super) struct Timeline {
    launcher: Launcher,
    stream: TimingStream,
    /// In the order in which they were enqueued.
    pending: Vec<PendingCommand>,
    /// When they were last looked at, and how many were left.
    looked_at: u64,
    backlog: usize,
    clocks: HashMap<DeviceId, Clock>,
}

pub(super) struct PendingCommand {
    pub(super) driver: &'static dyn Driver,
    pub(super) event: Held<EventId>,
    pub(super) device: DeviceId,
    /// Until the command is measured, its start is that of the application's call.
    pub(super) timing: Timing,
    pub(super) stopwatch: Option<Stopwatch>,
}

struct Clock {
    device_name: String,
    /// The offset from the device's times to the host's.
    skew: Option<u64>,
    /// A clock without a resolution, such as Rusticl's, gives dummies.
    is_real: bool,
}

impl Timeline {
    pub(super) fn new(launcher: &Launcher) -> Self {
        Self { launcher: launcher.clone(), ..Self::default() }
    }

    pub(super) fn has_clock(&mut self, driver: &'static dyn Driver, device: DeviceId) -> bool {
        self.clock(driver, device).is_real
    }

    /// Says whether it is time for [`Self::send_ended`].
    pub(super) fn add(&mut self, command: PendingCommand) -> bool {
        let is_late = command.timing.start > self.looked_at + INTERVAL;
        self.pending.push(command);
        is_late || self.pending.len() >= BATCH.max(2 * self.backlog)
    }

    pub(super) fn holds(&self, event: EventId) -> bool {
        self.pending.iter().any(|command| command.event.id() == event)
    }

    /// Returns the commands, whose events must be released with no lock held.
    #[must_use]
    pub(super) fn send_ended(&mut self) -> Vec<PendingCommand> {
        let has_ended = |command: &mut PendingCommand| match &command.stopwatch {
            Some(stopwatch) => stopwatch.has_stopped(),
            None => command.driver.has_ended(command.event.id()),
        };
        let ended: Vec<_> = self.pending.extract_if(.., has_ended).collect();
        (self.looked_at, self.backlog) = (nanoseconds_now(), self.pending.len());
        self.measure_and_send(&ended);
        ended
    }

    pub(super) fn take_pending(&mut self) -> Vec<PendingCommand> {
        std::mem::take(&mut self.pending)
    }

    pub(super) fn measure_and_send(&mut self, commands: &[PendingCommand]) {
        let timings: Vec<_> = commands.iter().map(|command| self.measure(command)).collect();
        self.send(&timings);
    }

    pub(super) fn send(&mut self, timings: &[Timing]) {
        self.stream.send(self.launcher.settings(), timings);
    }

    fn clock(&mut self, driver: &'static dyn Driver, device: DeviceId) -> &mut Clock {
        self.clocks.entry(device).or_insert_with(|| Clock {
            device_name: driver.device_text(device, CL_DEVICE_NAME),
            skew: None,
            is_real: driver.device_number(device, CL_DEVICE_PROFILING_TIMER_RESOLUTION) != Some(0),
        })
    }

    fn measure(&mut self, command: &PendingCommand) -> Timing {
        let (driver, event) = (command.driver, command.event.id());
        let clock = self.clock(driver, command.device);
        let mut timing = Timing { device: clock.device_name.clone(), ..command.timing.clone() };
        if let Some(stopwatch) = &command.stopwatch {
            let (start, duration) = stopwatch.read().unzip();
            return Timing { start: start.unwrap_or(timing.start), duration, ..timing };
        }
        let ask = |name| driver.number(Subject::EventTimes(event), name);
        // For a command that has not run, NVIDIA's driver gives the times of an earlier one.
        if driver.has_succeeded(event)
            && let (Some(start), Some(end)) =
                (ask(CL_PROFILING_COMMAND_START), ask(CL_PROFILING_COMMAND_END))
        {
            let queued = || ask(CL_PROFILING_COMMAND_QUEUED).filter(|&it| it != 0).unwrap_or(start);
            // Drivers leave a command that had nothing to do without a time.
            if start != 0 {
                let skew = clock.skew.get_or_insert_with(|| timing.start.wrapping_sub(queued()));
                timing.start = start.wrapping_add(*skew);
            }
            timing.duration = Some(if start == 0 { 0 } else { end.saturating_sub(start) });
        }
        timing
    }
}
