//! The programs and devices that the experiments use.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, ensure};
use clinic_os::folders::Base;
use clinic_runtime::Device;

/// The oracle, set to check OpenCL C 1.2 unless later options say otherwise.
pub(crate) fn clang() -> Command {
    let mut clang = Command::new("clang-15");
    clang.args(["-x", "cl", "-cl-std=CL1.2"]);
    clang
}

/// Oclgrind, to which the caller appends a program. The bindings open the OpenCL library by name,
/// which bypasses Oclgrind's preloading, so they are pointed at its library.
pub(crate) fn oclgrind() -> Command {
    let mut oclgrind = Command::new("oclgrind");
    oclgrind.env("OPENCL_DYLIB_PATH", "/usr/lib/oclgrind/liboclgrind-rt.so");
    oclgrind
}

/// The `clinic` that `CLINIC_TEST_BINARY` names, or else the one that was built beside this program.
pub(crate) fn clinic() -> anyhow::Result<Command> {
    let beside = std::env::current_exe()?.with_file_name("clinic");
    Ok(Command::new(std::env::var_os("CLINIC_TEST_BINARY").map_or(beside, PathBuf::from)))
}

pub(crate) fn cache() -> anyhow::Result<PathBuf> {
    Ok(Base::Cache.path().context("there is no home folder")?.join("clinic"))
}

/// The standard output of a command that must succeed.
pub(crate) fn output(command: &mut Command) -> anyhow::Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}{}",
        text(&output.stdout),
        text(&output.stderr)
    );
    Ok(text(&output.stdout))
}

/// The reports in what `clinic run --format json` and its program wrote to standard error.
pub(crate) fn reports(told: &str) -> Vec<serde_json::Value> {
    let lines = told.lines().filter(|line| line.starts_with("{\"") && line.contains("\"code\":"));
    lines.filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// The device that a `--device` names.
pub(crate) fn device(wanted: &str) -> anyhow::Result<Device> {
    Ok(clinic_runtime::select(&clinic_runtime::devices()?, Some(wanted))?.clone())
}
