//! What `clinic run` and the layer inside the program tell each other.
//!
//! Settings go down in the environment, which child processes inherit. Reports come up a socket,
//! so the user sees them even if the program has closed or captured its standard error.

#![forbid(unsafe_code)]

pub mod attachment;
mod calls;
mod capture;
mod host_checks;
mod mirrors;
mod profile;
pub mod repairs;
mod sanitizer;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use clinic_instrument::{Checks, Fault};
use clinic_os::channel::Channel;
use clinic_profile::Lanes;
use clinic_report::Report;
use clinic_sema::target::Emulation;
use serde::{Deserialize, Serialize};

pub use self::calls::{Failure, Gravity, LoggedCall};
pub use self::capture::{Capture, Ledger};
pub use self::host_checks::{CitedCall, FindingId, HostChecks, HostEvent, HostFinding};
pub use self::mirrors::{Label, MirrorFiles};
pub use self::profile::{Timing, TimingStream, TracedLaunch, Work, nanoseconds_now};
pub use self::repairs::ChosenDevice;
pub use self::sanitizer::{KernelKey, LaunchFaults, Launched, Outcome, UnreadLogs};

const VARIABLE: &str = "CLINIC_RUN";

const STOP: u8 = b'!';

/// A launcher or a program that is stopped must not stop the other for good.
const TIMEOUT: Option<Duration> = Some(Duration::from_secs(5));

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// Where the launcher listens.
    pub socket: PathBuf,
    /// The launcher's own, where a process may leave files for it.
    pub folder: PathBuf,
    pub emulation: Emulation,
    /// `None` without `--device`.
    pub device: Option<ChosenDevice>,
    /// Whether every call is logged.
    pub calls: bool,
    /// `None` without `--sanitize`.
    pub checks: Option<Checks>,
    pub host_checks: HostChecks,
    pub unread_logs: UnreadLogs,
    pub mirrors: MirrorFiles,
    /// Whether the first fault ends the program, with the call that led to it.
    pub stops: bool,
    pub capture: Option<Capture>,
    pub profiles: bool,
    /// `None` without `--profile=lines`.
    pub line_profile: Option<Lanes>,
    /// Whether the launcher wants each program that is built.
    pub hears_programs: bool,
    /// What the launcher gave the loaders, by variable: lists of libraries, and perhaps a folder of drivers.
    pub library_lists: Vec<(String, OsString)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// The layer now stands in front of a process's OpenCL calls.
    Attached,
    Reports(Vec<Report>),
    /// Under `--check` or `--record`, a program is about to be built.
    Building(Box<Program>),
    /// Under `--calls`, a call has returned.
    Called(LoggedCall),
    Failed(Box<Failure>),
    /// The process has launched this kernel after all, so its failed launches were probes.
    Retried {
        process: u32,
        kernel: String,
    },
    /// Under the sanitizer, a launch of a kernel has had an outcome that no earlier one had.
    Launched(Launched),
    Faults(LaunchFaults),
    Host(HostEvent),
    /// The sanitizer has allocated this many bytes to look for races.
    Shadow(u64),
    Traced(Box<TracedLaunch>),
    /// The rest of this connection is a process's [`Timing`]s.
    Timings {
        process: u32,
        program: String,
    },
}

/// As the application gives it to `clBuildProgram` or `clCompileProgram`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    pub source: Vec<u8>,
    pub options: String,
    pub working_folder: OsString,
    /// Those of `clCompileProgram`, which has `Some`.
    pub headers: Option<Vec<(OsString, Vec<u8>)>>,
}

/// The launcher's answer to an [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    GoOn,
    /// Under `--sanitize-stop` there has been a fault, so the process is to end.
    Stop,
}

impl Answer {
    /// Only [`Self::Stop`] takes a byte.
    pub fn send(self, mut stream: &Channel) {
        if self == Self::Stop {
            _ = stream.write_all(&[STOP]);
        }
    }
}

impl Settings {
    /// The environment variable that carries these settings, and its value.
    pub fn to_environment(&self) -> io::Result<(&'static str, String)> {
        Ok((VARIABLE, serde_json::to_string(self)?))
    }

    /// They name files to write, so an elevated process takes them only from an elevated launcher.
    pub fn from_environment() -> Option<Self> {
        let settings: Self = serde_json::from_str(&std::env::var(VARIABLE).ok()?).ok()?;
        Channel::may_trust(&settings.socket).then_some(settings)
    }
}

impl Event {
    /// What the user should be told if the launcher has gone. What that only sums up is lost.
    pub fn reports(&self) -> Vec<Report> {
        match self {
            Self::Reports(reports) | Self::Launched(Launched { gaps: reports, .. }) => {
                reports.clone()
            }
            Self::Faults(found) => found.faults.iter().map(Fault::in_words).collect(),
            Self::Host(event) => event.reports(),
            Self::Failed(failure) if failure.gravity == Gravity::Urgent => {
                vec![failure.report.clone()]
            }
            Self::Building(_) | Self::Called(_) | Self::Failed(_) | Self::Retried { .. } => {
                Vec::new()
            }
            Self::Attached | Self::Shadow(_) | Self::Traced(_) | Self::Timings { .. } => Vec::new(),
        }
    }

    /// Returns once the launcher has dealt with the event, which keeps the output in order.
    pub fn send(&self, settings: &Settings) -> io::Result<Answer> {
        self.open(settings).map(|(_, answer)| answer)
    }

    fn open(&self, settings: &Settings) -> io::Result<(Channel, Answer)> {
        let channel = Channel::connect(&settings.socket)?;
        let mut stream = &channel;
        stream.set_read_timeout(TIMEOUT)?;
        stream.set_write_timeout(TIMEOUT)?;
        stream.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
        let mut answer = [0];
        _ = stream.read(&mut answer);
        Ok((channel, if answer == [STOP] { Answer::Stop } else { Answer::GoOn }))
    }

    /// The sender waits until `stream` is dropped.
    pub fn receive(stream: &Channel) -> io::Result<Self> {
        stream.set_read_timeout(TIMEOUT)?;
        let mut line = String::new();
        BufReader::new(stream).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

/// What `clinic run` reports besides findings about source.
pub mod codes {
    pub use clinic_instrument::codes::ALL as SANITIZER;

    clinic_syntax::codes! {
        /// Under `--capture`, Clinic could not write a launch file for a launch.
        ///
        /// The launch ran as usual, but cannot be replayed. The report gives the reason: for
        /// example, the program has no source, the launch has an argument that a launch file cannot
        /// describe, or its data exceeds the size limit. For the last of these, raise
        /// `--capture-limit` or choose fewer kernels with `--capture-kernel`.
        NOT_CAPTURED = "not-captured";
        /// Under `--profile=lines`, Clinic has no counts for the lines of a kernel.
        ///
        /// The counts come from an instrumented copy of the kernel. Either the program has no
        /// source, or that copy could not run beside the kernel without a risk to the results. The
        /// kernel ran as usual, and was timed. The report names the obstacle to remove.
        NOT_PROFILED = "not-profiled";
        /// An OpenCL call returned an error status, and the report names the cause.
        ///
        /// The status alone seldom says which argument or limit is at fault. Change the call as the
        /// report advises.
        ///
        /// Working programs make calls that fail on purpose, so Clinic holds the report back and
        /// shows it only if the program then fails. The exception is a failed launch that no later
        /// launch made up for, which is shown as a warning even if the program exits with 0.
        FAILED_CALL = "failed-call";
        /// A valid OpenCL call failed after a launch, most likely because the kernel faulted on the
        /// device.
        ///
        /// Kernels run asynchronously, so a GPU's driver reports their faults through a later call,
        /// with a status such as -5, -36 or -9999. The report names the launches that were in
        /// flight. Run the program with `--sanitize` to find the line of a bad access.
        FAILED_LATE = "failed-late";
        /// The program crashed during an OpenCL call, or while a kernel was running inside its
        /// process, as kernels do on a CPU.
        ///
        /// Such a kernel can crash the program with a bad access, or with private arrays that
        /// overflow the stack. The report names the call and the launches that were in flight. Run
        /// the program with `--sanitize` to find the line of a bad access.
        CRASHED = "crashed";
        /// Shortly before the program crashed, hung or failed in a call, it made a mistake that its
        /// driver does not check for.
        ///
        /// Examples are passing a released object, passing a handle in place of its address, and
        /// passing a host pointer in place of a buffer. The driver accepts such a call and fails
        /// later, away from the cause. Correct the call that the report names.
        UNCHECKED_MISTAKE = "unchecked-mistake";
        /// A child process gives work to a device, although `fork` created it after its parent had
        /// begun to use OpenCL.
        ///
        /// The child has none of the driver's threads, so it usually hangs. Call `fork` before the
        /// first OpenCL call, or let the child start a new program with `exec`.
        USED_AFTER_FORK = "used-after-fork";
        /// A driver passed a message to the error callback of a context, outside any OpenCL call.
        ///
        /// Many programs set no such callback or ignore it, though the message may be the only
        /// account of a failure. Clinic shows the message if the program then fails. The words are
        /// the driver's own, so read them with the reports around them, and look them up in the
        /// vendor's documentation.
        DRIVER_MESSAGE = "driver-message";
        /// The program made no OpenCL call that Clinic could see, so Clinic repaired and checked
        /// nothing.
        ///
        /// Either the program did not use OpenCL, or it is out of Clinic's reach. Clinic gets into
        /// a program through environment variables that the OpenCL loader reads, so it misses a
        /// program that is setuid, clears those variables, or calls a driver without a loader. Let
        /// any wrapper script pass the environment on.
        NO_OPENCL = "no-opencl";
        /// Under `--sanitize`, no launch ran with the checks that were asked for.
        ///
        /// The absence of faults then says nothing about the program, so the run does not exit with
        /// 0. The warnings before this report give the reasons. For a program that launches no
        /// kernel, use `--sanitize=host`.
        NOTHING_CHECKED = "nothing-checked";
        /// Clinic itself failed while it handled an OpenCL call.
        ///
        /// The program got the driver's own result and went on, without Clinic's repair or check of
        /// that call. This is a bug in Clinic, so please report it with the message and, if you
        /// can, the kernel.
        INTERNAL_ERROR = "internal-error";
    }
}
