//! The `version` key of the TOML files that this crate reads.

use anyhow::bail;

/// Call it before reading the other keys, which a later format may have changed.
pub(crate) fn require(file: &toml::Table, supported: i64) -> anyhow::Result<()> {
    match file.get("version").and_then(toml::Value::as_integer) {
        Some(version) if version != supported => bail!(
            "it has format version {version}, and this release of Clinic reads version {supported}"
        ),
        _ => Ok(()),
    }
}
