//! `#pragma` and `_Pragma`. Unknown pragmas are recorded and have no effect, as C requires.

use super::{Directive, DirectiveKind, Pragma, PragmaKind, Preprocessor};
use crate::codes::INVALID_DIRECTIVE;
use crate::lexer::lex;
use crate::{Diagnostic, Loc, Position, Span, Token, TokenKind};

impl Preprocessor<'_> {
    pub(super) fn pragma_operator(&mut self, name: Token, operand: &[Token], end: Loc) {
        let span = Span { first: name.loc, last: end };
        let text = match operand {
            [string] if string.kind == TokenKind::String => {
                self.text(*string).trim_start_matches('L')
            }
            _ => {
                return self.report(Diagnostic::error(
                    INVALID_DIRECTIVE,
                    span,
                    "`_Pragma` takes one string",
                ));
            }
        };
        let text = text[1..text.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        let mut tokens = Vec::new();
        lex(&text, 0, &mut self.workspace.symbols, &mut tokens);
        for token in &mut tokens {
            token.loc = name.loc;
        }
        self.pragma(&tokens, span, self.output.map.origin(span));
    }

    pub(super) fn pragma(&mut self, tokens: &[Token], span: Span, position: Position) {
        let words: Vec<&str> = tokens.iter().map(|&token| self.text(token)).collect();
        let kind = match words[..] {
            ["OPENCL", "EXTENSION", _, ":", "begin", ..] => {
                PragmaKind::DeclareExtension(tokens[2].symbol)
            }
            ["OPENCL", "EXTENSION", _, ":", state @ ("enable" | "disable"), ..] => {
                PragmaKind::Extension { name: tokens[2].symbol, enable: state == "enable" }
            }
            ["OPENCL", "EXTENSION", _, ":", "end", ..] => return,
            ["OPENCL", "EXTENSION", ..] => {
                let malformed = Diagnostic::warning(
                    INVALID_DIRECTIVE,
                    span,
                    "compilers ignore this malformed pragma",
                );
                return self
                    .report(malformed.help("write `#pragma OPENCL EXTENSION name : enable`"));
            }
            // In a macro's argument the place of the pragma among the tokens is not known yet.
            ["unroll" | "nounroll", ..] | ["clang", "loop", ..]
                if self.argument_bounds.is_empty() =>
            {
                PragmaKind::Loop
            }
            ["pack", "(", .., ")"] => {
                let operands = self.expand_all(&tokens[2..tokens.len() - 1]);
                PragmaKind::Pack(self.pack(&operands))
            }
            [action @ ("push_macro" | "pop_macro"), "(", name, ")"] => {
                let (is_push, name) = (action == "push_macro", name.trim_matches('"').to_owned());
                return self.save_or_restore_macro(&name, is_push);
            }
            ["once"] => {
                let path = self.output.map[position.inclusion].source.path();
                self.read_once.insert(self.workspace.files.canonical(path));
                return self
                    .output
                    .directives
                    .push(Directive { kind: DirectiveKind::Once, position });
            }
            ["unroll" | "nounroll", ..] | ["clang", "loop", ..] => return,
            _ => PragmaKind::Other,
        };
        let text = match tokens {
            [_, _, ..] if kind == PragmaKind::Loop => {
                let expanded = self.expand_all(&tokens[1..]);
                format!("{} {}", self.text(tokens[0]), self.join(&expanded))
            }
            _ => self.join(tokens),
        };
        self.output.pragmas.push(Pragma { kind, text, span, before: self.output.tokens.len() });
    }

    /// Carries out `pack([push | pop] [, label] [, alignment])`, and returns the new packing.
    fn pack(&mut self, operands: &[Token]) -> Option<u32> {
        let alignment = operands.last().and_then(|&last| self.text(last).parse::<u32>().ok());
        let alignment = alignment.filter(|alignment| alignment.is_power_of_two());
        let label =
            operands.get(2).filter(|it| it.kind == TokenKind::Identifier).map(|it| it.symbol);
        match operands.first().map(|&action| self.text(action)) {
            Some("push") => self.saved_packings.push((label, self.packing)),
            Some("pop") => {
                let saved = &mut self.saved_packings;
                if let Some(index) = saved.iter().rposition(|it| label.is_none() || it.0 == label) {
                    self.packing = saved[index].1;
                    saved.truncate(index);
                }
            }
            Some("show") => {}
            _ => self.packing = None,
        }
        self.packing = alignment.or(self.packing);
        self.packing
    }

    fn save_or_restore_macro(&mut self, name: &str, is_push: bool) {
        let name = self.workspace.symbols.intern(name);
        let saved = self.saved_macros.entry(name).or_default();
        if is_push {
            saved.push(self.macros.get(name).cloned());
        } else if let Some(definition) = saved.pop() {
            self.macros.replace(name, definition);
        }
    }
}
