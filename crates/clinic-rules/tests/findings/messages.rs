//! Whole messages, as a user reads them.

use insta::assert_snapshot;

use crate::examine_with;

fn text(headers: &[(&str, &str)], source: &str, options: &str) -> String {
    examine_with(headers, source, options)
        .reports()
        .map(|report| report.text(false) + "\n\n")
        .collect()
}

#[test]
fn a_first_kernel_ported_from_c() {
    let source = "\
kernel void magnitude(global float *out, global const float *in)
{
    float *cell = &out[get_global_id(0)];
    float sum = in[0] * TAPS[0] + in[1] * TAPS[1];
    *cell = sqrtf(sum * sum);
}";
    assert_snapshot!(text(&[], source, ""));
}

#[test]
fn a_decimal_comma() {
    let source = "\
kernel void weigh(global float *w)
{
    w[0] = native_exp(-w[0] * SCALE);
    w[1] = fdim(1.0f, w[1] * SCALE);
}";
    assert_snapshot!(text(
        &[],
        source,
        "-cl-single-precision-constant -Werror -D RADIUS=4 -D SCALE=26,132089"
    ));
}

#[test]
fn a_mistake_behind_a_header_two_macros_and_an_option() {
    let header = "#define SCALED(v) ((v) * GAIN)\n#define TWICE(v) SCALED(v) * 2\nfloat4 f(float4 v) { return TWICE(v); }";
    assert_snapshot!(text(&[("scale.h", header)], "\n#include \"scale.h\"", "-D GAIN=0.5"));
}

#[test]
fn overloads_are_never_listed() {
    let source = "\
void f(uint u, int i, float4 v, int4 w, global float *p)
{
    min(u, i);
    fmax(v, w);
    vload4(p, 0);
    clamp(v, 0.0f);
}";
    assert_snapshot!(text(&[], source, ""));
}

#[test]
fn text_pasted_from_a_web_page() {
    assert_snapshot!(text(&[], "void f(int\u{a0}a)\n{\n    printf(“%d”, a – 1);\n}", ""));
}
