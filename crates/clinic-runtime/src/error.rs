//! What can go wrong between a host and its device.

use clinic_report::Report;
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError};

const LOADER_PACKAGE: &str = match (clinic_os::LACK_OF_DEVICES, cfg!(windows)) {
    (Some(lack), _) => lack,
    (None, true) => "it comes with your GPU's driver",
    (None, false) => "on Debian and Ubuntu, install ocl-icd-libopencl1",
};
const CPU_DRIVER: &str =
    if cfg!(windows) { "Intel's CPU runtime for OpenCL" } else { "pocl-opencl-icd" };

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot load the OpenCL loader, {}; {LOADER_PACKAGE}", clinic_os::library::OPENCL)]
    NoLoader,
    #[error(
        "no OpenCL driver offers a device; install your GPU's driver, or for the CPU install {CPU_DRIVER}"
    )]
    NoDevice,
    #[error("no device matches `{wanted}`; the devices are: {available}")]
    NoMatch { wanted: String, available: String },
    #[error("{name} does not build on {device} (error {status}):\n{log}")]
    Build { name: String, device: String, status: i32, log: String, causes: Vec<Report> },
    #[error("the program has no kernel named `{0}`")]
    NoKernel(String),
    #[error("cannot launch `{kernel}`: {reason}")]
    Launch { kernel: String, reason: String },
    #[error(
        "a buffer of {} MiB is needed, but {device} allows at most {} MiB", .bytes.div_ceil(1 << 20), .limit >> 20
    )]
    TooLarge { bytes: u128, limit: u64, device: String },
    #[error("cannot make the image `{name}` on {device}: {reason}")]
    Image { name: String, device: String, reason: String },
    #[error(transparent)]
    File(#[from] clinic_launch::Error),
    #[error("the device is out of memory")]
    OutOfMemory,
    #[error("the OpenCL driver failed with {0} ({code})", code = .0.0)]
    Driver(ClError),
}

impl From<ClError> for Error {
    /// Drivers allocate at a buffer's first use, so any call can be the one that runs out.
    fn from(error: ClError) -> Self {
        match error.0 {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => Self::OutOfMemory,
            _ => Self::Driver(error),
        }
    }
}
