//! The outcomes of the launch files so far: a byte for each, in a file that outlives a crash.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Fine,
    Wrong,
    NotRun,
}

#[derive(Clone, Copy)]
pub(super) struct Tally<'a>(pub(super) &'a Path);

impl Tally<'_> {
    pub(super) fn add(self, outcome: Outcome) -> io::Result<()> {
        File::options().append(true).open(self.0)?.write_all(&[outcome as u8])
    }

    pub(super) fn total(self) -> io::Result<usize> {
        Ok(std::fs::metadata(self.0)?.len() as usize)
    }

    pub(super) fn count(self, outcome: Outcome) -> io::Result<usize> {
        Ok(std::fs::read(self.0)?.into_iter().filter(|&byte| byte == outcome as u8).count())
    }
}
