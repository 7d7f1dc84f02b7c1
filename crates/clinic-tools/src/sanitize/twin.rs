//! The checked twin of a program, for one device.
//!
//! It is made from the program's recipe at the first launch, since many programs are never launched.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};

use clinic_host::build::{NoSource, Reading, Recipe};
use clinic_host::model::KernelRecord;
use clinic_host::{CallContext, ContextId, DeviceId, Driver, guarded};
use clinic_instrument::{Checks, DeviceTraits, Input, Instrumented, instrument};
use clinic_os::shared_file::SharedFile;
use clinic_sema::Unit;
use clinic_sema::target::Vendor;
use clinic_sema::tree::Storage;
use clinic_sema::types::Space;
use opencl_sys::*;

use super::announce::Obstacle;
use super::checked::CheckedBuilds;
use super::parts::Parts;
use super::proofs::Proofs;

/// The first compute capability whose lanes are scheduled on their own.
const VOLTA: u64 = 7;
/// The fixed cost of a build, in checked operations that take as long to compile.
const BUILD_OVERHEAD: usize = 50;
const WIDE_ATOMICS: &str = "cl_khr_int64_base_atomics";

/// Attached to a recipe. `None` if making the twin has panicked.
#[derive(Default)]
struct LazyTwin(OnceLock<Option<Arc<Twin>>>);

pub(super) struct Twin {
    pub(super) instrumented: Result<Instrumented, Obstacle>,
    pub(super) builds: CheckedBuilds,
    /// Only on a GPU is it worth building for a launch's proof or for its marks.
    pub(super) is_gpu: bool,
    /// `None` if every launch needs its checks.
    pub(super) proofs: Option<Proofs>,
    /// For the launcher, once a mirror that is a file needs it. `None` if it cannot be written.
    pub(super) catalogue_file: OnceLock<Option<SharedFile>>,
    /// The kernels of which a checked launch has failed.
    pub(super) failed: Mutex<HashSet<String>>,
    /// `None` if the program has no variable of its own in global memory.
    pub(super) state: Option<OnceLock<StateHolder>>,
}

/// Each build has its own variables at program scope, so all launches must use the same one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StateHolder {
    Plain,
    Checked,
}

pub(super) fn for_device(
    cx: &CallContext,
    kernel: &KernelRecord,
    device: DeviceId,
    checks: Checks,
    emulated: Option<Vendor>,
) -> Result<Arc<Twin>, Obstacle> {
    let program = kernel.program.as_ref().ok_or_else(|| Obstacle::of(NoSource::UnknownBinary))?;
    let recipe = program.recipe(cx.driver, device).map_err(Obstacle::of)?;
    let twin = recipe.attachments.get::<LazyTwin>();
    let make =
        || guarded(|| Arc::new(Twin::new(cx.driver, program.context, &recipe, checks, emulated)));
    twin.0.get_or_init(make).clone().ok_or_else(|| "Clinic failed while adding the checks".into())
}

impl Twin {
    fn new(
        driver: &'static dyn Driver,
        context: ContextId,
        recipe: &Recipe,
        checks: Checks,
        emulated: Option<Vendor>,
    ) -> Self {
        let device = recipe.device;
        let is_gpu = driver.is_gpu(device);
        let is_provable = (checks == Checks::NONE || is_gpu) && recipe.link_options.is_none();
        let traits = traits(driver, device, emulated);
        let readings = recipe.units.iter().map(|it| it.read(it.given(), driver, context, device));
        let written = Vec::from_iter(recipe.units.iter().map(|unit| {
            unit.repaired
                .as_ref()
                .and_then(|_| unit.read(&unit.written, driver, context, device).ok())
        }));
        let readings = readings.collect::<Result<Vec<_>, _>>().map_err(Obstacle::of);
        let has_state = readings.iter().flatten().any(|reading| has_state(&reading.unit));
        let proofs = match readings.as_deref() {
            Ok([unit]) if is_provable && !has_state => Proofs::new(driver, device, unit),
            _ => None,
        };
        // PoCL compiles a kernel only once it is launched.
        let is_divisible = !has_state && !driver.is_pocl(device) && recipe.units.len() == 1;
        let overhead = is_divisible.then_some(BUILD_OVERHEAD);
        Self {
            proofs,
            is_gpu,
            state: has_state.then(OnceLock::new),
            instrumented: readings
                .and_then(|readings| rewrite(&readings, &written, checks, traits)),
            builds: CheckedBuilds::new(recipe, Parts::new(overhead)),
            catalogue_file: OnceLock::new(),
            failed: Mutex::default(),
        }
    }
}

/// Even a `const` pointer there may lead to a compound literal that can be written.
fn has_state(unit: &Unit) -> bool {
    let lasting = unit
        .tree
        .variables
        .iter()
        .filter(|it| matches!(it.storage, Storage::Static | Storage::Extern));
    let mut types =
        lasting.flat_map(|it| std::iter::successors(Some(it.ty), |&ty| unit.types.element(ty)));
    types.any(|ty| ty.space() == Some(Space::Global))
}

fn traits(driver: &'static dyn Driver, device: DeviceId, emulated: Option<Vendor>) -> DeviceTraits {
    let [of_nvidia, of_amd] = [CL_DEVICE_WARP_SIZE_NV, CL_DEVICE_WAVEFRONT_WIDTH_AMD]
        .map(|name| driver.device_number(device, name).map(|width| width as u32));
    let generation = driver.device_number(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
    let width = of_nvidia.or(of_amd).max(emulated.map(Vendor::width));
    DeviceTraits {
        warp_width: width.unwrap_or(1),
        is_llvmpipe: driver.is_llvmpipe(device),
        warps_can_part: generation >= Some(VOLTA),
        has_wide_atomics: driver.device_text(device, CL_DEVICE_EXTENSIONS).contains(WIDE_ATOMICS),
    }
}

fn rewrite(
    units: &[Reading],
    written: &[Option<Reading>],
    checks: Checks,
    traits: DeviceTraits,
) -> Result<Instrumented, Obstacle> {
    let inputs = units.iter().zip(written).map(|(given, written)| Input {
        unit: &given.unit,
        symbols: &given.workspace.symbols,
        options: &given.options,
        written: written.as_ref().map(|it| &it.unit.source),
    });
    instrument(&inputs.collect::<Vec<_>>(), checks, traits).map_err(|report| Obstacle {
        reason: "Clinic's front end does not understand its program".to_owned(),
        place: report.place.map(Box::new),
        note: Some(report.message),
    })
}
