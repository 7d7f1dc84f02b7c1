//! Raises each error condition of the specification that the driver checks, and reads Clinic's cause.

use std::collections::HashMap;

use clinic_calls::statuses::STATUSES;
use serde_json::Value;

use crate::harness::{clinic, folder};

const TABLE: &str = include_str!("table.txt");
const SCENE: &str = include_str!("scene.txt");

/// One line of the table, for one of its functions.
struct Condition {
    function: &'static str,
    status: i32,
    description: &'static str,
    /// The changed arguments, and the words of the cause. `None` if the table gives a reason instead.
    test: Option<(&'static str, &'static str)>,
}

/// Each function of the scene, with its arguments.
fn functions() -> impl Iterator<Item = (&'static str, &'static str)> {
    SCENE.lines().filter(|line| line.starts_with("cl")).filter_map(|line| line.split_once('('))
}

fn under(heading: &str) -> Vec<&'static str> {
    let select = |pattern: &str| {
        let fits = |&(name, arguments): &(&str, &str)| match (
            pattern.strip_prefix('.'),
            pattern.strip_suffix('*'),
        ) {
            (Some(parameter), _) => format!(" {arguments}").contains(&format!(" {parameter}=")),
            (_, Some(prefix)) => name.starts_with(prefix),
            _ => name == pattern,
        };
        let selected = Vec::from_iter(functions().filter(fits).map(|(name, _)| name));
        assert!(!selected.is_empty(), "`{pattern}` names no function");
        selected
    };
    let mut names = Vec::new();
    for pattern in heading.split(' ') {
        let selected = select(pattern.trim_start_matches('-'));
        names.retain(|name| !selected.contains(name));
        names.extend(selected.into_iter().filter(|_| !pattern.starts_with('-')));
    }
    names
}

fn conditions() -> Vec<Condition> {
    let (mut conditions, mut names) = (Vec::new(), Vec::new());
    for line in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (name, description, test) = match Vec::from_iter(line.split('|').map(str::trim))[..] {
            [heading] => {
                names = under(heading.trim_matches(['[', ']']));
                continue;
            }
            [name, description, reason] if reason.starts_with("- ") => (name, description, None),
            [name, description, arguments, words] => (name, description, Some((arguments, words))),
            _ => panic!("this line has neither form: {line}"),
        };
        let status =
            STATUSES.iter().find(|it| it.name == Some(&format!("CL_{name}"))).expect(name).value;
        conditions.extend(names.iter().map(|&function| Condition {
            function,
            status,
            description,
            test,
        }));
    }
    conditions
}

/// By the number of each call that returned: its status, and what Clinic said about it. That is `None` if
/// a loader without layers has refused the call before Clinic saw it.
fn outcomes(told: &str) -> HashMap<usize, (i32, Option<String>)> {
    let (mut outcomes, mut said) = (HashMap::new(), None);
    for line in told.lines() {
        if line.starts_with("begin ") {
            said = None;
        } else if let Some((number, status)) =
            line.strip_prefix("end ").and_then(|it| it.split_once(' '))
        {
            outcomes.insert(number.parse().unwrap(), (status.parse().unwrap(), said.take()));
        } else if let Ok(report) = serde_json::from_str::<Value>(line) {
            assert_ne!(report["code"], "internal-error", "{line}");
            let said = said.get_or_insert_default();
            if report["code"] == "failed-call" {
                *said = format!("{} {} {}", report["message"], report["notes"], report["help"]);
            }
        }
    }
    outcomes
}

#[test]
fn the_table_has_every_core_function_and_status() {
    let conditions = conditions();
    for function in &clinic_calls::FUNCTIONS {
        let is_exempt = ["GL", "KHR", "ExtensionFunction", "clSVMFree"]
            .iter()
            .any(|it| function.name.contains(it));
        let is_tested =
            conditions.iter().any(|it| it.function == function.name && it.test.is_some());
        assert!(is_exempt || is_tested, "{}", function.name);
    }
    let missing =
        STATUSES.iter().filter(|status| conditions.iter().all(|it| it.status != status.value));
    // These are the statuses of sharing with OpenGL, of the loader, and of NVIDIA.
    assert_eq!(Vec::from_iter(missing.map(|it| it.value)), [-60, -62, -1000, -1001, -9999]);
}

#[test]
fn each_condition_that_the_driver_raises_gets_its_cause() {
    let conditions = conditions();
    let tests = Vec::from_iter(conditions.iter().filter_map(|it| Some((it, it.test?))));
    let calls = String::from_iter(
        tests.iter().map(|(it, (arguments, _))| format!("{}({arguments})\n", it.function)),
    );
    let files = folder(&[
        ("application.py", include_str!("application.py")),
        ("kernels.cl", include_str!("kernels.cl")),
        ("scene.txt", SCENE),
        ("calls", &calls),
    ]);
    let run = ["run", "--calls", "--format", "json", "--", "python3", "application.py", "calls"];
    let outcome = clinic(&run).in_folder(&files).outcome();
    let end = &outcome.stderr
        [outcome.stderr.floor_char_boundary(outcome.stderr.len().saturating_sub(3000))..];
    assert_eq!(outcome.status, Some(0), "{end}");

    let (outcomes, mut raised, mut unseen, mut missed) =
        (outcomes(&outcome.stderr), 0, 0, Vec::new());
    for (number, (condition, (_, words))) in tests.iter().enumerate() {
        let Condition { function, description, status, .. } = condition;
        let Some((_, said)) = outcomes.get(&number).filter(|(given, _)| given == status) else {
            continue;
        };
        raised += 1;
        match said {
            None => unseen += 1,
            Some(said) if words.split("; ").all(|it| said.contains(it)) => {}
            Some(said) => missed.push(format!("{function}: {description}: {said}")),
        }
    }
    let (listed, tested) = (conditions.len(), tests.len());
    println!(
        "{listed} conditions, {tested} tested, {raised} raised, {unseen} unseen, {} missed",
        missed.len()
    );
    assert!(raised > tested / 2, "only {raised} conditions were raised");
    // A device that is named has a driver and a loader that the table may not have been tried on.
    let is_foreign = std::env::var_os("CLINIC_TEST_DEVICE").is_some();
    let (most_missed, most_unseen) = if is_foreign { (raised / 10, raised / 4) } else { (0, 0) };
    assert!(missed.len() <= most_missed && unseen <= most_unseen, "{unseen} unseen, {missed:#?}");
}
