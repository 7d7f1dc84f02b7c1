//! What successive programs share: spellings, and headers that are read and lexed once.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{Files, Interner, Source};

/// Edited files, by their [canonical](Workspace::canonical) paths.
pub type Drafts = BTreeMap<PathBuf, Rc<Source>>;

pub struct Workspace {
    pub symbols: Interner,
    /// Read in place of what is saved.
    pub drafts: Drafts,
    pub(crate) files: Box<dyn Files>,
    headers: FxHashMap<PathBuf, Option<Rc<Source>>>,
}

impl Workspace {
    pub fn new(files: impl Files + 'static) -> Self {
        Self {
            symbols: Interner::default(),
            drafts: Drafts::new(),
            files: Box::new(files),
            headers: FxHashMap::default(),
        }
    }

    /// Reads a program. It is not kept, since it is seldom needed again.
    pub fn open(&self, path: &Path) -> io::Result<Rc<Source>> {
        match self.draft(path) {
            Some(draft) => Ok(draft),
            None => Source::decode(path, self.files.read(path)?).map(Rc::new),
        }
    }

    /// A header as it was when a program first included it.
    pub fn as_first_read(&self, path: &Path) -> io::Result<Rc<Source>> {
        self.headers.get(path).cloned().flatten().map_or_else(|| self.open(path), Ok)
    }

    /// The paths of the headers that programs have included.
    pub fn header_paths(&self) -> impl Iterator<Item = &Path> {
        self.headers.values().flatten().map(|header| header.path())
    }

    /// Forgets the headers that have changed, appeared or gone since they were read.
    pub fn refresh(&mut self) {
        self.headers.retain(|path, known| {
            let now = self.files.read(path).and_then(|bytes| Source::decode(path, bytes));
            known.as_ref().is_some_and(|known| now.is_ok_and(|now| now.text() == known.text()))
        });
    }

    /// The one name of a file that has several.
    pub fn canonical(&self, path: &Path) -> PathBuf {
        self.files.canonical(path)
    }

    pub fn draft(&self, path: &Path) -> Option<Rc<Source>> {
        if self.drafts.is_empty() { None } else { self.drafts.get(&self.canonical(path)).cloned() }
    }

    /// The header at `path`, or `None` if no file is there.
    pub(crate) fn header(&mut self, path: &Path) -> io::Result<Option<Rc<Source>>> {
        use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
        if let Some(draft) = self.draft(path) {
            return Ok(Some(draft));
        }
        if let Some(known) = self.headers.get(path) {
            return Ok(known.clone());
        }
        let header = match self.open(path) {
            Ok(header) => Some(header),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => None,
            Err(error) => return Err(error),
        };
        self.headers.insert(path.to_owned(), header.clone());
        Ok(header)
    }
}
