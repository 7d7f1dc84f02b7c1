//! Chooses the strength by Stein's unbiased risk estimate (SURE). With Gaussian noise of variance σ²,
//! a filter f has the expected squared error (f(y) − y)² + 2σ² ∂f/∂y − σ², which needs no clean
//! picture. That is summed over some thousand pixels, whose distances serve for every strength.
//!
//! A *width* is a strength in the samples' own units.

use std::array;

use super::{Group, Noise, quantile, scatter};
use crate::images::{Clip, Color, Picture, Settings, Weighting};

/// The widths that are tried go from a quarter of the deviation to eight times it.
const RUNGS: usize = 31;
const RUNGS_IN_OCTAVE: f64 = 6.0;
/// The pairs of a pixel and a neighbour that are compared, and the fewest pixels.
const PAIRS: usize = 400_000;
const FEWEST_PIXELS: usize = 3000;
/// A wider search hardly moves the best strength.
const LONGEST_SEARCH: u8 = 7;
/// The share by which the chosen risk may exceed the least: 0.05 dB.
const SLACK: f64 = 0.012;
/// Samples that lie apart differ more than those that the filter compares, so they call for too little.
const COARSE_GRAIN: f64 = 1.3;
/// The step for the derivative, in deviations.
const NUDGE: f64 = 0.02;

pub(super) fn best_width(noise: &Noise) -> f64 {
    let deviation = noise.deviation();
    let widths: [f64; RUNGS] =
        array::from_fn(|rung| deviation / 4.0 * (rung as f64 / RUNGS_IN_OCTAVE).exp2());
    let mut risks = [0.0; RUNGS];
    for group in &noise.groups {
        let size = noise.format.plane_size(group.planes.start);
        for &clip in &noise.clips {
            let model = Model::new(clip, group, &noise.settings);
            let count = (PAIRS / model.neighbours()).max(FEWEST_PIXELS).div_ceil(noise.clips.len());
            let weight = (size[0] * size[1] * group.planes.len()) as f64
                / count.min(size[0] * size[1]) as f64;
            for site in model.sites(scatter(size, count)) {
                for (risk, &width) in risks.iter_mut().zip(&widths) {
                    *risk += weight * site.risk(width, &noise.settings);
                }
            }
        }
    }
    // Texture can pass for noise, so of widths that are about as good the least is the safest.
    let least = risks.into_iter().fold(f64::INFINITY, f64::min);
    let slack = SLACK * least.max(0.0);
    let best = widths[risks.iter().position(|&risk| risk <= least + slack).unwrap_or(0)];
    if noise.grains().any(|grain| grain.spacing > 1) { best * COARSE_GRAIN } else { best }
}

/// The filter on one frame, with samples so far apart that their noise is independent.
struct Model<'a> {
    frames: &'a [Picture],
    guides: Option<&'a [Picture]>,
    own: usize,
    group: &'a Group,
    search: isize,
    patch: isize,
    spacing: isize,
}

/// One sample and its neighbours.
struct Site {
    deviation: f64,
    /// Their values, less the sample's.
    pulls: Vec<f64>,
    /// Their patches' mean squared differences, as they are and after the sample is nudged.
    distances: [Vec<f64>; 2],
    /// The share of the patch that is clipped.
    clipped: f64,
}

impl<'a> Model<'a> {
    fn new(clip: Clip<'a>, group: &'a Group, settings: &Settings) -> Self {
        let reach = Noise::reach(settings);
        let window =
            clip.index.saturating_sub(reach)..clip.frames.len().min(clip.index + reach + 1);
        Self {
            own: clip.index - window.start,
            guides: clip.guides.map(|guides| &guides[window.clone()]),
            frames: &clip.frames[window],
            group,
            search: settings.search_radius.min(LONGEST_SEARCH).into(),
            patch: settings.patch_radius.into(),
            spacing: group.grains.iter().map(|grain| grain.spacing as isize).max().unwrap_or(1),
        }
    }

    fn neighbours(&self) -> usize {
        self.frames.len() * square(self.search).count() - 1
    }

    /// Without those in which much of the noise has been clipped away.
    fn sites(&self, places: impl Iterator<Item = [isize; 2]>) -> Vec<Site> {
        let channels = (0..self.group.planes.len()).cycle();
        let mut sites =
            Vec::from_iter(places.zip(channels).filter_map(|(at, nth)| self.site(at, nth)));
        if !sites.is_empty() {
            let most_clipped = quantile(sites.iter().map(|site| site.clipped), 0.5).max(0.15);
            sites.retain(|site| site.clipped <= most_clipped);
        }
        sites
    }

    /// The samples within `radius`, row by row.
    fn around(
        &self,
        picture: &Picture,
        plane: usize,
        [x, y]: [isize; 2],
        radius: isize,
    ) -> Vec<f64> {
        let sample = picture.plane(plane);
        square(radius).map(|[i, j]| sample(x + i * self.spacing, y + j * self.spacing)).collect()
    }

    /// `None` where there is no noise, or a sample that is not finite.
    fn site(&self, place: [isize; 2], channel: usize) -> Option<Site> {
        let (grain, plane) = (self.group.grains[channel], self.group.planes.start + channel);
        let near = self.around(&self.frames[self.own], plane, place, self.patch.max(2));
        let value = near[near.len() / 2];
        if near.iter().all(|&other| other == value) {
            return None;
        }
        let clipped = near.iter().filter(|it| grain.limits.contains(it)).count() as f64;
        let mut site = Site {
            deviation: grain.deviation,
            pulls: Vec::new(),
            distances: Default::default(),
            clipped: clipped / near.len() as f64,
        };

        let reach = self.search + self.patch;
        let index = |[x, y]: [isize; 2]| ((y + reach) * (2 * reach + 1) + x + reach) as usize;
        let surroundings = |frame: usize| {
            let guide = &self.guides.unwrap_or(self.frames)[frame];
            Vec::from_iter(self.group.planes.clone().map(|it| self.around(guide, it, place, reach)))
        };
        let (own, side) = (surroundings(self.own), 2 * self.patch as usize + 1);
        let shares = self.shares(own[0][index([0, 0])]).map(|it| it / (side * side) as f64);
        // A guide does not move with the sample.
        let nudge = if self.guides.is_some() { 0.0 } else { NUDGE * grain.deviation };
        let growth = |from: f64| shares[channel] * nudge * (nudge + 2.0 * (value - from));

        for frame in 0..self.frames.len() {
            let (other, is_own) = (surroundings(frame), frame == self.own);
            let values = self.around(&self.frames[frame], plane, place, self.search);
            for ([x, y], neighbour) in square(self.search).zip(values) {
                if is_own && [x, y] == [0, 0] {
                    continue;
                }
                let mut distance = 0.0;
                for ((own, other), share) in own.iter().zip(&other).zip(shares) {
                    for row in -self.patch..=self.patch {
                        let ours = &own[index([-self.patch, row])..][..side];
                        let theirs = &other[index([x - self.patch, y + row])..][..side];
                        let squares = ours.iter().zip(theirs).map(|(a, b)| (a - b) * (a - b));
                        distance += share * squares.sum::<f64>();
                    }
                }
                // The sample is the middle of its own patch, and may be part of the neighbour's.
                let mut nudged = distance + growth(neighbour);
                if is_own && x.abs().max(y.abs()) <= self.patch {
                    nudged += growth(own[channel][index([-x, -y])]);
                }
                if !nudged.is_finite() {
                    return None;
                }
                site.pulls.push(neighbour - value);
                site.distances[0].push(distance);
                site.distances[1].push(nudged);
            }
        }
        Some(site)
    }

    /// Of each plane in a distance.
    fn shares(&self, red: f64) -> [f64; 3] {
        let format = self.frames[0].format;
        if format.color != Color::Rgb {
            return [1.0 / self.group.planes.len() as f64; 3];
        }
        let red = (red / format.depth.white()).clamp(0.0, 1.0) / 3.0;
        [2.0 / 3.0 + red, 4.0 / 3.0, 1.0 - red].map(|share| share / 3.0)
    }
}

impl Site {
    fn risk(&self, width: f64, settings: &Settings) -> f64 {
        let nudge = NUDGE * self.deviation;
        let change = self.mean(&self.distances[0], 0.0, width, settings);
        let nudged = self.mean(&self.distances[1], nudge, width, settings);
        change * change + self.deviation.powi(2) * (2.0 * (nudged - change) / nudge - 1.0)
    }

    /// The filter's result, if the sample is moved by `own`. Both count from its value.
    fn mean(&self, distances: &[f64], own: f64, width: f64, settings: &Settings) -> f64 {
        let is_relative = settings.weighting == Weighting::Exponential && settings.own_share == 0.0;
        let origin =
            if is_relative { distances.iter().copied().fold(f64::MAX, f64::min) } else { 0.0 };
        let (mut sum, mut total, mut best) = (0.0, 0.0, f64::from(f32::EPSILON));
        for (distance, pull) in distances.iter().zip(&self.pulls) {
            let x = (distance - origin) / (width * width);
            let weight = match settings.weighting {
                Weighting::Exponential => (-x).exp(),
                Weighting::Linear => (1.0 - x).max(0.0),
                Weighting::Square => (1.0 - x).max(0.0).powi(2),
                Weighting::Eighth => (1.0 - x).max(0.0).powi(8),
            };
            (sum, total, best) = (sum + weight * pull, total + weight, best.max(weight));
        }
        let own_weight = settings.own_share * best;
        if total + own_weight > 0.0 { (sum + own_weight * own) / (total + own_weight) } else { own }
    }
}

fn square(radius: isize) -> impl Iterator<Item = [isize; 2]> {
    (-radius..=radius).flat_map(move |y| (-radius..=radius).map(move |x| [x, y]))
}
