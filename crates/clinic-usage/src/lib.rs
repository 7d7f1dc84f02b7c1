//! The commands `completions` and `manual`, which both programs make from their arguments.

#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

#[derive(clap::Args)]
pub struct Manual {
    /// Where to write a page for each command
    folder: PathBuf,
}

impl Completions {
    pub fn print(&self, mut command: clap::Command) -> anyhow::Result<()> {
        let (name, mut script) = (command.get_name().to_owned(), Vec::new());
        // The generator would panic on a closed pipe.
        clap_complete::generate(self.shell, &mut command, name, &mut script);
        match io::stdout().write_all(&script) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }
}

impl Manual {
    pub fn write(&self, command: clap::Command) -> anyhow::Result<()> {
        let written = std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(command, &self.folder));
        written.with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}
