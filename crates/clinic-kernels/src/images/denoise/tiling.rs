//! Chooses the kernel for a device, and the size of its tiles.

use clinic_runtime::{Device, Kind};

use super::Settings;

/// The most offsets along one side that a tile serves. The GPU's kernel unrolls that many.
const LONGEST_SPAN: usize = 7;

/// `COLUMNS`, `ROWS` and `RUN` of `gpu.cl`, from the fastest to the smallest. More channels need
/// more registers, and so shorter runs.
const FOR_ONE_CHANNEL: &[[usize; 3]] = &[[32, 64, 16], [32, 32, 16]];
const FOR_MORE_CHANNELS: &[[usize; 3]] = &[[32, 64, 8], [32, 32, 8], [16, 32, 8]];

/// `COLUMNS` and `ROWS` of `cpu.cl`.
const FOR_CPU: [usize; 2] = [128, 18];

pub(super) struct Tiling {
    pub(super) source: &'static str,
    pub(super) options: String,
    /// The work-items in a group, and the columns and rows that it filters.
    pub(super) group: usize,
    pub(super) tile: [usize; 2],
}

impl Tiling {
    pub(super) fn choose(device: &Device, settings: &Settings, channels: usize) -> Self {
        let offsets = 2 * usize::from(settings.search_radius) + 1;
        let span = offsets.div_ceil(offsets.div_ceil(LONGEST_SPAN));
        let margin = 2 * usize::from(settings.patch_radius);
        let for_gpu = |&[columns, rows, run]: &[usize; 3]| {
            let (group, strips) = (columns * rows / run, rows / run);
            let tile = (rows + span - 1) * ((columns + margin + span - 1) | 1);
            let local_memory = size_of::<f32>() * (channels * tile + rows * (columns | 1));
            // Drivers keep a little for themselves.
            let fits = group <= device.limits.group_size
                && local_memory + 64 <= device.limits.local_memory;
            fits.then(|| Self {
                source: include_str!("gpu.cl"),
                options: format!("-D SPAN={span} -D COLUMNS={columns} -D ROWS={rows} -D RUN={run}"),
                group,
                tile: [columns, (rows - margin) / strips * strips],
            })
        };
        let shapes = match (device.kind, channels) {
            (Kind::Cpu, _) => &[],
            (_, 1) => FOR_ONE_CHANNEL,
            _ => FOR_MORE_CHANNELS,
        };
        shapes.iter().find_map(for_gpu).unwrap_or_else(|| Self {
            source: include_str!("cpu.cl"),
            options: format!("-D SPAN={span} -D COLUMNS={} -D ROWS={}", FOR_CPU[0], FOR_CPU[1]),
            group: 1,
            tile: FOR_CPU,
        })
    }
}
