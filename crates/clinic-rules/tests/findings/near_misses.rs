//! For each repair, something like its fault that `fix --unsafe` must leave as it is.

/// Valid as they are.
#[rustfmt::skip]
const SOUND: &[(&str, &str)] = &[
    ("access-qualifier", "kernel void k(__write_only image2d_t image) {}"),
    ("ambiguous-call", "float4 f(float4 v, int a) { return clamp(v, 0, 1) + min(a, 3); }"),
    ("amd-media-ops", "#ifdef cl_amd_media_ops\n#pragma OPENCL EXTENSION cl_amd_media_ops : enable\n#else\nuint amd_sad(uint a) { return a; }\n#endif\nuint f(void) { return amd_sad(1); }"),
    ("array-parameter", "int f(int a[2], global int b[2]) { return a[0] + b[0]; }\nint g(int a[2], global int *b) { int own[2] = { 0 }; return f(own, b) + f(a, b); }"),
    ("builtin-name", "typedef struct { int length; } line;\n__attribute__((overloadable)) line max(line a) { int step = 1; a.length = step; return a; }"),
    ("builtin-name", "#if __OPENCL_C_VERSION__ < 200\nuint ctz(uint x) { return x; }\n#endif"),
    ("c-function", "void memcpy(int *to) { *to = 1; }\n#define assert(x) (void)(x)\nvoid f(int *p) { memcpy(p); assert(p); }"),
    ("c-name", "int offsetof(int a) { return a; }\nint f(int alignof) { return offsetof(alignof); }"),
    ("c-prototype", "float sqrtf(float);\nfloat elsewhere(float);\nfloat f(float x) { return elsewhere(x); }"),
    ("c-name", "typedef unsigned int uint32_t;\nuint32_t f(void) { return 1; }"),
    ("c-math-name", "float sqrtf(float x) { return erf(x); }\nfloat f(float x) { return sqrtf(x) + modf(x, &x); }"),
    ("double-literal", "float f(float x) { return x * 0.1; }"),
    ("incompatible-pointer", "const int *f(int *p) { void *any = p; return any; }"),
    ("inline-linkage", "// -cl-opt-disable\nstatic inline int f(void) { return 1; }\nextern inline int g(void) { return f(); }\nint h(void) { return g(); }"),
    ("long-long", "ulong f(ulong x) { long long_long = 1; return (x ^ 0xffULL) + long_long; }"),
    ("misplaced-local", "void f(local int *a) { { local int *p = a; *p = 1; } }"),
    ("missing-address-space", "void f(int *p) { *p = 1; }\nkernel void k(global int *out) { int own, *p = &own; f(p); *out = own; }"),
    ("missing-address-space", "// -cl-std=CL2.0\nkernel void k(global int *out) { int *p = out; *p = 1; }"),
    ("mixed-vectors", "float4 f(float4 v, int n, int4 m) { return v * n + as_float4(m); }"),
    ("needs-fp16", "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nhalf f(global half *p) { return p[0]; }"),
    ("needs-fp16", "float f(global half *p) { return vload_half(0, p + 1); }"),
    ("null-macro", "#define NULL 0\nglobal int *f(void) { return NULL; }"),
    ("program-scope", "// -cl-std=CL2.0\nconst int table[1] = { 1 };"),
    ("reserved-macro", "// -Ddouble=float -Dsin=native_sin -Dsteps=4\nfloat f(double x) { return sin(x) * steps; }"),
    ("reserved-word", "void f(int local *p, int global *locals) { int pipe = *p; *locals = pipe; }"),
    ("storage-class", "static constant int one = 1;\nstatic int f(void) { return one; }"),
    ("sub-group-function", "uint f(void) {\n#ifdef cl_khr_subgroups\nreturn get_sub_group_size();\n#endif\n}"),
    ("unknown-extension", "#ifdef cl_amd_printf\n#pragma OPENCL EXTENSION cl_amd_printf : enable\n#endif"),
    ("variadic-macro", "#define F(...) max(__VA_ARGS__)"),
    ("variadic-macro", "// -cl-std=CL1.2\n#define F(a, rest...) max(a, rest)\n#define G (...)\n#define H(a) printf(\"...\", a)"),
    ("vector-subscript", "float f(float4 *vectors) { return vectors[1].x; }"),
    ("vendor-builtin", "uint popcnt(uint x) { return x & 1; }\nuint f(void) { return popcnt(3); }"),
    ("work-group-function", "// -cl-std=CL2.0\nint f(int x) { return work_group_reduce_add(x); }"),
];

/// Wrong, but any repair would be a guess.
#[rustfmt::skip]
const BEYOND_REPAIR: &[(&str, &str)] = &[
    ("ambiguous-call", "int f(float x) { return abs(x); }"),
    ("ambiguous-call", "int f(uchar a, int b) { return add_sat(a, b); }"),
    ("address-space", "void f(global int *p) {}\nkernel void k(local int *a) { f(a); }"),
    ("missing-address-space", "kernel void k(global int *a, local int *b, int n) { int *p = a; if (n) p = b; *p = 1; }"),
    ("missing-address-space", "kernel void k(global int *a) { private int *p = a; }"),
    ("c-header", "#include <stdint.h>\n#if SIZE_MAX > 1\n#endif"),
    ("c-header", "#include <stdlib.h>\n#ifdef RAND_MAX\n#endif"),
    ("undeclared", "float f(float x) { return clampf(x, 0, 1); }"),
    ("initializer", "constant int a;\nconstant int a = 1;"),
    ("missing-address-space", "int g(int x) { return x; }\n#define g(x) g(x + 1)\n#define AT(p) g(*(int *)(p))\nint f(global int *a, local int *b) { return AT(a) + AT(b); }"),
    ("c-prototype", "float sqrtf(float), other(float);\nfloat f(float x) { return sqrtf(x); }"),
    ("variadic-macro", "// -cl-std=CL1.2\n#define F(a, ...) f(a __VA_OPT__(,) __VA_ARGS__)"),
    ("no-overload", "#define ANY __attribute__((overloadable))\nANY void g(local int *p) {}\nANY void g(constant int *p) {}\nvoid f(global int *p) { g(p); }"),
    ("syntax", "int f(int a) { return a true; }"),
    ("c-math-name", "float f(void) { return nanf(\"\"); }"),
    ("misplaced-local", "int f(void) { local struct { int a; } cell; return cell.a; }"),
    ("program-scope", "int f(void) { typedef struct { int a; } one; static const one cell = { 1 }; return cell.a; }"),
    ("program-scope", "int count = 0;\nvoid bump(global int *p) { global int *q = p; ++*q; }\nvoid f(void) { bump(&count); }"),
    ("program-scope", "int counts[1] = { 0 };\nvoid f(void) { atomic_inc(counts); }"),
    ("incompatible-pointer", "struct s;\nvoid g(struct s *p);\nvoid f(void) { struct s { int a; } own; g(&own); }"),
    ("undeclared", "float f(float x) { return scalef(x); }"),
    ("missing-include", "#include <mine.h>"),
    ("misplaced-local", "void f(void) { local int a = 1; }"),
    ("invalid-operand", "float4 f(float4 a, float2 b) { return a + b; }"),
    ("needs-fp16", "float f(half x) { return nextafter(x, x); }"),
    ("program-scope", "int counter = 0;\nvoid f(void) { counter++; }"),
    ("vendor-builtin", "int f(int x) { return __builtin_amdgcn_s_getreg(x); }"),
    ("sub-group-function", "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global int *a) { if (get_global_id(0)) *a = intel_sub_group_shuffle(*a, 1); }"),
];

/// The codes that `text` gets.
fn left_alone(text: &str) -> Vec<String> {
    let options = text.lines().next().and_then(|line| line.strip_prefix("// ")).unwrap_or_default();
    assert_eq!(crate::fix_with(&[], text, options), [""; 0], "{text}");
    crate::reports(text, options).into_iter().map(|report| report.code).collect()
}

#[test]
fn what_is_sound_gets_no_finding_and_no_edit() {
    for (rule, text) in SOUND {
        assert_eq!(left_alone(text), [""; 0], "{rule}");
    }
}

#[test]
fn what_has_no_sure_repair_is_reported_and_kept() {
    for (code, text) in BEYOND_REPAIR {
        assert_eq!(left_alone(text).first().map(String::as_str), Some(*code), "{text}");
    }
}

#[test]
fn options_that_only_look_foreign_or_spaced_get_no_finding() {
    assert_eq!(
        crate::lines_and_codes("", "-D A=-O5 -I \"a b\" -I c -cl-mad-enable -Werror"),
        [""; 0]
    );
}
