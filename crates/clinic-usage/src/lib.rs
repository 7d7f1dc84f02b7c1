//! The commands `completions` and `manual`, which both programs make from their arguments.

#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap::builder::Resettable;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell that will run the script
    shell: Shell,
}

#[derive(clap::Args)]
pub struct Manual {
    /// The folder for the pages, one for each command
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

    fn script(&self, command: clap::Command) -> String {
        let mut command = visible(&command);
        let (name, mut script) = (command.get_name().to_owned(), Vec::new());
        clap_complete::generate(self.shell, &mut command, &name, &mut script);
        // For bash, clap_complete spells a hyphen in the program's name in two ways, and so finds no
        // subcommand's flags.
        let [stray, usual] = ["__subcmd__", "__"].map(|hyphen| name.replace('-', hyphen));
        String::from_utf8_lossy(&script).replace(&stray, &usual)
    }
}

/// A copy without hidden subcommands and flags, which clap_complete would offer too. clap cannot remove
/// them from a command.
fn visible(command: &clap::Command) -> clap::Command {
    let arguments = || command.get_arguments().filter(|argument| !argument.is_hide_set());
    let is_shown = |id| arguments().any(|argument| argument.get_id() == id);
    let groups = command.get_groups().filter(|group| group.get_args().all(is_shown));
    let inner = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    let lasting = |text: &str| &*text.to_owned().leak();
    clap::Command::new(lasting(command.get_name()))
        .version(Resettable::from(command.get_version().map(|version| lasting(version).into())))
        .about(Resettable::from(command.get_about().cloned()))
        .groups(groups.cloned())
        .args(arguments())
        .subcommands(inner.map(visible))
}

impl Manual {
    pub fn write(&self, command: clap::Command) -> anyhow::Result<()> {
        let written = std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(command, &self.folder));
        written.with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_visible_flags_although_the_name_has_a_hyphen() {
    let inner =
        clap::Command::new("go").args([clap::arg!(--fast), clap::arg!(--furtive).hide(true)]);
    let command = clap::Command::new("two-words").subcommand(inner);
    let script = Completions { shell: Shell::Bash }.script(command)
        + r#"COMP_WORDS=(two-words go --f) COMP_CWORD=2
            read -r _ registered < <(complete -p two-words | grep -o -- '-F [^ ]*')
            "$registered" two-words --f go; echo "${COMPREPLY[@]}""#;
    let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--fast\n");
}
