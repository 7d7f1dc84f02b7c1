//! Memory that processes share, and memory that is protected.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU32, AtomicU64};

pub use crate::sys::memory::read;

/// Maps a file of counters for the rest of the process's life. A change costs no system call, and
/// outlasts the process however that ends. Nothing may shorten the file meanwhile.
pub fn shared_counters(path: &Path) -> io::Result<&'static [AtomicU32]> {
    // SAFETY: it is an atomic integer.
    unsafe { map_for_good(path) }
}

/// The same with 64 bits.
pub fn shared_words(path: &Path) -> io::Result<&'static [AtomicU64]> {
    // SAFETY: it is an atomic integer.
    unsafe { map_for_good(path) }
}

/// # Safety
/// Any bits must be a valid `T`, and others must be able to change them at any time.
unsafe fn map_for_good<T>(path: &Path) -> io::Result<&'static [T]> {
    let file = File::options().read(true).write(true).open(path)?;
    let map = Box::leak(Box::new(memmap2::MmapRaw::map_raw(&file)?));
    // SAFETY: the mapping is aligned to a page and never undone, and the caller vouches for the type.
    Ok(unsafe { std::slice::from_raw_parts(map.as_ptr().cast(), map.len() / size_of::<T>()) })
}

/// Lets `work` write to `size` bytes that may be read-only, and then protects them as before.
///
/// # Safety
/// The pages must hold no code, since they cannot be executed meanwhile.
pub unsafe fn with_writable<T>(
    start: *mut u8,
    size: usize,
    work: impl FnOnce() -> T,
) -> io::Result<T> {
    // SAFETY: the caller vouches that the pages need only be readable.
    let _restore =
        unsafe { region::protect_with_handle(start, size, region::Protection::READ_WRITE) }
            .map_err(io::Error::other)?;
    Ok(work())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    #[test]
    fn a_counter_shows_in_its_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, [0; 8]).unwrap();
        let [_, second] = shared_counters(file.path()).unwrap() else { panic!("two counters") };
        second.fetch_add(7, SeqCst);
        assert_eq!(std::fs::read(&file).unwrap(), [0u32, 7].map(u32::to_ne_bytes).concat());
    }

    #[test]
    fn only_memory_that_exists_is_read() {
        let bytes = Vec::from_iter((0..10_000).map(|index| index as u8));
        assert_eq!(read(bytes.as_ptr().expose_provenance(), bytes.len()), Some(bytes.clone()));
        let closed = region::alloc(1, region::Protection::NONE).unwrap();
        assert_eq!(read(closed.as_ptr::<u8>().addr(), 1), None);
        assert_eq!(read(8, usize::MAX), None);
    }

    #[test]
    fn a_page_is_writable_only_for_the_work() {
        let mut page = region::alloc(1, region::Protection::READ).unwrap();
        let byte = page.as_mut_ptr::<u8>();
        // SAFETY: the page is this test's own.
        let written = unsafe { with_writable(byte, 1, || byte.write(7)).map(|()| byte.read()) };
        assert_eq!(written.unwrap(), 7);
        assert!(!region::query(byte).unwrap().is_writable());
    }
}
