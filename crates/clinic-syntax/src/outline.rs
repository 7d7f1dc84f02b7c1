//! Divides a file into directives and the text between them, without lexing either.
//!
//! Most of a large header is skipped by `#if`. With an outline, skipping costs a step for each
//! directive, and a piece is lexed once, when it is first needed.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use memchr::{memchr3, memmem, memrchr};

use crate::lexer::{lex, splice_length};
use crate::{Interner, Token};

pub(crate) struct Piece {
    pub(crate) kind: PieceKind,
    pub(crate) range: Range<u32>,
    /// With the identity of the interner that first asked for them.
    tokens: OnceCell<(u64, Rc<Vec<Token>>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PieceKind {
    Text,
    /// `#if`, `#ifdef` or `#ifndef`.
    If,
    /// `#elif` and its kin, or `#else`.
    Else,
    Endif,
    /// Any other directive.
    Directive,
}

impl Piece {
    /// The tokens, located by their offset in `text`. They are gathered in `scratch`, so that what is
    /// kept has no room to spare.
    pub(crate) fn tokens(
        &self,
        text: &str,
        symbols: &mut Interner,
        scratch: &mut Vec<Token>,
    ) -> Cow<'_, Rc<Vec<Token>>> {
        let (owner, tokens) =
            self.tokens.get_or_init(|| (symbols.identity, self.lex(text, symbols, scratch)));
        if *owner == symbols.identity {
            Cow::Borrowed(tokens)
        } else {
            Cow::Owned(self.lex(text, symbols, scratch))
        }
    }

    fn lex(&self, text: &str, symbols: &mut Interner, scratch: &mut Vec<Token>) -> Rc<Vec<Token>> {
        let piece = &text[self.range.start as usize..self.range.end as usize];
        scratch.clear();
        lex(piece, self.range.start, symbols, scratch);
        Rc::new(scratch.clone())
    }
}

pub(crate) fn outline(text: &str) -> Vec<Piece> {
    let bytes = text.as_bytes();
    let mut pieces = Vec::new();
    let mut push = |kind, range: Range<usize>| {
        if !range.is_empty() {
            let range = range.start as u32..range.end as u32;
            pieces.push(Piece { kind, range, tokens: OnceCell::new() });
        }
    };
    let (mut text_start, mut scanned) = (0, 0);
    // Only a line with one of these can be a directive, or hide one in a comment.
    while let Some(hit) = memchr3(b'#', b'/', b'%', &bytes[scanned..]) {
        let line = start_of_line(bytes, scanned, scanned + hit);
        let first = skip_blanks(bytes, line);
        scanned = end_of_line(bytes, first);
        let name = match bytes[first..] {
            [b'#', b'#', ..] => continue,
            [b'#', ..] => first + 1,
            [b'%', b':', ..] => first + 2,
            _ => continue,
        };
        push(PieceKind::Text, text_start..line);
        push(directive_kind(&bytes[skip_blanks(bytes, name)..]), first..scanned);
        text_start = scanned;
    }
    push(PieceKind::Text, text_start..bytes.len());
    pieces
}

fn directive_kind(name: &[u8]) -> PieceKind {
    let length =
        name.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    match &name[..length] {
        b"if" | b"ifdef" | b"ifndef" => PieceKind::If,
        b"elif" | b"elifdef" | b"elifndef" | b"else" => PieceKind::Else,
        b"endif" => PieceKind::Endif,
        _ => PieceKind::Directive,
    }
}

/// The start of the logical line that holds `offset`, no earlier than `floor`.
fn start_of_line(bytes: &[u8], floor: usize, mut offset: usize) -> usize {
    while let Some(newline) = memrchr(b'\n', &bytes[floor..offset]) {
        offset = floor + newline;
        let last = bytes[floor..offset].iter().rfind(|byte| !matches!(byte, b' ' | b'\t' | b'\r'));
        if last != Some(&b'\\') {
            return offset + 1;
        }
    }
    floor
}

/// Skips spaces, continuations and block comments, but not the end of the line.
fn skip_blanks(bytes: &[u8], mut offset: usize) -> usize {
    loop {
        let rest = &bytes[offset..];
        let length = match rest {
            [b' ' | b'\t' | 0x0b | 0x0c | b'\r' | 0, ..] => Some(1),
            // A no-break space is reported with the directive, rather than hiding it.
            [0xc2, 0xa0, ..] => Some(2),
            [b'/', b'*', body @ ..] => memmem::find(body, b"*/").map(|length| length + 4),
            _ => splice_length(rest),
        };
        match length {
            Some(length) => offset += length,
            None => return offset,
        }
    }
}

/// The lines of `text` with their ends. One goes on past a backslash, and through a comment.
pub fn logical_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let from = |start| (start < text.len()).then(|| start..end_of_line(text.as_bytes(), start));
    std::iter::successors(from(0), move |line| from(line.end))
}

/// The offset just past the logical line that continues at `offset`.
pub(crate) fn end_of_line(bytes: &[u8], mut offset: usize) -> usize {
    #[derive(Clone, Copy, PartialEq)]
    enum Inside {
        Code,
        Quotes(u8),
        LineComment,
    }
    let mut inside = Inside::Code;
    loop {
        let rest = &bytes[offset..];
        offset += match (rest, inside) {
            ([], _) => return offset,
            ([b'\n', ..], _) => return offset + 1,
            ([b'\\', ..], _) if let Some(length) = splice_length(rest) => length,
            ([b'\\', b'\\' | b'"' | b'\'', ..], Inside::Quotes(_))
                if splice_length(&rest[1..]).is_none() =>
            {
                2
            }
            ([quote @ (b'"' | b'\''), ..], Inside::Code) => {
                inside = Inside::Quotes(*quote);
                1
            }
            ([byte, ..], Inside::Quotes(quote)) if *byte == quote => {
                inside = Inside::Code;
                1
            }
            ([b'/', b'/', ..], Inside::Code) => {
                inside = Inside::LineComment;
                2
            }
            ([b'/', b'*', body @ ..], Inside::Code) => {
                memmem::find(body, b"*/").map_or(rest.len(), |length| length + 4)
            }
            _ => 1,
        };
    }
}
