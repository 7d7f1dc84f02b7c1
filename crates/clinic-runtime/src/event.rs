//! Waiting for a command, and timing it.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use opencl3::error_codes::ClError;

use crate::{Clock, Context, Error};

/// A command that was given to a queue.
pub struct Event {
    handle: opencl3::event::Event,
    context: Context,
    enqueued: Instant,
    /// When the first wait for it ended.
    seen_to_end: OnceLock<Instant>,
}

impl Event {
    pub(crate) fn new(context: &Context, handle: opencl3::event::Event, enqueued: Instant) -> Self {
        Self { handle, context: context.clone(), enqueued, seen_to_end: OnceLock::new() }
    }

    /// Fails if the command failed, which not every driver's `clWaitForEvents` reports.
    pub fn wait(&self) -> Result<(), Error> {
        self.handle.wait()?;
        self.seen_to_end.get_or_init(Instant::now);
        match self.handle.command_execution_status()?.0 {
            status @ ..0 => Err(ClError(status).into()),
            _ => Ok(()),
        }
    }

    /// Waits, and says how long the command took by [the context's clock](Context::clock). The
    /// host's clock is accurate only if the queue was idle, and this is called right after
    /// enqueuing.
    pub fn duration(&self) -> Result<Duration, Error> {
        self.until_end_of(self)
    }

    /// The same from the start of this command to the end of `last`.
    pub fn until_end_of(&self, last: &Self) -> Result<Duration, Error> {
        last.wait()?;
        self.time_by(self.context.clock()?, last)
    }

    /// `last` has been waited for.
    pub(crate) fn time_by(&self, clock: Clock, last: &Self) -> Result<Duration, Error> {
        Ok(match clock {
            Clock::Host => *last.seen_to_end.get_or_init(Instant::now) - self.enqueued,
            Clock::Device => {
                let ([start, _], [_, end]) = (self.timestamps()?, last.timestamps()?);
                Duration::from_nanos(end.saturating_sub(start))
            }
        })
    }

    /// Of its start and its end, as the driver gives them.
    pub(crate) fn timestamps(&self) -> Result<[u64; 2], Error> {
        Ok([self.handle.profiling_command_start()?, self.handle.profiling_command_end()?])
    }
}
