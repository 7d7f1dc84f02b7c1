//! Tests of `clinic run --sanitize`, on a real driver.
//!
//! `CLINIC_TEST_DEVICE` chooses the device as `--device` does, and `CLINIC_TEST_BINARY` another `clinic`.

#[allow(dead_code)]
#[path = "../cli/harness.rs"]
mod harness;
#[allow(dead_code)]
#[path = "../cli/host.rs"]
mod host;
#[path = "../../../clinic-lab/src/stress/threads.rs"]
mod threads;

mod application;
mod branches;
mod cases;
mod copies;
mod endings;
mod extensions;
mod hosts;
mod lock_step;
mod numeric;
mod planted;
mod proofs;
mod random_accesses;
mod reports;
mod sanitized;
mod stopping;
mod unwritten;
