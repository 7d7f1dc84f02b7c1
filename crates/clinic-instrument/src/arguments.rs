//! The arguments that a checked kernel takes after its own.
//!
//! They are the log, its mirror, the shadow, and then [`Hidden::values`], each a `ulong4`: first the slabs of
//! shadow for local memory with the [`Role`], and then an extent for each of [`Kernel::objects`].
//! The lanes of an extent are the bytes before the pointer, the size, the first cell of shadow, and
//! the object's number above a byte that describes its cells.

use serde::{Deserialize, Serialize};

use crate::Kernel;

pub(crate) const GRANULE_SHIFT: u32 = 7;
pub(crate) const GRANULE_LOCAL: u32 = 8;
const GRANULE_IS_SET: u32 = 16;

const CELL: u64 = 8;
/// More groups than a device runs at once need no slabs of their own.
const MOST_SLABS: u64 = 8192;
const MOST_SLAB_CELLS: u64 = (64 << 20) / CELL;

/// Why a checked kernel runs.
pub(crate) enum Role {
    Called,
    Launched,
    /// Launched with a log that may lack its mirror's address.
    Linking,
    Rehearsal,
}

/// Memory that a kernel's work-items share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shared {
    pub source: Origin,
    pub(crate) object: u32,
    /// The logarithm of the smallest write. `None` if there is none, or races are not looked for.
    pub(crate) granule: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The `__global` or `__constant` argument at this index.
    Buffer(usize),
    /// The `__local` argument at this index.
    Local(usize),
    /// A `__local` variable of this size.
    Variable(u64),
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

#[derive(Clone)]
pub struct Hidden {
    pub values: Vec<[u64; 4]>,
    /// The shadow must have this many bytes, all 0. If that is none, it must be null.
    pub shadow_size: u64,
}

impl Hidden {
    /// For a launch whose log no launch is known to have written to.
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
    /// Build options that prove further checks needless, in launches with groups of this size.
    pub fn options_for(&self, group: &[usize]) -> Option<String> {
        let last = |axis: usize| group.get(axis).map_or(0, |size| size.saturating_sub(1));
        let options = [0, 1, 2].map(|axis| format!("-D__CLINIC_LAST_{axis}={}", last(axis)));
        (self.uses_group_size && !group.is_empty()).then(|| options.join(" "))
    }

    /// For a launch that only counts itself in the log. It uses none of its other arguments.
    pub fn rehearsal(&self) -> Hidden {
        let mut values = vec![[0; 4]; 1 + self.objects.len()];
        values[0][3] = Role::Rehearsal as u64;
        Hidden { values, shadow_size: 0 }
    }

    /// `extents` are those of [`Self::objects`]. Without `groups`, an estimate of the number of
    /// work-groups, there is no shadow and races are not looked for.
    pub fn hidden(&self, extents: &[Extent], groups: Option<u64>) -> Hidden {
        let objects = || self.objects.iter().zip(extents).enumerate();
        let mut values: Vec<_> = objects()
            .map(|(_, (shared, extent))| {
                [extent.offset, extent.size, 0, u64::from(shared.object) << 8]
            })
            .collect();
        let mut give_shadow = |index: usize, cell: u64, granule: u32| {
            values[index][2] = cell;
            values[index][3] |= u64::from(granule | GRANULE_IS_SET);
        };
        // An object that begins or ends within a cell needs that one too.
        let cells_for = |size: u64, shift: u32| (size >> shift) + 2;
        let is_buffer = |shared: &Shared| matches!(shared.source, Origin::Buffer(_));
        let (mut cells, mut slab) = (0, 0);
        for (index, (shared, extent)) in objects().filter(|_| groups.is_some()) {
            if !is_buffer(shared) {
                if let Some(shift) = shared.granule {
                    give_shadow(index, slab, shift | GRANULE_LOCAL);
                    slab += cells_for(extent.size, shift);
                }
                continue;
            }
            let aliases = objects().filter(|(_, (other, within))| {
                is_buffer(other) && within.allocation == extent.allocation && extent.allocation != 0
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
        let slabs = groups.unwrap_or(1).clamp(1, MOST_SLABS).next_power_of_two().min(affordable);
        values.insert(0, [cells, slab, slabs, Role::Launched as u64]);
        Hidden { values, shadow_size: (cells + slab * slabs) * CELL }
    }
}
