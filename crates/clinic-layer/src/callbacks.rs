//! Relays between a driver and the application's callbacks, which may make calls of their own.

use std::ffi::{c_char, c_void};

use clinic_host::model::Pinned;
use clinic_host::{EventId, guarded};
use opencl_sys::{CL_SUCCESS, cl_event, cl_int};

use crate::convert::id;
use crate::{LAYER, route, watch};

type OfEvent = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);
/// It takes a context, a memory object or a program.
type OfObject = unsafe extern "C" fn(*mut c_void, *mut c_void);
type OfMessage = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);

pub(crate) type EventCallback = Option<OfEvent>;
pub(crate) type ObjectCallback = Option<OfObject>;
/// A context's callback for the driver's messages.
pub(crate) type MessageCallback = Option<OfMessage>;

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

/// The callback and the data to create a context with, so that Clinic hears the driver's messages too.
///
/// # Safety
/// `callback` must be safe to call with `data`.
pub(crate) unsafe fn listen(
    callback: MessageCallback,
    data: *mut c_void,
) -> (MessageCallback, *mut c_void) {
    type Own = (OfMessage, *mut c_void);
    unsafe extern "C" fn relay(
        text: *const c_char,
        detail: *const c_void,
        size: usize,
        own: *mut c_void,
    ) {
        guarded(|| LAYER.watcher.driver_said(text.expose_provenance() as u64, watch::is_in_call()));
        // SAFETY: it is null or was made below, and holds the application's callback with its own data.
        unsafe {
            if let Some(&(callback, data)) = own.cast::<Own>().as_ref() {
                LAYER.host.run_callback(|| route::up(|| callback(text, detail, size, data)));
            }
        }
    }
    match callback {
        // OpenCL 1.2 does not tell when a context's last callback has run, so this box is leaked.
        Some(callback) => (Some(relay), Box::into_raw(Box::<Own>::new((callback, data))).cast()),
        None if data.is_null() => (Some(relay), data),
        // The driver must refuse this.
        None => (None, data),
    }
}

/// Passes `value` to `set` in a box, which the relay frees unless `set` fails.
fn lend<T>(value: T, set: impl FnOnce(*mut c_void) -> cl_int) -> cl_int {
    let own = Box::into_raw(Box::new(value));
    let status = set(own.cast());
    if status != CL_SUCCESS {
        // SAFETY: a driver that refuses the call does not keep the box.
        drop(unsafe { Box::from_raw(own) });
    }
    status
}
