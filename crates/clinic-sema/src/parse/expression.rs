//! Expressions.

use clinic_syntax::{Keyword, TokenKind};

use super::{Parsed, Parser};
use crate::Id;
use crate::check::Callee;
use crate::dialect::BLOCKS;
use crate::tree::{Expr, ExprKind, Tokens};
use crate::types::{Space, Type};

impl Parser<'_> {
    #[inline]
    pub(super) fn expression(&mut self) -> Parsed<Id<Expr>> {
        let mut left = self.assignment()?;
        while self.eat(TokenKind::Comma) {
            let right = self.assignment()?;
            left = self.check.comma(left, right);
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Parsed<Id<Expr>> {
        use TokenKind as T;
        let object = self.conditional()?;
        let operator = match self.token.kind {
            T::Equal => None,
            T::PlusEqual => Some(T::Plus),
            T::MinusEqual => Some(T::Minus),
            T::StarEqual => Some(T::Star),
            T::SlashEqual => Some(T::Slash),
            T::PercentEqual => Some(T::Percent),
            T::AmpEqual => Some(T::Amp),
            T::PipeEqual => Some(T::Pipe),
            T::CaretEqual => Some(T::Caret),
            T::ShiftLeftEqual => Some(T::ShiftLeft),
            T::ShiftRightEqual => Some(T::ShiftRight),
            _ => return Ok(object),
        };
        self.bump();
        let value = self.nested(Self::assignment)?;
        Ok(self.check.assign(operator, object, value))
    }

    #[inline]
    pub(super) fn conditional(&mut self) -> Parsed<Id<Expr>> {
        let first = self.unary()?;
        let condition =
            if self.token.kind.precedence() > 0 { self.operations(first, 1)? } else { first };
        if self.eat(TokenKind::Question) {
            self.nested(|this| this.branches(condition))
        } else {
            Ok(condition)
        }
    }

    fn branches(&mut self, condition: Id<Expr>) -> Parsed<Id<Expr>> {
        // GNU C's `a ?: b` gives the condition itself.
        let then = if self.at(TokenKind::Colon) { condition } else { self.expression()? };
        self.expect(TokenKind::Colon)?;
        let otherwise = self.conditional()?;
        Ok(self.check.conditional(condition, then, otherwise))
    }

    /// Applies to `left` the binary operators that bind at least as tightly as `loosest`.
    fn operations(&mut self, mut left: Id<Expr>, loosest: u8) -> Parsed<Id<Expr>> {
        while self.token.kind.precedence() >= loosest {
            let operator = self.token.kind;
            self.bump();
            let mut right = self.unary()?;
            if self.token.kind.precedence() > operator.precedence() {
                right = self.operations(right, operator.precedence() + 1)?;
            }
            left = self.check.binary(operator, left, right);
        }
        Ok(left)
    }

    pub(super) fn unary(&mut self) -> Parsed<Id<Expr>> {
        let primary = match self.token.kind {
            TokenKind::Identifier => match self.keyword() {
                None => self.named()?,
                Some(keyword) => self.keyword_expression(keyword)?,
            },
            TokenKind::Number => {
                let spelling = self.token.symbol;
                let token = self.bump();
                self.check.number(spelling, token)
            }
            TokenKind::OpenParen => self.nested(Self::after_open_paren)?,
            _ => self.prefixed_or_literal()?,
        };
        match self.token.kind {
            TokenKind::OpenBracket
            | TokenKind::OpenParen
            | TokenKind::Dot
            | TokenKind::Arrow
            | TokenKind::PlusPlus
            | TokenKind::MinusMinus => self.postfix(primary),
            _ => Ok(primary),
        }
    }

    #[inline]
    fn named(&mut self) -> Parsed<Id<Expr>> {
        let name = self.bump_name();
        match if self.at(TokenKind::OpenParen) { self.check.callee(name) } else { None } {
            Some(callee) => self.call(callee, name.token),
            None => Ok(self.check.name(name)),
        }
    }

    #[inline(never)]
    fn prefixed_or_literal(&mut self) -> Parsed<Id<Expr>> {
        use TokenKind as T;
        let (operator, start) = (self.token.kind, self.position);
        match operator {
            T::Plus
            | T::Minus
            | T::Tilde
            | T::Bang
            | T::Star
            | T::Amp
            | T::PlusPlus
            | T::MinusMinus => self.bump(),
            T::Character => {
                self.bump();
                return Ok(self.check.character(start));
            }
            T::String => return self.string(),
            T::Invalid => {
                self.bump();
                return Ok(self.check.mistake(start));
            }
            T::Caret if self.check.dialect.has(BLOCKS) => return self.nested(Self::block_literal),
            _ => return Err(self.expected("a value")),
        };
        let operand = self.nested(Self::unary)?;
        let tokens = self.since(start);
        Ok(match operator {
            T::Star => self.check.dereference(operand, tokens),
            T::Amp => self.check.address_of(operand, tokens),
            T::PlusPlus | T::MinusMinus => self.check.step(operator, true, operand, tokens),
            _ => self.check.unary(operator, operand, tokens),
        })
    }

    pub(super) fn string(&mut self) -> Parsed<Id<Expr>> {
        let start = self.position;
        while self.eat(TokenKind::String) {}
        if self.position == start {
            Err(self.expected("a string"))
        } else {
            Ok(self.check.string(self.since(start)))
        }
    }

    /// Anything that begins with `(`.
    fn after_open_paren(&mut self) -> Parsed<Id<Expr>> {
        let start = self.bump();
        if self.at(TokenKind::Identifier) && (self.at_type(0) || self.at_unknown_cast()) {
            return self.cast(start);
        } else if self.at(TokenKind::OpenBrace) {
            return self.statement_expression(start);
        } else if let Some(callee) = self.parenthesised_callee() {
            return self.call(callee, start);
        }
        let inner = self.expression()?;
        self.expect(TokenKind::CloseParen)?;
        self.check.tree.expressions[inner].tokens = self.since(start);
        Ok(inner)
    }

    /// `(name *)`, or `(name)` before an operand, where the name is declared nowhere.
    #[inline]
    fn at_unknown_cast(&mut self) -> bool {
        use TokenKind::{CloseParen, Identifier, Number, Star};
        if self.check.names.get(self.token.symbol).is_some() || self.token.keyword().is_some() {
            return false;
        }
        matches!(
            (self.peek(1).kind, self.peek(2).kind),
            (Star, CloseParen | Star) | (CloseParen, Identifier | Number)
        )
    }

    /// `(name)(...)`, the way to call a function past a macro of the same name.
    #[inline]
    fn parenthesised_callee(&mut self) -> Option<Callee> {
        if self.peek(1).kind != TokenKind::CloseParen
            || self.peek(2).kind != TokenKind::OpenParen
            || !self.at_name()
        {
            return None;
        }
        let callee = self
            .check
            .callee(crate::tree::Name { symbol: self.token.symbol, token: self.position })?;
        // Clang takes any other function in parentheses for its address.
        if matches!(callee, Callee::Function(_, function) if !self.check.tree.functions[function].is_overloadable)
        {
            return None;
        }
        self.seek(self.position + 2);
        Some(callee)
    }

    /// A cast, a compound literal or a vector literal, after its `(` at `start`.
    #[inline(never)]
    fn cast(&mut self, start: u32) -> Parsed<Id<Expr>> {
        let ty = if self.at_type(0) || self.at_unknown_type(0) {
            self.type_name()?
        } else {
            let name = self.bump_name();
            self.check.unknown_type(name);
            Type::ERROR
        };
        self.expect(TokenKind::CloseParen)?;
        if self.at(TokenKind::OpenBrace) {
            return self.compound_literal(ty, start);
        }
        let opens_list = self.at(TokenKind::OpenParen)
            && !self.at_type(1)
            && self.peek(1).kind != TokenKind::OpenBrace;
        if opens_list && self.check.types.is_vector(ty) {
            return self.vector_literal(ty, start);
        }
        let value = self.unary()?;
        Ok(self.check.cast(ty, value, self.since(start)))
    }

    fn vector_literal(&mut self, ty: Type, start: u32) -> Parsed<Id<Expr>> {
        self.list(|this, parts| {
            this.check.vector_literal(
                ty,
                &this.expressions[parts..],
                Tokens { start, end: this.position },
            )
        })
    }

    fn compound_literal(&mut self, ty: Type, start: u32) -> Parsed<Id<Expr>> {
        let values = self.braced_list(ty)?;
        let ty = self.check.type_of(values).with(ty.qualifiers()).or_in(Space::Private);
        Ok(self.check.node(ExprKind::CompoundLiteral(values), ty, self.since(start)))
    }

    /// Reads values in parentheses onto `expressions`, and tells `finish` where they begin.
    fn list(&mut self, finish: impl FnOnce(&mut Self, usize) -> Id<Expr>) -> Parsed<Id<Expr>> {
        let first = self.expressions.len();
        let read = self.parenthesised(|this| {
            while !(this.expressions.len() == first && this.at(TokenKind::CloseParen)) {
                let value = this.assignment()?;
                this.expressions.push(value);
                if !this.eat(TokenKind::Comma) {
                    break;
                }
            }
            Ok(())
        });
        let whole = read.map(|()| finish(self, first));
        self.expressions.truncate(first);
        whole
    }

    #[inline(never)]
    fn call(&mut self, callee: Callee, start: u32) -> Parsed<Id<Expr>> {
        self.list(|this, arguments| {
            this.check.call(
                callee,
                &this.expressions[arguments..],
                Tokens { start, end: this.position },
            )
        })
    }

    pub(super) fn postfix(&mut self, mut expr: Id<Expr>) -> Parsed<Id<Expr>> {
        let start = self.check.tree.expressions[expr].tokens.start;
        loop {
            let operator = self.token.kind;
            expr = match operator {
                TokenKind::OpenBracket => {
                    self.bump();
                    let index = self.nested(Self::expression)?;
                    self.expect(TokenKind::CloseBracket)?;
                    self.check.index(expr, index, self.since(start))
                }
                TokenKind::OpenParen => self.call(Callee::Value(expr), start)?,
                TokenKind::Dot | TokenKind::Arrow => {
                    self.bump();
                    let is_name = self.at_name()
                        || (self.has_misused_keyword && self.at(TokenKind::Identifier));
                    let name = if is_name {
                        self.bump_name()
                    } else {
                        return Err(self.expected("the name of a member"));
                    };
                    self.check.member(expr, operator == TokenKind::Arrow, name)
                }
                TokenKind::PlusPlus | TokenKind::MinusMinus => {
                    self.bump();
                    self.check.step(operator, false, expr, self.since(start))
                }
                _ => return Ok(expr),
            };
        }
    }

    /// `sizeof`, `_Alignof` or `vec_step`, after the word at `start`.
    pub(super) fn measure(&mut self, question: Keyword, start: u32) -> Parsed<Id<Expr>> {
        let open = self.position;
        let operand = if self.at(TokenKind::OpenParen) && self.at_type(1) {
            let (ty, alignment) = self.parenthesised(Self::aligned_type_name)?;
            let literal = match self.token.kind {
                TokenKind::OpenBrace => self.compound_literal(ty, open)?,
                TokenKind::OpenParen if self.check.types.is_vector(ty) => {
                    self.vector_literal(ty, open)?
                }
                _ if let (Keyword::Alignof, Some(alignment)) = (question, alignment) => {
                    return Ok(self.check.size_constant(alignment.into(), self.since(start)));
                }
                _ => return Ok(self.check.measure(question, ty, self.since(start))),
            };
            self.postfix(literal)?
        } else {
            self.unary()?
        };
        Ok(self.check.measure(question, self.check.type_of(operand), self.since(start)))
    }
}
