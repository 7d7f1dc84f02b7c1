use super::{check, kernel, text, with_marks};
use crate::program::key;
use crate::{Calls, ProgramView};

#[test]
fn what_takes_a_value() {
    let taker = |program: &ProgramView, expr| match program.parent(expr) {
        _ if program.is_discarded(expr) => "nothing".to_owned(),
        parent => parent.map_or("a statement".to_owned(), |parent| text(program, parent)),
    };
    check(
        taker,
        &[
            ("$(n = $(id + 1));", "nothing, n=(id+1)"),
            ("for (; $(n); $(n--), $(id++)) {}", "a statement, nothing, nothing"),
            ("n = ({ $(id++); $(id); });", "nothing, a statement"),
        ],
    );
}

#[test]
fn how_a_variable_changes() {
    let changes = |program: &ProgramView, expr| {
        let variable = program.holder(expr).unwrap();
        match program.is_plain(variable) {
            true => program.writes(variable).len().to_string(),
            false => "unseen".to_owned(),
        }
    };
    check(
        changes,
        &[
            ("int2 v = 0; v.x = 1; v[1]++; $(v); $(n);", "2, 0"),
            ("struct { int a, b; } s; int *p = &s.a; $(s.b);", "unseen"),
            ("local int shared; $(shared);", "unseen"),
        ],
    );
}

#[test]
fn the_call_graph_leads_both_ways() {
    let helpers = "void wait(void) { $(SYNC); } void step(void) { wait(); } void idle(void) {}
        void exported(void) { wait(); } static void dead(void) { idle(); } --- step(); idle();";
    with_marks(&kernel(helpers), |program, marks| {
        let names = |calls: &Calls, is_wanted: &dyn Fn(u32) -> bool| {
            let functions =
                calls.bodies.iter().map(|it| it.function).filter(|it| is_wanted(key(it)));
            functions.map(|it| program.name(it.name.symbol)).collect::<Vec<_>>().join(" ")
        };
        let (alone, linked) = (Calls::new(program, false), Calls::new(program, true));
        assert_eq!(names(&alone, &|_| true), "wait step idle k");
        assert_eq!(names(&linked, &|_| true), "wait step idle exported k");
        assert_eq!(names(&alone, &|it| alone.convergent().contains(&it)), "wait step k");

        let callers = program.leading_to(&[program.expr(marks[0]).tokens.start]);
        let is_caller = |wanted| callers.iter().any(|&it| key(program.function(it)) == wanted);
        assert_eq!(names(&linked, &is_caller), "wait step exported k");
    });
}
