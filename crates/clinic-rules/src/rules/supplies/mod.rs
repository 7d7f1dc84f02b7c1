//! Decides which built-in functions a program may be supplied, for the rules that report them.
//!
//! A function that makes a program build also makes it run, with all that it assumes of its vendor's
//! hardware: the size of a sub-group, and lock-step. So the functions come together with what those
//! assumptions need, in one repair, or not at all.

pub(super) mod lock_step;
mod repair;
mod signs;
mod size;

use std::rc::Rc;

use clinic_analysis::uniformity::{Group, Uniformity};
use clinic_analysis::wavefront::WAVEFRONT;
use clinic_analysis::{Calls, ProgramView};
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, Function};
use clinic_sema::{Cause, Id, builtins};
use clinic_syntax::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use self::lock_step::Order;
pub(super) use self::repair::supply;
use super::{amd_media_ops, group_function, vendor_builtin};
use crate::context::{Context, Purpose};
use crate::emulation::{AMD_EXTENSIONS, can_supply, is_sub_group_function};
use crate::finding::{Findings, Remark};
use crate::repair::Repair;
use crate::variability::{Aspect, Variation};

/// A call of a built-in function.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    expr: Id<Expr>,
    pub(super) name: &'a str,
    effect: Effect,
    /// That of the name.
    pub(super) token: u32,
}

/// The calls of functions that the program has not been supplied yet, and may need to be.
#[derive(Default)]
pub(super) struct Demand<'a> {
    of_amd: Vec<Call<'a>>,
    pub(super) of_sub_groups: Vec<Call<'a>>,
    of_work_groups: Vec<Call<'a>>,
    pub(super) lacks_sub_groups: bool,
    /// It builds only through AMD's functions, or takes the branches for AMD's macros.
    pub(super) is_for_amd: bool,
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
    /// For the functions of groups, and whatever must come with them.
    repair: Option<Rc<Repair>>,
    /// AMD's functions come with `repair` or not at all.
    binds_amd: bool,
    /// Why another build may count on other lanes.
    variation: Option<Variation>,
    sub_group_obstacle: Option<Obstacle>,
    is_refused: bool,
}

/// The program as the analyses see it.
struct Survey<'a> {
    context: &'a Context<'a>,
    program: &'a ProgramView<'a>,
    calls: Calls<'a>,
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let provision = Provision::new(context, findings);
    amd_media_ops::explain(context, &provision, findings);
    group_function::check(context, &provision, findings);
    vendor_builtin::explain(context, &provision, findings);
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
            AMD_EXTENSIONS.contains(&name)
                && !target.offers(name)
                && target.macros.get(name).is_some_and(Option::is_some)
        };
        let is_for_amd =
            missing.iter().any(|name| is_amds(name)) || context.asks_about(is_emulated);
        let lacks_sub_groups = missing.iter().any(|name| is_sub_group_function(name));
        let is_unguarded = target.name.is_none()
            && !context.options.inhibit_warnings
            && !context.asks_about(|name| name.contains("subgroup"));
        let minds_sub_groups = lacks_sub_groups || is_unguarded || is_for_amd;
        let mut demand = Self { lacks_sub_groups, is_for_amd, ..Self::default() };
        if missing.is_empty() && !minds_sub_groups {
            return demand;
        }
        for (expr, name, token) in context.builtin_calls() {
            let calls = match missing.contains(name) {
                _ if target.supplied.contains(name) => continue,
                _ if minds_sub_groups && is_sub_group_function(name) => &mut demand.of_sub_groups,
                true if is_amds(name) => &mut demand.of_amd,
                true if is_work_group_function(name) => &mut demand.of_work_groups,
                _ => continue,
            };
            calls.push(Call { expr, name, effect: builtins::effect(name), token });
        }
        demand
    }
}

impl<'a> Provision<'a> {
    fn new(context: &'a Context<'a>, findings: &mut Findings) -> Self {
        let mut demand = Demand::new(context);
        if !demand.is_for_amd && demand.of_sub_groups.is_empty() && demand.of_work_groups.is_empty()
        {
            return Self { demand, ..Self::default() };
        }
        let survey = Survey::new(context);
        let (sub_groups, sub_group_obstacle) = match size::choose(&survey, &demand) {
            Ok(None) => {
                demand.of_sub_groups.clear();
                (None, None)
            }
            Ok(sub_groups) => (sub_groups, None),
            Err(obstacle) => (None, Some(obstacle)),
        };
        let order = match sub_groups {
            None if !demand.is_for_amd => Order::default(),
            _ => Order::find(&survey, sub_groups.map_or(WAVEFRONT, |sub_groups| sub_groups.size)),
        };
        let is_refused = sub_group_obstacle.is_some() || order.is_beyond_repair();
        let binds_amd = is_refused || sub_groups.is_some() || !order.fences.is_empty();
        let repair = match is_refused {
            true => repair::of_work_groups(&survey, &demand),
            false => repair::of_all(&survey, &demand, sub_groups, &order.fences),
        };
        let variation = survey.variation(demand.is_for_amd, sub_groups.is_some());
        let repair =
            repair.map(|repair| Rc::new(Repair { variation: variation.clone(), ..repair }));
        let provision =
            Self { demand, repair, variation, binds_amd, sub_group_obstacle, is_refused };
        findings.extend(order.remarks(context, provision.repair.as_ref().filter(|_| !is_refused)));
        provision
    }

    /// What to say of a function that the device lacks. `alone` supplies it, if it needs nothing else.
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
                Remark::new(diagnostic, alone.map(|repair| Repair { variation, ..repair }))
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
        Self { context, program: context, calls: Calls::new(context, false) }
    }

    /// A barrier that another build lacks may leave that build to lock-step, and other text or other
    /// constants may give it another size of sub-group, or keep some lanes from a call.
    fn variation(&self, is_for_amd: bool, has_sub_groups: bool) -> Option<Variation> {
        let context = self.context;
        if context.purpose == Purpose::Driver || !(is_for_amd || has_sub_groups) {
            return None;
        }
        let mut barriers = context
            .builtin_calls()
            .filter(|&(call, ..)| matches!(context.effect(call), Some(Effect::Barrier(_))));
        let of_barrier = barriers.find_map(|(_, _, token)| {
            let function = &context.tree.functions[context.function_at(token)?];
            context.varying_presence(token, function.name.token)
        });
        of_barrier.or_else(|| {
            let functions = context.tree.functions.entries().filter(|_| has_sub_groups);
            let mut definitions =
                functions.filter_map(|(id, it)| Some((it.name.token, context.definition(id)?)));
            definitions.find_map(|(name, tokens)| {
                let attributes = context.declarator_at(name).map_or(tokens, |it| it.specifiers);
                (context.varying_text(name, tokens))
                    .or_else(|| context.variation(attributes.to(tokens), Aspect::Type))
            })
        })
    }

    fn kernels(&self) -> impl Iterator<Item = &'a Function> {
        self.calls.bodies.iter().map(|body| body.function).filter(|function| function.is_kernel)
    }

    /// Whether the front end has understood all that can run.
    fn is_whole(&self) -> bool {
        self.calls.is_complete(self.program)
    }

    fn uniformity(&self, group: Group) -> Uniformity<'a> {
        Uniformity::new(self.program, &self.calls, group)
    }

    /// Whether `call` is in a helper that nothing calls. Without kernels, a program is a library.
    fn is_dead(&self, call: Call) -> bool {
        let is_unreached = |function| self.calls.body(self.program.function(function)).is_none();
        self.kernels().next().is_some()
            && self.is_whole()
            && self.context.function_at(call.token).is_some_and(is_unreached)
    }
}
