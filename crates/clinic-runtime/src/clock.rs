//! Whose clock times a device's commands. Some drivers answer with constants in place of timestamps.

use serde::{Deserialize, Serialize};

use crate::{Context, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    Device,
    /// From enqueuing a command until the wait for it ends, so with the driver's own work.
    Host,
}

impl Clock {
    /// What to print after a time.
    pub fn qualifier(self) -> &'static str {
        match self {
            Self::Device => "",
            Self::Host => " by the host's clock",
        }
    }

    /// What to tell of times that are not the device's own.
    pub fn notice(self) -> Option<&'static str> {
        (self == Self::Host).then_some(
            "The driver gives no real timestamps, so times are by the host's clock, and include the driver's own work.",
        )
    }
}

impl Context {
    /// The device's clock if its timestamps advance between two commands, and otherwise the host's.
    pub fn clock(&self) -> Result<Clock, Error> {
        if let Some(&clock) = self.clock.get() {
            return Ok(clock);
        }
        let (queue, buffer) = (self.queue()?, self.buffer::<u32>(1)?);
        let timestamp = || {
            let event = queue.fill(&buffer, 0)?;
            event.wait().map(|()| event.timestamps().ok().map(|[_, end]| end))
        };
        let first = timestamp()?;
        // Longer than the tick of a coarse timer.
        std::thread::sleep(std::time::Duration::from_millis(2));
        let advances = first.zip(timestamp()?).is_some_and(|(first, second)| second > first);
        Ok(*self.clock.get_or_init(|| if advances { Clock::Device } else { Clock::Host }))
    }
}
