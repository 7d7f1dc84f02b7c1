//! Text that is no token: it is named, and replaced by what was probably meant.

use super::Preprocessor;
use crate::codes::{STRAY_CHARACTER, UNTERMINATED};
use crate::{Diagnostic, Symbol, Token, TokenKind};

impl Preprocessor<'_> {
    #[cold]
    pub(super) fn emit_stray(&mut self, token: Token) {
        if let Some(meant) = self.report_stray(token) {
            self.output.tokens.push(meant);
        }
    }

    /// Unusual spaces matter in a directive even if nothing ever expands it.
    pub(super) fn remove_unusual_spaces(&mut self, line: &mut Vec<Token>) {
        let mut index = 0;
        while let Some(&token) = line.get(index) {
            if token.kind == TokenKind::Invalid && self.text(token).starts_with(char::is_whitespace)
            {
                self.report_stray(line.remove(index));
                if let Some(next) = line.get_mut(index) {
                    next.flags |= crate::token::Flags::AFTER_SPACE;
                }
            } else {
                index += 1;
            }
        }
    }

    /// Reports an invalid token, and returns the token that takes its place.
    pub(super) fn report_stray(&mut self, token: Token) -> Option<Token> {
        let text = self.text(token).trim_start_matches('L');
        let mistake = Token { symbol: Symbol::EMPTY, ..token };
        let Some(first) = text.chars().next() else { return Some(mistake) };
        let code_point = format!("U+{:04X}", u32::from(first));
        let error = |message: String| Diagnostic::error(STRAY_CHARACTER, token.loc, message);
        let (diagnostic, meant) = match first {
            '/' => {
                self.stop(
                    Diagnostic::error(UNTERMINATED, token.loc, "this comment is never closed")
                        .help("add the missing `*/`"),
                );
                return None;
            }
            '"' | '\'' => {
                let kind = if first == '"' { "string" } else { "character constant" };
                let unclosed = Diagnostic::error(
                    UNTERMINATED,
                    token.loc,
                    format!("this {kind} is not closed on its line"),
                );
                (unclosed.help(format!("add the missing `{first}`")), Some(mistake))
            }
            '“' | '”' | '„' | '‘' | '’' => {
                let plain = if matches!(first, '‘' | '’') { '\'' } else { '"' };
                let quote = error(format!(
                    "the typographic quote `{first}` ({code_point}) is not a quotation mark in OpenCL C"
                ));
                (quote.help(format!("type `{plain}` in its place")), Some(mistake))
            }
            '−' | '–' | '—' | '‐' => {
                let dash = error(format!(
                    "the typographic dash `{first}` ({code_point}) is not a minus sign in OpenCL C"
                ));
                (
                    dash.help("type `-` in its place"),
                    Some(Token { kind: TokenKind::Minus, ..mistake }),
                )
            }
            _ if first.is_whitespace() && !first.is_ascii() => {
                let name = if matches!(first, '\u{a0}' | '\u{202f}' | '\u{2007}') {
                    "no-break"
                } else {
                    "Unicode"
                };
                let message = format!(
                    "this is a {name} space ({code_point}), which not every compiler reads as a space"
                );
                (
                    Diagnostic::warning(STRAY_CHARACTER, token.loc, message)
                        .help("type an ordinary space in its place"),
                    None,
                )
            }
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}' => (
                error(format!("an invisible character ({code_point}) stands here"))
                    .help("delete it"),
                None,
            ),
            _ if first.is_control() => (
                error(format!("a control character ({code_point}) stands here")).help("delete it"),
                None,
            ),
            _ => (
                error(format!("`{first}` ({code_point}) has no meaning in OpenCL C")),
                Some(mistake),
            ),
        };
        self.report(diagnostic);
        meant
    }
}
