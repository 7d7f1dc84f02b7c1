//! The registry, and the keys of the devices that are present.

use windows_registry::{CURRENT_USER, LOCAL_MACHINE, Type};
use windows_sys::Win32::Devices::DeviceAndDriverInstallation::*;

use super::wide;
use crate::registry::{Adapter, Hive, Value, value};

/// Of display adapters and of software components.
const CLASSES: [&str; 2] =
    ["{4d36e968-e325-11ce-bfc1-08002be10318}", "{5c4c3332-344d-483c-8739-259e934c9cc8}"];

/// The names and contents of a key's values.
pub fn values(hive: Hive, key: &str) -> Vec<(String, Value)> {
    let root = match hive {
        Hive::Machine => LOCAL_MACHINE,
        Hive::User => CURRENT_USER,
    };
    let Ok(key) = root.open(key) else { return Vec::new() };
    let mut found = Vec::new();
    for (name, content) in key.values().into_iter().flatten() {
        let contents = match content.ty() {
            Type::U32 => Vec::from_iter(u32::try_from(content).ok().map(Value::Number)),
            Type::String | Type::ExpandString | Type::MultiString => {
                texts(content.as_wide()).map(Value::Text).collect()
            }
            _ => Vec::new(),
        };
        found.extend(contents.into_iter().map(|it| (name.clone(), it)));
    }
    found
}

/// The registry also keeps those that were removed long ago, which loaders do not look at.
pub fn adapters() -> Vec<Adapter> {
    let ids = CLASSES.into_iter().flat_map(present_in);
    let describe = |id: String| {
        let device = format!(r"SYSTEM\CurrentControlSet\Enum\{id}");
        let Value::Text(driver) = value(Hive::Machine, &device, "Driver")? else { return None };
        Some(Adapter { id, key: format!(r"SYSTEM\CurrentControlSet\Control\Class\{driver}") })
    };
    ids.filter_map(describe).collect()
}

fn present_in(class: &str) -> Vec<String> {
    let (class, mut length) = (wide(class), 0);
    let flags = CM_GETIDLIST_FILTER_CLASS | CM_GETIDLIST_FILTER_PRESENT;
    // SAFETY: the name ends in a zero, and the list has that length. A failure leaves it empty.
    unsafe {
        CM_Get_Device_ID_List_SizeW(&mut length, class.as_ptr(), flags);
        let mut list = vec![0; length as usize + 2];
        CM_Get_Device_ID_ListW(class.as_ptr(), list.as_mut_ptr(), list.len() as u32, flags);
        texts(&list).collect()
    }
}

fn texts(list: &[u16]) -> impl Iterator<Item = String> {
    list.split(|&unit| unit == 0).filter(|it| !it.is_empty()).map(String::from_utf16_lossy)
}
