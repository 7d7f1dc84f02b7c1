use clinic_kernels::images::Weighting::{Eighth, Exponential, Linear, Square};
use clinic_kernels::images::{
    Channels, Clip, Color, Depth, Filter, Format, Picture, Settings, Weighting, reference,
};
use clinic_kernels::runtime::{Context, Kind, Limits};

use crate::{YUV_420, YUV_422, YUV_444, assert_close, context, format, places, scene};

/// The last is more than one tile of either kernel each way.
const SIZES: [[usize; 2]; 5] = [[1, 1], [2, 1], [1, 7], [9, 6], [133, 61]];

fn settings(
    [d, a, s]: [u8; 3],
    weighting: Weighting,
    own_share: f64,
    channels: Channels,
) -> Settings {
    let strength = if weighting == Eighth { 25.0 } else { 9.0 };
    let is_guided = false;
    Settings {
        frame_radius: d,
        search_radius: a,
        patch_radius: s,
        strength,
        weighting,
        own_share,
        channels,
        is_guided,
    }
}

/// Between them they have each choice of the kernels' macros.
fn modes() -> Vec<(Color, Depth, Settings)> {
    let guided = |settings| Settings { is_guided: true, ..settings };
    vec![
        (YUV_420, Depth::EIGHT, settings([1, 2, 4], Exponential, 1.0, Channels::Auto)),
        (Color::Rgb, Depth::Float, settings([0, 1, 1], Square, 0.5, Channels::Rgb)),
        (YUV_422, Depth::Integer(1023), guided(settings([2, 1, 0], Eighth, 3.0, Channels::Uv))),
        (YUV_444, Depth::SIXTEEN, settings([0, 1, 2], Exponential, 0.0, Channels::Yuv)),
        (Color::Gray, Depth::SIXTEEN, settings([0, 4, 8], Linear, 1.0, Channels::Y)),
        (Color::Rgb, Depth::EIGHT, guided(settings([1, 1, 3], Linear, 0.0, Channels::Auto))),
        (YUV_420, Depth::EIGHT, settings([1, 6, 1], Exponential, 1.0, Channels::YAndUv)),
    ]
}

/// The device, as if it were of another kind.
fn disguised(kind: Kind, limits: impl Fn(Limits) -> Limits) -> Context {
    let mut device = context().device().clone();
    if device.kind == kind && kind == Kind::Cpu {
        return context();
    }
    (device.kind, device.limits) = (kind, limits(device.limits));
    Context::new(&device).unwrap()
}

fn assert_matches(context: &Context, format: Format, settings: &Settings) {
    let filter = Filter::denoise(context, format, settings).unwrap();
    let [frames, guides] =
        [0, 10].map(|seed| [0, 1, 2, 3].map(|frame| scene(format, seed + frame)));
    let indices: &[_] = if format.width < 100 { &[0, 1, 3] } else { &[2] };
    for &index in indices {
        let clip = Clip { frames: &frames, guides: settings.is_guided.then_some(&guides), index };
        let result = filter.apply(clip).unwrap();
        for plane in 0..format.planes() {
            for at @ [x, y] in places(format.plane_size(plane)) {
                let exact = reference::denoise(clip, settings, plane, at).unwrap();
                let case =
                    || format!("{format}, frame {index}, plane {plane} at {at:?}, {settings:?}");
                assert_close(result.plane(plane)(x, y), exact, format.depth, case);
            }
        }
    }
}

fn assert_all_match(context: &Context, modes: impl IntoIterator<Item = (Color, Depth, Settings)>) {
    for (color, depth, settings) in modes {
        for size in SIZES {
            assert_matches(
                context,
                Format { has_alpha: size[0] == 9, ..format(size, color, depth) },
                &settings,
            );
        }
    }
}

/// Building takes too long to try every mode in every way, unless that is asked for.
fn is_thorough() -> bool {
    std::env::var_os("CLINIC_TEST_ALL_MODES").is_some()
}

#[test]
fn the_kernel_for_this_device_matches_the_reference() {
    let variants = |(color, depth, settings): (Color, Depth, Settings)| {
        let weightings =
            Weighting::ALL.into_iter().filter(move |&it| is_thorough() || it == settings.weighting);
        weightings.map(move |weighting| (color, depth, Settings { weighting, ..settings }))
    };
    assert_all_match(&context(), modes().into_iter().flat_map(variants));
}

/// Always with three channels and a guide, which the test for large GPUs has not.
#[test]
fn the_kernel_for_small_gpus_matches_the_reference() {
    let small = |limits| Limits { group_size: 64, local_memory: 32 << 10, ..limits };
    let is_chosen = |(color, _, settings): &(_, _, Settings)| {
        is_thorough() || (*color == Color::Rgb && settings.is_guided)
    };
    assert_all_match(&disguised(Kind::Gpu, small), modes().into_iter().filter(is_chosen));
}

#[test]
fn the_kernel_for_large_gpus_matches_the_reference() {
    let settings = settings([1, 7, 2], Exponential, 1.0, Channels::Y);
    assert_all_match(
        &disguised(Kind::Gpu, |limits| limits),
        [(Color::Gray, Depth::EIGHT, settings)],
    );
}

fn denoise(picture: &Picture, settings: &Settings) -> Picture {
    Filter::denoise(&context(), picture.format(), settings).unwrap().apply(picture).unwrap()
}

/// With a = 1 and s = 0 the middle pixel has 8 neighbours: three at distance 20, two equal to it,
/// and three at 10. With h = 20, x is 1, 0 and 1/4.
#[test]
fn the_reference_gives_what_was_worked_out_on_paper() {
    let picture = Picture::new(Format::gray(3, 1, Depth::EIGHT), vec![80, 100, 110]).unwrap();
    let weights =
        [[(-1f64).exp(), (-0.25f64).exp()], [0.0, 0.75], [0.0, 0.5625], [0.0, 0.75f64.powi(8)]];
    for (weighting, [far, near]) in Weighting::ALL.into_iter().zip(weights) {
        let settings =
            Settings { strength: 20.0, ..settings([0, 1, 0], weighting, 2.0, Channels::Y) };
        let expected =
            (3.0 * (far * 80.0 + near * 110.0) + 4.0 * 100.0) / (3.0 * (far + near) + 4.0);
        let found = reference::denoise((&picture).into(), &settings, 0, [1, 0]).unwrap();
        assert!((found - expected).abs() < 1e-9, "{weighting:?}: {found} is not {expected}");
    }
}

#[test]
fn extreme_settings_stay_sound() {
    let format = Format::gray(9, 6, Depth::EIGHT);
    for (strength, own_share) in
        [(1e-200, 1.0), (1.2, 1.0), (1e200, 1.0), (9.0, 1e200), (9.0, 1e-9)]
    {
        let settings = Settings { strength, own_share, ..Settings::default() };
        let flat = Picture::from_fn(format, |_, _, _| 255.0);
        assert_eq!(denoise(&flat, &settings), flat, "{settings:?}");
        if (1e-9..1e9).contains(&strength) {
            assert_matches(&context(), format, &settings);
        }
    }
}

#[test]
fn samples_that_are_not_numbers_do_not_spread() {
    let settings = settings([0, 1, 1], Square, 0.5, Channels::Rgb);
    for odd in [f64::NAN, f64::INFINITY] {
        let sample = |_, x, y| if (x, y) == (4, 3) { odd } else { 0.25 };
        let picture = Picture::from_fn(format([9, 6], Color::Rgb, Depth::Float), sample);
        assert_eq!(denoise(&picture, &settings), picture);
    }
}

#[test]
fn long_work_is_launched_in_bands_that_join_up() {
    // A device that limits loops has bands of a million pixels, counting those that pad its tiles.
    let is_limited = context().device().loop_limit().is_some();
    let ([width, height], radius) = if is_limited { ([1, 33_000], 1) } else { ([128, 420], 52) };
    let picture = scene(Format::gray(width, height, Depth::EIGHT), 4);
    let settings = settings([0, radius, 1], Exponential, 1.0, Channels::Y);
    let filter =
        Filter::denoise(&disguised(Kind::Cpu, |limits| limits), picture.format(), &settings)
            .unwrap();
    let mut reports = Vec::new();
    let result = filter.apply_with_progress((&picture).into(), |done| reports.push(done)).unwrap();
    assert_eq!(reports, [0.5, 1.0]);
    let (x, rows) = if is_limited { (0, 32_700..33_000) } else { (70, 340..420) };
    for y in rows.step_by(3) {
        let exact = reference::denoise((&picture).into(), &settings, 0, [x, y]).unwrap();
        assert!((result.plane(0)(x, y) - exact).abs() < 0.51, "row {y}");
    }
}

/// These loops take the most turns for each offset, and in all many more than llvmpipe allows.
#[test]
fn a_wide_search_with_the_largest_patch_matches_the_reference() {
    let settings = Settings { is_guided: true, ..settings([1, 10, 8], Eighth, 1.0, Channels::Rgb) };
    assert_matches(&context(), format([2, 2], Color::Rgb, Depth::SIXTEEN), &settings);
}

#[test]
fn most_noise_goes() {
    let (format, mut random) = (Format::gray(96, 64, Depth::EIGHT), fastrand::Rng::with_seed(5));
    let clean = |x: usize| if x < 48 { 60.0 } else { 180.0 };
    let noisy = Picture::from_fn(format, |_, x, _| clean(x) + 30.0 * (random.f64() - 0.5));
    let error = |picture: &Picture| -> f64 {
        picture
            .bytes()
            .iter()
            .enumerate()
            .map(|(at, &value)| (f64::from(value) - clean(at % 96)).powi(2))
            .sum()
    };
    let denoised = denoise(&noisy, &Settings { strength: 12.0, ..Settings::default() });
    assert!(error(&denoised) < error(&noisy) / 8.0);
}
