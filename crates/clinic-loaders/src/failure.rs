//! Why a driver could not be loaded, and whether that is worth telling.

use std::path::{Path, PathBuf};

use clinic_report::{Report, Severity};

use crate::codes::DRIVER_NOT_LOADED;

pub struct LoadFailure {
    /// As it is registered.
    pub library: PathBuf,
    /// In the dynamic linker's words.
    pub reason: String,
}

impl LoadFailure {
    /// Whether the driver is there, and does not fit the libraries that it meets. Working machines often
    /// keep the `.icd` file of a driver that is gone, or is for another architecture.
    pub fn is_conflict(&self) -> bool {
        self.outdated_library().is_some() || self.reason.contains("undefined symbol")
    }

    pub fn report(&self) -> Report {
        let library = self.library.display();
        let message = format!("the driver `{library}` cannot be loaded in this program");
        let report = Report::new(Severity::Warning, DRIVER_NOT_LOADED, message)
            .note(format!("the dynamic linker says: {}", self.reason));
        report.help(match (self.own_copy(), self.outdated_library()) {
            (Some(own), _) => format!(
                "the program has loaded an older library than the driver's own; load that first, with LD_PRELOAD={}",
                own.display()
            ),
            (None, Some(old)) => {
                format!("{} is too old for the driver; name a newer one in LD_PRELOAD", old.display())
            }
            (None, None) => "`clinic doctor` tries each driver in a process of its own".to_owned(),
        })
    }

    fn outdated_library(&self) -> Option<&Path> {
        self.reason.split_once(": version `").map(|(library, _)| Path::new(library))
    }

    /// The outdated library as the driver's installation has it.
    fn own_copy(&self) -> Option<PathBuf> {
        let old = self.outdated_library()?;
        let folders = self.library.ancestors().skip(1).take(3).filter(|it| it.is_absolute());
        let mut copies = folders.filter_map(|folder| Some(folder.join(old.file_name()?)));
        copies.find(|copy| copy.is_file() && !clinic_os::files::is_same_file(copy, old))
    }
}
