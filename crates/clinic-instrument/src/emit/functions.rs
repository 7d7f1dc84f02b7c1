//! Functions and calls: their further parameters, and what a function starts with.

use clinic_analysis::Body;
use clinic_analysis::program::space;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, Role, Stmt, StmtKind, Variable};
use clinic_sema::types::Space;
use clinic_syntax::Symbol;
use rustc_hash::FxHashMap;

use super::provenance::{OPAQUE, opaque};
use super::{Emitter, MASK};
use crate::checks::ArgumentSite;
use crate::records::{FunctionRecords, PointerArgument, Slot};

const KERNEL_PARAMETERS: [&str; 4] = [
    "__global __clinic_log *__clinic_the_log",
    "__global __clinic_log *__clinic_mirror",
    "__global ulong *__clinic_shadow",
    "ulong4 __clinic_slabs",
];

/// The arguments for those parameters when one kernel calls another.
const KERNEL_ARGUMENTS: [&str; 4] =
    ["__clinic->log", "0", "__clinic_shadow_to_pass", "(ulong4)(0UL, 0UL, 1UL, 0UL)"];

const DECLARE_EXPOSED: &str = "struct __clinic_exposed __clinic_the_exposed; \
    (__clinic->exposed = &__clinic_the_exposed)->count = 0;";

impl Emitter<'_, '_> {
    /// Masking comes after the checks, so that inactive work-items skip those too.
    pub(super) fn function(&mut self, records: &FunctionRecords) {
        let (body, function) = (records.body, records.body.function);
        let Some(block) = function.body.filter(|_| body.opaque.is_none()) else { return };
        let parameters = self.parameter_bounds(function);
        records.records.iter().for_each(|record| self.record(records, record));
        let entered = self.ask(|check, output| check.enter(body, output));
        if function.is_kernel {
            self.leave(body, block);
        }
        self.output.editor.parenthesize_vector_casts(body);
        self.masking.apply(self.program, function, MASK, &mut self.output.editor);

        let mut start = "__clinic_enter_function;".to_owned();
        if function.is_kernel {
            start += "__clinic_enter_kernel;";
            start.extend(self.facts.linkage.pointers.are_stored.then_some(DECLARE_EXPOSED));
        }
        start.extend(entered);
        if function.is_kernel && self.runs_masked_code(function) {
            start += &MASK.begin();
        }
        start += &parameters;
        start.extend(records.slots.iter().map(|&slot| self.declare_slot(slot)));
        self.output.editor.prepend(block, start);
    }

    /// In a masked kernel, every `return` leads to the closing brace.
    fn leave(&mut self, kernel: &Body, block: Id<Stmt>) {
        let last = self.ask(|check, _| check.leave(kernel)).concat();
        if last.is_empty() {
            return;
        }
        self.output.editor.append(block, &last);
        let statements = kernel.nodes.iter().filter_map(|node| node.stmt());
        for stmt in statements.filter(|_| !self.masking.is_masked(kernel.function)) {
            if let StmtKind::Return(_) = self.program.stmt(stmt).kind {
                self.output.editor.replace_jump(stmt, "{", format!("; {last} return; }}"));
            }
        }
    }

    fn runs_masked_code(&self, kernel: &Function) -> bool {
        self.facts.calls.reach(kernel).iter().any(|body| self.masking.is_masked(body.function))
    }

    /// Statements that give each pointer parameter its slot.
    fn parameter_bounds(&mut self, function: &Function) -> String {
        let mut text = String::new();
        for (index, (parameter, pointee)) in self.facts.pointer_parameters(function).enumerate() {
            let Variable { name, ty, .. } = *self.program.variable(parameter);
            if name.symbol == Symbol::EMPTY {
                continue;
            }
            let (pointer, bounds) =
                (self.program.variable_name(parameter), &self.slot(Slot::Of(parameter)));
            if function.is_kernel {
                let (address, extent) =
                    (&self.address(pointer, space(pointee)), self.facts.extent(parameter));
                text += &format!(
                    "__clinic_bounds {bounds} = __clinic_argument(__clinic, {address}, {extent});"
                );
                let at = ArgumentSite { parameter, pointee, address, bounds };
                text.extend(self.ask(|check, output| check.argument(&at, output)));
            } else {
                text += &format!("__clinic_bounds {bounds} = __clinic->passed[{index}];");
            }
            // The host or another work-item may have stored a pointer into a kernel's argument.
            let may_be_stored = function.is_kernel || !self.facts.has_slot(parameter);
            if may_be_stored && self.facts.linkage.pointers.are_stored {
                text += &(self.exposure(pointer, ty, bounds) + ";");
            }
        }
        text
    }

    pub(super) fn call(
        &mut self,
        caller: &Function,
        call: Id<Expr>,
        callee: &Function,
        pointers: &[PointerArgument],
    ) {
        // With its checks a function may no longer be inlined, so local addresses are hidden from
        // PoCL, as the prelude explains.
        for pointer in
            pointers.iter().filter(|it| callee.is_static && space(it.pointee) == Space::Local)
        {
            let editor = &mut self.output.editor;
            let (before, after) =
                opaque(&editor.declare(self.program.expr(pointer.expr).ty, OPAQUE));
            editor.wrap(pointer.expr, before, after);
        }
        let arguments = match callee.is_kernel {
            true => self.kernel_arguments(caller, callee, pointers),
            false => {
                let handed = self.ask(|check, _| check.hand_over(call, callee)).concat();
                self.state_argument(pointers, &handed)
            }
        };
        self.output.editor.extend_arguments(call, arguments);
    }

    /// Clang evaluates arguments from left to right, so the last one can hand over the bounds.
    fn state_argument(&mut self, pointers: &[PointerArgument], handed: &str) -> String {
        let hand_over = |(index, pointer): (usize, &PointerArgument)| {
            format!("__clinic->passed[{index}] = {}, ", self.bounds(pointer.provenance))
        };
        format!(
            "({handed}{}__clinic)",
            pointers.iter().enumerate().map(hand_over).collect::<String>()
        )
    }

    /// The hidden arguments for a call of one kernel by another, which must pass extents as the
    /// host does.
    fn kernel_arguments(
        &mut self,
        caller: &Function,
        kernel: &Function,
        pointers: &[PointerArgument],
    ) -> String {
        let mut arguments = KERNEL_ARGUMENTS.map(str::to_owned).to_vec();
        for pointer in pointers {
            let [extent, value] = ["e", "x"].map(|hint| self.output.editor.fresh_name(hint));
            let bounds = self.bounds(pointer.provenance);
            let address = self.address(&value, space(pointer.pointee));
            let editor = &mut self.output.editor;
            caller
                .body
                .into_iter()
                .for_each(|block| editor.prepend(block, format!("ulong4 {extent};")));
            let statement = format!("{extent} = __clinic_extent({bounds}, {address})");
            editor.after_evaluating(pointer.expr, &value, statement);
            arguments.push(extent);
        }
        arguments.resize(
            KERNEL_ARGUMENTS.len() + self.facts.shared_objects(kernel).len(),
            "0".to_owned(),
        );
        let of_checks = self.checks.iter().flat_map(|check| check.parameters(kernel));
        arguments.extend(of_checks.map(|parameter| parameter.from_kernel.to_owned()));
        arguments.join(", ")
    }

    /// Adds the hidden parameters to every declaration, and dummy arguments to the calls that are
    /// never evaluated, as in `sizeof`.
    pub(super) fn extend_signatures(&mut self) {
        let (tree, facts) = (self.program.tree, self.facts);
        let functions = tree.functions.iter().filter(|function| facts.is_instrumented(function));
        let functions: FxHashMap<_, _> = functions.map(|it| (it.name.symbol, it)).collect();
        for declarator in tree.declarators.iter() {
            if let Some(function) = functions.get(&declarator.name.symbol)
                && declarator.role == Role::Object
                && declarator.parameters.is_some()
            {
                let parameters = self.further_parameters(function).join(", ");
                self.output.editor.extend_parameters(declarator.name, parameters);
            }
        }
        for (call, expr) in tree.expressions.entries() {
            if let ExprKind::Call(callee, _) = expr.kind
                && facts.is_instrumented(&tree.functions[callee])
            {
                let zeros = vec!["0"; self.further_parameters(&tree.functions[callee]).len()];
                self.output.editor.extend_arguments(call, zeros.join(", "));
            }
        }
    }

    fn further_parameters(&self, function: &Function) -> Vec<String> {
        if !function.is_kernel {
            return vec!["__clinic_state *__clinic".to_owned()];
        }
        let objects = self.facts.shared_objects(function).into_iter();
        let extents = objects.map(|(object, _)| format!("ulong4 {}", self.facts.extent(object)));
        let of_checks = self.checks.iter().flat_map(|check| check.parameters(function));
        let of_checks = of_checks.map(|parameter| parameter.declaration);
        KERNEL_PARAMETERS.map(str::to_owned).into_iter().chain(extents).chain(of_checks).collect()
    }
}
