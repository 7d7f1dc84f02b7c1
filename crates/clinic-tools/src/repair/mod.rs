//! Repairs of calls whose meaning is certain. Each module is a tool that every run has, so it must cost
//! a working program next to nothing, and read a kernel's source only when it has cause to.

pub(crate) mod argument_width;
pub(crate) mod default_device;
pub(crate) mod empty_platform;
pub(crate) mod group_size;
pub(crate) mod long_name;
pub(crate) mod lossy_image;
pub(crate) mod missing_flush;
pub(crate) mod zeros;

use std::collections::HashSet;
use std::sync::Mutex;

use clinic_host::{Launcher, lock};
use clinic_report::Report;

/// Tells the user of a repair once, however often a loop needs it.
struct Notes {
    launcher: Launcher,
    told: Mutex<HashSet<String>>,
}

impl Notes {
    fn new(launcher: &Launcher) -> Self {
        Self { launcher: launcher.clone(), told: Mutex::default() }
    }

    fn once(&self, subject: impl Into<String>, report: impl FnOnce() -> Report) {
        if lock(&self.told).insert(subject.into()) {
            self.launcher.report(vec![report()]);
        }
    }
}
