//! `// clinic: allow(code, ...)`, at the end of a line or alone on the line before.

use clinic_syntax::{Code, Source, line_comments};

/// Whether a comment allows `code` on the line that holds `offset`.
pub(crate) fn is_allowed(source: &Source, offset: usize, code: &Code) -> bool {
    if clinic_syntax::codes::may_stop_checking(code.name) {
        return false;
    }
    let line = source.line_at(offset);
    let text = |line| {
        source
            .line_range(line)
            .map(|range| &source.text()[range])
            .filter(|text| text.contains("clinic:"))
    };
    let before = text(line - 1)
        .filter(|text| ["//", "/*"].iter().any(|opener| text.trim_start().starts_with(opener)));
    text(line).into_iter().chain(before).any(|text| line_allows(text, code.name))
}

/// Whether a comment in this line of source allows the code of this name.
pub fn line_allows(line: &str, code: &str) -> bool {
    let mut lists = line_comments(line).filter_map(allowed_codes);
    lists.any(|codes| codes.split(',').any(|name| name.trim() == code))
}

fn allowed_codes(comment: &str) -> Option<&str> {
    let (_, request) = comment.split_once("clinic:")?;
    Some(request.trim_start().strip_prefix("allow(")?.split_once(')')?.0)
}
