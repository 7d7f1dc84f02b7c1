//! `#if` and its kin: which groups of lines are read and which are skipped.

use super::{Preprocessor, Query};
use crate::codes::{INVALID_DIRECTIVE, UNTERMINATED};
use crate::outline::{Piece, PieceKind};
use crate::{Diagnostic, Loc, Position, Symbol, Token};

pub(super) struct Conditional {
    opened_at: Loc,
    /// One of its groups has been chosen.
    is_settled: bool,
    else_at: Option<Loc>,
}

impl Preprocessor<'_> {
    pub(super) fn open_conditional(&mut self, name: Token, operands: &[Token]) {
        let is_settled = self.holds(name, operands);
        self.conditionals.push(Conditional { opened_at: name.loc, is_settled, else_at: None });
        if !is_settled {
            self.skip_group();
        }
    }

    /// `#elif` or `#else`.
    pub(super) fn continue_conditional(&mut self, name: Token, operands: &[Token]) {
        let Some(mut conditional) = self.take_conditional(name) else { return };
        if let Some(earlier) = conditional.else_at {
            let message = format!("`#{}` comes after `#else`", self.text(name));
            self.report(
                Diagnostic::error(INVALID_DIRECTIVE, name.loc, message)
                    .related(earlier, "the last group begins here"),
            );
        }
        let is_else = self.text(name) == "else";
        let is_chosen = !conditional.is_settled && (is_else || self.holds(name, operands));
        conditional.is_settled |= is_chosen;
        conditional.else_at = conditional.else_at.or(is_else.then_some(name.loc));
        self.conditionals.push(conditional);
        if !is_chosen {
            self.skip_group();
        }
    }

    pub(super) fn close_conditional(&mut self, name: Token) {
        self.take_conditional(name);
    }

    /// Removes the innermost conditional, which must have been opened in this file.
    fn take_conditional(&mut self, name: Token) -> Option<Conditional> {
        if self
            .open_files
            .last()
            .is_some_and(|file| file.outer_conditionals < self.conditionals.len())
        {
            return self.conditionals.pop();
        }
        self.report(Diagnostic::error(
            INVALID_DIRECTIVE,
            name.loc,
            format!("`#{}` has no `#if`", self.text(name)),
        ));
        None
    }

    pub(super) fn report_open_conditionals(&mut self, outer: usize) {
        if let Some(open) = self.conditionals.get(outer) {
            // Nobody can tell which lines were meant to be skipped.
            let message = "this conditional is never closed";
            self.stop(
                Diagnostic::error(UNTERMINATED, open.opened_at, message)
                    .help("add the missing `#endif`"),
            );
        }
    }

    fn holds(&mut self, name: Token, operands: &[Token]) -> bool {
        let wanted = match self.text(name) {
            "ifdef" | "elifdef" => true,
            "ifndef" | "elifndef" => false,
            _ => return self.evaluate_condition(operands, name.loc),
        };
        self.macro_name(operands, name.loc)
            .is_some_and(|tested| self.ask(tested.symbol, Query::IsDefined) == wanted)
    }

    /// Whether `name` is a macro. Notes the question if a driver might answer it otherwise.
    pub(super) fn ask(&mut self, name: Symbol, query: Query) -> bool {
        let definition = self.macros.get(name);
        if definition.is_none_or(|definition| self.is_predefined(definition)) {
            let asked = self.output.queries.entry(name).or_insert(query);
            *asked = query.max(*asked);
        }
        definition.is_some()
    }

    /// Moves to the directive that ends the current group.
    fn skip_group(&mut self) {
        let Some(file) = self.open_files.last_mut() else { return };
        let (mut inner, rest) = (0usize, &file.source.pieces()[file.next_piece..]);
        let is_inside = |piece: &&Piece| {
            match piece.kind {
                PieceKind::Else | PieceKind::Endif if inner == 0 => return false,
                PieceKind::If => inner += 1,
                PieceKind::Endif => inner -= 1,
                _ => {}
            }
            true
        };
        let group = &rest[..rest.iter().take_while(is_inside).count()];
        file.next_piece += group.len();
        if let ([first, ..], [.., last]) = (group, group) {
            let range = first.range.start as usize..last.range.end as usize;
            self.output.skipped.push(Position { inclusion: file.inclusion, range });
        }
    }
}
