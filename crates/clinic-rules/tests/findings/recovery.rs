//! Independent mistakes are all reported, and one mistake is reported once.

use crate::{lines_and_codes, reports};

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    assert_eq!(lines_and_codes(text, ""), expected, "{text}");
}

#[test]
fn a_syntax_error_costs_only_its_statement() {
    check(
        "void f(int a) {\n a = (1 + ;\n a = b;\n a = * / 2;\n a.x = 1;\n}",
        &["2 syntax", "3 undeclared", "4 syntax", "5 unknown-member"],
    );
    check(
        "void f(int a) {\n if (a + ) {\n a = b;\n } else a = c;\n}",
        &["2 syntax", "3 undeclared", "4 undeclared"],
    );
    check("void f(int a) {\n if (a {\n a = b;\n }\n}", &["2 syntax", "3 undeclared"]);
    check(
        "void f(void) {\n for (int i = 0; i < 2, i++) {\n i = b;\n }\n}",
        &["2 syntax", "3 undeclared"],
    );
    check(
        "void f(int a,, int b) { a = b; }\nvoid g(void) { f(1, 2); x; }",
        &["1 syntax", "2 undeclared"],
    );
    check(
        "constant int t[] = { 1 2, 3 };\nint f(void) { return t[0] + sizeof t + x; }",
        &["1 syntax", "2 undeclared"],
    );
    check(
        "struct s { int a b; int c; };\nint f(struct s v) { return v.b + v.c + x; }",
        &["1 syntax", "2 undeclared"],
    );
    check(
        "enum e { A B, C };\nint f(enum e v) { return A + B + C + x; }",
        &["1 syntax", "2 undeclared"],
    );
}

#[test]
fn a_statement_that_does_not_parse_gets_one_error() {
    for statement in [
        "a = get_global_id 0);",
        "a = min(a; 1);",
        "if (a ; > 1) a = 2;",
        "a = p ) 4];",
        "const int = 1;\n a = lost;",
    ] {
        check(
            &format!("void f(int a, int *p) {{\n {statement}\n}}\nvoid g(void) {{ x; }}"),
            &["2 syntax", &format!("{} undeclared", 3 + statement.lines().count())],
        );
    }
    check(
        "void f(int a) :\n  int b = a;\n  return;\n}\nconstant int c = x;",
        &["1 syntax", "5 undeclared"],
    );
}

#[test]
fn a_missing_semicolon_is_reported_on_its_own_line() {
    check(
        "void f(void) {\n int a = 1\n a = b;\n a++\n}",
        &["2 syntax", "3 undeclared", "4 syntax"],
    );
    check(
        "struct s { int a; }\nint f(struct s v) { return v.b; }",
        &["1 syntax", "2 unknown-member"],
    );
    check("constant int a = 1\nint f(void) { return a; }", &["1 syntax"]);
}

#[test]
fn a_lost_brace_is_one_mistake() {
    check(
        "void f(int a) {\n if (a) {\n a++;\n}\nkernel void g(void) { local int b; f(b); }\nvoid h(void) { }",
        &["5 syntax"],
    );
    check(
        "void f(int a) {\n if (a)\n a++;\n }\n a--;\n int b = a;\n return;\n}\nvoid g(void) { x; }",
        &["5 syntax", "9 undeclared"],
    );
    check("void f(int a) {\n if (a) {\n a++;\n}\n", &["1 syntax"]);
}

#[test]
fn what_follows_from_a_mistake_is_not_reported() {
    check(
        "void f(void) {\n flaot a = 1;\n a = a.x + sqrt(a) * a[1];\n flaot *b = (flaot *)&a;\n}",
        &["2 undeclared"],
    );
    check(
        "void f(void) {\n x = 1;\n x++;\n g(x);\n g(2);\n}\nvoid h(void) { x = g(); }",
        &["2 undeclared", "4 undeclared", "7 undeclared"],
    );
    check("#define M(v) v.nothing\nvoid f(int2 a) {\n M(a);\n M(a);\n}", &["3 unknown-member"]);
    check("int a = 1;\nint f(void) { a++; return a; }", &["1 program-scope"]);
    check(
        "void f(void) {\n uint half = 1, local = half;\n half = local + half;\n}",
        &["2 reserved-word", "2 reserved-word"],
    );
    check(
        "#include \"absent.h\"\nfrom_header f(void) { return FROM_HEADER; }",
        &["1 missing-include"],
    );
    check("void f(void) {\n printf(\"open);\n int a = b;\n}", &["2 unterminated"]);
    check("void f(void) { /* open\n}", &["1 unterminated"]);
    check("tpyedef float real;\nreal f(real a) { real b = a; return b; }", &["1 undeclared"]);
    check(
        "kernal void f(globl float *a) {\n local int x[4];\n}",
        &["1 undeclared", "1 undeclared"],
    );
    check("#if 1\nvoid f(void) {}", &["1 unterminated"]);
    check("void f(int a) {\n half b = 1;\n b = b + 1;\n}", &["2 needs-fp16"]);
}

#[test]
fn unknown_names_get_a_near_match() {
    for (text, meant) in [
        ("int f(int count) { return cuont; }", "count"),
        ("int f(void) { return get_globalid(0); }", "get_global_id"),
        ("int f(void) { return CLK_LOCAL_MEM_FENSE; }", "CLK_LOCAL_MEM_FENCE"),
        ("flaot4 f(void);", "float4"),
        ("__kernal void f(void);", "__kernel"),
        ("int4 f(float4 v) { return convert_itn4(v); }", "convert_int4"),
        ("struct s { int width; }; int f(struct s v) { return v.widht; }", "width"),
        ("#inlcude <a.h>", "include"),
    ] {
        let help: Vec<_> = reports(text, "").into_iter().map(|report| report.help).collect();
        assert_eq!(help, [Some(format!("did you mean `{meant}`?"))], "{text}");
    }
}

#[test]
fn unused_functions_are_checked_and_skipped_groups_are_not() {
    check("static inline void unused(void) { x; }\n#if 0\n y z (\n#endif", &["1 undeclared"]);
}

#[test]
fn a_comment_silences_one_code_on_one_line() {
    let text = "void f(void) {\n a; // clinic: allow(undeclared)\n // clinic: allow(syntax, undeclared)\n b;\n c; /* clinic: allow(syntax) */\n d; \"// clinic: allow(undeclared)\";\n}";
    check(text, &["5 undeclared", "6 undeclared"]);
    check("#include \"absent.h\" // clinic: allow(missing-include)", &["1 missing-include"]);
}

#[test]
fn options_silence_warnings_or_make_them_errors() {
    let errors = |options| {
        reports("void f(int *p, float *q) { p = q; }", options)
            .iter()
            .map(|report| report.is_error())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [errors(""), errors("-Werror"), errors("-w"), errors("-w -Werror")],
        [vec![false], vec![true], vec![], vec![]]
    );
}
