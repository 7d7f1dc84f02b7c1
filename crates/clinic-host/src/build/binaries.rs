//! Knows a binary by its recipe: stores that when the application takes the binary out of the driver,
//! and finds it again when some process gives the same bytes back.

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
    // Stored again, it would put today's compiler in the place of the one that made the binary.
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

/// The device and the driver that made a binary, if Clinic saw that and they are not the ones that get it.
pub fn foreign_maker(
    driver: &'static dyn Driver,
    launcher: &Launcher,
    binary: Binary,
) -> Option<String> {
    recall(driver, launcher, binary)?.foreign_maker()
}
