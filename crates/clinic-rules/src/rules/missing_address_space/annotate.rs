//! Turns what inference has found into edits: copies of helpers first, then address spaces.

use clinic_sema::tree::{Declarator, Function, Role};
use clinic_sema::types::Space;
use clinic_sema::{Cause, Id};
use clinic_syntax::{InclusionId, Keyword};
use rustc_hash::FxHashMap;

use super::infer::{Inference, Node};
use super::levels::{pointees, spaces};
use crate::context::{Context, Purpose};
use crate::repair::{Edit, Repair, Stage};

/// For each level of a declarator, the space to write.
type Wanted = Vec<Option<Space>>;
/// The spaces that some calls need of a function, and the names in those calls.
type Group = (Wanted, Vec<u32>);

pub(super) fn repair(context: &Context) -> Option<Repair> {
    // Until a variable has its own space, what points to it would be given the checker's guess.
    let lacks_space =
        |name| context.declarator(name).is_some_and(|declarator| declarator.ty.space().is_none());
    if context
        .unit
        .problems
        .iter()
        .any(|problem| matches!(problem.cause, Some(Cause::Misplaced(name)) if lacks_space(name)))
    {
        return None;
    }
    let mut inference = Inference::new(context);
    // From the kernels down, so that the spaces of a caller are settled before those of its calls.
    for function in inference.order.clone().into_iter().rev() {
        let mut groups = calls_by_spaces(&inference, function);
        if must_stay(context, function) {
            groups.extend(own_group(&mut inference, function, &groups));
        }
        match &groups[..] {
            [] => {}
            [(spaces, _)] => {
                for (node, &space) in inference.interface(function).concat().into_iter().zip(spaces)
                {
                    let given = inference.node(space);
                    inference.unite(node, given);
                }
            }
            _ => return copies(context, function, groups, inference.default),
        }
    }
    annotations(context, &inference)
}

/// Whether new spaces would take a helper from programs that need it as it is, or change the choice
/// among its overloads. A copy has neither.
fn must_stay(context: &Context, function: Id<Function>) -> bool {
    let name = context.tree.functions[function].name;
    let is_copy = ["_global", "_local", "_constant"]
        .iter()
        .any(|word| context.name(name.symbol).contains(word));
    let is_shared = context.purpose == (Purpose::Fix { keeps_helpers: true })
        && context.typed_in(name.token) != InclusionId::MAIN
        && !is_copy;
    let namesakes = context.tree.functions.iter().filter(|other| other.name.symbol == name.symbol);
    is_shared || namesakes.count() > 1
}

/// A group without calls that holds a helper to its present spaces, unless `groups` already do.
fn own_group(inference: &mut Inference, function: Id<Function>, groups: &[Group]) -> Option<Group> {
    let nodes = inference.interface(function).concat();
    let is_new = |(&node, &space): (&Node, &Option<Space>)| {
        inference.space(node).is_none() && space.is_some_and(|space| space != inference.default)
    };
    let present = |&node: &Node| inference.space(node).or(Some(inference.default));
    let is_needed = groups.iter().all(|(spaces, _)| nodes.iter().zip(spaces).any(is_new));
    is_needed.then(|| (nodes.iter().map(present).collect(), Vec::new()))
}

/// A call that leaves a space open, as with a null pointer, joins the first group that suits it.
fn calls_by_spaces(inference: &Inference, function: Id<Function>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for call in inference
        .calls
        .iter()
        .filter(|call| call.callee == function && call.caller != Some(function))
    {
        let spaces: Wanted = call.interface.iter().map(|&node| inference.space(node)).collect();
        let suits = |(others, _): &&mut (Wanted, _)| {
            others
                .iter()
                .zip(&spaces)
                .all(|(this, that)| this.is_none() || that.is_none() || this == that)
        };
        match groups.iter_mut().find(suits) {
            Some((others, names)) => {
                others.iter_mut().zip(spaces).for_each(|(other, space)| *other = other.or(space));
                names.push(call.name);
            }
            None => groups.push((spaces, vec![call.name])),
        }
    }
    groups
}

/// Copies a helper for all groups of calls but one. The next round gives each copy its spaces.
fn copies(
    context: &Context,
    function: Id<Function>,
    mut groups: Vec<Group>,
    default: Space,
) -> Option<Repair> {
    let (definition, own) = (context.definition(function)?, context.tree.functions[function].name);
    let name = context.name(own.symbol);
    // The original keeps the calls that it was right for.
    groups.sort_by_key(|(spaces, calls)| {
        (!calls.is_empty(), spaces.iter().flatten().any(|&space| space != default))
    });
    let differs =
        |level: usize| groups.iter().any(|(spaces, _)| spaces[level] != groups[0].0[level]);
    // A result usually follows a parameter, and then adds nothing to a name.
    let of_result = pointees(context, context.declarator(own)?.ty).len();
    let first_named = if (of_result..groups[0].0.len()).any(differs) { of_result } else { 0 };
    let (mut edits, mut names) = (Vec::new(), Vec::new());
    let mut added = FxHashMap::<u32, String>::default();
    for (spaces, calls) in &groups[1..] {
        let words = (first_named..spaces.len())
            .filter(|&level| differs(level))
            .map(|level| spaces[level].unwrap_or(default).name().trim_start_matches('_'));
        let mut words: Vec<_> = words.collect();
        if words.iter().all(|word| *word == words[0]) {
            words.truncate(1);
        }
        let new = context.new_name(&format!("{}_{}", name.trim_end_matches('_'), words.join("_")));
        for declarator in context.declarations(function) {
            let (whole, gap) = match declarator.name.token == own.token {
                true => (definition, "\n\n"),
                false if context.siblings(declarator).len() > 1 => return None,
                false => (context.whole_declaration(declarator), "\n"),
            };
            // As another call of the macro that declares it, the copy could get no spaces of its own.
            let is_in_macro = context.token(declarator.name.token + 1).loc.is_in_macro();
            let copy = if is_in_macro { Context::expanded } else { Context::copy_with };
            let text = copy(context, whole, &[(declarator.name.token, new.clone())]);
            added.entry(whole.end - 1).or_default().extend([gap, &text]);
        }
        edits.extend(calls.iter().map(|&call| Edit::replace(call, &new)));
        names.push(format!("`{new}`"));
    }
    edits.extend(added.into_iter().map(|(last, text)| Edit::after(last, text)));
    let announcement =
        format!("copied `{name}` as {}, for other address spaces", names.join(" and "));
    Some(Repair::new(Stage::Spaces, announcement, edits))
}

fn annotations(context: &Context, inference: &Inference) -> Option<Repair> {
    let mut wanted = FxHashMap::<u32, Wanted>::default();
    for (&name, levels) in &inference.levels {
        let missing = |(&node, written): (&Node, Option<Space>)| {
            inference.space(node).filter(|&space| written.is_none() && space != inference.default)
        };
        let spaces: Wanted =
            levels.iter().zip(spaces(context, context.declarator_at(name)?)).map(missing).collect();
        if spaces.iter().any(Option::is_some) {
            wanted.insert(name, spaces);
        }
    }
    let mut named: Vec<_> = wanted.keys().filter_map(|&name| context.declarator_at(name)).collect();
    named.sort_by_key(|declarator| declarator.name.token);
    let mut subjects = Vec::new();
    for declarator in named {
        let subject = match (declarator.role, context.name(declarator.name.symbol)) {
            (Role::TypeName, _) => "a cast".to_owned(),
            (_, name) if declarator.parameters.is_some() => format!("the result of `{name}`"),
            (_, name) => format!("`{name}`"),
        };
        let space = wanted[&declarator.name.token].iter().flatten().next()?;
        subjects.extend(
            Some(format!("{subject} `{}`", space.name()))
                .filter(|subject| !subjects.contains(subject)),
        );
    }
    extend_to_prototypes(context, inference, &mut wanted);

    let (mut splits, mut edits) = (Vec::new(), Vec::new());
    for declarator in context
        .tree
        .declarators
        .iter()
        .filter(|declarator| wanted.contains_key(&declarator.name.token))
    {
        match annotate(context, declarator, &wanted) {
            Some(own) => edits.extend(own),
            None => splits.extend(context.split(declarator).into_iter().flatten()),
        }
    }
    if !splits.is_empty() {
        return Some(Repair::new(
            Stage::Spaces,
            "gave pointers into different spaces declarations of their own",
            splits,
        ));
    }
    const NAMED: usize = 6;
    let more = subjects.len().saturating_sub(NAMED);
    subjects.splice(subjects.len() - more.., (more > 0).then(|| format!("and {more} more")));
    (!edits.is_empty()).then(|| {
        Repair::new(Stage::Spaces, format!("added address spaces: {}", subjects.join(", ")), edits)
    })
}

fn extend_to_prototypes(
    context: &Context,
    inference: &Inference,
    wanted: &mut FxHashMap<u32, Wanted>,
) {
    for &id in &inference.order {
        let function = &context.tree.functions[id];
        if let Some(result) = wanted.get(&function.name.token).cloned() {
            wanted.extend(
                context.declarations(id).iter().map(|each| (each.name.token, result.clone())),
            );
        }
        for (index, &parameter) in
            context.tree.variable_lists[function.parameters].iter().enumerate()
        {
            if let Some(spaces) = wanted.get(&context.tree.variables[parameter].name.token).cloned()
            {
                wanted.extend(
                    context
                        .parameter_declarators(id, index)
                        .iter()
                        .map(|each| (each.name.token, spaces.clone())),
                );
            }
        }
    }
}

/// The levels of `declarator` that its specifiers stand for: the last of its own, and a typedef's.
fn in_specifiers(
    context: &Context,
    declarator: &Declarator,
    wanted: &FxHashMap<u32, Wanted>,
) -> Vec<Option<Space>> {
    let inherited = pointees(context, declarator.base).len();
    let all = wanted.get(&declarator.name.token).cloned().unwrap_or_default();
    let padded = std::iter::repeat_n(None, inherited + 1).chain(all).collect::<Vec<_>>();
    padded[padded.len() - inherited - 1..].to_vec()
}

/// `None` if the other declarators of its declaration need other specifiers.
fn annotate(
    context: &Context,
    declarator: &Declarator,
    wanted: &FxHashMap<u32, Wanted>,
) -> Option<Vec<Edit>> {
    let shared = in_specifiers(context, declarator, wanted);
    let siblings = context.siblings(declarator);
    if siblings.iter().any(|other| in_specifiers(context, other, wanted) != shared) {
        return None;
    }
    let (levels, inherited) = (&wanted[&declarator.name.token], pointees(context, declarator.base));
    let own = &levels[..levels.len() - inherited.len()];
    // `uint * __global *p`: the outermost pointer's space follows the star before its own.
    let stars = context.stars(declarator);
    let between =
        own.iter().rev().skip(1).zip(&stars).filter_map(|(space, &star)| {
            Some(Edit::after(star, format!(" {} ", (*space)?.name())))
        });
    let mut edits: Vec<_> = between.collect();
    let (outer, inner) = (shared[0], &shared[1..]);
    match inner {
        _ if inner.iter().all(Option::is_none) => {
            edits.extend(outer.map(|space| context.add_space(declarator, space)))
        }
        &[Some(space)] => {
            let typedef = context.declarator_at(declarator.typedef?)?;
            let mut users =
                context.tree.declarators.iter().filter(|user| user.typedef == declarator.typedef);
            let is_unanimous =
                users.all(|user| in_specifiers(context, user, wanted)[1..] == *inner);
            if is_unanimous
                && !context.stars(typedef).is_empty()
                && context.siblings(typedef).len() == 1
            {
                edits.push(context.add_space(typedef, space));
                edits.extend(outer.map(|space| context.add_space(declarator, space)));
            } else if siblings.len() > 1 {
                return None;
            } else {
                // What qualified the typedef qualifies the pointer, so it moves behind the star.
                let words = [Keyword::Const, Keyword::Volatile, Keyword::Restrict];
                let leading: Vec<_> = words
                    .iter()
                    .filter_map(|&word| context.specifier(declarator, &[word]))
                    .filter(|&word| word < declarator.type_word)
                    .collect();
                let moved = leading
                    .iter()
                    .map(|&word| context.spelling(word))
                    .chain(outer.map(Space::name));
                let pointer = ["*"].into_iter().chain(moved).collect::<Vec<_>>().join(" ");
                edits.push(Edit::respell(
                    declarator.type_word,
                    context.types.declaration(inherited[0].with(space), &pointer, context.symbols),
                ));
                edits.extend(leading.into_iter().map(Edit::remove));
            }
        }
        _ => {}
    }
    Some(edits)
}
