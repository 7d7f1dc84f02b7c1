//! A program that works only on AMD's driver, and says no more than "-11" elsewhere.
//! It knows nothing of Clinic; `scripts/demo` runs it with and without `clinic run`.

use std::process::ExitCode;
use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device, get_all_devices};
use opencl3::error_codes::{CL_DEVICE_NOT_FOUND, ClError};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const PAIRS: usize = 1 << 16;

fn main() -> ExitCode {
    let pairs: Vec<u32> =
        (0..PAIRS as u32).map(|index| index.wrapping_mul(2_654_435_761)).collect();
    match on_device(&pairs) {
        Ok(results) => {
            let right = pairs
                .iter()
                .zip(results)
                .filter(|&(&pair, result)| result == on_host(pair))
                .count();
            println!("{right} of {PAIRS} results are right");
            if right == PAIRS { ExitCode::SUCCESS } else { ExitCode::FAILURE }
        }
        Err(ClError(status)) => {
            println!("OpenCL error {status}");
            ExitCode::FAILURE
        }
    }
}

fn on_host(pair: u32) -> [u32; 2] {
    let bytes = |pixel: u32| [(pixel & 31) << 3, (pixel >> 5 & 63) << 2, (pixel >> 11 & 31) << 3];
    let channels = || bytes(pair).into_iter().zip(bytes(pair >> 16));
    [
        channels().rev().fold(0, |blend, (left, right)| blend << 8 | left.midpoint(right)),
        channels().map(|(left, right)| left.abs_diff(right)).sum(),
    ]
}

fn on_device(pairs: &[u32]) -> Result<Vec<[u32; 2]>, ClError> {
    let devices = [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL]
        .into_iter()
        .flat_map(|kind| get_all_devices(kind).unwrap_or_default());
    let device = devices.map(Device::new).next().ok_or(ClError(CL_DEVICE_NOT_FOUND))?;
    let context = Context::from_device(&device)?;
    let mut program = Program::create_from_source(&context, include_str!("amd_only.cl"))?;
    program.build(context.devices(), "")?;
    let kernel = Kernel::create(&program, "compare")?;
    let mut results = vec![[0; 2]; pairs.len()];
    // SAFETY: each buffer has an element for each work-item, and both transfers block.
    unsafe {
        let queue = CommandQueue::create(&context, device.id(), 0)?;
        let mut input = Buffer::create(&context, CL_MEM_READ_WRITE, pairs.len(), ptr::null_mut())?;
        let output = Buffer::create(&context, CL_MEM_READ_WRITE, pairs.len(), ptr::null_mut())?;
        queue.enqueue_write_buffer(&mut input, CL_BLOCKING, 0, pairs, &[])?;
        ExecuteKernel::new(&kernel)
            .set_arg(&input)
            .set_arg(&output)
            .set_global_work_size(pairs.len())
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&output, CL_BLOCKING, 0, &mut results, &[])?;
    }
    Ok(results)
}
