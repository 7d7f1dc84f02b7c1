//! What one access of a warp costs, by the addresses of its lanes.

use clinic_sema::target::Vendor;
use serde::{Deserialize, Serialize};

pub(crate) const SECTOR: u64 = 32;
/// The bytes of one bank of local memory.
const WORD: u64 = 4;

/// The hardware for which accesses are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lanes {
    /// The work-items of a warp.
    pub width: u32,
    pub banks: u32,
}

impl Lanes {
    pub fn of(vendor: Vendor) -> Self {
        Self { width: vendor.width(), banks: if vendor == Vendor::Intel { 16 } else { 32 } }
    }
}

impl Default for Lanes {
    fn default() -> Self {
        Self::of(Vendor::Nvidia)
    }
}

/// How many aligned blocks of `block` bytes are touched by `size` bytes at each of the `sorted` addresses.
pub(crate) fn blocks(sorted: &[u64], size: u64, block: u64) -> u64 {
    let (mut count, mut next) = (0, 0);
    for &address in sorted {
        let end = (address + size).div_ceil(block);
        count += end.saturating_sub(next.max(address / block));
        next = end;
    }
    count
}

/// The step between most neighbouring lanes, if they have one.
pub(crate) fn stride(active: &[(usize, u64)]) -> Option<u64> {
    let steps = || active.windows(2).map(|pair| pair[1].1.abs_diff(pair[0].1));
    let step = steps().next().filter(|&step| step > 0)?;
    (2 * steps().filter(|&other| other == step).count() >= active.len()).then_some(step)
}

/// A pass serves one word of each bank, to any number of lanes. A request is split into phases
/// whose bytes could fit one pass, such as half-warps for `double`. Each further pass in a phase is
/// a conflict.
pub(crate) fn bank_conflicts(active: &[(usize, u64)], size: u64, banks: u32) -> u64 {
    let (banks, words_each) = (u64::from(banks), size.div_ceil(WORD));
    let together = (banks / words_each).max(1) as usize;
    let mut words = Vec::new();
    let conflicts = |phase: &[(usize, u64)]| {
        words.clear();
        let touched = phase.iter().flat_map(|(_, at)| at / WORD..(at + size).div_ceil(WORD));
        words.extend(touched.map(|word| (word % banks, word)));
        words.sort_unstable();
        words.dedup();
        let passes = words.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).max().unwrap_or(0) as u64;
        passes.saturating_sub(words_each.div_ceil(banks))
    };
    active.chunk_by(|a, b| a.0 / together == b.0 / together).map(conflicts).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warp(address: impl Fn(u64) -> u64) -> Vec<(usize, u64)> {
        (0..32).map(|lane| (lane as usize, address(lane))).collect()
    }

    #[test]
    fn sectors_are_counted_once() {
        let sectors = |size, address: fn(u64) -> u64| {
            blocks(&Vec::from_iter((0..32).map(address)), size, SECTOR)
        };
        assert_eq!(sectors(4, |lane| 4 * lane), 4);
        assert_eq!(sectors(4, |lane| 4 * lane + 4), 5);
        assert_eq!(sectors(4, |_| 64), 1);
        assert_eq!(sectors(12, |lane| 48 * lane + 24), 48);
        assert_eq!(sectors(64, |lane| 4 * lane), 6);
    }

    /// The cases of the CUDA programming guide's section on shared memory.
    #[test]
    fn conflicts_follow_the_stride() {
        for (words, conflicts) in [(0, 0), (1, 0), (2, 1), (3, 0), (8, 7), (32, 31), (33, 0)] {
            assert_eq!(bank_conflicts(&warp(|lane| 4 * words * lane), 4, 32), conflicts, "{words}");
        }
        assert_eq!(bank_conflicts(&warp(|lane| lane), 1, 32), 0);
        assert_eq!(bank_conflicts(&warp(|lane| 8 * lane), 8, 32), 0);
        assert_eq!(bank_conflicts(&warp(|lane| 16 * lane), 16, 32), 0);
        assert_eq!(bank_conflicts(&warp(|lane| 16 * lane), 8, 32), 2);
        assert_eq!(bank_conflicts(&warp(|lane| 64 * lane), 4, 16), 30);
    }

    #[test]
    fn a_stride_survives_the_end_of_a_row() {
        assert_eq!(stride(&warp(|lane| lane % 16 * 4096 + lane / 16 * 4)), Some(4096));
        assert_eq!(stride(&warp(|lane| lane * lane * 4)), None);
    }
}
