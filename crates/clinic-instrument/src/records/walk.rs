//! The walk over a function's statements and expressions.

use clinic_analysis::Body;
use clinic_analysis::program::{Node, ProgramView};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Variable};
use clinic_syntax::limits::with_stack;

use super::{FunctionRecords, PointerArgument, Provenance, Record, Slot};
use crate::facts::Facts;

/// An expression is visited in one of three ways: for its [`value`](Self::value), as a
/// [`pointer`](Self::pointer) whose provenance is wanted, or as an object that is only
/// [`named`](Self::named).
pub(super) struct Recorder<'f, 'a> {
    pub(super) program: &'a ProgramView<'a>,
    pub(super) facts: &'f Facts<'a>,
    pub(super) records: Vec<Record>,
    slots: Vec<Slot>,
}

impl<'f, 'a> Recorder<'f, 'a> {
    /// A function with a construct that the analysis does not understand gets no records. A kernel
    /// that calls it runs unchecked.
    pub(super) fn run(facts: &'f Facts<'a>, body: &'a Body<'a>) -> FunctionRecords<'a> {
        let mut recorder =
            Self { program: facts.program, facts, records: Vec::new(), slots: Vec::new() };
        if let Some(block) = body.function.body.filter(|_| body.opaque.is_none()) {
            recorder.statement(block);
        }
        // A function that lowering has added is not checked: its memory is not the program's, and
        // its barriers only emulate lock-step.
        if clinic_lanes::is_added_function(facts.program, body.function) {
            recorder.records.retain(|record| matches!(record, Record::Call { .. }));
        }
        FunctionRecords { body, records: recorder.records, slots: recorder.slots }
    }

    pub(super) fn temporary(&mut self) -> Slot {
        let slot = Slot::Temporary(self.slots.len());
        self.slots.push(slot);
        slot
    }

    pub(super) fn statement(&mut self, stmt: Id<Stmt>) {
        let program = self.program;
        with_stack(|| match program.stmt(stmt).kind {
            StmtKind::Declaration(declared) => {
                program.tree.variable_lists[declared].iter().for_each(|&it| self.declaration(it));
            }
            StmtKind::Return(Some(value)) if program.is_pointer(value) => {
                self.pointer_into(value, Slot::Result);
            }
            StmtKind::Asm { outputs, inputs } => {
                program.list(outputs).iter().for_each(|&output| self.named(output));
                program.list(inputs).iter().for_each(|&input| self.value(input));
            }
            _ => self.children(Node::Stmt(stmt)),
        });
    }

    fn children(&mut self, node: Node) {
        for child in self.program.children(node) {
            match child {
                Node::Stmt(stmt) => self.statement(stmt),
                Node::Expr(expr) => self.value(expr),
            }
        }
    }

    fn declaration(&mut self, variable: Id<Variable>) {
        let program = self.program;
        let value = program.variable(variable).initializer.filter(|_| program.is_private(variable));
        if !self.facts.has_slot(variable) {
            return value.into_iter().for_each(|value| self.escaping(value));
        }
        self.slots.push(Slot::Of(variable));
        let unbraced = |&value: &Id<Expr>| match program.expr(value).kind {
            ExprKind::Initializer(values) => program.list(values).first().copied(),
            _ => None,
        };
        if let Some(value) = std::iter::successors(value, unbraced).last()
            && !matches!(program.expr(value).kind, ExprKind::Initializer(_))
        {
            self.pointer_into(value, Slot::Of(variable));
        }
    }

    /// Visits a value that escapes to memory or to an integer, where no slot can track it.
    fn escaping(&mut self, value: Id<Expr>) {
        let is_list = matches!(self.program.expr(value).kind, ExprKind::Initializer(_));
        if self.facts.linkage.pointers.are_stored && self.program.is_pointer(value) && !is_list {
            self.exposed(value);
        } else {
            self.value(value);
        }
    }

    pub(super) fn value(&mut self, expr: Id<Expr>) {
        let program = self.program;
        with_stack(|| match program.expr(expr).kind {
            _ if clinic_lanes::is_in_mask(program, expr) => {}
            ExprKind::Variable(_)
            | ExprKind::Dereference(_)
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Swizzle { .. } => self.read(expr),
            ExprKind::AddressOf(object) => self.named(object),
            ExprKind::Assign(..) | ExprKind::Step { .. } => _ = self.assignment(expr),
            ExprKind::Call(callee, _) if self.facts.is_instrumented(program.function(callee)) => {
                self.call(expr, callee);
            }
            ExprKind::BuiltinCall(..) => self.builtin(expr),
            ExprKind::Initializer(values) => {
                program.list(values).iter().for_each(|&value| self.escaping(value));
            }
            ExprKind::Cast(pointer) | ExprKind::Reinterpret(pointer)
                if program.is_pointer(pointer) && !program.is_pointer(expr) =>
            {
                self.escaping(pointer);
            }
            _ => self.children(Node::Expr(expr)),
        });
    }

    /// Visits what it takes to find an object, which is not itself accessed.
    pub(super) fn named(&mut self, object: Id<Expr>) {
        let program = self.program;
        with_stack(|| match (program.expr(object).kind, program.whole(object)) {
            (ExprKind::Index { index, .. }, Some(vector)) => {
                self.value(index);
                self.named(vector);
            }
            (_, Some(whole)) => self.named(whole),
            (ExprKind::Variable(_) | ExprKind::Dereference(_) | ExprKind::Index { .. }, _) => {
                self.children(Node::Expr(object));
            }
            _ => self.value(object),
        });
    }

    /// `=`, `+=`, `++` and their kin. Returns the provenance of the result, if that is a pointer.
    pub(super) fn assignment(&mut self, expr: Id<Expr>) -> Option<Provenance> {
        let program = self.program;
        let (target, value, is_update) = match program.expr(expr).kind {
            ExprKind::Assign(operator, target, value) => (target, Some(value), operator.is_some()),
            ExprKind::Step { object, .. } => (object, None, true),
            _ => return None,
        };
        let slot = match program.expr(target).kind {
            ExprKind::Variable(variable) if self.facts.has_slot(variable) => {
                Some(Slot::Of(variable))
            }
            _ => None,
        };
        let mut provenance = slot.map(Provenance::In);
        match (value.filter(|_| program.is_pointer(target) && !is_update), slot) {
            (Some(pointer), Some(slot)) => self.pointer_into(pointer, slot),
            (Some(pointer), None) => provenance = Some(self.exposed(pointer)),
            (None, _) => value.into_iter().for_each(|value| self.value(value)),
        }
        if clinic_lanes::is_in_mask(program, target) {
            return None;
        }
        let moves_pointer = is_update && program.is_pointer(target) && slot.is_none();
        let moved = self.write(expr, target, is_update, moves_pointer);
        moved.map(Provenance::In).or(provenance)
    }

    pub(super) fn call(&mut self, call: Id<Expr>, callee: Id<Function>) {
        let mut pointers = Vec::new();
        for expr in self.program.operands(call) {
            match self.program.pointee(expr) {
                Some(pointee) => {
                    pointers.push(PointerArgument {
                        expr,
                        pointee,
                        provenance: self.pointer(expr),
                    });
                }
                None => self.value(expr),
            }
        }
        self.records.push(Record::Call { call, callee, pointers });
    }
}
