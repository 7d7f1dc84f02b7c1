//! The reports of uses of memory that nothing has written.

use clinic_report::Place;

use super::{Fault, bytes};
use crate::Catalogue;
use crate::codes::UNWRITTEN;
use crate::kind::Kind;
use crate::log::{Log, Record};

impl Catalogue {
    /// The report stands at the read of the unwritten memory, and shows the use. In a record,
    /// `extent` is the site of the use, and `size` says that the memory held garbage from elsewhere.
    pub(super) fn unwritten(&self, kernel: &str, record: &Record, log: &Log) -> Option<Fault> {
        // If the object also has a race or a use before a wait, the read merely came too early, and
        // that is the fault to report.
        let is_early =
            |other: &Record| other.kind.is_about_order() && other.object == record.object;
        if log.records.iter().any(is_early) {
            return None;
        }
        let origin = origin(record, log);
        let (site, object) = (self.sites.get(origin.site)?, self.objects.get(origin.object)?);
        let state = match origin.size {
            0 => "which nothing has written",
            _ => "which holds a value from memory that nothing has written",
        };
        let (noun, size, offset) = (site.action.noun(), bytes(site.size), origin.offset);
        let message =
            format!("{noun} of {size} at offset {offset} of {}, {state}", object.description);
        let used = self.sites.get(record.extent as usize)?.report.place.clone();
        let line = |place: &Place| (place.file.clone(), place.line);
        let used = used.filter(|used| Some(line(used)) != site.report.place.as_ref().map(line));
        Some(Fault {
            object: Some(object.name.clone()),
            offset: Some(offset),
            size: Some(site.size),
            other: used.map(|used| Place { label: "the value is used here".to_owned(), ..used }),
            ..site.fault(UNWRITTEN, message, "its value is undefined".to_owned(), kernel, record)
        })
    }

    /// Reports a use of garbage whose origin the work-item no longer remembers.
    pub(super) fn garbage(&self, kernel: &str, record: &Record) -> Option<Fault> {
        let message = "use of a value from memory that nothing has written".to_owned();
        let label = "the value is used here".to_owned();
        Some(self.sites.get(record.site)?.fault(UNWRITTEN, message, label, kernel, record))
    }
}

/// The read that `record`'s garbage came from, if only one has put any in that local memory.
fn origin<'l>(record: &'l Record, log: &'l Log) -> &'l Record {
    let mut sources = log.records.iter().filter(|it| {
        it.kind == Kind::GarbageShared && it.size == 0 && it.extent == record.object as u64
    });
    match (sources.next(), sources.next()) {
        (Some(only), None) if record.size != 0 => only,
        _ => record,
    }
}
