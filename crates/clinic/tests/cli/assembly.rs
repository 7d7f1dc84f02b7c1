//! Inline assembly on a device: whole statements, under `run` and after `fix`. `clinic-lab assembly` has
//! the single instructions.

use crate::harness::{application, assert_has, clinic, folder, headlines};
use crate::host::Host;
use opencl3::kernel::Kernel;

const EXPECT: &str = include_str!("assembly/expect.h");
const ITEMS: usize = 64;

fn with_header(source: &str) -> String {
    source.replace("#include \"expect.h\"", &format!("{EXPECT}#line 2"))
}

fn assert_meets_expectations(source: &str, options: &str) {
    let host = Host::new();
    let kernel = Kernel::create(&host.try_build(source, options).unwrap(), "k").unwrap();
    let mut failed_lines = [u32::MAX; ITEMS];
    host.launch_as(&kernel, &[ITEMS], Some(&[ITEMS]), &mut [&mut failed_lines]);
    assert_eq!(failed_lines, [0; ITEMS], "{source}");
}

/// The text that `clinic fix` leaves, which a second one must not change.
fn fixed(source: &str, flags: &[&str]) -> String {
    let files = folder(&[("k.cl", source)]);
    let fix = || clinic(&[&["fix", "k.cl"], flags].concat()).in_folder(&files).outcome();
    assert_has(&fix().stdout, "[foreign-assembly]");
    assert_has(&fix().stderr, "made 0 repairs");
    std::fs::read_to_string(files.path().join("k.cl")).unwrap()
}

macro_rules! kernels {
    ($($name:ident: $($way:ident)+;)+) => {$(
        mod $name {
            const SOURCE: &str = include_str!(concat!("assembly/", stringify!($name), ".cl"));
            $(
                #[test]
                fn $way() {
                    super::$way(&super::with_header(SOURCE));
                }
            )+
        }
    )+};
}

fn run(source: &str) {
    application(|| assert_meets_expectations(source, ""));
}

fn fix(source: &str) {
    assert_meets_expectations(&fixed(source, &[]), "");
}

fn unsafe_fix(source: &str) {
    assert_meets_expectations(&fixed(source, &["--unsafe"]), "");
}

kernels! {
    ptx: run fix;
    ptx_lanes: run;
    gcn: run fix;
    gcn_lanes: run unsafe_fix;
}

#[test]
fn a_macro_may_build_the_template_from_its_arguments() {
    let source = r#"#include "expect.h"
        #define APPLY(name, d, x, bits) __asm__(#name " %0, " #bits ", %1" : "=v"(d) : "v"(x))
        kernel void k(global uint *out) {
            BEGIN;
            uint left, right;
            APPLY(v_lshlrev_b32, left, a, 3);
            APPLY(v_lshrrev_b32, right, b, 5);
            EXPECT(left == a << 3 && right == b >> 5);
            __asm__("v_bfrev_b32 %0, 1" : "=v"(left));
            EXPECT(left == 0x80000000);
            END;
        }"#;
    // The options must not reach the names in a translation.
    application(|| assert_meets_expectations(&with_header(source), "-D bits=?"));
}

#[test]
fn an_instruction_without_a_translation_is_named() {
    let told = application(|| {
        let source = r#"kernel void k(global ulong *out) {
            __asm__("v_nop\n s_memtime %0" : "=s"(out[0]));
        }"#;
        assert_eq!(Host::new().try_build(source, "").err(), Some(-11));
    });
    assert_has(headlines(&told)[1], "`s_memtime` has no translation");
}

#[test]
fn a_plain_fix_leaves_a_program_that_counts_on_its_lanes() {
    let reversal = r#"kernel void k(global uint *out) {
        local uint shared[64];
        uint i = get_local_id(0);
        if (i < 48) {
            __asm__("v_not_b32 %0, %1" : "=v"(shared[i]) : "v"(i));
            out[i] = shared[47 - i];
        }
    }"#;
    let shuffles = with_header(include_str!("assembly/ptx_lanes.cl"));
    let files = folder(&[("reversal.cl", reversal), ("shuffles.cl", &shuffles)]);
    let told = clinic(&["fix", "."]).in_folder(&files).outcome().stdout;
    assert_has(&told, "warning[foreign-assembly]");
    assert!(!told.contains("translated"), "{told}");
}

#[test]
fn a_branch_that_fix_has_not_seen_still_passes_its_carry() {
    let source = r#"#include "expect.h"
        kernel void k(global uint *out) {
            BEGIN;
        #ifdef OTHER
            __asm__ volatile("add.cc.u32 %0, %1, -16;" : "=r"(a) : "r"(i));
        #else
            __asm__ volatile("add.cc.u32 %0, %1, -32;" : "=r"(a) : "r"(i));
        #endif
            __asm__ volatile("addc.u32 %0, 0, 0;" : "=r"(b));
            EXPECT(b == (i >= 16));
            END;
        }"#;
    let source = fixed(&with_header(source), &[]);
    application(|| assert_meets_expectations(&source, "-D OTHER"));
}

#[test]
fn what_has_no_one_meaning_is_refused_with_its_reason() {
    let cases = [
        (r#"asm("ld.u32 %0, [%1]; exit;" : "=r"(x) : "l"(out))"#, "`ld.u32` and `exit` have no"),
        (r#"asm("mov.u32 %0, %%clock;" : "=r"(x))"#, "`%clock` has no"),
        (r#"asm("mov.u32 %w0, 1;" : "=r"(x))"#, "the modifier `%w` has no"),
        (r#"asm("add.u32 %0, %0, 1;" : "=r"(x))"#, "`%0` is read, but is only an output"),
        (r#"asm("mov.u32 %0, %1;" : "=r"(x) : "r"((short)x))"#, "`short` in `%1` does not fill"),
        (r#"asm("add.u64 %0, %0, 1;" : "+r"(x))"#, "`%0` is narrower than 64 bits"),
        (r#"asm("mov.b32 %0, %1;" : "=r"(x) : "f"((float4)x))"#, "type `float4` has no"),
        (r#"asm("addc.u32 %0, 0, 0;" : "=r"(x))"#, "no earlier statement sets that"),
        (r#"asm("v_not_b32 %0, %0; v_not_b32 %0, %0" : "+v"(x))"#, "sees only a comment"),
        (r#"asm("v_add_f32 %0, %0, %0 mul:2" : "+v"(x))"#, "the modifier `mul:2` has no"),
        (r#"asm("s_mov_b64 exec, 1")"#, "a write to `exec` has no"),
        (r#"asm("own_macro %0" : "+v"(x))"#, "`own_macro` has no"),
        (
            r#"if (x) asm("v_cmp_eq_u32 vcc, 0, %0" : : "v"(x));
            asm("v_cndmask_b32 %0, 0, 1, vcc" : "=v"(x))"#,
            "`vcc`, and no earlier statement is sure to set that",
        ),
    ];
    for (statement, reason) in cases {
        let source =
            format!("kernel void k(global uint *out) {{ uint x = *out; {statement}; *out = x; }}");
        let files = folder(&[("k.cl", &source)]);
        assert_has(&clinic(&["check", "k.cl"]).in_folder(&files).outcome().stdout, reason);
    }
}
