//! Who this process is, and the access lists that keep other users out.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Security::Authorization::*;
use windows_sys::Win32::Security::*;
use windows_sys::Win32::Storage::FileSystem::{FILE_ALL_ACCESS, FILE_GENERIC_EXECUTE};
use windows_sys::Win32::System::SystemServices::{
    ACCESS_ALLOWED_ACE_TYPE, ACCESS_DENIED_ACE_TYPE, SECURITY_MANDATORY_MEDIUM_RID,
};
use windows_sys::Win32::System::Threading::{OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION};

use super::{checked, owned, process, wide};

/// Memory that the system has allocated for its caller.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: it is null, or from `LocalAlloc`.
        unsafe { LocalFree(self.0) };
    }
}

/// An identifier from a process's token, with the memory that it lies in.
struct Sid(Vec<usize>);

impl Sid {
    /// For the classes whose answer begins with a pointer to one.
    fn of(process: u32, class: TOKEN_INFORMATION_CLASS) -> io::Result<Self> {
        let process = process::open(process, PROCESS_QUERY_LIMITED_INFORMATION)?;
        let (mut token, mut answer, mut size) = (null_mut(), vec![0_usize; 32], 0);
        let (start, room) = (answer.as_mut_ptr().cast(), size_of_val(&answer[..]) as u32);
        // SAFETY: the handles are open, and the answer has that room.
        unsafe {
            checked(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
            let token = owned(token)?;
            checked(GetTokenInformation(token.as_raw_handle(), class, start, room, &mut size))?;
        }
        Ok(Self(answer))
    }

    fn user() -> io::Result<Self> {
        Self::of(std::process::id(), TokenUser)
    }

    fn raw(&self) -> PSID {
        std::ptr::with_exposed_provenance_mut(self.0[0])
    }
}

/// By the test that Khronos's loader makes before it reads its variables.
pub(super) fn is_elevated(process: u32) -> bool {
    // SAFETY: the identifier of a level has one part, which is the level.
    let level = |label: Sid| unsafe { *GetSidSubAuthority(label.raw(), 0) };
    Sid::of(process, TokenIntegrityLevel)
        .is_ok_and(|it| level(it) > SECURITY_MANDATORY_MEDIUM_RID as u32)
}

/// Gives all rights to the user alone, and inherits none. What a folder holds inherits them.
pub(super) struct Private(Local);

impl Private {
    pub(super) fn new() -> io::Result<Self> {
        let (mut user, mut descriptor) = (null_mut(), null_mut());
        // SAFETY: the first call gives a string that ends in a zero. Both results are the caller's to free.
        unsafe {
            checked(ConvertSidToStringSidA(Sid::user()?.raw(), &mut user))?;
            let user = Local(user.cast());
            let user = std::ffi::CStr::from_ptr(user.0.cast()).to_string_lossy();
            let text = wide(format!("D:P(A;OICI;FA;;;{user})"));
            checked(ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor,
                null_mut(),
            ))?;
        }
        Ok(Self(Local(descriptor)))
    }

    /// They are valid as long as `self` is.
    pub(super) fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: self.0.0, bInheritHandle: FALSE }
    }

    pub(super) fn apply_to(&self, path: &Path) -> io::Result<()> {
        set(path, DACL_SECURITY_INFORMATION, &self.0)
    }
}

/// A file's owner and access list, which point into its descriptor.
pub(super) struct Permissions {
    owner: PSID,
    /// Null gives everyone every right.
    list: *mut ACL,
    descriptor: Local,
}

impl Permissions {
    pub(super) fn of(file: &File) -> io::Result<Self> {
        let (mut owner, mut list, mut descriptor) = (null_mut(), null_mut(), null_mut());
        // SAFETY: the file is open, and the parts that are not asked for need no place.
        let status = unsafe {
            GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                &mut owner,
                null_mut(),
                &mut list,
                null_mut(),
                &mut descriptor,
            )
        };
        match status {
            ERROR_SUCCESS => Ok(Self { owner, list, descriptor: Local(descriptor) }),
            _ => Err(io::Error::from_raw_os_error(status as i32)),
        }
    }

    /// An elevated process's files are the administrators'.
    pub(super) fn is_owner_trusted(&self) -> bool {
        is_trusted(self.owner)
    }

    /// Whether no other user may read or change the file.
    pub(super) fn exclude_others(&self) -> bool {
        const TELLING: u32 = FILE_ALL_ACCESS & !FILE_GENERIC_EXECUTE | 0xF000_0000;
        // SAFETY: the list has so many entries, and each begins with the header that tells its type.
        let is_harmless = |index: u16| unsafe {
            let mut entry = null_mut();
            GetAce(self.list, index.into(), &mut entry) != 0 && {
                let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                match u32::from((*entry).Header.AceType) {
                    ACCESS_ALLOWED_ACE_TYPE => {
                        (*entry).Mask & TELLING == 0
                            || is_trusted((&raw mut (*entry).SidStart).cast())
                    }
                    other => other == ACCESS_DENIED_ACE_TYPE,
                }
            }
        };
        // SAFETY: the list is null, or lies in the descriptor.
        unsafe { self.list.as_ref() }.is_some_and(|list| (0..list.AceCount).all(is_harmless))
    }

    pub(super) fn apply_to(&self, path: &Path) -> io::Result<()> {
        set(path, DACL_SECURITY_INFORMATION, &self.descriptor)
    }

    pub(super) fn is_listless(&self) -> bool {
        self.list.is_null()
    }

    /// Without a privilege, a user cannot give a file to another. Some drives ignore the request.
    pub(super) fn give_owner_to(&self, path: &Path) -> io::Result<()> {
        let has_owner = || {
            let other = super::files::permissions(path)?;
            io::Result::Ok(match self.owner.is_null() || other.owner.is_null() {
                true => self.owner == other.owner,
                // SAFETY: both are identifiers that the system gave.
                false => unsafe { EqualSid(self.owner, other.owner) != 0 },
            })
        };
        if has_owner()? {
            return Ok(());
        }
        set(path, OWNER_SECURITY_INFORMATION, &self.descriptor)?;
        if has_owner()? { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }
}

fn set(path: &Path, part: OBJECT_SECURITY_INFORMATION, descriptor: &Local) -> io::Result<()> {
    let name = super::files::long_name(path)?;
    // SAFETY: the name ends in a zero, and the descriptor is the system's own.
    checked(unsafe { SetFileSecurityW(name.as_ptr(), part, descriptor.0) })
}

/// The user, and those who can take any file in any case.
fn is_trusted(sid: PSID) -> bool {
    let known = [
        WinLocalSystemSid,
        WinBuiltinAdministratorsSid,
        WinCreatorOwnerSid,
        WinCreatorOwnerRightsSid,
    ];
    // SAFETY: both are identifiers that the system gave.
    !sid.is_null()
        && unsafe {
            known.into_iter().any(|it| IsWellKnownSid(sid, it) != 0)
                || Sid::user().is_ok_and(|user| EqualSid(sid, user.raw()) != 0)
        }
}
