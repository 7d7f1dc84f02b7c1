//! Turns a unit's records into edits, with the text that the checks give for them.
//!
//! Every function gains a parameter, `__clinic`, which points to the work-item's state. Calls pass
//! bounds on through it. Each record is emitted once, in order, so inner nodes are edited first.

mod access;
mod builtins;
mod functions;
mod kernels;
mod lvalues;
mod provenance;
mod selection;
mod statics;
mod subscripts;

use clinic_analysis::program::ProgramView;
use clinic_lanes::{ActiveMask, Masking};

use crate::checks::Check;
use crate::facts::Facts;
use crate::output::Output;
use crate::records::{FunctionRecords, Record, UnitRecords};

const MASK: ActiveMask = ActiveMask::kept_in("__clinic->mask");

struct Emitter<'e, 'a> {
    program: &'e ProgramView<'e>,
    facts: &'e Facts<'e>,
    masking: &'e Masking,
    checks: &'e [Box<dyn Check + 'e>],
    output: &'e mut Output<'a>,
}

pub(crate) fn unit(
    facts: &Facts,
    records: &UnitRecords,
    masking: &Masking,
    checks: &[Box<dyn Check + '_>],
    output: &mut Output,
) {
    let mut emitter = Emitter { program: facts.program, facts, masking, checks, output };
    for function in &records.functions {
        if function.body.function.is_kernel {
            emitter.catalogue_kernel(function.body.function, records);
        }
        emitter.function(function);
    }
    emitter.extend_signatures();
    // With its checks no function is free of effects, and the optimiser must not take one to be.
    emitter.output.editor.remove_attributes(&["const", "pure"]);
    if facts.linkage.pointers.are_stored {
        emitter.static_pointers(&records.static_pointers);
    }
    emitter.make_bodies_optional();
}

impl Emitter<'_, '_> {
    fn record(&mut self, function: &FunctionRecords, record: &Record) {
        match *record {
            Record::Lvalue(ref lvalue) => self.lvalue(lvalue),
            Record::Subscript { expr, assignment } => self.subscript(expr, assignment),
            Record::Builtin { call, ref operation } => self.memory_operation(call, operation),
            Record::Image { call, image, coordinates, action } => {
                self.image(call, image, coordinates, action);
            }
            Record::Barrier { call, is_wait } => {
                self.barrier(call, is_wait, self.masking.is_masked(function.body.function));
            }
            Record::Call { call, callee, ref pointers } => {
                self.call(function.body.function, call, self.program.function(callee), pointers);
            }
            Record::Bind { pointer, slot, derivation } => self.bind(pointer, slot, derivation),
            Record::BindArray { array, element, slot, provenance } => {
                self.bind_array(array, element, slot, provenance);
            }
            Record::Expose { pointer, provenance } => self.expose(pointer, provenance),
        }
    }

    /// Calls `question` on each check in order, and collects the texts.
    fn ask(
        &mut self,
        mut question: impl FnMut(&dyn Check, &mut Output) -> Option<String>,
    ) -> Vec<String> {
        self.checks.iter().filter_map(|check| question(&**check, self.output)).collect()
    }
}
