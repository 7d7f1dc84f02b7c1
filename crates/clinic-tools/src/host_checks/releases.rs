//! Calls that name an object which the application has released. They are refused with the status that
//! the specification gives, since a driver would follow the handle into freed memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use clinic_host::driver::decode;
use clinic_host::model::Argument;
use clinic_host::source::{Branches, ParameterKind};
use clinic_host::{
    Action, Call, CallContext, Command, ContextId, KernelId, Launcher, MemoryId, Object, ProgramId,
    QueueId, Reply, Result, SamplerId, Status, Tool, Topics, lock,
};
use clinic_instrument::codes::USE_AFTER_RELEASE;
use clinic_protocol::HostFinding;
use opencl_sys::*;
use rustc_hash::FxHashMap;

use super::freed::Freed;
use super::reporter::{Origin, Reporter, not_judged};
use super::{Resource, makes_objects};

/// Only the latest releases are remembered.
const MOST_RELEASES: usize = 1 << 12;
const SHARED: &str = "shared memory";

struct Releases {
    reporter: Reporter,
    released: Mutex<Released>,
    freed: Freed,
    /// Unhooked functions that the application has obtained, and that may return a released handle for a new
    /// object.
    unseen_maker: OnceLock<String>,
    unseen_command: OnceLock<String>,
}

/// The objects whose last references the application has given up.
#[derive(Default)]
struct Released {
    /// Each with the number of its release.
    calls: FxHashMap<Object, (u64, Origin)>,
    oldest_first: VecDeque<(u64, Object)>,
    count: u64,
}

/// The call that released a memory object, a sampler or an allocation. Kernels that have the object as an
/// argument share this attachment, which tells it from a later object with the same handle.
#[derive(Default)]
struct ReleaseSite(Mutex<Option<Origin>>);

/// Attached to a kernel, by parameter. A kernel does not keep its arguments alive.
#[derive(Default)]
struct Bound(Mutex<FxHashMap<u32, (Resource, Arc<ReleaseSite>)>>);

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let reporter = Reporter::new(launcher, USE_AFTER_RELEASE);
    let (released, freed, unseen_maker, unseen_command) = Default::default();
    let tool = Releases { reporter, released, freed, unseen_maker, unseen_command };
    launcher.settings().host_checks.releases.then(|| Box::new(tool) as _)
}

impl Tool for Releases {
    fn topics(&self) -> Topics {
        Topics::all()
    }

    fn admit(&self, cx: &CallContext, call: &Call) -> Result<()> {
        for object in call.objects() {
            // An object lives on for its dependants, but the application has no reference to give up.
            let is_spent =
                matches!(call, Call::Release(_)) && cx.model.references(object) == Some(0);
            if let Some(release) = self.release_of(object)
                && (is_spent || cx.model.references(object).is_none())
            {
                self.refuse(cx, object, release, None).map_err(|status| match (call, status) {
                    (Call::Enqueue(_) | Call::Marker { .. }, CL_INVALID_EVENT) => {
                        CL_INVALID_EVENT_WAIT_LIST
                    }
                    _ => status,
                })?;
            }
        }
        if let Some(free) = self.freed.named_by(cx, call) {
            return match *call {
                Call::SetArgument { kernel, index, .. } => {
                    self.report(cx, SHARED, free, Some((kernel, index)), CL_INVALID_ARG_VALUE)
                }
                _ => self.report(cx, SHARED, free, None, CL_INVALID_VALUE),
            };
        }
        match *call {
            Call::Release(object) if cx.model.references(object) == Some(1) => {
                let origin = Origin::of(cx);
                lock(&self.released).add(object, origin);
                release_site(cx, Resource::Object(object))
                    .inspect(|release_site| *lock(&release_site.0) = Some(origin));
                Ok(())
            }
            Call::Free { address, .. } => {
                let origin = Origin::of(cx);
                free(cx, address, origin);
                self.freed.add(cx, address, origin);
                Ok(())
            }
            Call::Enqueue(Command { action: Action::Free(addresses), .. }) => {
                // Its callback may call `clSVMFree` or keep the memory, so a later call may name that.
                addresses.iter().for_each(|&address| free(cx, address, Origin::of(cx)));
                Ok(())
            }
            Call::SetArgument { kernel, index, argument } => {
                let is_gone = |&object: &Object| cx.model.references(object).is_none();
                let mut objects = candidates(argument).filter(is_gone);
                match objects.find_map(|object| Some((object, self.release_of(object)?))) {
                    Some((object, release)) if takes_an_object(cx, kernel, index) => {
                        self.refuse(cx, object, release, Some((kernel, index)))
                    }
                    _ => Ok(()),
                }
            }
            Call::Enqueue(Command { action: Action::Launch(launch), .. }) => {
                self.check_arguments(cx, launch.kernel)
            }
            _ => Ok(()),
        }
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        let revive = |object: Object| _ = lock(&self.released).calls.remove(&object);
        match (call, result) {
            (_, Ok(Reply::Created(objects))) => {
                self.reporter.look();
                objects.iter().copied().for_each(revive);
                if let (&Call::CloneKernel(original), &[Object::Kernel(clone)]) = (call, objects) {
                    let inherited = lock(&bound(cx, original).0).clone();
                    *lock(&bound(cx, clone).0) = inherited;
                }
            }
            (_, Ok(Reply::Enqueued(enqueued))) => {
                enqueued.event.iter().for_each(|event| revive(event.id().into()));
            }
            (&Call::Allocate { size, .. }, Ok(Reply::Address(address))) => {
                self.freed.revive(address..address + size);
            }
            // A handle that a query returns is alive, since the driver keeps the object for the one that was
            // asked.
            (Call::Query(_), Ok(Reply::Answer(bytes))) => {
                if let Some(handle) = decode::handle::<usize>(bytes) {
                    revive(ContextId(handle).into());
                    revive(QueueId(handle).into());
                    revive(MemoryId(handle).into());
                    revive(ProgramId(handle).into());
                }
            }
            // A link that fails may still give a program.
            (Call::Link { .. }, Err(_)) => {
                lock(&self.released).calls.retain(|it, _| !matches!(it, Object::Program(_)));
            }
            (&Call::SetArgument { kernel, index, argument }, Ok(_)) => {
                let allocation = match *argument {
                    Argument::Pointer { address, .. } => cx.model.allocation_containing(address),
                    _ => None,
                };
                let allocation = allocation.map(|it| Resource::Allocation(it.address));
                let mut resources = candidates(argument).map(Resource::Object).chain(allocation);
                let live = resources.find_map(|it| Some((it, release_site(cx, it)?)));
                let bound = bound(cx, kernel);
                match live {
                    Some(live) => lock(&bound.0).insert(index, live),
                    None => lock(&bound.0).remove(&index),
                };
            }
            (&Call::FindFunction { name, is_hooked: false }, _) => {
                self.freed.note_function(name);
                if name.starts_with("clEnqueue") {
                    self.unseen_command.get_or_init(|| name.to_owned());
                } else if makes_objects(name) {
                    self.unseen_maker.get_or_init(|| name.to_owned());
                }
            }
            _ => {}
        }
    }
}

impl Releases {
    fn release_of(&self, object: Object) -> Option<Origin> {
        lock(&self.released).calls.get(&object).map(|&(_, origin)| origin)
    }

    fn check_arguments(&self, cx: &CallContext, kernel: KernelId) -> Result<()> {
        if cx.has_unseen_arguments() {
            return Ok(());
        }
        let has_gone = |(&index, (resource, own)): (&u32, &(Resource, Arc<ReleaseSite>))| {
            let release = (*lock(&own.0))?;
            let lives_on = release_site(cx, *resource).is_some_and(|now| Arc::ptr_eq(&now, own));
            (!lives_on).then_some((index, *resource, release))
        };
        let gone: Vec<_> = lock(&bound(cx, kernel).0).iter().filter_map(has_gone).collect();
        let gone = gone.into_iter().filter(|&(index, ..)| takes_an_object(cx, kernel, index));
        let Some((index, resource, release)) = gone.min_by_key(|&(index, ..)| index) else {
            return Ok(());
        };
        let noun = match resource {
            Resource::Object(object) => describe(object).0,
            Resource::Allocation(_) => SHARED,
        };
        self.report(cx, noun, release, Some((kernel, index)), CL_INVALID_KERNEL_ARGS)
    }

    /// For a handle that the call itself names.
    fn refuse(
        &self,
        cx: &CallContext,
        object: Object,
        release: Origin,
        argument: Option<(KernelId, u32)>,
    ) -> Result<()> {
        let is_event = matches!(object, Object::Event(_));
        let unseen = if is_event { &self.unseen_command } else { &self.unseen_maker };
        let (noun, status) = describe(object);
        let Some(maker) = unseen.get() else {
            return self.report(cx, noun, release, argument, status);
        };
        self.reporter.once(maker, || {
            let message = format!(
                "not judged: whether {noun} is used after its release, since `{maker}` may have made a new one with its handle"
            );
            HostFinding::new(not_judged(message), [])
        });
        Ok(())
    }

    fn report(
        &self,
        cx: &CallContext,
        noun: &str,
        release: Origin,
        argument: Option<(KernelId, u32)>,
        status: Status,
    ) -> Result<()> {
        let origin = Origin::of(cx);
        let names = argument.map(|(kernel, index)| {
            let signature = cx.signature(kernel, None, Branches::Guessed);
            let name =
                signature.and_then(|it| Some(it.parameters.get(index as usize)?.name.clone()));
            (cx.kernel(kernel).name.clone(), name.unwrap_or_else(|| format!("_{index}")))
        });
        self.reporter.once((origin, release, &names), || {
            let function = origin.function;
            let message = match &names {
                Some((kernel, parameter)) => format!(
                    "`{function}` passes `{kernel}` {noun} that has been released, for `{parameter}`"
                ),
                None => format!("`{function}` is given {noun} that has been released"),
            };
            let help = match status {
                CL_INVALID_VALUE | CL_INVALID_ARG_VALUE => "free it once, after its last use",
                CL_INVALID_KERNEL_ARGS => "a kernel keeps no reference to its arguments, so release them after the launch is enqueued",
                _ => "release it after its last use, and once for each time that it was created or retained",
            };
            let report = (self.reporter.fault(message))
                .note(format!("Clinic refused the call with the status {status}, since a driver may crash on it"))
                .help(help);
            let (kernel, object) = names.clone().unzip();
            let calls =
                [origin.cite(kernel.as_deref(), "uses it"), release.cite(None, "released it")];
            HostFinding { object, ..HostFinding::new(report, calls) }
        });
        Err(status)
    }
}

impl Released {
    fn add(&mut self, object: Object, origin: Origin) {
        self.count += 1;
        self.calls.insert(object, (self.count, origin));
        self.oldest_first.push_back((self.count, object));
        if self.oldest_first.len() > MOST_RELEASES
            && let Some((number, oldest)) = self.oldest_first.pop_front()
            && self.calls.get(&oldest).is_some_and(|&(latest, _)| latest == number)
        {
            self.calls.remove(&oldest);
        }
    }
}

fn bound(cx: &CallContext, kernel: KernelId) -> Arc<Bound> {
    cx.model.get(kernel).map(|kernel| kernel.attachments.get()).unwrap_or_default()
}

fn free(cx: &CallContext, address: usize, origin: Origin) {
    release_site(cx, Resource::Allocation(address)).inspect(|it| *lock(&it.0) = Some(origin));
}

fn release_site(cx: &CallContext, resource: Resource) -> Option<Arc<ReleaseSite>> {
    match resource {
        Resource::Object(Object::Memory(id)) => Some(cx.model.get(id)?.attachments.get()),
        Resource::Object(Object::Sampler(id)) => Some(cx.model.get(id)?.attachments.get()),
        Resource::Object(_) => None,
        Resource::Allocation(address) => {
            Some(cx.model.allocation_starting_at(address)?.attachments.get())
        }
    }
}

/// The objects that `argument` may stand for.
fn candidates(argument: &Argument) -> impl Iterator<Item = Object> {
    let handle = argument.handle::<usize>().into_iter();
    handle.flat_map(|handle| [MemoryId(handle).into(), SamplerId(handle).into()])
}

/// Without a source, a number that equals a handle is taken for one.
fn takes_an_object(cx: &CallContext, kernel: KernelId, index: u32) -> bool {
    let Some(signature) = cx.signature(kernel, None, Branches::Guessed) else { return true };
    let parameter = signature.parameters.get(index as usize);
    parameter.is_some_and(|it| !matches!(it.kind, ParameterKind::Value(_)))
}

/// The object's noun, and the status for an invalid one.
fn describe(object: Object) -> (&'static str, Status) {
    match object {
        Object::Context(_) => ("a context", CL_INVALID_CONTEXT),
        Object::Queue(_) => ("a queue", CL_INVALID_COMMAND_QUEUE),
        Object::Memory(_) => ("a memory object", CL_INVALID_MEM_OBJECT),
        Object::Sampler(_) => ("a sampler", CL_INVALID_SAMPLER),
        Object::Program(_) => ("a program", CL_INVALID_PROGRAM),
        Object::Kernel(_) => ("a kernel", CL_INVALID_KERNEL),
        Object::Event(_) => ("an event", CL_INVALID_EVENT),
    }
}
