//! Where the loaders of Windows find drivers and layers.

use std::path::PathBuf;

use clinic_os::registry::{self, Hive, Value};

pub(crate) const VENDORS: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
const LAYERS: &str = r"SOFTWARE\Khronos\OpenCL\Layers";

/// A library that the registry names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub library: PathBuf,
    /// With its hive, as the registry's editor shows it.
    pub key: String,
    pub is_enabled: bool,
}

/// Those of the graphics drivers, and then those that are registered by themselves.
pub fn drivers() -> Vec<Entry> {
    let of_adapters = registry::adapters().into_iter().flat_map(|adapter| {
        let values = registry::values(Hive::Machine, &adapter.key).into_iter();
        values.filter_map(move |(name, value)| match value {
            Value::Text(library) if name.eq_ignore_ascii_case("OpenCLDriverName") => Some(Entry {
                library: library.into(),
                key: format!(r"HKLM\{}", adapter.key),
                is_enabled: true,
            }),
            _ => None,
        })
    });
    // A driver's value is 0 unless it is disabled.
    of_adapters.chain(listed(Hive::Machine, VENDORS, |number| number == 0)).collect()
}

/// A layer's value is its priority.
pub fn layers() -> Vec<Entry> {
    [Hive::Machine, Hive::User]
        .into_iter()
        .flat_map(|hive| listed(hive, LAYERS, |_| true))
        .collect()
}

fn listed(hive: Hive, key: &str, is_enabled: fn(u32) -> bool) -> impl Iterator<Item = Entry> {
    let root = match hive {
        Hive::Machine => "HKLM",
        Hive::User => "HKCU",
    };
    registry::values(hive, key).into_iter().map(move |(library, value)| Entry {
        library: library.into(),
        key: format!(r"{root}\{key}"),
        is_enabled: matches!(value, Value::Number(number) if is_enabled(number)),
    })
}
