//! What a worker is asked and answers. Each message is a length and so many bytes.

use std::ffi::OsString;
use std::io::{self, Read, Write};

use clinic_launch::Variant;
use clinic_runtime::{Clock, Device};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Rig;
use crate::outputs::Judge;

/// The first message. Its reply is the device's clock.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(super) file: OsString,
    pub(super) device: usize,
    /// Its plan gives the buffers their types.
    pub(super) baseline: Variant,
    /// The buffers that a check sends back.
    pub(super) outputs: Vec<String>,
    /// And those that it sends only if they have changed.
    pub(super) inputs: Vec<String>,
}

impl Setup {
    pub(crate) fn new(rig: &Rig, device: &Device, baseline: &Variant, judge: &Judge) -> Self {
        let file = rig.file.path().as_os_str().to_owned();
        Self {
            file,
            device: device.index,
            baseline: baseline.clone(),
            outputs: judge.buffers(),
            inputs: judge.inputs(),
        }
    }
}

/// A worker holds one version in each slot, and they share their memory. A reply is a `Result`.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Gives the repairs that it took.
    Build(usize, Variant),
    /// Gives the time for a run.
    Time(usize, Clock),
    /// Runs on fresh copies of all inputs. A message for each output follows the reply, and then
    /// two for each input: what it holds and what it held, both empty if they are the same.
    Check(usize),
}

pub(super) fn send_bytes(mut to: impl Write, bytes: &[u8]) -> io::Result<()> {
    to.write_all(&(bytes.len() as u64).to_le_bytes())?;
    to.write_all(bytes)
}

pub(super) fn send(to: impl Write, message: &impl Serialize) -> io::Result<()> {
    send_bytes(to, &serde_json::to_vec(message)?)
}

pub(super) fn receive_bytes(mut from: impl Read) -> io::Result<Vec<u8>> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    from.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    bytes.try_reserve_exact(length as usize)?;
    let is_whole = from.take(length).read_to_end(&mut bytes)? as u64 == length;
    if is_whole { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

pub(super) fn receive<T: DeserializeOwned>(from: impl Read) -> io::Result<T> {
    Ok(serde_json::from_slice(&receive_bytes(from)?)?)
}
