//! Running another program so that signals and exit statuses behave as they would without this one.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Resource, Rlimit, kill_process, setrlimit};
use signal_hook::consts::signal::*;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::iterator::{Handle, SignalsInfo};
use signal_hook::low_level::emulate_default_handler;

use crate::signal::{Signal, unless_ignored};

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
        match status.signal() {
            Some(fault @ (SIGSEGV | SIGBUS | SIGILL | SIGFPE | SIGABRT | SIGTRAP)) => {
                Self::Crashed(Signal(fault))
            }
            Some(other) => Self::Killed(Signal(other)),
            None => Self::Code(status.code().unwrap_or_default()),
        }
    }
}

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);

    /// The fault that ended the process, or the command that it ran last if it is a shell.
    pub fn fault(self) -> Option<Signal> {
        match self {
            Self::Crashed(signal) => Some(signal),
            Self::Code(code @ 129..160) => Self::from(ExitStatus::from_raw(code - 128)).fault(),
            _ => None,
        }
    }

    /// The code with which this process ends in the same way. A signal ends it at once.
    pub fn imitate(self) -> ExitCode {
        match self {
            Self::Code(code) => ExitCode::from(code as u8),
            Self::Crashed(Signal(signal)) | Self::Killed(Signal(signal)) => {
                // This process's core dump would overwrite the other's.
                forbid_core_dump();
                _ = emulate_default_handler(signal);
                ExitCode::from(128 + signal as u8)
            }
        }
    }
}

/// Lets another thread end the program that [`run`] is waiting for.
#[derive(Clone, Default)]
pub struct KillSwitch(Arc<Mutex<Option<Pid>>>);

impl KillSwitch {
    /// Does nothing unless a program is running.
    pub fn kill(&self) {
        self.program().inspect(|&pid| _ = kill_process(pid, rustix::process::Signal::KILL));
    }

    fn program(&self) -> MutexGuard<'_, Option<Pid>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs a program to its end. Meanwhile it gets the signals that would end this process.
pub fn run(command: &mut Command, switch: &KillSwitch) -> io::Result<Exit> {
    let mut program = switch.program();
    let (mut child, _forwarding) = Forwarding::spawn(command)?;
    *program = Some(Pid::from_child(&child));
    drop(program);
    let status = child.wait();
    *switch.program() = None;
    Ok(status?.into())
}

/// Ends this process without its exit handlers.
pub fn end_at_once(code: u8) -> ! {
    signal_hook::low_level::exit(code.into())
}

/// Whether a process with this number exists.
pub fn exists(process: u32) -> bool {
    let pid = i32::try_from(process).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

/// Goes on as another program, with the same input and output. Returns only if that cannot start.
pub fn replace_with(command: &mut Command) -> io::Error {
    command.exec()
}

pub(crate) fn forbid_core_dump() {
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
}

/// Passes this process's signals on to a child, until it is dropped.
pub(crate) struct Forwarding(Handle);

impl Forwarding {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let forwarded = unless_ignored([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2]);
        let mut signals = SignalsInfo::<WithOrigin>::new(forwarded)?;
        let child = command.spawn()?;
        let (pid, forwarding) = (Pid::from_child(&child), Self(signals.handle()));
        std::thread::spawn(move || {
            // What the terminal sends, such as Ctrl-C, has reached the child too.
            for origin in signals.forever().filter(|origin| origin.process.is_some()) {
                if let Some(signal) = rustix::process::Signal::from_named_raw(origin.signal) {
                    _ = kill_process(pid, signal);
                }
            }
        });
        Ok((child, forwarding))
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Has `handler` called when the process exits normally, before the handlers that were added earlier.
pub fn at_exit(handler: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(handler);
}

/// Has `handler` called in the child of each later `fork`, where it may do no more than set a flag.
pub fn in_forked_child(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function, and the others are optional.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_is_told_from_a_kill_and_from_an_exit() {
        let exit = |script| Exit::from(Command::new("sh").args(["-c", script]).status().unwrap());
        assert_eq!(exit("exit 7"), Exit::Code(7));
        assert_eq!(exit("kill -TERM $$"), Exit::Killed(Signal(SIGTERM)));
        assert_eq!(exit("ulimit -c 0; kill -SEGV $$"), Exit::Crashed(Signal(SIGSEGV)));
        assert_eq!(
            [139, 143, 11].map(|it| Exit::Code(it).fault()),
            [Some(Signal(SIGSEGV)), None, None]
        );
        assert_eq!(Signal(SIGSEGV).to_string(), "signal 11 (SIGSEGV)");
    }
}
