//! The parameters of non-local means.

use std::ops::Range;

use crate::images::{Color, Error, Format};

/// KNLMeansCL's parameters, whose names and defaults are given with each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// `d` = 1: the frames on each side that are searched.
    pub frame_radius: u8,
    /// `a` = 2: how far the search goes in x and y. At least 1.
    pub search_radius: u8,
    /// `s` = 4: how far a patch reaches from its pixel. At most 8.
    pub patch_radius: u8,
    /// `h` = 1.2. Above 0.
    pub strength: f64,
    /// `wmode` = 0.
    pub weighting: Weighting,
    /// `wref` = 1: a pixel's own weight, over that of its best neighbour.
    pub own_share: f64,
    /// `channels` = auto.
    pub channels: Channels,
    /// `rclip`: distances are measured on a second clip.
    pub is_guided: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            frame_radius: 1,
            search_radius: 2,
            patch_radius: 4,
            strength: 1.2,
            weighting: Weighting::Exponential,
            own_share: 1.0,
            channels: Channels::Auto,
            is_guided: false,
        }
    }
}

/// A neighbour's weight at the scaled distance x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weighting {
    /// exp(-x)
    Exponential,
    /// max(1 - x, 0)
    Linear,
    /// The square of that.
    Square,
    /// Its eighth power.
    Eighth,
}

impl Weighting {
    /// In the order of `wmode`.
    pub const ALL: [Self; 4] = [Self::Exponential, Self::Linear, Self::Square, Self::Eighth];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Channels {
    /// RGB for RGB input, else Y
    Auto,
    /// Luma, or gray
    Y,
    /// Chroma
    Uv,
    /// Luma and chroma with one distance; needs 4:4:4
    Yuv,
    /// Luma, and chroma with a distance of its own
    #[value(name = "y+uv")]
    YAndUv,
    /// Red, green and blue with one distance
    Rgb,
}

impl Settings {
    /// Checks what does not depend on the input.
    pub fn check(&self) -> Result<(), Error> {
        let Self { patch_radius, strength, own_share, .. } = self;
        let fault = if self.search_radius == 0 {
            "the search radius (a) must be at least 1".to_owned()
        } else if *patch_radius > 8 {
            format!("the patch radius (s) must be at most 8, not {patch_radius}")
        } else if !(strength.is_finite() && *strength > 0.0) {
            format!("the strength (h) must be a number above 0, not {strength}")
        } else if !(own_share.is_finite() && *own_share >= 0.0) {
            format!("the own weight (wref) must be a number from 0 up, not {own_share}")
        } else {
            return Ok(());
        };
        Err(Error::Settings(fault))
    }

    /// The planes to filter, in groups that share a distance.
    pub(in crate::images) fn groups(&self, format: &Format) -> Result<Vec<Range<usize>>, Error> {
        use Channels::{Auto, Rgb, Uv, Y, YAndUv, Yuv};
        let choices = match (self.channels, format.color) {
            (Auto | Rgb, Color::Rgb) | (Yuv, Color::Yuv([1, 1])) => {
                return Ok(Vec::from([0..3; 1]));
            }
            (Auto | Y, Color::Gray | Color::Yuv(_)) => return Ok(Vec::from([0..1; 1])),
            (Uv, Color::Yuv(_)) => return Ok(Vec::from([1..3; 1])),
            (YAndUv, Color::Yuv(_)) => return Ok(vec![0..1, 1..3]),
            (_, Color::Gray) => "y",
            (_, Color::Rgb) => "rgb",
            (_, Color::Yuv([1, 1])) => "y, uv, y+uv or yuv",
            (_, Color::Yuv(_)) => "y, uv or y+uv (yuv needs 4:4:4)",
        };
        Err(Error::Settings(format!("the input is {format}, so the channels must be {choices}")))
    }
}
