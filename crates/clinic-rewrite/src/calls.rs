//! Edits to calls, and to the declarations of functions.

use std::fmt::Display;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Name, Tokens};
use clinic_sema::types::TypeKind;
use clinic_syntax::{Keyword, TokenKind};

use crate::Editor;

/// A call whose arguments are evaluated into variables, so that code can run before it is made.
pub struct SpilledCall<'a> {
    call: Id<Expr>,
    arguments: Vec<Id<Expr>>,
    pub name: &'a str,
    /// An expression without side effects for each argument.
    pub values: Vec<String>,
}

impl SpilledCall<'_> {
    /// The call as the program makes it.
    pub fn unchanged(&self) -> String {
        format!("{}({})", self.name, self.values.join(", "))
    }

    /// The call, with `value` for the argument at `index`.
    pub fn with(&self, index: usize, value: &str) -> String {
        let mut values: Vec<_> = self.values.iter().map(String::as_str).collect();
        values[index] = value;
        format!("{}({})", self.name, values.join(", "))
    }
}

impl<'a> Editor<'a> {
    /// Picks a variable for each argument of `call`. Nothing is edited until
    /// [`Self::replace_call`].
    pub fn spill(&mut self, call: Id<Expr>) -> SpilledCall<'a> {
        let program = self.program;
        let arguments: Vec<_> =
            program.operands(call).into_iter().map(|it| program.unconverted(it)).collect();
        let value = |&argument: &Id<Expr>| match self.is_image(argument) {
            true => self.original(argument),
            false => self.fresh_name("a"),
        };
        let values = arguments.iter().map(value).collect();
        let name = program.source.tokens[program.call_tokens(call).0 as usize];
        SpilledCall { call, arguments, name: name.spelling(program.symbols), values }
    }

    /// Turns a call that has arguments into a block, which evaluates them where they stand and
    /// then runs `statements`. The last of those gives the call's value.
    pub fn replace_call(&mut self, spilled: SpilledCall, statements: impl Display) {
        let (name, open, close) = self.program.call_tokens(spilled.call);
        // As many parentheses stand before the name as after it.
        let parentheses = open - name - 1;
        self.replace(Tokens { start: name - parentheses, end: open }, "");
        let (mut separator, mut lead) = (open, "({");
        for (&argument, value) in spilled.arguments.iter().zip(&spilled.values) {
            let Expr { ty, tokens, .. } = self.program.expr(argument);
            if self.is_image(argument) {
                self.replace(argument, "");
                self.replace_token(separator, format!("{lead} (void)(0"));
            } else {
                let declaration = self.declare(ty, value);
                self.replace_token(separator, format!("{lead} {declaration} = ("));
            }
            (separator, lead) = (tokens.end, ");");
        }
        self.replace_token(close, format!("); {statements} }})"));
    }

    /// No variable can hold an image.
    fn is_image(&self, argument: Id<Expr>) -> bool {
        matches!(self.program.types.kind(self.program.expr(argument).ty), TypeKind::Image(..))
    }

    /// Gives `call` further arguments, unless it has been given some.
    pub fn extend_arguments(&mut self, call: Id<Expr>, arguments: impl Display) {
        let (_, open, close) = self.program.call_tokens(call);
        if !self.replacements.contains_key(&close) {
            self.extend_list(open, arguments);
        }
    }

    /// Adds to the parameters in the declaration that has this `name`.
    pub fn extend_parameters(&mut self, name: Name, parameters: impl Display) {
        self.extend_list(self.program.next(name.token, TokenKind::OpenParen), parameters);
    }

    /// Removes these attributes, which take no arguments, wherever the unit has them.
    pub fn remove_attributes(&mut self, names: &[&str]) {
        let (program, tokens) = (self.program, &self.program.source.tokens);
        for (start, _) in
            (0..).zip(tokens).filter(|(_, it)| it.keyword() == Some(Keyword::Attribute))
        {
            let (mut index, end) = (start + 3, program.closer(start + 1));
            while index < end {
                let token = tokens[index as usize];
                if token.kind == TokenKind::OpenParen {
                    index = program.closer(index);
                } else if names.contains(&token.spelling(program.symbols).trim_matches('_')) {
                    self.replace_token(index, "");
                }
                index += 1;
            }
        }
    }

    fn extend_list(&mut self, open: u32, items: impl Display) {
        let (first, close) = (open + 1, self.program.closer(open));
        let is_void = close == first + 1
            && self.program.source.tokens[first as usize].keyword() == Some(Keyword::Void);
        if is_void {
            self.replace_token(first, "");
        }
        let comma = if is_void || close == first { "" } else { ", " };
        self.replace_token(close, format!("{comma}{items})"));
    }
}
