//! `--strength`: measures it, or says when one does not suit the input.

pub(super) use clinic_kernels::images::places::indices;
use clinic_kernels::images::{Channels, Clip, Error, Misfit, Noise, Settings, Spelling};

use super::decimal;
use super::job::Job;
use super::setup::warn;
use crate::commands::name;

const SPELLING: Spelling = Spelling { option: "--strength ", auto: "auto" };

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

impl Job<'_> {
    /// The settings for input of which these are samples. `unit` is the number that the input has
    /// where the clips have 1.
    pub(super) fn settle(
        &self,
        settings: Settings,
        clips: &[Clip],
        unit: f64,
    ) -> Result<Settings, Error> {
        let (noise, input) = (Noise::measure(clips, &settings), name(self.input, "input"));
        let input = match (self.setup.settings.map(|it| it.channels), settings.channels) {
            (Some(Channels::YAndUv), Channels::Y) => format!("{input}, luma"),
            (Some(Channels::YAndUv), Channels::Uv) => format!("{input}, chroma"),
            _ => input,
        };
        if self.setup.strength == Some(Strength::Auto) {
            let noise = noise?;
            let strength = noise.strength();
            if noise.deviation() == 0.0 {
                warn(format_args!("{input}: no noise was found, so none is removed"));
            } else {
                self.setup.note(format_args!(
                    "{input}: {}, so the strength is {strength}",
                    noise.describe(unit)
                ));
            }
            return Ok(Settings { strength, ..settings });
        }
        // What cannot be measured can still be filtered.
        let advice = noise.ok().and_then(|noise| noise.advise(settings.strength, unit, SPELLING));
        let Some((misfit, advice)) = advice else { return Ok(settings) };
        if misfit == Misfit::TooStrong && self.setup.strength.is_none() && self.replaces_input() {
            return Err(Error::Output(format!("it is the input, and {advice}")));
        }
        warn(format_args!("{input}: {advice}"));
        Ok(settings)
    }
}
