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

/// The text that a plain `clinic fix` leaves, which a second one must not change.
fn fixed(source: &str) -> String {
    let files = folder(&[("k.cl", source)]);
    let fix = || clinic(&["fix", "k.cl"]).in_folder(&files).outcome();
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
    assert_meets_expectations(&fixed(source), "");
}

kernels! {
    ptx: run fix;
    ptx_lanes: run;
    gcn: run fix;
    gcn_lanes: run fix;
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
            END;
        }"#;
    // The options must not reach the names in a translation.
    application(|| assert_meets_expectations(&with_header(source), "-D c=? -D d_=? -D bits=?"));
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
