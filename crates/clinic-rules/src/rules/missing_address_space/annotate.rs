//! Turns what inference has found into edits: copies of helpers first, then address spaces.

use clinic_sema::Cause;
use clinic_sema::tree::{Declarator, Role};
use clinic_sema::types::Space;
use clinic_syntax::Keyword;
use rustc_hash::FxHashMap;

use super::copies::{calls_by_spaces, copies, must_stay, own_group};
use super::infer::{Inference, Node};
use super::levels::{pointees, spaces};
use crate::context::Context;
use crate::repair::{Edit, Repair, Stage};

/// For each level of a declarator, the space to write.
pub(super) type Wanted = Vec<Option<Space>>;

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
        let variation = inference.variation_of_calls(function);
        match &groups[..] {
            [] => {}
            [(spaces, _)] => {
                for (node, &space) in inference.interface(function).concat().into_iter().zip(spaces)
                {
                    let given = inference.node(space);
                    inference.unite(node, given);
                    inference.vary(node, variation.clone());
                }
            }
            _ => {
                let repair = copies(context, function, groups, inference.default)?;
                return Some(Repair { variation, ..repair });
            }
        }
    }
    annotations(context, &inference)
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
    let changed = named.iter().flat_map(|it| &inference.levels[&it.name.token]);
    let variation = changed.into_iter().find_map(|&node| inference.variation(node));
    let is_guess = inference.has_untraced_address || changes_an_import(context, &wanted);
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
        let announcement = "gave pointers into different spaces declarations of their own";
        let repair = Repair::new(Stage::Spaces, announcement, splits).unsafe_if(is_guess);
        return Some(Repair { variation, ..repair });
    }
    const NAMED: usize = 6;
    let more = subjects.len().saturating_sub(NAMED);
    subjects.splice(subjects.len() - more.., (more > 0).then(|| format!("and {more} more")));
    let announcement = format!("added address spaces: {}", subjects.join(", "));
    (!edits.is_empty()).then(|| Repair {
        variation,
        ..Repair::new(Stage::Spaces, announcement, edits).unsafe_if(is_guess)
    })
}

/// Whether a function that another unit defines would get other spaces than it has there.
fn changes_an_import(context: &Context, wanted: &FxHashMap<u32, Wanted>) -> bool {
    let tree = context.tree;
    tree.functions.iter().filter(|function| function.body.is_none()).any(|function| {
        let parameters = tree.variable_lists[function.parameters].iter();
        let mut names = parameters.map(|&it| tree.variables[it].name).chain([function.name]);
        names.any(|name| wanted.contains_key(&name.token))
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
                && !context.has_unseen_users(typedef.name.token)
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
