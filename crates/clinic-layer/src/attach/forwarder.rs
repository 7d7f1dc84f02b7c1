//! The entry point for `clinic attach`: this library under the loader's name, in the program's folder.
//!
//! It exports what a loader does, and passes each call through the hooks to the real loader. On x86-64
//! Windows every argument and result of OpenCL takes one word, so the exports need no other type.

use std::cell::Cell;
use std::ffi::CString;
use std::io::Write;
use std::mem::transmute;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clinic_calls::{FUNCTIONS, Id};
use clinic_host::guarded;
use clinic_loaders::Loader;
use clinic_os::files::open_log;
use clinic_os::library::{self, Library};
use clinic_protocol::Settings;
use clinic_protocol::attachment::{self, FORWARDER, OWN_LOADER, WATCHER};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_INVALID_OPERATION, CL_PLATFORM_NOT_FOUND_KHR, cl_int};

use super::{announce, drivers, is_first_copy, layerless, tables};
use crate::convert::store;
use crate::route;
use crate::table::Table;

/// `None` if this library has another name, as it has under `clinic run`.
static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let own = library::file_at(settings as *const () as usize)?;
    is_named(&own, FORWARDER).then(|| own.parent().map(Path::to_owned))?
});
static LOADER: LazyLock<Option<(PathBuf, Library)>> = LazyLock::new(open_loader);
static PLAIN: LazyLock<Table> = LazyLock::new(|| Table(plain_table()));
static HOOKED: LazyLock<Table> = LazyLock::new(|| {
    IS_STARTING.set(true);
    let hooked = guarded(hooked_table).flatten();
    IS_STARTING.set(false);
    Table(hooked.unwrap_or(PLAIN.0))
});

thread_local! {
    /// A driver may call the loader while it is loaded.
    static IS_STARTING: Cell<bool> = const { Cell::new(false) };
}

/// Starts the watcher process and returns its settings, if this is an attached folder's library.
pub(crate) fn settings() -> Option<Settings> {
    let complain = |error: &_| {
        complain(&format!(
            "cannot start {WATCHER}: {error}; builds are repaired, but no option of `attach` applies and nothing is logged"
        ))
    };
    attachment::start_watcher(FOLDER.as_ref()?).inspect_err(complain).ok()
}

fn complain(text: &str) {
    let log = FOLDER.as_ref().and_then(|folder| open_log(&attachment::log(folder).ok()?).ok());
    _ = log.map(|mut log| log.write_all(format!("clinic: {text}\n").as_bytes()));
}

fn is_named(file: &Path, name: &str) -> bool {
    file.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name))
}

fn open_loader() -> Option<(PathBuf, Library)> {
    let own = Some(FOLDER.as_ref()?.join(OWN_LOADER)).filter(|own| own.exists());
    let path = own.or_else(|| Some(library::system_folder()?.join(FORWARDER)))?;
    // SAFETY: the program would have loaded this library.
    let loader = unsafe { Library::open(path.as_ref()) };
    let complain = |reason: &_| complain(&format!("cannot load {}: {reason}", path.display()));
    loader.inspect_err(complain).ok().map(|loader| (path, loader))
}

/// # Safety
/// `F` must be the type of a pointer to that function.
unsafe fn loaders_function<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: as the caller promises.
    unsafe { LOADER.as_ref()?.1.function(&CString::new(name).ok()?) }
}

fn hooked_table() -> Option<cl_icd_dispatch> {
    let (path, _) = LOADER.as_ref()?;
    let is_watcher = std::env::current_exe().is_ok_and(|program| is_named(&program, WATCHER));
    if is_watcher || !is_first_copy() {
        return None;
    }
    let table = route::open(PLAIN.0)?;
    announce();
    // A plug-in may open the system's loader by its full path.
    tables::hook(&Loader::read(path).map(|loader| drivers::open(&loader)).unwrap_or_default());
    Some(table)
}

fn table() -> &'static cl_icd_dispatch {
    if IS_STARTING.get() { &PLAIN.0 } else { &HOOKED.0 }
}

/// The answer to a function that the real loader lacks.
///
/// # Safety
/// `arguments` must be the application's for that function.
unsafe fn refuse(function: Id, arguments: &[usize]) -> usize {
    let place = |index: usize| std::ptr::with_exposed_provenance_mut::<cl_int>(arguments[index]);
    // SAFETY: each is null, or the application's place for the result.
    unsafe {
        match (function, FUNCTIONS[function as usize].status) {
            (Id::clGetPlatformIDs, _) => {
                store(place(2), 0);
                CL_PLATFORM_NOT_FOUND_KHR as usize
            }
            (_, Some(status)) => {
                store(place(status), CL_INVALID_OPERATION);
                0
            }
            (
                Id::clSVMAlloc
                | Id::clGetExtensionFunctionAddress
                | Id::clGetExtensionFunctionAddressForPlatform,
                _,
            ) => 0,
            _ => CL_INVALID_OPERATION as usize,
        }
    }
}

macro_rules! word {
    ($parameter:ident) => {
        usize
    };
}

macro_rules! watched_exports {
    ($($name:ident($($parameter:ident: $kind:expr),*) => $role:expr;)+) => {
        fn plain_table() -> cl_icd_dispatch {
            // SAFETY: every entry is an optional pointer, and has the type of the function with its name.
            unsafe {
                let mut table: cl_icd_dispatch = std::mem::zeroed();
                $(table.$name = loaders_function(stringify!($name));)+
                if FOLDER.is_none() {
                    table.clGetExtensionFunctionAddress = Some(layerless::clGetExtensionFunctionAddress);
                }
                table
            }
        }

        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: usize),*) -> usize {
            type Words = unsafe extern "C" fn($(word!($parameter)),*) -> usize;
            // SAFETY: the application's arguments, for a function that takes as many words.
            unsafe {
                match table().$name {
                    Some(next) => transmute::<*const (), Words>(next as _)($($parameter),*),
                    None => refuse(Id::$name, &[$($parameter),*]),
                }
            }
        })+
    };
}

clinic_calls::with_signatures!(watched_exports);

macro_rules! other_exports {
    ($($name:ident($($parameter:ident),*) else $refusal:expr;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: usize),*) -> usize {
            type Words = unsafe extern "C" fn($(word!($parameter)),*) -> usize;
            // SAFETY: the application's arguments, for a function that takes as many words.
            unsafe {
                loaders_function::<Words>(stringify!($name)).map_or($refusal as usize, |next| next($($parameter),*))
            }
        }
    )+};
}

other_exports! {
    clCreateFromGLTexture2D(context, flags, target, level, texture, status) else 0;
    clCreateFromGLTexture3D(context, flags, target, level, texture, status) else 0;
    clGetGLObjectInfo(memory, kind, name) else CL_INVALID_OPERATION;
    clGetGLTextureInfo(memory, query, size, value, size_ret) else CL_INVALID_OPERATION;
    clGetKernelSuggestedLocalWorkSize(queue, kernel, dimensions, offset, global, local) else CL_INVALID_OPERATION;
    clUnloadCompiler() else CL_INVALID_OPERATION;
}
