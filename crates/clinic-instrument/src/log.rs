//! The buffer in which a kernel records its faults. `runtime/log.cl` has the layout.

use std::ops::Range;

use crate::kind::{KIND_BITS, Kind};
use crate::{Catalogue, Fault};

pub(crate) const RECORDS: usize = 512;
const HEADER_WORDS: usize = 13;
const RECORD_WORDS: usize = 8;

/// The bytes of a log, which must all be 0 before its first launch.
pub const LOG_SIZE: usize = 8 * (HEADER_WORDS + RECORDS * RECORD_WORDS);

/// What the first bytes of a log say.
#[derive(Clone, Copy)]
pub struct Header {
    /// How many launches with this log have begun to run, modulo 2³².
    pub runs: u32,
    /// The log holds no record and no flag, so it can be reused.
    pub is_clean: bool,
}

impl Header {
    pub const SIZE: usize = 24;
    /// The bytes after it, which a launch may change in a log that stays clean.
    pub const GEOMETRY: Range<usize> = Self::SIZE..Self::SIZE + 9 * 8;

    pub fn read(bytes: &[u8; Self::SIZE]) -> Self {
        Self { runs: half_word(bytes, 0) as u32, is_clean: bytes[4..].iter().all(|&it| it == 0) }
    }
}

impl Catalogue {
    /// The faults in the mirror of a log of `kernel`, each with a count of 0.
    pub fn sightings(&self, kernel: &str, mirror: &[u8; LOG_SIZE]) -> Vec<Fault> {
        let mut log = Log::read(mirror);
        // The work-items of a race cannot be named until the first work-item has published the
        // geometry.
        if log.geometry[0].contains(&0) {
            log.records.retain(|record| !matches!(record.kind, Kind::Race | Kind::LockStep));
        }
        self.findings_in(kernel, log).faults
    }
}

pub(crate) struct Log {
    pub(crate) is_full: bool,
    /// Races were looked for only up to so many barriers.
    pub(crate) barrier_limit: Option<usize>,
    /// A site at which a pointer's object was not known.
    pub(crate) unbounded: Option<usize>,
    /// The size of a group, the number of groups and the global offset, if races were looked for.
    geometry: [[u64; 3]; 3],
    pub(crate) records: Vec<Record>,
}

pub(crate) struct Record {
    pub(crate) site: usize,
    pub(crate) kind: Kind,
    pub(crate) count: u64,
    pub(crate) object: usize,
    pub(crate) other_rank: usize,
    pub(crate) offset: i64,
    pub(crate) extent: u64,
    pub(crate) size: u64,
    /// A global id; for a race, the two items' numbers and the shift that gives their groups.
    pub(crate) item: [u64; 3],
}

fn word(bytes: &[u8], index: usize) -> u64 {
    u64::from_ne_bytes(bytes.as_chunks().0[index])
}

fn half_word(bytes: &[u8], index: usize) -> usize {
    u32::from_ne_bytes(bytes.as_chunks().0[index]) as usize
}

fn triple(bytes: &[u8], first: usize) -> [u64; 3] {
    [0, 1, 2].map(|axis| word(bytes, first + axis))
}

impl Log {
    pub(crate) fn read(bytes: &[u8; LOG_SIZE]) -> Self {
        let records = bytes[8 * HEADER_WORDS..].chunks(8 * RECORD_WORDS).filter_map(Record::read);
        let mut records: Vec<_> = records.collect();
        records.sort_by_key(|record| record.site);
        Self {
            is_full: half_word(bytes, 2) != 0,
            barrier_limit: Some(half_word(bytes, 3)).filter(|&limit| limit != 0),
            unbounded: half_word(bytes, 4).checked_sub(1),
            geometry: [3, 6, 9].map(|first| triple(bytes, first)),
            records,
        }
    }

    /// The global id of an item in a race. `None` for the number of an asynchronous copy.
    pub(crate) fn global_id(&self, item: u64, group_shift: u64) -> Option<[u64; 3]> {
        let [sizes, groups, origin] = self.geometry;
        let mut group = item.checked_shr(group_shift as u32)?;
        let mut member = item - (group << group_shift);
        let mut id = origin;
        for axis in 0..3 {
            id[axis] += group.checked_rem(groups[axis])? * sizes[axis];
            id[axis] += member.checked_rem(sizes[axis])?;
            (group, member) = (group / groups[axis], member / sizes[axis]);
        }
        (member == 0).then_some(id)
    }
}

impl Record {
    fn read(bytes: &[u8]) -> Option<Self> {
        let key = half_word(bytes, 0);
        Some(Self {
            site: key >> KIND_BITS,
            kind: Kind::with_number(key % (1 << KIND_BITS))?,
            count: half_word(bytes, 1) as u64,
            object: half_word(bytes, 2),
            other_rank: half_word(bytes, 3),
            offset: word(bytes, 2) as i64,
            extent: word(bytes, 3),
            size: word(bytes, 4),
            item: triple(bytes, 5),
        })
    }
}
