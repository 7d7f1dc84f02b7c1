//! Expressions that begin with a keyword, and those that GNU C and blocks add.

use clinic_syntax::{Keyword, TokenKind};

use super::{Parsed, Parser};
use crate::Id;
use crate::check::Body;
use crate::codes::{SYNTAX, TYPE_MISMATCH};
use crate::tree::{Expr, ExprKind, StmtKind};
use crate::types::Type;

impl Parser<'_> {
    #[inline(never)]
    pub(super) fn keyword_expression(&mut self, keyword: Keyword) -> Parsed<Id<Expr>> {
        let start = self.position;
        let after_word = |this: &mut Self, rest: &mut dyn FnMut(&mut Self) -> Parsed<Id<Expr>>| {
            this.bump();
            let expr = this.nested(rest)?;
            this.check.tree.expressions[expr].tokens = this.since(start);
            Ok(expr)
        };
        let mut with_operands = |rest: fn(&mut Self) -> Parsed<Id<Expr>>| {
            after_word(self, &mut |this| this.parenthesised(rest))
        };
        match keyword {
            Keyword::AsType => with_operands(|this| {
                this.value_and_type().map(|(value, ty)| {
                    this.check.reinterpret(value, ty, this.since(this.position - 1))
                })
            }),
            Keyword::ConvertVector => with_operands(|this| {
                this.value_and_type().map(|(value, ty)| {
                    this.check.convert_vector(value, ty, this.since(this.position - 1))
                })
            }),
            Keyword::Offsetof => with_operands(Self::offset),
            Keyword::ChooseExpr => with_operands(Self::constant_choice),
            Keyword::TypesCompatible => with_operands(Self::compatibility),
            Keyword::Selection => with_operands(Self::selection),
            Keyword::Sizeof | Keyword::Alignof | Keyword::VecStep => {
                after_word(self, &mut |this| this.measure(keyword, start))
            }
            Keyword::Extension => after_word(self, &mut Self::unary),
            Keyword::True | Keyword::False => after_word(self, &mut |this| {
                Ok(this.check.integer((keyword == Keyword::True).into(), Type::BOOL, start.into()))
            }),
            Keyword::FunctionName => {
                after_word(self, &mut |this| Ok(this.check.function_name(start)))
            }
            _ => Err(self.expected("a value")),
        }
    }

    fn value_and_type(&mut self) -> Parsed<(crate::check::Operand, Type)> {
        let value = self.assignment()?;
        self.expect(TokenKind::Comma)?;
        Ok((self.check.operand(value), self.type_name()?))
    }

    /// The operands of `__builtin_offsetof`.
    fn offset(&mut self) -> Parsed<Id<Expr>> {
        let start = self.position;
        let (mut ty, mut offset) = (self.type_name()?, 0i128);
        let mut separator = TokenKind::Comma;
        loop {
            if self.eat(std::mem::replace(&mut separator, TokenKind::Dot)) {
                let name = self.name("the name of a member")?;
                let member = self.check.find_member(ty, name);
                ty = member.map_or(Type::ERROR, |member| member.ty);
                offset = offset.wrapping_add(member.map_or(0, |member| member.offset).into());
            } else if let Some(element) =
                self.check.types.element(ty).filter(|_| self.at(TokenKind::OpenBracket))
            {
                self.bump();
                let index = self.expression()?;
                self.expect(TokenKind::CloseBracket)?;
                let size = self.check.types.layout(element).map_or(0, |layout| layout.size);
                ty = element;
                offset = offset.wrapping_add(
                    self.check
                        .constant_integer(index, "this index")
                        .unwrap_or(0)
                        .wrapping_mul(size.into()),
                );
            } else {
                return Ok(self.check.integer(
                    offset,
                    Type::scalar(self.check.dialect.size()),
                    self.since(start),
                ));
            }
        }
    }

    /// The operands of `__builtin_choose_expr`.
    fn constant_choice(&mut self) -> Parsed<Id<Expr>> {
        let condition = self.assignment()?;
        let mut branch = || self.expect(TokenKind::Comma).and_then(|()| self.assignment());
        let (then, otherwise) = (branch()?, branch()?);
        Ok(match self.check.constant_integer(condition, "this condition") {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.check.mistake(condition),
        })
    }

    /// The operands of `__builtin_types_compatible_p`.
    fn compatibility(&mut self) -> Parsed<Id<Expr>> {
        let start = self.position;
        let left = self.type_name()?.unqualified();
        self.expect(TokenKind::Comma)?;
        let right = self.type_name()?.unqualified();
        Ok(self.check.integer(
            self.check.types.are_compatible(left, right).into(),
            Type::INT,
            self.since(start),
        ))
    }

    /// The operands of `_Generic`.
    fn selection(&mut self) -> Parsed<Id<Expr>> {
        let value = self.assignment()?;
        let value = self.check.operand(value);
        let (mut chosen, mut default) = (None, None);
        while self.eat(TokenKind::Comma) {
            let ty =
                if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(TokenKind::Colon)?;
            let result = Some(self.assignment()?);
            match ty {
                Some(ty) if self.check.types.are_compatible(ty, value.ty) => chosen = result,
                Some(_) => {}
                None => default = result,
            }
        }
        Ok(chosen.or(default).filter(|_| !value.ty.is_error()).unwrap_or_else(|| {
            if !value.ty.is_error() {
                self.check.complain(
                    TYPE_MISMATCH,
                    value,
                    format!("this `_Generic` has no case for {}", self.check.show(value.ty)),
                );
            }
            self.check.mistake(value)
        }))
    }

    /// `({ ... })`, after its `(` at `start`.
    pub(super) fn statement_expression(&mut self, start: u32) -> Parsed<Id<Expr>> {
        if self.check.body.is_none() {
            return Err(self.syntax_error(self.check.error(
                SYNTAX,
                self.position,
                "statements cannot stand outside a function",
            )));
        }
        let body = self.scoped(Self::block)?;
        self.expect(TokenKind::CloseParen)?;
        let tree = &self.check.tree;
        let last = match tree.statements[body].kind {
            StmtKind::Compound(items) => {
                tree.statement_lists[items].last().map(|&last| tree.statements[last].kind)
            }
            _ => None,
        };
        let ty = match last {
            Some(StmtKind::Expr(value)) => self.check.operand(value).ty,
            _ if self.last_error > Some(start) => Type::ERROR,
            _ => Type::VOID,
        };
        Ok(self.check.node(ExprKind::Statements(body), ty, self.since(start)))
    }

    /// `^ result (parameters) { ... }`, where the result and the parameters may be left out.
    pub(super) fn block_literal(&mut self) -> Parsed<Id<Expr>> {
        let start = self.bump();
        let mut result = if self.at_type(0) { Some(self.specifiers()?.base.ty) } else { None };
        while let Some(pointee) = result.filter(|_| self.at(TokenKind::Star)) {
            let star = self.bump();
            result = Some(self.check.pointer_to(pointee, star));
        }
        let (parameters, is_variadic) =
            if self.at(TokenKind::OpenParen) { self.parameters()? } else { Default::default() };
        let name = crate::tree::Name { token: start, ..self.no_name() };
        let outer = self.check.begin_body(Body::new(name, result, false), parameters);
        let body = self.block();
        let result = self.check.end_body(outer, self.position);
        let function = self.check.function_of(result, parameters, is_variadic, start);
        let ty = self.check.block_of(function, start);
        Ok(self.check.node(ExprKind::Block { parameters, body: body? }, ty, self.since(start)))
    }
}
