//! `--strength`: measures it, or says when one does not suit the input.

use clinic_kernels::images::{Clip, Error, Misfit, Noise, Settings};

use super::decimal;
use super::job::Job;
use super::setup::warn;
use crate::commands::name;

/// At how many places the noise of a video or a stack is measured.
const PLACES: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strength {
    Auto,
    Given(f64),
}

impl Strength {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        if text.trim().eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        decimal(text)
            .map(Self::Given)
            .map_err(|_| "expected `auto` or a number, such as 1.2 or 1,2")
    }
}

/// As shares of the length. They avoid the ends, where video is often black.
pub(super) fn places() -> impl Iterator<Item = f64> {
    (0..PLACES).map(|place| (place as f64 + 0.5) / PLACES as f64)
}

/// The same as indices, each once.
pub(super) fn indices(count: usize) -> Vec<usize> {
    let mut indices = Vec::from_iter(places().map(|share| (share * count as f64) as usize));
    indices.dedup();
    indices
}

impl Job<'_> {
    /// The settings for input of which these are samples.
    pub(super) fn settle(&self, settings: Settings, clips: &[Clip]) -> Result<Settings, Error> {
        let (noise, input) = (Noise::measure(clips, &settings), name(self.input, "input"));
        if self.setup.strength == Some(Strength::Auto) {
            let noise = noise?;
            let strength = noise.strength();
            if noise.deviation() == 0.0 {
                warn(format_args!("{input}: no noise was found, so none is removed"));
            } else {
                self.setup.note(format_args!(
                    "{input}: {}, so the strength is {strength}",
                    describe(&noise)
                ));
            }
            return Ok(Settings { strength, ..settings });
        }
        // What cannot be measured can still be filtered.
        let (Ok(noise), given) = (noise, settings.strength) else { return Ok(settings) };
        let Some(misfit) = noise.misfit(given) else { return Ok(settings) };
        let fault = match misfit {
            Misfit::TooWeak => "does next to nothing",
            Misfit::TooStrong => "blurs samples that fill so little of their range",
        };
        let advice = match noise.deviation() {
            0.0 => format!("the strength {given} {fault}, and no noise was found"),
            _ => format!(
                "the strength {given} {fault}; {}, which calls for `--strength {}`, as `--strength auto` would choose",
                describe(&noise),
                noise.strength()
            ),
        };
        if misfit == Misfit::TooStrong && self.setup.strength.is_none() && self.replaces_input() {
            return Err(Error::Output(format!("it is the input, and {advice}")));
        }
        warn(format_args!("{input}: {advice}"));
        Ok(settings)
    }
}

fn describe(noise: &Noise) -> String {
    let rounded = format!("{:.2e}", noise.deviation()).parse().unwrap_or(noise.deviation());
    format!("the noise has a standard deviation of {rounded}")
}
