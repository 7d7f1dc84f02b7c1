//! Asynchronous copies, and the flags of barriers.

use crate::cases::{COPIES, FENCES};
use crate::harness::assert_has;
use crate::host::Host;
use crate::planted::tells_faulty_from_sound;
use crate::sanitized::ALL;

#[test]
fn copies_are_followed_to_their_waits() {
    // Rusticl 22.3 aborts on flags that are not constant, with or without the checks.
    let fences = if Host::new().is_llvmpipe() { "" } else { FENCES };
    let outcome = tells_faulty_from_sound(ALL, &[COPIES, fences].concat(), "");
    for message in [
        "of argument 3 (`l`) before the wait for a copy to it",
        "of argument 2 (`wide`) before the wait for a copy from it",
        "the kernel ends while this copy is pending",
        "the work-items of a group pass different arguments to this copy",
        "only some work-items of a group reach this copy",
        "only 56 of a group's 64 work-items reach this wait",
    ] {
        assert_has(&outcome.stderr, message);
    }
    let flags =
        "the work-item passes `CLK_GLOBAL_MEM_FENCE`, and its group's first `CLK_LOCAL_MEM_FENCE`";
    assert_eq!(outcome.stderr.contains(flags), !fences.is_empty());
}
