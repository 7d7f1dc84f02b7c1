use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_syntax::{Diagnostic, TokenKind};

use crate::context::Context;
use crate::finding::Findings;

clinic_syntax::codes! {
    /// A number is tested for NaN or infinity in a program that is built with
    /// `-cl-fast-relaxed-math` or `-cl-finite-math-only`.
    ///
    /// Those options let the compiler assume that no such numbers occur, so some drivers delete the
    /// test. This applies to `isnan`, `isinf`, `isfinite`, `isordered`, `isunordered` and `x != x`.
    ///
    /// There is no repair. Leave the option out, or test the number's bits before any arithmetic on
    /// it.
    FINITE_MATH = "finite-math";
}

const OPTIONS: [&str; 2] = ["-cl-fast-relaxed-math", "-cl-finite-math-only"];
const TESTS: [&str; 5] = ["isnan", "isinf", "isfinite", "isordered", "isunordered"];

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let Some(option) = context.options.flags.iter().find(|it| OPTIONS.contains(&&*it.text)) else {
        return;
    };
    let calls = context.builtin_calls().filter(|(_, name, _)| TESTS.contains(name));
    let expressions = context.tree.expressions.entries().map(|(expr, _)| expr);
    let comparisons = expressions.filter(|&expr| compares_with_itself(context, expr));
    findings.extend(calls.map(|(call, ..)| call).chain(comparisons).map(|test| {
        let message = format!("`{}` lets the compiler delete this test", option.text);
        Diagnostic::warning(FINITE_MATH, context.span(context.expr(test).tokens), message)
            .related(option.span(), "this promises that no number is a NaN or infinite")
            .help("leave the option out, or test the bits that `as_uint` gives")
            .into()
    }));
}

fn compares_with_itself(context: &Context, expr: Id<Expr>) -> bool {
    let ExprKind::Binary(TokenKind::BangEqual | TokenKind::EqualEqual, left, right) =
        context.expr(expr).kind
    else {
        return false;
    };
    let words = |operand| {
        let tokens = context.without_parentheses(context.expr(operand).tokens);
        tokens.indices().map(|token| context.spelling(token))
    };
    context.lanes(left).is_some_and(|(element, _)| element.is_float())
        && words(left).eq(words(right))
        && context.is_pure(left)
}
