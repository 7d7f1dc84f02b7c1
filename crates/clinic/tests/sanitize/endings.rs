//! However a process ends, its faults are reported or their loss is.

use std::ffi::c_void;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use opencl3::command_queue::CommandQueue;
use opencl3::event::{CL_COMPLETE, Event, create_user_event};
use opencl3::kernel::Kernel;
use opencl3::memory::Buffer;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use signal_hook::consts::{SIGKILL, SIGTERM};
use signal_hook::low_level::{exit, raise};

use crate::harness::{Outcome, assert_has, clinic};
use crate::host::Host;
use crate::sanitized::{MEMORY, announce_end, attempt, command, in_turn, pass, poll, run, start};

/// Ends the process without its exit handlers.
fn vanish() -> ! {
    announce_end();
    exit(0)
}

/// Launches a kernel with one fault, and goes on with `rest`. Nothing is released.
fn launch_and(rest: impl FnOnce(&CommandQueue, &Event, &mut Buffer<u32>)) {
    let host = Host::new();
    let (kernel, queue, mut buffer) = (host.kernel("shifted"), host.queue(), host.words(8));
    pass(&kernel, &buffer);
    let event = start(&queue, &kernel, &[]).unwrap();
    rest(&queue, &event, &mut buffer);
    std::mem::forget((event, buffer, queue, kernel, host));
}

#[track_caller]
fn assert_found(outcome: Outcome) {
    outcome.assert_summary([1, 1, 0]);
    assert!(outcome.with_code("lost-log").is_empty(), "{}", outcome.stderr);
}

#[test]
fn after_polling_the_launch() {
    assert_found(in_turn(|| {
        launch_and(|queue, launch, _| {
            queue.flush().unwrap();
            poll(launch);
            vanish()
        })
    }));
}

#[test]
fn after_waiting_for_a_later_command() {
    assert_found(in_turn(|| {
        launch_and(|queue, _, buffer| {
            let mut word = [0];
            // SAFETY: the read is waited for.
            let read =
                unsafe { queue.enqueue_read_buffer(buffer, CL_NON_BLOCKING, 0, &mut word, &[]) };
            read.unwrap().wait().unwrap();
            vanish()
        })
    }));
}

#[test]
fn after_a_blocking_read() {
    assert_found(in_turn(|| {
        launch_and(|queue, _, buffer| {
            // SAFETY: the read blocks.
            unsafe { queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut [0], &[]).unwrap() };
            vanish()
        })
    }));
}

#[test]
fn in_the_callback_of_the_launch() {
    extern "C" fn ended(_: *mut c_void, _: i32, _: *mut c_void) {
        vanish()
    }
    assert_found(in_turn(|| {
        launch_and(|queue, launch, _| {
            launch.set_callback(CL_COMPLETE, ended, std::ptr::null_mut()).unwrap();
            queue.flush().unwrap();
            std::thread::sleep(Duration::from_secs(120));
            panic!("the callback never came");
        })
    }));
}

#[test]
fn at_an_exit_that_has_waited_for_nothing() {
    assert_found(in_turn(|| launch_and(|queue, _, _| queue.flush().unwrap())));
}

#[test]
fn a_child_that_is_killed_with_a_launch_pending_fails_the_run() {
    const CHILD: &str = "CLINIC_TEST_CHILD";
    let outcome = in_turn(|| {
        if std::env::var_os(CHILD).is_none() {
            let mut again = Command::new(std::env::current_exe().unwrap());
            let child = again.args(std::env::args_os().skip(1)).env(CHILD, "1").status();
            return assert!(!child.unwrap().success());
        }
        let host = Host::new();
        let (sound, faulty) = (host.kernel("unfused"), host.kernel("shifted"));
        let (queue, buffer) = (host.queue(), host.words(8));
        host.launch(&sound, 1, &mut [&mut [0u32]]);
        pass(&faulty, &buffer);
        let gate = Event::new(create_user_event(host.context.get()).unwrap());
        let _held = start(&queue, &faulty, &[&gate]).unwrap();
        raise(SIGKILL).unwrap();
    });
    assert_eq!(outcome.status, Some(2), "{}", outcome.stderr);
    assert_has(&outcome.with_code("lost-log")[0].to_string(), "a launch of `shifted` is lost");
    assert_has(&outcome.stderr, "0 faults; 1 kernel checked, 1 unchecked");
}

/// The write on the first line is too far. What follows depends on the second word.
const DOOMED: &str = "kernel void k(global volatile ulong *words) { words[4] = 1;
    if (words[1] == 1) while (words[2] == 0) ;
    if (words[1] == 2) *(global volatile uint *)words[3] = 1;
}";

fn launch_doomed(ending: u64) {
    let host = Host::new();
    let kernel = Kernel::create(&host.try_build(DOOMED, "").unwrap(), "k").unwrap();
    host.launch(&kernel, 1, &mut [&mut [0, ending, 0, 4096]]);
}

#[test]
fn a_fault_outlasts_the_crash_that_follows_it() {
    let outcome = attempt(MEMORY, || launch_doomed(2));
    assert_ne!(outcome.status, Some(0));
    let faults = outcome.with_code("out-of-bounds");
    let faults = Vec::from_iter(faults.iter().map(|it| [&it["line"], &it["offset"], &it["count"]]));
    let expected = if Host::new().is_llvmpipe() { &[][..] } else { &[[1, 32, 1]] };
    assert_eq!(faults, expected, "{}", outcome.stderr);
    assert_eq!(outcome.with_code("lost-log").len(), 1, "{}", outcome.stderr);
}

#[test]
fn a_fault_appears_while_its_kernel_hangs() {
    if Host::new().is_llvmpipe() {
        let outcome = attempt(MEMORY, || launch_doomed(1));
        assert_eq!(outcome.status, Some(2));
        return assert_has(&outcome.stderr, "the driver ended its loops after 65,535 turns");
    }
    let mut command = command(&["--sanitize"], || launch_doomed(1));
    let mut clinic = command.0.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(clinic.stderr.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.find(|line| line.starts_with("error[")).unwrap();
    let signal = [format!("-{SIGTERM}"), clinic.id().to_string()];
    assert!(Command::new("sh").args(["-c", "kill $0 $1"]).args(signal).status().unwrap().success());
    let rest = Vec::from_iter(lines).join("\n");
    assert_eq!(clinic.wait().unwrap().code(), None, "{rest}");
    assert_has(&first, "error[out-of-bounds]: write of 8 bytes at offset 32");
    assert_has(&rest, "--> <source>:1:");
    assert_has(&rest, "clinic: 1 fault;");
    assert!(!rest.contains("error[out-of-bounds]"), "{rest}");
}

/// llvmpipe allows 65,535 turns, and a loop in the checks would take one at each access.
#[test]
fn the_memory_checks_leave_a_long_loop_its_turns() {
    let source = "kernel void k(global volatile uint *out) {
        for (uint turn = 0; turn < 60000 + out[1]; turn++) out[out[1]]++;
    }";
    let outcome = run(MEMORY, || {
        let (host, mut out) = (Host::new(), [0u32; 2]);
        let kernel = Kernel::create(&host.try_build(source, "").unwrap(), "k").unwrap();
        host.launch(&kernel, 1, &mut [&mut out]);
        assert_eq!(out[0], 60_000);
    });
    outcome.assert_summary([0, 1, 0]);
}

#[test]
fn a_run_without_a_launch_is_no_success() {
    let outcome = clinic(&["run", "--sanitize", "--", "true"]).outcome();
    assert_eq!(outcome.status, Some(2));
    assert_has(&outcome.stderr, "error[nothing-checked]");
}

#[test]
fn a_kind_that_is_not_looked_for_is_no_success() {
    let source = "kernel void inner(global uint *out) {
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[get_global_id(0)] = 1;
        }
        kernel void k(global uint *out) { inner(out); }";
    let flags = ["--sanitize=race", "--format=json"];
    let outcome = run(&flags, || assert_eq!(Host::new().results(source, ""), [1; 8]));
    outcome.assert_summary([0, 0, 1]);
    assert_has(&outcome.stderr, "races are not looked for");
}

/// PoCL 7.1 accepts the launch of a kernel that asks about a variable axis, and then fails it. The
/// plain kernel's axis is folded to a constant, and the checked one's is not.
#[test]
fn results_arrive_even_if_the_checked_kernel_does_not_run() {
    let source = "kernel void k(global uint *out) {
        uint axes[1] = {1}, *p = axes;
        out[get_global_id(0)] = 7 + get_global_offset(p[out[0] >> 8]) + get_num_groups(p[out[0] >> 8]);
    }";
    let outcome = run(MEMORY, || {
        let (host, mut out) = (Host::new(), [0u32; 8]);
        let kernel = Kernel::create(&host.try_build(source, "").unwrap(), "k").unwrap();
        host.launch(&kernel, 8, &mut [&mut out]);
        assert_eq!(out, [8; 8]);
    });
    if Host::new().device.version().unwrap().contains("PoCL HSTR: cpu-") {
        outcome.assert_summary([0, 0, 1]);
        assert_has(&outcome.stderr, "runs without checks: its checked form cannot be launched");
    } else {
        outcome.assert_summary([0, 1, 0]);
    }
}
