//! In a proof, a comparison narrows its variables on each of the two ways that follow it.

use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use super::{Path, Run, join};
use crate::footprint::term::{Term, TermId};
use crate::footprint::value::Value;
use crate::program::is_test;
use crate::ranges::Interval;

impl Run<'_> {
    /// The same as the term `Choose`.
    pub(super) fn choose_narrowed(&mut self, condition: TermId, branches: [TermId; 2]) -> Value {
        let (ways, mut result) = (self.split(condition), None::<Value>);
        let mut after = None;
        for (way, branch) in ways.into_iter().zip(branches).filter(|(way, _)| way.is_some()) {
            self.path = way;
            let value = self.evaluate(branch);
            result = Some(result.map_or(value.clone(), |other| other.join(&value)));
            join(&mut after, self.path.take());
        }
        self.path = after;
        result.unwrap_or(Value::Unknown)
    }

    /// Evaluates `condition`, and divides the path into that on which it holds and that on which it does not.
    fn split(&mut self, condition: TermId) -> [Path; 2] {
        if self.path.is_none() {
            return [None, None];
        }
        with_stack(|| match self.slice.terms[condition as usize] {
            // `&&`, `||` and `?:`.
            Term::Choose(first, then, otherwise) => {
                let mut ways = [None, None];
                for (way, branch) in self.split(first).into_iter().zip([then, otherwise]) {
                    self.path = way;
                    let [holds, fails] = self.split(branch);
                    join(&mut ways[0], holds);
                    join(&mut ways[1], fails);
                }
                ways
            }
            Term::Convert(Scalar::Bool, inner) => self.split(inner),
            // `!`.
            Term::Binary(Op::EqualEqual, _, zero, inner)
                if matches!(self.slice.terms[zero as usize], Term::Integer(0))
                    && self.is_truth(inner) =>
            {
                let [holds, fails] = self.split(inner);
                [fails, holds]
            }
            Term::Binary(operator, ty, left, right) if is_test(operator) && !ty.is_float() => {
                self.split_by_comparison(operator, ty, [left, right])
            }
            _ => {
                let truth = self.evaluate(condition).truth();
                self.divide(truth)
            }
        })
    }

    /// Whether `term` is 0 or 1, which every type holds.
    fn is_truth(&self, term: TermId) -> bool {
        match self.slice.terms[term as usize] {
            Term::Integer(0 | 1) | Term::Convert(Scalar::Bool, _) => true,
            Term::Binary(operator, ..) => is_test(operator),
            Term::Choose(_, then, otherwise) => {
                with_stack(|| self.is_truth(then) && self.is_truth(otherwise))
            }
            _ => false,
        }
    }

    fn divide(&mut self, truth: Option<bool>) -> [Path; 2] {
        match truth {
            Some(true) => [self.path.take(), None],
            Some(false) => [None, self.path.take()],
            None => [self.fork(), self.path.take()],
        }
    }

    fn split_by_comparison(&mut self, operator: Op, ty: Scalar, sides: [TermId; 2]) -> [Path; 2] {
        let changes = self.changes;
        let [left, right] = sides.map(|side| self.evaluate(side));
        let truth = left.binary(operator, &right, ty).truth();
        let mut ways = self.divide(truth);
        // A variable that either side has changed is no longer what was compared.
        if truth.is_none()
            && self.changes == changes
            && let [Some(left), Some(right)] = [left, right].map(|it| it.convert(ty).interval())
        {
            for (way, operator) in ways.iter_mut().zip([operator, negated(operator)]) {
                self.narrow(way, sides[0], ty, |own| satisfying(own, operator, right));
                self.narrow(way, sides[1], ty, |own| satisfying(own, mirrored(operator), left));
            }
        }
        ways
    }

    /// Does nothing unless `side` is a variable whose values all reach the comparison as they are.
    fn narrow(
        &self,
        way: &mut Path,
        mut side: TermId,
        ty: Scalar,
        keep: impl Fn(Interval) -> Interval,
    ) {
        let mut types = vec![ty];
        while let Term::Convert(ty, inner) = self.slice.terms[side as usize] {
            types.push(ty);
            side = inner;
        }
        if let (Term::Get(slot), Some(variables)) = (&self.slice.terms[side as usize], way.as_mut())
            && let Value::Number(values) = &mut variables[*slot as usize]
            && types.iter().all(|&ty| !ty.is_float() && values.fits(ty))
        {
            *values = keep(*values);
            if values.low > values.high {
                *way = None;
            }
        }
    }
}

/// The values of `own` for which `operator` holds with some value of `others`. If there are none,
/// `low > high`.
fn satisfying(own: Interval, operator: Op, others: Interval) -> Interval {
    let is_excluded = |end| i128::from(others.low == end && others.high == end);
    let (low, high) = match operator {
        Op::Less => (own.low, others.high - 1),
        Op::LessEqual => (own.low, others.high),
        Op::Greater => (others.low + 1, own.high),
        Op::GreaterEqual => (others.low, own.high),
        Op::EqualEqual => (others.low, others.high),
        Op::BangEqual => (own.low + is_excluded(own.low), own.high - is_excluded(own.high)),
        _ => return own,
    };
    Interval::new(low.max(own.low), high.min(own.high))
}

fn negated(operator: Op) -> Op {
    match operator {
        Op::Less => Op::GreaterEqual,
        Op::LessEqual => Op::Greater,
        Op::Greater => Op::LessEqual,
        Op::GreaterEqual => Op::Less,
        Op::EqualEqual => Op::BangEqual,
        Op::BangEqual => Op::EqualEqual,
        other => other,
    }
}

/// With its sides exchanged.
fn mirrored(operator: Op) -> Op {
    match operator {
        Op::Less => Op::Greater,
        Op::LessEqual => Op::GreaterEqual,
        Op::Greater => Op::Less,
        Op::GreaterEqual => Op::LessEqual,
        other => other,
    }
}
