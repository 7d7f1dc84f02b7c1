//! The sources of the application's programs, as it gave them. A replay makes its own repairs.

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Arc;

use clinic_launch::capture::Sources;
use opencl_sys::*;

use crate::build::{self, Request};
use crate::driver::Driver;
use crate::programs::{self, Handle};

/// By device.
#[derive(Clone, Default)]
pub(crate) struct Captured(HashMap<Handle, Arc<Sources>>);

/// A sub-device runs what was built for another device.
pub(super) fn sources(program: cl_program, device: cl_device_id) -> Option<Arc<Sources>> {
    let mut programs = programs::lock();
    let Captured(sources) = programs.captured(program)?;
    sources.get(&Handle(device)).or(sources.values().next()).cloned()
}

fn keep(program: cl_program, device: cl_device_id, sources: Sources) {
    if let Some(Captured(kept)) = programs::lock().captured(program) {
        kept.insert(Handle(device), Arc::new(sources));
    }
}

/// After a build or a compilation has succeeded.
pub(crate) fn built(driver: &Driver, request: &Request) {
    let (text, options) = (driver.source_of(request.program), request.options_text());
    let is_built =
        |device: &cl_device_id| request.devices.is_empty() || request.devices.contains(device);
    for device in driver.devices_of(request.program).into_iter().filter(is_built) {
        let (files, target) = (build::files(driver, request), build::target(driver, device));
        if let Ok(sources) = Sources::read(text.clone(), &options, files, &target) {
            keep(request.program, device, sources);
        }
    }
}

/// After `inputs` have been linked. If one of them is a binary, the result has no sources.
pub(crate) fn linked(
    driver: &Driver,
    linked: cl_program,
    inputs: &[cl_program],
    options: Option<&CStr>,
) {
    let options = options.unwrap_or_default().to_string_lossy();
    for device in driver.devices_of(linked) {
        if let Some(inputs) =
            inputs.iter().map(|&it| sources(it, device)).collect::<Option<Vec<_>>>()
        {
            keep(linked, device, Sources::link(&inputs, &options));
        }
    }
}
