//! The worker's own side.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use clinic_launch::{LaunchFile, Memory, Plan, Variant};
use clinic_os::worker::Parent;
use clinic_profile::traffic;
use clinic_report::Report;
use clinic_runtime::{Clock, Context, Replay};

use super::protocol::{Request, Setup, Start, Traced};
use crate::outputs::POISON;
use crate::{Error, Failure, Fault};

const MOST_ERRORS: usize = 5;

pub fn serve(parent: &Parent) -> io::Result<()> {
    let Some(setup) = parent.request()? else { return Ok(()) };
    let mut server = match Server::new(setup) {
        Ok(server) => server,
        Err(error) => return parent.reply(&Err::<(), _>(Fault::Refused.with(error))),
    };
    parent.reply(&server.context.clock().map_err(|error| Fault::Refused.with(error)))?;
    let mut messages = vec![Vec::new(); server.outputs.len() + 2 * server.inputs.len()];
    while let Some(request) = parent.request()? {
        match request {
            Request::Build(slot, variant) => parent.reply(&server.build(slot, &variant))?,
            Request::Time(slot, clock) => parent.reply(&server.time(slot, clock))?,
            Request::Trace(slot) => parent.reply(&server.trace(slot))?,
            Request::Check(slot, start) => {
                let outcome = server.check(slot, &start, &mut messages);
                parent.reply(&outcome)?;
                if outcome.is_ok() {
                    messages.iter().try_for_each(|bytes| parent.send_bytes(bytes))?;
                }
            }
        }
    }
    Ok(())
}

struct Server {
    file: LaunchFile,
    context: Context,
    baseline: Plan,
    outputs: Vec<String>,
    inputs: Vec<String>,
    slots: BTreeMap<usize, Replay>,
}

impl Server {
    fn new(Setup { file, device, baseline, outputs, inputs }: Setup) -> Result<Self, Error> {
        let (file, context) =
            (LaunchFile::read(file.as_ref())?, Context::open(Some(&device.to_string()))?);
        let baseline = file.plan(&baseline, context.device())?;
        Ok(Self { file, context, baseline, outputs, inputs, slots: BTreeMap::new() })
    }

    fn build(&mut self, slot: usize, variant: &Variant) -> Result<Vec<Report>, Failure> {
        let plan = self.file.plan_like(&self.baseline, variant, self.context.device())?;
        let replay = match self.slots.values().next() {
            Some(earlier) => earlier.beside(plan),
            None => Replay::new(&self.context, plan),
        };
        self.slots.insert(slot, replay.map_err(|error| failure(error, Fault::Refused))?);
        Ok(self.slots[&slot].repairs())
    }

    fn time(&self, slot: usize, clock: Clock) -> Result<Duration, Failure> {
        let replay = &self.slots[&slot];
        let times = replay.reset().and_then(|()| replay.run_by(clock));
        Ok(times.map_err(|error| failure(error, Fault::Crashed))?.iter().sum())
    }

    fn check(
        &self,
        slot: usize,
        Start { ones, poisoned, is_reversed }: &Start,
        messages: &mut [Vec<u8>],
    ) -> Result<(), Failure> {
        let replay = &self.slots[&slot];
        if ones.is_empty() && !is_reversed {
            return self.results(replay, poisoned, messages);
        }
        let mut plan = replay.plan().clone();
        for unit in plan.programs.iter_mut().flat_map(|it| &mut it.units).filter(|_| *is_reversed) {
            unit.text.insert_str(0, include_str!("reversed.cl"));
        }
        let named = plan.memories.iter_mut().filter(|it| ones.contains(&it.name));
        named.for_each(Memory::start_from_ones);
        self.results(
            &replay.beside(plan).map_err(|error| failure(error, Fault::Refused))?,
            poisoned,
            messages,
        )
    }

    fn trace(&self, slot: usize) -> Result<Traced, Failure> {
        let (replay, mut traced) =
            (&self.slots[&slot], Traced { is_whole: true, ..Traced::default() });
        for step in 0..replay.plan().steps.len() {
            let Some(step) = replay.trace(step).map_err(|error| failure(error, Fault::Crashed))?
            else {
                traced.is_whole = false;
                continue;
            };
            traced.may_spin |= step.may_spin;
            traced.traffic.extend(traffic::of(&step.counted, &step.listing));
            for (memory, later) in step.stores {
                let stores =
                    traced.stores.entry(replay.plan().memories[memory].name.clone()).or_default();
                stores.by_line.splice(0..0, later.by_line);
                stores.claims = later.claims;
            }
        }
        Ok(traced)
    }

    fn results(
        &self,
        replay: &Replay,
        poisoned: &[String],
        messages: &mut [Vec<u8>],
    ) -> Result<(), Failure> {
        let crash = |error| failure(error, Fault::Crashed);
        // An earlier version may have written where it should not.
        replay.reset_all().map_err(crash)?;
        let index_of =
            |name: &String| replay.plan().memories.iter().position(|it| it.name == *name);
        poisoned
            .iter()
            .filter_map(index_of)
            .try_for_each(|index| replay.fill(index, POISON))
            .map_err(crash)?;
        replay.run().map_err(crash)?;
        let (outputs, inputs) = messages.split_at_mut(self.outputs.len());
        for (name, bytes) in self.outputs.iter().zip(outputs) {
            let index =
                index_of(name).ok_or_else(|| Fault::Wrong.with(format!("it has no `{name}`")))?;
            replay.read_into(index, bytes).map_err(crash)?;
        }
        let change = |index| {
            let both = || Ok([replay.read(index)?.bytes, replay.initial(index)?.to_vec()]);
            replay.has_changed(index)?.then(both).transpose()
        };
        for (name, both) in self.inputs.iter().zip(inputs.as_chunks_mut().0) {
            *both = index_of(name).map_or(Ok(None), change).map_err(crash)?.unwrap_or_default();
        }
        Ok(())
    }
}

/// The first errors, each with its file and line.
fn build_errors(causes: Vec<Report>) -> String {
    let line = |Report { place, message, .. }| match place {
        Some(place) => format!("{}:{}: {message}", place.file, place.line),
        None => message,
    };
    Vec::from_iter(causes.into_iter().take(MOST_ERRORS).map(line)).join("\n")
}

fn failure(error: clinic_runtime::Error, otherwise: Fault) -> Failure {
    use clinic_runtime::Error::{Build, File, Launch, OutOfMemory};
    match error {
        Build { log, causes, .. } if causes.is_empty() => Fault::Unbuilt.with(log),
        Build { causes, .. } => Fault::Unbuilt.with(build_errors(causes)),
        File(error) => error.into(),
        Launch { .. } | OutOfMemory => Fault::Refused.with(error),
        _ => otherwise.with(error),
    }
}
