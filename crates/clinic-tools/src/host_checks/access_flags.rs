//! Uses of memory that its flags forbid. Drivers check those that concern the host's commands, but
//! not what a kernel does, nor what the host does to a mapping.

use std::sync::Mutex;

use clinic_analysis::footprint::{Certainty, Evidence, Mode};
use clinic_host::{
    Action, Call, CallContext, Command, Launch, Launcher, Object, Reply, Result, Storage, Tool,
    Topics, lock,
};
use clinic_instrument::codes::ACCESS_FLAGS;
use clinic_protocol::HostFinding;
use clinic_report::Severity;
use opencl_sys::{CL_MAP_READ, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};

use super::kernels::{Launched, Operand};
use super::placement::{Placement, Space};
use super::region::Region;
use super::reporter::{Origin, Reporter, not_judged};
use super::snapshot::{Change, Snapshot};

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
    mappings: Mutex<Vec<Mapping>>,
}

struct Mapping {
    map: Origin,
    space: Space,
    snapshot: Snapshot,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let reporter = Reporter::new(launcher, ACCESS_FLAGS);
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

    fn admit(&self, cx: &CallContext, call: &Call) -> Result<()> {
        if lock(&self.mappings).is_empty() {
            return Ok(());
        }
        let object = match *call {
            Call::Enqueue(command) => match command.action {
                Action::Map { flags: CL_MAP_READ, .. } => return Ok(()),
                Action::Map { at, .. } => at.memory(),
                Action::Unmap { memory, .. } => memory,
                _ => None,
            },
            Call::Release(Object::Memory(_) | Object::Context(_))
            | Call::OtherCommand { .. }
            | Call::Free { .. } => None,
            _ => return Ok(()),
        };
        let space = object.and_then(|id| Placement::of_memory(cx, id)).map(|it| it.space);
        self.check_mappings(space.filter(|&it| it != Space::Host));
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
                        if command.is_blocking && lock(&self.mappings).len() < MOST_MAPPINGS =>
                    {
                        let mapping = Mapping::new(cx, at.storage, enqueued.mapping, size);
                        lock(&self.mappings).extend(mapping);
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

impl Mapping {
    /// `given` is the address that a buffer has been mapped to.
    fn new(cx: &CallContext, storage: Storage, given: usize, size: usize) -> Option<Self> {
        let placement = Placement::of_storage(cx, storage)?;
        let address = match storage {
            Storage::Buffer(_) => given,
            Storage::Address(address) if placement.needs_map => address,
            _ => return None,
        };
        let snapshot = Snapshot::of(Region::linear(address..address.saturating_add(size))?)?;
        Some(Self { map: Origin::of(cx), space: placement.space, snapshot })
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
        if !launched.has_source() {
            let kernel = &launched.kernel;
            return self.reporter.once(kernel, || {
                let message =
                    format!("not judged: whether `{kernel}` keeps to the flags of its arguments");
                let call = Origin::of(cx).cite(Some(kernel), format!("launches `{kernel}`"));
                HostFinding::new(not_judged(message).note(launched.doubt()), [call])
            });
        }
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
        let (kernel, &Restriction { name: flag, verb, .. }) = (&launched.kernel, rule);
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
        let evidence = match launched.find(operand, rule.forbids, Certainty::Sure) {
            Evidence::Open => launched.find(operand, rule.forbids, Certainty::Conditional),
            decided => decided,
        };
        match evidence {
            Evidence::Shown(access) => {
                let verb = if access.is_sure { verb } else { access.verb() };
                let message = format!(
                    "the kernel `{kernel}` {verb} `{parameter}`, which was created with `{flag}`"
                );
                let mut report = (self.reporter.fault(message))
                    .note("the result is undefined, though many drivers ignore the flag")
                    .help("create it with `CL_MEM_READ_WRITE`");
                report.place = access.place();
                if access.is_sure {
                    self.reporter.withdraw(doubt);
                    self.reporter.update(fault, finding(report));
                } else {
                    report.severity = Severity::Warning;
                    self.reporter.doubt(doubt, || {
                        finding(report.note("whether it does depends on its data"))
                    });
                }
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

    /// Checks that the host has not written to its read-only mappings. This runs before a call that may itself
    /// change or free their bytes. For a map or an unmap, `only` is the one space that it affects.
    fn check_mappings(&self, only: Option<Space>) {
        let is_due = |it: &mut Mapping| only.is_none_or(|space| space == it.space);
        for Mapping { map: origin, snapshot, .. } in lock(&self.mappings).extract_if(.., is_due) {
            if let Some(Change::Written(_)) = snapshot.change() {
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
