//! A launch of a twin that does nothing, to learn whether the driver can run it.
//!
//! Some drivers compile a kernel only once it is launched, and tell of a failure only in its event.
//! By then the application's later commands are doomed, and it is too late for the plain kernel.

use std::sync::Arc;
use std::time::Duration;

use clinic_host::model::{Argument, Arguments};
use clinic_host::{Caller, KernelId, MemoryId, NdRange, Result, Status};
use clinic_instrument::{Kernel, Origin};

use super::announce::Obstacle;
use super::background::Timeout;
use super::resources::Resources;

/// The device may be busy with a kernel that waits for the application, so the wait has a limit.
pub(super) struct DryRuns {
    usually: Timeout,
    in_a_callback: Timeout,
}

/// Why a twin that has been built cannot be launched.
#[derive(Clone, Copy)]
pub(super) enum Failure {
    Status(Status),
    /// The driver reported success, and the kernel left no trace.
    Silent,
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self::Status(status)
    }
}

impl Failure {
    pub(super) fn obstacle(self) -> Obstacle {
        match self {
            Self::Status(status) => {
                format!("its checked form cannot be launched (error {status})").into()
            }
            Self::Silent => "the driver does not run its checked form".into(),
        }
    }
}

impl DryRuns {
    pub(super) fn new() -> Self {
        let [usually, in_a_callback] = [60, 5].map(Duration::from_secs).map(Timeout::new);
        Self { usually, in_a_callback }
    }

    /// The outer error is a refused call, which may be the fault of this launch alone. The inner result holds
    /// for every launch with this group size. A dry run that takes too long is taken to succeed.
    pub(super) fn run(
        &self,
        resources: &Arc<Resources>,
        twin: KernelId,
        kernel: &Kernel,
        arguments: &Arguments,
        range: &NdRange,
        caller: Caller,
    ) -> Result<Result<(), Failure>> {
        let driver = resources.driver;
        arguments.set_on(driver, twin)?;
        // The application's buffers could make it wait for the application's commands.
        for object in &kernel.objects {
            if let Origin::Buffer(index) = object.source
                && !matches!(arguments.get(index), Some(Argument::Pointer { .. }))
            {
                driver.set_argument(
                    twin,
                    index as u32,
                    &Argument::of_handle(MemoryId::default()),
                )?;
            }
        }
        let mut log = resources.clean_log()?;
        resources.set_hidden(twin, kernel, &log, None, &kernel.rehearsal(), &[])?;
        // A queue that holds a failed command may fail the later ones.
        let queue = driver.create_queue(resources.context, resources.device)?;
        // Drivers specialise a kernel for the whole range, and so compile it only once.
        let event = driver.launch(queue.id(), twin, range)?;

        let resources = resources.clone();
        let timeout = if caller == Caller::Callback { &self.in_a_callback } else { &self.usually };
        let outcome = timeout.wait_for(move || {
            driver.outcome(event.id())?;
            // This also finds out whether the device shows its writes in a mirror.
            let has_run = log.read(&resources, 1)?.runs == 1;
            resources.keep_log(log);
            drop(queue);
            if has_run { Ok(()) } else { Err(Failure::Silent) }
        });
        Ok(outcome.unwrap_or(Ok(())))
    }
}
