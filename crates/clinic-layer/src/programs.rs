//! The application's source programs, their kernels, and their stand-ins.
//!
//! A stand-in has as many references as the application holds on its program, so the driver counts
//! and frees it as it would the program. The program itself has one more, the layer's, which keeps
//! its handle valid for as long as a kernel can name it.

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard};

use clinic_rules::Repaired;
use opencl_sys::{cl_device_id, cl_kernel, cl_program};

use crate::bindings::Binding;
use crate::capture::Captured;
use crate::driver::Driver;
use crate::sanitize::Twins;

/// An OpenCL object, which the layer never looks into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Handle(pub(crate) *mut c_void);

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

#[derive(Default)]
pub(crate) struct Programs {
    programs: HashMap<Handle, Program>,
    kernels: HashMap<Handle, Kernel>,
}

#[derive(Clone, Default)]
pub(crate) struct Program {
    references: u32,
    pub(crate) kernels: u32,
    /// The latest build for each device.
    pub(crate) builds: Vec<Build>,
    pub(crate) stand_in: Option<StandIn>,
    pub(crate) twins: Twins,
    captured: Captured,
}

#[derive(Clone)]
pub(crate) struct Build {
    pub(crate) device: Handle,
    /// The application's options, and those that the driver was given, if it built with them.
    pub(crate) asked: CString,
    pub(crate) given: Option<CString>,
}

#[derive(Clone)]
pub(crate) struct StandIn {
    pub(crate) program: Handle,
    pub(crate) repaired: std::sync::Arc<Repaired>,
}

struct Kernel {
    references: u32,
    program: Handle,
    /// What the application has set, if launches are sanitized or captured.
    bindings: Vec<Binding>,
}

/// References that the caller must release, once it has unlocked the table: releasing may run
/// callbacks of the application's.
#[must_use]
#[derive(Default)]
pub(crate) struct Releases(Vec<Handle>);

impl Releases {
    pub(crate) fn make(self, driver: &Driver) {
        for program in self.0 {
            driver.release(program.0);
        }
    }
}

pub(crate) fn lock() -> MutexGuard<'static, Programs> {
    static PROGRAMS: LazyLock<Mutex<Programs>> = LazyLock::new(Mutex::default);
    crate::lock(&PROGRAMS)
}

impl Programs {
    pub(crate) fn add(&mut self, program: cl_program) {
        self.programs.insert(Handle(program), Program { references: 1, ..Program::default() });
    }

    pub(crate) fn get(&self, program: cl_program) -> Option<&Program> {
        self.programs.get(&Handle(program))
    }

    pub(crate) fn stand_in(&self, program: cl_program) -> Option<cl_program> {
        Some(self.get(program)?.stand_in.as_ref()?.program.0)
    }

    /// The program that holds what was built for `program`: its stand-in, or else itself.
    pub(crate) fn built(&self, program: cl_program) -> cl_program {
        self.stand_in(program).unwrap_or(program)
    }

    /// The stand-in, unless the build for `device` failed, and the application's options if it was made.
    pub(crate) fn repaired_build(
        &self,
        program: cl_program,
        device: cl_device_id,
    ) -> Option<(cl_program, Option<CString>)> {
        match self.get(program)?.builds.iter().find(|build| build.device == Handle(device)) {
            Some(Build { given: None, .. }) => None,
            build => Some((self.stand_in(program)?, build.map(|build| build.asked.clone()))),
        }
    }

    /// Records the outcome of a build. A new stand-in comes with one reference.
    pub(crate) fn set_builds(
        &mut self,
        driver: &Driver,
        program: cl_program,
        builds: Vec<Build>,
        stand_in: Option<StandIn>,
    ) -> Releases {
        let Some(record) = self.programs.get_mut(&Handle(program)) else {
            return Releases::default();
        };
        record.builds = builds;
        let new = stand_in.as_ref().map(|stand_in| stand_in.program);
        let old =
            std::mem::replace(&mut record.stand_in, stand_in).map(|stand_in| stand_in.program);
        let mut releases = Releases::default();
        if let Some(new) = new.filter(|_| new != old) {
            driver.retain(program);
            (1..record.references).for_each(|_| _ = driver.retain(new.0));
        }
        if let Some(old) = old.filter(|_| new != old) {
            releases.0.extend(
                std::iter::repeat_n(old, record.references as usize).chain([Handle(program)]),
            );
        }
        releases
    }

    /// Returns the stand-in, which must be retained too.
    pub(crate) fn retain(&mut self, program: cl_program) -> Option<cl_program> {
        self.programs.get_mut(&Handle(program))?.references += 1;
        self.stand_in(program)
    }

    pub(crate) fn release(&mut self, program: cl_program) -> Releases {
        let Some(record) =
            self.programs.get_mut(&Handle(program)).filter(|record| record.references > 0)
        else {
            return Releases::default();
        };
        record.references -= 1;
        let stand_in = record.stand_in.as_ref().map(|stand_in| stand_in.program);
        Releases(stand_in.into_iter().chain(self.forget_if_unused(Handle(program))).collect())
    }

    /// Returns `program` if the layer's own reference to it must now be released.
    fn forget_if_unused(&mut self, program: Handle) -> Option<Handle> {
        self.programs
            .get(&program)
            .filter(|record| record.references == 0 && record.kernels == 0)?;
        self.programs.remove(&program)?.stand_in.map(|_| program)
    }

    pub(crate) fn add_kernel(&mut self, kernel: cl_kernel, program: cl_program) {
        if let Some(record) = self.programs.get_mut(&Handle(program)).filter(|_| !kernel.is_null())
        {
            record.kernels += 1;
            let record = Kernel { references: 1, program: Handle(program), bindings: Vec::new() };
            self.kernels.insert(Handle(kernel), record);
        }
    }

    /// The application's program that `kernel` came from.
    pub(crate) fn program_of(&self, kernel: cl_kernel) -> Option<cl_program> {
        self.kernels.get(&Handle(kernel)).map(|kernel| kernel.program.0)
    }

    pub(crate) fn twins(&mut self, program: cl_program) -> Option<&mut Twins> {
        Some(&mut self.programs.get_mut(&Handle(program))?.twins)
    }

    pub(crate) fn captured(&mut self, program: cl_program) -> Option<&mut Captured> {
        Some(&mut self.programs.get_mut(&Handle(program))?.captured)
    }

    pub(crate) fn bindings(&mut self, kernel: cl_kernel) -> Option<&mut Vec<Binding>> {
        Some(&mut self.kernels.get_mut(&Handle(kernel))?.bindings)
    }

    pub(crate) fn retain_kernel(&mut self, kernel: cl_kernel) {
        self.kernels.entry(Handle(kernel)).and_modify(|kernel| kernel.references += 1);
    }

    pub(crate) fn release_kernel(&mut self, kernel: cl_kernel) -> Releases {
        let Some(record) = self.kernels.get_mut(&Handle(kernel)) else {
            return Releases::default();
        };
        record.references -= 1;
        let program = record.program;
        if record.references == 0 {
            self.kernels.remove(&Handle(kernel));
            self.programs.entry(program).and_modify(|program| program.kernels -= 1);
        }
        Releases(self.forget_if_unused(program).into_iter().collect())
    }
}
