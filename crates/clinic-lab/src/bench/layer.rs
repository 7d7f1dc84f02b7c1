//! What `clinic run` adds to a program that needs no repair.

use std::ptr;
use std::time::Instant;

use anyhow::ensure;
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event, create_user_event, set_user_event_status};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::{OnDevice, again, median};
use crate::tools;

const SOURCE: &str = include_str!("count.cl");
const ROUNDS: usize = 21;
const BATCHES: u32 = 40;
const LAUNCHES: u32 = 100;

pub(super) fn compare(on: &OnDevice) -> anyhow::Result<()> {
    let measure = |is_under_clinic| -> anyhow::Result<Vec<f64>> {
        let figures = tools::output(
            again(is_under_clinic)?.env("POCL_KERNEL_CACHE", "0").env("CUDA_CACHE_DISABLE", "1"),
        )?;
        Ok(figures.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
    };
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| Ok((measure(false)?, measure(true)?)))
        .collect::<anyhow::Result<_>>()?;
    println!("{}, medians of {ROUNDS} alternating processes", on.device()?.name);
    for (index, (name, unit)) in
        [("launch", "µs"), ("cold build", "ms"), ("cold compile", "ms")].into_iter().enumerate()
    {
        let (bare, under) = (
            median(rounds.iter().map(|round| round.0[index])),
            median(rounds.iter().map(|round| round.1[index])),
        );
        println!(
            "{name}: {bare:.3} {unit} bare, {under:.3} {unit} under clinic run: {:+.3} {unit}, {:+.1}%",
            under - bare,
            100.0 * (under / bare - 1.0)
        );
    }
    Ok(())
}

/// Prints the host's time for a launch, with setting its argument, for a build, and for a compilation.
pub(super) fn application(on: &OnDevice) -> anyhow::Result<()> {
    let (context, queue) = on.open()?;
    let timed = |step: &dyn Fn(&mut Program) -> opencl3::Result<()>| -> anyhow::Result<_> {
        let start = Instant::now();
        let mut program = Program::create_from_source(&context, SOURCE)?;
        step(&mut program)?;
        Ok((program, start.elapsed().as_secs_f64() * 1e3))
    };
    let (program, build) = timed(&|program| program.build(context.devices(), ""))?;
    let (_, compile) = timed(&|program| {
        Ok(opencl3::program::compile_program(
            program.get(),
            context.devices(),
            c"",
            &[],
            &[],
            None,
            ptr::null_mut(),
        )?)
    })?;

    let kernel = Kernel::create(&program, "count")?;
    let (mut count, mut batches) = ([0u32], Vec::new());
    // SAFETY: the buffer holds the one counter that the kernel's one work-item uses.
    unsafe {
        let mut counter = Buffer::create(&context, CL_MEM_READ_WRITE, 1, ptr::null_mut())?;
        queue.enqueue_write_buffer(&mut counter, CL_BLOCKING, 0, &count, &[])?;
        for _ in 0..BATCHES {
            // The device waits meanwhile, or the waking of its threads would drown what is measured.
            let gate = Event::new(create_user_event(context.get()).map_err(ClError)?);
            queue.enqueue_barrier_with_wait_list(&[gate.get()])?;
            let start = Instant::now();
            for _ in 0..LAUNCHES {
                kernel.set_arg(0, &counter.get())?;
                queue.enqueue_nd_range_kernel(
                    kernel.get(),
                    1,
                    ptr::null(),
                    &1,
                    ptr::null(),
                    &[],
                )?;
            }
            batches.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(LAUNCHES));
            set_user_event_status(gate.get(), CL_COMPLETE).map_err(ClError)?;
            queue.finish()?;
        }
        queue.enqueue_read_buffer(&counter, CL_BLOCKING, 0, &mut count, &[])?;
    }
    ensure!(count == [BATCHES * LAUNCHES], "the kernel ran {count:?} times");
    println!("{} {build} {compile}", median(batches));
    Ok(())
}
