//! A launch file and the devices that it can run on.

use std::ffi::OsString;
use std::path::Path;

use clinic_launch::LaunchFile;
use clinic_runtime::Device;

use crate::{Discrepancy, Doubt, Failure};

/// NVIDIA's loader truncates this variable in the process's environment, so a worker that inherited
/// it would see fewer devices.
pub(crate) const DRIVERS: &str = "OCL_ICD_FILENAMES";

pub struct Rig {
    pub file: LaunchFile,
    devices: Vec<Device>,
    /// What `DRIVERS` was before the first call to OpenCL.
    pub(crate) drivers: Option<OsString>,
}

/// Why the job as a whole cannot be done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] clinic_launch::Error),
    #[error(transparent)]
    Runtime(#[from] clinic_runtime::Error),
    /// Version 0 is the baseline.
    #[error("the kernel {}: {}", failure.fault.phrase(), failure.detail)]
    Failed { version: usize, failure: Failure },
    #[error("the kernel disagrees with itself: {0}")]
    Unstable(Discrepancy),
    /// At least one of the doubts is decisive.
    #[error("agreement would prove nothing: {}", .0[0].message)]
    Unfounded(Vec<Doubt>),
    #[error("{0}")]
    Other(String),
}

impl Rig {
    /// Must come before any other use of OpenCL.
    pub fn open(launch_file: &Path) -> Result<Self, Error> {
        let (file, drivers) = (LaunchFile::read(launch_file)?, std::env::var_os(DRIVERS));
        Ok(Self { file, devices: clinic_runtime::devices()?, drivers })
    }

    /// As [`clinic_runtime::select`] chooses.
    pub fn device(&self, wanted: Option<&str>) -> Result<&Device, Error> {
        Ok(clinic_runtime::select(&self.devices, wanted)?)
    }
}
