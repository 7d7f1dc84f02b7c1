//! What a plain `fix` leaves, because other options or includers would read the edit otherwise, and
//! what it still repairs beside such text.

use clinic_report::Safety;

use crate::fix_up_to;

/// Options may stand in a comment on the first line. A line of `---` follows the text of `h.h`.
struct Program {
    header: String,
    main: String,
    options: &'static str,
}

impl Program {
    fn new(text: &'static str) -> Self {
        let options = text.lines().next().and_then(|it| it.strip_prefix("// ")).unwrap_or_default();
        let (header, main) = text.split_once("\n---\n").unwrap_or(("", text));
        Self { header: format!("{header}\n"), main: main.to_owned(), options }
    }

    fn fixed(&self) -> Self {
        let options = self.options;
        let files = fix_up_to(Safety::Safe, &[("h.h", &self.header)], &self.main, options).files;
        let text = |name: &str, old: &String| {
            let edited = files.values().find(|file| file.path().ends_with(name));
            edited.map_or(old.clone(), |file| file.text().to_owned())
        };
        Self { header: text("h.h", &self.header), main: text("main.cl", &self.main), options }
    }

    fn text(&self) -> String {
        format!("{}---\n{}", self.header, self.main)
    }

    /// The findings that are errors or have a repair, in prose.
    fn findings(&self) -> Vec<(Option<Safety>, String)> {
        let examination = crate::examine_with(&[("h.h", &self.header)], &self.main, self.options);
        let open = examination.reports().filter(|report| report.is_error() || report.fix.is_some());
        open.map(|report| (report.fix, report.prose())).collect()
    }
}

/// Each with a part of the note that says why.
#[rustfmt::skip]
const LEFT: &[(&str, &str)] = &[
    // A type or a value that the options choose.
    ("#ifdef D\ntypedef double4 real4;\n#else\ntypedef float4 real4;\n#endif\nreal4 f(real4 v) { return v * 0.1; }", "`real4` depends on `#ifdef D`"),
    ("// -D T=short\n#include <stdlib.h>\nint f(T d) { return abs(d) - 100 < 0; }", "`T` comes from the build options"),
    ("// -D T=float\n#include <stdlib.h>\nint f(T d) { return abs(d) - 100 < 0; }", "`T` comes from the build options"),
    ("// -D T=int\n#include <math.h>\nlong f(T x) { return exp(x) * 1000; }", "`T` comes from the build options"),
    ("// -D T=float\n#include <math.h>\nT f(float x) { T y = exp(x); return y; }", "`T` comes from the build options"),
    ("// -D V=float4\nV f(V v) { return v * -(0.1); }", "`V` comes from the build options"),
    ("#ifndef V\n#define V float4\n#endif\ntypedef V real4;\ntypedef struct { real4 at; } body;\nvoid f(body *b) { b->at *= 0.1; }", "`V` depends on `#ifndef V`"),
    ("// -D T=float\n#define JOIN2(a, b) a##b\n#define JOIN(a, b) JOIN2(a, b)\n#define V JOIN(T, 4)\nvoid f(V v) { v = v * 0.1; }", "`T` comes from"),
    ("// -D V=float4\nV g(void);\nvoid f(void) { g() * 0.1; }", "`V` comes from"),
    ("// -D V=float4\nvoid f(int4 n) { V v = n; }", "`V` comes from"),
    ("// -D V=float4\nV f(int4 n) { return n; }", "`V` comes from"),
    ("// -D V=float4\nvoid g(V v);\nvoid f(int4 n) { g(n); }", "`V` comes from"),
    ("// -D N=3\nenum { FIRST = N, SECOND };\nuint f(uint x) { return min(x, SECOND); }", "`N` comes from"),
    ("#ifdef D\n#define float4 double4\n#endif\nvoid f(float4 v) { v = v * 0.1; }", "`float4` depends on `#ifdef D`"),
    ("void f(void) {\n#if WIDE\ndouble4\n#else\nfloat4\n#endif\nv = 1; v = v * 0.1; }", "depends on `#if WIDE`"),
    ("void f(float4 v, double4 w) { {\n#ifdef D\ndouble4 v = w;\n#endif\nv = v * 0.1; } }", "`v` depends on `#ifdef D`"),
    ("#ifdef D\n#define WIDEN(v) convert_double4(v)\n#else\n#define WIDEN(v) v\n#endif\nvoid f(float4 v) { WIDEN(v) * 0.1; }", "`WIDEN` depends"),
    ("// -D T=uint\nvoid f(T x) { uchar *p = &x; }", "`T` comes from"),
    ("// -D OUT=int\nvoid f(write_only OUT sink) {}", "`OUT` comes from"),
    ("#ifdef OWN\nfloat sqrtf(float x) { return x; }\n#endif\nfloat f(float x) { return sqrtf(x); }", "`sqrtf` depends on `#ifdef OWN`"),
    ("#ifdef OWN\ntypedef ulong uint32_t;\n#endif\nuint32_t f(void) { return 1; }", "`uint32_t` depends"),
    // A range that holds in this build alone. The note gives the readings that are left.
    ("// -D N=3\nuint f(uint x) { int n; n = N; return min(x, n); }", "note:"),
    ("uint f(uint x) { int n = 3;\n#ifdef BACK\nn = -3;\n#endif\nreturn min(x, n); }", "note:"),
    ("uint f(uint x, int n) {\n#ifndef FAST\nif (n < 0) return 0;\n#endif\nreturn min(x, n); }", "note:"),
    ("// -D T=uchar\nuint f(uint x, T t) { int n = (int)t; return min(x, n); }", "note:"),
    ("uint g(uint x, int n) { return min(x, n); }\nkernel void k(int s) { g(1, 2);\n#ifdef WIDE\ng(1, s);\n#endif\n}", "note:"),
    ("static uint g(uint x, int n) { return min(x, n); }\n---\n#include \"h.h\"\nkernel void k(void) { g(1, 2); }", "note:"),
    // An address space that they choose.
    ("#ifdef L\n#define MEM local\n#else\n#define MEM global\n#endif\nvoid f(MEM int *a) { int *p = a; }", "`MEM` depends"),
    ("#ifdef OWN\n#define FROM &own\n#else\n#define FROM a\n#endif\nvoid f(global int *a) { int own, *p; p = FROM; }", "`FROM` depends"),
    ("void f(global int *a) { int own; int *p;\n#ifdef OWN\np = &own;\n#else\np = a;\n#endif\n*p = 1; }", "may use `p` at main.cl:3"),
    ("#ifdef C\n#define KEPT global\n#else\n#define KEPT\n#endif\nKEPT int table[1] = { 1 };", "`KEPT` depends"),
    // A user that they bring to light.
    ("int table[1] = { 1 };\nvoid f(void) {\n#ifdef SET\ntable[0] = 2;\n#endif\n}", "may use `table` at main.cl:4"),
    ("uint step(uint x) { return x; }\n#define NEXT(x) step(x)\n#define TRACE(x)\nuint f(void) { TRACE(NEXT(2)); return NEXT(1); }", "may use `step` at main.cl:4"),
    ("uint step(uint x) { return x; }\n#ifdef MORE\n#include \"more.h\"\n#endif", "may use `step` at main.cl:3"),
    ("constant float M_PI = 3;\n#ifdef MORE\nfloat f(void) { return M_PI; }\n#endif", "may use `M_PI`"),
    ("#define SCALE(v) v * 0.1\nvoid f(float4 v, double4 w) { SCALE(v);\n#ifdef D\nSCALE(w);\n#endif\n}", "the macro `SCALE`"),
    // A build that the repair would let through, unexamined.
    ("#ifdef B\n#define ONE 1\n#endif\nhalf gain(void) {\n#ifdef B\nreturn 3;\n#else\nreturn 2;\n#endif\n}", "`gain` depends on `#ifdef B`"),
    ("#include <stdint.h>\n#ifdef LCG\nulong f(ulong x) { return x * 5ULL >> 33; }\n#endif", "C"),
    ("#include <stdlib.h>\n#ifdef NEAR\nint f(int x) { return abs(x) - 10 < 0; }\n#endif", "C"),
    ("kernel void k(local uint *s) { s[get_local_id(0)] = amd_bfm(1u, 1u);\n#ifndef FAST\nbarrier(CLK_LOCAL_MEM_FENCE);\n#endif\n}", "`barrier` depends on `#ifndef FAST`"),
    ("// -D W=32\nkernel void k(global int *a) { int s = sub_group_reduce_add(1); if (get_local_id(0) % W == 0) *a = s; }", "`W` comes from"),
    ("kernel void k(global int *a) {\n#ifdef TAIL\nif (get_local_id(0) > 31) return;\n#endif\na[get_local_id(0)] = sub_group_reduce_add(1); }", "`k` depends on `#ifdef TAIL`"),
    ("#ifdef D\n#define ROOT sqrt\ntypedef double real;\n#else\n#define ROOT sqrtf\ntypedef float real;\n#endif\nreal f(real x) { return ROOT(x); }", "depends on `#ifdef D`"),
    // What a declaration that moves would lose.
    ("// -D N=4\nkernel void k(void) { { enum { SIZE = N }; local int t[SIZE]; t[0] = 0; } }", "`N` comes from"),
    ("kernel void k(void) { {\n#ifndef LESS\nlocal int t[4];\n#endif\n} }", "`t` depends on `#ifndef LESS`"),
    // A header's other includers.
    ("uint f(VEC v, int j) { return v[j]; }\n---\n#define VEC float4\n#include \"h.h\"", "`VEC` depends on what includes h.h"),
    ("real4 f(real4 v) { return v * 0.1; }\n---\ntypedef float4 real4;\n#include \"h.h\"", "`real4` depends on what includes h.h"),
    ("#define SCALE(v) v * 0.1\n---\n#include \"h.h\"\nvoid f(float4 v) { SCALE(v); }", "the macro `SCALE`"),
    ("uint step(uint x) { return x; }\n---\n#include \"h.h\"", "include h.h may use `step`"),
    ("typedef ushort half;\n---\n#include \"h.h\"", "include h.h may use `half`"),
    ("typedef struct { int *cells; } view;\n---\n#include \"h.h\"\nvoid f(global int *a) { view v = { a }; }", "include h.h may use `cells`"),
    ("int total(int x) { return work_group_reduce_add(x); }\n---\n#include \"h.h\"\nkernel void k(void) { total(1); }", "include h.h may use `total`"),
];

/// Each with a part of what it becomes.
#[rustfmt::skip]
const MADE: &[(&str, &str)] = &[
    ("// -D N=4\nvoid f(global float4 *v) { v[N] = v[N + 1] * 0.5; }", "* 0.5f"),
    ("// -D T=int\nvoid f(T n) { float4 v = (float4)(n) * 0.5; }", "* 0.5f"),
    ("// -D T=int\ntypedef struct { T tag; float4 at; } body;\nvoid f(body *b) { b->at *= 0.5; }", "*= 0.5f"),
    ("#ifndef D\ntypedef float4 real4;\nreal4 f(real4 v) { return v * 0.5; }\n#else\ntypedef double4 real4;\n#endif", "* 0.5f"),
    ("#ifdef __OPENCL_VERSION__\ntypedef float4 real4;\n#endif\n#if 0\n#define real4 double4\n#endif\nreal4 f(real4 v) { return v * 0.5; }", "* 0.5f"),
    ("// -D N=4\nuint f(uint x) { for (int j = 0; j < N; j++) x += min(x, j); return x; }", "min(x, (uint)j)"),
    ("// -D T=float\nT f(T x) { return sqrtf(x); }", "sqrt((float)x)"),
    ("// -D GAIN=2\nfloat f(float x) { return GAIN * sqrtf(x); }", "GAIN * sqrt(x)"),
    ("// -D T=float\nvoid f(global T *a) { T *p = a;\n#ifdef DEBUG\nprintf(\"%f\", p[0] + *p);\n#endif\n}", "__global T *p"),
    ("void f(global int *a) {\n#ifndef OWN\nint *p = a;\n#else\nint own, *p = &own;\n#endif\n}", "__global int *p = a"),
    ("// -D T=float -D N=2\nconst T table[N] = { 1, 2 };\n#ifdef MORE\nT f(void) { return table[1]; }\n#endif", "__constant const T table[N]"),
    ("// -D N=4\nkernel void k(void) { { local int t[N];\n#ifdef MORE\nvstore4(0, 0, t);\n#endif\n} }", "{ local int t[N]; {"),
    ("void f(global int *a) { int local = 1; *a = local;\n#ifdef MORE\nlocal int *p;\n#endif\n}", "int local_ = 1"),
    ("void set(int *p) { *p = 1; }\nvoid f(global int *a) { set(a);\n#ifdef MORE\nint own; set(&own);\n#endif\n}", "set_global(a)"),
    ("#ifndef H\n#define H\ntypedef float4 real4;\nreal4 f(real4 v) { return v * 0.5; }\n#endif\n---\n#include \"h.h\"\n#include \"h.h\"", "typedef float4 real4;\nreal4 f(real4 v) { return v * 0.5f; }\n#endif"),
    ("const float4 table[1] = { 1 };\n---\n#include \"h.h\"", "__constant const float4 table"),
    ("#define ROOT(x) sqrtf(x)\nfloat4 g(void);\n---\n#include \"h.h\"\nfloat f(float x) { return ROOT(x); }", "#define ROOT(x) sqrt((float)(x))"),
    ("void set(uint2 *p) { *p = 1; }\nvoid set_global(__global uint2 *p) { *p = 1; }\n---\n#include \"h.h\"\nvoid f(global uint2 *a) { set(a); }", "{ set_global(a); }"),
    ("void set(uint2 *p) { *p = 1; }\nvoid set_global(__global uint2 *p) { *p = 2; }\n---\n#include \"h.h\"\nvoid f(global uint2 *a) { set(a); }", "{ set_global2(a); }"),
    ("typedef int *cursor;\n---\n#include \"h.h\"\nvoid f(global int *a) { cursor c = a; }", "typedef int *cursor;\n---"),
    ("T NAME(T *p) { return *p; }\n---\n#define T int\n#define NAME first\n#include \"h.h\"\nint f(global int *a) { return first(a); }", "\"h.h\"\nint first_global(__global int *p)"),
];

#[test]
fn a_repair_that_may_not_suit_another_build_says_why_and_waits() {
    let wrong = LEFT.iter().filter_map(|&(text, reason)| {
        let program = Program::new(text);
        let (findings, fixed) = (program.findings(), program.fixed().text());
        let is_told =
            |(fix, prose): &(_, String)| *fix == Some(Safety::Unsafe) && prose.contains(reason);
        (!findings.iter().any(is_told) || fixed != program.text())
            .then(|| format!("{fixed}\n{findings:?}\n\n"))
    });
    assert_none(wrong.collect());
}

#[test]
fn a_repair_that_suits_them_all_is_made_once() {
    let wrong = MADE.iter().filter_map(|&(text, part)| {
        let fixed = Program::new(text).fixed();
        let (findings, text) = (fixed.findings(), fixed.text());
        (!text.contains(part) || !findings.is_empty() || fixed.fixed().text() != text)
            .then(|| format!("{text}\n{findings:?}\n\n"))
    });
    assert_none(wrong.collect());
}

#[track_caller]
fn assert_none(wrong: String) {
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn hundreds_of_one_mistake_are_all_repaired() {
    for (head, each, tail) in [
        ("kernel void k(global int *a) {\n", "if (*a) { local int t[2]; t[0] = 1; }\n", "}"),
        ("", "const int table@[1] = { 1 };\n", ""),
        ("void f(float4 v) {\n", "v = v * 0.5;\n", "}"),
    ] {
        let lines: String = (0..500).map(|line| each.replace('@', &line.to_string())).collect();
        let program =
            Program { header: String::new(), main: [head, &lines, tail].concat(), options: "" };
        assert_eq!(program.findings().len(), 500);
        assert_eq!(program.fixed().findings(), [], "{each}");
    }
}
