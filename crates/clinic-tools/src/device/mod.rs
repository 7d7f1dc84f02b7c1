//! `--device`: shows the program one platform with one device, whatever type it asks for.

use std::sync::Mutex;

use clinic_host::{
    CallContext, ContextDevices, ContextId, ContextRequest, DeviceId, DevicesRequest, Launcher,
    ListRequest, Next, PlatformId, Query, Result, Subject, Tool, Topics, lock,
};
use clinic_protocol::ChosenDevice;
use clinic_protocol::repairs::DEVICE_NOT_SEEN;
use clinic_report::{Report, Severity};
use opencl_sys::*;

/// The types that a device can have.
const KINDS: u64 =
    CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;

struct OnlyDevice {
    launcher: Launcher,
    wanted: ChosenDevice,
    /// The platforms in the order of the loader, each with its devices that have the wanted names.
    surveyed: Mutex<Vec<(PlatformId, Vec<DeviceId>)>>,
    interest: Mutex<Interest>,
}

/// What type of device the program is looking for.
#[derive(Default)]
struct Interest {
    /// The union of the types in its requests, apart from `CL_DEVICE_TYPE_ALL`.
    kinds: Option<u64>,
    /// A program that has a context chooses its kernels by the type, which must then stay the same.
    is_settled: bool,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    Some(Box::new(OnlyDevice {
        wanted: launcher.settings().device.clone()?,
        launcher: launcher.clone(),
        surveyed: Mutex::default(),
        interest: Mutex::default(),
    }))
}

impl Tool for OnlyDevice {
    fn topics(&self) -> Topics {
        Topics::DEVICES | Topics::CONTEXTS
    }

    fn list_platforms(
        &self,
        cx: &CallContext,
        request: &ListRequest,
        next: Next<ListRequest, Vec<PlatformId>>,
    ) -> Result<Vec<PlatformId>> {
        next(request)?.into_iter().for_each(|platform| self.survey(cx, platform));
        let (platform, _) = self.chosen().ok_or_else(|| self.report_absence())?;
        Ok(vec![platform])
    }

    fn list_devices(
        &self,
        cx: &CallContext,
        request: &DevicesRequest,
        next: Next<DevicesRequest, Vec<DeviceId>>,
    ) -> Result<Vec<DeviceId>> {
        match is_valid(request.kind) {
            true => Ok(vec![self.device_for(cx, Some(request.platform), request.kind)?]),
            false => next(request),
        }
    }

    fn create_context(
        &self,
        cx: &CallContext,
        request: &ContextRequest,
        next: Next<ContextRequest, ContextId>,
    ) -> Result<ContextId> {
        let created = match request.devices {
            ContextDevices::OfType(kind) if is_valid(kind) => {
                let devices = vec![self.device_for(cx, request.platform(), kind)?];
                next(&ContextRequest {
                    devices: ContextDevices::Listed(devices),
                    ..request.clone()
                })
            }
            _ => next(request),
        };
        created.inspect(|_| lock(&self.interest).is_settled = true)
    }

    fn answer(&self, cx: &CallContext, query: &Query) -> Option<Result<Vec<u8>>> {
        match (query.subject, query.name) {
            // A loader without layers lists platforms by itself, but leaves out one that has no suffix.
            (Subject::Platform(platform), CL_PLATFORM_ICD_SUFFIX_KHR) if platform.0 != 0 => {
                self.survey(cx, platform);
                let is_hidden = self.chosen().is_none_or(|(chosen, _)| chosen != platform);
                is_hidden.then_some(Err(CL_INVALID_PLATFORM))
            }
            (Subject::Device(device), CL_DEVICE_TYPE) if self.chosen()?.1 == device => {
                let own = cx.driver.device_number(device, CL_DEVICE_TYPE)?;
                Some(Ok(lock(&self.interest).shown_type(own).to_ne_bytes().into()))
            }
            _ => None,
        }
    }
}

impl OnlyDevice {
    fn survey(&self, cx: &CallContext, platform: PlatformId) {
        if lock(&self.surveyed).iter().any(|&(known, _)| known == platform) {
            return;
        }
        // Asking for a platform's devices starts its driver, so the others are spared that.
        let name = cx.driver.text(Subject::Platform(platform), CL_PLATFORM_NAME);
        let devices = (name.trim() == self.wanted.platform)
            .then(|| cx.driver.devices(platform, CL_DEVICE_TYPE_ALL));
        let mut devices = devices.and_then(Result::ok).unwrap_or_default();
        devices.retain(|&it| cx.driver.device_text(it, CL_DEVICE_NAME).trim() == self.wanted.name);
        let mut surveyed = lock(&self.surveyed);
        // Another thread may have surveyed it first. A driver that is still starting may have told either
        // thread of no device.
        match surveyed.iter_mut().find(|(known, _)| *known == platform) {
            Some((_, known)) if known.is_empty() => *known = devices,
            Some(_) => {}
            None => surveyed.push((platform, devices)),
        }
    }

    fn chosen(&self) -> Option<(PlatformId, DeviceId)> {
        let surveyed = lock(&self.surveyed);
        let mut namesakes = (surveyed.iter())
            .flat_map(|(platform, devices)| devices.iter().map(|&device| (*platform, device)));
        namesakes.nth(self.wanted.earlier_namesakes)
    }

    /// A program that names no platform need not have listed any.
    fn device_for(
        &self,
        cx: &CallContext,
        named: Option<PlatformId>,
        kind: u64,
    ) -> Result<DeviceId> {
        if self.chosen().is_none() {
            cx.driver.platforms().into_iter().flatten().for_each(|it| self.survey(cx, it));
        }
        let (platform, device) = self.chosen().ok_or(CL_DEVICE_NOT_FOUND)?;
        if named.is_some_and(|named| named.0 != 0 && named != platform) {
            return Err(CL_DEVICE_NOT_FOUND);
        }
        lock(&self.interest).note(kind);
        Ok(device)
    }

    fn report_absence(&self) -> i32 {
        let ChosenDevice { name, platform, .. } = &self.wanted;
        let message = format!("the program's OpenCL loader does not find {name}, of {platform}");
        let report = Report::new(Severity::Error, DEVICE_NOT_SEEN, message)
            .note("the program is shown no platform, since `--device` allows no other")
            .help("`clinic doctor` tells which loaders find which drivers");
        self.launcher.report(vec![report]);
        CL_PLATFORM_NOT_FOUND_KHR
    }
}

impl Interest {
    fn note(&mut self, kind: u64) {
        if !self.is_settled && kind != CL_DEVICE_TYPE_ALL && kind & KINDS != 0 {
            *self.kinds.get_or_insert(0) |= kind & KINDS;
        }
    }

    /// Programs choose their kernels by the device's type, so the real type is shown unless the program has
    /// asked only for others.
    fn shown_type(&self, own: u64) -> u64 {
        match self.kinds {
            Some(kinds) if own & kinds != 0 => own,
            Some(kinds) if kinds & CL_DEVICE_TYPE_GPU != 0 => CL_DEVICE_TYPE_GPU,
            Some(kinds) => 1 << kinds.trailing_zeros(),
            None => own,
        }
    }
}

fn is_valid(kind: u64) -> bool {
    kind == CL_DEVICE_TYPE_ALL || (kind != 0 && kind & !(KINDS | CL_DEVICE_TYPE_DEFAULT) == 0)
}
