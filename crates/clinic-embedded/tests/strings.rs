//! The programs of small hosts, against the texts that the hosts' own languages would give.

use std::rc::Rc;

use clinic_embedded::{Content, Definitions, Program, Refusal, Unseen, declared_names, write_back};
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

fn edited(name: &str, host: &str, old: &str, new: &str) -> Result<String, Refusal> {
    let (file, programs) = programs(name, host);
    let source = &programs[0].source;
    let program = Rc::new(source.with_text(source.text().replace(old, new)));
    write_back(&file, &[&program]).map(|file| file.text().to_owned())
}

#[test]
fn an_edit_is_escaped_for_its_literal() {
    let new = "{ p(\"%\\n\"); }\n";
    assert_eq!(
        edited("a.c", r#"char *s = "kernel void k() { x }";"#, "x", new).unwrap(),
        r#"char *s = "kernel void k() { { p(\"%\\n\"); }\n }";"#
    );
    assert_eq!(
        edited("a.py", "s = f'kernel void k() {{ x = {n}; }}'", "x", "{ y }").unwrap(),
        "s = f'kernel void k() {{ {{ y }} = {n}; }}'"
    );
    assert_eq!(
        edited("a.py", "s = 'kernel void k() { x = %d; }' % n", "x", "a[i % 2]").unwrap(),
        "s = 'kernel void k() { a[i %% 2] = %d; }' % n"
    );
    assert!(edited("a.c", r#"char s[40] = "kernel void k() { x }";"#, "x", "longer").is_ok());
    assert!(edited("a.c", r#"char *s[1] = {"kernel void k() { x }"};"#, "x", "longer").is_ok());
    assert!(edited("a.py", "s = 'kernel void k() { x = i % 2; }'", "x", "a[i % 4]").is_ok());
}

#[test]
fn an_edit_that_would_harm_the_host_is_refused() {
    use Refusal::{Buffer, ForeignText, Length, Percent, Stringified, Unquotable};
    let hosts = [
        ("a.py", "s = f'kernel void k() {{ x = {n}; }}'", "$n", "1", ForeignText),
        ("a.py", "s = 'kernel void k() { x = %d; }' % n", "x", "y = $0; x", ForeignText),
        ("a.py", "s = r'kernel void k() { x }'", "x", "'c'", Unquotable),
        ("a.py", "s = r'kernel void k() { x }'", "x", "\nx", Unquotable),
        ("a.rs", r#"const S: &str = r"kernel void k() {}";"#, "kernel", "\"a\" kernel", Unquotable),
        ("a.py", "s = 'kernel void k() { x } // size %d'", "x", "i % 2", Percent),
        ("a.py", "self.s = 'kernel void k() { x }'\nf(self.s % {})", "x", "i % 2", Percent),
        ("a.c", r#"char s[24] = "kernel void k() { x }";"#, "x", "long", Buffer),
        ("a.c", r#"char s[SIZE] = "kernel void k() { x }";"#, "x", "xy", Buffer),
        ("a.c", r#"void f() { sprintf(b, "kernel void k() { x = %d; }", 1); }"#, "x", "xy", Buffer),
        ("a.c", r#"char *s = "kernel void k() { x }"; int n = 21;"#, "x", "xy", Length),
        ("a.c", "char *s = TEXT(kernel void k() { x });", "x", "int x, y;", Stringified),
    ];
    for (name, host, old, new, refusal) in hosts {
        assert_eq!(edited(name, host, old, new), Err(refusal), "{host}");
    }
}

#[test]
fn a_host_is_never_taken_for_opencl() {
    let is_plain = |name: &str, text: &str| {
        matches!(Content::of(&Rc::new(Source::new(name, text))), Content::Plain)
    };
    let stringified = "char *s = TEXT(\\n#define N 1\\n kernel void k() { f(N, 2); });";
    for name in ["a.c", "a.h", "a.m"] {
        assert_texts(name, stringified, &["\n#define N 1\n kernel void k() { f(N, 2); }"]);
    }
    assert_texts(
        "a.cpp",
        "auto p = Program(context, R\"(\nkernel void k() {})\");",
        &["\nkernel void k() {}"],
    );
    assert!(!is_plain("a.c", "#define SOURCE kernel void k() {}\n"));
    assert!(!is_plain("a.c", "#ifdef DEVICE\nkernel void k() {}\n#else\nint main() {}\n#endif\n"));
    assert!(!is_plain("a.h", "void f() { clCreateProgramWithSource(c, 1, &s, 0, 0); }"));
    assert!(is_plain("a.c", "kernel void k() {}\nTWICE(kernel void j() {})"));
    assert!(is_plain("a.h", "float f(void) { return 1; }"));
}

#[test]
fn a_variable_that_may_have_another_value_is_a_hole() {
    let python = |host: &str| ("a.py", host.replace("USE", "f('kernel void k(' + T + ' x) {}')"));
    let cpp =
        |host: &str| ("a.cpp", host.replace("USE", "f(\"kernel void k(\" + T + \" x) {}\");"));
    let unknown = [
        python("T = 'int'\ndef g(T): USE"),
        python("T = 'int'\nfor T in types: USE"),
        python("T = 'int'\n[USE for T in types]"),
        python("T = 'int'\nT, n = pair\nUSE"),
        python("T = 'int'\nwith a as T: USE"),
        python("T = 'int'\ndef h():\n global T\n T = 'long'\ndef g(): USE"),
        python("T = 'int'\ndef g(): USE\nT = 'long'"),
        python("T = 'int'\nwhile a:\n USE\n T = 'long'"),
        cpp("string T = \"int\"; void g(const string &T) { USE }"),
        cpp("string T = \"int\"; void h() { T = \"long\"; } void g() { USE }"),
        cpp("void g() { char T[9] = \"int\"; if (a) strcpy(T, b); USE }"),
        cpp("#ifndef T\n#define T \"int\"\n#endif\nvoid g() { USE }"),
    ];
    unknown.iter().for_each(|(name, host)| assert_texts(name, host, &["kernel void k($T x) {}"]));
    let known = [
        python("T = 'int'\ndef g(a=T): USE\ndef h(T): pass"),
        python("T = 'long'\nT = 'int'\nif a: USE\nT = 'char'"),
        python("for a in b:\n T = 'int'\n USE"),
        cpp("void h(string T); string T = \"int\"; void g() { USE }"),
    ];
    known.iter().for_each(|(name, host)| assert_texts(name, host, &["kernel void k(int x) {}"]));
    let rust = "const T: &str = \"int\"; fn g(T: &str) { f(\"kernel void k(\".to_owned() + T + \" x) {}\"); }";
    assert_texts("a.rs", rust, &["kernel void k($T x) {}"]);
}

#[test]
fn what_a_repair_cannot_see_is_known() {
    use Unseen::{Declarations, Nothing, Statements, Values};
    let hosts = [
        ("a.py", "s = 'kernel void k() {}'", Nothing),
        ("a.cpp", "auto s = \"kernel void k() {}\"; void f() { std::cout << s << n; }", Nothing),
        ("a.py", "s = 'kernel void k() { x = %s; }' % a", Values),
        ("a.py", "s = 'kernel void k() { %s }' % a", Statements),
        ("a.py", "s = read() + 'kernel void k() {}'", Declarations),
        ("a.py", "s = '''kernel void k() {\n% if a:\nx;\n% endif\n}'''", Declarations),
        ("a.py", "def f(): s.replace('int', t)\ns = 'kernel void k(int x) {}'", Declarations),
        ("a.py", "s = 'kernel void k(int x) {}'\nf(s.replace(old, new))", Declarations),
        ("a.c", "char *s = \"kernel void k() {\"\n#if A\n\"x;\"\n#endif\n\"}\";", Declarations),
        (
            "a.c",
            "char *s =\n#ifdef A\n\"int a;\\n\"\n#else\n\"long a;\\n\"\n#endif\n\"kernel void k() {}\";",
            Declarations,
        ),
    ];
    for (name, host, unseen) in hosts {
        let (_, programs) = programs(name, host);
        assert_eq!(Vec::from_iter(programs.iter().map(|it| it.unseen)), [unseen], "{host}");
    }
}

#[test]
fn doubled_braces_alone_make_no_format() {
    let text = "kernel void k() { P p = (P){{1, 2}}; if (a) {{ b; }} }";
    assert_texts("a.py", &format!("s = '{text}'"), &[text]);
}

#[test]
fn a_mistake_that_hides_a_kernel_is_named() {
    let strings = [
        (r#""// adds one" "kernel void k() { x; }""#, Some("`//` comment")),
        (r#""kernel void j() {}\n// more" "kernel void k() { x; }""#, Some("`//` comment")),
        (r##""#define N 4" "kernel void k() { x; }""##, Some("directive")),
        (
            r##""#pragma OPENCL EXTENSION all : enable" "kernel void k() { x; }""##,
            Some("directive"),
        ),
        (r#""/* open\nkernel void k() { x; }""#, Some("never closed")),
        (r#""kernel viod k(global int *a) { x; }""#, None),
        (r#""kernel viod k(int a) { x; } // void""#, Some("the form")),
        (r#""kernel void k(int a) x; }""#, Some("the form")),
        (r##""#define MAKE(T) " "kernel void k(T a) { x; }\n""##, None),
        (r#""// no metal: a[[0]]\n" "kernel void k() { x; }""#, None),
    ];
    for (string, cause) in strings {
        let (_, programs) = programs("a.c", &format!("char *s = {string};"));
        assert_eq!(programs.len(), 1, "{string}");
        match (&programs[0].flaw, cause) {
            (Some(flaw), Some(cause)) => assert!(flaw.cause.contains(cause), "{string}"),
            (flaw, cause) => assert!(flaw.is_none() && cause.is_none(), "{string}"),
        }
    }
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
    for usage in ["a * f(x)", "f(x); g(y);", "return f(x);", "a + f(x);"] {
        assert!(declared_names(usage).is_empty(), "{usage}");
    }
}
