//! Records the search for a build's headers, and plays it back.
//!
//! The paths where nothing was found are kept too. So a header that is created after the build changes neither
//! the search nor `__has_include`.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use clinic_os::path::{from_bytes, to_bytes};
use clinic_syntax::{Disk, Files, Overlay};
use serde::{Deserialize, Serialize};

use super::Bytes;

/// What was at each path that the search tried.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Headers(BTreeMap<Bytes, Option<Header>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Header {
    canonical: Bytes,
    text: Bytes,
}

/// Reads each path once. Clones share what they have read.
#[derive(Clone)]
pub(super) struct Recorder {
    files: Rc<Overlay>,
    headers: Rc<RefCell<Headers>>,
}

/// The files of a past build. Clones share the record of the first unrecorded path that was asked for.
#[derive(Clone)]
pub struct Recorded {
    headers: Rc<Headers>,
    first_miss: Rc<OnceCell<String>>,
}

fn key(path: &Path) -> Bytes {
    to_bytes(path.strip_prefix(".").unwrap_or(path)).into()
}

impl Headers {
    /// `None` if the search did not try this path.
    fn read(&self, path: &Path) -> Option<io::Result<Vec<u8>>> {
        let found = self.0.get(&key(path))?.as_ref();
        Some(found.map(|header| header.text.to_vec()).ok_or(ErrorKind::NotFound.into()))
    }

    /// A header that has been written since `start`, so that the driver may have read other text.
    pub(super) fn changed_since(&self, start: SystemTime) -> Option<String> {
        let found = self.0.iter().filter(|(_, header)| header.is_some());
        let is_changed = |path: &PathBuf| {
            let written = path.metadata().and_then(|it| it.modified());
            // A time in the future comes from another machine's clock.
            written.is_ok_and(|written| (start..=SystemTime::now()).contains(&written))
        };
        found.map(|(path, _)| from_bytes(path)).find(is_changed).map(|it| it.display().to_string())
    }
}

impl Recorder {
    pub(super) fn new(files: Overlay) -> Self {
        Self { files: Rc::new(files), headers: Rc::default() }
    }

    pub(super) fn headers(&self) -> Headers {
        self.headers.borrow().clone()
    }
}

impl Files for Recorder {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        use ErrorKind::{IsADirectory, NotADirectory, NotFound};
        let mut headers = self.headers.borrow_mut();
        headers.read(path).unwrap_or_else(|| {
            let result = self.files.read(path);
            let header = match &result {
                Ok(text) => {
                    let canonical = to_bytes(&self.canonical(path)).into();
                    Some(Header { canonical, text: text.clone().into() })
                }
                Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => {
                    None
                }
                Err(_) => return result,
            };
            headers.0.insert(key(path), header);
            result
        })
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        self.files.canonical(path)
    }
}

impl Recorded {
    pub(super) fn new(headers: Headers) -> Self {
        Self { headers: Rc::new(headers), first_miss: Rc::default() }
    }

    /// The first path that was asked for, and that the build's search had not tried.
    pub(super) fn first_miss(&self) -> Option<String> {
        self.first_miss.get().cloned()
    }
}

impl Files for Recorded {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.headers.read(path).unwrap_or_else(|| {
            self.first_miss.get_or_init(|| path.display().to_string());
            Err(ErrorKind::NotFound.into())
        })
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        match self.headers.0.get(&key(path)) {
            Some(Some(header)) => from_bytes(&header.canonical),
            _ => Disk.canonical(path),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::time::Duration;

    use clinic_os::folders::TempDir;

    use super::*;

    #[test]
    fn a_stored_search_is_played_back_whatever_the_disk_holds_by_then() {
        let place = TempDir::new().unwrap();
        let [found, absent, untried] =
            ["found", "absent", "untried"].map(|it| place.path().join(it));
        fs::write(&found, b"caf\xe9\0").unwrap();
        let recorder = Recorder::new(Overlay::from_iter([("given.h", "given")]));
        let paths = [&found, &absent, Path::new("given.h")];
        let read = |files: &dyn Files| paths.map(|path| files.read(path).ok());
        let at_the_build = read(&recorder);
        assert_eq!(at_the_build, [Some(b"caf\xe9\0".into()), None, Some(b"given".into())]);

        [&found, &absent, &untried].iter().for_each(|path| fs::write(path, "new").unwrap());
        let stored = serde_json::to_vec(&recorder.headers()).unwrap();
        let recorded = Recorded::new(serde_json::from_slice(&stored).unwrap());
        assert_eq!((read(&recorded), recorded.first_miss()), (at_the_build, None));
        assert!(recorded.read(&untried).is_err());
        assert_eq!(recorded.first_miss().as_deref(), untried.to_str());
    }

    #[test]
    fn only_a_write_during_the_build_is_a_change() {
        let (place, recorder) = (TempDir::new().unwrap(), Recorder::new(Overlay::default()));
        let (path, hour) = (place.path().join("a.h"), Duration::from_secs(3600));
        let (file, start) = (File::create(&path).unwrap(), SystemTime::now() - 2 * hour);
        recorder.read(&path).unwrap();
        let changes = [start - hour, start + hour, start + 3 * hour].map(|written| {
            file.set_modified(written).unwrap();
            recorder.headers().changed_since(start).is_some()
        });
        assert_eq!(changes, [false, true, false]);
    }
}
