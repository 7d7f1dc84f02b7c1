//! Where the value of each expression goes.
//!
//! An operation propagates garbage only if all of its result depends on it. A bit mask, a selection
//! or a vector literal may discard the garbage, so their operands have no sink.

use clinic_analysis::program::{Key, Node, ProgramView, is_test, key};
use clinic_analysis::{Body, Calls};
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Formula};
use clinic_sema::tree::{Constant, Expr, ExprKind, Stmt, StmtKind, Variable};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;
use rustc_hash::FxHashMap;

/// Only the first so many arguments of a call are followed into it.
pub(super) const MOST_ARGUMENTS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sink {
    /// It decides a branch or an address, or leaves the kernel.
    Use,
    /// It is a part of this expression, which has a [`Destination`].
    Within(Id<Expr>),
}

#[derive(Clone, Copy)]
pub(super) enum Destination {
    /// The target of an assignment, or the call of a `vstore`.
    Store(Id<Expr>),
    /// By its initializer, or as a parameter.
    Variable(Id<Variable>),
    Result(Key),
}

pub(super) struct Sinks<'a> {
    program: &'a ProgramView<'a>,
    sinks: FxHashMap<Id<Expr>, Sink>,
    pub(super) destinations: Vec<(Id<Expr>, Destination)>,
}

impl<'a> Sinks<'a> {
    pub(super) fn new(program: &'a ProgramView<'a>, calls: &Calls) -> Self {
        let mut sinks = Self { program, sinks: FxHashMap::default(), destinations: Vec::new() };
        for body in calls.bodies.iter().filter(|body| body.opaque.is_none()) {
            for &node in &body.nodes {
                match node {
                    Node::Stmt(stmt) => sinks.statement(body, stmt),
                    Node::Expr(expr) => sinks.expression(expr),
                }
            }
        }
        sinks
    }

    pub(super) fn of(&self, expr: Id<Expr>) -> Option<Sink> {
        self.sinks.get(&expr).copied()
    }

    /// Pointers get no sink: an unset pointer has no object, which the bounds check reports.
    fn send(&mut self, operands: &[Id<Expr>], sink: Option<Sink>) {
        let values = operands.iter().filter(|&&operand| !self.program.is_pointer(operand));
        self.sinks.extend(values.filter_map(|&value| Some((value, sink?))));
    }

    fn deliver(&mut self, value: Id<Expr>, destination: Destination) {
        self.send(&[value], Some(Sink::Within(value)));
        self.destinations.push((value, destination));
    }

    fn statement(&mut self, body: &Body, stmt: Id<Stmt>) {
        use StmtKind::{Declaration, DoWhile, For, If, Return, Switch, While};
        match self.program.stmt(stmt).kind {
            If { condition, .. }
            | While { condition, .. }
            | DoWhile { condition, .. }
            | For { condition: Some(condition), .. }
            | Switch { value: condition, .. } => self.send(&[condition], Some(Sink::Use)),
            Return(Some(value)) => self.deliver(value, Destination::Result(key(body.function))),
            Declaration(declared) => {
                for (variable, value) in self.program.initializers(declared) {
                    self.deliver(value, Destination::Variable(variable));
                }
            }
            _ => {}
        }
    }

    fn expression(&mut self, expr: Id<Expr>) {
        use ExprKind::*;
        let (program, sink) = (self.program, self.of(expr));
        match program.expr(expr).kind {
            Unary(_, value) | Convert(value) | Cast(value) | Reinterpret(value) => {
                self.send(&[value], sink);
            }
            Member { record: whole, .. } | Swizzle { vector: whole, .. } => {
                self.send(&[whole], sink);
            }
            Index { base, index } => {
                self.send(&[base], sink);
                self.send(&[index], Some(Sink::Use));
            }
            Binary(Op::Comma, _, right) => self.send(&[right], sink),
            Binary(_, left, right) if program.is_pointer(expr) => {
                self.send(&[left, right], Some(Sink::Use));
            }
            Binary(Op::AmpAmp | Op::PipePipe, left, right) if !program.is_pure(right) => {
                self.send(&[left], Some(Sink::Use));
                self.send(&[right], sink);
            }
            Binary(operator, left, right) => {
                for (value, other) in [(left, right), (right, left)] {
                    self.send(&[value], sink.filter(|_| !self.may_mask(expr, operator, other)));
                }
            }
            Conditional { condition, .. }
                if !program.types.is_vector(program.expr(condition).ty) =>
            {
                let operands = program.operands(expr);
                self.send(&operands, sink);
                if !operands[1..].iter().all(|&branch| program.is_pure(branch)) {
                    self.send(&[condition], Some(Sink::Use));
                }
            }
            // The assignment's own value is read from its target, so the target gets the
            // assignment's sink.
            Assign(operator, target, value) if operator != Some(Op::Amp) => {
                self.deliver(value, Destination::Store(target));
                self.send(&[target], sink);
            }
            Step { object, .. } => self.send(&[object], sink),
            Vector(parts) if program.list(parts).len() == 1 => self.send(program.list(parts), sink),
            Call(callee, arguments) if !program.function(callee).is_kernel => {
                let parameters = program.parameters(program.function(callee)).iter();
                for (&to, &value) in parameters.zip(program.list(arguments)).take(MOST_ARGUMENTS) {
                    self.deliver(value, Destination::Variable(to));
                }
            }
            BuiltinCall(..) if let Some((effect, arguments)) = program.builtin(expr) => {
                self.builtin(expr, effect, arguments);
            }
            _ => {}
        }
    }

    /// Whether `operation`, with this operand, may be meant to drop the other one or some of its bits.
    fn may_mask(&self, operation: Id<Expr>, operator: Op, operand: Id<Expr>) -> bool {
        let program = self.program;
        let is_zero = program.constant(operand) == Some(Constant::Integer(0));
        let outer = program.parent(operation).map(|parent| program.expr(parent).kind);
        let is_insertion = matches!(outer, Some(ExprKind::Binary(Op::Pipe | Op::Caret, ..)));
        let is_float = program.lanes(operation).is_some_and(|(lane, _)| lane.is_float());
        match operator {
            Op::Amp => {
                let is_tested = self.of(operation) == Some(Sink::Use);
                is_zero || is_insertion || !(is_tested || program.is_constant(operand))
            }
            // Times 0, a float may still be a NaN.
            Op::Star if is_float => is_zero || self.is_truth_value(operand),
            Op::Star => is_zero || !program.is_arithmetic_on_constants(operand),
            Op::ShiftLeft | Op::ShiftRight => is_insertion && program.is_constant(operand),
            _ => false,
        }
    }

    fn is_truth_value(&self, mut expr: Id<Expr>) -> bool {
        loop {
            expr = match self.program.expr(expr).kind {
                ExprKind::Convert(inner) | ExprKind::Cast(inner) => inner,
                ExprKind::Binary(operator, ..) => return is_test(operator),
                _ if self.program.lanes(expr) == Some((Scalar::Bool, 1)) => return true,
                kind => return matches!(kind, ExprKind::Unary(Op::Bang, _)),
            };
        }
    }

    fn builtin(&mut self, call: Id<Expr>, effect: Effect, arguments: &[Id<Expr>]) {
        use Formula::{Abs, Average, Clamp, Max, Min, Multiply24};
        let program = self.program;
        let is_float =
            |&argument: &Id<Expr>| program.lanes(argument).is_some_and(|it| it.0.is_float());
        let sink = match effect {
            Effect::Pure(Min | Max | Clamp | Abs | Average | Multiply24) | Effect::Output => {
                self.of(call)
            }
            // The others that take integers select, shuffle or merge their operands.
            Effect::Pure(_) if arguments.len() == 1 || arguments.iter().all(is_float) => {
                self.of(call)
            }
            Effect::Store(_) if let [value, rest @ ..] = arguments => {
                self.deliver(*value, Destination::Store(call));
                return self.send(rest, Some(Sink::Use));
            }
            Effect::Load(_)
            | Effect::Atomic(_)
            | Effect::AsyncCopy
            | Effect::ReadImage
            | Effect::WriteImage
            | Effect::Print => Some(Sink::Use),
            _ => None,
        };
        self.send(arguments, sink);
    }
}
