//! What the benchmarks share. It is public only for the `clinic-kernels` command.

use std::time::Duration;

use clinic_runtime::{Argument, Error, Queue};

/// The median of the times that `run` reports. It runs once to warm up, then at least 3 times, and
/// on until it has run 101 times or reported a quarter of a second.
pub fn median_time<E>(mut run: impl FnMut() -> Result<Duration, E>) -> Result<Duration, E> {
    run()?;
    let (mut times, mut total) = (Vec::new(), Duration::ZERO);
    while times.len() < 3 || (times.len() < 101 && total < Duration::from_millis(250)) {
        let time = run()?;
        total += time;
        times.push(time);
    }
    times.sort();
    Ok(times[times.len() / 2])
}

/// A measured copy from one buffer on the device to another.
#[derive(Clone, Copy, Debug)]
pub struct DeviceCopy {
    pub bytes: usize,
    pub time: Duration,
}

impl DeviceCopy {
    /// Copies `bytes` of noise, rounded up to whole work-groups.
    pub fn measure(queue: &Queue, bytes: usize) -> Result<Self, Error> {
        let context = queue.context();
        let kernel = context.build("copy.cl", include_str!("copy.cl"), "")?.kernel("copy")?;
        let group = kernel.group_size().min(256);
        let items = bytes.div_ceil(16).next_multiple_of(group);
        let mut noise = vec![0; items * 16];
        fastrand::Rng::with_seed(1).fill(&mut noise);
        let (from, to) = (queue.upload(&noise)?, context.buffer::<u8>(noise.len())?);
        let arguments = [Argument::buffer(&from), Argument::buffer(&to)];
        let time =
            median_time(|| queue.launch(&kernel, &[items], &[group], &arguments)?.duration())?;
        Ok(Self { bytes: noise.len(), time })
    }

    /// Counts the bytes that are read and those that are written.
    pub fn gigabytes_a_second(&self) -> f64 {
        2e-9 * self.bytes as f64 / self.time.as_secs_f64()
    }
}
