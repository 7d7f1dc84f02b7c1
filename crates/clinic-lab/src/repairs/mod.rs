//! A differential test of repairs, in the manner of Csmith: seeded kernels that a driver refuses or
//! misreads, whose values after a repair are held against an oracle that shares nothing with Clinic.

mod case;
mod generate;
pub(crate) mod host;
mod oracle;
mod scalar;
mod tally;
mod trial;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::ensure;

use self::case::{Case, Family, Launch, Reader};
use self::oracle::{Oracle, Recording};
use self::tally::{Tally, Verdict};
use self::trial::{Setting, Trial, Way, exact_arithmetic};
use crate::tools;

/// How many kernels a thread takes at a time, at most.
const SHARE: usize = 250;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value = "1000")]
    count: usize,
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Only the kernel with this number, shown with what Clinic says about it
    #[arg(long, value_name = "NUMBER", conflicts_with_all = ["count", "families"])]
    only: Option<usize>,
    /// Only kernels of these families
    #[arg(long = "family", value_name = "FAMILY", value_delimiter = ',')]
    families: Vec<Family>,
    #[arg(long = "way", value_name = "WAY", value_delimiter = ',', default_value = "run,fix")]
    ways: Vec<Way>,
    #[arg(long, default_value = "")]
    device: String,
    /// How many applications to run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// The most kernels in one program
    #[arg(long, default_value = "60")]
    batch: NonZeroUsize,
    /// Let the driver optimise, which takes it longer
    #[arg(long)]
    optimise: bool,
    /// Only write down what Intel's CPU runtime computes for `half` and sub-groups
    #[arg(long, value_name = "FILE", conflicts_with = "expected")]
    record: Option<PathBuf>,
    /// Take those values from such a file, where that runtime is absent
    #[arg(long, value_name = "FILE")]
    expected: Option<PathBuf>,
    /// Save the wrong and the refused kernels here [default: `repairs` in Clinic's cache]
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// Also fail if less than this percentage is right
    #[arg(long, value_name = "PERCENT", default_value = "0")]
    at_least: f64,
}

impl Arguments {
    /// A kernel depends on the seed and its number alone.
    fn numbers(&self) -> Vec<usize> {
        let is_wanted = |&number: &usize| {
            self.families.is_empty() || self.families.contains(&generate::family(self.seed, number))
        };
        self.only.map_or_else(|| (0..).filter(is_wanted).take(self.count).collect(), |it| vec![it])
    }

    fn setting(&self) -> anyhow::Result<Setting> {
        let drivers = std::env::var_os("OCL_ICD_FILENAMES");
        let device = tools::device(&self.device)?;
        // PoCL 7.1 builds many a valid kernel without optimisation, and then cannot launch it.
        let must_optimise =
            device.platform == "Portable Computing Language" && !device.driver.starts_with("3.");
        let optimisation = if self.optimise || must_optimise { "" } else { "-cl-opt-disable" };
        Ok(Setting {
            clinic: tools::clinic()?.get_program().into(),
            options: format!("{} {optimisation}", exact_arithmetic(&device)?),
            batch: self.batch.get(),
            is_verbose: self.only.is_some(),
            device,
            drivers,
        })
    }

    /// Gives the kernels to `work`, a share at a time, on threads that each `start` with a state.
    fn share_out<S>(
        &self,
        start: impl Fn() -> anyhow::Result<S> + Sync,
        work: impl Fn(&mut S, Vec<Case>) -> anyhow::Result<()> + Sync,
    ) -> anyhow::Result<()> {
        let jobs = self.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();
        let numbers = self.numbers();
        let shares: Vec<_> = numbers.chunks(numbers.len().div_ceil(jobs).clamp(1, SHARE)).collect();
        let next = AtomicUsize::new(0);
        let worker = || {
            let mut state = start()?;
            while let Some(share) = shares.get(next.fetch_add(1, Ordering::Relaxed)) {
                let cases = share.iter().map(|&number| generate::case(self.seed, number));
                // After an error the other threads take no more.
                work(&mut state, cases.collect())
                    .inspect_err(|_| next.store(shares.len(), Ordering::Relaxed))?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..jobs.min(shares.len())).map(|_| scope.spawn(worker)).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a thread panicked"))
        })
    }
}

pub(crate) fn compare(arguments: &Arguments) -> anyhow::Result<()> {
    let setting = arguments.setting()?;
    if let Some(path) = &arguments.record {
        return record(arguments, &setting)?.save(path);
    }
    let recording = arguments.expected.as_deref().map(Recording::load).transpose()?;
    let folder =
        arguments.save.clone().map_or_else(|| tools::cache().map(|it| it.join("repairs")), Ok)?;
    println!("{}, {}; seed {}", setting.device.name, setting.device.platform, arguments.seed);
    let tally = Mutex::new(Tally::default());
    let start = || {
        let trials = arguments.ways.iter().map(|&way| Trial::new(&setting, way));
        Ok((Oracle::new(&setting, recording.as_ref()), trials.collect::<anyhow::Result<Vec<_>>>()?))
    };
    arguments.share_out(start, |(oracle, trials), mut cases| {
        let meanings = oracle.meanings(&cases)?;
        cases.retain(|case| meanings.contains_key(&case.index));
        for trial in trials {
            let way = trial.way;
            let triable: Vec<_> = cases.iter().filter(|case| setting.can_try(way, case)).collect();
            if let (Some(_), [case]) = (arguments.only, &triable[..]) {
                show(&setting, way, case)?;
            }
            for (case, outcome) in trial.of(&triable)? {
                let meaning = &meanings[&case.index];
                let verdict = Verdict::new(case, meaning, outcome);
                if let Verdict::Wrong(difference) = &verdict {
                    println!("WRONG: kernel {}, {}: {difference}", case.index, way.name());
                }
                verdict.save(&folder, arguments.seed, way, case)?;
                tally.lock().expect("a thread panicked").add(way, case, meaning, &verdict);
            }
        }
        Ok(())
    })?;
    let tally = tally.into_inner()?;
    tally.print();
    println!("\nThe kernels that were not right are in {}", folder.display());
    ensure!(tally.totals().next().is_some(), "no kernel was tried");
    for (way, count) in tally.totals().filter(|&(way, _)| way != Way::Plain) {
        let (way, least) = (way.name(), arguments.at_least);
        ensure!(count.wrong == 0, "`clinic {way}` gave wrong values for {} kernels", count.wrong);
        ensure!(count.percent_right() >= least, "`clinic {way}` repaired less than {least}%");
    }
    Ok(())
}

fn record(arguments: &Arguments, setting: &Setting) -> anyhow::Result<Recording> {
    let recording = Mutex::new(Recording::default());
    let start = || Ok(Oracle::new(setting, None));
    arguments.share_out(start, |oracle, mut cases| {
        cases.retain(|case| case.family.needs_intel());
        let meanings = oracle.meanings(&cases)?;
        let mut recording = recording.lock().expect("a thread panicked");
        cases.iter().for_each(|case| recording.insert(case, &meanings[&case.index].results));
        Ok(())
    })?;
    Ok(recording.into_inner()?)
}

/// Prints the text that the application is given.
fn show(setting: &Setting, way: Way, case: &Case) -> anyhow::Result<()> {
    let Launch { source, options, .. } = Launch::alone(case, Reader::Driver);
    let source = if way == Way::Fix { setting.fixed(&[source])?.remove(0) } else { source };
    println!("\n// {}; options: {options}{}\n{source}", way.name(), setting.options);
    Ok(())
}
