//! A plain `clinic fix` of one program, and then the others that share its text: on a real device,
//! and under the host's C compiler.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Outcome, assert_has, clinic, folder};
use crate::host::Host;

fn fix(files: &TempDir, path: &str) -> Outcome {
    clinic(&["fix", path]).in_folder(files).outcome()
}

fn text(files: &TempDir, name: &str) -> String {
    fs::read_to_string(files.path().join(name)).unwrap()
}

/// What the kernel `k` of a file writes, with no Clinic before the driver.
fn results(files: &TempDir, name: &str, options: &str) -> [u32; 8] {
    Host::new().results(&text(files, name), &format!("{options} -I {}", files.path().display()))
}

/// The exit status of a C program.
fn status_of_host(files: &TempDir, source: &str) -> Option<i32> {
    let mut compiler = Command::new("cc");
    let built = compiler
        .args([source, "-Werror", "-lm", "-o", "host"])
        .current_dir(files)
        .output()
        .unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    Command::new(files.path().join("host")).status().unwrap().code()
}

fn kernel(head: &str, value: &str) -> String {
    format!(
        "{head}\nkernel void k(global uint *out) {{ uint i = get_global_id(0); out[i] = {value}; }}\n"
    )
}

const TIMES_FOUR: [u32; 8] = [0, 4, 8, 12, 16, 20, 24, 28];

#[test]
fn a_header_for_several_types_serves_them_all() {
    let header = "static inline uint sum4(VEC v) { uint s = 0; for (int j = 0; j < 4; j++) s += v[j]; return s; }\n";
    let [a, b] = ["float4", "uint4"]
        .map(|ty| kernel(&format!("#define VEC {ty}\n#include \"util.h\""), "sum4((VEC)(i))"));
    for path in ["a.cl", "."] {
        let files = folder(&[("util.h", header), ("a.cl", &a), ("b.cl", &b)]);
        assert_has(&fix(&files, path).stdout, "`VEC` depends on what includes util.h");
        assert_eq!(["a.cl", "b.cl"].map(|name| results(&files, name, "")), [TIMES_FOUR; 2]);
    }
}

#[test]
fn another_configuration_keeps_its_values() {
    let head = "#ifdef WIDE\ntypedef uint4 lanes;\n#else\ntypedef float4 lanes;\n#endif
        uint at(lanes v, uint j) { return v[j]; }\nuint first(uint *p) { return *p; }
        uint pick(global uint *out, uint i) {\n#ifdef WIDE\nreturn first(&i);\n#else\nout[i] = i; return first(out + i);\n#endif\n}";
    let files = folder(&[("k.cl", kernel(head, "at((lanes)(4 * pick(out, i)), i & 3)"))]);
    assert_eq!(fix(&files, "k.cl").status, Some(0));
    assert_eq!(["", "-D WIDE"].map(|options| results(&files, "k.cl", options)), [TIMES_FOUR; 2]);
}

#[test]
fn a_header_that_may_be_c_is_repaired_for_devices_alone() {
    let header = "#include <math.h>\n\nstatic const float weights[2] = { 1, 4 };
#define TWICE(x) \\\n    (2 * fabsf(x))\nstatic inline float norm(float x) { /* the\nroot */ return sqrtf(x *\n x) * weights[1]; }
static inline float first(const float *p) {\n#ifdef NEVER\nreturn 0;\n#else\nreturn *p;\n#endif\n}";
    let main = "#include \"shared.h\"\nint main(void) { return norm(3) + TWICE(-1.0f) + first(weights); }\n";
    let program = kernel("#include \"shared.h\"", "norm(i) * first(weights) + TWICE(0.25f)");
    // The host comes later, so only the header's own text can tell of it.
    let files = folder(&[("shared.h", header), ("k.cl", &program)]);
    assert_eq!(fix(&files, "k.cl").status, Some(0));
    assert_has(&fix(&files, "k.cl").stderr, "made 0 repairs");
    fs::write(files.path().join("main.c"), main).unwrap();
    assert_eq!(
        (results(&files, "k.cl", ""), status_of_host(&files, "main.c")),
        (TIMES_FOUR, Some(15))
    );
}

#[test]
fn opencl_that_a_host_reads_through_its_own_macros_stays_as_it_was_for_that() {
    let header = "static const int gain = 4;\nstatic int scaled(global const unsigned *p) { return *p * gain; }\n";
    let main = "#define global\n#include \"../scale.h\"\nint main(void) { unsigned x = 2; return scaled(&x); }\n";
    let program = kernel("#include \"scale.h\"", "i; out[i] = scaled(out + i)");
    let files = folder(&[("scale.h", header), ("k.cl", &program), ("src/main.c", main)]);
    assert_eq!(fix(&files, "k.cl").status, Some(0));
    assert_eq!(
        (results(&files, "k.cl", ""), status_of_host(&files, "src/main.c")),
        (TIMES_FOUR, Some(8))
    );

    let files = folder(&[("scale.h", header), ("k.cl", &program)]);
    fix(&files, "k.cl");
    assert_eq!(text(&files, "scale.h"), header.replacen("const", "__constant const", 1));
}

#[test]
fn a_program_that_another_includes_keeps_its_names() {
    let common = "uint sign(uint x) { return 4 * x; }\n";
    let files =
        folder(&[("common.cl", common), ("k.cl", &kernel("#include \"common.cl\"", "sign(i)"))]);
    for path in ["common.cl", "."] {
        fix(&files, path);
        assert_eq!(text(&files, "common.cl"), common);
    }
}

#[test]
fn a_header_stays_if_a_program_nearby_builds_only_as_it_is() {
    let header = "const uint4 table[1] = { 4 };\n";
    let a = kernel("#include \"table.h\"", "sqrtf(i * i) * table[0].x");
    let b =
        kernel("#include \"table.h\"\nuint at(const uint4 *p) { return p->x; }", "i * at(table)");
    let files = folder(&[("table.h", header), ("a.cl", &a), ("b.cl", &b)]);
    assert_has(&fix(&files, "a.cl").stderr, "with `-cl-std=CL2.0`");
    assert_eq!(text(&files, "table.h"), header);
    assert_has(&text(&files, "a.cl"), "sqrt(");
}

#[test]
fn a_header_stays_if_a_program_nearby_gives_its_words_a_meaning() {
    let header = "uint scaled(uint2 x) { return fabsf(x.x); }\n";
    let a = kernel("#include \"scale.h\"", "scaled(i)");
    let b = kernel("#define fabsf(x) (4 * (x))\n#include \"scale.h\"", "scaled(i)");
    let files = folder(&[("scale.h", header), ("a.cl", &a), ("b.cl", &b)]);
    for path in ["a.cl", ".", "scale.h"] {
        assert_has(&fix(&files, path).stderr, "b.cl is right as it is");
    }
    assert_eq!(results(&files, "b.cl", ""), TIMES_FOUR);
}
