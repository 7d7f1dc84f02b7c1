//! Evaluates expressions for what can be known of them.

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Formula, Query};
use clinic_sema::tree::{Constant, Expr, ExprKind, StmtKind};
use clinic_sema::types::{Scalar, Type, TypeKind};
use clinic_syntax::{TokenKind as Op, limits};

use super::value::Value;
use super::{Misalignment, Observation, UnsetRead, Walker};
use crate::uniformity::Divergence;

impl Walker<'_, '_> {
    pub(super) fn value(&mut self, expr: Id<Expr>) -> Value {
        if self.state.is_none() || !self.may_visit() {
            return Value::default();
        }
        let value = limits::with_stack(|| self.evaluate(expr));
        if let Some((sources, source)) = self.explorer.sources.as_mut().zip(value.source) {
            sources.entry(expr).or_insert(source);
        }
        let ty = self.program.expr(expr).ty;
        match self.program.types.kind(ty) {
            TypeKind::Pointer(_) => value,
            _ => self
                .program
                .types
                .scalar(ty)
                .map_or(Value::made_from(&[value]), |scalar| value.stored_as(scalar)),
        }
    }

    fn values(&mut self, expr: Id<Expr>) -> Vec<Value> {
        self.program.tree.operands(expr).into_iter().map(|operand| self.value(operand)).collect()
    }

    fn evaluate(&mut self, expr: Id<Expr>) -> Value {
        let (tree, types) = (self.program.tree, self.program.types);
        let Expr { kind, ty, .. } = self.program.expr(expr);
        match kind {
            ExprKind::Constant(constant) => match tree.constants[constant] {
                Constant::Integer(value) => Value::constant(value as i64),
                Constant::Float(_) => Value::default(),
            },
            ExprKind::Variable(variable)
                if let Some(Constant::Integer(value)) =
                    tree.variables[variable].value.map(|known| tree.constants[known]) =>
            {
                Value::constant(value as i64)
            }
            ExprKind::Variable(_)
            | ExprKind::Dereference(_)
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Swizzle { .. } => self.load(expr),
            ExprKind::Convert(array) if types.element(self.program.expr(array).ty).is_some() => {
                self.address_of(array)
            }
            ExprKind::AddressOf(object) => self.address_of(object),
            // The usual way to say that a variable is not needed.
            ExprKind::Cast(inner)
                if ty.is_void()
                    && matches!(self.program.expr(inner).kind, ExprKind::Variable(_)) =>
            {
                Value::default()
            }
            ExprKind::Convert(inner) | ExprKind::Cast(inner) => {
                let value = self.value(inner);
                self.check_alignment(expr, inner, value);
                value
            }
            ExprKind::Unary(operator, inner) => match (operator, self.value(inner)) {
                (Op::Plus, value) => value,
                (Op::Minus, value) => Value::constant(0).operate(Op::Minus, value, Scalar::Long),
                (Op::Bang, value) => {
                    value.operate(Op::EqualEqual, Value::constant(0), Scalar::Long)
                }
                (_, value) => value.operate(Op::Caret, Value::constant(-1), Scalar::Long),
            },
            ExprKind::Binary(operator @ (Op::AmpAmp | Op::PipePipe), left, right)
                if !types.is_vector(ty) =>
            {
                let decided = Value::constant((operator == Op::PipePipe).into());
                let mut second = |this: &mut Self| this.value(right).stored_as(Scalar::Bool);
                match operator {
                    Op::AmpAmp => self.choose(left, &mut second, &mut |_| decided),
                    _ => self.choose(left, &mut |_| decided, &mut second),
                }
            }
            ExprKind::Conditional { condition, then, otherwise }
                if !types.is_vector(self.program.expr(condition).ty) =>
            {
                self.choose(condition, &mut |this| this.value(then), &mut |this| {
                    this.value(otherwise)
                })
            }
            ExprKind::Binary(operator, left, right) => {
                let operands = [(left, self.value(left)), (right, self.value(right))];
                self.operate(operator, operands)
            }
            ExprKind::Assign(operator, object, value) => self.assign(object, operator, Some(value)),
            ExprKind::Step { operator, object, is_prefix } => {
                let (forth, back) = if operator == Op::PlusPlus {
                    (Op::Plus, Op::Minus)
                } else {
                    (Op::Minus, Op::Plus)
                };
                let new = self.assign(object, Some(forth), None);
                if is_prefix { new } else { self.step(object, new, back) }
            }
            ExprKind::Call(function, _) => {
                let arguments = self.values(expr);
                let summary = self.explorer.call((function, arguments));
                if self.state.is_some() {
                    let may_be_scattered = self.may_be_scattered();
                    self.summary.observations.extend(summary.observations.iter().filter(|seen| {
                        !(may_be_scattered
                            && matches!(
                                seen,
                                Observation::Misaligned(Misalignment { is_stride: true, .. })
                            ))
                    }));
                }
                summary.collectives.iter().for_each(|&collective| self.reach(expr, collective));
                summary.result
            }
            ExprKind::BuiltinCall(..) if let Some(effect) = tree.effect(expr) => {
                let (noted, is_collective) =
                    (self.summary.observations.len(), effect.participants().is_some());
                let arguments = self.values(expr);
                // These choose among values, so one that is sometimes unset may be the one not chosen.
                if effect == Effect::Pure(Formula::Select) || is_collective {
                    let later = self.summary.observations.split_off(noted).into_iter();
                    self.summary.observations.extend(later.filter(|seen| {
                        !matches!(seen, Observation::Unset(UnsetRead { unless: Some(_), .. }))
                    }));
                }
                if is_collective {
                    self.reach(expr, expr);
                }
                self.access_through_builtin(expr, &arguments);
                self.builtin(expr, effect, &arguments)
            }
            ExprKind::Statements(block) => {
                let StmtKind::Compound(items) = tree.statements[block].kind else {
                    return Value::default();
                };
                let run = |&item: &Id<_>| match tree.statements[item].kind {
                    StmtKind::Expr(value) => self.value(value),
                    _ => {
                        self.statement(item);
                        Value::default()
                    }
                };
                tree.statement_lists[items].iter().map(run).fold(Value::default(), |_, last| last)
            }
            _ => Value::made_from(&self.values(expr)),
        }
    }

    fn reach(&mut self, call: Id<Expr>, collective: Id<Expr>) {
        let Some(state) = &self.state else { return };
        if let Some(branch) = state.diverged.or(state.departed) {
            self.note(Observation::Divergent(Divergence { call, collective, branch }));
        }
        if self.collectives.insert(collective) {
            self.summary.collectives.push(collective);
        }
    }

    pub(super) fn size_of(&self, ty: Type) -> u64 {
        self.program.layout(ty).size
    }

    pub(super) fn operate(
        &self,
        operator: Op,
        [(left, first), (right, second)]: [(Id<Expr>, Value); 2],
    ) -> Value {
        let (program, types) = (self.program, self.program.types);
        let (left_type, right_type) = (program.expr(left).ty, program.expr(right).ty);
        match (operator, types.pointee(left_type), types.pointee(right_type)) {
            (Op::Comma, ..) => second,
            (Op::Plus, Some(pointee), None) => first.advanced(second, self.size_of(pointee)),
            (Op::Plus, None, Some(pointee)) => second.advanced(first, self.size_of(pointee)),
            (Op::Minus, Some(pointee), None) => {
                first.advanced(second, self.size_of(pointee).wrapping_neg())
            }
            _ if self.gives_group_number(operator, first, right, second) => {
                Value { source: None, ..Value::made_from(&[first]) }
            }
            _ => match types.scalar(left_type).zip(types.scalar(right_type)) {
                Some((this, that))
                    if !this.common(that).is_float() && this.common(that).size() <= 8 =>
                {
                    first.operate(operator, second, this.common(that))
                }
                _ => Value::made_from(&[first, second]),
            },
        }
    }

    /// A global id divided by what may be the size of a group is the same for the whole group.
    fn gives_group_number(
        &self,
        operator: Op,
        dividend: Value,
        right: Id<Expr>,
        divisor: Value,
    ) -> bool {
        let calls = |expr, query| self.program.effect(expr) == Some(Effect::Query(query));
        let may_be_size = match (operator, divisor.as_constant()) {
            (Op::Slash, Some(size)) => size >= 32,
            (Op::ShiftRight, Some(bits)) => bits >= 5,
            (Op::Slash, None) => {
                divisor.source.is_none()
                    || calls(self.program.tree.written(right), Query::LocalSize)
            }
            _ => false,
        };
        may_be_size && dividend.source.is_some_and(|source| calls(source, Query::GlobalId))
    }

    /// `value`, which has the type of `object`, plus or minus one.
    pub(super) fn step(&self, object: Id<Expr>, value: Value, operator: Op) -> Value {
        let size = self
            .program
            .types
            .pointee(self.program.expr(object).ty)
            .map_or(1, |pointee| self.size_of(pointee));
        value.advanced(Value::constant(if operator == Op::Plus { 1 } else { -1 }), size)
    }
}
