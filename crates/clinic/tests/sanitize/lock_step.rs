//! An exchange inside a warp is no race, and a program that counts on one still runs right.

use std::collections::BTreeSet;

use crate::cases;
use crate::harness::Outcome;
use crate::host::Host;
use crate::sanitized::{ALL, run};

const SOURCE: &str = include_str!("cases/lock_step.cl");

fn launch(flags: &[&str]) -> Outcome {
    let outcome = run(flags, || cases::launch_all(&Host::new().context, SOURCE, true).unwrap());
    for kernel in ["rotating", "reducing", "refilling", "across_warps"] {
        assert!(outcome.stdout.contains(&format!("kernel {kernel} clean")), "{}", outcome.stdout);
    }
    outcome
}

fn warnings(outcome: &Outcome) -> Vec<String> {
    let all = outcome.with_code("lock-step").into_iter().filter(|it| it["severity"] == "warning");
    all.map(|it| it["message"].as_str().unwrap().split('`').nth(1).unwrap().to_owned()).collect()
}

#[test]
fn an_exchange_inside_a_warp_gets_one_warning_a_kernel() {
    let outcome = launch(&[ALL, &["--emulate", "nvidia"]].concat());
    assert_eq!(warnings(&outcome), ["rotating", "reducing", "refilling"], "{}", outcome.stderr);
    let races = outcome.with_code("race").into_iter();
    let races = races.map(|race| (race["line"].as_u64().unwrap(), "race".to_owned()));
    assert_eq!(BTreeSet::from_iter(races), cases::planted(SOURCE), "{}", outcome.stderr);
}

#[test]
fn without_warps_it_is_a_race_though_it_is_repaired() {
    let outcome = launch(ALL);
    let has_warps = Host::new().has("cl_nv_device_attribute_query");
    let kernels = outcome.with_code("race").into_iter().map(|race| race["kernel"].to_string());
    let counts = (BTreeSet::from_iter(kernels).len(), warnings(&outcome).len());
    assert_eq!(counts, if has_warps { (2, 3) } else { (5, 0) }, "{}", outcome.stderr);
}
