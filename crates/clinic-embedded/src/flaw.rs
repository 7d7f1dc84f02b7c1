//! Recognises a string that is meant to hold a kernel, in which a mistake hides that kernel.

use std::sync::LazyLock;

use clinic_syntax::embedding::Embedding;
use clinic_syntax::{token_ranges, token_texts};
use regex_lite::Regex;

use crate::code;

patterns! {
    /// A directive that cannot be meant to go on with a kernel, as a macro that makes kernels can.
    FINISHED_DIRECTIVE = r"^\s*#\s*(?:define\s+\w+\s+[^{\s][^{]*|(?:pragma|include|if|el|endif|undef).*)$";
    ROUGH_SIGNATURE = r"(?m)(?:^|[;}])[ \t]*((?:__)?kernel\s+\w+(?:\s+\w+)?\s*\([^;{}]*\))";
}

/// Why a string cannot be checked.
pub struct Flaw {
    /// Where the hidden kernel begins in the string's text.
    pub offset: usize,
    pub cause: &'static str,
}

/// A kernel that begins a literal, when the literal before it ends within a comment or a directive.
pub(crate) fn missing_line_end(string: &Embedding) -> Option<Flaw> {
    let text = string.text();
    let joints = string.segments().windows(2).filter(|it| it[0].range.end != it[1].range.start);
    let mut kernels = joints
        .map(|it| it[1].own.start)
        .filter(|&offset| code::starts_with_kernel(&text[offset..]));
    kernels.find_map(|offset| {
        let line = text[..offset].rsplit('\n').next()?;
        let after_code = &line[token_ranges(line).last().map_or(0, |last| last.end)..];
        let cause = if after_code.trim_start().starts_with("//") {
            "the `//` comment before this kernel lacks its `\\n`, so the kernel is part of the comment"
        } else if FINISHED_DIRECTIVE.is_match(line) {
            "the directive before this kernel lacks its `\\n`, so the kernel is part of the directive"
        } else {
            return None;
        };
        Some(Flaw { offset, cause })
    })
}

/// For a text in which no kernel was recognised.
pub(crate) fn malformed_kernel(text: &str) -> Option<Flaw> {
    if !(text.contains("kernel") && text.contains(';') && text.contains('}')) {
        return None;
    }
    let offset = ROUGH_SIGNATURE.captures(text)?.get(1)?.start();
    let last_before = |marker| text[..offset].rfind(marker);
    let cause = match (last_before("/*") > last_before("*/"), text[offset..].contains("*/")) {
        (true, true) => return None,
        (true, false) => "the `/*` comment before this kernel is never closed",
        (false, _) => "it looks like a kernel, but lacks the form `kernel void NAME(...) { ... }`",
    };
    (!code::is_metal(&Vec::from_iter(token_texts(text)))).then_some(Flaw { offset, cause })
}
