//! Edits to the keywords and the punctuation of statements.

use std::fmt::Display;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Stmt, StmtKind, Tokens};

use crate::Editor;

impl Editor<'_> {
    /// Adds `text` after the opening brace, and before what was added there earlier.
    pub fn prepend(&mut self, block: Id<Stmt>, text: impl Display) {
        let Tokens { start, end } = self.program.stmt(block).tokens;
        self.wrap(Tokens { start: start + 1, end }, text, "");
    }

    /// Adds `text` before the closing brace.
    pub fn append(&mut self, block: Id<Stmt>, text: impl Display) {
        self.wrap(Tokens::from(self.program.stmt(block).tokens.end - 1), text, "");
    }

    /// Replaces the `if` before `condition`, which keeps its parentheses.
    pub fn replace_if(&mut self, condition: Id<Expr>, text: impl Display) {
        self.replace_token(self.program.expr(condition).tokens.start - 2, text);
    }

    /// Replaces the `else` after the branch `then`.
    pub fn replace_else(&mut self, then: Id<Stmt>, text: impl Display) {
        self.replace_token(self.program.stmt(then).tokens.end, text);
    }

    /// Gives a condition to the `for` that has this first clause and no condition.
    pub fn supply_condition(&mut self, first_clause: Id<Stmt>, condition: impl Display) {
        self.wrap(Tokens::from(self.program.stmt(first_clause).tokens.end), condition, "");
    }

    /// Makes a `for` or a `while` evaluate `expression` after each iteration, just before its
    /// condition.
    pub fn after_each_turn(&mut self, repeated: Id<Stmt>, expression: impl Display) {
        match self.program.stmt(repeated).kind {
            StmtKind::For { step: Some(step), .. } => {
                self.wrap(step, "(void)(", format!("), {expression}"))
            }
            StmtKind::For { start, .. } => {
                let close = self.program.closer(self.program.stmt(start).tokens.start - 1);
                self.wrap(Tokens::from(close), expression, "");
            }
            StmtKind::While { condition, .. } => {
                self.replace_token(self.program.expr(condition).tokens.start - 2, "for");
                self.wrap(condition, ";", format!("; {expression}"));
            }
            _ => {}
        }
    }

    /// Replaces the keyword of a `break`, `continue`, `goto` or `return` by `before`, and its `;`
    /// by `after`. A returned value stays between them.
    pub fn replace_jump(&mut self, jump: Id<Stmt>, before: impl Display, after: impl Display) {
        let Stmt { kind, tokens } = self.program.stmt(jump);
        self.replace_token(tokens.start, before);
        if let StmtKind::Goto(_) = kind {
            self.replace_token(tokens.start + 1, "");
        }
        self.replace_token(tokens.end - 1, after);
    }
}
