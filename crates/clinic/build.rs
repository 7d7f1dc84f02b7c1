//! Builds the layer for a `clinic` that carries it inside itself, and so can be installed alone.
//!
//! Stable Cargo cannot make one package's shared library an input of another, so Cargo is run again.
//! That compiles the layer's dependencies a second time, which only a release build pays for. Any
//! other reads the library that its own Cargo run has built: see `src/run/library.rs`.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const STACK: u32 = 8 << 20;

fn main() {
    let variable = |name: &str| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let is_release = variable("PROFILE") == "release";
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(embeds_layer)");
    // The main thread gets the stack that it has on Linux.
    match &*variable("TARGET") {
        gnu if gnu.ends_with("windows-gnu") => {
            println!("cargo::rustc-link-arg-bins=-Wl,--stack,{STACK}")
        }
        msvc if msvc.ends_with("windows-msvc") => {
            println!("cargo::rustc-link-arg-bins=/STACK:{STACK}")
        }
        _ => {}
    }
    // Clippy makes no program, so it need not wait for a layer.
    if cfg!(clippy) || !(is_release || cfg!(feature = "embed-layer")) {
        return;
    }

    let workspace = Path::new(&variable("CARGO_MANIFEST_DIR")).join("../..");
    for input in ["crates", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
    let (target, folder) = (variable("TARGET"), PathBuf::from(variable("OUT_DIR")).join("layer"));
    let (profile, profile_folder) =
        if is_release { ("release", "release") } else { ("dev", "debug") };
    let status = Command::new(variable("CARGO"))
        // A library that is an `rlib` too gets no link-time optimisation.
        .args(["rustc", "--package", "clinic-layer", "--crate-type", "cdylib"])
        .args(["--profile", profile, "--target", &target, "--target-dir"])
        .arg(&folder)
        .current_dir(&workspace)
        // The outer build holds the lock on its own folder.
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .status()
        .expect("Cargo can run itself");
    assert!(status.success(), "the layer did not build");
    let name = match &*variable("CARGO_CFG_TARGET_OS") {
        "windows" => "clinic_layer.dll",
        "macos" => "libclinic_layer.dylib",
        _ => "libclinic_layer.so",
    };
    let library = folder.join(target).join(profile_folder).join(name);
    let mut hasher = DefaultHasher::new();
    hasher.write(&fs::read(&library).expect("Cargo has made the layer"));
    println!("cargo::rustc-cfg=embeds_layer");
    println!("cargo::rustc-env=CLINIC_LAYER_FINGERPRINT={}", hasher.finish());
    println!("cargo::rustc-env=CLINIC_LAYER={}", library.display());
}
