use super::{check, kernel, with_marks};
use crate::{Calls, PointerUsage, PointsTo, ProgramView, synchronising_atomics};

#[test]
fn points_to_sets() {
    let describe = |program: &ProgramView, pointer| {
        let found = PointsTo::new(program, &Calls::new(program, false)).of_pointer(pointer);
        let mut names: Vec<_> = found.objects.iter().map(|&it| program.variable_name(it)).collect();
        names.sort_unstable();
        names.extend(found.is_unknown.then_some("any"));
        format!("{} at {}", names.join("|"), found.alignment)
    };
    check(
        describe,
        &[
            ("$(out + id); $((global char *)out + n);", "out at 4, out at 1"),
            ("const global int *p = in; if (n) p = out; $(p);", "in|out at 4"),
            ("struct { long a; short b, c; } s; $(&s.b); $(&s.c);", "s at 8, s at 2"),
            ("int *f(int *p) { return p + 1; } --- f(tile); $(f(out));", "out|tile at 4"),
            ("global int *kept[1] = { out }; $(kept[0]);", "any at 1"),
        ],
    );
}

#[test]
fn a_pointer_is_stored_once_it_leaves_the_plain_variables() {
    for (statements, is_stored) in [
        ("global int *p = out; p++; *p = 0;", false),
        ("global int *p = out, **q = &p;", true),
        ("*(global int *)(ulong)u = 0;", true),
    ] {
        with_marks(&kernel(statements), |program, _| {
            let mut usage = PointerUsage::default();
            usage.add(program, &Calls::new(program, false).bodies);
            assert_eq!(usage.are_stored, is_stored, "{statements}");
        });
    }
}

#[test]
fn the_marked_atomics_synchronise() {
    for statements in [
        "out[atomic_inc(tile)] = 1;",
        "mem_fence(CLK_GLOBAL_MEM_FENCE); if ($(atomic_inc(out)) == n) *tile = 0; atomic_dec(out);",
        "while ($(atomic_cmpxchg(out, 0, 1))) {} atomic_xchg(out, 0);",
        "while (atomic_cmpxchg(out, 0, 1)) {} atomic_xchg(tile, 0);",
        "global atomic_int *a = 0; n = $(atomic_load(a));",
        "global atomic_int *a = 0; n = atomic_load_explicit(a, memory_order_relaxed);",
        "global atomic_int *a = 0; n = $(atomic_compare_exchange_weak_explicit(a, &id, 1,
            memory_order_acquire, memory_order_relaxed));",
    ] {
        with_marks(&kernel(statements), |program, marks| {
            let calls = Calls::new(program, false);
            let (points_to, bodies) =
                (PointsTo::new(program, &calls), Vec::from_iter(&calls.bodies));
            let found = synchronising_atomics(program, &points_to, &bodies);
            assert_eq!(Vec::from_iter(found.iter().map(|it| it.expr)), marks, "{statements}");
        });
    }
}
