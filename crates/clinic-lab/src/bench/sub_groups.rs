//! An emulated sub-group reduction, beside the shuffles that a person would write in PTX.

use anyhow::ensure;
use clinic_runtime::{Argument, Context};

use super::{OnDevice, median};

const GROUP: usize = 256;
const LAUNCHES: usize = 31;

pub(super) fn compare(on: &OnDevice) -> anyhow::Result<()> {
    let context = Context::new(&on.device()?)?;
    let (queue, device) = (context.queue()?, context.device());
    ensure!(
        device.platform.contains("NVIDIA"),
        "only NVIDIA's devices run PTX, and this is {}",
        device.name
    );
    println!("{}", device.name);
    // One reduction for each work-item shows the cost of finding its lane; many, that of the shuffles.
    for (ty, rounds, items) in
        [("float", 1000u32, 1 << 20), ("uint", 1000, 1 << 20), ("float", 1, 1 << 26)]
    {
        let bits = |value: u32| if ty == "float" { (value as f32).to_bits() } else { value };
        let input: Vec<u32> = (0..items).map(|item| bits(item % 97)).collect();
        let mut contenders = Vec::new();
        for options in ["-D BY_HAND", ""] {
            let program = context.build(
                "shuffles.cl",
                include_str!("shuffles.cl"),
                &format!("-D T={ty} {options}"),
            )?;
            contenders.push((program.kernel("reduce")?, queue.upload(&input)?, Vec::new()));
        }
        for launch in 0..LAUNCHES {
            for (kernel, values, times) in &mut contenders {
                let arguments = [Argument::buffer(values), Argument::value(&rounds)];
                let event = queue.launch(kernel, &[items as usize], &[GROUP], &arguments)?;
                event.wait()?;
                times.push(event.duration()?.as_secs_f64() * 1e3);
            }
            ensure!(
                launch > 0
                    || queue.download(&contenders[0].1)? == queue.download(&contenders[1].1)?,
                "the two reductions differ"
            );
        }
        let [by_hand, emulated] = [0, 1].map(|index| median(contenders[index].2.iter().copied()));
        println!(
            "{ty:5} {rounds:4} a work-item: by hand {by_hand:.3} ms, emulated {emulated:.3} ms: {:.3} times as long",
            emulated / by_hand
        );
    }
    Ok(())
}
