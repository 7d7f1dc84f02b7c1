//! Heuristics that infer from a program's text which sub-group size it assumes.

mod origin;

use std::collections::{BTreeMap, BTreeSet};

use clinic_analysis::program::{Key, Node, ProgramView, is_test};
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Query};
use clinic_sema::tree::{Constant, Expr, ExprKind, StmtKind, Variable};
use clinic_syntax::TokenKind as Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Survey;

const IDS: &[Query] =
    &[Query::LocalId, Query::GlobalId, Query::LocalLinearId, Query::GlobalLinearId];
const LANE: &[Query] = &[Query::Lane];
const SUB_GROUP: &[Query] = &[Query::SubGroupId];
const SIZES: &[Query] = &[Query::SubGroupSize, Query::MaxSubGroupSize, Query::SubGroupCount];
const GROUP_SIZE: &[Query] = &[Query::LocalSize, Query::EnqueuedLocalSize];
/// How many subexpressions of a lane index are examined.
const PARTS: u32 = 64;

pub(super) struct Signs<'a> {
    survey: &'a Survey<'a>,
    program: &'a ProgramView<'a>,
    /// What some call passes for each parameter of a helper.
    arguments: FxHashMap<Id<Variable>, Id<Expr>>,
    /// The functions that the kernels without a required size can run.
    free: FxHashSet<Key>,
}

/// An id split at a power of two, as in `id / 32` or `id & 31`.
#[derive(Clone, Copy)]
struct Split {
    size: u32,
    is_quotient: bool,
}

impl Signs<'_> {
    pub(super) fn asks_for_size(&self) -> bool {
        self.calls(SIZES)
    }

    /// The sizes that the program uses as that of a sub-group, each with a place where it does.
    pub(super) fn assumed_sizes(&self) -> BTreeMap<u32, Id<Expr>> {
        // A program that queries its sub-group may split its ids for another reason, such as
        // tiling.
        let counts_alone = !self.calls(SUB_GROUP) && !self.asks_for_size();
        let size = |expr| {
            (self.size_beside_lane(expr))
                .or_else(|| self.size_in_ids(expr).filter(|_| counts_alone))
        };
        self.expressions().filter_map(|expr| Some((size(expr)?, expr))).collect()
    }

    /// The size that weaker evidence suggests: the highest lane that is named, a reduction by
    /// shuffles over `distances` whose result lane 0 takes, or a computed count of sub-groups.
    pub(super) fn hinted_size(&self, distances: u64, highest_source: Option<i64>) -> Option<u32> {
        if self.asks_for_size() {
            return None;
        }
        let program = self.program;
        let (mut least, mut hints, mut elects, mut splits_lanes) = (0, Vec::new(), false, false);
        hints.extend(highest_source.and_then(|lane| hardware_size(i128::from(lane) + 1)));
        for expr in self.expressions() {
            elects |= self.zero_test(expr).is_some_and(|it| self.is(it, LANE));
            hints.extend(self.divisor(expr, |it| self.is_group_size(it)));
            let ExprKind::Binary(operator, left, right) = program.expr(expr).kind else { continue };
            let Some(number) =
                [(left, right), (right, left)].into_iter().find_map(|(lane, other)| {
                    program.integer(self.origin(other)).filter(|_| self.is(lane, LANE))
                })
            else {
                continue;
            };
            match operator {
                Op::Percent | Op::Amp | Op::Slash | Op::ShiftRight => splits_lanes = true,
                _ if is_test(operator) => least = least.max(number + 1),
                _ => {}
            }
            if operator == Op::EqualEqual {
                hints.extend(hardware_size(number + 1));
            }
        }
        // Lane 0 has the result if a test picks it, or if all lanes read from it.
        if (elects || highest_source == Some(0)) && (distances + 1).is_power_of_two() {
            hints.extend(hardware_size(i128::from(distances) + 1));
        }
        let least = least.max(i128::from(distances.checked_ilog2().map_or(0, |bit| 2_u64 << bit)));
        hints.into_iter().max().filter(|&size| i128::from(size) >= least && !splits_lanes)
    }

    /// K if `lane` depends on the work-item only as `id % K` does: the program has made its own lane numbers.
    pub(super) fn size_behind(&self, lane: Id<Expr>) -> Option<u32> {
        let (mut sizes, mut open) = (BTreeSet::new(), vec![lane]);
        for _ in 0..PARTS {
            let Some(expr) = open.pop().map(|it| self.origin(it)) else { break };
            match self.own_modulus(expr) {
                Some(size) if self.mentions(expr, IDS) => _ = sizes.insert(size),
                _ if self.asks(expr, IDS) => return None,
                _ => open.extend(self.program.operands(expr)),
            }
        }
        let counts_alone = !self.calls(LANE) && !self.calls(SUB_GROUP) && !self.asks_for_size();
        sizes.pop_first().filter(|_| counts_alone && sizes.is_empty() && open.is_empty())
    }

    /// Whether `lane` is computed from the caller's own lane, so that it may work with any size.
    pub(super) fn is_relative(&self, lane: Id<Expr>) -> bool {
        self.mentions(lane, LANE)
    }

    /// Whether a work-group may have several rows.
    pub(super) fn has_rows(&self) -> bool {
        let is_beyond_row = |call| {
            self.program.operands(call).iter().any(|&axis| self.program.integer(axis) != Some(0))
        };
        self.expressions().any(|expr| self.asks(expr, IDS) && is_beyond_row(expr))
    }

    /// Whether `expr` is the size of the group, or that rounded up.
    fn is_group_size(&self, expr: Id<Expr>) -> bool {
        self.mentions(expr, GROUP_SIZE) && !self.mentions(expr, IDS)
    }

    /// K in `x / K`, `x >> log K` or `x * (1.0f / K)`, also as an assignment, where `is_it(x)`.
    fn divisor(&self, expr: Id<Expr>, is_it: impl Fn(Id<Expr>) -> bool) -> Option<u32> {
        let (ExprKind::Binary(operator, left, right)
        | ExprKind::Assign(Some(operator), left, right)) = self.program.expr(expr).kind
        else {
            return None;
        };
        let of = |dividend, constant, invert: fn(f64) -> f64| {
            let size = invert(self.number(constant)?);
            hardware_size(size as i128).filter(|_| size.fract() == 0.0 && is_it(dividend))
        };
        match operator {
            Op::Slash => of(left, right, |size| size),
            Op::ShiftRight => of(left, right, f64::exp2),
            Op::Star => of(left, right, f64::recip).or_else(|| of(right, left, f64::recip)),
            _ => None,
        }
    }

    fn number(&self, constant: Id<Expr>) -> Option<f64> {
        Some(match self.program.constant(self.origin(constant))? {
            Constant::Integer(number) => number as f64,
            Constant::Float(number) => number,
        })
    }

    /// Whether the program evidently works with sub-groups of any size, even of one work-item: it
    /// asks for their size, or only lets each one's first lane call an atomic function.
    pub(super) fn is_independent(&self) -> bool {
        let counts_lanes = |expr| {
            self.split(expr).is_some()
                || self.size_beside_lane(expr).is_some()
                || self.meets_constant(expr)
        };
        let adapts = self.asks_for_size() || (self.calls(LANE) && self.only_elects());
        adapts && !self.calls(SUB_GROUP) && !self.expressions().any(counts_lanes)
    }

    /// The greatest K for which `lane` is made with `% K` or `& (K - 1)`.
    pub(super) fn modulus(&self, lane: Id<Expr>) -> Option<u32> {
        let (lane, modulus) = (self.origin(lane), |part| self.own_modulus(part));
        modulus(lane).or_else(|| self.survey.context.parts(lane).filter_map(modulus).max())
    }

    fn own_modulus(&self, expr: Id<Expr>) -> Option<u32> {
        match self.program.expr(self.origin(expr)).kind {
            ExprKind::Binary(Op::Percent, _, constant) => self.size(constant, 0),
            ExprKind::Binary(Op::Amp, _, constant) => self.size(constant, 1),
            _ => None,
        }
    }

    /// Whether `expr` is like `lane == 31`, `size != 32` or `sum / 32`.
    fn meets_constant(&self, expr: Id<Expr>) -> bool {
        let ExprKind::Binary(_, left, right) = self.program.expr(expr).kind else { return false };
        [(left, right), (right, left)].into_iter().any(|(value, constant)| {
            let number = self.program.integer(self.origin(constant));
            match self.program.effect(self.origin(value)) {
                Some(Effect::Query(Query::Lane)) => number > Some(0),
                Some(Effect::Query(query)) if SIZES.contains(&query) => number > Some(2),
                Some(effect) => effect.involves_sub_groups() && self.size(constant, 0).is_some(),
                None => false,
            }
        })
    }

    /// Whether a lane's number serves only to choose the one that calls an atomic function.
    fn only_elects(&self) -> bool {
        let program = self.program;
        let is_named = |&expr: &Id<Expr>| {
            matches!(program.expr(expr).kind, ExprKind::Variable(_) | ExprKind::BuiltinCall(..))
        };
        let is_lane = |expr: &Id<Expr>| is_named(expr) && self.is(*expr, LANE);
        let mut harmless = 0;
        for stmt in self.survey.calls.bodies.iter().flat_map(|body| body.statements(program)) {
            match stmt.kind {
                StmtKind::Declaration(variables) => {
                    let values = program.initializers(variables);
                    harmless += values.filter(|&(_, value)| self.is(value, LANE)).count();
                }
                StmtKind::If { condition, then, otherwise: None } => {
                    let (mut has_atomic, mut assigns) = (false, false);
                    program.walk(Node::Stmt(then), &mut |node| {
                        let Node::Expr(expr) = node else { return };
                        has_atomic |= matches!(program.effect(expr), Some(Effect::Atomic(_)));
                        assigns |= matches!(program.expr(expr).kind, ExprKind::Assign(..));
                    });
                    let tests =
                        self.survey.context.parts(condition).filter_map(|it| self.zero_test(it));
                    harmless +=
                        tests.filter(|&it| has_atomic && !assigns && self.is(it, LANE)).count();
                }
                _ => {}
            }
        }
        self.expressions().filter(is_lane).count() == harmless
    }

    /// K in `sub_group * K + lane`, in a step `i += K` from a lane's number, or in a mean `sum / K`; and 64
    /// for a lane that only a wavefront has.
    fn size_beside_lane(&self, expr: Id<Expr>) -> Option<u32> {
        let scaled = |product| match self.program.expr(self.origin(product)).kind {
            ExprKind::Binary(Op::Star, left, right) if self.is(left, SUB_GROUP) => {
                self.size(right, 0)
            }
            ExprKind::Binary(Op::Star, left, right) if self.is(right, SUB_GROUP) => {
                self.size(left, 0)
            }
            ExprKind::Binary(Op::ShiftLeft, left, right) if self.is(left, SUB_GROUP) => {
                self.program.integer(right).filter(|it| (3..=6).contains(it)).map(|it| 1 << it)
            }
            _ => None,
        };
        match self.program.expr(expr).kind {
            ExprKind::Binary(Op::EqualEqual, lane, number) if self.is(lane, LANE) => {
                self.program.integer(number).filter(|it| (32..64).contains(it)).map(|_| 64)
            }
            _ if let Some(size) = self.divisor(expr, |it| self.is_sum(it)) => Some(size),
            ExprKind::Binary(Op::Plus | Op::Pipe, left, right) if self.is(right, LANE) => {
                scaled(left)
            }
            ExprKind::Binary(Op::Plus, left, right) if self.is(left, LANE) => scaled(right),
            ExprKind::Assign(Some(Op::Plus), counter, step) if self.is(counter, LANE) => {
                self.size(step, 0)
            }
            _ => None,
        }
    }

    /// K in `id % K == 0` or `id % K == K - 1`, which pick a first or a last lane, or in `totals[id / K]`.
    fn size_in_ids(&self, expr: Id<Expr>) -> Option<u32> {
        if let Some(split) = self.zero_test(expr).and_then(|lane| self.split(self.origin(lane))) {
            return (!split.is_quotient).then_some(split.size);
        }
        if let ExprKind::Binary(Op::EqualEqual, lane, last) = self.program.expr(expr).kind {
            let split = self.split(self.origin(lane)).filter(|split| !split.is_quotient)?;
            return self.size(last, 1).filter(|&size| size == split.size);
        }
        let ExprKind::Index { index, .. } = self.program.expr(expr).kind else { return None };
        let mut splits =
            self.survey.context.parts(index).filter_map(|it| self.split(self.origin(it)));
        splits.find(|split| split.is_quotient).map(|split| split.size)
    }

    /// What `expr` compares with zero.
    fn zero_test(&self, expr: Id<Expr>) -> Option<Id<Expr>> {
        let is_zero = |expr| self.program.integer(expr) == Some(0);
        match self.program.expr(expr).kind {
            ExprKind::Unary(Op::Bang, value) => Some(value),
            ExprKind::Binary(Op::EqualEqual | Op::BangEqual, value, zero) if is_zero(zero) => {
                Some(value)
            }
            ExprKind::Binary(Op::EqualEqual | Op::BangEqual, zero, value) if is_zero(zero) => {
                Some(value)
            }
            _ => None,
        }
    }

    fn split(&self, expr: Id<Expr>) -> Option<Split> {
        let ExprKind::Binary(operator, id, constant) = self.program.expr(expr).kind else {
            return None;
        };
        let size = match operator {
            Op::Percent | Op::Slash => self.size(constant, 0),
            Op::Amp => self.size(constant, 1),
            Op::ShiftRight => {
                self.program.integer(constant).filter(|it| (3..=6).contains(it)).map(|it| 1 << it)
            }
            _ => None,
        };
        let is_quotient = matches!(operator, Op::Slash | Op::ShiftRight);
        Some(Split { size: size.filter(|_| self.is(id, IDS))?, is_quotient })
    }

    /// `constant + addend`, if hardware has sub-groups of that size.
    fn size(&self, constant: Id<Expr>, addend: i128) -> Option<u32> {
        hardware_size(self.program.integer(self.origin(constant))?.checked_add(addend)?)
    }

    /// Whether `expr` is the sum over a sub-group, or a variable that has last been given one.
    fn is_sum(&self, expr: Id<Expr>) -> bool {
        let (context, mut value) = (self.survey.context, expr);
        while let ExprKind::Convert(inner) | ExprKind::Cast(inner) = context.expr(value).kind {
            value = inner;
        }
        if let ExprKind::Variable(variable) = context.expr(value).kind {
            let is_earlier =
                |&&it: &&_| context.expr(it).tokens.end <= context.expr(expr).tokens.start;
            let latest = context.writes(variable).iter().rfind(is_earlier);
            match latest.map(|&write| context.expr(write).kind) {
                Some(ExprKind::Assign(None, _, given)) => value = given,
                Some(_) => return false,
                None => {}
            }
        }
        let call = self.origin(value);
        context.builtin(call).is_some()
            && context.spelling(context.first_word(context.expr(call).tokens))
                == "sub_group_reduce_add"
    }
}

/// `number`, if hardware has sub-groups of that size.
fn hardware_size(number: i128) -> Option<u32> {
    [8, 16, 32, 64].into_iter().find(|&size| i128::from(size) == number)
}
