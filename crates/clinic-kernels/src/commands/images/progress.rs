//! Tells standard error how far long work has come.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

/// When the first report is due, and the pause after each. A terminal has one line that changes,
/// and a log gets a new line now and then.
const ON_TERMINAL: [Duration; 2] = [Duration::from_secs(1), Duration::from_millis(200)];
const IN_LOG: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(10)];

const CLEAR_LINE: &str = "\r\x1b[K";

pub(super) struct Progress {
    frames: Option<u64>,
    is_quiet: bool,
    is_terminal: bool,
    steps: u64,
    start: Instant,
    last_report: Option<Instant>,
}

impl Progress {
    pub(super) fn new(frames: Option<u64>, is_quiet: bool) -> Self {
        let is_terminal = stderr().is_terminal();
        Self { frames, is_quiet, is_terminal, steps: 0, start: Instant::now(), last_report: None }
    }

    /// One more frame is done.
    pub(super) fn step(&mut self) {
        self.steps += 1;
        self.show(self.steps as f64);
    }

    pub(super) fn show(&mut self, done: f64) {
        let [first, pause] = if self.is_terminal { ON_TERMINAL } else { IN_LOG };
        let due = self.last_report.map_or(self.start + first, |last| last + pause);
        let now = Instant::now();
        if self.is_quiet || now < due || self.frames.is_some_and(|all| done >= all as f64) {
            return;
        }
        let line = describe(done, self.frames, now - self.start);
        let text = if self.is_terminal { format!("{CLEAR_LINE}{line}") } else { line + "\n" };
        _ = stderr().write_all(text.as_bytes());
        self.last_report = Some(now);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_terminal && self.last_report.is_some() {
            _ = write!(stderr(), "{CLEAR_LINE}");
        }
    }
}

fn describe(done: f64, frames: Option<u64>, elapsed: Duration) -> String {
    let (frame, rate) = (done.ceil(), done / elapsed.as_secs_f64());
    let Some(frames) = frames.map(|frames| frames as f64) else {
        return format!("frame {frame}, {rate:.1} a second");
    };
    let left = ((frames - done) / rate).ceil() as u64;
    let share = format!("{:.0}%, {}:{:02} left", 100.0 * done / frames, left / 60, left % 60);
    if frames > 1.0 {
        format!("frame {frame} of {frames}, {rate:.1} a second, {share}")
    } else {
        share
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_says_what_is_known() {
        let after = Duration::from_secs(10);
        assert_eq!(describe(0.25, Some(1), after), "25%, 0:30 left");
        assert_eq!(describe(50.0, None, after), "frame 50, 5.0 a second");
        assert_eq!(
            describe(50.0, Some(500), after),
            "frame 50 of 500, 5.0 a second, 10%, 1:30 left"
        );
    }
}
