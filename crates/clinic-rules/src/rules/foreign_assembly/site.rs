//! Reads an `asm` statement from the tree and its tokens.

use clinic_assembly::{Dialect, Operand, OperandType, Refusal, Representation, Statement};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind, Tokens};
use clinic_sema::types::{Scalar, Type};
use clinic_syntax::TokenKind;
use rustc_hash::FxHashSet;

use crate::context::{Context, Purpose};

/// Where a statement and its operands stand in the program.
pub(super) struct Site {
    pub(super) statement: Id<Stmt>,
    pub(super) dialect: Dialect,
    /// From the keyword to the closing parenthesis.
    pub(super) tokens: Tokens,
    pub(super) template: Tokens,
    /// The outputs, and then the inputs.
    pub(super) operands: Vec<Id<Expr>>,
    pub(super) outputs: usize,
    /// A statement without instructions only constrains the optimiser.
    pub(super) has_instructions: bool,
    /// Why it has no translation, whatever its instructions are.
    pub(super) obstacle: Option<Refusal>,
}

/// Every statement that only one vendor's compiler takes.
pub(super) fn all<'a>(context: &'a Context) -> impl Iterator<Item = (Site, Statement)> + 'a {
    let statements = context.tree.statements.entries().filter_map(|(id, it)| match it.kind {
        StmtKind::Asm { outputs, inputs } => {
            Some((id, context.list(outputs), context.list(inputs)))
        }
        _ => None,
    });
    let statements: Vec<_> = statements.collect();
    let outputs = statements.iter().flat_map(|&(_, outputs, _)| outputs.iter().copied());
    let overwritten: FxHashSet<_> =
        outputs.filter(|&it| context.string(constraint(context, it)).contains('=')).collect();
    statements.into_iter().filter_map(move |(statement, outputs, inputs)| {
        let start = context.stmt(statement).tokens.start;
        let open = context.next(start, TokenKind::OpenParen);
        let tokens = Tokens { start, end: context.closer(open) + 1 };
        let end = (open + 1..tokens.end).find(|&it| !is_string(context, it))?;
        let template = Tokens { start: open + 1, end };

        let all = [outputs, inputs].concat();
        let has_effects = !all.iter().all(|&it| context.is_pure(it));
        let operands = all.iter().enumerate().map(|(index, &expr)| Operand {
            is_unused: is_unused(context, expr, &overwritten),
            is_unstable: index < outputs.len()
                && is_unstable(context, expr, tokens, index > 0 || has_effects),
            ..operand(context, expr)
        });
        let (operands, code): (Vec<_>, _) = (operands.collect(), context.string(template));
        let dialect = Dialect::of(&code, &operands)?;
        let lacks_address = |(&expr, operand): (&Id<Expr>, &Operand)| {
            operand.is_unstable && context.whole(expr).is_some_and(|it| context.lanes(it).is_some())
        };
        let obstacle = all.iter().zip(&operands).position(lacks_address).map(|index| {
            format!("`%{index}` is a component of a vector whose address may change meanwhile")
        });
        let last = all.last().map_or(end, |&it| context.expr(it).tokens.end);
        let site = Site {
            statement,
            dialect,
            tokens,
            template,
            outputs: outputs.len(),
            operands: all,
            has_instructions: Dialect::of(&code, &[]).is_some(),
            obstacle,
        };
        let clobbers_memory = (last..tokens.end).any(|it| context.spelling(it) == "\"memory\"");
        Some((site, Statement { dialect, template: code, operands, clobbers_memory }))
    })
}

fn is_string(context: &Context, token: u32) -> bool {
    context.token_kind(token) == TokenKind::String
}

/// The strings before the parenthesis of `operand`.
fn constraint(context: &Context, operand: Id<Expr>) -> Tokens {
    let end = context.expr(operand).tokens.start - 1;
    let start = (0..end).rev().take_while(|&it| is_string(context, it)).last();
    Tokens { start: start.unwrap_or(end), end }
}

fn operand(context: &Context, expr: Id<Expr>) -> Operand {
    let (constraint, ty) = (constraint(context, expr), context.expr(expr).ty);
    let has_name = context.token_kind(constraint.start - 1) == TokenKind::CloseBracket;
    Operand {
        name: has_name.then(|| context.spelling(constraint.start - 2).to_owned()),
        constraint: context.string(constraint),
        ty: operand_type(context, ty).ok_or_else(|| context.show(ty)),
        constant: context.integer(expr),
        is_unused: false,
        is_unstable: false,
    }
}

fn operand_type(context: &Context, ty: Type) -> Option<OperandType> {
    let (element, lanes) = context.types.lanes(ty)?;
    let element = if element == Scalar::SChar { Scalar::Char } else { element };
    let representation = match element {
        Scalar::Bool => Representation::Boolean,
        _ if lanes > 1 || element.is_float() => Representation::Opaque,
        _ if element.is_unsigned() => Representation::Unsigned,
        _ => Representation::Signed,
    };
    let bits = 8 * element.size() * u32::from(lanes).next_power_of_two();
    Some(OperandType { name: context.show_lanes(element, lanes), bits, representation })
}

/// Whether `expr` is a variable that is only ever among the outputs `overwritten`.
fn is_unused(context: &Context, expr: Id<Expr>, overwritten: &FxHashSet<Id<Expr>>) -> bool {
    let ExprKind::Variable(variable) = context.expr(expr).kind else { return false };
    overwritten.contains(&expr)
        && context.is_private(variable)
        && context.uses(variable).iter().all(|(it, _)| overwritten.contains(it))
        && (context.purpose == Purpose::Driver
            || !context.has_unseen_uses(context.variable(variable).name.symbol))
}

/// Whether finding the object `output` has effects, or reads what another operand may change first.
fn is_unstable(
    context: &Context,
    output: Id<Expr>,
    statement: Tokens,
    follows_another: bool,
) -> bool {
    let is_inside =
        |&write: &Id<Expr>| statement.indices().contains(&context.expr(write).tokens.start);
    let may_change = |value| {
        context.parts(value).any(|part| match context.expr(part).kind {
            ExprKind::Variable(variable) => {
                !context.is_plain(variable) || context.writes(variable).iter().any(is_inside)
            }
            ExprKind::Dereference(_) | ExprKind::Index { .. } => true,
            _ => false,
        })
    };
    let (mut object, mut is_moving) = (Some(output), false);
    while let Some(expr) = object {
        object = context.whole(expr);
        let pointer = match context.expr(expr).kind {
            ExprKind::Index { base, index } => {
                is_moving |= may_change(index);
                Some(base).filter(|_| object.is_none())
            }
            ExprKind::Dereference(pointer) => Some(pointer),
            _ => None,
        };
        if let Some(pointer) = pointer {
            object = context.decayed(pointer);
            is_moving |= object.is_none() && may_change(pointer);
        }
    }
    !context.is_pure(output) || (follows_another && is_moving)
}
