//! How things are declared, and edits to declarations.

use clinic_sema::Id;
use clinic_sema::tree::{Declarator, Expr, ExprKind, Role, Stmt, StmtKind, Tokens};
use clinic_sema::types::Space;
use clinic_syntax::{Keyword, TokenKind};

use super::Context;
use crate::repair::Edit;

impl<'a> Context<'a> {
    /// The specifier that is one of `keywords`.
    pub(crate) fn specifier(&self, declarator: &Declarator, keywords: &[Keyword]) -> Option<u32> {
        let is_it =
            |&index: &u32| self.token(index).keyword().is_some_and(|word| keywords.contains(&word));
        self.outside_brackets(declarator.specifiers).find(is_it)
    }

    fn outside_brackets(&self, tokens: Tokens) -> impl Iterator<Item = u32> {
        let after = |&index: &u32| Some(self.closer(index) + 1);
        std::iter::successors(Some(tokens.start), after)
            .take_while(move |&index| index < tokens.end)
    }

    /// The stars of a declarator, from the left.
    pub(crate) fn stars(&self, declarator: &Declarator) -> Vec<u32> {
        let before_name = declarator.tokens.start..=declarator.name.token;
        before_name.filter(|&index| self.token(index).kind == TokenKind::Star).collect()
    }

    /// Where an address space belongs: after any storage class, and before any other qualifier.
    pub(crate) fn space_position(&self, declarator: &Declarator) -> u32 {
        let first = self.specifier(declarator, &[Keyword::Const, Keyword::Volatile]);
        first.map_or(declarator.type_word, |qualifier| qualifier.min(declarator.type_word))
    }

    pub(crate) fn add_space(&self, declarator: &Declarator, space: Space) -> Edit {
        Edit::before(self.space_position(declarator), format!("{} ", space.name()))
    }

    /// How the type of a cast is written.
    pub(crate) fn cast_declarator(&self, cast: Id<Expr>) -> Option<&'a Declarator> {
        let Expr { kind: ExprKind::Cast(_), tokens, .. } = self.expr(cast) else { return None };
        let start = self.first_word(tokens);
        let candidates =
            (start..self.closer(start - 1)).rev().filter_map(|token| self.declarator_at(token));
        candidates.into_iter().find(|declarator| declarator.specifiers.start == start)
    }

    /// From the specifiers to the `;` of a declaration.
    pub(crate) fn whole_declaration(&self, declarator: &Declarator) -> Tokens {
        let rest =
            Tokens { start: declarator.tokens.start, end: self.unit.source.tokens.len() as u32 };
        let end = self
            .outside_brackets(rest)
            .find(|&index| self.token(index).kind == TokenKind::Semicolon);
        Tokens { start: declarator.specifiers.start, end: end.map_or(rest.end - 1, |end| end + 1) }
    }

    pub(crate) fn defines_type(&self, declarator: &Declarator) -> bool {
        declarator.specifiers.indices().any(|index| self.token(index).kind == TokenKind::OpenBrace)
    }

    /// Gives each declarator of a declaration specifiers of its own. `None` if those define a type.
    pub(crate) fn split(&self, declarator: &Declarator) -> Option<Vec<Edit>> {
        let Declarator { specifiers, role, .. } = *declarator;
        if self.defines_type(declarator) || role == Role::Parameter {
            return None;
        }
        // The first clause of a `for` holds only one declaration, so they all go before the loop,
        // in a new block.
        let is_its_loop = |statement: &&Stmt| {
            matches!(statement.kind, StmtKind::For { .. })
                && statement.tokens.start + 2 == specifiers.start
        };
        let block = self.tree.statements.iter().find(is_its_loop).into_iter().flat_map(
            |Stmt { tokens, .. }| {
                [
                    Edit::replace(Tokens { start: tokens.start, end: specifiers.start }, "{ "),
                    Edit::after(self.whole_declaration(declarator).end - 1, " for (;"),
                    Edit::after(tokens.end - 1, " }"),
                ]
            },
        );
        let is_in_macro = self
            .siblings(declarator)
            .iter()
            .skip(1)
            .any(|next| self.token(next.tokens.start - 1).loc.is_in_macro());
        let gap = if is_in_macro { " ".to_owned() } else { self.new_line(specifiers.start) };
        let specifiers = self.copy(specifiers);
        let later = self.siblings(declarator).into_iter().skip(1);
        let anew = |next: &Declarator| {
            let space = if self.token(next.tokens.start).follows_space() { "" } else { " " };
            Edit::replace(next.tokens.start - 1, format!(";{gap}{specifiers}{space}"))
        };
        Some(later.map(anew).chain(block).collect())
    }
}
