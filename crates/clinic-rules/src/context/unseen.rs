//! What the preprocessor has kept from the tree, and an edit may still affect.

use clinic_sema::Id;
use clinic_sema::tree::{Function, Tokens};
use clinic_syntax::{InclusionId, Position, Symbol, token_texts};
use rustc_hash::FxHashSet;

use super::{Context, Purpose};

impl<'a> Context<'a> {
    /// The text of each file that holds `word`, once.
    fn files_with(&self, word: &str) -> Vec<&'a str> {
        let mut paths = FxHashSet::default();
        let files = self.unit.source.map.inclusions().filter(|&(id, _)| id >= InclusionId::MAIN);
        let files = files.filter(|(_, inclusion)| paths.insert(inclusion.source.path()));
        files
            .map(|(_, inclusion)| inclusion.source.text())
            .filter(|text| text.contains(word))
            .collect()
    }

    /// The words that are typed from the first of `tokens` to the last, skipped ones included.
    pub(crate) fn typed_words(&self, tokens: Tokens) -> Vec<&'a str> {
        let map = &self.unit.source.map;
        let Position { inclusion, range } = map.origin(self.span(tokens));
        token_texts(&map[inclusion].source.text()[range]).collect()
    }

    /// Whether a macro in `tokens` may be undefined, or another, at the token `earlier` or after it.
    pub(super) fn has_passing_macros(&self, tokens: Tokens, earlier: u32) -> bool {
        let map = &self.unit.source.map;
        let earlier = map.reading_order(&map.origin(self.span(earlier)));
        let steps = tokens.indices().flat_map(|index| map.trail(self.token(index).loc.into()));
        let macros: FxHashSet<_> = steps
            .filter_map(|step| map.expansion(step.first))
            .map(|used| (self.name(used.name), used.body))
            .collect();
        macros.into_iter().any(|(name, body)| {
            let defined = map.position(body.into());
            let all: Vec<_> = self.files_with(name).into_iter().flat_map(token_texts).collect();
            (defined.inclusion >= InclusionId::MAIN && map.reading_order(&defined) > earlier)
                || all.windows(3).any(|line| line == ["#", "undef", name])
        })
    }

    /// Whether `fix` would miss a use of the name that other build options bring to light.
    pub(crate) fn has_unseen_uses(&self, name: Symbol) -> bool {
        if self.purpose == Purpose::Driver {
            return false;
        }
        let (map, text) = (&self.unit.source.map, self.name(name));
        let typed = self
            .files_with(text)
            .into_iter()
            .flat_map(token_texts)
            .filter(|word| *word == text)
            .count();
        let places = self
            .all_tokens()
            .filter(|(_, token)| token.symbol == name)
            .map(|(_, token)| map.position(token.loc.into()));
        typed
            > places
                .map(|at| (map[at.inclusion].source.path(), at.range.start))
                .collect::<FxHashSet<_>>()
                .len()
    }

    /// Whether `token` is under an `#if` that begins inside `function`.
    pub(crate) fn is_conditional(&self, function: Id<Function>, token: u32) -> bool {
        let words = self.typed_words(Tokens {
            start: self.tree.functions[function].name.token,
            end: token + 1,
        });
        let count = |directives: &[&str]| {
            words.windows(2).filter(|pair| pair[0] == "#" && directives.contains(&pair[1])).count()
        };
        count(&["if", "ifdef", "ifndef"]) > count(&["endif"])
    }
}
