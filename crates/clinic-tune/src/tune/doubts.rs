//! The doubts about a search: axes without effect, weak test data, and a substitute reference.

use super::{Tuner, choices};
use crate::doubts::macros::{FAR_VALUES, Planned};
use crate::{Axis, Doubt, Point};

/// An axis may matter only with certain values of the others. So up to `VALUES` of its values are
/// tried in each of `CANDIDATES` candidates before it is said to change nothing.
const CANDIDATES: usize = 24;
const VALUES: usize = 64;

impl Tuner<'_> {
    /// All are warnings, since a decisive doubt makes [`Tuner::new`] fail.
    pub fn doubts(&self) -> &[Doubt] {
        &self.doubts
    }

    pub(super) fn find_doubts(&self) -> Vec<Doubt> {
        let stand_in = self.stand_in().map(|point| {
            let flags = self.flags(point);
            let message = format!(
                "the launch does not build as it is written, so the candidate {flags} gives the reference results"
            );
            Doubt { message, help: None, is_decisive: false }
        });
        let futile = self
            .space
            .axes()
            .iter()
            .enumerate()
            .filter_map(|(index, axis)| self.why_ineffective(index, axis));
        futile.chain(self.reference.doubts.iter().cloned()).chain(stand_in).collect()
    }

    /// Why all the values of this axis make the same launch, if they do.
    fn why_ineffective(&self, index: usize, Axis { name, values, .. }: &Axis) -> Option<Doubt> {
        let reference = &self.reference;
        let (file, device, baseline) = (&reference.rig.file, reference.device, &reference.plan);
        if !choices::is_macro(name) && values.len() == 1 {
            return None;
        }
        let mut doubt = None;
        for point in self.sample() {
            let variant = self.variant(&point);
            let Ok(plan) = reference.plan(&variant) else { continue };
            let (planned, own) = (
                Planned { file, device, baseline, variant: &variant, plan: &plan },
                Some(plan.digest()),
            );
            let with_value = |value: usize| {
                let mut point = point.clone();
                point[index] = value;
                reference.plan(&self.variant(&point)).ok().map(|plan| plan.digest())
            };
            let stride = values.len().div_ceil(VALUES);
            let is_heeded = match values.len() {
                1 => FAR_VALUES
                    .map(Some)
                    .into_iter()
                    .chain([None])
                    .any(|it| planned.digest_with(name, it) != own),
                count => {
                    (0..count).step_by(stride).chain([count - 1]).any(|it| with_value(it) != own)
                }
            };
            if is_heeded {
                return None;
            }
            doubt = Some(match choices::is_macro(name) {
                true => planned
                    .why_ineffective(&format!("`{name}` is tuned, but changes nothing"), name),
                false => Doubt::decisive(
                    format!("`{name}` is tuned, but all its values make the same program"),
                    "check that the source reads their macros, and does not redefine them",
                ),
            });
        }
        doubt
    }

    fn sample(&self) -> Vec<Point> {
        let random = &mut fastrand::Rng::with_seed(0);
        match self.space.points() {
            Some(points) => random.choose_multiple(points.iter().cloned(), CANDIDATES),
            None => self.space.draws(random).take(CANDIDATES).collect(),
        }
    }
}
