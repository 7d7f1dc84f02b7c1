//! The text that each construct becomes. Review a change with `cargo insta review`.

use std::rc::Rc;

use clinic_instrument::{Checks, DeviceTraits, Input, instrument};
use clinic_rewrite::indented;
use clinic_sema::{Target, analyse};
use clinic_syntax::{Disk, Options, Source, Workspace};

const MEMORY: Checks = Checks::NONE;
const RACES: Checks = Checks { races: true, ..MEMORY };
const COPIES: Checks = Checks { copies: true, ..MEMORY };
const NUMERIC: Checks = Checks { numeric: true, ..MEMORY };
const ALL: Checks = Checks { races: true, barriers: true, ..MEMORY };

/// `source`, whose kernel is named `k`, with its checks and without the runtime.
fn rewritten(checks: Checks, source: &str) -> String {
    let (mut workspace, options) = (Workspace::new(Disk), Options::parse("-cl-std=CL2.0"));
    let source = Rc::new(Source::new("k.cl", source));
    let unit = analyse(&mut workspace, source, &options, &Target::default());
    let input =
        Input { unit: &unit, symbols: &workspace.symbols, options: &options, written: None };
    let text = String::from_utf8(
        instrument(&[input], checks, DeviceTraits::PLAIN).unwrap().sources.remove(0),
    )
    .unwrap();
    indented(text.split_once("#undef k\n").unwrap().1)
}

macro_rules! snapshots {
    ($($name:ident: $checks:ident, $source:literal;)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(stringify!($name), rewritten($checks, $source), $source);
        }
    )*};
}

snapshots! {
    read_and_write: MEMORY, "kernel void k(global char *p) { p[0] = p[1]; }";
    update: MEMORY, "kernel void k(global char *p) { *p += 2; }";
    proved_subscript: MEMORY, "kernel void k(int n) { int t[4]; t[n & 3] = 1; }";
    subscript_bounded_by_the_group: MEMORY,
        "kernel void k() { local int t[8][8]; t[get_local_id(1)][get_local_id(0)] = 1; }";
    member_array: MEMORY, "kernel void k(int n) { struct { int a, b[2]; } s; int *p = s.b; s.b[n] = 1; }";
    vector_components: MEMORY, "kernel void k(local int4 *p) { p->y = 1; p[1].xz = 2; }";
    cast_that_may_misalign: MEMORY, "kernel void k(global char *p) { *(global int *)p = 1; }";
    argument_alignment: MEMORY, "kernel void k(global int *p) {}";
    provenance_through_a_call: MEMORY,
        "global char *next(global char *p) { return p + 1; }
         kernel void k(global char *p, global char *q, int n) { p = next(n ? p : q); }";
    provenance_through_memory: MEMORY,
        "kernel void k(global char *p) { global char *a[1] = {p}; a[0]++; p = a[0]; }";
    provenance_from_a_static_initializer: MEMORY,
        "constant char *constant word = \"abc\"; kernel void k() { constant char *p = word; }";
    vector_load: MEMORY, "kernel void k(global char *p) { vload4(1, p); }";
    second_result: MEMORY, "kernel void k(local float *p) { fract(1.5f, p); }";
    image: MEMORY, "kernel void k(read_only image2d_t i, int2 at) { read_imagef(i, at); }";
    shadowed_accesses: RACES,
        "kernel void k() { local int x; x = 1; barrier(CLK_LOCAL_MEM_FENCE); int y = x; }";
    shadowed_atomic: RACES, "kernel void k(local int *p) { atomic_cmpxchg(p, 0, 1); }";
    asynchronous_copy: RACES,
        "kernel void k(local char *to, global char *from) { async_work_group_copy(to, from, 8, 0); }";
    followed_copy: COPIES,
        "kernel void k(local char *to, global char *from) {
             event_t done = async_work_group_copy(to, from, get_local_id(0), 0);
             *from = 0;
             wait_group_events(1, &done);
         }";
    varying_fences: ALL, "kernel void k() { barrier(get_local_id(0)); }";
    vector_subscript: MEMORY, "kernel void k(int4 v, int n) { v[n] = v.lo[n]; }";
    fused_product: NUMERIC, "kernel void k(float a, float b) { b += a * 2; }";
    integer_division: NUMERIC, "kernel void k(int a, int2 b) { b = a / b; }";
    conversion_to_integer: NUMERIC, "kernel void k(float a) { uchar b = a; }";
    divergent_barrier: ALL, "kernel void k() { if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE); }";
}
