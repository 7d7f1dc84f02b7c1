//! Outputs that start as zeros only because the launch file does not say otherwise.
//!
//! In such a buffer `+=` gives what `=` gives, and a missing store of zero goes unseen. An
//! application's buffer may hold anything, so the versions must also agree when the output starts
//! from ones.

use clinic_launch::Plan;

use crate::outputs::Judge;
use crate::{Discrepancy, Doubt};

/// The compared outputs that one of `plans` only stores to.
pub(crate) fn outputs(judge: &Judge, plans: &[&Plan]) -> Vec<String> {
    let memories = || plans.iter().flat_map(|plan| &plan.memories);
    let mut names = judge.buffers();
    names.retain(|name| memories().any(|it| it.name == *name && it.is_blank_output()));
    names
}

/// For versions that agree on zeros, and show this `discrepancy` on ones.
pub(crate) fn doubt(Discrepancy { buffer, .. }: &Discrepancy) -> Doubt {
    Doubt::decisive(
        format!("the versions agree only while `{buffer}` starts as zeros"),
        "write `fill = 0` if the host clears it first, or `fill = 1` to see the difference",
    )
}
