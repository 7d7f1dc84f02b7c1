//! Running `clinic`, and running a test as an application under it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

const INSIDE: &str = "CLINIC_TEST_INSIDE";
/// The status of an application that got to its end, which a test that never ran cannot have.
pub(crate) const FINISHED: i32 = 42;

/// The drivers named when the tests began. CUDA's loader cuts the variable in place as it reads it.
pub(crate) static DRIVERS: LazyLock<Option<OsString>> =
    LazyLock::new(|| std::env::var_os("OCL_ICD_FILENAMES"));

pub(crate) fn binary() -> PathBuf {
    std::env::var_os("CLINIC_TEST_BINARY")
        .map_or_else(|| env!("CARGO_BIN_EXE_clinic").into(), PathBuf::from)
}

/// A file that `scripts/setup` has downloaded.
pub(crate) fn cached(name: &str) -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let path = cache.join("clinic").join(name);
    assert!(path.is_file(), "{} is missing; run scripts/test", path.display());
    path
}

pub(crate) struct Clinic(pub(crate) Command);

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

pub(crate) fn clinic(arguments: &[&str]) -> Clinic {
    let mut command = Command::new(binary());
    command.args(arguments);
    Clinic::around(command)
}

impl Clinic {
    /// For a command that is `clinic`, or starts it.
    pub(crate) fn around(mut command: Command) -> Self {
        command.env("NO_COLOR", "1");
        command.envs(DRIVERS.iter().map(|drivers| ("OCL_ICD_FILENAMES", drivers)));
        Self(command)
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Makes every loader find no driver.
    pub(crate) fn without_drivers(mut self) -> Self {
        self.0.env_remove("OCL_ICD_FILENAMES");
        self.env("OCL_ICD_VENDORS", "/nonexistent/")
    }

    pub(crate) fn in_folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.0.current_dir(folder);
        self
    }

    pub(crate) fn outcome(mut self) -> Outcome {
        let output = self.0.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Runs the current test again as the program, where this call runs `body` and exits.
    /// Returns what the user was told.
    pub(crate) fn application(mut self, body: impl FnOnce()) -> String {
        if std::env::var_os(INSIDE).is_some() {
            body();
            std::process::exit(FINISHED);
        }
        let test = std::thread::current().name().unwrap().to_owned();
        self.0.arg("--").arg(std::env::current_exe().unwrap()).args([
            &test,
            "--exact",
            "--nocapture",
        ]);
        let outcome = self.env(INSIDE, "1").outcome();
        assert_eq!(outcome.status, Some(FINISHED), "{}{}", outcome.stdout, outcome.stderr);
        outcome.stderr
    }
}

/// Runs `body` as an application under a plain `clinic run`.
pub(crate) fn application(body: impl FnOnce()) -> String {
    clinic(&["run"]).application(body)
}

/// The lines of `told` that begin one of Clinic's reports.
pub(crate) fn headlines(told: &str) -> Vec<&str> {
    told.lines()
        .filter(|line| ["error[", "warning[", "note["].iter().any(|start| line.starts_with(start)))
        .collect()
}

pub(crate) fn folder<B: AsRef<[u8]>>(files: &[(&str, B)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// What `clinic check` finds in a folder, each finding as `FILE:LINE:COLUMN SEVERITY CODE`, with its configurations.
pub(crate) fn findings(folder: impl AsRef<Path>, arguments: &[&str]) -> Vec<String> {
    let outcome =
        clinic(&[&["check", "--format", "json"], arguments].concat()).in_folder(&folder).outcome();
    assert!(outcome.status < Some(2), "{}", outcome.stderr);
    let line = |json: &str| {
        let report: clinic_report::Report = serde_json::from_str(json).unwrap();
        let (place, severity) =
            (report.place.unwrap(), format!("{:?}", report.severity).to_lowercase());
        let configurations = report.configurations.join(";");
        format!(
            "{}:{}:{} {severity} {} {configurations}",
            place.file, place.line, place.column, report.code
        )
        .trim()
        .to_owned()
    };
    outcome.stdout.lines().map(line).collect()
}
