//! What a kernel does with a parameter that is a number.

use clinic_analysis::ProgramView;
use clinic_analysis::program::key;
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Formula};
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;
use rustc_hash::FxHashSet;

/// A parameter's purpose is the greatest, in this order, among its uses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    Unused,
    /// It is copied, as the value of a kernel that fills memory of any type is.
    Passed,
    /// It is added, compared by size, or used as an index.
    Quantity,
    /// It is multiplied, or converted to floating point.
    Factor,
    /// Its bits matter, so that any pattern of them may be meant.
    Bits,
}

impl Purpose {
    pub(super) fn of(program: &ProgramView, parameter: Id<Variable>) -> Self {
        let (mut purpose, mut pending) = (Self::Unused, vec![parameter]);
        let mut seen = FxHashSet::default();
        while let Some(variable) = pending.pop() {
            if !seen.insert(variable) {
                continue;
            }
            for (expr, _) in program.uses(variable) {
                purpose = purpose.max(Self::of_use(program, expr, &mut pending));
            }
        }
        purpose
    }

    /// Adds to `copies` the variable or the parameter that the use gives the number to.
    fn of_use(program: &ProgramView, mut expr: Id<Expr>, copies: &mut Vec<Id<Variable>>) -> Self {
        let scalar = |expr| program.lanes(expr).map(|(scalar, _)| scalar);
        while let Some(user) = program.parent(expr) {
            return match program.expr(user).kind {
                ExprKind::Convert(_) | ExprKind::Cast(_) => match (scalar(expr), scalar(user)) {
                    (Some(from), Some(to)) if to.is_float() && !from.is_float() => Self::Factor,
                    // Fixed-point arithmetic widens its factors.
                    (Some(Scalar::Int | Scalar::UInt), Some(Scalar::Long)) => Self::Bits,
                    _ => {
                        expr = user;
                        continue;
                    }
                },
                ExprKind::Call(callee, arguments) => {
                    let position = program.list(arguments).iter().position(|&it| it == expr);
                    let mut bodies = program.tree.functions.iter().filter(|it| it.body.is_some());
                    let definition = bodies.find(|it| key(it) == key(program.function(callee)));
                    copies.extend(
                        definition
                            .zip(position)
                            .and_then(|(it, index)| program.parameters(it).get(index)),
                    );
                    Self::Passed
                }
                ExprKind::Assign(None, object, value) if value == expr => {
                    if let ExprKind::Variable(variable) = program.expr(object).kind {
                        copies.push(variable);
                    }
                    Self::Passed
                }
                ExprKind::Swizzle { .. } | ExprKind::Vector(_) => {
                    expr = user;
                    continue;
                }
                ExprKind::Unary(operator, _)
                | ExprKind::Binary(operator, ..)
                | ExprKind::Assign(Some(operator), ..) => Self::of_operand(operator),
                ExprKind::Reinterpret(_) | ExprKind::AddressOf(_) => Self::Bits,
                ExprKind::Index { .. } => Self::Quantity,
                ExprKind::BuiltinCall(..) => match program.effect(user) {
                    Some(Effect::Pure(Formula::Multiply24)) => Self::Factor,
                    Some(Effect::Pure(Formula::Min | Formula::Max | Formula::Clamp)) => {
                        Self::Quantity
                    }
                    _ => Self::Passed,
                },
                _ => Self::Passed,
            };
        }
        let variables = program.tree.variables.entries();
        copies.extend(variables.filter(|(_, it)| it.initializer == Some(expr)).map(|(id, _)| id));
        Self::Passed
    }

    fn of_operand(operator: Op) -> Self {
        match operator {
            Op::Star => Self::Factor,
            Op::Plus | Op::Minus | Op::Slash | Op::Percent => Self::Quantity,
            Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual => Self::Quantity,
            Op::Amp | Op::Pipe | Op::Caret | Op::Tilde | Op::ShiftLeft | Op::ShiftRight => {
                Self::Bits
            }
            _ => Self::Passed,
        }
    }
}
