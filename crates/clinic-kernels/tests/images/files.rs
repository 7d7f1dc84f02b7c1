use std::io::Cursor;

use clinic_kernels::images::Container::{Jpeg, Pam, Pgm, Png, Pnm, Ppm, Tiff};
use clinic_kernels::images::{Color, Container, Depth, Format, Picture, Still};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageEncoder, ImageReader, RgbImage};
use tiff::encoder::{Compression, TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::{format, scene};

pub(crate) fn encode(picture: &Picture, container: Container) -> Vec<u8> {
    Still::from(picture.clone()).encode(container).unwrap()
}

fn convert(file: &[u8], container: Container) -> Vec<u8> {
    Still::decode(file).unwrap().encode(container).unwrap()
}

#[test]
fn a_container_keeps_a_picture_whole_or_refuses_it() {
    let mut kept = 0;
    for container in [Png, Tiff, Pgm, Pam, Pnm] {
        for depth in [Depth::EIGHT, Depth::SIXTEEN, Depth::Float] {
            for (color, has_alpha) in [Color::Gray, Color::Rgb]
                .into_iter()
                .flat_map(|color| [(color, false), (color, true)])
            {
                let picture = scene(Format { has_alpha, ..format([5, 3], color, depth) }, 1);
                if container.check(picture.format()).is_ok() {
                    let decoded = Still::decode(&encode(&picture, container));
                    assert_eq!(decoded.unwrap().picture, picture, "{container:?}");
                    kept += 1;
                }
            }
        }
    }
    assert_eq!(kept, 8 + 12 + 2 + 8 + 8);
}

#[test]
fn only_alpha_that_says_nothing_is_dropped_to_fit() {
    let format = Format { has_alpha: true, ..Format::gray(2, 1, Depth::EIGHT) };
    for (alpha, container, planes) in [(255, Jpeg, 1), (254, Jpeg, 2), (255, Png, 2)] {
        let mut still = Still::from(Picture::new(format, vec![1, 2, 255, alpha]).unwrap());
        still.fit(container);
        assert_eq!(still.picture.format().planes(), planes);
        assert_eq!(still.encode(container).is_ok(), alpha == 255);
    }
}

#[test]
fn netpbm_keeps_its_own_white() {
    let file = b"P2\n# ten bits\n3 1\n1023\n0 341 1023\n";
    assert_eq!(convert(file, Pgm), b"P5\n3 1\n1023\n\x00\x00\x01\x55\x03\xff");
    assert_eq!(convert(b"P5 1 1 100 \x21", Ppm), b"P6\n1 1\n100\n\x21\x21\x21");
    let stretched = image::load_from_memory(&convert(file, Png)).unwrap();
    assert_eq!(stretched.as_luma16().unwrap().as_raw(), &[0, 21845, 65535]);
}

fn photo() -> RgbImage {
    RgbImage::from_fn(24, 16, |x, y| [10 * x as u8, 15 * y as u8, 99].into())
}

fn profile() -> Vec<u8> {
    [&[0; 16][..], b"RGB XYZ "].concat()
}

fn tagged(mut encoder: impl ImageEncoder, orientation: u8) {
    let exif =
        [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation][..], &[0; 7]].concat();
    encoder.set_exif_metadata(exif).unwrap();
    encoder.set_icc_profile(profile()).unwrap();
    photo().write_with_encoder(encoder).unwrap();
}

/// As a viewer shows it, with its tag and its profile.
fn view(file: &[u8]) -> (RgbImage, u8, Option<Vec<u8>>) {
    let mut decoder =
        ImageReader::new(Cursor::new(file)).with_guessed_format().unwrap().into_decoder().unwrap();
    let (orientation, profile) = (decoder.orientation().unwrap(), decoder.icc_profile().unwrap());
    let mut image = DynamicImage::from_decoder(decoder).unwrap();
    image.apply_orientation(orientation);
    (image.into_rgb8(), orientation.to_exif(), profile)
}

#[test]
fn every_orientation_is_kept_or_applied() {
    for tag in 1..=8 {
        let (mut png, mut jpeg, mut tiff) = (Vec::new(), Vec::new(), Cursor::new(Vec::new()));
        tagged(PngEncoder::new(&mut png), tag);
        tagged(JpegEncoder::new(&mut jpeg), tag);
        let mut encoder = TiffEncoder::new(&mut tiff).unwrap().with_compression(Compression::Lzw);
        let mut page = encoder.new_image::<colortype::RGB8>(24, 16).unwrap();
        page.encoder().write_tag(Tag::Orientation, u16::from(tag)).unwrap();
        page.write_data(&photo()).unwrap();

        let mut upright = DynamicImage::from(photo());
        upright.apply_orientation(Orientation::from_exif(tag).unwrap());
        let upright = upright.into_rgb8();
        assert_eq!(view(&convert(&png, Png)), (upright.clone(), tag, Some(profile())));
        assert_eq!(
            view(&convert(&convert(&png, Tiff), Png)),
            (upright.clone(), 1, Some(profile()))
        );
        assert_eq!(view(&convert(&convert(tiff.get_ref(), Tiff), Ppm)), (upright.clone(), 1, None));
        assert_eq!(view(&convert(&jpeg, Png)), (view(&jpeg).0, 1, Some(profile())));
        let (shown, kept, _) = view(&convert(&jpeg, Jpeg));
        assert_eq!((shown.dimensions(), kept), (upright.dimensions(), tag));
    }
}

#[test]
fn a_tiff_of_separate_planes_in_padded_tiles_is_read() {
    let picture = scene(format([20, 19], Color::Rgb, Depth::EIGHT), 5);
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut page = encoder.image_directory().unwrap();
    let mut write_tile = |tile: isize| {
        let sample = |at: isize| {
            picture.plane(tile as usize / 4)(tile % 2 * 16 + at % 16, tile / 2 % 2 * 16 + at / 16)
                as u8
        };
        page.write_data(&*(0..256).map(sample).collect::<Vec<_>>()).unwrap() as u32
    };
    let starts: Vec<_> = (0..12).map(&mut write_tile).collect();
    page.write_tag(Tag::TileOffsets, &*starts).unwrap();
    page.write_tag(Tag::TileByteCounts, &[256u32; 12][..]).unwrap();
    for (tag, value) in [
        (Tag::ImageWidth, 20u16),
        (Tag::ImageLength, 19),
        (Tag::TileWidth, 16),
        (Tag::TileLength, 16),
        (Tag::BitsPerSample, 8),
        (Tag::SamplesPerPixel, 3),
        (Tag::PhotometricInterpretation, 2),
        (Tag::PlanarConfiguration, 2),
    ] {
        page.write_tag(tag, value).unwrap();
    }
    page.finish().unwrap();
    assert_eq!(Still::decode(file.get_ref()).unwrap().picture, picture);
}

#[test]
fn a_truncated_file_is_never_taken_for_another_picture() {
    let picture = scene(format([11, 9], Color::Rgb, Depth::EIGHT), 2);
    for container in [Png, Jpeg, Tiff, Ppm] {
        let file = encode(&picture, container);
        let whole = Still::decode(&file).unwrap().picture;
        for length in 0..file.len() {
            if let Ok(still) = Still::decode(&file[..length]) {
                assert!(still.picture == whole, "{container:?} cut at {length}");
            }
        }
    }
}

#[test]
fn a_damaged_file_causes_no_panic() {
    let (picture, mut random) =
        (scene(format([11, 9], Color::Rgb, Depth::EIGHT), 3), fastrand::Rng::with_seed(4));
    for container in [Png, Jpeg, Tiff, Pam] {
        let file = encode(&picture, container);
        let is_refused = |_: &u32| {
            let mut file = file.clone();
            let at = random.usize(..file.len());
            file[at] ^= 1 << random.u8(..8);
            Still::decode(&file).is_err()
        };
        assert!((0..300).filter(is_refused).count() > 0, "{container:?}");
    }
}

#[test]
fn what_is_not_supported_is_named() {
    let tiff =
        |pages: usize,
         write: fn(&mut TiffEncoder<&mut Cursor<Vec<u8>>>) -> tiff::TiffResult<()>| {
            let mut file = Cursor::new(Vec::new());
            let mut encoder = TiffEncoder::new(&mut file).unwrap();
            (0..pages).for_each(|_| write(&mut encoder).unwrap());
            file.into_inner()
        };
    for (file, cause) in [
        (tiff(2, |to| to.write_image::<colortype::Gray8>(1, 1, &[0])), "several pages"),
        (tiff(1, |to| to.write_image::<colortype::CMYK8>(1, 1, &[0; 4])), "CMYK"),
        (tiff(1, |to| to.write_image::<colortype::GrayI16>(1, 1, &[0])), "signed"),
        (tiff(1, |to| to.write_image::<colortype::Gray64Float>(1, 1, &[0.0])), "64-bit floats"),
        (b"GIF89a".to_vec(), "it is GIF"),
        (b"P5 99999 99999 255 ".to_vec(), "over the limit"),
        (Vec::new(), "empty"),
    ] {
        let message = Still::decode(&file).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
