//! The checks and the repairs follow the `#if` branches that the driver takes.

use crate::harness::{Outcome, assert_has};
use crate::host::{FROM_AMD, Host};
use crate::sanitized::{MEMORY, run};

#[test]
fn the_checked_kernel_computes_what_the_plain_one_does() {
    let launch = || {
        let taken = Host::new().results(include_str!("cases/branches.cl"), "-cl-finite-math-only");
        println!("taken {:x}", taken[0]);
    };
    let (bare, checked) = (run(&[], launch), run(MEMORY, launch));
    let taken = |outcome: &Outcome| outcome.stdout.split_once("taken ").unwrap().1.to_owned();
    assert_eq!(taken(&checked), taken(&bare));
    checked.assert_summary([0, 1, 0]);
}

#[test]
fn a_repair_is_made_in_the_drivers_branch() {
    let source = "kernel void k(global uint *out) {
        uint i = get_global_id(0);
    #if __has_builtin(__builtin_expect) && __has_extension(c_static_assert)
    #ifdef min
        out[i] = min(amd_bfe(i, 1u, 2u), 9u);
    #else
        out[i] = amd_bitalign(0u, i, 1u);
    #endif
    #else
        out[i] = 0;
    #endif
    }";
    let told = run(&["--format=text"], || assert_eq!(Host::new().results(source, ""), FROM_AMD));
    assert_has(&told.stderr, "note[amd-media-ops]");
}
