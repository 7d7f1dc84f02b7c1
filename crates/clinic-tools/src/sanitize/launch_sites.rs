//! Where the application has enqueued the launch that this thread is dealing with.

use std::cell::Cell;

use clinic_os::call_site::CallSite;

thread_local! {
    static CURRENT: Cell<Option<CallSite>> = const { Cell::new(None) };
}

/// Unwinding the stack takes microseconds, so call sites are captured only under `--sanitize-stop`.
pub(super) struct LaunchSites {
    are_wanted: bool,
}

impl LaunchSites {
    pub(super) fn new(are_wanted: bool) -> Self {
        Self { are_wanted }
    }

    /// Captures the call site as the call arrives. Later, the frames of all other tools lie on top of the
    /// application's.
    pub(super) fn note(&self) {
        CURRENT.set(self.are_wanted.then(CallSite::capture));
    }

    pub(super) fn current(&self) -> Option<CallSite> {
        CURRENT.get()
    }
}
