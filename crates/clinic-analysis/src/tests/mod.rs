//! Each test is a tiny program in which `$(...)` marks the expressions that it asks about.

mod accesses;
mod barrier_intervals;
mod flow;
mod generate;
mod pointers;
mod ranges;
mod soundness;
mod uniformity;
mod view;

use std::rc::Rc;

use clinic_sema::tree::{Expr, Tokens};
use clinic_sema::{Id, Target, analyse};
use clinic_syntax::{Options, Overlay, Source, Workspace};

use crate::ProgramView;

/// Analyses `source`, and gives `ask` its marked expressions in order.
fn with_marks<T>(source: &str, ask: impl FnOnce(&ProgramView, &[Id<Expr>]) -> T) -> T {
    let mut workspace = Workspace::new(Overlay::default());
    let main = Rc::new(Source::new("main.cl", source.replace('$', " ")));
    let unit = analyse(&mut workspace, main, &Options::parse("-cl-std=CL2.0"), &Target::default());
    let program = ProgramView::new(&unit, &workspace.symbols);
    let errors: Vec<_> = program.errors().map(|error| &error.diagnostic.message).collect();
    assert!(errors.is_empty(), "{errors:?} in {source}");
    let marked = |(dollar, _)| {
        let offset = |token: u32| {
            unit.source.map.origin(Tokens::from(token).span(&unit.source.tokens)).range.start
        };
        let start = (0..).find(|&token| offset(token) == dollar + 1).unwrap();
        let tokens = Tokens { start, end: program.closer(start) + 1 };
        unit.tree.expressions.entries().find(|(_, expr)| expr.tokens == tokens).unwrap().0
    };
    let marks: Vec<_> = source.match_indices('$').map(marked).collect();
    ask(&program, &marks)
}

/// A kernel of `statements`, after any functions that stand before a `---`.
fn kernel(statements: &str) -> String {
    let (helpers, body) = statements.split_once("---").unwrap_or(("", statements));
    format!(
        "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n{helpers}\n\
         kernel void k(int n, uint u, global int *out, const global int *in, local int *tile) {{\n\
         int id = get_local_id(0); {body} }}"
    )
}

/// Holds each kernel to what `describe` should say of its marks, which are joined by commas.
#[track_caller]
fn check(describe: impl Fn(&ProgramView, Id<Expr>) -> String, cases: &[(&str, &str)]) {
    let mistake = |&(statements, expected): &(&str, &str)| {
        let found = with_marks(&kernel(statements), |program, marks| {
            marks.iter().map(|&mark| describe(program, mark)).collect::<Vec<_>>().join(", ")
        });
        (found != expected).then(|| format!("{statements}\n  is {found}\n  not {expected}"))
    };
    let mistakes: Vec<_> = cases.iter().filter_map(mistake).collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

/// The tokens of `expr`, without spaces or outer parentheses.
fn text(program: &ProgramView, expr: Id<Expr>) -> String {
    let tokens = program.without_parentheses(program.expr(expr).tokens).indices();
    tokens.map(|index| program.token(index).spelling(program.symbols)).collect()
}
