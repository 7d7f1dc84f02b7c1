//! Heuristics on the tokens of a text that is not yet known to be OpenCL C.

use std::collections::BTreeSet;

use clinic_syntax::embedding::HOLE;
use clinic_syntax::{Keyword, logical_lines, token_texts};

/// Signs of OpenCL C other than a kernel. The last is pyopencl's mark for editors.
pub(crate) const SIGNS_OF_OPENCL: [&str; 4] =
    ["__global ", "get_global_id", "get_local_id", "//CL//"];

/// How many tokens of attributes may stand between `kernel` and `void`.
const LONGEST_ATTRIBUTES: usize = 48;

/// The test is lenient, since one mistake in the kernel's signature must not hide the program.
pub fn defines_kernel(text: &str) -> bool {
    let words = Vec::from_iter(token_texts(text));
    let last_brace = words.iter().rposition(|&word| word == "{").unwrap_or_default();
    let is_kernel = |(index, &word): (usize, &&str)| {
        let rest = &words[index + 1..words.len().min(index + LONGEST_ATTRIBUTES)];
        let has_signature =
            |from: &[&str]| matches!(from, ["void", name, "(", ..] if is_name(name));
        let has_attribute =
            rest.first().is_some_and(|it| it.starts_with("__attribute") || is_macro_or_hole(it));
        match word {
            "__kernel" => rest.contains(&"("),
            "kernel" if has_attribute => rest.windows(3).any(has_signature),
            "kernel" => {
                has_signature(rest)
                    || (rest.get(2) == Some(&"(") && rest.iter().any(|it| it.ends_with("global")))
            }
            _ => false,
        }
    };
    let is_metal = text.contains("[[")
        && (text.contains("metal") || text.contains("[[buffer") || text.contains("[[thread"));
    words[..last_brace].iter().enumerate().any(is_kernel) && !is_metal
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

/// Whether a hole stands where it may declare names: for a statement, or for a function's parameters.
pub(crate) fn has_hole_for_code(text: &str) -> bool {
    let (words, mut depth) = (Vec::from_iter([";"].into_iter().chain(token_texts(text))), 0);
    words.windows(3).any(|near| {
        depth += i32::from(near[0] == "{") - i32::from(near[0] == "}");
        let is_parameters = depth == 0 && matches!(near, ["(" | ",", _, "," | ")"]);
        near[1].starts_with(HOLE)
            && (is_parameters
                || near[0] == "define"
                || near[2] == ";" && ends_statement(near[0], text))
    })
}

/// Whether a statement may begin after `word`, which is part of `text`.
fn ends_statement(word: &str, text: &str) -> bool {
    let end = (word.as_ptr().addr() + word.len()).wrapping_sub(text.as_ptr().addr());
    matches!(word, ";" | "{" | "}") || text.get(..end).is_some_and(ends_in_directive)
}

pub(crate) fn ends_in_directive(text: &str) -> bool {
    text.trim_end().lines().next_back().is_some_and(|line| line.trim_start().starts_with('#'))
}

/// The macros, types, functions, variables and enumerators at program scope, in every branch of an `#if`.
pub fn declared_names(text: &str) -> BTreeSet<&str> {
    let (mut names, mut words) = (BTreeSet::new(), Vec::new());
    for line in logical_lines(text) {
        match Vec::from_iter(token_texts(&text[line]))[..] {
            ["#", "define", name, ..] => _ = names.insert(name),
            ["#", ..] => {}
            ref code => words.extend_from_slice(code),
        }
    }
    let (mut depth, mut is_in_enum, mut is_in_value) = (0u32, false, false);
    for pair in words.windows(2) {
        match pair[0] {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            "enum" if depth == 0 => is_in_enum = true,
            "=" if depth == 0 => is_in_value = true,
            ";" if depth == 0 => (is_in_enum, is_in_value) = (false, false),
            name if is_name(name) && !is_in_value && (depth == 0 || (depth == 1 && is_in_enum)) => {
                let is_keyword = || Keyword::spellings().any(|keyword| keyword == name);
                if matches!(pair[1], "(" | "[" | "{" | "}" | "=" | "," | ";") && !is_keyword() {
                    names.insert(name);
                }
            }
            _ => {}
        }
    }
    names
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == HOLE)
}

fn is_macro_or_hole(word: &str) -> bool {
    word.starts_with(|first: char| first.is_uppercase() || first == HOLE)
}
