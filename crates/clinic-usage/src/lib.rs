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
    pub fn print(&self, command: clap::Command) -> anyhow::Result<()> {
        // The generator would panic on a closed pipe.
        match io::stdout().write_all(self.script(command).as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }

    fn script(&self, mut command: clap::Command) -> String {
        let (name, mut script) = (command.get_name().to_owned(), Vec::new());
        clap_complete::generate(self.shell, &mut command, &name, &mut script);
        // For bash it spells a hyphen of the name in two ways, and so finds no command's flags.
        let [stray, usual] = ["__subcmd__", "__"].map(|hyphen| name.replace('-', hyphen));
        String::from_utf8_lossy(&script).replace(&stray, &usual)
    }
}

impl Manual {
    pub fn write(&self, command: clap::Command) -> anyhow::Result<()> {
        let written = std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(command, &self.folder));
        written.with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}

#[test]
fn bash_completes_flags_although_the_name_has_a_hyphen() {
    let inner = clap::Command::new("go").arg(clap::arg!(--fast));
    let command = clap::Command::new("two-words").subcommand(inner);
    let script = Completions { shell: Shell::Bash }.script(command)
        + r#"COMP_WORDS=(two-words go --f) COMP_CWORD=2
            read -r _ registered < <(complete -p two-words | grep -o -- '-F [^ ]*')
            "$registered" two-words --f go; echo "${COMPREPLY[@]}""#;
    let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--fast\n");
}
