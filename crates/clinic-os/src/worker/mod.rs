//! Crash isolation: work that may crash or hang is done by a second process, which answers requests.
//!
//! Every request ends in a reply or in a [`Loss`], after which the worker is gone. No worker
//! outlives its parent, even if the parent is killed while the worker hangs: a thread of the worker
//! waits for their connection to close.

mod message;
mod parent;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::parent::Parent;
use crate::channel::Channel;
use crate::process::Exit;
use crate::sys;
use crate::sys::process::{Forwarding, Group};

/// Tells a worker which of its descriptors leads to its parent.
const VARIABLE: &str = "CLINIC_WORKER";
/// How often a wait asks whether it should end.
const TICK: Duration = Duration::from_millis(50);
/// How much of the end of a lost worker's standard error is kept.
const LOG_BYTES: i64 = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The worker has this process's input and output, and gets the signals that would end it.
    Foreground,
    /// The user sees nothing of the worker, and Ctrl-C does not reach it. What it has started, such
    /// as a driver's linker, ends with it.
    Background,
}

/// When to stop waiting for a reply.
#[derive(Clone, Copy)]
pub struct Deadline<'a> {
    /// Time for which the machine sleeps does not count.
    pub timeout: Duration,
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Deadline<'_> {
    pub const NEVER: Self = Self::after(Duration::MAX);

    pub const fn after(timeout: Duration) -> Self {
        Self { timeout, is_cancelled: &|| false }
    }
}

/// Why there is no reply.
#[derive(Debug)]
pub enum Loss {
    /// The deadline has passed, or the wait was cancelled.
    TimedOut,
    /// `log` is the end of what a background worker wrote to standard error since its last reply.
    Ended { exit: Exit, log: String },
    /// The connection failed, or carried something other than the reply.
    Broken(io::Error),
}

/// The parent's handle. Dropping it kills the worker.
pub struct Worker {
    child: Child,
    channel: Channel,
    /// A background worker's standard error, unless no temporary file can be made.
    log: Option<File>,
    /// None once the worker has ended.
    control: Option<Control>,
}

enum Control {
    Foreground { _forwarding: Forwarding },
    Background(Group),
}

impl Worker {
    /// The running program with the arguments `worker ROLE`, which must lead it to [`Parent::connect`].
    pub fn command(role: &str) -> io::Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["worker", role]);
        Ok(command)
    }

    pub fn start(mut command: Command, mode: Mode) -> io::Result<Self> {
        // Without the lock, a worker that another thread starts would inherit this worker's end of the
        // channel too.
        static STARTING: Mutex<()> = Mutex::new(());
        let _alone = STARTING.lock().unwrap_or_else(PoisonError::into_inner);
        let (own, _workers_end, number) = sys::channel::pair()?;
        let channel = Channel(own);
        channel.set_read_timeout(Some(TICK))?;
        command.env(VARIABLE, number.to_string());
        let (child, log, control) = match mode {
            Mode::Foreground => {
                let (child, _forwarding) = Forwarding::spawn(&mut command)?;
                (child, None, Control::Foreground { _forwarding })
            }
            Mode::Background => {
                let log = tempfile::tempfile().ok();
                let errors = log.as_ref().map(File::try_clone).transpose()?;
                command.stdin(Stdio::null()).stdout(Stdio::null());
                command.stderr(errors.map_or_else(Stdio::null, Stdio::from));
                let (child, group) = Group::spawn(&mut command)?;
                (child, log, Control::Background(group))
            }
        };
        Ok(Self { child, channel, log, control: Some(control) })
    }

    /// False after a loss, or after [`Self::kill`].
    pub fn is_alive(&self) -> bool {
        self.control.is_some()
    }

    pub fn ask<Reply: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        deadline: Deadline,
    ) -> Result<Reply, Loss> {
        let reply = message::send(&self.channel, request)
            .and_then(|()| message::receive_bytes(Wait::new(self, deadline)))
            .and_then(|bytes| message::decode(&bytes))
            .map_err(|error| self.give_up(error))?;
        // What the worker has written so far would pass for the cause of a later crash.
        if let Some(log) = &mut self.log {
            _ = log.set_len(0).and_then(|()| log.rewind());
        }
        Ok(reply)
    }

    /// What the worker sends with [`Parent::send_bytes`], after a reply.
    pub fn receive_bytes(&mut self, deadline: Deadline) -> Result<Vec<u8>, Loss> {
        message::receive_bytes(Wait::new(self, deadline)).map_err(|error| self.give_up(error))
    }

    /// Says that there are no more requests, and waits for the worker to end in its own way.
    pub fn finish(mut self) -> io::Result<Exit> {
        // This fails if the worker has ended already.
        _ = message::send_bytes(&self.channel, message::END);
        let status = self.child.wait()?;
        self.control = None;
        Ok(status.into())
    }

    pub fn kill(&mut self) {
        match self.control.take() {
            Some(Control::Foreground { .. }) => _ = self.child.kill(),
            Some(Control::Background(group)) => group.kill(),
            None => return,
        }
        _ = self.child.wait();
    }

    fn give_up(&mut self, error: io::Error) -> Loss {
        self.kill();
        match (error.kind(), self.child.wait()) {
            (ErrorKind::TimedOut, _) => Loss::TimedOut,
            (
                ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset,
                Ok(status),
            ) => Loss::Ended { exit: status.into(), log: self.end_of_log().unwrap_or_default() },
            _ => Loss::Broken(error),
        }
    }

    fn end_of_log(&mut self) -> Option<String> {
        let (log, mut bytes) = (self.log.as_mut()?, Vec::new());
        log.seek(SeekFrom::End(-LOG_BYTES)).or_else(|_| log.seek(SeekFrom::Start(0))).ok()?;
        log.read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim().to_owned())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Reads from a worker until a deadline. It counts ticks, since a clock may run on during sleep.
struct Wait<'a> {
    worker: &'a mut Worker,
    ticks_left: u128,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Wait<'a> {
    fn new(worker: &'a mut Worker, Deadline { timeout, is_cancelled }: Deadline<'a>) -> Self {
        Self { worker, ticks_left: timeout.as_millis().div_ceil(TICK.as_millis()), is_cancelled }
    }
}

impl Read for Wait<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A process that the worker has forked may keep the connection open after the worker's end.
        let mut has_ended = false;
        while self.ticks_left > 0 && !(self.is_cancelled)() {
            match (&self.worker.channel).read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.ticks_left -= 1,
                read => return read,
            }
            if has_ended {
                return Ok(0);
            }
            has_ended = self.worker.child.try_wait()?.is_some();
        }
        Err(ErrorKind::TimedOut.into())
    }
}
