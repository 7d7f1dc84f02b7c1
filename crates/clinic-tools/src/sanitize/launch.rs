//! Launches a kernel's twin or, failing that, the kernel.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use clinic_host::model::{Argument, Arguments, QueueRecord};
use clinic_host::{
    Action, CallContext, Caller, Command, Enqueued, Held, KernelId, Launch, MemoryId, NdRange,
    Next, Result, Sizes, Subject, lock,
};
use clinic_instrument::{Checks, Extent, Geometry, Instrumented, Kernel, LaunchFacts, Origin};
use clinic_protocol::{KernelKey, Outcome};
use opencl_sys::*;

use super::announce::Obstacle;
use super::checked::CheckedProgram;
use super::dry_run::Failure;
use super::logs::Series;
use super::proofs::KernelProofs;
use super::resources::Resources;
use super::twin::{StateHolder, Twin};
use super::unwritten::{Buffers, Creations, Marked};
use super::{Sanitizer, twin};

/// One launch of a twin.
struct Attempt<'a> {
    sanitizer: &'a Sanitizer,
    cx: &'a CallContext<'a>,
    command: &'a Command,
    range: &'a NdRange,
    next: Next<'a, Command, Enqueued>,
    queue: &'a QueueRecord,
    twin: &'a Arc<Twin>,
    key: &'a KernelKey,
    kernel: &'a Kernel,
    arguments: Arguments,
    gaps: Vec<String>,
}

impl Sanitizer {
    pub(super) fn launch(
        &self,
        cx: &CallContext,
        command: &Command,
        launch: &Launch,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        let (record, queue) = (cx.kernel(launch.kernel), cx.queue(command.queue));
        let queue = queue.ok_or_else(|| Obstacle::from("its queue is not known"));
        let (twin, key) = (
            queue.clone().and_then(|it| {
                twin::for_device(cx, &record, it.device, self.checks, self.emulated)
            }),
            record.key(),
        );
        let checked = twin.clone().and_then(|twin| {
            let queue = queue?;
            let instrumented = twin.instrumented.as_ref().map_err(Obstacle::clone)?;
            if let Some(state) = &twin.state
                && (state.get() == Some(&StateHolder::Plain)
                    || instrumented.catalogue.has_obstacle())
            {
                return Err("it shares variables at program scope with an unchecked kernel".into());
            }
            let kernel = instrumented.catalogue.kernel(&key.name);
            let kernel = kernel.ok_or("Clinic did not find it in its source")?;
            let attempt = Attempt {
                sanitizer: self,
                cx,
                command,
                range: &launch.range,
                next,
                queue: &queue,
                twin: &twin,
                key: &key,
                kernel,
                arguments: cx.arguments(&record),
                gaps: kernel.gaps.clone(),
            };
            attempt.run(instrumented)
        });
        let state = twin.as_ref().ok().and_then(|twin| twin.state.as_ref());
        let holder = if checked.is_ok() { StateHolder::Checked } else { StateHolder::Plain };
        match (checked, state.map(|state| *state.get_or_init(|| holder))) {
            (Ok(enqueued), _) => Ok(enqueued),
            (Err(Obstacle { reason, .. }), Some(StateHolder::Checked)) => {
                let why = "the plain kernel would miss what checked ones left at program scope";
                self.announcer.lost(&key, &format!("{reason}; it is refused, since {why}"));
                Err(CL_OUT_OF_RESOURCES)
            }
            // A launch that fails either way is the application's own mistake.
            (Err(obstacle), _) => {
                self.buffers.iter().for_each(|it| it.give_up_arguments(cx, launch.kernel));
                next(command).inspect(|_| self.announcer.unchecked(&key, obstacle))
            }
        }
    }
}

impl Attempt<'_> {
    fn run(mut self, instrumented: &Instrumented) -> Result<Enqueued, Obstacle> {
        self.vet()?;
        if self.has_unclamped_sampler() {
            self.gaps.push(
                "the coordinate for a sampler with `CL_ADDRESS_NONE` is not checked".to_owned(),
            );
        }
        let proofs = self.twin.proofs.as_ref().filter(|_| self.gaps.is_empty());
        let proved =
            proofs.and_then(|it| it.prove(self.cx, &self.kernel.name, self.range, &self.arguments));
        let (sanitizer, builds) = (self.sanitizer, &self.twin.builds);
        let is_proved = proved.is_some();
        if let Some(proved) = proved.filter(|_| sanitizer.checks == Checks::NONE) {
            return self.launch_plain(proved).map_err(|status| Failure::Status(status).obstacle());
        }
        let resources = self.resources().map_err(|status| Failure::Status(status).obstacle())?;
        let extents = self.extents();
        let mark =
            |it: &Buffers| it.mark(self.cx, self.command.queue, self.kernel, &self.arguments);
        let mut marked = sanitizer.buffers.as_ref().map(mark).unwrap_or_default();
        self.gaps.append(&mut marked.gaps);

        let has_marks = marked.buffers.iter().map(|it| it.is_some() || !self.twin.is_gpu);
        let has_marks = &Vec::from_iter(has_marks);
        let facts =
            LaunchFacts { group: &self.range.local, extents: &extents, has_marks, is_proved };
        let may_rebuild = self.twin.state.is_none();
        let options = may_rebuild.then(|| builds.choose(instrumented, self.kernel, &facts));
        let (kernel, options) = (self.kernel, options.unwrap_or_default());
        let build = |options: &str| builds.get(&resources, instrumented, kernel, options);
        let mut outcome = self.launch(&*build(&options)?, &extents, &marked);
        if let Err(Failure::Status(CL_OUT_OF_RESOURCES | CL_INVALID_WORK_GROUP_SIZE)) = outcome
            && let Some(limit) = self.register_limit().filter(|_| may_rebuild)
        {
            outcome = self.launch(&*build(&format!("{options} {limit}"))?, &extents, &marked);
        }
        let enqueued = outcome.map_err(Failure::obstacle)?;
        if !self.gaps.is_empty() {
            sanitizer.announcer.progress(self.key, Outcome::Begun, &self.gaps);
        }
        sanitizer.logs.keep_few_pending();
        Ok(enqueued)
    }

    fn resources(&self) -> Result<Arc<Resources>> {
        self.sanitizer.resources.get(self.cx.driver, self.queue.context, self.queue.device)
    }

    /// For a launch that has been proved.
    fn launch_plain(&self, proved: Arc<KernelProofs>) -> Result<Enqueued> {
        if proved.has_run() {
            return (self.next)(self.command);
        }
        let (kernel, queue) = (self.key.clone(), self.command.queue);
        let (checks, creations) = (Checks::NONE, Creations::default());
        let series = Series { kernel, checks, queue, range: None, site: None, creations };
        let (resources, is_in_order) = (self.resources()?, self.queue.is_in_order());
        self.sanitizer.logs.with_proof(series, self.twin, &resources, is_in_order, proved, || {
            (self.next)(&self.command.with_event())
        })
    }

    fn vet(&self) -> Result<(), String> {
        let unknown = (0..self.kernel.parameters).find(|&it| self.arguments.get(it).is_none());
        if self.cx.caller == Caller::Tool {
            Err("a callback launched it in the middle of Clinic's own work".to_owned())
        } else if let Some(reason) = &self.kernel.obstacle {
            Err(reason.clone())
        } else if let Some(index) = unknown {
            Err(format!("its argument {index} may have been set by a function of an extension"))
        } else if lock(&self.twin.failed).contains(&self.kernel.name) {
            Err("an earlier launch of its checked form failed".to_owned())
        } else {
            Ok(())
        }
    }

    /// Whether a sampler has `CL_ADDRESS_NONE`. Any other mode defines what lies beyond an image's edge.
    fn has_unclamped_sampler(&self) -> bool {
        let samplers =
            self.kernel.samplers.iter().filter_map(|&it| self.arguments.get(it)?.handle());
        samplers.map(Subject::Sampler).any(|sampler| {
            self.cx.driver.number(sampler, CL_SAMPLER_ADDRESSING_MODE)
                == Some(CL_ADDRESS_NONE.into())
        })
    }

    /// The checks take registers, which on NVIDIA's devices may leave too few for a large group.
    fn register_limit(&self) -> Option<String> {
        self.cx.driver.register_limit(self.queue.device, self.range.group_size())
    }

    fn launch(
        &mut self,
        program: &CheckedProgram,
        extents: &[Extent],
        marked: &Marked,
    ) -> Result<Enqueued, Failure> {
        let Self { sanitizer, kernel, range, cx, .. } = *self;
        let resources = &program.resources;
        let buffers = resources.retains_arguments.then(|| self.buffers()).flatten();
        let clear = |twin| {
            let null = Argument::of_handle(MemoryId::default());
            let is_cleared =
                |index| resources.driver.set_argument(twin, index as u32, &null).is_ok();
            buffers.is_some_and(|indices| indices.into_iter().all(is_cleared))
        };
        let addresses =
            self.arguments.iter().filter(|(_, it)| matches!(it, Argument::Pointer { .. }));
        let addresses = addresses.map(|(index, _)| index).collect();
        program.with_kernel(&kernel.name, addresses, clear, |checked, twin| {
            match lock(&checked.dry_runs).entry(range.local.clone()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(sanitizer.dry_runs.run(
                    resources,
                    twin,
                    kernel,
                    &self.arguments,
                    range,
                    cx.caller,
                )?),
            }?;
            Ok(self.enqueue(resources, twin, extents, marked)?)
        })
    }

    /// The indices of the twin's buffers, with the hidden ones. `None` if it has an image or a
    /// sampler, which cannot be null.
    fn buffers(&self) -> Option<Vec<usize>> {
        let mut indices = Vec::from_iter(self.kernel.parameters..self.kernel.parameters + 3);
        let marks = self.kernel.parameters + 3 + self.kernel.rehearsal().values.len();
        indices.extend((marks..).take(self.kernel.marked_buffers().count()));
        for (index, argument) in self.arguments.iter() {
            match argument.handle::<MemoryId>().and_then(|id| self.cx.model.get(id)) {
                Some(memory) if memory.image.is_some() => return None,
                Some(_) => indices.push(index),
                None => {}
            }
        }
        self.kernel.samplers.is_empty().then_some(indices)
    }

    fn enqueue(
        &mut self,
        resources: &Arc<Resources>,
        twin: KernelId,
        extents: &[Extent],
        marked: &Marked,
    ) -> Result<Enqueued> {
        let Self { sanitizer, kernel, range, .. } = *self;
        let (queue, is_in_order) = (self.command.queue, self.queue.is_in_order());
        let mut checks = kernel.checks;
        let mut hidden = kernel.hidden(extents, Some(self.geometry()));
        let size = hidden.shadow_size as usize;
        let shadow = (size > 0)
            .then(|| resources.clean_shadow(queue, is_in_order, size, &sanitizer.announcer));
        let shadow = shadow.transpose().unwrap_or_else(|_| {
            let (size, sought) =
                (size >> 20, "races and unwritten local memory are not looked for");
            self.gaps
                .push(format!("{sought}, since the device has no room for {size} MiB of shadow"));
            hidden = kernel.hidden(extents, None);
            checks = Checks { races: false, ..checks };
            None
        });
        self.gaps.append(&mut hidden.gaps);

        let action = Action::Launch(Launch { kernel: twin, range: range.clone() });
        let mut command = Command { action, ..self.command.with_event() };
        command.waits.extend(shadow.as_ref().map(|shadow| shadow.latest.id()));
        command.waits.extend(marked.waits.iter().map(Held::id));
        self.arguments.set_on(resources.driver, twin)?;
        let range = shadow.is_some().then(|| range.clone());
        let site = sanitizer.launch_sites.current();
        let creations = marked.creations.clone();
        let series = Series { kernel: self.key.clone(), checks, queue, range, site, creations };
        let enqueued =
            sanitizer.logs.with_log(series, self.twin, resources, is_in_order, |log| {
                resources.set_hidden(
                    twin,
                    kernel,
                    log,
                    shadow.as_ref(),
                    &hidden,
                    &marked.buffers,
                )?;
                (self.next)(&command)
            })?;
        if let Some((mut shadow, latest)) = shadow.zip(enqueued.event.clone()) {
            shadow.latest = latest;
            resources.keep_shadow(shadow);
        }
        Ok(enqueued)
    }

    fn extents(&mut self) -> Vec<Extent> {
        let extents: Vec<_> = self.kernel.objects.iter().map(|it| self.extent(it.source)).collect();
        if extents.iter().any(Option::is_none) {
            self.gaps.push("it was passed memory whose size the driver does not tell".to_owned());
        }
        extents.into_iter().map(|extent| extent.unwrap_or(Extent::UNKNOWN)).collect()
    }

    fn extent(&self, origin: Origin) -> Option<Extent> {
        match origin {
            Origin::Variable(size) => Some(Extent::of_size(size)),
            Origin::Local(index) => Some(Extent::of_size(self.arguments.get(index)?.size() as u64)),
            Origin::Image(index) => {
                let image: MemoryId = self.arguments.get(index)?.handle()?;
                let pixels = product(&self.cx.memory(image)?.image?.pixels);
                Some(Extent { allocation: image.0, ..Extent::of_size(pixels as u64) })
            }
            Origin::Buffer(index) => self.cx.pointee(self.arguments.get(index)?).map(|it| Extent {
                allocation: it.whole,
                start: it.start as u64,
                size: it.size as u64,
                offset: it.offset as u64,
            }),
        }
    }

    fn geometry(&self) -> Geometry {
        let NdRange { global, local, .. } = self.range;
        if local.is_empty() {
            return Geometry::Open { items: self.range.items() as u64 };
        }
        let groups: Sizes =
            global.iter().zip(local).map(|(all, &each)| all.div_ceil(each.max(1))).collect();
        Geometry::Known {
            groups: product(&groups) as u64,
            group_size: self.range.group_size() as u64,
        }
    }
}

fn product(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |product: usize, &size| product.saturating_mul(size))
}
