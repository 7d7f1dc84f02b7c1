//! Kernels that are slow in one known way: what the first advice names, and what following it gains.

use std::path::PathBuf;

use anyhow::Context;
use serde_json::Value;

use crate::tools;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "")]
    device: String,
    /// Launch files that are named after their cause, and that `-D MENDED=1` mends
    #[arg(default_value = "crates/clinic/tests/cli/slow")]
    folder: PathBuf,
}

pub(super) fn run(Arguments { device, folder }: &Arguments) -> anyhow::Result<()> {
    let files =
        std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut files = Vec::from_iter(
        files
            .flatten()
            .map(|it| it.path())
            .filter(|it| it.extension().is_some_and(|it| it == "toml")),
    );
    files.sort();
    println!("| Slowed by | First advice | Likely gain | Measured gain |");
    for file in files {
        let first = |command: [&str; 2], code: &str| {
            let printed = tools::output(tools::clinic()?.args(command).arg(&file).args([
                "--format=json",
                "--device",
                device,
            ]))?;
            anyhow::Ok(
                tools::reports(&printed)
                    .into_iter()
                    .find(|it| it["code"] == code)
                    .unwrap_or(Value::Null),
            )
        };
        let (advice, timing) = (
            first(["launch", "--profile=lines"], "advice")?,
            first(["compare", "-DMENDED=1"], "timing")?,
        );
        let [likely, ratio] =
            [&advice["gain"], &timing["ratio"]].map(|it| it.as_f64().unwrap_or(f64::NAN));
        let (cause, named) = (
            file.file_stem().unwrap_or_default().display(),
            advice["cause"].as_str().unwrap_or("none"),
        );
        println!("| `{cause}` | `{named}` | {likely:.1} | {:.2} |", 1.0 / ratio);
    }
    Ok(())
}
