//! Uses of memory that its flags forbid. Drivers check those that concern the host's commands, but
//! not what a kernel does, nor what the host does to a mapping.

use std::sync::Mutex;

use clinic_analysis::footprint::{Evidence, Mode};
use clinic_host::{
    Action, Call, CallContext, Command, Launch, Launcher, Reply, Result, Storage, Tool, Topics,
    lock,
};
use clinic_instrument::codes::ACCESS_FLAGS;
use clinic_protocol::HostFinding;
use opencl_sys::{CL_MAP_READ, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};

use super::digest::{Change, Digest};
use super::kernels::{Launched, Operand};
use super::placement::Placement;
use super::region::Region;
use super::reporter::{Origin, Reporter, not_judged};

const MOST_MAPPINGS: usize = 64;

struct Restriction {
    flag: u64,
    name: &'static str,
    verb: &'static str,
    forbids: fn(Mode) -> bool,
}

const RESTRICTIONS: [Restriction; 2] = [
    Restriction {
        flag: CL_MEM_READ_ONLY,
        name: "CL_MEM_READ_ONLY",
        verb: "writes",
        forbids: |mode| mode.writes,
    },
    Restriction {
        flag: CL_MEM_WRITE_ONLY,
        name: "CL_MEM_WRITE_ONLY",
        verb: "reads",
        forbids: |mode| mode.reads,
    },
];

struct AccessFlags {
    reporter: Reporter,
    /// The mappings for reading that no command can have changed.
    mappings: Mutex<Vec<(Origin, Digest)>>,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let reporter = Reporter::new(launcher, &ACCESS_FLAGS);
    let tool = AccessFlags { reporter, mappings: Mutex::default() };
    launcher.settings().host_checks.access_flags.then(|| Box::new(tool) as _)
}

impl Tool for AccessFlags {
    fn topics(&self) -> Topics {
        Topics::QUEUES
            | Topics::MEMORY
            | Topics::PROGRAMS
            | Topics::ARGUMENTS
            | Topics::LAUNCHES
            | Topics::TRANSFERS
    }

    fn admit(&self, _: &CallContext, call: &Call) -> Result<()> {
        match call {
            Call::Enqueue(Command { action: Action::Map { flags: CL_MAP_READ, .. }, .. }) => {}
            Call::Enqueue(_) | Call::OtherCommand { .. } | Call::Release(_) | Call::Free { .. } => {
                self.check_mappings();
            }
            _ => {}
        }
        Ok(())
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        match (call, result) {
            (Call::Build { request, .. }, _) => {
                cx.model.get(request.program).inspect(|program| Launched::forget(program));
            }
            (Call::Enqueue(command), Ok(Reply::Enqueued(enqueued))) => {
                self.reporter.look();
                match command.action {
                    Action::Launch(ref launch) => self.check_launch(cx, command, launch),
                    Action::Map { at, size: [size, ..], flags: CL_MAP_READ }
                        if command.is_blocking && matches!(at.storage, Storage::Buffer(_)) =>
                    {
                        let bytes = enqueued.mapping..enqueued.mapping.saturating_add(size);
                        let digest = Region::linear(bytes).and_then(Digest::of);
                        let mut mappings = lock(&self.mappings);
                        if mappings.len() < MOST_MAPPINGS {
                            mappings.extend(digest.map(|digest| (Origin::of(cx), digest)));
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

impl AccessFlags {
    fn check_launch(&self, cx: &CallContext, command: &Command, launch: &Launch) {
        let is_restricted = |(_, argument)| {
            let flags = Placement::of_argument(cx, argument).map_or(0, |it| it.flags);
            RESTRICTIONS.iter().any(|it| flags & it.flag != 0)
        };
        let arguments = cx.arguments(&cx.kernel(launch.kernel));
        if launch.range.is_empty() || !arguments.iter().any(is_restricted) {
            return;
        }
        let launched = Launched::new(cx, command.queue, launch);
        for operand in &launched.operands {
            let restrictions = RESTRICTIONS.iter();
            for restriction in restrictions.filter(|it| operand.placement.flags & it.flag != 0) {
                if (restriction.forbids)(operand.mode) {
                    self.judge(Origin::of(cx), &launched, operand, restriction);
                }
            }
        }
    }

    fn judge(&self, origin: Origin, launched: &Launched, operand: &Operand, rule: &Restriction) {
        let (kernel, Restriction { name: flag, verb, .. }) = (&launched.kernel, rule);
        let key = (origin, kernel, operand.parameter, flag);
        let (fault, doubt) = ((key, true), (key, false));
        if self.reporter.has(fault) || !self.reporter.is_worth_a_try(doubt) {
            return;
        }
        let parameter = launched.name_of(operand);
        let finding = |report| HostFinding {
            object: Some(parameter.clone()),
            ..HostFinding::new(report, [origin.cite(Some(kernel), format!("launches `{kernel}`"))])
        };
        match launched.find(operand, rule.forbids) {
            Evidence::Shown(access) => {
                let message = format!(
                    "the kernel `{kernel}` {verb} `{parameter}`, which was created with `{flag}`"
                );
                let mut report = (self.reporter.fault(message))
                    .note("the result is undefined, though many drivers ignore the flag")
                    .help("create it with `CL_MEM_READ_WRITE`");
                report.place = access.place();
                self.reporter.withdraw(doubt);
                self.reporter.update(fault, finding(report));
            }
            Evidence::Open => self.reporter.doubt(doubt, || {
                let message = format!(
                    "not judged: whether `{kernel}` {verb} `{parameter}`, which has `{flag}`"
                );
                finding(not_judged(message).note(launched.doubt()))
            }),
            Evidence::Absent => {}
        }
    }

    /// Any command may rightly change a mapping's bytes, or take them away, so this comes before it.
    fn check_mappings(&self) {
        for (origin, digest) in lock(&self.mappings).drain(..) {
            if let Some(Change::Written) = digest.change() {
                self.reporter.once(origin, || {
                    let message =
                        "the host writes to memory that it mapped with `CL_MAP_READ` alone";
                    let report = (self.reporter.fault(message.to_owned()))
                        .note("a device with memory of its own never gets the change")
                        .help("map it with `CL_MAP_READ | CL_MAP_WRITE`");
                    HostFinding::new(report, [origin.cite(None, "maps it")])
                });
            }
        }
    }
}
