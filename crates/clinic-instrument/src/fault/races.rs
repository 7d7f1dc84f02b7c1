//! The reports of races, and of exchanges in lock-step.

use clinic_report::{Place, Severity};
use clinic_sema::types::Space;

use super::{Fault, LOCK_STEP};
use crate::Catalogue;
use crate::codes::RACE;
use crate::lines::line_of;
use crate::log::{Log, Record};

impl Catalogue {
    /// A note if the kernel has an atomic that may order the conflicting accesses. A lock in global
    /// memory is not assumed to guard local memory.
    pub(super) fn doubt(&self, kernel: &str, record: &Record) -> Option<String> {
        let site = self.sites.get(record.site)?;
        let mut handovers = self.kernel(kernel)?.handovers.iter();
        let handover =
            handovers.find(|it| (it.space, site.space) != (Space::Global, Space::Local))?;
        Some(format!(
            "the {} at {} is a race unless the atomic at {} orders it, which Clinic cannot tell",
            site.action.noun(),
            line_of(&site.report),
            handover.line
        ))
    }

    /// Either access may have come second. The report stands at the one that is later in the source.
    pub(super) fn race(&self, kernel: &str, record: &Record, log: &Log) -> Option<Fault> {
        let [own_item, other_item, group_shift] = record.item;
        let mut own = (self.sites.get(record.site)?, own_item);
        let ranked = record.other_rank.checked_sub(1).and_then(|rank| self.ranked.get(rank));
        // A cell names one access of many, which need not be the one that conflicts.
        let mut other = ranked
            .map(|&site| (&self.sites[site as usize], other_item))
            .filter(|(site, _)| site.action != own.0.action || site.action.is_plain_write());
        if let Some(other) = other.as_mut().filter(|(site, _)| site.position() > own.0.position()) {
            std::mem::swap(&mut own, other);
        }
        let is_certain = own_item != other_item;
        let who = |item: u64| match log.global_id(item, group_shift) {
            _ if !is_certain => "a work-item".to_owned(),
            Some([x, y, z]) => format!("work-item ({x}, {y}, {z})"),
            None => "an asynchronous copy".to_owned(),
        };
        let object = self.objects.get(record.object)?;
        let place = match own.0.image {
            Some(_) => {
                let (x, y, z) = (
                    record.offset % (1 << 28),
                    (record.offset >> 28) % (1 << 20),
                    record.offset >> 48,
                );
                format!("pixel ({x}, {y}, {z})")
            }
            None => format!("offset {}", record.offset),
        };
        let message = format!(
            "{} at {place} of {} races with {}",
            own.0.action.noun(),
            object.description,
            other.map_or("another access".to_owned(), |(site, _)| format!(
                "another work-item's {}",
                site.action.noun()
            )),
        );
        let label = format!("{} by {}", own.0.action.noun(), who(own.1));
        let mut fault = own.0.fault(RACE, message, label, kernel, record);
        fault.report.help = Some(if own_item >> group_shift == other_item >> group_shift {
            "put a barrier, with the fence for this memory, between the two".to_owned()
        } else {
            "no barrier orders different work-groups; use atomics, or two launches".to_owned()
        });
        Some(Fault {
            work_item: log.global_id(own.1, group_shift),
            object: Some(object.name.clone()),
            offset: own.0.image.is_none().then_some(record.offset),
            size: own.0.image.is_none().then_some(own.0.size),
            other: other.and_then(|(site, item)| {
                let label = format!("{} by {}", site.action.noun(), who(item));
                Some(Place { label, ..site.report.place.clone()? })
            }),
            ..fault
        })
    }
}

impl Fault {
    /// Turns the report of a race into a `lock-step` warning, for two lanes of one warp.
    pub(super) fn into_exchange(mut self) -> Self {
        let report = &mut self.report;
        (report.code, report.severity) = (LOCK_STEP.to_owned(), Severity::Warning);
        report.message = format!(
            "the kernel `{}` passes data between the lanes of a warp with no barrier",
            self.kernel
        );
        report.related.extend(self.other.clone());
        report.notes.push("lock-step keeps this order, and other devices may not; further such exchanges in this kernel are not shown".to_owned());
        self
    }
}
