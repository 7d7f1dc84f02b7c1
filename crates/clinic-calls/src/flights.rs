//! The latest launches of a process, and which of them are not known to have ended.
//!
//! A kernel on a CPU can take its process down. So the record is a file that the process maps: writing
//! costs no system call, and the launcher can read it after a crash. A process that exits with
//! nothing in flight and no failed call removes its file.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, fs};

use crate::call::as_text;
use crate::{FUNCTIONS, Function, MOST_PARAMETERS};

const FILE_PREFIX: &str = "flights-";
const SLOTS: usize = 32;

// The file is a header and then the slots, in `u64`.
const CURRENT_CALL: usize = 0;
const LAUNCHES: usize = 1;
/// 0, 1 or [`REMOVED`].
const HAS_EXITED: usize = 2;
const REMOVED: u64 = 2;
/// The arguments of the current call.
const ARGUMENTS: usize = 3;
const HEADER: usize = ARGUMENTS + MOST_PARAMETERS;
const STATE: usize = 0;
const IS_ON_CPU: usize = 1;
const GLOBAL: usize = 2;
const LOCAL: usize = 5;
const NAME: usize = 8;
const SLOT: usize = 25;
/// The slot of a launch that the driver has been handed. It may crash before the call returns.
const ENTERING: usize = SLOTS;
const WORDS: usize = HEADER + (SLOTS + 1) * SLOT;

const PENDING: u64 = 1;
const ENDED: u64 = 2;

/// The sizes of a launch. Those that it lacks are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Range {
    pub global: [u64; 3],
    pub local: [u64; 3],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flight {
    pub kernel: String,
    pub range: Range,
    pub is_on_cpu: bool,
    pub is_pending: bool,
}

/// What a process was doing.
#[derive(Debug)]
pub struct Activity {
    pub process: u32,
    /// How many launches it has made. The number wraps.
    pub launches: u32,
    /// Whether it got to its exit handlers.
    pub has_exited: bool,
    /// The call that one of its threads was in.
    pub call: Option<&'static Function>,
    /// The arguments of that call.
    pub arguments: Vec<u64>,
    /// The latest is first.
    pub flights: Vec<Flight>,
}

impl Range {
    pub(crate) fn new(
        global: impl IntoIterator<Item = u64>,
        local: impl IntoIterator<Item = u64>,
    ) -> Self {
        let mut range = Self::default();
        range.global.iter_mut().zip(global).for_each(|(slot, size)| *slot = size);
        range.local.iter_mut().zip(local).for_each(|(slot, size)| *slot = size);
        range
    }
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let given = |sizes: &[u64; 3]| sizes.iter().take_while(|&&size| size != 0).count();
        let [global, local] =
            [&self.global, &self.local].map(|sizes| shape(&sizes[..given(sizes)]));
        match (global.as_str(), local.as_str()) {
            ("", _) => formatter.write_str("no work-items"),
            (_, "") => write!(formatter, "{global} work-items"),
            _ => write!(formatter, "{global} work-items in groups of {local}"),
        }
    }
}

/// Such as `16 x 8`.
pub(crate) fn shape(sizes: &[u64]) -> String {
    Vec::from_iter(sizes.iter().map(u64::to_string)).join(" x ")
}

impl Activity {
    /// The activity of each process that has left a record in the launcher's `folder`, with the likeliest to
    /// have crashed last.
    pub fn left_in(folder: &Path) -> Vec<Self> {
        let records = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name();
            let (began, process) = name.to_str()?.strip_prefix(FILE_PREFIX)?.split_once('-')?;
            let bytes = fs::read(entry.path()).ok()?;
            let words =
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u64::from_ne_bytes(it)));
            words.get(HAS_EXITED).filter(|&&it| it != REMOVED)?;
            Some((began.parse::<u64>().ok()?, Self::decode(process.parse().ok()?, &words)?))
        });
        let mut records = Vec::from_iter(records);
        records.sort_by_key(|(began, it)| (!it.has_exited, it.is_at_work(), *began));
        records.into_iter().map(|(_, activity)| activity).collect()
    }

    pub(crate) fn is_at_work(&self) -> bool {
        self.call.is_some() || self.pending().next().is_some()
    }

    pub fn pending(&self) -> impl Iterator<Item = &Flight> {
        self.flights.iter().filter(|flight| flight.is_pending)
    }

    fn decode(process: u32, words: &[u64]) -> Option<Self> {
        let (header, slots) = words.get(..WORDS)?.split_at(HEADER);
        let latest_first =
            (0..SLOTS).rev().map(|age| (header[LAUNCHES] as usize % SLOTS + age) % SLOTS);
        let used = [ENTERING]
            .into_iter()
            .chain(latest_first)
            .map(|slot| &slots[slot * SLOT..][..SLOT])
            .filter(|it| it[STATE] != 0);
        let flights = used.map(|slot| Flight {
            kernel: as_text(&Vec::from_iter(slot[NAME..].iter().flat_map(|it| it.to_ne_bytes()))),
            range: Range::new(slot[GLOBAL..].iter().copied(), slot[LOCAL..].iter().copied()),
            is_on_cpu: slot[IS_ON_CPU] != 0,
            is_pending: slot[STATE] == PENDING,
        });
        let call = (header[CURRENT_CALL] as usize).checked_sub(1).and_then(|it| FUNCTIONS.get(it));
        let (launches, has_exited) = (header[LAUNCHES] as u32, header[HAS_EXITED] != 0);
        let count = call.map_or(0, |it| it.parameters.len());
        let arguments = header[ARGUMENTS..][..count].to_vec();
        Some(Self { process, launches, has_exited, call, arguments, flights: flights.collect() })
    }
}

#[inline]
fn store(words: &[AtomicU64], numbers: &[u64]) {
    words.iter().zip(numbers).for_each(|(word, &number)| word.store(number, Relaxed));
}

/// A kernel's name as a record holds it, with a final NUL.
pub(crate) fn pack(name: &str) -> Box<[u64]> {
    let padded = [name.as_bytes(), &[0; size_of::<u64>()]].concat();
    padded.as_chunks().0.iter().map(|&bytes| u64::from_ne_bytes(bytes)).collect()
}

/// The mapped file, or plain memory if none could be made.
pub(crate) struct Record {
    words: &'static [AtomicU64; WORDS],
    path: Option<PathBuf>,
}

impl Record {
    pub(crate) fn create(folder: &Path) -> Self {
        let (now, process) = (clinic_protocol::nanoseconds_now(), std::process::id());
        let path = folder.join(format!("{FILE_PREFIX}{now}-{process}"));
        let map = || {
            // A write to a hole in a mapped file is fatal once the disk is full.
            fs::write(&path, [0; WORDS * size_of::<u64>()]).ok()?;
            clinic_os::memory::shared_words(&path).ok()?.try_into().ok()
        };
        match folder.is_dir().then(map).flatten() {
            Some(words) => Self { words, path: Some(path) },
            None => {
                let words = Box::leak(Box::new([const { AtomicU64::new(0) }; WORDS]));
                Self { words, path: None }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn begin_call(&self, function: &Function, arguments: &[u64]) {
        store(&self.words[ARGUMENTS..HEADER], arguments);
        self.words[CURRENT_CALL].store(function.id as u64 + 1, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn begin_launch(&self, launch: &Launch) {
        self.write(ENTERING, launch);
    }

    #[inline]
    pub(crate) fn end_call(&self) {
        self.words[CURRENT_CALL].store(0, Relaxed);
        self.slot(ENTERING)[STATE].store(0, Relaxed);
    }

    /// With only the launches that the driver has accepted.
    pub(crate) fn activity(&self) -> Activity {
        let mut words = Vec::from_iter(self.words.iter().map(|word| word.load(Relaxed)));
        words[HEADER + ENTERING * SLOT + STATE] = 0;
        Activity::decode(std::process::id(), &words).expect("the record has its full size")
    }

    pub(crate) fn set_exited(&self) {
        self.words[HAS_EXITED].fetch_max(1, Relaxed);
    }

    /// The mapping stays valid. Windows keeps a file that is mapped, so it is marked too.
    pub(crate) fn remove(&self) {
        self.words[HAS_EXITED].store(REMOVED, Relaxed);
        self.path.as_ref().map(fs::remove_file);
    }

    #[inline(always)]
    fn write(&self, slot: usize, launch: &Launch) {
        let slot = self.slot(slot);
        store(&slot[GLOBAL..], &launch.range.global);
        store(&slot[LOCAL..], &launch.range.local);
        store(&slot[NAME..], launch.name);
        slot[IS_ON_CPU].store(launch.is_on_cpu.into(), Relaxed);
        slot[STATE].store(PENDING, Relaxed);
    }

    #[inline]
    fn slot(&self, slot: usize) -> &[AtomicU64] {
        &self.words[HEADER + slot * SLOT..][..SLOT]
    }
}

/// The writer's side of a [`Record`].
#[derive(Default)]
pub(crate) struct Flights {
    /// How many launches there have been.
    pub(crate) count: u64,
    /// A bit for each slot.
    pending: u32,
    /// For each slot, the launch's queue and its number, from 1.
    positions: [(u64, u64); SLOTS],
    /// For each slot, the serial number of the kernel's program.
    programs: [u64; SLOTS],
}

pub(crate) struct Launch<'a> {
    pub(crate) queue: u64,
    pub(crate) kernel: &'a str,
    /// The same, [packed](pack).
    pub(crate) name: &'a [u64],
    pub(crate) program: u64,
    pub(crate) range: Range,
    pub(crate) is_on_cpu: bool,
}

impl Flights {
    #[inline(always)]
    pub(crate) fn begin(&mut self, record: &Record, launch: &Launch) {
        let index = self.count as usize % SLOTS;
        self.count += 1;
        self.pending |= 1 << index;
        (self.positions[index], self.programs[index]) =
            ((launch.queue, self.count), launch.program);
        record.write(index, launch);
        record.words[LAUNCHES].store(self.count, Relaxed);
    }

    /// Marks the launches in `queue` up to the number `launches` as ended, since the application has seen a
    /// later command end.
    pub(crate) fn end(&mut self, record: &Record, queue: u64, launches: u64) {
        let mut rest = self.pending;
        while rest != 0 {
            let index = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            if self.positions[index].0 == queue && self.positions[index].1 <= launches {
                self.pending &= !(1 << index);
                record.slot(index)[STATE].store(ENDED, Relaxed);
            }
        }
    }

    /// Whether one of the latest launches went into `queue`.
    pub(crate) fn has_used(&self, queue: u64) -> bool {
        self.positions.iter().any(|&(used, launches)| used == queue && launches > 0)
    }

    pub(crate) fn are_pending(&self) -> bool {
        self.pending != 0
    }

    /// The latest launches, each with the serial number of its program.
    pub(crate) fn latest(&self, record: &Record) -> Vec<(Flight, u64)> {
        let programs = (0..self.count).rev().map(|launch| self.programs[launch as usize % SLOTS]);
        record.activity().flights.into_iter().zip(programs).collect()
    }
}

#[test]
fn another_process_reads_the_launches_that_no_wait_has_covered() {
    let folder = clinic_os::folders::temporary_in(&std::env::temp_dir()).unwrap();
    let (record, mut flights) = (Record::create(folder.path()), Flights::default());
    let range = Range::new([1 << 40, 3], [8, 1]);
    let earlier = std::iter::repeat_n((1, "a_longer_name_than_the_later_ones"), 40);
    for (queue, kernel) in earlier.chain([(2, "side"), (1, "third"), (1, "last")]) {
        let name = &pack(kernel);
        flights.begin(&record, &Launch { queue, kernel, name, program: 1, range, is_on_cpu: true });
    }
    flights.end(&record, 1, 42);
    let [activity] = &Activity::left_in(folder.path())[..] else { panic!("one record") };
    assert_eq!((activity.process, activity.launches), (std::process::id(), 43));
    assert_eq!(Vec::from_iter(activity.pending().map(|it| &it.kernel)), ["last", "side"]);
    assert_eq!(
        activity.flights[0].range.to_string(),
        "1099511627776 x 3 work-items in groups of 8 x 1"
    );
    record.remove();
    assert!(Activity::left_in(folder.path()).is_empty());
}
