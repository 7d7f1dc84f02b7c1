//! Names in the strings of a host file that are part of no program as Clinic reads it. The host may
//! still put them into one, in another branch of its code or of a template.

use std::ops::Range;
use std::rc::Rc;

use clinic_syntax::Source;
use clinic_syntax::embedding::{HOLE, Segment};
use regex_lite::Regex;

use crate::Site;

/// Comments, and string literals in group 1.
const PYTHON: &str =
    r#"#.*|((?s:"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'))"#;
const C_OR_RUST: &str = r##"//.*|/\*(?s:.*?)\*/|'(?:\\.|[^'\\])'|((?s:R"\(.*?\)"|R"\w+\(.*?\)\w+"|r#+".*?"#+|"(?:\\.|[^"\\])*"))"##;
/// The end of a statement, the start of a block, or a directive.
const STATEMENTS: &str = r#"(?m)[;{][ \t}]*(?:\\n|$|["'])|#\s*(?:define|if)"#;
/// Two words in a row, which an expression seldom has.
const PROSE: &str = r"\w\s+\w";
/// What comes before a placeholder's name, a name on a control line, or the letter of an escape.
const BEFORE_HOST_NAME: &str = r"(?:[$@\\]|%\(|^[ \t]*%.*)$";

/// Where `name` stands in `text` as a whole word. An escape such as `\n` ends the word before it.
pub fn whole_words<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> {
    let is_letter = |it: char| it.is_alphanumeric() || it == '_';
    text.match_indices(name).map(|(start, _)| start).filter(move |&start| {
        let (before, after) = (&text[..start], &text[start + name.len()..]);
        let follows_escape = ["\\n", "\\t"].iter().any(|it| before.ends_with(it));
        (follows_escape || !before.ends_with(is_letter)) && !after.starts_with(is_letter)
    })
}

/// The first place in the strings of `host` where `name` may be code of the program `own`, but is not in
/// any of `programs`, which are all that the file holds. `scope` is that of a local name.
pub fn unread_in_host(
    host: &Rc<Source>,
    name: &str,
    own: &Source,
    programs: &[Rc<Source>],
    scope: Option<&Site>,
) -> Option<Site> {
    let text = host.text();
    let in_host = |program: &Source| {
        let segments = program.embedding().into_iter().flat_map(|it| it.segments());
        Vec::from_iter(segments.filter(|it| it.file.path() == host.path()).cloned())
    };
    let (own_parts, all) =
        (in_host(own), Vec::from_iter(programs.iter().flat_map(|it| in_host(it))));
    let scope = scope.map(Site::in_file).filter(|it| it.source.path() == host.path());
    let is_python = host.path().extension().is_some_and(|it| it == "py" || it == "pyw");
    let [literals, statements, prose, before_host_name] =
        [if is_python { PYTHON } else { C_OR_RUST }, STATEMENTS, PROSE, BEFORE_HOST_NAME]
            .map(|pattern| Regex::new(pattern).expect("it is valid"));
    let is_unread = |literal: &Range<usize>, start: usize| {
        let line = text[..start].rsplit('\n').next().unwrap_or_default();
        let holds = |part: &Segment| part.range.contains(&start);
        // The branches that a template or `#else` leaves out are one hole, which ends with `endif`.
        let is_read = |part: &Segment| {
            let has_branches =
                ["endif", "</%def"].iter().any(|it| text[part.range.clone()].contains(it));
            holds(part)
                && part.range.start > literal.start
                && (part.quoting.is_some() || !has_branches)
        };
        let is_inside = |part: &Segment| literal.contains(&part.range.start);
        let is_in_scope = scope.as_ref().is_none_or(|it| it.range.contains(&start));
        let content = &text[literal.clone()];
        let may_be_code = if own_parts.iter().any(is_inside) {
            is_in_scope
        } else if all.iter().any(is_inside) {
            false
        } else if own_parts.iter().any(holds) {
            is_in_scope && !text[literal.end..].starts_with(']')
        } else {
            statements.is_match(content)
                || (own.text().contains(HOLE)
                    && content.contains(['+', '-', '*', '/', '[', '('])
                    && !prose.is_match(content))
        };
        let is_in_placeholder = line.rfind('{') > line.rfind('}')
            && text[start..].split(['\n', ';']).next().is_some_and(|rest| rest.contains('}'));
        may_be_code
            && !all.iter().any(is_read)
            && !is_in_placeholder
            && !before_host_name.is_match(line)
    };
    let start =
        literals.captures_iter(text).filter_map(|found| found.get(1)).find_map(|literal| {
            let mut starts = whole_words(literal.as_str(), name).map(|it| literal.start() + it);
            starts.find(|&start| is_unread(&literal.range(), start))
        })?;
    Some(Site { source: host.clone(), range: start..start + name.len() })
}
