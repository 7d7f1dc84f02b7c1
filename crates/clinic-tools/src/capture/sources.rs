//! The sources of the application's programs, as it gave them. A replay makes its own repairs.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use clinic_host::model::ProgramRecord;
use clinic_host::{
    BuildRequest, CallContext, DeviceId, Driver, LinkRequest, ProgramId, build, lock,
};
use clinic_launch::capture::Sources;
use clinic_sema::Target;
use clinic_syntax::{Options, Source, Workspace};

/// Attached to a program.
#[derive(Default)]
struct SourcesByDevice(Mutex<HashMap<DeviceId, Arc<Sources>>>);

/// A sub-device runs what was built for another device.
pub(super) fn of(program: &ProgramRecord, device: DeviceId) -> Option<Arc<Sources>> {
    let attached = program.attachments.get::<SourcesByDevice>();
    let sources = lock(&attached.0);
    sources.get(&device).or(sources.values().next()).cloned()
}

fn keep(program: &ProgramRecord, device: DeviceId, sources: Sources) {
    lock(&program.attachments.get::<SourcesByDevice>().0).insert(device, Arc::new(sources));
}

/// After a build or a compilation has succeeded.
pub(super) fn built(cx: &CallContext, request: &BuildRequest) {
    let Some(program) = cx.model.get(request.program).filter(|it| it.is_source) else { return };
    let (driver, options) = (cx.driver, request.options_text());
    let text = driver.source_of(program.id);
    for device in driver.devices_of(program.id).into_iter().filter(|&it| request.is_for(it)) {
        let target = probed_target(driver, request, &text, device);
        let files = build::files(driver, request);
        if let Ok(sources) = Sources::read(text.clone(), &options, files, &target) {
            keep(&program, device, sources);
        }
    }
}

/// The device with the macros that its compiler predefines, which decide what headers the build read.
fn probed_target(
    driver: &'static dyn Driver,
    request: &BuildRequest,
    text: &[u8],
    device: DeviceId,
) -> Target {
    let (mut target, options) = (build::target(driver, device), request.options_text());
    let source = Source::decode("<source>", text.to_vec()).ok().map(Rc::new);
    let has_headers =
        |it: &Rc<Source>| it.text().contains("include") || options.contains("-include");
    let Some(source) = source.filter(has_headers) else { return target };
    let (mut workspace, options) =
        (Workspace::new(build::files(driver, request)), Options::parse(&options));
    let probe = build::probe(driver, request.program, device, &options);
    // Without an answer, the front end's guess chooses the headers.
    _ = probe.read(&mut workspace, &source, &mut target);
    target
}

/// After a link has succeeded. If one of its inputs is a binary, the result has no sources.
pub(super) fn linked(cx: &CallContext, request: &LinkRequest, linked: ProgramId) {
    let Some(program) = cx.model.get(linked) else { return };
    let options = request.options.unwrap_or_default().to_string_lossy();
    for device in cx.driver.devices_of(linked) {
        let inputs = request.inputs.iter().map(|&input| of(&*cx.model.get(input)?, device));
        if let Some(inputs) = inputs.collect::<Option<Vec<_>>>() {
            keep(&program, device, Sources::link(&inputs, &options));
        }
    }
}
