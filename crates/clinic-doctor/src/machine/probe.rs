//! Tries one library. That may crash or hang, so it is done in a process of its own.

use std::ffi::{CStr, c_char, c_void};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use clinic_runtime::Kind;
use libloading::Library;
use serde::{Deserialize, Serialize};

/// A driver's first start may fill its caches.
const PATIENCE: Duration = Duration::from_secs(60);
const TIMED_OUT: i32 = 124;
/// Drivers write to standard output too.
const MARK: &str = "\nclinic-probe ";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Role {
    Loader,
    Driver,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Loaded {
    /// The real path.
    pub(super) path: PathBuf,
    /// Of a driver: whether it finds anything to drive.
    pub(super) has_platform: bool,
    /// Of a loader.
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

/// `child` passes its last argument to [`serve`].
pub(super) fn ask(mut child: Command, role: Role, library: &str) -> Probed {
    child.arg(serde_json::json!([role, library]).to_string()).env("OPENCL_DYLIB_PATH", library);
    let output = child
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Failure::Unloadable(error.to_string()))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let answer = printed
        .split_once(MARK)
        .and_then(|(_, rest)| serde_json::from_str(rest.lines().next()?).ok());
    answer.unwrap_or_else(|| {
        Err(Failure::Fatal(match (output.status.code(), output.status.signal()) {
            (Some(TIMED_OUT), _) => format!("gives no answer in {} seconds", PATIENCE.as_secs()),
            (_, Some(signal)) => format!("crashes with signal {signal}"),
            _ => format!("ends the process: {}", String::from_utf8_lossy(&output.stderr).trim()),
        }))
    })
}

/// The child's side. Returns what it is to print.
pub fn serve(question: &str) -> serde_json::Result<String> {
    let (role, library): (Role, String) = serde_json::from_str(question)?;
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        std::process::exit(TIMED_OUT);
    });
    Ok(format!("{MARK}{}\n", serde_json::to_string(&load(role, &library))?))
}

fn load(role: Role, name: &str) -> Probed {
    type GetAddress = unsafe extern "C" fn(*const c_char) -> *mut c_void;
    type GetPlatforms = unsafe extern "C" fn(u32, *mut c_void, *mut u32) -> i32;
    const GET_PLATFORMS: &CStr = c"clIcdGetPlatformIDsKHR";
    let linker = |error: libloading::Error| {
        Failure::Unloadable(
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string),
        )
    };
    let kind = match role {
        Role::Loader => "loader",
        Role::Driver => "driver",
    };
    let foreign = || Failure::Unloadable(format!("{name} is a library, but no OpenCL {kind}"));
    // SAFETY: any OpenCL program on this machine would load the library, and this process is spare.
    let library = Box::leak(Box::new(unsafe { Library::new(name) }.map_err(linker)?));
    // SAFETY: loaders and drivers both export this function, with this type.
    let get_address = *unsafe { library.get::<GetAddress>(c"clGetExtensionFunctionAddress") }
        .map_err(|_| foreign())?;
    let path = mapped_file(get_address as usize).unwrap_or_else(|| name.into());
    let mut loaded = Loaded { path, has_platform: false, devices: Vec::new() };
    match role {
        Role::Loader => loaded.devices = devices(),
        // SAFETY: these are the steps that cl_khr_icd prescribes for a loader.
        Role::Driver => unsafe {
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

/// The file whose code lies at `address`.
fn mapped_file(address: usize) -> Option<PathBuf> {
    std::fs::read_to_string("/proc/self/maps").ok()?.lines().find_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(line[line.find('/')?..].into()).filter(|_| range.contains(&address))
    })
}
