//! Alignment: an address must be a multiple of what the declarations promise. It is tested when a
//! kernel starts, and after that only where a cast or a packed structure could have broken it.

use clinic_analysis::program::space;
use clinic_sema::types::{Space, Type};

use super::{AccessSite, ArgumentSite, Check, Guard};
use crate::catalogue::{Action, Site};
use crate::facts::Facts;
use crate::output::Output;
use crate::records::Alignment;
use crate::runtime::Part;

pub(super) struct Alignments<'a> {
    facts: &'a Facts<'a>,
}

impl<'a> Alignments<'a> {
    pub(super) fn new(facts: &'a Facts<'a>) -> Self {
        Self { facts }
    }

    /// The alignment to test on a kernel's pointer argument. Local memory is not tested: the driver
    /// aligns it, and some drivers lay it out only after optimising.
    fn of_argument(&self, pointee: Type) -> Option<u32> {
        let is_testable = space(pointee) != Space::Local && !self.facts.has_aligned_typedef;
        Some(self.facts.program.layout(pointee).alignment).filter(|&it| it > 1 && is_testable)
    }
}

impl Check for Alignments<'_> {
    fn runtime(&self) -> Part {
        Part { functions: include_str!("alignment.cl"), ..Part::default() }
    }

    fn argument(&self, at: &ArgumentSite, output: &mut Output) -> Option<String> {
        let (alignment, ArgumentSite { bounds, address, .. }) = (self.of_argument(at.pointee)?, at);
        let name = self.facts.program.variable(at.parameter).name;
        let site =
            output.catalogue.add_site(Site { alignment, ..output.site(name, Action::Argument) });
        Some(format!("__clinic_test_argument(__clinic, {site}, {bounds}, {address}, {alignment});"))
    }

    /// An address that falls short of the natural alignment takes the slow path, but is a fault only
    /// if it also falls short of what was promised.
    fn guard(&self, at: &AccessSite, guard: &mut Guard, output: &mut Output) {
        let Alignment { natural, promised, realigned } = at.access.alignment;
        if !at.access.may_be_misaligned() {
            return;
        }
        let (address, mut mask) = (&at.object_address, (promised - 1).to_string());
        if let Some(declared) = realigned.and_then(|object| output.editor.alignment_of(object)) {
            mask += &format!(" & ({declared} - 1)");
        }
        guard.conditions.push(format!("!({address} & {})", natural - 1));
        let remainder = format!("({address} & {mask})");
        guard.slow_path = at.bytewise(&remainder);
        guard.excuse = (at.access.least_alignment() < natural).then(|| format!("!{remainder}"));
    }
}
