//! Interprets a kernel's slice for a box of work-items.

mod guards;
mod proving;

use clinic_sema::builtins::Query;
use clinic_sema::types::Layout;
use clinic_syntax::limits::with_stack;

use self::proving::Proof;
pub(super) use self::proving::{Unrolling, Verdict};
use super::term::{Access, RESULT, Shape, Term, TermId};
use super::value::{Reference, Value, exactly};
use super::{Budget, Grid, Input, Kernel, Mode, Reach, Slice, Touch};
use crate::ranges::Interval;

/// After so many steps of a run, loops are widened and no longer unrolled.
const UNROLLED_STEPS: u64 = 20_000;
/// After so many, the run gives up.
const MOST_STEPS: u64 = 100_000;
/// The turns of a loop that are unrolled if it may already have ended, or if it only computes.
const FEW_TURNS: u32 = 16;

/// A box in a grid: the first and the last work-item on each axis, without the offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Items {
    grid: Grid,
    axes: [(u64, u64); 3],
}

/// The variables of the running routine. `None` in code that no work-item reaches.
type Path = Option<Vec<Value>>;

pub(super) struct Run<'a> {
    slice: &'a Slice,
    items: Items,
    arguments: &'a [Input],
    path: Path,
    /// For each block that is open, the paths that have left it early.
    exits: Vec<Path>,
    /// How many reasons there are, besides such exits, why a work-item may not get here.
    doubts: usize,
    polls: usize,
    steps: u64,
    most_steps: u64,
    /// How often the running routine has set a variable.
    changes: u64,
    /// The accesses so far. A proof records one only when it fails.
    touches: Vec<Touch>,
    proof: Option<Proof>,
}

impl Items {
    pub(super) fn all(grid: Grid) -> Self {
        Self { grid, axes: grid.global.map(|size| (0, size - 1)) }
    }

    pub(super) fn first(self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.grid.offset[axis].wrapping_add(self.axes[axis].0))
    }

    /// The last axis is divided first, since it usually has the longest stride.
    pub(super) fn halves(self) -> Option<[Self; 2]> {
        let axis = self.axes.iter().rposition(|(first, last)| first < last)?;
        let ((first, last), mut halves) = (self.axes[axis], [self; 2]);
        halves[0].axes[axis].1 = first.midpoint(last);
        halves[1].axes[axis].0 = first.midpoint(last) + 1;
        Some(halves)
    }

    fn answer(self, query: Query, axis: Option<i128>) -> Option<Interval> {
        if query == Query::Dimensions {
            return Some(exactly(self.grid.dimensions.into()));
        }
        if query == Query::GlobalLinearId {
            let linear = |end: fn((u64, u64)) -> u64| {
                let mut axes = self.axes.into_iter().zip(self.grid.global).rev();
                axes.try_fold(0i128, |id, (ends, size)| {
                    id.checked_mul(size.into())?.checked_add(end(ends).into())
                })
            };
            return Some(Interval::new(linear(|it| it.0)?, linear(|it| it.1)?));
        }
        let axis = usize::try_from(axis?).ok().filter(|&axis| axis < 3)?;
        let (first, last) = self.axes[axis];
        let [first, last, offset, global] =
            [first, last, self.grid.offset[axis], self.grid.global[axis]].map(i128::from);
        let local = self.grid.local.map(|it| i128::from(it[axis])).or((global == 1).then_some(1));
        Some(match (query, local) {
            (Query::GlobalId, _) => Interval::new(offset + first, offset + last),
            (Query::GlobalSize, _) => exactly(global),
            (Query::GlobalOffset, _) => exactly(offset),
            (Query::GroupId, Some(size)) => Interval::new(first / size, last / size),
            (Query::GroupCount, Some(size)) => exactly((global + size - 1) / size),
            (Query::LocalId, Some(size)) if first / size == last / size => {
                Interval::new(first % size, last % size)
            }
            (Query::LocalId, Some(size)) => Interval::new(0, size - 1),
            (Query::EnqueuedLocalSize, Some(size)) => exactly(size),
            (Query::LocalSize, Some(size)) => {
                let of = |item: i128| size.min(global - item / size * size);
                Interval::new(of(last), of(first))
            }
            // However the driver forms its groups, the first work-item is the first of the first.
            (Query::GroupId | Query::LocalId, None) => Interval::new(0, last),
            _ => return None,
        })
    }
}

impl<'a> Run<'a> {
    /// The accesses of `items`.
    pub(super) fn kernel(
        slice: &'a Slice,
        kernel: &Kernel,
        items: Items,
        arguments: &'a [Input],
        budget: &mut Budget,
    ) -> Vec<Touch> {
        let mut run = Self::new(slice, items, arguments);
        run.start(kernel, budget);
        run.touches
    }

    fn new(slice: &'a Slice, items: Items, arguments: &'a [Input]) -> Self {
        let (exits, doubts, polls, steps, changes, touches, proof) = Default::default();
        let (path, most_steps) = (Some(Vec::new()), MOST_STEPS);
        Self {
            slice,
            items,
            arguments,
            path,
            exits,
            doubts,
            polls,
            steps,
            most_steps,
            changes,
            touches,
            proof,
        }
    }

    fn start(&mut self, kernel: &Kernel, budget: &mut Budget) {
        let value = |(index, input): (usize, &Input)| match *input {
            Input::Unknown => Value::Unknown,
            Input::Buffer | Input::Image(_) => Value::Pointer(index, exactly(0)),
            Input::Memory { size, offset, alignment } => {
                Value::Within(Reference { size, offsets: exactly(offset.into()), alignment })
            }
            Input::Null => Value::known(0),
            Input::Bytes(ref bytes, lanes) => Value::decode(bytes, lanes),
        };
        self.call(kernel.routine, self.arguments.iter().enumerate().map(value).collect());
        if self.steps > self.most_steps {
            self.touch_anything(0);
        }
        budget.spend(self.steps);
    }

    fn evaluate(&mut self, term: TermId) -> Value {
        self.steps += 1;
        if self.steps > self.most_steps {
            self.path = None;
        }
        match self.path {
            Some(_) => with_stack(|| self.evaluate_here(term)).unwrap_or(Value::Unknown),
            None => Value::Unknown,
        }
    }

    fn evaluate_all(&mut self, terms: &[TermId]) -> Vec<Value> {
        terms.iter().map(|&term| self.evaluate(term)).collect()
    }

    /// `None` if the value is unknown, or there is none.
    fn evaluate_here(&mut self, term: TermId) -> Option<Value> {
        match self.slice.terms[term as usize] {
            Term::Unknown => {}
            Term::Integer(number) => return Some(Value::known(number)),
            Term::Float(number) => return Some(Value::float(number)),
            Term::Elsewhere => return Some(Value::Elsewhere),
            Term::Get(slot) => return Some(self.path.as_ref()?[slot as usize].clone()),
            Term::Set(slot, value) => {
                let value = self.evaluate(value);
                self.path.as_mut()?[slot as usize] = value.clone();
                self.changes += 1;
                return Some(value);
            }
            Term::Sequence(ref terms) => {
                return terms.iter().fold(None, |_, &term| Some(self.evaluate(term)));
            }
            Term::Convert(ty, value) => {
                return Some(Value::by_lane(&[&self.evaluate(value)], |it| it[0].convert(ty)));
            }
            Term::Binary(operator, ty, left, right) => {
                let operands = [&self.evaluate(left), &self.evaluate(right)];
                return Some(Value::by_lane(&operands, |it| it[0].binary(operator, it[1], ty)));
            }
            Term::Formula(formula, ty, ref operands) => {
                let operands = self.evaluate_all(operands);
                let operands = Vec::from_iter(&operands);
                return Some(Value::by_lane(&operands, |it| Value::formula(formula, it, ty)));
            }
            Term::Vector(count, ref parts) => {
                let lanes = self.evaluate_all(parts).into_iter().flat_map(|part| match part {
                    Value::Vector(lanes) => lanes.to_vec(),
                    scalar => vec![scalar],
                });
                let lanes: Vec<_> = lanes.collect();
                return (lanes.len() == count.into()).then(|| Value::Vector(lanes.into()));
            }
            Term::Pick(vector, ref lanes) => {
                let vector = self.evaluate(vector);
                let mut picked = lanes.iter().map(|&lane| vector.lane(lane.into()).clone());
                return match lanes.len() {
                    1 => picked.next(),
                    _ => Some(Value::Vector(picked.collect())),
                };
            }
            Term::Member(record, offset, lanes) => {
                let Value::Record(bytes) = self.evaluate(record) else { return None };
                return Some(Value::decode(bytes.get(offset..)?, lanes));
            }
            Term::Advance(pointer, count, stride) => {
                return Some(self.evaluate(pointer).advance(&self.evaluate(count), stride));
            }
            Term::Query(query, axis) => {
                let axis = self.evaluate(axis).only_number();
                return self.items.answer(query, axis).map(Value::Number);
            }
            Term::ImageSize(image, axis) => {
                let Value::Pointer(parameter, _) = self.evaluate(image) else { return None };
                let Input::Image(size) = self.arguments[parameter] else { return None };
                return Some(Value::known(size[axis].into()));
            }
            Term::Call(routine, ref arguments) => {
                let arguments = self.evaluate_all(arguments);
                return self.call(routine, arguments);
            }
            Term::Choose(condition, then, otherwise) if self.proof.is_some() => {
                return Some(self.choose_narrowed(condition, [then, otherwise]));
            }
            Term::Choose(condition, then, otherwise) => {
                return Some(match self.evaluate(condition).truth() {
                    Some(holds) => self.evaluate(if holds { then } else { otherwise }),
                    None => self.take_both(then, otherwise),
                });
            }
            Term::Block(body) => {
                self.exits.push(None);
                self.evaluate(body);
                let early = self.exits.pop()?;
                join(&mut self.path, early);
            }
            Term::Exit(further) => join(self.exits.iter_mut().nth_back(further)?, self.path.take()),
            Term::Loop(body) => self.repeat(body),
            Term::Doubt => self.doubts += 1,
            Term::Access(ref access) => self.access(access),
            Term::Opaque(site) => self.touch_anything(site),
            Term::Object(Layout { size, alignment }) => {
                return Some(Value::Within(Reference { size, offsets: exactly(0), alignment }));
            }
            Term::Part(pointer, size) => return self.part(pointer, size),
            Term::MustFit(pointer, layout) => _ = self.must_fit(pointer, layout),
            Term::MustBeBelow(index, limit) => self.must_be_below(index, limit),
        }
        None
    }

    fn call(&mut self, routine: usize, arguments: Vec<Value>) -> Option<Value> {
        let (routine, caller) = (&self.slice.routines[routine], self.path.take()?);
        let mut variables = [vec![Value::Unknown], arguments].concat();
        variables.resize(routine.slots as usize, Value::Unknown);
        self.path = Some(variables);
        let changes = self.changes;
        self.evaluate(routine.body);
        self.changes = changes;
        let mut variables = self.path.take()?;
        self.path = Some(caller);
        Some(variables.swap_remove(RESULT as usize))
    }

    fn fork(&mut self) -> Path {
        self.steps += self.path.as_ref().map_or(0, Vec::len) as u64 / 8;
        self.path.clone()
    }

    fn take_both(&mut self, then: TermId, otherwise: TermId) -> Value {
        self.doubts += 1;
        let mut other_path = self.fork();
        let first = self.evaluate(then);
        std::mem::swap(&mut self.path, &mut other_path);
        let second = self.evaluate(otherwise);
        join(&mut self.path, other_path);
        self.doubts -= 1;
        first.join(&second)
    }

    /// Unrolls a loop while that tells something, and then widens its variables until they settle.
    fn repeat(&mut self, body: TermId) {
        let (polls, mut widens) = (self.polls, false);
        for turn in 1.. {
            let (Some(before), accesses) = (self.fork(), self.accesses()) else { break };
            self.evaluate(body);
            let may_have_ended = self.exits.last().is_some_and(Option::is_some);
            let Some(mut after) = self.path.take() else { break };
            if self.polls > polls && self.exits.iter().any(Option::is_some) {
                // It may wait for another kernel, which then comes before all that follows.
                self.doubts += 1;
            }
            let is_plain = !may_have_ended && self.accesses() > accesses;
            widens |= match self.proof {
                Some(_) => self.stops_unrolling(turn, is_plain),
                None => self.steps > UNROLLED_STEPS || (turn >= FEW_TURNS && !is_plain),
            };
            if widens {
                let widen =
                    if self.proof.is_some() { Value::widen_to_limits } else { Value::widen };
                after.iter_mut().zip(&before).for_each(|(new, old)| *new = widen(old, new));
            }
            self.path = (after != before).then_some(after);
        }
    }

    fn accesses(&self) -> usize {
        self.proof.as_ref().map_or(self.touches.len(), |proof| proof.met)
    }

    fn access(&mut self, access: &Access) {
        let &Access { site, mode, .. } = access;
        let through = self.evaluate(access.through);
        let reach = match (&access.shape, &through) {
            (&Shape::Bytes(width), &Value::Pointer(_, offsets)) => Reach::Bytes { offsets, width },
            (&Shape::Pixel(coordinates), _) => pixel(&self.evaluate(coordinates)),
            _ => Reach::Anywhere,
        };
        self.polls += usize::from(access.may_poll);
        let parameter = match through {
            _ if self.path.is_none() => return,
            Value::Pointer(parameter, _) => Some(parameter),
            Value::Elsewhere => return,
            _ => None,
        };
        let is_sure = parameter.is_some()
            && !matches!(access.shape, Shape::Unknown)
            && self.doubts == 0
            && self.exits.iter().all(Option::is_none);
        self.touches.push(Touch { site, parameter, mode, reach, is_sure });
    }

    fn touch_anything(&mut self, site: usize) {
        let (mode, reach) = (Mode::UPDATE, Reach::Anywhere);
        self.touches.push(Touch { site, parameter: None, mode, reach, is_sure: false });
        if self.proof.is_some() {
            self.most_steps = 0;
        }
    }
}

/// Coordinates that are not integers are unknown.
fn pixel(coordinates: &Value) -> Reach {
    let any = Interval::new(i32::MIN.into(), i32::MAX.into());
    Reach::Pixel([0, 1, 2].map(|axis| match coordinates {
        Value::Vector(lanes) => lanes.get(axis).and_then(Value::interval).unwrap_or(any),
        Value::Number(x) if axis == 0 => *x,
        _ => any,
    }))
}

fn join(path: &mut Path, other: Path) {
    match (path.as_mut(), other) {
        (Some(values), Some(others)) => {
            values.iter_mut().zip(&others).for_each(|(value, other)| *value = value.join(other));
        }
        (None, other) => *path = other,
        (Some(_), None) => {}
    }
}
