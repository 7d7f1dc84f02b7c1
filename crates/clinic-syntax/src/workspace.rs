//! What successive programs share: spellings, and headers that are read and lexed once.

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{Files, Interner, Source};

pub struct Workspace {
    pub symbols: Interner,
    pub(crate) files: Box<dyn Files>,
    headers: FxHashMap<PathBuf, Option<Rc<Source>>>,
}

impl Workspace {
    pub fn new(files: impl Files + 'static) -> Self {
        Self { symbols: Interner::default(), files: Box::new(files), headers: FxHashMap::default() }
    }

    /// Reads a program. It is not kept, since it is seldom needed again.
    pub fn open(&self, path: &Path) -> io::Result<Rc<Source>> {
        Source::decode(path, self.files.read(path)?).map(Rc::new)
    }

    /// The header at `path`, or `None` if no file is there.
    pub(crate) fn header(&mut self, path: &Path) -> io::Result<Option<Rc<Source>>> {
        use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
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
