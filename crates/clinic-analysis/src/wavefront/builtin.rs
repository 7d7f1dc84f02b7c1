//! The built-in functions: exact for ids and for the integer functions that indices are made with.

use clinic_sema::Id;
use clinic_sema::builtins::{
    Atomic, AtomicOperation, Collective, CollectiveOperation, Effect, Formula, Query, Scope,
    Shuffle,
};
use clinic_sema::tree::Expr;
use clinic_sema::types::Type;
use clinic_syntax::{Symbol, TokenKind as Op};

use super::history::Update;
use super::lanes::Lanes;
use super::place::Place;
use super::value::{Certainty, Value, lanes_in};
use super::{Interpreter, Overreach, WAVEFRONT};
use crate::ProgramView;
use crate::accesses::{self, MemoryAccess};

/// A sample of the number of groups, which no constant of a program is likely to meet.
const GROUPS: i64 = 1021;

impl Interpreter<'_> {
    pub(super) fn call_builtin(
        &mut self,
        call: Id<Expr>,
        name: Symbol,
        effect: Effect,
        arguments: &[Id<Expr>],
    ) -> Lanes {
        let (program, values) = (self.program, self.evaluate_all(arguments));
        let ty = program.expr(call).ty;
        let place = program.builtin_accesses(call).find_map(|it| self.pointee(it, &values));
        match (effect, place, &values[..]) {
            (Effect::Fence, ..) if !self.wavefront.barriers.contains(&call) => {}
            (Effect::Barrier(_) | Effect::Fence | Effect::AsyncWait, ..) => {
                self.history.barrier();
            }
            (Effect::Load(_), Some(place), _) => {
                let loaded = self.load(&place);
                return self.opaque(ty, name, &[loaded]);
            }
            (Effect::Store(_), Some(place), [data, ..]) => {
                let stored = self.opaque(ty, name, std::slice::from_ref(data));
                self.store(&place, &stored);
            }
            // `atomic_add(p, 0)` is a load.
            (Effect::Atomic(Atomic { operation, .. }), Some(place), _)
                if self.is_among_lanes(&place) && only_loads(program, operation, arguments) =>
            {
                let loaded = self.load(&place);
                return self.opaque(ty, name, &[loaded]);
            }
            (Effect::Atomic(Atomic { operation, .. }), Some(place), _) => {
                use AtomicOperation::{CompareExchange, Exchange, Initialize, Store};
                let update = match operation {
                    Exchange | Store | Initialize => Update::Swap,
                    CompareExchange => Update::Retry,
                    _ => Update::Accumulate { is_heeded: !program.is_discarded(call) },
                };
                self.update(&place, update);
                match self.wavefront.polls.contains(&call) {
                    _ if only_loads(program, operation, arguments) => {}
                    true => {
                        self.history.lock(lanes_in(self.active).map(|it| place.address.get(it)))
                    }
                    false => self.release(&place),
                }
                return Lanes::from_fn(self.active, |_| {
                    self.tickets += 1;
                    Value::known(self.tickets - 1).at_best(Certainty::Guessed)
                });
            }
            (Effect::Output, Some(place), _) => {
                self.store(&place, &self.opaque(place.ty, call, &values));
            }
            (Effect::ToSpace, _, [pointer]) => return pointer.clone(),
            _ => {}
        }
        let exact = match effect {
            Effect::Query(query) => self.position(query, values.first()),
            Effect::Collective(Collective {
                scope: Scope::SubGroup,
                operation,
                is_partial: false,
            }) => self.shuffle(call, operation, &values),
            Effect::Pure(formula) => (self.arithmetic(formula, arguments, &values, ty))
                .or_else(|| self.float_function(formula, arguments, &values, ty)),
            _ => None,
        };
        exact.unwrap_or_else(|| self.opaque(ty, name, &values))
    }

    /// What a built-in function with these `arguments` reaches, if its width is fixed.
    fn pointee(&self, access: MemoryAccess, arguments: &[Lanes]) -> Option<Place> {
        let accesses::Place::Pointee(pointee) = access.place else { return None };
        let (ty, size) = (self.program.pointee(pointee.pointer)?, access.width? as i64);
        let stride = self.size_of(ty) * i64::from(pointee.transfer.stride);
        let pointer = &arguments[pointee.argument];
        let address = match pointee.offset {
            Some(offset) => self.advance(pointer, Op::Plus, &arguments[offset], stride),
            None => pointer.clone(),
        };
        Some(Place { address, ty, size, expr: Some(access.expr) })
    }

    /// The answer of a function that tells a work-item where it is.
    fn position(&self, query: Query, axis: Option<&Lanes>) -> Option<Lanes> {
        let axis = axis.map_or(0, |axis| axis.get(0).number as usize);
        let shape = self.launch.shape.map(i64::from);
        let extent = shape.get(axis).copied().unwrap_or(1);
        let stride = shape.iter().take(axis).copied().fold(1, i64::saturating_mul);
        let (items, size) =
            (i64::from(self.launch.items()), i64::from(self.wavefront.sub_group_size));
        let group = if axis == 0 { self.launch.group.into() } else { 0 };
        let answer = |item: i64| {
            Some(Value::known(match query {
                Query::LocalId => item / stride % extent,
                Query::GlobalId => group * extent + item / stride % extent,
                Query::LocalLinearId => item,
                Query::GlobalLinearId => group * items + item,
                Query::LocalSize | Query::EnqueuedLocalSize => extent,
                Query::GroupId => group,
                Query::GlobalOffset => 0,
                Query::GroupCount => {
                    return Some(Value::known(GROUPS).at_best(Certainty::Symbolic));
                }
                Query::GlobalSize => {
                    return Some(Value::known(GROUPS * extent).at_best(Certainty::Symbolic));
                }
                Query::SubGroupId => item / size,
                Query::Lane => item % size,
                Query::SubGroupSize | Query::MaxSubGroupSize => size.min(items),
                Query::SubGroupCount => (items + size - 1) / size,
                Query::Dimensions | Query::LaneMask => return None,
            }))
        };
        let first = i64::from(self.launch.first_item);
        let of_first = answer(first)?;
        Some(Lanes::from_fn(self.active, |lane| answer(first + lane as i64).unwrap_or(of_first)))
    }

    /// Also notes whether a lane of the first sub-group, which every group has, names one beyond it.
    fn shuffle(
        &mut self,
        call: Id<Expr>,
        operation: CollectiveOperation,
        values: &[Lanes],
    ) -> Option<Lanes> {
        let (value, named) = (values.first()?, values.last()?);
        let source: fn(i64, i64) -> i64 = match operation {
            CollectiveOperation::Broadcast | CollectiveOperation::Shuffle(Shuffle::Index) => {
                |_, lane| lane
            }
            CollectiveOperation::Shuffle(Shuffle::Xor) => |own, flip| own ^ flip,
            CollectiveOperation::Shuffle(Shuffle::Down) => |own, distance| own + distance,
            CollectiveOperation::Shuffle(Shuffle::Up) => |own, distance| own - distance,
            _ => return None,
        };
        if let Lanes::Same(Value { number, certainty: Certainty::Known, .. }) = *named {
            match operation {
                CollectiveOperation::Broadcast | CollectiveOperation::Shuffle(Shuffle::Index) => {
                    self.highest_source = self.highest_source.max(Some(number));
                }
                _ if number.count_ones() == 1 => self.distances |= number as u64,
                _ => {}
            }
        }
        let size = i64::from(self.wavefront.sub_group_size);
        // Intel's shifts go on into their second value, so they reach a whole sub-group.
        let limit = size + i64::from(values.len() == 3);
        let first_sub_group =
            u64::MAX >> (WAVEFRONT - self.wavefront.sub_group_size.min(WAVEFRONT));
        let overreaches = |it: Value| it.certainty == Certainty::Known && it.number >= limit;
        let naming = || lanes_in(self.active & first_sub_group).map(|lane| named.get(lane));
        if self.launch.first_item == 0 && naming().any(overreaches) {
            let extent =
                if naming().all(overreaches) { Overreach::AllLanes } else { Overreach::SomeLanes };
            self.overreach.push((call, extent));
        }
        Some(Lanes::from_fn(self.active, |lane| {
            let (own, named) = (lane as i64 % size, named.get(lane));
            let from = lane as i64 - own + source(own, named.number).rem_euclid(size);
            value.get(from as usize % WAVEFRONT as usize).at_best(named.certainty)
        }))
    }

    fn arithmetic(
        &self,
        formula: Formula,
        arguments: &[Id<Expr>],
        values: &[Lanes],
        ty: Type,
    ) -> Option<Lanes> {
        let types = self.program.types;
        let result = types.scalar(ty).filter(|_| types.is_integer(ty))?;
        let mut scalars = [result; 3];
        for (index, &argument) in arguments.iter().enumerate() {
            let ty = self.program.expr(argument).ty;
            *scalars.get_mut(index)? = types.scalar(ty).filter(|_| types.is_integer(ty))?;
        }
        if let (Formula::Multiply24, [left, right, addend @ ..]) = (formula, values) {
            let product = self.binary(Op::Star, (left, ty), (right, ty), ty);
            let add = |sum, addend| self.binary(Op::Plus, (&sum, ty), (addend, ty), ty);
            return Some(addend.iter().fold(product, add));
        }
        let function = integer_function(formula, values.len())?;
        let is_shared = values.iter().all(Lanes::is_same);
        Some(Lanes::from_operands(self.active, values, |lane| {
            let operands =
                [0, 1, 2].map(|index| values.get(index).map_or(Value::known(0), |it| it.get(lane)));
            let [a, b, c] =
                [0, 1, 2].map(|index| scalars[index].wrap(operands[index].number.into()));
            let certainty = match operands
                .map(|it| it.certainty)
                .into_iter()
                .fold(Certainty::Known, Ord::max)
            {
                Certainty::Symbolic if !is_shared => Certainty::Guessed,
                certainty => certainty,
            };
            Value::known(result.wrap(function(a, b, c)) as i64).at_best(certainty)
        }))
    }
}

fn integer_function(formula: Formula, arguments: usize) -> Option<fn(i128, i128, i128) -> i128> {
    Some(match formula {
        Formula::Min if arguments == 3 => |a, b, c| a.min(b).min(c),
        Formula::Max if arguments == 3 => |a, b, c| a.max(b).max(c),
        Formula::Min => |a, b, _| a.min(b),
        Formula::Max => |a, b, _| a.max(b),
        Formula::Clamp => |a, low, high| a.max(low).min(high),
        Formula::Abs => |a, _, _| a.abs(),
        Formula::Select => |a, b, c| if c == 0 { a } else { b },
        Formula::CountOnes => |a, _, _| (a as u32).count_ones().into(),
        Formula::ExtractBits => |a, offset, width| a >> (offset & 31) & ((1 << (width & 31)) - 1),
        Formula::MaskBits => |width, offset, _| ((1 << (width & 31)) - 1) << (offset & 31),
        Formula::FunnelShift { bits: 1 } => |high, low, by| (high << 32 | low) >> (by & 31),
        Formula::FunnelShift { bits: 8 } => |high, low, by| (high << 32 | low) >> (8 * (by & 3)),
        Formula::Identity | Formula::Convert { saturates: false } => |a, _, _| a,
        _ => return None,
    })
}

fn only_loads(program: &ProgramView, operation: AtomicOperation, arguments: &[Id<Expr>]) -> bool {
    use AtomicOperation::{Add, Load, Or, Subtract, Xor};
    let has_zero = || arguments.get(1).is_some_and(|&operand| program.integer(operand) == Some(0));
    operation == Load || (matches!(operation, Add | Or | Subtract | Xor) && has_zero())
}
