//! The reports of asynchronous copies.

use clinic_report::Place;

use super::Fault;
use crate::Catalogue;
use crate::codes::{ASYNC_COPY, MISALIGNED, OUT_OF_BOUNDS};
use crate::kind::Kind;
use crate::log::{Log, Record};

impl Catalogue {
    pub(super) fn bad_copy(&self, kernel: &str, record: &Record) -> Option<Fault> {
        let (own, first) = (record.offset as u64, record.extent);
        let (message, label, help) = match record.kind {
            Kind::BeforeWait => return self.use_before_wait(kernel, record),
            Kind::MissingWait => (
                "the kernel ends while this copy is pending".to_owned(),
                "nothing has waited for its event".to_owned(),
                "pass the event that it returns to `wait_group_events`",
            ),
            Kind::PartialWait => (
                format!("only {own} of a group's {first} work-items reach this wait"),
                "the others have returned or taken another branch".to_owned(),
                "every work-item of the group must wait for a copy",
            ),
            _ if own == first => (
                "the work-items of a group pass different arguments to this copy".to_owned(),
                "the work-item's arguments are not those of its group's first".to_owned(),
                "the group makes one copy together, so each work-item must name all of it",
            ),
            _ => (
                "only some work-items of a group reach this copy".to_owned(),
                format!("calls by the work-item: {own}; by its group's first: {first}"),
                "every work-item of the group must make the call, with the same arguments",
            ),
        };
        let mut fault =
            self.sites.get(record.site)?.fault(ASYNC_COPY, message, label, kernel, record);
        fault.report.help = Some(help.to_owned());
        Some(fault)
    }

    fn use_before_wait(&self, kernel: &str, record: &Record) -> Option<Fault> {
        let (site, object) = (self.sites.get(record.site)?, self.objects.get(record.object)?);
        let (copy, side) = copy_and_side(record);
        let message = format!(
            "{} at offset {} of {} before the wait for a copy {} it",
            site.action.noun(),
            record.offset,
            object.description,
            ["to", "from"][side],
        );
        let label = format!("the copy may still be {} this", ["writing", "reading"][side]);
        let mut fault = site.fault(ASYNC_COPY, message, label, kernel, record);
        fault.report.help =
            Some("only `wait_group_events` completes a copy; a barrier does not".to_owned());
        let copy = self.sites.get(copy as usize)?.report.place.clone();
        Some(Fault {
            object: Some(object.name.clone()).filter(|name| !name.is_empty()),
            offset: Some(record.offset),
            size: Some(record.size),
            other: copy.map(|place| Place { label: "the copy starts here".to_owned(), ..place }),
            ..fault
        })
    }

    /// A use before the wait also races with the copy, and may find memory unwritten. Takes such
    /// reports out of `faults`.
    pub(super) fn drop_echoes_of_copies(&self, log: &Log, faults: &mut Vec<Fault>) {
        let is_at = |site: usize, place: Option<&Place>| {
            let own = self.sites.get(site).and_then(|site| site.report.place.as_ref());
            own.zip(place).is_some_and(|(own, place)| {
                (&own.file, own.line, own.column) == (&place.file, place.line, place.column)
            })
        };
        for record in log.records.iter().filter(|record| record.kind == Kind::BeforeWait) {
            let (copy, side) = copy_and_side(record);
            let Some(pointer) = self.copies.get(&copy).map(|sites| sites[side] as usize) else {
                continue;
            };
            faults.retain(|Fault { report, other, .. }| {
                let (place, other) = (report.place.as_ref(), other.as_ref());
                let is_echo = is_at(pointer, place)
                    || is_at(pointer, other)
                    || (is_at(record.site, place) && other.is_none());
                !is_echo
                    || [ASYNC_COPY, OUT_OF_BOUNDS, MISALIGNED]
                        .iter()
                        .any(|it| report.code == it.name)
            });
        }
    }
}

/// The site of the pending copy, and 0 for its destination or 1 for its source.
fn copy_and_side(record: &Record) -> (u32, usize) {
    ((record.extent >> 1) as u32, (record.extent & 1) as usize)
}
