//! Counts what each line of a kernel does, and says why the kernel is slow. This crate knows nothing
//! of drivers.
//!
//! [`TracedKernel::new`] rewrites a kernel so that a sample of its work-groups logs each block, branch
//! and address. [`Trace::record`] runs that through a [`Tracer`]. The host then puts the work-items'
//! paths together as a warp would take them, so the counts are the same on every device.

#![forbid(unsafe_code)]

mod counts;
mod listing;
mod log;
pub mod page;
mod profile;
mod requests;
mod resources;
mod rewrite;
mod sites;
mod stores;
mod tally;
pub mod traffic;
pub mod verdict;
mod warps;

pub use self::counts::{Counts, Work};
pub use self::listing::{Line, Listing};
pub use self::log::{Sampling, Trace, Tracer};
pub use self::profile::{KernelProfile, LineCounts, LineProfile};
pub use self::requests::Lanes;
pub use self::resources::Resources;
pub use self::sites::TracedKernel;
pub use self::stores::{Claims, Store, Stores};
