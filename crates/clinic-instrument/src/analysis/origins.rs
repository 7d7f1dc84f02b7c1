//! Which objects a pointer may have come from, and how it is sure to be aligned.

use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, Function, StmtKind, Variable};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashMap;

use super::{Calls, Variables};
use crate::program::{Key, Node, Program, alignment_of, key};

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Origin {
    /// Variables, and kernels' parameters, which stand for what they point to.
    pub(crate) objects: Vec<Id<Variable>>,
    /// It may also point to any other object.
    pub(crate) is_open: bool,
    pub(crate) alignment: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Variable(Id<Variable>),
    Result(Key),
}

pub(crate) struct Origins<'a> {
    program: Program<'a>,
    variables: &'a Variables,
    held: FxHashMap<Holder, Origin>,
    /// All that atomic functions are applied to.
    pub(crate) atomics: Origin,
}

impl Origin {
    const NONE: Self = Self { objects: Vec::new(), is_open: false, alignment: u32::MAX };
    const ANY: Self = Self { objects: Vec::new(), is_open: true, alignment: 1 };

    /// True if that changed anything.
    fn add(&mut self, other: &Self) -> bool {
        let before = (self.objects.len(), self.is_open, self.alignment);
        for object in &other.objects {
            if !self.objects.contains(object) {
                self.objects.push(*object);
            }
        }
        self.is_open |= other.is_open;
        self.alignment = self.alignment.min(other.alignment);
        before != (self.objects.len(), self.is_open, self.alignment)
    }

    fn moved_by(self, bytes: u64) -> Self {
        Self { alignment: self.alignment.min(alignment_of(bytes)), ..self }
    }

    pub(crate) fn may_meet(&self, other: &Self) -> bool {
        *other != Self::NONE
            && (self.is_open
                || other.is_open
                || self.objects.iter().any(|object| other.objects.contains(object)))
    }
}

impl<'a> Origins<'a> {
    pub(crate) fn new(
        program: Program<'a>,
        calls: &Calls,
        variables: &'a Variables,
        is_linked: bool,
    ) -> Self {
        let mut origins =
            Self { program, variables, held: FxHashMap::default(), atomics: Origin::NONE };
        let mut flows = Vec::new();
        for body in &calls.bodies {
            origins.enter(body.function, is_linked);
            for &node in &body.nodes {
                origins.find_flows(body.function, node, &mut flows);
            }
        }
        flows.retain(|&(_, value)| program.is_pointer(value));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(holder, value) in &flows {
                let origin = origins.of_pointer(value);
                has_changed |= origins.held.entry(holder).or_insert(Origin::NONE).add(&origin);
            }
        }
        for expr in calls.bodies.iter().flat_map(|body| body.expressions()) {
            if let Some((Effect::Atomic(_), arguments)) = program.builtin(expr) {
                let origin = origins.of_pointer(arguments[0]);
                origins.atomics.add(&origin);
            }
        }
        origins
    }

    /// A kernel tests the alignment of its arguments when it starts.
    fn enter(&mut self, function: &Function, is_linked: bool) {
        for &parameter in self.program.parameters(function) {
            let origin = match self.program.types.pointee(self.program.variable(parameter).ty) {
                Some(pointee) if function.is_kernel => Origin {
                    objects: vec![parameter],
                    is_open: false,
                    alignment: self.program.layout(pointee).alignment,
                },
                Some(_) if is_linked && !function.is_static => Origin::ANY,
                _ => continue,
            };
            self.held.insert(Holder::Variable(parameter), origin);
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
                    if let ExprKind::Variable(variable) = program.expr(object).kind {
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

    fn held(&self, holder: Holder) -> Origin {
        self.held.get(&holder).cloned().unwrap_or(Origin::NONE)
    }

    pub(crate) fn of_pointer(&self, expr: Id<Expr>) -> Origin {
        let program = self.program;
        let inner = |expr| with_stack(|| self.of_pointer(expr));
        let Some(pointee) = program.pointee(expr) else {
            return if program.is_constant(expr) { Origin::NONE } else { Origin::ANY };
        };
        let stepped = |pointer| inner(pointer).moved_by(program.layout(pointee).size);
        match program.expr(expr).kind {
            ExprKind::Variable(variable) if self.variables.is_plain(program, variable) => {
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
                let mut origin = inner(then);
                origin.add(&inner(otherwise));
                origin
            }
            ExprKind::Call(callee, _) if program.function(callee).body.is_some() => {
                self.held(Holder::Result(key(program.function(callee))))
            }
            _ => Origin::ANY,
        }
    }

    /// The origin of the address of `expr`.
    pub(crate) fn of_object(&self, expr: Id<Expr>) -> Origin {
        let program = self.program;
        let Expr { kind, ty, .. } = program.expr(expr);
        with_stack(|| match kind {
            ExprKind::Variable(variable) => Origin {
                objects: vec![variable],
                is_open: false,
                alignment: program.layout(ty).alignment,
            },
            ExprKind::Member { record, name } => {
                self.of_object(record).moved_by(program.member_offset(record, name))
            }
            ExprKind::Index { base, .. } => self.of_pointer(base).moved_by(program.layout(ty).size),
            ExprKind::Dereference(pointer) => self.of_pointer(pointer),
            _ => Origin { alignment: program.layout(ty).alignment, ..Origin::NONE },
        })
    }
}
