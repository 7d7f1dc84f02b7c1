//! The sources of the application's programs, as it gave them. A replay makes its own repairs.

use std::sync::{Arc, OnceLock};

use clinic_host::build::{self, Compilation, NoSource, Recipe};
use clinic_host::model::KernelRecord;
use clinic_host::{ContextId, DeviceId, Driver};
use clinic_launch::capture::Sources;
use clinic_syntax::{Options, Workspace};

use super::folder::Miss;

/// Attached to a recipe.
#[derive(Default)]
struct Captured(OnceLock<Result<Arc<Sources>, Miss>>);

pub(super) fn of(
    driver: &'static dyn Driver,
    kernel: &KernelRecord,
    device: DeviceId,
) -> Result<Arc<Sources>, Miss> {
    let program = kernel.program.as_ref().ok_or(NoSource::UnknownBinary)?;
    let recipe = program.recipe(driver, device)?;
    let captured = recipe.attachments.get::<Captured>();
    captured.0.get_or_init(|| of_recipe(driver, program.context, &recipe)).clone()
}

fn of_recipe(
    driver: &'static dyn Driver,
    context: ContextId,
    recipe: &Recipe,
) -> Result<Arc<Sources>, Miss> {
    let units = recipe.units.iter().map(|unit| of_unit(driver, context, recipe.device, unit));
    let mut units = units.collect::<Result<Vec<_>, _>>()?;
    Ok(match &recipe.link_options {
        Some(options) => Arc::new(Sources::link(&units, options)),
        None => units.swap_remove(0),
    })
}

fn of_unit(
    driver: &'static dyn Driver,
    context: ContextId,
    device: DeviceId,
    unit: &Compilation,
) -> Result<Arc<Sources>, Miss> {
    let (text, mut target) = (&unit.written, build::target(driver, device));
    let read = unit.with_headers(|files| {
        // The compiler's macros decide which headers are read. Without an answer, the front end's guess does.
        if let Some(source) = text.with_includes() {
            let options = Options::parse(&text.options);
            let probe = build::probe(driver, context, device, &options);
            _ = probe.read(&mut Workspace::new(files.clone()), &source, &mut target);
        }
        Sources::read(text.source.to_vec(), &text.options, files, &target)
    })?;
    Ok(Arc::new(read.map_err(|error| format!("its source cannot be copied: {error}"))?))
}
