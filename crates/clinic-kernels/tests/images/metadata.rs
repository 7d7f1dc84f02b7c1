//! Metadata is carried or named. The files are made and read back by the codecs' own crates.

use std::io::Cursor;

use clinic_kernels::images::Container::{self, Bmp, Jpeg, Pgm, Png, Tiff};
use clinic_kernels::images::Still;
use png::chunk::ChunkType;
use tiff::decoder::ifd::Value;
use tiff::encoder::{Rational, TiffEncoder, colortype};
use tiff::tags::Tag;

const PALETTE: &str = "the palette and its indices";

/// The new file, and the names of what it lacks.
fn rewrite(file: &[u8], container: Container) -> (Vec<u8>, Vec<String>) {
    let still = Still::decode(file).unwrap();
    let dropped = still.dropped_metadata(container, still.picture.format());
    let written = still.clone().encode(container).unwrap();
    assert_eq!(Still::decode(&written).unwrap().picture.format(), still.picture.format());
    (written, dropped)
}

pub(crate) fn holds(file: &[u8], part: &[u8]) -> bool {
    file.windows(part.len()).any(|window| window == part)
}

/// Two gray pixels, or two of a palette if there is a `PLTE` chunk.
pub(crate) fn png_with(chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    for (_, palette) in chunks.iter().filter(|(name, _)| *name == b"PLTE") {
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(*palette);
    }
    let mut writer = encoder.write_header().unwrap();
    for (name, data) in chunks.iter().filter(|(name, _)| *name != b"PLTE") {
        writer.write_chunk(ChunkType(**name), data).unwrap();
    }
    writer.write_image_data(&[0, 1]).unwrap();
    writer.write_chunk(ChunkType(*b"tEXt"), b"Author\0me").unwrap();
    writer.finish().unwrap();
    file
}

#[test]
fn png_keeps_the_chunks_that_stay_true() {
    let file = png_with(&[
        (b"gAMA", &45455_u32.to_be_bytes()),
        (b"pHYs", &[0, 0, 0, 7, 0, 0, 0, 9, 1]),
        (b"PLTE", &[1, 2, 3, 4, 5, 6]),
        (b"bKGD", &[1]),
        (b"saFe", b"private"),
        (b"boND", b"of the pixels"),
    ]);
    let (written, dropped) = rewrite(&[&file[..], b"more"].concat(), Png);
    assert_eq!(dropped, ["4 bytes after the picture", "the boND chunk", PALETTE]);
    let mut reader = png::Decoder::new(Cursor::new(&written)).read_info().unwrap();
    reader.finish().unwrap();
    let info = reader.info();
    assert_eq!(info.gama_chunk.map(|gamma| gamma.into_scaled()), Some(45455));
    assert_eq!(info.pixel_dims.map(|density| (density.xppu, density.yppu)), Some((7, 9)));
    assert_eq!(info.bkgd.as_deref(), Some(&[0, 4, 0, 5, 0, 6][..]));
    assert_eq!(info.uncompressed_latin1_text[0].text, "me");
    assert!(holds(&written, b"saFeprivate") && !holds(&written, b"boND"));
    assert_eq!(rewrite(&written, Png), (written, vec![]));
    assert_eq!(
        rewrite(&file, Tiff).1,
        ["the bKGD chunk", "the boND chunk", PALETTE, "the saFe chunk"]
    );
}

#[test]
fn a_palette_is_named_unless_its_grays_are_its_indices() {
    let gray_bmp = rewrite(b"P5 2 1 255 ab", Bmp).0;
    let mut tinted_bmp = gray_bmp.clone();
    tinted_bmp[14 + 40 + 4 * usize::from(b'a')] = 0;
    for (file, is_lost) in [
        (&include_bytes!("saved/palette.tif")[..], true),
        (include_bytes!("saved/palette.png"), true),
        (&png_with(&[(b"PLTE", &[0, 0, 0, 9, 9, 9])]), true),
        (&png_with(&[(b"PLTE", &[0, 0, 0, 1, 1, 1])]), false),
        (&tinted_bmp, true),
        (&gray_bmp, false),
        (include_bytes!("saved/bitmap.bmp"), false),
    ] {
        let dropped = rewrite(file, Tiff).1;
        assert_eq!(dropped.contains(&PALETTE.to_owned()), is_lost, "{}", file.escape_ascii());
    }
}

#[test]
fn jpeg_keeps_its_segments_and_one_header() {
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder.set_density(jpeg_encoder::PixelDensity::dpi(300));
    encoder.add_exif_metadata(b"II*\0\x08\0\0\0\0\0\0\0\0\0").unwrap();
    encoder.add_app_segment(13, b"Photoshop 3.0\0".into()).unwrap();
    encoder.encode(&[9; 4], 2, 2, jpeg_encoder::ColorType::Luma).unwrap();
    let (header, comment) = (file[..20].to_vec(), b"\xff\xfe\0\x06note");
    file.splice(20..20, *comment);

    let (written, dropped) = rewrite(&file, Jpeg);
    assert_eq!(dropped, [""; 0]);
    assert!(written.starts_with(&header) && !holds(&written[20..], b"JFIF"));
    assert!(holds(&written, comment) && holds(&written, b"\xff\xed\0\x10Photoshop"));
    assert_eq!(written.windows(4).filter(|window| window == b"Exif").count(), 1);
    assert_eq!(rewrite(&written, Pgm).1, ["Exif", "Photoshop's resources", "the resolution"]);

    let plain = rewrite(b"P5 1 1 255 a", Jpeg).0;
    assert_eq!(rewrite(&plain, Pgm).1, [""; 0]);
    let extension = b"\xff\xe1\0\x25http://ns.adobe.com/xmp/extension/\0";
    assert_eq!(rewrite(&[&plain[..2], extension, &plain[2..]].concat(), Png).1, ["extended XMP"]);
}

#[test]
fn tiff_keeps_the_tags_that_point_nowhere() {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut page = encoder.new_image::<colortype::Gray8>(2, 1).unwrap();
    page.x_resolution(Rational { n: 300, d: 7 });
    page.encoder().write_tag(Tag::Artist, "an artist").unwrap();
    page.encoder().write_tag(Tag::Unknown(65000), 8_u32).unwrap();
    page.encoder().write_tag(Tag::Unknown(65001), 8_u16).unwrap();
    page.write_data(&[1, 2]).unwrap();

    let (written, dropped) = rewrite(file.get_ref(), Tiff);
    assert_eq!(dropped, ["the TIFF tag 65000"]);
    let mut reader = tiff::decoder::Decoder::new(Cursor::new(written)).unwrap();
    assert_eq!(reader.get_tag_ascii_string(Tag::Artist).unwrap(), "an artist");
    assert_eq!(reader.get_tag_u32(Tag::Unknown(65001)).unwrap(), 8);
    assert_eq!(reader.get_tag(Tag::XResolution).unwrap(), Value::Rational(300, 7));
}

#[test]
fn netpbm_keeps_its_comments() {
    let (written, dropped) = rewrite(b"P5 # one\n2 1 # two\n255\nabP5 1 1 255 c", Pgm);
    assert_eq!(written, b"P5\n# one\n# two\n2 1\n255\nab");
    assert_eq!(dropped, ["12 bytes after the picture"]);
}
