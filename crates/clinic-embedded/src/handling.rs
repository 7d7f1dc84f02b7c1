//! What a host does with its strings that their text does not show, and that limits how they may be edited.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use clinic_syntax::token_texts;

use crate::evaluate::HostString;

/// Ranges are bytes of the host file.
#[derive(Default)]
pub(crate) struct Handling {
    /// The literals in each range go into a buffer of so many bytes. The size is 0 if it is unknown.
    pub(crate) buffers: Vec<(Range<usize>, usize)>,
    /// The expression in each range is assigned to a variable or a member of this name.
    pub(crate) assigned: Vec<(Range<usize>, String)>,
    /// The names of the variables and members of unknown value that are used as `printf` formats.
    pub(crate) formats: HashSet<String>,
    /// The texts that are looked for in strings of unknown value, as by `replace`.
    pub(crate) searched: BTreeSet<String>,
}

impl Handling {
    /// The size of the smallest buffer that receives a part of `string`.
    pub(crate) fn buffer_size(&self, string: &HostString) -> Option<usize> {
        let own = self.buffers.iter().filter(|(range, _)| string.has_piece_in(range));
        own.map(|&(_, size)| size).min()
    }

    pub(crate) fn may_format(&self, string: &HostString) -> bool {
        let mut assigned = self.assigned.iter();
        assigned.any(|(range, name)| self.formats.contains(name) && string.has_piece_in(range))
    }

    /// Whether the host may replace a word of `text`.
    pub(crate) fn may_rewrite(&self, text: &str) -> bool {
        let is_word = |word: &&str| word.len() > 1 && word.contains(char::is_alphanumeric);
        let mut found = self.searched.iter().filter(|searched| text.contains(*searched));
        found.any(|searched| {
            token_texts(searched).filter(is_word).any(|word| token_texts(text).any(|it| it == word))
        })
    }
}

/// Whether this function of C copies text into the buffer that is its first argument.
pub(crate) fn fills_buffer(function: &str) -> bool {
    [
        "memcpy", "snprintf", "sprintf", "strcat", "strcpy", "strlcat", "strlcpy", "strncat",
        "strncpy",
    ]
    .contains(&function.trim_start_matches('_').trim_end_matches("_s"))
}
