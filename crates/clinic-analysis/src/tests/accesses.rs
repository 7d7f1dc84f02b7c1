use clinic_sema::Id;
use clinic_sema::tree::Expr;

use super::{check, text};
use crate::ProgramView;
use crate::accesses::{AccessKind, MemoryAccess, Place};
use crate::program::Node;

/// All that is accessed anywhere in `expr`.
fn accesses(program: &ProgramView, expr: Id<Expr>) -> String {
    let show = |MemoryAccess { expr, place, space, kind, width }| {
        let place = match place {
            Place::Object => text(program, expr),
            Place::Pointee(pointee) => format!("*{}", text(program, pointee.pointer)),
        };
        let kind = match kind {
            AccessKind::Atomic(atomic) => format!("Atomic{:?}", atomic.operation),
            kind => format!("{kind:?}"),
        };
        format!("{kind} {place} {space:?} {}", width.map_or("?".to_owned(), |it| it.to_string()))
    };
    let mut found = Vec::new();
    program.walk(Node::Expr(expr), &mut |node| found.extend(program.accesses(node)));
    found.into_iter().map(show).collect::<Vec<_>>().join("; ")
}

#[test]
fn operators() {
    check(
        accesses,
        &[
            ("$(out[id] = tile[n]);", "Write out[id] Global 4; Read tile[n] Local 4"),
            ("$(*out += n++);", "Update *out Global 4"),
            ("$(&out[*in]);", "Read *in Global 4"),
            ("local int4 v[2]; $(v[1].lo = 0);", "Write v[1].lo Local 8"),
            ("struct { char a[3]; } s; $(s.a[n]++);", "Update s.a[n] Private 1"),
            ("int *p = &n; $(n + id);", "Read n Private 4"),
        ],
    );
}

#[test]
fn built_in_functions() {
    check(
        accesses,
        &[
            ("$(vstore3(vload3(n, in), 0, tile));", "Write *tile Local 12; Read *in Global 12"),
            ("global half *h = 0; $(vloada_half3(0, h));", "Read *h Global 6"),
            ("$(atomic_max(tile, 1));", "AtomicMax *tile Local 4"),
            ("$(frexp(1.0f, out));", "Write *out Global 4"),
            ("$(async_work_group_copy(tile, in, 4, 0));", "Write *tile Local ?; Read *in Global ?"),
            (
                "global atomic_int *a = 0; $(atomic_compare_exchange_weak(a, tile, 1));",
                "AtomicCompareExchange *a Global 4; Update *tile Local 4",
            ),
            ("$(prefetch(in, 4));", ""),
        ],
    );
}
