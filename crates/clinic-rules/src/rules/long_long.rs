use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::Scalar;
use clinic_syntax::{Diagnostic, Keyword, TokenKind as Op};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// `long long` is 64 bits wide on the host, but 128 in OpenCL C, which only reserves it. The program
    /// builds, and arithmetic that should wrap does not; a buffer of it has twice the size that the host
    /// thinks. A number with the suffix `LL` is reported if the extra bits can reach a result. The same
    /// goes for `long double`.
    ///
    /// The repair writes `long`, `L` or `double`. It changes what the program computes, so it needs
    /// `clinic fix --unsafe`, and `clinic run` makes it only if the program cannot be built otherwise.
    LONG_LONG = "long-long";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let remark = |diagnostic: Diagnostic, announcement: String, edit| {
        Remark::new(
            diagnostic,
            Some(
                Repair::new(Stage::Declarations, announcement, [edit])
                    .unsafe_if(true)
                    .needed(Need::LastResort),
            ),
        )
    };
    for declarator in
        context.tree.declarators.iter().filter(|declarator| declarator.typedef.is_none())
    {
        let (wide, meant) = match context.types.scalar(declarator.base) {
            Some(wide @ Scalar::LongLong) => (wide, "long"),
            Some(wide @ Scalar::ULongLong) => (wide, "unsigned long"),
            Some(wide @ Scalar::LongDouble) => (wide, "double"),
            _ => continue,
        };
        let Some(word) = context.specifier(declarator, &[Keyword::Long]) else { continue };
        let too_wide = Diagnostic::warning(
            LONG_LONG,
            context.span(word),
            format!("`{}` has 128 bits in OpenCL C", wide.name()),
        )
        .help(format!("write `{meant}`, which has 64 bits on every device"));
        findings.extend([remark(
            too_wide,
            format!("wrote `{meant}` for `{}`", wide.name()),
            Edit::remove(word),
        )]);
    }
    for (id, _) in
        context.tree.expressions.entries().filter(|(_, expr)| shows_high_bits(context, expr))
    {
        for literal in context
            .tree
            .operands(id)
            .into_iter()
            .flat_map(|operand| overflowing_literals(context, operand))
        {
            let number = context.spelling(literal);
            let meant = number.replacen("LL", "L", 1).replacen("ll", "l", 1);
            let too_wide = Diagnostic::warning(
                LONG_LONG,
                context.span(literal),
                format!("`{number}` makes this arithmetic 128 bits wide"),
            )
            .related(context.span(context.expr(id).tokens), "the bits above the 64th change this")
            .help(format!("write `{meant}`"));
            findings.extend([remark(
                too_wide,
                format!("wrote `{meant}` for `{number}`"),
                Edit::replace(literal, meant.clone()),
            )]);
        }
    }
    // Nothing built in takes such a number.
    for problem in &context.unit.problems {
        let Some(clinic_sema::Cause::Overloads { arguments, .. }) = &problem.cause else {
            continue;
        };
        for literal in arguments.iter().flat_map(|&argument| wide_literals(context, argument)) {
            let meant = context.spelling(literal).replacen("LL", "L", 1).replacen("ll", "l", 1);
            let too_wide =
                Diagnostic::warning(LONG_LONG, context.span(literal), "this number has 128 bits")
                    .help(format!("write `{meant}`"));
            findings.extend([remark(
                too_wide,
                format!("wrote `{meant}` for `{}`", context.spelling(literal)),
                Edit::replace(literal, meant.clone()),
            )]);
        }
    }
}

fn is_wide(context: &Context, expr: Id<Expr>) -> bool {
    matches!(
        context.types.scalar(context.expr(expr).ty),
        Some(Scalar::LongLong | Scalar::ULongLong)
    )
}

/// Whether the low bits of the result can depend on the high bits of a wide operand.
fn shows_high_bits(context: &Context, expr: &Expr) -> bool {
    match expr.kind {
        ExprKind::Binary(
            Op::Plus
            | Op::Minus
            | Op::Star
            | Op::Amp
            | Op::Pipe
            | Op::Caret
            | Op::ShiftLeft
            | Op::Comma,
            ..,
        ) => false,
        ExprKind::Binary(_, left, _) => is_wide(context, left),
        ExprKind::Convert(inner) | ExprKind::Cast(inner) => {
            is_wide(context, inner) && context.types.scalar(expr.ty).is_some_and(Scalar::is_float)
        }
        _ => false,
    }
}

/// The parts of `expr` that are computed in 128 bits all the way up to it.
fn wide_parts(context: &Context, expr: Id<Expr>) -> Vec<Id<Expr>> {
    let (mut parts, mut open) = (Vec::new(), vec![expr]);
    while let Some(part) = open.pop() {
        if is_wide(context, part) {
            parts.push(part);
            open.extend(context.tree.operands(part));
        }
    }
    parts
}

fn wide_literals(context: &Context, expr: Id<Expr>) -> Vec<u32> {
    let numbers = wide_parts(context, expr)
        .into_iter()
        .filter(|&part| matches!(context.expr(part).kind, ExprKind::Constant(_)));
    let tokens = numbers.map(|number| context.first_word(context.expr(number).tokens));
    tokens.filter(|&token| context.spelling(token).to_lowercase().contains("ll")).collect()
}

/// The wide numbers in `expr`, if it can have bits above the 64th.
fn overflowing_literals(context: &Context, expr: Id<Expr>) -> Vec<u32> {
    let is_small = |operand| {
        context
            .types
            .scalar(context.expr(context.tree.written(operand)).ty)
            .is_some_and(|scalar| scalar.size() <= 4)
    };
    let fits = |part| matches!(context.constant(part), Some(clinic_sema::tree::Constant::Integer(value)) if u64::try_from(value).is_ok());
    let is_half = |operand| {
        is_small(operand)
            || matches!(context.constant(operand), Some(clinic_sema::tree::Constant::Integer(value)) if u32::try_from(value).is_ok())
    };
    let may_overflow = |&part: &Id<Expr>| match context.expr(part).kind {
        _ if fits(part) => false,
        ExprKind::Binary(Op::Star | Op::Plus, left, right) => !(is_half(left) && is_half(right)),
        ExprKind::Binary(Op::Minus | Op::ShiftLeft, ..)
        | ExprKind::Unary(Op::Tilde | Op::Minus, _) => true,
        _ => false,
    };
    // A mask of 64 bits cuts the rest off.
    let is_masked = matches!(context.expr(expr).kind, ExprKind::Binary(Op::Amp, left, right) if [left, right].into_iter().any(|side| fits(side) || !is_wide(context, context.tree.written(side))));
    if !is_masked && wide_parts(context, expr).iter().any(may_overflow) {
        wide_literals(context, expr)
    } else {
        Vec::new()
    }
}
