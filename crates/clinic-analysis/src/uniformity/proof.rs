//! A conservative divergence analysis: doubt spreads along data and control dependences, through the
//! whole call graph, to a fixed point. What it has not reached by then is uniform.
//!
//! Doubt belongs to a variable, a function or a loop as a whole, whatever the path or the caller.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use clinic_sema::Id;
use clinic_sema::builtins::{Agreement, Effect, Query, Scope};
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Variable};
use clinic_sema::types::{Access, Qualifiers, Space, TypeKind};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Doubt, Group};
use crate::Calls;
use crate::program::{Key, Node, ProgramView, key, space};

/// Why something may not be uniform. `None` if it is.
type Taint = Option<Doubt>;

/// What can be in doubt.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Variable(Id<Variable>),
    Result(Key),
    /// That all work-items leave this loop in the same turn.
    Loop(Id<Stmt>),
    /// That all work-items enter this function together.
    Entry(Key),
    /// That control in this function follows its statements. A jump may leave an expression.
    Structure(Key),
    /// That those who enter this function reach its convergent calls together.
    ConvergentCalls(Key),
    /// That those who enter its function make this call together.
    Call(Id<Expr>),
}

pub(super) struct Proof {
    doubts: FxHashMap<Subject, Doubt>,
    /// By the index of the expression.
    values: Vec<Taint>,
    is_evaluated_together: Vec<bool>,
    /// By the index of the statement, whether only a part of the group may execute it.
    may_part: Vec<bool>,
    /// The function of each call that can be reached.
    callers: FxHashMap<Id<Expr>, Key>,
    is_incomplete: bool,
    /// The body of the present pass, by its index.
    visited: usize,
    /// The bodies that have relied on the absence of each doubt.
    readers: FxHashMap<Subject, SmallVec<[usize; 2]>>,
    /// Those in which another pass may find something new.
    unsettled: BTreeSet<usize>,
}

/// The jumps out of a statement that a part of the group may take.
#[derive(Clone, Copy, Default)]
struct Exits {
    breaks: Taint,
    continues: Taint,
    returns: Taint,
}

/// One visit to one function.
struct Pass<'a> {
    program: &'a ProgramView<'a>,
    group: Group,
    convergent: &'a FxHashSet<Key>,
    function: &'a Function,
    /// Why not all work-items may enter it together.
    entry: Taint,
    proof: &'a mut Proof,
}

impl Proof {
    pub(super) fn new(program: &ProgramView, calls: &Calls, group: Group) -> Self {
        let mut proof = Self {
            doubts: FxHashMap::default(),
            values: vec![Some(Doubt::Unreached); program.tree.expressions.iter().len()],
            is_evaluated_together: vec![false; program.tree.expressions.iter().len()],
            may_part: vec![false; program.tree.statements.iter().len()],
            callers: FxHashMap::default(),
            is_incomplete: !calls.is_complete(program),
            visited: 0,
            readers: FxHashMap::default(),
            unsettled: (0..calls.bodies.len()).collect(),
        };
        for function in calls.bodies.iter().map(|body| body.function) {
            if calls.has_unseen_callers(function) {
                let parameters = program.parameters(function).iter().copied();
                let inputs =
                    parameters.map(Subject::Variable).chain([Subject::Entry(key(function))]);
                proof.doubts.extend(inputs.map(|input| (input, Doubt::UnseenCaller)));
            }
        }
        let convergent = &calls.convergent();
        // A function is visited again only if it has read a doubt that has come since.
        let mut next = 0;
        while let Some(&index) = proof.unsettled.range(next..).next().or(proof.unsettled.first()) {
            let (body, proof) = (&calls.bodies[index], &mut proof);
            proof.unsettled.remove(&index);
            (proof.visited, next) = (index, index + 1);
            let function = body.function;
            let structure = proof.read(Subject::Structure(key(function)));
            let control = body.goto.map(Doubt::Goto).or(structure);
            let entry = proof.read(Subject::Entry(key(function)));
            let mut pass = Pass { program, group, convergent, function, entry, proof };
            function.body.map(|stmt| pass.statement(stmt, control));
        }
        proof
    }

    pub(super) fn of_call(&self, call: Id<Expr>) -> Taint {
        let in_caller = || match self.callers.get(&call) {
            Some(&caller) => self.doubt(Subject::Call(call)).or(self.doubt(Subject::Entry(caller))),
            None => Some(Doubt::Unreached),
        };
        self.is_incomplete.then_some(Doubt::Incomplete).or_else(in_caller)
    }

    pub(super) fn is_executed_together(&self, stmt: Id<Stmt>) -> bool {
        !self.is_incomplete && !self.may_part[stmt.index()]
    }

    pub(super) fn of_value(&self, expr: Id<Expr>) -> Taint {
        self.is_incomplete.then_some(Doubt::Incomplete).or(self.values[expr.index()])
    }

    pub(super) fn is_evaluated_together(&self, expr: Id<Expr>) -> bool {
        !self.is_incomplete && self.is_evaluated_together[expr.index()]
    }

    pub(super) fn divergent_functions(&self) -> FxHashSet<Key> {
        let function = |&subject| match subject {
            Subject::ConvergentCalls(function) => Some(function),
            _ => None,
        };
        self.doubts.keys().filter_map(function).collect()
    }

    fn doubt(&self, subject: Subject) -> Taint {
        self.doubts.get(&subject).copied()
    }

    /// Like `doubt`, but if there is none, the current body is visited again should one appear.
    fn read(&mut self, subject: Subject) -> Taint {
        let doubt = self.doubt(subject);
        if doubt.is_none() {
            let readers = self.readers.entry(subject).or_default();
            if readers.last() != Some(&self.visited) {
                readers.push(self.visited);
            }
        }
        doubt
    }

    fn taint(&mut self, subject: Subject, taint: Taint) {
        if let Some(doubt) = taint
            && let Entry::Vacant(new) = self.doubts.entry(subject)
        {
            new.insert(doubt);
            self.unsettled.extend(self.readers.remove(&subject).unwrap_or_default());
        }
    }
}

impl Exits {
    fn any(self) -> Taint {
        self.breaks.or(self.continues).or(self.returns)
    }

    fn or(self, other: Self) -> Self {
        Self {
            breaks: self.breaks.or(other.breaks),
            continues: self.continues.or(other.continues),
            returns: self.returns.or(other.returns),
        }
    }
}

/// In each method, `control` says why only some of those who entered the function may be here.
impl Pass<'_> {
    fn statement(&mut self, stmt: Id<Stmt>, control: Taint) -> Exits {
        self.proof.may_part[stmt.index()] |= control.or(self.entry).is_some();
        with_stack(|| self.statement_here(stmt, control))
    }

    fn statement_here(&mut self, stmt: Id<Stmt>, control: Taint) -> Exits {
        let (program, none) = (self.program, Exits::default());
        match program.stmt(stmt).kind {
            StmtKind::Declaration(declared) => {
                // Whoever has the variable in scope has run its initializer.
                for (variable, value) in program.initializers(declared) {
                    let value = self.value(value, control);
                    self.proof.taint(Subject::Variable(variable), value);
                }
                none
            }
            StmtKind::If { condition, then, otherwise } => {
                let control = self.value(condition, control).or(control);
                let exits = self.statement(then, control);
                otherwise.map_or(exits, |otherwise| exits.or(self.statement(otherwise, control)))
            }
            StmtKind::Switch { value, body } => {
                let control = self.value(value, control).or(control);
                Exits { breaks: None, ..self.statement(body, control) }
            }
            StmtKind::While { condition, body } | StmtKind::DoWhile { body, condition } => {
                self.repeat(stmt, Some(condition), None, body, control)
            }
            StmtKind::For { start, condition, step, body } => {
                self.statement(start, control);
                self.repeat(stmt, condition, step, body, control)
            }
            StmtKind::Break => Exits { breaks: control, ..none },
            StmtKind::Continue => Exits { continues: control, ..none },
            StmtKind::Return(value) => {
                let value = value.and_then(|value| self.value(value, control));
                self.proof.taint(Subject::Result(key(self.function)), value.or(control));
                Exits { returns: control, ..none }
            }
            _ => program.children(Node::Stmt(stmt)).into_iter().fold(
                none,
                |exits, part| match part {
                    Node::Stmt(part) => exits.or(self.statement(part, control.or(exits.any()))),
                    Node::Expr(part) => {
                        self.value(part, control);
                        exits
                    }
                },
            ),
        }
    }

    fn repeat(
        &mut self,
        stmt: Id<Stmt>,
        condition: Option<Id<Expr>>,
        step: Option<Id<Expr>>,
        body: Id<Stmt>,
        control: Taint,
    ) -> Exits {
        let control = control.or(self.proof.read(Subject::Loop(stmt)));
        let condition = condition.and_then(|condition| self.value(condition, control));
        let exits = self.statement(body, control);
        step.map(|step| self.value(step, control));
        self.proof.taint(Subject::Loop(stmt), condition.or(exits.breaks).or(exits.returns));
        Exits { returns: exits.returns, ..Exits::default() }
    }

    fn value(&mut self, expr: Id<Expr>, control: Taint) -> Taint {
        let taint = match self.program.expr(expr).kind {
            ExprKind::Constant(_) => None,
            ExprKind::Variable(variable) if self.program.is_plain(variable) => {
                self.proof.read(Subject::Variable(variable))
            }
            _ => with_stack(|| self.value_here(expr, control)),
        };
        self.proof.values[expr.index()] = taint;
        self.proof.is_evaluated_together[expr.index()] = control.or(self.entry).is_none();
        taint
    }

    fn value_here(&mut self, expr: Id<Expr>, control: Taint) -> Taint {
        let (program, function) = (self.program, key(self.function));
        let Expr { kind, ty, .. } = program.expr(expr);
        let is_lazy = matches!(
            kind,
            ExprKind::Conditional { .. } | ExprKind::Binary(Op::AmpAmp | Op::PipePipe, ..)
        );
        let mut operands = SmallVec::<[Taint; 4]>::new();
        for &operand in &program.operands(expr) {
            let choice = operands.first().copied().flatten().filter(|_| is_lazy);
            operands.push(self.value(operand, control.or(choice)));
        }
        let any = operands.iter().find_map(|&operand| operand);
        match kind {
            // Memory that the kernel can write may change while the group reads it.
            ExprKind::Variable(_) | ExprKind::Dereference(_) | ExprKind::Index { .. }
                if program.whole(expr).is_none() =>
            {
                let is_fixed = ty.is_read_only()
                    && !ty.qualifiers().contains(Qualifiers::VOLATILE)
                    && matches!(space(ty), Space::Global | Space::Constant);
                any.or((!is_fixed).then_some(Doubt::Memory(expr)))
            }
            ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. } => {
                if let Some(variable) = program.holder(object) {
                    self.proof.taint(Subject::Variable(variable), any.or(control));
                }
                any
            }
            ExprKind::Call(callee, _) => {
                let callee = program.function(callee);
                for (&parameter, argument) in program.parameters(callee).iter().zip(operands) {
                    self.proof.taint(Subject::Variable(parameter), argument);
                }
                self.proof.taint(Subject::Entry(key(callee)), control.or(self.entry));
                self.call(expr, self.convergent.contains(&key(callee)), control);
                let opaque = callee.body.is_none().then_some(Doubt::Opaque(expr));
                opaque.or(self.proof.read(Subject::Result(key(callee))))
            }
            ExprKind::BuiltinCall(..) if let Some((effect, arguments)) = program.builtin(expr) => {
                self.call(expr, effect.is_for_group(), control);
                self.builtin_result(expr, effect, arguments, any)
            }
            ExprKind::Statements(body) => {
                let exits = self.statement(body, control);
                self.proof.taint(Subject::Structure(function), exits.any());
                Some(Doubt::Opaque(expr))
            }
            _ => any,
        }
    }

    fn call(&mut self, call: Id<Expr>, is_convergent: bool, control: Taint) {
        let function = key(self.function);
        self.proof.callers.insert(call, function);
        self.proof.taint(Subject::Call(call), control);
        self.proof.taint(Subject::ConvergentCalls(function), control.filter(|_| is_convergent));
    }

    fn builtin_result(
        &self,
        call: Id<Expr>,
        effect: Effect,
        arguments: &[Id<Expr>],
        any: Taint,
    ) -> Taint {
        let program = self.program;
        let is_writable = |&image: &Id<Expr>| {
            matches!(
                program.types.kind(program.expr(image).ty),
                TypeKind::Image(_, Access::ReadWrite)
            )
        };
        let needed = match self.group {
            Group::SubGroup => Scope::SubGroup,
            Group::WorkGroup | Group::EvenWorkGroup => Scope::WorkGroup,
            Group::Counterparts => Scope::Launch,
        };
        match (effect, effect.agreement()) {
            (Effect::Query(Query::LocalId | Query::LocalLinearId | Query::LocalSize), _)
                if self.group == Group::Counterparts =>
            {
                any
            }
            (Effect::Query(Query::SubGroupSize), _) if self.group == Group::EvenWorkGroup => None,
            (Effect::ReadImage, _) if arguments.iter().any(is_writable) => {
                Some(Doubt::Memory(call))
            }
            (_, Agreement::GivenArguments(scope)) if scope >= needed => any,
            (_, Agreement::Always(scope)) if scope >= needed => None,
            _ => Some(Doubt::Builtin(call)),
        }
    }
}
