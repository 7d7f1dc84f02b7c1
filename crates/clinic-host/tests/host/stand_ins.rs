//! A repaired program looks like the application's own, and leaves nothing behind.

use clinic_host::fake::FakeDriver;
use clinic_host::{BuildRequest, BuildStep, Subject, Topics};
use opencl_sys::*;

use crate::{PLAIN, tracking};

const NEEDS_AMD: &str =
    "kernel void k(global uint *out) { out[get_global_id(0)] = amd_bfe(7u, 1u, 2u); }";

#[test]
fn a_program_that_builds_has_none() {
    let app = tracking(Topics::empty());
    let program = app.program(PLAIN, c"").unwrap();
    assert_eq!((app.dispatcher().built(program), app.driver.references(program)), (program, 1));
}

#[test]
fn queries_answer_for_the_applications_program() {
    let app = tracking(Topics::empty());
    let program = app.program(NEEDS_AMD, c"-D MINE").unwrap();
    let (stand_in, kernel) = (app.dispatcher().built(program), app.kernel(program, c"k").unwrap());
    app.driver.set_answer(Subject::Program(stand_in), CL_PROGRAM_KERNEL_NAMES, "k");
    app.retain(program);
    let ask = |subject, name| app.query(subject, name).unwrap();
    assert_ne!(stand_in, program);
    assert_eq!(ask(Subject::Program(program), CL_PROGRAM_SOURCE), NEEDS_AMD.as_bytes());
    assert_eq!(ask(Subject::Program(program), CL_PROGRAM_KERNEL_NAMES), b"k");
    assert_eq!(ask(Subject::Program(program), CL_PROGRAM_REFERENCE_COUNT), 2u32.to_ne_bytes());
    let build = Subject::Build(program, FakeDriver::DEVICE);
    assert_eq!(ask(build, CL_PROGRAM_BUILD_OPTIONS), b"-D MINE\0");
    assert_eq!(ask(Subject::Kernel(kernel), CL_KERNEL_PROGRAM), program.0.to_ne_bytes());
}

#[test]
fn both_programs_last_until_the_last_kernel_is_released() {
    let app = tracking(Topics::empty());
    let before = app.driver.live_objects();
    let program = app.program(NEEDS_AMD, c"").unwrap();
    let again = BuildRequest { step: BuildStep::Build, program, devices: &[], options: None };
    app.dispatcher().build(again).unwrap();
    let kernel = app.kernel(program, c"k").unwrap();
    assert_eq!(app.dispatcher().build(again), Err(CL_INVALID_OPERATION));
    app.release(program);
    assert_eq!((app.driver.references(program), app.driver.live_objects()), (1, before + 3));
    app.release(kernel);
    assert_eq!(app.driver.live_objects(), before);
}
