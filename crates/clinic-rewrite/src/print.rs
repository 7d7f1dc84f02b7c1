//! The preprocessed tokens as text, with the edits.

use std::cmp::Reverse;

use clinic_sema::tree::Tokens;
use clinic_syntax::{
    Expansion, InclusionId, Interner, Pragma, PragmaKind, Preprocessed, Token, TokenKind,
};

use crate::editor::Wrap;
use crate::{Editor, Located};

/// Prefixes of the macros whose values only the device's compiler knows. They are printed
/// unexpanded.
const DEVICE_MACROS: &[&str] = &[
    "CLK_",
    "NAN",
    "INFINITY",
    "HUGE_VAL",
    "FP_ILOGB",
    "ATOMIC_FLAG",
    "__OPENCL_",
    "__STDC_VERSION__",
    "__NV_CL_C_VERSION",
    "__DATE__",
    "__TIME",
];

impl Editor<'_> {
    /// Adds the unit to `text`. It includes no file, and uses no macro but the device's own.
    pub fn print(&self, text: &mut String) {
        self.print_spaced(text, |index| {
            let previous = index.checked_sub(1).map(|previous| self.program.token_kind(previous));
            match previous {
                Some(TokenKind::Semicolon | TokenKind::OpenBrace) => "\n",
                Some(_) => " ",
                None => "",
            }
            .into()
        });
    }

    /// The same with the caller's own white space, or directives, before each token. No edit adds a
    /// line, but a pragma does.
    pub fn print_spaced(&self, text: &mut String, space: impl FnMut(u32) -> String) {
        let all = Tokens { start: 0, end: self.program.source.tokens.len() as u32 };
        self.print_part(all, &self.wraps, text, space);
        text.push('\n');
    }

    /// Gives the text of `node` with its edits so far, and leaves `stand_in` in its place.
    pub fn take(&mut self, node: impl Located, stand_in: &str) -> String {
        let (tokens, mut text) = (node.tokens(self.program), String::new());
        let is_inside =
            |wrap: &mut Wrap| tokens.start <= wrap.tokens.start && wrap.tokens.end <= tokens.end;
        let inside: Vec<_> = self.wraps.extract_if(.., is_inside).collect();
        self.print_part(tokens, &inside, &mut text, |_| " ".into());
        self.replace(tokens, stand_in);
        text
    }

    fn print_part(
        &self,
        tokens: Tokens,
        wraps: &[Wrap],
        text: &mut String,
        mut space: impl FnMut(u32) -> String,
    ) {
        let (source, symbols) = (self.program.source, self.program.symbols);
        let mut inner_first: Vec<_> = wraps.iter().collect();
        inner_first.sort_by_key(|wrap| (wrap.tokens.end, Reverse(wrap.tokens.start)));
        let mut outer_first: Vec<_> = inner_first.iter().copied().rev().collect();
        outer_first.sort_by_key(|wrap| wrap.tokens.start);
        let mut openings = outer_first.into_iter().peekable();
        let mut closings = inner_first.into_iter().peekable();
        let is_earlier =
            |pragma: &Pragma| tokens.start > 0 && pragma.before <= tokens.start as usize;
        let mut pragmas = &source.pragmas[source.pragmas.partition_point(is_earlier)..];
        let mut open_macro: Option<(&Expansion, _)> = None;
        for index in tokens.indices() {
            let token = source.tokens[index as usize];
            text.push_str(&space(index));
            let count = pragmas.iter().take_while(|pragma| pragma.before <= index as usize).count();
            let here = pragmas.split_off(..count).unwrap_or_default();
            let print_pragmas = |text: &mut String, of_loops: bool| {
                let chosen = here.iter().filter(|pragma| match pragma.kind {
                    // Its `end` is not recorded, and what it declares needs no extension.
                    PragmaKind::DeclareExtension(_) => false,
                    kind => (kind == PragmaKind::Loop) == of_loops,
                });
                text.extend(chosen.map(|pragma| format!("\n#pragma {}\n", pragma.text)));
            };
            print_pragmas(text, false);
            while let Some(wrap) = openings.next_if(|wrap| wrap.tokens.start == index) {
                text.extend([&wrap.before, " "]);
            }
            print_pragmas(text, true);

            // One expansion may occur twice in a row. The second then starts again at its first
            // token.
            let within = device_macro(token, source, symbols);
            let continues = within.zip(open_macro).is_some_and(|(call, (open, first))| {
                std::ptr::eq(call, open) && token.loc != first
            });
            open_macro = if continues { open_macro } else { within.map(|call| (call, token.loc)) };
            text.push_str(match (self.replacements.get(&index), within) {
                (Some(replacement), _) => replacement,
                _ if continues => "",
                (_, Some(call)) => &symbols[call.name],
                _ => token.spelling(symbols),
            });
            while let Some(wrap) = closings.next_if(|wrap| wrap.tokens.end == index + 1) {
                text.extend([" ", &wrap.after]);
            }
        }
    }
}

/// The outermost use of one of [`DEVICE_MACROS`] that `token` came from.
fn device_macro<'a>(
    token: Token,
    source: &'a Preprocessed,
    symbols: &Interner,
) -> Option<&'a Expansion> {
    let map = &source.map;
    let mut found = None;
    let mut loc = token.loc;
    while loc.is_in_macro() && map.position(loc.into()).inclusion == InclusionId::PREDEFINED {
        let expansion = map.expansion(loc)?;
        let name = &symbols[expansion.name];
        found = DEVICE_MACROS.iter().any(|start| name.starts_with(start)).then_some(expansion);
        loc = expansion.call.first;
    }
    found
}

/// Printed text with one statement a line, indented by its braces. It is for people to read, and
/// not for a compiler: strings and directives get no special care.
pub fn indented(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace(" ;", ";");
    let text = text.replace(';', ";\n").replace('{', "{\n").replace('}', "\n}");
    let (mut result, mut depth) = (String::new(), 0_usize);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        depth = depth.saturating_sub(line.starts_with('}').into());
        result.extend(["    ".repeat(depth).as_str(), line, "\n"]);
        depth += usize::from(line.ends_with('{'));
    }
    result
}
