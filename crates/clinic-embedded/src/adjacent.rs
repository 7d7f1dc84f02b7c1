//! C concatenates string literals across macro calls and directives, which tree-sitter cannot parse. So in
//! a copy of the file with the same offsets, those are overwritten with blanks or with an identifier.

use std::sync::LazyLock;

use regex_lite::Regex;
use tree_sitter::Tree;

/// Matches what may follow a literal. Group 1 is blanked out, group 2 becomes an identifier that stands for
/// unknown text, and the rest is kept.
static BETWEEN: LazyLock<Regex> = LazyLock::new(|| {
    let left_out = r"#\s*(?:if|endif).*";
    let unknown = r"#\s*el(?s:.*?)#\s*endif.*|#\s*include.*|\w+\s*\((?:[^()]|\([^()]*\))*\)";
    let kept = r"[\s\\]+|//.*|/\*(?s:.*?)\*/|[A-Z_][A-Z0-9_]*\b";
    Regex::new(&format!("^(?:({left_out})|({unknown})|{kept})")).expect("it is valid")
});

/// `tree` is the parse of `text`. `None` if nothing had to be overwritten.
pub(crate) fn simplified(text: &str, tree: &Tree) -> Option<Vec<u8>> {
    let (mut copy, mut cursor, mut offset) = (text.as_bytes().to_vec(), tree.walk(), 0);
    'nodes: loop {
        let node = cursor.node();
        if node.kind().ends_with("string_literal")
            && node.end_byte() > offset
            && !is_operand_of_directive(&text[..node.start_byte()])
        {
            let start = start_of_conditions(&text[..node.start_byte()]);
            copy[start.max(offset).min(node.start_byte())..node.start_byte()].fill(b' ');
            offset = node.end_byte();
            while let Some(found) = BETWEEN.captures(&text[offset..]) {
                let range = offset..offset + found[0].len();
                let filler = found.get(1).map(|_| b' ').or(found.get(2).map(|_| b'_'));
                filler.into_iter().for_each(|filler| copy[range.clone()].fill(filler));
                offset = range.end;
            }
        }
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    break 'nodes;
                }
            }
        }
    }
    (copy != text.as_bytes()).then_some(copy)
}

/// Where the `#if` lines at the end of `before` begin, if they stand within an expression. Otherwise it
/// is the end of `before`.
fn start_of_conditions(before: &str) -> usize {
    let mut rest = before.trim_end();
    while before[rest.len()..].contains('\n')
        && let Some((earlier, line)) = rest.rsplit_once('\n')
        && (line.trim_start().starts_with("//")
            || line
                .trim_start()
                .strip_prefix('#')
                .is_some_and(|it| it.trim_start().starts_with("if")))
    {
        rest = earlier.trim_end();
    }
    let is_in_expression = rest.ends_with(['=', '(', ',', '+', '<']) || rest.ends_with("return");
    if is_in_expression && before[rest.len()..].contains('#') { rest.len() } else { before.len() }
}

/// Whether the literal that follows `before` belongs to an `#include` or an `extern`.
fn is_operand_of_directive(before: &str) -> bool {
    ["include", "extern"].iter().any(|word| before.trim_end().ends_with(word))
}
