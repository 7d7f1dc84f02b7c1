//! Tells standard error how far a search has come.

use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

use clinic_report::units;
use clinic_tune::tune::{Settings, Trial, Tuner};

use crate::output::{self, CLEAR_LINE};

/// A terminal has one line that changes, and a log gets a new line now and then.
const ON_TERMINAL: Duration = Duration::from_millis(200);
const IN_LOG: Duration = Duration::from_secs(5);

pub(super) struct Progress {
    is_quiet: bool,
    is_terminal: bool,
    is_line_open: bool,
    last_shown: Instant,
    start: Instant,
    budget: Option<Duration>,
    /// How many trials there will be, unless the budget ends first.
    goal: Option<usize>,
    reference_seconds: f64,
}

impl Progress {
    pub(super) fn new(tuner: &Tuner, settings: &Settings, start: Instant, is_quiet: bool) -> Self {
        Self {
            is_quiet,
            is_terminal: stderr().is_terminal(),
            is_line_open: false,
            last_shown: Instant::now(),
            start,
            budget: settings.budget,
            goal: tuner
                .space()
                .points()
                .map(<[_]>::len)
                .into_iter()
                .chain(settings.evaluations)
                .min(),
            reference_seconds: tuner.reference_seconds(),
        }
    }

    /// Prints a line that later progress does not overwrite.
    pub(super) fn say(&mut self, text: &str) {
        self.clear();
        if !self.is_quiet {
            output::remark(&clinic_report::printable(text));
        }
    }

    pub(super) fn show(&mut self, trials: &[Trial]) {
        let pause = if self.is_terminal { ON_TERMINAL } else { IN_LOG };
        if self.is_quiet || self.last_shown.elapsed() < pause {
            return;
        }
        let times = || trials.iter().filter_map(|trial| trial.outcome.seconds());
        let goal = self.goal.map(|goal| format!(" of {goal}")).unwrap_or_default();
        let budget = self.budget.map(|budget| format!(" of {}", clock(budget))).unwrap_or_default();
        let best = times().reduce(f64::min).map(|best| {
            format!(", best {} ({:.2}x)", units::seconds(best), self.reference_seconds / best)
        });
        let line = format!(
            "{}{budget}: {}{goal} tried, {} rejected{}",
            clock(self.start.elapsed()),
            trials.len(),
            trials.len() - times().count(),
            best.unwrap_or_default(),
        );
        _ = output::write(
            stderr(),
            &if self.is_terminal { CLEAR_LINE.to_owned() + &line } else { line + "\n" },
        );
        (self.is_line_open, self.last_shown) = (self.is_terminal, Instant::now());
    }

    pub(super) fn clear(&mut self) {
        if std::mem::take(&mut self.is_line_open) {
            _ = output::write(stderr(), CLEAR_LINE);
        }
    }
}

fn clock(time: Duration) -> String {
    format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}
