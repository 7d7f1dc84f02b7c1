//! Routes: each pairs one set of hooks with the dispatch table that they pass calls to.
//!
//! A process may hold several loaders and drivers, each with a table of its own. A C function
//! carries no state, so every hook exists once for each route.

use std::cell::Cell;
use std::sync::OnceLock;

use clinic_host::{Dispatcher, Driver, Topics, guarded};
use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::table::Table;
use crate::{LAYER, hooks, watch};

/// The functions that install one route's hooks, and the watchers in front of them.
type Installers = (fn(&mut cl_icd_dispatch, Topics), fn(&mut cl_icd_dispatch));

macro_rules! installers {
    ($($route:literal)+) => {
        const INSTALLERS: &[Installers] = &[$((hooks::install::<$route>, watch::install::<$route>)),+];
    };
}

installers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

#[derive(Default)]
pub(crate) struct Routes {
    /// The original table of each loader or driver.
    tables: [OnceLock<Table>; INSTALLERS.len()],
    /// The same with the hooks.
    hooked: [OnceLock<Table>; INSTALLERS.len()],
}

thread_local! {
    /// A call that the layer passes down may reach a second route: a driver's, after a loader's. Only
    /// the first may act on it.
    static IS_PASSING: Cell<bool> = const { Cell::new(false) };
}

/// A copy of `next` whose hooks lead on to it. `None` when all routes are taken.
pub(crate) fn open(next: cl_icd_dispatch) -> Option<cl_icd_dispatch> {
    let route = LAYER.routes.tables.iter().position(|table| table.set(Table(next)).is_ok())?;
    let (mut table, (install_hooks, install_watchers)) = (next, INSTALLERS[route]);
    install_hooks(&mut table, LAYER.host.topics());
    LAYER.routes.hooked[route].get_or_init(|| Table(table));
    install_watchers(&mut table);
    Some(table)
}

#[inline]
pub(crate) fn table(route: usize) -> &'static Table {
    opened(&LAYER.routes.tables[route])
}

#[inline]
pub(crate) fn hooked(route: usize) -> &'static Table {
    opened(&LAYER.routes.hooked[route])
}

#[inline]
fn opened(table: &OnceLock<Table>) -> &Table {
    table.get().expect("a route has its tables before any call takes it")
}

/// Whether this thread is in a call that the layer has passed down.
pub(crate) fn is_passing() -> bool {
    IS_PASSING.get()
}

/// Runs `hook`, or `pass` if that panics or another route is dealing with the call.
#[inline]
pub(crate) fn enter<T>(
    driver: &'static dyn Driver,
    function: &'static str,
    hook: impl FnOnce(&Dispatcher<'static>) -> T,
    pass: impl FnOnce() -> T,
) -> T {
    if IS_PASSING.get() {
        return pass();
    }
    guarded(|| hook(&LAYER.host.dispatcher(driver, function))).unwrap_or_else(pass)
}

/// Wraps every call of a driver, so that a second route passes it on.
#[inline]
pub(crate) fn down<T>(call: impl FnOnce() -> T) -> T {
    with_passing(true, call)
}

/// Wraps a callback from a driver to the application, whose OpenCL calls count as new ones.
pub(crate) fn up<T>(callback: impl FnOnce() -> T) -> T {
    with_passing(false, callback)
}

/// `work` is a C function, and so does not unwind.
#[inline]
fn with_passing<T>(is_passing: bool, work: impl FnOnce() -> T) -> T {
    let was_passing = IS_PASSING.replace(is_passing);
    let result = work();
    IS_PASSING.set(was_passing);
    result
}
