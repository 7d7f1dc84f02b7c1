//! What is known about one unit before any of it is recorded.

use clinic_analysis::program::{ProgramView, space};
use clinic_analysis::ranges::{Assumptions, Ranges};
use clinic_analysis::{Calls, PointerUsage, PointsTo};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Storage, Variable};
use clinic_sema::types::{Access, Space, Type, TypeKind};

use crate::{Checks, DeviceTraits, Origin};

/// What holds for all units of a program. They must agree, since they pass each other bounds.
pub(crate) struct Linkage {
    pub(crate) checks: Checks,
    pub(crate) device: DeviceTraits,
    pub(crate) is_linked: bool,
    pub(crate) has_barriers: bool,
    /// The program has asynchronous copies, and they are checked.
    pub(crate) has_copies: bool,
    pub(crate) pointers: PointerUsage,
}

pub(crate) struct Facts<'a> {
    pub(crate) program: &'a ProgramView<'a>,
    pub(crate) linkage: &'a Linkage,
    pub(crate) calls: &'a Calls<'a>,
    pub(crate) points_to: PointsTo<'a>,
    pub(crate) ranges: Ranges<'a>,
    /// A typedef may lower an alignment, which the front end's types do not record.
    pub(crate) has_aligned_typedef: bool,
}

impl<'a> Facts<'a> {
    pub(crate) fn new(
        program: &'a ProgramView<'a>,
        calls: &'a Calls<'a>,
        linkage: &'a Linkage,
    ) -> Self {
        Self {
            program,
            linkage,
            calls,
            points_to: PointsTo::new(program, calls),
            ranges: Ranges::new(program, Assumptions::NONE),
            has_aligned_typedef: program.tree.declarators.iter().any(|it| it.is_realigned),
        }
    }

    /// Functions that the program only declares are the compiler's own, unless it is linked.
    pub(crate) fn is_instrumented(&self, function: &Function) -> bool {
        function.body.is_some() || self.linkage.is_linked
    }

    /// Whether `variable` is a pointer that is only ever accessed by name, so that a second
    /// variable can track its bounds.
    pub(crate) fn has_slot(&self, variable: Id<Variable>) -> bool {
        self.program.types.pointee(self.program.variable(variable).ty).is_some()
            && self.program.is_plain(variable)
    }

    /// The pointer parameters of `function`, each with the type that it points to.
    pub(crate) fn pointer_parameters(
        &self,
        function: &Function,
    ) -> impl Iterator<Item = (Id<Variable>, Type)> + use<'a> {
        let program = self.program;
        program.parameters(function).iter().filter_map(move |&parameter| {
            Some((parameter, program.types.pointee(program.variable(parameter).ty)?))
        })
    }

    /// The objects whose extents a kernel is given: its pointer parameters, and then the variables
    /// and images that [`Self::has_shadow`] accepts.
    pub(crate) fn shared_objects(&self, kernel: &Function) -> Vec<(Id<Variable>, Origin)> {
        let (program, mut objects) = (self.program, Vec::new());
        for (index, &parameter) in program.parameters(kernel).iter().enumerate() {
            objects.extend(program.types.pointee(program.variable(parameter).ty).map(|pointee| {
                let is_local = space(pointee) == Space::Local;
                (parameter, if is_local { Origin::Local(index) } else { Origin::Buffer(index) })
            }));
        }
        for stmt in self.calls.body(kernel).into_iter().flat_map(|body| body.statements(program)) {
            let StmtKind::Declaration(declared) = stmt.kind else { continue };
            for &variable in &program.tree.variable_lists[declared] {
                let size = program.layout(program.variable(variable).ty).size;
                objects.extend(
                    self.has_shadow(variable).then_some((variable, Origin::Variable(size))),
                );
            }
        }
        let parameters = program.parameters(kernel).iter().copied().enumerate();
        let images = parameters.filter(|&(_, parameter)| self.has_shadow(parameter));
        objects.extend(images.map(|(index, image)| (image, Origin::Image(index))));
        objects
    }

    /// The name of the hidden parameter that describes one of [`Self::shared_objects`].
    pub(crate) fn extent(&self, object: Id<Variable>) -> String {
        format!("__clinic_extent{}", self.program.variable(object).name.token)
    }

    /// Whether the host gives `variable` a place in shadow memory.
    pub(crate) fn has_shadow(&self, variable: Id<Variable>) -> bool {
        let Variable { ty, storage, .. } = *self.program.variable(variable);
        let Checks { races, unwritten, .. } = self.linkage.checks;
        match self.program.types.kind(ty) {
            TypeKind::Image(_, access) => races && access != Access::Read,
            _ => (races || unwritten) && space(ty) == Space::Local && storage == Storage::Automatic,
        }
    }

    /// Whether `stmt` is inline assembly that may access memory. Only PTX is inspected.
    pub(crate) fn may_reach_memory(&self, stmt: Id<Stmt>) -> bool {
        let program = self.program;
        matches!(program.stmt(stmt).kind, StmtKind::Asm { .. })
            && (!self.linkage.device.warps_can_part
                || program.instructions(stmt).iter().any(|it| it.may_have_ptx_address()))
    }

    /// The vector, if `expr` subscripts one with an index that may be out of range.
    pub(crate) fn doubtfully_indexed(&self, expr: Id<Expr>) -> Option<Id<Expr>> {
        let ExprKind::Index { base, index } = self.program.expr(expr).kind else { return None };
        let (_, lanes) = self.program.lanes(base)?;
        // C also allows `index[vector]`.
        let is_usual = self.program.expr(base).tokens < self.program.expr(index).tokens;
        (is_usual && !self.ranges.is_below(index, lanes.into())).then_some(base)
    }

    /// The length that an index into `array` must stay below. `None` for a member with one element
    /// or none, which may be a flexible array.
    pub(crate) fn length(&self, array: Id<Expr>) -> Option<u32> {
        let Expr { kind, ty, .. } = self.program.expr(array);
        let least = if matches!(kind, ExprKind::Member { .. }) { 2 } else { 1 };
        let TypeKind::Array(_, length) = self.program.types.kind(ty) else { return None };
        length.filter(|&length| length >= least)
    }
}
