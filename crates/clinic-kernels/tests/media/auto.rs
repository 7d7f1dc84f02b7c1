//! The strength that is measured, against the best that a search with the clean picture finds.

use clinic_kernels::images::{Depth, Filter, Format, Noise, Picture, Settings, Still, Weighting};

use crate::{Folder, context, normal};

const SIDE: usize = 192;

fn still() -> Settings {
    Settings { frame_radius: 0, ..Settings::default() }
}

/// The green of the manual's portrait from 0 to `top`, with noise of `sigma` in 255ths of that.
fn portrait(depth: Depth, top: f64, sigma: f64) -> Picture {
    let whole = Still::decode(include_bytes!("../../../../docs/images/clean.png")).unwrap().picture;
    let (green, mut random) = (whole.plane(1), fastrand::Rng::with_seed(1));
    let limit = if depth == Depth::Float { f64::INFINITY } else { top };
    Picture::from_fn(Format::gray(SIDE, SIDE, depth), |_, x, y| {
        ((green(x as isize, y as isize) + sigma * normal(&mut random)) * top / 255.0).min(limit)
    })
}

/// How many decibels the measured strength is from the best.
fn shortfall(depth: Depth, top: f64, sigma: f64, settings: Settings) -> f64 {
    let (clean, noisy) = (portrait(Depth::Float, top, 0.0), portrait(depth, top, sigma));
    let error = |strength| {
        let filter =
            Filter::denoise(&context(), noisy.format(), &Settings { strength, ..settings });
        let result = filter.unwrap().apply(&noisy).unwrap();
        let places =
            (0..SIDE * SIDE).map(|index| ((index % SIDE) as isize, (index / SIDE) as isize));
        let (found, wanted) = (result.plane(0), clean.plane(0));
        10.0 * places.map(|(x, y)| (found(x, y) - wanted(x, y)).powi(2)).sum::<f64>().log10()
    };
    let strength = Noise::measure(&[(&noisy).into()], &settings).unwrap().strength();
    let chosen = error(strength);
    // The error has one minimum, so walk each way for as long as it falls.
    let mut least = chosen;
    for factor in [1.07f64, 1.0 / 1.07] {
        for next in (1..).map(|step| error(strength * factor.powi(step))) {
            if next >= least {
                break;
            }
            least = next;
        }
    }
    assert!(chosen < error(1e-9) - 1.0, "nothing was gained");
    chosen - least
}

#[test]
fn auto_is_within_half_a_decibel_of_the_best() {
    for (depth, top) in [
        (Depth::EIGHT, 255.0),
        (Depth::SIXTEEN, 4095.0),
        (Depth::Float, 1.0),
        (Depth::Float, 255.0),
    ] {
        for sigma in [5.0, 15.0, 25.0] {
            let shortfall = shortfall(depth, top, sigma, still());
            println!("{depth:?} up to {top}, sigma {sigma}: {shortfall:.2} dB");
            assert!(shortfall <= 0.5);
        }
    }
}

#[test]
fn auto_follows_the_other_settings() {
    for settings in [
        Settings { search_radius: 5, patch_radius: 1, ..still() },
        Settings { weighting: Weighting::Square, ..still() },
    ] {
        let shortfall = shortfall(Depth::EIGHT, 255.0, 15.0, settings);
        assert!(shortfall <= 0.5, "{shortfall} dB with {settings:?}");
    }
}

#[test]
fn noise_is_measured_past_bars_and_blur_and_is_not_found_in_a_drawing() {
    let format = Format::gray(SIDE, SIDE, Depth::EIGHT);
    let deviation = |sample: &dyn Fn(isize, isize) -> f64| {
        let picture = Picture::from_fn(format, |_, x, y| sample(x as isize, y as isize));
        Noise::measure(&[(&picture).into()], &still()).unwrap().deviation()
    };
    let mut random = fastrand::Rng::with_seed(2);
    let noise = Picture::from_fn(Format { depth: Depth::Float, ..format }, |_, _, _| {
        10.0 * normal(&mut random)
    });
    let white = noise.plane(0);
    let blurred =
        |x, y| (white(x, y) + white(x + 1, y) + white(x, y + 1) + white(x + 1, y + 1)) / 2.0;
    for found in [
        deviation(&|x, y| if y < 100 { 16.0 } else { 128.0 + white(x, y) }),
        deviation(&|x, y| 128.0 + blurred(x, y)),
    ] {
        assert!((9.0..11.0).contains(&found), "{found}");
    }
    assert_eq!(deviation(&|x, y| if (x + y / 2) % 13 == 0 { 0.0 } else { 255.0 }), 0.0);
}

#[test]
fn a_strength_that_does_not_suit_is_named_with_the_one_that_does() {
    let folder = Folder::new();
    for (name, picture, fault) in [
        ("a.png", portrait(Depth::EIGHT, 255.0, 15.0), "does next to nothing"),
        ("b.tif", portrait(Depth::Float, 255.0, 5.0), "does next to nothing"),
        ("c.png", portrait(Depth::SIXTEEN, 4095.0, 5.0), "so little of their range"),
    ] {
        folder.save(name, &picture);
        let warning = folder.succeed(&format!("denoise {name} default.tif"));
        assert!(warning.contains(fault), "{warning}");
        let advised = warning.split('`').nth(1).unwrap();
        assert_eq!(folder.succeed(&format!("denoise {name} advised.tif {advised}")), "");
        folder.succeed(&format!("denoise {name} auto.tif --strength auto"));
        assert!(folder.read("advised.tif") == folder.read("auto.tif"));
    }
    folder.refuse("denoise c.png c.png", "it is the input, and the strength 1.2 blurs");
    folder.write("tiny.pgm", "P5 1 1 255 a");
    folder.refuse("denoise tiny.pgm new.pgm --strength auto", "give a strength");
}
