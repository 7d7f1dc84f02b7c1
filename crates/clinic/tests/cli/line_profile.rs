//! `--profile=lines`: the counts, the advice and the page.

use std::path::Path;

use clinic_runtime::Kind;
use opencl3::event::{CL_COMPLETE, set_user_event_status};
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Outcome, assert_has, clinic, folder};
use crate::host::device_choice;
use crate::launch::{context, objects};
use crate::watched::{COUNT, Watched};

const COUNTED: &str = include_str!("line_profile.cl");
const COUNTED_LAUNCH: &str = r#"version = 1
source = "k.cl"
global = 256
local = 64
[arguments]
in = { count = 4096, seed = 1 }
out = { count = 256 }
particles = { count = 256 }
packets = { count = 256 }
counters = { count = 2, expect = [96, 96] }
"#;

fn launch(place: impl AsRef<Path>, arguments: &[&str]) -> Outcome {
    let device = device_choice();
    let outcome =
        clinic(&[&["launch", "--device", &device], arguments].concat()).in_folder(&place).outcome();
    assert_eq!(outcome.status, Some(0), "{outcome:#?}");
    outcome
}

fn profile(place: impl AsRef<Path>, arguments: &[&str]) -> String {
    let outcome = launch(place, &[&["--profile=lines", "--format=json"], arguments].concat());
    assert!(!outcome.stderr.contains("not-profiled"), "{}", outcome.stderr);
    outcome.stdout
}

fn of_line(printed: &str, line: usize) -> Value {
    let found = objects(printed, "line-profile").into_iter().find(|it| it["line"] == line);
    found.unwrap_or_else(|| panic!("line {line} has no counts:\n{printed}"))
}

/// A kernel of `in` and `out`, whose body begins on line 2.
fn kernel(body: &str, global: usize, local: usize) -> TempDir {
    let source = format!(
        "kernel void k(global const float *in, global float *out) {{ int id = get_global_id(0);\n{body}\n}}\n"
    );
    let arguments = format!("in = {{ count = {global}, seed = 1 }}\nout = {{ count = {global} }}");
    let launch = format!(
        "version = 1\nsource = \"k.cl\"\nglobal = {global}\nlocal = {local}\n[arguments]\n{arguments}\n"
    );
    folder(&[("k.cl", source), ("k.toml", launch)])
}

#[test]
fn a_small_launch_is_counted_exactly_and_keeps_its_results() {
    let printed = profile(folder(&[("k.cl", COUNTED), ("k.toml", COUNTED_LAUNCH)]), &["k.toml"]);
    assert_eq!(objects(&printed, "kernel-profile")[0]["is_exact"], true);
    let marked = COUNTED
        .lines()
        .zip(1..)
        .filter_map(|(text, line)| Some((line, text.split_once(" // ")?.1)));
    for (line, (name, count)) in marked.flat_map(|(line, counts)| {
        counts.split(' ').filter_map(move |it| Some((line, it.split_once('=')?)))
    }) {
        assert_eq!(
            of_line(&printed, line)[name].as_f64(),
            count.parse().ok(),
            "{name} of line {line}"
        );
    }
}

#[test]
fn a_target_gives_its_width() {
    let printed = profile(kernel("out[id] = in[id];", 256, 128), &["k.toml", "--target", "amd"]);
    let line = of_line(&printed, 2);
    assert_eq!([&line["requests"], &line["sectors"]], [8, 64]);
}

#[test]
fn a_sample_is_scaled_to_its_launch() {
    let body = "float sum = 0;\nfor (int i = 0; i < 40; i++) sum += in[id];\nif (id == 0) sum = in[1];\nout[id] = sum;";
    let (items, warps) = (64 * 5001, 2 * 5001);
    let printed = profile(kernel(body, items, 64), &["k.toml"]);
    assert_eq!(objects(&printed, "kernel-profile")[0]["is_exact"], false);
    assert_eq!(
        [3, 4, 5].map(|line| of_line(&printed, line)["requests"].clone()),
        [40 * warps, 1, warps]
    );
}

#[test]
fn tiny_groups_do_not_hide_the_other_causes() {
    let body = "for (int i = 0; i < 4; i++) out[id] += pow(in[id * 64 % 16384], 2.0f);";
    let printed = profile(kernel(body, 16384, 1), &["k.toml"]);
    let causes =
        Vec::from_iter(objects(&printed, "advice").into_iter().map(|it| it["cause"].clone()));
    assert_eq!(causes[0], "small-groups");
    assert!(causes.contains(&"strided-access".into()), "{causes:?}");
}

#[test]
fn the_first_advice_names_the_one_way_in_which_a_kernel_is_slow() {
    let slow = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/slow");
    let context = context();
    let names =
        std::fs::read_dir(slow).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut causes =
        Vec::from_iter(names.filter_map(|it| it.strip_suffix(".toml").map(str::to_owned)));
    // Rusticl has no doubles, and too little local memory to run the kernel that wastes it.
    causes.retain(|cause| match cause.as_str() {
        "doubles" => context.device().has_extension("cl_khr_fp64"),
        "occupancy" => context.device().limits.local_memory > 32 << 10,
        _ => true,
    });
    let files = Vec::from_iter(causes.iter().map(|cause| format!("{cause}.toml")));
    // A CPU is spared the full size, which a GPU needs to have enough groups.
    let size = (context.device().kind != Kind::Gpu).then_some("-DN=262144");
    let printed = profile(slow, &Vec::from_iter(files.iter().map(String::as_str).chain(size)));
    let first = objects(&printed, "advice")
        .into_iter()
        .filter(|it| it["rank"] == 1 && it["kernel"].is_string());
    let mut named = Vec::from_iter(first.map(|it| {
        let cause = it["cause"].as_str().unwrap().to_owned();
        assert!(it["file"].as_str().is_none_or(|file| file.contains(&cause)), "{it}");
        cause
    }));
    causes.sort();
    named.sort();
    assert_eq!(named, causes);
}

#[test]
fn the_page_keeps_text_as_text_and_replaces_only_a_page() {
    let place = kernel("out[id] = 2 * in[id]; // </td><script>alert(1)</script>", 256, 64);
    let told = launch(&place, &["k.toml", "--report", "page.html"]).stdout;
    assert_has(&told, "k.cl:2");
    let page = std::fs::read_to_string(place.path().join("page.html")).unwrap();
    ["&#60;script&#62;alert(1)", "Roofline", "Timeline"]
        .iter()
        .for_each(|part| assert_has(&page, part));
    assert!(!page.contains("<script"));
    let refused = clinic(&["launch", "k.toml", "--report", "k.toml"]).in_folder(&place).outcome();
    assert_eq!(refused.status, Some(2));
    assert_has(&std::fs::read_to_string(place.path().join("k.toml")).unwrap(), "version = 1");
}

#[test]
fn a_kernel_prints_once() {
    let place = kernel("if (id == 0) printf(\"hello %d\\n\", id);\nout[id] = in[id];", 64, 64);
    assert_eq!(profile(place, &["k.toml"]).matches("hello 0").count(), 1);
}

#[test]
fn many_launches_add_up_and_each_writes_once() {
    let told = clinic(&["run", "--profile=lines", "--format=json"]).application(|| {
        let app = Watched::new(0);
        let [sum, step] = [0, 1].map(|start| app.buffer(start, 0));
        (0..300).for_each(|_| drop(app.add([&sum, &step, &sum])));
        let added = (0..COUNT as u32 / 2).map(|index| index + 300 * (index + 1));
        assert_eq!(app.read(&sum)[..COUNT / 2], Vec::from_iter(added));
    });
    let kernel = &objects(&told, "kernel-profile")[0];
    assert_eq!(kernel["launches"], 300);
    let lanes = objects(&told, "line-profile")
        .into_iter()
        .map(|it| it["executions"].as_f64().unwrap() * it["active_lanes"].as_f64().unwrap());
    assert_eq!(lanes.fold(0.0, f64::max).round() as usize, 300 * COUNT / 2);
}

#[test]
fn a_launch_behind_a_user_event_runs_uncounted_and_that_is_said() {
    let told = clinic(&["run", "--profile=lines"]).application(|| {
        let app = Watched::new(0);
        let (data, gate) = (app.buffer(1, 0), app.gate());
        let launched = app.mix_up(&data, 1, &[&gate]);
        set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        launched.wait().unwrap();
    });
    assert_has(&told, "the lines of `mix_up` are not counted: its inputs are not ready");
}
