//! Which files to check, and with which settings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clinic_sema::Target;
use walkdir::WalkDir;

use super::config::{Configs, Settings};
use super::targets;
use crate::arguments::Sources;

pub(super) const STANDARD_INPUT: &str = "-";

pub(crate) struct Input {
    pub(super) path: PathBuf,
    pub(crate) settings: Settings,
    /// At least one.
    pub(crate) targets: Vec<Target>,
}

/// The files, each once, and what went wrong in looking for them.
pub(crate) fn gather(arguments: &Sources) -> anyhow::Result<(Vec<Input>, Vec<anyhow::Error>)> {
    let mut configs = Configs::new(arguments.config.as_deref())?;
    let (mut inputs, mut troubles) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    let chosen = targets::find_all(&arguments.targets, Path::new(""))?;
    for given in &arguments.paths {
        let is_folder = given.is_dir();
        let paths = if is_folder { sources_in(given, &mut troubles) } else { vec![given.clone()] };
        for path in paths.into_iter().filter(|path| seen.insert(path.clone())) {
            let mut settings = configs.settings(&path)?;
            // A file that is named is checked, whatever the configuration leaves out.
            if !(is_folder && settings.is_excluded) {
                settings.add(&arguments.options.text(), &arguments.extensions);
                let wanted =
                    [&chosen, &settings.targets].into_iter().find(|targets| !targets.is_empty());
                let mut targets = wanted.cloned().unwrap_or_else(|| vec![Target::default()]);
                for target in &mut targets {
                    target.capabilities.extend(settings.extensions.iter().cloned());
                }
                inputs.push(Input { path, settings, targets });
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
