//! `compare` and `tune` claim no agreement without evidence, and still claim it with some.

use tempfile::TempDir;

use crate::harness::{Outcome, assert_has, clinic, folder};
use crate::host::device_choice;
use crate::launch::{context, objects};

const SEEDED: &str = "in = { count = 8, seed = 1 }\nout = { count = 8 }";

/// `a.cl` and `b.cl` have these bodies after `lead`, with `i` for the work-item.
fn versions(lead: &str, parameters: &str, bodies: [&str; 2], arguments: &str) -> TempDir {
    let [a, b] = bodies.map(|body| {
        format!("{lead}\nkernel void k({parameters}) {{ size_t i = get_global_id(0); {body} }}")
    });
    let launch =
        format!("version = 1\nsource = 'a.cl'\nkernel = 'k'\nglobal = 8\n[arguments]\n{arguments}");
    folder(&[("a.cl", a), ("b.cl", b), ("k.toml", launch)])
}

fn of_floats(lead: &str, bodies: [&str; 2], arguments: &str) -> TempDir {
    versions(lead, "global float *in, global float *out", bodies, arguments)
}

fn run(place: &TempDir, command: &[&str], more: &[&str]) -> Outcome {
    let device = device_choice();
    let arguments = [command, &["k.toml", "--format=json", "--device", &device], more].concat();
    clinic(&arguments).in_folder(place).env("CLINIC_TUNED", "store").outcome()
}

#[track_caller]
fn assert_compared(place: &TempDir, more: &[&str], status: i32, said: &str) {
    let outcome = run(place, &["compare", "--time=0", "--runs=1"], more);
    assert_eq!(outcome.status, Some(status), "{outcome:#?}");
    assert_has(&outcome.stdout, said);
    assert!(status != 2 || objects(&outcome.stdout, "results-agree").is_empty(), "{outcome:#?}");
}

#[track_caller]
fn assert_not_tuned(place: &TempDir, axis: &str, said: &str) {
    let outcome = run(place, &["tune", "--journal=journal"], &["--vary", axis]);
    assert_eq!(outcome.status, Some(2), "{outcome:#?}");
    assert_has(&objects(&outcome.stdout, "weak-evidence")[0].to_string(), said);
    assert!(!place.path().join("store").exists());
}

#[test]
fn results_that_any_kernel_could_give_prove_nothing() {
    let lead = "#ifndef N\n#define N 2\n#endif";
    for (body, arguments, said) in [
        ("out[i] = i ? N * log(in[i] - 2) : 0;", SEEDED, "are NaN"),
        ("if (in[i] > N) out[i] = 1;", SEEDED, "leaves its outputs as they were"),
        ("out[i] = 1 + N * in[i];", "in = { count = 8 }\nout = { count = 8 }", "`in` is all zeros"),
    ] {
        let place = of_floats(lead, [body; 2], arguments);
        assert_compared(&place, &[], 2, said);
        assert_not_tuned(&place, "N=2,3", said);
    }
}

#[test]
fn zeros_beside_other_inputs_count_only_if_the_file_asks_for_them() {
    let with = |out| {
        of_floats(
            "",
            ["in[i] = 2 * in[i] + out[i];"; 2],
            &format!("in = {{ count = 8, seed = 1 }}\nout = {out}"),
        )
    };
    assert_compared(&with("{ count = 8 }"), &[], 2, "`out` is all zeros");
    assert_compared(&with("{ count = 8, fill = 0 }"), &[], 0, "`in` is identical");
}

#[test]
fn an_output_that_starts_as_zeros_hides_nothing() {
    let store = "out[i] = i % 2 * in[i];";
    let cleared = "in = { count = 8, seed = 1 }\nout = { count = 8, fill = 0 }";
    for other in ["out[i] += i % 2 * in[i];", "if (i % 2) out[i] = in[i];"] {
        for bodies in [[store, other], [other, store]] {
            assert_compared(&of_floats("", bodies, SEEDED), &["b.cl"], 2, "`out` starts as zeros");
        }
        assert_compared(&of_floats("", [store, other], cleared), &["b.cl"], 0, "is identical");
    }
    let clears_first = "out[i] = 0; out[i] += i % 2 * in[i];";
    assert_compared(&of_floats("", [store, clears_first], SEEDED), &["b.cl"], 0, "is identical");

    for body in [
        "if (N == 1 || i % 2) out[i] = i % 2 * in[i];",
        "\n#if N == 1\nout[i] += in[i];\n#else\nout[i] = in[i];\n#endif\n",
    ] {
        let place = of_floats("#ifndef N\n#define N 1\n#endif", [body; 2], SEEDED);
        let tuned = run(&place, &["tune", "--journal=journal"], &["--vary", "N=1,2"]);
        assert_has(&tuned.stdout, "`out` starts as zeros");
    }
}

#[test]
fn doubles_are_held_to_their_own_precision() {
    let lead = "typedef struct { float rough; double fine; } Both;";
    let bodies = ["in[i] / 3, in[i] / 3.0", "in[i] / 3, (float)(in[i] / 3.0)"]
        .map(|it| format!("out[i] = (Both){{{it}}};"));
    let place = versions(
        lead,
        "global const float *in, global Both *out",
        [&bodies[0], &bodies[1]],
        SEEDED,
    );
    match context().device().has_extension("cl_khr_fp64") {
        true => assert_compared(&place, &["b.cl"], 1, "].fine is"),
        false => assert_compared(&place, &["b.cl"], 2, "\"severity\":\"error\""),
    }
}

#[test]
fn a_macro_must_change_the_code_that_runs() {
    let lead = "#define GAIN 2\n#ifndef BIAS\n#define BIAS 1\n#endif\n\
                #ifdef TILE\nkernel void other(global int *out) { *out = TILE; }\n#endif\n\
                #ifdef FAST\n#define sqrt native_sqrt\n#endif";
    let place = of_floats(lead, ["out[i] = GAIN * sqrt(in[i]) + BIAS;"; 2], SEEDED);
    assert_compared(&place, &["-DGAIN=3"], 2, "the source defines it anew");
    assert_compared(&place, &["--options=-DGAINN=3 -cl-mad-enable"], 2, "neither the source nor");
    assert_compared(&place, &["-DTILE=4"], 2, "the same either way");
    assert_compared(&place, &["-DBIAS=1"], 0, "`out` is identical");
    assert_not_tuned(&place, "GAIN=3,4", "the source defines it anew");
    assert_not_tuned(&place, "FAST=0,1", "the same either way");
}

#[test]
fn an_input_must_stay_as_it_is() {
    let bodies = ["out[i] = in[i];", "out[i] = in[i]; ((global float *)in)[i] *= 1.000001f;"];
    let place = versions("", "global const float *in, global float *out", bodies, SEEDED);
    assert_compared(&place, &["b.cl"], 1, "B overwrites its input");
    assert_compared(&place, &["b.cl", "--ignore=in"], 0, "`out` is identical");
    assert_compared(&of_floats("", bodies, SEEDED), &["b.cl"], 1, "B overwrites its input");
}

#[test]
fn padding_is_data_where_a_kernel_can_write_to_it() {
    let lanes = [
        "out[i].x = in[i]; out[i].y = 0; out[i].z = 0;",
        "vstore4((float4)(in[i], 0, 0, 7), i, (global float *)out);",
    ];
    let place = versions("", "global const float *in, global float3 *out", lanes, SEEDED);
    assert_compared(&place, &["b.cl"], 1, "out[0].w is 7.0");
    assert_compared(&place, &["b.cl", "--ignore-padding"], 0, "results-agree");

    let lead =
        "typedef struct { char tag; float value; } Tagged;\n#ifndef MARK\n#define MARK 1\n#endif";
    let body = "out[i].value = in[i]; (&out[i].tag)[2] = MARK;";
    let place = versions(lead, "global const float *in, global Tagged *out", [body; 2], SEEDED);
    assert_compared(&place, &["-DMARK=2"], 1, "out[0].<padding at 1>[1] is 2, not 1");
    let tuned = run(&place, &["tune", "--journal=journal", "--budget=1h"], &["--vary", "MARK=2"]);
    assert_eq!(objects(&tuned.stdout, "candidate")[0]["fault"], "wrong", "{tuned:#?}");
}

#[test]
fn nor_do_results_that_hide_behind_others() {
    let zeros = "in = { count = 8 }\nout = { count = 8 }";
    let row = "global float *row(global float *p) { return p; }";
    let bytes = "in = { count = 8, seed = 1 }\nout = { count = 32 }";
    for (lead, out, body, arguments, said) in [
        (row, "float", "out[i] = 1 + sin(row(in)[i]);", zeros, "`in` is all zeros"),
        ("", "float2", "out[i] = (float2)(in[i], log(in[i] - 2));", SEEDED, "one member of `out`"),
        ("", "float", "out[i] = i ? exp(in[i] + 200) : 1;", SEEDED, "NaN or infinite"),
        ("", "uchar", "((global float *)out)[i] = log(in[i] - 2);", bytes, "are NaN"),
    ] {
        let parameters = format!("global float *in, global {out} *out");
        assert_compared(&versions(lead, &parameters, [body; 2], arguments), &[], 2, said);
    }
    let unused =
        "constant float unused = GAIN;\nkernel void other(global float *o) { *o = unused; }";
    let place =
        of_floats(unused, ["out[i] = in[i];"; 2], &format!("{SEEDED}\n[defines]\nGAIN = 2"));
    assert_compared(&place, &["-DGAIN=3"], 2, "GAIN");
}

#[test]
fn each_version_has_its_own_headers() {
    let place =
        of_floats("#define H \"gain.h\"\n#include H", ["out[i] = GAIN * in[i];"; 2], SEEDED);
    let at = |name: &str| place.path().join(name);
    std::fs::create_dir(at("new")).unwrap();
    std::fs::rename(at("b.cl"), at("new/b.cl")).unwrap();
    std::fs::write(at("gain.h"), "#define GAIN 2").unwrap();
    std::fs::write(at("new/gain.h"), "#define GAIN 3").unwrap();
    assert_compared(&place, &["new/b.cl"], 1, "results-differ");
}

#[test]
fn a_signature_is_the_one_that_the_compiler_sees() {
    let lead = "#include <stdint.h>\n#ifdef __clang_major__\ntypedef uint64_t word;\n#else\ntypedef uchar word;\n#endif";
    let arguments = "out = { count = 8, expect = 0x100000000 }";
    let place = versions(lead, "global word *out", ["out[i] = 1UL << 32;"; 2], arguments);
    let outcome = run(&place, &["launch"], &[]);
    assert_eq!(outcome.status, Some(0), "{outcome:#?}");
}

#[test]
fn no_result_replaces_what_another_file_expects() {
    let place = of_floats(
        "",
        ["out[i] = 1;"; 2],
        "in = { count = 8 }\nout = { count = 8, save = 'kept.raw' }",
    );
    let at = |name: &str| place.path().join(name);
    let saving = std::fs::read_to_string(at("k.toml")).unwrap();
    std::fs::write(at("other.toml"), saving.replace("save", "expect")).unwrap();
    std::fs::write(at("kept.raw"), [7; 32]).unwrap();
    assert_has(
        &run(&place, &["launch"], &["other.toml"]).stdout,
        "other.toml reads its expected output from that file",
    );
    assert_eq!(std::fs::read(at("kept.raw")).unwrap(), [7; 32]);
}
