//! What the host reads in a kernel's source.

use std::sync::Arc;

use clinic_host::fake::Application;
use clinic_host::source::{Branches, ParameterKind, Signature};
use clinic_host::{LinkRequest, ProgramId, Topics};
use clinic_sema::types::Scalar;

use crate::tracking;

fn signature_in(app: &Application, program: ProgramId) -> Option<Arc<Signature>> {
    let kernel = app.kernel(program, c"k").unwrap();
    app.dispatcher().context().signature(kernel, None, Branches::Guessed)
}

/// Of the kernel `k`, in a program that is linked from `units`.
fn signature(units: &[&str]) -> Arc<Signature> {
    let app = tracking(Topics::empty());
    let inputs = &Vec::from_iter(units.iter().map(|unit| app.program(unit, c"").unwrap()));
    let request = LinkRequest { context: app.context, devices: &[], options: None, inputs };
    signature_in(&app, app.dispatcher().link(request).0.unwrap()).unwrap()
}

const HELPERS: &str = "
    int twice(int x) { return 2 * x; }
    int place(void) { return get_local_id(0); }
    int indirect(void) { return place(); }
    void store(global int *to, int x) { *to = x; }
    int load(global int *from) { return *from; }
    int elsewhere(void);
";

fn with_body(body: &str) -> String {
    let head = "kernel void k(global int *p, local int *l, int n)";
    format!("{HELPERS} {head} {{ int i = get_global_id(0); {body} }}")
}

#[test]
fn types_are_seen_through_typedefs() {
    let read = signature(&["typedef ushort count; typedef struct { char a; float3 b; } pair;
        kernel void k(count n, pair one, global pair *pairs, sampler_t s) {}"]);
    let [n, one, pairs, sampler] = &read.parameters[..] else { panic!("{read:?}") };
    assert!(matches!(&n.kind, ParameterKind::Value(ty) if ty.lanes == Some((Scalar::UShort, 1))));
    assert!(matches!(&one.kind, ParameterKind::Value(ty) if ty.size == 32));
    assert!(pairs.name == "pairs" && matches!(pairs.kind, ParameterKind::Buffer));
    assert!(matches!(sampler.kind, ParameterKind::Sampler));
}

#[test]
fn a_group_is_unobserved_only_if_all_that_can_run_is_known() {
    for (body, may_observe) in [
        ("p[i] = twice(get_global_size(0));", false),
        ("atomic_inc(p);", false),
        ("p[i] = indirect();", true),
        ("p[i] = get_num_groups(0);", true),
        ("barrier(CLK_GLOBAL_MEM_FENCE);", true),
        ("p[i] = atomic_inc(l);", true),
        ("local int shared[2]; p[i] = atomic_inc(shared);", true),
        ("p[i] = ((volatile global int *)p)[i ^ 1];", true),
        ("p[i] = elsewhere();", true),
        ("p[i] = undeclared();", true),
        ("asm(\"nop\");", true),
    ] {
        assert_eq!(signature(&[&with_body(body)]).may_observe_group, may_observe, "{body}");
    }
    for (result, may_observe) in [("get_global_id(0)", false), ("get_group_id(0)", true)] {
        let other = format!("int elsewhere(void) {{ return {result}; }}");
        let linked = signature(&[&with_body("p[i] = elsewhere();"), &other]);
        assert_eq!(linked.may_observe_group, may_observe, "{result}");
    }
}

#[test]
fn reads_and_writes_are_followed_through_helpers() {
    for (body, expected) in [
        ("p[i] = n;", "write"),
        ("store(p + i, n);", "write"),
        ("vstore4(n, i, p);", "write"),
        ("if (i < n) p[i] += 2;", "read first, write"),
        ("p[i] = p[i] + 1;", "read first, write"),
        ("store(p, load(p));", "read first, write"),
        ("atomic_inc(p);", "read first, write"),
        ("p[i] = 0; p[i] += n;", "read, write"),
        ("p[i] = n ? p[i] * n : 1;", "read, write"),
        ("global int *both[2] = { p, p }; l[0] = *both[n];", "read"),
    ] {
        let usage = signature(&[&with_body(body)]).parameters[0].usage;
        let read = if usage.is_read_first { "read first" } else { "read" };
        let found = [usage.may_read().then_some(read), usage.may_write().then_some("write")];
        assert_eq!(Vec::from_iter(found.into_iter().flatten()).join(", "), expected, "{body}");
    }
}

#[test]
fn a_value_is_propagated_unless_it_only_chooses_a_branch() {
    for (body, is_propagated) in [
        ("l[i] = p[i];", true),
        ("int2 x = 0; x.y = abs(p[i]); int y = x.y + 1; l[i] = y;", true),
        ("int x[2]; x[n] = vload2(0, p).x; atomic_add(l, x[0]);", true),
        ("l[p[i]]++;", true),
        ("l[i] = load(p);", true),
        ("l[i] = twice(p[i]);", true),
        (
            "int moved = p[i] - n; bool far = n; if (moved * moved > 9) far = true; l[i] = far;",
            false,
        ),
        ("while (vload2(0, p).x > l[i]) l[i]++;", false),
    ] {
        let usage = signature(&[&with_body(body)]).parameters[0].usage;
        assert_eq!((usage.is_read, usage.is_propagated), (true, is_propagated), "{body}");
    }
}
