//! What makes a search mean less than it seems to.

use super::{Tuner, choices};
use crate::Axis;

impl Tuner<'_> {
    pub fn warnings(&self) -> Vec<String> {
        let stand_in = self.stand_in().map(|point| {
            let flags = self.flags(point);
            format!("the launch does not build as it is written, so {flags} sets the right results")
        });
        let idle = self.reference.is_idle.then(|| crate::outputs::IDLE.to_owned());
        let axes = self.space.axes().iter().filter(|axis| choices::is_macro(&axis.name));
        stand_in
            .into_iter()
            .chain(idle)
            .chain(axes.filter_map(|axis| self.futility(axis)))
            .collect()
    }

    /// Why this macro's values surely change nothing.
    fn futility(&self, Axis { name, values, integers }: &Axis) -> Option<String> {
        let reference = &self.reference;
        let ends = [0, values.len() - 1].map(|index| {
            let mut variant = reference.variant.clone();
            variant.defines.push((name.clone(), values[index].clone()));
            variant
        });
        let [first, last] = ends.each_ref().map(|variant| reference.plan(variant).ok());
        let (first, last) = (first?, last?);
        if values.len() == 1 || format!("{:?}", first.steps) != format!("{:?}", last.steps) {
            return None;
        }
        let mut units = first.programs.iter().flat_map(|program| &program.units);
        if !units.any(|unit| {
            [&**name, "include"].iter().any(|word| unit.text.contains(word))
                || unit.options.matches(name).count() > 1
                || unit.options.contains("-include")
        }) {
            return Some(format!("`{name}` is tuned, but neither the source nor the sizes use it"));
        }
        let target = reference.device.target();
        let [first, last] = [(first, &ends[0]), (last, &ends[1])]
            .map(|(plan, variant)| reference.rig.file.value_of(name, &plan, variant, &target));
        (integers.is_some() && first? == last?).then(|| {
            format!(
                "`{name}` is tuned, but the source defines it anew; put that in `#ifndef {name}`"
            )
        })
    }
}
