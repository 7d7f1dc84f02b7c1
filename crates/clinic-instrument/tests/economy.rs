//! What is proved is not checked, and what is only read has no shadow.

use std::rc::Rc;

use clinic_instrument::{Catalogue, Checks, DeviceTraits, Extent, Geometry, Input, instrument};
use clinic_sema::{Target, analyse};
use clinic_syntax::{Disk, Options, Source, Workspace};

fn catalogue(source: &str, checks: Checks) -> Catalogue {
    let (mut workspace, options) = (Workspace::new(Disk), Options::parse(""));
    let source = Rc::new(Source::new("k.cl", source));
    let unit = analyse(&mut workspace, source, &options, &Target::default());
    let input =
        Input { unit: &unit, symbols: &workspace.symbols, options: &options, written: None };
    instrument(&[input], checks, DeviceTraits::PLAIN).unwrap().catalogue
}

fn is_checked(statement: &str) -> bool {
    let source = format!("kernel void k(int n, uchar byte) {{ int t[256], u[4][4]; {statement} }}");
    catalogue(&source, Checks { barriers: true, ..Checks::NONE }).sites() > 0
}

#[test]
fn an_index_that_cannot_leave_its_array_is_not_checked() {
    for proved in [
        "t[255] = 0;",
        "t[n & 255] = t[byte];",
        "t[(uint)n >> 24] = t[(uint)n % 256];",
        "int low = n & 15; t[low * 16 + 15] = 0;",
        "for (int i = -1; i <= 2; i++) u[i + 1][3] = 0;",
        "t[clamp(n, 0, 255)] = 0;",
    ] {
        assert!(!is_checked(proved), "{proved}");
    }
    for doubtful in [
        "t[256] = 0;",
        "t[n % 256] = 0;",
        "t[n >> 24] = 0;",
        "t[(char)byte] = 0;",
        "t[byte - 1u] = 0;",
        "t[min(n, 255)] = 0;",
        "int low = n & 15; low += n; t[low] = 0;",
        "int low = 0, *p = &low; t[low] = 0;",
        "for (int i = 0; i < 4; i++) u[i++][0] = 0;",
        "for (int i = 0; t[i] < 4; i++) {}",
        "for (char i = 0; i < 200; i++) t[i] = 0;",
    ] {
        assert!(is_checked(doubtful), "{doubtful}");
    }
}

#[test]
fn a_barrier_that_all_must_reach_is_not_checked() {
    let is_checked = |text: &str| is_checked(&text.replace("MEET", "barrier(CLK_LOCAL_MEM_FENCE)"));
    assert!(!is_checked("for (int i = get_group_id(0); i < n; i++) if (i & 1) MEET;"));
    assert!(!is_checked("for (; n; n--) { MEET; if (get_local_id(0)) continue; }"));
    assert!(!is_checked("MEET; if (get_global_id(0) > n) return;"));
    assert!(is_checked("if (get_local_id(0)) n = 0; if (n) MEET;"));
    assert!(is_checked("for (;;) { MEET; if (get_local_id(0)) break; }"));
}

#[test]
fn arithmetic_that_cannot_fail_or_is_constant_is_not_checked() {
    let is_checked = |statement: &str| {
        let source = format!("kernel void k(int n, uchar byte, float x) {{ {statement} }}");
        catalogue(&source, Checks { numeric: true, ..Checks::NONE }).sites() > 0
    };
    for proved in [
        "n = mul24(byte * byte - n % 7, 3);",
        "for (int i = 0; i < 8; i++) byte++;",
        "n = (uint)n * 3 / (byte + 1);",
        "x = -fmax(sin(x), 1.0f / 0.0f + log(0.0f));",
        "n = convert_int_sat(x);",
    ] {
        assert!(!is_checked(proved), "{proved}");
    }
    for doubtful in ["n++;", "n = n / (byte | -1);", "byte %= byte;", "x = exp(x);", "n = x;"] {
        assert!(is_checked(doubtful), "{doubtful}");
    }
}

#[test]
fn a_shadow_has_a_cell_for_each_element_that_can_be_written() {
    let source = "kernel void k(global float *in, global float4 *out) { out[0] = in[0]; }";
    let catalogue = catalogue(source, Checks { races: true, barriers: true, ..Checks::NONE });
    let cells = |allocations: [usize; 2]| {
        let extents = [(allocations[0], 6400), (allocations[1], 1600)]
            .map(|(allocation, size)| Extent { allocation, ..Extent::of_size(size) });
        catalogue
            .kernel("k")
            .unwrap()
            .hidden(&extents, Some(Geometry::Known { groups: 1, group_size: 64 }))
            .shadow_size
            / 8
    };
    // Two more are for ends that lie within a cell.
    assert_eq!(cells([1, 2]), 100 + 2);
    assert_eq!(cells([1, 1]), 400 + 2);
}

#[test]
fn local_memory_needs_no_cell_where_nothing_can_conflict() {
    let followed = |statements: &str| {
        let source = format!(
            "kernel void k(int n) {{ local int t[256]; int own = get_local_id(0); {} }}",
            statements.replace("MEET", "barrier(CLK_LOCAL_MEM_FENCE)")
        );
        let sites = |races| catalogue(&source, Checks { races, ..Checks::NONE }).sites();
        sites(true) - sites(false)
    };
    assert_eq!(followed("t[1] = n; MEET; n = t[n & 255] + t[2];"), 1);
    assert_eq!(followed("atomic_inc(&t[1]); MEET; n = t[1];"), 0);
    assert_eq!(followed("t[1] = n; barrier(CLK_GLOBAL_MEM_FENCE); n = t[2];"), 2);
    assert_eq!(followed("for (;;) { t[1] = n; MEET; n = t[2]; }"), 2);
}
