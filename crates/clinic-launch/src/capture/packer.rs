//! Appends to one process's pack.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use clinic_os::files::{Draft, open_log};

use crate::pack;

/// The pack is made when it is first needed.
#[derive(Default)]
pub struct Packer {
    file: Option<File>,
    /// The names of its members.
    names: HashSet<String>,
}

impl Packer {
    pub(super) fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// `frame` is from [`pack::frame`]. A new pack is named after the launch with this `number`.
    pub(super) fn append(
        &mut self,
        folder: &Path,
        number: u64,
        name: String,
        frame: &[u8],
    ) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(create(folder, number)?),
        };
        // A pack cannot be read past a partial frame, so after a failed write a new pack is begun.
        file.write_all(frame).inspect_err(|_| self.file = None)?;
        self.names.insert(name);
        Ok(())
    }
}

fn create(folder: &Path, mut number: u64) -> io::Result<File> {
    loop {
        let path = folder.join(format!("{number:04}-onwards{}", pack::ENDING));
        match Draft::private(&path, &[]).and_then(Draft::create) {
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists && path.symlink_metadata().is_ok() =>
            {
                number += 1
            }
            created => return created.and_then(|()| open_log(&path)),
        }
    }
}
