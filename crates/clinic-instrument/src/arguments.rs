//! The arguments that a checked kernel takes after its own.
//!
//! | Arguments | Hold |
//! |---|---|
//! | Three buffers | The log, its mirror and the shadow |
//! | A `ulong4` | The slabs of shadow for local memory, and the [`Role`] |
//! | A `ulong4` for each of [`Kernel::objects`] | Its extent: the bytes before the pointer, the size, the first cell of shadow, and the object's number above a byte that describes its cells |
//! | For races, a `ulong4` | The layouts of cells |
//! | For unwritten memory, `ulong4`s | The slabs of marks for local memory, and then where each object's marks begin |
//! | And a buffer for each of [`Kernel::marked_buffers`] | Its marks, or null if all of it is written |

use serde::{Deserialize, Serialize};

use crate::Kernel;
use crate::cells::CellLayout;

pub(crate) const GRANULE_SHIFT: u32 = 7;
pub(crate) const GRANULE_LOCAL: u32 = 8;
pub(crate) const GRANULE_IS_SET: u32 = 16;

const CELL: u64 = 8;
/// More groups than a device runs at once need no slabs of their own.
const MOST_SLABS: u64 = 8192;
const MOST_SLAB_CELLS: u64 = (64 << 20) / CELL;
const MOST_LOCAL_MARKS: u64 = 256 << 20;
/// Marks are stored as words, so an object's must be as well aligned as it is.
const MARKS_ALIGNMENT: u64 = 8;

/// How a checked kernel has been started.
pub(crate) enum Role {
    Called,
    Launched,
    /// Launched, and must first store the mirror's address in the log.
    Linking,
    Rehearsal,
}

/// Memory that a kernel's work-items share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shared {
    pub name: String,
    pub source: Origin,
    pub(crate) object: u32,
    /// The log2 of the bytes that one shadow cell covers. `None` if the kernel never writes the
    /// object, or races are not checked.
    pub(crate) granule: Option<u32>,
    /// False only if unwritten memory is looked for, and the kernel has no write to it.
    pub is_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The `__global` or `__constant` argument at this index.
    Buffer(usize),
    /// The `__local` argument at this index.
    Local(usize),
    /// A `__local` variable of this size.
    Variable(u64),
    /// The image at this index, which the kernel may write. Its extent counts pixels.
    Image(usize),
}

/// Where an object lies in one launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// Equal for objects that may overlap, such as a buffer and its sub-buffers.
    pub allocation: usize,
    /// Where the object begins in its allocation.
    pub start: u64,
    pub size: u64,
    /// Where the argument points in the object.
    pub offset: u64,
}

/// The work-groups of a launch.
#[derive(Clone, Copy)]
pub enum Geometry {
    Known {
        groups: u64,
        group_size: u64,
    },
    /// The driver chooses how to group so many work-items.
    Open {
        items: u64,
    },
}

#[derive(Clone, Default)]
pub struct Hidden {
    pub values: Vec<[u64; 4]>,
    /// The shadow must have this many bytes, all 0. If that is none, it must be null.
    pub shadow_size: u64,
    /// What the launch is too large to have checked.
    pub gaps: Vec<String>,
}

impl Hidden {
    /// The same arguments for a log that may not have its mirror's address yet.
    pub fn linking(&self) -> Self {
        let mut linking = self.clone();
        linking.values[0][3] = self.values[0][3].max(Role::Linking as u64);
        linking
    }
}

impl Extent {
    /// For a pointer of which nothing is known.
    pub const UNKNOWN: Self = Self { allocation: 0, start: 0, size: u64::MAX, offset: 1 << 62 };

    pub fn of_size(size: u64) -> Self {
        Self { size, ..Self::default() }
    }
}

impl Kernel {
    /// The buffers among [`Self::objects`] for which the kernel takes a buffer of marks, each with
    /// the index of its argument.
    pub fn marked_buffers(&self) -> impl Iterator<Item = (usize, &Shared)> {
        self.objects.iter().filter(|_| self.takes_marks).filter_map(|shared| match shared.source {
            Origin::Buffer(index) => Some((index, shared)),
            _ => None,
        })
    }

    /// The arguments of a dry run, which only counts itself in the log and uses no other argument.
    pub fn rehearsal(&self) -> Hidden {
        let mut hidden = self.hidden(&vec![Extent::default(); self.objects.len()], None);
        hidden.values[0][3] = Role::Rehearsal as u64;
        hidden
    }

    /// The hidden arguments of a launch. `extents` has one entry for each of [`Self::objects`].
    /// Without a `geometry` there is no shadow, so neither races nor unwritten local memory are
    /// checked.
    pub fn hidden(&self, extents: &[Extent], geometry: Option<Geometry>) -> Hidden {
        let described =
            self.objects.iter().zip(extents).map(|(shared, extent)| {
                [extent.offset, extent.size, 0, u64::from(shared.object) << 8]
            });
        let values = [[0, 0, 1, Role::Launched as u64]].into_iter().chain(described).collect();
        let mut hidden = Hidden { values, ..Hidden::default() };
        match geometry.filter(|_| self.checks.races) {
            Some(geometry) => self.add_cells(&mut hidden, extents, geometry),
            None => hidden.values.extend(self.takes_cells.then_some([0; 4])),
        }
        if self.takes_marks {
            self.add_marks(&mut hidden, extents, geometry.filter(|_| self.checks.unwritten));
        }
        hidden
    }

    fn add_cells(&self, hidden: &mut Hidden, extents: &[Extent], geometry: Geometry) {
        let objects = || self.objects.iter().zip(extents).enumerate();
        let mut give_shadow = |index: usize, cell: u64, granule: u32| {
            hidden.values[1 + index][2] = cell;
            hidden.values[1 + index][3] |= u64::from(granule | GRANULE_IS_SET);
        };
        let (mut cells, mut slab) = (self.static_cells, 0);
        for (index, (shared, extent)) in objects() {
            if shared.source.is_local() {
                if let Some(shift) = shared.granule {
                    give_shadow(index, slab, shift | GRANULE_LOCAL);
                    slab += cells_for(extent.size, shift);
                }
                continue;
            }
            let aliases = objects().filter(|(_, (other, within))| {
                !other.source.is_local()
                    && within.allocation == extent.allocation
                    && extent.allocation != 0
            });
            let shift = aliases.clone().filter_map(|(_, (alias, _))| alias.granule).min();
            let is_first = aliases.clone().next().is_some_and(|(first, _)| first == index);
            let Some(shift) = shift.filter(|_| is_first) else { continue };
            let (start, end) = aliases.clone().fold((u64::MAX, 0), |(start, end), (_, (_, at))| {
                (start.min(at.start), end.max(at.start + at.size))
            });
            for (alias, (_, at)) in aliases {
                give_shadow(alias, cells + ((at.start - start) >> shift), shift);
            }
            cells += cells_for(end - start, shift);
        }
        let affordable = 1 << (MOST_SLAB_CELLS / slab.max(1)).max(1).ilog2();
        let slabs = geometry.groups().clamp(1, MOST_SLABS).next_power_of_two().min(affordable);
        let global = CellLayout::new(self.ranks, geometry.item_numbers(1), self.has_global_epochs);
        let local =
            CellLayout::new(self.ranks, geometry.item_numbers(slabs), self.has_local_epochs);
        hidden.values[0][..3].copy_from_slice(&[cells, slab, slabs]);
        hidden.values.push([global.word(), local.word(), slabs, 0]);
        hidden.shadow_size = (cells + slab * slabs) * CELL;
        let used = [(global, cells), (local, slab)].into_iter().filter(|&(_, cells)| cells > 0);
        hidden.gaps.extend(used.filter_map(|(layout, _)| layout.gap()));
    }

    /// Each group has marks of its own for its local memory, which lie in the shadow after the cells.
    fn add_marks(&self, hidden: &mut Hidden, extents: &[Extent], geometry: Option<Geometry>) {
        // A group's marks begin with the flag that `unwritten.cl` describes.
        let has_local = self.objects.iter().any(|shared| shared.source.is_local());
        let mut slab = if has_local { MARKS_ALIGNMENT } else { 0 };
        let start = |(shared, extent): (&Shared, &Extent)| {
            if !shared.source.is_local() {
                return extent.start;
            }
            let end = slab + extent.size.next_multiple_of(MARKS_ALIGNMENT);
            std::mem::replace(&mut slab, end)
        };
        let starts: Vec<_> = self.objects.iter().zip(extents).map(start).collect();
        let groups = geometry.filter(|_| slab > 0).map_or(0, Geometry::groups);
        let slabs = groups.min(MOST_LOCAL_MARKS / slab.max(1));
        hidden.gaps.extend((slabs < groups).then(|| {
            let each = slabs / 2;
            format!("unwritten local memory is looked for only in a launch's first and last {each} groups")
        }));
        hidden.values.push([hidden.shadow_size, slab, slabs, self.checks.unwritten.into()]);
        let lanes = |four: &[u64]| std::array::from_fn(|lane| four.get(lane).copied().unwrap_or(0));
        hidden.values.extend(starts.chunks(4).map(lanes));
        hidden.shadow_size += slab * slabs;
    }
}

impl Origin {
    pub(crate) fn is_local(self) -> bool {
        matches!(self, Self::Local(_) | Self::Variable(_))
    }
}

impl Geometry {
    /// An upper bound on the number of groups.
    fn groups(self) -> u64 {
        let (Self::Known { groups, .. } | Self::Open { items: groups }) = self;
        groups
    }

    /// How many distinct work-item numbers a cell must hold, if the groups are spread over so many
    /// slabs. Each group takes a power of two of them, with one to spare for its asynchronous
    /// copies.
    fn item_numbers(self, slabs: u64) -> u64 {
        match self {
            Self::Known { groups, group_size } => {
                groups.div_ceil(slabs).saturating_mul((group_size + 1).next_power_of_two())
            }
            Self::Open { items } => items.saturating_mul(2),
        }
    }
}

/// An object that begins or ends within a cell needs that one too.
pub(crate) fn cells_for(size: u64, shift: u32) -> u64 {
    (size >> shift) + 2
}
