//! The layer gets in under every kind of loader, however the program finds that.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{
    Clinic, DRIVERS, FINISHED, Outcome, application, assert_has, binary, cached, clinic, folder,
    headlines,
};
use crate::host::{FROM_AMD, Host, NEEDS_AMD};

/// Makes the tests' OpenCL bindings open this name or path.
pub(crate) const LIBRARY: &str = "OPENCL_DYLIB_PATH";

/// A loader that `scripts/setup` takes from a wheel.
pub(crate) fn loader(name: &str) -> PathBuf {
    cached(&format!("loaders/{name}/libOpenCL.so.1"))
}

fn repaired() {
    assert_eq!(Host::new().results(NEEDS_AMD, ""), FROM_AMD);
}

/// An application's status is not 0, so it is also told of its searches for a GPU on other platforms.
fn repairs(told: &str) -> usize {
    headlines(told).iter().filter(|line| !line.contains("CL_DEVICE_NOT_FOUND")).count()
}

#[test]
fn the_pyopencl_wheels_loader() {
    let told = clinic(&["run"]).env(LIBRARY, loader("pyopencl")).application(repaired);
    assert_eq!(repairs(&told), 1, "{told}");
}

#[test]
fn cudas_loader_by_either_name_or_by_path() {
    let links = folder::<&str>(&[]);
    let names = ["libOpenCL.so", "libOpenCL.so.1"].map(PathBuf::from);
    for name in &names {
        std::os::unix::fs::symlink(loader("cuda"), links.path().join(name)).unwrap();
    }
    for name in names.into_iter().chain([loader("cuda")]) {
        let told = clinic(&["run"])
            .env("LD_LIBRARY_PATH", links.path())
            .env(LIBRARY, name)
            .application(repaired);
        assert_eq!(repairs(&told), 1, "{told}");
    }
}

#[test]
fn the_last_hook_of_a_drivers_table_is_reached_without_layers() {
    clinic(&["run"])
        .env(LIBRARY, loader("cuda"))
        .application(|| crate::groups::sub_group_folds("", "", None));
}

#[test]
fn a_program_that_links_its_loader() {
    for loaders in [PathBuf::new(), loader("cuda").with_file_name("")] {
        let outcome = clinic(&["run", "--emulate", "amd", "--", "clinfo", "--raw"])
            .env("LD_LIBRARY_PATH", loaders)
            .outcome();
        assert_has(&outcome.stdout, "cl_amd_media_ops2");
        assert_eq!((outcome.status, headlines(&outcome.stderr)), (Some(0), vec![]));
    }
}

#[test]
fn two_loaders_in_one_process() {
    let told = clinic(&["run"]).env(LIBRARY, loader("pyopencl")).application(|| {
        // SAFETY: the function is the loader's own, and is asked only for a count.
        unsafe {
            let cuda = libloading::Library::new(loader("cuda")).unwrap();
            let platforms = cuda
                .get::<unsafe extern "C" fn(u32, *mut u8, &mut u32) -> i32>(c"clGetPlatformIDs")
                .unwrap();
            assert_eq!(platforms(0, std::ptr::null_mut(), &mut 0), 0);
            std::mem::forget(cuda);
        }
        repaired();
    });
    assert_eq!(repairs(&told), 1, "{told}");
}

/// The parent uses OpenCL first, since a loader may change the environment as it starts.
fn repaired_here_and_in_a_child() {
    const CHILD: &str = "CLINIC_TEST_CHILD";
    repaired();
    if std::env::var_os(CHILD).is_none() {
        let mut child = Command::new(std::env::current_exe().unwrap());
        assert_eq!(
            child.args(std::env::args().skip(1)).env(CHILD, "1").output().unwrap().status.code(),
            Some(FINISHED)
        );
    }
}

#[test]
fn a_child_process_whose_standard_error_is_captured() {
    let told = application(repaired_here_and_in_a_child);
    assert_eq!(repairs(&told), 2, "{told}");
}

#[test]
fn drivers_that_only_the_environment_names() {
    let drivers = DRIVERS.clone().unwrap_or_else(|| "libpocl.so.2".into());
    for name in ["cuda", "pyopencl"] {
        let run = clinic(&["run"])
            .without_drivers()
            .env("OCL_ICD_FILENAMES", &drivers)
            .env(LIBRARY, loader(name));
        let told = run.application(repaired_here_and_in_a_child);
        assert_eq!(repairs(&told), 2, "{told}");
    }
}

/// ocl-icd 2.2.12, as the KNLMeansCL wheel has it.
fn old_loader() -> PathBuf {
    loader("knlmeanscl")
}

/// Where only `OCL_ICD_FILENAMES` names the drivers, that loader would see none.
fn with_registered_drivers(run: Clinic, place: &TempDir) -> Clinic {
    let Some(drivers) = &*DRIVERS else { return run };
    for (number, driver) in std::env::split_paths(drivers).enumerate() {
        fs::write(place.path().join(format!("{number}.icd")), driver.to_str().unwrap()).unwrap();
    }
    run.without_drivers().env("OCL_ICD_VENDORS", place.path())
}

#[test]
fn a_loader_that_reads_nothing_but_icd_files() {
    let place = folder::<&str>(&[]);
    let run = with_registered_drivers(clinic(&["run"]), &place).env(LIBRARY, old_loader());
    let told = run.application(repaired_here_and_in_a_child);
    assert_eq!(repairs(&told), 2, "{told}");
}

/// PoCL 7.1 is such a driver. The loader is ocl-icd 2.3.5, made blind to the variable of layers.
#[test]
fn a_driver_of_cl_khr_icd_2_under_a_loader_without_layers() {
    let mut bytes = fs::read(loader("pyopencl")).unwrap();
    while let Some(start) = bytes.windows(13).position(|it| it == b"OPENCL_LAYERS") {
        bytes[start] = b'_';
    }
    let place = folder(&[("libOpenCL.so.1", bytes)]);
    let run = clinic(&["run"]).env(LIBRARY, place.path().join("libOpenCL.so.1"));
    assert_eq!(repairs(&run.application(repaired)), 1);
}

/// Builds `empty_driver.c`, and registers it in `place`.
fn register_empty_driver(place: &TempDir, name: &str, flags: &[&str]) {
    let (source, library) = (place.path().join("driver.c"), place.path().join(name));
    fs::write(&source, include_str!("empty_driver.c")).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.args(["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", &format!("-DNAME=\"{name}\"")]);
    assert!(gcc.args(flags).arg(source).arg("-o").arg(&library).status().unwrap().success());
    fs::write(library.with_extension("icd"), library.to_str().unwrap()).unwrap();
}

/// What `clinfo` lists under `loader`, if it is started by the words in `launcher`.
fn platforms(launcher: &[&str], loader: &Path, vendors: (&str, &Path)) -> Outcome {
    let mut command = Command::new("env");
    command.args(launcher).args(["clinfo", "--list"]);
    let mut run = Clinic::around(command).without_drivers();
    run.0.env_remove("OCL_ICD_VENDORS");
    run.env("LD_LIBRARY_PATH", loader.with_file_name("")).env(vendors.0, vendors.1).outcome()
}

#[test]
fn every_loader_keeps_its_platforms_and_their_order() {
    let (place, clinic) = (folder::<&str>(&[]), binary());
    for name in ["one", "two", "three", "four"] {
        register_empty_driver(&place, name, &[]);
    }
    let [with_slash, file, library] = ["", "two.icd", "three"].map(|it| place.path().join(it));
    let choices = [place.path(), &with_slash, &file, &library].map(|it| ("OCL_ICD_VENDORS", it));
    for vendors in choices.into_iter().chain([("OPENCL_VENDOR_PATH", place.path())]) {
        for loader in [old_loader(), loader("pyopencl"), loader("cuda")] {
            let bare = platforms(&[], &loader, vendors);
            let under = platforms(&[clinic.to_str().unwrap(), "run", "--"], &loader, vendors);
            assert_eq!(under.stdout, bare.stdout, "{loader:?} {vendors:?}");
            let is_reached = bare.stdout.contains("three") || bare.stdout.contains("two");
            assert!(is_reached || loader.ends_with("cuda/libOpenCL.so.1"), "{bare:?}");
            assert!(!is_reached || !under.stderr.contains("no-opencl"), "{under:?}");
        }
    }
}

#[test]
fn a_loader_with_a_folder_of_its_own_is_left_that_folder() {
    let (mut bytes, system) = (fs::read(loader("pyopencl")).unwrap(), b"/etc/OpenCL/vendors");
    let start = bytes.windows(system.len()).position(|it| it == system).unwrap();
    bytes[start..start + 4].copy_from_slice(b"/own");
    let place = folder(&[("libOpenCL.so.1", bytes)]);
    let redirects = |other_loaders: &Path| {
        let mut run = clinic(&["run", "--", "printenv", "OCL_ICD_VENDORS"]);
        run.0.env_clear().env("PATH", "/usr/bin:/bin");
        run.env(LIBRARY, old_loader()).env("LD_LIBRARY_PATH", other_loaders).outcome().status
            == Some(0)
    };
    assert!(redirects(&loader("cuda").with_file_name("")) && !redirects(place.path()));
}

#[test]
fn a_driver_that_cannot_be_loaded_gets_the_linkers_reason() {
    let (place, clinic) = (folder(&[("gone.icd", "libgone.so.1")]), binary());
    register_empty_driver(&place, "broken", &["-DUNRESOLVED"]);
    for is_alone in [true, false] {
        for loader in [PathBuf::new(), old_loader(), loader("pyopencl"), loader("cuda")] {
            let vendors = ("OCL_ICD_VENDORS", &*place.path().join(""));
            let told = platforms(&[clinic.to_str().unwrap(), "run", "--"], &loader, vendors).stderr;
            assert_eq!(told.matches("undefined symbol: from_a_newer_library").count(), 1, "{told}");
            assert_eq!(told.contains("libgone.so.1"), is_alone, "{told}");
        }
        register_empty_driver(&place, "sound", &[]);
    }
}
