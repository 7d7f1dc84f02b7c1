//! Sockets with a path.

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
pub(crate) use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};
use std::path::{Path, PathBuf};

use rustix::io::{FdFlags, fcntl_setfd};

/// A socket's path must be short, and `TMPDIR` may not be.
pub(crate) const OTHER_FOLDERS: &[&str] = &["/tmp", "/dev/shm"];

pub(crate) fn listen(folder: &Path) -> io::Result<(Listener, PathBuf)> {
    let address = folder.join("socket");
    Ok((Listener::bind(&address)?, address))
}

pub(crate) fn accept(listener: &Listener) -> io::Result<Stream> {
    Ok(listener.accept()?.0)
}

pub(crate) fn connect(address: &Path) -> io::Result<Stream> {
    Stream::connect(address)
}

/// The dynamic linker keeps a user's libraries out of a setuid program.
pub(crate) fn may_trust(_: &Path) -> bool {
    true
}

pub(crate) fn stop_receiving(stream: &Stream) -> io::Result<()> {
    stream.shutdown(Shutdown::Read)
}

/// The second end is inherited by a child, which knows it by the number.
pub(crate) fn pair() -> io::Result<(Stream, Stream, usize)> {
    let (own, childs) = Stream::pair()?;
    fcntl_setfd(&childs, FdFlags::empty())?;
    let number = childs.as_raw_fd() as usize;
    Ok((own, childs, number))
}

/// # Safety
/// The parent must have left the end of a [`pair`] with this number open, and nothing may close it.
pub(crate) unsafe fn inherited(number: usize) -> io::Result<Stream> {
    let number = RawFd::try_from(number).map_err(io::Error::other)?;
    // SAFETY: as the caller promises.
    let inherited = unsafe { BorrowedFd::borrow_raw(number) };
    fcntl_setfd(inherited, FdFlags::CLOEXEC)?;
    Ok(inherited.try_clone_to_owned()?.into())
}
