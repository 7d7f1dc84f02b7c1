//! Puts the paths of a warp's lanes together, as the warp would take them.
//!
//! The policy is "minimum program counter" (Collange, Stack-less SIMT reconvergence at low cost, 2011):
//! the lanes whose next site is the earliest go first. In structured code, lanes that have parted meet
//! again at the immediate post-dominator of their branch.

use crate::log::Event;

/// One site, as some lanes of a warp execute it together.
pub(crate) struct Step<'a> {
    pub(crate) site: usize,
    /// Each active lane with its address, in the order of the lanes.
    pub(crate) active: &'a [(usize, u64)],
    /// The lanes diverge here: they do not all go on to the same site.
    pub(crate) parts: bool,
}

pub(crate) fn replay(paths: &[Vec<Event>], mut visit: impl FnMut(Step)) {
    const ENDED: usize = usize::MAX;
    let site_of = |path: &[Event]| path.first().map_or(ENDED, |event| event.site());
    let mut rests = Vec::from_iter(paths.iter().map(Vec::as_slice));
    let mut sites = Vec::from_iter(rests.iter().copied().map(site_of));
    let mut active = Vec::with_capacity(paths.len());
    while let Some(site) = sites.iter().copied().min().filter(|&site| site != ENDED) {
        active.clear();
        for (lane, (rest, next)) in rests.iter_mut().zip(&mut sites).enumerate() {
            if *next == site {
                active.push((lane, rest[0].address()));
                *rest = &rest[1..];
                *next = site_of(rest);
            }
        }
        let parts = active.iter().any(|&(lane, _)| sites[lane] != sites[active[0].0]);
        visit(Step { site, active: &active, parts });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step's site and number of lanes, with a `!` where they part.
    fn steps(paths: &[&[usize]]) -> String {
        let events = |path: &&[usize]| path.iter().map(|&site| Event::at(site)).collect();
        let mut steps = Vec::new();
        replay(&Vec::from_iter(paths.iter().map(events)), |Step { site, active, parts }| {
            steps.push(format!("{site}x{}{}", active.len(), if parts { "!" } else { "" }));
        });
        steps.join(" ")
    }

    #[test]
    fn lanes_meet_after_both_arms() {
        assert_eq!(steps(&[&[0, 2, 3], &[0, 1, 3], &[0, 1, 3]]), "0x3! 1x2 2x1 3x3");
    }

    /// The body is 1 with the arm 2, and the condition is 3.
    #[test]
    fn turns_of_a_loop_are_kept_apart() {
        let paths: [&[_]; 2] = [&[3, 1, 2, 3, 1, 3, 4], &[3, 1, 3, 1, 2, 3, 1, 3, 4]];
        assert_eq!(steps(&paths), "3x2 1x2! 2x1 3x2 1x2! 2x1 3x2! 1x1 3x1 4x2");
    }
}
