//! Value-range analysis: intervals, computed on demand. A repair shows by it that a conversion keeps
//! a value, and the sanitizer that an index cannot leave its array.
//!
//! A private variable has the union of all that is assigned or passed to it, narrowed by the
//! comparisons that guard a use. Every value that an expression can have is in its interval, in each
//! run for which the [`Assumptions`] hold.

mod ceiling;
mod guards;
mod interval;
mod variables;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Formula, Query};
use clinic_sema::tree::{Constant, Expr, ExprKind, Function, Variable};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashMap;

pub use self::ceiling::Ceiling;
use self::guards::Guards;
pub use self::interval::Interval;
use crate::program::{ProgramView, is_test};

/// No device has a higher local id.
pub const LAST_LOCAL_ID: i128 = 65535;
const LAST_SMALL_ID: i128 = i32::MAX as i128;

/// What is taken for granted about a run.
#[derive(Clone, Copy)]
pub struct Assumptions {
    pub no_signed_overflow: bool,
    /// No variable is read before it is set, no divisor is zero, and `clamp` has ordered limits.
    pub no_undefined_values: bool,
    /// Global ids and sizes, and indices that are made of them, fit 31 bits.
    pub ids_fit_31_bits: bool,
    /// If the unit has kernels, no other unit calls its functions.
    pub no_other_callers: bool,
}

impl Assumptions {
    /// For whoever looks for the program's mistakes.
    pub const NONE: Self = Self {
        no_signed_overflow: false,
        no_undefined_values: false,
        ids_fit_31_bits: false,
        no_other_callers: false,
    };
    /// For whoever must keep the meaning of a program that works.
    pub const WORKING_PROGRAM: Self = Self {
        no_signed_overflow: true,
        no_undefined_values: true,
        ids_fit_31_bits: true,
        no_other_callers: true,
    };
}

/// How the tree may differ when the same source is built with other macros.
pub trait OtherBuilds {
    fn may_change_value(&self, expr: Id<Expr>) -> bool;
    fn may_write(&self, variable: Id<Variable>) -> bool;
    /// Whether another build, program or unit may call the helper.
    fn may_call(&self, function: Id<Function>) -> bool;
    /// Whether a build may have the token `user` and lack `token`.
    fn may_lack(&self, token: u32, user: u32) -> bool;
}

/// What has been worked out for one program, one set of assumptions and one set of builds.
#[derive(Default)]
pub struct RangeCache {
    guards: OnceCell<Guards>,
    variables: RefCell<FxHashMap<Id<Variable>, Interval>>,
    expressions: RefCell<FxHashMap<Id<Expr>, Interval>>,
    ceilings: RefCell<FxHashMap<Id<Variable>, Option<Ceiling>>>,
}

pub struct Ranges<'a> {
    program: &'a ProgramView<'a>,
    assumptions: Assumptions,
    other_builds: Option<&'a dyn OtherBuilds>,
    cache: Rc<RangeCache>,
}

impl<'a> Ranges<'a> {
    /// The ranges in this one build.
    pub fn new(program: &'a ProgramView<'a>, assumptions: Assumptions) -> Self {
        Self { program, assumptions, other_builds: None, cache: Rc::default() }
    }

    /// The ranges that hold in `other_builds` too. Their owner keeps the cache between questions.
    pub fn across_builds(
        program: &'a ProgramView<'a>,
        assumptions: Assumptions,
        other_builds: &'a dyn OtherBuilds,
        cache: Rc<RangeCache>,
    ) -> Self {
        Self { program, assumptions, other_builds: Some(other_builds), cache }
    }

    /// `None` for what is no integer of up to 64 bits, nor a vector of them.
    pub fn of(&self, expr: Id<Expr>) -> Option<Interval> {
        let (element, _) = self.program.lanes(expr)?;
        let (all, known) = (Interval::of_type(element)?, &self.cache.expressions);
        if let Some(&range) = known.borrow().get(&expr) {
            return Some(range);
        }
        // This provisional entry ends a cycle through variables.
        known.borrow_mut().insert(expr, all);
        let range = with_stack(|| self.without_wrapping(expr)).unwrap_or(all);
        known.borrow_mut().insert(expr, range);
        Some(range)
    }

    /// Whether `index` is sure to be valid in an array of this `length`.
    pub fn is_below(&self, index: Id<Expr>, length: u32) -> bool {
        self.of(index).is_some_and(|range| range.low >= 0 && range.high < length.into())
    }

    pub fn only_value(&self, index: Id<Expr>) -> Option<usize> {
        self.of(index).filter(|range| range.low == range.high)?.low.try_into().ok()
    }

    /// Whether a conversion of `expr` to `to` keeps every value that it can have.
    pub fn fits(&self, expr: Id<Expr>, to: Scalar) -> bool {
        let Some((own, _)) = self.program.lanes(expr) else { return false };
        match (self.of(expr), self.program.constant(expr)) {
            (Some(range), _) if to.is_float() => range.fits(to),
            (Some(range), _) => range.converted(to).is_some(),
            _ if to.is_float() && own.is_float() && to >= own => true,
            (None, Some(Constant::Float(value))) => to.is_float() && to.round(value) == value,
            _ => false,
        }
    }

    /// An operation in the vector `expr` that may wrap at 8 or 16 bits, where C would promote its
    /// operands to `int` and not wrap.
    pub fn narrow_overflow(&self, expr: Id<Expr>) -> Option<Id<Expr>> {
        let program = self.program;
        let is_narrow = |part| {
            program.lanes(part).is_some_and(|(element, lanes)| lanes > 1 && element < Scalar::Int)
        };
        let mut open = vec![expr];
        while let Some(part) = open.pop() {
            match program.expr(part).kind {
                _ if !is_narrow(part) => {}
                ExprKind::Binary(..) | ExprKind::Unary(..)
                    if self.without_wrapping(part).is_none() =>
                {
                    return Some(part);
                }
                ExprKind::Binary(..)
                | ExprKind::Unary(..)
                | ExprKind::Conditional { .. }
                | ExprKind::Swizzle { .. } => open.extend(program.tree.operands(part)),
                ExprKind::BuiltinCall(..)
                    if let Some((Effect::Pure(formula), arguments)) = program.builtin(part)
                        && matches!(
                            formula,
                            Formula::Abs | Formula::Clamp | Formula::Max | Formula::Min
                        ) =>
                {
                    open.extend(arguments)
                }
                _ => {}
            }
        }
        None
    }

    fn in_other_builds(&self, may_differ: impl FnOnce(&dyn OtherBuilds) -> bool) -> bool {
        self.other_builds.is_some_and(may_differ)
    }

    /// `None` if the range is not known, or the value may have wrapped around.
    fn without_wrapping(&self, expr: Id<Expr>) -> Option<Interval> {
        let program = self.program;
        let (element, lanes) = program.lanes(expr)?;
        let truth = if lanes == 1 { Interval::new(0, 1) } else { Interval::new(-1, 0) };
        let union = |parts: &[Id<Expr>]| {
            let ranges: Option<Vec<_>> = parts.iter().map(|&part| self.of(part)).collect();
            ranges?.into_iter().reduce(Interval::union)
        };
        let exact = match program.expr(expr).kind {
            _ if self.in_other_builds(|builds| builds.may_change_value(expr)) => return None,
            ExprKind::Constant(value) => match program.tree.constants[value] {
                Constant::Integer(value) => Interval::new(value, value),
                Constant::Float(_) => return None,
            },
            ExprKind::Variable(variable) => self.at_use(variable, expr)?,
            // Drivers differ on whether `true` becomes 1 or -1 in a vector.
            ExprKind::Convert(value) | ExprKind::Cast(value)
                if lanes > 1 && program.lanes(value)?.0 == Scalar::Bool =>
            {
                Interval::new(-1, 1)
            }
            ExprKind::Convert(value)
            | ExprKind::Cast(value)
            | ExprKind::CompoundLiteral(value)
            | ExprKind::Swizzle { vector: value, .. }
            | ExprKind::Index { base: value, .. }
            | ExprKind::Unary(Op::Plus, value)
            | ExprKind::Binary(Op::Comma, _, value)
            | ExprKind::Assign(None, _, value) => self.of(value)?,
            ExprKind::Vector(parts) => union(program.list(parts))?,
            ExprKind::Conditional { then, otherwise, .. } => union(&[then, otherwise])?,
            ExprKind::Unary(Op::Bang, _) => truth,
            ExprKind::Unary(operator, value) => {
                let minuend = -i128::from(operator == Op::Tilde);
                self.compute(element, Interval::new(minuend, minuend), Op::Minus, self.of(value)?)?
            }
            ExprKind::Binary(operator, ..) if is_test(operator) => truth,
            ExprKind::Binary(operator, left, right) => {
                self.compute(element, self.of(left)?, operator, self.of(right)?)?
            }
            ExprKind::BuiltinCall(..) => match program.builtin(expr)? {
                (Effect::Query(query), _) => self.of_query(query)?,
                (Effect::Pure(formula), arguments) => self.of_formula(formula, arguments)?,
                (Effect::ImageQuery, _) => Interval::new(0, i32::MAX.into()),
                _ => return None,
            },
            _ => return None,
        };
        exact.converted(element)
    }

    /// The results of an operation in the type `ty`, before any wrap around.
    fn compute(&self, ty: Scalar, left: Interval, op: Op, right: Interval) -> Option<Interval> {
        // A division by zero, or of the lowest number by -1, gives any value.
        let may_be_undefined = matches!(op, Op::Slash | Op::Percent) && right.low <= 0;
        if may_be_undefined && !self.assumptions.no_undefined_values {
            return None;
        }
        let exact = left.apply(op, right, (8 * ty.size()).into())?;
        let is_bounded = self.cannot_overflow(ty) && op != Op::ShiftLeft;
        Some(if is_bounded { exact.within(Interval::of_type(ty)?) } else { exact })
    }

    fn cannot_overflow(&self, ty: Scalar) -> bool {
        self.assumptions.no_signed_overflow && ty >= Scalar::Int && !ty.is_unsigned()
    }

    fn of_query(&self, query: Query) -> Option<Interval> {
        use Query::*;
        let are_small = self.assumptions.ids_fit_31_bits;
        let (low, high) = match query {
            LocalId | LocalLinearId | SubGroupId | Lane => (0, LAST_LOCAL_ID),
            LocalSize | SubGroupSize => (1, LAST_LOCAL_ID + 1),
            GlobalId | GlobalLinearId | GlobalOffset | GroupId if are_small => (0, LAST_SMALL_ID),
            GlobalSize | GroupCount if are_small => (1, LAST_SMALL_ID),
            _ => return None,
        };
        Some(if are_small { Interval::index(low, high) } else { Interval::new(low, high) })
    }

    fn of_formula(&self, formula: Formula, arguments: &[Id<Expr>]) -> Option<Interval> {
        let of = |index: usize| self.of(*arguments.get(index)?);
        let extreme = |pick: fn(i128, i128) -> i128| {
            (1..arguments.len()).try_fold(of(0)?, |this, index| {
                let that = of(index)?;
                Some(Interval::new(pick(this.low, that.low), pick(this.high, that.high)))
            })
        };
        Some(match formula {
            Formula::CountOnes | Formula::CountZeros => Interval::new(0, 64),
            Formula::Min => extreme(Ord::min)?,
            Formula::Max => extreme(Ord::max)?,
            Formula::Clamp if self.assumptions.no_undefined_values || of(1)?.high <= of(2)?.low => {
                Interval::new(of(1)?.low.min(of(2)?.low), of(2)?.high)
            }
            Formula::Abs => Interval::new(0, of(0)?.high.max(-of(0)?.low)),
            Formula::Average | Formula::Select => of(0)?.union(of(1)?),
            Formula::Convert { .. } => of(0)?,
            _ => return None,
        })
    }
}
