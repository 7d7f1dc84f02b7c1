//! Carries the edits of embedded programs over to the file that holds them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use clinic_syntax::Source;
use clinic_syntax::embedding::{Change, Embedding, Quoting};

use crate::Content;

/// What takes the place of the bytes from one offset to another.
type Edit = (usize, usize, String);

/// `file` with the edits of `programs`. `None` unless the new file holds exactly the edited programs:
/// an edit may fall in a hole or in another file, or clash with another's in a string that they share.
pub fn write_back(file: &Rc<Source>, programs: &[&Rc<Source>]) -> Option<Rc<Source>> {
    let mut edits = BTreeSet::new();
    for program in programs {
        for Change { old, new } in program.changes() {
            edits.extend(edits_of(
                file,
                program.embedding()?,
                old.clone(),
                &program.text()[new.clone()],
            )?);
        }
    }
    let (mut text, mut copied) = (String::new(), 0);
    for (start, end, new) in &edits {
        text.extend([file.text().get(copied..*start)?, new]);
        copied = *end;
    }
    let edited = Rc::new(file.with_text(text + &file.text()[copied..]));
    let [before, after] = [file, &edited].map(|it| Content::of(it).into_programs());
    let is_right = |(old, new): (&crate::Program, &crate::Program)| {
        let (old, new) = (old.source.text(), new.source.text());
        // Other fragments may have been prepended to a program, so only the ends are compared.
        let is_it =
            |program: &&&Rc<Source>| program.embedding().is_some_and(|it| it.text().ends_with(old));
        programs.iter().find(is_it).map_or(old == new, |program| program.text().ends_with(new))
    };
    (before.len() == after.len() && before.iter().zip(&after).all(is_right)).then_some(edited)
}

fn edits_of(
    file: &Source,
    original: &Embedding,
    old: Range<usize>,
    new: &str,
) -> Option<Vec<Edit>> {
    let mut segments =
        Vec::from_iter(original.segments_in(old.clone()).filter(|it| !it.own.is_empty()));
    if segments.is_empty() {
        // An insertion goes with the text after it, unless that is a hole.
        let before = original.segments_in(old.start.saturating_sub(1)..old.start).next().map(
            |mut before| {
                before.range.start = before.range.end;
                before
            },
        );
        segments.push(original.origin(old).filter(|after| after.quoting.is_some()).or(before)?);
    }
    let edits = segments.iter().enumerate().map(|(index, segment)| {
        let quoting = segment.quoting.filter(|_| segment.file.path() == file.path())?;
        let text = if index == 0 { quoted(new, quoting) } else { String::new() };
        Some((segment.range.start, segment.range.end, text))
    });
    edits.collect()
}

fn quoted(text: &str, quoting: Quoting) -> String {
    let escapes = [
        (Quoting::BACKSLASH, "\\", "\\\\"),
        (Quoting::DOUBLE_QUOTE, "\"", "\\\""),
        (Quoting::SINGLE_QUOTE, "'", "\\'"),
        (Quoting::LINE_END, "\r", "\\r"),
        (Quoting::LINE_END, "\n", "\\n"),
        (Quoting::PERCENT, "%", "%%"),
        (Quoting::BRACES, "{", "{{"),
        (Quoting::BRACES, "}", "}}"),
    ];
    let needed = escapes.into_iter().filter(|&(kind, ..)| quoting.contains(kind));
    needed.fold(text.to_owned(), |text, (_, plain, escaped)| text.replace(plain, escaped))
}
