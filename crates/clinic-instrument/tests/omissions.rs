//! What is not checked is named.

use std::rc::Rc;

use clinic_instrument::{Checks, DeviceTraits, Input, Instrumented, instrument};
use clinic_sema::{Target, analyse};
use clinic_syntax::{Disk, Options, Source, Workspace};

fn gaps(statement: &str) -> Vec<String> {
    instrumented(statement).unwrap().catalogue.kernel("k").unwrap().gaps.clone()
}

fn instrumented(statement: &str) -> Option<Instrumented> {
    instrumented_for(DeviceTraits::PLAIN, statement)
}

fn instrumented_for(warps: DeviceTraits, statement: &str) -> Option<Instrumented> {
    let source = format!(
        "typedef struct {{ int a[4]; }} S; S make(void) {{ S s = {{}}; return s; }}
        global int total; constant int table[2] = {{1, 2}}; void foreign(global int *);
        kernel void k(global int *p, int n, int4 v, read_only pipe int in, write_only image2d_t to,
                      read_only image2d_t from) {{ {statement} }}"
    );
    let (mut workspace, options) = (Workspace::new(Disk), Options::parse("-cl-std=CL2.0"));
    let source = Rc::new(Source::new("k.cl", source));
    let unit = analyse(&mut workspace, source, &options, &Target::default());
    let input =
        Input { unit: &unit, symbols: &workspace.symbols, options: &options, written: None };
    instrument(&[input], Checks { races: true, barriers: true, ..Checks::NONE }, warps).ok()
}

#[test]
fn a_type_of_unknown_size_stops_all_proofs() {
    assert!(instrumented("typedef uchar word __attribute__((mode(SI))); word j = n;").is_none());
}

#[test]
fn each_access_without_a_check_is_named_once() {
    let sampled =
        "sampler_t s = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST; read_imagef(from, s, v.xy);";
    for (statement, what) in [
        ("__asm__(\"\" : : \"r\"(p));", "inline assembly"),
        ("v.lo[n] = v.hi[n + 1] = 0;", "the subscript of a vector"),
        ("*p = make().a[n];", "the subscript of an array in a temporary structure"),
        ("read_pipe(in, p);", "a call of `read_pipe`"),
        ("foreign(p);", "a call of `foreign`"),
        (sampled, "the coordinate for a sampler with `CLK_ADDRESS_NONE`"),
    ] {
        assert_eq!(gaps(statement), [format!("{what} is not checked, as at k.cl:4")]);
    }
}

#[test]
fn ptx_without_an_address_hides_no_access() {
    let gaps = |instruction| {
        let statement = format!("__asm__(\"{instruction}\" : \"=r\"(p[0]) : \"r\"(n));");
        let instrumented = instrumented_for(
            DeviceTraits { warp_width: 32, warps_can_part: true, ..DeviceTraits::PLAIN },
            &statement,
        );
        instrumented.unwrap().catalogue.kernel("k").unwrap().gaps.len()
    };
    assert_eq!(["brev.b32 %0, %1;", "ld.shared.b32 %0, [%1];"].map(gaps), [0, 1]);
}

#[test]
fn what_is_checked_or_proved_is_not() {
    for statement in [
        "v[n] = v.lo[n] + v[n & 3] + make().a[3] + table[n] + (int[]){1, 2}[n];",
        "prefetch(p, n); printf(\"%d\", get_image_width(from)); read_imagef(from, v.xy);",
        "write_imagef(to, v.xy, 0.0f); total = n;",
        "atomic_compare_exchange_weak((global atomic_int *)p, p + 1, n);",
    ] {
        assert_eq!(gaps(statement), [""; 0], "{statement}");
    }
}
