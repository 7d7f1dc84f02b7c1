//! The statuses with which the system ends a process, and the console's events.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

use super::checked;

/// The statuses of faults, and their names.
pub(super) const FAULTS: [(NTSTATUS, &str); 17] = [
    (0xE06D_7363_u32 as NTSTATUS, "uncaught C++ exception"),
    (STATUS_ACCESS_VIOLATION, "access violation"),
    (STATUS_ASSERTION_FAILURE, "failed assertion"),
    (STATUS_BREAKPOINT, "breakpoint"),
    (STATUS_DATATYPE_MISALIGNMENT, "misaligned access"),
    (STATUS_DLL_INIT_FAILED, "a DLL failed to start"),
    (STATUS_DLL_NOT_FOUND, "a DLL is missing"),
    (STATUS_ENTRYPOINT_NOT_FOUND, "a DLL lacks a function"),
    (STATUS_GUARD_PAGE_VIOLATION, "guard page violation"),
    (STATUS_HEAP_CORRUPTION, "heap corruption"),
    (STATUS_ILLEGAL_INSTRUCTION, "illegal instruction"),
    (STATUS_IN_PAGE_ERROR, "in-page error"),
    (STATUS_INTEGER_DIVIDE_BY_ZERO, "integer division by zero"),
    (STATUS_INTEGER_OVERFLOW, "integer overflow"),
    (STATUS_INVALID_IMAGE_FORMAT, "a DLL is for another architecture"),
    (STATUS_STACK_BUFFER_OVERRUN, "abort or stack buffer overrun"),
    (STATUS_STACK_OVERFLOW, "stack overflow"),
];

/// A handler carries no state.
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
static IS_PENDING: AtomicBool = AtomicBool::new(false);

pub(crate) fn name(status: i32) -> &'static str {
    FAULTS.iter().find(|it| it.0 == status).map_or("Ctrl-C", |it| it.1)
}

pub(crate) fn number(status: i32) -> String {
    format!("status {status:#010X}")
}

/// The console's events end the process as usual, except between [`Self::defer`] and [`Self::deliver`].
pub struct Interrupts {
    is_deferring: AtomicBool,
}

impl Interrupts {
    /// Ctrl-C, Ctrl-Break, and the closing of the console, which the system puts off for a few seconds.
    pub fn requests_to_stop() -> io::Result<Self> {
        // SAFETY: the handler has the right type, and only uses atomics.
        checked(unsafe { SetConsoleCtrlHandler(Some(handle), TRUE) })?;
        Ok(Self { is_deferring: false.into() })
    }

    /// Windows has no others.
    pub fn all() -> io::Result<Self> {
        Self::requests_to_stop()
    }

    pub fn defer(&self) {
        if !self.is_deferring.swap(true, SeqCst) {
            DEFERRALS.fetch_add(1, SeqCst);
        }
    }

    pub fn is_pending(&self) -> bool {
        IS_PENDING.load(SeqCst)
    }

    /// Ends the process if an event has been put off.
    pub fn deliver(self) {
        drop(self);
        if IS_PENDING.load(SeqCst) {
            std::process::exit(STATUS_CONTROL_C_EXIT);
        }
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(self.is_deferring.load(SeqCst).into(), SeqCst);
    }
}

/// It runs in a thread of its own.
extern "system" fn handle(event: u32) -> BOOL {
    if DEFERRALS.load(SeqCst) == 0 {
        return FALSE;
    }
    IS_PENDING.store(true, SeqCst);
    // After any other event the process ends when this returns.
    while ![CTRL_C_EVENT, CTRL_BREAK_EVENT].contains(&event) {
        std::thread::park();
    }
    TRUE
}
