//! The places that change when something gets another name.

use clinic_sema::builtins;
use clinic_sema::tree::Meaning;
use clinic_syntax::{InclusionId, Keyword, Position, token_ranges, token_texts};

use crate::resolve::Referent;
use crate::{Site, View, is_identifier};

impl View<'_> {
    /// Every mention of what is named at `offset`. The error says why `new` cannot take its place.
    pub fn rename(&self, offset: usize, new: &str) -> Result<Vec<Site>, String> {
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
        let (source, map) = (&self.unit.source, &self.unit.source.map);
        let scope = match referent {
            Referent::Declared(binding) => binding.token.zip(binding.end),
            _ => None,
        };
        let (start, end) = scope.unwrap_or((0, source.tokens.len() as u32 - 1));
        let is_taken = self.symbols.find(new).is_some_and(|symbol| {
            let is_rival =
                |it: &clinic_sema::tree::Binding| it.symbol == symbol && it.token.is_none();
            source.macro_definitions.iter().any(|it| it.symbol == symbol)
                || self.unit.tree.bindings.iter().any(is_rival)
                || source.tokens[start as usize..end as usize].iter().any(|it| it.symbol == symbol)
        });
        if is_taken || (scope.is_none() && builtins::names().any(|it| it == new)) {
            return Err(format!("the name `{new}` is taken"));
        }
        let mut sites = self.references(offset);
        if sites.iter().any(|site| site.source.text()[site.range.clone()] != *old) {
            return Err(format!(
                "a macro makes `{old}` with `##`, so it cannot be renamed everywhere"
            ));
        }
        if let Referent::Macro(..) = referent {
            return Ok(sites);
        }
        // Another build takes the lines that this one skips, and expands the macros that this one does not.
        let [first, last] =
            [start, end.saturating_sub(1)].map(|token| map.origin(self.span(token)));
        let is_in_scope = |at: &&Position| {
            at.inclusion >= InclusionId::MAIN
                && (scope.is_none()
                    || (at.inclusion == first.inclusion
                        && (first.range.start..last.range.end).contains(&at.range.start)))
        };
        let is_member = matches!(referent, Referent::Member(_));
        let is_outer = matches!(referent, Referent::Declared(it) if scope.is_none() && matches!(it.meaning, Meaning::Variable(_)));
        for skipped in source.skipped.iter().filter(is_in_scope) {
            let text = &map[skipped.inclusion].source.text()[skipped.range.clone()];
            for token in token_ranges(text).filter(|token| text[token.clone()] == *old) {
                let follows_access = text[..token.start].trim_end().ends_with('.')
                    || text[..token.start].trim_end().ends_with("->");
                if (is_member || is_outer) && follows_access == is_member {
                    let line =
                        map[skipped.inclusion].source.line_at(skipped.range.start + token.start);
                    return Err(format!(
                        "an `#if` skips line {line}, where `{old}` may or may not refer to the same thing"
                    ));
                } else if follows_access == is_member {
                    let range = skipped.range.start + token.start..skipped.range.start + token.end;
                    sites.extend(self.site(Position { inclusion: skipped.inclusion, range }));
                }
            }
        }
        Ok(sites)
    }
}
