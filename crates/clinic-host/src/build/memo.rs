//! Remembers what Clinic has worked out about a program, so that a later run need not do that again.
//!
//! A driver that has a program in its own cache builds it in less time than Clinic takes to examine it. An
//! answer depends only on the question, the compiler and the version of Clinic, so those make its key.

use clinic_sema::target::Description;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::device::{compiler, describe};
use super::store::{Key, Store};
use crate::{DeviceId, Driver, Launcher};

/// The place in the store for the answer to one question.
pub(super) struct Memo {
    store: Store,
    key: Key,
}

impl Memo {
    /// `question` and `sources` must hold all that the answer depends on, except the device.
    pub(super) fn new(
        driver: &'static dyn Driver,
        launcher: &Launcher,
        device: DeviceId,
        question: impl Serialize,
        sources: &[&[u8]],
    ) -> Option<Self> {
        let settings = launcher.settings();
        // Each list begins with the layer, whose file name identifies this build of Clinic.
        let (_, layers) = settings.library_lists.first()?;
        let Description {
            capabilities, standards, language, local_memory, constant_memory, ..
        } = describe(driver, device);
        let heading = serde_json::to_vec(&(
            (layers.to_string_lossy(), settings.emulation),
            (compiler(driver, device), capabilities, standards, language),
            (local_memory, constant_memory),
            (question, Vec::from_iter(sources.iter().map(|source| source.len()))),
        ));
        let key = Key::of_parts(&[&[&heading.ok()?[..]], sources].concat());
        Some(Self { store: Store::open(launcher), key })
    }

    pub(super) fn get<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.store.get(&self.key)?).ok()
    }

    pub(super) fn put(&self, answer: &impl Serialize) {
        if let Ok(value) = serde_json::to_vec(answer) {
            self.store.put(&self.key, &value);
        }
    }
}
