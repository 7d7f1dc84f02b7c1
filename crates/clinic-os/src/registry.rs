//! What Windows's registry holds. On any other system it is empty.

/// A value's content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Number(u32),
    /// A list gives one for each of its strings.
    Text(String),
}

#[derive(Clone, Copy)]
pub enum Hive {
    Machine,
    User,
}

/// A display adapter that is present, or a software component of any device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adapter {
    /// Such as `PCI\VEN_10DE&DEV_2684&...`.
    pub id: String,
    /// Its driver's settings, in [`Hive::Machine`].
    pub key: String,
}

#[cfg(windows)]
pub use crate::windows::registry::{adapters, values};

/// The names and contents of a key's values.
#[cfg(not(windows))]
pub fn values(_: Hive, _key: &str) -> Vec<(String, Value)> {
    Vec::new()
}

#[cfg(not(windows))]
pub fn adapters() -> Vec<Adapter> {
    Vec::new()
}

/// The first with this name, in any case.
pub fn value(hive: Hive, key: &str, name: &str) -> Option<Value> {
    values(hive, key).into_iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1)
}
