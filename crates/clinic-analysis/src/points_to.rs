//! Points-to analysis, by inclusion and without regard to order or caller, in the manner of Andersen.
//!
//! A pointer's set has every object that it can be derived from, and an alignment that it is
//! sure to have. Only plain variables and results are followed: a pointer from memory may be any.

use std::collections::BTreeSet;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, StmtKind, Variable};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashMap;

use crate::Calls;
use crate::accesses::{AccessKind, Place};
use crate::program::{Key, Node, ProgramView, alignment_of, key};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PointsToSet {
    /// Variables, and kernels' parameters, which stand for what they point to.
    pub objects: Vec<Id<Variable>>,
    /// It may also point to any other object.
    pub is_unknown: bool,
    pub alignment: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Variable(Id<Variable>),
    Result(Key),
}

pub struct PointsTo<'a> {
    program: &'a ProgramView<'a>,
    held: FxHashMap<Holder, PointsToSet>,
    /// All that atomic functions are applied to.
    pub atomics: PointsToSet,
}

impl PointsToSet {
    const NONE: Self = Self { objects: Vec::new(), is_unknown: false, alignment: u32::MAX };
    const ANY: Self = Self { objects: Vec::new(), is_unknown: true, alignment: 1 };

    /// True if that changed anything.
    fn add(&mut self, other: &Self) -> bool {
        let before = (self.objects.len(), self.is_unknown, self.alignment);
        for object in &other.objects {
            if !self.objects.contains(object) {
                self.objects.push(*object);
            }
        }
        self.is_unknown |= other.is_unknown;
        self.alignment = self.alignment.min(other.alignment);
        before != (self.objects.len(), self.is_unknown, self.alignment)
    }

    fn moved_by(self, bytes: u64) -> Self {
        Self { alignment: self.alignment.min(alignment_of(bytes)), ..self }
    }

    pub fn may_alias(&self, other: &Self) -> bool {
        *other != Self::NONE
            && (self.is_unknown
                || other.is_unknown
                || self.objects.iter().any(|object| other.objects.contains(object)))
    }
}

impl<'a> PointsTo<'a> {
    pub fn new(program: &'a ProgramView<'a>, calls: &Calls) -> Self {
        let mut points_to =
            Self { program, held: FxHashMap::default(), atomics: PointsToSet::NONE };
        let mut flows = Vec::new();
        for body in &calls.bodies {
            points_to.enter(body.function, calls);
            for &node in &body.nodes {
                points_to.find_flows(body.function, node, &mut flows);
            }
        }
        flows.retain(|&(_, value)| program.is_pointer(value));
        points_to.propagate(&flows);
        let all = calls.bodies.iter().flat_map(|body| &body.calls);
        for access in all.flat_map(|&call| program.builtin_accesses(call)) {
            if let (AccessKind::Atomic(_), Place::Pointee(object)) = (access.kind, access.place) {
                let set = points_to.of_pointer(object.pointer);
                points_to.atomics.add(&set);
            }
        }
        points_to
    }

    /// A worklist algorithm: applies a flow again whenever a set that it reads has changed.
    fn propagate(&mut self, flows: &[(Holder, Id<Expr>)]) {
        let (program, mut readers) = (self.program, FxHashMap::<_, Vec<_>>::default());
        for (index, &(_, value)) in flows.iter().enumerate() {
            for part in program.parts(value).filter(|&part| program.is_pointer(part)) {
                let source = match program.expr(part).kind {
                    ExprKind::Variable(variable) => Holder::Variable(variable),
                    ExprKind::Call(callee, _) => Holder::Result(key(program.function(callee))),
                    _ => continue,
                };
                readers.entry(source).or_default().push(index);
            }
        }
        let (mut unsettled, mut next) = (BTreeSet::from_iter(0..flows.len()), 0);
        while let Some(&index) = unsettled.range(next..).next().or(unsettled.first()) {
            unsettled.remove(&index);
            next = index + 1;
            let (holder, value) = flows[index];
            let set = self.of_pointer(value);
            if self.held.entry(holder).or_insert(PointsToSet::NONE).add(&set) {
                unsettled.extend(readers.get(&holder).into_iter().flatten());
            }
        }
    }

    /// A kernel tests the alignment of its arguments when it starts.
    fn enter(&mut self, function: &Function, calls: &Calls) {
        for &parameter in self.program.parameters(function) {
            let set = match self.program.types.pointee(self.program.variable(parameter).ty) {
                Some(pointee) if function.is_kernel => PointsToSet {
                    objects: vec![parameter],
                    is_unknown: false,
                    alignment: self.program.layout(pointee).alignment,
                },
                Some(_) if calls.has_unseen_callers(function) => PointsToSet::ANY,
                _ => continue,
            };
            self.held.insert(Holder::Variable(parameter), set);
        }
    }

    fn find_flows(&self, function: &Function, node: Node, flows: &mut Vec<(Holder, Id<Expr>)>) {
        let program = self.program;
        match node {
            Node::Stmt(stmt) => match program.stmt(stmt).kind {
                StmtKind::Declaration(declared) => flows.extend(
                    program.initializers(declared).map(|(to, value)| (Holder::Variable(to), value)),
                ),
                StmtKind::Return(Some(value)) => flows.push((Holder::Result(key(function)), value)),
                _ => {}
            },
            Node::Expr(expr) => match program.expr(expr).kind {
                ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. } => {
                    if program.is_pointer(expr)
                        && let ExprKind::Variable(variable) = program.expr(object).kind
                    {
                        flows.push((Holder::Variable(variable), expr));
                    }
                }
                ExprKind::Call(callee, arguments) => {
                    let parameters = program.parameters(program.function(callee)).iter();
                    let holders = parameters.map(|&parameter| Holder::Variable(parameter));
                    flows.extend(holders.zip(program.list(arguments).iter().copied()));
                }
                _ => {}
            },
        }
    }

    fn held(&self, holder: Holder) -> PointsToSet {
        self.held.get(&holder).cloned().unwrap_or(PointsToSet::NONE)
    }

    pub fn of_pointer(&self, expr: Id<Expr>) -> PointsToSet {
        let program = self.program;
        let inner = |expr| with_stack(|| self.of_pointer(expr));
        let Some(pointee) = program.pointee(expr) else {
            return if program.is_constant(expr) { PointsToSet::NONE } else { PointsToSet::ANY };
        };
        let stepped = |pointer| inner(pointer).moved_by(program.layout(pointee).size);
        match program.expr(expr).kind {
            ExprKind::Variable(variable) if program.is_plain(variable) => {
                self.held(Holder::Variable(variable))
            }
            ExprKind::Convert(array) if program.is_array(array) => self.of_object(array),
            ExprKind::AddressOf(object) => self.of_object(object),
            ExprKind::Convert(value)
            | ExprKind::Cast(value)
            | ExprKind::Binary(Op::Comma, _, value)
            | ExprKind::Assign(None, _, value) => inner(value),
            ExprKind::Binary(_, left, right) => {
                stepped(if program.is_pointer(left) { left } else { right })
            }
            ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. } => stepped(object),
            ExprKind::Conditional { then, otherwise, .. } => {
                let mut set = inner(then);
                set.add(&inner(otherwise));
                set
            }
            ExprKind::Call(callee, _) if program.function(callee).body.is_some() => {
                self.held(Holder::Result(key(program.function(callee))))
            }
            _ => PointsToSet::ANY,
        }
    }

    /// The set of the address of `expr`.
    pub fn of_object(&self, expr: Id<Expr>) -> PointsToSet {
        let program = self.program;
        let Expr { kind, ty, .. } = program.expr(expr);
        with_stack(|| match kind {
            ExprKind::Variable(variable) => PointsToSet {
                objects: vec![variable],
                is_unknown: false,
                alignment: program.layout(ty).alignment,
            },
            ExprKind::Member { record, name } => {
                self.of_object(record).moved_by(program.member_offset(record, name))
            }
            ExprKind::Index { base, .. } => self.of_pointer(base).moved_by(program.layout(ty).size),
            ExprKind::Dereference(pointer) => self.of_pointer(pointer),
            _ => PointsToSet { alignment: program.layout(ty).alignment, ..PointsToSet::NONE },
        })
    }
}
