//! A kernel's traced twin, made from its program's recipe and built once.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex, OnceLock};

use clinic_host::build::{Compilation, NoSource, Recipe};
use clinic_host::model::{KernelRecord, QueueRecord};
use clinic_host::{
    BuildRequest, BuildStep, ContextId, DeviceId, Driver, Held, Launch, ProgramId, lock,
};
use clinic_profile::TracedKernel;
use clinic_protocol::nanoseconds_now;
use clinic_syntax::Options;
use opencl_sys::CL_DEVICE_EXTENSIONS;

pub(super) struct Twin {
    pub(super) traced: TracedKernel,
    pub(super) program: Held<ProgramId>,
    /// What NVIDIA's assembler says of the real kernel. Empty elsewhere.
    pub(super) verbose_log: Arc<str>,
}

/// A twin, or the reason why there is none.
type Attempt = Result<Arc<Twin>, String>;

/// Attached to a recipe.
#[derive(Default)]
struct Twins {
    /// By the kernel's name, and the option for its group size.
    built: Mutex<HashMap<(String, String), Attempt>>,
    verbose_log: OnceLock<Arc<str>>,
}

/// The error says why there is none.
pub(super) fn of(
    driver: &'static dyn Driver,
    kernel: &KernelRecord,
    queue: &QueueRecord,
    launch: &Launch,
) -> Result<Arc<Twin>, String> {
    let program = kernel.program.as_ref().ok_or_else(|| NoSource::UnknownBinary.to_string())?;
    let recipe = program.recipe(driver, queue.device).map_err(|cause| cause.to_string())?;
    let limit = driver.register_limit(queue.device, launch.range.group_size()).unwrap_or_default();
    let twins = recipe.attachments.get::<Twins>();
    let make = || {
        let (unit, traced) = rewrite(driver, program.context, &recipe, &kernel.name)?;
        // The twin has its headers in it, and the files may have changed since.
        let options =
            format!("{} -w {limit}", Options::parse(&unit.given().options).without_paths());
        let built = build(driver, program.context, queue.device, &traced.source, &options)?;
        let verbose_log =
            twins.verbose_log.get_or_init(|| verbose_log(driver, program.context, &recipe).into());
        Ok(Arc::new(Twin { traced, program: built, verbose_log: verbose_log.clone() }))
    };
    lock(&twins.built).entry((kernel.name.clone(), limit.clone())).or_insert_with(make).clone()
}

fn rewrite<'r>(
    driver: &'static dyn Driver,
    context: ContextId,
    recipe: &'r Recipe,
    name: &str,
) -> Result<(&'r Compilation, TracedKernel), String> {
    for unit in &recipe.units {
        let read = |text| unit.read(text, driver, context, recipe.device);
        let given = read(unit.given()).map_err(|cause| cause.to_string())?;
        let written = unit.repaired.as_ref().and_then(|_| read(&unit.written).ok());
        let written = written.as_ref().map(|it| &it.unit.source);
        if let Some(traced) =
            TracedKernel::new(&given.unit, &given.workspace.symbols, &given.options, written, name)
        {
            return Ok((unit, traced?));
        }
    }
    Err("Clinic did not find it in its source".to_owned())
}

pub(super) fn build(
    driver: &'static dyn Driver,
    context: ContextId,
    device: DeviceId,
    source: &[u8],
    options: &str,
) -> Result<Held<ProgramId>, String> {
    let refusal = |status| format!("its traced copy does not build (error {status})");
    let (program, options) = (
        driver.create_program(context, source).map_err(refusal)?,
        CString::new(options).unwrap_or_default(),
    );
    let request = BuildRequest {
        step: BuildStep::Build,
        program: program.id(),
        devices: &[device],
        options: Some(&options),
    };
    driver.build(&request).map_err(|status| {
        let log = driver.build_log(program.id(), device);
        let first = log.lines().find(|line| line.contains("error")).map(|line| format!(": {line}"));
        refusal(status) + &first.unwrap_or_default()
    })?;
    Ok(program)
}

/// NVIDIA's driver reports registers only in a build log, and not for a build that it finds in its cache.
fn verbose_log(driver: &'static dyn Driver, context: ContextId, recipe: &Recipe) -> String {
    let has_option =
        driver.device_text(recipe.device, CL_DEVICE_EXTENSIONS).contains("cl_nv_compiler_options");
    let ([unit], true) = (&recipe.units[..], has_option) else { return String::new() };
    let log = |added: &str| {
        let options = format!("{} -cl-nv-verbose {added}", unit.given().options);
        let program = build(driver, context, recipe.device, &unit.given().source, &options).ok()?;
        Some(driver.build_log(program.id(), recipe.device)).filter(|log| log.contains(" registers"))
    };
    log("")
        .or_else(|| log(&format!("-D CLINIC_UNCACHED={}", nanoseconds_now())))
        .unwrap_or_default()
}
