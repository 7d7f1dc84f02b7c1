//! Finds a compiler's messages among the lines of a log.

use std::ops::Range;

use super::statuses;

const ERRORS: [&str; 6] = [
    "error:",
    "error :",
    "fatal :",
    "error in processing command line",
    "invalid build option",
    "cannot find symbol",
];
const WARNINGS: [&str; 2] = ["warning:", "warning :"];

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) text: &'a str,
    pub(super) start: usize,
}

/// A line in which the compiler complains.
pub(super) struct Complaint<'a> {
    pub(super) line: Line<'a>,
    pub(super) is_error: bool,
    /// The lines that may be source: the next, and those of the macros that it comes from.
    pub(super) quoted: Vec<Line<'a>>,
    /// Whether a caret points into a quoted line. PoCL quotes none.
    pub(super) shows_source: bool,
}

impl<'a> Line<'a> {
    pub(super) fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub(super) fn words(self) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let words =
            self.text.split(|character: char| !character.is_alphanumeric() && character != '_');
        words.filter(|word| !word.is_empty()).map(move |word| {
            let start = self.start + offset_in(self.text, word);
            (start..start + word.len(), word)
        })
    }

    fn has(self, marks: &[&str]) -> bool {
        let text = self.text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        marks.iter().any(|mark| text.contains(mark)) && !statuses::is_only_a_status(self.text)
    }

    fn is_message(self) -> bool {
        self.has(&ERRORS) || self.has(&WARNINGS)
    }

    fn is_caret(self) -> bool {
        self.text.contains('^') && self.text.chars().all(|character| "^~| ".contains(character))
    }
}

impl Complaint<'_> {
    /// Whether `name` stands in the message or in what it quotes.
    pub(super) fn mentions(&self, name: &str) -> bool {
        self.quotes(name) || self.line.words().any(|(_, word)| word == name)
    }

    pub(super) fn quotes(&self, name: &str) -> bool {
        self.quoted.iter().flat_map(|line| line.words()).any(|(_, word)| word == name)
    }
}

fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Pasting indents lines, and puts empty ones between them.
pub(super) fn lines(log: &str) -> Vec<Line<'_>> {
    let lines = log.lines().map(str::trim).filter(|text| !text.is_empty());
    lines.map(|text| Line { text, start: offset_in(log, text) }).collect()
}

pub(super) fn complaints<'a>(lines: &[Line<'a>]) -> Vec<Complaint<'a>> {
    let passages = lines.chunk_by(|_, next| !next.is_message());
    let complaint = |passage: &[Line<'a>]| {
        let expansions = passage.windows(2).filter(|pair| pair[0].text.contains("expanded from"));
        Complaint {
            line: passage[0],
            is_error: passage[0].has(&ERRORS),
            quoted: passage
                .get(1)
                .copied()
                .into_iter()
                .chain(expansions.map(|pair| pair[1]))
                .collect(),
            shows_source: passage.iter().any(|line| line.is_caret()),
        }
    };
    passages.filter(|passage| passage[0].is_message()).map(complaint).collect()
}
