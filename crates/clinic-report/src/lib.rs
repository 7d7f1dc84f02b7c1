//! Findings as people and programs read them: self-contained, with files, lines and source text.

#![forbid(unsafe_code)]

pub mod driver_log;
pub mod html;
mod resolve;
mod text;
pub mod units;

use std::ops::Range;

use clinic_syntax::{Code, Source};
use serde::{Deserialize, Serialize};

pub use self::text::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// The serialised form is that of `--format json`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Report {
    pub code: String,
    pub severity: Severity,
    pub message: String,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub related: Vec<Place>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// The targets on which this goes wrong, where that is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// The configurations in which it is found, if several are checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub configurations: Vec<String>,
    /// What `clinic fix` can do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Safety>,
    /// The code of the wider kind of finding that this is a case of. Allowing that code allows this report
    /// too.
    #[serde(skip)]
    pub general: Option<&'static Code>,
}

/// Whether a repair keeps the meaning of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    Safe,
    Unsafe,
}

/// Part of one line. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: usize,
    /// The column after the last character.
    pub end_column: usize,
    pub label: String,
    /// The line, or of a very long one the part that begins at `text_column`.
    pub text: String,
    pub text_column: usize,
    /// Where it is written, if `#line` has given it another file or line.
    #[serde(skip)]
    pub written_at: WrittenAt,
}

/// It is not serialised, so comparisons and hashes ignore it.
#[derive(Clone, Debug, Default)]
pub struct WrittenAt(Option<Box<(String, u32)>>);

impl PartialEq for WrittenAt {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for WrittenAt {}

impl std::hash::Hash for WrittenAt {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

impl Report {
    /// A report about no place in particular.
    pub fn new(severity: Severity, code: &Code, message: impl Into<String>) -> Self {
        Self::bare(severity, code.name, message.into())
    }

    /// A note under this report's code, about no place in particular.
    pub fn sequel(&self, message: String) -> Self {
        Self::bare(Severity::Note, &self.code, message)
    }

    fn bare(severity: Severity, code: &str, message: String) -> Self {
        Self {
            code: code.to_owned(),
            severity,
            message,
            place: None,
            related: Vec::new(),
            notes: Vec::new(),
            help: None,
            targets: Vec::new(),
            configurations: Vec::new(),
            fix: None,
            general: None,
        }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The message, with a line for each note and for the help.
    pub fn prose(&self) -> String {
        let scopes = self.scopes().map(|scope| format!("\n{scope}"));
        let notes = self.notes.iter().map(|note| format!("\nnote: {note}"));
        let help = self.help.iter().map(|help| format!("\nhelp: {help}"));
        std::iter::once(self.message.clone()).chain(notes).chain(scopes).chain(help).collect()
    }

    /// A line for its targets and one for its configurations, where it has them.
    fn scopes(&self) -> impl Iterator<Item = String> {
        let lists =
            [("targets", ", ", &self.targets), ("configurations", "; ", &self.configurations)];
        let lists = lists.into_iter().filter(|(.., names)| !names.is_empty());
        lists.map(|(kind, separator, names)| format!("{kind}: {}", names.join(separator)))
    }

    /// One line of JSON.
    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("a report holds only strings and numbers")
    }
}

impl Place {
    /// The bytes `range` of `source`, as far as they lie on their first line.
    pub fn new(source: &Source, range: Range<usize>, label: impl Into<String>) -> Self {
        const CONTEXT: usize = 500;
        if let Some((file, range)) = source.origin(range.clone()) {
            return Self::new(&file, range, label);
        }
        let (text, line) = (source.text(), source.line_at(range.start));
        let whole = source.line_range(line).unwrap_or_default();
        let within = |offset: usize| text.floor_char_boundary(offset.clamp(whole.start, whole.end));
        let shown = within(range.start.saturating_sub(CONTEXT))..within(range.start + CONTEXT);
        let column = |offset: usize| source.characters_between(whole.start, within(offset)) + 1;
        Self {
            file: source.path().display().to_string(),
            line,
            column: column(range.start),
            end_column: column(range.end),
            label: label.into(),
            text_column: column(shown.start),
            text: text[shown].to_owned(),
            written_at: WrittenAt(None),
        }
    }

    /// The same place under the name and number that `#line` gives it.
    pub fn renumbered(self, file: Option<&str>, line: u32) -> Self {
        let written_at = WrittenAt(Some(Box::new((self.file.clone(), self.line))));
        Self { file: file.map_or(self.file, str::to_owned), line, written_at, ..self }
    }

    /// The file and the line as an editor shows them.
    pub fn physical(&self) -> (&str, u32) {
        self.written_at.0.as_deref().map_or((&self.file, self.line), |(file, line)| (file, *line))
    }
}
