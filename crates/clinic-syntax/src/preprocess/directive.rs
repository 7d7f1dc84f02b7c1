//! Tells directives apart, and carries out the simple ones.

use super::{Preprocessor, span_of};
use crate::codes::{ERROR_DIRECTIVE, INVALID_DIRECTIVE};
use crate::location::Renumbering;
use crate::options::MacroOption;
use crate::{Diagnostic, Position, Span, Token, TokenKind, closest, literal};

const DIRECTIVES: &[&str] = &[
    "define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif", "pragma",
    "error", "line",
];

impl Preprocessor<'_> {
    /// Carries out the directive at `position`, whose tokens are `line`.
    pub(super) fn directive(&mut self, line: &mut Vec<Token>, position: Position) {
        self.remove_unusual_spaces(line);
        let [hash, name, ref rest @ ..] = line[..] else { return };
        let whole = Span { first: hash.loc, last: span_of(rest, name.loc).last };
        match self.text(name) {
            "define" => self.define(rest, name.loc),
            "undef" => self.undefine(rest, name.loc),
            "if" | "ifdef" | "ifndef" => self.open_conditional(name, rest),
            "elif" | "elifdef" | "elifndef" | "else" => self.continue_conditional(name, rest),
            "endif" => self.close_conditional(name),
            "include" | "include_next" | "import" => self.include(name, rest, position),
            "pragma" => self.pragma(rest, whole, position),
            "line" => {
                let operands = self.expand_all(rest);
                self.set_line(&operands, name, &position);
            }
            _ if name.kind == TokenKind::Number => self.set_line(&line[1..], name, &position),
            "error" => self.report(Diagnostic::error(
                ERROR_DIRECTIVE,
                whole,
                format!("#error {}", self.join(rest)),
            )),
            "warning" => self.report(Diagnostic::warning(
                ERROR_DIRECTIVE,
                whole,
                format!("#warning {}", self.join(rest)),
            )),
            "ident" | "sccs" => {}
            unknown => self.report(
                Diagnostic::error(
                    INVALID_DIRECTIVE,
                    name.loc,
                    format!("`#{unknown}` is not a preprocessor directive"),
                )
                .suggest(closest(unknown, DIRECTIVES.iter().copied())),
            ),
        }
    }

    fn set_line(&mut self, operands: &[Token], name: Token, position: &Position) {
        let number = operands.first().and_then(|&number| self.text(number).parse::<u32>().ok());
        let names_file = operands.get(1).is_none_or(|file| file.kind == TokenKind::String);
        let Some(number) = number.filter(|_| names_file) else {
            return self.report(Diagnostic::error(
                INVALID_DIRECTIVE,
                span_of(operands, name.loc),
                "`#line` takes a number and, optionally, a file name in quotes",
            ));
        };
        let bytes = operands.get(1).and_then(|&file| literal::units(self.text(file)).ok());
        let file = bytes.map(|it| {
            String::from_utf8_lossy(&Vec::from_iter(it.into_iter().map(|it| it as u8))).into()
        });
        let line = self.output.map[position.inclusion].source.line_at(position.range.end - 1) + 1;
        self.output.map.renumber(position.inclusion, Renumbering { line, number, file });
    }

    /// Carries out `-D`, `-U` and `-include`.
    pub(super) fn apply_options(&mut self) {
        for option in &self.options.macros {
            let (MacroOption::Define(word) | MacroOption::Undefine(word)) = option;
            let tokens = word.definition(&mut self.workspace.symbols);
            match option {
                MacroOption::Define(_) => self.define(&tokens, word.span().first),
                MacroOption::Undefine(_) => self.undefine(&tokens, word.span().first),
            }
        }
        for word in self.options.forced_includes.iter().map(|forced| &forced.path) {
            if let Some(inclusion) =
                self.open_header(&word.text, super::include::Search::Quoted, word.span())
            {
                self.read(inclusion);
            }
        }
    }
}
