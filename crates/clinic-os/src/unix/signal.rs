//! Signals.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::{flag, low_level};

pub(crate) fn name(signal: i32) -> &'static str {
    low_level::signal_name(signal).unwrap_or("unnamed")
}

pub(crate) fn number(signal: i32) -> String {
    format!("signal {signal}")
}

/// Signals that end the process as usual, except between [`Self::defer`] and [`Self::deliver`].
pub struct Interrupts {
    /// The last that has come, or 0.
    pending: Arc<AtomicUsize>,
    is_fatal: Arc<AtomicBool>,
}

impl Interrupts {
    /// Ctrl-C, and another process's request to stop.
    pub fn requests_to_stop() -> io::Result<Self> {
        Self::of([SIGINT, SIGTERM])
    }

    /// Those, and the accidents that can be put off: a closed terminal, or a limit on files' sizes.
    pub fn all() -> io::Result<Self> {
        Self::of(unless_ignored([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ]))
    }

    fn of(signals: impl IntoIterator<Item = i32>) -> io::Result<Self> {
        let (pending, is_fatal) = (Arc::<AtomicUsize>::default(), Arc::new(AtomicBool::new(true)));
        for signal in signals {
            flag::register_usize(signal, pending.clone(), signal as usize)?;
            flag::register_conditional_default(signal, is_fatal.clone())?;
        }
        Ok(Self { pending, is_fatal })
    }

    pub fn defer(&self) {
        self.is_fatal.store(false, SeqCst);
    }

    pub fn is_pending(&self) -> bool {
        self.pending.load(SeqCst) != 0
    }

    /// Ends the process if a signal has been put off.
    pub fn deliver(self) {
        self.is_fatal.store(true, SeqCst);
        if self.is_pending() {
            _ = low_level::emulate_default_handler(self.pending.load(SeqCst) as i32);
        }
    }
}

/// Leaves out the signals that `nohup` or a shell has set to be ignored. A handler would undo that,
/// also for the programs that this one starts.
pub(crate) fn unless_ignored(signals: impl IntoIterator<Item = i32>) -> impl Iterator<Item = i32> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = |line: &str| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok();
    let ignored = status.lines().find_map(mask).unwrap_or(0);
    signals.into_iter().filter(move |signal| ignored >> (signal - 1) & 1 == 0)
}
