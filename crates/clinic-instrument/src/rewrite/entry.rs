//! A kernel's entry in the catalogue, which says what cannot be checked in it.

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Function, Tokens, Variable};

use super::Rewriter;
use super::masks::Masks;
use crate::analysis::{Body, handovers};
use crate::catalogue::Handover;
use crate::program::{Key, key};
use crate::{Checks, Kernel, Shared};

impl Rewriter<'_> {
    /// `sized` are the functions with checks that the size of a group could prove needless.
    pub(super) fn entry(
        &self,
        function: &Function,
        objects: Vec<(Id<Variable>, Shared)>,
        masks: &Masks,
        sized: &[Key],
    ) -> Kernel {
        let (program, reach) = (self.program, self.calls.reach(function));
        let obstacle = reach.iter().find_map(|body| body.opaque).map(|expr| {
            let place = self.line_of(program.expr(expr).tokens);
            format!("it uses a block or a function of the compiler's own, at {place}")
        });
        let (hides_races, hides_divergence) =
            (self.hides_races(&reach), self.hides_divergence(&reach, masks));
        let checks = Checks {
            races: self.plan.checks.races && hides_races.is_none(),
            barriers: self.plan.checks.barriers && hides_divergence.is_none(),
        };
        let gaps = [
            hides_races.map(|why| format!("races are not looked for, since {why}")),
            hides_divergence
                .map(|why| format!("divergent barriers are not looked for, since {why}")),
        ];
        let with_grain = |(variable, shared)| Shared {
            grain: self.grains.of(variable).filter(|_| hides_races.is_none()),
            ..shared
        };
        let handovers = handovers(program, &self.origins, &reach).into_iter();
        Kernel {
            name: program.exported_name(function).to_owned(),
            parameters: program.parameters(function).len(),
            objects: objects.into_iter().map(with_grain).collect(),
            obstacle,
            checks,
            gaps: gaps.into_iter().flatten().chain(self.omissions(&reach, checks)).collect(),
            uses_group_size: reach.iter().any(|body| sized.contains(&key(body.function))),
            handovers: handovers
                .map(|(tokens, space)| Handover { line: self.line_of(tokens), space })
                .collect(),
        }
    }

    fn hides_races(&self, reach: &[&Body]) -> Option<&'static str> {
        let reason = |body: &&Body| match body.effects.contains(&Effect::Barrier(Scope::SubGroup)) {
            true => Some("it uses `sub_group_barrier`"),
            false => {
                body.callees.iter().any(|it| it.is_kernel).then_some("it calls another kernel")
            }
        };
        reach.iter().find_map(reason).filter(|_| self.plan.checks.races)
    }

    fn hides_divergence(&self, reach: &[&Body], masks: &Masks) -> Option<String> {
        if self.plan.is_linked && self.plan.checks.barriers && self.plan.has_barriers {
            return Some("it is linked from several units".to_owned());
        }
        let tokens = reach.iter().find_map(|body| masks.obstacle(key(body.function)))?;
        Some(format!("Clinic cannot follow the way to a barrier at {}", self.line_of(tokens)))
    }

    pub(super) fn line_of(&self, tokens: Tokens) -> String {
        crate::lines::line_of(&self.locate(tokens))
    }
}
