//! Remembers what became of a build, so that a later run need not examine the same program again.
//!
//! A driver that has a program in its own cache builds it in less time than Clinic takes to examine it. The
//! outcome depends only on the request, the compiler and the version of Clinic, so those make the key.

use clinic_report::Report;
use clinic_rules::SubGroups;
use clinic_sema::target::Description;
use serde::{Deserialize, Serialize};

use super::store::{Key, Store};
use super::{Text, device};
use crate::{BuildRequest, BuildStep, DeviceId, Driver, Launcher};

/// A build that has succeeded.
#[derive(Serialize, Deserialize)]
pub(super) struct Precedent {
    /// `None` if the driver got the program's own text.
    pub(super) repair: Option<(Text, Option<SubGroups>)>,
    pub(super) reports: Vec<Report>,
}

/// The place in the store for one request's precedent.
pub(super) struct Slot {
    store: Store,
    key: Key,
}

impl Slot {
    /// `None` if the outcome may also depend on files.
    pub(super) fn new(
        driver: &'static dyn Driver,
        launcher: &Launcher,
        request: &BuildRequest,
        written: &Text,
        device: DeviceId,
    ) -> Option<Self> {
        let settings = launcher.settings();
        // Each list begins with the layer, whose name has its fingerprint.
        let (_, layers) = settings.library_lists.first()?;
        if written.with_includes().is_some() {
            return None;
        }
        let Description {
            capabilities, standards, language, local_memory, constant_memory, ..
        } = device::describe(driver, device);
        let circumstances = (
            (layers.to_string_lossy(), settings.emulation),
            (device::compiler(driver, device), capabilities, standards, language),
            (local_memory, constant_memory),
            (matches!(request.step, BuildStep::Build), &written.options),
        );
        let key = Key::of_parts(&[&serde_json::to_vec(&circumstances).ok()?, &written.source]);
        Some(Self { store: Store::open(launcher), key })
    }

    pub(super) fn get(&self) -> Option<Precedent> {
        serde_json::from_slice(&self.store.get(&self.key)?).ok()
    }

    pub(super) fn put(&self, precedent: &Precedent) {
        if let Ok(value) = serde_json::to_vec(precedent) {
            self.store.put(&self.key, &value);
        }
    }
}
