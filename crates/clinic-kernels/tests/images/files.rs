use std::io::Cursor;

use clinic_kernels::images::Container::{Bmp, Exr, Jpeg, Pam, Pfm, Pgm, Png, Pnm, Ppm, Tiff, Webp};
use clinic_kernels::images::{Color, Container, Depth, Format, Picture, Still};
use tiff::encoder::{Compression, TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::{format, places, scene};

pub(crate) fn encode(picture: &Picture, container: Container) -> Vec<u8> {
    Still::from(picture.clone()).encode(container).unwrap()
}

fn convert(file: &[u8], container: Container) -> Vec<u8> {
    Still::decode(file).unwrap().encode(container).unwrap()
}

#[test]
fn a_container_keeps_a_picture_whole_or_refuses_it() {
    let mut kept = 0;
    for container in [Png, Tiff, Pgm, Pam, Pnm, Pfm] {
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
    assert_eq!(kept, 8 + 12 + 2 + 8 + 8 + 2);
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
    assert_eq!(convert(file, Pgm), b"P5\n# ten bits\n3 1\n1023\n\x00\x00\x01\x55\x03\xff");
    assert_eq!(convert(b"P5 1 1 100 \x21", Ppm), b"P6\n1 1\n100\n\x21\x21\x21");
    let stretched = read_png(&convert(file, Png)).0;
    assert_eq!(stretched, [0u16, 21845, 65535].map(u16::to_be_bytes).as_flattened());
}

#[test]
fn netpbm_is_read_in_all_its_spellings() {
    for (file, comment) in [
        (&b"P1 3#wide\n1 010"[..], "#wide\n"),
        (b"P1\r\n3 1\r\n0 1 0\r\n", ""),
        (b"P2 3 1 255 255 0 255", ""),
        (b"P4 3 1\n\x5f", ""),
        (b"P5\r\n3 1\r\n255\r\n\xff\x00\xff", ""),
        (b"P5 3 1 255# last\n\xff\x00\xff", "# last\n"),
        (b"P7\n# c\nHEIGHT 1\nWIDTH 3\nDEPTH 1\nMAXVAL 1\nTUPLTYPE BLACKANDWHITE\nENDHDR\n\x01\x00\x01", "# c\n"),
    ] {
        let expected = [b"P5\n", comment.as_bytes(), b"3 1\n255\n\xff\x00\xff"].concat();
        assert_eq!(convert(file, Pgm), expected, "{}", file.escape_ascii());
    }
    assert_eq!(Still::decode(b"P5 2 1 255\r\n ").unwrap().picture.bytes(), b"\n ");
}

/// Pillow, tifffile and ffmpeg saved these from one picture of 9 by 7. Gray ones have its green.
#[test]
fn pictures_are_read_as_other_programs_save_them() {
    let original = |plane, x, y| [200 - 6 * x, 100 + 4 * x + 5 * y, 40 + 7 * y, 77][plane] as f64;
    for (name, planes, tolerance) in [
        ("bitmap.pbm", &[1][..], 127.0),
        ("bitmap.tif", &[1], 127.0),
        ("cmyk.jpg", &[0, 1, 2], 2.0),
        ("cmyk.tif", &[0, 1, 2], 0.0),
        ("gray_alpha.png", &[1, 3], 0.0),
        ("gray_alpha.tif", &[1, 3], 0.0),
        ("interlaced_16.png", &[0, 1, 2], 2.0),
        ("lossy.webp", &[0, 1, 2], 12.0),
        ("bitmap.bmp", &[1], 127.0),
        ("palette.gif", &[0, 1, 2], 0.0),
        ("half.exr", &[0, 1, 2], 0.13),
        ("gray.pfm", &[1], 0.001),
        ("tiles_12.tif", &[0, 1, 2], 0.1),
        ("palette.png", &[0, 1, 2], 0.0),
        ("palette.tif", &[0, 1, 2], 0.0),
        ("progressive.jpg", &[0, 1, 2], 3.0),
        ("ycbcr_jpeg.tif", &[0, 1, 2], 4.0),
    ] {
        let path = format!("{}/tests/images/saved/{name}", env!("CARGO_MANIFEST_DIR"));
        let picture = Still::decode(&std::fs::read(path).unwrap()).expect(name).picture;
        let format = picture.format();
        assert_eq!((format.plane_size(0), format.planes()), ([9, 7], planes.len()), "{name}");
        for (plane, &source) in planes.iter().enumerate() {
            for [x, y] in places([9, 7]) {
                let found = picture.plane(plane)(x, y) * 255.0 / format.depth.white();
                let error = (found - original(source, x, y)).abs();
                assert!(error <= tolerance, "{name}: plane {plane} at {x}, {y} is off by {error}");
            }
        }
    }
}

/// ffmpeg saved the TIFF from noise of an odd size, and libtiff read it for the PPM.
#[test]
fn subsampled_chroma_is_read_as_libtiff_reads_it() {
    let files = [&include_bytes!("saved/ycbcr_420.tif")[..], include_bytes!("saved/ycbcr_420.ppm")];
    let [found, expected] = files.map(|file| Still::decode(file).unwrap().picture);
    assert_eq!(found.format(), expected.format());
    // libtiff truncates where it should round.
    assert!(found.bytes().iter().zip(expected.bytes()).all(|(a, b)| a.abs_diff(*b) <= 3));
}

/// Three by two, and how each of Exif's orientations shows that.
const STORED: &[u8] = b"abcdef";
const SHOWN: [&str; 8] =
    ["abc/def", "cba/fed", "fed/cba", "def/abc", "ad/be/cf", "da/eb/fc", "fc/eb/da", "cf/be/ad"];

const PROFILE: &[u8] = b"0123456789abcdefGRAYXYZ ";

fn exif(orientation: u8) -> Vec<u8> {
    [b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0", &[orientation][..], &[0; 6]].concat()
}

/// The samples, and all that the file says of them.
fn read_png(file: &[u8]) -> (Vec<u8>, png::Info<'static>) {
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    let mut samples = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut samples).unwrap();
    (samples, reader.info().clone())
}

/// A PNG, a JPEG and a TIFF of [`STORED`].
fn tagged(orientation: u8) -> [Vec<u8>; 3] {
    let (mut png, mut jpeg, mut tiff) = (Vec::new(), Vec::new(), Cursor::new(Vec::new()));
    let mut info = png::Info::with_size(3, 2);
    (info.exif_metadata, info.icc_profile) = (Some(exif(orientation).into()), Some(PROFILE.into()));
    let encoder = png::Encoder::with_info(&mut png, info).unwrap();
    encoder.write_header().unwrap().write_image_data(STORED).unwrap();

    let mut encoder = jpeg_encoder::Encoder::new(&mut jpeg, 100);
    encoder.add_exif_metadata(&exif(orientation)).unwrap();
    encoder.add_icc_profile(PROFILE).unwrap();
    encoder.encode(STORED, 3, 2, jpeg_encoder::ColorType::Luma).unwrap();

    let mut encoder = TiffEncoder::new(&mut tiff).unwrap().with_compression(Compression::Lzw);
    let mut page = encoder.new_image::<colortype::Gray8>(3, 2).unwrap();
    page.encoder().write_tag(Tag::Orientation, u16::from(orientation)).unwrap();
    page.write_data(STORED).unwrap();
    [png, jpeg, tiff.into_inner()]
}

#[test]
fn every_orientation_is_kept_or_applied() {
    let view = |file: &[u8]| {
        let (samples, info) = read_png(&convert(file, Png));
        let rows: Vec<_> =
            samples.chunks(info.width as usize).map(String::from_utf8_lossy).collect();
        let [exif, profile] = [info.exif_metadata, info.icc_profile].map(|it| it.map(Vec::from));
        (rows.join("/"), exif, profile.as_deref() == Some(PROFILE))
    };
    for (tag, shown) in (1..).zip(SHOWN.map(str::to_owned)) {
        let [png, jpeg, tiff] = tagged(tag);
        assert_eq!(view(&png), (SHOWN[0].to_owned(), Some(exif(tag)), true));
        assert_eq!(view(&convert(&png, Tiff)), (shown.clone(), None, true));
        assert_eq!(view(&convert(&tiff, Tiff)), (shown.clone(), None, false));

        let kept = convert(&jpeg, Jpeg);
        assert!(kept.windows(exif(tag).len()).any(|bytes| bytes == exif(tag)));
        let (lossy, upright, has_profile) = view(&kept);
        assert_eq!((lossy.find('/'), upright, has_profile), (shown.find('/'), Some(exif(1)), true));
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

fn files_of_each_kind() -> impl Iterator<Item = Vec<u8>> {
    let own = [Png, Jpeg, Tiff, Pam, Ppm, Webp, Bmp, Exr, Pfm].map(|container| {
        let depth = if matches!(container, Exr | Pfm) { Depth::Float } else { Depth::EIGHT };
        encode(&scene(format([11, 9], Color::Rgb, depth), 2), container)
    });
    let others = [
        &include_bytes!("saved/palette.tif")[..],
        include_bytes!("saved/ycbcr_420.tif"),
        include_bytes!("saved/palette.gif"),
        include_bytes!("saved/lossy.webp"),
        include_bytes!("saved/progressive.jpg"),
        include_bytes!("saved/tiles_12.tif"),
    ];
    own.into_iter().chain(others.map(Vec::from))
}

#[test]
fn a_truncated_file_is_never_taken_for_another_picture() {
    for file in files_of_each_kind() {
        let whole = Still::decode(&file).unwrap().picture;
        for length in 0..file.len() {
            if let Ok(still) = Still::decode(&file[..length]) {
                assert!(still.picture == whole, "{} cut at {length}", file[..4].escape_ascii());
            }
        }
    }
}

/// Baseline and progressive, each with and without restart markers.
fn jpegs() -> impl Iterator<Item = Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(3);
    let pixels = Vec::from_iter((0..3 * 45 * 37).map(|_| random.u8(..)));
    [(false, 0), (false, 4), (true, 0), (true, 4)].into_iter().map(
        move |(progressive, interval)| {
            let mut file = Vec::new();
            let mut encoder = jpeg_encoder::Encoder::new(&mut file, 80);
            encoder.set_progressive(progressive);
            encoder.set_restart_interval(interval);
            encoder.encode(&pixels, 45, 37, jpeg_encoder::ColorType::Rgb).unwrap();
            file
        },
    )
}

/// The middle of the last scan's data.
fn middle_of_scan(file: &[u8]) -> usize {
    let last = |marker| file.windows(2).rposition(|it| it == [0xff, marker]).unwrap();
    (last(0xda) + last(0xd9)) / 2
}

fn losses(file: &[u8], container: Container) -> Vec<String> {
    let still = Still::decode(file).unwrap();
    still.dropped_metadata(container, still.picture.format())
}

#[test]
fn a_jpeg_with_a_damaged_scan_is_refused() {
    for file in jpegs() {
        let (start, rest) = file.split_at(middle_of_scan(&file));
        for end in [b"\xff\xd9".to_vec(), [b"\xff\xd3", &rest[2..]].concat()] {
            let message = Still::decode(&[start, &end].concat()).unwrap_err().to_string();
            assert!(message.contains("truncated or damaged"), "{message}");
        }
    }
    let mut tiff = include_bytes!("saved/ycbcr_jpeg.tif").to_vec();
    let scan = tiff.windows(2).position(|it| it == b"\xff\xda").unwrap();
    tiff[scan + 16..][..2].copy_from_slice(b"\xff\xd9");
    assert!(Still::decode(&tiff).unwrap_err().to_string().contains("ends before the picture"));
}

#[test]
fn a_jpeg_may_be_padded_and_data_that_is_left_over_is_named() {
    for file in jpegs().chain([include_bytes!("saved/progressive.jpg").to_vec()]) {
        let (whole, (start, end)) = (Still::decode(&file).unwrap(), file.split_at(file.len() - 2));
        for (more, is_named) in [(&[0; 9][..], false), (b"\xff\xd3", false), (b"left over", true)] {
            let odd = [start, more, end].concat();
            assert!(Still::decode(&odd).unwrap().picture == whole.picture);
            assert_eq!(losses(&odd, Jpeg).concat().contains("a sign of damage"), is_named);
        }
    }
}

#[test]
fn a_damaged_file_causes_no_panic() {
    let mut random = fastrand::Rng::with_seed(4);
    for file in files_of_each_kind() {
        let is_refused = |_: &u32| {
            let mut file = file.clone();
            let at = random.usize(..file.len());
            file[at] ^= 1 << random.u8(..8);
            Still::decode(&file).and_then(|still| still.encode(Tiff)).is_err()
        };
        assert!((0..300).filter(is_refused).count() > 0);
    }
}

#[test]
fn every_kind_of_sample_is_written_as_it_was_read() {
    macro_rules! check {
        ($($kind:ident: $samples:expr;)*) => {$(
            let mut file = Cursor::new(Vec::new());
            let mut encoder = TiffEncoder::new(&mut file).unwrap().with_compression(Compression::Lzw);
            encoder.write_image::<colortype::$kind>(3, 1, &$samples).unwrap();
            let read = |file: &[u8]| {
                format!("{:?}", tiff::decoder::Decoder::new(Cursor::new(file)).unwrap().read_image().unwrap())
            };
            assert_eq!(read(&convert(file.get_ref(), Tiff)), read(file.get_ref()));
            assert!(Still::decode(file.get_ref()).unwrap().encode(Png).is_err());
        )*};
    }
    check! {
        GrayI8: [i8::MIN, -1, i8::MAX];
        GrayI16: [i16::MIN, -1, i16::MAX];
        GrayI32: [i32::MIN, 16_777_217, i32::MAX];
        Gray32: [0, 16_777_217, u32::MAX];
        Gray64Float: [0.1, -1e-3, f64::NAN];
    }
    let twelve = Still::decode(include_bytes!("saved/tiles_12.tif")).unwrap();
    let again = Still::decode(&twelve.clone().encode(Tiff).unwrap()).unwrap();
    assert_eq!(
        (again.picture.format().depth, again.picture),
        (Depth::Integer(4095), twelve.picture)
    );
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
    let mut lzma = tiff(1, |to| to.write_image::<colortype::Gray8>(1, 1, &[0]));
    let compression = lzma.windows(4).position(|it| it == b"\x03\x01\x03\0").unwrap() + 8;
    lzma[compression..][..2].copy_from_slice(&34925u16.to_le_bytes());
    for (file, cause) in [
        (lzma, "it has LZMA compression"),
        (tiff(2, |to| to.write_image::<colortype::Gray8>(1, 1, &[0])), "several pages"),
        (tiff(1, |to| to.write_image::<colortype::Gray64>(1, 1, &[0])), "64-bit integers"),
        (
            tiff(1, |to| to.write_image::<colortype::Gray64Float>(2, 1, &[1e9, 1e9 + 1.0])),
            "single precision",
        ),
        (b"\0\0\0\x18ftypheic".to_vec(), "it is HEIF"),
        (b"P5 99999 99999 255 ".to_vec(), "over the limit"),
        (Vec::new(), "empty"),
    ] {
        let message = Still::decode(&file).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
