//! Tries one library. That may crash or hang, so it is done in a worker.

use std::ffi::{CStr, c_char, c_void};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use clinic_os::library::{self, Library};
use clinic_os::process::Exit;
use clinic_os::worker::{Deadline, Loss, Mode, Parent, Worker};
use clinic_runtime::Kind;
use serde::{Deserialize, Serialize};

pub const ROLE: &str = "doctor";

/// A driver's first start may fill its caches.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum LibraryKind {
    Loader,
    Driver,
    Layer,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Loaded {
    /// The real path.
    pub(super) path: PathBuf,
    /// For a driver: whether it offers a platform.
    pub(super) has_platform: bool,
    /// For a loader: the devices that it finds.
    pub(super) devices: Vec<Seen>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Seen {
    pub(super) name: String,
    pub(super) is_gpu: bool,
    /// Why it cannot build an empty kernel.
    pub(super) failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Failure {
    /// In the dynamic linker's words.
    Unloadable(String),
    /// What the library did, as a sentence without its subject.
    Fatal(String),
}

pub(super) type Probed = Result<Loaded, Failure>;

pub(super) fn ask(kind: LibraryKind, library: &str) -> Probed {
    let start = || {
        let mut command = Worker::command(ROLE)?;
        command.env("OPENCL_DYLIB_PATH", library);
        Worker::start(command, Mode::Background)
    };
    let mut worker = start().map_err(|error| Failure::Unloadable(error.to_string()))?;
    worker.ask(&(kind, library), Deadline::after(TIMEOUT)).unwrap_or_else(|loss| {
        Err(Failure::Fatal(match loss {
            Loss::TimedOut => format!("gives no answer in {} seconds", TIMEOUT.as_secs()),
            Loss::Ended { exit: Exit::Code(_), log } => format!("ends the process: {log}"),
            Loss::Ended { exit: Exit::Crashed(signal) | Exit::Killed(signal), .. } => {
                format!("crashes with {signal}")
            }
            Loss::Broken(error) => format!("disturbs the process: {error}"),
        }))
    })
}

pub(super) fn names(devices: &[Seen]) -> String {
    let mut names: Vec<_> = devices.iter().map(|device| device.name.as_str()).collect();
    names.sort_unstable();
    if names.is_empty() { "no device".to_owned() } else { names.join(", ") }
}

/// The worker's side.
pub fn serve(parent: &Parent) -> io::Result<()> {
    while let Some((kind, library)) = parent.request::<(LibraryKind, String)>()? {
        parent.reply(&load(kind, &library))?;
    }
    Ok(())
}

fn load(kind: LibraryKind, name: &str) -> Probed {
    type GetAddress = unsafe extern "C" fn(*const c_char) -> *mut c_void;
    type GetPlatforms = unsafe extern "C" fn(u32, *mut c_void, *mut u32) -> i32;
    const GET_PLATFORMS: &CStr = c"clIcdGetPlatformIDsKHR";
    let noun = match kind {
        LibraryKind::Loader => "loader",
        LibraryKind::Driver => "driver",
        LibraryKind::Layer => "layer",
    };
    let foreign = || Failure::Unloadable(format!("{name} is a library, but not an OpenCL {noun}"));
    // SAFETY: any OpenCL program on this machine would load the library, and this process is spare.
    let library = unsafe { Library::open(name.as_ref()) }.map_err(Failure::Unloadable)?;
    if let LibraryKind::Layer = kind {
        let loaded = Loaded { path: name.into(), has_platform: false, devices: Vec::new() };
        return library.exports(c"clGetLayerInfo").then_some(loaded).ok_or_else(foreign);
    }
    // SAFETY: loaders and drivers both export this function, with this type.
    let get_address = unsafe { library.function::<GetAddress>(c"clGetExtensionFunctionAddress") }
        .ok_or_else(foreign)?;
    let path = library::file_at(get_address as usize).unwrap_or_else(|| name.into());
    let mut loaded = Loaded { path, has_platform: false, devices: Vec::new() };
    match kind {
        LibraryKind::Loader | LibraryKind::Layer => loaded.devices = devices(),
        // SAFETY: these are the steps that cl_khr_icd prescribes for a loader.
        LibraryKind::Driver => unsafe {
            let address = get_address(GET_PLATFORMS.as_ptr());
            let get_platforms = std::mem::transmute::<*mut c_void, Option<GetPlatforms>>(address);
            let mut count = 0;
            get_platforms.ok_or_else(foreign)?(0, std::ptr::null_mut(), &mut count);
            loaded.has_platform = count > 0;
        },
    }
    Ok(loaded)
}

fn devices() -> Vec<Seen> {
    let see = |device: clinic_runtime::Device| Seen {
        failure: match device.build("kernel void empty(global int *out) { *out = 0; }", "") {
            Ok(verdict) => verdict
                .outcome
                .err()
                .map(|status| format!("error {status}: {}", verdict.log.trim())),
            Err(error) => Some(error.to_string()),
        },
        is_gpu: device.kind == Kind::Gpu,
        name: device.name,
    };
    clinic_runtime::devices().unwrap_or_default().into_iter().map(see).collect()
}
