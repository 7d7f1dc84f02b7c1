//! The list of edits, and those that apply to any node or to expressions.

use std::fmt::Display;

use clinic_analysis::Body;
use clinic_analysis::program::{Node, ProgramView};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Name, Stmt, Tokens};
use clinic_syntax::TokenKind;
use rustc_hash::{FxHashMap, FxHashSet};

/// The edits to one unit.
///
/// Of two wraps around the same tokens, the later is the outer. An implicit conversion has the
/// tokens of its operand, so a pass edits inner nodes first.
pub struct Editor<'a> {
    pub(crate) program: &'a ProgramView<'a>,
    pub(crate) wraps: Vec<Wrap>,
    pub(crate) replacements: FxHashMap<u32, String>,
    /// The keywords of the anonymous structures that have been given a tag.
    pub(crate) tagged: FxHashSet<u32>,
    names: u32,
}

pub(crate) struct Wrap {
    pub(crate) tokens: Tokens,
    pub(crate) before: String,
    pub(crate) after: String,
}

/// A part of a unit's text.
pub trait Located: Copy {
    fn tokens(self, program: &ProgramView) -> Tokens;
}

impl Located for Tokens {
    fn tokens(self, _: &ProgramView) -> Tokens {
        self
    }
}

impl Located for Name {
    fn tokens(self, _: &ProgramView) -> Tokens {
        self.into()
    }
}

impl Located for Id<Expr> {
    fn tokens(self, program: &ProgramView) -> Tokens {
        program.expr(self).tokens
    }
}

impl Located for Id<Stmt> {
    fn tokens(self, program: &ProgramView) -> Tokens {
        program.stmt(self).tokens
    }
}

impl Located for Node {
    fn tokens(self, program: &ProgramView) -> Tokens {
        match self {
            Self::Stmt(stmt) => stmt.tokens(program),
            Self::Expr(expr) => expr.tokens(program),
        }
    }
}

impl<'a> Editor<'a> {
    pub fn new(program: &'a ProgramView<'a>) -> Self {
        Self {
            program,
            wraps: Vec::new(),
            replacements: FxHashMap::default(),
            tagged: FxHashSet::default(),
            names: 0,
        }
    }

    /// A name that nothing else in the unit has.
    pub fn fresh_name(&mut self, hint: &str) -> String {
        self.names += 1;
        format!("__clinic_{hint}{}", self.names)
    }

    pub fn wrap(&mut self, node: impl Located, before: impl Display, after: impl Display) {
        let (before, after) = (before.to_string(), after.to_string());
        self.wraps.push(Wrap { tokens: node.tokens(self.program), before, after });
    }

    pub fn wrap_unit(&mut self, before: impl Display, after: impl Display) {
        self.wrap(Tokens { start: 0, end: self.program.source.tokens.len() as u32 }, before, after);
    }

    /// Replaces the tokens of `node` by `text`. Earlier wraps of `node` or its parts are kept.
    pub fn replace(&mut self, node: impl Located, text: impl Display) {
        let tokens = node.tokens(self.program);
        tokens.indices().for_each(|token| self.replace_token(token, ""));
        self.replace_token(tokens.start, text);
    }

    pub(crate) fn replace_token(&mut self, token: u32, text: impl Display) {
        self.replacements.insert(token, text.to_string());
    }

    /// The text of `node` without any edit.
    pub fn original(&self, node: impl Located) -> String {
        let spelling = |index| self.program.token(index).spelling(self.program.symbols);
        node.tokens(self.program).indices().map(spelling).collect::<Vec<_>>().join(" ")
    }

    /// The same, but with `text` in place of `part`.
    pub fn original_with(&self, node: impl Located, part: impl Located, text: &str) -> String {
        let (outer, inner) = (node.tokens(self.program), part.tokens(self.program));
        let before = self.original(Tokens { start: outer.start, end: inner.start });
        let after = self.original(Tokens { start: inner.end, end: outer.end });
        format!("{before} {text} {after}")
    }

    /// Runs `statement` right after `expr` is evaluated, with the value of `expr` in the variable
    /// `name`.
    pub fn after_evaluating(&mut self, expr: Id<Expr>, name: &str, statement: impl Display) {
        let declaration = self.declare(self.program.expr(expr).ty, name);
        self.wrap(expr, format!("({{ {declaration} = ("), format!("); {statement}; {name}; }})"));
    }

    /// Replaces `object` by `before`, its address, and `after`.
    pub fn wrap_address(&mut self, object: Id<Expr>, before: impl Display, after: impl Display) {
        let arrow = self.arrow_after_vector(object);
        if let Some(arrow) = arrow {
            self.replace_token(arrow, ".");
        }
        let operator = if arrow.is_some() { "" } else { "&" };
        self.wrap(object, format!("{before}{operator}("), format!("){after}"));
    }

    /// An expression for the alignment that the declarations give `object`, if it can be named.
    pub fn alignment_of(&self, object: Id<Expr>) -> Option<String> {
        let can_be_named = self.arrow_after_vector(object).is_none();
        can_be_named.then(|| format!("__alignof__({})", self.original(object)))
    }

    /// The `->` token, if `object` is the vector in `p->x`. The tree gives such a vector the tokens
    /// of `p`.
    fn arrow_after_vector(&self, object: Id<Expr>) -> Option<u32> {
        let Expr { ty, tokens, .. } = self.program.expr(object);
        let is_arrow = self.program.token_kind(tokens.end) == TokenKind::Arrow;
        (is_arrow && self.program.types.is_vector(ty)).then_some(tokens.end)
    }

    /// Call this after editing `body`. A `(` that an edit adds after a cast to a vector type would
    /// begin a vector literal, which binds more tightly than the operand's own operators and
    /// converts `true` to 1 instead of -1.
    pub fn parenthesize_vector_casts(&mut self, body: &Body) {
        let program = self.program;
        for Expr { kind, ty, .. } in body.expressions().map(|expr| program.expr(expr)) {
            if let ExprKind::Cast(operand) = kind
                && program.types.is_vector(ty)
                && !program.is_constant(operand)
            {
                self.wrap(operand, "__extension__ (", ")");
            }
        }
    }
}
