//! Finds the accesses, the calls and the pointers in statements and expressions.

use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Variable};
use clinic_sema::types::Space;
use clinic_sema::{Id, List};
use clinic_syntax::limits::with_stack;

use super::objects::{NULL, UNKNOWN};
use super::pointer::BOUNDS;
use super::spell::{OPAQUE, opaque};
use super::{Bounds, Rewriter};
use crate::program::{Node, space};

impl Rewriter<'_> {
    pub(super) fn statement(&mut self, stmt: Id<Stmt>) {
        let program = self.program;
        match program.stmt(stmt).kind {
            StmtKind::Declaration(declared) => {
                for &variable in &program.tree.variable_lists[declared] {
                    self.declaration(variable);
                }
            }
            StmtKind::Return(Some(value)) if program.is_pointer(value) => {
                self.pointer_into(value, "__clinic->passed[0]");
            }
            StmtKind::Asm { outputs, inputs } => {
                program.list(outputs).iter().for_each(|&output| self.named(output));
                program.list(inputs).iter().for_each(|&input| self.value(input));
            }
            _ => self.children(Node::Stmt(stmt)),
        }
    }

    fn children(&mut self, node: Node) {
        for child in self.program.children(node) {
            with_stack(|| match child {
                Node::Stmt(stmt) => self.statement(stmt),
                Node::Expr(expr) => self.value(expr),
            });
        }
    }

    pub(super) fn has_companion(&self, variable: Id<Variable>) -> bool {
        self.program.types.pointee(self.program.variable(variable).ty).is_some()
            && self.variables.is_plain(self.program, variable)
    }

    fn declaration(&mut self, variable: Id<Variable>) {
        let program = self.program;
        let value = program.variable(variable).initializer.filter(|_| program.is_private(variable));
        if !self.has_companion(variable) {
            return value.into_iter().for_each(|value| self.initial_value(value));
        }
        let companion = self.companion(variable);
        self.locals.push(format!("{BOUNDS} {companion} = {NULL};"));
        let unbraced = |&value: &Id<Expr>| match program.expr(value).kind {
            ExprKind::Initializer(values) => program.list(values).first().copied(),
            _ => None,
        };
        if let Some(value) = std::iter::successors(value, unbraced).last()
            && !matches!(program.expr(value).kind, ExprKind::Initializer(_))
        {
            self.pointer_into(value, &companion);
        }
    }

    /// A value that goes into memory.
    fn initial_value(&mut self, value: Id<Expr>) {
        let is_list = matches!(self.program.expr(value).kind, ExprKind::Initializer(_));
        if self.plan.pointers.are_stored && self.program.is_pointer(value) && !is_list {
            self.stored_pointer(value);
        } else {
            self.value(value);
        }
    }

    /// Rewrites `expr`, whose value is used and whose bounds are not.
    pub(super) fn value(&mut self, expr: Id<Expr>) {
        let program = self.program;
        let Expr { kind, ty, .. } = program.expr(expr);
        match kind {
            ExprKind::Variable(_)
            | ExprKind::Dereference(_)
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Swizzle { .. } => self.read(expr),
            ExprKind::AddressOf(object) => self.named(object),
            ExprKind::Assign(..) | ExprKind::Step { .. } => drop(self.assignment(expr)),
            ExprKind::Call(callee, arguments) if self.takes_state(program.function(callee)) => {
                self.call(expr, callee, arguments);
            }
            ExprKind::BuiltinCall(name, arguments) => self.builtin(expr, name, arguments),
            ExprKind::Initializer(values) => {
                program
                    .list(values)
                    .iter()
                    .for_each(|&value| with_stack(|| self.initial_value(value)));
            }
            ExprKind::Cast(pointer) | ExprKind::Reinterpret(pointer)
                if program.is_pointer(pointer) && !program.is_pointer(expr) =>
            {
                self.initial_value(pointer);
            }
            ExprKind::Cast(value) if program.types.is_vector(ty) && !program.is_constant(value) => {
                // After such a cast, a `(` that the rewrite adds would begin a vector literal.
                with_stack(|| self.value(value));
                self.wrap(value, "(", ")");
            }
            _ => self.children(Node::Expr(expr)),
        }
    }

    /// Rewrites what it takes to find an object, which is not itself accessed.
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

    /// `=`, `+=`, `++` and their kin. Returns the result's bounds, if it is a pointer.
    pub(super) fn assignment(&mut self, expr: Id<Expr>) -> Bounds {
        let program = self.program;
        let (object, value, is_update) = match program.expr(expr).kind {
            ExprKind::Assign(operator, object, value) => (object, Some(value), operator.is_some()),
            ExprKind::Step { object, .. } => (object, None, true),
            _ => unreachable!("this is called for assignments"),
        };
        let companion = match program.expr(object).kind {
            ExprKind::Variable(variable) if self.has_companion(variable) => {
                Some(self.companion(variable))
            }
            _ => None,
        };
        let mut bounds = companion.clone();
        match (value.filter(|_| program.is_pointer(object) && !is_update), &companion) {
            (Some(pointer), Some(companion)) => self.pointer_into(pointer, companion),
            (Some(pointer), None) => bounds = Some(self.stored_pointer(pointer)),
            (None, _) => value.into_iter().for_each(|value| with_stack(|| self.value(value))),
        }
        if companion.is_none() {
            bounds = self.write(expr, object, is_update).or(bounds);
        }
        bounds.unwrap_or_else(|| UNKNOWN.to_owned())
    }

    /// Functions that the program only declares are the compiler's own, unless it is linked.
    pub(super) fn takes_state(&self, function: &Function) -> bool {
        function.body.is_some() || self.plan.is_linked
    }

    /// Clang evaluates arguments from left to right, so the last one can hand over the bounds.
    pub(super) fn call(&mut self, call: Id<Expr>, callee: Id<Function>, arguments: List<Id<Expr>>) {
        let program = self.program;
        let callee = program.function(callee);
        let mut handed = Vec::new();
        for &argument in program.list(arguments) {
            let Some(pointee) = program.pointee(argument) else {
                with_stack(|| self.value(argument));
                continue;
            };
            let bounds = self.pointer(argument);
            // With its checks, a function that was inlined may no longer be.
            if callee.is_static && space(pointee) == Space::Local {
                let (before, after) = opaque(&self.declare(program.expr(argument).ty, OPAQUE));
                self.wrap(argument, before, after);
            }
            if callee.body.is_none() && !pointee.is_read_only() {
                self.grains.add(&self.origins.of_pointer(argument), 1);
            }
            handed.push(if callee.is_kernel {
                let extent = self.local("ulong4");
                self.then(argument, |this, pointer| {
                    format!(
                        "{extent} = __clinic_extent({bounds}, {})",
                        this.address(pointer, space(pointee))
                    )
                });
                extent
            } else {
                format!("__clinic->passed[{}] = {bounds}", handed.len())
            });
        }
        self.needs.passed = self.needs.passed.max(handed.len());
        let further = if callee.is_kernel {
            handed.resize(self.shared_objects(callee).len(), "0".to_owned());
            ["__clinic->log", "0", "0"]
                .map(str::to_owned)
                .into_iter()
                .chain(handed)
                .collect::<Vec<_>>()
                .join(", ")
        } else {
            handed.push("__clinic".to_owned());
            format!("({})", handed.join(", "))
        };
        let (name, open, _) = program.call_tokens(call);
        self.extended_calls.insert(name);
        self.extend_list(open, &further);
    }
}
