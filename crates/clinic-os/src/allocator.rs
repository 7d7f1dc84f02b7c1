//! A global allocator that depends on the program's command.
//!
//! The runtime allocates before `main`, and a block must go back to the allocator that it came from. So
//! the choice is made at the first allocation, from a command line that is read without allocating.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::OnceLock;

use crate::sys::process::is_first_argument;

/// `A`, but on Linux the system's allocator if the program's first argument is a certain word.
pub struct ExceptFor<A> {
    command: &'static str,
    usual: A,
    is_excepted: OnceLock<bool>,
}

impl<A> ExceptFor<A> {
    pub const fn new(command: &'static str, usual: A) -> Self {
        Self { command, usual, is_excepted: OnceLock::new() }
    }

    #[inline]
    fn is_excepted(&self) -> bool {
        *self.is_excepted.get_or_init(|| is_first_argument(self.command) == Some(true))
    }
}

macro_rules! forward {
    ($($method:ident($($parameter:ident: $ty:ty),+) -> $result:ty;)+) => {$(
        #[inline]
        unsafe fn $method(&self, $($parameter: $ty),+) -> $result {
            // SAFETY: the caller keeps this method's contract, which is that of both allocators.
            unsafe {
                match self.is_excepted() {
                    true => System.$method($($parameter),+),
                    false => self.usual.$method($($parameter),+),
                }
            }
        }
    )+};
}

// SAFETY: the choice never changes, so every call goes to one and the same allocator.
unsafe impl<A: GlobalAlloc> GlobalAlloc for ExceptFor<A> {
    forward! {
        alloc(layout: Layout) -> *mut u8;
        alloc_zeroed(layout: Layout) -> *mut u8;
        realloc(block: *mut u8, layout: Layout, size: usize) -> *mut u8;
        dealloc(block: *mut u8, layout: Layout) -> ();
    }
}
