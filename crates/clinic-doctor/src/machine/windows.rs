//! What is wrong with a Windows machine's OpenCL, as its registry and its loader show.

use clinic_loaders::Loader;
use clinic_loaders::registry::{self, Entry};
use clinic_os::library::{OPENCL, file_version};
use clinic_os::registry::{Hive, Value, adapters, value};
use clinic_report::{Report, Severity};

use super::common;
use super::probe::{self, Failure, LibraryKind, Probed, Seen, names};
use crate::codes::*;

const GRAPHICS: &str = r"SYSTEM\CurrentControlSet\Control\GraphicsDrivers";
const USUAL_WATCHDOG_SECONDS: u32 = 2;
const GPU_MAKERS: [(&str, &str); 3] =
    [("VEN_10DE", "NVIDIA"), ("VEN_1002", "AMD"), ("VEN_8086", "Intel")];

pub(super) struct Survey {
    loader: Probed,
    /// One that is disabled is not tried.
    drivers: Vec<(Entry, Option<Probed>)>,
    layers: Vec<(Entry, Option<Probed>)>,
}

impl Survey {
    pub(super) fn take() -> Self {
        let tried = |kind, entries: Vec<Entry>| {
            let ask =
                |it: &Entry| it.is_enabled.then(|| probe::ask(kind, &it.library.to_string_lossy()));
            entries.iter().map(|entry| (entry.clone(), ask(entry))).collect()
        };
        Self {
            loader: probe::ask(LibraryKind::Loader, OPENCL),
            drivers: tried(LibraryKind::Driver, registry::drivers()),
            layers: tried(LibraryKind::Layer, registry::layers()),
        }
    }

    pub(super) fn summary(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Ok(loader) = &self.loader {
            let version =
                file_version(&loader.path).map(|parts| parts.map(|it| it.to_string()).join("."));
            let version = version.map(|it| format!(", version {it}")).unwrap_or_default();
            let (path, devices) = (loader.path.display(), names(&loader.devices));
            lines.push(format!("loader {OPENCL} is {path}{version}, and sees {devices}"));
            let obstacle = match Loader::read(&loader.path) {
                _ if clinic_os::process::is_elevated() => {
                    Some("this process is elevated, so the loader ignores its variables")
                }
                Some(loader) if !loader.needs_registration() => None,
                _ => Some("the loader is too old for layers"),
            };
            lines.extend(obstacle.map(|it| {
                format!("{it}: `clinic run` sees no call here, but `clinic attach` does")
            }));
        }
        for (noun, entries) in [("driver", &self.drivers), ("layer", &self.layers)] {
            lines.extend(entries.iter().filter_map(|(Entry { library, key, .. }, probed)| {
                let state = probed
                    .as_ref()
                    .map_or(Some("disabled"), |it| it.is_ok().then_some("registered"))?;
                Some(format!("{noun} {} is {state} in {key}", library.display()))
            }));
        }
        lines.extend(decimal_separator().map(|it| format!("the decimal separator is `{it}`")));
        lines.push(watchdog());
        lines
    }

    pub(super) fn findings(&self) -> Vec<Report> {
        let mut reports = Vec::from_iter(self.missing_loader());
        reports.extend(self.drivers.iter().filter_map(|it| self.dead(it, "driver")));
        reports.extend(self.layers.iter().filter_map(|it| self.dead(it, "layer")));
        reports.extend(common::failing_devices(self.devices(), "reinstall its driver"));
        reports.extend(self.missing_drivers());
        reports.extend(decimal_separator().filter(|it| it == ",").map(|_| {
            common::comma_locale("the regional format writes decimals with a comma")
                .help("start it as `clinic run -- PROGRAM`, or use `clinic attach FOLDER`")
        }));
        reports
    }

    fn devices(&self) -> &[Seen] {
        self.loader.as_ref().map_or(&[], |loader| &loader.devices)
    }

    fn severity(&self) -> Severity {
        common::severity(self.devices())
    }

    fn missing_loader(&self) -> Option<Report> {
        Some(match self.loader.as_ref().err()? {
            Failure::Unloadable(reason) => Report::new(
                Severity::Error,
                NO_LOADER,
                format!("the OpenCL loader, {OPENCL}, cannot be loaded"),
            )
            .note(reason)
            .help("install your GPU's driver from its maker, which brings the loader"),
            Failure::Fatal(behaviour) => Report::new(
                Severity::Error,
                BROKEN_DRIVER,
                format!("asked for its devices, {OPENCL} {behaviour}"),
            )
            .help("one of the registered drivers or layers is to blame; try without each"),
        })
    }

    fn dead(
        &self,
        (Entry { library, key, .. }, probed): &(Entry, Option<Probed>),
        noun: &str,
    ) -> Option<Report> {
        let library = library.display();
        let report = match probed.as_ref()? {
            Ok(loaded) if loaded.has_platform || noun == "layer" => return None,
            Ok(_) => Report::new(
                Severity::Warning,
                BROKEN_DRIVER,
                format!("{library} loads, but finds no hardware"),
            ),
            Err(Failure::Fatal(behaviour)) => Report::new(
                Severity::Error,
                BROKEN_DRIVER,
                format!("the {noun} {library} {behaviour}"),
            ),
            Err(Failure::Unloadable(reason)) => Report::new(
                self.severity(),
                DEAD_ICD,
                format!("the registry names the {noun} {library}, which cannot be loaded"),
            )
            .note(reason),
        };
        Some(report.help(format!("reinstall that {noun}, or delete its value in {key}")))
    }

    fn missing_drivers(&self) -> Vec<Report> {
        let adapters =
            if self.devices().iter().any(|it| it.is_gpu) { Vec::new() } else { adapters() };
        let is_present =
            |id| adapters.iter().any(|it| it.id.starts_with("PCI") && it.id.contains(id));
        let of_gpus = GPU_MAKERS.into_iter().filter(|it| is_present(it.0)).map(|(_, maker)| {
            Report::new(
                self.severity(),
                NO_DRIVER,
                format!("no driver offers this machine's {maker} GPU"),
            )
            .help(format!(
                "install {maker}'s own driver; the one from Windows Update may lack OpenCL"
            ))
        });
        let of_any = (self.devices().is_empty() && self.loader.is_ok()).then(|| {
            Report::new(Severity::Error, NO_DRIVER, "no OpenCL driver offers a device")
                .help("for the CPU, install Intel's CPU runtime for OpenCL")
        });
        of_gpus.chain(of_any).collect()
    }
}

fn decimal_separator() -> Option<String> {
    match value(Hive::User, r"Control Panel\International", "sDecimal")? {
        Value::Text(separator) => Some(separator),
        Value::Number(_) => None,
    }
}

fn watchdog() -> String {
    let number = |name| match value(Hive::Machine, GRAPHICS, name)? {
        Value::Number(number) => Some(number),
        Value::Text(_) => None,
    };
    if number("TdrLevel") == Some(0) {
        return format!(r"the display watchdog is off (TdrLevel in HKLM\{GRAPHICS})");
    }
    let seconds = number("TdrDelay").unwrap_or(USUAL_WATCHDOG_SECONDS);
    format!(
        r"the display watchdog ends a GPU's kernel after {seconds} s (TdrDelay in HKLM\{GRAPHICS})"
    )
}
