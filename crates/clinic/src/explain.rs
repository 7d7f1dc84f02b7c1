//! `clinic explain`

mod examples;

use std::io::stdout;
use std::process::ExitCode;

use anyhow::anyhow;
use clinic_syntax::{Code, closest};

use crate::arguments::Explain;
use crate::output;

const REFERENCE_HEAD: &str = "\
# Findings

Every report carries a code, as in `error[out-of-bounds]`. To see what a code means, look it up here or type:

    clinic explain out-of-bounds

An entry says what Clinic found, why it matters and what to do. It then shows a faulty example with the command that
reports it, and the mended example, which lists only the files and commands that change. A *repair* is a change that
Clinic makes itself: [`clinic fix`](fix.md) writes it to your files, and [`clinic run`](run.md) applies it as the program runs.

An example's `app.c` shows only the lines that matter. [The program around them](../crates/clinic/tests/cli/manual/host.c) has
already created `context`, `queue`, and a `buffer` that holds a copy of `data`, an array of `n` floats. Its `check` exits
on an error status, and its `build` builds a file and returns the kernel.
";

pub(crate) fn explain(arguments: &Explain) -> anyhow::Result<ExitCode> {
    let codes = codes();
    let text = match &arguments.code {
        Some(wanted) => entry(find(wanted, &codes)?),
        None if arguments.all => {
            let entries = codes.iter().map(|code| format!("\n## {}", entry(code)));
            REFERENCE_HEAD.to_owned() + &entries.collect::<String>()
        }
        None => codes
            .iter()
            .map(|code| format!("{:<22} {}\n", code.name, first_sentence(code)))
            .collect(),
    };
    output::write(stdout(), &text)?;
    Ok(ExitCode::SUCCESS)
}

/// In alphabetical order.
pub(crate) fn codes() -> Vec<&'static Code> {
    let others = [
        clinic_build::codes::ALL,
        clinic_doctor::codes::ALL,
        clinic_launch::codes::ALL,
        clinic_loaders::codes::ALL,
        crate::compare::findings::codes::ALL,
        clinic_protocol::codes::ALL,
        clinic_protocol::codes::SANITIZER,
        clinic_protocol::repairs::ALL,
        clinic_report::driver_log::ALL,
    ]
    .concat();
    let mut codes: Vec<_> = clinic_rules::codes().chain(others).collect();
    codes.sort_by_key(|code| code.name);
    codes
}

/// Takes the code as a report shows it too: `error[syntax]:`.
fn find<'a>(wanted: &str, codes: &[&'a Code]) -> anyhow::Result<&'a Code> {
    let name = wanted
        .rsplit('[')
        .next()
        .unwrap_or(wanted)
        .trim_end_matches([']', ':'])
        .to_lowercase()
        .replace('_', "-");
    codes.iter().copied().find(|code| code.name == name).ok_or_else(|| {
        let hint = closest(&name, codes.iter().map(|code| code.name))
            .map(|near| format!("did you mean `{near}`?"));
        anyhow!(
            "no finding has the code `{wanted}`; {}",
            hint.as_deref().unwrap_or("`clinic explain` lists them, and `clinic doctor LOG` explains the statuses of OpenCL in a log")
        )
    })
}

fn entry(code: &Code) -> String {
    let text = format!("{}\n\n{}", code.name, paragraphs(code));
    match examples::of(code) {
        Some(examples) => format!("{text}\n{examples}\n"),
        None => text,
    }
}

/// The doc comment, without the space that begins each of its lines.
pub(crate) fn paragraphs(code: &Code) -> String {
    code.explanation
        .lines()
        .flat_map(|line| [line.strip_prefix(' ').unwrap_or(line), "\n"])
        .collect()
}

pub(crate) fn first_sentence(code: &Code) -> String {
    let text = paragraphs(code).replace('\n', " ");
    text.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}
