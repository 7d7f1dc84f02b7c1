//! How many bytes of each object a shadow cell can stand for.

use clinic_analysis::PointsToSet;
use clinic_analysis::program::alignment_of;
use clinic_sema::Id;
use clinic_sema::tree::Variable;
use rustc_hash::FxHashMap;

use super::is_shared;
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::records::{Record, UnitRecords};

/// A write's value is hashed in registers, which hold 16 bytes.
const LARGEST: u32 = 4;

/// For each object that is written, the logarithm of the size that all its writes are made of.
/// A shadow cell for that many bytes is then as exact as one for each byte.
#[derive(Default)]
pub(super) struct Granules {
    known: FxHashMap<Id<Variable>, u32>,
    /// The same for the writes through pointers that could point to any object.
    open: Option<u32>,
}

impl Granules {
    pub(super) fn new(facts: &Facts, records: &UnitRecords) -> Self {
        let mut granules = Self::default();
        for record in records.all() {
            for access in record.accesses() {
                if access.action != Action::Read && is_shared(facts, access) {
                    let alignment = access.layout.alignment.min(access.least_alignment());
                    let ends = access.bytes.iter().map(|run| alignment_of(run.end));
                    granules.add(&access.points_to, ends.fold(alignment, u32::min));
                }
            }
            // A function of another unit may write single bytes.
            if let Record::Call { callee, pointers, .. } = record
                && facts.program.function(*callee).body.is_none()
            {
                for pointer in pointers.iter().filter(|it| !it.pointee.is_read_only()) {
                    granules.add(&facts.points_to.of_pointer(pointer.expr), 1);
                }
            }
        }
        granules
    }

    fn add(&mut self, points_to: &PointsToSet, bytes: u32) {
        let shift = bytes.ilog2().min(LARGEST);
        for &object in &points_to.objects {
            let known = self.known.entry(object).or_insert(shift);
            *known = shift.min(*known);
        }
        self.open = self.open.into_iter().chain(points_to.is_unknown.then_some(shift)).min();
    }

    pub(super) fn of(&self, object: Id<Variable>) -> Option<u32> {
        self.known.get(&object).copied().into_iter().chain(self.open).min()
    }
}
