//! `clinic worker`: a child process that does the part of a command that may crash or hang.

use std::process::ExitCode;

use anyhow::Context;
use clinic_os::worker::Parent;

use crate::launch::{self, Launch};

#[derive(clap::Subcommand)]
pub(crate) enum Role {
    /// Runs ROCm's compiler for `build`
    #[command(name = clinic_offline::ROLE)]
    Comgr,
    /// Tries a library for `doctor`
    #[command(name = clinic_doctor::machine::ROLE)]
    Doctor,
    /// Runs launch files for `launch`
    #[command(name = launch::ROLE)]
    Launch(Box<Launch>),
    /// Runs kernels for `compare` and `tune`
    #[command(name = clinic_tune::runner::ROLE)]
    Runner,
}

pub(crate) fn serve(role: &Role) -> anyhow::Result<ExitCode> {
    let parent = Parent::connect()
        .context("`clinic worker` is only for other commands of Clinic to start")?;
    match role {
        Role::Comgr => clinic_offline::serve(&parent)?,
        Role::Doctor => clinic_doctor::machine::serve(&parent)?,
        Role::Launch(arguments) => launch::serve(arguments, &parent)?,
        Role::Runner => clinic_tune::runner::serve(&parent)?,
    }
    Ok(ExitCode::SUCCESS)
}
