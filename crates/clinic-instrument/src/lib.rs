//! Rewrites OpenCL C so that it checks itself on the device. This crate knows nothing of drivers.
//!
//! [`instrument`] gives a source to build in place of each unit. A checked kernel takes further
//! arguments, which [`Kernel::hidden`] works out, and leaves a log that [`Catalogue::findings`] reads.
//!
//! Data flows one way: `facts`, then `records`, then `emit`, which asks the `checks` for their text.

#![forbid(unsafe_code)]

mod arguments;
mod catalogue;
mod cells;
mod checks;
pub mod codes;
mod emit;
mod facts;
mod fault;
mod kind;
mod layout;
mod lines;
mod log;
mod output;
mod quotes;
mod records;
mod runtime;
mod variants;

use clinic_analysis::program::{ProgramView, key};
use clinic_analysis::uniformity::{Group, Uniformity};
use clinic_analysis::{Body, Calls, PointerUsage};
use clinic_lanes::{Copies, Lowered, Masking};
use clinic_report::Report;
use clinic_sema::Unit;
use clinic_sema::builtins::Effect;
use clinic_syntax::{Diagnostic, InclusionId, Interner, Options, Preprocessed, Token};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use self::arguments::{Extent, Geometry, Hidden, Origin, Shared};
pub use self::catalogue::{Catalogue, Kernel};
use self::facts::{Facts, Linkage};
pub use self::fault::{Fault, Findings, HostCall};
pub use self::lines::places;
pub use self::log::{Header, LOG_SIZE};
use self::output::Output;
use self::records::UnitRecords;
use self::runtime::StateNeeds;
pub use self::variants::LaunchFacts;

/// What is checked besides bounds and alignment, without which no other check would be safe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks {
    pub races: bool,
    pub barriers: bool,
    pub unwritten: bool,
    pub copies: bool,
    pub numeric: bool,
}

impl Checks {
    pub const NONE: Self =
        Self { races: false, barriers: false, unwritten: false, copies: false, numeric: false };
    pub const ALL: Self =
        Self { races: true, barriers: true, unwritten: true, copies: true, numeric: true };
}

/// What the checks must know of a device.
#[derive(Clone, Copy)]
pub struct DeviceTraits {
    /// How many work-items a program may count on to run in lock-step, on this device or the
    /// emulated one. An exchange among them is no race.
    pub warp_width: u32,
    /// The device is NVIDIA's since Volta, where the checks could make a warp's lanes diverge.
    pub warps_can_part: bool,
    /// It has cl_khr_int64_base_atomics. Without them a shadow cell takes a lock.
    pub has_wide_atomics: bool,
    /// Mesa's driver for CPUs limits the iterations of all loops together, and treats a fence as a
    /// barrier.
    pub is_llvmpipe: bool,
}

impl DeviceTraits {
    pub const PLAIN: Self =
        Self { warp_width: 1, warps_can_part: false, has_wide_atomics: true, is_llvmpipe: false };
}

/// One unit of a program, as the device's compiler sees it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub unit: &'a Unit,
    pub symbols: &'a Interner,
    pub options: &'a Options,
    /// If the unit has been repaired, the original text, which reports quote.
    pub written: Option<&'a Preprocessed>,
}

pub struct Instrumented {
    /// One for each unit, to be built with that unit's options. They include no file.
    pub sources: Vec<Vec<u8>>,
    pub catalogue: Catalogue,
}

/// Several `inputs` are the units of a program that is linked. The error is the first thing that
/// the front end could not make sense of.
pub fn instrument(
    inputs: &[Input],
    checks: Checks,
    device: DeviceTraits,
) -> Result<Instrumented, Box<Report>> {
    for Input { unit, symbols, .. } in inputs {
        if let Some(problem) = unit.problems.iter().find(|problem| problem.diagnostic.is_error()) {
            return Err(Report::resolve(&problem.diagnostic, &unit.source.map, symbols).into());
        }
        if let Some(unknown) = mode_attribute(unit, symbols) {
            return Err(Report::resolve(&unknown, &unit.source.map, symbols).into());
        }
    }
    let is_linked = inputs.len() > 1;
    let mut pointers = PointerUsage::default();
    let units: Vec<_> = inputs
        .iter()
        .map(|input| {
            let program = ProgramView::new(input.unit, input.symbols);
            let calls = Calls::new(&program, is_linked);
            let is_own = |body: &&Body| !clinic_lanes::is_added_function(&program, body.function);
            pointers.add(&program, calls.bodies.iter().filter(is_own));
            (program, calls)
        })
        .collect();

    let has_barriers = units.iter().any(|(_, calls)| !calls.convergent().is_empty());
    let mut effects = units.iter().flat_map(|(_, calls)| &calls.bodies).flat_map(|it| &it.effects);
    let has_copies =
        checks.copies && effects.any(|it| matches!(it, Effect::AsyncCopy | Effect::AsyncWait));
    let linkage = Linkage { checks, device, is_linked, has_barriers, has_copies, pointers };
    let facts: Vec<_> =
        units.iter().map(|(program, calls)| Facts::new(program, calls, &linkage)).collect();
    let records: Vec<_> = facts.iter().map(UnitRecords::new).collect();
    let units = || facts.iter().zip(&records);
    let needs = units().map(|(facts, records)| records.needs(facts));
    let needs = needs.fold(StateNeeds::default(), StateNeeds::max);

    let mut catalogue = Catalogue::default();
    let sources = inputs.iter().zip(units()).map(|(input, (facts, records))| {
        let masking = masking(facts);
        let checks = checks::chosen(facts, records, &masking);
        let mut output = Output::new(facts.program, input.written, &mut catalogue);
        emit::unit(facts, records, &masking, &checks, &mut output);

        let mut text = clinic_rewrite::undefinitions(input.options);
        text += &runtime::text(&linkage, needs, &masking, &checks);
        text += &clinic_rewrite::kernel_names_freed(facts.program);
        output.editor.print(&mut text);
        input.unit.source.map[InclusionId::MAIN].source.encoding().for_driver(&text).into_owned()
    });
    let sources = sources.collect();
    catalogue.count_ranks();
    Ok(Instrumented { sources, catalogue })
}

/// Plans masks for the functions whose barriers may diverge. A lowered kernel has its masks
/// already. A linked program gets none, since no unit sees all the paths to its barriers.
fn masking(facts: &Facts) -> Masking {
    let &Facts { program, calls, linkage, .. } = facts;
    if !(linkage.checks.barriers || linkage.has_copies) || linkage.is_linked {
        return Masking::default();
    }
    let mut divergent = Uniformity::new(program, calls, Group::WorkGroup).divergent_functions();
    let is_open = |body: &&Body| body.function.is_kernel && Lowered::of(program, body).is_none();
    let open = calls.bodies.iter().filter(is_open).flat_map(|it| calls.reach(it.function));
    let open = FxHashSet::from_iter(open.map(|body| key(body.function)));
    divergent.retain(|function| open.contains(function));
    let copies = if linkage.has_copies { Copies::Replaced } else { Copies::Native };
    Masking::plan(program, calls, copies, |function| divergent.contains(&key(function)))
}

/// The front end does not know the size that `__attribute__((mode))` gives a type, and proofs rest on sizes.
fn mode_attribute(unit: &Unit, symbols: &Interner) -> Option<Diagnostic> {
    let is_it = |tokens: &&[Token]| {
        let [attribute, _, _, mode] = std::array::from_fn(|index| tokens[index].spelling(symbols));
        attribute == "__attribute__" && mode.trim_matches('_') == "mode"
    };
    let place = unit.source.tokens.windows(4).find(is_it)?[3].loc;
    Some(Diagnostic::error(codes::UNCHECKED, place, "Clinic does not know the size of this type"))
}
