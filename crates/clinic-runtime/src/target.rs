//! A device as the front end sees it.

use std::ffi::CStr;
use std::rc::Rc;

use clinic_build::Probe;
use clinic_launch::Toolchain;
use clinic_sema::target::Description;
use clinic_sema::{Target, analyse};
use clinic_syntax::{Disk, Options, Source, Workspace};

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

/// Asks the device's compiler, if the source tests a name of the kind that compilers define.
impl Toolchain for Device {
    fn target_for(&self, source: &Rc<Source>, options: &Options) -> Target {
        let (mut workspace, mut target) = (Workspace::new(Disk), self.target());
        let unit = analyse(&mut workspace, source.clone(), options, &target);
        let is_compilers = |name: &str| {
            ["_", "cl_", "CL_", "FP_", "POCL_"].iter().any(|start| name.starts_with(start))
        };
        if unit.source.queries.keys().any(|&name| is_compilers(&workspace.symbols[name])) {
            let probe = Probe::new(self.handle.id().addr(), options, |source, options| {
                self.build(source, options).ok()?.outcome.ok()
            });
            // Without an answer, the front end's guess stands.
            _ = probe.read(&mut workspace, source, &mut target);
        }
        target
    }
}
