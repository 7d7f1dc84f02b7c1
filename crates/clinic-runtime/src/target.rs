//! A device as the front end sees it.

use std::ffi::CStr;
use std::rc::Rc;

use clinic_probe::Compiler;
use clinic_rules::Program;
use clinic_sema::Target;
use clinic_sema::target::Description;
use clinic_syntax::{Disk, Options, Source, Workspace};

use crate::Device;

impl Device {
    pub fn target(&self) -> Target {
        let handle = &self.handle;
        // Devices from before OpenCL 3.0 answer neither query.
        let features = handle.opencl_c_features().unwrap_or_default();
        let standards = handle.opencl_c_all_versions().unwrap_or_default();
        let features = features.iter().filter_map(|feature| {
            Some(CStr::from_bytes_until_nul(&feature.name).ok()?.to_string_lossy().into_owned())
        });
        Target::of_device(Description {
            platform: self.platform.clone(),
            name: self.name.clone(),
            capabilities: self.extensions.iter().cloned().chain(features).collect(),
            standards: standards.iter().map(|standard| standard.version).collect(),
            language: handle.opencl_c_version().unwrap_or_default(),
            address_bits: self.limits.address_bits,
            local_memory: self.limits.local_memory as u64,
            constant_memory: handle.max_constant_buffer_size().unwrap_or_default(),
        })
    }

    /// The target that takes the same `#if` branches of `source` as the device's compiler, which is
    /// asked. `None` if it does not answer.
    pub(crate) fn target_for(&self, source: &Rc<Source>, options: &str) -> Option<Target> {
        let (mut workspace, mut target) = (Workspace::new(Disk), self.target());
        let mut read = |target: &Target| {
            let program = Program { source: source.clone(), options, target };
            ((), clinic_rules::examine(&mut workspace, &program).queries)
        };
        let options = Options::parse(options);
        let compiler = Compiler::new(self.handle.id().addr(), &options, |probe, options| {
            self.build(probe, options).ok()?.outcome.ok()
        });
        let mut reading = read(&target);
        compiler.settle(&mut target, &mut reading, read).is_ok().then_some(target)
    }
}
