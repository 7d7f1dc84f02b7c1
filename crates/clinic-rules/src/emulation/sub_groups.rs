//! The sub-groups that a program is given, and the settings that tell `sub_groups.cl` of them.

use clinic_sema::Target;
use serde::{Deserialize, Serialize};

/// As many lanes as NVIDIA's sub-groups have, and Clinic's unless a program needs another size.
pub(crate) const WARP: u32 = 32;

const SIZE: &str = "#define CLINIC_SUB_GROUP_SIZE ";
const DIVERGENT: &str = "#define CLINIC_DIVERGENT_CALLS";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubGroups {
    pub(crate) size: u32,
    pub(crate) reason: Reason,
    pub(crate) fallback: Fallback,
    /// Some lanes of a sub-group may pass a call by.
    pub(crate) is_divergent: bool,
}

/// Why sub-groups have their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reason {
    Usual,
    Required,
    /// The program builds only for AMD.
    Wavefront,
    /// The program's constants show it.
    Assumed,
}

/// What serves where NVIDIA's warps do not.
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
    const ALL: [Self; 4] = [Self::Usual, Self::Required, Self::Wavefront, Self::Assumed];

    fn comment(self) -> &'static str {
        match self {
            Self::Usual => "",
            Self::Required => " // as the program requires",
            Self::Wavefront => " // as on AMD",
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
    /// Those of a program that is independent of their size.
    pub const ANY: Self = Self {
        size: WARP,
        reason: Reason::Usual,
        fallback: Fallback::SingleItems,
        is_divergent: true,
    };

    /// The size of all but the last sub-group in a group of `items` work-items on `target`.
    pub fn size_in(self, items: usize, target: &Target) -> usize {
        let size = self.size as usize;
        match self.fallback {
            _ if has_warps(target) && self.size <= WARP => size,
            Fallback::SingleItems => 1,
            Fallback::EvenMemory if items > size => size.min(1 << items.trailing_zeros()),
            _ => size,
        }
    }

    pub fn required_size(self) -> Option<u32> {
        (self.reason == Reason::Required).then_some(self.size)
    }

    pub(super) fn settings(self) -> String {
        let Self { size, reason, fallback, is_divergent } = self;
        let divergence = if is_divergent { format!("{DIVERGENT}\n") } else { String::new() };
        format!("{SIZE}{size}{}\n{}{divergence}", reason.comment(), fallback.setting())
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
        Some(Self { size, reason, fallback, is_divergent: has(DIVERGENT) })
    }

    /// A condition for `#if` that holds where a compiler's own sub-groups may have the wrong size.
    pub(super) fn may_differ(self) -> Option<String> {
        match self.reason {
            Reason::Usual => None,
            Reason::Required => Some("!defined(cl_intel_required_subgroup_size)".to_owned()),
            Reason::Wavefront => Some("!defined(__AMDGCN__)".to_owned()),
            Reason::Assumed => Some(format!("__AMDGCN_WAVEFRONT_SIZE != {}", self.size)),
        }
    }
}
