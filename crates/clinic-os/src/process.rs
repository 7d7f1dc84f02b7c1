//! Running another program so that signals and exit statuses behave as they would without this one.

use std::io;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::signal::Signal;
use crate::sys::process::{self as sys, Forwarding};
pub use crate::sys::process::{
    Observed, at_exit, claim, command, end_at_once, exists, in_forked_child, is_elevated,
    is_in_job, replace_with, send_errors_to, start_apart,
};

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    /// By a fault of its own, such as a stray pointer or a failed assertion.
    Crashed(Signal),
    /// From outside.
    Killed(Signal),
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        sys::exit_of(status)
    }
}

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);

    /// The fault that ended the process, or the command that it ran last if it is a shell.
    pub fn fault(self) -> Option<Signal> {
        match self {
            Self::Crashed(signal) => Some(signal),
            Self::Code(code) => sys::exit_behind_shell(code)?.fault(),
            Self::Killed(_) => None,
        }
    }

    /// The exit code that makes this process end as the other did. For a signal, or a code that `ExitCode`
    /// cannot hold, the process ends here.
    pub fn imitate(self) -> ExitCode {
        match self {
            Self::Code(code) => {
                u8::try_from(code).map_or_else(|_| std::process::exit(code), ExitCode::from)
            }
            Self::Crashed(Signal(signal)) | Self::Killed(Signal(signal)) => sys::end_by(signal),
        }
    }
}

/// Lets another thread end the program that [`run`] is waiting for.
#[derive(Clone, Default)]
pub struct KillSwitch(Arc<Mutex<Option<u32>>>);

impl KillSwitch {
    /// Does nothing unless a program is running.
    pub fn kill(&self) {
        self.program().inspect(|&process| sys::kill(process));
    }

    fn program(&self) -> MutexGuard<'_, Option<u32>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs a program to its end. Meanwhile it gets the signals that would end this process.
pub fn run(command: &mut Command, switch: &KillSwitch) -> io::Result<Exit> {
    let mut program = switch.program();
    let (mut child, _forwarding) = Forwarding::spawn(command)?;
    *program = Some(child.id());
    drop(program);
    let status = child.wait();
    *switch.program() = None;
    Ok(status?.into())
}
