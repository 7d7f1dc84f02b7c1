//! The options with which the programs of a capture were built.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use toml::{Table, Value};

/// How one program of a capture was built.
#[derive(Clone, Default)]
pub(crate) struct Builds {
    /// Each set of options, by the first launch that has it.
    pub(crate) options: BTreeMap<String, String>,
    pub(crate) is_linked: bool,
}

/// The captures that have been read, by their folders, and their programs by the paths inside those.
#[derive(Default)]
pub(crate) struct Captures(HashMap<PathBuf, HashMap<PathBuf, Builds>>);

impl Captures {
    /// `None` unless `file` is a capture's `sources/HASH/program.cl`.
    pub(crate) fn builds(&mut self, file: &Path) -> Option<Builds> {
        let file =
            dunce::canonicalize(Some(file).filter(|file| file.ends_with("program.cl"))?).ok()?;
        let folder = file.ancestors().nth(2).filter(|it| it.ends_with("sources"))?.parent()?;
        let programs = self.0.entry(folder.to_owned()).or_insert_with(|| read(folder));
        programs.get(file.strip_prefix(folder).ok()?).cloned()
    }
}

fn read(folder: &Path) -> HashMap<PathBuf, Builds> {
    let mut launches =
        Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
    launches.retain(|path| path.extension().is_some_and(|it| it == "toml"));
    launches.sort();
    let mut programs = HashMap::<_, Builds>::new();
    for path in launches {
        let Some(launch) =
            std::fs::read_to_string(&path).ok().and_then(|it| it.parse::<Table>().ok())
        else {
            continue;
        };
        let units: Vec<_> = match launch.get("source") {
            Some(Value::Array(units)) => {
                units.iter().map(|it| (it.get("file"), it.get("options"), true)).collect()
            }
            source => vec![(source, launch.get("options"), false)],
        };
        for (file, options, is_linked) in units {
            let Some(file) = file.and_then(Value::as_str) else { continue };
            let (builds, options) = (
                programs.entry(file.into()).or_default(),
                options.and_then(Value::as_str).unwrap_or_default(),
            );
            builds.is_linked = is_linked;
            if !builds.options.values().any(|known| known == options) {
                builds.options.insert(
                    path.file_stem().unwrap_or_default().display().to_string(),
                    options.to_owned(),
                );
            }
        }
    }
    programs
}
