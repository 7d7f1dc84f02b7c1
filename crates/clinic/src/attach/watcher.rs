//! The copy of `clinic` in an attached folder, which is the launcher of a program that has already started.

use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, bail};
use clap::Parser;
use clinic_os::files::open_log;
use clinic_os::process::{self, Exit, Observed};
use clinic_protocol::attachment;
use serde_json::json;

use super::outputs;
use super::record::Record;
use crate::arguments::{Command, Format};
use crate::output;
use crate::run::Watch;

/// A longer log is renamed to `.old.log`, replacing the previous one.
const MOST_LOG_BYTES: u64 = 8 << 20;

pub(crate) fn watch(process: u32) -> anyhow::Result<ExitCode> {
    let own = env::current_exe()?;
    let folder = own.parent().context("this program lies in no folder")?;
    let log = attachment::log(folder)?;
    if log.metadata().is_ok_and(|it| it.len() > MOST_LOG_BYTES) {
        _ = fs::rename(&log, log.with_extension("old.log"));
    }
    process::send_errors_to(open_log(&log)?)?;

    let program = Observed::open(process).context("cannot watch the program")?;
    let record = Record::read(folder)?.context("Clinic is no longer attached")?;
    let line = ["clinic".to_owned()].into_iter().chain(record.command_line);
    let Command::Attach(mut arguments) = Command::try_parse_from(line)? else {
        bail!("the record holds no `attach` command")
    };
    arguments.options.place_in(&record.working_folder);
    // For `clinic.toml`, and the profiles of `--target`.
    _ = env::set_current_dir(&record.working_folder);
    let path = program.path().unwrap_or_default();
    outputs::set_apart(arguments.options.files_of_one_run(), &path, process);
    let tell = |code, event: &str| {
        let text = format!("{} (process {process}) {event}", path.display());
        output::remark(&match arguments.options.format {
            Format::Text => format!("clinic: {text}"),
            Format::Json => output::note(code, &text, json!({ "process": process })),
        });
    };
    tell(
        "started",
        match process::is_in_job() {
            false => "has begun to use OpenCL",
            true => {
                "has begun to use OpenCL, in a job that may end Clinic along with it; unless its end is logged, the findings at its exit and the summaries are missing"
            }
        },
    );

    let watch = Watch::of_attached(&arguments.options, path.clone().into())?;
    attachment::hand_over(watch.settings(), process)?;
    let exit = program.wait()?;
    let verdict = watch.close_after(exit);
    tell(
        "ended",
        &match exit {
            Exit::Code(code @ ..0) => format!("has ended with status {code:#X}"),
            Exit::Code(code) => format!("has ended with status {code}"),
            Exit::Crashed(signal) | Exit::Killed(signal) => format!("has ended with {signal}"),
        },
    );
    verdict
}
