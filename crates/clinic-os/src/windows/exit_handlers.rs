//! Handlers that run when the process exits, while its threads still do.
//!
//! A library's own `atexit` is too late: by then the system has ended the driver's threads, and a call
//! that waits for one never returns. So the handlers are given to the C runtimes that a program may
//! share. A program or a library with a runtime of its own calls `ExitProcess`. Whenever it was loaded,
//! and however it found that function, the call goes on through an import of kernel32.dll, which is
//! redirected.

use std::ffi::{CStr, c_int};
use std::sync::{LazyLock, Mutex, Once, PoisonError};

use object::LittleEndian;
use object::pe::{IMAGE_DIRECTORY_ENTRY_IAT, ImageDosHeader, ImageNtHeaders64};
use object::read::pe::ImageNtHeaders;
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};

use super::{library, wide};

static HANDLERS: Mutex<Vec<extern "C" fn()>> = Mutex::new(Vec::new());
/// What `ExitProcess` calls.
// SAFETY: that is the function's type.
static EXIT: LazyLock<Option<Exit>> =
    LazyLock::new(|| unsafe { export("ntdll.dll", c"RtlExitUserProcess") });

type Exit = extern "system" fn(u32) -> !;

/// Has `handler` called when the process exits normally, before the handlers that were added earlier.
pub fn at_exit(handler: extern "C" fn()) {
    type Register = unsafe extern "C" fn(extern "C" fn()) -> c_int;
    static REDIRECTED: Once = Once::new();
    HANDLERS.lock().unwrap_or_else(PoisonError::into_inner).push(handler);
    REDIRECTED.call_once(|| _ = redirect_exit());
    for (runtime, name) in [("ucrtbase.dll", c"_crt_atexit"), ("msvcrt.dll", c"atexit")] {
        // SAFETY: that is the type of both functions.
        unsafe { export::<Register>(runtime, name).map(|register| register(run_handlers)) };
    }
}

/// # Safety
/// `F` must be the type of a pointer to that function.
unsafe fn export<F>(library: &str, name: &CStr) -> Option<F> {
    // SAFETY: both names end in a zero, and the caller vouches for the type.
    unsafe {
        let library = Some(GetModuleHandleW(wide(library).as_ptr())).filter(|it| !it.is_null())?;
        GetProcAddress(library, name.as_ptr().cast()).map(|it| std::mem::transmute_copy(&it))
    }
}

extern "C" fn run_handlers() {
    type Ask = unsafe extern "system" fn() -> u8;
    // A runtime that is not the program's calls this when it is unloaded.
    // SAFETY: that is the function's type.
    if unsafe {
        export::<Ask>("ntdll.dll", c"RtlDllShutdownInProgress").is_some_and(|it| it() != 0)
    } {
        return;
    }
    let handlers = std::mem::take(&mut *HANDLERS.lock().unwrap_or_else(PoisonError::into_inner));
    handlers.into_iter().rev().for_each(|handler| handler());
}

extern "system" fn exit_process(code: u32) -> ! {
    run_handlers();
    EXIT.map_or_else(|| std::process::abort(), |exit| exit(code))
}

/// Where kernel32.dll's import cannot be changed, the program's own is.
fn redirect_exit() -> Option<()> {
    let exit = (*EXIT)?;
    library::keep_loaded();
    // SAFETY: neither module is ever unloaded, and both functions have the type of `Exit`.
    unsafe {
        redirect(GetModuleHandleW(wide("kernel32.dll").as_ptr()), exit).or_else(|| {
            redirect(GetModuleHandleW(std::ptr::null()), export("kernel32.dll", c"ExitProcess")?)
        })
    }
}

/// Makes `module` call [`exit_process`] in the place of `imported`.
///
/// # Safety
/// `module` must be loaded.
unsafe fn redirect(module: HMODULE, imported: Exit) -> Option<()> {
    const HEADER_BYTES: usize = 4096;
    // SAFETY: a loaded module begins with a page of headers, which say where its imported addresses are.
    // One word is replaced by the address of a function of the same type.
    unsafe {
        let base = module.cast::<u8>();
        let headers = std::slice::from_raw_parts(base, HEADER_BYTES);
        let mut offset = ImageDosHeader::parse(headers).ok()?.nt_headers_offset().into();
        let (_, directories) = ImageNtHeaders64::parse(headers, &mut offset).ok()?;
        let table = directories.get(IMAGE_DIRECTORY_ENTRY_IAT)?;
        let start = base.add(table.virtual_address.get(LittleEndian) as usize).cast::<usize>();
        let count = table.size.get(LittleEndian) as usize / size_of::<usize>();
        let mut slots = (0..count).map(|it| start.add(it));
        let slot = slots.find(|it| it.read_unaligned() == imported as usize)?;
        // Other threads may run code in the same page meanwhile.
        let protection = match region::query(slot).ok()?.is_executable() {
            true => region::Protection::READ_WRITE_EXECUTE,
            false => region::Protection::READ_WRITE,
        };
        let _restore = region::protect_with_handle(slot, size_of::<usize>(), protection).ok()?;
        slot.write_unaligned(exit_process as *const () as usize);
    }
    Some(())
}
