//! The protocol's forms of places and questions.

use std::ops::Range;

use clinic_report::Place;
use clinic_syntax::Source;
use serde::{Deserialize, Serialize};

/// Both count from 0, and `character` counts UTF-16 units.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Position {
    line: u32,
    character: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Extent {
    pub(super) start: Position,
    pub(super) end: Position,
}

/// The parameters of any message about a document. Each kind fills its own.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct About {
    pub(super) text_document: Named,
    #[serde(default)]
    pub(super) position: Position,
    #[serde(default)]
    pub(super) range: Extent,
    #[serde(default)]
    pub(super) context: Context,
    #[serde(default)]
    pub(super) content_changes: Vec<Change>,
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub(super) uri: String,
    pub(super) version: Option<i64>,
    pub(super) text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Context {
    pub(super) include_declaration: Option<bool>,
    /// The kinds of action that are wanted.
    pub(super) only: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Change {
    pub(super) range: Option<Extent>,
    pub(super) text: String,
}

impl Position {
    fn of(source: &Source, offset: usize) -> Self {
        let line = source.line_at(offset);
        let start = source.line_range(line).unwrap_or_default().start;
        Self { line: line - 1, character: units(&source.text()[start..offset]) }
    }

    /// Beyond a line or the text, its end.
    pub(super) fn offset(self, source: &Source) -> usize {
        let Some(line) = source.line_range(self.line.saturating_add(1)) else {
            return source.text().len();
        };
        let mut passed = 0;
        let found = source.text()[line.clone()].char_indices().find(|(_, character)| {
            passed += character.len_utf16();
            passed > self.character
        });
        found.map_or(line.end, |(offset, _)| line.start + offset)
    }
}

impl Extent {
    pub(super) fn of(source: &Source, range: &Range<usize>) -> Self {
        Self { start: Position::of(source, range.start), end: Position::of(source, range.end) }
    }

    /// `place` is in `source`.
    pub(super) fn of_place(source: &Source, place: &Place) -> Self {
        let line = &source.text()[source.line_range(place.line).unwrap_or_default()];
        let position = |column: usize| Position {
            line: place.line - 1,
            character: line.chars().take(column - 1).map(char::len_utf16).sum(),
        };
        Self { start: position(place.column), end: position(place.end_column) }
    }

    pub(super) fn shares_a_line_with(self, other: Self) -> bool {
        self.start.line <= other.end.line && other.start.line <= self.end.line
    }
}

pub(super) fn units(text: &str) -> usize {
    text.encode_utf16().count()
}
