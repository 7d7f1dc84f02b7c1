//! The devices that this process has opened. Filters share them, as a context costs a GPU hundreds
//! of megabytes.

use std::sync::{Mutex, OnceLock, PoisonError};

use clinic_kernels::runtime::{self, Context, Device, Kind};

use crate::failure::{Failure, Result};

/// Opens the device that `--device` would name.
pub(crate) fn open(wanted: Option<&str>) -> Result<Context> {
    check_process()?;
    context(runtime::select(&runtime::devices()?, wanted)?)
}

/// Opens the device that KNLMeansCL's `device_type` and `device_id` name. Without the second, it is
/// the best of its kind.
pub(crate) fn open_of_type(device_type: &str, device_id: Option<i64>) -> Result<Context> {
    check_process()?;
    let all = runtime::devices()?;
    let kind = match device_type.to_lowercase().as_str() {
        "auto" => runtime::select(&all, None)?.kind,
        "gpu" => Kind::Gpu,
        "cpu" => Kind::Cpu,
        "accelerator" => Kind::Other,
        _ => {
            return Err(Failure::Argument(format!(
                "device_type must be auto, gpu, cpu or accelerator, not `{device_type}`"
            )));
        }
    };
    let of_kind = Vec::from_iter(all.iter().filter(|device| device.kind == kind).cloned());
    let chosen = match device_id {
        Some(id) => usize::try_from(id).ok().and_then(|id| of_kind.get(id)),
        None => runtime::select(&of_kind, None).ok(),
    };
    context(chosen.ok_or_else(|| {
        let id = device_id.map(|id| format!(" and device_id {id}")).unwrap_or_default();
        Failure::Argument(format!(
            "no device has device_type {device_type}{id}; the devices are: {}",
            list_by_type(&all)
        ))
    })?)
}

fn list_by_type(devices: &[Device]) -> String {
    let entry = |device: &Device| {
        let id = devices[..device.index].iter().filter(|it| it.kind == device.kind).count();
        let device_type = match device.kind {
            Kind::Gpu => "gpu",
            Kind::Cpu => "cpu",
            Kind::Other => "accelerator",
        };
        format!("{device_type} {id} ({})", device.name)
    };
    Vec::from_iter(devices.iter().map(entry)).join(", ")
}

fn context(device: &Device) -> Result<Context> {
    static OPEN: Mutex<Vec<Context>> = Mutex::new(Vec::new());
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(context) = open.iter().find(|context| context.device().index == device.index) {
        return Ok(context.clone());
    }
    let context = Context::new(device)?;
    open.push(context.clone());
    Ok(context)
}

/// A driver's threads do not survive `fork`, so a child that called it would hang.
pub(crate) fn check_process() -> Result<()> {
    static FIRST_USER: OnceLock<u32> = OnceLock::new();
    if *FIRST_USER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(Failure::Runtime(
        "this process was forked from one that had used OpenCL, and cannot use it; \
         start workers with multiprocessing's `spawn` method, or use threads"
            .to_owned(),
    ))
}
