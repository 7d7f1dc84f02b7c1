//! A process that builds and runs versions of a launch, and that can be given up on.

mod protocol;
mod serve;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use clinic_launch::Variant;
use clinic_report::Report;
use clinic_runtime::Clock;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::protocol::Setup;
use self::protocol::{Request, receive, receive_bytes, send};
pub use self::serve::serve;
use crate::outputs::{Judge, Outputs};
use crate::rig::DRIVERS;
use crate::{Discrepancy, Error, Failure, Fault, Rig};

/// The argument with which the running program is started again as a worker.
pub const COMMAND: &str = "worker";

/// How often a wait asks whether it should end.
const TICK: Duration = Duration::from_millis(50);
/// Starting a driver and building get at least this long, however short a run is meant to be.
const LEAST_FOR_SETUP: Duration = Duration::from_secs(60);

/// When to stop waiting. Either way the worker is killed, and is said to have hung.
#[derive(Clone, Copy)]
pub(crate) struct Patience<'a> {
    /// For one run.
    pub(crate) timeout: Duration,
    pub(crate) is_called_off: &'a (dyn Fn() -> bool + Sync),
}

pub(crate) struct Worker<'a> {
    child: Child,
    /// Once it has ended.
    status: Option<ExitStatus>,
    socket: UnixStream,
    /// Its standard error.
    log: File,
    /// The device's own, unless it is set to the host's.
    pub(crate) clock: Clock,
    patience: Patience<'a>,
}

impl<'a> Worker<'a> {
    pub(crate) fn start(rig: &Rig, setup: &Setup, patience: Patience<'a>) -> Result<Self, Error> {
        let refusal = |reason: &dyn ToString| {
            Error::Other(format!("cannot start a worker: {}", reason.to_string()))
        };
        let mut worker = Self::spawn(rig, patience).map_err(|error| refusal(&error))?;
        worker.clock =
            worker.ask(setup, LEAST_FOR_SETUP).map_err(|failure| refusal(&failure.detail))?;
        Ok(worker)
    }

    fn spawn(rig: &Rig, patience: Patience<'a>) -> io::Result<Self> {
        let ((socket, theirs), log) = (UnixStream::pair()?, tempfile::tempfile()?);
        socket.set_read_timeout(Some(TICK))?;
        let child = Command::new(std::env::current_exe()?)
            .arg(COMMAND)
            .envs(rig.drivers.iter().map(|drivers| (DRIVERS, drivers)))
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(log.try_clone()?)
            // Or Ctrl-C would look like a crash.
            .process_group(0)
            .spawn()?;
        Ok(Self { child, status: None, socket, log, clock: Clock::Device, patience })
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.status.is_none()
    }

    /// Returns an announcement of each repair that it took.
    pub(crate) fn build(&mut self, slot: usize, variant: &Variant) -> Result<Vec<Report>, Failure> {
        let timeout = self.patience.timeout.max(LEAST_FOR_SETUP);
        self.ask(&Request::Build(slot, variant.clone()), timeout)
    }

    /// The time for one run.
    pub(crate) fn time(&mut self, slot: usize) -> Result<Duration, Failure> {
        self.ask(&Request::Time(slot, self.clock), self.patience.timeout)
    }

    /// The outputs of one run.
    pub(crate) fn check(&mut self, slot: usize, judge: &Judge) -> Result<Outputs, Failure> {
        self.ask::<()>(&Request::Check(slot), self.patience.timeout)?;
        let (outputs, inputs) = (judge.buffers().len(), judge.inputs().len());
        let messages =
            (0..outputs + 2 * inputs).map(|_| receive_bytes(self.wait_up_to(LEAST_FOR_SETUP)));
        let messages = messages.collect::<io::Result<Vec<_>>>();
        let mut results = messages.map_err(|error| self.bury(&error, LEAST_FOR_SETUP))?;
        let inputs = results.split_off(outputs);
        Ok(judge.outputs(results, inputs.as_chunks().0))
    }

    /// The outputs of the first run, and for each buffer the first way in which a later run differs.
    pub(crate) fn check_repeatedly(
        &mut self,
        slot: usize,
        judge: &Judge,
        runs: usize,
    ) -> Result<(Outputs, Vec<Discrepancy>), Failure> {
        let (mut first, mut unstable) = (self.check(slot, judge)?, Vec::<Discrepancy>::new());
        for _ in 1..runs {
            let later = self.check(slot, judge)?;
            let mut found = judge.discrepancies(&later, &first);
            if first.overwritten.is_empty() {
                first.overwritten = later.overwritten;
            }
            found.retain(|new| unstable.iter().all(|known| known.buffer != new.buffer));
            unstable.extend(found);
        }
        Ok((first, unstable))
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        message: &impl Serialize,
        timeout: Duration,
    ) -> Result<T, Failure> {
        let reply = send(&self.socket, message).and_then(|()| receive(self.wait_up_to(timeout)));
        let reply: Result<T, Failure> = reply.map_err(|error| self.bury(&error, timeout))?;
        // What it has said so far would pass for its last words in a later crash.
        _ = self.log.set_len(0).and_then(|()| self.log.rewind());
        // A driver that has seen a kernel fail may refuse all that follows.
        if reply.as_ref().is_err_and(|failure| failure.fault == Fault::Crashed) {
            self.kill();
        }
        reply
    }

    fn wait_up_to(&self, timeout: Duration) -> Waiting<'_> {
        let ticks_left = timeout.as_millis().div_ceil(TICK.as_millis());
        Waiting { worker: self, ticks_left }
    }

    /// Ends a worker that has not answered, and says what became of it.
    fn bury(&mut self, error: &io::Error, timeout: Duration) -> Failure {
        let status = self.kill();
        if error.kind() == ErrorKind::TimedOut {
            return Fault::Hung.with(format!(
                "it had not ended after {}",
                crate::show_seconds(timeout.as_secs_f64())
            ));
        }
        let end = match status {
            Some(status) if status.signal().is_some() => format!("its process died of {status}"),
            Some(status) => format!("its process ended with {status}"),
            None => error.to_string(),
        };
        let last_words = self.last_words().map(|words| format!(": {words}"));
        Fault::Crashed.with(end.replace("signal: ", "signal ") + &last_words.unwrap_or_default())
    }

    fn last_words(&mut self) -> Option<String> {
        let mut bytes = Vec::new();
        self.log.seek(SeekFrom::End(-300)).or_else(|_| self.log.seek(SeekFrom::Start(0))).ok()?;
        self.log.read_to_end(&mut bytes).ok()?;
        String::from_utf8_lossy(&bytes).trim().lines().last().map(str::to_owned)
    }

    /// With any compiler or linker that its driver has started.
    fn kill(&mut self) -> Option<ExitStatus> {
        if self.is_alive() {
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            self.status = self.child.wait().ok();
        }
        self.status
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Reads a worker's socket until patience ends. Counting ticks leaves out the time for which the
/// machine was asleep.
struct Waiting<'a> {
    worker: &'a Worker<'a>,
    ticks_left: u128,
}

impl Read for Waiting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ticks_left > 0 && !(self.worker.patience.is_called_off)() {
            match (&self.worker.socket).read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.ticks_left -= 1,
                read => return read,
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}
