//! The part of a recorded program that came from one file or string of the project.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_embedded::declared_names;
use clinic_syntax::{Source, token_texts};
use serde::{Deserialize, Serialize};

use crate::inputs::is_named_as_opencl;
use crate::recording::texts_of;
use crate::template::{Haystack, Template};

/// Offsets are bytes of the recorded text.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Part {
    pub(crate) file: PathBuf,
    /// Which of a host's programs it was, from 0. It only decides between programs that are equally alike.
    #[serde(default)]
    program: usize,
    start: usize,
    end: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    values: Vec<Value>,
}

/// What the host put in place of a placeholder.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Value {
    placeholder: String,
    start: usize,
    end: usize,
}

/// The programs that a file holds now.
pub(crate) struct Current {
    templates: Vec<Template>,
    /// The file is one text of OpenCL C, which stays the same program however it is edited.
    is_whole_file: bool,
}

impl Current {
    pub(crate) fn of(file: &Rc<Source>) -> Self {
        let texts = texts_of(file);
        let is_whole_file = matches!(&texts[..], [only] if Rc::ptr_eq(only, file) || is_named_as_opencl(file.path()));
        Self { templates: texts.iter().map(Template::of).collect(), is_whole_file }
    }
}

impl Part {
    /// The parts of `recorded` that are among `texts`. Of two that overlap, the longer is kept, but one part
    /// may lie within a value of another.
    pub(crate) fn find_all(recorded: &str, texts: &[(PathBuf, usize, Template)]) -> Vec<Self> {
        let haystack = Haystack::new(recorded);
        let mut found = Vec::from_iter(texts.iter().filter_map(|(file, program, template)| {
            let pieces = template.find_in(&haystack)?;
            let values = template.placeholders.iter().zip(pieces.windows(2));
            let values = values.map(|(placeholder, around)| Value {
                placeholder: placeholder.clone(),
                start: around[0].end,
                end: around[1].start,
            });
            let (start, end) = (pieces.first()?.start, pieces.last()?.end);
            Some(Self {
                file: file.clone(),
                program: *program,
                start,
                end,
                values: values.collect(),
            })
        }));
        found.sort_by_cached_key(|part| Reverse(part.pieces().map(|it| it.len()).sum::<usize>()));
        let mut taken = Vec::<Range<usize>>::new();
        found.retain(|part| {
            let is_taken =
                |own: Range<usize>| taken.iter().any(|it| it.start < own.end && own.start < it.end);
            let is_free = !part.pieces().any(is_taken);
            taken.extend(part.pieces().filter(|_| is_free));
            is_free
        });
        found.sort_by_key(|part| part.start);
        found
    }

    /// Where the file's own text lies, around the values.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [self.start].into_iter().chain(self.values.iter().map(|it| it.end));
        let ends = self.values.iter().map(|it| it.start).chain([self.end]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    /// `file` is canonical.
    pub(crate) fn is_from(&self, file: &Path) -> bool {
        dunce::canonicalize(&self.file).is_ok_and(|own| own == file)
    }

    /// The program that this part has become, with its index. `None` if that is gone, or if the recorded
    /// values no longer fit its placeholders.
    pub(crate) fn successor<'a>(
        &self,
        recorded: &str,
        current: &'a Current,
    ) -> Option<(usize, &'a Template)> {
        let old = joined(recorded, self.pieces())?;
        let index = if current.is_whole_file { 0 } else { self.most_alike(&old, current)? };
        let template = &current.templates[index];
        let fits = template.placeholders.iter().eq(self.values.iter().map(|it| &it.placeholder));
        (fits && !template.pieces.is_empty()).then_some((index, template))
    }

    /// Strings are added, removed and moved, so a string is known by its content. It must keep half of the
    /// names that it declared, and half of its words.
    fn most_alike(&self, old: &str, current: &Current) -> Option<usize> {
        let (names, words) = (declared_names(old), BTreeSet::from_iter(token_texts(old)));
        let scores = current.templates.iter().enumerate().filter_map(|(index, template)| {
            let new = joined(template.text.text(), template.pieces.iter().cloned())?;
            let kept_names = declared_names(&new).intersection(&names).count();
            let own_words = BTreeSet::from_iter(token_texts(&new));
            let kept_words = own_words.intersection(&words).count();
            let differing = own_words.len() + words.len() - 2 * kept_words;
            let score = (kept_names, Reverse(differing), Reverse(index.abs_diff(self.program)));
            (2 * kept_names >= names.len() && 2 * kept_words >= words.len())
                .then_some((score, index))
        });
        scores.max().map(|(_, index)| index)
    }
}

/// The `pieces` of `text`, with one word between each two. `None` if a piece is not within the text.
fn joined(text: &str, pieces: impl Iterator<Item = Range<usize>>) -> Option<String> {
    Some(pieces.map(|piece| text.get(piece)).collect::<Option<Vec<_>>>()?.join(" _ "))
}
