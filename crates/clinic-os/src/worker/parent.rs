//! The worker's own side of the connection.

use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Signal, getpgrp, getpid, kill_current_process_group, kill_process};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{VARIABLE, message};
use crate::process::forbid_core_dump;

/// The process that started this one with [`Worker::start`](super::Worker::start).
pub struct Parent {
    socket: UnixStream,
    requests: Receiver<Vec<u8>>,
}

impl Parent {
    /// From now on this process ends with its parent.
    pub fn connect() -> io::Result<Self> {
        let socket = inherited_socket()?;
        // Only a background worker leads a process group. Its crashes are expected.
        let is_background = getpgrp() == getpid();
        if is_background {
            forbid_core_dump();
        }
        let ((sender, requests), watched) = (mpsc::channel(), socket.try_clone()?);
        std::thread::spawn(move || {
            while let Ok(request) = message::receive_bytes(&watched) {
                _ = sender.send(request);
            }
            // An orderly exit would wait for a driver that hangs.
            _ = match is_background {
                true => kill_current_process_group(Signal::KILL),
                false => kill_process(getpid(), Signal::KILL),
            };
        });
        Ok(Self { socket, requests })
    }

    /// Waits for the next request. There is none after [`Worker::finish`](super::Worker::finish).
    pub fn request<Request: DeserializeOwned>(&self) -> io::Result<Option<Request>> {
        let request = self.requests.recv().ok().filter(|bytes| bytes != message::END);
        request.map(|bytes| message::decode(&bytes)).transpose()
    }

    pub fn reply(&self, reply: &impl Serialize) -> io::Result<()> {
        message::send(&self.socket, reply)
    }

    /// For what is too large to go into a reply.
    pub fn send_bytes(&self, bytes: &[u8]) -> io::Result<()> {
        message::send_bytes(&self.socket, bytes)
    }
}

fn inherited_socket() -> io::Result<UnixStream> {
    let number = std::env::var(VARIABLE).ok().and_then(|number| number.parse::<RawFd>().ok());
    let number = number.filter(|&number| number >= 0);
    let number =
        number.ok_or_else(|| io::Error::other("this process has no parent to work for"))?;
    // SAFETY: the parent left this descriptor open for the worker, and nothing here closes it.
    let inherited = unsafe { BorrowedFd::borrow_raw(number) };
    fcntl_setfd(inherited, FdFlags::CLOEXEC)?;
    Ok(inherited.try_clone_to_owned()?.into())
}
