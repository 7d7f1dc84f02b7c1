//! OpenCL's conventions for handles, lists, statuses and answers, to Rust and back.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use clinic_host::{NdRange, Result};
use opencl_sys::*;

/// No system maps memory below this, so a lower address is a number that was passed in place of a pointer.
pub(crate) const LOWEST_ADDRESS: usize = 1 << 16;

pub(crate) fn id<H: From<usize>>(handle: *const c_void) -> H {
    handle.expose_provenance().into()
}

pub(crate) fn raw(id: impl Into<usize>) -> *mut c_void {
    ptr::with_exposed_provenance_mut(id.into())
}

pub(crate) fn to_result(status: cl_int) -> Result<()> {
    if status == CL_SUCCESS { Ok(()) } else { Err(status) }
}

pub(crate) fn to_status<T>(result: Result<T>) -> cl_int {
    result.err().unwrap_or(CL_SUCCESS)
}

/// Calls a function that returns a pointer, and takes a place for its status.
pub(crate) fn pointer_result(call: impl FnOnce(*mut cl_int) -> *mut c_void) -> Result<*mut c_void> {
    let mut status = CL_SUCCESS;
    let pointer = call(&mut status);
    to_result(status).map(|()| pointer)
}

/// Converts `result` to the return value and the status of such a function.
///
/// # Safety
/// `status` must be null or valid.
pub(crate) unsafe fn return_pointer(
    result: Result<*mut c_void>,
    status: *mut cl_int,
) -> *mut c_void {
    // SAFETY: the caller vouches for it.
    unsafe { store(status, to_status(result)) };
    result.unwrap_or_default()
}

/// # Safety
/// `place` must be null or valid.
pub(crate) unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { place.write_unaligned(value) };
    }
}

/// `None` if the count and the pointer disagree on whether there is a list.
///
/// # Safety
/// `items` must be null, or point to `count` items.
pub(crate) unsafe fn list<T>(count: usize, items: *const T) -> Option<impl Iterator<Item = T>> {
    // SAFETY: the caller vouches for it.
    let item = move |index| unsafe { items.add(index).read_unaligned() };
    ((count == 0) == items.is_null()).then(|| (0..count).map(item))
}

/// # Safety
/// As for [`list`].
pub(crate) unsafe fn ids<H: From<usize>>(
    count: cl_uint,
    items: *const *mut c_void,
) -> Option<Vec<H>> {
    // SAFETY: the caller vouches for it.
    Some(unsafe { list(count as usize, items) }?.map(|handle| id(handle)).collect())
}

/// An origin or a region, which is all zeros if it is missing.
///
/// # Safety
/// `sizes` must be null, or point to three.
pub(crate) unsafe fn triple(sizes: *const usize) -> [usize; 3] {
    // SAFETY: the caller vouches for it.
    if sizes.is_null() { [0; 3] } else { unsafe { sizes.cast::<[usize; 3]>().read_unaligned() } }
}

/// # Safety
/// `text` must be null or a C string.
pub(crate) unsafe fn string<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// # Safety
/// `value` must be null, or point to `size` bytes.
pub(crate) unsafe fn bytes<'a>(value: *const c_void, size: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller vouches for it.
    (!value.is_null()).then(|| unsafe { std::slice::from_raw_parts(value.cast(), size) })
}

/// OpenCL wants an empty list to be null.
pub(crate) fn pointer_to<T>(items: &[T]) -> *const T {
    if items.is_empty() { ptr::null() } else { items.as_ptr() }
}

/// The global offset, the global size and the local size.
pub(crate) fn pointers_to(range: &NdRange) -> Result<[*const usize; 3]> {
    let lists = [&range.offset, &range.global, &range.local];
    let is_whole = lists.iter().all(|it| it.is_empty() || it.len() == range.dimensions as usize);
    is_whole.then(|| lists.map(|sizes| pointer_to(sizes))).ok_or(CL_INVALID_WORK_DIMENSION)
}

/// Handles as a driver takes them.
pub(crate) struct RawList(Vec<*mut c_void>);

impl RawList {
    pub(crate) fn new<H: Copy + Into<usize>>(ids: &[H]) -> Self {
        Self(ids.iter().map(|&id| raw(id)).collect())
    }

    pub(crate) fn count(&self) -> cl_uint {
        self.0.len() as cl_uint
    }

    pub(crate) fn pointer(&self) -> *const *mut c_void {
        pointer_to(&self.0)
    }
}

/// Where the caller of a query wants its answer.
#[derive(Clone, Copy)]
pub(crate) struct AnswerBuffer {
    pub(crate) size: usize,
    pub(crate) value: *mut c_void,
    pub(crate) size_ret: *mut usize,
}

impl AnswerBuffer {
    /// # Safety
    /// `value` must be null or hold `size` bytes, and `size_ret` must be null or valid.
    pub(crate) unsafe fn write(self, bytes: &[u8]) -> cl_int {
        if !self.value.is_null() && self.size < bytes.len() {
            return CL_INVALID_VALUE;
        }
        // SAFETY: the caller vouches for both pointers, and the buffer is large enough.
        unsafe {
            if !self.value.is_null() {
                self.value.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
            store(self.size_ret, bytes.len());
        }
        CL_SUCCESS
    }
}
