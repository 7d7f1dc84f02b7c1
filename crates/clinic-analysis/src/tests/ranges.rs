use clinic_sema::Id;
use clinic_sema::tree::Expr;

use super::check;
use crate::ProgramView;
use crate::ranges::{Assumptions, Interval, Ranges};

fn range(assumptions: Assumptions) -> impl Fn(&ProgramView, Id<Expr>) -> String {
    move |program, expr| {
        let range = Ranges::new(program, assumptions).of(expr).unwrap();
        let all = Interval::of_type(program.lanes(expr).unwrap().0).unwrap();
        let show = |end: i128, last| if end == last { String::new() } else { end.to_string() };
        format!("{}..{}", show(range.low, all.low), show(range.high, all.high))
    }
}

#[test]
fn what_holds_in_any_run() {
    let cases = [
        ("$(n & 255); $(u % 10); $(n % 10); $(u >> 28);", "0..255, ..9, -9..9, ..15"),
        ("$(clamp(n, 2, 5)); $(min(u, 7u)); $(max(n, 1));", "2..5, ..7, 1.."),
        ("int i = 1; if (n) i = 9; $(i);", "1..9"),
        ("int i = 1, *p = &i; $(i);", ".."),
        ("if (n >= 0 && n < 8) $(n); else $(n);", "0..7, .."),
        ("if (u > 3) return; $(u);", "..3"),
        ("if (u < 4) { u += 9; $(u); }", ".."),
        ("for (int i = 2; i < 10; i += 3) $(i);", "2..9"),
        ("for (int i = 0, j = 0; i <= 4; i++, j++) { $(i); }", "0..4"),
        ("for (char i = 0; i < 200; i++) $(i);", ".."),
        ("for (int i = 0; i < 4; i++, i += n) $(i);", "..3"),
        ("if (u < 4) switch (n) { case 1: $(u); }", "..3"),
        ("switch (n) { case 0: if (u < 4) { case 1: $(u); } }", ".."),
        ("if (n) goto in; if (u < 4) { in: $(u); }", ".."),
        ("static void f(int x) { $(x); } --- f(3); f(id & 7);", "0..7"),
    ];
    check(range(Assumptions::NONE), &cases);
    check(range(Assumptions::WORKING_PROGRAM), &cases);
}

#[test]
fn what_needs_an_assumption() {
    let none = Assumptions::NONE;
    let overflow = Assumptions { no_signed_overflow: true, ..none };
    let undefined = Assumptions { no_undefined_values: true, ..none };
    let ids = Assumptions { ids_fit_31_bits: true, ..none };
    let callers = Assumptions { no_other_callers: true, ..none };
    for (assumptions, statements, with_it) in [
        (overflow, "$(max(n, 0) + 1);", "1.."),
        (overflow, "for (int i = 0; out[i]; i++) $(i);", "0.."),
        (undefined, "int i; if (n) i = 2; $(i);", "2..2"),
        (undefined, "if (n) goto on; int i = 2; on: $(i);", "2..2"),
        (undefined, "switch (n) { int i = 2; case 1: $(i); }", "2..2"),
        (undefined, "int i = out[$(i)] & 3;", "0..3"),
        (undefined, "$(u % (u & 3));", "..2"),
        (undefined, "$(clamp(n, n & 7, 3));", "0..3"),
        (ids, "$(get_global_id(0));", "..2147483647"),
        (callers, "void f(int x) { $(x); } --- f(3);", "3..3"),
    ] {
        check(range(assumptions), &[(statements, with_it)]);
        check(range(none), &[(statements, "..")]);
    }
}

#[test]
fn a_ceiling_is_linear_in_the_last_local_ids() {
    let ceiling = |program: &ProgramView, index| {
        let ceiling = Ranges::new(program, Assumptions::NONE).ceiling_of_sum([(index, 1)]);
        ceiling.map_or("none".to_owned(), |terms| format!("{terms:?}"))
    };
    check(
        ceiling,
        &[
            ("$(get_local_id(1) * 16 + id + 2);", "[2, 1, 16, 0]"),
            ("for (int i = 0; i < 4; i++) $(id + 64 * i);", "[192, 1, 0, 0]"),
            ("$(id - 1);", "none"),
            ("$((uchar)id);", "[255, 0, 0, 0]"),
            ("if (n) id = 70000; $(id);", "[70000, 0, 0, 0]"),
        ],
    );
}
