//! Helps a program that takes the first platform, where that is of a driver without hardware.
//!
//! The list of platforms keeps its order and its length, since users choose platforms by their numbers.
//! So the repair is made only where a call shows that the program is not looking through the list.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clinic_host::{
    CallContext, ContextDevices, ContextId, ContextRequest, DeviceId, DevicesRequest, Launcher,
    ListRequest, Next, PlatformId, Query, Result, Subject, Tool, Topics,
};
use clinic_protocol::repairs::EMPTY_PLATFORM;
use clinic_report::{Report, Severity};
use opencl_sys::*;

use super::Notes;

struct EmptyPlatform {
    notes: Notes,
    /// The first of several platforms, once the program has listed them.
    first: OnceLock<PlatformId>,
    /// The program has asked something of the other platforms, or of the first one's identity.
    is_choosing: AtomicBool,
    /// The platform that has lent the first one its devices, and answers for it from then on.
    lender: OnceLock<PlatformId>,
}

/// Under `--device` the program sees no other platform.
pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    launcher.settings().device.is_none().then(|| {
        let (first, is_choosing, lender) = Default::default();
        Box::new(EmptyPlatform { notes: Notes::new(launcher), first, is_choosing, lender }) as _
    })
}

impl Tool for EmptyPlatform {
    fn topics(&self) -> Topics {
        Topics::DEVICES | Topics::CONTEXTS
    }

    /// A program with room for one platform can get no other.
    fn list_platforms(
        &self,
        cx: &CallContext,
        request: &ListRequest,
        next: Next<ListRequest, Vec<PlatformId>>,
    ) -> Result<Vec<PlatformId>> {
        let mut all = next(request)?;
        if let [first, _, ..] = all[..] {
            self.first.get_or_init(|| first);
            if request.room == 1
                && let Some(other) = substitute(cx, CL_DEVICE_TYPE_ALL)
            {
                self.tell(cx, other);
                all.sort_by_key(|&platform| platform != other);
            }
        }
        Ok(all)
    }

    /// A program that looks through the platforms counts each one's devices, or reads their names.
    fn list_devices(
        &self,
        cx: &CallContext,
        request: &DevicesRequest,
        next: Next<DevicesRequest, Vec<DeviceId>>,
    ) -> Result<Vec<DeviceId>> {
        if let Some(platform) = self.lender_to(request.platform) {
            return next(&DevicesRequest { platform, ..*request });
        }
        let is_first = self.first.get() == Some(&request.platform);
        let is_choosing = self.is_choosing.fetch_or(request.list.wants_count || !is_first, Relaxed);
        let takes_first = is_first && !is_choosing && !request.list.wants_count;
        match next(request) {
            Err(CL_DEVICE_NOT_FOUND) if takes_first || request.platform.0 == 0 => {
                let platform = substitute(cx, request.kind).ok_or(CL_DEVICE_NOT_FOUND)?;
                if takes_first {
                    self.lender.get_or_init(|| platform);
                }
                self.tell(cx, platform);
                next(&DevicesRequest { platform, ..*request })
            }
            result => result,
        }
    }

    /// A program that names no platform leaves the choice to OpenCL.
    fn create_context(
        &self,
        cx: &CallContext,
        request: &ContextRequest,
        next: Next<ContextRequest, ContextId>,
    ) -> Result<ContextId> {
        if let Some(lender) = request.platform().and_then(|named| self.lender_to(named)) {
            return next(&request.on_platform(lender));
        }
        match (next(request), &request.devices) {
            (Err(status), &ContextDevices::OfType(kind)) if request.platform().is_none() => {
                let platform = substitute(cx, kind).ok_or(status)?;
                next(&request.on_platform(platform)).inspect(|_| self.tell(cx, platform))
            }
            (result, _) => result,
        }
    }

    fn answer(&self, cx: &CallContext, query: &Query) -> Option<Result<Vec<u8>>> {
        let Subject::Platform(platform) = query.subject else { return None };
        self.is_choosing.store(true, Relaxed);
        Some(cx.driver.query(Subject::Platform(self.lender_to(platform)?), query.name))
    }
}

impl EmptyPlatform {
    fn lender_to(&self, platform: PlatformId) -> Option<PlatformId> {
        self.lender.get().copied().filter(|_| self.first.get() == Some(&platform))
    }

    fn tell(&self, cx: &CallContext, given: PlatformId) {
        self.notes.once("platform", || {
            let first = cx.driver.platforms().into_iter().flatten().next().unwrap_or_default();
            let [first, given] =
                [first, given].map(|it| cx.driver.text(Subject::Platform(it), CL_PLATFORM_NAME));
            let message = format!("Clinic gave the program the platform {given}: the first one, {first}, has no device");
            Report::new(Severity::Note, EMPTY_PLATFORM, message)
                .help("look through all platforms; `clinic run --device` chooses another device")
        });
    }
}

/// If the first platform has no device at all, the next that has one of this `kind`.
fn substitute(cx: &CallContext, kind: u64) -> Option<PlatformId> {
    let has = |platform, kind| cx.driver.devices(platform, kind).is_ok_and(|all| !all.is_empty());
    let all = cx.driver.platforms().ok()?;
    let (&first, others) = all.split_first()?;
    if others.is_empty() || has(first, CL_DEVICE_TYPE_ALL) {
        return None;
    }
    others.iter().copied().find(|&other| has(other, kind))
}
