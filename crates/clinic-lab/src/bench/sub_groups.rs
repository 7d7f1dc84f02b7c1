//! A supplied sub-group reduction, beside the shuffles that a person would write in PTX.

use super::OnDevice;
use super::pair::{Pair, nvidia_queue};

pub(super) fn compare(on: &OnDevice) -> anyhow::Result<()> {
    let queue = nvidia_queue(on)?;
    // One reduction for each work-item shows the cost of finding its lane; many, that of the shuffles.
    for (ty, turns, items) in
        [("float", 1000, 1 << 20), ("uint", 1000, 1 << 20), ("float", 1, 1 << 26)]
    {
        let bits = |value: u32| if ty == "float" { (value as f32).to_bits() } else { value };
        let input = &Vec::from_iter((0..items).map(|item| bits(item % 97)));
        let (source, options) = (include_str!("shuffles.cl"), &format!("-D T={ty}"));
        let times = Pair { source, options, input, group: 256, turns }.time(&queue)?;
        println!("{ty:5} {turns:4} a work-item: {times}");
    }
    Ok(())
}
