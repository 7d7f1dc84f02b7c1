//! `clinic compare` on tables whose records come in any order, with no flag that says so.

use serde_json::json;
use tempfile::TempDir;

use crate::compare::only;
use crate::harness::{Outcome, assert_has, clinic, folder};
use crate::host::device_choice;
use crate::launch::objects;

/// The table starts with stale bytes.
const LAUNCH: &str = r#"version = 1
source = "k.cl"
global = 4096
local = 8
[defines]
WAY = 0
[arguments]
in = { count = 4096, seed = 1 }
table = { count = "512 * 32 * 32", seed = 2 }
filled = { count = 512 }
keys = { count = 4096 }
values = { count = 4096 }
count = { count = 1 }
"#;

fn place() -> TempDir {
    folder(&[("k.cl", include_str!("tables.cl")), ("k.toml", LAUNCH)])
}

fn compare(place: &TempDir, arguments: &[&str]) -> Outcome {
    let common = ["compare", "--device", &device_choice(), "--format=json", "--time=0"];
    clinic(&[&common, arguments].concat()).in_folder(place).outcome()
}

#[test]
fn a_capture_of_a_reused_table_agrees_with_itself() {
    let place = place();
    let clinic_itself = crate::harness::binary().display().to_string();
    let capture = [
        "run",
        "--capture=taken",
        "--",
        &clinic_itself,
        "launch",
        "k.toml",
        "--device",
        &device_choice(),
    ];
    assert_eq!(clinic(&capture).in_folder(&place).outcome().status, Some(0));
    let outcome = compare(&place, &["taken/0001-fill.toml"]);
    assert_eq!(outcome.status, Some(0), "{outcome:#?}");
    assert_eq!(objects(&outcome.stdout, "results-agree").len(), 5);
    for table in objects(&outcome.stdout, "table").iter().filter(|it| it["buffer"] == "table") {
        assert_eq!([&table["record"], &table["has_stale_bytes"]], [&json!(32), &json!(true)]);
    }
}

#[test]
fn another_order_is_accepted_even_on_a_single_core() {
    let (place, device) = (place(), device_choice());
    let arguments = ["compare", "k.toml", "-DWAY=5", "--device", &device, "--time=0"];
    let outcome = clinic(&arguments).env("POCL_MAX_PTHREAD_COUNT", "1").in_folder(&place).outcome();
    assert_eq!(outcome.status, Some(0), "{outcome:#?}");
    assert_has(&outcome.stdout, "--ignore-order=table --record 32 --within 1024");
}

#[test]
fn swapped_words_are_named_with_their_line() {
    let found = only(&compare(&place(), &["k.toml", "-DWAY=1"]), 1, "results-differ");
    assert_eq!((&found["buffer"], &found["line"]), (&json!("table"), &json!(12)));
    assert_has(&found["notes"].to_string(), "B has swapped");
}

#[test]
fn ignoring_the_order_hides_no_other_row_no_further_word_and_no_other_key() {
    let place = place();
    for (way, buffer) in [("-DWAY=2", "table"), ("-DWAY=3", "table"), ("-DWAY=4", "values")] {
        let found = only(&compare(&place, &["k.toml", way]), 1, "results-differ");
        assert_has(found["buffer"].as_str().unwrap(), buffer);
    }
}

#[test]
fn the_same_values_in_wrong_places_do_not_agree() {
    let launch = r#"version = 1
source = "k.cl"
global = 1024
local = 8
[defines]
WRONG = 0
[arguments]
in = { count = 1024, seed = 1 }
out = { count = 4096, seed = 2 }
other = { count = 3000, seed = 3 }
count = { count = 32, fill = 0 }
"#;
    for (mistake, status, told) in [
        ("SHIFTED", 1, "results-differ"),
        ("TORN", 1, "out+other"),
        ("SWAPPED", 1, "B has swapped"),
        ("UNSORTED", 2, "buckets may end"),
        ("MISDIRECTED", 1, "A disagrees with itself"),
    ] {
        let source = format!("#define {mistake}\n{}", include_str!("misplaced.cl"));
        let place = folder(&[("k.cl", source.as_str()), ("k.toml", launch)]);
        let outcome = compare(&place, &["k.toml", "-DWRONG=1", "--runs=2"]);
        assert_eq!(outcome.status, Some(status), "{mistake}: {outcome:#?}");
        assert_has(&outcome.stdout, told);
    }
}

#[test]
fn the_page_shows_the_lines_whose_traffic_changed() {
    let (examples, place) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/examples/hash-table"), place());
    let [launch, wide] = ["store.toml", "wide.cl"].map(|name| format!("{examples}/{name}"));
    let outcome = compare(&place, &[&launch, &wide, "--report=page.html"]);
    let traffic = only(&outcome, 0, "traffic");
    // Eight stores of a word become two of four words, and each touches one sector of each slot.
    let [before, after] =
        ["baseline", "other"].map(|version| traffic[version]["sectors"].as_f64().unwrap());
    assert!(((before - after) / 131_072.0 - 6.0).abs() < 0.1, "{traffic}");
    assert!(objects(&outcome.stdout, "line-traffic").iter().any(|it| it["version"] == "B"));
    assert_has(&std::fs::read_to_string(place.path().join("page.html")).unwrap(), "wide[1] = ");
}
