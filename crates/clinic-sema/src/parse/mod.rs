//! The grammar, by recursive descent. Meaning is left to the checker.

mod attribute;
mod declaration;
mod declarator;
mod expression;
mod extension;
mod initializer;
mod record;
mod recover;
mod specifiers;
mod statement;
mod words;

use clinic_syntax::{Keyword, PragmaKind, Symbol, Token, TokenKind, Version, limits};

use crate::Id;
use crate::check::{Checker, Entity};
use crate::target::Quirk;
use crate::tree::{Expr, Name, Stmt, Tokens};

pub(crate) fn program(check: Checker<'_>) -> Checker<'_> {
    let tokens = &check.source.tokens;
    let mut parser = Parser {
        check,
        tokens,
        position: 0,
        token: tokens[0],
        depth: 0,
        last_error: None,
        statement_mark: 0,
        statements: Vec::new(),
        expressions: Vec::new(),
        has_misused_keyword: false,
        has_lost_brace: false,
        lacks_semicolon: false,
    };
    parser.program();
    parser.check_loop_pragmas();
    parser.check
}

struct Parser<'a> {
    check: Checker<'a>,
    tokens: &'a [Token],
    position: u32,
    /// The token at `position`.
    token: Token,
    depth: u32,
    /// Where the latest syntax error was reported.
    last_error: Option<u32>,
    /// The problems from this one on are about the statement being read.
    statement_mark: usize,
    /// The items of the lists being read, innermost list last.
    statements: Vec<Id<Stmt>>,
    expressions: Vec<Id<Expr>>,
    /// A keyword has been declared as a name.
    has_misused_keyword: bool,
    /// A missing `}` has been reported.
    has_lost_brace: bool,
    /// The definition of a tag has just ended its declaration without a `;`.
    lacks_semicolon: bool,
}

/// A syntax error, which has been reported.
struct Reported;

type Parsed<T> = Result<T, Reported>;

impl Parser<'_> {
    #[inline]
    fn at(&self, kind: TokenKind) -> bool {
        self.token.kind == kind
    }

    #[inline]
    fn peek(&self, ahead: u32) -> Token {
        self.tokens[((self.position + ahead) as usize).min(self.tokens.len() - 1)]
    }

    #[inline]
    fn seek(&mut self, position: u32) {
        self.position = position.min(self.tokens.len() as u32 - 1);
        self.token = self.tokens[self.position as usize];
    }

    /// Moves past the current token, and returns its index.
    #[inline]
    fn bump(&mut self) -> u32 {
        let position = self.position;
        self.seek(position + 1);
        position
    }

    #[inline]
    fn eat(&mut self, kind: TokenKind) -> bool {
        let is_there = self.at(kind);
        if is_there {
            self.bump();
        }
        is_there
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        let is_there = self.keyword() == Some(keyword);
        if is_there {
            self.bump();
        }
        is_there
    }

    #[inline]
    fn expect(&mut self, kind: TokenKind) -> Parsed<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected_token(kind)) }
    }

    /// Reads `inner` between parentheses.
    fn parenthesised<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(TokenKind::OpenParen)?;
        let value = self.nested(inner)?;
        self.expect(TokenKind::CloseParen).map(|()| value)
    }

    /// The tokens from `start` to the last one read.
    #[inline]
    fn since(&self, start: u32) -> Tokens {
        Tokens { start, end: self.position }
    }

    #[inline]
    fn keyword(&self) -> Option<Keyword> {
        self.token.keyword().filter(|&keyword| self.is_reserved(keyword, 0))
    }

    /// Whether the word `ahead` tokens on acts as `keyword` there.
    #[inline]
    fn is_reserved(&self, keyword: Keyword, ahead: u32) -> bool {
        let next = || self.peek(ahead + 1);
        let meaning = || self.check.names.get(self.peek(ahead).symbol);
        match keyword {
            Keyword::Pipe if self.check.dialect.version < Version::Cl20 => false,
            // Clang leaves `asm` and `typeof` to the program, and other drivers do not.
            Keyword::Asm | Keyword::Typeof => {
                let is_plain = || !self.check.text(self.peek(ahead).symbol).starts_with('_');
                meaning().is_none()
                    && !(self.check.dialect.target.has(Quirk::NoGnuKeywords) && is_plain())
                    && (next().kind == TokenKind::OpenParen || next().keyword().is_some())
            }
            _ if !self.has_misused_keyword => true,
            _ => match meaning() {
                Some(Entity::Typedef { .. }) => false,
                other => other.is_none() || next().kind == TokenKind::Identifier,
            },
        }
    }

    #[inline]
    fn at_name(&self) -> bool {
        self.at(TokenKind::Identifier) && self.keyword().is_none()
    }

    #[inline]
    fn bump_name(&mut self) -> Name {
        let is_keyword = self.has_misused_keyword && self.token.keyword().is_some();
        let name = Name { symbol: self.token.symbol, token: self.bump() };
        if is_keyword {
            self.check.tree.keyword_names.push(name);
        }
        name
    }

    fn name(&mut self, expected: &str) -> Parsed<Name> {
        if self.at_name() || self.at_misused_keyword() {
            Ok(self.bump_name())
        } else {
            Err(self.expected(expected))
        }
    }

    /// Stands for a name that is left out here.
    fn no_name(&self) -> Name {
        Name { symbol: Symbol::EMPTY, token: self.position.saturating_sub(1) }
    }

    /// Reads something that may hold itself, within the limit on nesting.
    #[inline]
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        // Few enough levels to fit in the stack that each check guarantees.
        const LEVELS_PER_CHECK: u32 = 8;
        self.depth += 1;
        let value = if self.depth.is_multiple_of(LEVELS_PER_CHECK) {
            self.nested_on_fresh_stack(inner)
        } else {
            inner(self)
        };
        self.depth -= 1;
        value
    }

    #[inline(never)]
    fn nested_on_fresh_stack<T>(
        &mut self,
        inner: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        if self.depth > limits::NESTING {
            self.check.refuse(
                self.token.loc.into(),
                format!("this code is nested more than {} deep", limits::NESTING),
            );
            self.seek(u32::MAX);
            return Err(Reported);
        }
        limits::with_stack(|| inner(self))
    }

    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        self.check.open_scope();
        let value = inner(self);
        self.check.close_scope(self.position);
        value
    }

    fn check_loop_pragmas(&mut self) {
        for pragma in
            self.check.source.pragmas.iter().filter(|pragma| pragma.kind == PragmaKind::Loop)
        {
            let next = self.tokens[pragma.before];
            let is_loop = matches!(
                next.keyword(),
                Some(Keyword::For | Keyword::While | Keyword::Do | Keyword::Attribute)
            );
            if !is_loop && next.kind != TokenKind::Invalid && !self.check.source.stopped {
                let misplaced = clinic_syntax::Diagnostic::error(
                    crate::codes::SYNTAX,
                    pragma.span,
                    "this pragma must stand just before a loop",
                );
                self.check.report(misplaced.related(next.loc, "this is not a loop"));
            } else if self.check.dialect.is_clang(..19)
                && matches!(&*pragma.text, "unroll 0" | "unroll (0)")
            {
                let zero = clinic_syntax::Diagnostic::error(
                    crate::codes::SYNTAX,
                    pragma.span,
                    "this compiler cannot unroll 0 times",
                );
                self.check.report(zero.help("write `#pragma unroll 1`"));
            }
        }
    }
}
