//! How much longer an application takes under `clinic run`, from its start to its exit.

use std::fmt;
use std::time::{Duration, Instant};

use super::{Line, bare, under_clinic};

const FEWEST_ROUNDS: usize = 3;

/// For each round, the seconds of all commands without Clinic and with it.
pub(super) struct Rounds(Vec<[f64; 2]>);

impl Rounds {
    /// Each command runs both ways in a row, and the way that goes first alternates, so drift favours neither.
    pub(super) fn until(
        deadline: Instant,
        lines: &[Line],
        flag: Option<&str>,
    ) -> anyhow::Result<Self> {
        let (mut rounds, mut latest) = (Vec::new(), Duration::ZERO);
        while rounds.len() < FEWEST_ROUNDS || Instant::now() + latest < deadline {
            let (mut round, round_start) = ([0.0; 2], Instant::now());
            for line in lines {
                for way in [rounds.len() % 2, 1 - rounds.len() % 2] {
                    let start = Instant::now();
                    if way == 0 { bare(line) } else { under_clinic(line, flag) }?;
                    round[way] += start.elapsed().as_secs_f64();
                }
            }
            rounds.push(round);
            latest = round_start.elapsed();
        }
        Ok(Self(rounds))
    }

    /// The least value, the lower quartile, the median and the upper quartile.
    fn spread(&self, value: impl Fn([f64; 2]) -> f64) -> [f64; 4] {
        let mut values = Vec::from_iter(self.0.iter().copied().map(value));
        values.sort_by(f64::total_cmp);
        [0, 1, 2, 3].map(|quarters| {
            let place = quarters * (values.len() - 1);
            values[place / 4].midpoint(values[place.div_ceil(4)])
        })
    }
}

impl fmt::Display for Rounds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [_, low, median, high] = self.spread(|[bare, under]| under / bare);
        let [bare, under] = [0, 1].map(|way| self.spread(|round| round[way])[0]);
        write!(
            f,
            "{median:.3} times as long (median of {} rounds; quartiles {low:.3} and {high:.3}); \
             at best {bare:.3} s without Clinic and {under:.3} s with it",
            self.0.len()
        )
    }
}
