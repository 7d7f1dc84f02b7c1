//! What `clinic run` says about a program's calls, on a real driver.

mod conditions;
#[allow(dead_code)]
#[path = "../cli/harness.rs"]
mod harness;
mod programs;
