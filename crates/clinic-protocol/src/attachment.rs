//! The files of `clinic attach`, and how a program in an attached folder starts its own launcher.
//!
//! The layer lies there under the loader's name. In a program that no `clinic run` has started, it starts
//! the copy of `clinic` beside it as a watcher. That does a launcher's work, and writes to a log.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use clinic_os::files::{Draft, Identity};
use clinic_os::folders::{self, Base};
use clinic_os::process;

use crate::Settings;

pub const FORWARDER: &str = "OpenCL.dll";
/// The name that the program's own `OpenCL.dll` has meanwhile.
pub const OWN_LOADER: &str = "OpenCL.before-clinic.dll";
pub const WATCHER: &str = "clinic-attached.exe";
/// The watcher's command, which is followed by the number of the program's process.
pub const COMMAND: &str = "watch-attached";

const PAUSE: Duration = Duration::from_millis(5);
/// A watcher may have to load every driver, to find the device of `--device`.
const MOST_PAUSES: u32 = 12_000;

/// The log of the programs in `folder`. It quotes their source, so it lies among the user's own files.
pub fn log(folder: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    Identity::of(folder).hash(&mut hasher);
    let mut name = folder.file_name().unwrap_or("drive".as_ref()).to_owned();
    name.push(format!("-{:08x}.log", hasher.finish() as u32));
    Ok(logs()?.join(name))
}

fn logs() -> io::Result<PathBuf> {
    let logs =
        Base::State.path().map_or_else(folders::spare, |it| Ok(it.join("clinic")))?.join("logs");
    folders::make_private(&logs).map(|()| logs)
}

/// Where a watcher leaves the settings for `program`.
fn handover(program: u32, watcher: u32) -> io::Result<PathBuf> {
    Ok(logs()?.join(format!("{program}-{watcher}.settings")))
}

/// The layer's side.
pub fn start_watcher(folder: &Path) -> io::Result<Settings> {
    let own = std::process::id();
    let watcher = process::start_apart(&folder.join(WATCHER), &format!("{COMMAND} {own}"))?;
    let handover = handover(own, watcher)?;
    for _ in (0..MOST_PAUSES).take_while(|_| process::exists(watcher)) {
        if let Ok(text) = fs::read(&handover) {
            _ = fs::remove_file(&handover);
            return Ok(serde_json::from_slice(&text)?);
        }
        std::thread::sleep(PAUSE);
    }
    Err(io::Error::other("it gave no answer"))
}

/// The watcher's side.
pub fn hand_over(settings: &Settings, program: u32) -> io::Result<()> {
    Draft::private(&handover(program, std::process::id())?, &serde_json::to_vec(settings)?)?
        .replace()
}
