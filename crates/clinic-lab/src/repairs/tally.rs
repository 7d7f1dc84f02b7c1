//! Judges outcomes, counts them, and saves the kernels that were not right.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::case::{Case, Family, Launch, Reader};
use super::oracle::Meaning;
use super::trial::{Outcome, Way};

pub(super) enum Verdict {
    Right,
    /// With the first error.
    Refused(String),
    /// With the first difference.
    Wrong(String),
}

impl Verdict {
    pub(super) fn new(case: &Case, meaning: &Meaning, outcome: Outcome) -> Self {
        match outcome {
            Outcome::Refused(error) => Self::Refused(error),
            Outcome::Failed(cause) => Self::Wrong(format!("it builds, but {cause}")),
            Outcome::Ran(results) => {
                let guess = || {
                    let difference = case.difference(&results, meaning.rival.as_ref()?)?;
                    Some(format!("a guess: by another reading {difference}"))
                };
                case.difference(&results, &meaning.results)
                    .or_else(guess)
                    .map_or(Self::Right, Self::Wrong)
            }
        }
    }

    /// Writes the kernel to `wrong/` or `refused/` in `folder`, unless it was right.
    pub(super) fn save(
        &self,
        folder: &Path,
        seed: u64,
        way: Way,
        case: &Case,
    ) -> std::io::Result<()> {
        let (kind, reason) = match self {
            Self::Right => return Ok(()),
            Self::Refused(error) => ("refused", error),
            Self::Wrong(difference) => ("wrong", difference),
        };
        let (index, way, family) = (case.index, way.name(), case.family.name());
        let Launch { source, options, .. } = Launch::alone(case, Reader::Driver);
        let replay = format!("clinic-lab repairs --seed {seed} --only {index} --way {way}");
        let text =
            format!("// {kind}: {reason}\n// replay: {replay}\n// options: {options}\n{source}");
        fs::create_dir_all(folder.join(kind))?;
        fs::write(folder.join(kind).join(format!("{way}-{family}-{seed}-{index}.cl")), text)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Count {
    pub(super) right: usize,
    refused: usize,
    pub(super) wrong: usize,
    /// Those whose two readings differ on their data, which cannot be right.
    ambiguous: usize,
}

impl Count {
    pub(super) fn tried(self) -> usize {
        self.right + self.refused + self.wrong
    }

    pub(super) fn percent_right(self) -> f64 {
        100.0 * self.right as f64 / self.tried().max(1) as f64
    }
}

/// For each way, the count of each family and, under `None`, of all.
#[derive(Default)]
pub(super) struct Tally(BTreeMap<Way, BTreeMap<Option<Family>, Count>>);

impl Tally {
    pub(super) fn add(&mut self, way: Way, case: &Case, meaning: &Meaning, verdict: &Verdict) {
        for row in [Some(case.family), None] {
            let count = self.0.entry(way).or_default().entry(row).or_default();
            count.ambiguous += usize::from(meaning.rival.is_some());
            match verdict {
                Verdict::Right => count.right += 1,
                Verdict::Refused(_) => count.refused += 1,
                Verdict::Wrong(_) => count.wrong += 1,
            }
        }
    }

    pub(super) fn totals(&self) -> impl Iterator<Item = (Way, Count)> {
        self.0.iter().map(|(&way, rows)| (way, rows[&None]))
    }

    pub(super) fn print(&self) {
        for (way, rows) in &self.0 {
            println!("\n{:14} kernels ambiguous    right  refused    WRONG  % right", way.name());
            for (family, count) in rows.iter().skip(1).chain(rows.first_key_value()) {
                let Count { right, refused, wrong, ambiguous } = count;
                let name = family.map_or("total".to_owned(), Family::name);
                let (tried, share) = (count.tried(), count.percent_right());
                println!(
                    "{name:14}{tried:8}{ambiguous:10}{right:9}{refused:9}{wrong:9}{share:9.1}"
                );
            }
        }
    }
}
