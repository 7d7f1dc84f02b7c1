//! Follows a pointer back to the object that it came from.

use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind, Variable};
use clinic_sema::types::{TagKind, TypeKind};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use super::walk::Recorder;
use super::{Derivation, Provenance, Record, Slot};

impl Recorder<'_, '_> {
    pub(super) fn pointer(&mut self, expr: Id<Expr>) -> Provenance {
        with_stack(|| self.follow(expr)).unwrap_or(Provenance::Unknown(expr))
    }

    /// Records that evaluating `pointer` must store its bounds in `slot`.
    pub(super) fn pointer_into(&mut self, pointer: Id<Expr>, slot: Slot) {
        let provenance = self.pointer(pointer);
        if provenance != Provenance::In(slot) {
            let derivation = Derivation::Same(provenance);
            self.records.push(Record::Bind { pointer, slot, derivation });
        }
    }

    /// A pointer that is about to be kept in memory or as an integer.
    pub(super) fn exposed(&mut self, pointer: Id<Expr>) -> Provenance {
        let provenance = self.pointer(pointer);
        if self.facts.linkage.pointers.are_stored && provenance != Provenance::Null {
            self.records.push(Record::Expose { pointer, provenance });
        }
        provenance
    }

    /// `None` if the variable's size is not known.
    pub(super) fn variable(&self, variable: Id<Variable>) -> Option<Provenance> {
        let layout = self.program.types.layout(self.program.variable(variable).ty);
        layout.map(|_| Provenance::Variable(variable))
    }

    fn follow(&mut self, expr: Id<Expr>) -> Option<Provenance> {
        let program = self.program;
        Some(match program.expr(expr).kind {
            _ if program.is_constant(expr) => Provenance::Null,
            ExprKind::Variable(variable) if self.facts.has_slot(variable) => {
                Provenance::In(Slot::Of(variable))
            }
            ExprKind::Convert(array) if program.is_array(array) => self.decay(expr, array)?,
            ExprKind::Convert(value) | ExprKind::Cast(value) => {
                match program.is_pointer(value) || program.is_constant(value) {
                    true => self.pointer(value),
                    false => self.made_from(expr, value)?,
                }
            }
            ExprKind::AddressOf(object) if program.is_literal(object) => self.literal(expr, object),
            ExprKind::AddressOf(object) => self.enclosing(object)?,
            ExprKind::Binary(operator, left, right) => {
                let is_left = operator != Op::Comma && program.is_pointer(left);
                self.value(if is_left { right } else { left });
                self.pointer(if is_left { left } else { right })
            }
            ExprKind::Statements(body) if let Some(slot) = self.result_of(body) => {
                Provenance::In(slot)
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                if !program.is_short(condition, then) {
                    self.value(condition);
                }
                let chosen = self.temporary();
                self.pointer_into(then, chosen);
                self.pointer_into(otherwise, chosen);
                Provenance::In(chosen)
            }
            ExprKind::Assign(..) | ExprKind::Step { .. } => self.assignment(expr)?,
            ExprKind::Call(callee, _) if self.facts.is_instrumented(program.function(callee)) => {
                self.call(expr, callee);
                self.derived(expr, Derivation::Same(Provenance::In(Slot::Result)))
            }
            _ if let Some((Effect::ToSpace, &[pointer])) = program.builtin(expr) => {
                self.pointer(pointer)
            }
            _ => {
                self.value(expr);
                self.recovered(expr)?
            }
        })
    }

    fn derived(&mut self, pointer: Id<Expr>, derivation: Derivation) -> Provenance {
        let slot = self.temporary();
        self.records.push(Record::Bind { pointer, slot, derivation });
        Provenance::In(slot)
    }

    fn recovered(&mut self, pointer: Id<Expr>) -> Option<Provenance> {
        let are_stored = self.facts.linkage.pointers.are_stored;
        are_stored.then(|| self.derived(pointer, Derivation::Recovered))
    }

    fn literal(&mut self, pointer: Id<Expr>, literal: Id<Expr>) -> Provenance {
        self.value(literal);
        self.derived(pointer, Derivation::Literal(literal))
    }

    /// Visits the body of a statement expression, if that ends in a pointer.
    fn result_of(&mut self, stmt: Id<Stmt>) -> Option<Slot> {
        let program = self.program;
        match program.stmt(stmt).kind {
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                let (&last, earlier) = program.tree.statement_lists[items].split_last()?;
                let slot = with_stack(|| self.result_of(last))?;
                earlier.iter().for_each(|&item| self.statement(item));
                Some(slot)
            }
            StmtKind::Expr(pointer) if program.is_pointer(pointer) => {
                let slot = self.temporary();
                self.pointer_into(pointer, slot);
                Some(slot)
            }
            StmtKind::Expr(array) => {
                let ty = program.expr(array).ty;
                let element = program.types.element(ty)?.with(ty.qualifiers());
                let provenance = self.enclosing(array).unwrap_or(Provenance::Unknown(array));
                let slot = self.temporary();
                self.records.push(Record::BindArray { array, element, slot, provenance });
                Some(slot)
            }
            _ => None,
        }
    }

    /// A pointer made from `integer` belongs to the one pointer that went into that, if one did.
    fn made_from(&mut self, pointer: Id<Expr>, integer: Id<Expr>) -> Option<Provenance> {
        let mut sources = Vec::new();
        self.integer(integer, &mut sources);
        match sources[..] {
            [Some(only)] => Some(only),
            _ => self.recovered(pointer),
        }
    }

    /// Adds the pointers that go into `expr` to `sources`, with `None` for one that is subtracted.
    fn integer(&mut self, expr: Id<Expr>, sources: &mut Vec<Option<Provenance>>) {
        with_stack(|| match self.program.expr(expr).kind {
            ExprKind::Cast(pointer) if self.program.is_pointer(pointer) => {
                sources.push(Some(self.exposed(pointer)));
            }
            ExprKind::Convert(value) | ExprKind::Cast(value) => self.integer(value, sources),
            ExprKind::Binary(Op::Plus | Op::Amp | Op::Pipe, left, right) => {
                self.integer(left, sources);
                self.integer(right, sources);
            }
            ExprKind::Binary(Op::Minus, left, right) => {
                self.integer(left, sources);
                let subtracted = sources.len();
                self.integer(right, sources);
                sources[subtracted..].fill(None);
            }
            _ => self.value(expr),
        });
    }

    fn decay(&mut self, pointer: Id<Expr>, array: Id<Expr>) -> Option<Provenance> {
        let program = self.program;
        if program.is_literal(array) {
            return Some(self.literal(pointer, array));
        }
        let whole = self.enclosing(array)?;
        Some(match program.expr(array).kind {
            ExprKind::Member { record, name }
                if self.has_separate_members(record) && self.facts.length(array).is_some() =>
            {
                self.derived(pointer, Derivation::Member { structure: whole, array, name })
            }
            _ => whole,
        })
    }

    /// Whether each member array is an object of its own. That is not so in a union, nor in a
    /// structure that the program reaches from a member's address, as `container_of` does.
    fn has_separate_members(&self, record: Id<Expr>) -> bool {
        let (program, ty) = (self.program, self.program.expr(record).ty);
        let TypeKind::Record(tag) = program.types.kind(ty) else { return false };
        program.types.tags[tag].kind == TagKind::Struct
            && !self.facts.linkage.pointers.is_container(program, ty)
    }

    /// Visits an object that is named but not accessed. Returns what it lies in.
    fn enclosing(&mut self, object: Id<Expr>) -> Option<Provenance> {
        with_stack(|| match self.program.expr(object).kind {
            ExprKind::Variable(variable) => self.variable(variable),
            ExprKind::Member { record, .. } => self.enclosing(record),
            ExprKind::Dereference(pointer) => Some(self.pointer(pointer)),
            ExprKind::Index { base, index } => {
                self.value(index);
                Some(self.pointer(base))
            }
            _ => {
                self.value(object);
                None
            }
        })
    }
}
