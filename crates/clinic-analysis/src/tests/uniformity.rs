use clinic_sema::Id;
use clinic_sema::tree::Expr;

use super::{check, kernel, text, with_marks};
use crate::program::key;
use crate::uniformity::{Divergence, Doubt, Group, Uniformity, Verdict, divergences};
use crate::{Calls, ProgramView};

fn show<E>(program: &ProgramView, verdict: Verdict<E>, why: impl Fn(E) -> String) -> String {
    match verdict {
        Verdict::Uniform => "uniform".to_owned(),
        Verdict::Varying(evidence) => format!("varies by {}", why(evidence)),
        Verdict::Unknown(Doubt::Builtin(at) | Doubt::Memory(at) | Doubt::Opaque(at)) => {
            format!("unknown for {}", text(program, at))
        }
        Verdict::Unknown(Doubt::Goto(_)) => "unknown for goto".to_owned(),
        Verdict::Unknown(doubt) => format!("{doubt:?}"),
    }
}

fn value(group: Group) -> impl Fn(&ProgramView, Id<Expr>) -> String {
    move |program, expr| {
        let verdict = Uniformity::new(program, &Calls::new(program, false), group).of_value(expr);
        show(program, verdict, |source| text(program, source))
    }
}

fn call(is_linked: bool) -> impl Fn(&ProgramView, Id<Expr>) -> String {
    move |program, call| {
        let calls = Calls::new(program, is_linked);
        let verdict = Uniformity::new(program, &calls, Group::WorkGroup).of_call(call);
        show(program, verdict, |Divergence { branch, .. }| {
            format!("{} until {:?}", text(program, branch.condition), branch.until)
        })
    }
}

#[test]
fn values() {
    check(
        value(Group::WorkGroup),
        &[
            ("$(n * get_group_id(0) + in[n]);", "uniform"),
            ("$(work_group_reduce_add(id));", "uniform"),
            ("$(n + id);", "varies by get_local_id(0)"),
            ("int x = 0; if (id) x = 1; $(x);", "varies by get_local_id(0)"),
            ("$(atomic_inc(out));", "varies by atomic_inc(out)"),
            ("int x = tile[0]; $(x);", "unknown for tile[0]"),
            ("$(id - id);", "unknown for get_local_id(0)"),
            ("int f(void); --- $(f() + 1);", "unknown for f()"),
            ("int f(int x) { return x; } --- f(id); $(f(n));", "unknown for get_local_id(0)"),
            ("void f(int x) { $(x); } --- ", "Unreached"),
        ],
    );
}

#[test]
fn a_smaller_group_shares_more() {
    let statements = "$(get_sub_group_size()); $(sub_group_any(id));";
    for (group, expected) in [
        (Group::WorkGroup, "unknown for get_sub_group_size(), varies by get_local_id(0)"),
        (Group::EvenWorkGroup, "uniform, varies by get_local_id(0)"),
        (Group::SubGroup, "uniform, uniform"),
    ] {
        check(value(group), &[(statements, expected)]);
    }
    check(value(Group::SubGroup), &[("$(id / 64);", "unknown for get_local_id(0)")]);
}

#[test]
fn calls() {
    check(
        call(false),
        &[
            ("for (int i = 0; i < n; i++) if (i & 1) $(SYNC);", "uniform"),
            ("if (id) out[0] = 1; $(SYNC);", "uniform"),
            ("for (; n; n--) { $(SYNC); if (id) continue; }", "uniform"),
            ("if (id < 4) $(SYNC);", "varies by id<4 until EndOfStatement"),
            ("if (id > n) return; $(SYNC);", "varies by id>n until Never"),
            ("for (;;) { $(SYNC); if (id) break; }", "varies by id until EndOfStatement"),
            ("void f(void) { $(SYNC); } --- if (id) f();", "varies by id until EndOfStatement"),
            ("if (tile[0]) $(SYNC);", "unknown for tile[0]"),
            ("again: $(SYNC); if (--n) goto again;", "unknown for goto"),
            ("({ if (tile[0]) return; 0; }); $(SYNC);", "unknown for tile[0]"),
            ("$(SYNC); ^{ }();", "Incomplete"),
        ],
    );
}

#[test]
fn another_unit_may_call_a_function_anywhere() {
    let statements = "void f(void) { $(SYNC); } static void g(void) { $(SYNC); } --- f(); g();";
    check(call(false), &[(statements, "uniform, uniform")]);
    check(call(true), &[(statements, "UnseenCaller, uniform")]);
}

#[test]
fn a_function_diverges_by_its_own_conditions() {
    let source = kernel("void f(void) { SYNC; } void g(int x) { if (x) f(); } --- g(id);");
    with_marks(&source, |program, _| {
        let calls = Calls::new(program, false);
        let divergent = Uniformity::new(program, &calls, Group::WorkGroup).divergent_functions();
        let functions = program.tree.functions.iter().filter(|it| divergent.contains(&key(it)));
        assert_eq!(functions.map(|it| program.name(it.name.symbol)).collect::<Vec<_>>(), ["g"]);
        let found = divergences(program).into_iter().map(|it| text(program, it.call));
        assert_eq!(found.collect::<Vec<_>>(), ["f()"]);
    });
}
