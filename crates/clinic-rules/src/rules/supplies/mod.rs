//! Decides which built-in functions a program may be supplied, for the rules that report them.
//!
//! A function that makes a program build also makes it run, with all that it assumes of its vendor's
//! hardware: the size of a sub-group, and lock-step. So the functions come together with what those
//! assumptions need, in one repair, or not at all.

mod barriers;
pub(super) mod lock_step;
pub(crate) mod lowering;
mod other_builds;
mod polls;
mod repair;
mod signs;
mod size;
mod suspects;

use std::cell::OnceCell;
use std::rc::Rc;

use clinic_analysis::uniformity::{Group, Uniformity};
use clinic_analysis::wavefront::WAVEFRONT;
use clinic_analysis::{Calls, ProgramView};
use clinic_sema::builtins::Effect;
use clinic_sema::target::Vendor;
use clinic_sema::tree::{Expr, Function};
use clinic_sema::{Cause, Id, builtins};
use clinic_syntax::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use self::lock_step::{Order, Remedy};
use self::lowering::Assumptions;
pub(super) use self::repair::supply;
use super::{amd_media_ops, group_function, vendor_builtin};
use crate::context::{Context, Purpose};
use crate::emulation::{
    AMD_EXTENSIONS, SubGroups, can_supply, has_warps, is_faulty, is_sub_group_function,
};
use crate::finding::{Findings, Remark};
use crate::repair::Repair;
use crate::variability::Variation;

/// A call of a built-in function.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    expr: Id<Expr>,
    pub(super) name: &'a str,
    effect: Effect,
    /// The token of the function's name.
    pub(super) token: u32,
}

/// The calls of functions that the program has not been supplied yet, and may need to be.
#[derive(Clone, Default)]
pub(super) struct Demand<'a> {
    of_amd: Vec<Call<'a>>,
    pub(super) of_sub_groups: Vec<Call<'a>>,
    of_work_groups: Vec<Call<'a>>,
    pub(super) lacks_sub_groups: bool,
    /// The program uses this vendor's functions or assembly, or takes the `#if` branches for its
    /// macros.
    pub(super) vendor: Option<Vendor>,
}

/// Why no repair would keep the program's meaning.
pub(super) struct Obstacle {
    place: Option<(Span, &'static str)>,
    notes: Vec<String>,
    help: &'static str,
}

/// What a program is to be supplied, or why it cannot be.
#[derive(Default)]
pub(super) struct Provision<'a> {
    pub(super) demand: Demand<'a>,
    /// The one repair for the work-group and sub-group functions, and whatever must come with them.
    repair: Option<Rc<Repair>>,
    /// AMD's functions must not be supplied without `repair`.
    binds_amd: bool,
    /// Why another build may count on other lanes.
    variation: Option<Variation>,
    sub_group_obstacle: Option<Obstacle>,
    is_refused: bool,
    /// An exchange can be neither ruled out nor ordered.
    is_doubtful: bool,
    lowering: Option<Assumptions>,
}

/// The program as the analyses see it.
struct Survey<'a> {
    context: &'a Context<'a>,
    program: &'a ProgramView<'a>,
    calls: Calls<'a>,
    /// For each [`Group`].
    uniformities: [OnceCell<Uniformity<'a>>; 3],
}

pub(crate) fn check(context: &Context, findings: &mut Findings) {
    let provision = Provision::new(context, findings);
    amd_media_ops::explain(context, &provision, findings);
    group_function::check(context, &provision, findings);
    vendor_builtin::explain(context, &provision, findings);
}

/// Whether a program that is written for `vendor` may count on its lock-step.
pub(super) fn may_count_on_lock_step(context: &Context, vendor: Vendor) -> bool {
    let assumptions = Assumptions { is_cautious: true, width: vendor.width() };
    !lock_step::Suspect::all(&Survey::new(context), assumptions, false).is_empty()
}

/// The built-in function whose absence is `cause`.
pub(super) fn missing_function<'a>(context: &Context<'a>, cause: &Cause) -> Option<&'a str> {
    match *cause {
        Cause::MissingBuiltin { name, .. } | Cause::LaterBuiltin(name) => Some(context.name(name)),
        _ => None,
    }
}

pub(super) fn is_work_group_function(name: &str) -> bool {
    (name.starts_with("work_group_") || name.starts_with("get_"))
        && !is_sub_group_function(name)
        && can_supply(name)
}

/// Tries the symbol table first, since most programs do not have the word at all.
fn has_macro(context: &Context, name: &str) -> bool {
    context.symbols.find(name).is_some() && context.has_word(name)
}

fn is_amds(name: &str) -> bool {
    builtins::capability(name).is_some_and(|capability| capability.contains("_amd"))
}

impl<'a> Demand<'a> {
    fn new(context: &Context<'a>) -> Self {
        let target = context.target;
        let causes = context.unit.problems.iter().filter_map(|problem| problem.cause.as_ref());
        let missing: FxHashSet<_> =
            causes.filter_map(|cause| missing_function(context, cause)).collect();
        let is_emulated = |name: &str| {
            !target.offers(name) && target.macros.get(name).is_some_and(Option::is_some)
        };
        let is_for_amd = missing.iter().any(|name| is_amds(name))
            || context.asks_about(|name| AMD_EXTENSIONS.contains(&name) && is_emulated(name))
            || has_macro(context, "CLINIC_FROM_GCN");
        let is_for_nvidia = has_macro(context, "CLINIC_FROM_PTX")
            || (target.emulated == Some(Vendor::Nvidia)
                && context.asks_about(|name| name.contains("_nv_") || name.contains("_NV_")));
        let vendor = is_for_amd.then_some(Vendor::Amd).or(is_for_nvidia.then_some(Vendor::Nvidia));
        let lacks_sub_groups = missing.iter().any(|name| is_sub_group_function(name));
        let mut demand = Self { lacks_sub_groups, vendor, ..Self::default() };
        for (expr, name, token) in context.builtin_calls() {
            let Some(effect) = context.effect(expr) else { continue };
            let calls = match missing.contains(name) {
                _ if target.supplied.contains(name) => continue,
                _ if effect.involves_sub_groups() => &mut demand.of_sub_groups,
                true if is_amds(name) => &mut demand.of_amd,
                true if is_work_group_function(name) => &mut demand.of_work_groups,
                _ if context.purpose == Purpose::Driver && is_faulty(target, name) => {
                    &mut demand.of_work_groups
                }
                _ => continue,
            };
            calls.push(Call { expr, name, effect, token });
        }
        demand
    }

    /// Whether the sub-groups that the target has, if any, may not be those that the program needs.
    fn minds_sub_groups(&self, context: &Context) -> bool {
        let target = context.target;
        let is_unguarded = target.name.is_none()
            && !context.options.inhibit_warnings
            && !context.asks_about(|name| name.contains("subgroup"));
        self.lacks_sub_groups
            || is_unguarded
            || self.vendor.or(target.emulated).is_some()
            || target.is_cpu
    }

    /// Whether an exchange could be no more than a warning that `-w` silences.
    fn has_only_silent_findings(&self, context: &Context) -> bool {
        context.options.inhibit_warnings
            && context.purpose == Purpose::Report
            && self.vendor.is_none()
            && [&self.of_amd, &self.of_sub_groups, &self.of_work_groups]
                .iter()
                .all(|it| it.is_empty())
    }

    fn assumptions(&self, context: &Context, sub_groups: Option<SubGroups>) -> Assumptions {
        let of_vendor = self.vendor.or(context.target.emulated).map(Vendor::width);
        Assumptions {
            is_cautious: self.vendor.is_some() || sub_groups.is_some(),
            width: sub_groups.map(SubGroups::most_lanes).max(of_vendor).unwrap_or(WAVEFRONT),
        }
    }
}

impl<'a> Provision<'a> {
    fn new(context: &'a Context<'a>, findings: &mut Findings) -> Self {
        let (demand, survey) = (Demand::new(context), Survey::new(context));
        let order_with = |sub_groups: &Result<_, _>| {
            let sub_groups = *sub_groups.as_ref().unwrap_or(&None);
            // An earlier round has supplied sub-groups, and has decided the ordering with them.
            match context.target.supplied.iter().any(|name| is_sub_group_function(name)) {
                true => Order::default(),
                false if sub_groups.is_none() && demand.has_only_silent_findings(context) => {
                    Order::default()
                }
                false => Order::find(&survey, sub_groups, demand.assumptions(context, sub_groups)),
            }
        };
        let minds = demand.minds_sub_groups(context);
        let mut choice = if minds { size::choose(&survey, &demand, false) } else { Ok(None) };
        let mut order = order_with(&choice);
        // The device's own sub-group functions would count the inactive work-items that masks bring
        // along.
        if matches!(choice, Ok(None))
            && order.has_masks
            && survey.may_lower()
            && !demand.of_sub_groups.is_empty()
        {
            choice = size::choose(&survey, &demand, true);
            order = order_with(&choice);
        }
        let (sub_groups, sub_group_obstacle) = match choice {
            Ok(sub_groups) => (sub_groups, None),
            Err(obstacle) => (None, Some(obstacle)),
        };
        let is_served = sub_groups.is_none() && sub_group_obstacle.is_none();
        let of_sub_groups = if is_served { Vec::new() } else { demand.of_sub_groups.clone() };
        let demand = Demand { of_sub_groups, ..demand.clone() };
        let is_refused = sub_group_obstacle.is_some() || order.is_beyond(&survey);
        let has_edits = matches!(order.remedy, Remedy::Text(..));
        let binds_amd = is_refused || sub_groups.is_some() || has_edits;
        let repair = match is_refused {
            true => repair::of_work_groups(&survey, &demand),
            false => repair::of_all(&survey, &demand, sub_groups, &order.remedy),
        };
        let variation =
            other_builds::variation(&survey, &demand, sub_groups.is_some() || has_edits);
        let needs_lowering = sub_groups.is_some_and(|it| it.is_masked)
            || (matches!(order.remedy, Remedy::Lowering) && !is_refused);
        let lowering = needs_lowering.then(|| demand.assumptions(context, sub_groups));
        let is_doubtful = order.leaves_doubts() && !survey.may_lower();
        let repair = repair.map(|repair| {
            Rc::new(
                Repair { variation: variation.clone(), lowering, ..repair }.unsafe_if(is_doubtful),
            )
        });
        let is_ordered = sub_group_obstacle.is_none();
        findings.extend(order.remarks(
            &survey,
            repair.as_ref().filter(|_| !is_refused),
            is_ordered,
        ));
        Self {
            demand,
            repair,
            variation,
            binds_amd,
            sub_group_obstacle,
            is_refused,
            is_doubtful,
            lowering,
        }
    }

    pub(super) fn has_repair(&self) -> bool {
        !self.is_refused && self.repair.is_some()
    }

    /// The remark about a function that the device lacks. `alone` is the repair to use if the
    /// function does not depend on the shared one.
    pub(super) fn remark(
        &self,
        diagnostic: Diagnostic,
        name: &str,
        alone: Option<Repair>,
    ) -> Remark {
        let is_bound = is_sub_group_function(name) || (self.binds_amd && is_amds(name));
        match &self.sub_group_obstacle {
            Some(obstacle) if is_sub_group_function(name) => obstacle.explain(diagnostic).into(),
            _ if is_bound && self.is_refused => {
                let cause = match self.sub_group_obstacle {
                    Some(_) => "sub-groups that Clinic cannot give it",
                    None => "lock-step",
                };
                let note =
                    format!("Clinic does not supply it, since the program also counts on {cause}");
                Diagnostic { help: None, ..diagnostic }.note(note).into()
            }
            _ if is_bound || alone.is_none() => Remark::new(diagnostic, self.repair.clone()),
            _ => {
                let variation = self.variation.clone().filter(|_| is_amds(name));
                let lowering = self.lowering.filter(|_| is_amds(name));
                let repair = alone.map(|repair| Repair { variation, lowering, ..repair });
                Remark::new(
                    diagnostic,
                    repair.map(|it| it.unsafe_if(self.is_doubtful && is_amds(name))),
                )
            }
        }
    }
}

impl Obstacle {
    fn explain(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.related.extend(self.place.map(|(span, label)| (span, label.to_owned())));
        diagnostic.notes.extend(self.notes.iter().cloned());
        diagnostic.help(self.help)
    }
}

impl<'a> Survey<'a> {
    fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            program: context,
            calls: Calls::new(context, false),
            uniformities: Default::default(),
        }
    }

    fn is_for_driver(&self) -> bool {
        self.context.purpose == Purpose::Driver
    }

    /// Whether the findings are about a text that a device is to get, which may have masks.
    fn may_lower(&self) -> bool {
        match self.context.purpose {
            Purpose::Driver => true,
            Purpose::Report | Purpose::Diagnosis => self.context.target.name.is_some(),
            Purpose::Fix { .. } => false,
        }
    }

    fn has_warps(&self) -> bool {
        has_warps(self.context.target) && !has_macro(self.context, "CLINIC_NO_PTX")
    }

    fn kernels(&self) -> impl Iterator<Item = &'a Function> {
        self.calls.bodies.iter().map(|body| body.function).filter(|function| function.is_kernel)
    }

    /// Whether the front end has understood all that can run.
    fn is_whole(&self) -> bool {
        self.calls.is_complete(self.program)
    }

    fn uniformity(&self, group: Group) -> &Uniformity<'a> {
        let known = &self.uniformities[group as usize];
        known.get_or_init(|| Uniformity::new(self.program, &self.calls, group))
    }

    /// Whether `call` is in a helper that nothing calls. Without kernels, a program is a library.
    fn is_dead(&self, call: Call) -> bool {
        let is_unreached = |function| self.calls.body(self.program.function(function)).is_none();
        self.kernels().next().is_some()
            && self.is_whole()
            && self.context.function_at(call.token).is_some_and(is_unreached)
    }
}
