//! The library that `clinic run` puts in front of a program's OpenCL calls.
//!
//! A build that needs a repair is made in a second program, the stand-in, and the application's
//! handle answers for that from then on. Kernels are the driver's own, so launches are hooked only
//! to sanitize, capture or profile them.

mod attach;
mod bindings;
mod build;
mod capture;
mod driver;
mod hooks;
mod info;
mod launch;
mod objects;
mod profile;
mod programs;
mod queries;
mod route;
mod sanitize;
mod settle;
mod tell;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
