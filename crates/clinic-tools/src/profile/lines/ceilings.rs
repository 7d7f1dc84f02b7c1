//! Measures a device's bandwidth and arithmetic, in about a tenth of a second.

use std::ffi::CStr;
use std::time::Instant;

use clinic_host::driver::Contents;
use clinic_host::model::Argument;
use clinic_host::{ContextId, DeviceId, Driver, MemoryId, NdRange, Result};
use clinic_profile::verdict::Ceilings;
use opencl_sys::*;

use super::twin;

const TURNS: usize = 512;
/// Two buffers of this size are well beyond the device's caches.
const GPU_BYTES: u64 = 256 << 20;
const CPU_BYTES: u64 = 64 << 20;
/// Launches are timed in batches of at least so long, so that the host's clock will do.
const BATCH_SECONDS: f64 = 0.004;
const BATCHES: usize = 3;

pub(super) fn measure(
    driver: &'static dyn Driver,
    context: ContextId,
    device: DeviceId,
) -> Result<Ceilings> {
    let ask = |name| driver.device_number(device, name).unwrap_or(0);
    let has_doubles = driver.device_text(device, CL_DEVICE_EXTENSIONS).contains("cl_khr_fp64");
    let options =
        format!("-w -D TURNS={TURNS} {}", if has_doubles { "-D HAS_DOUBLES" } else { "" });
    let program = twin::build(driver, context, device, include_bytes!("ceilings.cl"), &options);
    let (program, queue) =
        (program.or(Err(CL_BUILD_PROGRAM_FAILURE))?, driver.create_queue(context, device)?);
    let (bytes, each_unit) =
        if driver.is_gpu(device) { (GPU_BYTES, 4096) } else { (CPU_BYTES, 1024) };
    let size = bytes.min(1 << (ask(CL_DEVICE_GLOBAL_MEM_SIZE) / 16).max(1 << 20).ilog2()) as usize;
    let zeros = || {
        let buffer = driver.create_buffer(context, Contents::Undefined { size })?;
        driver.fill(queue.id(), buffer.id(), 0..size, 0).map(|_| buffer)
    };
    let (to, from) = (zeros()?, zeros()?);

    // The least time for one launch.
    let seconds = |name: &CStr, items: usize, buffers: &[MemoryId]| -> Result<f64> {
        let kernel = driver.create_kernel(program.id(), name)?;
        for (index, &buffer) in (0..).zip(buffers) {
            driver.set_argument(kernel.id(), index, &Argument::of_handle(buffer))?;
        }
        let range = NdRange { dimensions: 1, global: [items][..].into(), ..NdRange::default() };
        let batch = |launches: u32| {
            let (start, launch) =
                (Instant::now(), || driver.launch(queue.id(), kernel.id(), &range));
            let last = (1..launches).try_fold(launch()?, |_, _| launch())?;
            driver.flush(queue.id());
            driver.outcome(last.id()).map(|()| start.elapsed().as_secs_f64() / f64::from(launches))
        };
        // The first launch may compile the kernel, so the second is timed.
        let launches = (BATCH_SECONDS / batch(1).and(batch(1))?).clamp(1.0, 100.0) as u32;
        (0..BATCHES).try_fold(f64::INFINITY, |least, _| Ok(batch(launches)?.min(least)))
    };
    let items = ask(CL_DEVICE_MAX_COMPUTE_UNITS).max(1) as usize * each_unit;
    let flops = |name, lanes: usize| {
        seconds(name, items, &[from.id()]).map(|it| (items * 4 * TURNS * 2 * lanes) as f64 / it)
    };
    Ok(Ceilings {
        bytes: 2.0 * size as f64 / seconds(c"copy", size / 16, &[to.id(), from.id()])?,
        flops: flops(c"floats", 16)?,
        double_flops: has_doubles.then(|| flops(c"doubles", 8)).transpose()?,
    })
}
