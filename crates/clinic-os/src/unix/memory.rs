//! Reading memory without a fault.

use std::io::{self, Read};
use std::os::fd::AsRawFd;

/// Copies bytes of this process that may not exist. `None` unless all of them can be read.
pub fn read(address: usize, size: usize) -> Option<Vec<u8>> {
    /// A pipe takes this much without blocking.
    const PIECE: usize = 4096;
    let (mut reader, writer) = io::pipe().ok()?;
    let mut bytes = Vec::new();
    for start in (0..size).step_by(PIECE) {
        let from = std::ptr::with_exposed_provenance(address.checked_add(start)?);
        let length = PIECE.min(size - start);
        // SAFETY: the system checks the address, and answers a bad one with an error.
        let written = unsafe { libc::write(writer.as_raw_fd(), from, length) };
        (written == length as isize).then_some(())?;
        bytes.resize(start + length, 0);
        reader.read_exact(&mut bytes[start..]).ok()?;
    }
    Some(bytes)
}
