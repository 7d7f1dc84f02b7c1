//! Puts arguments into a macro's body, and carries out `#` and `##`.

use std::ops::Range;

use super::Preprocessor;
use super::macros::{Macro, MacroKind, Role};
use crate::codes::MACRO_CALL;
use crate::lexer::lex;
use crate::token::Flags;
use crate::{Diagnostic, Symbol, Token, TokenKind, limits};

impl Preprocessor<'_> {
    /// The body of `definition`, moved by `distance`, for the arguments from `first_argument` on.
    pub(super) fn substitute(
        &mut self,
        definition: &Macro,
        distance: u32,
        first_argument: usize,
    ) -> Vec<Token> {
        let variable = match definition.kind {
            MacroKind::Function { parameters, is_variadic: true } => Some(parameters - 1),
            _ => None,
        };
        let mut result = self.buffer();
        // Where the left operand of a `##` begins. It may be empty, and then nothing is pasted.
        let mut operand = 0;
        let mut parts = definition.body.iter();
        while let Some(part) = parts.next() {
            let token = part.token.moved(distance);
            let start = result.len();
            let written = |index: u16| {
                self.argument_bounds[first_argument + usize::from(index)].written.clone()
            };
            match part.role {
                Role::Copy => result.push(token),
                Role::Expanded(index) => {
                    let argument = self.expanded_argument(first_argument + usize::from(index));
                    self.append_argument(&mut result, argument, token);
                }
                Role::Unexpanded(index) => {
                    let argument = written(index);
                    let follows_comma =
                        result[operand..].last().is_some_and(|left| left.kind == TokenKind::Comma);
                    if part.is_pasted && follows_comma && Some(index.into()) == variable {
                        // GNU C: `, ## __VA_ARGS__` pastes nothing, and drops the comma if there
                        // are no variable arguments.
                        let is_omitted =
                            self.argument_bounds[first_argument + usize::from(index)].is_omitted;
                        result.truncate(
                            start - usize::from(is_omitted || (index == 0 && argument.is_empty())),
                        );
                        operand = result.len();
                        self.append_argument(&mut result, argument, token);
                        continue;
                    }
                    self.append_argument(&mut result, argument, token);
                }
                Role::Stringified(index) => result.push(self.stringify(written(index), token)),
                Role::Optional(length) => {
                    let is_absent = variable.is_none_or(|last| {
                        self.expanded_argument(first_argument + last).is_empty()
                    });
                    if is_absent && length > 0 {
                        parts.nth(length as usize - 1);
                    }
                }
            }
            if !part.is_pasted {
                operand = start;
            } else if operand < start && start < result.len() {
                let right = result.remove(start);
                result[start - 1] = self.paste(result[start - 1], right, token);
            }
        }
        result
    }

    #[inline]
    fn append_argument(
        &mut self,
        result: &mut Vec<Token>,
        argument: Range<usize>,
        parameter: Token,
    ) {
        if result.len() + argument.len() > limits::TOKENS {
            return self.refuse_expansion(parameter.loc);
        }
        let start = result.len();
        result.extend_from_slice(&self.arguments[argument]);
        if let Some(first) = result.get_mut(start) {
            first.flags.set(Flags::AFTER_SPACE, parameter.follows_space());
        }
    }

    fn stringify(&mut self, argument: Range<usize>, hash: Token) -> Token {
        let mut text = String::from('"');
        for &token in &self.arguments[argument] {
            if token.follows_space() && text.len() > 1 {
                text.push(' ');
            }
            let is_quoted = matches!(token.kind, TokenKind::String | TokenKind::Character);
            for character in self.text(token).chars() {
                if is_quoted && matches!(character, '"' | '\\') {
                    text.push('\\');
                }
                text.push(character);
            }
            if text.len() > limits::TOKEN_SIZE {
                break;
            }
        }
        text.push('"');
        Token { kind: TokenKind::String, symbol: self.intern_made(&text, hash), ..hash }
    }

    /// Joins two tokens. The result is located at `place`, in the macro's body.
    fn paste(&mut self, left: Token, right: Token, place: Token) -> Token {
        let text = [self.text(left), self.text(right)].concat();
        let symbol = self.intern_made(&text, place);
        let pasted = Token { flags: left.flags - Flags::PAINTED, loc: place.loc, symbol, ..left };
        if left.kind == TokenKind::Identifier && right.kind == TokenKind::Identifier {
            return pasted;
        }
        let mut tokens = self.buffer();
        lex(&text, 0, &mut self.workspace.symbols, &mut tokens);
        let (kind, symbol) = match tokens[..] {
            [token] if token.kind != TokenKind::Invalid => (token.kind, token.symbol),
            _ => {
                let (left, right) = (self.text(left), self.text(right));
                let message = format!("pasting `{left}` and `{right}` does not make one token");
                self.report(
                    Diagnostic::error(MACRO_CALL, place.loc, message)
                        .help("remove the `##` between them"),
                );
                (TokenKind::Invalid, Symbol::EMPTY)
            }
        };
        self.recycle(tokens);
        Token { kind, symbol, ..pasted }
    }

    fn intern_made(&mut self, text: &str, place: Token) -> Symbol {
        if text.len() > limits::TOKEN_SIZE {
            self.refuse_expansion(place.loc);
        }
        if self.spend(text.len(), place.loc) {
            self.workspace.symbols.intern(text)
        } else {
            Symbol::EMPTY
        }
    }
}
