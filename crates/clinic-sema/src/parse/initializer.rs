//! Initializers, and lists in braces with their designators.

use clinic_syntax::TokenKind;

use super::{Parsed, Parser};
use crate::check::Cursor;
use crate::tree::{Expr, Tokens};
use crate::types::Type;
use crate::{Destination, Id};

impl Parser<'_> {
    pub(super) fn initializer(&mut self, ty: Type, destination: Destination) -> Parsed<Id<Expr>> {
        if self.at(TokenKind::OpenBrace) {
            return self.braced_list(ty);
        }
        let value = self.assignment()?;
        Ok(self.check.initial_value(value, ty, destination))
    }

    pub(super) fn braced_list(&mut self, ty: Type) -> Parsed<Id<Expr>> {
        let (start, first) = (self.bump(), self.expressions.len());
        let mut cursor = Cursor::new(ty);
        let read = self.nested(|this| {
            while !this.at(TokenKind::CloseBrace) {
                let value = if this.check.types.is_vector(ty) {
                    this.component(ty)?
                } else {
                    this.list_item(&mut cursor)?
                };
                this.expressions.push(value);
                if !this.eat(TokenKind::Comma) && !this.at(TokenKind::CloseBrace) {
                    return Err(this.expected("`,` or `}`"));
                }
            }
            this.expect(TokenKind::CloseBrace)
        });
        let list = read.map(|()| {
            self.check.end_initializer(
                &cursor,
                &self.expressions[first..],
                Tokens { start, end: self.position },
            )
        });
        self.expressions.truncate(first);
        list
    }

    /// The parts of a vector are counted and converted together, at the closing brace.
    fn component(&mut self, vector: Type) -> Parsed<Id<Expr>> {
        match self.check.types.lanes(vector) {
            Some((element, _)) if self.at(TokenKind::OpenBrace) => {
                self.braced_list(Type::scalar(element))
            }
            _ => self.assignment(),
        }
    }

    fn list_item(&mut self, cursor: &mut Cursor) -> Parsed<Id<Expr>> {
        self.designators(cursor)?;
        if !self.at(TokenKind::OpenBrace) {
            let value = self.assignment()?;
            return Ok(self.check.place_value(cursor, value));
        }
        let part = self.check.current_part(cursor, self.position);
        self.check.advance(cursor);
        self.braced_list(part)
    }

    fn designators(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let start = self.position;
        // GNU C's older `name: value`.
        if self.at(TokenKind::Identifier) && self.peek(1).kind == TokenKind::Colon {
            let name = self.bump_name();
            self.check.designate_member(cursor, true, name);
            return self.expect(TokenKind::Colon);
        }
        loop {
            let is_first = self.position == start;
            if self.eat(TokenKind::Dot) {
                let name = self.name("the name of a member")?;
                self.check.designate_member(cursor, is_first, name);
            } else if self.eat(TokenKind::OpenBracket) {
                let mut index = self.conditional()?;
                if self.eat(TokenKind::Ellipsis) {
                    self.check.constant_integer(index, "an index in an initializer");
                    index = self.conditional()?;
                }
                self.expect(TokenKind::CloseBracket)?;
                self.check.designate_element(cursor, is_first, index);
            } else {
                return if is_first { Ok(()) } else { self.expect(TokenKind::Equal) };
            }
        }
    }
}
