//! The C interface of ROCm's code object manager, in versions 2 and 3. A worker compiles one program
//! and ends, so no object is released.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;
use std::ptr::null_mut;

use anyhow::ensure;
use clinic_os::library::{Library, file_at};

const FILE_NAMES: [&str; 3] = match cfg!(windows) {
    true => ["amd_comgr_3.dll", "amd_comgr_2.dll", "amd_comgr.dll"],
    false => ["libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"],
};

// The kinds of data.
const SOURCE: c_int = 1;
const LOG: c_int = 5;
const EXECUTABLE: c_int = 8;

/// Data, a set of data, the settings of an action, or a node of metadata.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Handle(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    AddHeaders,
    /// With the device libraries.
    Compile,
    LinkBitcode,
    Generate,
    LinkExecutable,
}

#[derive(Clone, Copy)]
pub(super) enum Language {
    OpenCl12 = 1,
    OpenCl20 = 2,
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),+);)+) => {
        /// Each function returns 0 if it succeeds.
        pub(super) struct Comgr {
            major_version: usize,
            $($name: unsafe extern "C" fn($($parameter),+) -> c_int,)+
        }

        impl Comgr {
            fn bind(library: &Library) -> Option<Self> {
                let (mut major_version, mut minor_version) = (0, 0);
                // SAFETY: these are the types that amd_comgr.h gives the functions.
                unsafe {
                    let version = library.function::<extern "C" fn(&mut usize, &mut usize)>(c"amd_comgr_get_version")?;
                    version(&mut major_version, &mut minor_version);
                    Some(Self {
                        major_version,
                        $($name: library.function(&CString::new(concat!("amd_comgr_", stringify!($name))).ok()?)?,)+
                    })
                }
            }
        }
    };
}

functions! {
    get_isa_metadata(*const c_char, &mut Handle);
    create_data(c_int, &mut Handle);
    set_data(Handle, usize, *const u8);
    set_data_name(Handle, *const c_char);
    get_data(Handle, &mut usize, *mut u8);
    create_data_set(&mut Handle);
    data_set_add(Handle, Handle);
    action_data_get_data(Handle, c_int, usize, &mut Handle);
    create_action_info(&mut Handle);
    action_info_set_isa_name(Handle, *const c_char);
    action_info_set_language(Handle, c_int);
    action_info_set_logging(Handle, bool);
    action_info_set_option_list(Handle, *const *const c_char, usize);
    do_action(c_int, Handle, Handle, Handle);
    get_data_metadata(Handle, &mut Handle);
    metadata_lookup(Handle, *const c_char, &mut Handle);
    index_list_metadata(Handle, usize, &mut Handle);
    get_metadata_string(Handle, &mut usize, *mut u8);
}

impl Comgr {
    /// The error is why a library that is there could not be used.
    pub(super) fn open(folders: &[PathBuf]) -> Result<Self, Option<String>> {
        let mut cause = None;
        for path in folders.iter().flat_map(|folder| FILE_NAMES.map(|name| folder.join(name))) {
            // SAFETY: the library's initializers only set up LLVM.
            let trouble = match unsafe { Library::open(path.as_os_str()) }.map(|it| Self::bind(&it))
            {
                Ok(Some(comgr)) => return Ok(comgr),
                Ok(None) => format!("{} is too old", path.display()),
                Err(trouble) => trouble,
            };
            cause = cause.or(path.is_file().then_some(trouble));
        }
        Err(cause)
    }

    pub(super) fn file(&self) -> Option<PathBuf> {
        file_at(self.do_action as usize)
    }

    /// The full name of a processor's instruction set, if the compiler has it.
    pub(super) fn isa(&self, processor: &str) -> Option<CString> {
        let name = CString::new(format!("amdgcn-amd-amdhsa--{processor}")).ok()?;
        // SAFETY: the name outlives the call.
        make(|out| unsafe { (self.get_isa_metadata)(name.as_ptr(), out) }).ok().map(|_| name)
    }

    /// A set that holds `text` as its one source file.
    pub(super) fn source(&self, text: &str) -> anyhow::Result<Handle> {
        // It refuses an empty text.
        let text = format!("{text}\n");
        // SAFETY: the handles are the library's own, and it copies the text and the name.
        unsafe {
            let data = make(|out| (self.create_data)(SOURCE, out))?;
            check((self.set_data)(data, text.len(), text.as_ptr()))?;
            check((self.set_data_name)(data, c"source.cl".as_ptr()))?;
            let set = make(|out| (self.create_data_set)(out))?;
            check((self.data_set_add)(set, data)).map(|()| set)
        }
    }

    /// The set of results, and whether the action has succeeded.
    pub(super) fn run(
        &self,
        action: Action,
        isa: &CStr,
        language: Language,
        flags: &[String],
        input: Handle,
    ) -> anyhow::Result<(Handle, bool)> {
        let (in_version_2, in_version_3) = match action {
            Action::AddHeaders => (1, 1),
            Action::Compile => (15, 12),
            Action::LinkBitcode => (4, 3),
            Action::Generate => (6, 4),
            Action::LinkExecutable => (9, 7),
        };
        let number = if self.major_version < 3 { in_version_2 } else { in_version_3 };
        let flags: Vec<_> =
            flags.iter().map(|it| CString::new(it.as_str())).collect::<Result<_, _>>()?;
        let pointers = Vec::from_iter(flags.iter().map(|flag| flag.as_ptr()));
        // SAFETY: the handles are the library's own, and it copies the strings.
        unsafe {
            let settings = make(|out| (self.create_action_info)(out))?;
            check((self.action_info_set_isa_name)(settings, isa.as_ptr()))?;
            check((self.action_info_set_language)(settings, language as c_int))?;
            check((self.action_info_set_logging)(settings, true))?;
            check((self.action_info_set_option_list)(settings, pointers.as_ptr(), pointers.len()))?;
            let results = make(|out| (self.create_data_set)(out))?;
            Ok((results, (self.do_action)(number, settings, input, results) == 0))
        }
    }

    pub(super) fn log(&self, results: Handle) -> anyhow::Result<String> {
        // SAFETY: the handles are the library's own.
        match make(|out| unsafe { (self.action_data_get_data)(results, LOG, 0, out) }) {
            Ok(log) => text(self.get_data, log),
            Err(_) => Ok(String::new()),
        }
    }

    /// The metadata of each kernel of the executable in `results`.
    pub(super) fn kernels(&self, results: Handle) -> anyhow::Result<Vec<Handle>> {
        // SAFETY: the handles are the library's own, and it checks each index.
        unsafe {
            let executable = make(|out| (self.action_data_get_data)(results, EXECUTABLE, 0, out))?;
            let metadata = make(|out| (self.get_data_metadata)(executable, out))?;
            let list =
                make(|out| (self.metadata_lookup)(metadata, c"amdhsa.kernels".as_ptr(), out))?;
            let entry = |index| make(|out| (self.index_list_metadata)(list, index, out)).ok();
            Ok((0..).map_while(entry).collect())
        }
    }

    pub(super) fn field(&self, metadata: Handle, key: &CStr) -> Option<String> {
        // SAFETY: the handle is the library's own, and the key outlives the call.
        let value = make(|out| unsafe { (self.metadata_lookup)(metadata, key.as_ptr(), out) });
        text(self.get_metadata_string, value.ok()?).ok()
    }
}

fn check(status: c_int) -> anyhow::Result<()> {
    ensure!(status == 0, "a call of libamd_comgr has failed with status {status}");
    Ok(())
}

/// The object that `call` creates.
fn make(call: impl FnOnce(&mut Handle) -> c_int) -> anyhow::Result<Handle> {
    let mut handle = Handle::default();
    check(call(&mut handle)).map(|()| handle)
}

/// `get` gives the size if it has no buffer, and otherwise the bytes.
fn text(
    get: unsafe extern "C" fn(Handle, &mut usize, *mut u8) -> c_int,
    of: Handle,
) -> anyhow::Result<String> {
    let mut size = 0;
    // SAFETY: the handle is the library's own, and the buffer has the size that the library asked for.
    unsafe {
        check(get(of, &mut size, null_mut()))?;
        let mut bytes = vec![0; size];
        check(get(of, &mut size, bytes.as_mut_ptr()))?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
    }
}
