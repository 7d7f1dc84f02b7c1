//! Running a test as an application under the sanitizer, and reading what that says.

use std::process::Command;
use std::ptr::null;
use std::sync::Mutex;
use std::time::Duration;

use opencl3::command_queue::CommandQueue;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::program::Program;
use serde_json::Value;

use crate::harness::{Clinic, Outcome, binary};
use crate::host::Host;

const INSIDE: &str = "CLINIC_TEST_INSIDE";
/// Set in an application that runs without Clinic.
pub(crate) const BARE: &str = "CLINIC_TEST_BARE";

/// Runs the current test again, where this call runs `body` and exits. With no `flags`, that
/// happens without Clinic.
pub(crate) fn run(flags: &[&str], body: impl FnOnce()) -> Outcome {
    let outcome = attempt(flags, body);
    assert!(outcome.stdout.ends_with("finished\n"), "{}{}", outcome.stdout, outcome.stderr);
    outcome
}

/// The same for a `body` that may not get to its end.
pub(crate) fn attempt(flags: &[&str], body: impl FnOnce()) -> Outcome {
    command(flags, body).outcome()
}

/// The same, not yet started.
pub(crate) fn command(flags: &[&str], body: impl FnOnce()) -> Clinic {
    if std::env::var_os(INSIDE).is_some() {
        body();
        announce_end();
        std::process::exit(0);
    }
    let own = std::env::current_exe().unwrap();
    let mut command = Command::new(if flags.is_empty() { own.clone() } else { binary() });
    if !flags.is_empty() {
        command.arg("run").args(flags).arg("--").arg(own);
    } else {
        command.env(BARE, "1");
    }
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    Clinic::around(command).env(INSIDE, "1")
}

/// For a `body` that ends its process itself.
pub(crate) fn announce_end() {
    println!("finished");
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

    pub(crate) fn has(&self, extension: &str) -> bool {
        self.device.extensions().unwrap().split(' ').any(|name| name == extension)
    }

    pub(crate) fn is_llvmpipe(&self) -> bool {
        self.device.name().unwrap().contains("llvmpipe")
    }

    pub(crate) fn words(&self, count: usize) -> Buffer<u32> {
        let mut zeros = vec![0u32; count];
        // SAFETY: the data is copied before the call returns.
        unsafe {
            Buffer::create(&self.context, CL_MEM_COPY_HOST_PTR, count, zeros.as_mut_ptr().cast())
                .unwrap()
        }
    }

    pub(crate) fn queue(&self) -> CommandQueue {
        CommandQueue::create_default(&self.context, 0).unwrap()
    }

    pub(crate) fn kernel(&self, name: &str) -> Kernel {
        Kernel::create(&self.application(), name).unwrap()
    }
}

/// Launches eight work-items.
pub(crate) fn start(
    queue: &CommandQueue,
    kernel: &Kernel,
    after: &[&Event],
) -> opencl3::Result<Event> {
    let after: Vec<_> = after.iter().map(|event| event.get()).collect();
    // SAFETY: there is one dimension, and the sanitizer keeps the kernel within its buffer.
    unsafe { queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &8, null(), &after) }
}

pub(crate) fn poll(event: &Event) {
    while event.command_execution_status().unwrap().0 > CL_COMPLETE {
        std::thread::sleep(Duration::from_micros(50));
    }
}

pub(crate) fn pass(kernel: &Kernel, buffer: &Buffer<u32>) {
    // SAFETY: the first parameter is a buffer.
    unsafe { kernel.set_arg(0, &buffer.get()).unwrap() };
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
        let status = match expected {
            [0, 0, _] => 2,
            [faults, ..] => faults.min(1) as i32,
        };
        assert_eq!(self.status, Some(status), "{}", self.stderr);
    }
}
