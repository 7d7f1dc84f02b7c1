//! PoCL compiles in a folder under the user's home, and offers no device if it cannot make that.

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::fs::{Access, access};

const VARIABLE: &str = "POCL_CACHE_DIR";

/// If the home is read-only, starts this program again with a private folder for PoCL among the
/// temporary files. Call it before any input is read. A running program cannot safely change its
/// own environment.
pub fn restart_with_writable_cache() {
    if env::var_os(VARIABLE).is_some() || is_writable() != Some(false) {
        return;
    }
    if let Some((folder, program)) = private_folder().zip(env::current_exe().ok()) {
        _ = Command::new(program).args(env::args_os().skip(1)).env(VARIABLE, folder).exec();
    }
}

fn is_writable() -> Option<bool> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
    let folder = cache.join("pocl/kcache");
    let existing = folder.ancestors().find(|ancestor| ancestor.exists())?;
    Some(existing.is_dir() && access(existing, Access::WRITE_OK | Access::EXEC_OK).is_ok())
}

/// PoCL loads code from there, so a folder that someone else made or could write to will not do.
fn private_folder() -> Option<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = env::temp_dir().join(format!("clinic-pocl-{user}"));
    _ = DirBuilder::new().mode(0o700).create(&folder);
    let found = folder.symlink_metadata().ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(folder)
}
