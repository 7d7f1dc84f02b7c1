//! Finds what else includes a file that is about to be edited: other programs, and hosts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_rules::Includer;
use clinic_syntax::Source;
use walkdir::WalkDir;

use crate::inputs::is_foreign;
use crate::survey::Survey;
use crate::{Input, Overrides};

const OF_PROGRAMS: [&str; 3] = ["cl", "ocl", "opencl"];
const OF_HOSTS: [&str; 9] = ["c", "c++", "cc", "cpp", "cu", "cxx", "hip", "m", "mm"];
const OF_HEADERS: [&str; 8] = ["clh", "cuh", "h", "hh", "hpp", "hxx", "inc", "inl"];
/// What marks the top folder of a project.
const ROOTS: [&str; 2] = [".git", "clinic.toml"];
/// How many entries are looked at for one file, the nearest first.
const ENTRIES: usize = 10_000;
/// In bytes. A larger file is generated data.
const LARGEST: u64 = 4 << 20;

/// The `#include` lines of the folders that have been searched. Paths are canonical.
#[derive(Default)]
pub struct Neighbours {
    pub(crate) overrides: Overrides,
    searched: HashSet<PathBuf>,
    /// What lies there, and is not too large to be source.
    files: BTreeSet<PathBuf>,
    /// By the top folder of a project.
    surveys: HashMap<PathBuf, Rc<Survey>>,
    read: HashSet<PathBuf>,
    /// By the name of the included file: the includer, and the path as that has it.
    includes: HashMap<OsString, Vec<(PathBuf, PathBuf)>>,
}

impl Neighbours {
    pub fn new(overrides: Overrides) -> Self {
        Self { overrides, ..Self::default() }
    }

    /// The programs and hosts that include `file`, directly or through other files.
    pub fn includers(&mut self, file: &Path) -> Vec<Includer> {
        self.search_around(file);
        let (mut found, mut open) = (BTreeSet::new(), vec![file]);
        while let Some(included) = open.pop() {
            let namesakes = included.file_name().and_then(|name| self.includes.get(name));
            for (includer, written) in namesakes.into_iter().flatten() {
                // What is not beside its includer may be on any path that `-I` gives.
                let beside = dunce::canonicalize(includer.with_file_name(written)).ok();
                if beside.is_none_or(|it| it == included)
                    && includer != file
                    && found.insert(includer)
                {
                    open.push(includer);
                }
            }
        }
        let describe = |path: &PathBuf| match extension(path).as_str() {
            kind if OF_PROGRAMS.contains(&kind) => {
                let options = Input::new(path, &self.overrides).ok()?.settings.options;
                Some(Includer::Program(path.clone(), options))
            }
            other => OF_HOSTS.contains(&other).then_some(Includer::Host),
        };
        found.into_iter().filter_map(describe).collect()
    }

    /// Of the project that holds `file`.
    pub(crate) fn survey(&mut self, file: &Path) -> Rc<Survey> {
        let root = self.search_around(file);
        let files = self.files.iter().filter(|it| it.starts_with(&root));
        let survey = || {
            let (included, config) = (self.includes.keys().cloned(), self.overrides.config.clone());
            Rc::new(Survey::new(root.clone(), files.cloned().collect(), included.collect(), config))
        };
        self.surveys.entry(root.clone()).or_insert_with(survey).clone()
    }

    /// Searches each folder from the file's own up to the top of its project, or else to the working
    /// folder. Returns the last of them.
    fn search_around(&mut self, file: &Path) -> PathBuf {
        let working = std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default();
        let folders = || file.ancestors().skip(1).filter(|folder| folder.is_absolute());
        let top = (folders()
            .position(|folder| ROOTS.iter().any(|root| folder.join(root).exists())))
        .or_else(|| folders().position(|folder| folder == working));
        let mut left = ENTRIES;
        for folder in folders().take(top.unwrap_or_default() + 1) {
            if self.searched.contains(folder) {
                continue;
            }
            let is_new = |entry: &walkdir::DirEntry| {
                let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                entry.depth() == 0
                    || !(is_hidden || is_foreign(entry) || self.searched.contains(entry.path()))
            };
            let entries =
                WalkDir::new(folder).sort_by_key(|it| it.file_type().is_dir()).into_iter();
            let entries: Vec<_> = entries.filter_entry(is_new).take(left).flatten().collect();
            left -= entries.len();
            entries.iter().for_each(|entry| self.read_includes(entry.path()));
            let sources = entries
                .into_iter()
                .filter(|it| it.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST));
            self.files.extend(sources.map(walkdir::DirEntry::into_path));
            self.searched.insert(folder.to_owned());
        }
        folders().nth(top.unwrap_or_default()).unwrap_or(file).to_owned()
    }

    /// Notes what a file includes, wherever it lies.
    pub(crate) fn read_includes(&mut self, path: &Path) {
        let kind = extension(path);
        let is_source =
            [&OF_PROGRAMS[..], &OF_HOSTS, &OF_HEADERS].iter().any(|it| it.contains(&&*kind));
        if !is_source || !path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST) {
            return;
        }
        let Some(path) = dunce::canonicalize(path).ok().filter(|it| self.read.insert(it.clone()))
        else {
            return;
        };
        let Ok(source) = std::fs::read(&path).and_then(|bytes| Source::decode(&path, bytes)) else {
            return;
        };
        for written in source.text().lines().filter_map(included_by) {
            let name = written.file_name().unwrap_or_default().to_owned();
            self.includes.entry(name).or_default().push((path.clone(), written.to_owned()));
        }
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn included_by(line: &str) -> Option<&Path> {
    let directive = line.trim_start_matches([' ', '\t']).strip_prefix('#')?;
    let operand = directive.trim_start().strip_prefix("include")?;
    operand.split(['"', '<', '>']).nth(1).map(Path::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_are_found_in_any_form_of_file() {
        let text = "\u{feff}// host\r#include \"shared.h\"\r";
        let host = tempfile::NamedTempFile::with_suffix(".c").unwrap();
        std::fs::write(&host, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)))
            .unwrap();
        let mut neighbours = Neighbours::default();
        neighbours.read_includes(host.path());
        assert_eq!(Vec::from_iter(neighbours.includes.keys()), ["shared.h"]);
    }
}
