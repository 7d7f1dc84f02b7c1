//! What a user is told about the noise, and about a strength that does not suit it.

use super::{Misfit, Noise};

/// Strengths within this factor of the best are about as good.
const NEAR: f64 = 1.25;

/// How a user writes a strength.
pub struct Spelling {
    /// What comes before the value, such as `--strength `.
    pub option: &'static str,
    /// The value that asks for a measured strength.
    pub auto: &'static str,
}

impl Noise<'_> {
    /// `unit` is the number that the user's data has where the measured picture has 1.
    pub fn describe(&self, unit: f64) -> String {
        let deviation = self.deviation() * unit;
        let rounded = format!("{deviation:.2e}").parse().unwrap_or(deviation);
        format!("the noise has a standard deviation of {rounded}")
    }

    /// Says what is wrong with `strength` and which strength suits, if it is a [misfit](Self::misfit).
    pub fn advise(&self, strength: f64, unit: f64, spelling: Spelling) -> Option<(Misfit, String)> {
        let (misfit, Spelling { option, auto }) = (self.misfit(strength)?, spelling);
        let best = self.strength();
        // A misfit is a rule of thumb, which must not overrule the measured strength.
        if (best / NEAR..best * NEAR).contains(&strength) {
            return None;
        }
        let fault = match misfit {
            Misfit::TooWeak => "does next to nothing",
            Misfit::TooStrong => "blurs samples that fill so little of their range",
        };
        let advice = match self.deviation() {
            0.0 => format!("the strength {strength} {fault}, and no noise was found"),
            _ => format!(
                "the strength {strength} {fault}; {}, which calls for `{option}{best}`, as `{option}{auto}` would choose",
                self.describe(unit)
            ),
        };
        Some((misfit, advice))
    }
}
