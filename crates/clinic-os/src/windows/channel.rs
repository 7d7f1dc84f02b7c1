//! Named pipes, with a socket's timeouts.
//!
//! All their transfers are overlapped. Otherwise a thread that waits to read would block one that writes.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Storage::FileSystem::*;
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::*;
use windows_sys::Win32::System::Threading::{
    CreateEventW, INFINITE, SetEvent, WaitForMultipleObjects,
};
use windows_sys::core::BOOL;

use super::security::{self, Private};
use super::{checked, has_code, owned, wide};

pub(crate) const OTHER_FOLDERS: &[&str] = &[];
const BUFFER_BYTES: u32 = 1 << 16;
/// A listener that is stopped must not stop a program for good.
const CONNECTION_MILLISECONDS: u32 = 30_000;

#[derive(Debug)]
pub(crate) struct Stream {
    pipe: OwnedHandle,
    /// In milliseconds.
    read_timeout: AtomicU32,
    write_timeout: AtomicU32,
    /// The flag and the event are set together.
    has_stopped: AtomicBool,
    stop: OwnedHandle,
}

pub(crate) struct Listener {
    address: PathBuf,
    /// One instance is always open, so the name is never free for another process to take.
    next: Mutex<Stream>,
}

impl Stream {
    fn new(pipe: OwnedHandle) -> io::Result<Self> {
        let (read_timeout, write_timeout) = (INFINITE.into(), INFINITE.into());
        Ok(Self { pipe, read_timeout, write_timeout, has_stopped: false.into(), stop: event()? })
    }

    pub(crate) fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.read_timeout.store(milliseconds(timeout), Relaxed);
        Ok(())
    }

    pub(crate) fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.write_timeout.store(milliseconds(timeout), Relaxed);
        Ok(())
    }

    /// Returns only when the operation that `start` begins has ended or is cancelled, so that may use
    /// the caller's buffers. `stop` ends the wait early.
    fn complete(
        &self,
        timeout: u32,
        stop: Option<&OwnedHandle>,
        start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> BOOL,
    ) -> io::Result<usize> {
        let (pipe, done, mut count) = (self.pipe.as_raw_handle(), event()?, 0);
        let mut operation = OVERLAPPED { hEvent: done.as_raw_handle(), ..Default::default() };
        let operation = &raw mut operation;
        match checked(start(pipe, operation)) {
            Err(error) if !has_code(&error, ERROR_IO_PENDING) => return Err(error),
            _ => {}
        }
        let events = [&done, stop.unwrap_or(&done)].map(AsRawHandle::as_raw_handle);
        // SAFETY: the handles are open, and the last call waits until the system has let go of `operation`.
        let ended = unsafe {
            let awaited = 1 + u32::from(stop.is_some());
            if WaitForMultipleObjects(awaited, events.as_ptr(), FALSE, timeout) != WAIT_OBJECT_0 {
                CancelIoEx(pipe, operation);
            }
            checked(GetOverlappedResult(pipe, operation, &mut count, TRUE))
        };
        match ended {
            Err(error) if has_code(&error, ERROR_OPERATION_ABORTED) => {
                Err(ErrorKind::WouldBlock.into())
            }
            ended => ended.map(|()| count as usize),
        }
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (start, room) = (buffer.as_mut_ptr(), buffer.len().min(BUFFER_BYTES as usize) as u32);
        // SAFETY: the buffer has that room, and outlasts the operation.
        let read = |pipe, operation| unsafe { ReadFile(pipe, start, room, null_mut(), operation) };
        match self.complete(self.read_timeout.load(Relaxed), Some(&self.stop), read) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(0),
            Err(_) if self.has_stopped.load(Relaxed) => Ok(0),
            read => read,
        }
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (start, length) = (bytes.as_ptr(), bytes.len().min(BUFFER_BYTES as usize) as u32);
        // SAFETY: so many bytes are there, and outlast the operation.
        self.complete(self.write_timeout.load(Relaxed), None, |pipe, operation| unsafe {
            WriteFile(pipe, start, length, null_mut(), operation)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A pipe's name is no path in a folder. The pipe has permissions of its own.
pub(crate) fn listen(_: &Path) -> io::Result<(Listener, PathBuf)> {
    let address = new_address();
    let next = Mutex::new(instance(&address, FILE_FLAG_FIRST_PIPE_INSTANCE)?);
    Ok((Listener { address: address.clone(), next }, address))
}

pub(crate) fn accept(listener: &Listener) -> io::Result<Stream> {
    let mut next = listener.next.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the operation needs no buffer.
    let connect = |pipe, operation| unsafe { ConnectNamedPipe(pipe, operation) };
    let connected = next.complete(INFINITE, None, connect);
    let stream = std::mem::replace(&mut *next, instance(&listener.address, 0)?);
    match connected {
        // These say that the client came first, or has sent its bytes and gone.
        Err(error)
            if !has_code(&error, ERROR_PIPE_CONNECTED) && !has_code(&error, ERROR_NO_DATA) =>
        {
            Err(error)
        }
        _ => Ok(stream),
    }
}

pub(crate) fn connect(address: &Path) -> io::Result<Stream> {
    let mut options = File::options();
    options.read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED);
    // The listener is not to act with this process's rights.
    options.security_qos_flags(SECURITY_IDENTIFICATION);
    loop {
        match options.open(address) {
            Err(error) if has_code(&error, ERROR_PIPE_BUSY) => {
                // SAFETY: the name ends in a zero.
                checked(unsafe { WaitNamedPipeW(wide(address).as_ptr(), CONNECTION_MILLISECONDS) })?
            }
            pipe => return Stream::new(pipe?.into()),
        }
    }
}

pub(crate) fn may_trust(address: &Path) -> bool {
    let is_elevated = |stream: Stream| {
        let mut listener = 0;
        // SAFETY: the pipe is open.
        unsafe { GetNamedPipeServerProcessId(stream.pipe.as_raw_handle(), &mut listener) };
        security::is_elevated(listener)
    };
    !security::is_elevated(std::process::id()) || connect(address).is_ok_and(is_elevated)
}

pub(crate) fn stop_receiving(stream: &Stream) -> io::Result<()> {
    stream.has_stopped.store(true, Relaxed);
    // SAFETY: the event is open.
    checked(unsafe { SetEvent(stream.stop.as_raw_handle()) })
}

/// The second end is inherited by a child, which knows it by the number.
pub(crate) fn pair() -> io::Result<(Stream, Stream, usize)> {
    let address = new_address();
    let (own, childs) = (instance(&address, FILE_FLAG_FIRST_PIPE_INSTANCE)?, connect(&address)?);
    let handle = childs.pipe.as_raw_handle();
    // SAFETY: the handle is open.
    checked(unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) })?;
    Ok((own, childs, handle.addr()))
}

/// # Safety
/// The parent must have left the end of a [`pair`] with this number open, and nothing may close it.
pub(crate) unsafe fn inherited(number: usize) -> io::Result<Stream> {
    // SAFETY: as the caller promises.
    let inherited = unsafe {
        checked(SetHandleInformation(number as HANDLE, HANDLE_FLAG_INHERIT, 0))?;
        BorrowedHandle::borrow_raw(number as HANDLE)
    };
    Stream::new(inherited.try_clone_to_owned()?)
}

fn new_address() -> PathBuf {
    format!(r"\\.\pipe\clinic-{:016x}", RandomState::new().hash_one(std::process::id())).into()
}

fn instance(address: &Path, flags: u32) -> io::Result<Stream> {
    let (name, private) = (wide(address), Private::new()?);
    // SAFETY: the name ends in a zero, and the attributes outlast the call.
    Stream::new(unsafe {
        owned(CreateNamedPipeW(
            name.as_ptr(),
            PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
            PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS,
            PIPE_UNLIMITED_INSTANCES,
            BUFFER_BYTES,
            BUFFER_BYTES,
            0,
            &private.attributes(),
        ))
    }?)
}

/// A manual-reset event.
fn event() -> io::Result<OwnedHandle> {
    // SAFETY: the pointers are optional.
    unsafe { owned(CreateEventW(null(), TRUE, FALSE, null())) }
}

fn milliseconds(timeout: Option<Duration>) -> u32 {
    timeout.and_then(|it| it.as_millis().try_into().ok()).unwrap_or(INFINITE)
}
