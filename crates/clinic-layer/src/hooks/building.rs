//! Turns the arguments of the three building calls into Rust.
//!
//! Each function has the contract of the OpenCL function that it hooks. A call whose arguments
//! contradict each other goes to the driver, which knows what to answer.

use std::ffi::{CStr, c_char, c_void};

use clinic_protocol::nanoseconds_now;
use opencl_sys::*;

use super::Callback;
use crate::build::{self, Request};
use crate::driver::{Driver, Header, Step};
use crate::{bindings, capture, profile, programs, route, sanitize, tell};

/// `None` if the count and the pointer disagree on whether there is a list.
pub(super) unsafe fn list<'a, T>(count: cl_uint, items: *const T) -> Option<&'a [T]> {
    match (count, items.is_null()) {
        (0, true) => Some(&[]),
        (0, false) | (_, true) => None,
        // SAFETY: the application passes as many items as it says.
        _ => Some(unsafe { std::slice::from_raw_parts(items, count as usize) }),
    }
}

unsafe fn string<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the application passes a C string, or null.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// The result must be known before a repair can be tried, so the driver is made to wait, and the
/// callback is called here. `None` if the call is not one for the layer.
unsafe fn run(
    driver: &'static Driver,
    step: Step,
    program: cl_program,
    devices: Option<&[cl_device_id]>,
    options: *const c_char,
    callback: Callback,
    data: *mut c_void,
) -> Option<cl_int> {
    if callback.is_none() && !data.is_null() {
        return None;
    }
    // SAFETY: the options are the application's.
    let options = unsafe { string(options) };
    let request = Request { step, program, devices: devices?, options };
    let start = profile::is_on().then(nanoseconds_now);
    // What is not the layer's to repair is still its to measure.
    let plain = || start.map(|_| driver.run(step, program, request.devices, options));
    let from_source = build::run(driver, &request);
    let status = from_source.or_else(plain)?;
    if let Some(start) = start {
        let name = if let Step::Build = step { "build" } else { "compile" };
        let built = programs::lock().built(program);
        tell::guarded(|| profile::built(driver, name, built, status, start));
    }
    if from_source == Some(CL_SUCCESS) && capture::is_on() {
        tell::guarded(|| capture::built(driver, &request));
    }
    if from_source == Some(CL_SUCCESS) && sanitize::is_on() {
        tell::guarded(|| sanitize::built(driver, &request));
    }
    if let Some(callback) =
        callback.filter(|_| status == CL_SUCCESS || clinic_build::is_rejection(status))
    {
        // SAFETY: the application's callback, with its own handle and data.
        route::leave(|| unsafe { callback(program, data) });
    }
    Some(status)
}

pub(super) unsafe fn build(
    driver: &'static Driver,
    program: cl_program,
    count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    callback: Callback,
    data: *mut c_void,
) -> cl_int {
    // SAFETY: the application's arguments. A callback that the driver calls makes calls of its own.
    unsafe {
        run(driver, Step::Build, program, list(count, devices), options, callback, data)
            .unwrap_or_else(|| {
                route::leave(|| {
                    driver.clBuildProgram(program, count, devices, options, callback, data)
                })
            })
    }
}

#[allow(clippy::too_many_arguments)]
pub(super) unsafe fn compile(
    driver: &'static Driver,
    program: cl_program,
    count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    header_count: cl_uint,
    headers: *const cl_program,
    names: *mut *const c_char,
    callback: Callback,
    data: *mut c_void,
) -> cl_int {
    // SAFETY: as for `build`.
    unsafe {
        let named = list(header_count, headers)
            .zip(list(header_count, names.cast_const()))
            .and_then(|(programs, names)| {
                programs
                    .iter()
                    .zip(names)
                    .map(|(&program, &name)| Some(Header { name: string(name)?, program }))
                    .collect::<Option<Vec<_>>>()
            });
        named
            .and_then(|named| {
                run(
                    driver,
                    Step::Compile(&named),
                    program,
                    list(count, devices),
                    options,
                    callback,
                    data,
                )
            })
            .unwrap_or_else(|| {
                route::leave(|| {
                    driver.clCompileProgram(
                        program,
                        count,
                        devices,
                        options,
                        header_count,
                        headers,
                        names,
                        callback,
                        data,
                    )
                })
            })
    }
}

#[allow(clippy::too_many_arguments)]
pub(super) unsafe fn link(
    driver: &'static Driver,
    context: cl_context,
    count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    input_count: cl_uint,
    inputs: *const cl_program,
    callback: Callback,
    data: *mut c_void,
    status_ret: *mut cl_int,
) -> cl_program {
    let mut own_status = CL_SUCCESS;
    let status = if status_ret.is_null() { &raw mut own_status } else { status_ret };
    // SAFETY: as for `build`, with stand-ins that live as long as their programs.
    unsafe {
        let own_inputs = list(input_count, inputs).filter(|inputs| !inputs.is_empty());
        let compiled: Option<Vec<_>> = own_inputs.map(|inputs| {
            let programs = programs::lock();
            inputs.iter().map(|&input| programs.built(input)).collect()
        });
        let inputs = compiled.as_ref().map_or(inputs, |compiled| compiled.as_ptr());
        // The callback may launch, so it must wait until the layer knows the new program.
        let postponed = callback.filter(|_| bindings::are_needed() || profile::is_on());
        let (early, early_data) =
            if postponed.is_some() { (None, std::ptr::null_mut()) } else { (callback, data) };
        let pass = || {
            driver.clLinkProgram(
                context,
                count,
                devices,
                options,
                input_count,
                inputs,
                early,
                early_data,
                status,
            )
        };
        let start = profile::is_on().then(nanoseconds_now);
        let linked = if early.is_some() { route::leave(pass) } else { pass() };
        if let Some(start) = start {
            tell::guarded(|| profile::built(driver, "link", linked, *status, start));
        }
        if let Some(inputs) = own_inputs.filter(|_| *status == CL_SUCCESS && bindings::are_needed())
        {
            programs::lock().add(linked);
            tell::guarded(|| sanitize::linked(driver, linked, inputs, string(options)));
            tell::guarded(|| capture::linked(driver, linked, inputs, string(options)));
        }
        if clinic_build::is_rejection(*status) {
            let status = *status;
            tell::guarded(|| build::explain_link(driver, linked, status));
        }
        if let Some(callback) = postponed.filter(|_| !linked.is_null()) {
            route::leave(|| callback(linked, data));
        }
        linked
    }
}
