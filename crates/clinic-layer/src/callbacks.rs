//! Relays between a driver and the application's callbacks, which may make calls of their own.

use std::ffi::c_void;

use clinic_host::EventId;
use clinic_host::model::Pinned;
use opencl_sys::{CL_SUCCESS, cl_event, cl_int};

use crate::convert::id;
use crate::{LAYER, route};

type OfEvent = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);
/// It takes a context, a memory object or a program.
type OfObject = unsafe extern "C" fn(*mut c_void, *mut c_void);

pub(crate) type EventCallback = Option<OfEvent>;
pub(crate) type ObjectCallback = Option<OfObject>;

/// # Safety
/// `callback` must be safe to call with `data`, and `set` must call what it is given at most once.
pub(crate) unsafe fn set_on_event(
    event: EventId,
    callback: EventCallback,
    data: *mut c_void,
    set: impl FnOnce(EventCallback, *mut c_void) -> cl_int,
) -> cl_int {
    type Own = (OfEvent, *mut c_void, Pinned<'static>);
    unsafe extern "C" fn relay(event: cl_event, status: cl_int, own: *mut c_void) {
        // SAFETY: it is called once, with the box that was made for it.
        let (callback, data, _pinned) = *unsafe { Box::<Own>::from_raw(own.cast()) };
        // SAFETY: the application's callback, with its own data.
        let call = || route::up(|| unsafe { callback(event, status, data) });
        LAYER.host.run_event_callback(id(event), status, call);
    }
    let Some(callback) = callback else { return set(None, data) };
    lend::<Own>((callback, data, LAYER.host.expect_callback(event)), |own| set(Some(relay), own))
}

/// # Safety
/// As for [`set_on_event`].
pub(crate) unsafe fn set_destructor(
    callback: ObjectCallback,
    data: *mut c_void,
    set: impl FnOnce(ObjectCallback, *mut c_void) -> cl_int,
) -> cl_int {
    type Own = (OfObject, *mut c_void);
    unsafe extern "C" fn relay(object: *mut c_void, own: *mut c_void) {
        // SAFETY: it is called once, with the box that was made for it.
        let (callback, data) = *unsafe { Box::<Own>::from_raw(own.cast()) };
        // SAFETY: the application's callback, with its own data.
        LAYER.host.run_callback(|| route::up(|| unsafe { callback(object, data) }));
    }
    let Some(callback) = callback else { return set(None, data) };
    lend::<Own>((callback, data), |own| set(Some(relay), own))
}

/// Gives `set` a box, which is the relay's to free unless `set` fails.
fn lend<T>(value: T, set: impl FnOnce(*mut c_void) -> cl_int) -> cl_int {
    let own = Box::into_raw(Box::new(value));
    let status = set(own.cast());
    if status != CL_SUCCESS {
        // SAFETY: a driver that refuses the call does not keep the box.
        drop(unsafe { Box::from_raw(own) });
    }
    status
}
