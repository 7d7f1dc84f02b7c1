//! The driver's builds of a twin, and the kernel objects made from them.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex, OnceLock};

use clinic_host::build::Recipe;
use clinic_host::{
    BuildRequest, BuildStep, Held, KernelId, LinkRequest, ProgramId, Result, Sizes, lock,
};
use clinic_instrument::{Instrumented, Kernel, LaunchFacts};
use clinic_syntax::Options;

use super::announce::Obstacle;
use super::dry_run::Failure;
use super::parts::Parts;
use super::resources::Resources;

/// A build that is specialised for one kind of launch runs faster. It is worth its build time only for a small
/// program, and only a few times.
const SMALL_SOURCE: usize = 512 << 10;
const MOST_BUILDS: usize = 4;

pub(super) struct CheckedBuilds {
    /// The application's options, for each unit.
    options: Vec<String>,
    /// `None` for a program that was built in one step.
    link_options: Option<CString>,
    parts: Mutex<Parts>,
    /// By the number of the part, and then by the options that are added.
    builds: Mutex<HashMap<usize, HashMap<String, Arc<LazyBuild>>>>,
}

type LazyBuild = OnceLock<Result<Arc<CheckedProgram>, Obstacle>>;

pub(super) struct CheckedProgram {
    kernels: Mutex<HashMap<String, Arc<CheckedKernel>>>,
    program: Held<ProgramId>,
    pub(super) resources: Arc<Resources>,
}

#[derive(Default)]
pub(super) struct CheckedKernel {
    /// A thread takes an instance out while it sets arguments and launches, and so needs no lock.
    /// They are kept by the parameters that were given addresses, since NVIDIA's driver refuses a
    /// buffer for one of those afterwards.
    idle: Mutex<HashMap<Vec<usize>, Vec<Held<KernelId>>>>,
    /// The result of the dry run for each group size, since a driver may compile the kernel anew for each.
    /// Threads take turns.
    pub(super) dry_runs: Mutex<HashMap<Sizes, Result<(), Failure>>>,
}

impl CheckedBuilds {
    pub(super) fn new(recipe: &Recipe, parts: Parts) -> Self {
        // A checked source has its headers in it, and the files may have changed since.
        let options = recipe.units.iter().map(|it| Options::parse(&it.given().options));
        Self {
            options: options.map(|options| options.without_paths()).collect(),
            link_options: recipe.link_options.clone().and_then(|it| CString::new(it).ok()),
            parts: parts.into(),
            builds: Mutex::default(),
        }
    }

    fn part(&self, twin: &Instrumented, kernel: &Kernel) -> usize {
        lock(&self.parts).number(kernel, twin.catalogue.kernels())
    }

    /// The options of the fastest build for `launch` that exists or is worth making. A new one counts towards
    /// the limit at once.
    pub(super) fn choose(
        &self,
        twin: &Instrumented,
        kernel: &Kernel,
        launch: &LaunchFacts,
    ) -> String {
        let (part, mut builds) = (self.part(twin, kernel), lock(&self.builds));
        let builds = builds.entry(part).or_default();
        let is_small = twin.sources.iter().map(Vec::len).sum::<usize>() < SMALL_SOURCE;
        let special = kernel.options_for(launch);
        if is_small && builds.len() < MOST_BUILDS {
            builds.entry(special.clone()).or_default();
        }
        if builds.contains_key(&special) { special } else { kernel.common_options(launch) }
    }

    /// `added` goes after the application's options.
    pub(super) fn get(
        &self,
        resources: &Arc<Resources>,
        twin: &Instrumented,
        kernel: &Kernel,
        added: &str,
    ) -> Result<Arc<CheckedProgram>, Obstacle> {
        let (part, options) = (self.part(twin, kernel), added.to_owned());
        let build = lock(&self.builds).entry(part).or_default().entry(options).or_default().clone();
        let make = || {
            let select = |it: &Vec<u8>| [lock(&self.parts).selection(part).as_bytes(), it].concat();
            let sources = Vec::from_iter(twin.sources.iter().map(select));
            self.build(resources.clone(), &sources, added).map(Arc::new)
        };
        build.get_or_init(make).clone()
    }

    fn build(
        &self,
        resources: Arc<Resources>,
        sources: &[Vec<u8>],
        added: &str,
    ) -> Result<CheckedProgram, Obstacle> {
        let Resources { driver, context, device, .. } = *resources;
        let refusal =
            |status| Obstacle::from(format!("its checked form does not build (error {status})"));
        let step = self.link_options.as_ref().map_or(BuildStep::Build, |_| BuildStep::Compile(&[]));
        let (devices, mut units) = (&[device], Vec::new());
        for (source, options) in sources.iter().zip(&self.options) {
            let unit = driver.create_program(context, source).map_err(refusal)?;
            let options = CString::new(format!("{options} -w {added}"));
            let options = Some(options.as_deref().unwrap_or_default());
            let request = BuildRequest { step, program: unit.id(), devices, options };
            driver.build(&request).map_err(|status| {
                let log = driver.build_log(unit.id(), device);
                let first = log.lines().find(|line| line.contains("error")).or(log.lines().next());
                Obstacle {
                    note: first.map(|line| format!("the driver says: {line}")),
                    ..refusal(status)
                }
            })?;
            units.push(unit);
        }
        let program = match self.link_options.as_deref() {
            None => units.swap_remove(0),
            options => {
                let inputs = &Vec::from_iter(units.iter().map(Held::id));
                let (linked, result) =
                    driver.link(&LinkRequest { context, devices, options, inputs });
                result.and(linked.ok_or(opencl_sys::CL_LINK_PROGRAM_FAILURE)).map_err(refusal)?
            }
        };
        Ok(CheckedProgram { kernels: Mutex::default(), program, resources })
    }
}

impl CheckedProgram {
    /// Lends an instance of a kernel to `work`. If the driver keeps the arguments alive, the instance
    /// serves again only if `clear` takes them all off.
    pub(super) fn with_kernel<T>(
        &self,
        name: &str,
        addresses: Vec<usize>,
        clear: impl FnOnce(KernelId) -> bool,
        work: impl FnOnce(&CheckedKernel, KernelId) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let kernel = lock(&self.kernels).entry(name.to_owned()).or_default().clone();
        let idle = lock(&kernel.idle).get_mut(&addresses).and_then(Vec::pop);
        let create = || {
            let name = CString::new(name).unwrap_or_default();
            self.resources.driver.create_kernel(self.program.id(), &name)
        };
        let instance = idle.map_or_else(create, Ok)?;
        let result = work(&kernel, instance.id());
        if !self.resources.retains_arguments || clear(instance.id()) {
            lock(&kernel.idle).entry(addresses).or_default().push(instance);
        }
        result
    }
}
