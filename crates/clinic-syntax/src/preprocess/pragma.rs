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
            ["pack", "(", ref operands @ .., ")"] => {
                let alignment = operands.last().and_then(|word| word.parse().ok());
                let action = operands.first().map(|word| word.to_string());
                PragmaKind::Pack(self.pack(action.as_deref(), alignment))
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

    /// Updates the stack of packings, whose top is the current one, and returns that.
    fn pack(&mut self, action: Option<&str>, alignment: Option<u32>) -> Option<u32> {
        let alignment = alignment.filter(|alignment| alignment.is_power_of_two());
        let current = self.saved_packing.pop().flatten();
        match action {
            Some("push") => self.saved_packing.extend([current, alignment.or(current)]),
            Some("pop") => {}
            _ => self.saved_packing.push(alignment),
        }
        self.saved_packing.last().copied().flatten()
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
