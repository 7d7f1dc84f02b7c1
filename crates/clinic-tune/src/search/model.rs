//! A Gaussian process that predicts a candidate's rate from those of other candidates.

use crate::{Axis, Point};

/// The measures of distance between two values of an axis: whether they are unequal, the difference
/// of their ranks, and whether only one is a power of 2.
const MEASURES: usize = 3;
const USUAL_WEIGHTS: [f64; MEASURES] = [0.1, 0.5, 0.05];
/// The prior variance of the noise, as a share of the values' variance.
const USUAL_NOISE: f64 = 0.003;
/// The factors by which a fit tries to change each weight, as logarithms.
const MOVES: [f64; 2] = [1.0, -1.0];

/// The covariance function of the process: a product of one factor for each axis.
#[derive(Clone)]
pub(super) struct Similarity {
    /// For each axis, the positions of its values. Values that are not integers have no order, and
    /// share one position.
    places: Vec<Vec<Place>>,
    /// For each axis the weight of each measure of distance, and then the noise. Each is the
    /// logarithm of a factor on its usual value.
    weights: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// From 0 to 1.
    rank: f64,
    is_power_of_two: bool,
}

impl Similarity {
    pub(super) fn new(axes: &[Axis]) -> Self {
        let places = |axis: &Axis| match &axis.integers {
            None => vec![Place::default(); axis.values.len()],
            Some(integers) => {
                let last = (integers.len() - 1).max(1) as f64;
                let place = |(rank, integer): (usize, &i128)| Place {
                    rank: rank as f64 / last,
                    is_power_of_two: integer.unsigned_abs().is_power_of_two(),
                };
                integers.iter().enumerate().map(place).collect()
            }
        };
        Self {
            places: axes.iter().map(places).collect(),
            weights: vec![0.0; MEASURES * axes.len() + 1],
        }
    }

    /// One pass of coordinate ascent on the log-likelihood, with a normal prior on the weights.
    pub(super) fn fit(&mut self, known: &[(Point, f64)]) {
        let merit = |similarity: &Self| {
            let surprise: f64 = similarity.weights.iter().map(|weight| weight * weight).sum();
            Model::new(similarity, known, &[]).log_likelihood - surprise / 2.0
        };
        let mut best = merit(self);
        for index in 0..self.weights.len() {
            for step in MOVES {
                self.weights[index] += step;
                let moved = merit(self);
                if moved > best {
                    best = moved;
                    break;
                }
                self.weights[index] -= step;
            }
        }
    }
}

pub(super) struct Model<'a> {
    places: &'a [Vec<Place>],
    weights: Vec<[f64; MEASURES]>,
    /// The measured points, and then the pending ones.
    points: Vec<&'a Point>,
    /// The Cholesky factor of their similarities, by rows.
    factor: Vec<Vec<f64>>,
    /// The values less their mean, divided by the factor.
    residuals: Vec<f64>,
    mean: f64,
    variance: f64,
    log_likelihood: f64,
}

impl<'a> Model<'a> {
    /// `pending` points are assumed to give their predicted values, which lowers the variance near
    /// them, so that parallel proposals spread out.
    pub(super) fn new(
        similarity: &'a Similarity,
        known: &'a [(Point, f64)],
        pending: &'a [Point],
    ) -> Self {
        let (by_axis, noise) = similarity.weights.as_chunks::<MEASURES>();
        let weights = |logs: &[f64; MEASURES]| {
            std::array::from_fn(|measure| USUAL_WEIGHTS[measure] * logs[measure].exp())
        };
        let count = known.len() as f64;
        let mut model = Self {
            places: &similarity.places,
            weights: by_axis.iter().map(weights).collect(),
            points: Vec::new(),
            factor: Vec::new(),
            residuals: Vec::new(),
            mean: known.iter().map(|(_, value)| value).sum::<f64>() / count,
            variance: 0.0,
            log_likelihood: 0.0,
        };
        let noise = USUAL_NOISE * noise[0].exp();
        for (point, value) in known {
            let (expected, deviation) = model.add(point, noise);
            model.residuals.push((value - expected) / deviation);
            model.log_likelihood -= deviation.ln();
        }
        model.variance = (dot(&model.residuals, &model.residuals) / count).max(1e-12);
        model.log_likelihood -= count / 2.0 * model.variance.ln();
        for point in pending {
            model.add(point, noise);
        }
        model
    }

    /// Returns the predicted value at the point, and its standard deviation relative to the
    /// model's.
    fn add(&mut self, point: &'a Point, noise: f64) -> (f64, f64) {
        let mut row = self.row(point);
        let expected = self.mean + dot(&row, &self.residuals);
        let deviation = ((1.0 - dot(&row, &row)).max(0.0) + noise).sqrt();
        row.push(deviation);
        self.factor.push(row);
        self.points.push(point);
        (expected, deviation)
    }

    /// The expected improvement of `point` over `best`.
    pub(super) fn expected_gain(&self, point: &Point, best: f64) -> f64 {
        let row = self.row(point);
        let lead = self.mean + dot(&row, &self.residuals) - best;
        let deviation = (self.variance * (1.0 - dot(&row, &row)).max(1e-9)).sqrt();
        // The formula is that for a logistic distribution, whose tails fit times better than a
        // normal one's.
        let scale = 0.55 * deviation;
        lead.max(0.0) + scale * (-(lead / scale).abs()).exp().ln_1p()
    }

    /// The similarities of `point` to those of the model, divided by the factor.
    fn row(&self, point: &Point) -> Vec<f64> {
        let mut row = Vec::with_capacity(self.points.len() + 1);
        for (other, above) in self.points.iter().zip(&self.factor) {
            row.push((self.similarity(point, other) - dot(above, &row)) / above[row.len()]);
        }
        row
    }

    fn similarity(&self, a: &Point, b: &Point) -> f64 {
        let mut distance = 0.0;
        for axis in (0..a.len()).filter(|&axis| a[axis] != b[axis]) {
            let (a, b) = (self.places[axis][a[axis]], self.places[axis][b[axis]]);
            let [unequal, rank, power] = self.weights[axis];
            distance += unequal
                + rank * (a.rank - b.rank).powi(2)
                + power * f64::from(a.is_power_of_two != b.is_power_of_two);
        }
        (-distance).exp()
    }
}

/// Stops at the end of the shorter slice. Four independent sums hide the latency of addition.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
