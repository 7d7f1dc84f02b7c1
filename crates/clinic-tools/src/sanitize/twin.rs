//! The checked twin of a program, for one device.
//!
//! Its source is made when the application builds, while its headers are at hand. The driver is
//! asked to build it at the first launch, since many programs are never launched.

use std::collections::{HashMap, HashSet};
use std::ffi::CString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};

use clinic_host::model::{KernelRecord, ProgramRecord};
use clinic_host::{
    BuildRequest, BuildStep, CallContext, DeviceId, Driver, LinkRequest, ProgramId, Subject, build,
    lock,
};
use clinic_instrument::{Checks, Input, Instrumented, instrument};
use clinic_protocol::KernelKey;
use clinic_sema::Unit;
use clinic_sema::tree::Storage;
use clinic_sema::types::Space;
use clinic_syntax::{Options, Overlay, Source, Workspace};
use opencl_sys::*;

use super::announce::Obstacle;
use super::checked::CheckedBuilds;

const WIDE_ATOMICS: &str = "cl_khr_int64_base_atomics";

/// Attached to each of the application's programs.
#[derive(Default)]
struct Products(Mutex<HashMap<DeviceId, Product>>);

#[derive(Clone)]
enum Product {
    /// A compiled unit, or a library of them.
    Objects(Vec<Arc<Compilation>>),
    Executable(Arc<Twin>),
}

/// What the driver was given for one unit, repairs included.
struct Compilation {
    source: Vec<u8>,
    options: CString,
    files: Overlay,
}

pub(super) struct Twin {
    /// A hash of the source and the options.
    identity: u64,
    pub(super) instrumented: Result<Instrumented, Obstacle>,
    /// The checks that the device cannot make.
    pub(super) gaps: Vec<String>,
    pub(super) builds: CheckedBuilds,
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

pub(super) fn identify(kernel: &KernelRecord, twin: Option<&Twin>) -> KernelKey {
    KernelKey { program: twin.map_or(0, |twin| twin.identity), name: kernel.name.clone() }
}

/// A sub-device runs what was built for its parent.
pub(super) fn for_device(
    driver: &'static dyn Driver,
    kernel: &KernelRecord,
    device: DeviceId,
) -> Option<Arc<Twin>> {
    let program = kernel.program.as_ref()?;
    let parent = || driver.handle(Subject::Device(device), CL_DEVICE_PARENT_DEVICE);
    match product(program, device) {
        Some(product) => product.twin(),
        None => for_device(driver, kernel, parent()?),
    }
}

pub(super) fn for_any_device(kernel: &KernelRecord) -> Option<Arc<Twin>> {
    let products = kernel.program.as_ref()?.attachments.get::<Products>();
    lock(&products.0).values().find_map(Product::twin)
}

fn product(program: &ProgramRecord, device: DeviceId) -> Option<Product> {
    lock(&program.attachments.get::<Products>().0).get(&device).cloned()
}

fn set_product(program: &ProgramRecord, device: DeviceId, product: Product) {
    let replaced = lock(&program.attachments.get::<Products>().0).insert(device, product);
    drop(replaced);
}

/// After a build or a compilation has succeeded.
pub(super) fn built(cx: &CallContext, request: &BuildRequest, checks: Checks) {
    let Some(program) = cx.model.get(request.program).filter(|it| it.is_source) else { return };
    let source = cx.driver.source_of(program.built());
    let builds = program.builds().devices.into_iter();
    for build in builds.filter(|build| request.is_for(build.device) && !source.is_empty()) {
        let Some(options) = build.given else { continue };
        let files = build::files(cx.driver, request);
        let units = vec![Arc::new(Compilation { source: source.clone(), options, files })];
        let product = match request.step {
            BuildStep::Build => {
                Product::executable(cx.driver, program.id, build.device, &units, None, checks)
            }
            BuildStep::Compile(_) => Product::Objects(units),
        };
        set_product(&program, build.device, product);
    }
}

/// After a link has succeeded. If one of its inputs is a binary, the result has no twin.
pub(super) fn linked(cx: &CallContext, request: &LinkRequest, linked: ProgramId, checks: Checks) {
    let Some(program) = cx.model.get(linked) else { return };
    let options = request.options.unwrap_or_default();
    for device in cx.driver.devices_of(linked) {
        let units_of = |&input: &ProgramId| match product(&*cx.model.get(input)?, device)? {
            Product::Objects(units) => Some(units),
            Product::Executable(_) => None,
        };
        let units = request.inputs.iter().map(units_of).collect::<Option<Vec<_>>>();
        let Some(units) = units.map(|units| units.concat()) else { continue };
        let product = match options.to_string_lossy().contains("-create-library") {
            true => Product::Objects(units),
            false => {
                Product::executable(cx.driver, linked, device, &units, Some(options.into()), checks)
            }
        };
        set_product(&program, device, product);
    }
}

impl Product {
    /// A program that was built in one step has no `link_options`.
    fn executable(
        driver: &'static dyn Driver,
        sibling: ProgramId,
        device: DeviceId,
        units: &[Arc<Compilation>],
        link_options: Option<CString>,
        mut checks: Checks,
    ) -> Self {
        let mut gaps = Vec::new();
        if checks.races && !driver.device_text(device, CL_DEVICE_EXTENSIONS).contains(WIDE_ATOMICS)
        {
            checks.races = false;
            gaps.push(format!("races are not looked for, since the device lacks {WIDE_ATOMICS}"));
        }
        let mut hasher = DefaultHasher::new();
        units.iter().for_each(|unit| (&unit.source, &unit.options).hash(&mut hasher));
        let read: Result<Vec<_>, _> =
            units.iter().map(|unit| unit.read(driver, sibling, device)).collect();
        let options = units.iter().map(|unit| unit.options.clone()).collect();
        let has_state = read.iter().flatten().any(|(unit, ..)| has_state(unit));
        Self::Executable(Arc::new(Twin {
            state: has_state.then(OnceLock::new),
            identity: hasher.finish(),
            instrumented: read.and_then(|read| rewrite(&read, checks)),
            gaps,
            builds: CheckedBuilds::new(options, link_options),
            failed: Mutex::default(),
        }))
    }

    fn twin(&self) -> Option<Arc<Twin>> {
        match self {
            Self::Executable(twin) => Some(twin.clone()),
            Self::Objects(_) => None,
        }
    }
}

impl Compilation {
    /// Printing the tokens settles every `#if`, so the device's compiler is asked about its macros.
    fn read(
        &self,
        driver: &'static dyn Driver,
        sibling: ProgramId,
        device: DeviceId,
    ) -> Result<(Unit, Workspace, Options), Obstacle> {
        let source = Source::decode("<source>", self.source.clone());
        let source =
            Rc::new(source.map_err(|error| format!("its source cannot be read: {error}"))?);
        let options = Options::parse(&self.options.to_string_lossy());
        let (mut workspace, mut target) =
            (Workspace::new(self.files.clone()), build::target(driver, device));
        let unit = build::probe(driver, sibling, device, &options)
            .read(&mut workspace, &source, &mut target)
            .map_err(|question| Obstacle {
                note: Some(format!("the driver's compiler gives no answer about `{question}`")),
                .."Clinic cannot tell which `#if` branches the driver takes".into()
            })?;
        Ok((unit, workspace, options))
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

fn rewrite(units: &[(Unit, Workspace, Options)], checks: Checks) -> Result<Instrumented, Obstacle> {
    let inputs = units.iter().map(|(unit, workspace, options)| Input {
        unit,
        symbols: &workspace.symbols,
        options,
    });
    instrument(&inputs.collect::<Vec<_>>(), checks).map_err(|report| Obstacle {
        reason: "Clinic's front end does not understand its program".to_owned(),
        place: report.place.map(Box::new),
        note: Some(report.message),
    })
}
