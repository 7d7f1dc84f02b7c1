//! The moments at which the layer looks at what has become of the commands that it watches.

use std::sync::{LazyLock, Once};

use opencl_sys::cl_int;

use crate::{capture, profile, route, sanitize, tell};

/// Whether anything watches commands.
pub(crate) fn is_needed() -> bool {
    sanitize::is_on() || capture::is_on() || profile::is_on()
}

/// After the application has waited for something.
pub(crate) fn now() {
    tell::guarded(sanitize::collect);
    tell::guarded(capture::collect);
    tell::guarded(profile::collect);
}

/// After the application has asked about a command, and is about to learn that it has ended.
pub(crate) fn after_poll() {
    tell::guarded(sanitize::collect);
    tell::guarded(profile::collect);
}

/// An application may learn in ways that the layer does not watch that its last command has ended.
pub(crate) fn at_exit() {
    static PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);
    static ONCE: Once = Once::new();
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> cl_int;
    }
    extern "C" fn handler() {
        // The child of a fork has no driver that works.
        if *PROCESS == std::process::id() {
            route::within(|| {
                tell::guarded(sanitize::collect_at_exit);
                tell::guarded(capture::collect);
                tell::guarded(profile::collect);
                tell::guarded(profile::abandon);
            });
        }
    }
    // Handlers run in reverse, so this one runs before those of a driver that is at work by now.
    ONCE.call_once(|| {
        LazyLock::force(&PROCESS);
        atexit(handler);
    });
}
