//! Tells the tools when the process ends. An application may learn in ways that are not hooked that its
//! last command has ended.

use std::sync::{Once, OnceLock};

use clinic_host::Action;

use crate::LAYER;

/// Exit handlers run in reverse order, so one that is registered late runs before the driver's. A driver
/// registers some at its first command, and those of its compiler at its first launch.
pub(crate) struct Handlers {
    after_a_command: Once,
    after_a_launch: Once,
    /// The process that registered them. The child of a fork has no working driver, and skips them.
    process: OnceLock<u32>,
}

impl Handlers {
    pub(crate) fn new() -> Self {
        Self { after_a_command: Once::new(), after_a_launch: Once::new(), process: OnceLock::new() }
    }

    pub(crate) fn register_after(&self, action: &Action) {
        match action {
            Action::Launch(_) => self.register_after_a_launch(),
            _ => self.register(&self.after_a_command),
        }
    }

    pub(crate) fn register_after_a_launch(&self) {
        self.register(&self.after_a_launch);
    }

    #[inline]
    fn register(&self, once: &Once) {
        once.call_once(|| {
            self.process.get_or_init(std::process::id);
            clinic_os::process::at_exit(handler);
        });
    }
}

extern "C" fn handler() {
    if LAYER.exit.process.get() == Some(&std::process::id()) {
        LAYER.host.exit();
    }
}
