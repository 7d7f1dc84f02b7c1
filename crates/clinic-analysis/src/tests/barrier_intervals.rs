use clinic_sema::builtins::Effect;

use super::{kernel, with_marks};
use crate::Calls;
use crate::barrier_intervals::BarrierIntervals;

/// Whether the two marked expressions may be evaluated with no barrier between them.
fn may_meet(statements: &str) -> bool {
    with_marks(&kernel(statements), |program, marks| {
        let all = program.builtin_calls().map(|(call, ..)| call);
        let barriers = all.filter(|&it| matches!(program.effect(it), Some(Effect::Barrier(_))));
        let calls = Calls::new(program, false);
        let intervals = BarrierIntervals::new(program, &calls, &Vec::from_iter(barriers));
        intervals.of(marks[0]).meets(intervals.of(marks[1]))
    })
}

#[test]
fn a_barrier_on_every_way_keeps_two_expressions_apart() {
    for apart in [
        "$(n); SYNC; $(u);",
        "while (n--) { $(n); SYNC; $(u); SYNC; }",
        "$(n); if (n) SYNC; else { SYNC; } $(u);",
        "void wait(void) { SYNC; } --- $(n); wait(); $(u);",
        "int get(int i) { return $(i); } --- $(n); SYNC; get(n) + get(1);",
    ] {
        assert!(!may_meet(apart), "{apart}");
    }
}

#[test]
fn any_way_past_the_barriers_lets_them_meet() {
    for together in [
        "SYNC; if (id) $(n); else $(u);",
        "while (n--) { $(n); SYNC; $(u); }",
        "do { $(n); SYNC; } while ($(u));",
        "for (;; $(u)) { $(n); if (n) continue; SYNC; }",
        "for (;;) { SYNC; $(n); if (n) break; SYNC; } $(u);",
        "for (;;) { SYNC; $(n); ({ if (n) break; }); SYNC; } $(u);",
        "$(n); for (; n; n--) SYNC; $(u);",
        "$(n); if (n) SYNC; $(u);",
        "$(n); n ? SYNC : (void)0; $(u);",
        "$(n); switch (n) { case 0: SYNC; case 1: $(u); }",
        "$(n); switch (n) { case 0: SYNC; } $(u);",
        "$(n); if (n) goto past; SYNC; past: $(u);",
        "void wait(int n) { if (n) return; SYNC; } --- $(n); wait(n); $(u);",
        "int last(int n) { SYNC; return $(n); } --- out[0] = last(n) + $(u);",
        "int get(int i) { return $(i); } --- get(n); SYNC; $(u); get(n);",
    ] {
        assert!(may_meet(together), "{together}");
    }
}
