//! The OpenCL C that goes before a checked program, and the numbers that it shares with the host.

use std::fmt::Write;

use crate::analysis::LAST_ID;
use crate::arguments::{GRAIN_LOCAL, GRAIN_SHIFT, Role};
use crate::catalogue::{NULL_OBJECT, UNKNOWN_OBJECT};
use crate::log::{Kind, RECORDS};

/// How many work-items, barriers and sites a shadow cell can tell apart.
pub(crate) const ITEMS: u32 = 1 << 26;
pub(crate) const EPOCHS: u32 = 1 << 13;
pub(crate) const RANKS: u32 = 1 << 11;

/// Among the spaces of stored pointers, the one in which no object lies at address 0.
pub(crate) const WIDE_SPACE: u32 = 0;

/// The parts that a program needs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub(crate) races: bool,
    pub(crate) stored_pointers: bool,
    pub(crate) tallies: bool,
    /// The most pointers that one function takes.
    pub(crate) passed: usize,
}

pub(crate) fn text(needs: Needs) -> String {
    let numbers = [
        ("PASSED", needs.passed.max(1) as u32),
        ("RECORDS", RECORDS as u32),
        ("ITEMS", ITEMS),
        ("EPOCHS", EPOCHS),
        ("RANKS", RANKS),
        ("NULL", NULL_OBJECT),
        ("UNKNOWN", UNKNOWN_OBJECT),
        ("WIDE_SPACE", WIDE_SPACE),
        ("GRAIN_SHIFT", GRAIN_SHIFT),
        ("GRAIN_LOCAL", GRAIN_LOCAL),
        ("OUT_OF_BOUNDS", Kind::OutOfBounds as u32),
        ("MISALIGNED", Kind::Misaligned as u32),
        ("RACE", Kind::Race as u32),
        ("DIVERGENT", Kind::Divergent as u32),
        ("TOO_MANY_ITEMS", Kind::TooManyItems as u32),
        ("CALLED", Role::Called as u32),
        ("REHEARSAL", Role::Rehearsal as u32),
    ];
    let mut text = String::new();
    for (name, value) in numbers.into_iter().chain(needs.races.then_some(("RACES", 1))) {
        _ = writeln!(text, "#define __CLINIC_{name} {value}");
    }
    text.push_str("#ifndef __CLINIC_LAST_0\n");
    (0..3).for_each(|axis| _ = writeln!(text, "#define __CLINIC_LAST_{axis} {LAST_ID}"));
    text.push_str("#endif\n");
    let parts = [
        (true, include_str!("state.cl")),
        (true, include_str!("memory.cl")),
        (needs.stored_pointers, include_str!("stored.cl")),
        (needs.races, include_str!("races.cl")),
        (needs.tallies, include_str!("barriers.cl")),
    ];
    text.extend(parts.into_iter().filter_map(|(is_needed, part)| is_needed.then_some(part)));
    text
}
