//! The programs of small hosts, against the texts that the hosts' own languages would give.

use std::rc::Rc;

use clinic_embedded::{Content, Definitions, Program, declared_names, write_back};
use clinic_syntax::Source;

fn programs(name: &str, host: &str) -> (Rc<Source>, Vec<Program>) {
    let file = Rc::new(Source::new(name, host));
    let programs = Content::of(&file).into_programs();
    (file, programs)
}

#[track_caller]
fn assert_texts(name: &str, host: &str, expected: &[&str]) {
    let (_, programs) = programs(name, host);
    assert_eq!(Vec::from_iter(programs.iter().map(|it| it.source.text())), expected, "in:\n{host}");
}

const EMPTY: &str = "kernel void k() {}";

#[test]
fn escapes_and_adjacent_literals() {
    let text = "kernel void k() {\n\tprintf(\"A\\n\");\n}";
    assert_texts(
        "a.py",
        r#"s = ("kernel void k() {\n" '\tprintf("\x41\\n");\n'  """}""")"#,
        &[text],
    );
    assert_texts(
        "a.c",
        "char *s = \"kernel void k() {\\n\" \\\n /* */ \"\\tprintf(\\\"\\101\\\\n\\\");\\n\" R\"x(})x\";",
        &[text],
    );
    assert_texts(
        "a.rs",
        "const S: &str = \"kernel void k() {\\n\\tprintf(\\\"\\u{41}\\\\n\\\");\\n\\\n    }\";",
        &[text],
    );
    assert_texts("a.rs", "fn f() { g(r##\"kernel void k() {}\"##); }", &[EMPTY]);
    assert_texts("a.h", "#define SOURCE \"kernel void \" \\\n \"k() {}\"\n", &[EMPTY]);
    assert_texts("a.opencl", "// wrapped\nR\"(kernel void )\"\nR\"(k() {})\" // end\n", &[EMPTY]);
}

#[test]
fn variables_sums_and_lists() {
    assert_texts("a.py", "head = 'kernel void '\nrun(head + 'k() {}')", &[EMPTY]);
    assert_texts("a.py", "s = 'kernel void k() '\ns += '{}'", &[EMPTY]);
    assert_texts("a.py", "s = ' '.join(['kernel', 'void k()', '{}'])", &[EMPTY]);
    assert_texts("a.c", "const char *lines[] = {\"kernel void k() {\", \"}\"};", &[EMPTY]);
    assert_texts(
        "a.cpp",
        "void f() { std::string s(\"kernel void \"); s += \"k() \"; s.append(\"{}\"); }",
        &[EMPTY],
    );
    assert_texts(
        "a.cpp",
        "void f() { std::stringstream s; s << \"kernel void k() {\" << \"}\"; }",
        &[EMPTY],
    );
    assert_texts("a.rs", "const S: &str = concat!(\"kernel void \", \"k() {}\");", &[EMPTY]);
    assert_texts("a.py", "s = 'kernel void k() {}'\nprint('cannot build ' + s)\nrun(s)", &[EMPTY]);
    let two =
        "common = 'int a;'\nrun(common + 'kernel void k() {}')\nrun(common + 'kernel void j() {}')";
    assert_texts("a.py", two, &["int a;kernel void k() {}", "int a;kernel void j() {}"]);
}

#[test]
fn what_the_host_computes_is_a_hole() {
    let named = ["kernel void k(global $t *a) { *a = 7 % $n; }"];
    assert_texts(
        "a.py",
        "s = 'kernel void k(global %(t)s *a) { *a = 7 %% %(n)d; }' % values",
        &named,
    );
    assert_texts("a.py", "s = f'kernel void k(global {t} *a) {{ *a = 7 % {n:d}; }}'", &named);
    assert_texts("a.py", "s = 'kernel void k(global {t} *a) {{ *a = 7 % {n}; }}'", &named);
    assert_texts(
        "a.py",
        "s = Template('kernel void k(global ${ t } *a) { *a = 7 % $n; }')",
        &named,
    );
    assert_texts(
        "a.py",
        "s = 'kernel void k(global ' + t + ' *a) { *a = 7 % ' + n + '; }'",
        &named,
    );
    assert_texts(
        "a.py",
        "s = 'kernel void k(global t *a) { *a = 7 % {{ n }}; }'.replace('l t', x)",
        &["kernel void k(globa$l_t *a) { *a = 7 % $n; }"],
    );
    assert_texts(
        "a.rs",
        "fn f() { g(format!(\"kernel void k(global {t} *a) {{ *a = 7 % {n}; }}\")); }",
        &named,
    );
    let numbered = ["kernel void k(global $0 *a) { *a = $1; }"];
    assert_texts(
        "a.c",
        "void f() { sprintf(s, \"kernel void k(global %s *a) { *a = %d; }\", t, n); }",
        &numbered,
    );
    let (_, programs) =
        programs("a.c", "char *s = \"#define N \" TEXT(N) \"\\nkernel void k() {}\";");
    assert!(
        matches!(&programs[..], [only] if only.source.text().starts_with("#define N $") && only.source.text().ends_with(EMPTY))
    );
}

#[test]
fn other_strings_are_no_programs() {
    let texts = [
        "def f():\n    \"\"\"Takes `kernel void k() {}`.\"\"\"",
        "s = 'kernel void k(device float *a [[buffer(0)]]) {}'",
        "s = '__global__ void kernel(float *a) {}'",
        "ElementwiseKernel(c, '__global int *x', 'if (i) { x[i] = get_global_id(0); }')",
        "print('the kernel returns void (for now) {sic}')",
    ];
    texts.into_iter().for_each(|text| assert_texts("a.py", text, &[]));
}

#[test]
fn a_place_leads_back_through_escapes() {
    let host = r#"s = "kernel void k() {\n\t" "wrong; }""#;
    let (_, programs) = programs("a.py", host);
    let start = programs[0].source.text().find("wrong").unwrap();
    let (_, range) = programs[0].source.origin(start..start + 5).unwrap();
    assert_eq!(&host[range], "wrong");
}

#[test]
fn an_edit_is_escaped_for_its_literal_or_refused() {
    let edited = |name, host, old: &str, new: &str| {
        let (file, programs) = programs(name, host);
        let program =
            Rc::new(programs[0].source.with_text(programs[0].source.text().replace(old, new)));
        write_back(&file, &[&program]).map(|file| file.text().to_owned())
    };
    let new = "{ p(\"%\\n\"); }\n";
    assert_eq!(
        edited("a.c", r#"char *s = "kernel void k() { x }";"#, "x", new).unwrap(),
        r#"char *s = "kernel void k() { { p(\"%\\n\"); }\n }";"#
    );
    assert_eq!(
        edited("a.py", "s = f'kernel void k() {{ x = {n}; }}'", "x", "{ y }").unwrap(),
        "s = f'kernel void k() {{ {{ y }} = {n}; }}'"
    );
    assert_eq!(edited("a.py", "s = f'kernel void k() {{ x = {n}; }}'", "$n", "1"), None);
    assert_eq!(edited("a.py", "s = r'kernel void k() { x }'", "x", "'c'"), None);
}

#[test]
fn names_that_a_host_or_a_fragment_defines() {
    let found =
        Definitions::in_host("#define OWN 1\nf(\"-DA=%d -D B\", \"#define C 1\\n\"); a-Delta;");
    assert_eq!(
        (Vec::from_iter(found.names), found.has_computed_names),
        (["A", "B", "C"].map(String::from).into(), false)
    );
    assert!(
        ["f'-D{name}=1'", "'-D %s'", "['-D', name]", "\"#define \" + name"]
            .iter()
            .all(|it| Definitions::in_host(it).has_computed_names)
    );
    let text = "#define M(x) x\ntypedef struct { int m; } t; enum { E = 1, F }; constant int c[1] = {M(1)}; t f(int p) { int l; }";
    assert_eq!(Vec::from_iter(declared_names(text)), ["E", "F", "M", "c", "f", "t"]);
}
