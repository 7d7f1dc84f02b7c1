//! The text of a statement, which is the same in every dialect: references to operands, comments, lists.

use crate::{Operand, Refusal};

/// Removes comments, and rewrites every reference to an operand as `%` and its number.
pub(crate) fn normalise(template: &str, operands: &[Operand]) -> Result<String, Refusal> {
    let (template, mut text) = (without_comments(template), String::new());
    let mut rest = template.as_str();
    while let Some((before, after)) = rest.split_once('%') {
        text.extend([before, "%"]);
        let is_reference = |it: &&str| it.starts_with(|it: char| it.is_ascii_digit() || it == '[');
        let modified = after.strip_prefix(|it: char| it.is_ascii_alphabetic()).filter(is_reference);
        rest = match modified.filter(|_| !operands.is_empty()) {
            // These two print an operand as it is, in both dialects.
            Some(reference) if after.starts_with(['c', 'r']) => reference,
            Some(_) => return Err(format!("the modifier `%{}` has no translation", &after[..1])),
            None => after,
        };
        if let Some((name, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
            let index = operands.iter().position(|it| it.name.as_deref() == Some(name));
            text += &index.ok_or_else(|| format!("no operand is named `{name}`"))?.to_string();
            rest = after;
        } else if rest.starts_with(['{', '}', '|']) {
            text.pop();
        } else if let Some(after) = rest.strip_prefix('=') {
            // `%=` is a number unique to the statement. Any number will do, since its registers and
            // labels are scoped already.
            text.pop();
            text.push('0');
            rest = after;
        } else {
            rest = rest.strip_prefix('%').unwrap_or(rest);
        }
    }
    Ok(text + rest)
}

pub(crate) fn without_comments(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some(slash) = rest.find('/') {
        let (before, after) = (&rest[..slash], &rest[slash + 1..]);
        let (kept, following) = match after.strip_prefix('*') {
            Some(comment) => (" ", comment.split_once("*/").map_or("", |(_, after)| after)),
            None if after.starts_with('/') => {
                ("", after.find('\n').map_or("", |end| &after[end..]))
            }
            None => ("/", after),
        };
        text.extend([before, kept]);
        rest = following;
    }
    text + rest
}

/// The number of the operand that `text` is.
pub(crate) fn reference(text: &str) -> Option<usize> {
    text.strip_prefix('%')?.parse().ok()
}

/// The first word, and what follows it.
pub(crate) fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(text.find([' ', '\t', '\r', '\n', '{']).unwrap_or(text.len()));
    (word, rest.trim())
}

/// The pieces of `text` between the separators that are in no brackets.
pub(crate) fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut depth = 0;
    let pieces = text.split(|letter| {
        depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
        depth == 0 && is_separator(letter)
    });
    if text.trim().is_empty() { Vec::new() } else { pieces.map(str::trim).collect() }
}

/// The items of a list that is all of `text`.
pub(crate) fn list<'a>(text: &'a str, open: &str, close: &str) -> Option<Vec<&'a str>> {
    Some(split(text.strip_prefix(open)?.strip_suffix(close)?, |letter| letter == ','))
}
