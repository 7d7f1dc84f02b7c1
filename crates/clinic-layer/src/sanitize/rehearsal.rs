//! A launch of a twin that does nothing, to learn whether the driver can run it.
//!
//! Some drivers compile a kernel only once it is launched, and tell of a failure only in its event.
//! By then the application's later commands are doomed, and it is too late for the plain kernel.

use std::ptr::null_mut;
use std::sync::Arc;

use clinic_instrument::{Kernel, Origin};
use opencl_sys::*;

use super::station::Station;
use super::threads::{Activity, Patience};
use crate::bindings::Binding;
use crate::launch::Shape;
use crate::objects::Owned;

#[derive(Clone, Copy)]
pub(super) enum Failure {
    Status(cl_int),
    /// The driver reported success, and the kernel left no trace.
    Silent,
}

impl From<cl_int> for Failure {
    fn from(status: cl_int) -> Self {
        Self::Status(status)
    }
}

/// The error is a refusal of the call, which may be this launch's fault. Within is what holds for
/// every launch with such groups. A rehearsal that takes too long is taken to succeed.
pub(super) fn rehearse(
    station: &Arc<Station>,
    twin: &Owned,
    kernel: &Kernel,
    bindings: &[Binding],
    shape: &Shape,
    caller: Activity,
) -> Result<Result<(), Failure>, cl_int> {
    // The device may be busy with a kernel that waits for the application.
    static PATIENCE: Patience = Patience::seconds(60);
    static IN_A_CALLBACK: Patience = Patience::seconds(5);

    let driver = station.driver;
    bindings.iter().try_for_each(|binding| binding.repeat(driver, twin))?;
    // The application's buffers could make it wait for the application's commands.
    for object in &kernel.objects {
        if let Origin::Buffer(index) = object.source {
            driver.set_value::<cl_mem>(twin, index, &null_mut())?;
        }
    }
    let mut log = station.clean_log()?;
    station.set_hidden(twin, kernel, &log, None, &kernel.rehearsal())?;
    // A queue that holds a failed command may fail the later ones.
    let queue = driver.new_queue(station.context.0, station.device.0)?;
    // Drivers specialise a kernel for the whole shape, and so compile it only once.
    let event = driver.launch(&queue, twin, shape)?;

    let station = station.clone();
    let patience = if caller == Activity::Callback { &IN_A_CALLBACK } else { &PATIENCE };
    let outcome = patience.wait_for(move || {
        driver.wait(&event)?;
        let has_run = station.read_header(&mut log)?.runs == 1;
        station.keep_log(log);
        drop(queue);
        if has_run { Ok(()) } else { Err(Failure::Silent) }
    });
    Ok(outcome.unwrap_or(Ok(())))
}
