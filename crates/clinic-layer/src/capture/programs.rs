//! The sources of the application's programs, as it gave them. A replay makes its own repairs.

use std::collections::HashMap;
use std::ffi::CStr;
use std::rc::Rc;
use std::sync::Arc;

use clinic_launch::capture::Sources;
use clinic_sema::Target;
use clinic_syntax::{Options, Source, Workspace};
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
        let (files, target) =
            (build::files(driver, request), probed_target(driver, request, device));
        if let Ok(sources) = Sources::read(text.clone(), &options, files, &target) {
            keep(request.program, device, sources);
        }
    }
}

/// The device with the macros that its compiler predefines, which decide what headers the build read.
fn probed_target(driver: &Driver, request: &Request, device: cl_device_id) -> Target {
    let (mut target, options) = (build::target(driver, device), request.options_text());
    let source = Source::decode("<source>", driver.source_of(request.program)).ok().map(Rc::new);
    let has_headers =
        |it: &Rc<Source>| it.text().contains("include") || options.contains("-include");
    let Some(source) = source.filter(has_headers) else { return target };
    let (mut workspace, options) =
        (Workspace::new(build::files(driver, request)), Options::parse(&options));
    let compiler = build::compiler(driver, request.program, device, &options);
    // Without an answer, the front end's guess chooses the headers.
    _ = compiler.read(&mut workspace, &source, &mut target);
    target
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
