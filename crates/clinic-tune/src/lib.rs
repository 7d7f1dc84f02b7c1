//! Whether two versions of a kernel agree and which is faster, and a search for the fastest.
//!
//! Kernels are built and run in worker processes, since a bad one can hang or crash its process. A
//! worker is the running program again, which must call [`runner::serve`] when it is given the
//! [`runner::ROLE`].

#![forbid(unsafe_code)]

pub mod compare;
mod doubts;
mod failure;
mod outputs;
pub mod report;
mod rig;
pub mod runner;
mod search;
mod space;
mod timing;
pub mod tune;

pub use self::doubts::Doubt;
pub use self::failure::{Failure, Fault};
pub use self::outputs::{Agreement, ByRecord, Criteria, Discrepancy, POISON, Records, Table};
pub use self::rig::{Error, Rig};
pub use self::search::Search;
pub use self::space::{Axis, Point, Space};
pub use self::timing::{Speed, Timing};
