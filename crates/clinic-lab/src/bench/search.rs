//! The search of `clinic tune`, replayed on the times that an exhaustive run has measured.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clinic_tune::{Axis, Point, Search, Space};

use super::median;

/// A search succeeds if it finds a time within this factor of the least.
const CLOSE: f64 = 1.03;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// From `clinic tune --exhaustive --csv`
    #[arg(required = true)]
    tables: Vec<PathBuf>,
    #[arg(long, default_value = "100")]
    seeds: u64,
    /// How many candidates are out at once
    #[arg(long, default_value = "16")]
    jobs: usize,
    /// Evaluate one in so many candidates
    #[arg(long, default_value = "5")]
    one_in: usize,
}

type Times = HashMap<Point, Option<f64>>;

pub(super) fn replay(arguments: &Arguments) -> anyhow::Result<()> {
    for path in &arguments.tables {
        let table = std::fs::read_to_string(path).map_err(Into::into).and_then(|text| read(&text));
        let (space, times) = table.with_context(|| format!("cannot read {}", path.display()))?;
        let least = times.values().flatten().copied().reduce(f64::min).context("it has no time")?;
        let close = times.values().flatten().filter(|&&time| time <= CLOSE * least).count();
        let (all, evaluations) = (times.len(), times.len() / arguments.one_in);
        println!("{}: {evaluations} of {all} candidates; {close} are within 3%", path.display());

        for (name, is_guided) in [("guided", true), ("random", false)] {
            let runs = clinic_project::in_parallel(
                &Vec::from_iter(0..arguments.seeds),
                None,
                || (),
                |(), &seed| {
                    let search =
                        if is_guided { Search::guided } else { Search::random }(&space, seed);
                    let found = run(search, &times, evaluations, arguments.jobs);
                    Vec::from_iter(
                        found.into_iter().map(|time| time.map_or(f64::INFINITY, |it| it / least)),
                    )
                },
            );
            let bests = || runs.iter().map(|run| run.iter().copied().fold(f64::INFINITY, f64::min));
            let needed = |run: &Vec<f64>| {
                run.iter().position(|&it| it <= CLOSE).map_or(f64::INFINITY, |it| it as f64 + 1.0)
            };
            println!(
                "  {name}: within 3% for {} of {} seeds, after a median of {} evaluations; {:.1}% behind in the median, {:.1}% at worst",
                bests().filter(|&best| best <= CLOSE).count(),
                runs.len(),
                median(runs.iter().map(needed)),
                100.0 * (median(bests()) - 1.0),
                100.0 * (bests().fold(1.0, f64::max) - 1.0),
            );
        }
    }
    Ok(())
}

/// The times in the order of their evaluation. The search learns of each only `jobs` proposals later.
fn run(mut search: Search, times: &Times, evaluations: usize, jobs: usize) -> Vec<Option<f64>> {
    let mut pending = VecDeque::new();
    let evaluate = |_| {
        let point = search.propose()?;
        let time = times[&point];
        pending.push_back((point, time));
        if pending.len() >= jobs {
            let (point, time) = pending.pop_front()?;
            search.record(point, time);
        }
        Some(time)
    };
    (0..evaluations).map_while(evaluate).collect()
}

fn read(table: &str) -> anyhow::Result<(Space, Times)> {
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split(','))));
    let (names, rows) = rows.split_first().context("it is empty")?;
    ensure!(rows.iter().all(|row| row.len() == names.len()), "its rows differ in length");
    let last = names.len() - 1;
    let axis =
        |column: usize| Axis::new(names[column], rows.iter().map(|row| row[column].to_owned()));
    let axes = Vec::from_iter((0..last).map(axis));
    let point = |row: &[&str]| {
        let indices = axes
            .iter()
            .zip(row)
            .filter_map(|(axis, cell)| axis.values.iter().position(|it| it == cell));
        indices.collect()
    };
    let times: Times = rows.iter().map(|row| (point(row), row[last].parse().ok())).collect();
    Ok((Space::listed(axes, times.keys().cloned().collect()), times))
}
