//! Lengths of time on the command line.

use std::time::Duration;

/// Seconds, unless a unit follows.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("ms", 1e-3), ("s", 1.0), ("min", 60.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let read = |(name, seconds): (&str, f64)| {
        Some(text.strip_suffix(name)?.trim().parse::<f64>().ok()? * seconds)
    };
    let duration =
        units.into_iter().find_map(read).and_then(|it| Duration::try_from_secs_f64(it).ok());
    duration.ok_or("expected a time, such as 500ms, 30s, 5m or 1h")
}

pub(crate) fn timeout(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?)
        .filter(|timeout| !timeout.is_zero())
        .ok_or("a timeout must be more than 0")
}
