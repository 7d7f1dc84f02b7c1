//! The functions that the layer stands in front of.
//!
//! Each is one entry in a list: its signature, the topics for which it is hooked, and an expression that
//! converts its arguments for the [`Dispatcher`]. In that expression the three names at the head of the
//! list are the dispatcher, the driver's function, and a call of that with the application's arguments.
//!
//! An unsafe function in these modules has the contract of the OpenCL functions that use it: the
//! application vouches for its pointers, as it does to a driver.

/// Makes a C function of each entry, and `install`, which puts those that are wanted into a table.
macro_rules! hooks {
    (
        |$on:ident, $next:ident, $pass:ident|
        $($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty, for $($topic:ident)|+ => $body:expr;)+
    ) => {
        pub(super) fn install<const ROUTE: usize>(
            table: &mut opencl_sys::cl_icd::cl_icd_dispatch,
            topics: clinic_host::Topics,
        ) {$({
            #[allow(clippy::too_many_arguments)]
            unsafe fn convert(table: &'static crate::table::Table, $($parameter: $ty),*) -> $result {
                // SAFETY: a hook is installed only where the driver has the function.
                let function = unsafe { table.0.$name.unwrap_unchecked() };
                enter!(table, function, stringify!($name), |$on, $next, $pass| ($($parameter: $ty),*) => $body)
            }
            unsafe extern "C" fn hook<const ROUTE: usize>($($parameter: $ty),*) -> $result {
                // SAFETY: the application's arguments.
                unsafe { convert(crate::route::table(ROUTE), $($parameter),*) }
            }
            if table.$name.is_some() && topics.intersects($(clinic_host::Topics::$topic)|+) {
                table.$name = Some(hook::<ROUTE>);
            }
        })+}
    };
}

/// The body of a hook, which `hooks!` and `extensions!` share.
macro_rules! enter {
    (
        $table:expr, $function:ident, $name:expr,
        |$on:ident, $next:ident, $pass:ident| ($($parameter:ident: $ty:ty),*) => $body:expr
    ) => {{
        // SAFETY: the arguments are the application's, or Clinic's live ones in their place.
        let $next = move |$($parameter: $ty),*| crate::route::down(|| unsafe { $function($($parameter),*) });
        let $pass = || $next($($parameter),*);
        #[allow(unused_unsafe, unused_variables)]
        // SAFETY: the application vouches for its pointers.
        let hook = |$on: &clinic_host::Dispatcher<'static>| unsafe { $body };
        crate::route::enter($table, $name, hook, $pass)
    }};
}

mod commands;
mod contexts;
mod extensions;
mod kernels;
mod memory;
mod programs;
mod queries;
mod transfers;
mod waits;

use std::cell::Cell;
use std::ffi::c_void;

use clinic_host::{Call, Dispatcher, Handle, Reply, Topics};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_SUCCESS, cl_int};

pub(crate) use self::extensions::Extensions;
use crate::convert::{id, return_pointer, store, to_result, to_status};

type Sizes = *const usize;

/// The status with which the driver has refused a call on the [fast path](clinic_host::FastPath). The call is
/// not repeated, since the driver would then pass its message to the context's callback twice.
struct Refusal(Cell<Option<cl_int>>);

impl Refusal {
    fn new(status: Option<cl_int>) -> Self {
        Self(Cell::new(status))
    }

    /// Returns the stored status once, and after that calls `pass`.
    fn or(&self, pass: impl FnOnce() -> cl_int) -> cl_int {
        self.0.take().unwrap_or_else(pass)
    }
}

/// Replaces those entries of `table` that `topics` need, if the driver fills them.
pub(crate) fn install<const ROUTE: usize>(table: &mut cl_icd_dispatch, topics: Topics) {
    commands::install::<ROUTE>(table, topics);
    contexts::install::<ROUTE>(table, topics);
    extensions::install::<ROUTE>(table, topics);
    kernels::install::<ROUTE>(table, topics);
    memory::install::<ROUTE>(table, topics);
    programs::install::<ROUTE>(table, topics);
    queries::install::<ROUTE>(table, topics);
    transfers::install::<ROUTE>(table, topics);
    waits::install::<ROUTE>(table, topics);
    // A driver without sub-groups may leave the extension's entry empty.
    table.clGetKernelSubGroupInfoKHR =
        table.clGetKernelSubGroupInfoKHR.or(table.clGetKernelSubGroupInfo);
}

/// For a call that gives no more than a status.
fn forward(on: &Dispatcher, call: Call, pass: impl FnOnce() -> cl_int) -> cl_int {
    to_status(on.forward(&call, || to_result(pass())))
}

fn retain<H: Handle>(
    on: &Dispatcher,
    handle: *mut c_void,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    forward(on, Call::Retain(id::<H>(handle).into()), pass)
}

fn release<H: Handle>(
    on: &Dispatcher,
    handle: *mut c_void,
    pass: impl FnOnce() -> cl_int,
) -> cl_int {
    to_status(on.release(id::<H>(handle).into(), || to_result(pass())))
}

/// For a call that has given no more than a status.
fn record(on: &Dispatcher, call: Call, status: cl_int) -> cl_int {
    on.record(&call, to_result(status).map(|()| Reply::Nothing));
    status
}

/// For a function that makes an object. `next` takes the place for its status.
unsafe fn create<H: Handle>(
    on: &Dispatcher,
    call: Call,
    status: *mut cl_int,
    next: impl FnOnce(*mut cl_int) -> *mut c_void,
) -> *mut c_void {
    if let Err(refusal) = on.admit(&call) {
        // SAFETY: the application's place for the status.
        return unsafe { return_pointer(Err(refusal), status) };
    }
    let mut own_status = CL_SUCCESS;
    let handle = next(&mut own_status);
    let created = (!handle.is_null()).then(|| id::<H>(handle).into());
    on.record(&call, to_result(own_status).map(|()| Reply::Created(created.as_slice())));
    // SAFETY: the application's place for the status.
    unsafe { store(status, own_status) };
    handle
}
