//! `struct`, `union` and `enum`.

use clinic_syntax::{Keyword, Symbol, TokenKind};

use super::declarator::Naming;
use super::{Parsed, Parser};
use crate::Id;
use crate::check::Attributes;
use crate::codes::{SYNTAX, UNSUPPORTED};
use crate::types::{Tag, TagKind, Type, TypeKind};

impl Parser<'_> {
    /// What follows the keyword.
    pub(super) fn tag(&mut self, kind: TagKind) -> Parsed<Type> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let name = if self.at(TokenKind::OpenBrace) || self.at(TokenKind::Colon) {
            self.no_name()
        } else {
            self.name("a name or `{`")?
        };
        let is_based = kind == TagKind::Enum
            && self.at(TokenKind::Colon)
            && self.at_type(1)
            && self.eat(TokenKind::Colon);
        let base = if is_based { Some(self.type_name()?) } else { None };
        let brace = self.position;
        if !self.eat(TokenKind::OpenBrace) {
            let tag = self.check.tag(kind, name, self.at(TokenKind::Semicolon));
            return Ok(self.check.type_of_tag(tag));
        }
        let tag = self.check.begin_definition(kind, name);
        let mut range = (0, 0);
        if kind == TagKind::Enum {
            self.enumerators(&mut range)
                .inspect_err(|_| self.check.end_enum(tag, base, range, false))?;
        } else {
            self.members(tag);
        }
        let end = self.position;
        let ending =
            self.expect(TokenKind::CloseBrace).and_then(|()| self.attributes(&mut attributes));
        match kind {
            TagKind::Enum => self.check.end_enum(tag, base, range, attributes.packing.is_packed),
            _ => self.check.end_record(tag, attributes.packing, brace),
        }
        ending?;
        // No specifier that could begin a new declaration makes sense after a definition.
        if self.at_type(0)
            && self.peek(1).kind == TokenKind::Identifier
            && self.keyword().is_none_or(|keyword| super::specifiers::qualifier(keyword).is_none())
        {
            let unended = self.check.error(
                SYNTAX,
                end,
                format!("expected `;` after this `{}`", kind.keyword()),
            );
            self.syntax_error(unended.help("add `;`"));
            self.lacks_semicolon = true;
        }
        Ok(self.check.type_of_tag(tag))
    }

    /// Widens `range` to hold every value.
    fn enumerators(&mut self, range: &mut (i128, i128)) -> Parsed<()> {
        let mut value = 0;
        loop {
            let name = self.name("the name of an enumerator")?;
            self.attributes(&mut Attributes::default())?;
            if self.eat(TokenKind::Equal) {
                let given = self.conditional()?;
                value = self
                    .check
                    .constant_integer(given, "the value of an enumerator")
                    .unwrap_or(value);
            }
            self.check.add_enumerator(name, value);
            *range = (range.0.min(value), range.1.max(value));
            value = value.wrapping_add(1);
            if !self.eat(TokenKind::Comma) || self.at(TokenKind::CloseBrace) {
                return Ok(());
            }
        }
    }

    fn members(&mut self, tag: Id<Tag>) {
        while !self.at(TokenKind::CloseBrace) && !self.at(TokenKind::End) {
            let start = self.position;
            self.statement_mark = self.check.mark();
            if self.member(tag).is_err() {
                self.check.types.tags[tag].is_damaged = true;
                self.skip_statement(start);
            }
        }
    }

    fn member(&mut self, tag: Id<Tag>) -> Parsed<()> {
        while self.eat_keyword(Keyword::Extension) {}
        if self.eat(TokenKind::Semicolon) {
            return Ok(());
        } else if self.keyword() == Some(Keyword::StaticAssert) {
            return self.static_assertion();
        } else if !self.at_type(0) && !self.at_unknown_type(0) {
            return Err(self.expected("the type of a member"));
        }
        let specifiers = self.specifiers()?;
        if std::mem::take(&mut self.lacks_semicolon) || self.eat(TokenKind::Semicolon) {
            if let TypeKind::Record(inner) = self.check.types.kind(specifiers.base.ty)
                && specifiers.has_tag
                && self.check.types.tags[inner].name.symbol == Symbol::EMPTY
            {
                self.check.add_field(tag, &specifiers.base);
            }
            return Ok(());
        }
        loop {
            let naming =
                if self.at(TokenKind::Colon) { Naming::Optional } else { Naming::Required };
            let mut field = self.declarator(&specifiers.base, naming)?;
            if self.at(TokenKind::Colon) {
                let colon = self.bump();
                self.conditional()?;
                self.attributes(&mut field.attributes)?;
                if !self.check.is_enabled("__cl_clang_bitfields", colon) {
                    let bits = self.check.error(
                        UNSUPPORTED,
                        self.since(colon),
                        "OpenCL C has no bit-fields",
                    );
                    self.check.report(bits.help("use a whole integer, with shifts and masks"));
                }
            }
            self.check.add_field(tag, &field);
            if !self.eat(TokenKind::Comma) {
                // Compilers let the last member go without its `;`.
                return if self.at(TokenKind::CloseBrace) { Ok(()) } else { self.semicolon() };
            }
        }
    }
}
