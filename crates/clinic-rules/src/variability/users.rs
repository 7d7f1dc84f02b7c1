//! Who may use a declaration or a macro without this build's seeing it: skipped text, and the other
//! programs that include its file.

use clinic_sema::tree::{Meaning, Role, Tokens};
use clinic_sema::types::{Type, TypeKind};
use clinic_syntax::{InclusionId, Symbol, token_texts};
use rustc_hash::FxHashSet;

use super::Spot;
use super::mentions::{Mention, Usage};
use crate::context::{Context, Purpose};

/// What a repair does to something that is declared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Alteration {
    /// It loses its name, which may then mean something else.
    Name,
    Type,
    /// It gets an address space. Code that only uses its values is not affected.
    Space {
        is_read_only: bool,
    },
}

impl Context<'_> {
    /// Whether text that this build does not see has the name.
    pub(crate) fn has_unseen_uses(&self, name: Symbol) -> bool {
        self.purpose != Purpose::Driver && !self.mentions().reaching(self.name(name)).is_empty()
    }

    /// The same within some tokens.
    pub(crate) fn has_unseen_uses_in(&self, name: Symbol, scope: Tokens) -> bool {
        let mentions = || self.mentions().reaching(self.name(name));
        self.purpose != Purpose::Driver && mentions().iter().any(|it| self.holds(scope, it.at))
    }

    /// Whether a file has the word, even if only other builds read it.
    pub(crate) fn has_unseen_word(&self, word: &str) -> bool {
        self.purpose != Purpose::Driver
            && (!self.mentions().of(word).is_empty() || self.macro_bodies(word).next().is_some())
    }

    /// Whether a file has a token that only other builds read. `is_it` gets the token and the next one.
    pub(crate) fn has_unseen_token(&self, is_it: impl Fn(&str, &str) -> bool) -> bool {
        if self.purpose == Purpose::Driver {
            return false;
        }
        let map = &self.unit.source.map;
        let mut paths = FxHashSet::default();
        let files = map
            .inclusions()
            .filter(|&(id, it)| id >= InclusionId::MAIN && paths.insert(it.source.path()));
        let count = |text| {
            let next = token_texts(text).skip(1).chain([""]);
            token_texts(text).zip(next).filter(|&(word, next)| is_it(word, next)).count()
        };
        let typed: usize = files.map(|(_, it)| count(it.source.text())).sum();
        let seen =
            self.all_tokens().filter(|&(at, _)| is_it(self.spelling(at), self.spelling(at + 1)));
        let places = seen.map(|(_, token)| map.position(token.loc.into()));
        let places: FxHashSet<_> =
            places.map(|at| (map[at.inclusion].source.path(), at.range.start)).collect();
        typed > places.len()
    }

    /// Whether other builds or programs may use what is declared at the token `name`.
    pub(crate) fn has_unseen_users(&self, name: u32) -> bool {
        self.purpose != Purpose::Driver
            && (self.exporter(name).is_some() || self.unseen_user(name, Alteration::Type).is_some())
    }

    /// The header through which other programs get what is declared at the token `name`.
    pub(super) fn exporter(&self, name: u32) -> Option<InclusionId> {
        let is_parameter = self.declarator_at(name).is_some_and(|it| it.role == Role::Parameter);
        let (file, _) = self.site(name);
        (self.is_shared(file) && !is_parameter && self.function_at(name).is_none()).then_some(file)
    }

    /// A place in unseen text that would notice the alteration of what is declared at `name`.
    pub(super) fn unseen_user(&self, name: u32, alteration: Alteration) -> Option<Spot> {
        let (declared, declarator) = (self.site(name), self.declarator_at(name));
        let binding = self.binding_at(name).filter(|binding| binding.token == Some(name));
        let is_type = self.is_boolean_word(name)
            || binding
                .is_some_and(|it| matches!(it.meaning, Meaning::Typedef(_) | Meaning::Tag(_)));
        let is_member = binding.is_none()
            && declarator.is_some_and(|it| it.role == Role::Object && it.parameters.is_none());
        let end = match declarator.map(|it| it.role) {
            Some(Role::TypeName) => return None,
            Some(Role::Parameter) => Some(self.definition(self.function_at(name)?)?.end),
            _ => binding.and_then(|binding| binding.end),
        };
        let notices = |mention: &Mention| match (mention.usage, alteration) {
            (Usage::Member, _) => is_member,
            (Usage::Specifier, _) => is_type,
            (Usage::Declaration | Usage::Access { .. }, _) if is_member => false,
            (Usage::Access { depth, is_write }, Alteration::Space { is_read_only }) => {
                (is_write && is_read_only)
                    || !declarator.is_some_and(|it| !is_type && self.is_plain_data(it.ty, depth))
            }
            _ => true,
        };
        let uses = self.mentions().reaching(self.spelling(name)).into_iter().filter(notices);
        let is_later = |&include: &Spot| self.reading_order(include) > self.reading_order(declared);
        let includes = self.directives().skipped_includes.iter().copied().filter(is_later);
        uses.map(|mention| mention.at).chain(includes).find(|&spot| {
            end.is_none_or(|end| self.holds(Tokens { start: name, end }, spot))
                && !self.are_exclusive(spot, declared)
        })
    }

    pub(super) fn is_boolean_word(&self, token: u32) -> bool {
        matches!(self.spelling(token), "bool" | "false" | "true")
    }

    fn reading_order(&self, spot: Spot) -> Vec<usize> {
        let mut offsets: Vec<_> = self.include_stack(spot).map(|(_, offset)| offset).collect();
        offsets.reverse();
        offsets
    }

    /// Whether `depth` subscripts lead from `ty` to a value that holds no address, and decays to none.
    fn is_plain_data(&self, ty: Type, depth: usize) -> bool {
        let inner = |&ty: &Type| self.types.pointee(ty).or(self.types.element(ty));
        let reached = std::iter::successors(Some(ty), inner).take(depth + 1).last().unwrap_or(ty);
        match self.types.kind(reached) {
            TypeKind::Record(tag) => {
                self.types.tags[tag].fields.iter().all(|it| self.types.lanes(it.ty).is_some())
            }
            TypeKind::Pointer(_) | TypeKind::Array(..) | TypeKind::Function(_) => false,
            _ => true,
        }
    }

    /// Whether other builds or programs may call the macro where this one does not.
    pub(crate) fn is_shared_macro(&self, name: Symbol) -> bool {
        self.purpose != Purpose::Driver
            && (self.is_macro_of_header(self.name(name)) || self.has_unseen_uses(name))
    }

    /// The macros that this program calls and that [`Self::is_shared_macro`] accepts.
    pub(crate) fn shared_macros(&self) -> FxHashSet<Symbol> {
        let called = self.unit.source.map.expansions().iter().map(|used| used.name);
        let mut names: FxHashSet<_> = called.collect();
        names.retain(|&name| self.is_shared_macro(name));
        names
    }
}
