//! `clinic run --check` and `--record`, and the options of a capture.

use std::path::Path;

use tempfile::TempDir;

use crate::harness::{assert_has, clinic, findings, folder};
use crate::host::Host;

const COMMON: &str = "// What every program begins with.\ntypedef REAL real;\n";
const FRAGMENT: &str = "#include \"one.h\"\nkernel void k(global uint *out) { real r = ONE; out[get_global_id(0)] = r; }\n";

fn project() -> TempDir {
    folder(&[
        ("clinic.toml", ""),
        ("src/common.cl", COMMON),
        ("src/fragment.cl", FRAGMENT),
        ("include/one.h", "#define ONE 1\n"),
    ])
}

fn build_from_fragments() {
    let source = format!(
        "#define REAL float\n{COMMON}{FRAGMENT}#if LEVEL > 1 && defined(__APPLE__)\n#error too high\n#endif\n"
    );
    Host::new().results(&source, "-I include -D LEVEL=2");
}

#[test]
fn each_build_is_checked_for_the_targets() {
    let files = project();
    let told = clinic(&["run", "--check", "--target", "apple,amd"])
        .in_folder(&files)
        .application(build_from_fragments);
    assert_has(&told, "#error too high");
    assert_has(&told, "targets: apple\n");
    assert_has(&told, "checked 1 program: 1 error, 0 warnings");
}

#[test]
fn a_recording_is_checked_elsewhere_with_the_files_as_they_are_now() {
    let files = project();
    let told =
        clinic(&["run", "--record", "built"]).in_folder(&files).application(build_from_fragments);
    assert_has(&told, "recorded 1 program in built");
    let moved = TempDir::new().unwrap();
    let root = moved.path().join("checkout");
    std::fs::rename(files.path(), &root).unwrap();
    assert_eq!(findings(&root, &["."]), [""; 0]);
    let found = findings(&root, &["built", "--target", "apple"]);
    assert!(
        matches!(&found[..], [only] if only.starts_with("built/k-") && only.ends_with(".cl:7:1 error error-directive")),
        "{found:?}"
    );

    std::fs::write(
        root.join("src/fragment.cl"),
        format!("\n{}", FRAGMENT.replace("= r;", "= r % 2.0f;")),
    )
    .unwrap();
    for path in ["built", "src/fragment.cl"] {
        let found = findings(&root, &[path]);
        assert!(
            matches!(&found[..], [only] if only.starts_with("src/fragment.cl:3:")),
            "{found:?}"
        );
    }
}

#[test]
fn a_recording_of_a_later_format_is_refused() {
    let files = folder(&[("k.cl", ""), ("k.cl.toml", "version = 2\nlength = 0\n")]);
    assert_has(
        &clinic(&["check", "k.cl"]).in_folder(&files).outcome().stderr,
        "it has format version 2",
    );
}

#[test]
fn a_captures_options_are_used() {
    let files = project();
    clinic(&["run", "--capture", "launches"]).in_folder(&files).application(build_from_fragments);
    let capture = Path::new("launches").display().to_string();
    assert_eq!(findings(&files, &[&capture]), [""; 0]);
    assert_eq!(findings(&files, &[&capture, "--target", "apple"]).len(), 1);
}
