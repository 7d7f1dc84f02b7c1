//! ExifTool writes the metadata, and reads it before and after.

use std::collections::BTreeMap;
use std::io::Cursor;

use clinic_kernels::images::Color;
use serde_json::Value;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::{Folder, small};

const CONTAINERS: [&str; 4] = ["png", "jpg", "tif", "webp"];
const TAGS: &str = "-overwrite_original -EXIF:Artist=Ann -EXIF:ISO=200 -EXIF:UserComment=é -GPSLatitude=12.5 \
    -GPSLatitudeRef=N -XMP:Subject=sky -IPTC:Keywords=sea";

impl Folder {
    /// All but where the pixels lie, by group and name.
    fn tags(&self, name: &str) -> BTreeMap<String, Value> {
        let answer = self.tool(&format!("exiftool -j -a -u -G1 -n -e --System:all {name}"));
        let [mut tags]: [BTreeMap<String, Value>; 1] = serde_json::from_slice(&answer).unwrap();
        tags.retain(|key, _| !key.contains("Strip") && key != "SourceFile");
        tags
    }

    fn values(&self, name: &str, tags: &str) -> String {
        let lines =
            String::from_utf8(self.tool(&format!("exiftool -s3 -n -f {tags} {name}"))).unwrap();
        Vec::from_iter(lines.lines()).join(" ")
    }
}

#[test]
fn a_picture_that_is_replaced_keeps_every_tag() {
    let folder = Folder::new();
    for ending in CONTAINERS {
        let name = format!("a.{ending}");
        folder.save(&name, &small(Color::Rgb, 1));
        folder.tool(&format!(
            "exiftool {TAGS} -XResolution=300 -PNG:Gamma=1.8 -Comment=note -Orientation#=6 {name}"
        ));
        let (file, before) = (folder.read(&name), folder.tags(&name));
        assert_eq!(folder.succeed(&format!("denoise {name} {name} --strength 9")), "");
        assert!(folder.read(&name) != file && before.contains_key("GPS:GPSLatitude"));
        assert_eq!(folder.tags(&name), before);
    }
}

#[test]
fn another_format_gets_each_tag_or_its_loss_is_named() {
    let folder = Folder::new();
    for from in ["png", "jpg", "tif"] {
        folder.save(&format!("a.{from}"), &small(Color::Rgb, 1));
        let density =
            "-XResolution=300 -YResolution=150 -ResolutionUnit=inches -JFIF:ResolutionUnit=inches";
        folder.tool(&format!(
            "exiftool {TAGS} {density} -EXIF:Orientation#=6 -XMP:Orientation#=6 a.{from}"
        ));
        for to in CONTAINERS.into_iter().filter(|&to| to != from) {
            let said = folder.succeed(&format!("denoise a.{from} b.{to} --strength 9"));
            let tags = "-Artist -ISO -UserComment -GPSLatitude -Subject -ImageWidth -XResolution -XMP:Orientation -Keywords";
            let iptc = if to == "webp" { "-" } else { "sea" };
            assert_eq!(
                folder.values(&format!("b.{to}"), tags),
                format!("Ann 200 é 12.5 sky 16 150 1 {iptc}"),
                "{from} to {to}"
            );
            assert!(
                if to == "webp" { said.contains("without IPTC") } else { said.is_empty() },
                "{said}"
            );
        }
        let said = folder.succeed(&format!("denoise a.{from} b.ppm --strength 9"));
        assert!(said.contains("without Exif, IPTC, XMP, the GPS position"), "{said}");
    }
}

#[test]
fn gamma_and_primaries_become_a_profile() {
    let (folder, mut file) = (Folder::new(), Vec::new());
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_source_gamma(png::ScaledFloat::new(1.0 / 1.5));
    encoder.set_source_chromaticities(png::SourceChromaticities::new(
        (0.3127, 0.329),
        (0.64, 0.33),
        (0.21, 0.71),
        (0.15, 0.06),
    ));
    encoder.write_header().unwrap().write_image_data(&[1, 2, 3]).unwrap();
    folder.write("a.png", file);
    for name in ["b.jpg", "b.tif", "b.webp"] {
        assert_eq!(folder.succeed(&format!("denoise a.png {name}")), "");
        assert_eq!(
            folder.tool(&format!("exiftool -b -RedTRC {name}"))[..14],
            *b"curv\0\0\0\0\0\0\0\x01\x01\x80"
        );
        // Adobe RGB (1998) has these primaries.
        let green = folder.values(name, "-GreenMatrixColumn");
        let mut pairs = green.split(' ').zip([0.20528, 0.62567, 0.06087]);
        assert!(
            pairs.all(|(found, wanted)| (found.parse::<f64>().unwrap() - wanted).abs() < 1e-3),
            "{green}"
        );
    }
    assert!(folder.succeed("denoise a.png b.bmp").contains("without the gamma, the primaries"));
}

#[test]
fn a_map_keeps_its_place_and_its_gaps() {
    let (folder, mut file) = (Folder::new(), Cursor::new(Vec::new()));
    let mut heights =
        Vec::from_iter(small(Color::Gray, 1).bytes().iter().map(|&it| i16::from(it) - 100));
    heights[..24].fill(-1);
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut page = encoder.new_image::<colortype::GrayI16>(24, 16).unwrap();
    heights[24..].iter_mut().filter(|it| **it == -1).for_each(|it| *it = 0);
    page.encoder().write_tag(Tag::ModelPixelScaleTag, &[30.0, 30.0, 0.0][..]).unwrap();
    page.encoder().write_tag(Tag::ModelTiepointTag, &[0.0, 0.0, 0.0, 5e5, 4e6, 0.0][..]).unwrap();
    page.encoder()
        .write_tag(Tag::GeoKeyDirectoryTag, &[1u16, 1, 0, 1, 3072, 0, 1, 32633][..])
        .unwrap();
    page.encoder().write_tag(Tag::GdalNodata, "-1").unwrap();
    page.write_data(&heights).unwrap();
    folder.write("a.tif", file.get_ref());

    folder.succeed("denoise a.tif b.tif --strength 0.04");
    let mut before = folder.tags("a.tif");
    before.remove("IFD0:Predictor");
    assert_eq!(folder.tags("b.tif"), before);
    let mut reader = Decoder::new(Cursor::new(folder.read("b.tif"))).unwrap();
    let Ok(DecodingResult::I16(found)) = reader.read_image() else {
        panic!("the samples are not signed")
    };
    assert!(found != heights && found[..24] == [-1; 24] && !found[24..].contains(&-1));
}

#[test]
fn a_gap_in_one_band_stays_and_the_other_bands_are_filtered_in_the_units_of_the_file() {
    let (folder, mut file, picture) =
        (Folder::new(), Cursor::new(Vec::new()), small(Color::Rgb, 1));
    let area = 24 * 16;
    let pixel = |at: usize| [picture.bytes()[at], picture.bytes()[area + at], 0];
    let pixels = Vec::from_iter((0..area).flat_map(pixel));
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut page = encoder.new_image::<colortype::RGB8>(24, 16).unwrap();
    page.encoder().write_tag(Tag::GdalNodata, "0").unwrap();
    page.write_data(&pixels).unwrap();
    folder.write("a.tif", file.get_ref());

    let said = folder.succeed("denoise a.tif b.tif --strength auto");
    let deviation = said.split("deviation of ").nth(1).and_then(|rest| rest.split(',').next());
    assert!((5.0..12.0).contains(&deviation.unwrap().parse::<f64>().unwrap()), "{said}");
    let mut reader = Decoder::new(Cursor::new(folder.read("b.tif"))).unwrap();
    let Ok(DecodingResult::U8(found)) = reader.read_image() else {
        panic!("the samples are wider")
    };
    assert!(found != pixels && found.chunks(3).all(|pixel| pixel[2] == 0));
}

/// Little-endian, of entries with a tag, a type, a count and a value.
fn directory(entries: &[[u32; 4]]) -> Vec<u8> {
    let words =
        entries.iter().flat_map(|&[tag, kind, count, value]| [tag | kind << 16, count, value]);
    (entries.len() as u16)
        .to_le_bytes()
        .into_iter()
        .chain(words.chain([0]).flat_map(u32::to_le_bytes))
        .collect()
}

fn with_segment(jpeg: &[u8], marker: u8, data: &[u8]) -> Vec<u8> {
    [&jpeg[..2], &[0xff, marker], &(data.len() as u16 + 2).to_be_bytes(), data, &jpeg[2..]].concat()
}

#[test]
fn a_makers_note_with_offsets_stays_readable() {
    let exif = [
        &b"Exif\0\0II*\0\x08\0\0\0"[..],
        &directory(&[[271, 2, 6, 38], [34665, 4, 1, 44]]),
        b"Canon\0",
        &directory(&[[37500, 7, 26, 62]]),
        &directory(&[[9, 2, 8, 80]]),
        b"Annette\0",
    ];
    let folder = Folder::new();
    folder.save("a.jpg", &small(Color::Rgb, 1));
    folder.write("a.jpg", with_segment(&folder.read("a.jpg"), 0xe1, &exif.concat()));
    for (from, to) in [("a.jpg", "b.tif"), ("b.tif", "b.tif"), ("b.tif", "c.png")] {
        assert_eq!(folder.succeed(&format!("denoise {from} {to} --strength 9")), "");
        assert_eq!(folder.values(to, "-Canon:OwnerName -Warning"), "Annette -");
    }
}

#[test]
fn a_second_picture_in_a_jpeg_is_still_found() {
    let folder = Folder::new();
    folder.save("a.jpg", &small(Color::Rgb, 1));
    let picture = folder.read("a.jpg");
    let (length, first) = (picture.len() as u32, picture.len() as u32 + 66);
    let entries =
        [0x2003_0000, first, 0, 0, 0x0002_0002, length, first - 10, 0].map(u32::to_le_bytes);
    let index =
        [&b"MPF\0II*\0\x08\0\0\0"[..], &directory(&[[45058, 7, 32, 26]]), entries.as_flattened()];
    folder
        .write("a.jpg", [with_segment(&picture, 0xe2, &index.concat()), picture.clone()].concat());
    assert!(folder.succeed("denoise a.jpg a.jpg --strength 9").contains("unfiltered"));
    assert!(folder.tool("exiftool -b -MPImage2 a.jpg") == picture);
}

#[test]
fn inks_are_not_replaced_by_rgb() {
    let folder = Folder::new();
    folder.write("a.jpg", include_bytes!("../images/saved/cmyk.jpg"));
    folder.refuse("denoise a.jpg a.jpg", "would lose the CMYK inks");
}
