//! The built-in functions: exact for ids and for the integer functions that indices are made with.

use clinic_sema::Id;
use clinic_sema::tree::Expr;
use clinic_sema::types::Type;
use clinic_syntax::TokenKind as Op;

use super::place::Place;
use super::value::{Certainty, Lanes, Value, lanes_in};
use super::{Interpreter, Overreach, WAVEFRONT};
use crate::builtin::{Effect, Transfer};

/// A sample of the number of groups, which no constant of a program is likely to meet.
const GROUPS: i64 = 1021;

impl Interpreter<'_> {
    pub(super) fn call_builtin(
        &mut self,
        call: Id<Expr>,
        name: &str,
        arguments: &[Id<Expr>],
    ) -> Lanes {
        let (program, values) = (self.program, self.evaluate_all(arguments));
        let ty = program.expr(call).ty;
        let pointer = arguments.iter().position(|&argument| program.is_pointer(argument));
        let place = pointer.and_then(|index| {
            let ty = program.pointee(arguments[index])?;
            Some(Place {
                address: values[index].clone(),
                ty,
                size: self.size_of(ty),
                expr: Some(call),
            })
        });
        match (Effect::of(name), place, &values[..]) {
            (Some(Effect::Fence), ..) if !self.wavefront.barriers.contains(&call) => {}
            (
                Some(Effect::Barrier | Effect::SubGroupBarrier | Effect::Fence | Effect::Wait),
                ..,
            ) => {
                self.history.barrier();
            }
            (Some(Effect::Load(transfer)), Some(place), [offset, _]) => {
                let loaded = self.load(&self.transferred(place, transfer, offset));
                return self.opaque(ty, name, &[loaded]);
            }
            (Some(Effect::Store(transfer)), Some(place), [data, offset, _]) => {
                let stored = self.opaque(ty, name, std::slice::from_ref(data));
                self.store(&self.transferred(place, transfer, offset), &stored);
            }
            (Some(Effect::Atomic(_)), Some(place), _) => {
                self.update(&place);
                return Lanes::from_fn(self.active, |_| {
                    self.tickets += 1;
                    Value::known(self.tickets - 1).at_best(Certainty::Guessed)
                });
            }
            (Some(Effect::Output), Some(place), _) => {
                self.store(&place, &self.opaque(place.ty, call, &values));
            }
            (Some(Effect::ToSpace), Some(place), _) => return place.address,
            _ => {}
        }
        let exact = (self.position(name, values.first()))
            .or_else(|| self.shuffle(call, name, &values))
            .or_else(|| self.arithmetic(name, arguments, &values, ty));
        exact.unwrap_or_else(|| self.opaque(ty, name, &values))
    }

    fn transferred(&self, element: Place, transfer: Transfer, offset: &Lanes) -> Place {
        let stride = element.size * transfer.stride as i64;
        let address = self.advance(&element.address, Op::Plus, offset, stride);
        Place { address, size: element.size * transfer.lanes as i64, ..element }
    }

    /// The answer of a function that tells a work-item where it is.
    fn position(&self, name: &str, axis: Option<&Lanes>) -> Option<Lanes> {
        let axis = axis.map_or(0, |axis| axis.get(0).number as usize);
        let shape = self.launch.shape.map(i64::from);
        let extent = shape.get(axis).copied().unwrap_or(1);
        let stride = shape.iter().take(axis).copied().fold(1, i64::saturating_mul);
        let (items, size) =
            (i64::from(self.launch.items()), i64::from(self.wavefront.sub_group_size));
        let group = if axis == 0 { self.launch.group.into() } else { 0 };
        let answer = |item: i64| {
            Some(Value::known(match name.strip_prefix("get_")? {
                "local_id" => item / stride % extent,
                "global_id" => group * extent + item / stride % extent,
                "local_linear_id" => item,
                "global_linear_id" => group * items + item,
                "local_size" | "enqueued_local_size" => extent,
                "group_id" => group,
                "global_offset" => 0,
                "num_groups" => return Some(Value::known(GROUPS).at_best(Certainty::Symbolic)),
                "global_size" => {
                    return Some(Value::known(GROUPS * extent).at_best(Certainty::Symbolic));
                }
                "sub_group_id" => item / size,
                "sub_group_local_id" => item % size,
                "sub_group_size" | "max_sub_group_size" => size.min(items),
                "num_sub_groups" | "enqueued_num_sub_groups" => (items + size - 1) / size,
                _ => return None,
            }))
        };
        let first = i64::from(self.launch.first_item);
        let of_first = answer(first)?;
        Some(Lanes::from_fn(self.active, |lane| answer(first + lane as i64).unwrap_or(of_first)))
    }

    /// Also notes whether a lane of the first sub-group, which every group has, names one beyond it.
    fn shuffle(&mut self, call: Id<Expr>, name: &str, values: &[Lanes]) -> Option<Lanes> {
        let operation = name.trim_start_matches("intel_").strip_prefix("sub_group_")?;
        let (value, named) = (values.first()?, values.last()?);
        let source: fn(i64, i64) -> i64 = match operation {
            "broadcast" | "shuffle" => |_, lane| lane,
            "shuffle_xor" => |own, flip| own ^ flip,
            "shuffle_down" => |own, distance| own + distance,
            "shuffle_up" => |own, distance| own - distance,
            _ => return None,
        };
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
        name: &str,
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
        if let ("mul24" | "mad24", [left, right, addend @ ..]) = (name, values) {
            let product = self.binary(Op::Star, (left, ty), (right, ty), ty);
            let add = |sum, addend| self.binary(Op::Plus, (&sum, ty), (addend, ty), ty);
            return Some(addend.iter().fold(product, add));
        }
        let function = integer_function(name).filter(|_| !values.is_empty())?;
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

fn integer_function(name: &str) -> Option<fn(i128, i128, i128) -> i128> {
    Some(match name.trim_start_matches("__builtin_amdgcn_") {
        "min" => |a, b, _| a.min(b),
        "max" => |a, b, _| a.max(b),
        "clamp" => |a, low, high| a.max(low).min(high),
        "abs" => |a, _, _| a.abs(),
        "select" => |a, b, c| if c == 0 { a } else { b },
        "popcount" | "popcnt" => |a, _, _| (a as u32).count_ones().into(),
        "amd_bfe" | "ubfe" => |a, offset, width| a >> (offset & 31) & ((1 << (width & 31)) - 1),
        "amd_bfm" => |width, offset, _| ((1 << (width & 31)) - 1) << (offset & 31),
        "amd_bitalign" | "alignbit" => |high, low, shift| (high << 32 | low) >> (shift & 31),
        "amd_bytealign" | "alignbyte" => |high, low, shift| (high << 32 | low) >> (8 * (shift & 3)),
        "amd_min3" => |a, b, c| a.min(b).min(c),
        "amd_max3" => |a, b, c| a.max(b).max(c),
        "__builtin_expect" => |a, _, _| a,
        _ if name.starts_with("convert_") && !name.contains("_sat") => |a, _, _| a,
        _ => return None,
    })
}
