//! Dispatches builds, links and binaries. Clinic calls the driver for a build itself, since a repair depends on
//! the result.

use clinic_protocol::nanoseconds_now;
use opencl_sys::CL_PROGRAM_BINARY_SIZES;

use super::Dispatcher;
use crate::build::{self, Binary, binaries};
use crate::driver::decode;
use crate::{
    BuildRequest, Call, DeviceId, Held, LinkRequest, ProgramId, Reply, Result, Subject, guarded,
};

impl Dispatcher<'_> {
    pub fn build(&self, request: BuildRequest) -> Result<()> {
        let start = nanoseconds_now();
        self.admit(&Call::Build { request, time: start..start })?;
        let result = build::run(&self.cx, &self.host.launcher, &request);
        let call = Call::Build { request, time: start..nanoseconds_now() };
        self.record(&call, result.map(|()| Reply::Nothing));
        result
    }

    /// The application owns the returned program. A failed link may return one too.
    pub fn link(&self, request: LinkRequest) -> (Option<ProgramId>, Result<()>) {
        let (driver, start) = (self.cx.driver, nanoseconds_now());
        if let Err(status) = self.admit(&Call::Link { request, time: start..start }) {
            return (None, Err(status));
        }
        let inputs: Vec<_> = request.inputs.iter().map(|&input| self.built(input)).collect();
        let (linked, result) = driver.link(&LinkRequest { inputs: &inputs, ..request });
        let linked = linked.map(Held::hand_over);
        let call = Call::Link { request, time: start..nanoseconds_now() };
        let created = linked.map(Into::into);
        self.record(&call, result.map(|()| Reply::Created(created.as_slice())));
        if let (Some(linked), Ok(())) = (linked, result) {
            guarded(|| build::record_link(&self.cx, &request, linked));
        }
        if let Some(status) = result.err().filter(|&status| clinic_build::is_rejection(status)) {
            guarded(|| {
                let log = linked.map(|it| build::link_log(driver, it)).unwrap_or_default();
                self.host.launcher.report(clinic_build::link_failure(status, &log));
            });
        }
        (linked, result)
    }

    /// The device and the size of each of a program's binaries. Empty if none is worth remembering.
    pub fn binary_sizes(&self, program: ProgramId) -> Vec<(DeviceId, usize)> {
        let known = self.cx.model.get(program).filter(|it| !it.recipes().is_empty());
        let Some(built) = known.map(|it| it.built()) else { return Vec::new() };
        let sizes = self.cx.driver.query(Subject::Program(built), CL_PROGRAM_BINARY_SIZES);
        let sizes = decode::handles::<usize>(&sizes.unwrap_or_default());
        self.cx.driver.devices_of(built).into_iter().zip(sizes).collect()
    }

    /// The application has been given this binary of `program`.
    pub fn remember(&self, program: ProgramId, binary: Binary) {
        let Some(program) = self.cx.model.get(program) else { return };
        guarded(|| binaries::remember(self.cx.driver, &self.host.launcher, &program, binary));
    }

    /// The application has made `program` from this binary.
    pub fn recognise(&self, program: ProgramId, binary: Binary) {
        let Some(program) = self.cx.model.get(program) else { return };
        let recall = || binaries::recall(self.cx.driver, &self.host.launcher, binary);
        guarded(|| recall().map(|recipe| program.set_recipe(recipe)));
    }

    /// The program from which the driver must make the kernels of the application's `program`.
    pub fn built(&self, program: ProgramId) -> ProgramId {
        self.cx.model.get(program).map_or(program, |record| record.built())
    }
}
