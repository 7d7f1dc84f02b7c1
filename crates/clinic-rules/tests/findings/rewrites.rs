//! Repairs that a simpler edit would get wrong without an error: what `fix --unsafe` must write.

/// A program, and a part of what it becomes.
#[rustfmt::skip]
const REWRITES: &[(&str, &str)] = &[
    // A declaration that moves must not meet other meanings of its words.
    ("enum { N = 1 };\nint f(int j) { enum { N = 5 }; static const int t[] = { N }; return t[j]; }", "t[] = { 5 };"),
    ("constant float k = 1;\nfloat f(int j) { const float k = 1.5f; static const float t[] = { k }; return t[j]; }", "t[] = { (1.5f) };"),
    ("typedef char T;\nint f(int j) { typedef int T; static T t[] = { 300 }; return t[j]; }", "static __constant int t[]"),
    ("enum { N = 2 };\nkernel void k(void) { { enum { N = 64 }; local int t[N]; t[0] = 0; } }", "{ local int t[64]; {"),
    ("kernel void k(void) { { typedef int T; local T t[4] __attribute__((aligned(16))); t[0] = 0; } }", "local int t[4] __attribute__((aligned(16))); {"),
    ("void f(void);\nkernel void k(void) { f(); }\n#define N 64\ntypedef int T;\nvoid f(void) { local T t[N]; t[0] = 0; }", "{ local int t[64]; f(t); }"),
    // A call that the built-in function takes as it is stays its call.
    ("int sign(int x) { return x; }\nfloat f(void) { return sign(0.5f) + sign(1); }", "sign(0.5f) + sign_(1)"),
    ("uint rotate(uint x, uint n) { return x >> n; }\nuint f(void) { return rotate(8, 3); }", "rotate_(8, 3)"),
    ("int atomic_add(int a, int b) { return a; }\nvoid f(global int *p) { atomic_add(p, atomic_add(1, 2)); }", "atomic_add(p, atomic_add_(1, 2))"),
    ("enum { min, max };\nint f(void) { return max; }", "{ min_, max_ };\nint f(void) { return max_; }"),
    ("uint ctz(uint x) { return x; }", "ctz_("),
    ("uint as_uint(float x) { return x; }", "as_uint_("),
    ("typedef ushort half;\nint f(half h) { half twice = 2 * h; return twice; }", "f(half_ h) { half_ twice"),
    // Values are kept.
    ("char4 f(char4 a, uchar4 b) { return a < b; }", "convert_int4(a) < convert_int4(b)"),
    ("float f(long n) { return fmod(n, 2); }", "fmod((double)n, 2.0)"),
    ("float f(void) { return sqrt(get_global_id(0)); }", "sqrt(1.0 * get_global_id(0))"),
    ("float t[] = { 1 };\nfloat at(float *p) { p++; return p[-1]; }\nfloat f(void) { return at(t); }", "at(__constant float *p)"),
    ("void f(global int *a) { int *p = ({ a + 1; }); *p = 0; }", "__global int *p"),
    ("sampler_t nearest = CLK_FILTER_NEAREST;", "__constant sampler_t"),
];

#[test]
fn a_header_that_is_read_for_two_types_is_not_edited_for_one() {
    let header = [("least.h", "T NAME(T x, short y) { return min(LIMIT, y) + x; }")];
    let reading = |ty, limit| {
        format!(
            "#define T {ty}\n#define NAME of_{ty}\n#define LIMIT {limit}\n#include \"least.h\"\n#undef T\n#undef NAME\n#undef LIMIT\n"
        )
    };
    let text = reading("int", "5") + &reading("float", "(short)x");
    for fixed in crate::fix_with(&header, &text, "") {
        assert!(fixed.contains("#include"), "{fixed}");
    }
    let header = [("put.h", "void NAME(T *p) { *p = LIMIT; }")];
    let text = text.replace("least", "put").replace("(short)x", "1")
        + "kernel void k(global int *a, local float *b) { of_int(a); of_float(b); }";
    let repaired = crate::repair_with(&header, &text, "", Default::default()).unwrap();
    assert_eq!(repaired.errors, []);
}

#[test]
fn a_repair_keeps_what_the_program_means() {
    for (text, part) in REWRITES {
        let fixed = crate::fix_with(&[], text, "").concat();
        assert!(fixed.contains(part), "{text}\nbecame\n{fixed}");
        assert!(crate::reports(&fixed, "").iter().all(|report| !report.is_error()), "{fixed}");
    }
}
