//! Functions: their further parameters, and what they start with.

use clinic_sema::Id;
use clinic_sema::tree::{
    Declarator, Expr, ExprKind, Function, Role, StmtKind, Storage, Tokens, Variable,
};
use clinic_sema::types::Space;
use clinic_syntax::{Keyword, Symbol, TokenKind};
use rustc_hash::FxHashMap;

use super::Rewriter;
use super::masks::Masks;
use super::pointer::BOUNDS;
use crate::analysis::Body;
use crate::catalogue::{Action, Site};
use crate::program::{key, space};
use crate::{Origin, Shared};

impl<'a> Rewriter<'a> {
    pub(super) fn functions(&mut self) {
        let calls = self.calls;
        let masks = self.plan_masks();
        let (mut kernels, mut sized) = (Vec::new(), Vec::new());
        for body in &calls.bodies {
            let function = body.function;
            let objects =
                if function.is_kernel { self.number_objects(function) } else { Vec::new() };
            if body.opaque.is_none() {
                self.function(body, &masks);
            }
            sized.extend(std::mem::take(&mut self.uses_group_size).then_some(key(function)));
            kernels.extend(function.is_kernel.then_some((function, objects)));
        }
        self.extend_other_lists();
        for (function, objects) in kernels {
            let kernel = self.entry(function, objects, &masks, &sized);
            let wants_scalar = self.plan.checks.races || !kernel.handovers.is_empty();
            if wants_scalar && !self.uses_sub_groups(function) {
                self.edits.wrap(function.name.into(), "__clinic_scalar", "");
            }
            self.catalogue.add_kernel(kernel);
        }
    }

    fn uses_sub_groups(&self, kernel: &Function) -> bool {
        let program = self.program;
        let is_theirs = |expr| program.effect(expr).is_some_and(|it| it.involves_sub_groups());
        kernel.sub_group_size.is_some()
            || self.calls.reach(kernel).iter().any(|body| body.expressions().any(is_theirs))
    }

    /// A kernel's pointer parameters and, if races are looked for, its `__local` variables.
    pub(super) fn shared_objects(&self, kernel: &Function) -> Vec<(Id<Variable>, Origin)> {
        let program = self.program;
        let mut objects = Vec::new();
        for (index, &parameter) in program.parameters(kernel).iter().enumerate() {
            objects.extend(program.types.pointee(program.variable(parameter).ty).map(|pointee| {
                let is_local = space(pointee) == Space::Local;
                (parameter, if is_local { Origin::Local(index) } else { Origin::Buffer(index) })
            }));
        }
        let body = self.calls.body(kernel).filter(|_| self.plan.checks.races);
        for stmt in body.into_iter().flat_map(|body| body.statements(program)) {
            let StmtKind::Declaration(declared) = stmt.kind else { continue };
            for &variable in &program.tree.variable_lists[declared] {
                let Variable { ty, storage, .. } = *program.variable(variable);
                if space(ty) == Space::Local && storage == Storage::Automatic {
                    objects.push((variable, Origin::Variable(program.layout(ty).size)));
                }
            }
        }
        objects
    }

    fn number_objects(&mut self, kernel: &Function) -> Vec<(Id<Variable>, Shared)> {
        let objects = self.shared_objects(kernel);
        let number = |(variable, source)| {
            let object = match source {
                Origin::Buffer(index) | Origin::Local(index) => {
                    self.argument_number(variable, index)
                }
                Origin::Variable(_) => self.variable_number(variable),
            };
            (variable, Shared { source, object, grain: None })
        };
        objects.into_iter().map(number).collect()
    }

    fn function(&mut self, body: &Body, masks: &Masks) {
        let function = body.function;
        let Some(block) = function.body else { return };
        self.is_masked = masks.is_masked(function);
        let mut start = String::new();
        if function.is_kernel {
            let has_tallies =
                self.calls.reach(function).iter().any(|it| masks.is_masked(it.function));
            self.needs.tallies |= has_tallies;
            start = self.kernel_start(has_tallies);
        }
        start += &self.parameter_bounds(function);
        self.statement(block);
        if self.is_masked {
            self.mask_function(function, masks);
        }
        start.extend(self.locals.drain(..));
        let Tokens { start: open, end } = self.program.stmt(block).tokens;
        self.edits.wrap(Tokens { start: open + 1, end }, start, "");
    }

    fn kernel_start(&self, has_tallies: bool) -> String {
        let parts = [
            (true, "if (__clinic_begin(__clinic_the_log, __clinic_slabs.w)) return;"),
            (true, "__clinic_state __clinic_own, *__clinic = &__clinic_own;"),
            (true, "__clinic->log = __clinic_the_log; __clinic->idle = 0;"),
            (self.plan.pointers.are_stored, "struct __clinic_stored __clinic_the_stored;"),
            (
                self.plan.pointers.are_stored,
                "(__clinic->stored = &__clinic_the_stored)->count = 0;",
            ),
            (
                self.plan.checks.races,
                "__clinic_begin_races(__clinic, __clinic_shadow, __clinic_slabs);",
            ),
            (
                has_tallies,
                "__local uint __clinic_tallies[2]; __clinic_begin_tallies(__clinic, __clinic_tallies);",
            ),
        ];
        parts.into_iter().filter_map(|(is_needed, part)| is_needed.then_some(part)).collect()
    }

    /// Gives each pointer parameter its bounds.
    fn parameter_bounds(&mut self, function: &Function) -> String {
        let program = self.program;
        let pointers = program.parameters(function).iter().filter_map(|&parameter| {
            Some((parameter, program.types.pointee(program.variable(parameter).ty)?))
        });
        let mut text = String::new();
        for (index, (parameter, pointee)) in pointers.enumerate() {
            let (Variable { name, ty, .. }, pointer) =
                (program.variable(parameter), program.name(parameter));
            self.needs.passed = self.needs.passed.max(index + 1);
            if name.symbol == Symbol::EMPTY {
                continue;
            }
            let (bounds, address) =
                (self.companion(parameter), self.address(pointer, space(pointee)));
            text += &if function.is_kernel {
                format!(
                    "{BOUNDS} {bounds} = __clinic_argument(__clinic, {address}, {});",
                    self.extent(parameter)
                )
            } else {
                format!("{BOUNDS} {bounds} = __clinic->passed[{index}];")
            };
            let alignment = program.layout(pointee).alignment;
            // The driver aligns local memory, and some lay it out only after they have optimised.
            if function.is_kernel
                && alignment > 1
                && space(pointee) != Space::Local
                && !self.has_aligned_typedef
            {
                let site = Site { alignment, ..self.site((*name).into(), Action::Argument) };
                let site = self.catalogue.add_site(site);
                text += &format!(
                    "__clinic_test_argument(__clinic, {site}, {bounds}, {address}, {alignment});"
                );
            }
            if self.plan.pointers.are_stored
                && (function.is_kernel || !self.has_companion(parameter))
            {
                text += &(self.remember(pointer, *ty, &bounds) + ";");
            }
        }
        text
    }

    /// Adds `items` to the parameters or arguments that follow `open`.
    pub(super) fn extend_list(&mut self, open: u32, items: &str) {
        let close = self.program.closing(open);
        let first = self.program.source.tokens[open as usize + 1];
        let is_void = close == open + 2 && first.keyword() == Some(Keyword::Void);
        if is_void {
            self.edits.replace(open + 1, "");
        }
        let comma = if is_void || close == open + 1 { "" } else { ", " };
        self.edits.replace(close, format!("{comma}{items})"));
    }

    /// Extends every declaration, and the calls that are never made, as in `sizeof`.
    fn extend_other_lists(&mut self) {
        let program = self.program;
        let functions = program.tree.functions.iter().filter(|function| self.takes_state(function));
        let functions: FxHashMap<_, _> =
            functions.map(|function| (function.name.symbol, function)).collect();
        let declarators = program.tree.declarators.iter();
        for Declarator { name, .. } in
            declarators.filter(|it| it.role == Role::Object && it.parameters.is_some())
        {
            if let Some(function) = functions.get(&name.symbol) {
                let parameters = self.further_parameters(function).join(", ");
                self.extend_list(program.next(name.token, TokenKind::OpenParen), &parameters);
            }
        }
        for (call, Expr { kind, .. }) in program.tree.expressions.entries() {
            let &ExprKind::Call(callee, _) = kind else { continue };
            let (callee, (name, open, _)) = (program.function(callee), program.call_tokens(call));
            if self.takes_state(callee) && self.extended_calls.insert(name) {
                self.extend_list(
                    open,
                    &vec!["0"; self.further_parameters(callee).len()].join(", "),
                );
            }
        }
    }

    fn further_parameters(&self, function: &Function) -> Vec<String> {
        if !function.is_kernel {
            return vec!["__clinic_state *__clinic".to_owned()];
        }
        let fixed = [
            "__global __clinic_log *__clinic_the_log",
            "__global ulong *__clinic_shadow",
            "ulong4 __clinic_slabs",
        ];
        let extents = self
            .shared_objects(function)
            .into_iter()
            .map(|(object, _)| format!("ulong4 {}", self.extent(object)));
        fixed.map(str::to_owned).into_iter().chain(extents).collect()
    }
}
