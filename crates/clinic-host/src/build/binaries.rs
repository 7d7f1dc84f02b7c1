//! Links binaries to their recipes. A recipe is stored when the application takes a binary out of the driver,
//! and is looked up when any process loads the same bytes.

use serde::{Deserialize, Serialize};

use super::device::compiler;
use super::store::{Key, Store};
use super::{Compilation, NoSource, Recipe};
use crate::model::ProgramRecord;
use crate::{DeviceId, Driver, Launcher};

#[derive(Clone, Copy)]
pub struct Binary<'a> {
    pub device: DeviceId,
    pub bytes: &'a [u8],
}

/// A recipe as it is stored. The store's version covers this, and all the types in it.
#[derive(Serialize, Deserialize)]
struct Entry {
    compiler: String,
    units: Vec<Compilation>,
    link_options: Option<String>,
    doubt: Option<NoSource>,
}

pub(crate) fn remember(
    driver: &'static dyn Driver,
    launcher: &Launcher,
    program: &ProgramRecord,
    Binary { device, bytes }: Binary,
) {
    let Some(recipe) = program.own_recipe(device).filter(|_| !bytes.is_empty()) else { return };
    // Storing it again would replace the compiler that made the binary with the current one.
    if matches!(recipe.doubt, Some(NoSource::OtherCompiler(_))) {
        return;
    }
    let entry = Entry {
        compiler: compiler(driver, device),
        units: recipe.units.clone(),
        link_options: recipe.link_options.clone(),
        doubt: recipe.doubt.clone(),
    };
    if let Ok(value) = serde_json::to_vec(&entry) {
        Store::open(launcher).put(&Key::of(bytes), &value);
    }
}

pub(crate) fn recall(
    driver: &'static dyn Driver,
    launcher: &Launcher,
    Binary { device, bytes }: Binary,
) -> Option<Recipe> {
    let entry: Entry = serde_json::from_slice(&Store::open(launcher).get(&Key::of(bytes))?).ok()?;
    let is_foreign = entry.compiler != compiler(driver, device);
    let doubt = is_foreign.then_some(NoSource::OtherCompiler(entry.compiler)).or(entry.doubt);
    Some(Recipe::new(launcher, device, entry.units, entry.link_options, doubt))
}

/// The device and the driver that made a binary, if Clinic saw it made and they differ from those that load it.
pub fn foreign_maker(
    driver: &'static dyn Driver,
    launcher: &Launcher,
    binary: Binary,
) -> Option<String> {
    recall(driver, launcher, binary)?.foreign_maker()
}
