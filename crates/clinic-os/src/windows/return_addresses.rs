//! The return addresses on this thread's stack.

use std::ops::Range;
use std::ptr::null_mut;

use windows_sys::Win32::System::Diagnostics::Debug::RtlCaptureStackBackTrace;

const MOST_FRAMES: usize = 48;

/// Puts the innermost addresses in `found`, but for those that are `left_out`.
#[inline(never)]
pub(crate) fn fill(found: &mut [usize], left_out: &Range<usize>) {
    let mut frames = [null_mut(); MOST_FRAMES];
    // SAFETY: the buffer has that room. The frame that is skipped is this one.
    let count =
        unsafe { RtlCaptureStackBackTrace(1, MOST_FRAMES as u32, frames.as_mut_ptr(), null_mut()) };
    let addresses = frames[..count.into()].iter().map(|it| it.addr());
    let addresses = addresses.filter(|it| !left_out.contains(it));
    found.iter_mut().zip(addresses).for_each(|(place, address)| *place = address);
}
