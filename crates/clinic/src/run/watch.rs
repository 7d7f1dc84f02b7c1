//! The launcher's side of the layer: makes processes load it, and receives its reports.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{stderr, stdout};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex};

use anyhow::Context;
use clinic_os::channel::Listener;
use clinic_os::folders::{TEMPORARY_VARIABLE, TempDir};
use clinic_os::process::{self, Exit, KillSwitch};
use clinic_os::signal::Signal;
use clinic_project::Neighbours;
use clinic_protocol::codes::NO_OPENCL;
use clinic_protocol::{Answer, Event, MirrorFiles, Settings, UnreadLogs};
use clinic_report::{Report, Severity};

use super::call_log::CallLog;
use super::failures::Failures;
use super::profile::Profile;
use super::programs::Programs;
use super::sanitizer::Sanitizer;
use super::{WatchOptions, loaders, lock, unpack};
use crate::arguments::Format;
use crate::{FOUND, output};

/// The variables that turn off applications' binary caches, since a binary built without Clinic cannot be
/// checked or captured. The last is tinygrad's.
const CACHES: [(&str, &str); 3] =
    [("PYOPENCL_NO_CACHE", "1"), ("OPENCV_OPENCL_CACHE_ENABLE", "0"), ("CACHELEVEL", "0")];

/// PoCL 7.1 otherwise repeats a load after a barrier in place of keeping its value, which gives wrong
/// results where a repair or a check has added the barrier.
const KEEP_VALUES: (&str, &str) = ("POCL_PREGION_VALUE_REMAT", "0");

/// How often the same note is shown, since a program that builds in a loop has the same repairs each time.
const MOST_REPEATS: u64 = 10;

/// What the program's processes have told the launcher.
struct Received {
    is_attached: bool,
    calls: CallLog,
    failures: Failures,
    sanitizer: Option<Sanitizer>,
    profile: Option<Profile>,
    programs: Option<Programs>,
}

pub(crate) struct Watch<'a> {
    arguments: &'a WatchOptions,
    settings: Settings,
    received: Arc<Mutex<Received>>,
    /// For `--sanitize-stop`, since the process at fault may be only one of the program's.
    pub(super) switch: KillSwitch,
    /// Holds the socket, and the files that the processes share.
    _folder: TempDir,
}

impl<'a> Watch<'a> {
    /// For the processes of `command`, which are yet to start.
    pub(crate) fn start(arguments: &'a WatchOptions, command: &[OsString]) -> anyhow::Result<Self> {
        Self::open(arguments, command, |folder| {
            Ok(loaders::variables(&unpack::layer(folder)?, folder, command))
        })
    }

    /// For a worker that is to run these launch files.
    pub(crate) fn start_for_worker(
        arguments: &'a WatchOptions,
        files: &[OsString],
    ) -> anyhow::Result<Self> {
        Self::open(arguments, files, |folder| {
            Ok(loaders::variables(&unpack::layer(folder)?, folder, &[]))
        })
    }

    /// For a process of `program` that has loaded the layer in the place of its loader.
    pub(crate) fn of_attached(
        arguments: &'a WatchOptions,
        program: OsString,
    ) -> anyhow::Result<Self> {
        Self::open(arguments, &[program], |_| Ok(Vec::new()))
    }

    fn open(
        arguments: &'a WatchOptions,
        command: &[OsString],
        library_lists: impl FnOnce(&Path) -> anyhow::Result<Vec<(String, OsString)>>,
    ) -> anyhow::Result<Self> {
        let sanitizer = Sanitizer::new(&arguments.sanitize, arguments.format)?;
        let (listener, folder) = Listener::open().with_context(|| {
            let temporary = std::env::temp_dir();
            format!(
                "cannot make a folder in {}; set {TEMPORARY_VARIABLE} to one that is writable",
                temporary.display()
            )
        })?;
        let library_lists = library_lists(folder.path())?;
        let profile = Profile::new(&arguments.profiling, command)?;
        let programs = Programs::new(&arguments.checking, arguments.format)?;
        let unwritable = || format!("cannot write in {}", folder.path().display());
        let settings = Settings {
            socket: listener.address().to_owned(),
            folder: folder.path().to_owned(),
            emulation: arguments.emulation()?,
            calls: arguments.calls,
            checks: sanitizer.as_ref().map(Sanitizer::checks),
            host_checks: sanitizer.as_ref().map(Sanitizer::host_checks).unwrap_or_default(),
            unread_logs: match sanitizer {
                Some(_) => UnreadLogs::create(folder.path()).with_context(unwritable)?,
                None => UnreadLogs::default(),
            },
            mirrors: match sanitizer {
                Some(_) => MirrorFiles::create(folder.path()).with_context(unwritable)?,
                None => MirrorFiles::default(),
            },
            stops: arguments.sanitize.sanitize_stop,
            capture: arguments.capturing.prepare(folder.path())?,
            profiles: profile.is_some(),
            line_profile: arguments.lanes()?,
            hears_programs: programs.is_some(),
            library_lists,
            // Last, since the lists above must be read before a loader starts.
            device: arguments.device.as_deref().map(super::device::choose).transpose()?,
        };
        let failures = Failures::new(arguments);
        let received = Arc::new(Mutex::new(Received {
            is_attached: false,
            calls: CallLog::new(arguments.format),
            failures,
            sanitizer,
            profile,
            programs,
        }));
        let switch = KillSwitch::default();
        let (format, shared, stopper) = (arguments.format, received.clone(), switch.clone());
        std::thread::spawn(move || serve(&listener, format, &shared, &stopper));
        Ok(Self { arguments, settings, received, switch, _folder: folder })
    }

    /// Makes `command` load the layer, and so every process that it starts.
    pub(crate) fn apply_to(&self, command: &mut Command) -> std::io::Result<()> {
        let settings = &self.settings;
        command.envs([settings.to_environment()?]).envs(settings.library_lists.clone());
        command.envs(std::env::var_os(KEEP_VALUES.0).is_none().then_some(KEEP_VALUES));
        let needs_sources = settings.checks.is_some()
            || settings.capture.is_some()
            || settings.line_profile.is_some();
        if needs_sources || settings.hears_programs {
            command.envs(CACHES.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
        }
        Ok(())
    }

    /// Whether the sanitizer has ended the program.
    pub(super) fn has_stopped(&self) -> bool {
        lock(&self.received).sanitizer.as_ref().is_some_and(Sanitizer::has_stopped)
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Like `close`, but first prints the failed calls that matter, given how the program has ended.
    pub(crate) fn close_after(self, exit: Exit) -> anyhow::Result<ExitCode> {
        if !self.has_stopped() {
            lock(&self.received).failures.close(exit, &self.settings.folder);
        }
        self.close(exit.fault())
    }

    /// Prints the profile to standard output, for a command whose result it is.
    pub(crate) fn print_profile(&self) -> anyhow::Result<()> {
        let profile = lock(&self.received).profile.take();
        profile.map_or(Ok(()), |profile| profile.close(self.arguments.format, stdout()))
    }

    /// Prints the summaries, and returns the status that the sanitizer's findings call for.
    pub(crate) fn close(self, crash: Option<Signal>) -> anyhow::Result<ExitCode> {
        let Self { arguments, settings, received, .. } = &self;
        let (mut received, format) = (lock(received), arguments.format);
        if !received.is_attached {
            output::reports(stderr(), format, &[nothing_seen(crash)])?;
        }
        if let Some(profile) = received.profile.take() {
            profile.close(format, stderr())?;
        }
        if let Some(capture) = &settings.capture {
            arguments.capturing.close(capture, format)?;
        }
        let verdict = received.sanitizer.take().map(|it| it.close(settings)).transpose()?;
        let has_errors = received.programs.take().map(Programs::close).transpose()?;
        Ok(verdict.filter(|&it| it != ExitCode::SUCCESS).unwrap_or(if has_errors == Some(true) {
            FOUND.into()
        } else {
            ExitCode::SUCCESS
        }))
    }
}

fn serve(listener: &Listener, format: Format, received: &Mutex<Received>, switch: &KillSwitch) {
    let (mut told, mut neighbours) = (HashMap::new(), Neighbours::default());
    for stream in listener.incoming() {
        // This fails if the program was killed while it was sending.
        let Ok(event) = Event::receive(&stream) else { continue };
        let Received { is_attached, calls, failures, sanitizer, profile, programs } =
            &mut *lock(received);
        if sanitizer.as_ref().is_some_and(Sanitizer::has_stopped) {
            Answer::Stop.send(&stream);
            continue;
        }
        match (event, &mut *sanitizer) {
            (Event::Attached, _) => *is_attached = true,
            (Event::Reports(mut reports), _) => {
                reports.retain(|report| {
                    let times = told.entry(report.clone()).or_insert(0);
                    *times += 1;
                    report.severity != Severity::Note || *times <= MOST_REPEATS
                });
                _ = output::reports(stderr(), format, &reports);
            }
            (Event::Building(program), _) => {
                if let Some(programs) = programs {
                    programs.add(*program, &mut neighbours);
                }
            }
            (Event::Called(call), _) => calls.print(call),
            (Event::Failed(failure), _) => failures.add(*failure),
            (Event::Retried { process, kernel }, _) => failures.withdraw(process, &kernel),
            (Event::Timings { process, program }, _) => {
                if let Some(profile) = profile {
                    profile.listen(stream, process, program);
                }
                continue;
            }
            (Event::Traced(traced), _) => {
                if let Some(profile) = profile {
                    profile.add_traced(*traced);
                }
            }
            (Event::Launched(launched), Some(sanitizer)) => sanitizer.launched(launched),
            (Event::Faults(found), Some(sanitizer)) => sanitizer.add(found),
            (Event::Shadow(size), Some(sanitizer)) => sanitizer.shadow(size),
            (Event::Host(event), Some(sanitizer)) => sanitizer.host(event),
            (_, None) => {}
        }
        if sanitizer.as_ref().is_some_and(Sanitizer::has_stopped) {
            switch.kill();
            Answer::Stop.send(&stream);
        }
    }
}

fn nothing_seen(crash: Option<Signal>) -> Report {
    let report = Report::new(
        Severity::Warning,
        NO_OPENCL,
        "Clinic saw no OpenCL call, so it repaired and checked nothing",
    );
    if let Some(signal) = crash {
        return report.note(format!("the program ended with {signal}"));
    }
    match clinic_runtime::devices() {
        Err(missing) => report.note(missing.to_string()),
        Ok(_) if process::is_elevated() => report
            .note("Clinic runs as administrator here, and so did the program; Khronos's loader then ignores the variables that name a layer")
            .help("use a terminal that is not elevated, or `clinic attach FOLDER` for the program's folder"),
        Ok(_) if cfg!(windows) => report
            .note("either the program made none, or it is out of Clinic's reach: it is a 32-bit program, runs as administrator, clears its environment, or has a loader too old for layers")
            .help("unless it is a 32-bit program, `clinic attach FOLDER` sets Clinic up in the program's folder"),
        Ok(_) => report
            .note("either the program made none, or it is out of Clinic's reach: it is setuid, clears its environment, or calls a driver without a loader")
            .note("if it has an ocl-icd before 2.2.14 that Clinic did not find, or cannot load its driver, name the drivers' folder: OCL_ICD_VENDORS=/etc/OpenCL/vendors/")
            .help("if the program has a setting that turns OpenCL on, use it"),
    }
}
