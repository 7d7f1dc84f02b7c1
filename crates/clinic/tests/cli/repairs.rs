//! Which programs get AMD's functions, and what the user is told when nothing helps.

use crate::harness::{application, assert_has, clinic, folder, headlines};
use crate::host::{FROM_AMD, Host, NEEDS_AMD};

const SUPPLIED: &str = "note[amd-media-ops]: Clinic supplied `amd_bfe`, which this device lacks";

fn kernel(value: &str) -> String {
    format!("kernel void k(global uint *out) {{ uint i = get_global_id(0); out[i] = {value}; }}")
}

#[test]
fn a_missing_function_is_supplied_and_announced() {
    let told = application(|| assert_eq!(Host::new().results(NEEDS_AMD, ""), FROM_AMD));
    assert_eq!(headlines(&told), [SUPPLIED]);
}

#[test]
fn a_program_that_builds_is_left_alone() {
    let told =
        application(|| assert_eq!(Host::new().results(&kernel("i / 2"), "-D amd_bfe=1"), FROM_AMD));
    assert_eq!(headlines(&told), [""; 0]);
}

#[test]
fn own_fallbacks_are_kept() {
    let fallbacks = "#ifndef cl_amd_media_ops2\n#define amd_max3(a, b, c) 100\nuint amd_bfm(uint a, uint b) { return 20; }\n#endif\n";
    let source =
        fallbacks.to_owned() + &kernel("amd_max3(i, i, i) + amd_bfm(i, i) + amd_bfe(i, 1u, 2u)");
    let told = application(|| {
        assert_eq!(Host::new().results(&source, ""), FROM_AMD.map(|field| field + 120))
    });
    assert_has(&told, SUPPLIED);
}

#[test]
fn a_supplied_function_is_no_macro() {
    let tests = "#ifdef amd_bfe\n#error a macro\n#endif\n#undef amd_bfe\n#define amd_bfe(a, b, c) amd_bfe((uint)(a), b##u, c##u)\n";
    let source = tests.to_owned() + &kernel("amd_bfe((ulong)i, 1, 2)");
    let told = application(|| assert_eq!(Host::new().results(&source, ""), FROM_AMD));
    assert_eq!(headlines(&told), [SUPPLIED]);
}

#[test]
fn branches_on_the_compilers_own_macros_are_followed() {
    let told = application(|| {
        let source = "#if defined(__clang__) && __clang_major__ >= 3\n#define FIELD(i) amd_bfe(i, 1u, 2u)\n#else\n#error unknown compiler\n#endif\n";
        assert_eq!(Host::new().results(&format!("{source}{}", kernel("FIELD(i)")), ""), FROM_AMD);
    });
    assert_eq!(headlines(&told), [SUPPLIED]);
}

#[test]
fn the_programs_options_do_not_break_the_supplied_functions() {
    application(|| {
        let host = Host::new();
        let wide = kernel("amd_bfe((uint16)(i), 1u, 2u).s9");
        for options in [
            "-Werror",
            "-cl-std=CL1.1",
            "-cl-std=CL3.0",
            "-cl-opt-disable",
            "-D a=1 -D width=2 -D lo=3 -D result=4",
            "-D cl_amd_media_ops2",
        ] {
            assert_eq!(host.results(&wide, options), FROM_AMD, "{options}");
        }
        assert_eq!(host.results(&kernel("amd_bfe(i, 1u, width)"), "-D width=2u"), FROM_AMD);
    });
}

#[test]
fn text_as_people_save_it_is_repaired() {
    application(|| {
        let source = format!(
            "\u{feff}// caf\u{e9}\r\n#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable\r\n{}",
            kernel("amd_bfe(i, 1u, 2u) + __LINE__")
        );
        assert_eq!(Host::new().results(&source, "-Werror"), FROM_AMD.map(|field| field + 3));
    });
}

#[test]
fn headers_are_repaired_without_touching_them() {
    const FIELD: &str = "#pragma once\n#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable\n#include \"width.h\"\n\
        uint field(uint i) { return amd_bfe(i, 1u, WIDTH) + __LINE__; }";
    let headers = folder(&[("lib/field.h", FIELD), ("lib/width.h", "#define WIDTH 2u")]);
    clinic(&["run"]).in_folder(&headers).application(|| {
        let source = format!(
            "#include \"field.h\"\n#include \"field.h\"\n{}",
            kernel("field(i) + 10 * __LINE__")
        );
        assert_eq!(
            Host::new().results(&source, "-I lib -Werror"),
            FROM_AMD.map(|field| field + 34)
        );
    });
    assert_eq!(std::fs::read_to_string(headers.path().join("lib/field.h")).unwrap(), FIELD);
}

#[test]
fn a_failure_without_a_repair_is_explained() {
    let told = application(|| {
        assert_eq!(
            Host::new().try_build(&kernel("amd_bfe(i, 1u, 2u) * WEIGHTS[i]"), "").err(),
            Some(-11)
        )
    });
    let headlines = headlines(&told);
    assert_has(headlines[0], "error[build-failed]: the program does not build for");
    assert_eq!(headlines[1..], ["error[undeclared]: `WEIGHTS` is not declared"]);
    assert_has(&told, "<source>:1:");
}

#[test]
fn a_failure_that_only_the_driver_sees_is_quoted() {
    let told = application(|| {
        let source =
            "kernel void k(global uint *out) {\n__asm__(\"\" : \"=?\"(out[0]) : \"v\"(out[1])); }";
        assert_eq!(Host::new().try_build(source, "").err(), Some(-11));
    });
    assert_has(headlines(&told)[1], "error[driver]: ");
    assert_has(&told, "<source>:2:");
}

#[test]
fn a_refused_option_is_named() {
    let told =
        application(|| assert!(Host::new().try_build(&kernel("i"), "-cl-mad-enabled").is_err()));
    assert_has(&told, "`-cl-mad-enabled` is not a standard build option");
}

#[test]
fn a_panic_leaves_the_application_with_the_drivers_result() {
    let told = clinic(&["run"]).env("CLINIC_INJECT_PANIC", "1").application(|| {
        let host = Host::new();
        assert_eq!(host.try_build(NEEDS_AMD, "").err(), Some(-11));
        assert_eq!(host.results(&kernel("i / 2"), "-D TILE=16,8"), FROM_AMD);
    });
    assert_eq!(
        headlines(&told),
        ["warning[internal-error]: Clinic failed, so the program gets the driver's own result"; 2]
    );
}

#[test]
fn deep_nesting_is_examined_on_a_small_stack() {
    let told = application(|| {
        let source = format!("#if {}1{}\n#endif\n{NEEDS_AMD}", "(".repeat(200), ")".repeat(200));
        let build = move || assert_eq!(Host::new().results(&source, ""), FROM_AMD);
        std::thread::Builder::new().stack_size(512 << 10).spawn(build).unwrap().join().unwrap();
    });
    assert_eq!(headlines(&told), [SUPPLIED]);
}
