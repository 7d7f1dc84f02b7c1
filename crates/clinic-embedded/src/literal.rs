//! The text of one string literal.

use std::ops::Range;
use std::rc::Rc;

use clinic_syntax::embedding::{Embedding, Quoting};
use clinic_syntax::{Source, token_ranges};

use crate::Language;

/// `range` holds the literal with its prefix and its quotes.
pub(crate) fn read(
    file: &Rc<Source>,
    range: Range<usize>,
    language: Language,
) -> Option<Embedding> {
    let written = &file.text()[range.clone()];
    let (prefix, quoted) = written.split_at(written.find(['"', '\''])?);
    let is_raw = prefix.contains(['r', 'R']);
    let (opening, closing) = match language {
        Language::Cpp if is_raw => quoted.find('(').map(|end| (end + 1, end + 1))?,
        Language::Python
            if quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''")) =>
        {
            (3, 3)
        }
        Language::Rust => (1, 1 + prefix.matches('#').count()),
        _ => (1, 1),
    };
    let body = range.start + prefix.len() + opening..range.end.checked_sub(closing)?;
    let mut text = Embedding::default();
    if is_raw {
        text.push(file.text().get(body.clone())?, file, body, Some(Quoting::empty()));
        return Some(text);
    }
    let quoting = Quoting::BACKSLASH
        | match (language, opening, quoted.starts_with('"')) {
            (Language::Python, 3, _) => Quoting::empty(),
            (Language::Rust, ..) => Quoting::DOUBLE_QUOTE,
            (.., true) => Quoting::DOUBLE_QUOTE | Quoting::LINE_END,
            (.., false) => Quoting::SINGLE_QUOTE | Quoting::LINE_END,
        };
    let mut offset = body.start;
    while let Some(rest) = file.text().get(offset..body.end).filter(|rest| !rest.is_empty()) {
        let (part, length) = match rest.find('\\') {
            Some(0) => escape(rest, language),
            end => (rest[..end.unwrap_or(rest.len())].to_owned(), end.unwrap_or(rest.len())),
        };
        text.push(&part, file, offset..offset + length, Some(quoting));
        offset += length;
    }
    Some(text)
}

/// What the escape sequence at the start of `text` stands for, and its length.
fn escape(text: &str, language: Language) -> (String, usize) {
    let number = |start: usize, radix: u32, most: usize| {
        let digits =
            text[start..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let code =
            u32::from_str_radix(&text[start..start + digits], radix).ok().and_then(char::from_u32);
        (code.map(String::from).unwrap_or_default(), start + digits)
    };
    let Some(first) = text[1..].chars().next() else { return (text.to_owned(), 1) };
    let simple = match first {
        '\r' | '\n' if language == Language::Rust => {
            return (String::new(), text.len() - text[1..].trim_start().len());
        }
        '\r' | '\n' => return (String::new(), if text[1..].starts_with("\r\n") { 3 } else { 2 }),
        '0'..='7' => return number(1, 8, if language == Language::Rust { 1 } else { 3 }),
        'x' => return number(2, 16, if language == Language::Cpp { 8 } else { 2 }),
        'u' if text[2..].starts_with('{') => {
            return (number(3, 16, 6).0, text.find('}').map_or(2, |end| end + 1));
        }
        'u' => return number(2, 16, 4),
        'U' => return number(2, 16, 8),
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        '\\' | '"' | '\'' => first,
        _ if language == Language::Python => return ("\\".to_owned(), 1),
        other => other,
    };
    (simple.into(), 1 + first.len_utf8())
}

/// The text of a file that is nothing but raw strings of C++ and comments.
pub(crate) fn wrapped(file: &Rc<Source>) -> Option<Embedding> {
    let (mut whole, mut offset) = (None::<Embedding>, 0);
    while let Some(first) = token_ranges(&file.text()[offset..]).next() {
        let start = offset + first.start;
        let rest = file.text()[start..].strip_prefix("R\"")?;
        let closing = format!("){}\"", rest.split_once('(')?.0);
        offset = start + 2 + rest.find(&closing)? + closing.len();
        whole.get_or_insert_default().append(&read(file, start..offset, Language::Cpp)?);
    }
    whole
}
