//! Which files to check, and with which settings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clinic_sema::Target;
use walkdir::WalkDir;

use crate::config::{Configs, Settings};
use crate::targets;

pub(crate) const STANDARD_INPUT: &str = "-";

/// What the user says for one run, on top of `clinic.toml`.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub options: String,
    pub targets: Vec<String>,
    pub extensions: Vec<String>,
    /// For every file, in place of the nearest `clinic.toml`.
    pub config: Option<PathBuf>,
}

pub struct Input {
    pub path: PathBuf,
    pub settings: Settings,
    /// At least one.
    pub targets: Vec<Target>,
}

impl Input {
    pub fn new(path: &Path, overrides: &Overrides) -> anyhow::Result<Self> {
        Gatherer::new(overrides)?.input(path)
    }

    pub fn without_settings(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            settings: Settings::default(),
            targets: vec![Target::default()],
        }
    }
}

struct Gatherer<'a> {
    overrides: &'a Overrides,
    configs: Configs,
    targets: Vec<Target>,
}

impl<'a> Gatherer<'a> {
    fn new(overrides: &'a Overrides) -> anyhow::Result<Self> {
        let configs = Configs::new(overrides.config.as_deref())?;
        Ok(Self {
            overrides,
            configs,
            targets: targets::find_all(&overrides.targets, Path::new(""))?,
        })
    }

    fn input(&mut self, path: &Path) -> anyhow::Result<Input> {
        let mut settings = self.configs.settings(path)?;
        settings.add(&self.overrides.options, &self.overrides.extensions);
        let wanted =
            [&self.targets, &settings.targets].into_iter().find(|targets| !targets.is_empty());
        let mut targets = wanted.cloned().unwrap_or_else(|| vec![Target::default()]);
        for target in &mut targets {
            target.capabilities.extend(settings.extensions.iter().cloned());
        }
        Ok(Input { path: path.to_owned(), settings, targets })
    }
}

/// The files, each once, and what went wrong in looking for them.
pub fn gather(
    paths: &[PathBuf],
    overrides: &Overrides,
) -> anyhow::Result<(Vec<Input>, Vec<anyhow::Error>)> {
    let mut gatherer = Gatherer::new(overrides)?;
    let (mut inputs, mut troubles) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    for given in paths {
        let is_folder = given.is_dir();
        let paths = if is_folder { sources_in(given, &mut troubles) } else { vec![given.clone()] };
        for path in paths.into_iter().filter(|path| seen.insert(path.clone())) {
            let input = gatherer.input(&path)?;
            // A file that is named is checked, whatever the configuration leaves out.
            if !(is_folder && input.settings.is_excluded) {
                inputs.push(input);
            }
        }
    }
    Ok((inputs, troubles))
}

fn sources_in(folder: &Path, troubles: &mut Vec<anyhow::Error>) -> Vec<PathBuf> {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_visible);
    let paths = entries
        .filter_map(|entry| entry.map_err(|error| troubles.push(anyhow!("{error}"))).ok())
        .map(walkdir::DirEntry::into_path);
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cl"))
            && !path.is_dir()
    };
    let sources: Vec<_> = paths
        .filter(is_source)
        .map(|path| path.strip_prefix(".").map_or(path.clone(), Path::to_owned))
        .collect();
    if sources.is_empty() {
        troubles.push(anyhow!("there is no `.cl` file in {}", folder.display()));
    }
    sources
}
