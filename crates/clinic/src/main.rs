//! The `clinic` command: arguments, output, and the launcher.

#![forbid(unsafe_code)]

mod arguments;
mod attach;
mod build;
mod check;
mod compare;
mod destination;
mod devices;
mod doctor;
mod explain;
mod fix;
mod launch;
mod lsp;
mod output;
mod page;
mod run;
mod sarif;
mod tune;
mod worker;

use std::process::ExitCode;

use clap::CommandFactory;
use clinic_os::allocator::ExceptFor;
use clinic_runtime::Error::{NoDevice, NoLoader};
use mimalloc::MiMalloc;

use self::arguments::Command;

/// Checking a large unit spends a third of its time in page faults with the system's allocator. But
/// the launcher needs little memory, and would keep its program waiting while huge pages are cleared.
#[global_allocator]
static ALLOCATOR: ExceptFor<MiMalloc> = ExceptFor::new("run", MiMalloc);

/// Errors or faults were found.
const FOUND: u8 = 1;
/// The command could not be carried out.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let command = arguments::parse();
    if let Command::Build(_)
    | Command::Devices(_)
    | Command::Run(_)
    | Command::Launch(_)
    | Command::Compare(_)
    | Command::Tune(_) = command
    {
        if let Some(lack) = clinic_os::LACK_OF_DEVICES {
            output::remark(&format!("clinic: {lack}"));
            return ExitCode::from(TROUBLE);
        }
        clinic_runtime::restart_with_writable_cache();
    }
    let outcome = match command {
        Command::Check(arguments) => check::check(&arguments),
        Command::Fix(arguments) => fix::fix(&arguments),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Lsp(arguments) => lsp::serve(&arguments),
        Command::Doctor(arguments) => doctor::doctor(&arguments),
        Command::Completions(arguments) => {
            arguments.print(arguments::for_completion()).map(|()| ExitCode::SUCCESS)
        }
        Command::Manual(arguments) => {
            arguments.write(Command::command()).map(|()| ExitCode::SUCCESS)
        }
        Command::Build(arguments) => build::build(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Attach(arguments) => attach::attach(arguments),
        Command::Detach { folder } => attach::detach(&folder),
        Command::WatchAttached { process } => attach::watch(process),
        Command::Launch(arguments) => launch::launch(&arguments),
        Command::Compare(arguments) => compare::compare(&arguments),
        Command::Tune(arguments) => tune::tune(&arguments),
        Command::Worker(role) => worker::serve(&role),
        Command::Devices(arguments) => devices::list(&arguments),
    };
    outcome.unwrap_or_else(|trouble| {
        output::trouble(&trouble);
        if let Some(NoLoader | NoDevice) = trouble.downcast_ref() {
            output::remark("`clinic doctor` says why, and how to mend it");
        }
        ExitCode::from(TROUBLE)
    })
}
