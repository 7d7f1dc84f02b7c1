//! The worker's own side of the connection.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{VARIABLE, message};
use crate::channel::Channel;
use crate::sys;
use crate::sys::process::{Group, forbid_core_dump};

/// The process that started this one with [`Worker::start`](super::Worker::start).
pub struct Parent {
    channel: Arc<Channel>,
    requests: Receiver<Vec<u8>>,
}

impl Parent {
    /// From now on this process ends with its parent.
    pub fn connect() -> io::Result<Self> {
        let channel = Arc::new(inherited_channel()?);
        // Only a background worker leads a group. Its crashes are expected.
        if Group::is_led_by_this_process() {
            forbid_core_dump();
        }
        let ((sender, requests), watched) = (mpsc::channel(), channel.clone());
        std::thread::spawn(move || {
            while let Ok(request) = message::receive_bytes(&*watched) {
                _ = sender.send(request);
            }
            // An orderly exit would wait for a driver that hangs.
            Group::kill_own();
        });
        Ok(Self { channel, requests })
    }

    /// Waits for the next request. There is none after [`Worker::finish`](super::Worker::finish).
    pub fn request<Request: DeserializeOwned>(&self) -> io::Result<Option<Request>> {
        let request = self.requests.recv().ok().filter(|bytes| bytes != message::END);
        request.map(|bytes| message::decode(&bytes)).transpose()
    }

    pub fn reply(&self, reply: &impl Serialize) -> io::Result<()> {
        message::send(&*self.channel, reply)
    }

    /// For what is too large to go into a reply.
    pub fn send_bytes(&self, bytes: &[u8]) -> io::Result<()> {
        message::send_bytes(&*self.channel, bytes)
    }
}

fn inherited_channel() -> io::Result<Channel> {
    let number = std::env::var(VARIABLE).ok().and_then(|number| number.parse().ok());
    let number =
        number.ok_or_else(|| io::Error::other("this process has no parent to work for"))?;
    // SAFETY: the parent left this end open for the worker, and nothing here closes it.
    unsafe { sys::channel::inherited(number) }.map(Channel)
}
