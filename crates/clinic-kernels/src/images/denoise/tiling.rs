//! Chooses the kernel for a device, and says what shapes its tiles can have.

use clinic_runtime::{Device, Kind, Limits};

use super::Settings;
use crate::images::Error;
use crate::images::tunable::Shapes;

/// `COLUMNS`, `ROWS` and `RUN` of `gpu.cl`, from the fastest to the smallest.
const FOR_GPU: [[usize; 3]; 4] = [[32, 64, 16], [32, 32, 16], [32, 32, 8], [16, 32, 8]];
/// Three channels have registers only for the short runs.
const LONG_RUNS: usize = 2;
/// Limits on `SPAN`. A longer one means fewer tiles, but larger. The last is only for tuning.
const LONGEST_SPANS: [usize; 3] = [13, 7, 21];

/// `COLUMNS` and `ROWS` of `cpu.cl`.
const FOR_CPU: [usize; 2] = [128, 18];

/// Divides the offsets of a search evenly among the fewest blocks.
fn span(radius: u8, longest: usize) -> usize {
    let offsets = 2 * usize::from(radius) + 1;
    offsets.div_ceil(offsets.div_ceil(longest))
}

/// The only span on a device that limits loops.
pub(super) fn short_span(radius: u8) -> usize {
    span(radius, LONGEST_SPANS[1])
}

/// The source, its shapes, and the usual one of those. Only `gpu.cl` can resume a search, so a
/// device that limits loops gets that.
pub(super) fn choose(
    device: &Device,
    settings: &Settings,
    channels: usize,
) -> Result<(&'static str, (Shapes, Vec<usize>)), Error> {
    let (radius, is_limited) = (settings.search_radius, device.loop_limit().is_some());
    let spans =
        LONGEST_SPANS.map(|it| if is_limited { short_span(radius) } else { span(radius, it) });
    let mut all_spans = spans.to_vec();
    all_spans.sort_unstable();
    all_spans.dedup();

    let margin = 2 * usize::from(settings.patch_radius);
    let mut shapes = for_gpu(device.limits, all_spans.clone(), margin, channels);
    let preferred = match (device.kind, channels) {
        _ if is_limited => {
            shapes.constraints.push("RUN <= 8".to_owned());
            &FOR_GPU[LONG_RUNS..]
        }
        (Kind::Cpu, _) => &[],
        (_, 3) => &FOR_GPU[LONG_RUNS..],
        _ => &FOR_GPU[..],
    };
    let with_spans =
        |shape: &[usize; 3]| [spans[0], spans[1]].map(|span| [&[span], &shape[..]].concat());
    match preferred.iter().flat_map(with_spans).find(|values| shapes.allow(values)) {
        Some(usual) => Ok((include_str!("gpu.cl"), (shapes, usual))),
        None if is_limited => Err(Error::Settings(format!(
            "{} has too little local memory for this search",
            device.name
        ))),
        None => Ok((
            include_str!("cpu.cl"),
            (for_cpu(all_spans), vec![spans[1], FOR_CPU[0], FOR_CPU[1]]),
        )),
    }
}

fn for_gpu(limits: Limits, spans: Vec<usize>, margin: usize, channels: usize) -> Shapes {
    let (group, strips) = ("COLUMNS * ROWS / RUN", "(ROWS / RUN)");
    let width = format!("COLUMNS + {margin} + SPAN - 1");
    let floats =
        format!("{channels} * (ROWS + SPAN - 1) * (({width}) | 1) + 2 * ROWS * (COLUMNS + 4)");
    Shapes {
        macros: vec![
            ("SPAN", spans),
            ("COLUMNS", vec![16, 24, 32, 48, 64]),
            ("ROWS", vec![16, 24, 32, 48, 64, 96]),
            ("RUN", vec![4, 8, 12, 16, 24, 32]),
        ],
        constraints: vec![
            format!("COLUMNS % RUN == 0 && ROWS % RUN == 0 && ROWS - {margin} >= {strips}"),
            format!("{group} >= {width} && {group} <= {}", limits.group_size),
            // Drivers keep a little for themselves.
            format!("4 * ({floats}) + 64 <= {}", limits.local_memory),
        ],
        group: group.to_owned(),
        tile: ["COLUMNS".to_owned(), format!("(ROWS - {margin}) / {strips} * {strips}")],
    }
}

fn for_cpu(spans: Vec<usize>) -> Shapes {
    Shapes {
        macros: vec![
            ("SPAN", spans),
            ("COLUMNS", vec![32, 64, 96, 128, 192, 256]),
            ("ROWS", vec![6, 9, 12, 18, 27, 36]),
        ],
        constraints: Vec::new(),
        group: "1".to_owned(),
        tile: ["COLUMNS", "ROWS"].map(String::from),
    }
}
