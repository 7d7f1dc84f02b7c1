//! Chooses the kernel for a device, and the size of its tiles.

use clinic_runtime::{Device, Kind, Limits};

use super::Settings;

/// `COLUMNS`, `ROWS` and `RUN` of `gpu.cl`, from the fastest to the smallest.
const FOR_GPU: [[usize; 3]; 4] = [[32, 64, 16], [32, 32, 16], [32, 32, 8], [16, 32, 8]];
/// Three channels have registers only for the short runs.
const LONG_RUNS: usize = 2;
/// Limits on `SPAN`. A longer one means fewer tiles, but larger.
const LONGEST_SPANS: [usize; 2] = [13, 7];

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
        let spans = LONGEST_SPANS.map(|longest| offsets.div_ceil(offsets.div_ceil(longest)));
        let margin = 2 * usize::from(settings.patch_radius);
        let shapes = match (device.kind, channels) {
            (Kind::Cpu, _) => &[],
            (_, 3) => &FOR_GPU[LONG_RUNS..],
            _ => &FOR_GPU[..],
        };
        shapes
            .iter()
            .flat_map(|&shape| spans.map(|span| (shape, span)))
            .find_map(|(shape, span)| Self::for_gpu(device.limits, shape, span, margin, channels))
            .unwrap_or_else(|| Self::for_cpu(spans[1]))
    }

    /// `None` if it does not fit.
    fn for_gpu(
        limits: Limits,
        [columns, rows, run]: [usize; 3],
        span: usize,
        margin: usize,
        channels: usize,
    ) -> Option<Self> {
        let (group, strips) = (columns * rows / run, rows / run);
        let tile = (rows + span - 1) * ((columns + margin + span - 1) | 1);
        let local_memory = size_of::<f32>() * (channels * tile + 2 * rows * (columns + 4));
        // Drivers keep a little for themselves.
        (group <= limits.group_size && local_memory + 64 <= limits.local_memory).then(|| Self {
            source: include_str!("gpu.cl"),
            options: format!("-D SPAN={span} -D COLUMNS={columns} -D ROWS={rows} -D RUN={run}"),
            group,
            tile: [columns, (rows - margin) / strips * strips],
        })
    }

    fn for_cpu(span: usize) -> Self {
        let [columns, rows] = FOR_CPU;
        let options = format!("-D SPAN={span} -D COLUMNS={columns} -D ROWS={rows}");
        Self { source: include_str!("cpu.cl"), options, group: 1, tile: FOR_CPU }
    }
}
