//! Looks at the code around a mixed vector operation for signs that C and OpenCL C would give it
//! different meanings.
//!
//! An operation that failed has no place in the tree, so its surroundings are read from the tokens.

use clinic_analysis::program::is_test;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Meaning, Tokens};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use crate::context::Context;

/// The functions whose results depend on the width of their operands.
const OF_WIDTH: &str =
    "add_sat all any clz ctz mad_hi mad_sat mul_hi popcount rotate sub_sat upsample";
/// Those that also store a result of their operand's type.
const STORING: &str = "fract modf sincos";

fn is_arithmetic(operator: Op) -> bool {
    matches!(operator.punctuation(), Some("+" | "-" | "*" | "/" | "+=" | "-=" | "*=" | "/="))
}

/// A note on the ambiguity, if the operation is a vector comparison that is used as a number, or
/// computes with one.
pub(super) fn mask_as_number(
    context: &Context,
    operator: Op,
    [left, right]: [Id<Expr>; 2],
) -> Option<String> {
    let mask = if is_test(operator) {
        let tokens = context.expr(left).tokens.to(context.expr(right).tokens);
        let (mut before, mut after) = (tokens.start.checked_sub(1)?, tokens.end);
        let kind = |token| context.token(token).kind;
        while before > 0 && (kind(before), kind(after)) == (Op::OpenParen, Op::CloseParen) {
            (before, after) = (before - 1, after + 1);
        }
        let is_argument =
            kind(before) == Op::Identifier && context.token(before).keyword().is_none();
        (!is_argument && (is_arithmetic(kind(before)) || is_arithmetic(kind(after))))
            .then_some(tokens)
    } else {
        let mask = [left, right]
            .into_iter()
            .find(|&it| is_mask(context, it))
            .filter(|_| is_arithmetic(operator));
        mask.map(|mask| context.expr(mask).tokens)
    };
    Some(two_truths(context, mask?))
}

/// A note on the ambiguity, if `value` is the result of a vector comparison and is converted to
/// floats.
pub(super) fn mask_as_float(context: &Context, value: Id<Expr>, to: Scalar) -> Option<String> {
    (to.is_float() && is_mask(context, value))
        .then(|| two_truths(context, context.expr(value).tokens))
}

fn two_truths(context: &Context, mask: Tokens) -> String {
    format!(
        "`{}` is -1 in the lanes where it holds, and in C it would be 1; use `select` to show which is meant",
        context.copy(mask)
    )
}

/// Whether `value` is a comparison of vectors, a variable that starts as one, or a sum of two.
fn is_mask(context: &Context, value: Id<Expr>) -> bool {
    let is_comparison = |expr| {
        let Expr { kind, tokens, .. } = context.expr(expr);
        let is_test = match kind {
            ExprKind::Binary(operator, ..) => is_test(operator),
            ExprKind::BuiltinCall(..) => {
                context.spelling(context.first_word(tokens)).starts_with("is")
            }
            _ => false,
        };
        is_test && context.lanes(expr).is_some_and(|(_, lanes)| lanes > 1)
    };
    match context.expr(value).kind {
        ExprKind::Variable(variable) => {
            context.tree.variables[variable].initializer.is_some_and(is_comparison)
        }
        ExprKind::Binary(Op::Plus | Op::Minus, left, right) => {
            is_comparison(left) && is_comparison(right)
        }
        _ => is_comparison(value),
    }
}

/// A note on the ambiguity, if the widened `value` is passed to a function whose result depends on
/// the width.
pub(super) fn width_of_call(context: &Context, value: Id<Expr>, to: Scalar) -> Option<String> {
    let mut depth = 0;
    let start = context.expr(value).tokens.start;
    let callee = (statement(context, start).start..start).rev().find(|&token| {
        match context.token(token + 1).kind {
            Op::CloseParen if token + 1 < start => depth += 1,
            Op::OpenParen if token + 1 < start && depth > 0 => depth -= 1,
            Op::OpenParen if token + 1 < start => {
                return context.token(token).kind == Op::Identifier;
            }
            _ => {}
        }
        false
    });
    let name = context.spelling(callee?);
    let functions = if to.is_float() { STORING } else { OF_WIDTH };
    (name.starts_with("as_") || functions.split(' ').any(|it| it == name)).then(|| {
        format!(
            "`{name}` depends on the width of its operand, which may be the vector's or that of C's arithmetic"
        )
    })
}

/// Whether the statement around `value` names a vector of `double`. No device without
/// that type builds it, so its constants are not meant as `float`s.
pub(super) fn is_among_doubles(context: &Context, value: Id<Expr>) -> bool {
    statement(context, context.expr(value).tokens.start).indices().any(|token| {
        let is_double_variable = || match context.binding_at(token).map(|it| it.meaning) {
            Some(Meaning::Variable(variable)) => {
                let ty = context.tree.variables[variable].ty;
                let ty = context.types.pointee(ty).or(context.types.element(ty)).unwrap_or(ty);
                matches!(context.types.lanes(ty), Some((Scalar::Double, 2..)))
            }
            _ => false,
        };
        matches!(Scalar::with_lanes(context.spelling(token)), Some((Scalar::Double, 2..)))
            || is_double_variable()
    })
}

/// The tokens around `token`, up to the nearest semicolons or braces, and within a fixed reach.
fn statement(context: &Context, token: u32) -> Tokens {
    const REACH: u32 = 256;
    let is_inside = |&token: &u32| {
        !matches!(
            context.token(token).kind,
            Op::Semicolon | Op::OpenBrace | Op::CloseBrace | Op::End
        )
    };
    let start = (token.saturating_sub(REACH)..token).rev().take_while(is_inside).last();
    let end = (token..token + REACH).take_while(is_inside).last();
    Tokens { start: start.unwrap_or(token), end: end.unwrap_or(token) + 1 }
}
