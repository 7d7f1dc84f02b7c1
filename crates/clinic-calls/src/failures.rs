//! Turns a failed call into a report, and judges how much it matters.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use clinic_os::call_site::CallSite;
use clinic_protocol::codes::{DRIVER_MESSAGE, FAILED_CALL, USED_AFTER_FORK};
use clinic_protocol::{Event, Failure, Gravity};
use clinic_report::{Report, Severity};
use opencl_sys::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::causes::{self, Cause};
use crate::flights::Range;
use crate::objects::Detail;
use crate::probes::Attempt;
use crate::statuses::{NVIDIA_FAULT, Named, Status};
use crate::watcher::State;
use crate::{Begun, Call, Class, Function, Id, Implementation, Role, Watcher, late};

/// A call that fails in a loop is explained this often, and then each time that its count doubles.
const MOST_REPEATS: u64 = 32;
/// Further sites share one count for each function and status.
const MOST_SITES: usize = 1024;
/// The most messages of drivers that a report quotes, and that are sent as reports of their own.
const MOST_QUOTED: usize = 3;
const MOST_MESSAGES: u64 = 64;

/// Limits the work for a program that often uses released objects, and survives it.
const MOST_SUSPECTED: usize = 256;

const FORK: &str = "this process was made by `fork` after its parent had begun to use OpenCL";
const FORK_HELP: &str = "fork before the first OpenCL call, or start a new program; in Python, use multiprocessing's `spawn`";

/// What has gone wrong so far.
#[derive(Default)]
pub(crate) struct History {
    counts: FxHashMap<(Id, i32, CallSite), u64>,
    /// The classes of which a creation has failed.
    not_created: Vec<Class>,
    /// The kernels of which the launcher holds failed launches.
    held_launches: FxHashSet<String>,
    /// The latest messages of drivers, each with its number.
    messages: VecDeque<(u64, String)>,
    /// The calls that have looked wrong, each with its first two arguments.
    suspected: FxHashSet<(Id, [Option<u64>; 2])>,
    has_refused_argument: bool,
    has_failed_late: bool,
    /// The program has failed a user event on purpose, which fails the commands that wait for it.
    pub(crate) has_cancelled: bool,
}

impl History {
    pub(crate) fn is_empty(&self) -> bool {
        self.counts.is_empty() && self.messages.is_empty()
    }

    /// True only the first time for each call.
    pub(crate) fn may_suspect(&mut self, call: &Call) -> bool {
        let arguments = [0, 1].map(|at| call.arguments.get(at).copied());
        self.suspected.len() < MOST_SUSPECTED
            && self.suspected.insert((call.function.id, arguments))
    }

    /// Forgets the kernel's failed launches. True if the launcher holds reports of some, and must withdraw
    /// them.
    pub(crate) fn withdraw_launches(&mut self, kernel: &str) -> bool {
        self.held_launches.remove(kernel)
    }

    pub(crate) fn has_failed_to_create(&self, class: Class) -> bool {
        self.not_created.iter().any(|failed| failed.fits(class))
    }

    /// Takes note of a failure, and says whether it is one of those that are explained.
    fn add(&mut self, call: &Call, site: CallSite) -> bool {
        let Function { id, role, .. } = *call.function;
        self.has_refused_argument |=
            matches!(id, Id::clSetKernelArg | Id::clSetKernelArgSVMPointer);
        if let Role::Creates(class) = role
            && !self.not_created.contains(&class)
        {
            self.not_created.push(class);
        }
        let has_room =
            self.counts.len() < MOST_SITES || self.counts.contains_key(&(id, call.status, site));
        let site = if has_room { site } else { CallSite::default() };
        let count = self.counts.entry((id, call.status, site)).or_default();
        *count += 1;
        *count <= MOST_REPEATS || count.is_power_of_two()
    }

    fn keep(&mut self, number: u64, message: &str) {
        if self.messages.len() == MOST_QUOTED {
            self.messages.pop_front();
        }
        self.messages.push_back((number, message.to_owned()));
    }

    /// Adds the messages that came after the first `skipped`.
    fn quote(&self, mut report: Report, skipped: u64) -> Report {
        let since = self.messages.iter().filter(|&&(number, _)| number >= skipped);
        report.notes.extend(since.map(|(_, message)| format!("the driver says: {message}")));
        report
    }
}

impl Watcher {
    /// A driver has called the callback of a context with the C string at `address`. During a call the message
    /// is kept for the report of that call's failure. Outside one no failure may follow, so it is sent at once.
    pub fn driver_said(&self, address: u64, is_during_call: bool) {
        let Some(message) = crate::call::text(address) else { return };
        let (number, message) = (self.messages.fetch_add(1, Relaxed), message.trim());
        self.lock().history.keep(number, message);
        if !is_during_call && number < MOST_MESSAGES {
            let report =
                Report::new(Severity::Note, DRIVER_MESSAGE, format!("the driver says: {message}"));
            self.tell(report, CallSite::default(), Gravity::Attempt, false);
        }
    }

    pub(crate) fn explain(&self, call: &Call, begun: Begun, implementation: &dyn Implementation) {
        let site = CallSite::capture();
        let (gravity, is_due) = {
            let mut state = self.lock();
            (self.gravity(&mut state, call), state.history.add(call, site))
        };
        if !(is_due || self.settings.calls) {
            return;
        }
        let headline = match call.function.role {
            Role::Allocates => format!("`{}` returned null", call.function.name),
            _ => format!("`{}` failed with {}", call.function.name, Named(call.status)),
        };
        let cause = causes::find(call, self, implementation);
        let lacks_resources =
            call.function.role == Role::Launches && call.status == CL_OUT_OF_RESOURCES;
        // Once a kernel has failed, what is merely presumed is less likely than a dead context.
        let has_failed_late = self.lock().history.has_failed_late;
        let explains = |it: &Cause| match it.status == call.status {
            true => it.is_certain || !has_failed_late,
            // NVIDIA's driver has this status for most faults of a launch.
            false => !has_failed_late && lacks_resources,
        };
        if !cause.as_ref().is_some_and(explains) && self.is_late(call) {
            // A tuner may be asking for more registers than there are, which leaves the context sound.
            let gravity = if lacks_resources { gravity } else { Gravity::Urgent };
            return self.failed_late(&headline, site, begun.messages, gravity);
        }
        let is_consequence = cause.as_ref().is_some_and(|it| it.is_consequence);
        if cause.as_ref().is_some_and(|it| it.is_told_elsewhere) && !self.settings.calls {
            return;
        }
        let may_be_fork =
            self.forks.load(Relaxed) > 0 && !cause.as_ref().is_some_and(|it| it.is_certain);
        let report = match cause {
            None if may_be_fork => {
                Report::new(Severity::Error, FAILED_CALL, format!("{headline}: {FORK}"))
            }
            cause if may_be_fork => failure_report(&headline, call.status, cause).note(FORK),
            cause => failure_report(&headline, call.status, cause),
        };
        let report = if may_be_fork { report.help(FORK_HELP) } else { report };
        let state = self.lock();
        let report = state.history.quote(report, begun.messages);
        let lacks_refused =
            call.status == CL_INVALID_KERNEL_ARGS && state.history.has_refused_argument;
        drop(state);
        self.tell(report, site, gravity, is_consequence || lacks_refused);
    }

    /// Examines a call that looks wrong, before it is made. `call.status` is what a driver that checks would
    /// return.
    #[cold]
    pub(crate) fn suspect(&self, call: &Call, implementation: &dyn Implementation) {
        if let Some(report) = self.examine(call, implementation) {
            self.tell(report, CallSite::capture(), Gravity::Suspicion, false);
        }
    }

    /// The application has asked how a command is doing, and it has failed.
    pub(crate) fn saw_failed_event(&self, call: &Call, status: i32) {
        let state = self.lock();
        let is_of_command =
            matches!(state.objects.detail(call.arguments[0]), Some(Detail::Command { .. }));
        let History { has_cancelled, has_failed_late, .. } = state.history;
        if is_of_command && state.flights.are_pending() && !has_cancelled && !has_failed_late {
            drop(state);
            // Drivers end events with numbers of their own, such as -1.
            let headline = format!("a command's event has ended with status {status}");
            self.failed_late(&headline, CallSite::capture(), 0, Gravity::Urgent);
        }
    }

    pub(crate) fn warn_of_fork(&self, function: &Function) {
        let message = format!("`{}` may hang or fail: {FORK}", function.name);
        let report = Report::new(Severity::Warning, USED_AFTER_FORK, message)
            .note("a child has none of the driver's threads, and no connection to a GPU")
            .help(FORK_HELP);
        self.tell(report, CallSite::capture(), Gravity::Urgent, false);
    }

    fn gravity(&self, state: &mut State, call: &Call) -> Gravity {
        match call.function.role {
            Role::Asks => return Gravity::Query,
            Role::Lists if call.status == CL_DEVICE_NOT_FOUND => return Gravity::Query,
            Role::Launches => {}
            _ => return Gravity::Attempt,
        }
        let kernel = state.objects.kernel(call.arguments[1]).cloned().unwrap_or_default();
        let sizes = |name| call.sizes(name).unwrap_or_default();
        let range = Range::new(sizes("global_work_size"), sizes("local_work_size"));
        let latest = self.record().map(|record| state.flights.latest(record)).unwrap_or_default();
        let earlier = latest.into_iter().filter(|(flight, _)| *flight.kernel == *kernel.name);
        let earlier = earlier.map(|(flight, program)| Attempt { program, range: flight.range });
        let attempt = Attempt { program: kernel.program, range };
        match state.probes.failed(&kernel.name, attempt, call.status, earlier) {
            true => Gravity::Attempt,
            false => Gravity::Launch(kernel.name.to_string()),
        }
    }

    /// For a call in which nothing is wrong: whether an earlier launch can have made it fail.
    fn is_late(&self, call: &Call) -> bool {
        let State { flights, history, .. } = &*self.lock();
        let may_be_running = flights.are_pending() && call.function.role.uses_a_queue();
        match call.status {
            NVIDIA_FAULT => flights.count > 0,
            // A driver may learn of the fault only after it has let a wait return.
            CL_INVALID_COMMAND_QUEUE => flights.count > 0,
            CL_OUT_OF_RESOURCES
                if matches!(call.function.role, Role::Reads | Role::Finishes | Role::Waits) =>
            {
                flights.count > 0
            }
            CL_OUT_OF_RESOURCES => may_be_running || history.has_failed_late,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
                may_be_running && !history.has_cancelled
            }
            _ => false,
        }
    }

    /// Reports a late failure. After the first, every call on the context may fail in the same way.
    fn failed_late(&self, headline: &str, site: CallSite, old_messages: u64, gravity: Gravity) {
        let Some(record) = self.record() else { return };
        let mut state = self.lock();
        let report = state.history.quote(late::failure(headline, &record.activity()), old_messages);
        let is_repeat = state.history.has_failed_late;
        let gravity = if is_repeat { Gravity::Attempt } else { gravity };
        state.history.has_failed_late |= gravity == Gravity::Urgent;
        drop(state);
        self.tell(report, site, gravity, is_repeat);
    }

    fn tell(&self, report: Report, site: CallSite, gravity: Gravity, is_consequence: bool) {
        let mut state = self.lock();
        if let Gravity::Launch(kernel) = &gravity {
            state.history.held_launches.insert(kernel.clone());
        }
        let (process, launches) = (std::process::id(), state.flights.count as u32);
        drop(state);
        let failure =
            Failure { process, launches, report, trace: site.trace(), gravity, is_consequence };
        self.send(&Event::Failed(Box::new(failure)));
    }
}

fn failure_report(headline: &str, status: i32, cause: Option<Cause>) -> Report {
    let report =
        |reason: &str| Report::new(Severity::Error, FAILED_CALL, format!("{headline}: {reason}"));
    match (cause, Status::of(status)) {
        (Some(Cause { status, message, notes, help, .. }), _) => {
            let advice = Status::of(status).map(|status| status.advice.to_owned());
            Report { notes, help: help.or(advice), ..report(&message) }
        }
        (None, Some(known)) => report(known.meaning)
            .note("that is what the status means in general; Clinic found no rule that this call breaks")
            .help(known.advice),
        (None, None) => report("the status is a vendor's own").help("look for it in the vendor's `cl_ext.h`"),
    }
}
