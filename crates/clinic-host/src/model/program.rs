//! Programs, and the stand-ins that hold their repairs.
//!
//! A program's source is fixed when it is created, but its options arrive with the build. So a repair is
//! built in a second program, the stand-in, for which the application's handle answers from then on.

use std::ffi::CString;
use std::sync::{Arc, Mutex};

use clinic_build::Repaired;

use super::Attachments;
use crate::{DeviceId, Held, ProgramId, lock};

pub struct ProgramRecord {
    pub id: ProgramId,
    /// Otherwise it was linked, or made from a binary, an intermediate language or built-in kernels.
    pub is_source: bool,
    builds: Mutex<Builds>,
    pub attachments: Attachments,
}

/// What has been built from a source.
#[derive(Clone, Default)]
pub struct Builds {
    /// The latest for each device.
    pub devices: Vec<DeviceBuild>,
    pub stand_in: Option<StandIn>,
}

#[derive(Clone)]
pub struct DeviceBuild {
    pub device: DeviceId,
    /// The application's options.
    pub asked: CString,
    /// The options that the driver was given, if it built with them.
    pub given: Option<CString>,
}

#[derive(Clone)]
pub struct StandIn {
    pub program: Held<ProgramId>,
    pub repaired: Arc<Repaired>,
    /// The stand-in's kernels name the application's program, and the driver does not keep that for them.
    pub(crate) _original: Held<ProgramId>,
}

impl ProgramRecord {
    pub(super) fn new(id: ProgramId, is_source: bool) -> Self {
        Self { id, is_source, builds: Mutex::default(), attachments: Attachments::default() }
    }

    pub fn builds(&self) -> Builds {
        lock(&self.builds).clone()
    }

    pub fn stand_in(&self) -> Option<StandIn> {
        lock(&self.builds).stand_in.clone()
    }

    /// The program that holds what was built for this one: its stand-in, or else itself.
    pub fn built(&self) -> ProgramId {
        lock(&self.builds).stand_in.as_ref().map_or(self.id, |stand_in| stand_in.program.id())
    }

    pub(crate) fn set_builds(&self, builds: Builds) {
        let earlier = std::mem::replace(&mut *lock(&self.builds), builds);
        drop(earlier);
    }
}
