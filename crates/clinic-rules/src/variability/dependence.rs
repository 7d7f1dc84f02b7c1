//! Follows an expression or a declaration to the macros and declarations that give it its type, in
//! search of one that other builds may have otherwise.

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Formula};
use clinic_sema::tree::{Declarator, Expr, ExprKind, Function, Meaning, Tokens};
use clinic_syntax::{InclusionId, Position, Symbol, TokenKind, limits, token_texts};
use rustc_hash::{FxHashMap, FxHashSet};

use super::mentions::Usage;
use super::{Cause, Spot, Variation, is_address_space, is_identifier};
use crate::context::{Context, Purpose};

/// What is asked about a declaration.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Aspect {
    /// Its type, and the value of a constant.
    Type,
    /// Its address spaces alone.
    Space,
}

/// The place of the edit that is being judged. Text under the same `#if`s is present whenever that
/// place is, so it does not vary.
#[derive(Clone, Copy)]
pub(super) struct Viewpoint {
    pub(super) site: Spot,
    function: Option<Id<Function>>,
    aspect: Aspect,
}

/// Cached variations, keyed by the token of a declared name and the parts of a viewpoint that
/// matter.
pub(super) type Memo =
    FxHashMap<(u32, InclusionId, Option<usize>, Option<Id<Function>>, Aspect), Option<Variation>>;

/// An index of the tree by token. It includes the operands of a failed operation, which no node
/// leads to.
#[derive(Default)]
pub(super) struct Syntax {
    /// All expressions in pre-order, each with the index of the one around it.
    expressions: Vec<(Id<Expr>, Option<usize>)>,
    /// Operands that have no part in the type of what holds them, by their first token: their end,
    /// and the tokens of that whole.
    opaque: FxHashMap<u32, (u32, Tokens)>,
    /// The declarators that each token is a part of.
    declarators: FxHashMap<u32, Vec<Id<Declarator>>>,
    /// The tokens that declare members of each name.
    members: FxHashMap<Symbol, Vec<u32>>,
}

/// Whether the types of a built-in function's arguments have no part in the type of its result.
fn has_one_result_type(effect: Effect) -> bool {
    matches!(
        effect,
        Effect::Query(_)
            | Effect::ImageQuery
            | Effect::ReadImage
            | Effect::Pure(Formula::Convert { .. })
    )
}

impl Syntax {
    fn new(context: &Context) -> Self {
        let (tree, mut syntax) = (context.tree, Self::default());
        let mut expressions: Vec<_> = tree.expressions.entries().collect();
        expressions.sort_by_key(|(_, it)| (it.tokens.start, std::cmp::Reverse(it.tokens.end)));
        let mut open: Vec<(usize, Tokens)> = Vec::new();
        for (index, (id, expr)) in expressions.into_iter().enumerate() {
            while open.pop_if(|(_, outer)| outer.end < expr.tokens.end).is_some() {}
            syntax.expressions.push((id, open.last().map(|&(outer, _)| outer)));
            open.push((index, expr.tokens));
            let opaque = match expr.kind {
                ExprKind::Index { index, .. } => vec![index],
                ExprKind::Conditional { condition, .. } => vec![condition],
                // A cast of a constant may be folded, and so passes its value on.
                ExprKind::Cast(inner) if context.constant(inner).is_some() => continue,
                ExprKind::Call(callee, _) if tree.functions[callee].is_overloadable => continue,
                ExprKind::BuiltinCall(..)
                    if !context.effect(id).is_some_and(has_one_result_type) =>
                {
                    continue;
                }
                ExprKind::Cast(_)
                | ExprKind::Reinterpret(_)
                | ExprKind::Vector(_)
                | ExprKind::Call(..)
                | ExprKind::BuiltinCall(..) => tree.operands(id).to_vec(),
                _ => continue,
            };
            for Tokens { start, end } in opaque.into_iter().map(|it| context.expr(it).tokens) {
                syntax.opaque.insert(start, (end, expr.tokens));
            }
        }
        for (id, declarator) in tree.declarators.entries() {
            for token in context.spelt_by(declarator) {
                syntax.declarators.entry(token).or_default().push(id);
            }
        }
        for field in context.types.tags.iter().flat_map(|tag| &tag.fields) {
            syntax.members.entry(field.name.symbol).or_default().push(field.name.token);
        }
        syntax
    }
}

impl<'a> Context<'a> {
    fn syntax(&self) -> &Syntax {
        self.variability.syntax.get_or_init(|| Syntax::new(self))
    }

    pub(super) fn viewpoint(&self, token: u32, aspect: Aspect) -> Viewpoint {
        Viewpoint { site: self.site(token), function: self.function_at(token), aspect }
    }

    /// The expressions that hold `tokens`, from the innermost.
    pub(super) fn expressions_around(&self, tokens: Tokens) -> impl Iterator<Item = Expr> {
        let all = &self.syntax().expressions;
        let later = all.partition_point(|&(id, _)| self.expr(id).tokens.start <= tokens.start);
        std::iter::successors(later.checked_sub(1), |&index| all[index].1)
            .map(|index| self.expr(all[index].0))
            .filter(move |expr| tokens.end <= expr.tokens.end)
    }

    pub(crate) fn declarators_with(&self, token: u32) -> impl Iterator<Item = &'a Declarator> {
        let ids = self.syntax().declarators.get(&token).into_iter().flatten();
        ids.map(|&id| &self.tree.declarators[id])
    }

    /// The tokens of a declarator and its specifiers, less members and the lengths of arrays.
    fn spelt_by(&self, declarator: &Declarator) -> impl Iterator<Item = u32> {
        let after = |&index: &u32| match self.token(index).kind {
            TokenKind::OpenBrace | TokenKind::OpenBracket => Some(self.closer(index) + 1),
            _ => Some(index + 1),
        };
        [declarator.specifiers, declarator.tokens].into_iter().flat_map(move |tokens| {
            std::iter::successors(Some(tokens.start), after).take_while(move |&it| it < tokens.end)
        })
    }

    /// Why the type or the address spaces of the expression at `tokens` may differ in another build.
    /// A driver's build is the only one that its text is for.
    pub(crate) fn variation(&self, tokens: Tokens, aspect: Aspect) -> Option<Variation> {
        (self.purpose != Purpose::Driver).then_some(())?;
        self.variation_from(tokens, self.viewpoint(tokens.start, aspect))
    }

    /// The same for the types of that expression and of what takes its value.
    pub(crate) fn typing_variation(&self, tokens: Tokens) -> Option<Variation> {
        self.typing_context(tokens).into_iter().find_map(|it| self.variation(it, Aspect::Type))
    }

    /// The same for what a declarator spells.
    pub(crate) fn declared_variation(&self, it: &Declarator, aspect: Aspect) -> Option<Variation> {
        (self.purpose != Purpose::Driver).then_some(())?;
        self.declarator_variation(it, self.viewpoint(it.name.token, aspect))
    }

    /// The first variation among `tokens`. The direct operands count even if they do not affect the
    /// type, but those of nested expressions do not.
    pub(super) fn variation_from(&self, tokens: Tokens, from: Viewpoint) -> Option<Variation> {
        let mut index = tokens.start;
        while index < tokens.end {
            match self.syntax().opaque.get(&index) {
                Some(&(end, whole))
                    if whole != tokens
                        && tokens.start <= whole.start
                        && whole.end <= tokens.end =>
                {
                    index = end.max(index + 1);
                }
                _ => match self.token_variation(index, from) {
                    None => index += 1,
                    found => return found,
                },
            }
        }
        None
    }

    fn token_variation(&self, token: u32, from: Viewpoint) -> Option<Variation> {
        (self.textual_variation(token, from.site, |_| true))
            .or_else(|| self.name_variation(token, from))
    }

    /// Why another build may have other tokens here. Only the macros for which `matters` holds count.
    pub(super) fn textual_variation(
        &self,
        token: u32,
        site: Spot,
        matters: impl Fn(&str) -> bool,
    ) -> Option<Variation> {
        let (map, spelling) = (&self.unit.source.map, self.spelling(token));
        let is_made = !crate::repair::is_typed(&self.unit.source, self.symbols, token);
        let mut names = Vec::new();
        for step in map.trail(self.token(token).loc.into()) {
            let Position { inclusion, range } = map.position(step);
            let text = self.text_of(inclusion);
            names.extend(map.expansion(step.first).map(|used| self.name(used.name)));
            names.extend(self.silent_macro(&text[..range.start]));
            if is_made {
                self.add_with_bodies(&text[range], &mut names);
            }
        }
        let of_macro = (names.into_iter().chain([spelling]))
            .filter(|name| is_identifier(name) && matters(name))
            .find_map(|name| self.macro_variation(name, site));
        of_macro.or_else(|| {
            let cause =
                self.absence(self.site(token), site).or_else(|| self.fragment(token, site))?;
            Some(Variation { word: spelling.to_owned(), cause })
        })
    }

    /// A macro at the end of `before` that may have left no token of its own: one that is empty,
    /// or whose argument follows.
    fn silent_macro(&self, before: &'a str) -> Option<&'a str> {
        let before = before.trim_end();
        let called = before.strip_suffix('(').map(str::trim_end);
        let rest = called.unwrap_or(before);
        let name =
            &rest[rest.trim_end_matches(|it: char| it.is_alphanumeric() || it == '_').len()..];
        let is_defined_as = |body: &str| called.is_some() || token_texts(body).next().is_none();
        let is_given_empty =
            || self.options.text().split(' ').any(|it| it.ends_with(&format!("{name}=")));
        (is_identifier(name) && (self.macro_bodies(name).any(is_defined_as) || is_given_empty()))
            .then_some(name)
    }

    /// Adds the names in `text`, and in the macros that those lead to: all that `##` may have used.
    fn add_with_bodies(&self, text: &'a str, names: &mut Vec<&'a str>) {
        let (mut seen, mut open) = (FxHashSet::default(), vec![text]);
        while let Some(text) = open.pop() {
            for name in token_texts(text).filter(|&word| is_identifier(word) && seen.insert(word)) {
                names.push(name);
                open.extend(self.macro_bodies(name));
            }
        }
    }

    /// A skipped group just before `token` that holds a part of the same statement.
    fn fragment(&self, token: u32, site: Spot) -> Option<Cause> {
        let (file, end) = self.site(token);
        let previous = token.checked_sub(1).map(|it| self.site(it)).filter(|it| it.0 == file);
        let start = previous.map_or(0, |(_, start)| start);
        let mut groups = self.directives().files.get(&file)?.conditionals.within(start..end);
        let source = &self.unit.source.map[file].source;
        let group = groups.find(|group| {
            let lines = &source.text()[group.lines.clone()];
            let is_unfinished = || {
                clinic_syntax::token_ranges(lines).last().is_some_and(|last| {
                    source.directive_at(group.lines.start + last.start).is_none()
                        && !matches!(&lines[last], ";" | "{" | "}" | "else" | ":")
                })
            };
            group.is_optional()
                && group.lines.end <= end
                && !self.are_exclusive((file, group.lines.start), site)
                && is_unfinished()
        })?;
        Some(Cause::Condition(self.condition_of(file, group)))
    }

    /// Why the name at `token` may refer to a different or a varying declaration in another build.
    pub(super) fn name_variation(&self, token: u32, from: Viewpoint) -> Option<Variation> {
        let word = self.token(token);
        if word.kind != TokenKind::Identifier {
            return None;
        }
        if self.is_hosts(self.spelling(token)) {
            return Some(Variation {
                word: self.spelling(token).to_owned(),
                cause: super::Cause::Host,
            });
        }
        if matches!(self.token(token.saturating_sub(1)).kind, TokenKind::Dot | TokenKind::Arrow) {
            let mut members = self.syntax().members.get(&word.symbol)?.iter();
            return members.find_map(|&member| self.declaration_variation(member, None, from));
        }
        let binding = self.binding_at(token).and_then(|it| Some((it.token?, it.meaning)));
        let Some((declared, meaning)) = binding else {
            let is_free = word.keyword().is_none() && self.declarator_at(token).is_none();
            return self
                .rival_declaration(self.spelling(token), from.site, None)
                .filter(|_| is_free);
        };
        let scope = from.function.filter(|_| !matches!(meaning, Meaning::Function(_)));
        let may_be_hidden = scope.is_some()
            || matches!(meaning, Meaning::Function(it) if self.tree.functions[it].is_overloadable);
        let rival = || self.rival_declaration(self.spelling(token), from.site, scope);
        self.declaration_variation(declared, Some(meaning), from)
            .or_else(|| (may_be_hidden && declared != token).then(rival)?)
    }

    /// A declaration of `name` that only other builds have, anywhere or in one function.
    pub(super) fn rival_declaration(
        &self,
        name: &str,
        site: Spot,
        within: Option<Id<Function>>,
    ) -> Option<Variation> {
        let scope = within.and_then(|function| self.definition(function));
        let rivals = self.mentions().of(name).iter().filter(|it| it.usage == Usage::Declaration);
        let cause = rivals
            .filter(|rival| scope.is_none_or(|scope| self.holds(scope, rival.at)))
            .filter(|rival| !self.are_exclusive(rival.at, site))
            .find_map(|rival| {
                let group = self.directives().innermost_option(rival.at)?;
                Some(Cause::Condition(self.condition_of(rival.at.0, group)))
            })?;
        Some(Variation { word: name.to_owned(), cause })
    }

    /// Whether `spot` is read between the first and the last of `tokens`.
    pub(super) fn holds(&self, tokens: Tokens, spot: Spot) -> bool {
        let ((file, start), (last, end)) = (self.site(tokens.start), self.site(tokens.end - 1));
        file != last
            || self.include_stack(spot).any(|it| it.0 == file && (start..=end).contains(&it.1))
    }

    fn declaration_variation(
        &self,
        name: u32,
        meaning: Option<Meaning>,
        from: Viewpoint,
    ) -> Option<Variation> {
        let group = self.directives().innermost_option(from.site).map(|it| it.lines.start);
        let key = (name, from.site.0, group, from.function, from.aspect);
        let memo = &self.variability.declarations;
        if let Some(known) = memo.borrow().get(&key) {
            return known.clone();
        }
        // A declaration leads back to itself through its own name.
        memo.borrow_mut().insert(key, None);
        let variation = limits::with_stack(|| {
            let absent = self.absence(self.site(name), from.site);
            (absent.map(|cause| Variation { word: self.spelling(name).to_owned(), cause }))
                .or_else(|| self.declarator_variation(self.declarator_at(name)?, from))
                .or_else(|| self.value_variation(name, meaning?, from))
        });
        memo.borrow_mut().insert(key, variation.clone());
        variation
    }

    fn declarator_variation(&self, declarator: &Declarator, from: Viewpoint) -> Option<Variation> {
        let holds_space =
            |name: &str| self.macro_bodies(name).flat_map(token_texts).any(is_address_space);
        let is_pointer =
            self.types.pointee(self.types.innermost_element(declarator.base)).is_some();
        self.spelt_by(declarator).find_map(|token| {
            let spelling = self.spelling(token);
            let tells_space = is_address_space(spelling)
                || spelling == "*"
                || (is_pointer && token == declarator.type_word);
            if from.aspect == Aspect::Type || tells_space {
                return self.token_variation(token, from);
            }
            let is_empty =
                |name: &str| self.macro_bodies(name).any(|it| token_texts(it).next().is_none());
            self.textual_variation(token, from.site, |name| holds_space(name) || is_empty(name))
        })
    }

    /// A repair may rest on the value of a constant.
    fn value_variation(&self, name: u32, meaning: Meaning, from: Viewpoint) -> Option<Variation> {
        (from.aspect == Aspect::Type).then_some(())?;
        match meaning {
            Meaning::Variable(variable) => {
                let variable = &self.tree.variables[variable];
                let value = self.expr(variable.value.and(variable.initializer)?).tokens;
                // With the `=`, so that the value is not taken for the whole.
                self.variation_from(Tokens { start: value.start - 1, ..value }, from)
            }
            Meaning::Enumerator(_) if self.token(name + 1).kind == TokenKind::Equal => {
                let ends = |&it: &u32| {
                    use TokenKind::{CloseBrace, Comma, End};
                    matches!(self.token(it).kind, Comma | CloseBrace | End)
                };
                let end = std::iter::successors(Some(name), |&it| Some(self.closer(it) + 1))
                    .find(ends)?;
                self.variation_from(Tokens { start: name + 1, end }, from)
            }
            // It is one more than the one before it.
            Meaning::Enumerator(_) => {
                let is_enumerator = |&it: &u32| {
                    self.binding_at(it).is_some_and(|binding| binding.token == Some(it))
                };
                let earlier = (0..name).rev();
                let earlier = earlier.take_while(|&it| self.token(it).kind != TokenKind::OpenBrace);
                self.textual_variation(name, from.site, |_| true)
                    .or_else(|| self.name_variation({ earlier }.find(is_enumerator)?, from))
            }
            _ => None,
        }
    }
}
