//! Reporting syntax errors, and finding a place to go on from.

use clinic_syntax::{Keyword, TokenKind};

use super::{Parsed, Parser, Reported};
use crate::codes::{RESERVED_WORD, SYNTAX};
use crate::{Cause, Problem};

impl Parser<'_> {
    /// Reports a syntax error, unless it is the consequence of a mistake that has been reported.
    #[cold]
    pub(super) fn syntax_error(&mut self, problem: impl Into<Problem>) -> Reported {
        if !self.is_consequence() {
            self.check.report(problem);
        }
        (self.last_error, self.statement_mark) = (Some(self.position), self.check.mark());
        Reported
    }

    fn is_consequence(&self) -> bool {
        self.last_error == Some(self.position)
            || self.at(TokenKind::Invalid)
            || self.tokens[self.position.saturating_sub(1) as usize].kind == TokenKind::Invalid
            || (self.at(TokenKind::End) && self.has_lost_brace)
    }

    /// Whether the current token stands in the first column, as only top-level declarations do.
    pub(super) fn is_unindented(&self) -> bool {
        let map = &self.check.source.map;
        let place = map.origin(self.token.loc.into());
        map[place.inclusion].source.text()[..place.range.start].ends_with('\n')
            && self.starts_line()
    }

    /// Whether the `;` here is a slip inside parentheses that close further along its line.
    fn is_inside_parentheses(&mut self) -> bool {
        let (semicolon, mut depth) = (self.bump(), 0);
        while depth >= 0 && !self.at(TokenKind::Semicolon) && !self.starts_line() {
            depth += i32::from(self.at(TokenKind::OpenParen))
                - i32::from(self.at(TokenKind::CloseParen));
            self.bump();
        }
        self.seek(semicolon);
        depth < 0
    }

    /// Text that does not parse has no meaning, so nothing else in its statement is reported.
    #[cold]
    pub(super) fn expected(&mut self, what: &str) -> Reported {
        if !self.is_consequence() {
            self.check.retract(self.statement_mark);
        }
        self.syntax_error(self.check.error(
            SYNTAX,
            self.position,
            format!("expected {what}, found {}", self.found()),
        ))
    }

    fn found(&self) -> String {
        match self.token.kind {
            TokenKind::End => "the end of the program".to_owned(),
            _ if self.keyword().is_some() => {
                format!("the keyword `{}`", self.check.spelling(self.position))
            }
            _ => format!("`{}`", self.check.spelling(self.position)),
        }
    }

    /// A token that is missing at the end of a line is reported there, not on the next line.
    #[cold]
    pub(super) fn expected_token(&mut self, kind: TokenKind) -> Reported {
        let token = kind.punctuation().unwrap_or_default();
        if !self.starts_line() {
            return self.expected(&format!("`{token}`"));
        }
        let previous = self.position - 1;
        let message = format!("expected `{token}` after `{}`", self.check.spelling(previous));
        self.syntax_error(
            self.check.error(SYNTAX, previous, message).help(format!("add `{token}`")),
        )
    }

    fn starts_line(&self) -> bool {
        let map = &self.check.source.map;
        let line = |index: u32, end: fn(&std::ops::Range<usize>) -> usize| {
            let place = map.origin(self.tokens[index as usize].loc.into());
            (place.inclusion, map[place.inclusion].source.line_at(end(&place.range)))
        };
        self.position > 0 && {
            let (previous, current) = (
                line(self.position - 1, |range| range.end),
                line(self.position, |range| range.start),
            );
            self.at(TokenKind::End) || previous.0 != current.0 || previous.1 < current.1
        }
    }

    /// Ends a statement or declaration. One that plainly lacks only its `;` is taken as complete.
    #[inline]
    pub(super) fn semicolon(&mut self) -> Parsed<()> {
        let Err(reported) = self.expect(TokenKind::Semicolon) else { return Ok(()) };
        let begins_next = self.at(TokenKind::CloseBrace)
            || (self.at(TokenKind::Identifier) && self.starts_line());
        if begins_next { Ok(()) } else { Err(reported) }
    }

    /// Reports a word of OpenCL C's own that stands where only a name makes sense.
    #[inline]
    pub(super) fn at_misused_keyword(&mut self) -> bool {
        use Keyword::{
            Constant, Generic, Global, Half, Kernel, Local, Pipe, Private, ReadOnly, ReadWrite,
            WriteOnly,
        };
        use TokenKind::{CloseBrace, CloseParen, Comma, Equal, OpenBracket, OpenParen, Semicolon};
        // `int local (*rows)[4]` has a qualifier before its parenthesis.
        let names_function = || {
            self.peek(1).kind == OpenParen && (self.at_type(2) || self.peek(2).kind == CloseParen)
        };
        let is_misused = matches!(
            self.keyword(),
            Some(
                Constant
                    | Generic
                    | Global
                    | Half
                    | Kernel
                    | Local
                    | Pipe
                    | Private
                    | ReadOnly
                    | ReadWrite
                    | WriteOnly
            )
        ) && (matches!(
            self.peek(1).kind,
            Equal | Semicolon | Comma | CloseParen | CloseBrace | OpenBracket
        ) || names_function())
            && !self.check.spelling(self.position).starts_with('_');
        if is_misused {
            self.has_misused_keyword = true;
            let message = format!(
                "`{}` is a keyword of OpenCL C, so it cannot be a name",
                self.check.spelling(self.position)
            );
            let reserved = self.check.error(RESERVED_WORD, self.position, message);
            let cause = Some(Cause::Keyword(self.token.symbol));
            self.syntax_error(Problem { diagnostic: reserved.help("choose another name"), cause });
        }
        is_misused
    }

    /// Skips the rest of the statement or declaration that began at `start`.
    #[cold]
    pub(super) fn skip_statement(&mut self, start: u32) {
        let error = self.position;
        self.seek(start);
        let mut braces = 0u32;
        // Whether the outermost open brace begins a body, rather than a list that something follows.
        let mut is_body = false;
        loop {
            let is_past_error = self.position >= error;
            match self.token.kind {
                TokenKind::End => return,
                TokenKind::CloseBrace if braces == 0 && is_past_error => break,
                TokenKind::OpenBrace => {
                    let previous = self.tokens[self.position.saturating_sub(1) as usize].kind;
                    is_body = if braces == 0 { previous == TokenKind::CloseParen } else { is_body };
                    braces += 1;
                }
                TokenKind::CloseBrace => braces = braces.saturating_sub(1),
                TokenKind::Identifier => _ = self.check.forgive(self.token.symbol),
                _ => {}
            }
            let ends_body = is_body
                && self.at(TokenKind::CloseBrace)
                && self.peek(1).keyword() != Some(Keyword::Else);
            let is_last = braces == 0
                && is_past_error
                && (ends_body || (self.at(TokenKind::Semicolon) && !self.is_inside_parentheses()));
            self.bump();
            if is_last {
                return;
            }
        }
        // A brace that closes nothing must not be met again and again.
        if self.position == start {
            self.bump();
        }
    }

    /// Skips the rest of the parentheses that open at `open`, or up to the body that follows them.
    #[cold]
    pub(super) fn skip_parentheses(&mut self, open: u32, holds_semicolons: bool) {
        let error = self.position;
        self.seek(open);
        let mut depth = 0;
        loop {
            let ends_statement =
                self.at(TokenKind::Semicolon) && !holds_semicolons && !self.is_inside_parentheses();
            match self.token.kind {
                TokenKind::End => return,
                TokenKind::OpenBrace | TokenKind::CloseBrace if self.position >= error => return,
                TokenKind::Semicolon if self.position >= error && ends_statement => return,
                TokenKind::OpenParen => depth += 1,
                TokenKind::CloseParen => depth -= 1,
                TokenKind::Identifier => _ = self.check.forgive(self.token.symbol),
                _ => {}
            }
            // A body does not begin with a binary operator, so one that follows belongs to the condition.
            let is_last = self.at(TokenKind::CloseParen)
                && depth <= 0
                && self.position >= error
                && self.peek(1).kind.precedence() == 0;
            self.bump();
            if is_last {
                return;
            }
        }
    }
}
