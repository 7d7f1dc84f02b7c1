//! The layer gets in under every kind of loader, however the program finds that.

use std::path::PathBuf;

use crate::harness::{
    DRIVERS, FINISHED, application, assert_has, cached, clinic, folder, headlines,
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

#[test]
fn the_pyopencl_wheels_loader() {
    let told = clinic(&["run"]).env(LIBRARY, loader("pyopencl")).application(repaired);
    assert_eq!(headlines(&told).len(), 1, "{told}");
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
        assert_eq!(headlines(&told).len(), 1, "{told}");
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
    assert_eq!(headlines(&told).len(), 1, "{told}");
}

/// The parent uses OpenCL first, since a loader may change the environment as it starts.
fn repaired_here_and_in_a_child() {
    const CHILD: &str = "CLINIC_TEST_CHILD";
    repaired();
    if std::env::var_os(CHILD).is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        assert_eq!(
            child.args(std::env::args().skip(1)).env(CHILD, "1").output().unwrap().status.code(),
            Some(FINISHED)
        );
    }
}

#[test]
fn a_child_process_whose_standard_error_is_captured() {
    let told = application(repaired_here_and_in_a_child);
    assert_eq!(headlines(&told).len(), 2, "{told}");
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
        assert_eq!(headlines(&told).len(), 2, "{told}");
    }
}
