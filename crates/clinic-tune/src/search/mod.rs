//! Chooses the next candidate, by its expected improvement under a model of the times so far.

mod model;

use std::collections::HashSet;

use fastrand::Rng;

use self::model::{Model, Similarity};
use crate::{Point, Space};

/// How many candidates must have been timed before the model is used.
const FIRST_AT_RANDOM: usize = 8;
/// How many of the times the model learns from, since its cost is cubic.
const MOST_KNOWN: usize = 160;
/// The model scores every point of a space up to this size, and about as many of a larger one.
const MOST_JUDGED: usize = 1000;
/// In a larger space, the scored points include neighbours of this many of the fastest.
const LEADERS: usize = 6;

/// Several candidates may be in progress at once, and may finish in any order.
pub struct Search<'a> {
    space: &'a Space,
    random: Rng,
    is_guided: bool,
    taken: HashSet<Point>,
    pending: Vec<Point>,
    /// Each finished point with its rate: the inverse of its time, or 0 if it failed.
    rates: Vec<(Point, f64)>,
    similarity: Similarity,
    /// How many points had finished when `similarity` was last fitted.
    fitted_at: usize,
}

impl<'a> Search<'a> {
    pub fn guided(space: &'a Space, seed: u64) -> Self {
        Self { is_guided: true, ..Self::random(space, seed) }
    }

    /// Takes the candidates in a random order.
    pub fn random(space: &'a Space, seed: u64) -> Self {
        Self {
            space,
            random: Rng::with_seed(seed),
            is_guided: false,
            taken: HashSet::new(),
            pending: Vec::new(),
            rates: Vec::new(),
            similarity: Similarity::new(space.axes()),
            fitted_at: 0,
        }
    }

    /// A candidate that has not been proposed or recorded before, if any is left.
    pub fn propose(&mut self) -> Option<Point> {
        let has_run = self.rates.iter().filter(|(_, rate)| *rate > 0.0).count();
        let is_informed = self.is_guided && has_run >= FIRST_AT_RANDOM;
        let point = if is_informed { self.most_promising() } else { None };
        let point = point.or_else(|| self.any())?;
        self.taken.insert(point.clone());
        self.pending.push(point.clone());
        Some(point)
    }

    /// Takes note of a candidate's time, or that it failed. It need not have been proposed.
    pub fn record(&mut self, point: Point, seconds: Option<f64>) {
        self.pending.retain(|pending| *pending != point);
        self.taken.insert(point.clone());
        self.rates.push((point, seconds.map_or(0.0, |seconds| 1.0 / seconds.max(1e-9))));
    }

    fn any(&mut self) -> Option<Point> {
        let is_new = |point: &Point| !self.taken.contains(point);
        let drawn = self.space.draws(&mut self.random).find(is_new);
        drawn.or_else(|| self.space.points()?.iter().find(|point| is_new(point)).cloned())
    }

    fn most_promising(&mut self) -> Option<Point> {
        self.rates.sort_by(|a, b| b.1.total_cmp(&a.1));
        let known = self.known();
        if self.rates.len() > self.fitted_at + self.fitted_at / 8 {
            self.similarity.fit(&known);
            self.fitted_at = self.rates.len();
        }
        let contenders = self.contenders();
        let model = Model::new(&self.similarity, &known, &self.pending);
        let promise = |point| (model.expected_gain(&point, 1.0), point);
        contenders.into_iter().map(promise).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }

    /// The training set: the best points and an even sample of the rest, each with its rate
    /// relative to the best. Unlike times, rates compress the differences among slow points, which
    /// do not matter.
    fn known(&self) -> Vec<(Point, f64)> {
        let (best, rest) = self.rates.split_at(self.rates.len().min(MOST_KNOWN / 2));
        let spread = rest.iter().step_by(rest.len().div_ceil(MOST_KNOWN / 2).max(1));
        let slowest = self.rates.iter().rfind(|(_, rate)| *rate > 0.0).map_or(0.0, |last| last.1);
        let share = |(point, rate): &(Point, f64)| (point.clone(), rate.max(slowest) / best[0].1);
        best.iter().chain(spread).map(share).collect()
    }

    fn contenders(&mut self) -> Vec<Point> {
        let mut points = match self.space.points() {
            Some(points) if points.len() <= MOST_JUDGED => points.to_vec(),
            _ => {
                let mut points =
                    Vec::from_iter(self.space.draws(&mut self.random).take(MOST_JUDGED / 2));
                let neighbours =
                    (0..2 * MOST_JUDGED).filter_map(|turn| self.neighbour(turn % LEADERS));
                points.extend(neighbours);
                points.sort();
                points.dedup();
                points
            }
        };
        points.retain(|point| !self.taken.contains(point));
        points
    }

    /// Changes one to three values, since constraints often tie one to another.
    fn neighbour(&mut self, rank: usize) -> Option<Point> {
        let mut point = self.rates.get(rank)?.0.clone();
        for _ in 0..self.random.usize(1..=3) {
            let axis = self.random.usize(..point.len());
            let count = self.space.axes()[axis].values.len();
            let reach = if self.random.bool() { count } else { 2 };
            let near = point[axis].saturating_sub(reach)..count.min(point[axis] + reach + 1);
            point[axis] = self.random.usize(near);
        }
        self.space.contains(&point).then_some(point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::tests::grid;

    /// A valley whose floor runs across two axes, beside a region where nothing runs.
    fn seconds(point: &[usize]) -> Option<f64> {
        let [a, b, c] = [0, 1, 2].map(|axis| point[axis] as f64);
        (a < 8.0)
            .then(|| 1.0 + 0.1 * (a + b - 9.0).abs() + 0.05 * ((a - 6.0).abs() + (c - 2.0).abs()))
    }

    #[test]
    fn the_best_of_a_thousand_is_found_in_sixty() {
        let space = grid(3, 10, &[]).unwrap();
        for seed in 0..3 {
            let mut search = Search::guided(&space, seed);
            let mut times = (0..60).filter_map(|_| {
                let point = search.propose().unwrap();
                search.record(point.clone(), seconds(&point));
                seconds(&point)
            });
            assert!(times.any(|seconds| seconds == 1.0), "seed {seed}");
        }
    }

    #[test]
    fn each_candidate_is_proposed_once_even_if_all_fail_or_tie() {
        let space = grid(3, 4, &["A != B"]).unwrap();
        for time in [None, Some(0.0), Some(1.0)] {
            let (mut search, mut proposed) = (Search::guided(&space, 0), Vec::new());
            while let Some(point) = search.propose() {
                proposed.push(point);
                if let Some(earlier) = proposed.len().checked_sub(4) {
                    search.record(proposed[earlier].clone(), time);
                }
            }
            proposed.sort();
            assert_eq!(proposed, space.points().unwrap());
        }
    }
}
