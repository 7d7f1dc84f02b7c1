//! Evaluates expressions for what can be known of them.

use clinic_sema::Id;
use clinic_sema::tree::{Constant, Expr, ExprKind, StmtKind, Variable};
use clinic_sema::types::{Scalar, Space, Type, TypeKind};
use clinic_syntax::{TokenKind as Op, limits};

use super::builtin::is_collective;
use super::value::{Residue, Value};
use super::{Observation, Presence, Walker};

/// An object that an expression names.
#[derive(Clone, Copy)]
struct Place {
    /// The private variable that it is, or is a part of.
    variable: Option<Id<Variable>>,
    is_whole: bool,
    address: Value,
    /// An index that is outside its array: the index, and the array's length.
    stray: Option<(i64, u64)>,
}

impl Walker<'_, '_> {
    pub(super) fn value(&mut self, expr: Id<Expr>) -> Value {
        if self.state.is_none() || !self.may_visit() {
            return Value::default();
        }
        let value = limits::with_stack(|| self.evaluate(expr));
        let ty = self.context.expr(expr).ty;
        match self.context.types.kind(ty) {
            TypeKind::Pointer(_) => value,
            _ => self
                .context
                .types
                .scalar(ty)
                .map_or(Value::made_from(&[value]), |scalar| value.stored_as(scalar)),
        }
    }

    fn values(&mut self, expr: Id<Expr>) -> Vec<Value> {
        self.context.tree.operands(expr).into_iter().map(|operand| self.value(operand)).collect()
    }

    fn evaluate(&mut self, expr: Id<Expr>) -> Value {
        let (tree, types) = (self.context.tree, self.context.types);
        let Expr { kind, ty, .. } = self.context.expr(expr);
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
            | ExprKind::Swizzle { .. } => {
                let place = self.place(expr);
                self.read(expr, place)
            }
            ExprKind::Convert(array) if types.element(self.context.expr(array).ty).is_some() => {
                self.address_of(array)
            }
            ExprKind::AddressOf(object) => self.address_of(object),
            // The usual way to say that a variable is not needed.
            ExprKind::Cast(inner)
                if ty.is_void()
                    && matches!(self.context.expr(inner).kind, ExprKind::Variable(_)) =>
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
                if !types.is_vector(self.context.expr(condition).ty) =>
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
                let summary = self.program.call((function, arguments));
                if self.state.is_some() {
                    self.summary.observations.extend(&summary.observations);
                }
                summary.collectives.iter().for_each(|&collective| self.reach(expr, collective));
                summary.result
            }
            ExprKind::BuiltinCall(name, _) => {
                let (name, noted) = (self.context.name(name), self.summary.observations.len());
                let arguments = self.values(expr);
                // These choose among values, so one that is sometimes unset may be the one not chosen.
                if name == "select" || is_collective(name) {
                    let later = self.summary.observations.split_off(noted).into_iter();
                    self.summary.observations.extend(later.filter(|seen| {
                        !matches!(seen, Observation::Unset { unless: Some(_), .. })
                    }));
                }
                if is_collective(name) {
                    self.reach(expr, expr);
                }
                self.builtin(expr, name, &arguments)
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
        if let Some(split) = state.apart.or(state.returned) {
            self.note(Observation::Divergent { call, collective, split });
        }
        if !self.summary.collectives.contains(&collective) {
            self.summary.collectives.push(collective);
        }
    }

    fn size_of(&self, ty: Type) -> u64 {
        self.context.types.layout(ty).map_or(1, |layout| layout.size)
    }

    fn operate(
        &self,
        operator: Op,
        [(left, first), (right, second)]: [(Id<Expr>, Value); 2],
    ) -> Value {
        let (context, types) = (self.context, self.context.types);
        let (left_type, right_type) = (context.expr(left).ty, context.expr(right).ty);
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
        let calls = |expr, wanted| matches!(self.context.expr(expr).kind, ExprKind::BuiltinCall(name, _) if self.context.name(name) == wanted);
        let may_be_size = match (operator, divisor.as_constant()) {
            (Op::Slash, Some(size)) => size >= 32,
            (Op::ShiftRight, Some(bits)) => bits >= 5,
            (Op::Slash, None) => {
                divisor.source.is_none()
                    || calls(self.context.tree.written(right), "get_local_size")
            }
            _ => false,
        };
        may_be_size && dividend.source.is_some_and(|source| calls(source, "get_global_id"))
    }

    /// `value`, which has the type of `object`, plus or minus one.
    fn step(&self, object: Id<Expr>, value: Value, operator: Op) -> Value {
        let size = self
            .context
            .types
            .pointee(self.context.expr(object).ty)
            .map_or(1, |pointee| self.size_of(pointee));
        value.advanced(Value::constant(if operator == Op::Plus { 1 } else { -1 }), size)
    }

    /// Without a `value`, a step by one.
    fn assign(&mut self, object: Id<Expr>, operator: Option<Op>, value: Option<Id<Expr>>) -> Value {
        let noted = self.summary.observations.len();
        let given = value.map(|value| (value, self.value(value)));
        let place = self.place(object);
        let new = match (operator, given) {
            (None, given) => given.map(|(_, value)| value).unwrap_or_default(),
            (Some(operator), given) => match (self.read(object, place), given) {
                (old, Some(given)) => self.operate(operator, [(object, old), given]),
                (old, None) => self.step(object, old, operator),
            },
        };
        let new = self
            .context
            .types
            .scalar(self.context.expr(object).ty)
            .map_or(new, |scalar| new.stored_as(scalar));
        // What is computed from an unset variable does not set it.
        let is_of_itself = |seen: &Observation| matches!(*seen, Observation::Unset { variable, unless: None, .. } if Some(variable) == place.variable);
        if !self.summary.observations[noted..].iter().any(is_of_itself) {
            self.write_to(object, place, new);
        }
        new
    }

    pub(super) fn write(&mut self, object: Id<Expr>, value: Value) {
        let place = self.place(object);
        self.write_to(object, place, value);
    }

    fn write_to(&mut self, object: Id<Expr>, place: Place, mut value: Value) {
        self.access(object, place);
        let Some(state) = &mut self.state else { return };
        let Some((held, presence)) =
            place.variable.and_then(|variable| state.variables.get_mut(&variable))
        else {
            return;
        };
        value.source = value.source.or(state.apart.map(|split| split.source));
        *held = if place.is_whole && *presence != Presence::Escaped {
            value
        } else {
            Value::made_from(&[*held, value, place.address])
        };
        if *presence != Presence::Escaped {
            *presence = Presence::Set;
        }
    }

    fn read(&mut self, object: Id<Expr>, place: Place) -> Value {
        self.access(object, place);
        let held = self.state.as_ref().zip(place.variable).and_then(|(state, variable)| {
            Some((variable, state.guards, *state.variables.get(&variable)?))
        });
        let Some((variable, guards, (value, presence))) = held else {
            return Value::made_from(&[place.address]);
        };
        match presence {
            Presence::Unset => {
                self.note(Observation::Unset { read: object, variable, unless: None, guards })
            }
            // A further condition may be just what rules the bad case out.
            Presence::Unless(condition, before) if guards <= before => {
                self.note(Observation::Unset {
                    read: object,
                    variable,
                    unless: Some(condition),
                    guards,
                })
            }
            _ => {}
        }
        if place.is_whole { value } else { Value::made_from(&[value, place.address]) }
    }

    fn access(&mut self, access: Id<Expr>, place: Place) {
        let ty = self.context.expr(access).ty;
        let size = self.size_of(ty).max(1);
        let is_certain = self.state.as_ref().is_some_and(|state| state.guards == 0);
        let outside = place
            .address
            .within
            .filter(|&(whole, offset)| is_certain && (offset < 0 || offset as u64 + size > whole));
        if let Some((index, length)) = place
            .stray
            .or(outside.map(|(whole, offset)| (offset.div_euclid(size as i64), whole / size)))
        {
            self.note(Observation::OutOfRange { access, index, length });
        }
        if ty.space() == Some(Space::Global) {
            self.note(Observation::Access {
                access,
                kernel: self.program.kernel,
                steps: place.address.steps,
            });
        }
    }

    fn address_of(&mut self, object: Id<Expr>) -> Value {
        let place = self.place(object);
        let held = self
            .state
            .as_mut()
            .zip(place.variable)
            .and_then(|(state, variable)| state.variables.get_mut(&variable));
        if let Some((value, presence)) = held {
            (*value, *presence) = (Value::made_from(&[*value]), Presence::Escaped);
        }
        place.address
    }

    fn place(&mut self, object: Id<Expr>) -> Place {
        let (tree, types) = (self.context.tree, self.context.types);
        let Expr { kind, ty, .. } = self.context.expr(object);
        let at = |address| Place { variable: None, is_whole: false, address, stray: None };
        let part = |whole: Place, address| Place { is_whole: false, address, ..whole };
        let inner = |this: &mut Self, whole| limits::with_stack(|| this.place(whole));
        match kind {
            ExprKind::Variable(variable) => {
                let layout = types.layout(ty);
                let low = layout
                    .map_or_else(Residue::default, |layout| Residue::multiple_of(layout.alignment));
                let address = Value {
                    low,
                    within: layout.map(|layout| (layout.size, 0)),
                    ..Value::default()
                };
                Place { variable: Some(variable), is_whole: true, ..at(address) }
            }
            ExprKind::Dereference(pointer) => at(self.value(pointer)),
            ExprKind::Member { record, name } => {
                let whole = inner(self, record);
                let offset = match types.kind(self.context.expr(record).ty) {
                    TypeKind::Record(tag) => {
                        types.tags[tag].members.get(&name).map_or(0, |member| member.offset)
                    }
                    _ => 0,
                };
                part(whole, whole.address.advanced(Value::constant(offset as i64), 1))
            }
            ExprKind::Swizzle { vector, .. } => {
                let whole = inner(self, vector);
                part(whole, Value { within: None, ..whole.address })
            }
            ExprKind::Index { base, index } => {
                let array = tree.written(base);
                let length = match types.kind(self.context.expr(array).ty) {
                    TypeKind::Array(_, length) => length,
                    TypeKind::Vector(_, lanes) => Some(lanes.into()),
                    _ => {
                        let (pointer, index) = (self.value(base), self.value(index));
                        return at(pointer.advanced(index, self.size_of(ty)));
                    }
                };
                let (whole, position) = (inner(self, array), self.value(index));
                // A structure may end in a short array that stands for a longer one.
                let is_open = matches!(self.context.expr(array).kind, ExprKind::Member { .. })
                    && length <= Some(1);
                let is_sure = self.context.constant(index).is_some()
                    || self.state.as_ref().is_some_and(|state| state.guards == 0);
                let stray = position
                    .as_constant()
                    .zip(length.map(u64::from).filter(|_| !is_open && is_sure));
                let stray = whole.stray.or(stray.filter(|&(index, length)| index as u64 >= length));
                Place { stray, ..part(whole, whole.address.advanced(position, self.size_of(ty))) }
            }
            _ => at(Value::made_from(&[self.value(object)])),
        }
    }

    fn check_alignment(&mut self, cast: Id<Expr>, operand: Id<Expr>, pointer: Value) {
        let types = self.context.types;
        let alignment =
            |expr| Some(types.layout(types.pointee(self.context.expr(expr).ty)?)?.alignment);
        let Some(needed) = alignment(cast).filter(|&needed| Some(needed) > alignment(operand))
        else {
            return;
        };
        let modulus = 1 << pointer.low.bits.min(needed.trailing_zeros());
        if !pointer.low.value.is_multiple_of(modulus)
            && types.pointee(self.context.expr(operand).ty).is_some()
        {
            self.note(Observation::Misaligned {
                cast,
                offset: pointer.low.value % modulus,
                modulus,
            });
        }
    }
}
