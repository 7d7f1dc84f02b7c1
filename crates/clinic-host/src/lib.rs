//! The host's side of an OpenCL application, in safe Rust.
//!
//! The layer turns each C call into a typed [`Call`] and gives it to a [`Dispatcher`]. That keeps the
//! [`Model`] of the application's objects up to date, builds programs with repairs, and shows the call
//! to each [`Tool`] that has asked for its [topic](Topics). Everything reaches the real implementation
//! through the [`Driver`] trait, so a [fake](fake::FakeDriver) can take its place.

#![forbid(unsafe_code)]

pub mod build;
mod call;
mod caller;
mod command;
mod dispatch;
pub mod driver;
pub mod fake;
mod handle;
mod launcher;
pub mod model;
mod query;
mod request;
pub mod source;
mod tool;
mod waiting;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::call::{Call, Reply};
pub use self::caller::Caller;
pub use self::command::{Action, Command, Enqueued, Launch, Location, NdRange, Sizes, Storage};
pub use self::dispatch::{Answer, Dispatcher, FastPath, Host};
pub use self::driver::Driver;
pub use self::handle::{
    ContextId, DeviceId, EventId, Handle, Held, KernelId, MemoryId, Object, PlatformId, ProgramId,
    QueueId, SamplerId,
};
pub use self::launcher::Launcher;
pub use self::model::Model;
pub use self::query::{Query, Subject};
pub use self::request::{
    ArgumentRequest, BuildRequest, BuildStep, ContextDevices, ContextRequest, DevicesRequest,
    Header, ImageFormat, ImageShape, LinkRequest, ListRequest, MemoryLayout, MemoryRequest,
    QueueRequest,
};
pub use self::tool::{CallContext, Checkpoint, Next, Routine, Stage, Tool, Topics};
pub use self::waiting::{UserEvents, Waiter};

/// One of OpenCL's error codes, or the execution status of a command.
pub type Status = i32;

pub type Result<T, E = Status> = std::result::Result<T, E>;

/// A panic in one call must not make every later one fail, so poisoning is ignored.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, and gives `None` if that panics. The layer's panic hook tells the user.
#[inline]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
