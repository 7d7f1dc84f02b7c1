//! Launches a kernel's twin or, failing that, the kernel.

use std::ptr::null_mut;
use std::sync::Arc;

use clinic_instrument::{Checks, Extent, Kernel};
use clinic_protocol::{KernelId, Outcome};
use opencl_sys::*;

use super::announce;
use super::logs::{Log, PENDING, Series, collect_unasked};
use super::rehearsal::{Failure, rehearse};
use super::station::Station;
use super::threads::Activity;
use super::twin::{Built, Obstacle, Twin, Twins};
use crate::bindings::{self, Binding};
use crate::driver::{Driver, succeed};
use crate::launch::{Enqueue, Launch, place};
use crate::lock;
use crate::objects::{Owned, handle};
use crate::programs::{self, Handle};
use crate::tell;

/// What the driver may choose for a group, if the application leaves that to it.
const LIKELY_GROUP: usize = 32;

const SMALL_SOURCE: usize = 512 << 10;
const MOST_BUILDS: usize = 4;

/// One launch of a twin.
struct Attempt<'a> {
    driver: &'static Driver,
    launch: &'a Launch<'a>,
    enqueue: Enqueue<'a>,
    twin: &'a Arc<Twin>,
    id: &'a KernelId,
    kernel: &'a Kernel,
    caller: Activity,
    bindings: &'a [Binding],
    gaps: Vec<String>,
}

pub(crate) fn launch(driver: &'static Driver, launch: Launch, enqueue: Enqueue) -> cl_int {
    let global = &launch.shape[1];
    if global.is_empty() || global.contains(&0) {
        return enqueue(launch.kernel, launch.waits, place(launch.event));
    }
    let (device, caller) = (driver.queue_device(launch.queue), Activity::current());
    let (id, twin) = identify(driver, launch.kernel, |twins| twins.executable(driver, device));
    let checked = twin.ok_or_else(without_source).and_then(|twin| {
        if caller == Activity::Sanitizer {
            return Err("a callback launched it in the middle of the sanitizer's work"
                .to_owned()
                .into());
        }
        let instrumented = twin.instrumented.as_ref().map_err(Obstacle::clone)?;
        let kernel = instrumented
            .catalogue
            .kernel(&id.name)
            .ok_or("Clinic did not find it in its source".to_owned())?;
        let bindings = programs::lock().bindings(launch.kernel).cloned().unwrap_or_default();
        let mut attempt = Attempt {
            driver,
            launch: &launch,
            enqueue,
            twin: &twin,
            id: &id,
            kernel,
            caller,
            bindings: &bindings,
            gaps: [twin.gaps.as_slice(), &kernel.gaps].concat(),
        };
        let event = Activity::Sanitizer.during(|| attempt.run(device, &instrumented.sources))?;
        Ok((event, attempt.gaps))
    });
    match checked {
        Ok((event, gaps)) => {
            if let Some(wanted) = launch.event {
                *wanted = event.into_raw();
            }
            tell::guarded(|| {
                collect_unasked();
                if !gaps.is_empty() {
                    announce::progress(&id, Outcome::Begun, &gaps);
                }
            });
            CL_SUCCESS
        }
        Err(obstacle) => {
            let event = place(launch.event);
            let status = enqueue(launch.kernel, launch.waits, event);
            // A launch that fails either way is the application's own mistake.
            if status == CL_SUCCESS {
                tell::guarded(|| announce::unchecked(&id, obstacle));
            }
            status
        }
    }
}

/// After the application has put a launch of `kernel` into a command buffer.
pub(crate) fn recorded(driver: &Driver, kernel: cl_kernel) {
    let (id, _) = identify(driver, kernel, Twins::any);
    announce::unchecked(&id, "it is recorded in a command buffer".to_owned().into());
}

fn identify(
    driver: &Driver,
    kernel: cl_kernel,
    choose: impl FnOnce(&Twins) -> Option<Arc<Twin>>,
) -> (KernelId, Option<Arc<Twin>>) {
    let name = driver.kernel_name(kernel);
    let mut programs = programs::lock();
    let twin = programs.program_of(kernel).and_then(|program| choose(programs.twins(program)?));
    (KernelId { program: twin.as_ref().map_or(0, |twin| twin.identity), name }, twin)
}

fn without_source() -> Obstacle {
    Obstacle {
        note: Some(
            "if the application keeps a cache of kernels, turn that off or empty it".to_owned(),
        ),
        .."its program was loaded as a binary".to_owned().into()
    }
}

impl Attempt<'_> {
    /// Returns the launch's event.
    fn run(&mut self, device: cl_device_id, sources: &[Vec<u8>]) -> Result<Owned, Obstacle> {
        let (driver, twin) = (self.driver, self.twin);
        if let Some(reason) = &self.kernel.obstacle {
            return Err(reason.clone().into());
        }
        if let Some(index) =
            (0..self.kernel.parameters).find(|&it| bindings::argument(self.bindings, it).is_none())
        {
            return Err(format!(
                "its argument {index} may have been set by a function of an extension"
            )
            .into());
        }
        if lock(&twin.failed).contains(&self.kernel.name) {
            return Err("an earlier launch of its checked form failed".to_owned().into());
        }
        let refusal = |failure| match failure {
            Failure::Status(status) => {
                format!("its checked form cannot be launched (error {status})")
            }
            Failure::Silent => "the driver does not run its checked form".to_owned(),
        };
        let context =
            driver.queue_number(self.launch.queue, CL_QUEUE_CONTEXT).map_or(null_mut(), handle);
        let station =
            Station::open(driver, context, device).map_err(Failure::from).map_err(refusal)?;
        let mut builds = lock(&twin.builds);
        // A build for one size of group is faster, but only a few of a small program are worth the wait.
        let is_small = sources.iter().map(Vec::len).sum::<usize>() < SMALL_SOURCE;
        let is_affordable = |options: &String| {
            is_small && (builds.len() < MOST_BUILDS || builds.contains_key(options))
        };
        let sized = self
            .kernel
            .options_for(&self.launch.shape[2])
            .filter(is_affordable)
            .unwrap_or_default();
        let mut try_with = |this: &mut Self, options: String| {
            let built = builds
                .entry(options)
                .or_insert_with_key(|options| twin.build(station.clone(), sources, options));
            Ok::<_, Obstacle>(
                this.enqueue(built.as_mut().map_err(|obstacle| obstacle.clone())?, &station),
            )
        };
        let mut outcome = try_with(self, sized.clone())?;
        if let Err(Failure::Status(CL_OUT_OF_RESOURCES | CL_INVALID_WORK_GROUP_SIZE)) = outcome
            && let Some(options) = self.register_limit(device)
        {
            outcome = try_with(self, format!("{sized} {options}"))?;
        }
        Ok(outcome.map_err(refusal)?)
    }

    /// The checks take registers, which on NVIDIA's devices may leave too few for a large group.
    fn register_limit(&self, device: cl_device_id) -> Option<String> {
        let registers = self.driver.device_number(device, CL_DEVICE_REGISTERS_PER_BLOCK_NV)?;
        let items = self.launch.shape[2]
            .iter()
            .fold(1u64, |items, &size| items.saturating_mul(size as u64));
        let each = registers / items.checked_next_power_of_two()?;
        (32..256).contains(&each).then(|| format!("-cl-nv-maxrregcount={each}"))
    }

    fn extents(&mut self) -> Vec<Extent> {
        let extent = |shared: &clinic_instrument::Shared| {
            bindings::extent(self.driver, self.bindings, shared.source).unwrap_or_else(|| {
                self.gaps
                    .push("it was passed memory whose size the driver does not tell".to_owned());
                Extent::UNKNOWN
            })
        };
        self.kernel.objects.iter().map(extent).collect()
    }

    fn groups(&self) -> u64 {
        let [_, global, local] = &self.launch.shape;
        let product = |sizes: &[usize]| {
            sizes.iter().fold(1, |product: usize, &size| product.saturating_mul(size))
        };
        product(global).div_ceil(if local.is_empty() {
            LIKELY_GROUP
        } else {
            product(local).max(1)
        }) as u64
    }

    fn enqueue(&mut self, built: &mut Built, station: &Arc<Station>) -> Result<Owned, Failure> {
        let (driver, Launch { queue, shape, .. }) = (self.driver, self.launch);
        let (queue, built) = (*queue, built.kernel(&self.kernel.name)?);
        let twin = &built.handle;
        if !built.rehearsals.contains_key(&shape[2]) {
            let outcome = rehearse(station, twin, self.kernel, self.bindings, shape, self.caller)?;
            built.rehearsals.insert(shape[2].clone(), outcome);
        }
        built.rehearsals[&shape[2]]?;

        let mut checks = self.kernel.checks;
        let properties = driver.queue_number(queue, CL_QUEUE_PROPERTIES);
        let is_in_order =
            properties.is_some_and(|it| it & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0);
        let extents = self.extents();
        let mut hidden = self.kernel.hidden(&extents, Some(self.groups()));
        let shadow = (hidden.shadow_size > 0)
            .then(|| station.clean_shadow(queue, is_in_order, hidden.shadow_size as usize));
        let mut shadow = shadow.transpose().unwrap_or_else(|_| {
            let size = hidden.shadow_size >> 20;
            self.gaps.push(format!(
                "races are not looked for, since the device has no room for {size} MiB of shadow"
            ));
            hidden = self.kernel.hidden(&extents, None);
            checks = Checks { races: false, ..checks };
            None
        });

        self.bindings.iter().try_for_each(|binding| binding.repeat(driver, twin))?;
        let series = Series {
            kernel: self.id.clone(),
            checks,
            queue: Handle(queue),
            shape: shadow.is_some().then(|| shape.clone()),
        };
        let mut pending = lock(&PENDING);
        let log = Log::open(&mut pending, series, self.twin, station)?;
        let clearing = shadow.iter().map(|shadow| shadow.latest.get());
        let waits: Vec<_> = self.launch.waits.iter().copied().chain(clearing).collect();
        let mut event = null_mut();
        let enqueued = station
            .set_hidden(twin, self.kernel, &log.buffer, shadow.as_ref(), &hidden)
            .and_then(|()| succeed((self.enqueue)(twin.get(), &waits, &mut event)));
        match enqueued {
            Ok(()) => log.add_launch(event, is_in_order),
            Err(_) => Log::withdraw(&mut pending),
        }
        enqueued?;
        if let Some((mut shadow, latest)) = shadow.take().zip(driver.share_event(event)) {
            shadow.latest = latest;
            station.keep_shadow(shadow);
        }
        Ok(Owned::new(event, driver.0.clReleaseEvent).ok_or(CL_INVALID_EVENT)?)
    }
}
