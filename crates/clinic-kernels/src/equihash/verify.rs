//! Checking a solution on the host.

use std::ops::RangeInclusive;

use super::{Header, Solution};

const INDICES: usize = 512;
const DIGIT_BITS: usize = 20;
const INDEX_BITS: usize = DIGIT_BITS + 1;
const ROUNDS: usize = INDICES.ilog2() as usize;
const HASH_BYTES: usize = 25;

/// The first condition that a solution breaks. Positions count its indices from 0.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("the indices are not distinct: {index} is at positions {first} and {second}")]
    Repeated { index: u32, first: usize, second: usize },
    #[error(
        "the indices are out of order in round {round}: the one at position {left} must be less than the one at {right}"
    )]
    OutOfOrder { round: usize, left: usize, right: usize },
    #[error(
        "no collision in round {round}: the XOR of the hashes at positions {} to {} does not start with {} zero bits",
        .positions.start(), .positions.end(), .round * DIGIT_BITS
    )]
    NoCollision { round: usize, positions: RangeInclusive<usize> },
    #[error("the XOR of all the hashes is not zero in its last {DIGIT_BITS} bits")]
    NonzeroSum,
}

/// Checks every condition of the Zcash protocol on a solution. It needs no device.
pub fn verify(header: &Header, solution: &Solution) -> Result<(), Invalid> {
    let indices: [u32; INDICES] =
        std::array::from_fn(|position| bits(solution, position * INDEX_BITS, INDEX_BITS));
    for (second, &index) in indices.iter().enumerate() {
        if let Some(first) = indices[..second].iter().position(|&other| other == index) {
            return Err(Invalid::Repeated { index, first, second });
        }
    }

    // A subtree's sum is kept at its first position.
    let mut sums = hashes(header, &indices);
    for round in 1..=ROUNDS {
        let size = 1 << round;
        for (left, right) in (0..INDICES).step_by(size).map(|left| (left, left + size / 2)) {
            sums[left] = std::array::from_fn(|byte| sums[left][byte] ^ sums[right][byte]);
            if bits(&sums[left], (round - 1) * DIGIT_BITS, DIGIT_BITS) != 0 {
                return Err(Invalid::NoCollision { round, positions: left..=left + size - 1 });
            }
            if indices[left] > indices[right] {
                return Err(Invalid::OutOfOrder { round, left, right });
            }
        }
    }
    if sums[0] == [0; HASH_BYTES] { Ok(()) } else { Err(Invalid::NonzeroSum) }
}

/// Two neighbouring indices share one BLAKE2b digest.
fn hashes(header: &Header, indices: &[u32]) -> Vec<[u8; HASH_BYTES]> {
    let mut prefix = blake2b_simd::Params::new()
        .hash_length(2 * HASH_BYTES)
        .personal(b"ZcashPoW\xc8\0\0\0\x09\0\0\0")
        .to_state();
    prefix.update(header);
    let hash = |index: &u32| {
        let digest = prefix.clone().update(&(index / 2).to_le_bytes()).finalize();
        digest.as_bytes().as_chunks().0[*index as usize % 2]
    };
    indices.iter().map(hash).collect()
}

/// A field of a big-endian string of bits.
fn bits(bytes: &[u8], start: usize, count: usize) -> u32 {
    let bit = |at: usize| u32::from(bytes[at / 8] >> (7 - at % 8) & 1);
    (start..start + count).fold(0, |field, at| field << 1 | bit(at))
}
