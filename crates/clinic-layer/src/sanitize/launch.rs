//! Launches a kernel's twin or, failing that, the kernel.

use std::collections::HashSet;
use std::ptr::null_mut;
use std::sync::{Arc, LazyLock, Mutex};

use clinic_instrument::codes::UNCHECKED;
use clinic_instrument::{Extent, Kernel};
use clinic_protocol::Launched;
use clinic_report::{Report, Severity};
use opencl_sys::*;

use super::logs::{Log, PENDING, Series, collect_unasked};
use super::station::Station;
use super::twin::{Built, Obstacle, Twin};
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
    kernel: &'a Kernel,
    bindings: &'a [Binding],
    gaps: Vec<String>,
}

pub(crate) fn launch(driver: &'static Driver, launch: Launch, enqueue: Enqueue) -> cl_int {
    let name = driver.kernel_name(launch.kernel);
    let device = driver.queue_number(launch.queue, CL_QUEUE_DEVICE).map(handle);
    let found = device.and_then(|device| {
        let mut programs = programs::lock();
        let program = programs.program_of(launch.kernel)?;
        let twin = programs.twins(program)?.executable(driver, device)?;
        Some((twin, programs.bindings(launch.kernel)?.clone(), device))
    });
    let identity = found.as_ref().map_or(0, |(twin, ..)| twin.identity);
    let checked = found.ok_or_else(without_source).and_then(|(twin, bindings, device)| {
        let instrumented = twin.instrumented.as_ref().map_err(Obstacle::clone)?;
        let kernel = instrumented
            .catalogue
            .kernel(&name)
            .ok_or("Clinic did not find it in its source".to_owned())?;
        let gaps = [twin.gaps.as_slice(), &kernel.gaps].concat();
        let mut attempt = Attempt {
            driver,
            launch: &launch,
            enqueue,
            twin: &twin,
            kernel,
            bindings: &bindings,
            gaps,
        };
        Ok((attempt.run(device, &instrumented.sources)?, attempt.gaps))
    });
    match checked {
        Ok((event, gaps)) => {
            if let Some(wanted) = launch.event {
                *wanted = event.into_raw();
            }
            collect_unasked();
            tell::guarded(|| announce(identity, &name, Ok(&gaps)));
            CL_SUCCESS
        }
        Err(obstacle) => {
            let event = place(launch.event);
            let status = enqueue(launch.kernel, launch.waits, event);
            // A launch that fails either way is the application's own mistake.
            if status == CL_SUCCESS {
                tell::guarded(|| announce(identity, &name, Err(obstacle)));
            }
            status
        }
    }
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
            return Err(
                format!("its argument {index} was set by a function of an extension").into()
            );
        }
        let refusal = |status| {
            Obstacle::from(format!("its checked form cannot be launched (error {status})"))
        };
        let context =
            driver.queue_number(self.launch.queue, CL_QUEUE_CONTEXT).map_or(null_mut(), handle);
        let station = Station::open(driver, context, device).map_err(refusal)?;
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
        if let Err(CL_OUT_OF_RESOURCES | CL_INVALID_WORK_GROUP_SIZE) = outcome
            && let Some(options) = self.register_limit(device)
        {
            outcome = try_with(self, format!("{sized} {options}"))?;
        }
        outcome.map_err(refusal)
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

    fn enqueue(&mut self, built: &mut Built, station: &Arc<Station>) -> Result<Owned, cl_int> {
        let (driver, queue) = (self.driver, self.launch.queue);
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
            None
        });

        let kernel = built.kernel(&self.kernel.name)?;
        self.bindings.iter().try_for_each(|binding| binding.repeat(driver, kernel))?;
        let first = self.kernel.parameters;
        driver.set_value(
            kernel,
            first + 1,
            &shadow.as_ref().map_or(null_mut(), |it| it.buffer.get()),
        )?;
        (first + 2..)
            .zip(&hidden.values)
            .try_for_each(|(index, value)| driver.set_value(kernel, index, value))?;

        let mut pending = lock(&PENDING);
        let log = self.log(&mut pending, station, shadow.is_some())?;
        driver.set_value(kernel, first, &log.buffer.get())?;
        let clearing = shadow.iter().map(|shadow| shadow.latest.get());
        let waits: Vec<_> = self.launch.waits.iter().copied().chain(clearing).collect();
        let mut event = null_mut();
        succeed((self.enqueue)(kernel.get(), &waits, &mut event))?;
        log.launches.retain(|earlier| !is_in_order && !driver.has_ended(earlier));
        log.launches.extend(driver.share_event(event));
        if let Some((mut shadow, latest)) = shadow.take().zip(driver.share_event(event)) {
            shadow.latest = latest;
            station.keep_shadow(shadow);
        }
        Owned::new(event, driver.0.clReleaseEvent).ok_or(CL_INVALID_EVENT)
    }

    fn log<'p>(
        &self,
        pending: &'p mut Vec<Log>,
        station: &Arc<Station>,
        has_shadow: bool,
    ) -> Result<&'p mut Log, cl_int> {
        let series = Series {
            kernel: self.kernel.name.clone(),
            queue: Handle(self.launch.queue),
            shape: has_shadow.then(|| self.launch.shape.clone()),
        };
        let is_open = |log: &Log| {
            !log.is_awaited && log.series == series && Arc::ptr_eq(&log.twin, self.twin)
        };
        let index = pending.iter().rposition(is_open).unwrap_or(pending.len());
        if index == pending.len() {
            let (twin, station, buffer) =
                (self.twin.clone(), station.clone(), station.clean_log()?);
            pending.push(Log {
                series,
                twin,
                buffer,
                launches: Vec::new(),
                is_awaited: false,
                station,
            });
        }
        Ok(&mut pending[index])
    }
}

/// Tells the launcher, once, that a kernel ran with these gaps in its checks, or without any check.
pub(super) fn announce(program: u64, kernel: &str, outcome: Result<&[String], Obstacle>) {
    static TOLD: LazyLock<Mutex<HashSet<Launched>>> = LazyLock::new(Mutex::default);
    let warning = |message| Report::new(Severity::Warning, UNCHECKED, message);
    let is_checked = outcome.is_ok();
    let gaps = match outcome {
        Ok(gaps) => gaps
            .iter()
            .map(|gap| warning(format!("the kernel `{kernel}` is checked in part: {gap}")))
            .collect(),
        Err(Obstacle { reason, place, note }) => {
            let report = warning(format!("the kernel `{kernel}` runs without checks: {reason}"));
            vec![Report {
                place: place.map(|place| *place),
                notes: note.into_iter().collect(),
                ..report
            }]
        }
    };
    let launched = Launched { program, kernel: kernel.to_owned(), is_checked, gaps };
    if lock(&TOLD).insert(launched.clone()) {
        tell::launched(launched);
    }
}

pub(crate) fn warn_of_command_buffers() {
    let message = "kernels that the program records in command buffers run without checks";
    tell::reports(vec![Report::new(Severity::Warning, UNCHECKED, message)]);
}
