//! Times a kernel that Clinic repairs beside the same one ported by hand, which `-D BY_HAND` selects.

use std::fmt;

use anyhow::ensure;
use clinic_runtime::{Argument, Context, Queue};

use super::{OnDevice, median};

const LAUNCHES: usize = 31;

/// A kernel `repeat(global uint *values, uint turns)`, and its launch.
pub(super) struct Pair<'a> {
    pub(super) source: &'a str,
    pub(super) options: &'a str,
    pub(super) input: &'a [u32],
    pub(super) group: usize,
    pub(super) turns: u32,
}

/// Medians, in milliseconds.
pub(super) struct Times {
    by_hand: f64,
    repaired: f64,
}

/// The hand-written ports use PTX, so they need an NVIDIA device.
pub(super) fn nvidia_queue(on: &OnDevice) -> anyhow::Result<Queue> {
    let device = on.device()?;
    let name = &device.name;
    ensure!(
        device.platform.contains("NVIDIA"),
        "only NVIDIA's devices run PTX, and this is {name}"
    );
    println!("{name}");
    Ok(Context::new(&device)?.queue()?)
}

impl Pair<'_> {
    /// The two are launched in turn, and must give the same values.
    pub(super) fn time(&self, queue: &Queue) -> anyhow::Result<Times> {
        let Self { source, options, input, group, turns } = *self;
        let prepare = |choice: &str| {
            let program =
                queue.context().build("pair.cl", source, &format!("{options} {choice}"))?;
            anyhow::Ok((program.kernel("repeat")?, queue.upload(input)?, Vec::new()))
        };
        let mut both = [prepare("-D BY_HAND")?, prepare("")?];
        for launch in 0..LAUNCHES {
            for (kernel, values, times) in &mut both {
                let arguments = [Argument::buffer(values), Argument::value(&turns)];
                let event = queue.launch(kernel, &[input.len()], &[group], &arguments)?;
                event.wait()?;
                times.push(event.duration()?.as_secs_f64() * 1e3);
            }
            ensure!(
                launch > 0 || queue.download(&both[0].1)? == queue.download(&both[1].1)?,
                "with `{options}`, the repaired kernel and the port differ"
            );
        }
        let [by_hand, repaired] = both.map(|(.., times)| median(times));
        Ok(Times { by_hand, repaired })
    }
}

impl fmt::Display for Times {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Self { by_hand, repaired }, ratio) = (self, self.repaired / self.by_hand);
        write!(
            formatter,
            "by hand {by_hand:.3} ms, repaired {repaired:.3} ms: {ratio:.3} times as long"
        )
    }
}
