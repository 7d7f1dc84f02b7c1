//! Devices, and building programs on them. OpenCL is loaded when it is first needed.

mod build;
mod device;

pub use self::build::Verdict;
pub use self::device::{Device, Kind, devices, select};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot load the OpenCL loader, libOpenCL.so.1; on Debian and Ubuntu, install ocl-icd-libopencl1"
    )]
    NoLoader,
    #[error(
        "no OpenCL driver offers a device; install your GPU's driver, or for the CPU install pocl-opencl-icd"
    )]
    NoDevice,
    #[error("no device matches `{wanted}`; the devices are: {available}")]
    NoMatch { wanted: String, available: String },
    #[error("the OpenCL driver failed with {0} ({code})", code = .0.0)]
    Driver(#[from] opencl3::error_codes::ClError),
}
