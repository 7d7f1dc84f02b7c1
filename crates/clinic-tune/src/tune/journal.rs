//! Each evaluation, written down as it ends, so that a search can go on after any interruption.
//!
//! A journal is JSON, one object a line, and only ever grows. A line that a kill cut short is skipped.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::Error;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Heading {
    clinic_journal: u32,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) values: BTreeMap<String, String>,
    #[serde(flatten)]
    pub(super) outcome: Outcome,
    /// A hash of all that the outcome depends on. If that changes, the entry is stale.
    pub(super) fingerprint: String,
}

pub(super) struct Journal {
    path: PathBuf,
    /// Locked while it is open.
    file: File,
}

impl Journal {
    /// Also returns the journal's entries. With `is_fresh`, it erases them instead.
    pub(super) fn open(path: &Path, is_fresh: bool) -> Result<(Self, Vec<Entry>), Error> {
        let opened = open_and_read(path, is_fresh);
        let (file, entries) = opened.map_err(|error| journal_error(path, error))?;
        Ok((Self { path: path.to_owned(), file }, entries))
    }

    pub(super) fn append(&mut self, entry: &Entry) -> Result<(), Error> {
        write_line(&mut self.file, entry).map_err(|error| journal_error(&self.path, error))
    }
}

fn journal_error(path: &Path, error: io::Error) -> Error {
    Error::Other(format!("cannot keep the journal {}: {error}", path.display()))
}

fn open_and_read(path: &Path, is_fresh: bool) -> io::Result<(File, Vec<Entry>)> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    // Where the file system has no locks, do without.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(io::Error::other("another `clinic tune` is writing it"));
    }
    let (mut bytes, length) = (Vec::new(), file.metadata()?.len());
    Read::take(&file, length).read_to_end(&mut bytes)?;

    let mut lines = bytes.split(|&byte| byte == b'\n');
    let heading = lines.next().and_then(|line| serde_json::from_slice::<Heading>(line).ok());
    let refuse = |reason: String| Err(io::Error::other(reason));
    match heading.map(|heading| heading.clinic_journal) {
        None if bytes.is_empty() => {}
        None => return refuse("it is not a journal; name another file with --journal".to_owned()),
        Some(_) if is_fresh => file.set_len(0)?,
        Some(VERSION) => {
            if !bytes.ends_with(b"\n") {
                file.write_all(b"\n")?;
            }
            return Ok((
                file,
                lines.filter_map(|line| serde_json::from_slice(line).ok()).collect(),
            ));
        }
        Some(other) => {
            return refuse(format!("it has version {other}, not {VERSION}; try --fresh"));
        }
    }
    write_line(&mut file, &Heading { clinic_journal: VERSION })?;
    Ok((file, Vec::new()))
}

/// A bad candidate can take the whole machine down, so the line goes to the disk at once.
fn write_line(file: &mut File, value: &impl Serialize) -> io::Result<()> {
    file.write_all((serde_json::to_string(value)? + "\n").as_bytes())?;
    _ = file.sync_data();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Fault;

    fn entry(number: u8) -> Entry {
        let outcome = match number {
            0 => Outcome::Failed(Fault::Unbuilt.with("two\nlines")),
            _ => Outcome::Timed { seconds: number.into() },
        };
        let values = BTreeMap::from([("N".to_owned(), number.to_string())]);
        Entry { values, outcome, fingerprint: "f".to_owned() }
    }

    #[test]
    fn a_cut_anywhere_loses_only_the_line_it_is_in() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let (mut journal, _) = Journal::open(&path, false).unwrap();
        journal.append(&entry(0)).unwrap();
        let first = std::fs::read(&path).unwrap().len();
        journal.append(&entry(1)).unwrap();
        assert!(Journal::open(&path, true).is_err(), "it is locked");
        drop(journal);

        let whole = std::fs::read(&path).unwrap();
        for cut in (first - 1..whole.len() - 1).step_by(7) {
            std::fs::write(&path, &whole[..cut]).unwrap();
            Journal::open(&path, false).unwrap().0.append(&entry(2)).unwrap();
            assert_eq!(Journal::open(&path, false).unwrap().1, [entry(0), entry(2)]);
        }
    }

    #[test]
    fn another_file_is_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "kernel void k() {}").unwrap();
        assert!(Journal::open(file.path(), true).is_err());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "kernel void k() {}");
    }
}
