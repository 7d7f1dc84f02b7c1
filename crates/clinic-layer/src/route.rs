//! Routes: the ways on from the hooks to a driver.
//!
//! A process may hold several loaders and drivers, each with a table of its own. A C function
//! carries no state, so every hook exists once for each route.

use std::cell::Cell;
use std::sync::OnceLock;

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::driver::Driver;
use crate::{hooks, tell};

macro_rules! routes {
    ($($route:literal)+) => {
        static DRIVERS: [OnceLock<Driver>; [$($route),+].len()] = [const { OnceLock::new() }; _];
        const INSTALLERS: &[fn(&mut cl_icd_dispatch)] = &[$(hooks::install::<$route>),+];
    };
}

routes!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

thread_local! {
    /// A call may pass two routes, a loader's and then a driver's. Only the first may act on it.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// A copy of `next` whose hooks lead on to it. `None` when all routes are taken.
pub(crate) fn open(next: cl_icd_dispatch) -> Option<cl_icd_dispatch> {
    let route = DRIVERS.iter().position(|driver| driver.set(Driver(next)).is_ok())?;
    let mut hooked = next;
    INSTALLERS[route](&mut hooked);
    Some(hooked)
}

/// Runs `hook`, or `pass` if that panics or another route is dealing with the call.
#[inline]
pub(crate) fn enter<T>(
    route: usize,
    hook: impl FnOnce(&'static Driver) -> T,
    pass: impl FnOnce(&Driver) -> T,
) -> T {
    let driver = DRIVERS[route].wait();
    guard(|| hook(driver), || pass(driver))
}

/// The same for a function that is in no table.
#[inline]
pub(crate) fn guard<T>(hook: impl FnOnce() -> T, pass: impl FnOnce() -> T) -> T {
    if IS_INSIDE.replace(true) {
        return pass();
    }
    let result = tell::guarded(hook);
    IS_INSIDE.set(false);
    result.unwrap_or_else(pass)
}

/// Runs code of the application's, whose OpenCL calls are new ones.
pub(crate) fn leave<T>(callback: impl FnOnce() -> T) -> T {
    as_if(false, callback)
}

/// Runs code of the layer's that no hook has led to.
pub(crate) fn within<T>(work: impl FnOnce() -> T) -> T {
    as_if(true, work)
}

fn as_if<T>(is_inside: bool, work: impl FnOnce() -> T) -> T {
    let was_inside = IS_INSIDE.replace(is_inside);
    let result = work();
    IS_INSIDE.set(was_inside);
    result
}
