//! What the preprocessor has kept from the tree, and an edit may still affect.

use clinic_sema::tree::Tokens;
use clinic_syntax::{InclusionId, Position, token_texts};
use rustc_hash::FxHashSet;

use super::Context;

impl<'a> Context<'a> {
    /// The words that are typed from the first of `tokens` to the last, skipped ones included.
    pub(crate) fn typed_words(&self, tokens: Tokens) -> Vec<&'a str> {
        let map = &self.unit.source.map;
        let Position { inclusion, range } = map.origin(self.span(tokens));
        token_texts(&map[inclusion].source.text()[range]).collect()
    }

    /// Whether a macro that `tokens` use may be undefined, or defined differently, at the token
    /// `earlier` or after it.
    pub(crate) fn has_unstable_macros(&self, tokens: Tokens, earlier: u32) -> bool {
        let (source, map) = (&self.unit.source, &self.unit.source.map);
        let earlier = map.reading_order(&map.origin(self.span(earlier)));
        let steps = tokens.indices().flat_map(|index| map.trail(self.token(index).loc.into()));
        let macros: FxHashSet<_> = steps
            .filter_map(|step| map.expansion(step.first))
            .map(|used| (used.name, used.body))
            .collect();
        macros.into_iter().any(|(name, body)| {
            let defined = map.position(body.into());
            let mut definitions = source.macro_definitions.iter().filter(|it| it.symbol == name);
            (defined.inclusion >= InclusionId::MAIN && map.reading_order(&defined) > earlier)
                || definitions.nth(1).is_some()
                || self.is_ever_undefined(self.name(name))
        })
    }
}
