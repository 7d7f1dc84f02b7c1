//! The renaming of a macro, which has no scope.

use clinic_syntax::{Keyword, Position, Token, token_texts};

use super::words::{Role, Word, pasted_directly};
use super::{Rename, is_builtin};

impl Rename<'_> {
    pub(super) fn of_macro(&self, name: Token) -> Result<Vec<Position>, String> {
        let (view, old) = (self.view, self.old);
        let source = &view.unit.source;
        if is_builtin(old) || Keyword::spellings().any(|it| it == old) {
            return Err(format!("`{old}` is also a name of OpenCL C itself"));
        }
        self.check_unused_everywhere()?;
        let uses = view.uses_as_macro(name.symbol);
        uses.iter().try_for_each(|used| self.check_editable(used))?;
        let first = source.macro_definitions.iter().find(|it| it.symbol == name.symbol);
        let first = source.map.position(first.unwrap_or(&name).loc.into());
        let is_default = |word: &&Word| {
            word.role == Role::Condition
                && source.map.reading_order(&word.position) < source.map.reading_order(&first)
        };
        if let Some(test) = self.named(old).find(is_default).filter(|_| !self.is_guard(&first)) {
            return Err(format!(
                "{} tests `{old}` before its definition, so the host may define it with `-D`",
                self.line(&test.position)
            ));
        }
        self.check_unpasted(self.named(old), &pasted_directly(&self.words))?;
        // Also a variable of this name, which may stand in for the macro in another build.
        Ok(self.named(old).map(|word| word.position.clone()).collect())
    }

    /// Whether the name at `definition` is that of an include guard.
    fn is_guard(&self, definition: &Position) -> bool {
        let source = &self.view.unit.source.map[definition.inclusion].source;
        let opening = ["#", "ifndef", self.old, "#", "define", self.old];
        let directive = source.directive_at(definition.range.start).unwrap_or_default();
        token_texts(&source.text()[..directive.end]).eq(opening)
    }
}
