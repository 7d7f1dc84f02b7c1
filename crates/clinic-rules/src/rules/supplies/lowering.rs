//! Asks `clinic-lanes` for the waits and the masks that a program needs, and for a driver's text with them.

use clinic_analysis::PointsTo;
use clinic_analysis::uniformity::Group;
use clinic_analysis::wavefront::WAVEFRONT;
use clinic_lanes::{Hazards, Lowering, Machine, Waits};
use clinic_sema::builtins::Scope;
use clinic_sema::tree::Tokens;
use clinic_sema::types::Qualifiers;
use clinic_syntax::Diagnostic;

use super::Survey;
use super::lock_step::{LOCK_STEP, Suspect, refusal};
use super::suspects::read_back;
use crate::context::Context;
use crate::emulation::{Fallback, SubGroups, WARP};

/// What a program is taken to expect of its hardware.
#[derive(Clone, Copy)]
pub(crate) struct Assumptions {
    /// The program needed another vendor's functions, so every exchange that cannot be ruled out is
    /// ordered.
    pub(super) is_cautious: bool,
    /// The lanes in lock-step.
    pub(super) width: u32,
}

pub(super) struct Plan {
    pub(super) waits: Waits,
    /// The error is a construct that rules out masks.
    pub(super) lowering: Result<Lowering, Tokens>,
}

impl Default for Assumptions {
    fn default() -> Self {
        Self { is_cautious: false, width: WAVEFRONT }
    }
}

impl Assumptions {
    /// Combines the assumptions of two examinations. The first cautious one wins, since it saw
    /// which functions the program lacked.
    pub(crate) fn or(self, later: Self) -> Self {
        if self.is_cautious || !later.is_cautious { self } else { later }
    }
}

impl Plan {
    /// Unless it `is_for_device`, the plan holds for any device.
    pub(super) fn new(
        survey: &Survey,
        sub_groups: Option<SubGroups>,
        assumptions: Assumptions,
        suspects: &[Suspect],
        is_for_device: bool,
    ) -> Self {
        let Survey { program, calls, context, .. } = survey;
        let has_warps = is_for_device && survey.has_warps();
        let exchanges = || suspects.iter().flat_map(|suspect| &suspect.exchanges);
        let warps_suffice = has_warps
            && assumptions.width <= WARP
            && exchanges().all(|exchange| exchange.width() <= WARP);
        let sub_groups = sub_groups.filter(|it| it.fallback != Fallback::SingleItems);
        let are_warps = sub_groups.is_some_and(|it| it.size == WARP && it.widest.is_none());
        let group = match warps_suffice && are_warps && calls.convergent().is_empty() {
            true => Group::SubGroup,
            false => Group::WorkGroup,
        };
        let uniformity = survey.uniformity(group);

        let kernels = Vec::from_iter(suspects.iter().map(|suspect| suspect.kernel));
        let updates =
            exchanges().filter(|it| it.earlier.expr == it.later.expr && !it.earlier.is_write);
        let mut buffers = Vec::from_iter(exchanges().filter_map(|exchange| exchange.object));
        if !kernels.is_empty() {
            let bodies = calls.reach_of_all(&kernels).into_iter();
            let volatile = bodies.flat_map(|body| body.shared_accesses(program)).filter(|access| {
                program.expr(access.expr).ty.qualifiers().contains(Qualifiers::VOLATILE)
            });
            buffers.extend(read_back(&PointsTo::new(program, calls), volatile).0);
        }
        let hazards = Hazards {
            kernels: &kernels,
            buffers: &buffers,
            contended: &Vec::from_iter(updates.map(|exchange| exchange.later.expr)),
            exempt: &suspects.iter().flat_map(|it| &it.guarded).copied().collect(),
            wavefront: if warps_suffice { WARP } else { WAVEFRONT },
            has_warps,
            overlooks_repeated_stores: false,
        };
        let waits = Waits::place(program, calls, uniformity, &hazards);
        let scope = |it: SubGroups| match has_warps && it.most_lanes() <= WARP {
            true => Scope::SubGroup,
            false => Scope::WorkGroup,
        };
        let is_linked = context.target.makes_object;
        let machine = Machine {
            has_warps,
            calls: sub_groups.map(scope),
            is_linked,
            is_pocl: context.is_pocl(),
        };
        // What the front end has not understood cannot be masked.
        let lowering = match kernels.first().filter(|_| !survey.is_whole()) {
            Some(kernel) => Err(kernel.name.into()),
            None => Lowering::plan(program, calls, uniformity, &waits, machine),
        };
        Self { lowering, waits }
    }
}

/// The lowered text of a program that has all its other repairs. `None` if it needs no lowering.
/// `space` gives the white space before each token.
pub(crate) fn lower(
    context: &Context,
    sub_groups: Option<SubGroups>,
    assumptions: Assumptions,
    space: impl FnMut(u32) -> String,
) -> Result<Option<String>, Box<Diagnostic>> {
    let survey = Survey::new(context);
    let mut suspects = Suspect::all(&survey, assumptions, true);
    let plan = |suspects: &[Suspect]| Plan::new(&survey, sub_groups, assumptions, suspects, true);
    let mut chosen = plan(&suspects);
    if chosen.lowering.is_err() {
        suspects.retain(|suspect| !suspect.exchanges.is_empty());
        chosen = plan(&suspects);
    }
    let needs_masks = sub_groups.is_some_and(|it| it.is_masked);
    match chosen.lowering {
        _ if chosen.waits.is_empty() && !needs_masks => Ok(None),
        Ok(lowering) => {
            Ok((!lowering.is_empty()).then(|| lowering.text(context, &survey.calls, space)))
        }
        Err(construct) => {
            let message = "the program counts on lanes that run in step";
            let found = Diagnostic::error(LOCK_STEP, context.span(construct), message);
            Err(Box::new(refusal(context, found, construct)))
        }
    }
}
