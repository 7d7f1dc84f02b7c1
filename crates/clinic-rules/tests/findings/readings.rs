//! A driver gets a repair only if the program has one reading.

use clinic_sema::{Target, target};

const PARAMETERS: &str = "global int *out, int s, uint u, long l, ulong big, float x, double d, \
    uchar4 a, uchar4 b, char4 c, int4 v, float4 f, double4 e";

/// A function's body, and a part of what a driver gets for it.
#[rustfmt::skip]
const CERTAIN: &[(&str, &str)] = &[
    ("int cap = 1000; *out = min(big, cap);", "min(big, (ulong)cap)"),
    ("*out = max(s & 255, u);", "max((uint)(s & 255), u)"),
    ("*out = max(s, l);", "max((long)s, l)"),
    ("int i = get_global_id(0) * 4 + 1; *out = min(i, u);", "min((uint)i, u)"),
    ("for (int j = 0; j < s; j++) *out += min(j, u);", "min((uint)j, u)"),
    ("if (s < 0) return; *out = min(s, u);", "min((uint)s, u)"),
    ("if (x > 1 && 0 <= s) *out = min(s, u);", "min((uint)s, u)"),
    ("int n = 3; if (x > 1) n = 7; *out = min(n, u);", "min((uint)n, u)"),
    ("*out = fmod(s, 7);", "fmod((double)s, 7.0)"),
    ("*out = pow(x, 2.2);", "pow((double)x, 2.2)"),
    ("x = fmax(x, 0.1);", "fmax(x, 0.1f)"),
    ("e = pow(f, e);", "convert_double4(f)"),
    ("int step = -3; x = mul24(step, u);", "mul24(step, (int)u)"),
    ("*out = mad24(s, get_local_id(0), 1u);", "(int)get_local_id(0)"),
    ("*out = mad24(s, u, s);", "((uint)(s) * (uint)( u) + (uint)( s))"),
    ("u = rotate(u, l);", "rotate(u, (uint)l)"),
    ("*out = any(a);", "any(convert_char4(a))"),
    ("f = select(f, f, a > b);", "convert_int4(a > b)"),
    ("v = a * 3 / 4;", "convert_int4(a) * 3 / 4"),
    ("a = a * 3 / 4;", "convert_uchar4(convert_int4(a) * 3 / 4)"),
    ("a = a * 3 + b;", "a * (uchar)3 + b"),
    ("c = a > 128;", "a > (uchar)128"),
    ("v = ((a >> 1) + (b >> 1)) * 3;", "convert_int4((a >> 1) + (b >> 1)) * 3"),
    ("v = a * c;", "convert_int4(a) * convert_int4(c)"),
    ("v = v * 0.5;", "convert_double4(v) * 0.5"),
    ("a /= c;", "a = convert_uchar4(convert_int4(a) / convert_int4(c))"),
    ("e = native_sqrt(e);", "= sqrt(e)"),
    ("e = native_divide(e, e + 1);", "((e) / ( e + 1))"),
    ("x = sqrtf(min(l, s));", "sqrt((float)(min(l, (long)s)))"),
    ("x = fmaxf(labs(l), 1);", "fmax((float)((long)abs(l)), 1.0f)"),
    ("l = labs(big);", "(long)abs((long)big)"),
    ("\n#include <stdlib.h>\n*out = abs(s) - 100 < 0;", "(int)abs(s) - 100"),
    ("\n#include <stdint.h>\nunsigned long long w = big * big; *out = w % 7;", "unsigned  long w"),
    ("\n#include <stdlib.h>\n*out = abs(u - 3u);", "abs((int)(u - 3u))"),
    ("\n#include <stdint.h>\n*out = l == 0xFFFFFFFFFFFFFFFFULL;", "0xFFFFFFFFFFFFFFFFUL;"),
    ("\n#include <math.h>\nd = exp(x) + 1.0; x = exp(x);", "exp((double)x) + 1.0; x = exp(x);"),
    ("vstore4(a * 3 / 4, 0, (global uchar *)out);", "vstore4(convert_uchar4(convert_int4(a) * 3 / 4), 0, (global uchar *)out)"),
    ("vstore4(v * 0.5f, 0, out);", "vstore4(convert_int4(convert_float4(v) * 0.5f), 0, out)"),
    ("\n#include <math.h>\nd = sqrtf(x) / 0.7f;", "d = (float)sqrt(x) / 0.7f"),
    ("e = fmax(s, big) * f;", "convert_double4(f)"),
    ("\n#include <math.h>\n#ifdef isnan\n*out = 1;\n#endif\n", "#define isnan isnan"),
    ("\n#include <math.h>\nd = floor(x) * x;", "floor((double)x) * x"),
    ("v -= (f < 4.0);", "f < 4.0f"),
    ("f = f * (0,25);", "(0.25"),
    ("\n#include <math.h>\nx = 1 / (1 + exp(x));", "exp((double)x)"),
    ("\n#include <stdlib.h>\n*out = abs(l) - 100 < 0;", "(long)abs(l) - 100"),
    ("double4 r = f * 0.1 + 1.0;", "convert_double4(f) * 0.1"),
    ("\n#define NDEBUG\nassert(s);", "#define assert"),
];

/// A function's body, and a part of the note that gives its readings.
#[rustfmt::skip]
const IN_DOUBT: &[(&str, &str)] = &[
    ("*out = min(big, s);", "`s` may be negative"),
    ("*out = max(s, 3u);", "`s` may be negative"),
    ("*out = min(u, -1);", "`-1` may be negative"),
    ("int n = 3; n -= s; *out = min(n, u);", "`n` may be negative"),
    ("int n = 3, *p = &n; *p = s; *out = min(n, u);", "`n` may be negative"),
    ("if (s >= 0) { s = *out; *out = min(s, u); }", "`s` may be negative"),
    ("if (s >= 0u) *out = min(s, u);", "`s` may be negative"),
    ("if (s >= 0 || x > 1) *out = min(s, u);", "`s` may be negative"),
    ("if (x > 1) goto in; if (s >= 0) { in: *out = min(s, u); }", "`s` may be negative"),
    ("int hash = get_global_id(0) * 2654435761u; *out = min(hash, u);", "`hash` may be negative"),
    ("x = mul24(s, u);", "may be negative"),
    ("l = rotate(s, u);", "`int` or as `uint`"),
    ("u = add_sat(u, s);", "`s` may be negative"),
    ("f = select(f, f, a);", "`a` may mean something else"),
    ("v = (a + b) / 2;", "`(a + b)` wraps at 8 bits"),
    ("v = a << 4;", "`a << 4` wraps at 8 bits"),
    ("f = (f > 0.0f) * f;", "is -1 in the lanes"),
    ("a = (a > 32) * 255;", "is -1 in the lanes"),
    ("v += a > s;", "is -1 in the lanes"),
    ("f = (float4)(f > 0.0f) * f;", "is -1 in the lanes"),
    ("int4 m = f > 0.0f; f = m * f;", "is -1 in the lanes"),
    ("f = (f > 0.0f) - (f < 0.0f);", "is -1 in the lanes"),
    ("*out = any(a & 0x80);", "`any` depends on the width"),
    ("v = clz(a | 1);", "`clz` depends on the width"),
    ("\n#include <stdint.h>\n#if __WORDSIZE == 64\n#endif\n", "`__WORDSIZE`"),
    ("c = abs(a - b) > 10;", "`a - b` wraps at 8 bits"),
    ("int hash = get_local_id(0) * 1103515245u; *out = min(hash, u);", "`hash` may be negative"),
    ("assert(s++);", "cannot abort"),
];

fn program(body: &str) -> String {
    format!("void function({PARAMETERS}) {{ {body} }}")
}

fn for_driver(text: &str, target: Target) -> Option<String> {
    let repaired = crate::repair_with(&[], text, "", target)?;
    repaired.errors.is_empty().then(|| String::from_utf8(repaired.source()).unwrap())
}

fn named(name: &str) -> Target {
    target::known().iter().find(|target| target.name.as_deref() == Some(name)).unwrap().clone()
}

#[test]
fn what_has_one_reading_is_repaired() {
    let wrong = CERTAIN.iter().filter_map(|(body, part)| {
        let text = for_driver(&program(body), named("pocl")).unwrap_or_default();
        (!text.contains(part)).then(|| format!("{body} became {text}\n"))
    });
    assert_eq!(wrong.collect::<String>(), "");
}

#[test]
fn what_has_several_is_refused_with_them() {
    for (body, part) in IN_DOUBT {
        assert_eq!(for_driver(&program(body), named("pocl")), None, "{body}");
        let notes = crate::reports(&program(body), "").into_iter().flat_map(|report| report.notes);
        assert!(notes.collect::<String>().contains(part), "{body}");
    }
}

#[test]
fn a_choice_among_the_programs_own_overloads_is_a_guess() {
    let text = "#define ANY __attribute__((overloadable))\n\
        ANY int f(long a) { return 1; }\nANY int f(float a) { return 2; }\nint g(int a) { return f(a); }";
    assert_eq!(for_driver(text, named("pocl")), None);
}

#[test]
fn a_helper_gets_what_its_callers_pass() {
    let text = "static uint least(int a, uint b) { return min(a, b); }\n\
        uint f(int s, uint u) { return least(s & 7, u) + least(5, u); }";
    assert!(for_driver(text, named("pocl")).is_some());
    assert_eq!(for_driver(&text.replace("(5", "(s"), named("pocl")), None);
    assert_eq!(for_driver(&text.replace("static", ""), named("pocl")), None);
}

#[test]
fn nvidia_has_native_functions_of_doubles_and_no_functions_of_halves() {
    let repaired = for_driver(&program("x = native_sqrt(s);"), named("nvidia")).unwrap();
    assert!(repaired.contains("native_sqrt((float)s)"), "{repaired}");
    let text = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nhalf f(half h) { return sqrt(h); }";
    assert!(for_driver(text, named("nvidia")).unwrap().contains("sqrt(clinic_widen(h))"));
    assert_eq!(for_driver(&text.replace("sqrt", "-"), named("nvidia")), None);
}

#[test]
fn a_later_standard_must_not_change_a_branch() {
    let text = "#if __OPENCL_C_VERSION__ >= 200\n#define N 2\n#else\n#define N 1\n#endif\n\
        int count = N;\nvoid f(void) { count++; }";
    assert_eq!(for_driver(text, Target::default()), None);
    assert!(for_driver(&text.replace("= N", "= 1"), Target::default()).is_some());
}

#[test]
fn an_emulated_half_is_a_number_where_it_is_not_stored() {
    let text = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#ifndef HALF_MAX\n#error\n#endif\n\
        constant float gain = 6.0h; constant half own[] = { 1.0h };";
    let repaired = for_driver(text, named("pocl")).unwrap();
    assert!(repaired.contains("gain = (6.0f)") && repaired.contains("{ 0x3c00 }"), "{repaired}");
}

#[test]
fn other_units_meet_no_changed_function() {
    let object = || Target { makes_object: true, ..named("pocl") };
    let sharing =
        "int total(int x) { return work_group_reduce_add(x); } kernel void k(void) { total(1); }";
    assert!(for_driver(sharing, object()).unwrap().contains("total_in_unit(1, clinic_scratch)"));
    let lane = "uint lane(void) { return get_sub_group_local_id(); }";
    assert_eq!(for_driver(lane, object()), None);
    let declared = "float round(float); kernel void k(global float *a) { *a = round(*a); }";
    assert_eq!(for_driver(declared, object()), None);
    assert!(for_driver(declared, named("pocl")).is_some());
}

#[test]
fn sub_groups_have_the_size_that_the_text_shows() {
    for (statement, size) in [
        ("if (get_sub_group_local_id() == 63) *a = sum;", 64),
        ("a[(get_sub_group_id() << 4) + get_sub_group_local_id()] = sum;", 16),
        ("if (get_local_id(0) % 16 == 15) a[get_local_id(0)] = sum;", 16),
        ("a[get_local_id(0)] = sum / 8;", 8),
    ] {
        let text = format!(
            "kernel void k(global int *a) {{ int sum = sub_group_reduce_add(1); {statement} }}"
        );
        let repaired = crate::repair_with(&[], &text, "", named("pocl")).unwrap();
        let note = &repaired.announcements[0].message;
        assert!(note.contains(&format!("a sub-group is {size} ")), "{statement}: {note}");
    }
}

#[test]
fn a_header_is_the_one_that_the_driver_finds() {
    let headers = [("config.h", "#define N sqrtf(64)"), ("lib/config.h", "#define N sqrtf(32)")];
    let text = "#include <config.h>\nfloat f(void) { return N; }";
    for (target, value) in [("pocl", "64"), ("intel", "32")] {
        let repaired = crate::repair_with(&headers, text, "-I lib", named(target)).unwrap();
        assert!(String::from_utf8(repaired.source()).unwrap().contains(value), "{target}");
    }
}

#[test]
fn nvidia_is_asked_to_round_a_root_as_c_does() {
    let options = |target, given| {
        crate::repair_with(&[], &program("*out = sqrtf(x);"), given, named(target)).unwrap().options
    };
    assert_eq!(options("nvidia", "-w"), "-w -cl-fp32-correctly-rounded-divide-sqrt");
    assert_eq!(options("nvidia", "-cl-fast-relaxed-math"), "-cl-fast-relaxed-math");
    assert_eq!(options("pocl", ""), "");
}

#[test]
fn a_pointer_at_program_scope_and_its_string_are_constant() {
    let repaired = for_driver("const char *digits = \"0123\";", named("pocl")).unwrap();
    assert_eq!(repaired.matches("__constant").count(), 2, "{repaired}");
}
