use clinic_kernels::images::{Color, Depth, Filter, Format, Picture, reference};

use crate::{YUV_420, assert_close, context, format, places, scene};

fn edges(picture: &Picture) -> Picture {
    Filter::edges(&context(), picture.format()).unwrap().apply(picture).unwrap()
}

#[test]
fn edges_match_the_reference_at_every_size_and_depth() {
    let odd: &[_] = &[[1, 1], [1, 9], [3, 1], [5, 5], [131, 18]];
    let even: &[_] = &[[2, 2], [6, 1], [262, 7]];
    let wide: &[_] = &[[4, 1], [4, 3], [20, 17], [516, 9]];
    for (color, depth, sizes) in [
        (Color::Gray, Depth::EIGHT, [odd, even, wide].concat()),
        (Color::Gray, Depth::Float, [odd, wide].concat()),
        (Color::Rgb, Depth::SIXTEEN, wide.to_vec()),
        (Color::Rgb, Depth::EIGHT, odd.to_vec()),
        (YUV_420, Depth::Integer(1023), odd.to_vec()),
    ] {
        let context = context();
        for size in sizes {
            let picture = scene(format(size, color, depth), 1);
            let result =
                Filter::edges(&context, picture.format()).unwrap().apply(&picture).unwrap();
            for at @ [x, y] in places(size) {
                let case = || format!("{} at {at:?}", picture.format());
                assert_close(result.plane(0)(x, y), reference::edges(&picture, at), depth, case);
            }
        }
    }
}

#[test]
fn a_step_gives_four_times_its_height_and_saturates() {
    let row = |samples: [u8; 5]| {
        Picture::new(Format::gray(5, 1, Depth::EIGHT), samples.to_vec()).unwrap()
    };
    assert_eq!(edges(&row([0, 10, 10, 10, 200])), row([40, 40, 0, 255, 255]));
}

#[test]
fn floats_neither_overflow_nor_vanish() {
    for unit in [1e-30, 1.0, 1e30] {
        let slope = |_, x, y| unit * (3 * x + 4 * y) as f64;
        let found =
            edges(&Picture::from_fn(Format::gray(3, 3, Depth::Float), slope)).plane(0)(1, 1);
        assert!((found / unit - 40.0).abs() < 1e-4, "{found}");
    }
}

#[test]
fn colour_goes_and_alpha_stays() {
    let picture = scene(Format { has_alpha: true, ..format([5, 3], Color::Rgb, Depth::EIGHT) }, 2);
    let result = edges(&picture);
    assert_eq!(result.format(), Format { color: Color::Gray, ..picture.format() });
    assert_eq!(result.bytes()[15..], picture.bytes()[45..]);

    let result = edges(&scene(format([5, 3], YUV_420, Depth::Integer(1023)), 3));
    assert_eq!(result.bytes()[30..], 512u16.to_ne_bytes().repeat(12));
}
