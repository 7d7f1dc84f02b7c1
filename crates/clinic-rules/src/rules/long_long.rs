use clinic_sema::target::Quirk;
use clinic_sema::tree::{Constant, Declarator, Expr, ExprKind, Role};
use clinic_sema::types::Scalar;
use clinic_sema::{Cause, Id};
use clinic_syntax::{Diagnostic, Keyword, TokenKind as Op};

use super::c_library;
use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// The program uses `long long` or `long double`, which OpenCL C only reserves.
    ///
    /// `long long` is 64 bits wide on the host, but 128 in OpenCL C. The program builds, but
    /// arithmetic that should wrap around does not, and each element of a buffer is twice as large
    /// as the host expects. A number with the suffix `LL` is reported if its extra bits can reach a
    /// result.
    ///
    /// The repair writes `long`, `L` or `double`. That changes the results of a program that
    /// already builds, so it needs `clinic fix --unsafe`. Some programs build on no driver, because
    /// they pass such a number to a built-in function or use the C library. They can only have C's
    /// meaning, so they get this repair along with their other repairs.
    LONG_LONG = "long-long";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let spelt_out =
        context.tree.declarators.iter().filter(|declarator| declarator.typedef.is_none());
    let wide_types: Vec<_> = spelt_out.filter_map(|it| wide_type(context, it)).collect();
    let has_wide_types = !wide_types.is_empty();
    findings.extend(wide_types);

    if !context.census().has_128_bits {
        return;
    }

    // In a program that is written as C, every such number is meant to have 64 bits.
    if c_library::is_written_as_c(context) {
        return findings.extend(all_wide_numbers(context));
    }

    for (id, expr) in
        context.tree.expressions.entries().filter(|(_, expr)| shows_high_bits(context, expr))
    {
        let operands = context.tree.operands(id).into_iter();
        for literal in operands.flat_map(|operand| overflowing_literals(context, operand)) {
            let message =
                format!("`{}` makes this arithmetic 128 bits wide", context.spelling(literal));
            let too_wide = Diagnostic::warning(LONG_LONG, context.span(literal), message)
                .related(context.span(expr.tokens), "the bits above the 64th change this");
            findings.extend([wide_number(context, literal, too_wide)]);
        }
    }

    // Nothing built in takes such a number.
    for problem in &context.unit.problems {
        let Some(Cause::Overloads { arguments, .. }) = &problem.cause else { continue };
        for literal in arguments.iter().flat_map(|&argument| wide_literals(context, argument)) {
            let too_wide =
                Diagnostic::warning(LONG_LONG, context.span(literal), "this number has 128 bits");
            findings.extend([wide_number(context, literal, too_wide)]);
        }
    }

    // The numbers go with the types, since some drivers abort on any value of 128 bits.
    if has_wide_types {
        findings.extend(all_wide_numbers(context).into_iter().map(|it| it.repeat_if(true)));
    }
}

fn all_wide_numbers(context: &Context) -> Vec<Remark> {
    let expressions = context.tree.expressions.entries();
    let numbers = expressions.filter(|(_, it)| matches!(it.kind, ExprKind::Constant(_)));
    let remark = |literal| {
        let too_wide =
            Diagnostic::warning(LONG_LONG, context.span(literal), "this number has 128 bits");
        wide_number(context, literal, too_wide)
    };
    numbers.flat_map(|(number, _)| wide_literals(context, number)).map(remark).collect()
}

/// Whether another build has such a type or number. A repair that lets it build would leave it 128 bits.
pub(super) fn is_in_unseen_text(context: &Context) -> bool {
    context.has_unseen_token(|word, next| {
        let is_number = word.starts_with(|first: char| first.is_ascii_digit());
        (is_number && word.to_lowercase().contains("ll")) || (word, next) == ("long", "long")
    })
}

fn wide_type(context: &Context, declarator: &Declarator) -> Option<Remark> {
    let wide = context.types.scalar(declarator.base)?;
    let meant = match wide {
        Scalar::LongLong => "long",
        Scalar::ULongLong => "unsigned long",
        Scalar::LongDouble => "double",
        _ => return None,
    };
    let word = context.specifier(declarator, &[Keyword::Long])?;
    let message = format!("`{}` has 128 bits in OpenCL C", wide.name());
    let aborts = context.target.has(Quirk::NoWideIntegers)
        && context.purpose == Purpose::Report
        && declarator.role == Role::Object;
    let new = if aborts { Diagnostic::error } else { Diagnostic::warning };
    let too_wide = new(LONG_LONG, context.span(word), message)
        .help(format!("write `{meant}`, which has 64 bits on every device"));
    Some(Remark::new(too_wide, Some(narrowing(context, wide.name(), meant, Edit::remove(word)))))
}

fn wide_number(context: &Context, literal: u32, too_wide: Diagnostic) -> Remark {
    let number = context.spelling(literal);
    let meant = number.replacen("LL", "L", 1).replacen("ll", "l", 1);
    let repair = narrowing(context, number, &meant, Edit::replace(literal, &meant));
    Remark::new(too_wide.help(format!("write `{meant}`")), Some(repair))
}

fn narrowing(context: &Context, wide: &str, meant: &str, edit: Edit) -> Repair {
    // This is in the stage of names, since other repairs of that stage remove the evidence that the
    // program is C.
    let repair = Repair::new(Stage::Names, format!("wrote `{meant}` for `{wide}`"), [edit]);
    match c_library::is_written_as_c(context) || is_passed_to_builtin(context) {
        true => repair.needed(Need::WithOthers),
        false => repair.unsafe_if(true),
    }
}

fn is_passed_to_builtin(context: &Context) -> bool {
    context.unit.problems.iter().any(|problem| match &problem.cause {
        Some(Cause::Overloads { arguments, .. }) => arguments
            .iter()
            .any(|&argument| context.lanes(argument).is_some_and(|it| it.0.size() > 8)),
        _ => false,
    })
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
    let fits = |part| matches!(context.constant(part), Some(Constant::Integer(value)) if u64::try_from(value).is_ok());
    let is_half = |operand| {
        is_small(operand)
            || matches!(context.constant(operand), Some(Constant::Integer(value)) if u32::try_from(value).is_ok())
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
