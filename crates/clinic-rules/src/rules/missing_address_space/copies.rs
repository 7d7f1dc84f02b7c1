//! Gives a helper a copy for each choice of address spaces that its calls make.

use clinic_sema::Id;
use clinic_sema::tree::{Function, Storage, Tokens};
use clinic_sema::types::Space;
use clinic_syntax::InclusionId;
use rustc_hash::FxHashMap;

use super::annotate::Wanted;
use super::infer::{Inference, Node};
use super::levels::{pointees, spaces};
use crate::context::{Context, Purpose};
use crate::repair::{Edit, Repair, Stage};
use crate::variability::is_address_space;

/// The spaces that some calls need of a function, and the names in those calls.
type Group = (Wanted, Vec<u32>);

/// Whether a helper must keep its present address spaces, because unseen callers may need them or a
/// change would affect overload resolution. Neither applies to a copy that was just made.
pub(super) fn must_stay(context: &Context, function: Id<Function>) -> bool {
    let Function { name, ty, body, .. } = context.tree.functions[function];
    let functions = || context.tree.functions.iter();
    let is_new_copy = || {
        let is_original = |other: &Function| {
            is_named_after(context.name(name.symbol), context.name(other.name.symbol))
                && context.types.are_compatible(other.ty, ty)
        };
        functions().any(is_original)
    };
    let is_shared = body.is_some()
        && context.declarations(function).iter().any(|it| context.has_unseen_users(it.name.token));
    (is_shared && !is_new_copy())
        || functions().filter(|other| other.name.symbol == name.symbol).count() > 1
}

/// Whether `copy` is a name that a copy of `original` may get.
fn is_named_after(copy: &str, original: &str) -> bool {
    let suffix =
        copy.strip_prefix(original.trim_end_matches('_')).and_then(|it| it.strip_prefix('_'));
    suffix.is_some_and(|it| it.trim_end_matches(char::is_numeric).split('_').all(is_address_space))
}

/// A group without calls that holds a helper to its present spaces, unless `groups` already do.
pub(super) fn own_group(
    inference: &mut Inference,
    function: Id<Function>,
    groups: &[Group],
) -> Option<Group> {
    let nodes = inference.interface(function).concat();
    let is_new = |(&node, &space): (&Node, &Option<Space>)| {
        inference.space(node).is_none() && space.is_some_and(|space| space != inference.default)
    };
    let present = |&node: &Node| inference.space(node).or(Some(inference.default));
    let is_needed = groups.iter().all(|(spaces, _)| nodes.iter().zip(spaces).any(is_new));
    is_needed.then(|| (nodes.iter().map(present).collect(), Vec::new()))
}

/// A call that leaves a space open, as with a null pointer, joins the first group that suits it.
pub(super) fn calls_by_spaces(inference: &Inference, function: Id<Function>) -> Vec<Group> {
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

/// Redirects all groups of calls but one to copies of the helper. The next round gives each new
/// copy its spaces.
pub(super) fn copies(
    context: &Context,
    function: Id<Function>,
    mut groups: Vec<Group>,
    default: Space,
) -> Option<Repair> {
    let (definition, own) = (context.definition(function)?, context.tree.functions[function].name);
    // Each copy would have a variable of its own, where the calls shared one.
    let has_state = context.tree.variables.iter().any(|variable| {
        variable.storage == Storage::Static
            && definition.contains(variable.name.token)
            && !context.types.innermost_element(variable.ty).is_read_only()
            && !variable.ty.is_read_only()
    });
    if has_state {
        return None;
    }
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
    let (mut edits, mut names, mut text) = (Vec::new(), Vec::new(), Copies::default());
    for group @ (spaces, calls) in &groups[1..] {
        let words = (first_named..spaces.len())
            .filter(|&level| differs(level))
            .map(|level| spaces[level].unwrap_or(default).name().trim_start_matches('_'));
        let mut words: Vec<_> = words.collect();
        if words.iter().all(|word| *word == words[0]) {
            words.truncate(1);
        }
        let new = match earlier_copy(context, function, group, default) {
            Some(copy) => copy.to_owned(),
            None => {
                let new = format!("{}_{}", name.trim_end_matches('_'), words.join("_"));
                let new = context.new_name(&new);
                text.add(context, function, &new, calls)?;
                new
            }
        };
        edits.extend(calls.iter().map(|&call| Edit::replace(call, &new)));
        names.push(format!("`{new}`"));
    }
    let names = names.join(" and ");
    let announcement = match text.after.is_empty() && text.before.is_empty() {
        true => format!("called {names} in place of `{name}`, for other address spaces"),
        false => format!("copied `{name}` as {names}, for other address spaces"),
    };
    edits.extend(text.after.into_iter().map(|(last, text)| Edit::after(last, text)));
    edits.extend(text.before.into_iter().map(|(first, text)| Edit::before(first, text)));
    Some(Repair { expanded: text.expanded, ..Repair::new(Stage::Spaces, announcement, edits) })
}

/// The text of copies, by the token that it goes beside.
#[derive(Default)]
struct Copies {
    before: FxHashMap<u32, String>,
    after: FxHashMap<u32, String>,
    expanded: Vec<(Tokens, u32)>,
}

impl Copies {
    /// Copies each declaration of `function` under the name `new`, for `calls`.
    fn add(
        &mut self,
        context: &Context,
        function: Id<Function>,
        new: &str,
        calls: &[u32],
    ) -> Option<()> {
        let (definition, own) =
            (context.definition(function)?, context.tree.functions[function].name);
        if let Some(caller) = instantiating_caller(context, function, calls) {
            let text = context.fully_expanded(definition, &[(own.token, new.to_owned())]);
            self.before.entry(caller).or_default().extend([&text, "\n\n"]);
            self.expanded.push((definition, caller));
            return Some(());
        }
        for declarator in context.declarations(function) {
            let (whole, gap) = match declarator.name.token == own.token {
                true => (definition, "\n\n"),
                false if context.siblings(declarator).len() > 1 => return None,
                false => (context.whole_declaration(declarator), "\n"),
            };
            let renamed = [(declarator.name.token, new.to_owned())];
            // If the copy were another call of the macro that declares the helper, it could not get
            // address spaces of its own.
            let is_in_macro = context.token(declarator.name.token + 1).loc.is_in_macro();
            let redefines = context
                .typed_words(whole)
                .windows(2)
                .any(|it| matches!(it, ["#", "define" | "undef"]));
            let may_be_typed = context.purpose != Purpose::Driver && !is_in_macro && !redefines;
            let text = may_be_typed
                .then(|| context.as_typed(whole, &renamed))
                .flatten()
                .unwrap_or_else(|| {
                    self.expanded.push((whole, whole.end - 1));
                    if redefines {
                        context.fully_expanded(whole, &renamed)
                    } else {
                        context.expanded(whole, &renamed)
                    }
                });
            self.after.entry(whole.end - 1).or_default().extend([gap, &text]);
        }
        Some(())
    }
}

/// For a header's helper that a macro names, the first token of the main file's first caller. Such a
/// header is read once for each type, so a copy in it would be defined several times.
fn instantiating_caller(context: &Context, function: Id<Function>, calls: &[u32]) -> Option<u32> {
    let name = context.tree.functions[function].name.token;
    let file = |token: u32| context.unit.source.map.origin(context.span(token)).inclusion;
    let caller = context.definition(context.function_at(*calls.iter().min()?)?)?.start;
    let is_template = context.token(name).loc.is_in_macro() && file(name) != InclusionId::MAIN;
    (context.purpose != Purpose::Driver
        && is_template
        && file(caller) == InclusionId::MAIN
        && name < caller)
        .then_some(caller)
}

/// The name of a copy that an earlier `fix` has made for these spaces.
fn earlier_copy<'a>(
    context: &Context<'a>,
    function: Id<Function>,
    (wanted, calls): &Group,
    default: Space,
) -> Option<&'a str> {
    let tree = context.tree;
    let suits = |&(id, copy): &(Id<Function>, &Function)| {
        let parameters =
            tree.variable_lists[copy.parameters].iter().map(|&it| tree.variables[it].name);
        let declarators =
            [copy.name].into_iter().chain(parameters).filter_map(|it| context.declarator(it));
        let written = declarators.flat_map(|declarator| spaces(context, declarator));
        let is_declared =
            |call: &u32| context.declarations(id).iter().any(|it| it.name.token < *call);
        !copy.is_overloadable
            && is_copy(context, copy, &tree.functions[function])
            && written
                .zip(wanted)
                .all(|(own, wanted)| wanted.is_none_or(|it| it == own.unwrap_or(default)))
            && calls.iter().all(is_declared)
    };
    tree.functions.entries().find(suits).map(|(_, copy)| context.name(copy.name.symbol))
}

/// Whether two functions differ only in address spaces, and in calling copies that do.
fn is_copy(context: &Context, copy: &Function, original: &Function) -> bool {
    let text = |function: &Function| {
        let tokens = context.definition(context.function_at(function.name.token + 1)?)?;
        let directives = context.typed_words(tokens).into_iter().filter(|&it| it == "#").count();
        let words = tokens.indices().map(|index| context.spelling(index));
        Some((directives, Vec::from_iter(words.filter(|word| !is_address_space(word)))))
    };
    let [name, other] = [copy, original].map(|function| context.name(function.name.symbol));
    let is_copied_callee = |called: &str, in_original: &str| {
        let earlier = context.tree.functions.iter().filter(|it| it.name.token < copy.name.token);
        let named = |name| earlier.clone().find(move |it| context.name(it.name.symbol) == name);
        named(called)
            .zip(named(in_original))
            .is_some_and(|(this, that)| is_copy(context, this, that))
    };
    is_named_after(name, other)
        && text(copy).zip(text(original)).is_some_and(
            |((directives, words), (others, originals))| {
                (directives, words.len()) == (others, originals.len())
                    && words.into_iter().zip(originals).all(|(this, that)| {
                        this == that
                            || (this, that) == (name, other)
                            || is_copied_callee(this, that)
                    })
            },
        )
}
