//! Tells standard error how far long work has come.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

/// A terminal has one line that changes. A log gets a new line now and then.
pub(super) struct Progress {
    frames: Option<u64>,
    is_quiet: bool,
    is_terminal: bool,
    start: Instant,
    /// Since the start.
    next: Duration,
}

const SILENCE: Duration = Duration::from_secs(1);
const CLEAR_LINE: &str = "\r\x1b[K";

impl Progress {
    pub(super) fn new(frames: Option<u64>, is_quiet: bool) -> Self {
        Self {
            frames,
            is_quiet,
            is_terminal: stderr().is_terminal(),
            start: Instant::now(),
            next: SILENCE,
        }
    }

    pub(super) fn show(&mut self, done: f64) {
        let elapsed = self.start.elapsed();
        if self.is_quiet || elapsed < self.next {
            return;
        }
        let line = describe(done, self.frames, elapsed);
        let (text, pause) = match self.is_terminal {
            true => (format!("{CLEAR_LINE}{line}"), Duration::from_millis(200)),
            false => (line + "\n", Duration::from_secs(10)),
        };
        _ = stderr().write_all(text.as_bytes());
        self.next = elapsed + pause;
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_terminal && self.next > SILENCE {
            _ = write!(stderr(), "{CLEAR_LINE}");
        }
    }
}

fn describe(done: f64, frames: Option<u64>, elapsed: Duration) -> String {
    let (frame, rate) = (done.ceil(), done / elapsed.as_secs_f64());
    let Some(frames) = frames.map(|frames| (frames as f64).max(frame)) else {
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
