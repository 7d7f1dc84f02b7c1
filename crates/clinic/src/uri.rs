//! Paths as URIs, for SARIF and for editors.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

/// A relative path stays relative, so that a service finds the file in its repository.
pub(crate) fn of_path(path: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    let path = path.strip_prefix(".").unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encode(&clinic_os::path::to_bytes(path), ESCAPED))
}

/// A document that is no file, such as a new one, stands in the working folder.
pub(crate) fn to_path(uri: &str) -> PathBuf {
    let Some(rest) = uri.strip_prefix("file:") else { return uri.replace('/', "-").into() };
    let path =
        rest.strip_prefix("//").and_then(|rest| Some(&rest[rest.find('/')?..])).unwrap_or(rest);
    clinic_os::path::from_bytes(&Vec::from_iter(percent_decode_str(path)))
}
