//! Declarations, and the program as a series of them.

use clinic_syntax::{Keyword, TokenKind};
use smallvec::SmallVec;

use super::declarator::Naming;
use super::specifiers::Specifiers;
use super::{Parsed, Parser};
use crate::check::{Declaration, StorageClass};
use crate::codes::{STATIC_ASSERT, SYNTAX};
use crate::tree::Variable;
use crate::types::{Type, TypeKind};
use crate::{Destination, Id, List};

impl Parser<'_> {
    pub(super) fn program(&mut self) {
        while !self.at(TokenKind::End) && !self.check.has_stopped {
            let start = self.position;
            self.statement_mark = self.check.mark();
            self.check.is_muted = self.check.is_muted && !(self.at_type(0) && self.is_unindented());
            if self.external_declaration().is_err() {
                self.skip_statement(start);
                // What follows may be the rest of a function, which would only repeat the mistake.
                self.check.is_muted = true;
            }
        }
        self.check.is_muted = false;
    }

    fn external_declaration(&mut self) -> Parsed<()> {
        while self.eat_keyword(Keyword::Extension) {}
        if self.eat(TokenKind::Semicolon) {
            return Ok(());
        }
        if self.eat_keyword(Keyword::Asm) {
            self.parenthesised(Self::string)?;
            return self.semicolon();
        }
        let is_undeclared_function = self.at_name()
            && self.peek(1).kind == TokenKind::OpenParen
            && (self.at_type(2) || self.peek(2).kind == TokenKind::CloseParen);
        if !self.at_declaration() && !is_undeclared_function {
            let stray = self.check.error(
                SYNTAX,
                self.position,
                format!("expected a declaration, found `{}`", self.check.spelling(self.position)),
            );
            let note =
                "this is outside any function; is a `{` missing above, or is there a `}` too many?";
            return Err(self.syntax_error(stray.note(note)));
        }
        self.declaration().map(drop)
    }

    #[inline]
    pub(super) fn at_declaration(&self) -> bool {
        self.at(TokenKind::Identifier)
            && (self.at_type(0)
                || self.at_unknown_type(0)
                || self.token.keyword() == Some(Keyword::StaticAssert))
    }

    /// Returns the variables that it declares.
    pub(super) fn declaration(&mut self) -> Parsed<List<Id<Variable>>> {
        if self.keyword() == Some(Keyword::StaticAssert) {
            return self.static_assertion().map(|()| List::default());
        }
        let specifiers = self.specifiers()?;
        if std::mem::take(&mut self.lacks_semicolon) || self.eat(TokenKind::Semicolon) {
            return Ok(List::default());
        }
        let mut variables = SmallVec::<[_; 4]>::new();
        for index in 0.. {
            let declaration = self.declarator(&specifiers.base, Naming::Required)?;
            let is_function =
                matches!(self.check.types.kind(declaration.ty), TypeKind::Function(_));
            if declaration.is(StorageClass::Typedef) {
                self.check.declare_typedef(&declaration);
            } else if index == 0
                && declaration.parameters.is_some()
                && self.at(TokenKind::OpenBrace)
            {
                return self.function_definition(&declaration).map(|()| List::default());
            } else if is_function {
                self.check.declare_function(&declaration, false);
            } else {
                variables.push(self.variable(&specifiers, declaration)?);
            }
            if !self.eat(TokenKind::Comma) {
                break;
            }
        }
        self.semicolon()?;
        Ok(self.check.tree.variable_lists.extend(variables))
    }

    fn variable(
        &mut self,
        specifiers: &Specifiers,
        mut declaration: Declaration,
    ) -> Parsed<Id<Variable>> {
        let mut inferred = None;
        if specifiers.is_inferred {
            self.expect(TokenKind::Equal)?;
            let value = self.assignment()?;
            let value = self.check.operand(value);
            declaration.ty = value.ty.with(declaration.ty.qualifiers());
            inferred = Some(value.id);
        }
        let variable = self.check.declare_variable(&declaration);
        let initializer = match self.eat(TokenKind::Equal) {
            true => self
                .initializer(
                    self.check.tree.variables[variable].ty,
                    Destination::Variable(variable),
                )
                .map(Some),
            false => Ok(inferred),
        };
        match initializer {
            Ok(initializer)
                if self.at(TokenKind::Comma)
                    || self.at(TokenKind::Semicolon)
                    || initializer.is_some() =>
            {
                self.check.initialize(variable, initializer);
            }
            // After a syntax error an array's length, or a constant's value, is unknown.
            _ if self.check.types.element(declaration.ty).is_some()
                || declaration.ty.is_read_only() =>
            {
                self.check.tree.variables[variable].ty = Type::ERROR;
            }
            _ => {}
        }
        initializer.map(|_| variable)
    }

    fn function_definition(&mut self, declaration: &Declaration) -> Parsed<()> {
        self.check.is_muted = false;
        let is_nested = self.check.body.is_some();
        if is_nested && !std::mem::replace(&mut self.has_lost_brace, true) {
            let nested = self.check.error(
                SYNTAX,
                declaration.name,
                "a function cannot be defined inside another",
            );
            self.syntax_error(nested.help("is a `}` missing above?"));
        }
        // With a brace missing, scopes are wrong, and what follows from that is not worth reporting.
        self.check.is_muted = is_nested;
        let function = self.check.declare_function(declaration, true);
        let outer = self.check.begin_function(function);
        let body = self.block();
        self.check.end_body(outer, self.position);
        self.check.tree.functions[function].body = Some(body?);
        Ok(())
    }

    pub(super) fn static_assertion(&mut self) -> Parsed<()> {
        self.bump();
        let (condition, message) = self.parenthesised(|this| {
            let condition = this.conditional()?;
            let message = if this.eat(TokenKind::Comma) { Some(this.position) } else { None };
            message.map(|_| this.string()).transpose()?;
            Ok((condition, message))
        })?;
        if self.check.constant_integer(condition, "a static assertion") == Some(0) {
            let reason = message
                .map(|token| format!(": {}", self.check.spelling(token)))
                .unwrap_or_default();
            self.check.complain(STATIC_ASSERT, condition, format!("this assertion fails{reason}"));
        }
        self.semicolon()
    }
}
