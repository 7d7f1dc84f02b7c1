//! The files that a launch reads and writes, so that no result is written over one.

use std::path::Path;

use clinic_os::files::{is_same_file, is_stream};

use super::{Memory, Plan};
use crate::data::Contents;

impl Plan {
    /// What the launch reads `path` as, if it does.
    pub fn use_of(&self, path: &Path) -> Option<String> {
        self.use_apart_from(None, path)
    }

    /// What would be lost if `memory` were saved at `path`. Its own `save` may replace the file that
    /// it starts from, in order to go on from the last run.
    pub fn loss_by_saving(&self, memory: &Memory, path: &Path) -> Option<String> {
        if is_stream(path) {
            return None;
        }
        let is_saved = |it: &Memory| it.save.as_ref().is_some_and(|to| is_same_file(to, path));
        let rival = self.memories.iter().find(|it| it.name != memory.name && is_saved(it));
        (self.use_apart_from(is_saved(memory).then_some(memory), path))
            .or(rival.map(|it| format!("the saved result of `{}`", it.name)))
    }

    fn use_apart_from(&self, continued: Option<&Memory>, path: &Path) -> Option<String> {
        let mut sources = self.units().flat_map(|unit| unit.headers.iter().chain([&unit.path]));
        if is_same_file(&self.file, path) {
            return Some("the launch file".to_owned());
        }
        if sources.any(|source| is_same_file(source, path)) {
            return Some("the kernel's source".to_owned());
        }
        self.memories.iter().find_map(|Memory { name, initial, expected, .. }| {
            if expected.as_ref().is_some_and(|expected| is_from(expected, path)) {
                return Some(format!("what `{name}` is expected to hold"));
            }
            let is_lost = is_from(initial, path) && continued.is_none_or(|it| it.name != *name);
            is_lost.then(|| format!("the input of `{name}`"))
        })
    }
}

fn is_from(contents: &Contents, file: &Path) -> bool {
    matches!(contents, Contents::File { path, .. } | Contents::Compressed(path) if is_same_file(path, file))
}
