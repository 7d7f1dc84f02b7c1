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
    ("typedef volatile int row[2];\nint g(row r) { return *r; }\nint f(int *p) { return g(p); }", "g(volatile int *r)"),
    ("constant int CHAR_BIT = 4;\n#if CHAR_BIT == 8\nint f(void) { return CHAR_BIT; }\n#endif", "#if CHAR_BIT == 8\nint f(void) { return CHAR_BIT_; }"),
    ("#define PRAGMA(x) _Pragma(#x)\nPRAGMA(OPENCL EXTENSION cl_amd_printf : enable)\nPRAGMA(OPENCL FP_CONTRACT OFF)", "_Pragma(#x)\nPRAGMA(OPENCL FP_CONTRACT"),
    ("#pragma OPENCL EXTENSION cl_amd_printf : enable /* for\nprintf */\n", "printf */\n#endif"),
    // What the preprocessor makes of the text is kept.
    ("#define SIZED(x) (x + sizeof #x)\nfloat f(float y) { return SIZED(sqrtf(y)); }", "(sqrt(y) + sizeof \"sqrtf(y)\")"),
    ("#define NAMED(x) int x = 1, x##_too = 2\nint f(void) { NAMED(local); return local + local_too; }", "int local_ = 1, local_too = 2"),
    ("constant int one = 1;\n#define one (one + 1)\n#define AT(p) (*(int *)(p) + one)\nint f(global int *a, local int *b) { return AT(a) + AT(b); }", "(*(__global int *)(a) + one)"),
    ("#define MAD(name) float name(float *p) { _Pragma(\"OPENCL FP_CONTRACT OFF\") return *p * *p + 1; }\nMAD(g)\nfloat f(global float *a, float b) { return g(a) + g(&b); }", "(__global float *p) { _Pragma(\"OPENCL FP_CONTRACT OFF\")"),
    ("#define K 1\nint g(int *p) { int r = *p + K;\n#undef K\n#define K 2\nreturn r; }\nint f(global int *a, int b) { return g(a) + g(&b); }", "(__global int *p) { int r = *p + 1;"),
    // An address keeps its space.
    ("int f(global int *a) { int *p = a; return *(int *)((size_t)p & ~3); }", "*(__global int *)((size_t)p"),
    ("int f(global int *a) { union { int *words; char *bytes; } u; u.words = a; return *u.bytes; }", "__global char *bytes"),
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

/// The source and the options that a driver gets.
fn for_driver(headers: &[(&str, &str)], text: &str, options: &str) -> (String, String) {
    let repaired = crate::repair_with(headers, text, options, Default::default()).unwrap();
    (String::from_utf8(repaired.source()).unwrap(), repaired.options)
}

#[test]
fn headers_that_are_written_out_take_the_same_branches() {
    let text = "#if __has_include(<a.h>) && !__has_include(<b.h>)\n#include <a.h>\n#endif\n";
    let (source, _) = for_driver(&[("my headers/a.h", "")], text, "-I my headers");
    assert!(source.starts_with("#if 1 && !0\n"), "{source}");

    let header = [("first.h", "#if step == 4\n#define FOUR\n#endif\n")];
    let (source, _) = for_driver(&header, "", "-D step=4 -include first.h");
    assert!(source.find("#define step").unwrap() < source.find("#if step").unwrap(), "{source}");
}

#[test]
fn a_repair_is_safe_only_where_its_meaning_is_certain() {
    use clinic_report::Safety::{Safe, Unsafe};
    #[rustfmt::skip]
    let cases = [
        ("kernel void k(int *a) { a[0] += 1; }", Some(Safe)),
        ("kernel void k(int *a, local int *t) { *t = a[0]; barrier(CLK_LOCAL_MEM_FENCE); }", Some(Safe)),
        ("kernel void k(int *t, global int *a) { t[0] = 1; barrier(CLK_LOCAL_MEM_FENCE); *a = t[0]; }", Some(Unsafe)),
        ("uint max(uint a, uint b) { return a; }\nfloat f(void) { return max(1.5f, 2.5f); }", Some(Unsafe)),
        ("void elsewhere(int *p);\nvoid f(global int *a) { elsewhere(a); }", Some(Unsafe)),
        ("int f(global int *a, size_t at) { int *p = a, *q = (int *)at; return *p + *q; }", Some(Unsafe)),
        ("int exported(void) { local int cell; return cell; }", Some(Unsafe)),
        ("float f(float x) { { auto x = 1.5f; } return x; }", None),
        ("typedef struct __attribute__((packed)) { char tag; int4 v; } s;\nint f(global s *p, int j) { return p->v[j]; }", None),
    ];
    for (text, safety) in cases {
        assert_eq!(crate::reports(text, "")[0].fix, safety, "{text}");
    }
    let examination =
        crate::examine_with(&[], "", "-Wp,-DWIDE -cl-nv-cstd=CL2.0 -D step=4 -U step");
    assert_eq!(
        examination.findings.iter().map(|it| it.is_repairable()).collect::<Vec<_>>(),
        [false; 2]
    );
}

#[test]
fn a_repair_keeps_what_the_program_means() {
    for (text, part) in REWRITES {
        let fixed = crate::fix_with(&[], text, "").concat();
        assert!(fixed.contains(part), "{text}\nbecame\n{fixed}");
        assert!(crate::reports(&fixed, "").iter().all(|report| !report.is_error()), "{fixed}");
    }
}
