//! CryptoNight and Equihash on a real driver, against independent implementations.

mod cryptonight;
#[path = "../device/mod.rs"]
mod device;
mod equihash;

use std::io::Write;
use std::process::Stdio;

use self::device::{clinic_kernels, context, device_name};

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

fn run(arguments: &[&str]) -> Outcome {
    run_on(device_name().as_deref(), arguments, b"")
}

fn run_on(device: Option<&str>, arguments: &[&str], input: &[u8]) -> Outcome {
    let mut command = clinic_kernels(device);
    command.args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code().unwrap(), out, err }
}

#[track_caller]
fn assert_refused(arguments: &[&str], cause: &str) {
    let Outcome { status, out, err } = run(arguments);
    assert_eq!((status, out.as_str()), (2, ""), "{err}");
    assert!(err.contains(cause), "{err}");
}
