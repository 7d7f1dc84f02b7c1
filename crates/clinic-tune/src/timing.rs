//! Which of several versions is faster, on a machine that may be busy with other work.
//!
//! Each round runs all versions in a random order. So if two are equal, each is as likely as the
//! other to win a round, whatever the load does, and the median of the rounds' ratios has an
//! interval that assumes nothing about the noise.

use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;

/// The confidence level of a ratio's interval.
pub(crate) const CONFIDENCE: f64 = 0.99;
/// Code placement alone can make two builds of one source differ by this share of their time, or by
/// this many seconds.
const LEAST_SHARE: f64 = 0.01;
const LEAST_SECONDS: f64 = 0.2e-6;
/// The fewest rounds that give an interval at this confidence.
const FEWEST_ROUNDS: usize = 8;
/// The round after which convergence is first tested. The gaps then double, since frequent tests
/// would lower the real confidence.
const FIRST_LOOK: usize = 24;

/// One version's time beside the baseline's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Timing {
    pub baseline_seconds: f64,
    pub seconds: f64,
    /// Its time over the baseline's, so less is faster.
    pub ratio: f64,
    pub interval: [f64; 2],
    pub rounds: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Speed {
    Faster,
    Slower,
    Noise,
}

impl Timing {
    fn of(rounds: &[Vec<f64>], baseline: usize, version: usize) -> Self {
        let sorted = |value: &dyn Fn(&[f64]) -> f64| {
            let mut values: Vec<_> = rounds.iter().map(|round| value(round)).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let median =
            |values: &[f64]| (values[(values.len() - 1) / 2] * values[values.len() / 2]).sqrt();
        let ratios = sorted(&|round| round[version] / round[baseline]);
        let outside = outside_of_interval(ratios.len());
        Self {
            baseline_seconds: median(&sorted(&|round| round[baseline])),
            seconds: median(&sorted(&|round| round[version])),
            ratio: median(&ratios),
            interval: [ratios[outside], ratios[ratios.len() - 1 - outside]],
            rounds: rounds.len(),
        }
    }

    pub fn speed(&self) -> Speed {
        match self.interval {
            _ if self.ratio.ln().abs() < self.least_difference().ln_1p() => Speed::Noise,
            [_, high] if high < 1.0 => Speed::Faster,
            [low, _] if low > 1.0 => Speed::Slower,
            _ => Speed::Noise,
        }
    }

    /// The share of the time under which a difference does not count.
    fn least_difference(&self) -> f64 {
        LEAST_SHARE.max(LEAST_SECONDS / self.baseline_seconds.max(self.seconds))
    }

    /// Whether the interval is so narrow that more rounds would add little.
    pub fn is_settled(&self) -> bool {
        let [low, high] = self.interval.map(f64::ln);
        let is_narrow = high - low <= (LEAST_SHARE / 2.0).max(self.ratio.ln().abs() / 5.0);
        is_narrow || low.abs().max(high.abs()) < self.least_difference()
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Self { ratio, interval: [low, high], rounds, .. }, level) = (self, 100.0 * CONFIDENCE);
        write!(
            formatter,
            "a ratio of {ratio:.3} ({level:.0}% interval {low:.3} to {high:.3}, {rounds} rounds)"
        )
    }
}

/// How many of `count` sorted values lie beyond each end of their median's interval.
fn outside_of_interval(count: usize) -> usize {
    // The binomial distribution, in logarithms since its tails underflow.
    let (mut log_chance, mut tail) = (-(count as f64) * 2_f64.ln(), 0.0);
    let is_in_tail = |&below: &usize| {
        tail += log_chance.exp();
        log_chance += ((count - below) as f64 / (below + 1) as f64).ln();
        tail <= (1.0 - CONFIDENCE) / 2.0
    };
    (0..count).take_while(is_in_tail).count().saturating_sub(1)
}

/// Times each of the `versions` beside version 0, until each pair is settled or `limit` has passed.
pub(crate) fn race<E>(
    versions: usize,
    limit: Duration,
    random: &mut fastrand::Rng,
    mut run: impl FnMut(usize) -> Result<Duration, E>,
) -> Result<Vec<Timing>, E> {
    let (start, mut next_look) = (Instant::now(), FIRST_LOOK);
    let (mut rounds, mut order) = (Vec::new(), Vec::from_iter(0..versions));
    loop {
        random.shuffle(&mut order);
        // Forwards and then backwards, so that drift favours no version. The lesser time counts,
        // since interference only adds time.
        let mut round = vec![f64::INFINITY; versions];
        for &version in order.iter().chain(order.iter().rev()) {
            round[version] = round[version].min(run(version)?.as_secs_f64().max(1e-9));
        }
        rounds.push(round);

        let is_late = rounds.len() >= FEWEST_ROUNDS && start.elapsed() >= limit;
        if is_late || rounds.len() == next_look {
            let is_settled =
                |later| (0..later).all(|earlier| Timing::of(&rounds, earlier, later).is_settled());
            if is_late || (1..versions).all(is_settled) {
                return Ok((0..versions).map(|version| Timing::of(&rounds, 0, version)).collect());
            }
            next_look *= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    /// How often in 200 trials `speed` is claimed, on a machine whose load comes in bursts, whose
    /// clock drifts, and where a version runs faster after itself.
    fn claims(ratio: f64, limit: Duration, speed: impl Fn(Speed) -> bool) -> usize {
        let is_claimed = |&seed: &u64| {
            let mut noise = fastrand::Rng::with_seed(seed);
            let (mut is_busy, mut clock, mut last) = (false, 1.0_f64, 0);
            let timings = race(2, limit, &mut noise.fork(), |version| {
                is_busy ^= noise.f64() < 0.1;
                clock = (clock + 0.01 * (noise.f64() - 0.5)).clamp(0.7, 1.3);
                let load = if is_busy { 1.0 + 3.0 * noise.f64() } else { 1.0 + 0.04 * noise.f64() };
                let warmth =
                    if std::mem::replace(&mut last, version) == version { 0.98 } else { 1.0 };
                let seconds = 1e-3 * [1.0, ratio][version] * clock * load * warmth;
                Ok::<_, Infallible>(Duration::from_secs_f64(seconds))
            });
            speed(timings.unwrap()[1].speed())
        };
        (0..200).filter(is_claimed).count()
    }

    #[test]
    fn equal_versions_are_seldom_told_apart() {
        for limit in [Duration::ZERO, Duration::MAX] {
            assert!(claims(1.0, limit, |speed| speed != Speed::Noise) <= 4);
        }
    }

    #[test]
    fn three_percent_are_found() {
        assert!(claims(0.97, Duration::MAX, |speed| speed == Speed::Faster) >= 198);
        assert!(claims(1.03, Duration::MAX, |speed| speed == Speed::Slower) >= 198);
    }

    #[test]
    fn intervals_are_those_of_the_sign_test() {
        // Its critical values for a two-sided level of 0.01.
        let outside = [8, 12, 20, 50, 100, 1000].map(outside_of_interval);
        assert_eq!(outside, [0, 1, 3, 15, 36, 458]);
    }

    #[test]
    fn a_tick_of_the_timer_is_no_difference() {
        let speed = |times: [f64; 2]| Timing::of(&vec![times.to_vec(); 50], 0, 1).speed();
        assert_eq!(speed([2.048e-6, 2.112e-6]), Speed::Noise);
        assert_eq!(speed([2.048e-3, 2.112e-3]), Speed::Slower);
    }
}
