//! The values that an index can take. One that cannot leave its array needs no check.

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Formula, Query};
use clinic_sema::tree::{Constant, Expr, ExprKind, StmtKind, Variable};
use clinic_sema::types::Type;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashMap;

use super::{Calls, Variables};
use crate::program::Program;

/// The lowest and the highest value.
type Range = (i128, i128);

/// No work-item has a higher local id.
pub(crate) const LAST_ID: i128 = 65535;

/// An upper limit that depends on the launch: a constant, then a factor for the last local id on
/// each axis.
pub(crate) type Ceiling = [i128; 4];

pub(crate) struct Ranges<'a> {
    program: Program<'a>,
    /// For each variable, its range and the first token from which that holds.
    known: FxHashMap<Id<Variable>, (Range, u32)>,
    ceilings: FxHashMap<Id<Variable>, Ceiling>,
}

impl<'a> Ranges<'a> {
    pub(crate) fn new(program: Program<'a>, calls: &Calls, variables: &Variables) -> Self {
        let mut ranges =
            Self { program, known: FxHashMap::default(), ceilings: FxHashMap::default() };
        // A jump could pass an initializer or a loop's condition.
        for body in calls.bodies.iter().filter(|body| !body.has_goto(program)) {
            body.statements(program).for_each(|stmt| ranges.learn(stmt.kind, variables));
        }
        ranges
    }

    pub(crate) fn is_below(&self, index: Id<Expr>, length: u32) -> bool {
        self.of(index).is_some_and(|(low, high)| low >= 0 && high < length.into())
    }

    pub(crate) fn only_value(&self, index: Id<Expr>) -> Option<usize> {
        self.of(index).filter(|(low, high)| low == high)?.0.try_into().ok()
    }

    /// The ceiling of a sum of indices, each with a factor, if none of them can be negative.
    pub(crate) fn ceiling_of_sum(
        &self,
        terms: impl IntoIterator<Item = (Id<Expr>, u64)>,
    ) -> Option<Ceiling> {
        terms.into_iter().try_fold([0; 4], |sum, (index, factor)| {
            self.of(index).filter(|&(low, _)| low >= 0)?;
            add_scaled(sum, self.ceiling(index)?, factor.into())
        })
    }

    fn ceiling(&self, expr: Id<Expr>) -> Option<Ceiling> {
        let (program, range) = (self.program, self.of(expr)?);
        let inner = |expr| with_stack(|| self.ceiling(expr));
        let factor = |expr| Some(self.only_value(expr)? as i128);
        let refined = || match program.expr(expr).kind {
            _ if self.without_wrapping(expr) != Some(range) => None,
            ExprKind::Variable(variable) => self.ceilings.get(&variable).copied(),
            ExprKind::Convert(value) | ExprKind::Cast(value) => inner(value),
            ExprKind::Binary(Op::Plus, left, right) => add_scaled(inner(left)?, inner(right)?, 1),
            ExprKind::Binary(Op::Minus, left, right) => {
                add_scaled(inner(left)?, [self.of(right)?.0, 0, 0, 0], -1)
            }
            ExprKind::Binary(Op::Star, left, right) => match factor(right) {
                Some(factor) => add_scaled([0; 4], inner(left)?, factor),
                None => add_scaled([0; 4], inner(right)?, factor(left)?),
            },
            _ if let Some((Effect::Query(Query::LocalId), &[axis])) = program.builtin(expr) => {
                let axis = self.only_value(axis)?;
                Some(std::array::from_fn(|term| (term == axis + 1).into()))
            }
            _ => None,
        };
        Some(refined().unwrap_or([range.1, 0, 0, 0]))
    }

    fn learn(&mut self, stmt: StmtKind, variables: &Variables) {
        let program = self.program;
        let is_assigned = |variable, times| {
            variables.is_plain(program, variable) && variables.assignments(variable) == times
        };
        match stmt {
            StmtKind::Declaration(declared) => {
                for (variable, value) in program.initializers(declared) {
                    if let Some(range) = self.of(value).filter(|_| is_assigned(variable, 0)) {
                        self.ceilings
                            .extend(self.ceiling(value).map(|ceiling| (variable, ceiling)));
                        self.known.insert(variable, (range, program.expr(value).tokens.end));
                    }
                }
            }
            StmtKind::For { start, condition: Some(condition), step: Some(step), body } => {
                let StmtKind::Declaration(declared) = program.stmt(start).kind else { return };
                for (counter, first) in program.initializers(declared) {
                    let range = self.counted(counter, first, condition, step);
                    if let Some(range) = range.filter(|_| is_assigned(counter, 1)) {
                        self.known.insert(counter, (range, program.stmt(body).tokens.start));
                    }
                }
            }
            _ => {}
        }
    }

    /// The range, in the body, of a counter that rises to a limit and cannot wrap around.
    fn counted(
        &self,
        counter: Id<Variable>,
        first: Id<Expr>,
        condition: Id<Expr>,
        step: Id<Expr>,
    ) -> Option<Range> {
        let program = self.program;
        let is_counter = |mut expr: Id<Expr>| loop {
            match program.expr(expr).kind {
                ExprKind::Convert(inner) => expr = inner,
                kind => break matches!(kind, ExprKind::Variable(named) if named == counter),
            }
        };
        let highest = match program.expr(condition).kind {
            ExprKind::Binary(Op::Less, left, limit) if is_counter(left) => self.of(limit)?.1 - 1,
            ExprKind::Binary(Op::LessEqual, left, limit) if is_counter(left) => self.of(limit)?.1,
            _ => return None,
        };
        let (least, most) = match program.expr(step).kind {
            ExprKind::Step { operator: Op::PlusPlus, object, .. } if is_counter(object) => (1, 1),
            ExprKind::Assign(Some(Op::Plus), object, by) if is_counter(object) => self.of(by)?,
            _ => return None,
        };
        let (lowest, limit) = (self.of(first)?.0, self.of_type(program.variable(counter).ty)?.1);
        (least >= 0 && highest + most <= limit && lowest <= highest).then_some((lowest, highest))
    }

    fn of_type(&self, ty: Type) -> Option<Range> {
        let scalar = self.program.types.scalar(ty).filter(|it| !it.is_float() && it.size() <= 8)?;
        let values = 1 << (8 * scalar.size());
        Some(if scalar.is_unsigned() { (0, values - 1) } else { (-values / 2, values / 2 - 1) })
    }

    /// `None` for what is no integer.
    fn of(&self, expr: Id<Expr>) -> Option<Range> {
        let ty = self.program.expr(expr).ty;
        if ty.unqualified() == Type::BOOL {
            return Some((0, 1));
        }
        let all = self.of_type(ty)?;
        let exact = with_stack(|| self.without_wrapping(expr));
        Some(exact.filter(|&(low, high)| all.0 <= low && high <= all.1).unwrap_or(all))
    }

    fn without_wrapping(&self, expr: Id<Expr>) -> Option<Range> {
        let program = self.program;
        let Expr { kind, ty, tokens } = program.expr(expr);
        let constant = |constant| match program.tree.constants[constant] {
            Constant::Integer(value) => Some((value, value)),
            Constant::Float(_) => None,
        };
        match kind {
            ExprKind::Constant(value) => constant(value),
            ExprKind::Variable(variable) => match program.variable(variable).value {
                Some(value) => constant(value),
                None => self.known.get(&variable).filter(|it| it.1 <= tokens.start).map(|it| it.0),
            },
            ExprKind::Convert(value) | ExprKind::Cast(value) => self.of(value),
            ExprKind::Unary(Op::Minus, value) => self.of(value).map(|(low, high)| (-high, -low)),
            ExprKind::Conditional { then, otherwise, .. } => {
                let (this, that) = (self.of(then)?, self.of(otherwise)?);
                Some((this.0.min(that.0), this.1.max(that.1)))
            }
            ExprKind::Binary(operator, left, right) => {
                let bits = 8 * program.layout(ty).size as i128;
                apply(operator, self.of(left)?, self.of(right)?, bits)
            }
            ExprKind::BuiltinCall(..) => match program.builtin(expr)? {
                (Effect::Query(Query::LocalId), _) => Some((0, LAST_ID)),
                (Effect::Pure(Formula::Min), &[this, that]) => {
                    let (this, that) = (self.of(this)?, self.of(that)?);
                    Some((this.0.min(that.0), this.1.min(that.1)))
                }
                (Effect::Pure(Formula::Clamp), &[_, low, high]) => {
                    let (low, high) = (self.of(low)?, self.of(high)?);
                    (low.1 <= high.0).then_some((low.0, high.1))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

fn add_scaled(mut sum: Ceiling, other: Ceiling, factor: i128) -> Option<Ceiling> {
    for (term, other) in sum.iter_mut().zip(other) {
        *term = term.checked_add(other.checked_mul(factor)?)?;
    }
    Some(sum)
}

fn apply(operator: Op, (low, high): Range, (least, most): Range, bits: i128) -> Option<Range> {
    let are_natural = low >= 0 && least >= 0;
    match operator {
        Op::Plus => Some((low + least, high + most)),
        Op::Minus => Some((low - most, high - least)),
        Op::Amp if are_natural => Some((0, high.min(most))),
        Op::Amp if least >= 0 => Some((0, most)),
        Op::Amp if low >= 0 => Some((0, high)),
        _ if !are_natural => None,
        Op::Star => Some((low.checked_mul(least)?, high.checked_mul(most)?)),
        Op::Slash if least > 0 => Some((low / most, high / least)),
        Op::Percent if least > 0 => Some((0, high.min(most - 1))),
        Op::ShiftRight if most < bits => Some((low >> most, high >> least)),
        Op::ShiftLeft if most < bits => Some((low << least, high << most)),
        Op::Pipe | Op::Caret => {
            Some((0, (high.max(most) as u128 + 1).next_power_of_two() as i128 - 1))
        }
        _ => None,
    }
}
