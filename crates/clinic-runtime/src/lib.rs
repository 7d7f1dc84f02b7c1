//! Devices, and building and running programs on them. OpenCL is loaded when it is first needed.
//!
//! The host's side is safe. What a kernel does with its buffers is the kernel's affair.

mod build;
mod cache;
mod clock;
mod compiler;
mod context;
mod device;
mod error;
mod event;
mod memory;
mod program;
mod queue;
mod replay;
mod store;
mod target;

pub use self::build::Verdict;
pub use self::cache::restart_with_writable_cache;
pub use self::clock::Clock;
pub use self::compiler::build_with_repairs;
pub use self::context::Context;
pub use self::device::{Device, Kind, Limits, devices, select};
pub use self::error::Error;
pub use self::event::Event;
pub use self::memory::{Buffer, Staging};
pub use self::program::{Argument, Kernel, Program};
pub use self::queue::Queue;
pub use self::replay::{Replay, TracedStep};
pub use self::store::{Store, StoreError, Subject, Tuned};
