//! Processes, their jobs, and their ends.

use std::ffi::OsStr;
use std::fs::File;
use std::os::windows::io::{AsRawHandle, IntoRawHandle, OwnedHandle};
use std::os::windows::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null;
use std::{env, io};

use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Threading::*;

pub use super::exit_handlers::at_exit;
use super::signal::{FAULTS, Interrupts};
use super::{checked, filled_path, owned, security, wide};
use crate::process::Exit;
use crate::signal::Signal;

/// Tells a process that it leads a [`Group`].
const LEADER: &str = "CLINIC_LEADS_JOB";
/// Keeps the user's console, and its Ctrl-C, from a new process.
const APART: u32 = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;

pub(crate) fn exit_of(status: ExitStatus) -> Exit {
    match status.code().unwrap_or_default() {
        STATUS_CONTROL_C_EXIT => Exit::Killed(Signal(STATUS_CONTROL_C_EXIT)),
        code if FAULTS.iter().any(|it| it.0 == code) => Exit::Crashed(Signal(code)),
        code => Exit::Code(code),
    }
}

/// A shell passes a status on as it is.
pub(crate) fn exit_behind_shell(_: i32) -> Option<Exit> {
    None
}

pub(crate) fn end_by(status: i32) -> ExitCode {
    std::process::exit(status)
}

/// A command that finds `program` where the system's shell would: also in the working folder, and with
/// any ending of `PATHEXT`.
pub fn command(program: &OsStr) -> Command {
    let (working, listed) = (env::current_dir().unwrap_or_default(), env::var_os("PATH"));
    let folders = env::split_paths(listed.as_deref().unwrap_or_default());
    let folders = env::join_paths([working.clone()].into_iter().chain(folders)).ok();
    Command::new(which::which_in(program, folders, working).unwrap_or_else(|_| program.into()))
}

/// Starts a program that shares no console and no open file with this one, and returns its number.
/// [`Command`] would hand it this one's sockets and pipes, and so keep them open.
pub fn start_apart(program: &Path, arguments: &str) -> io::Result<u32> {
    let (name, mut line) = (wide(program), wide(format!("program {arguments}")));
    let startup = STARTUPINFOW { cb: size_of::<STARTUPINFOW>() as u32, ..Default::default() };
    let (name, line, mut started) =
        (name.as_ptr(), line.as_mut_ptr(), PROCESS_INFORMATION::default());
    // SAFETY: both texts end in a zero.
    let mut start = |flags| unsafe {
        checked(CreateProcessW(
            name,
            line,
            null(),
            null(),
            FALSE,
            flags,
            null(),
            null(),
            &startup,
            &mut started,
        ))
    };
    // This process's job may end with it, and may forbid leaving.
    start(APART | CREATE_BREAKAWAY_FROM_JOB).or_else(|_| start(APART))?;
    // SAFETY: the two handles are new.
    drop([started.hProcess, started.hThread].map(|handle| unsafe { owned(handle) }));
    Ok(started.dwProcessId)
}

/// Makes `file` this process's standard error.
pub fn send_errors_to(file: File) -> io::Result<()> {
    // SAFETY: the handle is open, and is never closed.
    checked(unsafe { SetStdHandle(STD_ERROR_HANDLE, file.into_raw_handle()) })
}

/// Ends this process without its exit handlers.
pub fn end_at_once(code: u8) -> ! {
    // SAFETY: it takes no pointer.
    unsafe { TerminateProcess(GetCurrentProcess(), code.into()) };
    std::process::abort()
}

pub(super) fn open(process: u32, rights: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the handle is new.
    unsafe { owned(OpenProcess(rights, FALSE, process)) }
}

/// Whether a process with this number is running.
pub fn exists(process: u32) -> bool {
    // SAFETY: the handle is open.
    let is_running = |it: OwnedHandle| unsafe { WaitForSingleObject(it.as_raw_handle(), 0) } != 0;
    open(process, PROCESS_SYNCHRONIZE).is_ok_and(is_running)
}

pub(crate) fn kill(process: u32) {
    if let Ok(process) = open(process, PROCESS_TERMINATE) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(process.as_raw_handle(), STATUS_CONTROL_C_EXIT as u32) };
    }
}

/// Whether Windows runs this process with an administrator's rights.
pub fn is_elevated() -> bool {
    security::is_elevated(std::process::id())
}

/// Whether this process is in a job, whose owner may end all its processes at once.
pub fn is_in_job() -> bool {
    let mut is_in = FALSE;
    // SAFETY: null stands for any job.
    unsafe { IsProcessInJob(GetCurrentProcess(), std::ptr::null_mut(), &mut is_in) };
    is_in != FALSE
}

/// False if another library in this process has claimed `name`.
pub fn claim(name: &str) -> bool {
    let name = wide(format!(r"Local\{name}-{}", std::process::id()));
    // SAFETY: the name ends in a zero. The event stays open until the process ends.
    unsafe {
        SetLastError(0);
        CreateEventW(null(), TRUE, FALSE, name.as_ptr());
        GetLastError() != ERROR_ALREADY_EXISTS
    }
}

/// A process that is no child of this one. No other gets its number until this is dropped.
pub struct Observed(OwnedHandle);

impl Observed {
    pub fn open(process: u32) -> io::Result<Self> {
        open(process, PROCESS_SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION).map(Self)
    }

    pub fn path(&self) -> Option<PathBuf> {
        filled_path(|buffer, mut length| {
            // SAFETY: the handle is open, and the buffer has that room.
            let is_filled = unsafe {
                QueryFullProcessImageNameW(self.0.as_raw_handle(), 0, buffer, &mut length)
            };
            if is_filled == FALSE { 0 } else { length }
        })
    }

    pub fn wait(&self) -> io::Result<Exit> {
        let (process, mut code) = (self.0.as_raw_handle(), 0);
        // SAFETY: the handle is open.
        unsafe {
            WaitForSingleObject(process, INFINITE);
            checked(GetExitCodeProcess(process, &mut code))?;
        }
        Ok(exit_of(ExitStatus::from_raw(code)))
    }
}

/// Windows cannot go on as another program.
pub fn replace_with(_: &mut Command) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

/// Windows has no `fork`.
pub fn in_forked_child(_: extern "C" fn()) {}

pub(crate) fn is_first_argument(_: &str) -> Option<bool> {
    None
}

/// Keeps a crash from opening a dialog, which would wait for the user.
pub(crate) fn forbid_core_dump() {
    // SAFETY: it takes no pointer.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
}

/// A child and all that it starts. They end when the job is closed, so also when this process is killed.
pub(crate) struct Group(OwnedHandle);

impl Group {
    /// The child must start nothing until it is asked to.
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handles are open, and the limits have that class and size.
        unsafe {
            let job = owned(CreateJobObjectW(null(), null()))?;
            let limits = (&raw const limits).cast();
            checked(SetInformationJobObject(job.as_raw_handle(), class, limits, size))?;
            let mut child = command.creation_flags(APART).env(LEADER, "1").spawn()?;
            checked(AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()))
                .inspect_err(|_| _ = child.kill())?;
            Ok((child, Self(job)))
        }
    }

    pub(crate) fn kill(&self) {
        // SAFETY: the job is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), STATUS_CONTROL_C_EXIT as u32) };
    }

    pub(crate) fn is_led_by_this_process() -> bool {
        env::var_os(LEADER).is_some()
    }

    /// The parent's closing of the job does the rest.
    pub(crate) fn kill_own() {
        kill(std::process::id());
    }
}

/// The console gives its events to a child too. Until this is dropped, they are the child's alone.
pub(crate) struct Forwarding {
    _deferred: Interrupts,
}

impl Forwarding {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let interrupts = Interrupts::all()?;
        interrupts.defer();
        Ok((command.spawn()?, Self { _deferred: interrupts }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_is_told_from_a_kill_and_from_an_exit() {
        let exit = |code: i32| {
            let mut shell = command("cmd".as_ref());
            Exit::from(shell.args(["/c", "exit", &code.to_string()]).status().unwrap())
        };
        assert_eq!([exit(7), exit(300)], [Exit::Code(7), Exit::Code(300)]);
        assert!(matches!(exit(STATUS_CONTROL_C_EXIT), Exit::Killed(_)));
        let fault = exit(STATUS_ACCESS_VIOLATION).fault().unwrap();
        assert_eq!(fault.to_string(), "status 0xC0000005 (access violation)");
    }

    #[test]
    fn a_name_is_claimed_once() {
        assert_eq!(["a", "b", "a"].map(claim), [true, true, false]);
    }
}
