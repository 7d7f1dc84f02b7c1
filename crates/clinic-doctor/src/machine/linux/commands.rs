//! The shell commands that the doctor prescribes.

use std::path::Path;

use clinic_os::files::is_writable;

pub(super) fn install(package: &str) -> String {
    format!(
        "install it; on Debian: {}apt-get install {package}",
        sudo_for(Path::new("/var/lib/dpkg"))
    )
}

pub(super) fn register(library: &str, file: &Path) -> String {
    let folder = file.parent().unwrap_or(file);
    let sudo = sudo_for(folder);
    let making = if folder.is_dir() {
        String::new()
    } else {
        format!("{sudo}mkdir -p {} && ", quote(folder))
    };
    format!("{making}echo {} | {sudo}tee {}", quote(library), quote(file))
}

/// Loaders read only the files that end in `.icd`.
pub(super) fn set_aside(file: &Path) -> String {
    let sudo = sudo_for(file.parent().unwrap_or(file));
    format!("{sudo}mv {} {}", quote(file), quote(file.with_extension("icd.off")))
}

fn sudo_for(folder: &Path) -> &'static str {
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    if is_writable(existing) { "" } else { "sudo " }
}

/// For a shell, into which the user will paste it.
pub(super) fn quote(path: impl AsRef<Path>) -> String {
    let text = path.as_ref().to_string_lossy().replace('\0', "");
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}
