//! What to capture, and the account that all of a program's processes keep of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub folder: PathBuf,
    /// The file that holds the [`Ledger`].
    pub ledger: PathBuf,
    /// Names in which `*` stands for any text. None means every kernel.
    pub kernels: Vec<String>,
    /// The most launches of one kernel.
    pub count: Option<u64>,
    /// The most bytes to write.
    pub limit: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// For the next file's name.
    pub number: u64,
    pub bytes: u64,
    /// How many launches have a file, and how many of those have their outputs too.
    pub launches: u64,
    pub finished: u64,
    /// Every kernel that was launched, with how many of its launches were admitted.
    pub kernels: BTreeMap<String, u64>,
    /// The kernels of which launches were wanted and are missing, with the reasons.
    pub missed: BTreeMap<String, BTreeSet<String>>,
}

impl Ledger {
    /// Works on the ledger in this file, while every other thread and process waits. An empty file is a new ledger.
    pub fn update<T>(path: &Path, work: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        let (mut file, mut text) = (File::options().read(true).write(true).open(path)?, Vec::new());
        file.lock()?;
        file.read_to_end(&mut text)?;
        let mut ledger =
            if text.is_empty() { Self::default() } else { serde_json::from_slice(&text)? };
        let result = work(&mut ledger);
        // One write covers all of the old text, so a kill leaves the one or the other.
        let mut new = serde_json::to_vec(&ledger)?;
        new.resize(new.len().max(text.len()), b' ');
        file.rewind()?;
        file.write_all(&new)?;
        // A process that was forked meanwhile would otherwise keep the lock. Wine reports a failure here.
        _ = file.unlock();
        Ok(result)
    }

    pub fn wants(&mut self, capture: &Capture, kernel: &str) -> bool {
        let admitted = *self.kernels.entry(kernel.to_owned()).or_default();
        (capture.kernels.is_empty() || capture.kernels.iter().any(|it| matches(it, kernel)))
            && capture.count.is_none_or(|most| admitted < most)
    }

    /// The number for a launch of `kernel`, if it is still wanted.
    pub fn admit(&mut self, capture: &Capture, kernel: &str) -> Option<u64> {
        self.wants(capture, kernel).then(|| {
            *self.kernels.entry(kernel.to_owned()).or_default() += 1;
            self.number += 1;
            self.number - 1
        })
    }

    /// A launch that was admitted will not be written after all.
    pub fn revoke(&mut self, kernel: &str) {
        self.kernels.entry(kernel.to_owned()).and_modify(|admitted| *admitted -= 1);
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    between
        .and_then(|name| {
            middle.split('*').try_fold(name, |name, part| Some(name.split_once(part)?.1))
        })
        .is_some()
}
