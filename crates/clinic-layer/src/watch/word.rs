//! Every argument and result of an OpenCL function fits in 64 bits, so one function can watch them all.

use std::ptr;

pub(super) trait Word: Copy {
    fn into_word(self) -> u64;

    /// # Safety
    /// `word` must have come from a value of this type.
    unsafe fn from_word(word: u64) -> Self;
}

macro_rules! integers {
    ($($integer:ty),+) => {$(
        impl Word for $integer {
            fn into_word(self) -> u64 {
                self as u64
            }

            unsafe fn from_word(word: u64) -> Self {
                word as Self
            }
        }
    )+};
}

integers!(i32, u32, u64, usize);

macro_rules! pointers {
    ($($pointer:ty),+) => {$(
        impl<T> Word for $pointer {
            fn into_word(self) -> u64 {
                self.expose_provenance() as u64
            }

            unsafe fn from_word(word: u64) -> Self {
                ptr::with_exposed_provenance_mut::<T>(word as usize)
            }
        }
    )+};
}

pointers!(*const T, *mut T);

macro_rules! callbacks {
    ($(($($parameter:ident),+))+) => {$(
        impl<$($parameter),+> Word for Option<unsafe extern "C" fn($($parameter),+)> {
            fn into_word(self) -> u64 {
                self.map_or(0, |callback| (callback as *const ()).into_word())
            }

            unsafe fn from_word(word: u64) -> Self {
                // SAFETY: it is null, or the address of such a function.
                unsafe { std::mem::transmute::<*const (), Self>(Word::from_word(word)) }
            }
        }
    )+};
}

callbacks!((A)(A, B)(A, B, C)(A, B, C, D));

impl Word for () {
    fn into_word(self) -> u64 {
        0
    }

    unsafe fn from_word(_: u64) {}
}
