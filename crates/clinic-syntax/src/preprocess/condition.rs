//! The expression of an `#if`.

use super::{Preprocessor, Query, span_of};
use crate::codes::{INVALID_DIRECTIVE, INVALID_LITERAL, LIMIT};
use crate::literal::{self, Number};
use crate::{Diagnostic, Interner, Keyword, Loc, Symbol, Token, TokenKind, limits};

impl Preprocessor<'_> {
    pub(super) fn evaluate_condition(&mut self, operands: &[Token], directive: Loc) -> bool {
        let first_expansion = self.output.map.expansions().len();
        let first_header_test = self.output.header_tests.len();
        self.has_header_test_in_macro = false;
        let mut tokens = self.buffer();
        self.isolated(operands, |this| this.expand_condition(&mut tokens));
        for index in first_expansion..self.output.map.expansions().len() {
            self.ask(self.output.map.expansions()[index].name, Query::Value);
        }
        let end = tokens.last().map_or(directive, |last| last.loc);
        tokens.push(Token::new(TokenKind::End, Symbol::EMPTY, end));
        let value =
            Condition { tokens: &tokens, symbols: &self.workspace.symbols, depth: 0 }.evaluate();
        self.recycle(tokens);
        let holds = value.unwrap_or_else(|mistake| {
            self.report(*mistake);
            false
        });
        if self.has_header_test_in_macro {
            let condition = self.output.map.origin(span_of(operands, directive));
            self.output.header_tests.truncate(first_header_test);
            self.output.header_tests.push((condition, holds));
        }
        holds
    }

    /// Expands macros, and replaces each well-formed use of `defined` by its answer.
    fn expand_condition(&mut self, tokens: &mut Vec<Token>) {
        loop {
            let mut token = self.next_expanded();
            match token.kind {
                TokenKind::End => return,
                _ if tokens.len() > limits::TOKENS => self.refuse_expansion(token.loc),
                TokenKind::Identifier if token.symbol == Symbol::DEFINED => {
                    if let Some(name) = self.defined_operand() {
                        let symbol = if self.ask(name, Query::IsDefined) {
                            Symbol::ONE
                        } else {
                            Symbol::ZERO
                        };
                        token = Token::new(TokenKind::Number, symbol, token.loc);
                    }
                }
                TokenKind::Identifier => _ = self.ask(token.symbol, Query::Value),
                _ => {}
            }
            tokens.push(token);
        }
    }

    fn defined_operand(&mut self) -> Option<Symbol> {
        let is_parenthesised = self.take_open_paren();
        let name = self.take(TokenKind::Identifier)?;
        if is_parenthesised {
            self.take(TokenKind::CloseParen)?;
        }
        Some(name.symbol)
    }

    fn take(&mut self, kind: TokenKind) -> Option<Token> {
        let token = self.next_unexpanded();
        if token.kind != kind {
            self.pending.push(token);
        }
        (token.kind == kind).then_some(token)
    }
}

/// In OpenCL C the widest integer has 128 bits, and conditions are computed in it.
#[derive(Clone, Copy)]
struct Value {
    bits: i128,
    is_unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), is_unsigned: false }
    }
}

type Evaluated<T = Value> = Result<T, Box<Diagnostic>>;

struct Condition<'a> {
    tokens: &'a [Token],
    symbols: &'a Interner,
    depth: u32,
}

/// In the methods, `is_live` is false in an operand that `&&`, `||` or `?:` skips.
impl Condition<'_> {
    fn evaluate(mut self) -> Evaluated<bool> {
        let value = self.list(true)?;
        self.expect(TokenKind::End, "an operator")?;
        Ok(value.bits != 0)
    }

    fn next(&mut self) -> Token {
        let token = self.tokens[0];
        if token.kind != TokenKind::End {
            self.tokens = &self.tokens[1..];
        }
        token
    }

    fn expect(&mut self, kind: TokenKind, expected: &str) -> Evaluated<()> {
        let token = self.next();
        if token.kind == kind { Ok(()) } else { Err(self.unexpected(token, expected)) }
    }

    fn unexpected(&self, token: Token, expected: &str) -> Box<Diagnostic> {
        let found = match token.kind {
            TokenKind::End => "the end of the line".to_owned(),
            _ => format!("`{}`", token.spelling(self.symbols)),
        };
        let message = format!("expected {expected} in this condition, found {found}");
        Box::new(Diagnostic::error(INVALID_DIRECTIVE, token.loc, message))
    }

    fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Evaluated) -> Evaluated {
        if self.depth == limits::NESTING {
            let message = format!("this condition is nested more than {} deep", limits::NESTING);
            return Err(Box::new(Diagnostic::error(LIMIT, self.tokens[0].loc, message)));
        }
        self.depth += 1;
        let value = limits::with_stack(|| inner(self));
        self.depth -= 1;
        value
    }

    fn list(&mut self, is_live: bool) -> Evaluated {
        let mut value = self.choice(is_live)?;
        while self.tokens[0].kind == TokenKind::Comma {
            self.next();
            value = self.choice(is_live)?;
        }
        Ok(value)
    }

    fn choice(&mut self, is_live: bool) -> Evaluated {
        let condition = self.binary(1, is_live)?;
        if self.tokens[0].kind != TokenKind::Question {
            return Ok(condition);
        }
        self.next();
        let holds = condition.bits != 0;
        let then = self.nested(|this| this.list(is_live && holds))?;
        self.expect(TokenKind::Colon, "`:`")?;
        let otherwise = self.nested(|this| this.choice(is_live && !holds))?;
        Ok(Value {
            bits: if holds { then.bits } else { otherwise.bits },
            is_unsigned: then.is_unsigned || otherwise.is_unsigned,
        })
    }

    fn binary(&mut self, loosest: u8, is_live: bool) -> Evaluated {
        let mut left = self.unary(is_live)?;
        while self.tokens[0].kind.precedence() >= loosest {
            let operator = self.next();
            let is_skipped = match operator.kind {
                TokenKind::AmpAmp => left.bits == 0,
                TokenKind::PipePipe => left.bits != 0,
                _ => false,
            };
            let right = self.binary(operator.kind.precedence() + 1, is_live && !is_skipped)?;
            left = match apply(operator.kind, left, right) {
                Some(value) => value,
                None if !is_live => left,
                None => {
                    return Err(Box::new(Diagnostic::error(
                        INVALID_DIRECTIVE,
                        operator.loc,
                        "this condition divides by zero",
                    )));
                }
            };
        }
        Ok(left)
    }

    fn unary(&mut self, is_live: bool) -> Evaluated {
        let token = self.next();
        let text = token.spelling(self.symbols);
        let invalid = |message| Box::new(Diagnostic::error(INVALID_LITERAL, token.loc, message));
        match token.kind {
            TokenKind::Plus | TokenKind::Minus | TokenKind::Tilde | TokenKind::Bang => {
                let operand = self.nested(|this| this.unary(is_live))?;
                Ok(match token.kind {
                    TokenKind::Minus => Value { bits: operand.bits.wrapping_neg(), ..operand },
                    TokenKind::Tilde => Value { bits: !operand.bits, ..operand },
                    TokenKind::Bang => (operand.bits == 0).into(),
                    _ => operand,
                })
            }
            TokenKind::OpenParen => {
                let value = self.nested(|this| this.list(is_live))?;
                self.expect(TokenKind::CloseParen, "`)`")?;
                Ok(value)
            }
            TokenKind::Number => match literal::number(text).map_err(invalid)? {
                Number::Integer(integer) => {
                    Ok(Value { bits: integer.value as i128, is_unsigned: integer.is_unsigned })
                }
                Number::Float(..) => {
                    Err(invalid(format!("`#if` works on integers, and `{text}` is not one")))
                }
            },
            TokenKind::Character => Ok(Value {
                bits: literal::character(text).map_err(invalid)?.into(),
                is_unsigned: false,
            }),
            TokenKind::Identifier if token.symbol == Symbol::DEFINED => {
                Err(Box::new(Diagnostic::error(
                    INVALID_DIRECTIVE,
                    token.loc,
                    "`defined` takes the name of one macro",
                )))
            }
            TokenKind::Identifier if self.tokens[0].kind == TokenKind::OpenParen => {
                let message = format!("`{text}` is not a macro, so a condition cannot call it");
                Err(Box::new(Diagnostic::error(INVALID_DIRECTIVE, token.loc, message)))
            }
            TokenKind::Identifier => Ok((token.keyword() == Some(Keyword::True)).into()),
            _ => Err(self.unexpected(token, "a value")),
        }
    }
}

/// `None` for a division by zero.
fn apply(operator: TokenKind, left: Value, right: Value) -> Option<Value> {
    let (a, b) = (left.bits, right.bits);
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let order = if is_unsigned { (a as u128).cmp(&(b as u128)) } else { a.cmp(&b) };
    let distance = b.clamp(0, 127) as u32;
    let bits = match operator {
        TokenKind::PipePipe => return Some((a != 0 || b != 0).into()),
        TokenKind::AmpAmp => return Some((a != 0 && b != 0).into()),
        TokenKind::EqualEqual => return Some(order.is_eq().into()),
        TokenKind::BangEqual => return Some(order.is_ne().into()),
        TokenKind::Less => return Some(order.is_lt().into()),
        TokenKind::Greater => return Some(order.is_gt().into()),
        TokenKind::LessEqual => return Some(order.is_le().into()),
        TokenKind::GreaterEqual => return Some(order.is_ge().into()),
        TokenKind::ShiftLeft => return Some(Value { bits: a << distance, ..left }),
        TokenKind::ShiftRight if left.is_unsigned => {
            return Some(Value { bits: (a as u128 >> distance) as i128, ..left });
        }
        TokenKind::ShiftRight => return Some(Value { bits: a >> distance, ..left }),
        TokenKind::Slash | TokenKind::Percent if b == 0 => return None,
        TokenKind::Slash if is_unsigned => (a as u128 / b as u128) as i128,
        TokenKind::Percent if is_unsigned => (a as u128 % b as u128) as i128,
        TokenKind::Slash => a.wrapping_div(b),
        TokenKind::Percent => a.wrapping_rem(b),
        TokenKind::Star => a.wrapping_mul(b),
        TokenKind::Plus => a.wrapping_add(b),
        TokenKind::Minus => a.wrapping_sub(b),
        TokenKind::Amp => a & b,
        TokenKind::Caret => a ^ b,
        _ => a | b,
    };
    Some(Value { bits, is_unsigned })
}
