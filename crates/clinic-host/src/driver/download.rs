//! Host memory that a driver is writing to.

use crate::{Driver, EventId, Held};

/// The bytes are neither shown nor freed while the driver may still write them.
pub struct Download {
    driver: &'static dyn Driver,
    bytes: Vec<u8>,
    event: Held<EventId>,
}

impl Download {
    /// The command with this `event` writes to `bytes`.
    pub fn new(driver: &'static dyn Driver, bytes: Vec<u8>, event: Held<EventId>) -> Self {
        Self { driver, bytes, event }
    }

    pub fn event(&self) -> EventId {
        self.event.id()
    }

    pub fn has_ended(&self) -> bool {
        self.driver.has_ended(self.event())
    }

    /// `None` unless the command has succeeded.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.driver.has_succeeded(self.event()).then(|| &self.bytes[..])
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        if !self.has_ended() {
            std::mem::forget(std::mem::take(&mut self.bytes));
        }
    }
}
