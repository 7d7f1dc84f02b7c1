//! The places that change when something gets another name.
//!
//! Other builds compile what this one skips, so each word with the old name must be accounted for:
//! it is renamed, it is known to mean something else, or the rename is refused.

mod host;
mod macros;
mod members;
mod regions;
mod scoped;
mod words;

use clinic_sema::builtins;
use clinic_sema::tree::Meaning;
use clinic_syntax::{InclusionId, Keyword, Position, Symbol, token_texts};
use rustc_hash::FxHashSet;

pub use self::host::{unread_in_host, whole_words};
use self::scoped::{is_local, namespace};
use self::words::{Namespace, Role, Spot, Word, pasted};
use crate::resolve::{Referent, Resolver};
use crate::{Site, View, is_identifier};

/// What a rename changes in one program.
pub struct Renaming {
    pub sites: Vec<Site>,
    /// The scope of a local name.
    pub scope: Option<Site>,
    /// It is a macro that an `#if` can leave undefined, so other builds may get it from `-D`.
    pub is_optional_macro: bool,
}

/// How a program uses a name, in any meaning.
pub struct Uses {
    /// In what this build compiles.
    pub read: Vec<Site>,
    /// Also in what it skips.
    pub written: Vec<Site>,
    /// A use that nothing declares, so the host must join the program with another text.
    pub undeclared: Option<Site>,
}

struct Rename<'a> {
    view: View<'a>,
    old: &'a str,
    new: &'a str,
    words: Vec<Word<'a>>,
}

/// The compiled tokens that have the old name.
struct Mentions {
    symbol: Symbol,
    /// Those that refer to what is renamed, and their spots.
    own: Vec<Position>,
    spots: FxHashSet<Spot>,
    /// The spots of the rest.
    others: FxHashSet<Spot>,
    unresolved: Vec<u32>,
}

impl Mentions {
    fn has(&self, view: View, token: u32) -> bool {
        self.spots.contains(&view.spot(&view.position_of_name(token)))
    }

    fn is_read(&self, view: View, word: &Word) -> bool {
        let spot = view.spot(&word.position);
        self.spots.contains(&spot) || self.others.contains(&spot)
    }
}

impl View<'_> {
    /// Every mention of what is named at `offset`. The error says why `new` cannot take its place.
    pub fn rename(&self, offset: usize, new: &str) -> Result<Renaming, String> {
        let (word, referent) = self.referent_at(offset).ok_or("there is nothing here to rename")?;
        let old = &self.text()[word];
        if self.definition(offset).is_none() {
            return Err(format!("`{old}` is not defined in this program's files"));
        } else if !token_texts(new).eq([new])
            || !is_identifier(new)
            || Keyword::spellings().any(|it| it == new)
        {
            return Err(format!("`{new}` cannot be a name in OpenCL C"));
        }
        let (rename, source) =
            (Rename { view: *self, old, new, words: self.words() }, &self.unit.source);
        rename.check_free(self.symbols.find(new).is_some_and(|symbol| {
            source.macro_definitions.iter().any(|it| it.symbol == symbol)
                || self
                    .unit
                    .tree
                    .bindings
                    .iter()
                    .any(|it| it.symbol == symbol && it.token.is_none())
        }))?;
        let (mut scope, mut is_optional_macro) = (None, false);
        let positions = match referent {
            Referent::Macro(name, _) => {
                is_optional_macro =
                    !self.groups_around(&source.map.position(name.loc.into())).is_empty();
                rename.of_macro(name)?
            }
            Referent::Declared(binding) => {
                let tokens = binding.token.zip(binding.end).filter(|_| is_local(&binding));
                scope = tokens.map(|(start, end)| self.site_of(&self.region(start..end)));
                rename.of_scoped(binding, &rename.mentions(binding.symbol, referent)?)?
            }
            Referent::Member(field) => {
                rename.of_member(&rename.mentions(field.name.symbol, referent)?)?
            }
            Referent::Swizzle(_) | Referent::Builtin(..) => Vec::new(),
        };
        let spots = FxHashSet::from_iter(positions.iter().map(|it| self.spot(it)));
        let renamed = || rename.named(old).filter(|it| spots.contains(&self.spot(&it.position)));
        // A macro's parameter would capture the new name.
        rename.check_free(renamed().any(|word| {
            let Role::Body(holder) = word.role else { return false };
            rename.words.iter().any(|it| {
                it.text == new && matches!(it.role, Role::Parameter(name, _) if name == holder)
            })
        }))?;
        if !matches!(referent, Referent::Macro(..)) {
            rename.check_unpasted(renamed(), &pasted(&rename.words))?;
        }
        let mut seen = FxHashSet::default();
        let positions = positions.iter().filter(|it| seen.insert(self.spot(it)));
        Ok(Renaming {
            sites: positions.map(|it| self.site_of(it)).collect(),
            scope,
            is_optional_macro,
        })
    }

    pub fn uses(&self, name: &str) -> Uses {
        let words = self.words();
        let words =
            || words.iter().filter(|it| it.text == name && !matches!(it.role, Role::Parameter(..)));
        let mut read = Vec::from_iter(
            words().filter(|it| it.role == Role::Condition).map(|it| it.position.clone()),
        );
        let mut undeclared = None;
        if let Some(symbol) = self.symbols.find(name) {
            let resolver = Resolver::new(*self, symbol);
            read.extend(self.uses_as_macro(symbol));
            read.extend(self.tokens_of(symbol).map(|token| self.position_of_name(token)));
            undeclared = (self.tokens_of(symbol))
                .find(|&it| {
                    self.namespace_of(it) == Namespace::Ordinary && resolver.resolve(it).is_none()
                })
                .filter(|_| words().all(|it| it.namespace != Namespace::Label))
                .and_then(|token| self.site(self.position_of_name(token)));
        }
        Uses {
            read: read.into_iter().filter_map(|it| self.site(it)).collect(),
            written: words().map(|it| self.site_of(&it.position)).collect(),
            undeclared,
        }
    }

    fn tokens_of(&self, symbol: Symbol) -> impl Iterator<Item = u32> {
        (0..)
            .zip(&self.unit.source.tokens)
            .filter(move |(_, it)| it.symbol == symbol)
            .map(|it| it.0)
    }

    /// Where this build defines or expands a macro.
    fn uses_as_macro(&self, symbol: Symbol) -> Vec<Position> {
        let source = &self.unit.source;
        let definitions = source.macro_definitions.iter().filter(|it| it.symbol == symbol);
        let calls = source.map.expansions().iter().filter(|it| it.name == symbol);
        let locs = definitions.map(|it| it.loc).chain(calls.map(|it| it.call.first));
        locs.map(|loc| source.map.position(loc.into())).collect()
    }

    fn namespace_of(&self, token: u32) -> Namespace {
        let previous = self.unit.source.tokens[..token as usize].last();
        Namespace::after(previous.map_or("", |it| it.spelling(self.symbols)))
    }
}

impl<'a> Rename<'a> {
    /// The words with this name, but for a macro's parameters.
    fn named(&self, name: &str) -> impl Iterator<Item = &Word<'a>> {
        self.words
            .iter()
            .filter(move |it| it.text == name && !matches!(it.role, Role::Parameter(..)))
    }

    /// Fails if one word means `referent` in one expansion or inclusion, and something else in another.
    fn mentions(&self, symbol: Symbol, referent: Referent) -> Result<Mentions, String> {
        let (view, resolver) = (self.view, Resolver::new(self.view, symbol));
        // A declaration in a macro or a header declares anew at each use. A global may be declared twice.
        let identity = |referent: Referent| {
            let token = view.defining_token(referent)?;
            let declaration = Some(view.spot(&view.position_of_name(token)));
            Some(match referent {
                Referent::Declared(it) => {
                    let is_unique = it.end.is_none() && !matches!(it.meaning, Meaning::Function(_));
                    (namespace(&it), declaration.filter(|_| !is_unique))
                }
                _ => (Namespace::Member, declaration),
            })
        };
        let (wanted, mut own, mut unresolved) = (identity(referent), Vec::new(), Vec::new());
        let (mut spots, mut others) = (FxHashSet::default(), FxHashSet::default());
        for token in view.tokens_of(symbol) {
            let (position, found) = (view.position_of_name(token), resolver.resolve(token));
            unresolved.extend(found.is_none().then_some(token));
            if found.is_some_and(|it| identity(it) == wanted) {
                self.check_editable(&position)?;
                spots.insert(view.spot(&position));
                own.push(position);
            } else {
                others.insert(view.spot(&position));
            }
        }
        match own.iter().find(|it| others.contains(&view.spot(it))) {
            Some(shared) => Err(format!(
                "`{}` at {} also refers to something else, where its text is used again",
                self.old,
                self.line(shared)
            )),
            None => Ok(Mentions { symbol, own, spots, others, unresolved }),
        }
    }

    fn check_editable(&self, position: &Position) -> Result<(), String> {
        let (old, site) = (self.old, self.view.site_of(position));
        if position.inclusion < InclusionId::MAIN {
            Err(format!("the build options or the compiler also use the name `{old}`"))
        } else if site.text() != old {
            Err(format!("a macro makes `{old}` with `##`, so it cannot be renamed everywhere"))
        } else {
            Ok(())
        }
    }

    fn check_unpasted<'w>(
        &self,
        mut renamed: impl Iterator<Item = &'w Word<'w>>,
        pasted: &FxHashSet<(&str, usize)>,
    ) -> Result<(), String> {
        match renamed.find(|it| it.is_pasted || it.argument.is_some_and(|it| pasted.contains(&it)))
        {
            Some(word) => Err(format!(
                "a macro makes another name from `{}` at {}, with `##`",
                self.old,
                self.line(&word.position)
            )),
            None => Ok(()),
        }
    }

    /// Fails if the language or any build of the program has the new name.
    fn check_unused_everywhere(&self) -> Result<(), String> {
        let symbol = self.view.symbols.find(self.new);
        self.check_free(
            is_builtin(self.new)
                || self.named(self.new).next().is_some()
                || symbol.is_some_and(|it| self.view.tokens_of(it).next().is_some()),
        )
    }

    fn check_free(&self, is_taken: bool) -> Result<(), String> {
        if is_taken { Err(format!("the name `{}` is taken", self.new)) } else { Ok(()) }
    }

    fn ambiguous(&self, position: &Position) -> String {
        format!(
            "`{}` at {} may or may not refer to the same thing, in this build or another",
            self.old,
            self.line(position)
        )
    }

    fn line(&self, position: &Position) -> String {
        self.view.site_of(position).line()
    }
}

fn is_builtin(name: &str) -> bool {
    builtins::names().any(|it| it == name)
}
