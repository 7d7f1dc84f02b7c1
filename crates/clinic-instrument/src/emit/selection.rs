//! Lets a checked source be built for some of its kernels only. The others stay as declarations.

use clinic_analysis::Body;
use clinic_analysis::program::key;
use clinic_syntax::{Pragma, PragmaKind};

use super::Emitter;

/// The lines that go before a checked source, so that it defines the functions of `reach`.
pub(super) fn directives(reach: &[&Body]) -> String {
    let line = |body: &&Body| format!("#define __CLINIC_WITH_{}\n", key(body.function));
    reach.iter().map(line).fold("#define __CLINIC_IN_PART\n".to_owned(), |all, line| all + &line)
}

impl Emitter<'_, '_> {
    /// Puts each function's body under an `#if`. This must be the last edit.
    pub(super) fn make_bodies_optional(&mut self) {
        let (program, bodies) = (self.program, &self.facts.calls.bodies);
        let kernels = bodies.iter().filter(|body| body.function.is_kernel).count();
        if kernels < 2 || self.facts.linkage.is_linked {
            return;
        }
        let is_lasting = |pragma: &&Pragma| pragma.kind != PragmaKind::Loop;
        let pragmas = Vec::from_iter(program.source.pragmas.iter().filter(is_lasting));
        for function in bodies.iter().map(|body| body.function) {
            let Some(block) = function.body else { continue };
            let tokens = program.stmt(block).tokens;
            // A pragma in a body may hold for the functions that follow.
            let next = pragmas.partition_point(|it| it.before <= tokens.start as usize);
            if pragmas.get(next).is_none_or(|it| it.before >= tokens.end as usize) {
                let test = format!("defined __CLINIC_WITH_{}", key(function));
                let before = format!("\n#if !defined __CLINIC_IN_PART || {test}\n");
                self.output.editor.wrap(block, before, "\n#else\n;\n#endif\n");
            }
        }
    }
}
