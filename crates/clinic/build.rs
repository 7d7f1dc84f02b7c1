//! Builds the layer, which the program carries inside itself so that it can be installed alone.
//!
//! Stable Cargo cannot make one package's shared library an input of another, so Cargo is run again.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The layer, and every crate of the workspace that it uses.
const SOURCES: [&str; 10] = [
    "analysis",
    "build",
    "instrument",
    "launch",
    "layer",
    "protocol",
    "report",
    "rules",
    "sema",
    "syntax",
];

fn main() {
    if cfg!(clippy) {
        // Clippy makes no program, so it need not wait for a layer.
        return println!("cargo::rustc-env=CLINIC_LAYER=/dev/null");
    }
    let variable = |name: &str| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let workspace = Path::new(&variable("CARGO_MANIFEST_DIR")).join("../..");
    let inputs = SOURCES
        .map(|name| format!("crates/clinic-{name}"))
        .into_iter()
        .chain(["Cargo.toml".into(), "Cargo.lock".into()]);
    for input in inputs {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }

    let (target, folder) = (variable("TARGET"), PathBuf::from(variable("OUT_DIR")).join("layer"));
    let (profile, profile_folder) =
        if variable("PROFILE") == "release" { ("release", "release") } else { ("dev", "debug") };
    let status = Command::new(variable("CARGO"))
        .args(["build", "--package", "clinic-layer", "--profile", profile, "--target", &target])
        .args(["--config", "profile.dev.debug=false", "--target-dir"])
        .arg(&folder)
        .current_dir(&workspace)
        // The outer build holds the lock on its own folder.
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .status()
        .expect("Cargo can run itself");
    assert!(status.success(), "the layer did not build");
    let library = folder.join(target).join(profile_folder).join("libclinic_layer.so");
    println!("cargo::rustc-env=CLINIC_LAYER={}", library.display());
}
