//! Lookup tables for one file, so that the cost of a finding does not grow with its line's length.

use std::cell::OnceCell;

use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::{Source, line_comments};

/// The most bytes that a query scans at each end of its range.
const BLOCK: usize = 1024;

#[derive(Default)]
pub(crate) struct Landmarks {
    /// How many characters come before each block.
    characters: OnceCell<Vec<usize>>,
    /// The comments that contain `clinic:`, by line number.
    requests: OnceCell<FxHashMap<u32, Vec<String>>>,
}

impl Source {
    /// How many characters lie between two offsets.
    pub fn characters_between(&self, start: usize, end: usize) -> usize {
        let bytes = self.text().as_bytes();
        if end - start <= BLOCK {
            return characters(&bytes[start..end]);
        }
        let before_blocks = self.landmarks.characters.get_or_init(|| {
            let sums = bytes.chunks(BLOCK).scan(0, |sum, block| {
                *sum += characters(block);
                Some(*sum)
            });
            std::iter::once(0).chain(sums).collect()
        });
        let before =
            |at: usize| before_blocks[at / BLOCK] + characters(&bytes[at - at % BLOCK..at]);
        before(end) - before(start)
    }

    /// The comments on a line that say `clinic:`, without their delimiters.
    pub fn requests(&self, line: u32) -> &[String] {
        let all = self.landmarks.requests.get_or_init(|| {
            let mut all = FxHashMap::default();
            for line in
                memmem::find_iter(self.text().as_bytes(), "clinic:").map(|at| self.line_at(at))
            {
                all.entry(line).or_insert_with(|| {
                    let comments =
                        line_comments(&self.text()[self.line_range(line).unwrap_or_default()]);
                    comments.filter(|it| it.contains("clinic:")).map(str::to_owned).collect()
                });
            }
            all
        });
        all.get(&line).map_or(&[], Vec::as_slice)
    }
}

fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| !matches!(byte, 0x80..0xc0)).count()
}

#[test]
fn characters_are_counted_across_blocks() {
    let source = Source::new("long.cl", "aé€".repeat(BLOCK));
    for (start, end) in [(0, 6), (1, 3003), (1027, 6 * BLOCK)] {
        assert_eq!(
            source.characters_between(start, end),
            source.text()[start..end].chars().count()
        );
    }
}
