//! Streams of bytes between the processes of one user.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::folders::{self, TempDir};

/// One end of a connection. As with a file, a shared reference can read and write.
#[derive(Debug)]
pub struct Channel(UnixStream);

impl Channel {
    /// `address` is a [`Listener`]'s.
    pub fn connect(address: &Path) -> io::Result<Self> {
        UnixStream::connect(address).map(Self)
    }

    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.set_read_timeout(timeout)
    }

    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.set_write_timeout(timeout)
    }

    /// A reader gets what has been sent so far, and then the end.
    pub fn stop_receiving(&self) -> io::Result<()> {
        self.0.shutdown(Shutdown::Read)
    }
}

impl Read for &Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.0).read(buffer)
    }
}

impl Write for &Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Accepts connections from the user's own processes.
pub struct Listener {
    socket: UnixListener,
    address: PathBuf,
}

impl Listener {
    /// Listens in a new private folder, which the caller may use for other files too. The address
    /// lasts as long as the folder.
    pub fn open() -> io::Result<(Self, TempDir)> {
        // A socket's path must be short, and `TMPDIR` may not be.
        Self::open_below(&std::env::temp_dir()).or_else(|error| {
            let mut others = ["/tmp", "/dev/shm"].into_iter();
            others.find_map(|parent| Self::open_below(parent.as_ref()).ok()).ok_or(error)
        })
    }

    fn open_below(parent: &Path) -> io::Result<(Self, TempDir)> {
        let folder = folders::temporary_in(parent)?;
        let address = folder.path().join("socket");
        Ok((Self { socket: UnixListener::bind(&address)?, address }, folder))
    }

    pub fn address(&self) -> &Path {
        &self.address
    }

    /// Waits for one connection after another, without end.
    pub fn incoming(&self) -> impl Iterator<Item = Channel> {
        self.socket.incoming().flatten().map(Channel)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_sent_is_read_after_receiving_stops() {
        let (listener, folder) = Listener::open().unwrap();
        assert!(folders::is_private(&folder.path().metadata().unwrap()));
        let sender = Channel::connect(listener.address()).unwrap();
        (&sender).write_all(b"sent").unwrap();
        let receiver = listener.incoming().next().unwrap();
        receiver.stop_receiving().unwrap();
        assert_eq!(io::read_to_string(&receiver).unwrap(), "sent");
    }
}
