//! A kernel's entry in the catalogue, which says how to launch it and what is not checked in it.

use clinic_analysis::{Body, synchronising_atomics};
use clinic_sema::Id;
use clinic_sema::tree::{Function, Variable};
use clinic_sema::types::Type;
use rustc_hash::FxHashSet;

use super::{Emitter, selection};
use crate::catalogue::Handover;
use crate::checks::KernelEntry;
use crate::records::UnitRecords;
use crate::{Kernel, Origin, Shared};

impl Emitter<'_, '_> {
    pub(super) fn catalogue_kernel(&mut self, function: &Function, records: &UnitRecords) {
        let (reach, objects) =
            (self.facts.calls.reach(function), self.facts.shared_objects(function));
        let kernel = self.unchecked_kernel(function, &reach, &objects);
        let weight = reach.iter().map(|body| records.of(body).records.len()).sum();
        let mut entry = KernelEntry {
            prefers_scalar: !kernel.handovers.is_empty(),
            kernel: Kernel { selection: selection::directives(&reach), weight, ..kernel },
            objects: objects.into_iter().map(|(variable, _)| variable).collect(),
            reach: reach.iter().map(|body| records.of(body)).collect(),
            omissions: Vec::new(),
        };
        self.checks.iter().for_each(|check| check.describe(&mut entry, self.output));

        let KernelEntry { mut kernel, omissions, prefers_scalar, .. } = entry;
        let mut named = FxHashSet::default();
        for (what, tokens) in omissions.iter().filter(|(what, _)| named.insert(what)) {
            kernel
                .gaps
                .push(format!("{what} is not checked, as at {}", self.output.line_of(*tokens)));
        }
        self.output.catalogue.add_kernel(kernel);

        let uses_sub_groups = function.sub_group_size.is_some()
            || reach.iter().flat_map(|body| &body.effects).any(|it| it.involves_sub_groups());
        if prefers_scalar && !uses_sub_groups {
            self.output.editor.wrap(function.name, "__clinic_scalar", "");
        }
    }

    /// The entry before any check has added to it.
    fn unchecked_kernel(
        &mut self,
        function: &Function,
        reach: &[&Body],
        objects: &[(Id<Variable>, Origin)],
    ) -> Kernel {
        let (program, output) = (self.program, &mut *self.output);
        let shared = |&(variable, source): &(Id<Variable>, Origin)| {
            let object = match source {
                Origin::Buffer(index) | Origin::Local(index) | Origin::Image(index) => {
                    output.argument_number(variable, index)
                }
                Origin::Variable(_) => output.variable_number(variable),
            };
            let name = program.variable_name(variable).to_owned();
            Shared { name, source, object, granule: None, is_written: true }
        };
        Kernel {
            name: program.exported_name(function).to_owned(),
            parameters: program.parameters(function).len(),
            samplers: (program.parameters(function).iter().enumerate())
                .filter(|&(_, &it)| program.variable(it).ty.unqualified() == Type::SAMPLER)
                .map(|(index, _)| index)
                .collect(),
            objects: objects.iter().map(shared).collect(),
            obstacle: reach.iter().find_map(|body| body.opaque).map(|expr| {
                let place = output.line_of(expr);
                format!("it uses a block or a function of the compiler's own, at {place}")
            }),
            handovers: (synchronising_atomics(program, &self.facts.points_to, reach).into_iter())
                .map(|atomic| Handover {
                    line: output.line_of(program.expr(atomic.expr).tokens),
                    space: atomic.space,
                })
                .collect(),
            ..Kernel::default()
        }
    }
}
