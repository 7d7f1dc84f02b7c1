//! What the user is told, and how that is narrowed down.

use opencl3::kernel::Kernel;

use crate::harness::{Outcome, assert_has, clinic, folder};
use crate::host::{FROM_AMD, Host};
use crate::sanitized::{ALL, MEMORY, in_turn, results, run};

const TWO_FAULTS: &str = "#define NEXT(array) array[i + 1]
kernel void k(global uint *out) {
    uint i = get_global_id(0);
    if (i == 7) NEXT(out) = 1;
    if (i == 7) out[i] = *(global uint *)((global char *)out + 1); // clinic: allow(race)
}";

fn launch_twice(flags: &[&str]) -> Outcome {
    run(flags, || {
        let host = Host::new();
        assert_eq!(host.results(TWO_FAULTS, ""), host.results(TWO_FAULTS, "-D AGAIN"));
    })
}

#[test]
fn a_site_is_reported_once_with_all_that_is_known() {
    let told = launch_twice(&["--sanitize"]).stderr;
    assert_eq!(told.matches("error[out-of-bounds]").count(), 1, "{told}");
    for part in [
        "error[out-of-bounds]: write of 4 bytes at offset 32 of argument 0 (`out`), which has 32 bytes",
        "--> <source>:4:17",
        "in the macro `NEXT`",
        "2 times in the kernel `k`; one of them is shown, in work-item (7, 0, 0)",
        "error[misaligned]: read of 4 bytes at offset 1 of argument 0 (`out`)",
        "clinic: 2 faults; 2 kernels checked, 0 unchecked",
    ] {
        assert_has(&told, part);
    }
    let fault = &launch_twice(MEMORY).with_code("out-of-bounds")[0];
    let fields = ["kernel", "work_item", "object", "offset", "size", "count", "line"];
    assert_eq!(
        fields.map(|name| fault[name].to_string()).join(" "),
        r#""k" [7,0,0] "out" 32 4 2 4"#
    );
}

#[test]
fn sites_and_kinds_can_be_left_out() {
    let folder = folder(&[("known", "# The last item.\nmisaligned@k:5\n")]);
    let file = format!("--suppressions={}", folder.path().join("known").display());
    let faults = |flags: &[&str]| {
        let outcome = launch_twice(&[&["--format=json"], flags].concat());
        let codes =
            outcome.reports().into_iter().map(|report| report["code"].as_str().unwrap().to_owned());
        (codes.collect::<Vec<_>>().join(" "), outcome.status.unwrap())
    };
    assert_eq!(faults(&["--sanitize=misaligned"]), ("misaligned summary".into(), 1));
    assert_eq!(
        faults(&["--sanitize", &file, "--suppress=other:4"]),
        ("out-of-bounds summary".into(), 1)
    );
    assert_eq!(faults(&["--sanitize", &file, "--suppress=<source>:1"]), ("summary".into(), 0));
}

#[test]
fn mistakes_in_the_flags_are_named() {
    let refusal = |flags: &[&str]| {
        let outcome = clinic(&[&["run"], flags, &["--", "true"]].concat()).outcome();
        assert_eq!(outcome.status, Some(2));
        outcome.stderr
    };
    assert_has(&refusal(&["--sanitize=races"]), "divergent-barrier");
    assert_has(&refusal(&["--sanitize", "--suppress=k:x"]), "`x` is not a line number");
    assert_has(&refusal(&["--sanitize", "--suppress=oob@k"]), "`oob` is not a kind of report");
    assert_has(
        &refusal(&["--sanitize", "--suppressions=/nonexistent"]),
        "cannot read /nonexistent",
    );
    assert_has(&refusal(&["--suppress=k"]), "--sanitize");
}

#[test]
fn a_repaired_program_in_the_oldest_language_is_checked_at_its_own_lines() {
    let source = "kernel void k(global uint *out) {
        uint i = get_global_id(0);
        out[i] = amd_bfe(i, 1u, 2u) + out[80] * (H);
        out[90] = 0; // clinic:allow(out-of-bounds)
    }
    kernel void step(global uint *out) { out[get_global_id(0)] = 1; }
    kernel void rotate(global uint *out) { out[get_global_id(0)] = TWO; }";
    let outcome = run(ALL, || {
        let host = Host::new();
        // Intel's runtime hangs in a kernel whose `asm` label is the name of a function that it calls.
        let two = if host.is_intels_cpu_runtime() { "2" } else { "rotate(1u,1u)" };
        let source = source.replace("TWO", two);
        let program = host.try_build(&source, "-cl-std=CL1.1 -D H=0,500000").unwrap();
        for (name, expected) in [("k", FROM_AMD), ("step", [1; 8]), ("rotate", [2; 8])] {
            assert_eq!(host.results_of_kernel(&Kernel::create(&program, name).unwrap()), expected);
        }
    });
    outcome.assert_summary([1, 3, 0]);
    assert_eq!(outcome.with_code("out-of-bounds")[0]["line"], 3);
}

#[test]
fn what_cannot_be_checked_runs_as_it_is() {
    let outcome = in_turn(|| assert_eq!(results("opaque"), [1; 8]));
    outcome.assert_summary([0, 0, 1]);
    assert_has(&outcome.stderr, "a function of the compiler's own, at <source>:74");
}

#[test]
fn a_check_that_is_left_out_is_named() {
    let outcome = in_turn(|| assert_eq!(results("jumping_back"), [2; 8]));
    outcome.assert_summary([0, 1, 0]);
    assert_has(&outcome.stderr, "checked in part: divergent barriers are not looked for");
}

#[test]
fn what_a_lock_or_a_ticket_guards_is_no_fault() {
    let outcome = in_turn(|| assert_eq!((results("locked")[1], results("ticketed")[6]), (7, 10)));
    outcome.assert_summary([0, 2, 0]);
    let doubt = "update at <source>:91 is a race unless the atomic at <source>:90";
    assert_has(&outcome.stderr, doubt);
}

#[test]
fn a_pointer_whose_object_is_not_known_is_named() {
    let outcome = in_turn(|| assert_eq!(results("keeping_many"), [25; 8]));
    outcome.assert_summary([0, 1, 0]);
    assert_has(&outcome.stderr, "cannot tell which object the pointer at <source>:");
}
