//! A file of the results of Intel's runtime, for a machine without it.
//!
//! It is a run of records: a kernel's fingerprint, the length of its results, and their bytes. The
//! fingerprint covers the text and the data, so a stale file lacks a kernel rather than misjudges it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::Context;

use crate::repairs::case::{Case, Launch, Reader, Results};

#[derive(Default)]
pub(in crate::repairs) struct Recording(BTreeMap<u64, Results>);

fn fingerprint(case: &Case) -> u64 {
    let (Launch { source, memory, .. }, mut hasher) =
        (Launch::alone(case, Reader::Oracle), DefaultHasher::new());
    (source, memory).hash(&mut hasher);
    hasher.finish()
}

impl Recording {
    pub(in crate::repairs) fn insert(&mut self, case: &Case, results: &[u8]) {
        self.0.insert(fingerprint(case), results.to_vec());
    }

    pub(super) fn get(&self, case: &Case) -> anyhow::Result<Results> {
        self.0.get(&fingerprint(case)).cloned().with_context(|| {
            format!("the file of expected values lacks kernel {}; record it again", case.index)
        })
    }

    pub(in crate::repairs) fn save(&self, path: &Path) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        for (fingerprint, results) in &self.0 {
            bytes.extend(fingerprint.to_le_bytes());
            bytes.extend((results.len() as u64).to_le_bytes());
            bytes.extend(results);
        }
        std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
    }

    pub(in crate::repairs) fn load(path: &Path) -> anyhow::Result<Self> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&bytes).with_context(|| format!("{} is not from `--record`", path.display()))
    }

    fn parse(mut bytes: &[u8]) -> Option<Self> {
        let number =
            |bytes: &mut &[u8]| Some(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?));
        let mut records = BTreeMap::new();
        while !bytes.is_empty() {
            let (fingerprint, length) = (number(&mut bytes)?, number(&mut bytes)?);
            records.insert(fingerprint, bytes.split_off(..length as usize)?.to_vec());
        }
        Some(Self(records))
    }
}
