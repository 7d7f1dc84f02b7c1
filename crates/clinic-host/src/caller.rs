//! What a thread was doing when a call arrived on it. That decides whether a tool may block.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    Application,
    /// One of the application's callbacks. The driver may need this thread to make progress.
    Callback,
    /// A callback that the driver runs in the middle of a tool's work, so the thread may hold that
    /// tool's locks.
    Tool,
}

thread_local! {
    static CURRENT: Cell<Caller> = const { Cell::new(Caller::Application) };
}

impl Caller {
    #[inline]
    pub(crate) fn current() -> Self {
        CURRENT.get()
    }

    /// Calls that arrive on this thread during `work` come from this caller.
    #[inline]
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Caller);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(self));
        work()
    }
}
