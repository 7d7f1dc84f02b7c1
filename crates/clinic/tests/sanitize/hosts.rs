//! Mistakes in the host's calls, each beside its corrected form. `clinic-tools` tests the checks in
//! depth on a fake driver; here they meet the hooks, a real driver and the launcher.

use std::process::Command;
use std::ptr::{null, null_mut};

use opencl3::command_queue::CommandQueue;
use opencl3::event::wait_for_events;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MAP_WRITE, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use serde_json::Value;

use crate::harness::{Outcome, assert_has, clinic, folder};
use crate::host::Host;
use crate::sanitized::{pass, poll, run, start};

const KERNELS: &str = include_str!("cases/hosts.cl");
const EVERY_KIND: &[&str] = &["--sanitize=memory,host,leak", "--format=json"];

/// An application whose methods each make one mistake, unless it `is_fixed`.
struct Application {
    host: Host,
    program: Program,
    queue: CommandQueue,
    is_fixed: bool,
}

impl Application {
    fn new(is_fixed: bool) -> Self {
        let host = Host::new();
        Self { program: host.try_build(KERNELS, "").unwrap(), queue: host.queue(), host, is_fixed }
    }

    fn kernel(&self, name: &str, out: &Buffer<u32>) -> Kernel {
        let kernel = Kernel::create(&self.program, name).unwrap();
        pass(&kernel, out);
        kernel
    }

    fn launch(&self, kernel: &Kernel) {
        start(&self.queue, kernel, &[]).unwrap().wait().unwrap();
    }

    fn two_queues(&self) {
        let (out, other, mut read) = (self.host.words(8), self.host.queue(), [0; 8]);
        let kernel = self.kernel("count", &out);
        // SAFETY: the kernel has a word for each work-item, and the read blocks.
        unsafe {
            let (queue, kernel) = (&self.queue, kernel.get());
            let end = queue.enqueue_nd_range_kernel(kernel, 1, null(), &8, null(), &[]);
            queue.flush().unwrap();
            self.is_fixed.then(|| poll(end.as_ref().unwrap()));
            other.enqueue_read_buffer(&out, CL_BLOCKING, 0, &mut read, &[]).unwrap();
        }
        self.queue.finish().unwrap();
    }

    fn mapping(&self) {
        let (out, queue, mut pointer) = (self.host.words(8), &self.queue, null_mut());
        let kernel = self.kernel("count", &out);
        // SAFETY: the mapping is never used, and is undone once.
        unsafe {
            queue
                .enqueue_map_buffer(&out, CL_BLOCKING, CL_MAP_WRITE, 0, 32, &mut pointer, &[])
                .unwrap();
            (!self.is_fixed).then(|| self.launch(&kernel));
            queue.enqueue_unmap_mem_object(out.get(), pointer, &[]).unwrap();
        }
        self.launch(&kernel);
    }

    fn source_of_a_write(&self) {
        let (mut out, mut words) = (self.host.words(8), vec![1; 8]);
        // SAFETY: the words outlive the command, and nothing depends on which values it takes.
        let end =
            unsafe { self.queue.enqueue_write_buffer(&mut out, CL_NON_BLOCKING, 0, &words, &[]) };
        self.is_fixed.then(|| end.unwrap().wait());
        *std::hint::black_box(&mut words[3]) = 2;
        self.queue.finish().unwrap();
    }

    fn flags(&self) {
        let flags = if self.is_fixed { CL_MEM_READ_WRITE } else { CL_MEM_READ_ONLY };
        // SAFETY: it has no memory of the host's.
        let out = unsafe { Buffer::create(&self.host.context, flags, 8, null_mut()) }.unwrap();
        self.launch(&self.kernel("count", &out));
    }

    fn argument(&self) {
        let out = self.host.words(8);
        let (kernel, factor) =
            (self.kernel("scale", &out), if self.is_fixed { 3 } else { 3f32.to_bits() });
        // SAFETY: it has the parameter's size.
        unsafe { kernel.set_arg(1, &factor) }.unwrap();
        self.launch(&kernel);
    }

    fn release(&self) {
        let out = self.host.words(8);
        let kernel = self.kernel("count", &out);
        let end = start(&self.queue, &kernel, &[]).unwrap();
        let handle = end.get();
        self.queue.finish().unwrap();
        let _kept = self.is_fixed.then_some((out, end));
        assert_eq!(wait_for_events(&[handle]).is_ok(), self.is_fixed);
        assert_eq!(start(&self.queue, &kernel, &[]).is_ok(), self.is_fixed);
        self.queue.finish().unwrap();
    }

    fn events(&self) {
        let out = self.host.words(8);
        let kernel = self.kernel("count", &out);
        for _ in 0..std::hint::black_box(200) {
            let end = start(&self.queue, &kernel, &[]).unwrap();
            std::mem::forget((!self.is_fixed).then_some(end));
        }
        self.queue.finish().unwrap();
    }

    fn structures(&self) {
        let (out, bodies) =
            (self.host.words(8), self.host.words(8 * if self.is_fixed { 8 } else { 5 }));
        let kernel = self.kernel("weigh", &out);
        // SAFETY: the parameter is a buffer.
        unsafe { kernel.set_arg(1, &bodies.get()) }.unwrap();
        self.launch(&kernel);
    }

    fn all(&self) {
        self.two_queues();
        self.mapping();
        self.source_of_a_write();
        self.flags();
        self.argument();
        self.release();
        self.events();
        self.structures();
    }
}

fn line_of(text: &str, mark: &str) -> u64 {
    text.lines().position(|line| line.ends_with(&format!("//~ {mark}"))).unwrap() as u64 + 1
}

#[track_caller]
fn report(outcome: &Outcome, code: &str, words: &str) -> Value {
    let mut reports = outcome.with_code(code).into_iter();
    reports.find(|it| it["message"].as_str().unwrap().contains(words)).expect(&outcome.stderr)
}

#[test]
fn each_mistake_of_the_host_is_reported() {
    let outcome = run(EVERY_KIND, || Application::new(false).all());
    outcome.assert_summary([9, 3, 0]);

    let unordered = report(
        &outcome,
        "hazard",
        "`clEnqueueReadBuffer` reads a buffer that the kernel `count` writes",
    );
    assert_eq!(unordered["calls"][1]["kernel"], "count");
    assert_has(&unordered.to_string(), "work-item (0, 0, 0) writes `out`");

    report(&outcome, "hazard", "still mapped for writing");
    report(&outcome, "hazard", "changes the source of a non-blocking `clEnqueueWriteBuffer`");
    assert_eq!(
        report(&outcome, "access-flags", "CL_MEM_READ_ONLY")["line"],
        line_of(KERNELS, "count")
    );
    assert_eq!(report(&outcome, "argument-type", "the `float` 3.0")["object"], "factor");
    report(&outcome, "use-after-release", "`clWaitForEvents` is given an event");
    report(&outcome, "use-after-release", "for `out`");
    assert_eq!(report(&outcome, "leak", "events")["count"], 200);
    let notes = report(&outcome, "out-of-bounds", "`bodies`")["notes"].to_string();
    assert_has(
        &notes,
        "`Body` has 32 bytes: `float3 at` takes 16 at offset 0, `float mass` takes 4 at offset 16",
    );
}

#[test]
fn their_corrected_forms_get_no_report() {
    let outcome = run(EVERY_KIND, || Application::new(true).all());
    outcome.assert_summary([0, 3, 0]);
    assert_eq!(outcome.reports().len(), 1, "{}", outcome.stderr);
}

#[test]
fn plain_sanitize_leaves_leaks_out_and_a_hazard_is_suppressed_by_either_kernel() {
    let outcome = run(&["--sanitize", "--suppress=hazard@count"], || {
        let application = Application::new(false);
        application.two_queues();
        application.flags();
        application.events();
    });
    assert_has(&outcome.stderr, "error[access-flags]: the kernel `count` writes `out`");
    assert_has(&outcome.stderr, "1 fault and 1 suppressed; 1 kernel checked");
    assert_eq!(outcome.status, Some(1));
}

#[test]
fn a_hazard_names_the_lines_of_both_calls() {
    let source = include_str!("cases/two_queues.c");
    let folder = folder(&[("main.c", source)]);
    let flags = ["-g", "-Wall", "-Wextra", "-Werror", "main.c", "-l:libOpenCL.so.1"];
    assert!(Command::new("gcc").args(flags).current_dir(&folder).status().unwrap().success());
    let run = |flag: &str, arguments: &[&str]| {
        let words = [&["run", "--sanitize=hazard", flag, "--", "./a.out"], arguments].concat();
        clinic(&words).in_folder(&folder).outcome()
    };
    let lines = ["read", "fill"].map(|mark| line_of(source, mark));

    let outcome = run("--format=json", &[]);
    let hazard = report(&outcome, "hazard", "that `clEnqueueFillBuffer` writes");
    assert_eq!([&hazard["line"], &hazard["related"][0]["line"]], lines);
    assert_eq!([0, 1].map(|index| &hazard["calls"][index]["line"]), lines);
    assert_eq!(
        (outcome.status, &hazard["notes"][0]),
        (Some(1), &"they meet within its bytes 8 to 11".into())
    );

    // Neither launches a kernel, which these checks do not need.
    for sound in
        [run(&format!("--suppress=main.c:{}", lines[1]), &[]), run("--format=text", &["waits"])]
    {
        assert_eq!(sound.status, Some(0), "{}", sound.stderr);
    }
}
