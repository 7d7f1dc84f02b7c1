//! What a project's other files say about a program that is not whole: the macros that its hosts
//! define, the fragments that declare names, and the recordings of its builds.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_embedded::{Content, Definitions, Language, declared_names, may_hold_opencl};
use clinic_syntax::{Disk, Source, Workspace};

use crate::inputs::is_named_as_opencl;
use crate::recording::{self, Recording, texts_of};

/// Paths are canonical.
pub(crate) struct Survey {
    pub(crate) root: PathBuf,
    files: Vec<PathBuf>,
    definitions: OnceCell<Definitions>,
    declarers: OnceCell<HashMap<String, Vec<PathBuf>>>,
    recordings: OnceCell<Vec<(PathBuf, Recording)>>,
    texts: OnceCell<Vec<(PathBuf, usize, String)>>,
}

impl Survey {
    pub(crate) fn new(root: PathBuf, files: Vec<PathBuf>) -> Self {
        let (definitions, declarers, recordings, texts) = Default::default();
        Self { root, files, definitions, declarers, recordings, texts }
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

    /// All OpenCL C that is written in the project, each text with its file and its number there.
    pub(crate) fn texts(&self) -> &[(PathBuf, usize, String)] {
        self.texts.get_or_init(|| {
            let is_generated = |path: &Path| {
                self.recordings().iter().any(|(text, _)| text == path)
                    || path
                        .ancestors()
                        .nth(2)
                        .is_some_and(|it| it.ends_with("sources") && path.ends_with("program.cl"))
            };
            let files = self.read(|path| {
                (is_named_as_opencl(path) || Language::of(path).is_some()) && !is_generated(path)
            });
            let files = files
                .filter(|file| is_named_as_opencl(file.path()) || may_hold_opencl(file.text()));
            let texts = |file: Rc<Source>| {
                texts_of(&file)
                    .into_iter()
                    .enumerate()
                    .map(move |(number, it)| (file.path().to_owned(), number, it.text().to_owned()))
            };
            files.flat_map(texts).collect()
        })
    }
}
