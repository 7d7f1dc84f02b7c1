//! PoCL compiles in a folder under the user's home, and offers no device if it cannot make that.
//! Without a home it takes one that all users share.

use std::env;
use std::process::Command;

use clinic_os::folders::{self, Base};
use clinic_os::{files, process};

const VARIABLE: &str = "POCL_CACHE_DIR";

/// If the home is read-only or missing, starts this program again with a private folder for PoCL
/// among the temporary files. Call it before any input is read. A running program cannot safely
/// change its own environment.
pub fn restart_with_writable_cache() {
    if env::var_os(VARIABLE).is_some() || is_writable() {
        return;
    }
    if let (Ok(spare), Ok(program)) = (folders::spare(), env::current_exe()) {
        let arguments = env::args_os().skip(1);
        let cache = spare.join("pocl");
        _ = process::replace_with(Command::new(program).args(arguments).env(VARIABLE, cache));
    }
}

fn is_writable() -> bool {
    let Some(cache) = Base::Cache.path() else { return false };
    cache
        .join("pocl/kcache")
        .ancestors()
        .find(|above| above.exists())
        .is_some_and(|nearest| nearest.is_dir() && files::is_writable(nearest))
}
