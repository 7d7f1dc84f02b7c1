//! Definitions and references.

use clinic_syntax::{DirectiveKind, Position, Symbol, token_ranges};
use rustc_hash::FxHashSet;

use crate::resolve::{Referent, Resolver};
use crate::{Site, View};

impl View<'_> {
    /// Where the name at `offset` is defined, or the start of the file that is included there.
    pub fn definition(&self, offset: usize) -> Option<Site> {
        let source = &self.unit.source;
        let directive = source.directives.iter().find(|directive| {
            directive.position.inclusion == self.file && directive.position.range.contains(&offset)
        });
        if let Some(DirectiveKind::Include(entered)) = directive.map(|directive| directive.kind) {
            return self.site(Position { inclusion: entered?, range: 0..0 });
        }
        self.site(match self.referent_at(offset)?.1 {
            Referent::Macro(name, _) => source.map.position(name.loc.into()),
            other => self.position_of_name(self.defining_token(other)?),
        })
    }

    /// Every mention in the program of what is named at `offset`, its definition included.
    pub fn references(&self, offset: usize) -> Vec<Site> {
        let Some((word, referent)) = self.referent_at(offset) else { return Vec::new() };
        let name = &self.text()[word];
        let positions = match (referent, self.symbols.find(name)) {
            (Referent::Macro(..), _) => self.spellings(name),
            (_, Some(symbol)) => self.mentions(symbol, referent),
            (_, None) => Vec::new(),
        };
        let mut seen = FxHashSet::default();
        let sites = positions.into_iter().filter_map(|position| self.site(position));
        sites
            .filter(|site| seen.insert((site.source.path().to_owned(), site.range.start)))
            .collect()
    }

    fn mentions(&self, symbol: Symbol, referent: Referent) -> Vec<Position> {
        let (tokens, resolver) = (&self.unit.source.tokens, Resolver::new(*self, symbol));
        let scope = match referent {
            Referent::Declared(binding) => binding.token.zip(binding.end),
            _ => None,
        };
        let (start, end) = scope.unwrap_or((0, tokens.len() as u32));
        let is_same = |other: Referent| {
            std::mem::discriminant(&other) == std::mem::discriminant(&referent)
                && self.defining_token(other) == self.defining_token(referent)
        };
        (start..end)
            .filter(|&token| tokens[token as usize].symbol == symbol)
            .filter(|&token| resolver.resolve(token).is_some_and(is_same))
            .map(|token| self.position_of_name(token))
            .collect()
    }

    /// A macro has no scope, and is also named in conditions and in the text that they skip.
    fn spellings(&self, name: &str) -> Vec<Position> {
        let mut positions = Vec::new();
        for (inclusion, file) in self.unit.source.map.inclusions() {
            let text = file.source.text();
            if text.contains(name) {
                let ranges = token_ranges(text).filter(|range| text[range.clone()] == *name);
                positions.extend(ranges.map(|range| Position { inclusion, range }));
            }
        }
        positions
    }
}
