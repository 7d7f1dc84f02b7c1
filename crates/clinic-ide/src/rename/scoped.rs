//! The renaming of a variable, function, type or enumerator. A word that this build does not compile
//! is taken to mean what the scopes around it say.

use clinic_sema::tree::{Binding, Meaning};
use clinic_syntax::Position;

use super::words::{Namespace, Role, Word, callers};
use super::{Mentions, Rename, is_builtin};
use crate::resolve::is_visible;

/// The scope of a local declaration of the old name.
struct Scope {
    region: Position,
    is_renamed: bool,
    /// An `#if` can leave out the declaration, and keep a use of it.
    is_conditional: bool,
}

/// What the old name means at each place.
struct Scopes<'a> {
    rename: &'a Rename<'a>,
    locals: Vec<Scope>,
    /// Whether the meaning at program scope is the one that is renamed. `None` if there is none.
    global: Option<bool>,
}

impl Scopes<'_> {
    /// `None` if nothing declares the name there.
    fn is_renamed_at(&self, position: &Position, without: Option<usize>) -> Option<bool> {
        let locals = self.locals.iter().enumerate().filter(|(index, _)| Some(*index) != without);
        let mut around = locals.filter(|(_, it)| self.rename.view.holds(&it.region, position));
        around.next_back().map(|(_, it)| it.is_renamed).or(self.global)
    }

    fn is_renamed(&self, word: &Word) -> bool {
        self.is_renamed_at(&word.position, None) == Some(true)
    }
}

pub(super) fn is_local(binding: &Binding) -> bool {
    binding.token.is_some()
        && binding.end.is_some()
        && !matches!(binding.meaning, Meaning::Function(_))
}

pub(super) fn namespace(binding: &Binding) -> Namespace {
    if matches!(binding.meaning, Meaning::Tag(_)) { Namespace::Tag } else { Namespace::Ordinary }
}

impl<'a> Rename<'a> {
    pub(super) fn of_scoped(
        &self,
        binding: Binding,
        mentions: &Mentions,
    ) -> Result<Vec<Position>, String> {
        let view = self.view;
        let namesakes = (view.unit.tree.bindings.iter())
            .filter(|it| it.symbol == binding.symbol && namespace(it) == namespace(&binding));
        let (locals, globals): (Vec<&Binding>, Vec<_>) = namesakes.partition(|it| is_local(it));
        let is_renamed = |it: &Binding| it.token.is_some_and(|token| mentions.has(view, token));
        let scopes = Scopes {
            rename: self,
            locals: locals.iter().map(|it| self.scope(it, is_renamed(it))).collect(),
            global: (!globals.is_empty()).then_some(!is_local(&binding)),
        };
        let words =
            Vec::from_iter(self.named(self.old).filter(|it| it.namespace == namespace(&binding)));
        let unread = Vec::from_iter(words.iter().copied().filter(|it| !mentions.is_read(view, it)));
        if is_local(&binding) {
            let mut own = locals.iter().filter(|it| is_renamed(it));
            own.try_for_each(|it| self.check_unused_around(it, &scopes))?;
        } else {
            self.check_unused_everywhere()?;
            // Only the types of the arguments tell overloads apart.
            let is_overloaded = is_builtin(self.old) || !globals.iter().all(|it| is_renamed(it));
            let is_optional =
                |it: &&Position| is_builtin(self.old) && !view.groups_around(it).is_empty();
            let doubtful = unread.first().map(|it| &it.position).filter(|_| is_overloaded);
            if let Some(position) = doubtful.or(mentions.own.first().filter(is_optional)) {
                return Err(self.ambiguous(position));
            }
        }
        if let Some(label) = self.named(self.old).find(|it| it.namespace == Namespace::Label) {
            return Err(self.ambiguous(&label.position));
        }
        self.check_conditional_declarations(&scopes, &unread)?;
        let declaration = binding.token.map(|token| view.spot(&view.position_of_name(token)));
        let declarer = words.iter().find_map(|word| match word.role {
            Role::Body(name) if Some(view.spot(&word.position)) == declaration => Some(name),
            _ => None,
        });
        // Each call of a macro that declares a local has its own variable.
        let declarers = callers(&self.words, declarer.filter(|_| is_local(&binding)));
        let mut positions = mentions.own.clone();
        for word in words {
            let is_read = mentions.is_read(view, word);
            let is_renamed = match word.role {
                Role::Body(_) => {
                    let calls = view.calls_reaching(&self.words, word, is_read);
                    let mut meanings = (calls.iter().filter(|(_, is_left)| *is_left))
                        .map(|(call, _)| declarers.contains(call.text) || scopes.is_renamed(call));
                    let is_renamed = match is_read {
                        true => mentions.spots.contains(&view.spot(&word.position)),
                        false => meanings.next().unwrap_or(scopes.global == Some(true)),
                    };
                    if meanings.any(|it| it != is_renamed) {
                        return Err(self.ambiguous(&word.position));
                    }
                    is_renamed
                }
                Role::Condition if !is_read && scopes.is_renamed(word) => {
                    return Err(format!(
                        "{} tests `{}` as a macro, so the host may define it with `-D`",
                        self.line(&word.position),
                        self.old
                    ));
                }
                _ => scopes.is_renamed(word),
            };
            positions.extend((is_renamed && !is_read).then(|| word.position.clone()));
        }
        Ok(positions)
    }

    fn scope(&self, binding: &Binding, is_renamed: bool) -> Scope {
        let view = self.view;
        let declared =
            view.region(binding.token.unwrap_or_default()..binding.end.unwrap_or_default());
        let (Position { inclusion, range }, mut region) = (&declared, declared.clone());
        let mut is_conditional = false;
        for group in view.groups_around(&declared).iter().filter(|it| it.own.end < range.end) {
            let later = Position { inclusion: *inclusion, range: group.conditional.end..range.end };
            let may_use = |word: &Word| match word.role {
                Role::Body(_) => view
                    .calls_reaching(&self.words, word, true)
                    .iter()
                    .any(|(call, _)| view.holds(&later, &call.position)),
                _ => word.namespace == namespace(binding) && view.holds(&later, &word.position),
            };
            if self.named(self.old).any(may_use) {
                // The conditional's other groups have their own declarations for those uses.
                (region.range.start, is_conditional) = (group.conditional.start, true);
            } else {
                region.range.end = group.own.end;
                return Scope { region, is_renamed, is_conditional };
            }
        }
        // Each group of a conditional may end the scope with a brace of its own.
        let last =
            Position { inclusion: *inclusion, range: range.end.saturating_sub(1)..range.end };
        for group in
            view.groups_around(&last).iter().filter(|it| it.conditional.start > range.start)
        {
            region.range.end = group.conditional.end;
        }
        Scope { region, is_renamed, is_conditional }
    }

    /// Where an `#if` leaves out a declaration, its uses mean another one.
    fn check_conditional_declarations(
        &self,
        scopes: &Scopes,
        unread: &[&Word],
    ) -> Result<(), String> {
        let (view, map) = (self.view, &self.view.unit.source.map);
        for (index, scope) in scopes.locals.iter().enumerate().filter(|(_, it)| it.is_conditional) {
            let outer = scopes.is_renamed_at(&scope.region, Some(index));
            let mut others = view.function_regions();
            others.retain(|it| !view.holds(it, &scope.region));
            let may_declare = |word: &&Word| {
                matches!(word.role, Role::Code | Role::MacroName)
                    && map.reading_order(&word.position) < map.reading_order(&scope.region)
                    && scopes.is_renamed_at(&word.position, None).is_none()
                    && !others.iter().any(|it| view.holds(it, &word.position))
            };
            if outer.map_or(scope.is_renamed && unread.iter().any(may_declare), |it| {
                it != scope.is_renamed
            }) {
                return Err(format!(
                    "the conditional at {} decides which declaration of `{}` the later uses refer to",
                    self.line(&scope.region),
                    self.old
                ));
            }
        }
        Ok(())
    }

    /// Fails if the new name could meet the local `binding`, in any build.
    fn check_unused_around(&self, binding: &Binding, scopes: &Scopes) -> Result<(), String> {
        let (view, unit) = (self.view, self.view.unit);
        let (start, end) = binding.token.zip(binding.end).unwrap_or_default();
        let symbol = view.symbols.find(self.new);
        let uses = Vec::from_iter(symbol.into_iter().flat_map(|it| view.tokens_of(it)));
        let is_used = |&token: &u32| {
            (start..end).contains(&token) && view.namespace_of(token) != Namespace::Member
        };
        let is_declared =
            |it: &Binding| Some(it.symbol) == symbol && is_local(it) && is_visible(it, start);
        let read = Vec::from_iter(uses.iter().map(|&it| view.spot(&view.position_of_name(it))));
        let mut around = view.function_regions();
        around.retain(|it| view.holds(it, &view.region(start..start + 1)));
        let is_near = |word: &Word| {
            scopes.is_renamed(word) || around.iter().any(|it| view.holds(it, &word.position))
        };
        let may_meet = |word: &Word<'a>| {
            let is_read = read.contains(&view.spot(&word.position));
            let calls = view.calls_reaching(&self.words, word, is_read);
            word.namespace != Namespace::Member
                && (word.role == Role::MacroName
                    || (word.role == Role::Code && !is_read && is_near(word))
                    || calls.iter().any(|(call, is_left)| *is_left && is_near(call)))
        };
        self.check_free(
            uses.iter().any(is_used)
                || unit.tree.bindings.iter().any(is_declared)
                || self.named(self.new).any(may_meet),
        )
    }
}
