//! Scalar floats that follow from ids and constants alone, since an index may pass through one.
//! Such a value is held as the bits of an `f64`.

use clinic_sema::Id;
use clinic_sema::builtins::Formula;
use clinic_sema::evaluate::apply;
use clinic_sema::tree::{Constant, Expr};
use clinic_sema::types::{Scalar, Type};
use clinic_syntax::TokenKind as Op;
use smallvec::SmallVec;

use super::Interpreter;
use super::lanes::Lanes;
use super::value::{Certainty, Value};

impl Interpreter<'_> {
    pub(super) fn convert_float(&self, value: &Lanes, from: Type, to: Type) -> Option<Lanes> {
        self.compute(&[(value, from)], to, |operands| operands[0])
    }

    pub(super) fn float_binary(
        &self,
        operator: Op,
        left: (&Lanes, Type),
        right: (&Lanes, Type),
        ty: Type,
    ) -> Option<Lanes> {
        self.compute(&[left, right], ty, |operands| {
            let [left, right] = [0, 1].map(|index| Constant::Float(operands[index]));
            match apply(operator, left, right, Scalar::Double) {
                Some(Constant::Float(number)) => number,
                Some(Constant::Integer(truth)) => truth as f64,
                None => f64::NAN,
            }
        })
    }

    pub(super) fn float_function(
        &self,
        formula: Formula,
        arguments: &[Id<Expr>],
        values: &[Lanes],
        ty: Type,
    ) -> Option<Lanes> {
        let function: fn(&[f64]) -> f64 = match (formula, values.len()) {
            (Formula::Convert { .. }, 1) => |it| it[0],
            (Formula::Min, 2) => |it| it[0].min(it[1]),
            (Formula::Max, 2) => |it| it[0].max(it[1]),
            (Formula::Clamp, 3) => |it| it[0].max(it[1]).min(it[2]),
            _ => return None,
        };
        let types = arguments.iter().map(|&argument| self.program.expr(argument).ty);
        self.compute(&Vec::from_iter(values.iter().zip(types)), ty, function)
    }

    /// `None` unless all are known scalars, and one of them or the result is a float.
    fn compute(
        &self,
        operands: &[(&Lanes, Type)],
        ty: Type,
        function: impl Fn(&[f64]) -> f64,
    ) -> Option<Lanes> {
        let (types, result) = (self.program.types, self.program.types.scalar(ty)?);
        if !result.is_float() && operands.iter().all(|&(_, ty)| types.is_integer(ty)) {
            return None;
        }
        let known = |&(lanes, ty): &(&Lanes, Type)| {
            types.scalar(ty).filter(|_| lanes.certainty(self.active) == Certainty::Known)
        };
        let scalars: SmallVec<[_; 3]> = operands.iter().map(known).collect::<Option<_>>()?;
        Some(Lanes::from_operands(self.active, operands.iter().map(|it| it.0), |lane| {
            let number = |((lanes, _), scalar): (&(&Lanes, Type), &Scalar)| match scalar.is_float()
            {
                true => f64::from_bits(lanes.get(lane).number as u64),
                false => scalar.wrap(lanes.get(lane).number.into()) as f64,
            };
            let numbers: SmallVec<[_; 3]> = operands.iter().zip(&scalars).map(number).collect();
            let number = function(&numbers);
            Value::known(match result {
                Scalar::Double => number.to_bits() as i64,
                Scalar::Bool => (number != 0.0).into(),
                _ if result.is_float() => f64::from(number as f32).to_bits() as i64,
                _ => result.wrap(number as i128) as i64,
            })
        }))
    }
}
