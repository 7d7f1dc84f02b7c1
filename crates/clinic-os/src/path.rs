//! Paths as the bytes that C strings and URIs hold, and as text that means the same on every system.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

pub use crate::sys::files::expand_wildcards;

/// On Windows the bytes are UTF-8.
pub fn from_bytes(bytes: &[u8]) -> PathBuf {
    crate::sys::files::path_of(bytes)
}

pub fn to_bytes(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().to_vec()
}

/// With `/` between its parts, which Windows takes too.
pub fn with_slashes(path: &Path) -> PathBuf {
    let slash = |byte| if byte == MAIN_SEPARATOR as u8 { b'/' } else { byte };
    from_bytes(&Vec::from_iter(to_bytes(path).into_iter().map(slash)))
}
