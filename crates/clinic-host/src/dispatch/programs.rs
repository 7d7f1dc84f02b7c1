//! Builds and links, which Clinic carries out itself, since a repair depends on their results.

use clinic_protocol::nanoseconds_now;

use super::Dispatcher;
use crate::{BuildRequest, Call, Held, LinkRequest, ProgramId, Reply, Result, build, guarded};

impl Dispatcher<'_> {
    pub fn build(&self, request: BuildRequest) -> Result<()> {
        let start = nanoseconds_now();
        let result = build::run(&self.cx, &self.host.launcher, &request);
        let call = Call::Build { request, time: start..nanoseconds_now() };
        self.record(&call, result.map(|()| Reply::Nothing));
        result
    }

    /// The application owns the program, which a link that fails may give too.
    pub fn link(&self, request: LinkRequest) -> (Option<ProgramId>, Result<()>) {
        let (driver, start) = (self.cx.driver, nanoseconds_now());
        let inputs: Vec<_> = request.inputs.iter().map(|&input| self.built(input)).collect();
        let (linked, result) = driver.link(&LinkRequest { inputs: &inputs, ..request });
        let linked = linked.map(Held::hand_over);
        let call = Call::Link { request, time: start..nanoseconds_now() };
        let created = linked.map(Into::into);
        self.record(&call, result.map(|()| Reply::Created(created.as_slice())));
        if let Some(status) = result.err().filter(|&status| clinic_build::is_rejection(status)) {
            guarded(|| {
                let log = linked.map(|it| build::link_log(driver, it)).unwrap_or_default();
                self.host.launcher.report(clinic_build::link_failure(status, &log));
            });
        }
        (linked, result)
    }

    /// The program from which the driver must make the kernels of the application's `program`.
    pub fn built(&self, program: ProgramId) -> ProgramId {
        self.cx.model.get(program).map_or(program, |record| record.built())
    }
}
