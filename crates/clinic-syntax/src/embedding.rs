//! Where a program's text lies in other files: in the string literals of a host program, or in the
//! fragments that a host joins.

use std::ops::Range;
use std::rc::Rc;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::Source;

/// Every name with this character stands for text that the host fills in when it runs.
pub const HOLE: char = '$';

bitflags::bitflags! {
    /// What must be escaped in text that is written into a host file.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Quoting: u8 {
        const BACKSLASH = 1;
        const DOUBLE_QUOTE = 2;
        const SINGLE_QUOTE = 4;
        const LINE_END = 8;
        /// In a format for `printf`.
        const PERCENT = 16;
        /// In a format with `{}`.
        const BRACES = 32;
    }
}

/// A text, with the bytes of a file behind each part of it.
#[derive(Clone, Default)]
pub struct Embedding {
    text: String,
    segments: Vec<Segment>,
}

#[derive(Clone)]
pub struct Segment {
    /// Its range in the embedded text, which is never empty.
    pub own: Range<usize>,
    pub file: Rc<Source>,
    pub range: Range<usize>,
    /// `None` if the text cannot be edited, as that of a hole.
    pub quoting: Option<Quoting>,
}

/// One difference between two texts.
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Embedding {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Appends `text`, for which `range` of `file` stands.
    pub fn push(
        &mut self,
        text: &str,
        file: &Rc<Source>,
        range: Range<usize>,
        quoting: Option<Quoting>,
    ) {
        if !text.is_empty() {
            let own = self.text.len()..self.text.len() + text.len();
            self.text.push_str(text);
            self.segments.push(Segment { own, file: file.clone(), range, quoting });
        }
    }

    /// Appends a `part` of `other`.
    pub fn push_part(&mut self, other: &Self, part: Range<usize>) {
        for Segment { own, file, range, quoting } in other.segments_in(part) {
            self.push(&other.text[own], &file, range, quoting);
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.push_part(other, 0..other.text.len());
    }

    /// Appends the whole of `source`, which may itself be embedded.
    pub fn push_source(&mut self, source: &Rc<Source>) {
        match source.embedding() {
            Some(embedding) => self.append(embedding),
            None => {
                self.push(source.text(), source, 0..source.text().len(), Some(Quoting::empty()))
            }
        }
    }

    /// Appends `text` as what `part` of `other` stands for.
    pub fn push_in_place_of(
        &mut self,
        text: &str,
        other: &Self,
        part: Range<usize>,
        is_editable: bool,
    ) {
        if let Some(Segment { file, range, quoting, .. }) = other.origin(part) {
            self.push(text, &file, range, quoting.filter(|_| is_editable));
        }
    }

    pub fn add_quoting(&mut self, added: Quoting) {
        self.segments
            .iter_mut()
            .flat_map(|it| &mut it.quoting)
            .for_each(|quoting| *quoting |= added);
    }

    /// The segments that `part` touches, cut to it.
    pub fn segments_in(&self, part: Range<usize>) -> impl Iterator<Item = Segment> {
        let first = self.segments.partition_point(|it| it.own.end <= part.start);
        let touched = self.segments[first..].iter().take_while(move |it| it.own.start < part.end);
        touched.map(move |it| it.cut(it.own.start.max(part.start)..it.own.end.min(part.end)))
    }

    /// The bytes of a file that stand for `part`, as far as that stays in one file and goes forward.
    /// `None` for an empty text.
    pub fn origin(&self, part: Range<usize>) -> Option<Segment> {
        let first = self.segments.partition_point(|it| it.own.end <= part.start);
        let Some(segment) = self.segments.get(first) else {
            return self.segments.last().map(|last| last.cut(last.own.end..last.own.end));
        };
        let mut origin = segment.cut(part.start..part.end.clamp(part.start, segment.own.end));
        let last = self.segments_in(part.end.saturating_sub(1).max(part.start)..part.end).next();
        if let Some(last) = last.filter(|last| Rc::ptr_eq(&last.file, &origin.file)) {
            origin.range.end = origin.range.end.max(last.range.end);
        }
        Some(origin)
    }

    /// Where the byte at `offset` of a file has come to lie in the text.
    pub fn offset_of(&self, is_file: impl Fn(&Source) -> bool, offset: usize) -> Option<usize> {
        let near =
            self.segments.iter().filter(|it| it.range.start <= offset && offset <= it.range.end);
        let segment = near.filter(|it| is_file(&it.file)).max_by_key(|it| it.range.start)?;
        Some(
            segment.own.start
                + if segment.is_verbatim() { offset - segment.range.start } else { 0 },
        )
    }
}

impl Segment {
    /// Whether the text is the file's own bytes. An escape sequence or a hole maps to the file only
    /// as a whole.
    fn is_verbatim(&self) -> bool {
        self.own.len() == self.range.len() && self.quoting.is_some()
    }

    fn cut(&self, own: Range<usize>) -> Self {
        let start = self.range.start + (own.start - self.own.start);
        let range = match (self.is_verbatim(), own.is_empty()) {
            (true, _) => start..start + own.len(),
            (false, true) if own.start == self.own.start => self.range.start..self.range.start,
            (false, true) => self.range.end..self.range.end,
            (false, false) => self.range.clone(),
        };
        Self { own, range, ..self.clone() }
    }
}

/// The differences between two texts, word by word.
pub fn changes(old: &str, new: &str) -> Vec<Change> {
    let [(old_words, old_starts), (new_words, new_starts)] = [old, new].map(words);
    let differences = capture_diff_slices(Algorithm::Myers, &old_words, &new_words);
    let bytes = |starts: &[usize], words: Range<usize>| starts[words.start]..starts[words.end];
    (differences.iter().filter(|it| it.tag() != DiffTag::Equal))
        .map(|it| Change {
            old: bytes(&old_starts, it.old_range()),
            new: bytes(&new_starts, it.new_range()),
        })
        .collect()
}

/// Names and single other characters, and where each starts, with the end of the text last.
fn words(text: &str) -> (Vec<&str>, Vec<usize>) {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == HOLE;
    let continues =
        |offset: usize, letter| is_in_name(letter) && text[..offset].ends_with(is_in_name);
    let starts = text.char_indices().filter(|&(offset, letter)| !continues(offset, letter));
    let starts = Vec::from_iter(starts.map(|(offset, _)| offset).chain([text.len()]));
    (starts.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect(), starts)
}
