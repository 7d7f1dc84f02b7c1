//! Gives a default device where the driver has none, as Rusticl 22.3 does not.
//!
//! The specification makes one device of each platform its default. So the program has made no mistake,
//! and gets no note.

use clinic_host::{
    CallContext, ContextDevices, ContextId, ContextRequest, DeviceId, DevicesRequest, Launcher,
    Next, PlatformId, Result, Tool, Topics,
};
use opencl_sys::*;

struct DefaultDevice;

pub(crate) fn start(_: &Launcher) -> Option<Box<dyn Tool>> {
    Some(Box::new(DefaultDevice))
}

impl Tool for DefaultDevice {
    fn topics(&self) -> Topics {
        Topics::DEVICES | Topics::CONTEXTS
    }

    fn list_devices(
        &self,
        cx: &CallContext,
        request: &DevicesRequest,
        next: Next<DevicesRequest, Vec<DeviceId>>,
    ) -> Result<Vec<DeviceId>> {
        match next(request) {
            Err(CL_DEVICE_NOT_FOUND) if request.kind == CL_DEVICE_TYPE_DEFAULT => {
                first_device(cx, request.platform).ok_or(CL_DEVICE_NOT_FOUND)
            }
            result => result,
        }
    }

    fn create_context(
        &self,
        cx: &CallContext,
        request: &ContextRequest,
        next: Next<ContextRequest, ContextId>,
    ) -> Result<ContextId> {
        match (next(request), &request.devices) {
            (Err(CL_DEVICE_NOT_FOUND), ContextDevices::OfType(CL_DEVICE_TYPE_DEFAULT)) => {
                let first = first_device(cx, request.platform().unwrap_or_default());
                let devices = ContextDevices::Listed(first.ok_or(CL_DEVICE_NOT_FOUND)?);
                next(&ContextRequest { devices, ..request.clone() })
            }
            (result, _) => result,
        }
    }
}

/// `None` if any platform has a default device, since the program may go on to find that one.
fn first_device(cx: &CallContext, platform: PlatformId) -> Option<Vec<DeviceId>> {
    let first = *cx.driver.devices(platform, CL_DEVICE_TYPE_ALL).ok()?.first()?;
    let has_default =
        |&other: &PlatformId| cx.driver.devices(other, CL_DEVICE_TYPE_DEFAULT).is_ok();
    (!cx.driver.platforms().unwrap_or_default().iter().any(has_default)).then(|| vec![first])
}
