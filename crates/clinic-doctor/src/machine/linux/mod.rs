//! What is wrong with a Linux machine's OpenCL, and the command that mends it.

mod commands;
mod locale;
mod survey;
mod vendors;

use std::path::Path;

use clinic_os::files::is_denied;
use clinic_report::{Report, Severity};

use self::commands::{install, quote, register, set_aside};
pub(super) use self::survey::Survey;
use self::survey::{Choice, Installed, Registration, SYSTEM_FOLDER, registered_in};
use self::vendors::POCL;
use super::common;
use super::probe::{Failure, names};
use crate::codes::*;

impl Survey {
    pub(super) fn findings(&self) -> Vec<Report> {
        let mut reports = Vec::from_iter(self.missing_loader());
        reports
            .extend(self.registrations.iter().filter_map(|registration| self.dead(registration)));
        reports.extend(self.installed.iter().filter_map(|driver| self.unregistered(driver)));
        reports.extend(self.differing_loaders());
        reports.extend(common::failing_devices(
            self.devices(),
            "see that the driver can write its cache, under ~/.cache, and /tmp; else reinstall it",
        ));
        if !self.devices().iter().any(|device| device.is_gpu) {
            reports.extend(closed_device_files());
            if !reports.iter().any(|report| {
                report.code == UNREGISTERED_DRIVER.name || report.code == NO_LOADER.name
            }) {
                reports.extend(self.missing_driver());
            }
        }
        reports.extend(locale::check());
        reports
    }

    fn severity(&self) -> Severity {
        common::severity(self.devices())
    }

    /// If a driver also crashes when it is loaded alone, the crash is reported for that driver instead.
    fn missing_loader(&self) -> Option<Report> {
        let (name, loader) = &self.loaders[0];
        Some(match loader.as_ref().err()? {
            Failure::Unloadable(reason) => Report::new(Severity::Error, NO_LOADER, format!("the OpenCL loader, {name}, cannot be loaded"))
                .note(reason)
                .help(install("ocl-icd-libopencl1")),
            Failure::Fatal(_) if self.registrations.iter().any(Registration::is_fatal) => return None,
            Failure::Fatal(behaviour) => Report::new(Severity::Error, BROKEN_DRIVER, format!("asked for its devices, {name} {behaviour}"))
                .help(match std::env::var_os("OPENCL_LAYERS").filter(|layers| !layers.is_empty()) {
                    Some(_) => "try without the layers that it loads: unset OPENCL_LAYERS",
                    None => "find the driver to blame by trying each alone: OCL_ICD_VENDORS=FILE.icd clinic doctor",
                }),
        })
    }

    fn dead(&self, Registration { file, library, driver }: &Registration) -> Option<Report> {
        let (shown, set_aside) = (file.display(), set_aside(file));
        let dead = |what: &str| Report::new(self.severity(), DEAD_ICD, format!("{shown} {what}"));
        let bare = library
            .trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}');
        let moved = self.installed.iter().find(|driver| stem(driver.library) == stem(bare));
        Some(match driver {
            _ if bare.is_empty() => dead("is empty, or cannot be read").help(format!("set it aside: {set_aside}")),
            Ok(driver) if driver.has_platform => return None,
            Ok(_) => Report::new(self.severity().min(Severity::Warning), BROKEN_DRIVER, format!("{library} loads, but finds no hardware"))
                .note("its kernel module may not be loaded, or be of another version; a container must be given the GPU")
                .help(format!("restart after an upgrade of the driver; if the hardware is gone: {set_aside}")),
            Err(Failure::Fatal(behaviour)) => Report::new(Severity::Error, BROKEN_DRIVER, format!("{library}, which {shown} names, {behaviour}"))
                .help(format!("reinstall that driver, or set it aside: {set_aside}")),
            Err(Failure::Unloadable(reason)) => dead(&format!("names {bare}, which cannot be loaded")).note(reason).help(match moved {
                _ if bare != library => format!("remove the blanks or carriage return around the name: {}", register(bare, file)),
                Some(driver) => format!("name the library that is installed: {}", register(driver.library, file)),
                None => format!("reinstall that driver, or set the file aside: {set_aside}"),
            }),
        })
    }

    fn unregistered(&self, Installed { vendor, library, path }: &Installed) -> Option<Report> {
        let is_it = |registration: &Registration| match &registration.driver {
            Ok(driver) => driver.path == *path,
            Err(_) => stem(registration.library.trim()) == stem(library),
        };
        // ocl-icd also accepts a library's name in place of a folder.
        let is_chosen = |choice: &Choice| {
            choice
                .path
                .to_str()
                .is_some_and(|name| stem(name) == stem(library) && !choice.path.is_dir())
        };
        if self.registrations.iter().any(is_it) || self.choice.as_ref().is_some_and(is_chosen) {
            return None;
        }
        let severity = if vendor.id.is_some() { Severity::Error } else { self.severity() };
        let message = format!(
            "{}'s driver is installed, as {}, but no `.icd` file names it",
            vendor.name,
            path.display()
        );
        let mut report = Report::new(severity, UNREGISTERED_DRIVER, message);
        if std::env::var("OCL_ICD_FILENAMES").is_ok_and(|named| named.contains(stem(library))) {
            report.severity = self.severity();
            report =
                report.note("OCL_ICD_FILENAMES names it, but not every loader reads that variable");
        }
        let system = Path::new(SYSTEM_FOLDER);
        let folder = self.choice.as_ref().map_or(system, |choice| &choice.path);
        let command = register(library, &folder.join(vendor.file).with_extension("icd"));
        let is_hidden = folder != system
            && registered_in(system).iter().any(|(_, named)| stem(named) == stem(library));
        Some(match &self.choice {
            Some(Choice { variable, .. }) if is_hidden => report
                .note(format!(
                    "{variable} is {}, so loaders do not look in {SYSTEM_FOLDER}",
                    folder.display()
                ))
                .help(match folder.is_dir() {
                    true => format!("unset {variable}, or register it there: {command}"),
                    false => format!("unset {variable}"),
                }),
            _ => report.help(format!("register it: {command}")),
        })
    }

    fn differing_loaders(&self) -> Option<Report> {
        let [(linked, Ok(this)), (opened, Ok(that))] = &self.loaders else { return None };
        let [here, there] = [this, that].map(|loader| names(&loader.devices));
        let (fuller, poorer) =
            if this.devices.len() >= that.devices.len() { (this, opened) } else { (that, linked) };
        let lacks_slash = |folder: &&Path| {
            folder.is_dir() && !folder.as_os_str().as_encoded_bytes().ends_with(b"/")
        };
        let help = match self
            .choice
            .as_ref()
            .map(|choice| choice.path.as_path())
            .filter(lacks_slash)
        {
            _ if self.installed.iter().any(|driver| self.unregistered(driver).is_some()) => {
                "register the driver, as said above".to_owned()
            }
            Some(folder) => format!(
                "CUDA's loader needs a slash at the end: export OCL_ICD_VENDORS={}",
                quote(folder.join(""))
            ),
            None => format!(
                "give programs one loader: mkdir -p ~/opencl && ln -sf {} ~/opencl/{poorer} && export LD_LIBRARY_PATH=~/opencl${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                quote(&fuller.path)
            ),
        };
        (here != there).then(|| {
            Report::new(
                Severity::Error,
                LOADERS_DIFFER,
                "this machine has two OpenCL loaders, which see different devices",
            )
            .note(format!(
                "{linked}, which most programs link to, is {} and sees {here}",
                this.path.display()
            ))
            .note(format!(
                "{opened}, which OpenCV and hashcat open, is {} and sees {there}",
                that.path.display()
            ))
            .help(help)
        })
    }

    fn missing_driver(&self) -> Vec<Report> {
        let has = |file: &str| self.installed.iter().any(|driver| driver.vendor.file == file);
        let mut reports: Vec<_> = (vendors::present().into_iter())
            .map(|vendor| {
                let report = Report::new(
                    self.severity(),
                    NO_DRIVER,
                    format!("no driver offers this machine's {} GPU", vendor.name),
                );
                report.help(match vendor.file {
                    "amdocl64" if has("rusticl") => {
                        "tell Mesa to offer it: export RUSTICL_ENABLE=radeonsi".to_owned()
                    }
                    _ => install(vendor.package),
                })
            })
            .collect();
        if self.devices().is_empty() && self.loaders[0].1.is_ok() {
            let report =
                Report::new(Severity::Error, NO_DRIVER, "no OpenCL driver offers a device");
            let is_dead = |it: &Registration| {
                it.driver.is_err() && stem(it.library.trim()) == stem(POCL.libraries[0])
            };
            reports.push(match has(POCL.file) {
                true if self.registrations.iter().any(is_dead) => report.help("mend the `.icd` file, as said above"),
                true => report
                    .note("PoCL is installed, but offers none if it cannot write its cache, or if POCL_DEVICES names none")
                    .help("unset POCL_DEVICES; export POCL_CACHE_DIR=$(mktemp -d)"),
                false => report.help(format!("for the CPU, {}", install(POCL.package))),
            });
        }
        reports
    }
}

fn closed_device_files() -> Option<Report> {
    let nodes = std::fs::read_dir("/dev/dri").into_iter().flatten().flatten();
    let nodes = nodes
        .filter(|node| node.file_name().as_encoded_bytes().starts_with(b"renderD"))
        .map(|node| node.path());
    let closed = nodes.chain(["/dev/kfd".into()]).find(|path| is_denied(path))?;
    let report = Report::new(
        Severity::Warning,
        DEVICE_ACCESS,
        format!("you may not open {}, so drivers cannot reach the GPU", closed.display()),
    );
    Some(report.help("join its group, and log in again: sudo usermod -aG render,video \"$USER\""))
}

/// `libpocl`, of `/usr/lib/libpocl.so.2.10.0`.
fn stem(library: &str) -> &str {
    let name = library.rsplit('/').next().unwrap_or(library);
    name.split('.').next().unwrap_or(name)
}
