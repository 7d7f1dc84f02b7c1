//! A plan's step, as a kernel with its arguments set.

use std::sync::Arc;

use clinic_build::image_blocks::{LOSSY_IMAGE, loses_bytes};
use clinic_launch::{Argument as Planned, Memory, PlannedLaunch};
use opencl3::error_codes::{CL_MISALIGNED_SUB_BUFFER_OFFSET, ClError};
use opencl3::memory::{Buffer, ClMem, Sampler};

use super::allocation::Allocation;
use crate::{Argument, Context, Device, Error, Event, Kernel, Kind, Program, Queue};

pub(super) struct Call {
    kernel: Kernel,
    _parts: Vec<Buffer<u8>>,
    _samplers: Vec<Sampler>,
}

impl Call {
    pub(super) fn new(
        context: &Context,
        step: &PlannedLaunch,
        program: &Program,
        memories: &[Memory],
        allocations: &[Arc<Allocation>],
        further: &[Argument],
    ) -> Result<Self, Error> {
        let (kernel, device) = (program.kernel(&step.kernel)?, context.device());
        let (mut parts, mut samplers, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for (name, planned) in &step.arguments {
            let refusal = |error: ClError| {
                kernel.refusal(match (error.0, device.handle.mem_base_addr_align()) {
                    (CL_MISALIGNED_SUB_BUFFER_OFFSET, Ok(bits)) => {
                        format!(
                            "on this device, `{name}` must begin at a multiple of {} bytes",
                            bits / 8
                        )
                    }
                    _ => format!("`{name}` cannot be made: {error}"),
                })
            };
            arguments.push(match planned {
                Planned::Value(bytes) => Argument::bytes(bytes),
                Planned::Local(size) => Argument::local::<u8>(*size),
                Planned::Null => Argument::handle(std::ptr::null_mut()),
                Planned::Memory(index)
                    if program.has_image_blocks
                        && memories[*index]
                            .image
                            .is_some_and(|it| loses_bytes(it.channels, it.format)) =>
                {
                    return Err(kernel.refusal(format!("for `{name}`, {LOSSY_IMAGE}")));
                }
                Planned::Memory(index) => Argument::handle(allocations[*index].handle()),
                Planned::Part(index, bytes) => {
                    let whole = allocations[*index].buffer().expect("only buffers have parts");
                    // SAFETY: no host memory is involved, and the driver checks the range.
                    let part =
                        unsafe { whole.handle.create_sub_buffer(0, bytes.start, bytes.len()) };
                    Argument::handle(parts.push_mut(part.map_err(refusal)?).get())
                }
                &Planned::Sampler(clinic_launch::Sampler { is_normalized, addressing, filter }) => {
                    let sampler =
                        Sampler::create(&context.handle, is_normalized.into(), addressing, filter);
                    Argument::handle(samplers.push_mut(sampler.map_err(refusal)?).get())
                }
            });
        }
        arguments.extend(further);
        check_local_memory(device, &kernel, step)?;
        kernel.bind(&arguments)?;
        Ok(Self { kernel, _parts: parts, _samplers: samplers })
    }

    pub(super) fn launch(&self, queue: &Queue, step: &PlannedLaunch) -> Result<Event, Error> {
        queue.enqueue(&self.kernel, &step.offset, &step.global, &step.local)
    }
}

/// Asked for too much, PoCL ends the process. A GPU's driver is left to judge, since NVIDIA's gives
/// more than it advertises.
fn check_local_memory(device: &Device, kernel: &Kernel, step: &PlannedLaunch) -> Result<(), Error> {
    let declared = kernel.handle.get_local_mem_size(device.handle.id()).unwrap_or(0) as usize;
    let needed = step.arguments.iter().fold(declared, |needed, (_, argument)| match argument {
        Planned::Local(size) => needed.saturating_add(*size),
        _ => needed,
    });
    match device.limits.local_memory {
        room if needed > room && device.kind != Kind::Gpu => Err(kernel.refusal(format!(
            "it needs {needed} bytes of local memory, and the device has {room}"
        ))),
        _ => Ok(()),
    }
}
