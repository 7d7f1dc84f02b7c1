//! Each program marks the cursor with `$`, and each other word that must be renamed with `@`.

use std::rc::Rc;

use clinic_ide::{View, unread_in_host};
use clinic_sema::{Target, analyse};
use clinic_syntax::embedding::{Embedding, Quoting};
use clinic_syntax::{InclusionId, Options, Overlay, Source, Workspace};

/// The program with the marks at the words that get the name `m`.
fn rename(marked: &str) -> Result<String, String> {
    let mut text = marked.replace(['$', '@'], "");
    let cursor = marked.replace('@', "").find('$').unwrap();
    let mut workspace = Workspace::new(Overlay::from_iter([("empty.h", "")]));
    let (options, target) = (&Options::parse("-D OPTION=given"), &Target::default());
    let unit = &analyse(&mut workspace, Rc::new(Source::new("k.cl", &text)), options, target);
    let view = View { unit, symbols: &workspace.symbols, options, target, file: InclusionId::MAIN };
    let mut sites = view.rename(cursor, "m")?.sites;
    sites.sort_by_key(|site| site.range.start);
    for start in sites.iter().rev().map(|site| site.range.start) {
        text.insert(start, if start == cursor { '$' } else { '@' });
    }
    Ok(text)
}

#[test]
fn a_rename_reaches_what_other_builds_compile() {
    for program in [
        "void f(int $n) {\n#ifdef X\n@n++;\n#endif\n}\nvoid g(int n, int m) {\n#ifdef X\nn++;\n#endif\n}",
        "void f(float4 v) { int $x = v.x;\n#ifdef X\n@x = v.x;\n#endif\n}",
        "#define LOG(n)\nvoid f(int $n) { LOG(@n);\n#pragma unroll @n\nfor (;;); }",
        "#define GET() (@n + 1)\nconstant int n = 7;\nint f() { int $n = 1;\n#ifdef X\nreturn GET();\n#endif\n}",
        "#ifdef X\n#define GET @n\n#else\n#define GET -@n\n#endif\nint f(int $n) { return GET; }",
        "#define UNUSED n\n#define SWAP(a) { int n = a; }\nvoid f(int $n, int b) { SWAP(b) }",
        "#define DEFINE(T) T f_##T(T $n) { return @n; }\nDEFINE(int) DEFINE(float)\n#ifdef X\nDEFINE(double)\n#endif",
        "int f() {\n#ifdef X\nlong @n = 2;\n#else\nint $n = 1;\n#endif\nreturn @n; }",
        "void f(int n) { {\n#ifndef X\nint $n = 1; @n++;\n#else\nn++;\n#endif\n} }",
        "#ifdef X\nvoid f(long @n) {\n#else\nvoid f(int $n) {\n#endif\n@n++; }",
        "void f(int $n) {\n#ifndef X\n}\n#else\n@n++; }\n#endif",
        "void f() { { int m; } { int $n; @n++; } }",
        "constant int $n = 1;\nint f() {\n#ifdef X\nreturn @n;\n#endif\n}\nint g(int n) {\n#ifdef X\nreturn n;\n#endif\n}",
        "extern constant int @n;\nint f() { return @n; }\nconstant int $n = 1;",
        "int @f(int m2);\n#define CALL @f(1)\nint $f(int a) { return a; }",
        "typedef struct s { int a; } $s;\n#ifdef X\n@s f(struct s *p);\n#endif",
        "typedef struct { int $aa, b; } S;\nint f(int aa) { S s = { .b = aa, .@aa = 1 }; return s.@aa; }",
        "struct s { int $aa; };\nstruct t { struct s in[2]; int aa; };\nconstant struct t v[] = { [0].in[1].@aa = 1, [1] = { .aa = 2, .in = { { .@aa = 3 } } } };",
        "struct s {\n#ifdef X\nlong @mass;\n#else\nint $mass;\n#endif\n};\n#define GET(p) p->@mass",
        "#define $N 4\n#define F(N) N\n#if @N > 8\nint a[@N];\n#endif",
        "#ifndef $GUARD\n#define @GUARD\n#endif",
        "#define P(a, b) a##b\n#define CAT(a, b) P(a, b)\n#define $N 4\nCAT(float, @N) f();",
    ] {
        assert_eq!(rename(program).as_deref(), Ok(program));
    }
}

#[test]
fn a_rename_that_could_change_a_meaning_is_refused() {
    let (taken, doubtful) = ("the name `m` is taken", "may or may not refer");
    for (program, reason) in [
        ("void f() { int $n;\n#ifdef X\n{ int m = n; }\n#endif\n}", taken),
        ("void f() {\n#ifdef X\nint m;\n#endif\nint $n; }", taken),
        ("void f(int m) { int $n; }", taken),
        ("#ifdef X\n#define m 1\n#endif\nvoid f(int $n) {}", taken),
        ("#define SUM(m) (m + n)\nint f(int $n) { return SUM(1); }", taken),
        ("#define GET m\nconstant int m = 1;\nvoid f(int $n) {\n#ifdef X\nGET;\n#endif\n}", taken),
        ("#define $N 1\n#ifdef m\n#endif", taken),
        (
            "#define GET n\nconstant int n = 7;\nint g() { return GET; }\nint f(int $n) { return GET; }",
            "k.cl:1 also refers",
        ),
        (
            "#define GET n\nconstant int n = 7;\nint g() { return GET; }\nint f(int $n) {\n#ifdef X\nreturn GET;\n#endif\n}",
            doubtful,
        ),
        (
            "#define GET n\nint f(int $n) { return GET; }\n#ifdef X\nint g(int n) { return GET; }\n#endif",
            doubtful,
        ),
        (
            "constant int n = 7;\nint f() {\n#ifndef X\nint $n;\n#endif\nreturn n; }",
            "k.cl:3 decides",
        ),
        (
            "constant int $n = 7;\nint f() {\n#ifndef X\nint n;\n#endif\nreturn n; }",
            "k.cl:3 decides",
        ),
        (
            "int f() {\n#ifdef X\nint n;\n#endif\n#ifndef X\nint $n;\n#endif\nreturn n; }",
            "k.cl:5 decides",
        ),
        ("#ifndef $BLOCK\n#define BLOCK 16\n#endif", "`-D`"),
        ("#ifndef N\nconstant int $N = 16;\n#endif", "`-D`"),
        ("int f(int $given) { return OPTION; }", "build options"),
        ("#define $given 1\nconstant int n = OPTION;", "build options"),
        ("#define SAVE(v) v##_old = v\nvoid f(int $n, int n_old) { SAVE(n); }", "`##`"),
        ("#define P(a, b) a##b\n#define $AB 1\nconstant int n = P(A, B);", "`##`"),
        ("struct s { int $aa; };\nstruct t { int aa; };\n#define GET(p) p->aa", doubtful),
        ("struct s { int $aa; };\nconstant int n = __builtin_offsetof(struct s, aa);", doubtful),
        ("#ifndef X\nfloat $mad(float a) { return a; }\n#endif", doubtful),
    ] {
        let outcome = rename(program);
        assert!(outcome.as_ref().is_err_and(|it| it.contains(reason)), "{program}\n{outcome:?}");
    }
}

/// `<` and `>` enclose the parts of the program, and `«` and `»` its holes.
#[test]
fn a_name_in_a_string_that_is_not_analysed_is_found() {
    for (path, marked, is_found) in [
        ("a.py", "s = '<int n;>'\nif x:\n    s += 'n++;'", true),
        ("a.py", "s = '''<int n;\n>«% else:\nn++;\n% endif»<}>'''", true),
        ("a.py", "e = 'n + 1' if x else '0'\ns = f'<int n; a = >«{e}»<;>'", true),
        ("a.cpp", "s = \"<int n;\\n>\"\n«#else\n\"n++\"\n#endif»\n\"<}>\";", true),
        ("a.rs", "let (s, q) = (\"<int n;>\", '\"'); let t = r#\"n = 1;\"#;", true),
        ("a.py", "s = f'<int n = >«{n}»<;>' # 'n;'\nn = d['n']; print(f'n is {n}; ok\\n')", false),
        ("a.py", "s = '''<int n;\n>«% elif n:\na = ${n + 1};\n% endif»<}>'''", false),
    ] {
        let marks = ['<', '>', '«', '»'];
        let host = Rc::new(Source::new(path, marked.replace(marks, "")));
        let (mut embedding, mut start) = (Embedding::default(), 0);
        for part in marked.split_inclusive(marks) {
            let text = part.trim_end_matches(marks);
            let range = start..start + text.len();
            start = range.end;
            match part.chars().last() {
                Some('>') => embedding.push(text, &host, range, Some(Quoting::empty())),
                Some('»') => embedding.push("$hole", &host, range, None),
                _ => {}
            }
        }
        let programs = [Rc::new(Source::embedded("string", embedding))];
        let found = unread_in_host(&host, "n", &programs[0], &programs, None);
        assert_eq!(found.is_some(), is_found, "{marked}");
    }
}
