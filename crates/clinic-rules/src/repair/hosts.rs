//! Keeps a file as it was for the C or C++ that includes it, by putting each edit under an `#ifdef`.

use std::ops::Range;

use clinic_sema::types::Scalar;
use clinic_syntax::{Source, logical_lines, token_ranges, token_texts};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::splice::with_line_ends_of;
use crate::variability::conditionals::{Conditionals, words_of};
use crate::variability::is_address_space;

/// Unlike `__OPENCL_VERSION__`, offline compilers define it too.
const ON_DEVICES: &str = "__OPENCL_C_VERSION__";

/// Whether the text alone suggests that a host compiles it: it has a branch for one, or it is a
/// header with nothing that only OpenCL C has.
pub(super) fn may_be_compiled_by_hosts(source: &Source, is_header: bool) -> bool {
    let (text, conditionals) = (source.text(), Conditionals::new(source));
    let is_plainly_opencl = || {
        let extension = source.path().extension().unwrap_or_default();
        let in_code = |word: &Range<usize>| {
            source.directive_at(word.start).is_none()
                && conditionals.always_reaches_hosts(word.start)
        };
        let words: Vec<_> = token_ranges(text).filter(in_code).map(|word| &text[word]).collect();
        ["cl", "clh"].iter().any(|known| extension.eq_ignore_ascii_case(known))
            || words.windows(2).any(|pair| is_only_opencl(pair[0], pair[1]))
    };
    conditionals.has_branch_for_hosts() || (is_header && !is_plainly_opencl())
}

fn is_only_opencl(word: &str, next: &str) -> bool {
    const CALLED: [&str; 6] =
        ["convert_", "get_global_", "get_group_", "get_local_", "vload", "vstore"];
    let is_specifier = next.starts_with(char::is_alphabetic) || next.starts_with('_');
    let is_vector = Scalar::with_lanes(word).is_some_and(|(_, lanes)| lanes > 1);
    (is_specifier && (is_vector || is_address_space(word) || matches!(word, "kernel" | "__kernel")))
        || (next == "("
            && CALLED.iter().any(|start| word.starts_with(start))
            && clinic_sema::builtins::is_core(word))
}

/// Text that is `edited` to an OpenCL compiler, and `original` to any other.
pub(super) fn for_devices_only(original: &Source, edited: &str) -> String {
    let (old, new) = (units(original.text()), units(edited));
    let conditionals = Conditionals::new(original);
    let (mut text, mut hunk, mut offset) = (String::new(), (String::new(), String::new()), 0);
    for change in capture_diff_slices(Algorithm::Patience, &old, &new) {
        let (before, after) = (old[change.old_range()].concat(), new[change.new_range()].concat());
        if change.tag() == DiffTag::Equal && hunk.0.is_empty() && hunk.1.is_empty() {
            offset += before.len();
            text += &before;
            continue;
        }
        hunk = (hunk.0 + &before, hunk.1 + &after);
        if is_balanced(&hunk.0) && is_balanced(&hunk.1) {
            let (before, after) = std::mem::take(&mut hunk);
            let is_read =
                [offset.saturating_sub(1), offset].map(|it| conditionals.may_reach_hosts(it));
            offset += before.len();
            if is_read == [true; 2] && !leaves_to_hosts(&before, &after) {
                text += &both(original.text(), &before, &after);
            } else {
                text += &after;
            }
        }
    }
    // If a hunk is left over, the diff has cut through an `#if`, so both versions of the whole file
    // are kept.
    if hunk == Default::default() { text } else { both(original.text(), original.text(), edited) }
}

/// Whole lines, joined where a directive could not stand between them: inside parentheses, which
/// may be a macro's.
fn units(text: &str) -> Vec<&str> {
    let (mut units, mut start, mut depth) = (Vec::new(), 0, 0);
    for line in logical_lines(text) {
        let words: Vec<_> = token_texts(&text[line.clone()]).collect();
        for &word in &words {
            depth += i32::from(word == "(") - i32::from(word == ")");
        }
        if depth <= 0 || words.first() == Some(&"#") || line.end == text.len() {
            units.push(&text[start..line.end]);
            (start, depth) = (line.end, 0);
        }
    }
    units
}

/// Whether every conditional that `lines` open or continue is whole in them.
fn is_balanced(lines: &str) -> bool {
    let mut depth = 0u32;
    for directive in Source::new("", lines).directives() {
        match words_of(&lines[directive]).first().copied() {
            Some("if" | "ifdef" | "ifndef") => depth += 1,
            Some("elif" | "elifdef" | "elifndef" | "else" | "endif") if depth == 0 => return false,
            Some("endif") => depth -= 1,
            _ => {}
        }
    }
    depth == 0
}

/// Whether `after` is just `before`, with lines that are now for hosts alone.
fn leaves_to_hosts(before: &str, after: &str) -> bool {
    let is_code = |line: &&str| !matches!(line.trim(), "#ifndef __OPENCL_VERSION__" | "#endif");
    before.lines().filter(is_code).eq(after.lines().filter(is_code))
}

fn both(file: &str, for_hosts: &str, for_devices: &str) -> String {
    let ended = |lines: &str| format!("{lines}{}", if lines.ends_with('\n') { "" } else { "\n" });
    let text = match (for_hosts, for_devices) {
        ("", _) => format!("#ifdef {ON_DEVICES}\n{}#endif\n", ended(for_devices)),
        (_, "") => format!("#ifndef {ON_DEVICES}\n{}#endif\n", ended(for_hosts)),
        _ => format!(
            "#ifdef {ON_DEVICES}\n{}#else\n{}#endif\n",
            ended(for_devices),
            ended(for_hosts)
        ),
    };
    with_line_ends_of(file, &text)
}
