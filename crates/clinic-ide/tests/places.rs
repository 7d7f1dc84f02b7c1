//! Each test marks the cursor in a program with `$`.

use std::rc::Rc;

use clinic_ide::{Site, View};
use clinic_sema::{Target, analyse};
use clinic_syntax::{InclusionId, Options, Overlay, Source, Workspace};

const HEADER: &str = "#define LANES 4\ntypedef struct { float mass; union { int id; uint bits; }; } body;\nfloat pull(body b) { return b.mass; }\n";

fn at<T>(marked: &str, ask: impl FnOnce(View, usize) -> T) -> T {
    let text = format!("#include \"lib.h\"\n{marked}");
    let offset = text.find('$').unwrap_or(0);
    let mut workspace = Workspace::new(Overlay::from_iter([("lib.h", HEADER)]));
    let (options, target) = (Options::parse("-D GAIN=2.5f -I ."), Target::default());
    let unit = analyse(
        &mut workspace,
        Rc::new(Source::new("k.cl", text.replace('$', ""))),
        &options,
        &target,
    );
    let (options, target) = (&options, &target);
    ask(
        View { unit: &unit, symbols: &workspace.symbols, options, target, file: InclusionId::MAIN },
        offset,
    )
}

/// The file, the line, and the text from the site on.
fn show(site: Site) -> String {
    let name = site.source.path().file_name().unwrap().display();
    let rest: String =
        site.source.text()[site.range.start..].lines().next().unwrap().chars().take(9).collect();
    format!("{name}:{} {rest}", site.source.line_at(site.range.start))
}

#[test]
fn hover_gives_types_forms_and_expansions() {
    for (program, start) in [
        (
            "kernel void k(global const float *in) { float x = i$n[0]; }",
            "__global const float *in\n// parameter",
        ),
        (
            "kernel void k() { local int t[8]; t$[0] = 1; }",
            "__local int t[8]\n// 32 bytes, aligned to 4",
        ),
        ("void f(body *b) { b->bi$ts = 1; }", "uint bits\n// at byte 4"),
        ("void f(float4 v) { v.x$y = 0; }", "float2 xy"),
        ("void f(bo$dy b);", "body\n// 8 bytes"),
        ("float f(body b) { return pu$ll(b); }", "float pull(body b)"),
        ("enum { A = 3, B }; int f() { return B$; }", "B = 4"),
        ("void f(float3 v) { v = sq$rt(v); }", "float3 sqrt(float3)\n// built in\n"),
        (
            "#define TWICE(x) (LANES * (x))\nint f() { return TW$ICE(LANES); }",
            "#define TWICE(x) (LANES * (x))\n\n// expands to\n(4 * (4))",
        ),
        ("float f() { return GA$IN; }", "-D GAIN=2.5f\n\n// expands to\n2.5f"),
        (
            "#define FIRST cell$s[0]\nint f(global int *cells) { return FIRST; }",
            "__global int *cells",
        ),
        (
            "uint f(float x) { return as_u$int(x); }",
            "as_uint\n// built in\nuint as_uint(any scalar",
        ),
        ("#ifdef LA$NES\n#endif", "#define LANES 4"),
        ("void f(short n) { int x = n$ + ; }", "short n"),
    ] {
        let code = at(program, |view, offset| view.hover(offset)).expect(program).code;
        assert!(code.starts_with(start), "{program}\n{code}");
    }
    let forms = at("void f() { fm$ax(); }", |view, offset| view.hover(offset)).unwrap().code;
    assert!(
        forms.contains("\nfloatn fmax(floatn, float)\n") && !forms.contains("float4"),
        "{forms}"
    );
    assert!(at("int n; // n$", |view, offset| view.hover(offset)).is_none());
}

#[test]
fn definitions_follow_scopes_and_files() {
    for (program, expected) in [
        ("void f(int a) {\n{ int a = 1; }\na$++; }", "k.cl:2 a) {"),
        ("void f(int a) {\n{ int a = 1;\na$++; } }", "k.cl:3 a = 1;"),
        ("int g(void);\nint f() { return g$(); }\nint g(void) { return 1; }", "k.cl:4 g(void) {"),
        ("struct s;\nvoid f(struct s$ *s);\nstruct s { int s; };", "k.cl:4 s { int s"),
        ("int f(body b) { return b.i$d; }", "lib.h:2 id; uint "),
        (
            "#undef LANES\n#define LANES 8\nint f() { return LANES$; }\n#undef LANES\n#define LANES 9",
            "k.cl:3 LANES 8",
        ),
        (
            "#define O __attribute__((overloadable))\nO int g(int i) { return 1; }\nO int g(float x) { return 2; }\nint f() { return g$(1); }",
            "k.cl:3 g(int i) ",
        ),
        (
            "#define GET(n) int get_##n() { return n; }\nGET(1)\nint f() { return get_1$(); }",
            "k.cl:3 GET(1)",
        ),
    ] {
        assert_eq!(
            at(program, |view, offset| view.definition(offset)).map(show).as_deref(),
            Some(expected),
            "{program}"
        );
    }
    assert_eq!(at("", |view, _| view.definition(12)).map(show).unwrap(), "lib.h:1 #define L");
}

#[test]
fn references_leave_out_namesakes() {
    let found = |program| {
        at(program, |view, offset| view.references(offset))
            .into_iter()
            .map(show)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        found("float f(body b, float mass) { return mass + b.ma$ss; }"),
        ["lib.h:2 mass; uni", "lib.h:3 mass; }", "k.cl:2 mass; }"]
    );
    assert_eq!(
        found("int f(int n$) { return n; }\nint g(int n) { return n; }"),
        ["k.cl:2 n) { retu", "k.cl:2 n; }"]
    );
    assert_eq!(
        found("#if LANES$ > 8 // LANES\nint a[LANES];\n#endif"),
        ["k.cl:2 LANES > 8", "k.cl:3 LANES];", "lib.h:1 LANES 4"]
    );
}

#[test]
fn completion_works_in_unfinished_statements() {
    let names = |program| {
        let completion = at(program, |view, offset| view.complete(offset));
        completion
            .map(|all| all.candidates.into_iter().map(|one| one.name).collect::<Vec<_>>().join(" "))
    };
    for (program, expected) in [
        ("void f(global body *all) { all[1].$ }", "mass id bits"),
        ("void f(body *b) { int x = 2 * b->m$\n return; }", "mass"),
        ("void f(float2 v) { (v + v).$; }", "x y s0 s1 lo hi even odd"),
        ("void g(int pug) {}\nvoid f(int pun) { { int put; } pu$ }", "pun pull"),
        ("void f() { int i = get_glo$", "get_global_id get_global_offset get_global_size"),
        ("void f(int pun) { if (1) { pu$", "pun pull"),
        ("void f(int pun) {} pu$", "pull"),
        ("void f() { barrier(CLK_LOC$); }", "CLK_LOCAL_MEM_FENCE"),
        ("struct pair { int a; }; void f(struct $", "pair"),
    ] {
        assert_eq!(names(program).as_deref(), Some(expected), "{program}");
    }
    assert!(names("void f(int pun) { barrier($").unwrap().starts_with("pun f "));
    assert!(names("void f(int pun) {} $").unwrap().starts_with("f "));
    assert!(names("uin$").unwrap().starts_with("uint"));
    for program in [
        "int x = 1 >$",
        "// pu$",
        "/* a */ /* pu$ */",
        "constant char s[] = \"pu$\";",
        "float x = 1.$",
    ] {
        assert_eq!(names(program), None, "{program}");
    }
}

#[test]
fn the_call_at_the_cursor_is_the_innermost_open_one() {
    let call = |program| {
        at(program, |view, offset| view.call_at(offset))
            .map(|call| (call.signatures[0].label.clone(), call.argument))
    };
    assert_eq!(call("void f(body b) { dot(pull($"), Some(("float pull(body b)".into(), 0)));
    assert_eq!(
        call("#define M(a, b) a\nvoid f(body b) { M(pull(b), (1, 2$)); }"),
        Some(("M(a, b)".into(), 1))
    );
    assert_eq!(call("void f(body b) { pull(b); $ }"), None);
}

#[test]
fn the_outline_is_of_this_file_alone() {
    let program = "#define N 3\nstruct pair { int a, b; };\nconstant int table[N] = { 1 };\nkernel void k(int n)\n{ int m; }\n";
    at(program, |view, _| {
        let (outline, text) = (view.outline(), format!("#include \"lib.h\"\n{program}"));
        assert_eq!(
            outline.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>(),
            ["N", "pair", "table", "k"]
        );
        assert_eq!(outline[1].members[1].detail, "int b");
        assert_eq!(&text[outline[3].range.clone()], "kernel void k(int n)\n{ int m; }");
    });
}

#[test]
fn no_place_in_no_beginning_of_a_program_fails() {
    let program = "#define É(x) x##_é\nstruct s { float4 v; };\nkernel void k(global struct s *p) { /* ü */ p->v.x = fmax(É(a), 'ß'); }";
    let mut answers = 0;
    for (end, _) in program.char_indices().step_by(5) {
        at(&program[..end], |view, _| {
            for (offset, _) in view.unit.source.map[view.file].source.text().char_indices() {
                answers +=
                    usize::from(view.hover(offset).is_some()) + view.references(offset).len();
                answers += usize::from(view.definition(offset).is_some())
                    + usize::from(view.call_at(offset).is_some());
                answers += usize::from(view.complete(offset).is_some());
            }
            assert!(view.outline().iter().all(|entry| entry.range.start <= entry.name_range.start
                && entry.name_range.end <= entry.range.end));
        });
    }
    assert!(answers > 1000, "{answers}");
}

#[test]
fn a_macros_parameter_is_not_taken_for_another_name() {
    let definition = |line: &str| {
        let program = format!("constant int x = 1;\n{line}\n");
        at(&program, |view, offset| view.definition(offset).map(show))
    };
    assert_eq!(definition("#define TWICE(x) (2 * $x)"), None);
    assert_eq!(definition("#define SUM(y, $x) (y + x)"), None);
    for line in ["#define TWICE (x) * $x", "#define SCALED(y) (y * $x)"] {
        assert_eq!(definition(line).as_deref(), Some("k.cl:2 x = 1;"));
    }
}
