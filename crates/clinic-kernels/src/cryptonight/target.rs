//! What a search asks of a digest.

use std::num::NonZeroU64;

use super::Digest;

/// The largest digest that a search accepts. Both are read as little-endian numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target(pub Digest);

impl Target {
    /// Judges a digest by its last, most significant bytes alone. There must be 1 to 32.
    pub fn from_last_bytes(bytes: &[u8]) -> Option<Self> {
        let mut limit = [0xff; 32];
        let start = limit.len().checked_sub(bytes.len()).filter(|_| !bytes.is_empty())?;
        limit[start..].copy_from_slice(bytes);
        Some(Self(limit))
    }

    /// Accepts a digest if its product with `difficulty` fits in 256 bits.
    pub fn from_difficulty(difficulty: NonZeroU64) -> Self {
        let (mut limit, mut rest) = ([0; 32], 0);
        let divisor = u128::from(difficulty.get());
        for byte in limit.iter_mut().rev() {
            let dividend = rest << 8 | 0xff;
            (*byte, rest) = ((dividend / divisor) as u8, dividend % divisor);
        }
        Self(limit)
    }

    /// Whether `digest` is at most the target.
    pub fn accepts(&self, digest: &Digest) -> bool {
        digest.iter().rev().le(self.0.iter().rev())
    }
}
