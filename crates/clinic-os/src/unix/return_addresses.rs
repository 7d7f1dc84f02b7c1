//! The return addresses on this thread's stack.
//!
//! Unwinding takes microseconds, and a main loop makes the same calls again and again. So each thread
//! caches the stack slots in which it found the return addresses. A return address determines the size of
//! the next frame, so if all the slots hold the same addresses again, the call stack is the same.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::ops::Range;

const MOST_FRAMES: usize = 64;
const MOST_DEPTHS: usize = 256;
const MOST_STACKS_OF_A_DEPTH: usize = 32;

/// The results of a step of unwinding.
const GO_ON: c_int = 0;
const STOP: c_int = 5;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

#[derive(Clone, Copy)]
struct Return {
    address: usize,
    /// Where a call instruction would have put it.
    slot: usize,
}

struct Walk<'a> {
    left_out: &'a Range<usize>,
    wanted: usize,
    returns: Vec<Return>,
}

thread_local! {
    /// The cached stacks, each innermost first, keyed by the address of a local variable of [`fill`].
    static KNOWN: RefCell<HashMap<usize, Vec<Vec<Return>>>> = RefCell::default();
}

/// Puts the innermost addresses in `found`, but for those that are `left_out`. Each call must name the
/// same range, and want as many.
#[inline(never)]
pub(crate) fn fill(found: &mut [usize], left_out: &Range<usize>) {
    let marker = 0_u8;
    let (depth, wanted) = (std::ptr::from_ref(std::hint::black_box(&marker)).addr(), found.len());
    let mut copy = |returns: &[Return]| {
        let addresses = returns.iter().map(|it| it.address).filter(|it| !left_out.contains(it));
        found.iter_mut().zip(addresses).for_each(|(place, address)| *place = address);
    };
    let recalled = KNOWN.try_with(|known| {
        let known = known.borrow();
        known.get(&depth)?.iter().find(|it| are_in_place(it)).map(|it| copy(it))
    });
    if recalled == Ok(Some(())) {
        return;
    }
    let mut walk = Walk { left_out, wanted, returns: Vec::new() };
    // SAFETY: `step` takes its argument for a `Walk`, which outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut walk).cast()) };
    // The frames up to this one's are gone, or will be at another instruction the next time.
    walk.returns.retain(|it| it.slot > depth);
    copy(&walk.returns);
    if !walk.returns.is_empty() && are_in_place(&walk.returns) {
        _ = KNOWN.try_with(|known| remember(&mut known.borrow_mut(), depth, walk.returns));
    }
}

fn remember(known: &mut HashMap<usize, Vec<Vec<Return>>>, depth: usize, returns: Vec<Return>) {
    if known.len() >= MOST_DEPTHS {
        known.clear();
    }
    let alike = known.entry(depth).or_default();
    alike.truncate(MOST_STACKS_OF_A_DEPTH - 1);
    alike.insert(0, returns);
}

fn are_in_place(returns: &[Return]) -> bool {
    // SAFETY: the unwinder has found each slot in a frame of this stack, with all earlier ones in place.
    let held = |slot| unsafe { std::ptr::with_exposed_provenance::<usize>(slot).read_volatile() };
    returns
        .iter()
        .all(|it| it.slot.is_multiple_of(size_of::<usize>()) && held(it.slot) == it.address)
}

/// # Safety
/// `context` is the unwinder's, and `walk` points to a [`Walk`] that nothing else uses.
unsafe extern "C" fn step(context: *mut c_void, walk: *mut c_void) -> c_int {
    // SAFETY: as the caller promises.
    let (walk, address, frame) =
        unsafe { (&mut *walk.cast::<Walk>(), _Unwind_GetIP(context), _Unwind_GetCFA(context)) };
    if address == 0 {
        return STOP;
    }
    walk.returns.push(Return { address, slot: frame.wrapping_sub(size_of::<usize>()) });
    let kept = walk.returns.iter().filter(|it| !walk.left_out.contains(&it.address)).count();
    // One extra frame is kept, since `fill`'s own may be among them.
    if kept > walk.wanted || walk.returns.len() >= MOST_FRAMES { STOP } else { GO_ON }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    /// Beside what the C library finds above its own call.
    #[inline(never)]
    fn inner() -> [Vec<usize>; 2] {
        let (mut own, mut expected) = ([0; 4], [std::ptr::null_mut(); 4]);
        fill(&mut own, &(0..0));
        // SAFETY: the buffer has as many entries as the call is told.
        unsafe { libc::backtrace(expected.as_mut_ptr(), 4) };
        black_box([own[1..].to_vec(), expected[1..].iter().map(|it| it.addr()).collect()])
    }

    #[inline(never)]
    fn from_either_of_two_lines(is_first: bool) -> [Vec<usize>; 2] {
        if is_first { black_box((inner(), 1)).0 } else { black_box((inner(), 2.0)).0 }
    }

    #[test]
    fn calls_at_one_depth_are_told_apart_when_they_come_again() {
        let all = black_box(vec![true, false, true, false]).into_iter();
        let found = Vec::from_iter(all.map(from_either_of_two_lines));
        found.iter().for_each(|[own, expected]| assert_eq!(own, expected));
        assert_ne!(found[2][0][0], found[3][0][0]);
    }
}
