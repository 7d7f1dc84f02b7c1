//! The checked twin of a program, for one device.
//!
//! Its source is made when the application builds, while its headers are at hand. The driver is
//! asked to build it at the first launch, since many programs are never launched.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, CString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use clinic_instrument::{Checks, Input, Instrumented, instrument};
use clinic_report::Place;
use clinic_sema::Unit;
use clinic_syntax::{Options, Overlay, Source, Workspace};
use opencl_sys::*;

use super::rehearsal::Failure;
use super::station::Station;
use crate::build::{self, Request};
use crate::driver::{Driver, Step, succeed};
use crate::info;
use crate::objects::Owned;
use crate::programs::{self, Handle};
use crate::tell::SETTINGS;

const WIDE_ATOMICS: &str = "cl_khr_int64_base_atomics";

/// What the sanitizer has for one of the application's programs, by device.
#[derive(Clone, Default)]
pub(crate) struct Twins(HashMap<Handle, Stage>);

#[derive(Clone)]
enum Stage {
    /// A compiled unit, or a library of them.
    Units(Vec<Arc<Recipe>>),
    Executable(Arc<Twin>),
}

/// What the driver was given for one unit, repairs included.
struct Recipe {
    source: Vec<u8>,
    options: CString,
    files: Overlay,
}

/// Why a kernel cannot be checked.
#[derive(Clone)]
pub(super) struct Obstacle {
    pub(super) reason: String,
    pub(super) place: Option<Box<Place>>,
    pub(super) note: Option<String>,
}

pub(super) struct Twin {
    /// A hash of the source and the options.
    pub(super) identity: u64,
    pub(super) instrumented: Result<Instrumented, Obstacle>,
    /// The checks that the device cannot make.
    pub(super) gaps: Vec<String>,
    options: Vec<CString>,
    /// `None` for a program that was built in one step.
    link_options: Option<CString>,
    /// By the options that were added.
    pub(super) builds: Mutex<HashMap<String, Result<Built, Obstacle>>>,
    /// The kernels of which a checked launch has failed.
    pub(super) failed: Mutex<HashSet<String>>,
}

pub(super) struct Built {
    kernels: HashMap<String, BuiltKernel>,
    program: Owned,
    station: Arc<Station>,
}

pub(super) struct BuiltKernel {
    pub(super) handle: Owned,
    /// By the size of a group, for which a driver may compile it anew.
    pub(super) rehearsals: HashMap<Vec<usize>, Result<(), Failure>>,
}

impl Stage {
    fn twin(&self) -> Option<Arc<Twin>> {
        match self {
            Self::Executable(twin) => Some(twin.clone()),
            Self::Units(_) => None,
        }
    }
}

impl From<String> for Obstacle {
    fn from(reason: String) -> Self {
        Self { reason, place: None, note: None }
    }
}

impl Twins {
    pub(super) fn any(&self) -> Option<Arc<Twin>> {
        self.0.values().find_map(Stage::twin)
    }

    /// A sub-device runs what was built for its parent.
    pub(super) fn executable(&self, driver: &Driver, device: cl_device_id) -> Option<Arc<Twin>> {
        let parent = |&device: &cl_device_id| {
            let parent = driver.device_info(device, CL_DEVICE_PARENT_DEVICE).ok()?;
            info::handles(&parent).pop().filter(|parent| !parent.is_null())
        };
        let mut lineage = std::iter::successors(Some(device).filter(|it| !it.is_null()), parent);
        lineage.find_map(|device| self.0.get(&Handle(device)))?.twin()
    }
}

fn set_stage(program: cl_program, device: cl_device_id, stage: Stage) {
    let replaced =
        programs::lock().twins(program).map(|twins| twins.0.insert(Handle(device), stage));
    drop(replaced);
}

/// After a build or a compilation has succeeded.
pub(crate) fn built(driver: &Driver, request: &Request) {
    let Some(record) = programs::lock().get(request.program).cloned() else { return };
    let source = driver.source_of(record.stand_in.map_or(request.program, |it| it.program.0));
    let is_new = |device: Handle| request.devices.is_empty() || request.devices.contains(&device.0);
    for build in
        record.builds.into_iter().filter(|build| is_new(build.device) && !source.is_empty())
    {
        let Some(options) = build.given else { continue };
        let files = build::files(driver, request);
        let units = vec![Arc::new(Recipe { source: source.clone(), options, files })];
        let stage = match request.step {
            Step::Build => Twin::stage(driver, request.program, build.device.0, &units, None),
            Step::Compile(_) => Stage::Units(units),
        };
        set_stage(request.program, build.device.0, stage);
    }
}

/// After `inputs` have been linked. If one of them is a binary, the result has no twin.
pub(crate) fn linked(
    driver: &Driver,
    linked: cl_program,
    inputs: &[cl_program],
    options: Option<&CStr>,
) {
    let options = options.unwrap_or_default();
    for device in driver.devices_of(linked) {
        let units_of =
            |&input: &cl_program| match programs::lock().twins(input)?.0.get(&Handle(device))? {
                Stage::Units(units) => Some(units.clone()),
                Stage::Executable(_) => None,
            };
        let Some(units) = inputs.iter().map(units_of).collect::<Option<Vec<_>>>() else { continue };
        let stage = match options.to_string_lossy().contains("-create-library") {
            true => Stage::Units(units.concat()),
            false => Twin::stage(driver, linked, device, &units.concat(), Some(options.into())),
        };
        set_stage(linked, device, stage);
    }
}

impl Recipe {
    /// Printing the tokens settles every `#if`, so the device's compiler is asked about its macros.
    fn read(
        &self,
        driver: &Driver,
        sibling: cl_program,
        device: cl_device_id,
    ) -> Result<(Unit, Workspace, Options), Obstacle> {
        let source = Source::decode("<source>", self.source.clone());
        let source =
            Rc::new(source.map_err(|error| format!("its source cannot be read: {error}"))?);
        let options = Options::parse(&self.options.to_string_lossy());
        let (mut workspace, mut target) =
            (Workspace::new(self.files.clone()), build::target(driver, device));
        let compiler = build::compiler(driver, sibling, device, &options);
        let unit =
            compiler.read(&mut workspace, &source, &mut target).map_err(|question| Obstacle {
                note: Some(format!("the driver's compiler gives no answer about `{question}`")),
                .."Clinic cannot tell which `#if` branches the driver takes".to_owned().into()
            })?;
        Ok((unit, workspace, options))
    }
}

impl Twin {
    fn stage(
        driver: &Driver,
        sibling: cl_program,
        device: cl_device_id,
        units: &[Arc<Recipe>],
        link_options: Option<CString>,
    ) -> Stage {
        let mut checks = SETTINGS.checks.unwrap_or_default();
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
        Stage::Executable(Arc::new(Self {
            identity: hasher.finish(),
            instrumented: read.and_then(|read| rewrite(&read, checks)),
            gaps,
            options: units.iter().map(|unit| unit.options.clone()).collect(),
            link_options,
            builds: Mutex::default(),
            failed: Mutex::default(),
        }))
    }

    /// `added` goes after the application's options.
    pub(super) fn build(
        &self,
        station: Arc<Station>,
        sources: &[Vec<u8>],
        added: &str,
    ) -> Result<Built, Obstacle> {
        let (driver, context, device) = (station.driver, station.context.0, station.device.0);
        let refusal =
            |status| Obstacle::from(format!("its checked form does not build (error {status})"));
        let step = if self.link_options.is_some() { Step::Compile(&[]) } else { Step::Build };
        let mut units = Vec::new();
        for (source, options) in sources.iter().zip(&self.options) {
            let unit = driver.new_program(context, source).map_err(refusal)?;
            let options = CString::new([options.to_bytes(), b" -w ", added.as_bytes()].concat())
                .unwrap_or_default();
            succeed(driver.run(step, unit.get(), &[device], Some(&options))).map_err(|status| {
                let log = info::text(&driver.build_info(unit.get(), device, CL_PROGRAM_BUILD_LOG));
                let first = log.lines().find(|line| line.contains("error")).or(log.lines().next());
                Obstacle {
                    note: first.map(|line| format!("the driver says: {line}")),
                    ..refusal(status)
                }
            })?;
            units.push(unit);
        }
        let program = match &self.link_options {
            Some(options) => driver.link(context, device, &units, options).map_err(refusal)?,
            None => units.swap_remove(0),
        };
        Ok(Built { kernels: HashMap::new(), program, station })
    }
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

impl Built {
    pub(super) fn kernel(&mut self, name: &str) -> Result<&mut BuiltKernel, cl_int> {
        Ok(match self.kernels.entry(name.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let name = CString::new(name).unwrap_or_default();
                let handle = self.station.driver.new_kernel(&self.program, &name)?;
                new.insert(BuiltKernel { handle, rehearsals: HashMap::new() })
            }
        })
    }
}
