//! Evaluates an expression in all active lanes at once.

use std::hash::Hash;

use clinic_sema::Id;
use clinic_sema::tree::Constant::{Float, Integer};
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::{Scalar, Type};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use smallvec::SmallVec;

use super::lanes::Lanes;
use super::value::{Certainty, Sampling, Value, lanes_in};
use super::{Interpreter, STEPS, WAVEFRONT, integers};

impl Interpreter<'_> {
    /// Half of all expressions are constants and private variables, which are not worth a call.
    #[inline(always)]
    pub(super) fn evaluate(&mut self, expr: Id<Expr>) -> Lanes {
        self.steps += u64::from(self.active != 0);
        if self.steps > STEPS {
            self.active = 0;
        }
        if self.active == 0 {
            return Lanes::default();
        }
        self.history.has_polled |= self.wavefront.polls.contains(&expr);
        let Expr { kind, ty, .. } = self.program.expr(expr);
        let lanes = match kind {
            ExprKind::Constant(constant) => match self.program.tree.constants[constant] {
                Integer(number) => Lanes::known(number as i64),
                Float(number) => Lanes::known(number.to_bits() as i64),
            },
            ExprKind::Variable(variable) if let Some(held) = self.held(variable, ty) => {
                held.among(self.active)
            }
            _ => self.evaluate_other(expr),
        };
        #[cfg(test)]
        self.trace.push((
            expr,
            super::value::lanes_in(self.active).map(|it| (it, lanes.get(it).number)).collect(),
        ));
        lanes
    }

    #[inline(never)]
    fn evaluate_other(&mut self, expr: Id<Expr>) -> Lanes {
        with_stack(|| self.evaluate_here(expr))
    }

    fn evaluate_here(&mut self, expr: Id<Expr>) -> Lanes {
        let (program, Expr { kind, ty, .. }) = (self.program, self.program.expr(expr));
        match kind {
            ExprKind::Variable(_)
            | ExprKind::Member { .. }
            | ExprKind::Swizzle { .. }
            | ExprKind::Dereference(_)
            | ExprKind::Index { .. }
                if let Some(place) = self.place(expr) =>
            {
                self.load(&place)
            }
            ExprKind::AddressOf(object) => self.address_of(object),
            ExprKind::Convert(array) if program.is_array(array) => self.address_of(array),
            ExprKind::Convert(inner) | ExprKind::Cast(inner) | ExprKind::Reinterpret(inner) => {
                let (value, from) = (self.evaluate(inner), program.expr(inner).ty);
                let keeps_bits = matches!(kind, ExprKind::Reinterpret(_));
                let exact = self.convert_float(&value, from, ty).filter(|_| !keeps_bits);
                exact.unwrap_or_else(|| self.convert(&value, from, ty))
            }
            ExprKind::Unary(operator, inner) => {
                let operand = (&self.evaluate(inner), program.expr(inner).ty);
                let (operator, left) = match operator {
                    Op::Bang => (Op::EqualEqual, 0),
                    Op::Tilde => (Op::Minus, -1),
                    sign => (sign, 0),
                };
                self.binary(operator, (&Lanes::known(left), operand.1), operand, ty)
            }
            ExprKind::Binary(Op::Comma, left, right) => {
                self.evaluate(left);
                self.evaluate(right)
            }
            ExprKind::Binary(operator @ (Op::AmpAmp | Op::PipePipe), left, right)
                if !program.types.is_vector(ty) =>
            {
                let (condition, stop) = (self.evaluate(left), operator == Op::PipePipe);
                self.choose(&condition, |this, holds| match holds == stop {
                    true => Lanes::known(stop.into()),
                    false => {
                        let value = this.evaluate(right);
                        this.convert(&value, program.expr(right).ty, Type::BOOL)
                    }
                })
            }
            ExprKind::Binary(operator, left, right) => {
                let (mut first, mut second) = (self.evaluate(left), self.evaluate(right));
                self.compare(operator, [left, right], [&mut first, &mut second]);
                self.binary(
                    operator,
                    (&first, program.expr(left).ty),
                    (&second, program.expr(right).ty),
                    ty,
                )
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                let value = self.evaluate(condition);
                self.choose(&value, |this, holds| match holds {
                    true if program.is_short(condition, then) => value.clone(),
                    _ => this.evaluate(if holds { then } else { otherwise }),
                })
            }
            ExprKind::Assign(None, object, value)
                if program.types.lanes(ty).is_none() && !program.is_pointer(object) =>
            {
                self.place(object).inspect(|place| self.initialize(place, value));
                self.opaque(ty, expr, &[])
            }
            ExprKind::Assign(operator, object, value) => {
                let operand = self.evaluate(value);
                let Some(place) = self.place(object) else { return Lanes::default() };
                let new = match operator {
                    Some(operator) => {
                        let old = self.load(&place);
                        self.binary(
                            operator,
                            (&old, place.ty),
                            (&operand, program.expr(value).ty),
                            place.ty,
                        )
                    }
                    None => operand,
                };
                self.store(&place, &new);
                new
            }
            ExprKind::Step { operator, is_prefix, object } => {
                let operator = if operator == Op::PlusPlus { Op::Plus } else { Op::Minus };
                let Some(place) = self.place(object) else { return Lanes::default() };
                let old = self.load(&place);
                let new = self.binary(
                    operator,
                    (&old, place.ty),
                    (&Lanes::known(1), Type::INT),
                    place.ty,
                );
                self.store(&place, &new);
                if is_prefix { new } else { old }
            }
            ExprKind::Call(callee, arguments) => {
                self.call(program.function(callee), program.list(arguments))
            }
            ExprKind::BuiltinCall(name, _)
                if let Some((effect, arguments)) = program.builtin(expr) =>
            {
                self.call_builtin(expr, name, effect, arguments)
            }
            ExprKind::Statements(body) => {
                self.execute(body);
                std::mem::take(&mut self.frame.last_value)
            }
            _ => {
                let operands = self.evaluate_all(&program.operands(expr));
                self.opaque(ty, expr, &operands)
            }
        }
    }

    pub(super) fn evaluate_all(&mut self, operands: &[Id<Expr>]) -> SmallVec<[Lanes; 4]> {
        operands.iter().map(|&operand| self.evaluate(operand)).collect()
    }

    fn address_of(&mut self, object: Id<Expr>) -> Lanes {
        match self.program.expr(object).kind {
            ExprKind::Variable(variable) => Lanes::Same(Value::address_of(variable)),
            _ => self.place(object).map_or_else(|| self.evaluate(object), |place| place.address),
        }
    }

    /// Evaluates each `branch` in the lanes whose `condition` leads there.
    fn choose(
        &mut self,
        condition: &Lanes,
        mut branch: impl FnMut(&mut Self, bool) -> Lanes,
    ) -> Lanes {
        let (entered, taken) = (self.active, condition.true_among(self.active));
        let [then, otherwise] = [(taken, true), (entered & !taken, false)].map(|(lanes, holds)| {
            self.active = lanes;
            branch(self, holds)
        });
        self.active = entered;
        let certainty = condition.certainty(entered);
        then.over(&otherwise, taken, entered).at_best(entered, certainty)
    }

    fn integer(&self, ty: Type) -> Option<Scalar> {
        self.program.types.scalar(ty).filter(|scalar| !scalar.is_float())
    }

    /// The same for pointers, which compare and convert as their offsets do.
    fn integer_or_offset(&self, ty: Type) -> Option<Scalar> {
        self.program.types.pointee(ty).map(|_| Scalar::Long).or(self.integer(ty))
    }

    pub(super) fn convert(&self, value: &Lanes, from: Type, to: Type) -> Lanes {
        match (self.integer_or_offset(from), self.integer_or_offset(to)) {
            (Some(_), Some(Scalar::Bool)) => value.map(self.active, |value| {
                Value::known(value.is_true().into()).at_best(value.certainty)
            }),
            (Some(_), Some(to)) => value.map_numbers(self.active, integers::wrapper(to)),
            _ => self.opaque(to, to.unqualified(), std::slice::from_ref(value)),
        }
    }

    /// `pointer + count` or `pointer - count`, for elements of `size` bytes.
    pub(super) fn advance(&self, pointer: &Lanes, operator: Op, count: &Lanes, size: i64) -> Lanes {
        let stride = if operator == Op::Minus { -size } else { size };
        let moved = |start: Value, step: Value| {
            start.plus(step.number.wrapping_mul(stride)).at_best(step.certainty)
        };
        if let (Lanes::Same(start), Lanes::Same(step)) = (pointer, count) {
            return Lanes::Same(moved(*start, *step));
        }
        if let Some((start, step)) = pointer.likeness().zip(count.likeness()) {
            let like = start.at_best(step.certainty);
            return pointer
                .zip(count, self.active, like, |at, by| at.wrapping_add(by.wrapping_mul(stride)));
        }
        Lanes::from_fn(self.active, |lane| moved(pointer.get(lane), count.get(lane)))
    }

    pub(super) fn binary(
        &self,
        operator: Op,
        left: (&Lanes, Type),
        right: (&Lanes, Type),
        ty: Type,
    ) -> Lanes {
        if let (Some(first), Some(second), Some(result)) =
            (self.integer(left.1), self.integer(right.1), self.integer(ty))
        {
            return self.of_integers(operator, (left.0, first), (right.0, second), result);
        }
        let element = |ty| self.program.types.pointee(ty).map(|element| self.size_of(element));
        let unknown = || self.opaque(ty, operator as u8, &[left.0.clone(), right.0.clone()]);
        match (element(left.1), element(right.1), operator) {
            (Some(size), None, Op::Plus | Op::Minus) => {
                return self.advance(left.0, operator, right.0, size);
            }
            (None, Some(size), Op::Plus) => return self.advance(right.0, operator, left.0, size),
            (Some(size), Some(_), Op::Minus) => {
                let bytes = self.binary(operator, (left.0, ty), (right.0, ty), ty);
                return self.binary(Op::Slash, (&bytes, ty), (&Lanes::known(size), ty), ty);
            }
            _ => {}
        }
        let [Some(first), Some(second), Some(result)] =
            [left.1, right.1, ty].map(|ty| self.integer_or_offset(ty))
        else {
            return self.float_binary(operator, left, right, ty).unwrap_or_else(unknown);
        };
        self.of_integers(operator, (left.0, first), (right.0, second), result)
    }

    /// A sample of what the host has put at `address`.
    pub(super) fn input(&self, ty: Type, origin: impl Hash, address: &Lanes) -> Lanes {
        self.sampled(self.sampling, ty, origin, std::slice::from_ref(address))
    }

    /// Stands for a computation that is not followed. Equal operands give equal results.
    pub(super) fn opaque(&self, ty: Type, operation: impl Hash, operands: &[Lanes]) -> Lanes {
        let tells_lanes_apart = !operands.iter().all(Lanes::is_same);
        let sampling = if tells_lanes_apart { Sampling::Scattered } else { self.sampling };
        self.sampled(sampling, ty, operation, operands)
    }

    fn sampled(
        &self,
        sampling: Sampling,
        ty: Type,
        origin: impl Hash,
        operands: &[Lanes],
    ) -> Lanes {
        let (active, scalar) = (self.active, self.program.types.scalar(ty));
        let is_shared = |it: &Lanes| it.is_same() && it.certainty(active) != Certainty::Guessed;
        let certainty = match operands.iter().all(is_shared) {
            true => Certainty::Symbolic,
            false => Certainty::Guessed,
        };
        let origin = Sampling::Scattered.sample(None, origin);
        let like = Value::known(0).at_best(certainty);
        let mix = |digest: i64, it: Value| {
            Sampling::Scattered.sample(None, (digest, it.object, it.number))
        };
        if operands.iter().all(Lanes::is_same) {
            let digest = operands.iter().map(|operand| operand.get(0)).fold(origin, mix);
            return Lanes::Same(like.with_number(sampling.sample(scalar, digest)));
        }
        // Operand by operand, so that the processor can work on several lanes at a time.
        let mut digests = [origin; WAVEFRONT as usize];
        for operand in operands {
            lanes_in(active).for_each(|lane| digests[lane] = mix(digests[lane], operand.get(lane)));
        }
        lanes_in(active).for_each(|lane| digests[lane] = sampling.sample(scalar, digests[lane]));
        Lanes::from_numbers(active, like, digests)
    }
}
