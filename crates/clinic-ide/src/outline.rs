//! What a file declares at program scope.

use std::ops::Range;

use clinic_sema::tree::{Binding, Meaning, Tokens};
use clinic_sema::types::{Type, TypeKind};
use clinic_syntax::Symbol;
use rustc_hash::FxHashMap;

use crate::{Kind, View};

pub struct Entry {
    pub name: String,
    pub kind: Kind,
    pub detail: String,
    /// The whole declaration, which holds `name_range`.
    pub range: Range<usize>,
    pub name_range: Range<usize>,
    pub members: Vec<Entry>,
}

impl View<'_> {
    /// In the order of the text.
    pub fn outline(&self) -> Vec<Entry> {
        let (tree, source) = (&self.unit.tree, &self.unit.source);
        let declarations: FxHashMap<_, _> = (tree.declarators.iter())
            .map(|declarator| (declarator.name.token, declarator.specifiers.to(declarator.tokens)))
            .collect();
        let outermost = tree.bindings.iter().filter(|binding| binding.end.is_none());
        let mut entries: Vec<_> =
            outermost.filter_map(|&binding| self.declared_entry(binding, &declarations)).collect();
        for &name in &source.macro_definitions {
            let position = source.map.position(name.loc.into());
            if position.inclusion == self.file {
                let directive = source.map[self.file].source.directive_at(position.range.start);
                let Range { start, end } = directive.unwrap_or(position.range.clone());
                entries.push(Entry {
                    name: self.symbols[name.symbol].to_owned(),
                    kind: Kind::Macro,
                    detail: String::new(),
                    range: start..self.text()[..end].trim_end().len(),
                    name_range: position.range,
                    members: Vec::new(),
                });
            }
        }
        entries.sort_by_key(|entry| entry.name_range.start);
        entries
    }

    fn declared_entry(
        &self,
        binding: Binding,
        declarations: &FxHashMap<u32, Tokens>,
    ) -> Option<Entry> {
        let (tree, types) = (&self.unit.tree, &self.unit.types);
        let token = self.defining_token(crate::resolve::Referent::Declared(binding))?;
        let mut whole = declarations.get(&token).copied().unwrap_or(token.into());
        let unnamed = |ty: Type| match types.kind(ty) {
            TypeKind::Record(tag) if types.tags[tag].name.symbol == Symbol::EMPTY => Some(tag),
            _ => None,
        };
        let record = match binding.meaning {
            Meaning::Function(function) => {
                whole = tree.functions[function]
                    .body
                    .map_or(whole, |body| whole.to(tree.statements[body].tokens));
                None
            }
            Meaning::Tag(tag) => Some(tag),
            Meaning::Typedef(ty) => unnamed(ty),
            Meaning::Variable(_) | Meaning::Enumerator(_) => None,
        };
        let mut entry = self.entry(token, whole, self.kind(binding.meaning))?;
        entry.detail = self.declaration(binding);
        for &field in record.iter().flat_map(|&tag| &types.tags[tag].fields) {
            if field.name.symbol != Symbol::EMPTY
                && let Some(member) = self.entry(field.name.token, field.name.into(), Kind::Member)
            {
                entry.range = hull(&entry.range, &member.range);
                entry.members.push(Entry { detail: self.member(field), ..member });
            }
        }
        Some(entry)
    }

    /// `None` if the name stands in another file.
    fn entry(&self, name: u32, whole: Tokens, kind: Kind) -> Option<Entry> {
        let source = &self.unit.source;
        let [at, all] =
            [name.into(), whole].map(|tokens: Tokens| source.map.origin(self.span(tokens)));
        (at.inclusion == self.file).then(|| Entry {
            name: source.tokens[name as usize].spelling(self.symbols).to_owned(),
            kind,
            detail: String::new(),
            range: if all.inclusion == self.file {
                hull(&all.range, &at.range)
            } else {
                at.range.clone()
            },
            name_range: at.range,
            members: Vec::new(),
        })
    }
}

fn hull(this: &Range<usize>, that: &Range<usize>) -> Range<usize> {
    this.start.min(that.start)..this.end.max(that.end)
}
