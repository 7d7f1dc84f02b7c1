//! Lines as the user knows them, and their text.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use clinic_syntax::{InclusionId, Preprocessed};
use serde::{Deserialize, Serialize};

/// A source line, with the file name and the number that `#line` gives it, if any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub number: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.number)
    }
}

/// The text of the functions that a kernel runs, by file and line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing(pub BTreeMap<String, BTreeMap<u32, String>>);

/// Generated code may be one line of a megabyte.
const LONGEST_LINE: usize = 400;

impl Listing {
    pub(crate) fn new(source: &Preprocessed, wanted: &[RangeInclusive<Line>]) -> Self {
        let mut listing = Self::default();
        for (_, inclusion) in source.map.inclusions().filter(|(id, _)| *id >= InclusionId::MAIN) {
            for (physical, text) in (1..).zip(inclusion.source.text().lines()) {
                let (file, number) = inclusion.presumed(physical);
                let line = Line { file, number };
                if wanted.iter().any(|lines| lines.contains(&line)) && !is_line_marker(text) {
                    let text = text.trim_end().chars().take(LONGEST_LINE).collect();
                    listing.0.entry(line.file).or_default().insert(number, text);
                }
            }
        }
        listing
    }

    /// Empty if the line is not known.
    pub fn text(&self, line: &Line) -> &str {
        self.0.get(&line.file).and_then(|lines| lines.get(&line.number)).map_or("", String::as_str)
    }
}

/// A line marker is not listed, since it has the number of one of the lines that it replaces.
fn is_line_marker(text: &str) -> bool {
    let directive = text.trim_start().strip_prefix('#').map(str::trim_start);
    directive.is_some_and(|it| it.starts_with("line") || it.starts_with(char::is_numeric))
}
