//! Kernels that count on AMD's 64 lanes, on NVIDIA, beside ports by hand.

use super::OnDevice;
use super::pair::{Pair, nvidia_queue};

const KERNELS: [&str; 7] =
    ["REDUCTION", "SCAN", "TRANSPOSE", "REDUCTION_CALL", "SCAN_CALL", "TRANSPOSE_CALL", "TABLE"];

pub(super) fn compare(on: &OnDevice) -> anyhow::Result<()> {
    let (queue, source) = (nvidia_queue(on)?, include_str!("wavefronts.cl"));
    let values = Vec::from_iter((0..1 << 24).map(|item: u32| item.wrapping_mul(40_503) >> 3));
    for kernel in KERNELS {
        let (name, options) = (kernel.to_lowercase().replace('_', " "), &format!("-D {kernel}"));
        // One turn is bound by global memory, and many by the exchanges.
        for (group, turns, items) in [(64, 256, 1 << 20), (256, 256, 1 << 20), (256, 1, 1 << 24)] {
            let times =
                Pair { source, options, input: &values[..items], group, turns }.time(&queue)?;
            println!("{name:14} groups of {group:3}, {turns:3} a work-item: {times}");
        }
    }
    Ok(())
}
