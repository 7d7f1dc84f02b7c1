//! Folders of pictures, stacks, and JPEG's quality.

use std::io::Cursor;

use clinic_kernels::images::{Clip, Color, Filter, Settings, Stack, Still};
use tiff::decoder::{Decoder, DecodingResult};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::{Folder, context, outcome, small};

#[test]
fn a_folder_keeps_its_shape_and_one_bad_picture_stops_no_other() {
    let folder = Folder::new();
    for name in ["in/a.png", "in/deep/b.webp", "in/z.BMP", "in/.hidden.png", "in/out/earlier.png"] {
        folder.save(name, &small(Color::Rgb, 1));
    }
    folder.write("in/c.gif", include_bytes!("../images/saved/palette.gif"));
    folder.write("in/bad.jpg", "no picture");
    folder.write("in/notes.txt", "text");
    let said = outcome(&mut folder.command("denoise in in/out --strength 9 -q"), 2);
    for part in ["bad.jpg: it is not a PNG", "can be read: notes.txt", "1 of 5 pictures"] {
        assert!(said.contains(part), "{said}");
    }
    let found = walkdir::WalkDir::new(folder.path("in/out")).sort_by_file_name().min_depth(1);
    let found =
        Vec::from_iter(found.into_iter().map(|entry| entry.unwrap().file_name().to_owned()));
    assert_eq!(found, ["a.png", "c.gif.png", "deep", "b.webp", "earlier.png", "z.BMP"]);

    folder.succeed("denoise in/a.png alone.png --strength 9");
    let pixels = |name| folder.tool(&format!("ffmpeg -i {name} -pix_fmt rgb24 -f rawvideo -"));
    for name in ["in/out/a.png", "in/out/deep/b.webp", "in/out/z.BMP"] {
        assert!(
            pixels(name) == pixels("alone.png") && pixels(name) != pixels("in/a.png"),
            "{name}"
        );
    }
}

#[test]
fn no_result_replaces_another_file_of_the_run() {
    let folder = Folder::new();
    folder.save("in/a.jpg", &small(Color::Rgb, 1));
    folder.save("in/a.png", &small(Color::Rgb, 2));
    folder.refuse("denoise in in --to png", "would replace the input");
    folder.refuse("denoise in out --to tiff", "would both be written to");
    folder.refuse("denoise in out.png", "the output must be one too");
    folder.refuse("denoise in/a.png out.png --quality 80", "is for JPEG");
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 1);
}

#[test]
fn in_place_a_misnamed_picture_keeps_its_format_and_a_converted_gif_is_passed_over() {
    let folder = Folder::new();
    folder.save("a.png", &small(Color::Rgb, 1));
    folder.write("in/a.jpg", folder.read("a.png"));
    folder.write("in/c.gif", include_bytes!("../images/saved/palette.gif"));
    folder.write("in/c.gif.png", folder.read("a.png"));
    let said = folder.succeed("denoise in in --strength 9");
    assert!(
        said.contains("is PNG despite its name") && said.contains("passed over c.gif"),
        "{said}"
    );
    assert!(folder.read("in/a.jpg") == folder.read("in/c.gif.png"));
    assert!(folder.read("in/a.jpg") != folder.read("a.png"));
}

#[test]
fn jpeg_has_the_quality_that_is_asked_for_and_by_default_no_less_than_it_had() {
    let folder = Folder::new();
    folder.save("a.png", &small(Color::Rgb, 1));
    for (arguments, quality) in [
        ("a.png a.jpg --quality 60", "60"),
        ("a.jpg a.jpg", "95"),
        ("a.png a.jpg --quality 98", "98"),
        ("a.jpg a.jpg", "98"),
    ] {
        folder.succeed(&format!("denoise {arguments} --strength 9"));
        assert_eq!(folder.tool("exiftool -b -JPEGQualityEstimate a.jpg"), quality.as_bytes());
    }
}

#[test]
fn the_pages_of_a_stack_are_frames_unless_they_are_channels() {
    let (folder, frames) = (Folder::new(), [1, 2, 3].map(|seed| small(Color::Gray, seed)));
    for (description, frame_radius) in
        [("ImageJ=1\nimages=3\nslices=3", 1), ("ImageJ=1\nimages=3\nchannels=3", 0)]
    {
        let mut file = Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut file).unwrap();
        for frame in &frames {
            let mut page = encoder.new_image::<colortype::Gray8>(24, 16).unwrap();
            page.encoder().write_tag(Tag::ImageDescription, description).unwrap();
            page.write_data(frame.bytes()).unwrap();
        }
        folder.write("a.tif", file.get_ref());
        folder.refuse("denoise a.tif a.png", "only TIFF can hold several");
        folder.succeed("denoise a.tif a.tif --strength 9");

        let settings = Settings { frame_radius, strength: 9.0, ..Settings::default() };
        let filter = Filter::denoise(&context(), frames[0].format(), &settings).unwrap();
        let mut reader = Decoder::new(Cursor::new(folder.read("a.tif"))).unwrap();
        for index in 0..frames.len() {
            reader.seek_to_image(index).unwrap();
            let expected = filter.apply(Clip { frames: &frames, guides: None, index }).unwrap();
            assert!(
                matches!(reader.read_image(), Ok(DecodingResult::U8(found)) if found == expected.bytes())
            );
        }
    }
}

#[test]
fn an_animation_gives_all_its_frames() {
    let folder = Folder::new();
    for name in ["a.gif", "a.apng"] {
        folder.tool(&format!("ffmpeg -f lavfi -i testsrc2=32x24:r=5:d=0.6 {name}"));
        let pages = Stack::decode(&folder.read(name)).unwrap().pages;
        let planes = |Still { picture, .. }: &Still| {
            let (red, rest) = picture.bytes().split_at(32 * 24);
            [rest, red].concat()
        };
        let expected = folder.tool(&format!("ffmpeg -i {name} -pix_fmt gbrp -f rawvideo -"));
        assert!(Vec::from_iter(pages.iter().flat_map(planes)) == expected, "{name}");
    }
}
