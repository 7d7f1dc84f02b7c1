//! A device as the front end sees it.

use std::ffi::CStr;

use clinic_sema::Target;
use clinic_sema::target::Description;

use crate::{Device, Kind};

impl Device {
    pub fn target(&self) -> Target {
        Target::of_device(self.description())
    }

    pub(crate) fn description(&self) -> Description {
        let handle = &self.handle;
        // Devices from before OpenCL 3.0 answer neither query.
        let features = handle.opencl_c_features().unwrap_or_default();
        let standards = handle.opencl_c_all_versions().unwrap_or_default();
        let features = features.iter().filter_map(|feature| {
            Some(CStr::from_bytes_until_nul(&feature.name).ok()?.to_string_lossy().into_owned())
        });
        Description {
            platform: self.platform.clone(),
            name: self.name.clone(),
            is_cpu: self.kind == Kind::Cpu,
            capabilities: self.extensions.iter().cloned().chain(features).collect(),
            standards: standards.iter().map(|standard| standard.version).collect(),
            language: handle.opencl_c_version().unwrap_or_default(),
            address_bits: self.limits.address_bits,
            local_memory: self.limits.local_memory as u64,
            constant_memory: handle.max_constant_buffer_size().unwrap_or_default(),
        }
    }
}
