//! Objects that pile up, counted by the call that makes them. Most programs leave a few for their exit
//! to free, so only large numbers are reported.

use std::sync::Mutex;

use clinic_host::{
    Action, Call, CallContext, Caller, Checkpoint, Command, Launcher, Model, Object, Reply, Result,
    Tool, Topics, lock,
};
use clinic_instrument::codes::LEAK;
use clinic_protocol::HostFinding;
use rustc_hash::FxHashMap;

use super::Resource;
use super::reporter::{Origin, Reporter};

/// This many live objects are a leak if commands came between their creations, as in a program's main loop.
const MANY_ROUNDS: u64 = 50;
/// This many are a leak in any case. They are reported at once, since the process may end without running its
/// exit handlers.
const VERY_MANY: u64 = 1000;

struct Leaks {
    reporter: Reporter,
    census: Mutex<Census>,
}

#[derive(Default)]
struct Census {
    /// Each with the index of its site.
    live: FxHashMap<Resource, usize>,
    sites: Vec<Site>,
    indices: FxHashMap<(Origin, Names), usize>,
    commands: u64,
}

/// What a call makes, and the function that frees one.
type Names = (&'static str, &'static str);

struct Site {
    origin: Origin,
    names: Names,
    live: u64,
    /// How many of the live objects were made after a further command, and the count of commands at the latest
    /// creation.
    rounds: u64,
    latest_round: Option<u64>,
    /// The most that the launcher has been told of. Telling it only of doublings keeps that rare.
    most_told: u64,
    is_reported: bool,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let tool = Leaks { reporter: Reporter::new(launcher, LEAK), census: Mutex::default() };
    launcher.settings().host_checks.leaks.then(|| Box::new(tool) as _)
}

impl Tool for Leaks {
    fn topics(&self) -> Topics {
        Topics::all()
    }

    /// Once the driver has freed an allocation, another thread may be given its address.
    fn admit(&self, _: &CallContext, call: &Call) -> Result<()> {
        let addresses = match call {
            Call::Free { address, .. } => std::slice::from_ref(address),
            Call::Enqueue(Command { action: Action::Free(addresses), .. }) => addresses,
            _ => &[],
        };
        for &address in addresses {
            self.remove(&mut lock(&self.census), Resource::Allocation(address));
        }
        Ok(())
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        match (call, result) {
            (_, Ok(Reply::Created(objects))) => {
                objects.iter().for_each(|&object| self.add(cx, Resource::Object(object)));
            }
            (_, Ok(Reply::Address(address))) => self.add(cx, Resource::Allocation(address)),
            (_, Ok(Reply::Enqueued(enqueued))) => {
                lock(&self.census).commands += 1;
                enqueued.event.iter().for_each(|it| self.add(cx, Resource::Object(it.id().into())));
            }
            (&Call::Release(object), Ok(_)) => {
                let mut census = lock(&self.census);
                if cx.model.references(object).unwrap_or(0) == 0 {
                    self.remove(&mut census, Resource::Object(object));
                }
            }
            _ => {}
        }
    }

    fn checkpoint(&self, _: &Model, checkpoint: Checkpoint, _: Caller) {
        if checkpoint == Checkpoint::Exit {
            let sites = &mut lock(&self.census).sites;
            sites.iter_mut().filter(|site| site.piles_up()).for_each(|site| self.report(site));
        }
    }
}

impl Leaks {
    fn add(&self, cx: &CallContext, resource: Resource) {
        self.reporter.look();
        let (origin, census) = (Origin::of(cx), &mut *lock(&self.census));
        self.remove(census, resource);
        let names = names(resource, origin.function);
        let index = *census.indices.entry((origin, names)).or_insert_with(|| {
            census.sites.push(Site::new(origin, names));
            census.sites.len() - 1
        });
        census.live.insert(resource, index);
        let site = &mut census.sites[index];
        site.live += 1;
        site.rounds +=
            u64::from(site.latest_round.replace(census.commands) != Some(census.commands));
        if site.live >= VERY_MANY.max(2 * site.most_told) {
            self.report(site);
        }
    }

    /// Handlers that run after Clinic's may still release objects, so a finding can be withdrawn.
    fn remove(&self, census: &mut Census, resource: Resource) {
        let Some(index) = census.live.remove(&resource) else { return };
        let site = &mut census.sites[index];
        site.live -= 1;
        site.rounds = site.rounds.min(site.live);
        if site.is_reported && !site.piles_up() {
            site.is_reported = false;
            self.reporter.withdraw((site.origin, site.names));
        }
    }

    fn report(&self, site: &mut Site) {
        let (function, (things, cure)) = (site.origin.function, site.names);
        let message = format!("the {things} from `{function}` pile up, and are not released");
        let help = format!("call `{cure}` for each once it is no longer needed");
        let report = self.reporter.fault(message).help(help);
        let finding = HostFinding::new(report, [site.origin.cite(None, "makes them")]);
        self.reporter.update(
            (site.origin, site.names),
            HostFinding { count: site.live, is_provisional: true, ..finding },
        );
        (site.is_reported, site.most_told) = (true, site.most_told.max(site.live));
    }
}

impl Site {
    fn new(origin: Origin, names: Names) -> Self {
        let (live, rounds, latest_round, most_told, is_reported) = Default::default();
        Self { origin, names, live, rounds, latest_round, most_told, is_reported }
    }

    fn piles_up(&self) -> bool {
        self.rounds >= MANY_ROUNDS || self.live >= VERY_MANY
    }
}

fn names(resource: Resource, function: &str) -> Names {
    match resource {
        Resource::Object(Object::Context(_)) => ("contexts", "clReleaseContext"),
        Resource::Object(Object::Queue(_)) => ("queues", "clReleaseCommandQueue"),
        Resource::Object(Object::Memory(_)) => ("memory objects", "clReleaseMemObject"),
        Resource::Object(Object::Sampler(_)) => ("samplers", "clReleaseSampler"),
        Resource::Object(Object::Program(_)) => ("programs", "clReleaseProgram"),
        Resource::Object(Object::Kernel(_)) => ("kernels", "clReleaseKernel"),
        Resource::Object(Object::Event(_)) => ("events", "clReleaseEvent"),
        Resource::Allocation(_) if function.ends_with("INTEL") => ("allocations", "clMemFreeINTEL"),
        Resource::Allocation(_) => ("allocations", "clSVMFree"),
    }
}
