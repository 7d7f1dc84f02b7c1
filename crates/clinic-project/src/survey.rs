//! What a project's other files say about a program that is not whole: the macros that its hosts
//! define, the fragments that declare or use names, and the recordings of its builds.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_embedded::{
    Content, Definitions, Language, code_in, declared_names, declared_words, defines_kernel,
    may_hold_opencl,
};
use clinic_syntax::{Disk, Source, Workspace, token_texts};

use crate::config;
use crate::inputs::is_named_as_opencl;
use crate::recording::{self, Recording, texts_of};
use crate::template::Template;

/// Paths are canonical. Each table is made when it is first needed.
#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) root: PathBuf,
    files: Vec<PathBuf>,
    /// The file names that `#include` lines mention.
    included: HashSet<OsString>,
    /// The settings that the user has named in place of the project's own.
    config: Option<PathBuf>,
    definitions: OnceCell<Definitions>,
    declarers: OnceCell<HashMap<String, Vec<PathBuf>>>,
    parents: OnceCell<HashSet<PathBuf>>,
    recordings: OnceCell<Vec<(PathBuf, Recording)>>,
    suppliers: OnceCell<HashMap<String, PathBuf>>,
    texts: OnceCell<Vec<(PathBuf, usize, Template)>>,
    users: OnceCell<HashMap<String, PathBuf>>,
}

impl Survey {
    pub(crate) fn new(
        root: PathBuf,
        files: Vec<PathBuf>,
        included: HashSet<OsString>,
        config: Option<PathBuf>,
    ) -> Self {
        Self { root, files, included, config, ..Self::default() }
    }

    fn read(&self, is_wanted: impl Fn(&Path) -> bool) -> impl Iterator<Item = Rc<Source>> {
        let workspace = Workspace::new(Disk);
        self.files
            .iter()
            .filter(move |path| is_wanted(path))
            .filter_map(move |path| workspace.open(path).ok())
    }

    pub(crate) fn definitions(&self) -> &Definitions {
        self.definitions.get_or_init(|| {
            let mut all = Definitions::default();
            self.read(|path| Language::of(path).is_some())
                .for_each(|host| all.extend(&Definitions::in_host(host.text())));
            all
        })
    }

    /// The files in `R"( )"` that declare `name`.
    pub(crate) fn declarers(&self, name: &str) -> &[PathBuf] {
        let declarers = self.declarers.get_or_init(|| {
            let mut declarers = HashMap::<_, Vec<_>>::new();
            for file in self.read(is_named_as_opencl) {
                let Content::Wrapped(program) = Content::of(&file) else { continue };
                for name in declared_names(program.source.text()) {
                    declarers.entry(name.to_owned()).or_default().push(file.path().to_owned());
                }
            }
            declarers
        });
        declarers.get(name).map_or(&[], Vec::as_slice)
    }

    /// Each with the path of its text.
    pub(crate) fn recordings(&self) -> &[(PathBuf, Recording)] {
        self.recordings.get_or_init(|| {
            let texts = self
                .files
                .iter()
                .filter(|it| it.to_string_lossy().ends_with(recording::SUFFIX))
                .map(|it| it.with_extension(""));
            texts
                .filter_map(|text| {
                    Recording::beside(&text).ok()?.map(|recording| (text, recording))
                })
                .collect()
        })
    }

    /// Whether a recording has `file` together with other parts.
    pub(crate) fn is_recorded_with_others(&self, file: &Path) -> bool {
        let mut programs = self.recordings().iter().map(|(_, recording)| recording.parts());
        programs.any(|parts| parts.len() > 1 && parts.iter().any(|part| part.is_from(file)))
    }

    /// Whether a `clinic.toml` names `file` as a parent.
    pub(crate) fn is_parent(&self, file: &Path) -> bool {
        let parents = self.parents.get_or_init(|| {
            let own = self.files.iter().filter(|it| it.ends_with(config::FILE_NAME));
            own.chain(&self.config).flat_map(|path| config::parents_in(path)).collect()
        });
        parents.contains(file)
    }

    /// A file with code that has the word `name`, and does not declare it.
    pub(crate) fn user(&self, name: &str) -> Option<&Path> {
        let used = |code: &str| {
            let (declared, words) =
                (declared_words(code), HashSet::<_>::from_iter(token_texts(code)));
            words.into_iter().filter(|it| !declared.contains(it)).map(str::to_owned).collect()
        };
        self.users.get_or_init(|| index(self.sources(), used)).get(name).map(PathBuf::as_path)
    }

    /// A file with code that declares `name`, and that can only be meant to go before other code: it has no
    /// kernel, and is no header.
    pub(crate) fn supplier(&self, name: &str) -> Option<&Path> {
        let is_header = |file: &Rc<Source>| {
            matches!(Content::of(file), Content::Plain)
                && (!is_named_as_opencl(file.path())
                    || file.path().file_name().is_some_and(|it| self.included.contains(it)))
        };
        let declared = |code: &str| match defines_kernel(code) {
            true => Vec::new(),
            false => declared_names(code).into_iter().map(str::to_owned).collect(),
        };
        let suppliers = || index(self.sources().filter(|file| !is_header(file)), declared);
        self.suppliers.get_or_init(suppliers).get(name).map(PathBuf::as_path)
    }

    /// All OpenCL C that is written in the project, each text with its file and its index there.
    pub(crate) fn texts(&self) -> &[(PathBuf, usize, Template)] {
        let texts = |file: Rc<Source>| {
            let numbered = texts_of(&file).into_iter().enumerate();
            numbered.map(move |(index, it)| (file.path().to_owned(), index, Template::of(&it)))
        };
        self.texts.get_or_init(|| self.sources().flat_map(texts).collect())
    }

    /// The files that may hold OpenCL C, without the copies in recordings and captures.
    fn sources(&self) -> impl Iterator<Item = Rc<Source>> {
        let is_copy = |path: &Path| {
            let is_captured = path.ancestors().nth(2).is_some_and(|it| it.ends_with("sources"));
            (is_captured && path.ends_with("program.cl"))
                || self.recordings().iter().any(|(text, _)| text == path)
        };
        let files = self.read(move |path| {
            (is_named_as_opencl(path) || Language::of(path).is_some()) && !is_copy(path)
        });
        files.filter(|file| {
            is_named_as_opencl(file.path())
                || may_hold_opencl(file.text())
                || file.text().contains("pyopencl")
        })
    }
}

/// The first of `files` for each of the `names` of their code.
fn index(
    files: impl Iterator<Item = Rc<Source>>,
    names: impl Fn(&str) -> Vec<String>,
) -> HashMap<String, PathBuf> {
    let mut index = HashMap::new();
    for file in files {
        for name in code_in(&file).iter().flat_map(|code| names(code)) {
            index.entry(name).or_insert_with(|| file.path().to_owned());
        }
    }
    index
}
