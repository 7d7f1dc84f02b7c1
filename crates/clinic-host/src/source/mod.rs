//! The text that a program was built from, and what the front end reads in it.
//!
//! A build only keeps the text. Nothing is analysed before a tool asks, and then once for each program.

mod behaviour;
mod signature;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use clinic_analysis::ProgramView;
use clinic_sema::{Unit, analyse};
use clinic_syntax::{InclusionId, Options, Overlay, Source, Workspace};
use opencl_sys::CL_KERNEL_NUM_ARGS;
use rustc_hash::FxHashMap;

pub use self::behaviour::Usage;
pub use self::signature::{DataType, Member, Parameter, ParameterKind, Signature};
use crate::model::ProgramRecord;
use crate::{
    BuildRequest, CallContext, DeviceId, Driver, KernelId, LinkRequest, Model, ProgramId, Subject,
    build, lock,
};

/// Who decides the `#if` branches that depend on a compiler's own macros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branches {
    /// The front end, from what it knows of the device. That costs no build, and proves nothing.
    Guessed,
    /// The device's compiler, which may take a build of a small program.
    Probed,
}

/// What the driver was given for one unit, repairs included.
pub struct Compilation {
    pub text: Vec<u8>,
    pub options: String,
    /// The headers of `clCompileProgram`.
    pub files: Overlay,
    /// Headers on disk are read later, so these tell whether they are still the same.
    pub time: SystemTime,
    pub working_folder: Option<PathBuf>,
}

/// The units of a program for one device.
struct Sources {
    device: DeviceId,
    units: Vec<Arc<Compilation>>,
    /// By [`Branches`].
    signatures: [OnceLock<Signatures>; 2],
}

type Signatures = FxHashMap<String, Arc<Signature>>;

/// Attached to a program.
#[derive(Default)]
struct SourcesByDevice(Mutex<Vec<Arc<Sources>>>);

impl ProgramRecord {
    /// Says what the program was made from for `device`. The model does so for builds and links.
    pub fn set_units(&self, device: DeviceId, units: Vec<Arc<Compilation>>) {
        let attached = self.attachments.get::<SourcesByDevice>();
        let mut all = lock(&attached.0);
        all.retain(|sources| sources.device != device);
        all.push(Arc::new(Sources { device, units, signatures: Default::default() }));
    }

    /// A sub-device runs what was built for another device, so any will do if this one has none.
    fn sources(&self, device: Option<DeviceId>) -> Option<Arc<Sources>> {
        let attached = self.attachments.get::<SourcesByDevice>();
        let all = lock(&attached.0);
        all.iter().find(|sources| Some(sources.device) == device).or(all.first()).cloned()
    }
}

/// After a build or a compilation that began at `time` has succeeded.
pub(crate) fn built(
    driver: &'static dyn Driver,
    model: &Model,
    request: &BuildRequest,
    time: SystemTime,
) {
    let Some(program) = model.get(request.program).filter(|it| it.is_source) else { return };
    for build in program.builds().devices.iter().filter(|build| request.is_for(build.device)) {
        let Some(options) = &build.given else { continue };
        let unit = Compilation {
            text: driver.source_of(program.built()),
            options: options.to_string_lossy().into_owned(),
            files: build::files(driver, request),
            time,
            working_folder: std::env::current_dir().ok(),
        };
        program.set_units(build.device, vec![Arc::new(unit)]);
    }
}

/// If one of the inputs has no source, neither has the result.
pub(crate) fn linked(
    driver: &'static dyn Driver,
    model: &Model,
    request: &LinkRequest,
    linked: ProgramId,
) {
    let Some(program) = model.get(linked) else { return };
    for device in driver.devices_of(linked) {
        let units_of =
            |&input| Some(model.get::<ProgramId>(input)?.sources(Some(device))?.units.clone());
        if let Some(units) = request.inputs.iter().map(units_of).collect::<Option<Vec<_>>>() {
            program.set_units(device, units.concat());
        }
    }
}

impl CallContext<'_> {
    /// `None` if the kernel has no source that Clinic can read. Without a device, for any of the program's.
    pub fn signature(
        &self,
        kernel: KernelId,
        device: Option<DeviceId>,
        branches: Branches,
    ) -> Option<Arc<Signature>> {
        let record = self.model.get(kernel)?;
        let signature = self.signatures(record.program.as_ref()?, device, branches, |all| {
            all.get(&record.name).cloned()
        })??;
        let count = self.driver.number(Subject::Kernel(kernel), CL_KERNEL_NUM_ARGS);
        count.is_none_or(|count| count == signature.parameters.len() as u64).then_some(signature)
    }

    /// Those of all the program's kernels, in no order.
    pub fn all_signatures(
        &self,
        program: &ProgramRecord,
        device: Option<DeviceId>,
        branches: Branches,
    ) -> Option<Vec<Arc<Signature>>> {
        self.signatures(program, device, branches, |all| all.values().cloned().collect())
    }

    /// Gives `reader` the typed tree of each of the program's units, which may have errors. Each call
    /// reads the text anew. `None` without a source, or if a header has changed since the build.
    pub fn read_program<T>(
        &self,
        program: &ProgramRecord,
        device: Option<DeviceId>,
        branches: Branches,
        reader: impl FnOnce(&[ProgramView]) -> T,
    ) -> Option<T> {
        program.sources(device)?.read(self.driver, program.id, branches, reader)
    }

    fn signatures<T>(
        &self,
        program: &ProgramRecord,
        device: Option<DeviceId>,
        branches: Branches,
        reader: impl FnOnce(&Signatures) -> T,
    ) -> Option<T> {
        let sources = program.sources(device)?;
        let [_, probed] = &sources.signatures;
        let wanted = &sources.signatures[branches as usize];
        if let Some(known) = probed.get().or(wanted.get()) {
            return Some(reader(known));
        }
        // A probe may run a callback that comes back here, so the cell is not held meanwhile.
        let read = sources.read(self.driver, program.id, branches, Signature::all);
        let by_name = read.into_iter().flatten().map(|it| (it.kernel.clone(), Arc::new(it)));
        Some(reader(wanted.get_or_init(|| by_name.collect())))
    }
}

impl Sources {
    fn read<T>(
        &self,
        driver: &'static dyn Driver,
        program: ProgramId,
        branches: Branches,
        reader: impl FnOnce(&[ProgramView]) -> T,
    ) -> Option<T> {
        let read = |unit: &Arc<Compilation>| unit.read(driver, program, self.device, branches);
        let units: Vec<_> = self.units.iter().map(read).collect::<Option<_>>()?;
        let views =
            units.iter().map(|(unit, workspace)| ProgramView::new(unit, &workspace.symbols));
        Some(reader(&views.collect::<Vec<_>>()))
    }
}

impl Compilation {
    fn read(
        &self,
        driver: &'static dyn Driver,
        sibling: ProgramId,
        device: DeviceId,
        branches: Branches,
    ) -> Option<(Unit, Workspace)> {
        let source = Rc::new(Source::decode("<source>", self.text.clone()).ok()?);
        let (options, mut target) = (Options::parse(&self.options), build::target(driver, device));
        let mut workspace = Workspace::new(self.files.clone());
        let unit = match branches {
            Branches::Guessed => analyse(&mut workspace, source, &options, &target),
            Branches::Probed => build::probe(driver, sibling, device, &options)
                .read(&mut workspace, &source, &mut target)
                .ok()?,
        };
        self.has_same_headers(&unit).then_some((unit, workspace))
    }

    fn has_same_headers(&self, unit: &Unit) -> bool {
        let mut headers = unit.source.map.inclusions().filter(|&(id, _)| id > InclusionId::MAIN);
        let has_moved = std::env::current_dir().ok() != self.working_folder;
        headers.all(|(_, header)| {
            let path = header.source.path();
            // A header that is no file was given to `clCompileProgram`.
            let Ok(modified) = path.metadata().and_then(|file| file.modified()) else {
                return true;
            };
            modified <= self.time && !(has_moved && path.is_relative())
        })
    }
}
