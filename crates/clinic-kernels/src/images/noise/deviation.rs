//! The standard deviation of a plane's noise, by the method of Ponomarenko and others: of many 8x8
//! blocks, take those with the least energy at low frequencies of the DCT, and measure at the high
//! ones. White noise is independent in the two, so the choice does not bias the measure.

use std::array;
use std::f64::consts::PI;
use std::ops::Range;
use std::sync::LazyLock;

use super::{quantile, scatter};
use crate::images::Picture;

const SIDE: usize = 8;
/// The highest frequencies begin where the two add up to this.
const HIGHEST: usize = 11;
const BLOCKS: usize = 8192;
/// The share of the blocks in which noise is measured, and their least number.
const FLATTEST: f64 = 0.1;
const FEWEST: usize = 16;

type Square = [[f64; SIDE]; SIDE];
/// The squares of a block's coefficients, and the block.
type Transformed<'a> = (Square, &'a Square);

/// The noise of one plane.
#[derive(Clone, Copy)]
pub(super) struct Grain {
    pub(super) deviation: f64,
    /// Samples this far apart have independent noise.
    pub(super) spacing: usize,
    /// The least and the greatest sample, at which noise may have been clipped.
    pub(super) limits: [f64; 2],
    /// The greatest magnitude of a sample.
    pub(super) largest: f64,
}

struct Spectrum {
    deviation: f64,
    /// The same at only the highest frequencies, where texture is weakest.
    floor: f64,
    /// The variance at middle frequencies over that at the highest, which is 1 for white noise.
    tilt: f64,
}

impl Grain {
    /// The median over the pictures, so that a fade or a title, which has less noise, does not
    /// decide. `None` if the plane has no block of finite samples.
    pub(super) fn measure(pictures: &[&Picture], plane: usize) -> Option<Self> {
        let count = BLOCKS.div_ceil(pictures.len());
        let mut grains =
            Vec::from_iter(pictures.iter().filter_map(|it| Self::of(it, plane, count)));
        let samples = || grains.iter().flat_map(|grain| grain.limits);
        let limits = [samples().reduce(f64::min)?, samples().reduce(f64::max)?];
        // A blank picture says nothing of the others.
        let is_blank = |grain: &Self| grain.limits[0] == grain.limits[1];
        if !grains.iter().all(is_blank) {
            grains.retain(|grain| !is_blank(grain));
        }
        grains.sort_by(|a, b| a.deviation.total_cmp(&b.deviation));
        Some(Self { limits, largest: limits[1].max(-limits[0]), ..grains[grains.len() / 2] })
    }

    /// Measures in `count` blocks of one picture.
    fn of(picture: &Picture, plane: usize, count: usize) -> Option<Self> {
        let adjacent = blocks(picture, plane, 1, count);
        let samples = || adjacent.as_flattened().as_flattened().iter().copied();
        let limits = [samples().reduce(f64::min)?, samples().reduce(f64::max)?];
        let finest = Spectrum::of(adjacent, limits);
        let at = |spacing| Spectrum::of(blocks(picture, plane, spacing, count), limits).deviation;

        // Compression and demosaicing smooth noise, so its measure grows with the spacing, and
        // then levels off. That of texture keeps growing.
        let coarser = |(spacing, wider, level): (usize, usize, f64)| {
            let deviation = Some(at(spacing)).filter(|&it| it > 1.4 * finest.floor)?;
            (deviation / level..deviation * level)
                .contains(&at(wider))
                .then_some((deviation, spacing))
        };
        let coarse =
            (finest.tilt > 1.25).then(|| [(2, 3, 1.22), (3, 5, 1.1)].into_iter().find_map(coarser));
        let (deviation, spacing) = coarse.flatten().unwrap_or((finest.floor, 1));
        Some(Self { deviation, spacing, limits, largest: limits[1].max(-limits[0]) })
    }
}

fn blocks(picture: &Picture, plane: usize, spacing: usize, count: usize) -> Vec<Square> {
    let room = picture.format.plane_size(plane).map(|it| it.saturating_sub((SIDE - 1) * spacing));
    let (sample, step) = (picture.plane(plane), |count: usize| (count * spacing) as isize);
    let blocks = scatter(room, count).map(|[x, y]| -> Square {
        array::from_fn(|row| array::from_fn(|column| sample(x + step(column), y + step(row))))
    });
    blocks.filter(|block| block.as_flattened().iter().all(|sample| sample.is_finite())).collect()
}

impl Spectrum {
    const SILENT: Self = Self { deviation: 0.0, floor: 0.0, tilt: 1.0 };

    fn of(mut blocks: Vec<Square>, limits: [f64; 2]) -> Self {
        // Bars and masks say nothing of the rest.
        blocks.retain(|block| block.as_flattened().iter().any(|&sample| sample != block[0][0]));
        if blocks.is_empty() {
            return Self::SILENT;
        }
        let clipped = |block: &Square| {
            block.as_flattened().iter().filter(|sample| limits.contains(sample)).count() as f64
        };
        let most_clipped = quantile(blocks.iter().map(clipped), 0.5).max(1.0);
        blocks.retain(|block| clipped(block) <= most_clipped);

        let spectra = Vec::from_iter(blocks.iter().map(|block| (powers(block), block)));
        let [broad, narrow] = [SIDE, HIGHEST].map(|border| flattest(&spectra, border));
        // Drawings and text have edges in even their flattest blocks, and between them equal samples.
        if quantile(broad.iter().map(|(_, block)| share_of_repeats(block)), 0.5) > 0.6 {
            return Self::SILENT;
        }
        let deviation = variance(&broad, SIDE..2 * SIDE).sqrt();
        Self {
            deviation,
            floor: variance(&narrow, HIGHEST..2 * SIDE).sqrt().min(deviation),
            tilt: variance(&broad, SIDE..SIDE + 2) / variance(&broad, HIGHEST + 1..2 * SIDE),
        }
    }
}

/// Those with the least energy below this frequency.
fn flattest<'a>(all: &'a [Transformed<'a>], border: usize) -> Vec<&'a Transformed<'a>> {
    let low = Vec::from_iter(band(1..border));
    let mut ranked = Vec::from_iter(
        all.iter().map(|it| (low.iter().map(|&[u, v]| it.0[u][v]).sum::<f64>(), it)),
    );
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked
        .into_iter()
        .take(FEWEST.max((all.len() as f64 * FLATTEST) as usize))
        .map(|it| it.1)
        .collect()
}

/// The median over these frequencies, which a pattern at one of them does not move.
fn variance(blocks: &[&Transformed], frequencies: Range<usize>) -> f64 {
    let total = |[u, v]: [usize; 2]| blocks.iter().map(|(powers, _)| powers[u][v]).sum();
    quantile(band(frequencies).map(total), 0.5) / blocks.len() as f64
}

/// The coefficients whose two frequencies add up to one of these.
fn band(frequencies: Range<usize>) -> impl Iterator<Item = [usize; 2]> {
    let all = (0..SIDE * SIDE).map(|index| [index / SIDE, index % SIDE]);
    all.filter(move |[u, v]| frequencies.contains(&(u + v)))
}

fn share_of_repeats(block: &Square) -> f64 {
    let pairs = block.iter().flat_map(|row| row.windows(2));
    pairs.filter(|pair| pair[0] == pair[1]).count() as f64 / (SIDE * (SIDE - 1)) as f64
}

/// The squares of the orthonormal DCT's coefficients.
fn powers(block: &Square) -> Square {
    static BASIS: LazyLock<Square> = LazyLock::new(|| {
        let side = SIDE as f64;
        array::from_fn(|frequency| {
            let norm = (if frequency == 0 { 1.0 } else { 2.0 } / side).sqrt();
            array::from_fn(|at| norm * (PI * frequency as f64 * (at as f64 + 0.5) / side).cos())
        })
    });
    // Transforms the rows, and makes them columns.
    let pass = |rows: &Square| -> Square {
        BASIS.map(|wave| rows.map(|row| (0..SIDE).map(|at| wave[at] * row[at]).sum()))
    };
    pass(&pass(block)).map(|row| row.map(|coefficient| coefficient * coefficient))
}
