//! OpenCL's convention for answering a query: a buffer, its size, and a place for the size needed.

use std::ffi::c_void;

use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int};

use crate::driver::succeed;

/// Where the caller wants its answer.
#[derive(Clone, Copy)]
pub(crate) struct Answer {
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
}

impl Answer {
    /// # Safety
    /// While the answer lives, `value` must be null or hold `size` bytes, and `size_ret` null or valid.
    pub(crate) unsafe fn new(size: usize, value: *mut c_void, size_ret: *mut usize) -> Self {
        Self { size, value, size_ret }
    }

    pub(crate) fn bytes(self, bytes: &[u8]) -> cl_int {
        if !self.value.is_null() && self.size < bytes.len() {
            return CL_INVALID_VALUE;
        }
        // SAFETY: `new` vouches for both pointers, and the buffer is large enough.
        unsafe {
            if !self.value.is_null() {
                self.value.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
            if !self.size_ret.is_null() {
                self.size_ret.write_unaligned(bytes.len());
            }
        }
        CL_SUCCESS
    }
}

/// Asks a query for its size, and then for its answer.
pub(crate) fn ask(
    query: impl Fn(usize, *mut c_void, *mut usize) -> cl_int,
) -> Result<Vec<u8>, cl_int> {
    let mut size = 0;
    succeed(query(0, std::ptr::null_mut(), &mut size))?;
    let mut bytes = vec![0; size];
    if size > 0 {
        succeed(query(size, bytes.as_mut_ptr().cast(), std::ptr::null_mut()))?;
    }
    Ok(bytes)
}

/// An answer that is a C string.
pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// An answer that is an unsigned number of any width.
pub(crate) fn number(bytes: &[u8]) -> Option<u64> {
    let narrow = bytes.try_into().map(|bytes| u32::from_ne_bytes(bytes).into());
    narrow.or(bytes.try_into().map(u64::from_ne_bytes)).ok()
}

/// An answer that is a list of handles.
pub(crate) fn handles(bytes: &[u8]) -> Vec<*mut c_void> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&address| std::ptr::with_exposed_provenance_mut(usize::from_ne_bytes(address)))
        .collect()
}
