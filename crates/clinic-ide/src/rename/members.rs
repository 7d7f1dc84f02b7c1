//! The renaming of a member of a structure or a union.

use clinic_syntax::{Position, TokenKind};

use super::words::{Namespace, Role, Word};
use super::{Mentions, Rename, is_builtin};

impl Rename<'_> {
    pub(super) fn of_member(&self, mentions: &Mentions) -> Result<Vec<Position>, String> {
        use TokenKind::*;
        let (view, unit) = (self.view, self.view.unit);
        self.check_unused_everywhere()?;
        // An operand whose type is unknown, `offsetof`, or GNU C's designator `name:`.
        let may_be_member = |&&token: &&u32| {
            let previous = unit.source.tokens[token.saturating_sub(1) as usize];
            matches!(previous.kind, Dot | Arrow | Comma | OpenBrace)
        };
        if let Some(&token) = mentions.unresolved.iter().find(may_be_member) {
            return Err(self.ambiguous(&view.position_of_name(token)));
        }
        let mut fields = unit.types.tags.iter().flat_map(|tag| &tag.fields);
        let has_rival = is_component(self.old)
            || fields
                .any(|it| it.name.symbol == mentions.symbol && !mentions.has(view, it.name.token));
        let has_namesake = has_rival
            || is_builtin(self.old)
            || unit.tree.bindings.iter().any(|it| it.symbol == mentions.symbol);
        let functions = view.function_regions();
        let is_macro = |name: &str| self.named(name).any(|it| it.role == Role::MacroName);
        // Without `.` or `->`, it may be the member's declaration, or an argument that a macro puts there.
        let may_be_member = |word: &Word| {
            !functions.iter().any(|it| view.holds(it, &word.position))
                || word.argument.is_some_and(|(callee, _)| is_macro(callee))
        };
        let mut positions = mentions.own.clone();
        for word in self.named(self.old) {
            let is_read = mentions.is_read(view, word);
            let is_doubtful = match word.namespace {
                Namespace::Member if is_read => {
                    has_rival && view.calls_reaching(&self.words, word, true).iter().any(|it| it.1)
                }
                Namespace::Member => has_rival,
                Namespace::Ordinary => !is_read && has_namesake && may_be_member(word),
                Namespace::Tag | Namespace::Label => false,
            };
            if is_doubtful {
                return Err(self.ambiguous(&word.position));
            } else if !is_read && (word.namespace == Namespace::Member || !has_namesake) {
                positions.push(word.position.clone());
            }
        }
        Ok(positions)
    }
}

/// Whether a vector has a component of this name.
fn is_component(name: &str) -> bool {
    let is_made_of = |letters: &str, text: &str| text.chars().all(|it| letters.contains(it));
    let indices = name.strip_prefix(['s', 'S']).filter(|it| !it.is_empty());
    ["lo", "hi", "even", "odd"].contains(&name)
        || (name.len() <= 4 && (is_made_of("xyzw", name) || is_made_of("rgba", name)))
        || indices.is_some_and(|it| it.chars().all(|it| it.is_ascii_hexdigit()))
}
