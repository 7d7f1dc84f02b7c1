//! The image filters on a real driver, which `CLINIC_TEST_DEVICE` chooses.

mod commands;
mod denoise;
#[path = "../device/mod.rs"]
mod device;
mod edges;
mod files;
mod metadata;
mod random_access;
mod tuning;
mod video;

use clinic_kernels::images::{Color, Depth, Format, Picture};

use self::device::{clinic_kernels, context, device_name};

const YUV_420: Color = Color::Yuv([2, 2]);
const YUV_422: Color = Color::Yuv([2, 1]);
const YUV_444: Color = Color::Yuv([1, 1]);

fn format([width, height]: [usize; 2], color: Color, depth: Depth) -> Format {
    Format { width, height, color, has_alpha: false, depth }
}

/// Noise over gentle slopes and steps from black to white, so that patches are at all distances.
fn scene(format: Format, seed: u64) -> Picture {
    let mut random = fastrand::Rng::with_seed(seed);
    Picture::from_fn(format, |plane, x, y| {
        let clean = match (x + 2 * y + 5 * plane) / 41 % 4 {
            0 => 0.3 + 0.001 * (x % 200) as f64,
            1 => 0.0,
            2 => 0.95,
            _ => 0.6 - 0.002 * (y % 100) as f64,
        };
        (clean + 0.06 * random.f64()) * format.depth.white()
    })
}

/// Every place of a small plane. Of a large one, its borders, a row and a column, which between
/// them cross every work-item's part and every seam between tiles.
fn places([width, height]: [usize; 2]) -> impl Iterator<Item = [isize; 2]> {
    let is_line = |at, side| at == 0 || at == side * 2 / 3 || at == side - 1;
    (0..width * height)
        .map(move |index| [index % width, index / width])
        .filter(move |&[x, y]| width * height < 500 || is_line(x, width) || is_line(y, height))
        .map(|place| place.map(|at| at as isize))
}

/// An integer is the nearest to a value that is off by no more than single precision explains.
#[track_caller]
fn assert_close(found: f64, exact: f64, depth: Depth, case: impl Fn() -> String) {
    let slack = 2e-6 * depth.white().max(exact.abs());
    let error = match depth {
        Depth::Integer(peak) => (found - exact.min(peak.into())).abs() - 0.5,
        Depth::Float => (found - exact).abs(),
    };
    assert!(error <= slack, "{found} is not {exact}: {}", case());
}
