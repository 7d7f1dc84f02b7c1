//! `clinic devices`

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clinic_os::files::{Content, Output};
use clinic_runtime::{Device, Kind};
use serde_json::json;

use crate::arguments::{Devices, Format};
use crate::output;

const HEADING: &str = "# Saved from";
/// Launch files and `clinic.toml` are TOML too, so the extension alone does not show that a file is a
/// profile.
const PROFILE: Content = Content::Document {
    name: "a device's profile",
    recognize: |ending, start| {
        let may_be_profile = start.contains("\naddress_bits") || !start.contains('=');
        start.starts_with(HEADING) || (ending == "toml" && may_be_profile)
    },
};

pub(crate) fn list(arguments: &Devices) -> anyhow::Result<ExitCode> {
    let devices = clinic_runtime::devices()?;
    if let Some(path) = &arguments.save {
        return save(clinic_runtime::select(&devices, arguments.device.as_deref())?, path);
    }
    let default = clinic_runtime::select(&devices, None)?.index;
    let describe = if arguments.format == Format::Json { json_line } else { paragraph };
    let text: String =
        devices.iter().map(|device| describe(device, device.index == default) + "\n").collect();
    output::write(std::io::stdout(), &text)?;
    Ok(ExitCode::SUCCESS)
}

fn save(device: &Device, path: &Path) -> anyhow::Result<ExitCode> {
    let origin =
        format!("{}, driver {}", device.platform, device.driver).replace(char::is_control, " ");
    let profile = format!("{HEADING} {origin}.\n{}", device.target().to_profile());
    if path == "-" {
        output::write(std::io::stdout(), &profile)?;
    } else {
        Output::create(path, PROFILE)
            .and_then(|output| output.finish(profile))
            .with_context(|| format!("cannot write {}", path.display()))?;
        output::remark(&format!("saved {} as {}", device.name, path.display()));
    }
    Ok(ExitCode::SUCCESS)
}

fn kind(device: &Device) -> &'static str {
    match device.kind {
        Kind::Gpu => "GPU",
        Kind::Cpu => "CPU",
        Kind::Other => "accelerator",
    }
}

fn paragraph(device: &Device, is_default: bool) -> String {
    let Device { index, name, platform, version, driver, .. } = device;
    let mark = if is_default { " (default)" } else { "" };
    let (units, memory) = (
        output::counted(device.compute_units as usize, "compute unit"),
        device.memory as f64 / f64::from(1 << 30),
    );
    format!(
        "{index}: {name}{mark}\n   {}, {units}, {memory:.1} GiB\n   {platform}, {version}, driver {driver}",
        kind(device)
    )
}

fn json_line(device: &Device, is_default: bool) -> String {
    json!({
        "index": device.index,
        "name": device.name,
        "kind": kind(device).to_lowercase(),
        "default": is_default,
        "platform": device.platform,
        "version": device.version,
        "driver": device.driver,
        "compute_units": device.compute_units,
        "memory": device.memory,
        "extensions": device.extensions,
    })
    .to_string()
}
