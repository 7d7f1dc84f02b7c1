//! `check` and `fix` on kernels in the strings of host programs.

use crate::harness::{assert_has, clinic, findings, folder};

const PYTHON: &str = r#"import pyopencl as cl
program = cl.Program(context, """
kernel void root(global %(type)s *values, global float *roots) {
    size_t i = get_global_id(0) %% %(count)d;
    roots[i] = sqrtf(roots[i]) + values[i * WIDTH];
}""" % settings).build(f"-D WIDTH={width}")
"#;

const C: &str = r#"static const char *source = "kernel void clear(global float *all) {\n"
    "\tfloat *cell = all;\n" "  *cell = 0;\n"
    "}\n";
"#;

const RUST: &str = "const SOURCE: &str = r#\"\nkernel void k(global int *a) { *a = é; }\"#;\n";

#[test]
fn a_folder_is_searched_and_findings_stand_in_the_hosts() {
    let files = folder(&[
        ("app.py", PYTHON),
        ("host.c", C),
        ("main.rs", RUST),
        ("other.py", "print('no kernel, and no void')"),
        ("venv/pyvenv.cfg", ""),
        ("venv/library.py", PYTHON),
        ("wrapped.opencl", "// A string.\nR\"(\nkernel void k() { absent(); }\n)\"\n"),
    ]);
    let expected = [
        "app.py:5:16 error c-math-name",
        "host.c:2:22 error missing-address-space",
        "main.rs:2:37 error undeclared",
        "wrapped.opencl:3:19 error undeclared",
    ];
    assert_eq!(findings(&files, &["."]), expected);
    let told = clinic(&["check", "app.py", "other.py"]).in_folder(&files).outcome().stderr;
    assert_has(&told, "app.py: what depends on `WIDTH`, a template's values is not checked");
    assert_has(&told, "other.py: no string holds a kernel");
}

#[test]
fn repairs_are_written_into_the_strings() {
    let files = folder(&[("app.py", PYTHON), ("host.c", C)]);
    let outcome = clinic(&["fix", "."]).in_folder(&files).outcome();
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    let saved = |name| std::fs::read_to_string(files.path().join(name)).unwrap();
    assert_eq!(saved("app.py"), PYTHON.replace("sqrtf", "sqrt"));
    assert_eq!(saved("host.c"), C.replace("tfloat", "t__global float"));
}

#[test]
fn holes_give_no_false_error_and_hide_no_other() {
    let templates = [
        "f\"\"\"{preamble}\nkernel void k({parameters}) {{\n{body}\nout[0] = ({t})x + helper(1.{digits}f);\nMISTAKE }}\"\"\"",
        "Template(\"\"\"kernel void k_${name}(global float${n} *a) {\n% if wide:\n int x = 2;\n% else:\n int x = 1;\n% endif\n% for i in range(n):\n a[${i}] = x;\n% endfor\nMISTAKE }\"\"\")",
        "'#if TYPE == 1\\ntypedef int T;\\n#endif\\nkernel void k(global T *a) { *a = (SCALE)*a;\\nMISTAKE }'; o = ['-DTYPE=%d' % t, '-DSCALE=int']",
        "'kernel void k(global int *a) { int t[] = {%s}; *a = max(%s) + t[3];\\nMISTAKE }' % (numbers, arguments)",
    ];
    for template in templates {
        let check = |statement| {
            findings(
                folder(&[("a.py", format!("s = {}\n", template.replace("MISTAKE", statement)))]),
                &["a.py"],
            )
        };
        assert_eq!(check(""), [""; 0], "{template}");
        let found = check("float4 v = (float2)(1);");
        assert!(
            matches!(&found[..], [only] if only.ends_with("error type-mismatch")),
            "{template}: {found:?}"
        );
    }
}

#[test]
fn a_piece_that_cannot_be_checked_is_named() {
    let host = "start = 'kernel void k(global int *a) { *a = 1;'\nrun(glue(start, '*a += 1; }'))\n\
                run('#include <pyopencl-complex.h>\\nkernel void k(global cfloat_t *a) {}')\n";
    assert_eq!(
        findings(folder(&[("a.py", host)]), &["a.py"]),
        ["a.py:1:10 warning not-checked", "a.py:3:15 warning not-checked"]
    );
}

#[test]
fn a_kernel_in_a_c_file_is_still_opencl() {
    let files = folder(&[("k.c", "kernel void k() { absent(); }")]);
    assert_eq!(findings(&files, &["k.c"]), ["k.c:1:19 error undeclared"]);
}
