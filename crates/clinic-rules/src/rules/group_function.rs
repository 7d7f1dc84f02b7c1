use std::rc::Rc;

use clinic_sema::tree::{Constant, Expr, ExprKind};
use clinic_sema::types::TypeKind;
use clinic_sema::{Cause, Id, Target, builtins};
use clinic_syntax::{Diagnostic, PragmaKind};

use super::extension_pragma::disarm;
use crate::context::{Context, Handed, Purpose};
use crate::emulation::{
    SCRATCH, SCRATCH_SLOTS, Supplies, WARP, can_supply, has_warps, is_sub_group_function,
};
use crate::finding::{Findings, Remark};
use crate::flow::Observation;
use crate::repair::{Need, Repair, Stage};

clinic_syntax::codes! {
    /// A work-group function of OpenCL C 2.0, such as `work_group_reduce_add`, is called in an earlier
    /// version or on a device without it.
    ///
    /// `clinic run` first tries a later `-cl-std`. Otherwise the repair supplies the function through
    /// 2 KiB of local memory, which each kernel declares and hands to its helpers.
    WORK_GROUP_FUNCTION = "work-group-function";
    /// A function of cl_khr_subgroups, of its shuffles or of cl_intel_subgroups is called without a
    /// test that the device has it.
    ///
    /// The repair supplies all the sub-group functions that the program calls. On NVIDIA a sub-group
    /// is a warp. Elsewhere it is a single work-item, unless the program shuffles or asks for a size;
    /// then values pass through local memory, and the whole work-group must reach each call.
    SUB_GROUP_FUNCTION = "sub-group-function";
}

/// A call, its function, and the token of its name.
type Call<'a> = (Id<Expr>, &'a str, u32);

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let name_of = |cause: &Cause| match *cause {
        Cause::MissingBuiltin { name, .. } | Cause::LaterBuiltin(name) => Some(context.name(name)),
        _ => None,
    };
    let missing: Vec<_> = context
        .unit
        .problems
        .iter()
        .filter_map(|problem| name_of(problem.cause.as_ref()?))
        .collect();
    let warns = context.target.name.is_none() && !context.options.inhibit_warnings;
    if missing.is_empty() && !warns {
        return;
    }
    let is_open = |name: &str| !context.target.supplied.contains(name);
    let is_of_groups = |name: &str| name.contains("_group_") || name.starts_with("get_");
    let (of_lanes, of_groups): (Vec<Call>, Vec<Call>) = (context.builtin_calls())
        .filter(|&(_, name, _)| {
            is_open(name)
                && (is_sub_group_function(name) || (is_of_groups(name) && missing.contains(&name)))
        })
        .partition(|&(_, name, _)| is_sub_group_function(name));
    let lacks_lanes = missing.iter().any(|name| is_sub_group_function(name));
    let is_unguarded = warns && !context.asks_about(|name| name.contains("subgroup"));
    let of_lanes = if lacks_lanes || is_unguarded { of_lanes } else { Vec::new() };
    if of_lanes.is_empty() && of_groups.is_empty() {
        return;
    }

    // One repair, since both kinds of function share the local memory.
    let lanes = sub_groups(context, &of_lanes);
    let repair = Rc::new(repair(
        context,
        &of_groups,
        lanes.as_ref().ok().map(|supplies| (&of_lanes[..], supplies)),
    ));
    let remark = |diagnostic: Diagnostic, name: &str| match (is_sub_group_function(name), &lanes) {
        (true, Err(obstacle)) => {
            Diagnostic { code: SUB_GROUP_FUNCTION, ..diagnostic }.note(obstacle).into()
        }
        (true, Ok(_)) => {
            Remark::new(Diagnostic { code: SUB_GROUP_FUNCTION, ..diagnostic }, Some(repair.clone()))
        }
        (false, _) => Remark::new(
            Diagnostic { code: WORK_GROUP_FUNCTION, ..diagnostic },
            Some(repair.clone()),
        ),
    };
    findings.explain(|problem| {
        let name = name_of(problem.cause.as_ref()?)?;
        let is_ours = is_sub_group_function(name) || (is_of_groups(name) && can_supply(name));
        is_ours.then(|| remark(problem.diagnostic.clone(), name))
    });
    if let Some(&(_, name, token)) = of_lanes.first().filter(|_| !lacks_lanes) {
        let needed = || of_lanes.iter().filter_map(|&(_, name, _)| builtins::capability(name));
        let optional = Diagnostic::warning(
            SUB_GROUP_FUNCTION,
            context.span(token),
            format!("not every device has `{name}`"),
        )
        .help("call it under `#ifdef cl_khr_subgroups`, and give other devices an alternative");
        findings.extend(remark(optional, name).only_where(context, |target: &Target| {
            !needed().all(|extension| target.offers(extension))
        }));
    }
}

/// How to emulate the sub-groups of these calls, or why that cannot be done.
fn sub_groups(context: &Context, calls: &[Call]) -> Result<Supplies, String> {
    let takes_image = |call| {
        let operands = context.tree.operands(call).into_iter();
        operands
            .map(|operand| context.types.kind(context.expr(operand).ty))
            .any(|kind| matches!(kind, TypeKind::Image(..)))
    };
    if let Some((_, name, _)) =
        calls.iter().find(|&&(call, name, _)| !can_supply(name) || takes_image(call))
    {
        return Err(format!("Clinic cannot supply this form of `{name}`"));
    }
    let mut required = context.tree.functions.iter().filter_map(|kernel| kernel.sub_group_size);
    let size = required.next();
    if required.any(|other| Some(other) != size)
        || size.is_some_and(|size| size > WARP || !size.is_power_of_two())
    {
        return Err(format!(
            "Clinic supplies sub-groups of one size in a program, a power of two up to {WARP}"
        ));
    }
    let is_divergent = |is_it: &dyn Fn(&Call) -> bool| {
        let calls: Vec<_> =
            calls.iter().filter(|call| is_it(call)).map(|&(call, ..)| call).collect();
        let is_among = |seen: &Observation| match seen {
            Observation::Divergent { collective, .. } => calls.contains(collective),
            _ => false,
        };
        !calls.is_empty() && context.observations().iter().any(is_among)
    };
    let names_a_lane = |&(call, name, _): &Call| match context.expr(call).kind {
        ExprKind::BuiltinCall(_, arguments) if name.ends_with("broadcast") => {
            context.constant(context.tree.expression_lists[arguments][1])
                != Some(Constant::Integer(0))
        }
        _ => name.contains("shuffle"),
    };
    let wants_width = size.is_some() || calls.iter().any(names_a_lane);
    let can_share = wants_width && !is_divergent(&|_| true);
    if size.is_some() && !can_share && !has_warps(context.target) {
        return Err("without warps, Clinic can give sub-groups the required size only if the whole work-group reaches each call".to_owned());
    }
    Ok(Supplies {
        sub_group_size: size.or((can_share && !is_for_warps(context)).then_some(WARP)),
        has_divergent_shuffles: is_divergent(&|&(_, name, _)| name.contains("shuffle")),
        ..Supplies::of(calls.iter().map(|&(_, name, _)| name))
    })
}

/// Whether the repair need not work anywhere but on NVIDIA.
fn is_for_warps(context: &Context) -> bool {
    context.purpose == Purpose::Driver && has_warps(context.target)
}

fn repair(context: &Context, of_groups: &[Call], lanes: Option<(&[Call], &Supplies)>) -> Repair {
    let of_groups: Vec<_> = of_groups.iter().filter(|&&(_, name, _)| can_supply(name)).collect();
    let mut supplies = Supplies::of(of_groups.iter().map(|&&(_, name, _)| name));
    let (mut users, mut edits, mut manner) = (of_groups, Vec::new(), String::new());
    if let Some((calls, lanes)) = lanes.filter(|(calls, _)| !calls.is_empty()) {
        supplies.merge(lanes);
        if lanes.sub_group_size.is_some() && !is_for_warps(context) {
            users.extend(calls);
        }
        manner = match (lanes.sub_group_size, has_warps(context.target)) {
            _ if context.purpose != Purpose::Driver => String::new(),
            (size, true) => format!("; a sub-group is {} lanes of a warp", size.unwrap_or(WARP)),
            (Some(size), false) => {
                format!("; a sub-group is {size} work-items that share local memory")
            }
            (None, false) => "; a sub-group is one work-item".to_owned(),
        };
        edits.extend(pragmas(context).flat_map(|repair| repair.edits));
    }
    users.retain(|(_, name, _)| {
        !name.starts_with("get_") && !name.ends_with("barrier") && !name.contains("block")
    });
    let handed = Handed {
        declaration: format!("__local ulong {SCRATCH}[{SCRATCH_SLOTS}];"),
        parameter: format!("__local ulong *{SCRATCH}"),
        argument: SCRATCH.to_owned(),
        name: SCRATCH.to_owned(),
    };
    let users: Vec<_> = users.iter().map(|&&(.., token)| token).collect();
    let (handing, misses_calls) = context.hand_down(&context.leading_to(&users), &handed);
    edits.extend(handing);
    let names: Vec<_> = supplies.functions.iter().map(|name| format!("`{name}`")).collect();
    let announcement = format!("supplied {}{manner}", names.join(", "));
    let need = if context.target.name.is_some() { Need::Always } else { Need::IfRefused };
    Repair::new(Stage::Supplies, announcement, edits)
        .supplying(supplies)
        .needed(need)
        .unsafe_if(misses_calls)
}

/// The pragmas for sub-groups that this target accepts, and that others would warn about.
fn pragmas<'a>(context: &'a Context) -> impl Iterator<Item = Repair> + 'a {
    context.unit.source.pragmas.iter().filter_map(|pragma| {
        let PragmaKind::Extension { name, .. } = pragma.kind else { return None };
        let name = context.name(name);
        let is_bare = name.contains("subgroup")
            && context.target.offers(name)
            && !context.asks_about(|asked| asked == name);
        disarm(context, pragma.span, name).filter(|_| is_bare)
    })
}
