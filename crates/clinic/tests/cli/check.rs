//! `clinic check`: files, options, configuration and output. The findings have their own tests.

use serde_json::Value;

use crate::harness::{Outcome, assert_has, clinic, folder};

const BAD: &str = "kernel void k(global int *out) {\n    *out = missing;\n}\n";
const NEEDS_N: &str = "constant int n = N;";

fn check<B: AsRef<[u8]>>(files: &[(&str, B)], arguments: &[&str]) -> Outcome {
    let sources = folder(files);
    clinic(&[&["check"], arguments].concat()).without_drivers().in_folder(&sources).outcome()
}

/// Each finding as `file:line:column severity code`.
fn findings<B: AsRef<[u8]>>(files: &[(&str, B)], arguments: &[&str]) -> Vec<String> {
    let outcome = check(files, &[arguments, &["--format", "json"]].concat());
    assert_eq!(outcome.stderr, "");
    let summary = |report: Value| {
        format!(
            "{}:{}:{} {} {}",
            report["file"], report["line"], report["column"], report["severity"], report["code"]
        )
    };
    outcome
        .stdout
        .lines()
        .map(|line| summary(serde_json::from_str(line).unwrap()).replace('"', ""))
        .collect()
}

#[test]
fn the_status_tells_errors_from_warnings_and_trouble() {
    let files = [("good.cl", ""), ("warns.cl", "#warning careful"), ("bad.cl", BAD)];
    for (arguments, status) in [
        (&["good.cl", "warns.cl"][..], 0),
        (&["good.cl", "bad.cl"], 1),
        (&["absent.cl", "bad.cl"], 2),
        (&[], 2),
    ] {
        assert_eq!(check(&files, arguments).status, Some(status), "{arguments:?}");
    }
    let outcome = check(&files, &["absent.cl", "bad.cl"]);
    assert_has(&outcome.stderr, "cannot read absent.cl: No such file");
    assert_has(&outcome.stdout, "error[undeclared]: `missing` is not declared\n --> bad.cl:2:12");
}

#[test]
fn options_are_spelt_as_for_a_compiler() {
    let files = [
        (
            "a.cl",
            "#include <b.h>\nconstant char s[] = TEXT; constant int n = B + C + N;\natomic_int counter;",
        ),
        ("my headers/b.h", "#define B 1"),
        ("c.h", "#define C 1"),
    ];
    let spellings: [&[&str]; 2] = [
        &[
            "-DN=1",
            "-D",
            "TEXT=\"two words\"",
            "-I",
            "my headers",
            "-include",
            "c.h",
            "-cl-std=CL2.0",
        ],
        &[
            "--options",
            r#"-D N=1 "-DTEXT=\"two words\"" -I"my headers" -include c.h -cl-std=CL2.0"#,
        ],
    ];
    for options in spellings {
        assert_eq!(findings(&files, &[options, &["a.cl"]].concat()), [""; 0]);
    }
}

#[test]
fn folders_are_searched_and_a_headers_mistake_is_told_once() {
    let include = "#include \"../shared.h\"\n";
    let files = [
        ("k/b.cl", include),
        ("k/a.cl", include),
        ("k/deep/c.cl", BAD),
        ("k/.hidden/d.cl", BAD),
        ("k/notes.txt", BAD),
        ("shared.h", NEEDS_N),
    ];
    assert_eq!(
        findings(&files, &["k", "k/a.cl", "-j", "2"]),
        ["k/../shared.h:1:18 error undeclared", "k/deep/c.cl:2:12 error undeclared"]
    );
    assert_has(&check(&[("k/notes.txt", "")], &["k"]).stderr, "there is no `.cl` file in k");
}

#[test]
fn files_as_people_save_them_give_the_same_findings() {
    let text = format!("// caf\u{e9}\n{BAD}");
    let utf16 = |bytes: fn(u16) -> [u8; 2], mark: &str| {
        format!("{mark}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    for bytes in [
        text.clone().into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        format!("{text}\0").into_bytes(),
        text.trim_end().into(),
        text.chars().map(|character| character as u8).collect(),
        utf16(u16::to_le_bytes, "\u{feff}"),
        utf16(u16::to_be_bytes, "\u{feff}"),
        utf16(u16::to_le_bytes, ""),
    ] {
        assert_eq!(
            findings(&[("my kernels/a b.cl", &bytes)], &["my kernels"]),
            ["my kernels/a b.cl:3:12 error undeclared"],
            "{bytes:?}"
        );
    }
}

#[test]
fn a_configuration_gives_options_and_levels_by_pattern() {
    let config = r#"
        version = 1
        options = "-I include"
        exclude = ["parts"]
        levels = { error-directive = "allow" }

        [[files]]
        match = "n_*.cl"
        options = "-D N=1"

        [[files]]
        match = "src/strict/"
        extensions = ["cl_amd_media_ops2"]
        levels = { error-directive = "error" }
    "#;
    let warns = "#include <empty.h>\n#warning careful\nuint f(void) { return amd_bfm(1u, 2u); }";
    let files = [
        ("clinic.toml", config),
        ("include/empty.h", ""),
        ("src/n_a.cl", NEEDS_N),
        ("src/b.cl", warns),
        ("src/strict/c.cl", warns),
        ("src/parts/d.cl", BAD),
    ];
    assert_eq!(
        findings(&files, &["src"]),
        ["src/b.cl:3:23 error amd-media-ops", "src/strict/c.cl:2:1 error error-directive"]
    );
    assert_eq!(findings(&files, &["src/parts/d.cl"]).len(), 1);
    assert_eq!(
        clinic(&["check", "c.cl"])
            .in_folder(folder(&files).path().join("src/strict"))
            .outcome()
            .stdout
            .matches("error[")
            .count(),
        1
    );
}

#[test]
fn a_bad_configuration_is_explained() {
    for (config, cause) in [
        ("option = \"-w\"", "unknown field `option`"),
        ("levels = { undeclard = \"allow\" }", "did you mean `undeclared`?"),
        ("levels = { missing-include = \"allow\" }", "ends the check of a file"),
        ("version = 2\nnovelty = true", "it has format version 2"),
        ("exclude = [\"[\"]", "error parsing glob"),
        ("options = ", "line 1"),
    ] {
        let outcome = check(&[("clinic.toml", config), ("a.cl", "")], &["a.cl"]);
        assert_eq!(outcome.status, Some(2));
        assert_has(&outcome.stderr, "clinic.toml");
        assert_has(&outcome.stderr, cause);
    }
}

#[test]
fn control_characters_in_the_source_do_not_reach_the_terminal() {
    let outcome =
        check(&[("a.cl", "#error \"\x1b[2J\"\n#include \"\x1b[2J\"")], &["a.cl", "-I\x1b[2J"]);
    assert_eq!(outcome.stdout.matches("error[").count(), 2);
    assert!(!outcome.stdout.contains('\x1b'), "{outcome:?}");
}

#[test]
fn the_shipped_image_kernels_are_clean_on_every_target() {
    let images = concat!(env!("CARGO_MANIFEST_DIR"), "/../clinic-kernels/src/images");
    let outcome = clinic(&["check", "--target", "all", images]).outcome();
    assert_eq!((outcome.status, &*outcome.stdout), (Some(0), ""));
}

#[test]
fn a_shell_is_offered_the_targets() {
    assert_has(&clinic(&["completions", "bash"]).outcome().stdout, "mali mesa pocl all");
}
