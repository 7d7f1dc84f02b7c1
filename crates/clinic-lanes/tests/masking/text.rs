//! The text that each construct becomes. Review a change with `cargo insta review`.

use clinic_rewrite::indented;

use crate::masked;

macro_rules! snapshots {
    ($($name:ident: $source:literal;)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(stringify!($name), indented(&masked($source).0), $source);
        }
    )*};
}

snapshots! {
    branches: "kernel void k(int n) { if (n) barrier(0); else n++; }";
    loops: "kernel void k(int n) { for (;; n--) { if (!n) break; barrier(0); } }";
    switches: "kernel void k(int n) { switch (n) { case 1: barrier(0); break; default: n++; } }";
    forward_goto: "kernel void k(int n) { if (n) goto end; barrier(0); end: n++; }";
    calls: "int f(int n) { barrier(0); return n; } kernel void k(global int *p) { *p = f(p[1]); }";
}
