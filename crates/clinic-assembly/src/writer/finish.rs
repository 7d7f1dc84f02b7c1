//! Completes a macro's body: declares its variables, and copies the operands into them and back.

use super::{Register, Stop, Writer};
use crate::operand::{Placement, unsigned};
use crate::{Translation, parameter};

impl Writer<'_> {
    /// Puts the instructions between the reading of the inputs and the writing of the outputs.
    pub(crate) fn finish(mut self) -> Result<Translation, Stop> {
        self.checkpoint()?;
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let operands = &self.statement.operands;
        let mut objects: Vec<_> = (0..operands.len()).map(parameter).collect();
        for (index, object) in
            objects.iter_mut().enumerate().filter(|it| operands[it.0].is_unstable)
        {
            before.push(format!("__typeof__(&({object})) clinic_at{index} = &({object});"));
            *object = format!("*clinic_at{index}");
        }
        for (index, operand) in operands.iter().enumerate() {
            let (ty, variable) = (operand.checked_type()?, format!("clinic_{index}"));
            let bits = match self.placement(index)? {
                Placement::Tied(_) => continue,
                Placement::Immediate => {
                    before.push(format!("ulong {variable} = {};", ty.immediate(&objects[index])));
                    continue;
                }
                Placement::Register(bits) | Placement::Named(_, bits) => bits,
            };
            let first = match self.source_of(index) {
                Some(source) => operands[source].checked_type()?.bits_of(&objects[source]),
                None => "0".to_owned(),
            };
            before.push(format!("{} {variable} = {first};", unsigned(bits)));
            if operand.is_output() {
                after.push(format!("({}) = {};", objects[index], ty.value_of(&variable)));
            }
        }
        for register in self.used.clone() {
            if !matches!(register, Register::Operand(_)) && !self.is_shared(&register) {
                before.push(format!("ulong {} = 0;", self.variable(&register)));
            }
        }
        // A statement that does nothing else is there to keep accesses to memory in their order.
        if self.statement.clobbers_memory && self.lines.is_empty() {
            self.lines.push("mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".to_owned());
        }
        let named = self.written.iter().filter_map(|(register, &is_sure)| match register {
            Register::Named(name) => Some((name.clone(), is_sure)),
            _ => None,
        });
        Ok(Translation {
            leaves: named.clone().filter(|(name, _)| self.shared.contains(name)).collect(),
            written: named.map(|(name, _)| name).collect(),
            body: [before, self.lines, after].concat(),
            needs: self.needs,
            inlined_constants: self.inlined_constants,
            dialect: self.statement.dialect,
            masks: self.masks,
        })
    }
}
