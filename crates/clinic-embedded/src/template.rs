//! Puts holes in place of what a format or a template fills in.
//!
//! A hole is a name with a `$` in it, such as `$width`. So it joins the word around it, as in
//! `float$width`, and two uses of one placeholder stay one name.

use std::ops::Range;
use std::sync::LazyLock;

use clinic_syntax::embedding::{Embedding, HOLE, Quoting};
use clinic_syntax::token_ranges;
use regex_lite::{Captures, Regex};

use crate::code::{ends_in_directive, starts_with_kernel};

patterns! {
    PRINTF = r"%%|%(?:\((\w+)\))?[-+#0]*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|[zjtL])?[diouxXeEfFgGcsrap]";
    /// A conversion that cannot be the remainder operator, as the one in `i %d` can.
    CERTAIN_PRINTF = r"%\(\w+\)[-#0-9.]*[dfgsrxi]|(?:^|[-+*/=<>(\[,;{}]|\bglobal|\bconst|\bvoid)\s*%[0-9.]*[dfgsuxi]";
    BRACES = r"\{\{|\}\}|\{((?:[^{}]|\{[^{}]*\})*)\}";
    DOUBLED_BODY = r"\)\s*\{\{";
    /// An escaped brace, or a field that cannot be a block of statements.
    FORMAT_BRACES = r"\{\{|\}\}|\{(?:[^{};\n]|\{\w*\})*\}";
    /// Of Mako, `string.Template`, Jinja, CMake and plain replacement.
    PLACEHOLDER = r"\$\{((?:[^{}]|\{[^{}]*\})*)\}|\{\{\s*([A-Za-z_][^{};,\n]*?)\s*\}\}|@(\w+)@|%%(\w+)%%";
    /// Of Mako and Jinja.
    CONTROL = r"(?m)^[ \t]*%[ \t]*((?:end)?(?:for|if|while|with)|else|elif)\b(?:.*:)?[ \t\r]*$|\{%-?\s*(\w+)(?s:.*?)%\}|</?%(?s:.*?)>";
    REMARK = r"(?m)^[ \t]*##.*$|\{#(?s:.*?)#\}|<%[!\s](?s:.*?)%>|<%(?:def|doc)\b(?s:.*?)</%(?:def|doc)>";
}

enum Piece {
    /// The text that an escape such as `%%` stands for.
    Text(&'static str),
    /// With a name, or else the number that it will be given.
    Hole(Option<String>),
    /// Lines that the template does not pass on.
    Nothing,
}

pub(crate) fn hole(name: &str) -> String {
    let word = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    [HOLE].into_iter().chain(name.trim().chars().map(word)).collect()
}

/// As `printf` and Python's `%` read it.
pub(crate) fn printf(format: &Embedding) -> Embedding {
    let piece = |found: &Captures| match &found[0] {
        "%%" => Piece::Text("%"),
        _ => Piece::Hole(found.get(1).map(|name| name.as_str().to_owned())),
    };
    let mut text = replace_all(format, &PRINTF, piece);
    text.add_quoting(Quoting::PERCENT);
    text
}

/// As Python's `format`, its f-strings, Rust's `format!` and C++'s `std::format` read it.
pub(crate) fn braces(format: &Embedding) -> Embedding {
    let piece = |found: &Captures| match &found[0] {
        "{{" => Piece::Text("{"),
        "}}" => Piece::Text("}"),
        _ => Piece::Hole(
            found[1].split([':', '!']).next().filter(|name| !name.is_empty()).map(str::to_owned),
        ),
    };
    let mut text = replace_all(format, &BRACES, piece);
    text.add_quoting(Quoting::BRACES);
    text
}

/// As a call of `replace` reads it.
pub(crate) fn replacing(text: &Embedding, placeholder: &str) -> Embedding {
    let found = text.text().match_indices(placeholder).filter(|_| !placeholder.trim().is_empty());
    replace(
        text,
        found.map(|(start, _)| {
            (start..start + placeholder.len(), Piece::Hole(Some(placeholder.to_owned())))
        }),
    )
}

/// With holes for the placeholders that cannot be OpenCL C. The call that fills them is not needed, since
/// it may be in another file.
pub(crate) fn with_holes(text: &Embedding) -> Embedding {
    let mut text = text.clone();
    if may_have_control(text.text()) {
        text = without_control(&replace_all(&text, &REMARK, |_| Piece::Nothing));
    }
    if !is_read_as(Quoting::BRACES, &text) && is_brace_format(text.text()) {
        text = braces(&text);
    }
    if !is_read_as(Quoting::PERCENT, &text)
        && CERTAIN_PRINTF.is_match(&without_strings(text.text()))
    {
        text = printf(&text);
    }
    let name = |found: &Captures| {
        found.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned())
    };
    let text = replace_all(&text, &PLACEHOLDER, |found| Piece::Hole(name(found)));
    end_statements(&separate_kernels(&text))
}

fn is_read_as(format: Quoting, text: &Embedding) -> bool {
    text.segments().iter().any(|it| it.quoting.is_some_and(|it| it.contains(format)))
}

fn may_have_control(text: &str) -> bool {
    text.contains("${") || text.contains("{%") || text.contains("% end")
}

/// Whether a Mako or Jinja template has a control line other than a loop.
pub(crate) fn has_branches(text: &str) -> bool {
    may_have_control(text)
        && CONTROL.captures_iter(text).any(|found| !keyword(&found).ends_with("for"))
}

fn keyword<'a>(control: &Captures<'a>) -> &'a str {
    control.get(1).or(control.get(2)).map_or("", |word| word.as_str())
}

/// OpenCL C may have `) {{` too, as in `(pair){{1, 2}}`, but then its other blocks have single braces.
fn is_brace_format(text: &str) -> bool {
    DOUBLED_BODY.is_match(&without_strings(text))
        && !FORMAT_BRACES.replace_all(text, "").contains(['{', '}'])
}

/// Whether `text` was not read as a `printf` format, and yet may be one. `is_suspect` says that the host
/// formats a variable of the same name.
pub(crate) fn may_be_unread_format(text: &Embedding, is_suspect: bool) -> bool {
    let code = text.text();
    let has_conversion = || {
        let strings = Vec::from_iter(token_ranges(code).filter(|it| code[..it.end].ends_with('"')));
        PRINTF.find_iter(code).any(|found| !strings.iter().any(|it| it.contains(&found.start())))
    };
    !is_read_as(Quoting::PERCENT, text)
        && (is_suspect || (has_conversion() && !PRINTF.replace_all(code, "").contains('%')))
}

/// Ends the line between a hole and a kernel. Otherwise `kernel` would be read as the end of the hole's name.
fn separate_kernels(text: &Embedding) -> Embedding {
    let (mut separated, mut copied) = (Embedding::default(), 0);
    for hole in text.segments().iter().filter(|it| it.quoting.is_none()).map(|it| &it.own) {
        if text.text()[hole.start..].starts_with(HOLE)
            && starts_with_kernel(&text.text()[hole.end..])
        {
            separated.push_part(text, copied..hole.end);
            separated.push_in_place_of("\n", text, hole.clone(), false);
            copied = hole.end;
        }
    }
    separated.push_part(text, copied..text.text().len());
    separated
}

/// The code alone, without the formats of its own `printf`s and without comments.
fn without_strings(text: &str) -> String {
    let (mut code, mut end) = (String::new(), 0);
    for token in token_ranges(text).filter(|token| !text[token.clone()].ends_with('"')) {
        code.extend([if token.start > end { " " } else { "" }, &text[token.clone()]]);
        end = token.end;
    }
    code
}

/// Keeps the body of a loop once, and the first branch of a choice. The others become a hole.
fn without_control(text: &Embedding) -> Embedding {
    let (mut pieces, mut depth, mut left_out) = (Vec::new(), 0u32, None);
    for found in CONTROL.captures_iter(text.text()) {
        let whole = found.get(0).map_or(0..0, |it| it.range());
        match (keyword(&found), left_out) {
            ("if", _) => depth += 1,
            ("else" | "elif", None) if depth > 0 => left_out = Some((whole.start, depth)),
            ("endif", Some((start, outer))) if outer == depth => {
                pieces.push((start..whole.end, Piece::Hole(None)));
                (left_out, depth) = (None, depth - 1);
                continue;
            }
            ("endif", _) => depth = depth.saturating_sub(1),
            _ => {}
        }
        pieces.extend(left_out.is_none().then_some((whole, Piece::Nothing)));
    }
    replace(text, pieces)
}

/// Adds a `;` to each hole that stands for whole statements or declarations. Otherwise it would be
/// read as the type of what follows.
fn end_statements(text: &Embedding) -> Embedding {
    let (code, mut ended, mut copied) = (text.text(), Embedding::default(), 0);
    let tokens = Vec::from_iter(token_ranges(code));
    for (index, hole) in
        tokens.iter().enumerate().filter(|(_, it)| code[it.start..].starts_with(HOLE))
    {
        let word = |token: &Range<usize>| &code[token.clone()];
        let (previous, next) = (index.checked_sub(1).map(|it| &tokens[it]), tokens.get(index + 1));
        let follows_statement = previous.is_none_or(|it| {
            matches!(word(it), ";" | "{" | "}")
                || (code[it.end..hole.start].contains('\n') && ends_in_directive(&code[..it.end]))
        });
        let precedes_statement = next.is_none_or(|it| {
            let starts_line = code[hole.end..it.start].contains('\n');
            let is_word = word(it).starts_with(|first: char| {
                first.is_alphabetic() || matches!(first, '_' | '#' | HOLE)
            });
            matches!(word(it), "}" | "kernel" | "__kernel") || (starts_line && is_word)
        });
        if follows_statement && precedes_statement {
            ended.push_part(text, copied..hole.end);
            ended.push_in_place_of(";", text, hole.clone(), false);
            copied = hole.end;
        }
    }
    ended.push_part(text, copied..code.len());
    ended
}

fn replace_all(text: &Embedding, pattern: &Regex, piece: impl Fn(&Captures) -> Piece) -> Embedding {
    let pieces = pattern
        .captures_iter(text.text())
        .filter_map(|found| Some((found.get(0)?.range(), piece(&found))));
    replace(text, pieces)
}

fn replace(text: &Embedding, pieces: impl IntoIterator<Item = (Range<usize>, Piece)>) -> Embedding {
    let (mut result, mut copied) = (Embedding::default(), 0);
    // Only holes are counted, so that an edit which adds an escape renames none of them.
    let mut holes = 0;
    for (range, piece) in pieces {
        result.push_part(text, copied..range.start);
        copied = range.end;
        match piece {
            Piece::Text(plain) => result.push_in_place_of(plain, text, range, true),
            Piece::Hole(name) => {
                let name = name.unwrap_or(holes.to_string());
                result.push_in_place_of(&hole(&name), text, range, false);
                holes += 1;
            }
            Piece::Nothing => result.push_in_place_of(" ", text, range, false),
        }
    }
    result.push_part(text, copied..text.text().len());
    result
}
