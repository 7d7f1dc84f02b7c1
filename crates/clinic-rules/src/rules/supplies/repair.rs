//! The edits that go with supplied functions: local memory for them, each kernel's width, and barriers.

use std::collections::BTreeSet;

use clinic_analysis::program::Node;
use clinic_lanes::crosses_lanes;
use clinic_sema::builtins;
use clinic_sema::tree::Function;
use clinic_sema::types::TypeKind;
use clinic_syntax::PragmaKind;
use rustc_hash::FxHashSet;

use super::lock_step::Remedy;
use super::{Call, Demand, Survey, is_work_group_function};
use crate::context::{Context, Handed, Purpose};
use crate::emulation::{
    Fallback, SCRATCH, SCRATCH_SLOTS, SubGroups, Supplies, is_sub_group_function,
};
use crate::repair::{Edit, Need, Repair, Stage};
use crate::rules::extension_pragma::disarm;

/// The variable that holds a kernel's size of sub-group, in a program that has several.
const WIDTH: &str = "clinic_width";

/// The repair that supplies one function which needs neither lock-step nor sub-groups.
pub(in crate::rules) fn supply(context: &Context, name: &str) -> Repair {
    // In a file it is a macro, which `#if` can see.
    let is_tested = context.purpose != Purpose::Driver && context.asks_about(|asked| asked == name);
    rename_clashing(context, name).unwrap_or_else(|| Repair::supply(name).unsafe_if(is_tested))
}

/// The repair that supplies only the work-group functions, which need neither lock-step nor
/// sub-groups.
pub(super) fn of_work_groups(survey: &Survey, demand: &Demand) -> Option<Repair> {
    let demand = Demand { of_work_groups: demand.of_work_groups.clone(), ..Demand::default() };
    of_all(survey, &demand, None, &Remedy::Nothing)
}

/// `None` if there is nothing to do, or no kernel that could declare the local memory.
pub(super) fn of_all(
    survey: &Survey,
    demand: &Demand,
    sub_groups: Option<SubGroups>,
    remedy: &Remedy,
) -> Option<Repair> {
    let barriers = if let Remedy::Text(edits, deed) = remedy { Some((edits, deed)) } else { None };
    let context = survey.context;
    let of_groups = || demand.of_work_groups.iter().chain(&demand.of_sub_groups);
    let names: BTreeSet<_> = of_groups().chain(&demand.of_amd).map(|call| call.name).collect();
    if let Some(renaming) = names.into_iter().find_map(|name| rename_clashing(context, name)) {
        return Some(renaming);
    }
    let of_amd = if sub_groups.is_some() || barriers.is_some() { &demand.of_amd[..] } else { &[] };
    let (counts, of_amd): (Vec<&Call>, Vec<_>) =
        of_amd.iter().partition(|call| call.name == "popcnt");
    let supplies =
        Supplies { sub_groups, ..Supplies::of(of_groups().chain(of_amd).map(|call| call.name)) };

    let uses_memory = sub_groups.is_some_and(|sub_groups| sub_groups.fallback.uses_memory());
    let is_mixed = sub_groups.is_some_and(SubGroups::differ_between_kernels);
    let needs_memory = |call: &Call| match call.effect {
        builtins::Effect::Barrier(_) => false,
        effect if effect.involves_sub_groups() => uses_memory && crosses_lanes(context, call.expr),
        effect => effect.is_for_group(),
    };
    let has_memory = of_groups().any(needs_memory);
    let users = of_groups()
        .filter(|call| needs_memory(call) || (is_mixed && call.effect.involves_sub_groups()));
    let users: Vec<_> = users.map(|call| call.token).collect();
    if !users.is_empty() && survey.kernels().next().is_none() {
        return None;
    }
    let (kernels, helpers): (Vec<_>, _) =
        context.leading_to(&users).into_iter().partition(|&it| context.function(it).is_kernel);
    let width = |required| Some(sub_groups.filter(|_| is_mixed)?.of_kernel(required).size);
    let (mut edits, misses_calls) = context.hand_down(&helpers, &handed(has_memory, width(None)));
    for kernel in kernels {
        let own = handed(has_memory, width(context.function(kernel).sub_group_size));
        edits.extend(context.hand_down(&[kernel], &own).0);
    }
    edits.extend(barriers.iter().flat_map(|(edits, _)| edits.iter().cloned()));
    let waiting = of_groups().filter(|call| {
        call.effect.is_for_group() || (uses_memory && crosses_lanes(context, call.expr))
    });
    let waiting = FxHashSet::from_iter(waiting.map(|call| call.expr));
    let is_waiting = |node: Node| node.expr().is_some_and(|it| waiting.contains(&it));
    edits.extend(context.latches(&survey.calls, is_waiting));
    edits.extend(counts.iter().map(|call| Edit::replace(call.token, "popcount")));
    edits.extend(sub_groups.iter().flat_map(|_| pragmas(context)).flat_map(|repair| repair.edits));

    let names: Vec<_> = supplies.functions.iter().map(|name| format!("`{name}`")).collect();
    let deeds = [
        (!names.is_empty()).then(|| format!("supplied {}", names.join(", "))),
        (!counts.is_empty()).then(|| "called `popcount` in place of `popcnt`".to_owned()),
        barriers.map(|(_, &deed)| deed.to_owned()),
    ];
    let deeds = deeds.into_iter().flatten().reduce(|all, deed| format!("{all} and {deed}"))?;
    let manner = sub_groups.map(|sub_groups| manner(context, sub_groups)).unwrap_or_default();
    let is_tested = context.asks_about(|asked| of_groups().any(|call| call.name == asked));
    let is_needed = context.target.name.is_some() || demand.vendor.is_some() || barriers.is_some();
    let repair = Repair::new(Stage::Supplies, deeds + &manner, edits)
        .supplying(supplies)
        .needed(if is_needed { Need::Always } else { Need::IfRefused });
    // Only a launch shows whether the image has a format that keeps its bytes.
    let takes_image = |call: &Call| {
        let first = context.operands(call.expr).first().map(|&it| context.expr(it).ty);
        first.is_some_and(|ty| matches!(context.types.kind(ty), TypeKind::Image(..)))
    };
    let is_lossy = context.purpose != Purpose::Driver && of_groups().any(takes_image);
    Some(repair.unsafe_if(
        misses_calls
            || is_tested
            || is_lossy
            || (sub_groups.is_some() && has_unseen_calls(context)),
    ))
}

/// Local memory, and a kernel's size of sub-group, as far as they are needed.
fn handed(has_memory: bool, width: Option<u32>) -> Handed {
    let memory = has_memory.then(|| {
        let declaration = format!("__local ulong {SCRATCH}[{SCRATCH_SLOTS}];");
        [declaration, format!("__local ulong *{SCRATCH}"), SCRATCH.to_owned()]
    });
    let width = width.map(|size| {
        [format!("const uint {WIDTH} = {size};"), format!("uint {WIDTH}"), WIDTH.to_owned()]
    });
    let all = |part: usize, gap| {
        Vec::from_iter(memory.iter().chain(&width).map(|it| &*it[part])).join(gap)
    };
    Handed {
        declaration: all(0, " "),
        parameter: all(1, ", "),
        argument: all(2, ", "),
        name: all(2, ", "),
    }
}

fn manner(context: &Context, SubGroups { size, widest, fallback, .. }: SubGroups) -> String {
    if widest.is_some() {
        return format!("; a sub-group has the size that its kernel requires, or else {size}");
    }
    match fallback {
        Fallback::Nothing => format!("; a sub-group is {size} lanes of a warp"),
        Fallback::SingleItems if context.purpose == Purpose::Driver => {
            "; a sub-group is one work-item".to_owned()
        }
        Fallback::SingleItems => String::new(),
        _ if context.purpose != Purpose::Driver => format!("; a sub-group is {size} work-items"),
        Fallback::Memory => format!("; a sub-group is {size} work-items that share local memory"),
        Fallback::EvenMemory => {
            format!("; a sub-group is up to {size} work-items that share local memory")
        }
    }
}

/// Renames the program's own functions called `name`, if they would clash with the supplied ones.
/// Overloads can coexist, unless one has the same signature as a supplied form. The supplied
/// work-group and sub-group functions are macros, so they always clash.
fn rename_clashing(context: &Context, name: &str) -> Option<Repair> {
    let symbol = context.symbols.find(name)?;
    let own =
        context.tree.functions.entries().filter(|(_, function)| function.name.symbol == symbol);
    let own: Vec<_> = own.collect();
    let clashes = |(_, function): &(_, &Function)| match context.types.kind(function.ty) {
        _ if is_sub_group_function(name) || is_work_group_function(name) => true,
        TypeKind::Function(it) => {
            builtins::has_form(name, &context.types.signatures[it].parameters)
        }
        _ => false,
    };
    if !own.iter().any(clashes) {
        return None;
    }
    let tokens = own.into_iter().flat_map(|(function, _)| {
        let declared = context.declarations(function).into_iter().map(|it| it.name.token);
        declared.chain(context.calls(function).into_iter().map(|(_, token)| token))
    });
    // The new name gets a prefix, since Mesa's compiler recognises the group functions by how their
    // names begin.
    let new = context.new_name(&format!("own_{name}"));
    let repair = Repair::renaming(name, &new, tokens.map(|token| Edit::replace(token, &new)));
    Some(repair.needed(Need::Always).unsafe_if(context.has_unseen_uses(symbol)))
}

/// Whether text that this build skips calls sub-group functions. Nothing is known of which
/// work-items reach those calls, and a device's own functions would disagree with the supplied
/// ones.
fn has_unseen_calls(context: &Context) -> bool {
    context.has_unseen_token(|word, _| is_sub_group_function(word) && builtins::is_listed(word))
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
