//! Reads the bytes of a query's answer.

/// A C string.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// An unsigned number of 32 or 64 bits.
pub fn number(bytes: &[u8]) -> Option<u64> {
    let narrow = bytes.try_into().map(|bytes| u32::from_ne_bytes(bytes).into());
    narrow.or(bytes.try_into().map(u64::from_ne_bytes)).ok()
}

/// One handle, unless that is null.
pub fn handle<H: From<usize>>(bytes: &[u8]) -> Option<H> {
    Some(usize::from_ne_bytes(bytes.try_into().ok()?)).filter(|&it| it != 0).map(H::from)
}

pub fn handles<H: From<usize>>(bytes: &[u8]) -> Vec<H> {
    bytes.as_chunks().0.iter().map(|&address| usize::from_ne_bytes(address).into()).collect()
}

/// A list of `cl_name_version`, each of which is a version in four bytes and then a name.
pub fn versioned_names(bytes: &[u8]) -> impl Iterator<Item = (u32, String)> {
    bytes.chunks_exact(size_of::<opencl_sys::cl_name_version>()).map(|entry| {
        let (version, name) = entry.split_at(4);
        (number(version).unwrap_or(0) as u32, text(name))
    })
}
