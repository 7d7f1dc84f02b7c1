//! The reports of hazards.

use clinic_instrument::codes::HAZARD;
use clinic_protocol::{CitedCall, HostFinding};
use clinic_report::{Report, Severity};

use super::super::kernels::{Access, Launched, verb};
use super::super::reporter::{Origin, not_judged};
use super::super::snapshot::Change;
use super::uses::{Conflict, Use, User, Way};

/// Why two uses must not conflict.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Relation {
    Unordered,
    /// The earlier is a mapping that is still open.
    Mapped,
}

fn fault(message: String) -> Report {
    Report::new(Severity::Error, HAZARD, message)
}

/// For what is a fault only if the program does something that Clinic does not see.
fn warning(message: String) -> Report {
    Report::new(Severity::Warning, HAZARD, message)
}

impl User {
    fn subject(&self) -> String {
        match self.kernel() {
            Some(kernel) => format!("the kernel `{kernel}`"),
            None => format!("`{}`", self.origin.function),
        }
    }
}

impl Use {
    fn verb(&self, access: Option<&Access>) -> &'static str {
        match self.way {
            Way::Map => "maps",
            Way::Unmap => "unmaps",
            Way::Free => "frees",
            _ if self.user.queue.is_none() && self.mode.writes => "frees",
            _ => access.map_or(verb(self.mode), Access::verb),
        }
    }

    fn cite(&self) -> CitedCall {
        let role = match self.user.kernel() {
            Some(kernel) => format!("launches `{kernel}`"),
            None => format!("{} it", self.verb(None)),
        };
        self.user.origin.cite(self.user.kernel(), role)
    }

    fn noun(&self) -> &'static str {
        match &self.placement {
            it if it.image.is_some() => "an image",
            it if it.owner.is_none() => "host memory",
            it if it.is_shared() => "shared memory",
            _ => "a buffer",
        }
    }

    /// For memory that needs a map: what it is, and the function that maps it.
    fn cached_noun(&self) -> (&'static str, &'static str) {
        match self.placement.is_shared() {
            true => ("coarse-grained shared memory", "clEnqueueSVMMap"),
            false => ("a buffer with `CL_MEM_USE_HOST_PTR`", "clEnqueueMapBuffer"),
        }
    }
}

pub(super) fn conflict(
    later: &Use,
    earlier: &Use,
    relation: Relation,
    proof: Conflict,
) -> HostFinding {
    let is_sure = proof.is_sure();
    let Conflict { bytes, accesses: [own, others] } = proof;
    let (this, that) = (later.user.subject(), earlier.user.subject());
    let (does, did, noun) = (later.verb(own.as_ref()), earlier.verb(others.as_ref()), later.noun());
    let mut report = match (relation, later.user.queue) {
        (Relation::Mapped, _) => {
            let purpose = if earlier.mode.writes { "writing" } else { "reading" };
            fault(format!("{this} {does} {noun} that is still mapped for {purpose}"))
                .help("enqueue the unmap first, and have this command come after it")
        }
        (_, None) => fault(format!(
            "{this} {does} {noun} before the program has waited for {that}, which {did} it"
        ))
        .help("first wait for that command's event, or call `clFinish` on its queue"),
        (_, queue) => {
            let report = fault(format!(
                "{this} {does} {noun} that {that} {did}, with no order between them"
            ));
            match queue == earlier.user.queue {
                true => report
                    .note("their queue is out of order")
                    .help("put the earlier command's event in the later one's wait list, or a barrier between them"),
                false => report
                    .note("they are in different queues, and nothing makes one wait for the other")
                    .help("put the earlier command's event in the later one's wait list, or call `clFinish` between them"),
            }
        }
    };
    let placement = &later.placement;
    if placement.image.is_none() && !placement.owner.is_none() {
        let [first, last] =
            [bytes.start, bytes.end - 1].map(|it| it.saturating_sub(placement.base));
        report.notes.insert(0, format!("they meet within its bytes {first} to {last}"));
    }
    if !is_sure {
        report.severity = Severity::Warning;
        report.notes.push("whether they meet depends on the kernel's data".to_owned());
    }
    let accesses = [own, others].into_iter().flatten();
    let (parameters, places): (Vec<_>, Vec<_>) =
        accesses.map(|it| (it.parameter.clone(), it.place())).unzip();
    report.related = places.into_iter().flatten().collect();
    let object = parameters.into_iter().next();
    HostFinding { object, ..HostFinding::new(report, [later.cite(), earlier.cite()]) }
}

/// `unseen` is a function whose commands may order the two.
pub(super) fn doubt(
    later: &Use,
    earlier: &Use,
    relation: Relation,
    unseen: Option<&str>,
) -> HostFinding {
    let (this, that) = (later.user.subject(), earlier.user.subject());
    let mut report = not_judged(match relation {
        Relation::Mapped => format!("not judged: whether {this} uses bytes that are still mapped"),
        Relation::Unordered => format!(
            "not judged: whether {this} and {that}, which have no order between them, use the same bytes of {}",
            later.noun()
        ),
    });
    report.notes = match unseen {
        Some(function) => {
            vec![format!("the program may call `{function}`, whose commands Clinic does not see")]
        }
        None => {
            [later, earlier].iter().flat_map(|it| &it.user.launched).map(Launched::doubt).collect()
        }
    };
    report.notes.dedup();
    HostFinding::new(report, [later.cite(), earlier.cite()])
}

pub(super) fn limit(what: &str) -> HostFinding {
    HostFinding::new(not_judged(format!("not judged: the order of {what}")), [])
}

/// `cause` names what else could change the source.
pub(super) fn unwatched(transfer: Origin, cause: &str) -> HostFinding {
    let function = transfer.function;
    let message = format!(
        "not judged: whether the host changes the source of a non-blocking `{function}` too early"
    );
    let report = not_judged(message).note(format!("{cause} may write the host's memory too"));
    HostFinding::new(report, [transfer.cite(None, "reads it")])
}

/// `noticed` is the call at which it was, unless that was a callback.
pub(super) fn reuse(transfer: Origin, change: Change, noticed: Option<Origin>) -> HostFinding {
    let (function, did) = (transfer.function, verb_of(change));
    let report = fault(format!(
        "the host {did} the source of a non-blocking `{function}` before it has waited for the transfer"
    ))
    .note("the driver may read the memory at any time until the command has ended")
    .help("wait for the command's event first, make the call blocking, or give each transfer memory of its own");
    let noticed = noticed.map(|origin| origin.cite(None, "comes after the change"));
    let calls = [transfer.cite(None, "starts the transfer")].into_iter().chain(noticed);
    HostFinding::new(report, Vec::from_iter(calls))
}

pub(super) fn never_awaited(transfer: Origin) -> HostFinding {
    let message =
        format!("the program ends without waiting for a non-blocking `{}`", transfer.function);
    let report = warning(message)
        .note(
            "if it has used the memory that the command writes, it may have seen the old contents",
        )
        .help("make the call blocking, or wait for the command's event before using the memory");
    HostFinding::new(report, [transfer.cite(None, "starts the transfer")])
}

pub(super) fn overwritten(earlier: Origin, later: Origin) -> HostFinding {
    let (this, that) = (later.function, earlier.function);
    let report = warning(format!(
        "`{this}` overwrites the target of a non-blocking `{that}` before the program has waited for that transfer"
    ))
    .note("if the program has used that memory in between, it may have seen the data of either, or of neither")
    .help("wait for each transfer before using its data, or give each one memory of its own");
    let calls =
        [earlier.cite(None, "starts the transfer"), later.cite(None, "overwrites its data")];
    HostFinding::new(report, calls)
}

pub(super) fn unmapped_early(map: Origin, unmap: Origin) -> HostFinding {
    let function = map.function;
    let report = warning(format!(
        "the program unmaps a non-blocking `{function}` that it has not waited for"
    ))
    .note("if it has used the mapping, it did so before the mapping was ready")
    .help("make the map blocking, or wait for its event before using the memory");
    HostFinding::new(report, [map.cite(None, "maps it"), unmap.cite(None, "unmaps it")])
}

pub(super) fn stale(
    reader: &Use,
    access: Option<Access>,
    change: Change,
    handover: Origin,
) -> HostFinding {
    let (this, (noun, map)) = (reader.user.subject(), reader.cached_noun());
    let mut report = match change {
        Change::Written(_) => {
            fault(format!("{this} reads {noun} that the host has changed without mapping it"))
                .note("a device with memory of its own may still have the old contents")
                .help(format!("call `{map}` before the change, and unmap the memory after it"))
        }
        Change::Freed => fault(format!("{this} uses {noun} that the host has freed")).help(
            "keep the memory until the buffer has gone, or create the buffer with `CL_MEM_COPY_HOST_PTR`",
        ),
    };
    report.related.extend(access.as_ref().and_then(Access::place));
    let calls = [reader.cite(), handover.cite(None, "gives it to the device")];
    HostFinding { object: access.map(|it| it.parameter), ..HostFinding::new(report, calls) }
}

pub(super) fn taken_back(
    reader: &Use,
    access: Option<Access>,
    change: Change,
    release: Origin,
) -> HostFinding {
    let (this, did) = (reader.user.subject(), verb_of(change));
    let mut report = fault(format!(
        "the host {did} the memory under a released buffer before it has waited for {this}, which reads that memory"
    ))
    .note("a buffer with `CL_MEM_USE_HOST_PTR` lives on until its commands have ended")
    .help("wait for the command first, or take the memory back in a callback of `clSetMemObjectDestructorCallback`");
    report.related.extend(access.as_ref().and_then(Access::place));
    let calls = [reader.cite(), release.cite(None, "releases the buffer")];
    HostFinding { object: access.map(|it| it.parameter), ..HostFinding::new(report, calls) }
}

fn verb_of(change: Change) -> &'static str {
    match change {
        Change::Written(_) => "changes",
        Change::Freed => "frees",
    }
}

pub(super) fn unfetched(write: &Use, access: &Access) -> HostFinding {
    let (this, (noun, map)) = (write.user.subject(), write.cached_noun());
    let mut report = warning(format!(
        "{this} writes {noun}, and the program ends without mapping or reading it"
    ))
    .note("on a device with memory of its own, the host may still have the old contents")
    .help(format!("call `{map}` before using the results"));
    report.related.extend(access.place());
    HostFinding {
        object: Some(access.parameter.clone()),
        is_provisional: true,
        ..launch(&write.user, report)
    }
}

pub(super) fn same_image(user: &User, read: &Access, write: &Access) -> HostFinding {
    let (source, target) = (&read.parameter, &write.parameter);
    let mut report =
        fault(format!("{} has one image as both `{source}` and `{target}`", user.subject()))
            .note(
                "reads of an image are cached, so they may or may not see the launch's own writes",
            )
            .help("write to a second image, and swap the two between launches");
    report.related = [read, write].into_iter().filter_map(Access::place).collect();
    HostFinding { object: Some(target.clone()), ..launch(user, report) }
}

pub(super) fn same_image_doubt(user: &User, launched: &Launched) -> HostFinding {
    let message = format!(
        "not judged: whether {} both reads and writes an image that it is given twice",
        user.subject()
    );
    launch(user, not_judged(message).note(launched.doubt()))
}

fn launch(user: &User, report: Report) -> HostFinding {
    let role = format!("launches `{}`", user.kernel().unwrap_or_default());
    HostFinding::new(report, [user.origin.cite(user.kernel(), role)])
}
