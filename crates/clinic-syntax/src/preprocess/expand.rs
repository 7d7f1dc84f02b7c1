//! Finds macro calls and rescans their results.
//!
//! A result is pushed onto the pending tokens, above a marker that lets the macro expand again.

use std::ops::Range;

use super::Preprocessor;
use super::macros::{Macro, MacroKind};
use crate::codes::{MACRO_CALL, UNTERMINATED};
use crate::token::Flags;
use crate::{Diagnostic, Loc, Span, Symbol, Token, TokenKind, counted, limits};

/// Where one argument lies in [`Preprocessor::arguments`].
pub(super) struct Argument {
    pub(super) written: Range<usize>,
    /// Known from the start if the argument names no macro.
    pub(super) expanded: Option<Range<usize>>,
    /// A variable argument that the call does not even have a comma for.
    pub(super) is_omitted: bool,
}

impl Preprocessor<'_> {
    /// The next token as written; [`TokenKind::End`] at the end of a file or of isolated tokens.
    #[inline(always)]
    pub(super) fn next_unexpanded(&mut self) -> Token {
        loop {
            match self.pending.pop() {
                Some(marker) if marker.kind == TokenKind::EndOfMacro => {
                    self.macros.set_expanding(marker.symbol, false)
                }
                Some(token) => return token,
                None if let Some(token) = self.text.peek() => {
                    self.text.next += 1;
                    return token;
                }
                None if self.advance() => {}
                None => return END,
            }
        }
    }

    #[inline(always)]
    pub(super) fn next_expanded(&mut self) -> Token {
        loop {
            let token = self.next_unexpanded();
            if self.macros.get(token.symbol).is_none() {
                return token;
            } else if let Some(unexpanded) = self.expand(token) {
                return unexpanded;
            }
        }
    }

    /// Makes `tokens` the whole input, up to an end that `read` must consume.
    pub(super) fn isolated<T>(&mut self, tokens: &[Token], read: impl FnOnce(&mut Self) -> T) -> T {
        self.pending.push(END);
        self.pending.extend(tokens.iter().rev());
        read(self)
    }

    /// `tokens` with their macros expanded.
    pub(super) fn expand_all(&mut self, tokens: &[Token]) -> Vec<Token> {
        let mut expanded = self.buffer();
        self.isolated(tokens, |this| this.expand_to_end(&mut expanded));
        expanded
    }

    fn expand_to_end(&mut self, expanded: &mut Vec<Token>) {
        loop {
            match self.next_expanded() {
                token if token.kind == TokenKind::End => return,
                token if expanded.len() > limits::TOKENS => self.refuse_expansion(token.loc),
                token => expanded.push(token),
            }
        }
    }

    /// Where the argument at `index` lies once its macros are expanded.
    pub(super) fn expanded_argument(&mut self, index: usize) -> Range<usize> {
        let Argument { written, expanded, .. } = &self.argument_bounds[index];
        if let Some(expanded) = expanded {
            return expanded.clone();
        }
        let written = written.clone();
        if self.depth == limits::NESTING {
            let message = format!("macro arguments are nested more than {} deep", limits::NESTING);
            self.refuse(self.arguments[written.start].loc, message);
        }
        if !self.spend(written.len(), self.arguments[written.start].loc) {
            return 0..0;
        }
        self.pending.push(END);
        self.pending.extend(self.arguments[written].iter().rev());
        let mut expanded = self.buffer();
        self.depth += 1;
        limits::with_stack(|| self.expand_to_end(&mut expanded));
        self.depth -= 1;
        let range = self.arguments.len()..self.arguments.len() + expanded.len();
        self.arguments.extend_from_slice(&expanded);
        self.recycle(expanded);
        self.argument_bounds[index].expanded = Some(range.clone());
        range
    }

    /// Replaces the call that `name` begins. Gives the name back if it begins none.
    #[inline(never)]
    fn expand(&mut self, mut name: Token) -> Option<Token> {
        if self.macros.is_expanding(name.symbol) {
            name.flags |= Flags::PAINTED;
        }
        let Some(definition) =
            self.macros.get(name.symbol).filter(|_| !name.flags.contains(Flags::PAINTED)).cloned()
        else {
            return Some(name);
        };
        match definition.kind {
            MacroKind::Dynamic(dynamic) => self.expand_dynamic(dynamic, name),
            // A predefined macro that expands to its own name is known to be defined, but its value
            // is not known.
            MacroKind::Object
                if matches!(definition.body[..], [only] if only.token.symbol == name.symbol)
                    && self.is_predefined(&definition) =>
            {
                return Some(name);
            }
            MacroKind::Object => self.push_expansion(&definition, name, name.loc, 0),
            MacroKind::Function { parameters, is_variadic } => {
                if !self.take_open_paren() {
                    return Some(name);
                }
                let (tokens, first) = (self.arguments.len(), self.argument_bounds.len());
                let separate = if is_variadic { parameters } else { usize::MAX };
                if let Some(close) = self.collect_arguments(name, separate) {
                    match self.fit_arguments(first, parameters, is_variadic) {
                        Ok(()) => self.push_expansion(&definition, name, close, first),
                        Err(given) => self.report_argument_count(&definition, name, close, given),
                    }
                }
                self.arguments.truncate(tokens);
                self.argument_bounds.truncate(first);
            }
        }
        None
    }

    /// Consumes a `(` if that comes next. A directive in between ends the search.
    pub(super) fn take_open_paren(&mut self) -> bool {
        let next = self.pending.iter().rev().find(|token| token.kind != TokenKind::EndOfMacro);
        let found = next
            .copied()
            .or(self.text.peek())
            .is_some_and(|token| token.kind == TokenKind::OpenParen);
        if found {
            self.next_unexpanded();
        }
        found
    }

    /// Reads up to `separate` arguments, of which the last takes any more, and returns the location
    /// of the closing parenthesis.
    pub(super) fn collect_arguments(&mut self, name: Token, separate: usize) -> Option<Loc> {
        let (mut start, mut count, mut open, mut names_macro) =
            (self.arguments.len(), 1, 0usize, false);
        loop {
            let mut token = self.next_unexpanded();
            match token.kind {
                TokenKind::End => {
                    let message =
                        format!("the call of the macro `{}` is never closed", self.text(name));
                    self.stop(
                        Diagnostic::error(UNTERMINATED, name.loc, message)
                            .help("add the missing `)`"),
                    );
                    return None;
                }
                TokenKind::OpenParen => open += 1,
                TokenKind::CloseParen if open > 0 => open -= 1,
                TokenKind::Comma if open > 0 || count == separate => {}
                TokenKind::Comma | TokenKind::CloseParen => {
                    let written = start..self.arguments.len();
                    let expanded = (!std::mem::take(&mut names_macro)).then(|| written.clone());
                    self.argument_bounds.push(Argument { written, expanded, is_omitted: false });
                    if token.kind == TokenKind::CloseParen {
                        return Some(token.loc);
                    }
                    (start, count) = (self.arguments.len(), count + 1);
                    continue;
                }
                _ if self.macros.is_expanding(token.symbol) => token.flags |= Flags::PAINTED,
                _ => names_macro |= self.macros.get(token.symbol).is_some(),
            }
            self.arguments.push(token);
        }
    }

    /// Gives each parameter an argument, or fails with the number of arguments given.
    fn fit_arguments(
        &mut self,
        first: usize,
        parameters: usize,
        is_variadic: bool,
    ) -> Result<(), usize> {
        match self.argument_bounds.len() - first {
            given if given == parameters => Ok(()),
            1 if parameters == 0 && self.argument_bounds[first].written.is_empty() => Ok(()),
            given if is_variadic && given + 1 == parameters => {
                self.argument_bounds.push(Argument {
                    written: 0..0,
                    expanded: Some(0..0),
                    is_omitted: true,
                });
                Ok(())
            }
            given => Err(given),
        }
    }

    #[cold]
    fn report_argument_count(&mut self, definition: &Macro, name: Token, close: Loc, given: usize) {
        let MacroKind::Function { parameters, is_variadic } = definition.kind else { return };
        let (at_least, needed) =
            if is_variadic { ("at least ", parameters - 1) } else { ("", parameters) };

        let message = format!(
            "the macro `{}` takes {at_least}{}, not {given}",
            self.text(name),
            counted(needed, "argument")
        );
        let call = Span { first: name.loc, last: close };
        self.report(
            Diagnostic::error(MACRO_CALL, call, message).related(definition.name, "defined here"),
        );
        self.pending.push(Token::new(TokenKind::Invalid, Symbol::EMPTY, name.loc));
    }

    fn push_expansion(&mut self, definition: &Macro, name: Token, end: Loc, first_argument: usize) {
        let call = Span { first: name.loc, last: end };
        let Some(distance) = self.output.map.expand(name.symbol, call, definition.span) else {
            return self.refuse_expansion(name.loc);
        };
        let marker = Token::new(TokenKind::EndOfMacro, name.symbol, name.loc);
        let length = if definition.is_plain {
            self.pending.push(marker);
            self.pending
                .extend(definition.body.iter().rev().map(|part| part.token.moved(distance)));
            definition.body.len()
        } else {
            let result = self.substitute(definition, distance, first_argument);
            self.pending.push(marker);
            self.pending.extend(result.iter().rev());
            let length = result.len();
            self.recycle(result);
            length
        };
        if let Some(first) = self.pending.last_mut() {
            first.flags.set(Flags::AFTER_SPACE, name.follows_space());
        }
        self.macros.set_expanding(name.symbol, true);
        // The record of a call is charged too, so that macros with empty bodies run out as well.
        self.spend(length + 4, name.loc);
    }

    /// Charges the handling of `tokens` to the budget. False if preprocessing has stopped.
    #[inline]
    pub(super) fn spend(&mut self, tokens: usize, at: Loc) -> bool {
        match self.budget.checked_sub(tokens) {
            Some(left) => self.budget = left,
            None => self.refuse_expansion(at),
        }
        self.check_size();
        if self.output.stopped {
            self.pending.clear();
        }
        !self.output.stopped
    }

    #[cold]
    pub(super) fn refuse_expansion(&mut self, at: Loc) {
        self.refuse(at, "this macro expands to more than Clinic's limit".to_owned());
    }
}

const END: Token =
    Token { kind: TokenKind::End, flags: Flags::empty(), symbol: Symbol::EMPTY, loc: Loc(0) };
