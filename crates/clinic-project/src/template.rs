//! Finds the text of a file or a string in a recorded program, whatever the host has filled in.
//!
//! Spaces, tabs and carriage returns are ignored, since hosts strip, dedent and convert line ends.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use clinic_syntax::Source;
use clinic_syntax::embedding::Embedding;
use memchr::memmem;

/// In bytes, without blanks. A shorter text may be in a program by chance.
const SHORTEST: usize = 24;

/// Fixed pieces of text, with a placeholder between each two. A plain file is one piece.
pub(crate) struct Template {
    pub(crate) text: Embedding,
    /// Ranges of `text`. None of them is blank.
    pub(crate) pieces: Vec<Range<usize>>,
    /// As they are written in the host file.
    pub(crate) placeholders: Vec<String>,
    /// The pieces without their blanks.
    needles: Vec<Vec<u8>>,
}

/// A text without its blanks.
pub(crate) struct Haystack {
    bytes: Vec<u8>,
    /// Where each of the bytes is in the whole text.
    offsets: Vec<usize>,
}

impl Haystack {
    pub(crate) fn new(text: &str) -> Self {
        let (offsets, bytes) = text.bytes().enumerate().filter(|&(_, it)| !is_blank(it)).unzip();
        Self { bytes, offsets }
    }
}

impl Template {
    pub(crate) fn of(source: &Rc<Source>) -> Self {
        let mut text = Embedding::default();
        text.push_source(source);
        let (mut pieces, mut placeholders, mut pending) = (Vec::new(), Vec::new(), String::new());
        for run in text.segments().chunk_by(|a, b| a.quoting.is_some() == b.quoting.is_some()) {
            let (first, own) = (&run[0], run[0].own.start..run[run.len() - 1].own.end);
            if first.quoting.is_none() {
                pending.push_str(&first.file.text()[first.range.clone()]);
            } else if !text.text()[own.clone()].trim().is_empty() {
                let placeholder = std::mem::take(&mut pending).replace('\r', "");
                placeholders.extend((!pieces.is_empty()).then_some(placeholder));
                pieces.push(own);
            }
        }
        let squeezed = |piece: &Range<usize>| {
            Vec::from_iter(text.text()[piece.clone()].bytes().filter(|&it| !is_blank(it)))
        };
        let needles = pieces.iter().map(squeezed).collect();
        Self { text, pieces, placeholders, needles }
    }

    /// Where each piece lies in the text of `haystack`.
    pub(crate) fn find_in(
        &self,
        Haystack { bytes, offsets }: &Haystack,
    ) -> Option<Vec<Range<usize>>> {
        let mut needles = Vec::from_iter(self.needles.iter().map(Vec::as_slice));
        let last = needles.len().checked_sub(1)?;
        let (whole_first, whole_last) = (needles[0].len(), needles[last].len());
        // The host may have stripped the line ends around the text.
        let after = whole_last - needles[last].trim_ascii_end().len();
        let before = whole_first - needles[0].trim_ascii_start().len();
        needles[0] = needles[0].trim_ascii_start();
        needles[last] = needles[last].trim_ascii_end();
        if needles.iter().map(|needle| needle.len()).sum::<usize>() < SHORTEST {
            return None;
        }
        // The longest piece is the least likely to be found in the wrong place.
        let anchor = (0..=last).max_by_key(|&index| needles[index].len())?;
        let start = memmem::find(bytes, needles[anchor])?;
        let mut found = VecDeque::new();
        found.push_back(start..start + needles[anchor].len());
        for needle in needles[..anchor].iter().rev() {
            let start = memmem::rfind(&bytes[..found[0].start], needle)?;
            found.push_front(start..start + needle.len());
        }
        for needle in &needles[anchor + 1..] {
            let from = found.back()?.end;
            let start = from + memmem::find(&bytes[from..], needle)?;
            found.push_back(start..start + needle.len());
        }
        let is_line_end = |byte: &&u8| **byte == b'\n';
        let (head, tail) = (&bytes[..found[0].start], &bytes[found[last].end..]);
        found[0].start -= head.iter().rev().take(before).take_while(is_line_end).count();
        found[last].end += tail.iter().take(after).take_while(is_line_end).count();
        Some(found.iter().map(|it| offsets[it.start]..offsets[it.end - 1] + 1).collect())
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}
