//! What a launch does to the memory behind its arguments, as far as its source shows.

use std::sync::{Arc, Mutex};

use clinic_analysis::ProgramView;
use clinic_analysis::footprint::{self, Budget, Certainty, Evidence, Input, Mode, Slice, Witness};
use clinic_host::model::{Argument, ProgramRecord};
use clinic_host::source::{Branches, ParameterKind, Signature};
use clinic_host::{CallContext, DeviceId, Launch, QueueId, lock};
use clinic_report::Place;
use rustc_hash::{FxHashMap, FxHashSet};

use super::placement::Placement;
use super::region::Region;

/// The steps of interpretation that one command may cost, which take some milliseconds.
pub(super) const BUDGET: Budget = Budget(400_000);
const MOST_RECENT: usize = 256;

/// A launch, with the arguments that it had.
pub(super) struct Launched {
    pub(super) kernel: String,
    signature: Option<Arc<Signature>>,
    pub(super) operands: Vec<Operand>,
    /// `None` without a source.
    footprint: Option<(Arc<footprint::Launch>, Arc<Unit>)>,
}

/// An argument that is memory.
pub(super) struct Operand {
    pub(super) parameter: usize,
    pub(super) placement: Placement,
    /// What the kernel may do to it.
    pub(super) mode: Mode,
}

/// An access that a search has shown.
pub(super) struct Access {
    pub(super) parameter: String,
    pub(super) mode: Mode,
    /// The launch makes it whatever the data.
    pub(super) is_sure: bool,
    item: [u64; 3],
    place: Option<Place>,
}

struct Unit {
    slice: Arc<Slice>,
    /// The place in the source of each of the slice's sites.
    places: Vec<Option<Place>>,
    /// Most launches repeat one of these, and share what has been worked out about it.
    recent: Mutex<FxHashSet<Arc<footprint::Launch>>>,
}

/// Attached to a program.
#[derive(Default)]
struct Units(Mutex<FxHashMap<DeviceId, Arc<[Arc<Unit>]>>>);

impl Launched {
    pub(super) fn new(cx: &CallContext, queue: QueueId, launch: &Launch) -> Self {
        let (record, device) = (cx.kernel(launch.kernel), cx.queue(queue).map(|it| it.device));
        let signature = cx.signature(launch.kernel, device, Branches::Probed);
        let arguments = cx.arguments(&record);
        let operand = |(parameter, argument): (usize, &Argument)| {
            let (reads, writes) = match signature.as_ref().map(|it| it.parameters.get(parameter)) {
                None => (true, true),
                Some(known) => match known.map(|it| (&it.kind, it.usage))? {
                    (ParameterKind::Buffer | ParameterKind::Image, usage) => {
                        (usage.may_read(), usage.may_write())
                    }
                    _ => return None,
                },
            };
            let (placement, is_atomic) = (Placement::of_argument(cx, argument)?, false);
            Some(Operand { parameter, placement, mode: Mode { reads, writes, is_atomic } })
        };
        let operands: Vec<_> = arguments.iter().filter_map(operand).collect();
        let footprint = || {
            let parameters = signature.as_ref()?.parameters.iter().enumerate();
            let inputs = parameters.map(|(index, parameter)| {
                let operand = operands.iter().find(|it| it.parameter == index);
                input(&parameter.kind, arguments.get(index), operand)
            });
            let units = units(cx, record.program.as_ref()?, device?);
            let unit = units.iter().find(|unit| unit.slice.has_kernel(&record.name))?;
            let grid = launch.range.grid();
            let launch = footprint::Launch::new(&unit.slice, &record.name, grid, inputs.collect())?;
            Some((unit.share(launch), unit.clone()))
        };
        Self { kernel: record.name.clone(), footprint: footprint(), signature, operands }
    }

    /// A program that is built again may have other kernels.
    pub(super) fn forget(program: &ProgramRecord) {
        lock(&program.attachments.get::<Units>().0).clear();
    }

    /// Whether both are sure to make the same accesses, through arguments that point alike.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        match (&self.footprint, &other.footprint) {
            (Some((own, _)), Some((others, _))) => own == others,
            (own, others) => own.is_none() && others.is_none() && self.kernel == other.kernel,
        }
    }

    pub(super) fn footprint(&self) -> Option<&Arc<footprint::Launch>> {
        self.footprint.as_ref().map(|(launch, _)| launch)
    }

    pub(super) fn has_source(&self) -> bool {
        self.footprint.is_some()
    }

    /// Why a search has ended in doubt.
    pub(super) fn doubt(&self) -> String {
        let kernel = &self.kernel;
        match self.footprint {
            Some(_) => format!(
                "what `{kernel}` touches depends on its data, or takes too long to work out"
            ),
            None => format!("Clinic has no source for `{kernel}` that it can read"),
        }
    }

    pub(super) fn name_of(&self, operand: &Operand) -> String {
        let known = self.signature.as_ref().and_then(|it| it.parameters.get(operand.parameter));
        known.map_or_else(|| format!("_{}", operand.parameter), |it| it.name.clone())
    }

    /// Looks for an access through `operand` that `judge` accepts. `judge` gets the access's mode, the region
    /// in which it lies, and whether it uses all of that region.
    pub(super) fn search<T>(
        &self,
        operand: &Operand,
        certainty: Certainty,
        budget: &mut Budget,
        mut judge: impl FnMut(Mode, Region, bool, &mut Budget) -> Evidence<T>,
    ) -> Evidence<(Access, T)> {
        let Some((launch, unit)) = &self.footprint else { return Evidence::Open };
        let evidence = launch.search(certainty, budget, |touch, budget| {
            let mode = match touch.parameter {
                Some(parameter) if parameter != operand.parameter => return Evidence::Absent,
                Some(_) => touch.mode,
                None => Mode {
                    reads: touch.mode.reads && operand.mode.reads,
                    writes: touch.mode.writes && operand.mode.writes,
                    ..touch.mode
                },
            };
            match operand.placement.reached(touch.reach) {
                Some((region, is_exact)) => judge(mode, region, is_exact, budget),
                None => Evidence::Absent,
            }
        });
        evidence.map(|(Witness { touch, item }, proof)| {
            let (parameter, place) = (self.name_of(operand), unit.places[touch.site].clone());
            (Access { parameter, mode: touch.mode, is_sure: touch.is_sure, item, place }, proof)
        })
    }

    /// Looks for any access through `operand` whose mode `is_wanted`.
    pub(super) fn find(
        &self,
        operand: &Operand,
        is_wanted: fn(Mode) -> bool,
        certainty: Certainty,
    ) -> Evidence<Access> {
        if !is_wanted(operand.mode) {
            return Evidence::Absent;
        }
        let judge = |mode, _, _, _: &mut _| match is_wanted(mode) {
            true => Evidence::Shown(()),
            false => Evidence::Absent,
        };
        self.search(operand, certainty, &mut { BUDGET }, judge).map(|(access, ())| access)
    }
}

impl Unit {
    fn share(&self, launch: footprint::Launch) -> Arc<footprint::Launch> {
        let mut recent = lock(&self.recent);
        if let Some(known) = recent.get(&launch) {
            return known.clone();
        }
        if recent.len() >= MOST_RECENT {
            recent.clear();
        }
        let new = Arc::new(launch);
        recent.insert(new.clone());
        new
    }
}

impl Access {
    pub(super) fn verb(&self) -> &'static str {
        match (self.is_sure, self.mode.reads, self.mode.writes) {
            (true, ..) => verb(self.mode),
            (_, true, true) => "may update",
            (_, _, true) => "may write",
            _ => "may read",
        }
    }

    /// Its place in the kernel's source.
    pub(super) fn place(&self) -> Option<Place> {
        let ([x, y, z], verb) = (self.item, self.verb());
        let label = format!("work-item ({x}, {y}, {z}) {verb} `{}`", self.parameter);
        Some(Place { label, ..self.place.clone()? })
    }
}

pub(super) fn verb(mode: Mode) -> &'static str {
    match (mode.reads, mode.writes) {
        (true, true) => "updates",
        (_, true) => "writes",
        _ => "reads",
    }
}

fn units(cx: &CallContext, program: &ProgramRecord, device: DeviceId) -> Arc<[Arc<Unit>]> {
    let attached = program.attachments.get::<Units>();
    if let Some(known) = lock(&attached.0).get(&device) {
        return known.clone();
    }
    let lower = |view: &ProgramView| {
        let slice = Slice::new(view)?;
        let places = clinic_instrument::places(view, &slice.sites);
        Some(Arc::new(Unit { slice: Arc::new(slice), places, recent: Mutex::default() }))
    };
    let read = cx.read_program(program, Some(device), Branches::Probed, |views| {
        views.iter().filter_map(lower).collect()
    });
    let units: Arc<[_]> = read.unwrap_or_default();
    lock(&attached.0).insert(device, units.clone());
    units
}

fn input(kind: &ParameterKind, argument: Option<&Argument>, operand: Option<&Operand>) -> Input {
    match (kind, argument, operand.map(|it| it.placement.image)) {
        (_, _, Some(Some((image, _)))) => Input::Image(image.pixels.map(|size| size as u64)),
        (_, _, Some(None)) => Input::Buffer,
        (ParameterKind::Local, ..) => Input::Buffer,
        (ParameterKind::Buffer | ParameterKind::Image, Some(argument), _) => {
            // Memory that Clinic does not know is still no other argument's.
            let is_null = argument.handle::<usize>().is_none();
            if is_null { Input::Null } else { Input::Buffer }
        }
        (ParameterKind::Value(ty), Some(Argument::Value(bytes)), _) if bytes.len() == ty.size => {
            Input::Bytes(bytes.to_vec(), ty.lanes)
        }
        _ => Input::Unknown,
    }
}
