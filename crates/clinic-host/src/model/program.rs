//! Programs, their recipes, and the stand-ins that hold their repairs.
//!
//! A program's source is fixed when it is created, but its options arrive with the build. So a repair is
//! built in a second program, the stand-in, for which the application's handle answers from then on.

use std::ffi::CString;
use std::sync::{Arc, Mutex};

use clinic_build::Repaired;
use clinic_rules::SubGroups;
use opencl_sys::CL_DEVICE_PARENT_DEVICE;

use super::Attachments;
use crate::build::{Bytes, NoSource, Recipe};
use crate::{ContextId, DeviceId, Driver, Held, ProgramId, Subject, lock};

pub struct ProgramRecord {
    pub id: ProgramId,
    /// Intel's runtime answers nothing about a program that only its kernels keep alive.
    pub context: ContextId,
    /// Otherwise it was linked, or made from a binary, an intermediate language or built-in kernels.
    pub is_source: bool,
    builds: Mutex<Builds>,
    /// At most one for each device.
    recipes: Mutex<Vec<Arc<Recipe>>>,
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
    pub(crate) source: Bytes,
    /// The sub-groups that the repaired source emulates.
    pub(crate) sub_groups: Option<SubGroups>,
    /// Kept for later builds for other devices. `None` if the program has only one device, and the text came
    /// from the store.
    pub(crate) repaired: Option<Arc<Repaired>>,
    /// Keeps the application's program alive. The stand-in's kernels report it as theirs, but do not retain it
    /// in the driver.
    pub(crate) _original: Held<ProgramId>,
}

impl ProgramRecord {
    pub(super) fn new(id: ProgramId, context: ContextId, is_source: bool) -> Self {
        let (builds, recipes, attachments) = Default::default();
        Self { id, context, is_source, builds, recipes, attachments }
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

    /// What the code that runs on `device` was built from. A sub-device runs its parent's.
    pub fn recipe(
        &self,
        driver: &'static dyn Driver,
        device: DeviceId,
    ) -> Result<Arc<Recipe>, NoSource> {
        let Some(recipe) = self.own_recipe(device) else {
            let parent = driver.handle(Subject::Device(device), CL_DEVICE_PARENT_DEVICE);
            return self.recipe(driver, parent.ok_or(NoSource::UnknownBinary)?);
        };
        recipe.doubt.clone().map_or(Ok(recipe), Err)
    }

    /// The sub-groups that a repair emulates, whether in this program, in one of its units, or in the source of
    /// its binary.
    pub fn sub_groups(&self) -> Option<SubGroups> {
        let recipes = self.recipes();
        recipes.iter().rev().flat_map(|recipe| &recipe.units).find_map(|unit| unit.sub_groups)
    }

    /// The recipes for all devices, including those that are in doubt.
    pub fn recipes(&self) -> Vec<Arc<Recipe>> {
        lock(&self.recipes).clone()
    }

    pub(crate) fn own_recipe(&self, device: DeviceId) -> Option<Arc<Recipe>> {
        lock(&self.recipes).iter().find(|recipe| recipe.device == device).cloned()
    }

    pub(crate) fn set_recipe(&self, recipe: Recipe) {
        self.forget_recipes(&[recipe.device]);
        lock(&self.recipes).push(Arc::new(recipe));
    }

    /// A recipe's attachments may hold the driver's objects, so it is dropped with no lock held.
    pub(crate) fn forget_recipes(&self, devices: &[DeviceId]) {
        let is_named = |recipe: &mut Arc<Recipe>| devices.contains(&recipe.device);
        let forgotten: Vec<_> = lock(&self.recipes).extract_if(.., is_named).collect();
        drop(forgotten);
    }
}
