//! The names and sizes under which the profile lists commands and builds.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use clinic_host::Storage::{Address, Buffer, Image};
use clinic_host::{
    Action, BuildStep, Call, CallContext, DeviceId, Driver, KernelId, Object, Reply, Result,
    Storage, Subject, lock,
};
use clinic_profile::Resources;
use clinic_protocol::{Timing, Work, nanoseconds_now};
use opencl_sys::*;

/// Attached to a kernel.
#[derive(Default)]
struct FirstResources(OnceLock<Resources>);

/// A kernel's resources, as far as the driver tells without a build. On a CPU, private memory is just the
/// stack, and is left out.
pub(super) fn resources(
    driver: &'static dyn Driver,
    kernel: KernelId,
    device: DeviceId,
) -> Resources {
    let ask = |name| driver.number(Subject::WorkGroup(kernel, device), name);
    let is_gpu = driver.is_gpu(device);
    let is_intel = is_gpu
        && driver
            .device_text(device, CL_DEVICE_EXTENSIONS)
            .contains("cl_intel_required_subgroup_size");
    Resources {
        registers: None,
        spills: is_intel.then(|| ask(CL_KERNEL_SPILL_MEM_SIZE_INTEL)).flatten(),
        private_memory: is_gpu.then(|| ask(CL_KERNEL_PRIVATE_MEM_SIZE)).flatten(),
        // NVIDIA's driver says 1 for none.
        local_memory: ask(CL_KERNEL_LOCAL_MEM_SIZE).map(|size| if size == 1 { 0 } else { size }),
    }
}

pub(super) fn of_command(
    cx: &CallContext,
    action: &Action,
    device: DeviceId,
    has_waited: &AtomicBool,
) -> Work {
    let bytes = |size: [usize; 3], storages: &[Storage]| {
        let pixel = storages.iter().find_map(|storage| match *storage {
            Image(image) => Some(cx.memory(image).and_then(|it| it.image).map_or(0, |it| it.pixel)),
            _ => None,
        });
        size.into_iter().fold(pixel.unwrap_or(1), usize::saturating_mul)
    };
    let (name, bytes) = match *action {
        Action::Launch(ref launch) => {
            let (global, local) = (launch.range.global.to_vec(), launch.range.local.to_vec());
            let (kernel, follows_wait) =
                (cx.kernel(launch.kernel), has_waited.swap(false, Relaxed));
            let first = kernel.attachments.get::<FirstResources>();
            let resources = *first.0.get_or_init(|| resources(cx.driver, launch.kernel, device));
            return Work::Kernel { key: kernel.key(), resources, follows_wait, global, local };
        }
        Action::Copy { from, to, size } => {
            (name_of_copy(from.storage, to.storage), bytes(size, &[from.storage, to.storage]))
        }
        Action::Fill { to, size } => {
            (format!("fill {}", noun(to.storage)), bytes(size, &[to.storage]))
        }
        Action::Map { at, size, .. } => {
            (format!("map {}", noun(at.storage)), bytes(size, &[at.storage]))
        }
        Action::Unmap { .. } => ("unmap".to_owned(), 0),
        Action::Migrate(_) => ("migrate".to_owned(), 0),
        Action::Free(_) => ("free".to_owned(), 0),
    };
    Work::Transfer { name, bytes: bytes as u64 }
}

fn name_of_copy(from: Storage, to: Storage) -> String {
    match (from, to) {
        (Buffer(_) | Image(_), Address(_)) => format!("read {}", noun(from)),
        (Address(_), Buffer(_) | Image(_)) => format!("write {}", noun(to)),
        _ if noun(from) == noun(to) => format!("copy {}", noun(from)),
        _ => format!("copy {} to {}", noun(from), noun(to)),
    }
}

fn noun(storage: Storage) -> &'static str {
    match storage {
        Buffer(_) => "buffer",
        Image(_) => "image",
        Address(_) => "shared memory",
    }
}

/// Whether the call makes a buffer or an image with a copy of the host's data.
pub(super) fn is_upload(call: &Call) -> bool {
    matches!(call, Call::CreateMemory(request) if request.flags & CL_MEM_COPY_HOST_PTR != 0)
}

/// For such a call, which began at `start`.
pub(super) fn of_upload(cx: &CallContext, result: Result<Reply>, start: u64) -> Option<Timing> {
    let Ok(Reply::Created(&[Object::Memory(id)])) = result else { return None };
    let (duration, memory) = (Some(nanoseconds_now().saturating_sub(start)), cx.memory(id)?);
    let name =
        format!("create {}", noun(if memory.image.is_some() { Image(id) } else { Buffer(id) }));
    let work = Work::Transfer { name, bytes: memory.size as u64 };
    Some(Timing {
        work,
        device: String::new(),
        track: Timing::UPLOADS,
        start,
        duration,
        is_by_host: true,
    })
}

/// `None` unless the call builds, compiles or links. `known` has the digests of the programs so far.
pub(super) fn of_build(
    cx: &CallContext,
    call: &Call,
    result: Result<Reply>,
    known: &Mutex<HashSet<u64>>,
) -> Option<Timing> {
    let (step, executable, time) = match (call, result) {
        (Call::Build { request, time }, _) => match request.step {
            BuildStep::Build => ("build", result.ok().map(|_| request.program), time),
            BuildStep::Compile(_) => ("compile", None, time),
        },
        (Call::Link { time, .. }, Ok(Reply::Created(&[Object::Program(linked)]))) => {
            ("link", Some(linked), time)
        }
        (Call::Link { time, .. }, _) => ("link", None, time),
        _ => return None,
    };
    let built = executable.map(|program| cx.model.get(program).map_or(program, |it| it.built()));
    let kernels = built.map(|program| cx.driver.kernels_of(program)).unwrap_or_default();
    let recipes = executable.and_then(|program| cx.model.get(program)).map(|it| it.recipes());
    let is_repeated = recipes.iter().flatten().fold(false, |is_repeated, recipe| {
        let mut hasher = DefaultHasher::new();
        recipe.units.iter().for_each(|unit| (recipe.device, unit.given()).hash(&mut hasher));
        !lock(known).insert(hasher.finish()) || is_repeated
    });
    Some(Timing {
        work: Work::Build {
            step: step.to_owned(),
            kernels,
            is_repeated,
            has_failed: result.is_err(),
        },
        device: String::new(),
        track: Timing::BUILDS,
        start: time.start,
        duration: Some(time.end.saturating_sub(time.start)),
        is_by_host: true,
    })
}
