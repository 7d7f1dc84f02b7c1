//! The device that `CLINIC_TEST_DEVICE` chooses, for this process and for the program under test.

use std::ffi::OsString;
use std::process::Command;
use std::sync::LazyLock;

use clinic_kernels::runtime::Context;

/// As it was at the start: NVIDIA's loader cuts its list of drivers short, in place.
static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| std::env::vars_os().collect());

pub(crate) fn device_name() -> Option<String> {
    std::env::var("CLINIC_TEST_DEVICE").ok()
}

/// One for all tests, since PoCL takes a second to set up its compiler for each.
pub(crate) fn context() -> Context {
    static CONTEXT: LazyLock<Context> = LazyLock::new(|| {
        LazyLock::force(&ENVIRONMENT);
        Context::open(device_name().as_deref()).unwrap()
    });
    CONTEXT.clone()
}

pub(crate) fn clinic_kernels(device: Option<&str>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_clinic-kernels"));
    command.envs(ENVIRONMENT.clone()).args(device.map(|name| format!("--device={name}")));
    command
}
