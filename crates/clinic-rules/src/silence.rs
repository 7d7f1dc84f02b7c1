//! `// clinic: allow(code, ...)`, at the end of a line or alone on the line before.

use std::ops::Range;

use clinic_syntax::{Code, Source, line_comments};

/// Whether a comment allows `code` on the line that holds `offset`.
pub(crate) fn is_allowed(source: &Source, offset: usize, code: &Code) -> bool {
    if clinic_syntax::codes::may_stop_checking(code.name) {
        return false;
    }
    let line = source.line_at(offset);
    let says_so = |line| source.requests(line).iter().any(|comment| allows(comment, code.name));
    let is_comment = |range: Range<usize>| {
        let text = &source.text()[range];
        ["//", "/*"].iter().any(|opener| text.trim_start().starts_with(opener))
    };
    says_so(line) || (says_so(line - 1) && source.line_range(line - 1).is_some_and(is_comment))
}

/// Whether a comment in this line of source allows the code of this name.
pub fn line_allows(line: &str, code: &str) -> bool {
    line_comments(line).any(|comment| allows(comment, code))
}

fn allows(comment: &str, code: &str) -> bool {
    allowed_codes(comment).is_some_and(|codes| codes.split(',').any(|name| name.trim() == code))
}

fn allowed_codes(comment: &str) -> Option<&str> {
    let (_, request) = comment.split_once("clinic:")?;
    Some(request.trim_start().strip_prefix("allow(")?.split_once(')')?.0)
}
