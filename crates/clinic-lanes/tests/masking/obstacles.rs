//! What cannot be masked is named, and left as it is.

use crate::masked;

const HELPER: &str = "int f(void) { barrier(0); return 1; }";

#[test]
fn a_construct_that_inactive_work_items_cannot_pass_is_an_obstacle() {
    for (statements, obstacle) in [
        ("again: f(); if (n--) goto again;", "goto again ;"),
        ("goto in; while (n--) { in: f(); }", "goto in ;"),
        ("switch (n) { while (n--) { case 1: f(); } }", "case 1 :"),
        ("n = n && f();", "n && f ( )"),
        ("p[f()] = 0;", "p [ f ( ) ]"),
        ("for (; n; n -= f()) {}", "n -= f ( )"),
        ("n = work_group_any(n);", "work_group_any ( n )"),
        ("atomic_add(p, f());", "atomic_add ( p , f ( ) )"),
        ("printf(\"%d\", f());", "printf ( \"%d\" , f ( ) )"),
        ("int m = ({ if (n) return; 1; }); f();", "return ;"),
        ("while (n) { if (({ if (*p) break; 1; })) f(); }", "break ;"),
    ] {
        let source = format!("{HELPER} kernel void k(global int *p, int n) {{ {statements} }}");
        let (text, obstacles) = masked(&source);
        assert_eq!(obstacles, [obstacle], "{statements}");
        assert!(!text.split_once("kernel").unwrap().1.contains("mask"), "{text}");
    }
}

#[test]
fn a_callees_obstacle_is_its_callers_too() {
    let (text, obstacles) =
        masked("void f(void) { again: barrier(0); goto again; } kernel void k() { f(); }");
    assert_eq!(obstacles, ["goto again ;"; 2]);
    assert!(!text.contains("mask"), "{text}");
}

#[test]
fn a_function_without_a_convergent_operation_is_not_masked() {
    let (text, obstacles) = masked("kernel void k(int n) { again: if (n--) goto again; }");
    assert!(obstacles.is_empty() && !text.contains("mask"), "{text}");
}
