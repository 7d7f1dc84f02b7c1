//! Streams of bytes between the processes of one user.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::folders::{self, TempDir};
use crate::sys::channel as sys;

/// One end of a connection. As with a file, a shared reference can read and write.
#[derive(Debug)]
pub struct Channel(pub(crate) sys::Stream);

impl Channel {
    /// `address` is a [`Listener`]'s.
    pub fn connect(address: &Path) -> io::Result<Self> {
        sys::connect(address).map(Self)
    }

    /// False if this process is elevated and the listener is not, so that the listener's settings must not
    /// be obeyed.
    pub fn may_trust(address: &Path) -> bool {
        sys::may_trust(address)
    }

    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.set_read_timeout(timeout)
    }

    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.set_write_timeout(timeout)
    }

    /// A reader gets what has been sent so far, and then the end.
    pub fn stop_receiving(&self) -> io::Result<()> {
        sys::stop_receiving(&self.0)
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
    socket: sys::Listener,
    address: PathBuf,
}

impl Listener {
    /// Listens in a new private folder, which the caller may use for other files too. The address
    /// lasts as long as the folder.
    pub fn open() -> io::Result<(Self, TempDir)> {
        Self::open_below(&std::env::temp_dir()).or_else(|error| {
            let mut others = sys::OTHER_FOLDERS.iter();
            others.find_map(|parent| Self::open_below(parent.as_ref()).ok()).ok_or(error)
        })
    }

    fn open_below(parent: &Path) -> io::Result<(Self, TempDir)> {
        let folder = folders::temporary_in(parent)?;
        let (socket, address) = sys::listen(folder.path())?;
        Ok((Self { socket, address }, folder))
    }

    pub fn address(&self) -> &Path {
        &self.address
    }

    /// Waits for one connection after another, without end.
    pub fn incoming(&self) -> impl Iterator<Item = Channel> {
        std::iter::repeat_with(|| sys::accept(&self.socket)).flatten().map(Channel)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_sent_is_read_after_receiving_stops() {
        let (listener, folder) = Listener::open().unwrap();
        assert!(folders::is_private(folder.path()));
        let sender = Channel::connect(listener.address()).unwrap();
        (&sender).write_all(b"sent").unwrap();
        let receiver = listener.incoming().next().unwrap();
        receiver.stop_receiving().unwrap();
        assert_eq!(io::read_to_string(&receiver).unwrap(), "sent");
    }

    #[test]
    fn a_read_ends_at_its_timeout_and_when_receiving_stops() {
        let (listener, _folder) = Listener::open().unwrap();
        let _silent = Channel::connect(listener.address()).unwrap();
        let receiver = listener.incoming().next().unwrap();
        receiver.set_read_timeout(Some(Duration::from_millis(10))).unwrap();
        assert_eq!((&receiver).read(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
        receiver.set_read_timeout(None).unwrap();
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| (&receiver).read(&mut [0]).unwrap());
            receiver.stop_receiving().unwrap();
            assert_eq!(reader.join().unwrap(), 0);
        });
    }

    #[test]
    fn senders_that_come_at_once_are_all_heard() {
        let (listener, _folder) = Listener::open().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..20 {
                scope.spawn(|| (&Channel::connect(listener.address()).unwrap()).write_all(b"x"));
            }
            let heard = listener.incoming().take(20).map(|it| io::read_to_string(&it).unwrap());
            assert_eq!(heard.collect::<String>(), "x".repeat(20));
        });
    }
}
