//! Text to tokens. The lexer reports nothing: it cannot know whether an `#if` will skip the text.

use std::ops::Range;

use memchr::{memchr, memmem};

use crate::token::Flags;
use crate::{Interner, Loc, Symbol, Token, TokenKind};

/// Appends the tokens of `text`, which begins at location `start`.
pub(crate) fn lex(text: &str, start: u32, symbols: &mut Interner, tokens: &mut Vec<Token>) {
    let Some(spliced) = Spliced::new(text) else {
        return lex_spliced(text, start, symbols, tokens);
    };
    let first = tokens.len();
    lex_spliced(&spliced.text, 0, symbols, tokens);
    for token in &mut tokens[first..] {
        token.loc = Loc(start + spliced.original_offset(token.loc.0 as usize) as u32);
    }
}

fn lex_spliced(text: &str, start: u32, symbols: &mut Interner, tokens: &mut Vec<Token>) {
    let mut end = 0;
    while let Some((kind, range)) = next_token(text, end) {
        let flags = if range.start > end || end == 0 { Flags::AFTER_SPACE } else { Flags::empty() };
        let loc = Loc(start + range.start as u32);
        end = range.end;
        let symbol = match kind {
            TokenKind::Identifier
            | TokenKind::Number
            | TokenKind::Character
            | TokenKind::String => symbols.intern_token(text, range),
            TokenKind::Invalid if text[range.clone()].starts_with("/*") => symbols.intern("/*"),
            TokenKind::Invalid => symbols.intern(&text[range]),
            _ => Symbol::EMPTY,
        };
        tokens.push(Token { kind, flags, symbol, loc });
    }
}

/// The length of the token at the start of `text`.
pub(crate) fn token_length(text: &str) -> usize {
    let length = |text| next_token(text, 0).map_or(0, |(_, range)| range.end);
    let end = length(text);
    if splice_length(&text.as_bytes()[end..]).is_none() && !text[..end].contains('\\') {
        return end;
    }
    let line = &text[..crate::outline::end_of_line(text.as_bytes(), 0)];
    match Spliced::new(line) {
        Some(spliced) => {
            let end = next_token(&spliced.text, 0).map_or(1, |(_, range)| range.end);
            spliced.original_offset(end - 1) + 1
        }
        None => end,
    }
}

/// Where the tokens of `text` lie. Continued lines are not joined.
pub fn token_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let after = |end| next_token(text, end).map(|(_, range)| range);
    std::iter::successors(after(0), move |previous| after(previous.end))
}

/// The tokens of `text` as they are typed.
pub fn token_texts(text: &str) -> impl Iterator<Item = &str> {
    token_ranges(text).map(|range| &text[range])
}

/// The comments on one line of source, without their delimiters.
pub fn line_comments(line: &str) -> impl Iterator<Item = &str> {
    let tokens = token_ranges(line).chain(std::iter::once(line.len()..line.len()));
    let gaps =
        tokens.scan(0, |end, token| Some(&line[std::mem::replace(end, token.end)..token.start]));
    gaps.flat_map(|gap| gap.split("*/")).filter_map(|comment| comment.trim_start().get(2..))
}

/// The length of the backslash and line end at the start of `bytes`, if they are there.
pub(crate) fn splice_length(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"\\")?;
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
    (rest.get(blanks) == Some(&b'\n')).then_some(blanks + 2)
}

/// Text with its continued lines joined.
struct Spliced {
    text: String,
    /// For each join: its offset in `text`, and the bytes removed up to and including it.
    joins: Vec<(usize, usize)>,
}

impl Spliced {
    /// `None` if no line is continued.
    fn new(original: &str) -> Option<Self> {
        let mut spliced = Self { text: String::new(), joins: Vec::new() };
        let mut copied = 0;
        for backslash in memchr::memchr_iter(b'\\', original.as_bytes()) {
            if let Some(length) = splice_length(&original.as_bytes()[backslash..]) {
                spliced.text.push_str(&original[copied..backslash]);
                copied = backslash + length;
                spliced.joins.push((spliced.text.len(), copied - spliced.text.len()));
            }
        }
        (copied > 0).then(|| {
            spliced.text.push_str(&original[copied..]);
            spliced
        })
    }

    fn original_offset(&self, offset: usize) -> usize {
        let joins = self.joins.partition_point(|&(join, _)| join <= offset);
        offset + self.joins[..joins].last().map_or(0, |&(_, removed)| removed)
    }
}

const IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

/// The punctuation that begins no longer token.
const ALONE: [Option<TokenKind>; 256] = {
    let mut table = [None; 256];
    table[b'(' as usize] = Some(TokenKind::OpenParen);
    table[b')' as usize] = Some(TokenKind::CloseParen);
    table[b'[' as usize] = Some(TokenKind::OpenBracket);
    table[b']' as usize] = Some(TokenKind::CloseBracket);
    table[b'{' as usize] = Some(TokenKind::OpenBrace);
    table[b'}' as usize] = Some(TokenKind::CloseBrace);
    table[b',' as usize] = Some(TokenKind::Comma);
    table[b';' as usize] = Some(TokenKind::Semicolon);
    table[b'?' as usize] = Some(TokenKind::Question);
    table[b'~' as usize] = Some(TokenKind::Tilde);
    table
};

/// The first token at or after `from`.
#[inline(always)]
fn next_token(text: &str, from: usize) -> Option<(TokenKind, Range<usize>)> {
    use TokenKind as T;
    let bytes = text.as_bytes();
    let mut start = from;
    loop {
        // These tests recognise most tokens, and the processor predicts them better than the
        // `match` below.
        while let Some(b' ' | b'\n') = bytes.get(start) {
            start += 1;
        }
        let rest = &bytes[start..];
        match *rest.first()? {
            byte if let Some(kind) = ALONE[byte as usize] => return Some((kind, start..start + 1)),
            b'a'..=b'z' => return Some((T::Identifier, start..name(text, start + 1))),
            _ => {}
        }
        let (kind, length) = match rest {
            [b' ' | b'\t'..=b'\r' | 0, ..] => {
                start += 1;
                continue;
            }
            [b'/', b'/', ..] => {
                start += memchr(b'\n', rest).unwrap_or(rest.len());
                continue;
            }
            [b'/', b'*', body @ ..] => match memmem::find(body, b"*/") {
                Some(length) => {
                    start += length + 4;
                    continue;
                }
                None => (T::Invalid, rest.len()),
            },
            [b'L', b'\'' | b'"', ..] => {
                let (kind, length) = quoted(&rest[1..]);
                (kind, length + 1)
            }
            [b'A'..=b'Z' | b'_' | b'$', ..] => (T::Identifier, name(text, start) - start),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (T::Number, number(rest)),
            [b'\'' | b'"', ..] => quoted(rest),
            [0x80..=0xff, ..] => non_ascii(&text[start..]),
            _ => punctuation(rest),
        };
        return Some((kind, start..start + length));
    }
}

/// The end of the name that continues at `end`.
#[inline(always)]
fn name(text: &str, mut end: usize) -> usize {
    let bytes = text.as_bytes();
    loop {
        match bytes.get(end) {
            Some(&byte) if IN_NAME[byte as usize] => end += 1,
            Some(0x80..) => match text[end..].chars().next() {
                Some(letter) if letter.is_alphanumeric() => end += letter.len_utf8(),
                _ => return end,
            },
            _ => return end,
        }
    }
}

#[inline(always)]
fn number(bytes: &[u8]) -> usize {
    let mut end = 1;
    while let Some(&byte) = bytes.get(end) {
        let is_sign =
            || matches!(byte, b'+' | b'-') && matches!(bytes[end - 1] | 0x20, b'e' | b'p');
        if !(IN_NAME[byte as usize] || byte == b'.' || is_sign()) {
            break;
        }
        end += 1;
    }
    end
}

/// A string or character constant. One that is not closed takes the rest of its line.
fn quoted(bytes: &[u8]) -> (TokenKind, usize) {
    let kind = if bytes[0] == b'"' { TokenKind::String } else { TokenKind::Character };
    let mut end = 1;
    loop {
        match &bytes[end..] {
            [] | [b'\n', ..] => return (TokenKind::Invalid, end),
            [quote, ..] if *quote == bytes[0] => return (kind, end + 1),
            [b'\\', escaped, ..] if *escaped != b'\n' => end += 2,
            _ => end += 1,
        }
    }
}

/// A name in another script, or a stray character. Text in typographic quotes is one stray token.
#[cold]
fn non_ascii(text: &str) -> (TokenKind, usize) {
    let first = text.chars().next().unwrap_or_default();
    let closers: &[char] = match first {
        '“' | '”' | '„' => &['”', '“', '"', '\n'],
        '‘' | '’' => &['’', '‘', '\'', '\n'],
        _ if first.is_alphabetic() => return (TokenKind::Identifier, name(text, 0)),
        _ => &[],
    };
    let opener = first.len_utf8();
    let closer =
        if closers.is_empty() { None } else { text[opener..].match_indices(closers).next() };
    match closer {
        Some((offset, closer)) if closer != "\n" => {
            (TokenKind::Invalid, opener + offset + closer.len())
        }
        _ => (TokenKind::Invalid, opener),
    }
}

#[inline(always)]
fn punctuation(bytes: &[u8]) -> (TokenKind, usize) {
    use TokenKind as T;
    match bytes {
        [b':', b'>', ..] => (T::CloseBracket, 2),
        [b':', ..] => (T::Colon, 1),
        [b'.', b'.', b'.', ..] => (T::Ellipsis, 3),
        [b'.', ..] => (T::Dot, 1),
        [b'#', b'#', ..] => (T::HashHash, 2),
        [b'#', ..] => (T::Hash, 1),
        [b'+', b'+', ..] => (T::PlusPlus, 2),
        [b'+', b'=', ..] => (T::PlusEqual, 2),
        [b'+', ..] => (T::Plus, 1),
        [b'-', b'-', ..] => (T::MinusMinus, 2),
        [b'-', b'=', ..] => (T::MinusEqual, 2),
        [b'-', b'>', ..] => (T::Arrow, 2),
        [b'-', ..] => (T::Minus, 1),
        [b'*', b'=', ..] => (T::StarEqual, 2),
        [b'*', ..] => (T::Star, 1),
        [b'/', b'=', ..] => (T::SlashEqual, 2),
        [b'/', ..] => (T::Slash, 1),
        [b'%', b':', b'%', b':', ..] => (T::HashHash, 4),
        [b'%', b':', ..] => (T::Hash, 2),
        [b'%', b'>', ..] => (T::CloseBrace, 2),
        [b'%', b'=', ..] => (T::PercentEqual, 2),
        [b'%', ..] => (T::Percent, 1),
        [b'&', b'&', ..] => (T::AmpAmp, 2),
        [b'&', b'=', ..] => (T::AmpEqual, 2),
        [b'&', ..] => (T::Amp, 1),
        [b'|', b'|', ..] => (T::PipePipe, 2),
        [b'|', b'=', ..] => (T::PipeEqual, 2),
        [b'|', ..] => (T::Pipe, 1),
        [b'^', b'=', ..] => (T::CaretEqual, 2),
        [b'^', ..] => (T::Caret, 1),
        [b'!', b'=', ..] => (T::BangEqual, 2),
        [b'!', ..] => (T::Bang, 1),
        [b'=', b'=', ..] => (T::EqualEqual, 2),
        [b'=', ..] => (T::Equal, 1),
        [b'<', b'<', b'=', ..] => (T::ShiftLeftEqual, 3),
        [b'<', b'<', ..] => (T::ShiftLeft, 2),
        [b'<', b'=', ..] => (T::LessEqual, 2),
        [b'<', b':', ..] => (T::OpenBracket, 2),
        [b'<', b'%', ..] => (T::OpenBrace, 2),
        [b'<', ..] => (T::Less, 1),
        [b'>', b'>', b'=', ..] => (T::ShiftRightEqual, 3),
        [b'>', b'>', ..] => (T::ShiftRight, 2),
        [b'>', b'=', ..] => (T::GreaterEqual, 2),
        [b'>', ..] => (T::Greater, 1),
        _ => (T::Invalid, 1),
    }
}
