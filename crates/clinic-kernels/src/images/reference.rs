//! The filters' definitions, one sample at a time and in double precision. They are slow, and share
//! no arithmetic with the kernels. Results are neither rounded nor saturated.

use super::{Clip, Color, Error, Picture, Settings, Weighting};

/// The Sobel magnitude at x and y.
pub fn edges(picture: &Picture, [x, y]: [isize; 2]) -> f64 {
    let shares: &[f64] =
        if picture.format.color == Color::Rgb { &[0.299, 0.587, 0.114] } else { &[1.0] };
    let luma = |x, y| {
        (0..).zip(shares).map(|(plane, share)| share * picture.plane(plane)(x, y)).sum::<f64>()
    };
    let (mut gx, mut gy) = (0.0, 0.0);
    for (along, weight) in [(-1, 1.0), (0, 2.0), (1, 1.0)] {
        gx += weight * (luma(x + 1, y + along) - luma(x - 1, y + along));
        gy += weight * (luma(x + along, y + 1) - luma(x + along, y - 1));
    }
    f64::hypot(gx, gy)
}

/// The denoised sample at x and y of a plane.
pub fn denoise(
    clip: Clip,
    settings: &Settings,
    plane: usize,
    [x, y]: [isize; 2],
) -> Result<f64, Error> {
    let own = &clip.frames[clip.index];
    let own_value = own.plane(plane)(x, y);
    let groups = settings.groups(&own.format)?;
    let Some(planes) = groups.into_iter().find(|planes| planes.contains(&plane)) else {
        return Ok(own_value);
    };
    let guide = |frame: usize| -> Vec<_> {
        planes.clone().map(|plane| clip.guides.unwrap_or(clip.frames)[frame].plane(plane)).collect()
    };
    let (white, own_guide) = (own.format.depth.white(), guide(clip.index));
    let patch = square(settings.patch_radius).count() as f64;

    let mut neighbours = Vec::new();
    let is_near = |frame: &usize| frame.abs_diff(clip.index) <= settings.frame_radius.into();
    for frame in (0..clip.frames.len()).filter(is_near) {
        let (other_guide, values) = (guide(frame), clip.frames[frame].plane(plane));
        for (dx, dy) in square(settings.search_radius) {
            let at = |(i, j)| {
                let mut pairs = [(0.0, 0.0); 3];
                for (pair, (own, other)) in pairs.iter_mut().zip(own_guide.iter().zip(&other_guide))
                {
                    *pair = (own(x + i, y + j) / white, other(x + i + dx, y + j + dy) / white);
                }
                distance(own.format.color, planes.len(), pairs)
            };
            let sum: f64 = square(settings.patch_radius).map(at).sum();
            if (dx, dy, frame) != (0, 0, clip.index) {
                let scaled = sum * 255.0 * 255.0 / (3.0 * settings.strength.powi(2) * patch);
                neighbours.push((scaled, values(x + dx, y + dy)));
            }
        }
    }
    Ok(weighted_mean(settings, own_value, &neighbours))
}

fn square(radius: u8) -> impl Iterator<Item = (isize, isize)> {
    let side = move || -isize::from(radius)..=radius.into();
    side().flat_map(move |y| side().map(move |x| (x, y)))
}

fn distance(color: Color, channels: usize, pairs: [(f64, f64); 3]) -> f64 {
    let [first, second, third] = pairs.map(|(a, b)| (a - b) * (a - b));
    let red = ((pairs[0].0 + pairs[0].1) / 6.0).clamp(0.0, 1.0 / 3.0);
    match (color, channels) {
        (Color::Rgb, _) => (2.0 / 3.0 + red) * first + 4.0 / 3.0 * second + (1.0 - red) * third,
        (_, 1) => 3.0 * first,
        (_, 2) => 1.5 * (first + second),
        _ => first + second + third,
    }
}

/// Each neighbour is its scaled distance and its value.
fn weighted_mean(settings: &Settings, own: f64, neighbours: &[(f64, f64)]) -> f64 {
    let least = neighbours.iter().map(|&(x, _)| x).fold(f64::INFINITY, f64::min);
    let weigh = |x: f64| match settings.weighting {
        // With no own weight only the ratios count, and even doubles would underflow.
        Weighting::Exponential if settings.own_share == 0.0 => (least - x).exp(),
        Weighting::Exponential => (-x).exp(),
        Weighting::Linear => (1.0 - x).max(0.0),
        Weighting::Square => (1.0 - x).max(0.0).powi(2),
        Weighting::Eighth => (1.0 - x).max(0.0).powi(8),
    };
    let own_weight = settings.own_share * weigh(least).max(f32::EPSILON.into());
    let total = own_weight + neighbours.iter().map(|&(x, _)| weigh(x)).sum::<f64>();
    let sum = own_weight * own + neighbours.iter().map(|&(x, value)| weigh(x) * value).sum::<f64>();
    if total > 0.0 { sum / total } else { own }
}
