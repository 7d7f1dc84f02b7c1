//! Statements.

use clinic_syntax::{Keyword, TokenKind};

use super::{Parsed, Parser};
use crate::check::Attributes;
use crate::codes::SYNTAX;
use crate::tree::{Expr, Stmt, StmtKind};
use crate::{Id, List};

impl Parser<'_> {
    fn finish(&mut self, kind: StmtKind, start: u32) -> Id<Stmt> {
        let tokens = self.since(start);
        self.check.tree.statements.push(Stmt { kind, tokens })
    }

    /// Moves the statements from `first` on into the tree.
    fn take_statements(&mut self, first: usize) -> List<Id<Stmt>> {
        self.check.tree.statement_lists.extend(self.statements.drain(first..))
    }

    /// Statements in braces, in the current scope.
    pub(super) fn block(&mut self) -> Parsed<Id<Stmt>> {
        let (start, first) = (self.position, self.statements.len());
        self.expect(TokenKind::OpenBrace)?;
        while !self.at(TokenKind::CloseBrace) && !self.at(TokenKind::End) && !self.check.has_stopped
        {
            let statement = self.recovering(Self::block_item);
            self.statements.push(statement);
        }
        if !self.eat(TokenKind::CloseBrace) {
            self.syntax_error(
                self.check
                    .error(SYNTAX, start, "this `{` is never closed")
                    .help("add the missing `}`"),
            );
        }
        let items = self.take_statements(first);
        Ok(self.finish(StmtKind::Compound(items), start))
    }

    /// Reads a statement. After a syntax error, skips the rest of it.
    #[inline]
    fn recovering(&mut self, statement: impl FnOnce(&mut Self) -> Parsed<StmtKind>) -> Id<Stmt> {
        let (start, first) = (self.position, self.statements.len());
        self.statement_mark = self.check.mark();
        let kind = self.nested(statement).unwrap_or_else(|_| {
            self.statements.truncate(first);
            self.skip_statement(start);
            StmtKind::Empty
        });
        self.statement_mark = self.check.mark();
        self.finish(kind, start)
    }

    #[inline]
    fn block_item(&mut self) -> Parsed<StmtKind> {
        if self.keyword() == Some(Keyword::Extension) && self.at_type(1) {
            self.bump();
        }
        if self.at_declaration() && !self.at_label() && !self.at_statement_attribute() {
            self.declaration().map(StmtKind::Declaration)
        } else {
            self.statement()
        }
    }

    /// Whether attributes stand here that no declaration follows.
    fn at_statement_attribute(&self) -> bool {
        let mut ahead = 0;
        while self.peek(ahead).keyword() == Some(Keyword::Attribute) {
            let mut open = 0;
            ahead += 1;
            loop {
                match self.peek(ahead).kind {
                    TokenKind::OpenParen => open += 1,
                    TokenKind::CloseParen => open -= 1,
                    TokenKind::End | TokenKind::Semicolon => return false,
                    _ => {}
                }
                ahead += 1;
                if open <= 0 {
                    break;
                }
            }
        }
        ahead > 0 && !self.at_type(ahead)
    }

    /// The statement that an `if`, a loop or a `switch` controls.
    fn body(&mut self) -> Id<Stmt> {
        if self.at(TokenKind::CloseBrace) {
            self.expected("a statement");
            return self.finish(StmtKind::Empty, self.position);
        }
        self.recovering(Self::statement)
    }

    fn loop_body(&mut self) -> Id<Stmt> {
        self.check.body.iter_mut().for_each(|body| body.open_loops += 1);
        let body = self.body();
        self.check.body.iter_mut().for_each(|body| body.open_loops -= 1);
        body
    }

    fn statement(&mut self) -> Parsed<StmtKind> {
        let start = self.position;
        let kind = match self.keyword() {
            _ if self.at_label() => return self.labelled(),
            Some(Keyword::If) => return self.conditional_chain(),
            Some(Keyword::For) => return self.scoped(Self::for_loop),
            Some(Keyword::While) => {
                let condition = self.condition()?;
                return Ok(StmtKind::While { condition, body: self.loop_body() });
            }
            Some(Keyword::Switch) => {
                let value = self.header()?;
                let value = self.check.begin_switch(value);
                let body = self.body();
                self.check.end_switch();
                return Ok(StmtKind::Switch { value, body });
            }
            Some(Keyword::Attribute) => return self.attributed(),
            Some(Keyword::Do) => {
                self.bump();
                let body = self.loop_body();
                if self.keyword() != Some(Keyword::While) {
                    return Err(self.expected("`while`"));
                }
                StmtKind::DoWhile { body, condition: self.condition()? }
            }
            Some(keyword @ (Keyword::Break | Keyword::Continue)) => {
                self.bump();
                self.check.leave(start, keyword == Keyword::Break);
                if keyword == Keyword::Break { StmtKind::Break } else { StmtKind::Continue }
            }
            Some(Keyword::Goto) => {
                self.bump();
                let label = self.name("a label")?;
                self.check.jump(label);
                StmtKind::Goto(label.symbol)
            }
            Some(Keyword::Return) => {
                self.bump();
                let value = self.optional_expression(TokenKind::Semicolon)?;
                StmtKind::Return(self.check.return_value(start, value))
            }
            Some(Keyword::Asm) => self.assembly()?,
            Some(Keyword::Else) => {
                return Err(self.syntax_error(self.check.error(
                    SYNTAX,
                    start,
                    "this `else` follows no `if`",
                )));
            }
            _ if self.at(TokenKind::OpenBrace) => {
                let block = self.scoped(Self::block)?;
                return Ok(self.check.tree.statements[block].kind);
            }
            _ if self.at_type(0) => {
                let misplaced = self.check.error(SYNTAX, start, "a declaration cannot stand here");
                self.syntax_error(
                    misplaced.help("put it in braces, with the statements that use it"),
                );
                return self.declaration().map(StmtKind::Declaration);
            }
            _ => self
                .optional_expression(TokenKind::Semicolon)?
                .map_or(StmtKind::Empty, StmtKind::Expr),
        };
        self.semicolon().map(|()| kind)
    }

    #[inline]
    fn optional_expression(&mut self, end: TokenKind) -> Parsed<Option<Id<Expr>>> {
        if self.at(end) { Ok(None) } else { self.expression().map(Some) }
    }

    /// A keyword and its expression in parentheses. After a syntax error there, the body is still
    /// parsed.
    fn header(&mut self) -> Parsed<Id<Expr>> {
        self.bump();
        let open = self.position;
        self.parenthesised(Self::expression).or_else(|_| {
            self.skip_parentheses(open, false);
            Ok(self.check.mistake(open))
        })
    }

    fn condition(&mut self) -> Parsed<Id<Expr>> {
        self.header().map(|value| self.check.condition(value))
    }

    /// `if`, with any number of `else if`, which do not count as nesting.
    fn conditional_chain(&mut self) -> Parsed<StmtKind> {
        let mut arms = smallvec::SmallVec::<[_; 2]>::new();
        let mut otherwise = loop {
            arms.push((self.position, self.condition()?, self.body()));
            if !self.eat_keyword(Keyword::Else) {
                break None;
            } else if self.keyword() != Some(Keyword::If) {
                break Some(self.body());
            }
        };
        let (_, condition, then) = arms.remove(0);
        for (start, condition, then) in arms.into_iter().rev() {
            otherwise = Some(self.finish(StmtKind::If { condition, then, otherwise }, start));
        }
        Ok(StmtKind::If { condition, then, otherwise })
    }

    fn for_loop(&mut self) -> Parsed<StmtKind> {
        self.bump();
        let open = self.position;
        let clauses = self.parenthesised(|this| {
            let first = this.position;
            let start = if this.at_declaration() {
                StmtKind::Declaration(this.declaration()?)
            } else {
                let start = this.optional_expression(TokenKind::Semicolon)?;
                this.expect(TokenKind::Semicolon)?;
                start.map_or(StmtKind::Empty, StmtKind::Expr)
            };
            let start = this.finish(start, first);
            let condition = this
                .optional_expression(TokenKind::Semicolon)?
                .map(|value| this.check.condition(value));
            this.expect(TokenKind::Semicolon)?;
            Ok((start, condition, this.optional_expression(TokenKind::CloseParen)?))
        });
        let (start, condition, step) = clauses.unwrap_or_else(|_| {
            self.skip_parentheses(open, true);
            (self.finish(StmtKind::Empty, open), None, None)
        });
        Ok(StmtKind::For { start, condition, step, body: self.loop_body() })
    }

    #[inline]
    fn at_label(&self) -> bool {
        match self.token.keyword() {
            Some(keyword) => matches!(keyword, Keyword::Case | Keyword::Default),
            None => self.peek(1).kind == TokenKind::Colon && self.at(TokenKind::Identifier),
        }
    }

    fn labelled(&mut self) -> Parsed<StmtKind> {
        let first = self.statements.len();
        while self.at_label() {
            let (keyword, name) = (self.keyword(), self.bump_name());
            let kind = match keyword {
                Some(Keyword::Case) => {
                    let low = self.conditional()?;
                    let high = if self.eat(TokenKind::Ellipsis) {
                        Some(self.conditional()?)
                    } else {
                        None
                    };
                    self.check.case(name.token, low, high);
                    StmtKind::Case { low, high }
                }
                Some(_) => {
                    self.check.default_case(name.token);
                    StmtKind::Default
                }
                None => {
                    self.check.label(name);
                    StmtKind::Label(name.symbol)
                }
            };
            self.expect(TokenKind::Colon)?;
            let label = self.finish(kind, name.token);
            self.statements.push(label);
        }
        // Later releases of Clang take these from C23.
        let marked = match (self.at(TokenKind::CloseBrace), self.check.dialect) {
            (true, dialect) if dialect.is_clang(16..) => self.recovering(|_| Ok(StmtKind::Empty)),
            (false, dialect) if dialect.is_clang(18..) && self.at_type(0) => {
                self.recovering(Self::block_item)
            }
            _ => self.body(),
        };
        self.statements.push(marked);
        Ok(StmtKind::Labelled(self.take_statements(first)))
    }

    fn attributed(&mut self) -> Parsed<StmtKind> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        if let Some(token) = attributes.for_loop.filter(|_| {
            !matches!(self.keyword(), Some(Keyword::For | Keyword::While | Keyword::Do))
        }) {
            self.check.complain(SYNTAX, token, "this attribute must stand just before a loop");
        }
        self.statement()
    }

    /// GNU C's `asm`. Its text and constraints belong to one vendor, and are not looked into.
    fn assembly(&mut self) -> Parsed<StmtKind> {
        self.bump();
        while [Keyword::Volatile, Keyword::Inline, Keyword::Goto]
            .into_iter()
            .any(|keyword| self.eat_keyword(keyword))
        {}
        self.parenthesised(|this| {
            this.string()?;
            let (outputs, inputs) = (this.assembly_operands()?, this.assembly_operands()?);
            while this.eat(TokenKind::Colon) {
                while this.eat(TokenKind::String)
                    || this.eat(TokenKind::Identifier)
                    || this.eat(TokenKind::Comma)
                {}
            }
            for &output in &outputs {
                if this.check.types.element(this.check.type_of(output)).is_none() {
                    this.check.assignable(output);
                }
            }
            let lists = &mut this.check.tree.expression_lists;
            Ok(StmtKind::Asm { outputs: lists.extend(outputs), inputs: lists.extend(inputs) })
        })
    }

    fn assembly_operands(&mut self) -> Parsed<Vec<Id<Expr>>> {
        let mut operands = Vec::new();
        if !self.eat(TokenKind::Colon)
            || self.at(TokenKind::Colon)
            || self.at(TokenKind::CloseParen)
        {
            return Ok(operands);
        }
        loop {
            if self.eat(TokenKind::OpenBracket) {
                self.name("the name of an operand")?;
                self.expect(TokenKind::CloseBracket)?;
            }
            self.string()?;
            operands.push(self.parenthesised(Self::expression)?);
            if !self.eat(TokenKind::Comma) {
                return Ok(operands);
            }
        }
    }
}
