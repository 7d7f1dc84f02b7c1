//! Heuristics on the tokens of a text that is not yet known to be OpenCL C.

use std::collections::BTreeSet;

use clinic_syntax::embedding::HOLE;
use clinic_syntax::{Keyword, logical_lines, token_texts};

use crate::Unseen;

/// Signs of OpenCL C other than a kernel. The last is pyopencl's mark for editors.
pub(crate) const SIGNS_OF_OPENCL: [&str; 4] =
    ["__global ", "get_global_id", "get_local_id", "//CL//"];

/// How many tokens of attributes may stand between `kernel` and `void`.
const LONGEST_ATTRIBUTES: usize = 48;

pub fn defines_kernel(text: &str) -> bool {
    let words = Vec::from_iter(token_texts(text));
    kernel_starts(&words).next().is_some() && !is_metal(&words)
}

/// The index of each kernel's first word. The test is lenient, since one mistake in the kernel's signature
/// must not hide the program.
fn kernel_starts(words: &[&str]) -> impl Iterator<Item = usize> {
    let last_brace = words.iter().rposition(|&word| word == "{").unwrap_or_default();
    (0..last_brace).filter(move |&index| {
        let rest = &words[index + 1..words.len().min(index + LONGEST_ATTRIBUTES)];
        let has_signature =
            |from: &[&str]| matches!(from, ["void", name, "(", ..] if is_name(name));
        let has_attribute =
            rest.first().is_some_and(|it| it.starts_with("__attribute") || is_macro_or_hole(it));
        match words[index] {
            "__kernel" => rest.contains(&"("),
            "kernel" if has_attribute => rest.windows(3).any(has_signature),
            "kernel" => {
                has_signature(rest)
                    || (rest.get(2) == Some(&"(") && rest.iter().any(|it| it.ends_with("global")))
            }
            _ => false,
        }
    })
}

/// Whether a kernel's signature begins on the first line of `text`, before anything else.
pub(crate) fn starts_with_kernel(text: &str) -> bool {
    let text = text.trim_start_matches([' ', '\t']);
    let rest = text.strip_prefix("__").unwrap_or(text).strip_prefix("kernel");
    rest.filter(|rest| rest.starts_with(char::is_whitespace))
        .and_then(|rest| token_texts(rest).next())
        .is_some_and(|next| next == "void" || next.starts_with("__attribute"))
}

pub(crate) fn is_metal(words: &[&str]) -> bool {
    let mut attributes = words.windows(3).filter(|near| near[..2] == ["[", "["]).peekable();
    (attributes.peek().is_some() && words.iter().any(|word| word.contains("metal")))
        || attributes.any(|near| near[2] == "buffer" || near[2].starts_with("thread"))
}

/// Whether a kernel stands outside all brackets and directives, where no macro can make a string of it.
pub(crate) fn has_kernel_at_file_scope(text: &str) -> bool {
    let words = words_outside_directives(text);
    let depth_at = |end: usize| words[..end].iter().copied().fold(0, depth_after);
    kernel_starts(&words).any(|start| depth_at(start) == 0) && !is_metal(&words)
}

/// Whether C text defines `main`, or creates an OpenCL program.
pub(crate) fn is_host_program(text: &str) -> bool {
    (text.contains("main") || text.contains("clCreateProgram"))
        && Vec::from_iter(token_texts(text)).windows(3).any(|near| {
            near == ["int", "main", "("]
                || (near[1].starts_with("clCreateProgram") && near[2] == "(")
        })
}

/// In the order of their definitions.
pub fn kernel_names(text: &str) -> Vec<&str> {
    let words = Vec::from_iter(token_texts(text));
    let name = |start: usize| words[start..].windows(2).find(|it| it[0] == "void").map(|it| it[1]);
    kernel_starts(&words).filter_map(name).collect()
}

/// Whether the text defines OpenCL C functions, for kernels that are elsewhere.
pub(crate) fn is_helpers(text: &str) -> bool {
    let words = Vec::from_iter(token_texts(text));
    let first_body = words.iter().position(|&word| word == "{").unwrap_or_default();
    // Libraries take loose statements too, and put them in a kernel of their own.
    let opening = words[..first_body].iter().position(|&word| word == "(").unwrap_or_default();
    let is_definition = opening >= 2
        && words[first_body - 1] == ")"
        && words[opening - 2..opening].iter().all(|word| is_name(word) || *word == "*")
        && !words[..first_body]
            .iter()
            .any(|word| ["=", "if", "for", "while", "switch"].contains(word));
    is_definition
        && SIGNS_OF_OPENCL.iter().any(|sign| text.contains(sign))
        && !text.contains("__device__")
}

/// False for prose, such as a message that introduces a quoted program.
pub(crate) fn may_be_code(text: &str) -> bool {
    text.contains([';', '{', '}', '#']) || text.contains("//") || text.contains("/*")
}

pub(crate) fn is_balanced(text: &str) -> bool {
    let count = |brace| token_texts(text).filter(|&word| word == brace).count();
    count("{") == count("}")
}

/// What the holes of `text` may stand for, judged by where they are.
pub(crate) fn in_holes(text: &str) -> Unseen {
    let words = Vec::from_iter([";"].into_iter().chain(token_texts(text)).chain([""]));
    let last_brace = words.iter().rposition(|&word| word == "{").unwrap_or_default();
    let (mut depth, mut most) = (0, Unseen::Nothing);
    for (index, near) in words.windows(3).enumerate() {
        depth += i32::from(near[0] == "{") - i32::from(near[0] == "}");
        if !near[1].contains(HOLE) {
            continue;
        }
        let is_statement =
            (near[2] == ";" || ends_line(near[1], text)) && ends_statement(near[0], text);
        let is_parameters = depth == 0 && matches!(near, ["(" | ",", _, "," | ")"]);
        most = most.max(match near[0] {
            _ if !near[1].starts_with(HOLE) => Unseen::Values,
            "define" => Unseen::Declarations,
            _ if is_statement && depth == 0 && index < last_brace => Unseen::Declarations,
            _ if is_statement || is_parameters => Unseen::Statements,
            _ => Unseen::Values,
        });
    }
    most
}

/// Whether a statement may begin after `word`.
fn ends_statement(word: &str, text: &str) -> bool {
    matches!(word, ";" | "{" | "}")
        || split_after(word, text).is_some_and(|(before, _)| ends_in_directive(before))
}

fn ends_line(word: &str, text: &str) -> bool {
    split_after(word, text)
        .and_then(|(_, rest)| rest.lines().next())
        .is_some_and(|it| it.trim().is_empty())
}

/// `None` unless `word` is a slice of `text`.
fn split_after<'a>(word: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    text.split_at_checked((word.as_ptr().addr() + word.len()).wrapping_sub(text.as_ptr().addr()))
}

pub(crate) fn ends_in_directive(text: &str) -> bool {
    text.trim_end().lines().next_back().is_some_and(|line| line.trim_start().starts_with('#'))
}

/// The macros, types, functions, variables and enumerators at program scope, in every branch of an `#if`.
pub fn declared_names(text: &str) -> BTreeSet<&str> {
    let mut names = declarators(text);
    names.retain(|&name| !Keyword::spellings().any(|keyword| keyword == name));
    names.extend(macro_names(text));
    names
}

/// The same with the keywords that stand where a name would, as in `typedef int bool;`.
pub fn declared_words(text: &str) -> BTreeSet<&str> {
    declarators(text).into_iter().chain(macro_names(text)).collect()
}

fn macro_names(text: &str) -> impl Iterator<Item = &str> {
    logical_lines(text).filter_map(|line| {
        match Vec::from_iter(token_texts(&text[line]).take(3))[..] {
            ["#", "define", name] => Some(name),
            _ => None,
        }
    })
}

fn declarators(text: &str) -> BTreeSet<&str> {
    let (mut names, mut depth, mut is_in_enum, mut is_in_value) =
        (BTreeSet::new(), 0, false, false);
    // A lone expression, such as `a * f(x)`, has no declaration.
    if !text.contains([';', '{']) {
        return names;
    }
    let words = [vec![";"], words_outside_directives(text)].concat();
    for near in words.windows(3) {
        depth = depth_after(depth, near[0]);
        // A string may hold loose statements, in which `f(x)` and `return f(x)` declare nothing.
        let follows_type = (is_name(near[0]) && !matches!(near[0], "return" | "else"))
            || matches!(near[0], "*" | "," | ")" | "{" | "}");
        let is_declared = follows_type
            && !is_in_value
            && (depth == 0 || (depth == 1 && is_in_enum))
            && matches!(near[2], "(" | "[" | "{" | "}" | "=" | "," | ";");
        match near[1] {
            "enum" if depth == 0 => is_in_enum = true,
            "=" if depth == 0 => is_in_value = true,
            ";" if depth == 0 => (is_in_enum, is_in_value) = (false, false),
            name if is_declared && is_name(name) => _ = names.insert(name),
            _ => {}
        }
    }
    names
}

fn words_outside_directives(text: &str) -> Vec<&str> {
    let lines = logical_lines(text).map(|line| &text[line]);
    lines.filter(|line| token_texts(line).next() != Some("#")).flat_map(token_texts).collect()
}

/// How many brackets of any kind are open after `word`.
fn depth_after(depth: u32, word: &str) -> u32 {
    match word {
        "(" | "[" | "{" => depth + 1,
        ")" | "]" | "}" => depth.saturating_sub(1),
        _ => depth,
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == HOLE)
}

fn is_macro_or_hole(word: &str) -> bool {
    word.starts_with(|first: char| first.is_uppercase() || first == HOLE)
}
