//! The OpenCL C that goes before a checked unit, and the numbers that it shares with the host.

use std::fmt::Write;

use clinic_analysis::ranges::LAST_LOCAL_ID;
use clinic_lanes::{ActiveMask, Masking};

use crate::arguments::{GRANULE_LOCAL, GRANULE_SHIFT, Role};
use crate::catalogue::{NULL_OBJECT, UNKNOWN_OBJECT};
use crate::cells::SITE_AT;
use crate::checks::Check;
use crate::facts::Linkage;
use crate::kind::{KIND_BITS, Kind};
use crate::log::RECORDS;

/// How many sites a shadow cell can tell apart.
pub(crate) const RANKS: u32 = 1 << 11;

/// Among the spaces of exposed pointers, the one in which no object lies at address 0.
pub(crate) const WIDE_SPACE: u32 = 0;

const NUMBERS: &[(&str, u32)] = &[
    ("KIND_BITS", KIND_BITS),
    ("RECORDS", RECORDS as u32),
    ("SITE_AT", SITE_AT),
    ("IS_NAN", crate::fault::numeric::IS_NAN),
    ("PENDING", crate::checks::PENDING),
    ("NULL", NULL_OBJECT),
    ("UNKNOWN", UNKNOWN_OBJECT),
    ("WIDE_SPACE", WIDE_SPACE),
    ("GRANULE_SHIFT", GRANULE_SHIFT),
    ("GRANULE_LOCAL", GRANULE_LOCAL),
    ("CALLED", Role::Called as u32),
    ("LINKING", Role::Linking as u32),
    ("REHEARSAL", Role::Rehearsal as u32),
];

/// One check's share of the runtime.
#[derive(Default)]
pub(crate) struct Part {
    /// Whole lines, which go before the type `__clinic_state`.
    pub(crate) definitions: &'static str,
    /// Members for that type, on one line.
    pub(crate) state: &'static str,
    pub(crate) functions: &'static str,
}

/// What a work-item's state must hold. All units of a program agree on it.
#[derive(Clone, Copy, Default)]
pub(crate) struct StateNeeds {
    /// The most pointers that one function takes, or one call passes.
    pub(crate) pointers: usize,
    /// The bytes of the largest access that may be made byte by byte.
    pub(crate) room: u64,
}

impl StateNeeds {
    pub(crate) fn max(self, other: Self) -> Self {
        Self { pointers: self.pointers.max(other.pointers), room: self.room.max(other.room) }
    }
}

pub(crate) fn text(
    linkage: &Linkage,
    needs: StateNeeds,
    masking: &Masking,
    checks: &[Box<dyn Check + '_>],
) -> String {
    let parts: Vec<_> = checks.iter().map(|check| check.runtime()).collect();
    let mut text = clinic_rewrite::PRELUDE.to_owned();
    let kinds = Kind::ALL.iter().map(|&(kind, name)| (name, kind.number()));
    let sizes = [
        ("PASSED", needs.pointers.max(1) as u32),
        ("ROOM_WORDS", needs.room.div_ceil(8).max(1) as u32),
        ("ROOM_ALIGNMENT", needs.room.clamp(8, 128).next_power_of_two() as u32),
    ];
    for (name, value) in NUMBERS.iter().copied().chain(kinds).chain(sizes) {
        _ = writeln!(text, "#define __CLINIC_{name} {value}");
    }
    _ = writeln!(text, "#define __CLINIC_WARP {}", linkage.device.warp_width);
    let traits = [
        ("WARPS_CAN_PART", linkage.device.warps_can_part),
        ("HAS_WIDE_ATOMICS", linkage.device.has_wide_atomics),
        ("IS_LLVMPIPE", linkage.device.is_llvmpipe),
    ];
    for (name, _) in traits.into_iter().filter(|&(_, holds)| holds) {
        _ = writeln!(text, "#define __CLINIC_{name}");
    }
    text += "#ifndef __CLINIC_LAST_0\n";
    (0..3).for_each(|axis| _ = writeln!(text, "#define __CLINIC_LAST_{axis} {LAST_LOCAL_ID}"));
    text += "#endif\n";
    text.extend(parts.iter().map(|part| part.definitions));

    let mut state: String = parts.iter().map(|part| part.state).collect();
    if !masking.is_empty() {
        text += clinic_lanes::RUNTIME;
        _ = write!(state, "{} mask;", ActiveMask::TYPE);
    }
    _ = writeln!(text, "#define __CLINIC_STATE_OF_CHECKS {state}");
    text.extend([
        include_str!("log.cl"),
        include_str!("state.cl"),
        include_str!("provenance.cl"),
        include_str!("slow_path.cl"),
    ]);
    text.extend(linkage.pointers.are_stored.then_some(include_str!("exposed.cl")));
    text.extend(parts.iter().map(|part| part.functions));
    text
}
