//! Scopes and conditional groups as stretches of typed text, which also hold what this build skips.

use std::ops::Range;

use clinic_sema::tree::Tokens;
use clinic_syntax::{InclusionId, Position, token_texts};

use crate::View;

/// One group of lines of a conditional.
pub(super) struct Group {
    /// From its own directive to the next.
    pub(super) own: Range<usize>,
    /// From the `#if` to the `#endif`.
    pub(super) conditional: Range<usize>,
}

impl View<'_> {
    /// The text that produces `tokens`, in the file where they end.
    pub(super) fn region(&self, tokens: Range<u32>) -> Position {
        let [first, last] = [tokens.start, tokens.end.saturating_sub(1)]
            .map(|token| self.unit.source.map.origin(self.span(token)));
        let start = self.offset_in(last.inclusion, &first).unwrap_or_default();
        Position { inclusion: last.inclusion, range: start..last.range.end }
    }

    /// Where `position` is in `file`, or where the `#include` is that leads to it.
    pub(super) fn offset_in(&self, file: InclusionId, position: &Position) -> Option<usize> {
        let map = &self.unit.source.map;
        let includer = |inner: &Position| Some(map.origin(map[inner.inclusion].included_at?));
        let mut chain = std::iter::successors(Some(position.clone()), includer);
        chain.find(|it| it.inclusion == file).map(|it| it.range.start)
    }

    pub(super) fn holds(&self, region: &Position, position: &Position) -> bool {
        self.offset_in(region.inclusion, position).is_some_and(|it| region.range.contains(&it))
    }

    /// The region of each function that has a body, from its name on.
    pub(super) fn function_regions(&self) -> Vec<Position> {
        let tree = &self.unit.tree;
        let functions = tree.functions.iter().filter_map(|function| {
            let Tokens { end, .. } = tree.statements[function.body?].tokens;
            Some(self.region(function.name.token..end))
        });
        functions.collect()
    }

    /// The groups that hold the start of `position`, the innermost first.
    pub(super) fn groups_around(&self, position: &Position) -> Vec<Group> {
        let source = &self.unit.source.map[position.inclusion].source;
        let (mut open, mut groups) = (Vec::<Vec<usize>>::new(), Vec::new());
        for directive in source.directives() {
            match token_texts(&source.text()[directive.clone()]).nth(1).unwrap_or_default() {
                "if" | "ifdef" | "ifndef" => open.push(vec![directive.start]),
                "else" | "elif" | "elifdef" | "elifndef" => {
                    open.last_mut().into_iter().for_each(|starts| starts.push(directive.start))
                }
                "endif" => {
                    let mut starts = open.pop().unwrap_or_default();
                    starts.push(directive.start);
                    let mut own = starts.windows(2).map(|ends| ends[0]..ends[1]);
                    let own = own.find(|own| own.contains(&position.range.start));
                    groups.extend(
                        own.map(|own| Group { own, conditional: starts[0]..directive.end }),
                    );
                }
                _ => {}
            }
        }
        groups
    }
}
