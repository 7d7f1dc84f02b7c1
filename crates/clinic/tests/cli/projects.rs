//! Fragments, configurations and `#line`.

use crate::harness::{assert_has, clinic, findings, folder};
use crate::host::device_choice;

#[test]
fn a_fragment_is_checked_inside_the_program_that_includes_it() {
    let files = folder(&[
        (
            "main.cl",
            "typedef uint word;\n#include \"part.cl\"\n#ifdef BIG\n#include \"big.cl\"\n#endif\nkernel void k(global word *a) { *a = twice(SIZE); }",
        ),
        ("part.cl", "word twice(word x) { return 2 * y; }"),
        ("big.cl", "word big(void) { return 1; }"),
        ("host.c", "void f(char *o, int n) { sprintf(o, \"-D SIZE=%d\", n); }"),
    ]);
    assert_eq!(findings(&files, &["part.cl"]), ["part.cl:1:33 error undeclared"]);
    assert_eq!(
        findings(&files, &["."]),
        ["big.cl:1:1 warning not-checked", "part.cl:1:33 error undeclared"]
    );
    // Options that are given are all that there are.
    assert_eq!(findings(&files, &["main.cl", "-D", "y=1"]), ["main.cl:6:44 error undeclared"]);
}

#[test]
fn wrapped_fragments_follow_those_that_declare_their_names() {
    let files = folder(&[
        ("common.opencl", "R\"(\ntypedef float4 real;\n)\""),
        ("level.opencl", "R\"(\nreal scaled(real x) { return 2 * x; }\n)\""),
        ("own.opencl", "R\"(\nkernel void k(global float *a) {\n  *a = scaled(*a);\n}\n)\""),
    ]);
    assert_eq!(findings(&files, &["."]), ["own.opencl:3:8 error type-mismatch"]);
}

#[test]
fn the_settings_name_a_parent() {
    let files = folder(&[
        (
            "clinic.toml",
            "[[files]]\nmatch = 'parts/*'\nparent = ['common.cl', 'parts/a.cl', 'parts/b.cl']\n",
        ),
        ("common.cl", "typedef float4 real;"),
        ("parts/a.cl", "real one(void) { return 1; }"),
        ("parts/b.cl", "kernel void k(global float *a) { *a = one(); }"),
    ]);
    assert_eq!(findings(&files, &["."]), ["parts/b.cl:1:39 error type-mismatch"]);
    std::fs::remove_file(files.path().join("common.cl")).unwrap();
    assert_has(
        &clinic(&["check", "parts"]).in_folder(&files).outcome().stderr,
        "cannot read the parent common.cl",
    );
}

const VARIED: &str = "kernel void k(global T *a, global float *f) {\n#if N > 2\n*f = fabsf(*f);\n#endif\n*a = *a % 2;\n}\n";

#[test]
fn a_finding_names_its_configurations() {
    let files = folder(&[
        ("k.cl", VARIED),
        (
            "named.toml",
            "options = '-D T=int'\n[configurations]\nsmall = '-D N=1'\nreal = '-D N=1 -D T=float'\n",
        ),
    ]);
    let found = findings(&files, &["k.cl", "--vary", "T=int,float", "--vary", "N=,4"]);
    assert_eq!(found[0], "k.cl:3:6 error c-math-name T=int N=4;T=float N=4");
    assert!(found[1].ends_with(" T=float no N;T=float N=4") && found.len() == 2, "{found:?}");
    let found = findings(&files, &["k.cl", "--config", "named.toml"]);
    assert!(
        matches!(&found[..], [only] if only.starts_with("k.cl:5:") && only.ends_with(" real")),
        "{found:?}"
    );
    assert_eq!(
        clinic(&["check", "k.cl", "--vary", "N"]).in_folder(&files).outcome().status,
        Some(2)
    );
}

#[test]
fn a_repair_suits_every_configuration() {
    let source = "kernel void k(global T *a, global float *f) {\n#if N > 2\n*f = fabsf(*f);\n#endif\n*a = sqrt(*a);\n}\n";
    for flags in [&[][..], &["--unsafe"]] {
        let files = folder(&[("k.cl", source)]);
        clinic(&[&["fix", "k.cl", "--vary", "T=int,double", "--vary", "N=1,4"], flags].concat())
            .in_folder(&files)
            .outcome();
        // A cast to `float` would suit `int` and harm `double`.
        assert_eq!(
            std::fs::read_to_string(files.path().join("k.cl")).unwrap(),
            source.replace("fabsf", "fabs")
        );
    }
}

#[test]
fn line_directives_are_honoured() {
    let source = "#if 0\n#line 7 \"skipped.in\"\n#endif\nint a(void) { return x; }\n#line 40 \"model.in\"\n\nint b(void) { return y; }\n#line 9\nint c(void) { return z; }\n";
    let files = folder(&[("k.cl", source)]);
    let places = ["k.cl:4:22", "model.in:41:22", "model.in:9:22"];
    assert_eq!(
        findings(&files, &["k.cl"]),
        places.map(|place| format!("{place} error undeclared"))
    );
    std::fs::write(files.path().join("k.cl"), &source[source.find("int a").unwrap()..]).unwrap();
    let told =
        clinic(&["build", "k.cl", "--device", &device_choice()]).in_folder(&files).outcome().stdout;
    for part in
        ["k.cl:1:22", "model.in:41:22", "41 | int b(void)", "model.in:9:22", "9 | int c(void)"]
    {
        assert_has(&told, part);
    }
}
