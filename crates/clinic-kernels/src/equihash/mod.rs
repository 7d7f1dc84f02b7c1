//! Equihash (200, 9), with Zcash's personalisation and encoding.

mod verify;

pub use self::verify::{Invalid, verify};

/// A block header, which ends in its 32-byte nonce.
pub type Header = [u8; 140];
/// 512 indices of 21 bits, big-endian.
pub type Solution = [u8; 1344];

const INDICES: usize = 512;
