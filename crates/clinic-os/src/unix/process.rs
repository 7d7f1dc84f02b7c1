//! Processes, their groups, and their ends.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus};

use rustix::fs::{Mode, OFlags};
use rustix::process::{
    Pid, Resource, Rlimit, getpgrp, getpid, kill_current_process_group, kill_process,
    kill_process_group, setrlimit,
};
use signal_hook::consts::signal::*;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::iterator::{Handle, SignalsInfo};
use signal_hook::low_level::emulate_default_handler;

use super::signal::unless_ignored;
use crate::process::Exit;
use crate::signal::Signal;

const KILL: rustix::process::Signal = rustix::process::Signal::KILL;

pub(crate) fn exit_of(status: ExitStatus) -> Exit {
    match status.signal() {
        Some(fault @ (SIGSEGV | SIGBUS | SIGILL | SIGFPE | SIGABRT | SIGTRAP)) => {
            Exit::Crashed(Signal(fault))
        }
        Some(other) => Exit::Killed(Signal(other)),
        None => Exit::Code(status.code().unwrap_or_default()),
    }
}

pub(crate) fn exit_behind_shell(code: i32) -> Option<Exit> {
    (129..160).contains(&code).then(|| exit_of(ExitStatus::from_raw(code - 128)))
}

pub(crate) fn end_by(signal: i32) -> ExitCode {
    // This process's core dump would overwrite the other's.
    forbid_core_dump();
    _ = emulate_default_handler(signal);
    ExitCode::from(128 + signal as u8)
}

/// A command that finds `program` where the system's shell would.
pub fn command(program: &OsStr) -> Command {
    Command::new(program)
}

/// Starts a program that shares no console and no open file with this one. Only Windows needs that.
pub fn start_apart(_program: &Path, _arguments: &str) -> io::Result<u32> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Makes `file` this process's standard error.
pub fn send_errors_to(file: File) -> io::Result<()> {
    Ok(rustix::stdio::dup2_stderr(file)?)
}

/// Ends this process without its exit handlers.
pub fn end_at_once(code: u8) -> ! {
    signal_hook::low_level::exit(code.into())
}

fn pid(process: u32) -> Option<Pid> {
    i32::try_from(process).ok().and_then(Pid::from_raw)
}

/// Whether a process with this number exists.
pub fn exists(process: u32) -> bool {
    pid(process).is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

pub(crate) fn kill(process: u32) {
    pid(process).inspect(|&pid| _ = kill_process(pid, KILL));
}

/// Whether Windows runs this process with an administrator's rights.
pub fn is_elevated() -> bool {
    false
}

/// False if another library in this process has claimed `name`. Only Windows needs to ask.
pub fn claim(_name: &str) -> bool {
    true
}

/// Only Windows has jobs.
pub fn is_in_job() -> bool {
    false
}

/// A process that is no child of this one. Only Windows tells how such a one ends.
pub enum Observed {}

impl Observed {
    pub fn open(_process: u32) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn path(&self) -> Option<PathBuf> {
        match *self {}
    }

    pub fn wait(&self) -> io::Result<Exit> {
        match *self {}
    }
}

/// Goes on as another program, with the same input and output. Returns only if that cannot start.
pub fn replace_with(command: &mut Command) -> io::Error {
    command.exec()
}

/// It does not allocate.
pub(crate) fn is_first_argument(word: &str) -> Option<bool> {
    let (flags, mut line) = (OFlags::RDONLY | OFlags::CLOEXEC, [0; 1024]);
    let file = rustix::fs::open(c"/proc/self/cmdline", flags, Mode::empty()).ok()?;
    let length = rustix::io::read(file, &mut line).ok()?;
    Some(line[..length].split(|&byte| byte == 0).nth(1)? == word.as_bytes())
}

/// A child and all that it starts.
pub(crate) struct Group(Pid);

impl Group {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = Self(Pid::from_child(&child));
        Ok((child, group))
    }

    pub(crate) fn kill(&self) {
        _ = kill_process_group(self.0, KILL);
    }

    pub(crate) fn is_led_by_this_process() -> bool {
        getpgrp() == getpid()
    }

    /// Kills this process, with its group if it leads one.
    pub(crate) fn kill_own() {
        _ = match Self::is_led_by_this_process() {
            true => kill_current_process_group(KILL),
            false => kill_process(getpid(), KILL),
        };
    }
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

    #[cfg(target_os = "linux")]
    #[test]
    fn the_first_argument_is_the_one_that_std_gives() {
        let first = std::env::args().nth(1).unwrap_or_default();
        assert_eq!([&first, "no such word"].map(is_first_argument), [Some(true), Some(false)]);
    }
}
