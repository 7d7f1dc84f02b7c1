//! Runs the program so that signals and exit statuses behave as they would without the launcher.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::anyhow;
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::emulate_default_handler;

pub(crate) fn run(command: &mut Command) -> anyhow::Result<ExitStatus> {
    let forwarded = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let mut signals = SignalsInfo::<WithOrigin>::new(unless_ignored(forwarded))?;
    let mut child = command.spawn().map_err(|error| {
        let program = command.get_program().display();
        match error.kind() {
            ErrorKind::NotFound => anyhow!("cannot run {program}: there is no such program"),
            _ => anyhow!("cannot run {program}: {error}"),
        }
    })?;
    let (pid, forwarding) = (Pid::from_child(&child), signals.handle());
    std::thread::spawn(move || {
        // What the terminal sends, such as Ctrl-C, has reached the program too.
        let from_processes = signals.forever().filter(|origin| origin.process.is_some());
        for signal in from_processes.filter_map(|origin| Signal::from_named_raw(origin.signal)) {
            _ = kill_process(pid, signal);
        }
    });
    let status = child.wait();
    forwarding.close();
    Ok(status?)
}

pub(crate) fn unless_ignored(signals: impl IntoIterator<Item = i32>) -> impl Iterator<Item = i32> {
    let ignored = ignored_signals();
    signals.into_iter().filter(move |signal| ignored >> (signal - 1) & 1 == 0)
}

/// A mask of the signals that `nohup` or a shell has set to be ignored. A handler would undo that
/// for the program.
fn ignored_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok())
        .unwrap_or(0)
}

/// The program's exit code. If a signal ended the program, it ends this process too.
pub(crate) fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or_default() as u8);
    };
    // A core dump of the launcher would overwrite the program's.
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    _ = emulate_default_handler(signal);
    ExitCode::from(128 + signal as u8)
}
