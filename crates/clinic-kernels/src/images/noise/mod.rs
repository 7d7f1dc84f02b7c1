//! Measures the noise in pictures, and chooses the denoiser's strength for it. No device is needed.

mod advice;
mod deviation;
pub mod places;
mod risk;

use std::ops::Range;

pub use self::advice::Spelling;
use self::deviation::Grain;
use super::{Clip, Depth, Error, Format, Settings, Weighting};

/// The noise in the planes that the denoiser would filter.
///
/// ```
/// use clinic_kernels::images::{Depth, Format, Noise, Picture, Settings};
///
/// let mut random = fastrand::Rng::with_seed(1);
/// let format = Format::gray(64, 64, Depth::EIGHT);
/// let picture = Picture::from_fn(format, |_, x, _| 2.0 * x as f64 + 35.0 * random.f64());
///
/// let noise = Noise::measure(&[(&picture).into()], &Settings::default())?;
/// assert!((9.0..11.0).contains(&noise.deviation()));
/// let settings = Settings { strength: noise.strength(), ..Settings::default() };
/// # Ok::<(), clinic_kernels::images::Error>(())
/// ```
pub struct Noise<'a> {
    clips: Vec<Clip<'a>>,
    settings: Settings,
    format: Format,
    groups: Vec<Group>,
}

/// Planes that share a distance, and the noise in each.
struct Group {
    planes: Range<usize>,
    grains: Vec<Grain>,
}

/// How a strength fails to suit the noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// Hardly any neighbour gets a weight.
    TooWeak,
    /// The samples fill a small part of their type's range, for which the strength is far too much.
    TooStrong,
}

impl<'a> Noise<'a> {
    /// Measures a picture, or some frames from all over a video. The strength in `settings` is ignored.
    pub fn measure(clips: &[Clip<'a>], settings: &Settings) -> Result<Self, Error> {
        let settings = Settings { strength: 1.0, ..*settings };
        settings.check()?;
        let format = common_format(clips)?;
        let pictures = Vec::from_iter(clips.iter().map(|clip| &clip.frames[clip.index]));
        let group = |planes: Range<usize>| {
            let grains = planes.clone().map(|plane| Grain::measure(&pictures, plane));
            Some(Group { grains: grains.collect::<Option<_>>()?, planes })
        };
        let groups = settings.groups(&format)?.into_iter().map(group).collect::<Option<_>>();
        let groups = groups.ok_or_else(|| {
            Error::Settings(format!(
                "{format} has no 8x8 finite samples in which to measure noise; give a strength"
            ))
        })?;
        Ok(Self { clips: clips.to_vec(), settings, format, groups })
    }

    /// How many frames on each side of a measured frame are read.
    pub fn reach(settings: &Settings) -> usize {
        /// More frames hardly move the best strength.
        const MOST_FRAMES: u8 = 2;
        settings.frame_radius.min(MOST_FRAMES).into()
    }

    /// The standard deviation, in the samples' own units.
    pub fn deviation(&self) -> f64 {
        let variance: f64 = self.grains().map(|grain| grain.deviation.powi(2)).sum();
        (variance / self.grains().count() as f64).sqrt()
    }

    /// The strength that is expected to leave the least error with these settings, to three digits.
    pub fn strength(&self) -> f64 {
        /// So small that only equal patches are averaged.
        const FOR_NO_NOISE: f64 = 1e-12;
        if self.deviation() == 0.0 {
            return FOR_NO_NOISE;
        }
        let strength = self.in_steps(risk::best_width(self));
        format!("{strength:.2e}").parse().unwrap_or(strength)
    }

    /// Takes far less time than [`Self::strength`].
    pub fn misfit(&self, strength: f64) -> Option<Misfit> {
        // Two patches of pure noise are at x = 2σ²/h², and this is where their weight is gone.
        let last_distance = match self.settings.weighting {
            Weighting::Exponential => -f64::from(f32::EPSILON).ln(),
            _ => 1.0,
        };
        let least = self.in_steps(self.deviation()) * (2.0 / last_distance).sqrt();
        let Format { depth, .. } = self.format;
        let is_narrow = depth != Depth::EIGHT
            && self.grains().all(|grain| grain.largest <= depth.white() / 4.0);
        if strength < 0.9 * least {
            Some(Misfit::TooWeak)
        } else {
            (is_narrow && strength > 3.0 * least).then_some(Misfit::TooStrong)
        }
    }

    fn grains(&self) -> impl Iterator<Item = &Grain> {
        self.groups.iter().flat_map(|group| &group.grains)
    }

    /// A strength counts in 8-bit steps, whatever the depth.
    fn in_steps(&self, amount: f64) -> f64 {
        amount * 255.0 / self.format.depth.white()
    }
}

fn common_format(clips: &[Clip]) -> Result<Format, Error> {
    let is_whole = |clip: &Clip| {
        clip.index < clip.frames.len() && clip.guides.is_none_or(|it| it.len() == clip.frames.len())
    };
    if clips.is_empty() || !clips.iter().all(is_whole) {
        return Err(Error::input("there is no frame in which to measure noise"));
    }
    let format = clips[0].frames[0].format;
    if let Some(other) = clips.iter().flat_map(|it| it.frames).find(|it| it.format != format) {
        return Err(Error::Input(format!("its frames are both {format} and {}", other.format)));
    }
    let mut guides = clips.iter().filter_map(|clip| clip.guides).flatten();
    match guides.find(|guide| Format { has_alpha: format.has_alpha, ..guide.format } != format) {
        Some(guide) => {
            Err(Error::Guide(format!("it is {}, but the input is {format}", guide.format)))
        }
        None => Ok(format),
    }
}

/// Up to `count` places in an area, spread evenly and with no period that a pattern could share.
fn scatter([width, height]: [usize; 2], count: usize) -> impl Iterator<Item = [isize; 2]> {
    let (area, mut random) = (width * height, fastrand::Rng::with_seed(0));
    let count = count.min(area);
    (0..count).map(move |nth| {
        let index = random.usize(nth * area / count..(nth + 1) * area / count);
        [index % width, index / width].map(|at| at as isize)
    })
}

/// The value that this share of `values` lies below. There must be some.
fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    let index = (values.len() as f64 * share) as usize;
    *values.select_nth_unstable_by(index, f64::total_cmp).1
}
