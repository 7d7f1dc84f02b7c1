//! Reading memory without a fault.

use std::ptr::null_mut;

use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::checked;

/// Copies bytes of this process that may not exist. `None` unless all of them can be read.
pub fn read(address: usize, size: usize) -> Option<Vec<u8>> {
    /// A size that is wrong fails before much is allocated for it.
    const PIECE: usize = 1 << 16;
    let mut bytes = Vec::<u8>::new();
    for start in (0..size).step_by(PIECE) {
        let from = std::ptr::with_exposed_provenance(address.checked_add(start)?);
        let length = PIECE.min(size - start);
        // Wine would read a closed page, and a guard page would lose its guard.
        let mut pages = region::query_range(from, length).ok()?;
        pages.all(|it| it.is_ok_and(|it| it.is_readable() && !it.is_guarded())).then_some(())?;
        bytes.resize(start + length, 0);
        let to = bytes[start..].as_mut_ptr().cast();
        // SAFETY: the system checks the address, and the piece has that room.
        checked(unsafe { ReadProcessMemory(GetCurrentProcess(), from, to, length, null_mut()) })
            .ok()?;
    }
    Some(bytes)
}
