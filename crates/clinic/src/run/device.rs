//! `--device`: finds the device that the program is to be shown.

use clinic_protocol::ChosenDevice;
use clinic_runtime::Device;

/// This initializes a loader, which may truncate the lists of libraries in this process's environment.
pub(super) fn choose(selector: &str) -> Result<ChosenDevice, clinic_runtime::Error> {
    let devices = clinic_runtime::devices()?;
    let chosen = clinic_runtime::select(&devices, Some(selector))?;
    let is_namesake = |it: &&Device| it.platform == chosen.platform && it.name == chosen.name;
    Ok(ChosenDevice {
        platform: chosen.platform.trim().to_owned(),
        name: chosen.name.clone(),
        earlier_namesakes: devices[..chosen.index].iter().filter(is_namesake).count(),
    })
}
