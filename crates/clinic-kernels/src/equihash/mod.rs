//! Equihash (200, 9), with Zcash's personalisation and encoding.
//!
//! ```no_run
//! use clinic_kernels::equihash::{Solver, nonces, verify};
//! use clinic_kernels::runtime::Context;
//!
//! let mut solver = Solver::new(&Context::open(None)?)?;
//! for solved in solver.solve_each(nonces([0; 140]).take(100)) {
//!     let solved = solved?;
//!     for solution in &solved.solutions {
//!         verify(&solved.header, solution)?;
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod kernels;
mod solver;
mod tables;
mod verify;

pub use self::solver::{Error, Solver};
pub use self::verify::{Invalid, verify};

/// A block header, which ends in its nonce.
pub type Header = [u8; 140];
/// 512 indices of 21 bits, big-endian.
pub type Solution = [u8; 1344];

/// Where a header's nonce starts. It is 32 bytes, little-endian.
pub const NONCE_OFFSET: usize = 108;

/// What was found for a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Solved {
    pub header: Header,
    /// In ascending order. There are about two, and may be none.
    pub solutions: Vec<Solution>,
    /// The entries that found their bucket or list full. Each may have cost a solution.
    pub dropped: u32,
}

/// The header, and then the same with each later nonce, without end.
pub fn nonces(header: Header) -> impl Iterator<Item = Header> {
    std::iter::successors(Some(header), |&(mut next)| {
        for byte in &mut next[NONCE_OFFSET..] {
            *byte = byte.wrapping_add(1);
            if *byte != 0 {
                break;
            }
        }
        Some(next)
    })
}
