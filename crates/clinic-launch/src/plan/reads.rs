//! The files that a launch reads, so that no result is written over one.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Plan;
use crate::data::Contents;

impl Plan {
    /// What the launch reads `path` as, if it does.
    pub fn use_of(&self, path: &Path) -> Option<String> {
        self.fixed_use_of(path).or_else(|| {
            let memory = self.memories.iter().find(|it| is_from(&it.initial, path))?;
            Some(format!("the input of `{}`", memory.name))
        })
    }

    /// The same without inputs, which a file may replace in order to go on from its last run.
    pub(super) fn fixed_use_of(&self, path: &Path) -> Option<String> {
        let mut sources = (self.programs.iter().flat_map(|program| &program.units))
            .flat_map(|unit| unit.headers.iter().chain([&unit.path]));
        if is_same_file(&self.file, path) {
            return Some("the launch file".to_owned());
        }
        if sources.any(|source| is_same_file(source, path)) {
            return Some("the kernel's source".to_owned());
        }
        let is_expected = |contents| is_from(contents, path);
        let memory =
            self.memories.iter().find(|it| it.expected.as_ref().is_some_and(is_expected))?;
        Some(format!("what `{}` is expected to hold", memory.name))
    }
}

fn is_from(contents: &Contents, file: &Path) -> bool {
    matches!(contents, Contents::File { path, .. } if is_same_file(path, file))
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}
