//! How the use of a macro tells a decimal comma from a list.

use clinic_sema::Target;

use crate::{examine_with, repair_with};

/// The severities of all findings, and the repaired options if there is a repair.
fn outcome(body: &str, options: &str) -> (String, Option<String>) {
    let text = format!(
        "#define SECOND(a, b) b\n#define APPLY(f, x) f(x)\nkernel void k(global float *out, float x) {{\n{body}\n}}"
    );
    let examination = examine_with(&[], &text, options);
    let findings: Vec<_> = examination
        .reports()
        .map(|report| format!("{:?} {}", report.severity, report.code))
        .collect();
    (
        findings.join(", "),
        repair_with(&[], &text, options, Target::default()).map(|repaired| repaired.options),
    )
}

#[test]
fn decimals_that_break_the_build() {
    for (body, options) in [
        (
            "*out = native_exp(-x * H);\n*out += fdim(1.0f, x * H);",
            "-cl-single-precision-constant -Werror   -D H=26,132089",
        ),
        ("float y = H;", "-DH=1,5"),
        ("*out = x * H;", "-DH=-1,5f"),
        ("*out = sqrt(H);", "-D \"H=2,5e-3f\""),
        ("*out = SECOND(0, H) + APPLY(sqrt, H);", "-DH=1,5"),
        ("float2 v = (float2)(H, G);", "-DH=1,5 -DG=2,5"),
        ("float2 v = (float2)(V);", "-DV=1,5,-2,5"),
        ("float2 v = V;", "-DV=(float2)(0,250000,0,750000)"),
    ] {
        let (findings, repaired) = outcome(body, options);
        assert_eq!(
            findings,
            vec!["Error decimal-comma"; options.matches("-D").count()].join(", "),
            "{body} with {options}"
        );
        let mut is_point = false;
        let meant = options.chars().map(|character| {
            is_point = if character == ',' { !is_point } else { is_point && character != ' ' };
            if character == ',' && is_point { '.' } else { character }
        });
        assert_eq!(repaired, Some(meant.collect()));
    }
}

#[test]
fn decimals_that_build_with_the_wrong_value() {
    for body in [
        "*out = (H);",
        "*out = x * H;",
        "if (x > H) *out = 0;",
        "float y; y = H;",
        "float w[2] = { H, H };",
        "*out = (int)(x * H);",
    ] {
        assert_eq!(
            outcome(body, "-D H=1,5"),
            ("Warning decimal-comma".to_owned(), Some("-D H=1.5".to_owned())),
            "{body}"
        );
    }
}

#[test]
fn lists() {
    for (body, options) in [
        ("int t[2] = { T };", "-DT=16,8"),
        ("int t[] = { T };", "-DT=1,2,4,8"),
        ("int2 t = (int2)(T);", "-DT=16,8"),
        ("float t[2] = { T };", "-DT=16,8"),
        ("float4 t = (float4)(T, 0, 0);", "-DT=16,8"),
        ("float2 t = T;", "-DT=(float2)(1,2)"),
        ("*out = max(T);", "-DT=16,8"),
        ("*out = APPLY(SECOND, T);", "-DT=16,8"),
        ("*out = M;", "-DM=max(1,2)"),
        ("float t[] = { T };", "-DT=0.5,1.5"),
        ("*out = 0;", "-DUNUSED=1,5"),
    ] {
        assert_eq!(outcome(body, options), (String::new(), None), "{body} with {options}");
    }
}

#[test]
fn unclear_ones() {
    for (body, options) in [
        ("float2 v = (float2)(T);", "-DT=1,5"),
        ("float t[] = { T };", "-DT=1,5"),
        ("float t[3] = { T };", "-DT=1,5"),
        ("float t[2] = { T };", "-DT=1,500000"),
        ("printf(\"%f\", T);", "-DT=1,5"),
        ("int t[2] = { T }; *out = (T);", "-DT=1,5"),
        ("*out = max(T) * (T);", "-DT=1,5"),
    ] {
        assert_eq!(
            outcome(body, options),
            ("Warning decimal-comma".to_owned(), None),
            "{body} with {options}"
        );
    }
}

#[test]
fn one_number_with_two_readings_is_refused() {
    for (body, options) in [
        ("int n = (N);", "-DN=1,024"),
        ("float y = N;", "-DN=10,000"),
        ("*out = sqrtf(x) * (N);", "-DN=26,132"),
        ("*out = get_global_id(0) < N;", "-DN=10,000"),
        ("*out = (N);", "-DN=1,200,576"),
        ("*out = (N) * (B);", "-DN=65,536 -DB=0,5"),
        ("*out = (N);", "-DN=1,000,000,000"),
        ("*out = (H);", "-DH=1.234,500000"),
        ("float3 c = (float3)(C);", "-DC=1,0,25,0,5"),
        ("*out = x * (10,000);", ""),
    ] {
        let text = format!("kernel void k(global float *out, float x) {{\n{body}\n}}");
        let repaired = repair_with(&[], &text, options, Target::default()).expect(body);
        assert!(repaired.is_refusal, "{body} with {options}");
        assert_eq!(repaired.errors[0].code, "decimal-comma", "{body} with {options}");
    }
}

/// What `fix` makes of a kernel with this body.
fn fixed(body: &str) -> String {
    let text = format!("kernel void k(global float *out, float x) {{\n{body}\n}}");
    crate::fix_with(&[], &text, "").concat()
}

#[test]
fn decimals_in_generated_source() {
    let many = "*out += x * 0,250000;\n".repeat(40);
    for (body, meant) in [
        ("#define GAIN 0,500000\n*out = x * (GAIN);", "GAIN 0.500000"),
        ("#define H 2,5\n#define F(a) sqrt(a)\n*out = F(H);", "H 2.5"),
        ("float y = 1,5f;", "= 1.5f;"),
        ("*out = x * 0,5;", "x * 0.5;"),
        ("*out = max(1,2) * (0,75);", "max(1,2) * (0.75)"),
        ("float2 v = (float2)(0,250000f, 0,750000f);", "(0.250000f, 0.750000f)"),
        ("float w[2] = { 0,250000, 0,750000 };", "{ 0.250000, 0.750000 }"),
        (&many, &many.replace(',', ".")),
    ] {
        assert!(fixed(body).contains(meant), "{body}\nbecame\n{}", fixed(body));
        assert!(clinic_rules::may_mislead(body, "", std::iter::empty()), "{body}");
    }
}

#[test]
fn a_tight_pair_among_spaced_members_is_doubted_beside_a_decimal() {
    let list = "struct { float a, b; int n; } p = {0,25, 3};";
    assert_eq!(outcome(list, ""), (String::new(), None));
    let beside = format!("{list}\n*out = x * 0,5;");
    assert_eq!(outcome(&beside, "").0, "Error decimal-comma, Warning decimal-comma");
}

#[test]
fn lists_in_source() {
    for body in [
        "int t[] = {1,200000,3,400000};",
        "#define TILE 16,8\nint t[2] = { TILE };",
        "*out = max(0,100000);",
        "float2 v = (float2)(1,5); *out = missing;",
        "for (int i = 0,j = 1; i < 2; i++,j++) out[i] = j;",
    ] {
        assert!(!outcome(body, "").0.contains("decimal-comma"), "{body}");
    }
}

#[test]
fn a_failing_build_is_not_cured_by_a_guess() {
    for (body, options) in [
        ("int3 t = (int3)(T);", "-DT=16,8"),
        ("int4 t = (int4)(T);", "-DT=1,2,3,4,5,6,7,8"),
        ("*out = get_global_id(T);", "-DT=16,8"),
    ] {
        let (findings, repaired) = outcome(body, options);
        assert!(
            findings.starts_with("Warning decimal-comma, Error ") && repaired.is_none(),
            "{body} with {options}: {findings}"
        );
    }
}

#[test]
fn other_mistakes_are_still_reported() {
    assert_eq!(
        outcome("float y = H + missing;\n*out = out;", "-DH=1,5").0,
        "Error decimal-comma, Error undeclared, Error type-mismatch"
    );
}

#[test]
fn a_vector_without_its_cast_is_no_decimal() {
    for body in [
        "float2 scale = (1,1);",
        "float3 sum = (0,0,0);",
        "uchar4 white = (255,255,255,255);",
        "do {} while (0,0);",
    ] {
        assert_eq!(outcome(body, ""), (String::new(), None), "{body}");
    }
}

#[test]
fn one_certain_decimal_lets_no_doubtful_one_through() {
    let refuses = |body: &str, options| {
        let text = format!("kernel void k(global float *out, float x) {{\n{body}\n}}");
        repair_with(&[], &text, options, Target::default()).is_some_and(|it| it.is_refusal)
    };
    assert!(refuses("*out = x * (0,5);\nfloat w[] = {0,25, 0,75};", ""));
    assert!(refuses("*out = x * (G); float2 v = (float2)(B);", "-DG=0,5 -DB=0,25"));
    assert!(refuses("*out = x * (0,5);\nfloat w[] = {0,25,0,5,0,25};", ""));
    assert!(!refuses("*out = x * (G); float2 v = (float2)(1,2);", "-DG=0,5"));
    assert!(!refuses("*out = x * (0,5);\nfloat w[] = {1,0, 1,2,4};", ""));
    assert!(fixed("*out = x * (0,5);\nfloat w[] = {0,250000};").contains("{0.250000}"));
}

#[test]
fn a_decimal_after_a_cast_or_in_a_full_array_is_found() {
    for (body, meant) in
        [("*out = x * (float)(0,5);", "(0.5)"), ("float w[2] = {0,5, 2,0};", "{0.5, 2.0}")]
    {
        assert!(clinic_rules::may_mislead(body, "", std::iter::empty()), "{body}");
        assert!(fixed(body).contains(meant), "{body}");
    }
}
