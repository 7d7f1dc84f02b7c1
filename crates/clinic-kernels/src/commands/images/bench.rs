//! The benchmarks of the image filters. Each result is checked against the double-precision
//! reference at a sample of pixels, and against the baseline's everywhere.

use std::io::Write;
use std::time::Duration;

use clinic_kernels::images::{Clip, Depth, Filter, Format, Picture, Settings, reference};
use clinic_kernels::measure::{DeviceCopy, median_time};
use clinic_kernels::runtime::{Argument, Kind, Program, Queue};

use crate::commands::bench::WrongResult;

/// With these, the weights of neighbours are spread between 0 and 1.
const NOISE: f64 = 24.0;
const STRENGTH: f64 = 8.0;

pub(crate) fn edges(queue: &Queue, copy: &DeviceCopy, out: &mut dyn Write) -> anyhow::Result<()> {
    let side = (copy.bytes / size_of::<f32>()).isqrt();
    let (format, mut random) =
        (Format::gray(side, side, Depth::Float), fastrand::Rng::with_seed(2));
    let picture = Picture::from_fn(format, |_, _, _| random.f64());
    let filter = Filter::edges(queue.context(), format)?;

    let kernel = baselines(queue)?.kernel("edges")?;
    let (input, output) = (queue.upload(picture.bytes())?, queue.context().buffer(format.bytes())?);
    let arguments = [Argument::buffer(&input), Argument::buffer(&output)];
    let baseline =
        median_time(|| queue.launch(&kernel, &[side, side], &[], &arguments)?.duration())?;

    let result = filter.apply(&picture)?;
    check_sample(&result, 1e-5, |at| Ok(reference::edges(&picture, at)))?;
    check_all(&result, &Picture::new(format, queue.download(&output)?)?, 0, 1e-5)?;
    let time = filter.time((&picture).into())?;
    writeln!(
        out,
        "edges: {format} in {time:.3?}, {:.2} times the copy's time; one work-item a pixel takes {baseline:.3?}",
        time.div_duration_f64(copy.time),
    )?;
    Ok(())
}

pub(crate) fn denoise(queue: &Queue, _: &DeviceCopy, out: &mut dyn Write) -> anyhow::Result<()> {
    // On a CPU the baseline would take minutes at full size.
    let is_cpu = queue.context().device().kind == Kind::Cpu;
    let format = if is_cpu {
        Format::gray(480, 270, Depth::EIGHT)
    } else {
        Format::gray(1920, 1080, Depth::EIGHT)
    };
    let mut random = fastrand::Rng::with_seed(3);
    let mut sample = |_, x, y| ((x / 3 + y / 2) % 200) as f64 + NOISE * random.f64();
    let frames = [(); 3].map(|()| Picture::from_fn(format, &mut sample));
    let (clip, program) = (Clip { frames: &frames, guides: None, index: 1 }, baselines(queue)?);

    for (frame_radius, search_radius) in [(0, 2), (1, 2), (0, 6)] {
        let settings =
            Settings { frame_radius, search_radius, strength: STRENGTH, ..Settings::default() };
        let filter = Filter::denoise(queue.context(), format, &settings)?;
        let (result, (by_passes, baseline)) =
            (filter.apply(clip)?, in_passes(queue, &program, clip, &settings)?);
        check_sample(&result, 0.501, |at| Ok(reference::denoise(clip, &settings, 0, at)?))?;
        // Near the top and bottom the baseline replicates its row sums, not the picture.
        check_all(&result, &by_passes, settings.patch_radius.into(), 1.0)?;
        let time = filter.time(clip)?;
        writeln!(
            out,
            "denoise: {format}, d={frame_radius} a={search_radius}, in {time:.3?}, {:.0} frames a second; two passes an offset take {baseline:.3?}, {:.1} times as long",
            time.as_secs_f64().recip(),
            baseline.div_duration_f64(time),
        )?;
    }
    Ok(())
}

fn baselines(queue: &Queue) -> anyhow::Result<Program> {
    Ok(queue.context().build("baselines.cl", include_str!("baselines.cl"), "")?)
}

/// The baseline's result and time.
fn in_passes(
    queue: &Queue,
    program: &Program,
    clip: Clip,
    settings: &Settings,
) -> anyhow::Result<(Picture, Duration)> {
    let (context, format) = (queue.context(), clip.frames[0].format());
    let (size, pixels) = (format.plane_size(0), format.bytes());
    let (sum_rows, accumulate) = (program.kernel("sum_rows")?, program.kernel("accumulate")?);
    let conclude = program.kernel("conclude")?;
    let frames = clip
        .frames
        .iter()
        .map(|frame| queue.upload(frame.bytes()))
        .collect::<Result<Vec<_>, _>>()?;
    let (sums, means) = (context.buffer::<f32>(pixels)?, context.buffer::<f32>(4 * pixels)?);
    let (own, result) = (Argument::buffer(&frames[clip.index]), context.buffer::<u8>(pixels)?);
    let scale = (settings.strength * f64::from(2 * settings.patch_radius + 1)).powi(-2) as f32;

    let (reach, radius) = (usize::from(settings.frame_radius), i32::from(settings.search_radius));
    let offsets = (-radius..=radius).flat_map(|y| (-radius..=radius).map(move |x| [x, y]));
    let time = median_time(|| {
        let first = queue.fill(&means, 0.0)?;
        let (sums, means) = (Argument::buffer(&sums), Argument::buffer(&means));
        for (index, other) in
            frames.iter().enumerate().filter(|(index, _)| index.abs_diff(clip.index) <= reach)
        {
            for offset in offsets.clone().filter(|&offset| (offset, index) != ([0, 0], clip.index))
            {
                let (other, offset) = (Argument::buffer(other), Argument::value(&offset));
                queue.launch(&sum_rows, &size, &[], &[own, other, offset, sums])?;
                queue.launch(
                    &accumulate,
                    &size,
                    &[],
                    &[sums, other, offset, Argument::value(&scale), means],
                )?;
            }
        }
        first.until_end_of(&queue.launch(
            &conclude,
            &size,
            &[],
            &[means, own, Argument::buffer(&result)],
        )?)
    })?;
    Ok((Picture::new(format, queue.download(&result)?)?, time))
}

/// At the crossings of some rows and columns, which include the borders.
fn check_sample(
    result: &Picture,
    tolerance: f64,
    expected: impl Fn([isize; 2]) -> anyhow::Result<f64>,
) -> anyhow::Result<()> {
    let [columns, rows] = result
        .format()
        .plane_size(0)
        .map(|side| (0..=30).map(move |line| (line * (side - 1) / 30) as isize));
    for at in rows.flat_map(|y| columns.clone().map(move |x| [x, y])) {
        compare(at, result.plane(0)(at[0], at[1]), expected(at)?, tolerance)?;
    }
    Ok(())
}

fn check_all(
    result: &Picture,
    baseline: &Picture,
    margin: isize,
    tolerance: f64,
) -> Result<(), WrongResult> {
    let [width, height] = result.format().plane_size(0).map(|side| side as isize);
    let (found, expected) = (result.plane(0), baseline.plane(0));
    (margin..height - margin).try_for_each(|y| {
        (0..width).try_for_each(|x| compare([x, y], found(x, y), expected(x, y), tolerance))
    })
}

fn compare(at: [isize; 2], found: f64, expected: f64, tolerance: f64) -> Result<(), WrongResult> {
    if (found - expected).abs() <= tolerance {
        return Ok(());
    }
    Err(WrongResult(format!("pixel {at:?} is {found}, not {expected}")))
}
