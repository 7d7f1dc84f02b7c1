//! What the driver has built of a twin.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex, OnceLock};

use clinic_host::build::Recipe;
use clinic_host::{
    BuildRequest, BuildStep, Held, KernelId, LinkRequest, ProgramId, Result, Sizes, lock,
};
use clinic_syntax::Options;

use super::announce::Obstacle;
use super::dry_run::Failure;
use super::resources::Resources;

/// A build for one size of group is faster, but only a few of a small program are worth the wait.
const SMALL_SOURCE: usize = 512 << 10;
const MOST_BUILDS: usize = 4;

pub(super) struct CheckedBuilds {
    /// The application's, for each unit.
    options: Vec<String>,
    /// `None` for a program that was built in one step.
    link_options: Option<CString>,
    by_added_options: Mutex<HashMap<String, Arc<LazyBuild>>>,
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
    /// By the size of a group, for which a driver may compile the kernel anew. Threads take turns at it.
    pub(super) dry_runs: Mutex<HashMap<Sizes, Result<(), Failure>>>,
}

impl CheckedBuilds {
    pub(super) fn new(recipe: &Recipe) -> Self {
        // A checked source has its headers in it, and the files may have changed since.
        let options = recipe.units.iter().map(|it| Options::parse(&it.given().options));
        Self {
            options: options.map(|options| options.without_paths()).collect(),
            link_options: recipe.link_options.clone().and_then(|it| CString::new(it).ok()),
            by_added_options: Mutex::default(),
        }
    }

    /// Whether a build with these options is there, or worth making. If so, it has its place.
    pub(super) fn reserve(&self, sources: &[Vec<u8>], added: &str) -> bool {
        let mut builds = lock(&self.by_added_options);
        let is_small = sources.iter().map(Vec::len).sum::<usize>() < SMALL_SOURCE;
        if is_small && builds.len() < MOST_BUILDS {
            builds.entry(added.to_owned()).or_default();
        }
        builds.contains_key(added)
    }

    /// `added` goes after the application's options.
    pub(super) fn get(
        &self,
        resources: &Arc<Resources>,
        sources: &[Vec<u8>],
        added: &str,
    ) -> Result<Arc<CheckedProgram>, Obstacle> {
        let build = lock(&self.by_added_options).entry(added.to_owned()).or_default().clone();
        build.get_or_init(|| self.build(resources.clone(), sources, added).map(Arc::new)).clone()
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
