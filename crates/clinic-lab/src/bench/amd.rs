//! Whether a PTX instruction beats what the driver makes of the portable form.

use std::ptr;

use anyhow::ensure;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::{OnDevice, median};

const CALLS: [&str; 11] = [
    "amd_bitalign(a,b,c)",
    "amd_bitalign(b,c,13u)",
    "amd_bytealign(a,b,c)",
    "amd_bytealign(b,c,1u)",
    "amd_sad(a,b,c)",
    "amd_msad(a,b,c)",
    "amd_qsad(upsample(a,b),c,(ulong)a)",
    "amd_sadd(a,b,c)",
    "amd_bfe(a,b,c)",
    "amd_bfe(c,8u,8u)",
    "amd_bfe(c,5u,11u)",
];

pub(super) fn application(on: &OnDevice) -> anyhow::Result<()> {
    let (context, queue) = on.open()?;
    let items = on.device()?.compute_units as usize * 4096;
    let measure = |options: String| -> anyhow::Result<_> {
        let program =
            Program::create_and_build_from_source(&context, include_str!("chain.cl"), &options)
                .map_err(anyhow::Error::msg)?;
        let kernel = Kernel::create(&program, "chain")?;
        let (mut results, mut times) = (vec![0u32; items], Vec::new());
        // SAFETY: the buffer has an element for each work-item, and the transfer blocks.
        unsafe {
            let out = Buffer::create(&context, CL_MEM_READ_WRITE, items, ptr::null_mut())?;
            for _ in 0..21 {
                let launch = ExecuteKernel::new(&kernel)
                    .set_arg(&out)
                    .set_global_work_size(items)
                    .enqueue_nd_range(&queue)?;
                launch.wait()?;
                times.push(
                    (launch.profiling_command_end()? - launch.profiling_command_start()?) as f64
                        / 1e6,
                );
            }
            queue.enqueue_read_buffer(&out, CL_BLOCKING, 0, &mut results, &[])?;
        }
        Ok((results, median(times)))
    };
    println!("{}", on.device()?.name);
    for call in CALLS {
        let (portable, ptx) = (
            measure(format!("-D CALL={call} -D CLINIC_NO_PTX"))?,
            measure(format!("-D CALL={call}"))?,
        );
        ensure!(portable.0 == ptx.0, "the two forms of {call} differ");
        println!(
            "{call:36} portable {:7.3} ms, as shipped {:7.3} ms: {:.2} times as fast",
            portable.1,
            ptx.1,
            portable.1 / ptx.1
        );
    }
    Ok(())
}
