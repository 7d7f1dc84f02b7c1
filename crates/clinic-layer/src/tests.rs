//! The hooks, between a table of C functions that only take notes and a tool that does the same.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use clinic_host::{
    Action, Call, CallContext, Location, MemoryId, Reply, Result, Storage, Tool, Topics,
};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::convert::raw;
use crate::table::Table;
use crate::{hooks, route};

/// The function, the action of a command, and the result.
type Observation = (&'static str, Option<Action>, Result<()>);

thread_local! {
    static OBSERVED: RefCell<Vec<Observation>> = const { RefCell::new(Vec::new()) };
    static RECEIVED: RefCell<Vec<Vec<usize>>> = const { RefCell::new(Vec::new()) };
}

/// The layer has this tool too when it is tested, and no panic hook.
pub(crate) struct Spy;

impl Tool for Spy {
    fn topics(&self) -> Topics {
        Topics::all()
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        let action =
            if let Call::Enqueue(command) = call { Some(command.action.clone()) } else { None };
        OBSERVED.with_borrow_mut(|observed| observed.push((cx.function, action, result.map(drop))));
    }
}

const EVENT: usize = 0xe0;

#[rustfmt::skip]
unsafe extern "C" fn read_rectangle(
    _: cl_command_queue, buffer: cl_mem, _: cl_bool, _: *const usize, _: *const usize, _: *const usize,
    row: usize, slice: usize, host_row: usize, host_slice: usize, to: *mut c_void,
    count: cl_uint, waits: *const cl_event, event: *mut cl_event,
) -> cl_int {
    let arguments = vec![buffer.addr(), row, slice, host_row, host_slice, to.addr(), count as usize];
    RECEIVED.with_borrow_mut(|received| received.push(arguments));
    // SAFETY: the place for the event is null or valid.
    unsafe { crate::convert::store(event, raw(EVENT)) };
    if (count == 0) == waits.is_null() { CL_SUCCESS } else { CL_INVALID_EVENT_WAIT_LIST }
}

extern "C" fn refuse_argument(_: cl_kernel, _: cl_uint, _: usize, _: *const c_void) -> cl_int {
    CL_INVALID_ARG_SIZE
}

extern "C" fn finish(_: cl_command_queue) -> cl_int {
    CL_SUCCESS
}

/// As a driver does for an event that has ended already.
unsafe extern "C" fn call_back_at_once(
    event: cl_event,
    status: cl_int,
    callback: crate::callbacks::EventCallback,
    data: *mut c_void,
) -> cl_int {
    // SAFETY: the caller's callback, with its own data.
    callback.inspect(|callback| unsafe { callback(event, status, data) });
    CL_SUCCESS
}

fn driver() -> cl_icd_dispatch {
    cl_icd_dispatch {
        clEnqueueReadBufferRect: Some(read_rectangle),
        clSetKernelArg: Some(refuse_argument),
        clFinish: Some(finish),
        clSetEventCallback: Some(call_back_at_once),
        // SAFETY: every entry is an optional pointer.
        ..unsafe { std::mem::zeroed() }
    }
}

/// A loader's route in front of a driver's.
static HOOKED: LazyLock<Table> =
    LazyLock::new(|| Table(route::open(driver()).and_then(route::open).unwrap()));

/// Reads a box of buffer 0xb0 to address 0xa0, and gives the status and the event.
fn read(count: cl_uint, waits: *const cl_event) -> (cl_int, usize) {
    let ([source, target, region], mut event) = (&[[1, 2, 3], [4, 5, 6], [7, 8, 9]], null_mut());
    let [source, target, region] = [source, target, region].map(|sizes| sizes.as_ptr());
    let (read, buffer, to) =
        (HOOKED.0.clEnqueueReadBufferRect.unwrap(), raw(0xb0usize), raw(0xa0usize));
    // SAFETY: the driver looks behind no handle.
    #[rustfmt::skip]
    let status = unsafe {
        read(null_mut(), buffer, CL_TRUE, source, target, region, 10, 11, 12, 13, to, count, waits, &mut event)
    };
    (status, event.addr())
}

#[test]
fn a_command_is_converted_once_and_reaches_the_driver_unchanged() {
    assert_eq!(read(1, &raw(EVENT)), (CL_SUCCESS, EVENT));
    let from =
        Location { storage: Storage::Buffer(MemoryId(0xb0)), origin: [1, 2, 3], pitches: [10, 11] };
    let to = Location { storage: Storage::Address(0xa0), origin: [4, 5, 6], pitches: [12, 13] };
    let action = Action::Copy { from, to, size: [7, 8, 9] };
    assert_eq!(OBSERVED.take(), [("clEnqueueReadBufferRect", Some(action), Ok(()))]);
    assert_eq!(RECEIVED.take(), [[0xb0, 10, 11, 12, 13, 0xa0, 1]]);
}

#[test]
fn a_contradictory_wait_list_gets_the_drivers_own_answer() {
    assert_eq!(read(3, null()).0, CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(read(0, &raw(EVENT)).0, CL_INVALID_EVENT_WAIT_LIST);
}

#[test]
fn a_value_of_a_refused_size_is_not_read() {
    let (set, value) = (HOOKED.0.clSetKernelArg.unwrap(), std::ptr::from_ref(&0u8).cast());
    // SAFETY: the driver refuses the size.
    assert_eq!(unsafe { set(null_mut(), 0, 1 << 30, value) }, CL_INVALID_ARG_SIZE);
    assert_eq!(OBSERVED.take(), [("clSetKernelArg", None, Err(CL_INVALID_ARG_SIZE))]);
}

#[test]
fn a_number_in_place_of_a_values_address_is_not_read() {
    let (set, number) = (HOOKED.0.clSetKernelArg.unwrap(), std::ptr::without_provenance(64));
    // SAFETY: the driver refuses the call without reading the value.
    assert_eq!(unsafe { set(null_mut(), 0, size_of::<usize>(), number) }, CL_INVALID_ARG_SIZE);
}

#[test]
fn a_call_from_a_callback_inside_the_driver_is_a_new_one() {
    extern "C" fn callback(_: cl_event, _: cl_int, _: *mut c_void) {
        // SAFETY: the driver looks behind no handle.
        unsafe { HOOKED.0.clFinish.unwrap()(null_mut()) };
    }
    // SAFETY: as above.
    unsafe {
        HOOKED.0.clSetEventCallback.unwrap()(null_mut(), CL_COMPLETE, Some(callback), null_mut())
    };
    assert_eq!(OBSERVED.take(), [("clFinish", None, Ok(())), ("clSetEventCallback", None, Ok(()))]);
}

#[test]
fn a_plain_run_leaves_the_functions_of_a_launch_loop_to_the_driver() {
    const WORDS: usize = size_of::<cl_icd_dispatch>() / size_of::<usize>();
    // SAFETY: every entry is an optional pointer, and none of this table's is called.
    let mut table = unsafe { std::mem::transmute::<[usize; WORDS], cl_icd_dispatch>([1; WORDS]) };
    hooks::install::<0>(&mut table, Topics::DEVICES | Topics::PROGRAMS);
    macro_rules! are_hooked {
        ($($function:ident),+) => { [$(table.$function.map(|it| it as usize) != Some(1)),+] };
    }
    assert_eq!(are_hooked!(clBuildProgram, clCreateKernel, clGetDeviceInfo), [true; 3]);
    let in_a_loop = are_hooked!(
        clSetKernelArg,
        clGetKernelWorkGroupInfo,
        clEnqueueNDRangeKernel,
        clEnqueueReadBuffer,
        clCreateBuffer,
        clGetEventInfo,
        clSetEventCallback,
        clReleaseEvent,
        clFlush,
        clFinish
    );
    assert_eq!(in_a_loop, [false; 10]);
}
