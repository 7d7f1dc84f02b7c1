//! The sub-groups that a program is given, and the settings that tell the supplied functions of them.

use clinic_sema::Target;
use serde::{Deserialize, Serialize};

/// As many lanes as NVIDIA's sub-groups have, and Clinic's unless a program needs another size.
pub(crate) const WARP: u32 = 32;

const SIZE: &str = "#define CLINIC_SUB_GROUP_SIZE ";
const WIDEST: &str = "#define CLINIC_WIDEST_SUB_GROUP ";
const REQUIRED: &str = "#define CLINIC_REQUIRED_SIZES";
const UNIFORM_FLIPS: &str = "#define CLINIC_UNIFORM_FLIPS";
const DIVERGENT: &str = "#define CLINIC_DIVERGENT_CALLS";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubGroups {
    /// The size in the kernels that do not require one.
    pub(crate) size: u32,
    /// The greatest size, if the kernels have different ones. Each kernel then passes its size to
    /// its helpers.
    pub(crate) widest: Option<u32>,
    pub(crate) reason: Reason,
    pub(crate) fallback: Fallback,
    /// Some lanes of a sub-group may skip a call.
    pub(crate) is_divergent: bool,
    /// Some lanes would skip a call, but masking brings them to it.
    pub(crate) is_masked: bool,
    /// In each butterfly step, all work-items name the same distance.
    pub(crate) has_uniform_flips: bool,
}

/// Why sub-groups have their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reason {
    Usual,
    Required,
    /// The program is written for AMD, or the host takes the device for one of AMD's.
    Wavefront,
    /// The same for NVIDIA.
    Warp,
    /// The program's constants show it.
    Assumed,
}

/// How sub-groups are emulated where NVIDIA's warps cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fallback {
    /// Local memory and barriers.
    Memory,
    /// The same, with a smaller size for a group that the full one would divide unevenly.
    EvenMemory,
    /// Each work-item is a sub-group.
    SingleItems,
    Nothing,
}

impl Reason {
    const ALL: [Self; 5] =
        [Self::Usual, Self::Required, Self::Wavefront, Self::Warp, Self::Assumed];

    fn comment(self) -> &'static str {
        match self {
            Self::Usual => "",
            Self::Required => " // as the program requires",
            Self::Wavefront => " // as on AMD",
            Self::Warp => " // as on NVIDIA",
            Self::Assumed => " // as the program assumes",
        }
    }
}

impl Fallback {
    fn setting(self) -> &'static str {
        match self {
            Self::Memory => "",
            Self::EvenMemory => "#define CLINIC_EVEN_SUB_GROUPS\n",
            Self::SingleItems => "#define CLINIC_SINGLE_LANES\n",
            Self::Nothing => "#define CLINIC_NEEDS_WARPS\n",
        }
    }

    pub(crate) fn uses_memory(self) -> bool {
        matches!(self, Self::Memory | Self::EvenMemory)
    }
}

pub(crate) fn has_warps(target: &Target) -> bool {
    target.compiler.assembly.as_deref() == Some("ptx")
}

impl SubGroups {
    /// The sub-groups of a program that works with any size.
    pub const ANY: Self = Self {
        size: WARP,
        widest: None,
        reason: Reason::Usual,
        fallback: Fallback::SingleItems,
        is_divergent: true,
        is_masked: false,
        has_uniform_flips: false,
    };

    /// The sub-groups of a kernel that calls no sub-group function, on a device that is said to
    /// have `size`.
    pub fn of_size(size: u32) -> Self {
        Self { size, fallback: Fallback::Memory, ..Self::ANY }
    }

    pub fn differ_between_kernels(self) -> bool {
        self.widest.is_some()
    }

    /// The sub-groups of a kernel with this `intel_reqd_sub_group_size`.
    pub fn of_kernel(self, required: Option<u32>) -> Self {
        required.map_or(self, |size| Self { size, reason: Reason::Required, ..self })
    }

    pub(crate) fn most_lanes(self) -> u32 {
        self.widest.unwrap_or(self.size)
    }

    /// Whether the largest sub-group is said to have the full size even in a smaller group.
    pub fn have_fixed_maximum(self) -> bool {
        self.reason == Reason::Required || self.widest.is_some()
    }

    /// The size of all but the last sub-group in a group of `items` work-items on `target`.
    pub fn size_in(self, items: usize, target: &Target) -> usize {
        let size = self.size as usize;
        match self.fallback {
            _ if has_warps(target) && self.most_lanes() <= WARP => size,
            Fallback::SingleItems => 1,
            Fallback::EvenMemory if items > size => size.min(1 << items.trailing_zeros()),
            _ => size,
        }
    }

    pub fn required_size(self) -> Option<u32> {
        (self.reason == Reason::Required).then_some(self.size)
    }

    pub(super) fn settings(self) -> String {
        let Self { size, reason, fallback, .. } = self;
        let flags = [
            (self.is_divergent, DIVERGENT),
            (self.have_fixed_maximum(), REQUIRED),
            (self.has_uniform_flips, UNIFORM_FLIPS),
        ];
        let flags =
            flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, it)| format!("{it}\n"));
        let widest = self.widest.map(|widest| format!("{WIDEST}{widest}\n"));
        let rest: String = widest.into_iter().chain(flags).collect();
        format!("{SIZE}{size}{}\n{}{rest}", reason.comment(), fallback.setting())
    }

    /// Reads the settings in a block that `clinic fix` has written.
    pub(super) fn find_in(block: &str) -> Option<Self> {
        let setting = block.lines().find_map(|line| line.strip_prefix(SIZE))?;
        let (size, reason) = Reason::ALL.into_iter().find_map(|reason| {
            Some((setting.strip_suffix(reason.comment())?.parse().ok()?, reason))
        })?;
        let has = |setting: &str| block.lines().any(|line| line == setting.trim_end());
        let mut others =
            [Fallback::EvenMemory, Fallback::SingleItems, Fallback::Nothing].into_iter();
        let fallback = others.find(|other| has(other.setting())).unwrap_or(Fallback::Memory);
        let widest = block.lines().find_map(|line| line.strip_prefix(WIDEST)?.parse().ok());
        let (is_divergent, has_uniform_flips) = (has(DIVERGENT), has(UNIFORM_FLIPS));
        Some(Self {
            size,
            widest,
            reason,
            fallback,
            is_divergent,
            is_masked: false,
            has_uniform_flips,
        })
    }

    /// A condition for `#if` that holds where a compiler's own sub-groups may have the wrong size.
    pub(super) fn may_differ(self) -> Option<String> {
        match self.reason {
            Reason::Usual if self.widest.is_none() => None,
            Reason::Warp => Some("!defined(__NV_CL_C_VERSION)".to_owned()),
            Reason::Usual | Reason::Required => {
                Some("!defined(cl_intel_required_subgroup_size)".to_owned())
            }
            Reason::Wavefront => Some("!defined(__AMDGCN__)".to_owned()),
            Reason::Assumed => Some(format!("__AMDGCN_WAVEFRONT_SIZE != {}", self.size)),
        }
    }
}
