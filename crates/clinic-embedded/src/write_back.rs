//! Carries the edits of embedded programs over to the file that holds them.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use clinic_syntax::embedding::{Change, Embedding, HOLE, Quoting};
use clinic_syntax::{Source, token_texts};

use crate::{Content, Language, Program, tree};

/// What takes the place of the bytes from one offset to another.
type Edit = (usize, usize, String);

/// Why edits cannot be written into their host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    ForeignText,
    SharedText,
    Unquotable,
    Percent,
    Buffer,
    Length,
    Stringified,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::ForeignText => "it would change or copy a placeholder, or change another file",
            Self::SharedText => "it would change text that another program shares",
            Self::Unquotable => "the string's kind of literal cannot hold the new text",
            Self::Percent => "it would add a `%` to a string that the host may use as a format",
            Self::Buffer => "the longer text might not fit the host's buffer",
            Self::Length => "the host has a number that may be the string's present length",
            Self::Stringified => "the argument of a macro cannot hold a new directive or comma",
        })
    }
}

/// `file` with the edits of `programs`. The new file is read again, and must hold exactly the edited
/// programs and the others as they were.
pub fn write_back(file: &Rc<Source>, programs: &[&Rc<Source>]) -> Result<Rc<Source>, Refusal> {
    let edited = Rc::new(file.with_text(edited_text(file, programs)?));
    let [before, after] = [file, &edited].map(|it| Content::of(it).into_programs());
    let adds_errors = |language| {
        tree::count_errors(edited.text(), language) > tree::count_errors(file.text(), language)
    };
    if before.len() != after.len() || Language::of(file.path()).is_some_and(adds_errors) {
        return Err(Refusal::Unquotable);
    }
    for (old, new) in before.iter().zip(&after) {
        let (old_text, new_text) = (old.source.text(), new.source.text());
        match programs.iter().find(|program| program.path() == old.source.path()) {
            Some(program) => {
                // Other fragments may have been put before the program.
                let prefix = program.embedding().and_then(|it| it.text().strip_suffix(old_text));
                let wanted = prefix.and_then(|prefix| program.text().strip_prefix(prefix));
                let wanted = wanted.ok_or(Refusal::ForeignText)?;
                refusal_by_host(file, old, wanted).map_or(Ok(()), Err)?;
                if wanted != new_text {
                    return Err(Refusal::Unquotable);
                }
            }
            None if old_text != new_text => return Err(Refusal::SharedText),
            None => {}
        }
    }
    Ok(edited)
}

/// Why the host's own code would not cope with `new` in place of the program's text.
fn refusal_by_host(file: &Source, program: &Program, new: &str) -> Option<Refusal> {
    let old = program.source.text();
    let adds = |letter| new.matches(letter).count() > old.matches(letter).count();
    // The terminating zero needs a byte too.
    let overflows = |size| new.len() > old.len() && (new.len() >= size || new.contains(HOLE));
    let has_length = || {
        let mut numbers = token_texts(file.text()).filter_map(|word| word.parse::<usize>().ok());
        matches!(Language::of(file.path()), Some(Language::Cpp | Language::Rust))
            && numbers.any(|number| {
                (old.len()..=old.len() + 1).contains(&number) && program.buffer_size != Some(number)
            })
    };
    if program.may_be_format && adds('%') {
        Some(Refusal::Percent)
    } else if program.is_stringified && (adds('#') || adds(',')) {
        Some(Refusal::Stringified)
    } else if program.buffer_size.is_some_and(overflows) {
        Some(Refusal::Buffer)
    } else {
        (new.len() != old.len() && has_length()).then_some(Refusal::Length)
    }
}

fn edited_text(file: &Source, programs: &[&Rc<Source>]) -> Result<String, Refusal> {
    let mut edits = BTreeSet::new();
    for program in programs {
        for Change { old, new } in program.changes() {
            let new = &program.text()[new.clone()];
            // The name of a hole means nothing to the host.
            let original = program.embedding().filter(|_| !new.contains(HOLE));
            let own = original.and_then(|original| edits_of(file, original, old.clone(), new));
            edits.extend(own.ok_or(Refusal::ForeignText)?);
        }
    }
    let (mut text, mut copied) = (String::new(), 0);
    for (start, end, new) in &edits {
        text.extend([file.text().get(copied..*start).ok_or(Refusal::SharedText)?, new]);
        copied = *end;
    }
    Ok(text + &file.text()[copied..])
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
