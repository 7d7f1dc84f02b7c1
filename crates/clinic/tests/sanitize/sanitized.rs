//! Running a test as an application under the sanitizer, and reading what that says.

use std::process::Command;
use std::sync::Mutex;

use opencl3::kernel::Kernel;
use opencl3::program::Program;
use serde_json::Value;

use crate::harness::{Clinic, Outcome, binary};
use crate::host::Host;

const INSIDE: &str = "CLINIC_TEST_INSIDE";

/// Runs the current test again, where this call runs `body` and exits. With no `flags`, that
/// happens without Clinic.
pub(crate) fn run(flags: &[&str], body: impl FnOnce()) -> Outcome {
    if std::env::var_os(INSIDE).is_some() {
        body();
        println!("finished");
        std::process::exit(0);
    }
    let own = std::env::current_exe().unwrap();
    let mut command = Command::new(if flags.is_empty() { own.clone() } else { binary() });
    if !flags.is_empty() {
        command.arg("run").args(flags).arg("--").arg(own);
    }
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    let outcome = Clinic(command).env(INSIDE, "1").env("NO_COLOR", "1").outcome();
    assert!(outcome.stdout.ends_with("finished\n"), "{}{}", outcome.stdout, outcome.stderr);
    outcome
}

pub(crate) const MEMORY: &[&str] = &["--sanitize", "--format=json"];
pub(crate) const ALL: &[&str] = &["--sanitize=all", "--format=json"];

pub(crate) const APPLICATION: &str = include_str!("cases/application.cl");

/// For the tests of [`APPLICATION`]. Two at once would both miss the driver's cache.
pub(crate) fn in_turn(body: impl FnOnce()) -> Outcome {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    run(ALL, body)
}

impl Host {
    /// With a macro whose name the checks use too.
    pub(crate) fn application(&self) -> Program {
        self.try_build(APPLICATION, "-cl-kernel-arg-info -Werror -D size=state").unwrap()
    }

    pub(crate) fn kernel(&self, name: &str) -> Kernel {
        Kernel::create(&self.application(), name).unwrap()
    }
}

/// What eight work-items of one of the application's kernels write.
pub(crate) fn results(name: &str) -> [u32; 8] {
    let host = Host::new();
    host.results_of_kernel(&host.kernel(name))
}

impl Outcome {
    pub(crate) fn reports(&self) -> Vec<Value> {
        self.stderr.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub(crate) fn with_code(&self, code: &str) -> Vec<Value> {
        self.reports().into_iter().filter(|report| report["code"] == code).collect()
    }

    /// The faults, and the checked and the unchecked kernels.
    #[track_caller]
    pub(crate) fn assert_summary(&self, expected: [u64; 3]) {
        let summary = self.with_code("summary").pop().expect(&self.stderr);
        let found = ["faults", "checked", "unchecked"].map(|name| summary[name].as_u64().unwrap());
        assert_eq!(found, expected, "{}", self.stderr);
        assert_eq!(self.status, Some((expected[0] > 0).into()));
    }
}
