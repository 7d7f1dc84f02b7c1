//! Each kernel is first built in this process, so that the command finds it in the driver's cache.

use std::fs;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};

use clinic_kernels::images::{Clip, Color, Container, Depth, Filter, Format, Settings, Still};
use tempfile::TempDir;

use crate::files::encode;
use crate::metadata::{holds, png_with};
use crate::video::{frames, y4m};
use crate::{clinic_kernels, context, device_name, format, scene};

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        Self(folder)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = clinic_kernels(device_name().as_deref());
        command.args(arguments.split(' ')).current_dir(&self.0);
        command.env("CLINIC_TUNED", "");
        command
    }

    fn succeed(&self, arguments: &str) {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }
}

fn build_edges(format: Format) {
    Filter::edges(&context(), format).unwrap().apply(&scene(format, 0)).unwrap();
}

#[test]
fn a_picture_is_filtered_in_place_with_a_decimal_comma() {
    let picture = scene(Format { has_alpha: true, ..Format::gray(9, 7, Depth::EIGHT) }, 1);
    let folder = Folder::with(&[("a.png", &encode(&picture, Container::Png))]);
    let settings = Settings { strength: 8.5, own_share: 0.5, ..Settings::default() };
    for (arguments, name, filter) in [
        ("edges a.png edges.TIF", "edges.TIF", Filter::edges(&context(), picture.format())),
        (
            "denoise a.png a.png --strength 8,5 --wref 0,5",
            "a.png",
            Filter::denoise(&context(), picture.format(), &settings),
        ),
    ] {
        let expected = filter.unwrap().apply(&picture).unwrap();
        folder.succeed(arguments);
        let found = Still::decode(&folder.read(name)).unwrap().picture;
        assert_eq!(found, expected);
        assert_ne!(found, picture);
    }
}

#[test]
fn an_input_is_not_replaced_at_the_cost_of_its_metadata() {
    let bound = png_with(&[(b"boND", b"")]);
    let folder = Folder::with(&[("bound.png", &bound), ("text.png", &png_with(&[]))]);
    build_edges(Format::gray(2, 1, Depth::EIGHT));
    folder.succeed("edges text.png text.png");
    assert!(holds(&folder.read("text.png"), b"Author\0me"));

    for (arguments, status, told) in [
        ("denoise bound.png ./bound.png", 2, "the input, which would lose the boND chunk"),
        ("denoise - bound.png", 2, "the input, which would lose the boND chunk"),
        ("edges bound.png new.png", 0, "new.png is written without the boND chunk"),
    ] {
        let input = fs::File::open(folder.0.path().join("bound.png")).unwrap();
        let output = folder.command(arguments).stdin(input).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{output:?}");
        assert!(holds(&output.stderr, told.as_bytes()), "{output:?}");
    }
    assert_eq!(folder.read("bound.png"), bound);
}

#[test]
fn video_leaves_a_pipe_before_all_of_it_has_entered() {
    let (frames, guides) = (frames(3, 0), frames(3, 50));
    let settings = Settings { strength: 9.0, is_guided: true, ..Settings::default() };
    let filter = Filter::denoise(&context(), frames[0].format(), &settings).unwrap();
    let expected = [0, 1, 2]
        .map(|index| filter.apply(Clip { frames: &frames, guides: Some(&guides), index }).unwrap());

    let folder = Folder::with(&[("guide.y4m", &y4m(&guides))]);
    let mut command = folder.command("denoise - - --strength 9 --channels Y --reference guide.y4m");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    input.write_all(&y4m(&frames)).unwrap();
    let mut found = vec![0; y4m(&expected[..2]).len()];
    output.read_exact(&mut found).unwrap();
    drop(input);
    output.read_to_end(&mut found).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(found == y4m(&expected));
}

#[test]
fn trouble_is_named_and_leaves_the_folder_as_it_was() {
    let (video, deep) = (y4m(&frames(3, 0)), scene(format([4, 4], Color::Rgb, Depth::SIXTEEN), 2));
    let (png, pgm) = (encode(&deep, Container::Png), b"P5 1 1 255 a");
    let files: &[(&str, &[u8])] = &[
        ("in.y4m", &video),
        ("cut.y4m", &video[..video.len() - 1]),
        ("in.png", &png),
        ("cut.png", &png[..60]),
        ("in.pgm", pgm),
        ("old.y4m", b"precious"),
        ("edges.cl", b"precious"),
    ];
    let folder = Folder::with(files);
    build_edges(frames(1, 0)[0].format());
    for (arguments, cause) in [
        ("edges cut.y4m old.y4m", "cannot read cut.y4m: it is truncated in frame 3"),
        ("edges cut.png new.png", "cannot read cut.png: the PNG file is truncated"),
        ("edges none.png new.png", "cannot read none.png: No such file"),
        ("edges - new.y4m", "cannot read standard input: it is empty"),
        ("edges in.png new.heic", "its extension must be"),
        ("edges in.png new.jpg", "JPEG cannot hold more than 8 bits"),
        ("edges in.png new.y4m", "a still picture"),
        ("edges in.y4m new.png", "write .y4m"),
        ("edges in.y4m none/new.y4m", "cannot write none/new.y4m"),
        ("edges in.y4m --write-launch .", "edges.cl: it exists and is not this filter's source"),
        ("denoise in.y4m new.y4m --channels yuv", "needs 4:4:4"),
        ("denoise in.y4m new.y4m -a 0", "at least 1"),
        ("denoise in.y4m new.y4m -s 9", "at most 8"),
        ("denoise in.y4m new.y4m --strength -1", "above 0"),
        ("denoise in.y4m new.y4m --strength 1,2,3", "such as 1.2 or 1,2"),
        ("denoise in.y4m new.y4m --wref nan", "from 0 up"),
        ("denoise in.y4m new.y4m --wmode 4", "0..=3"),
        (
            "denoise in.pgm new.pgm --reference in.png",
            "it is 4x4 16-bit RGB, but the input is 1x1 8-bit gray",
        ),
    ] {
        let output = folder.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.contains(cause), "{arguments}: {message}");
        assert_eq!((output.status.code(), folder.count()), (Some(2), files.len()), "{arguments}");
    }
    assert_eq!(["old.y4m", "edges.cl"].map(|name| folder.read(name)), [b"precious"; 2]);
}

#[test]
fn a_killed_run_leaves_no_file() {
    let folder = Folder::with(&[]);
    build_edges(Format::gray(1024, 1, Depth::EIGHT));
    let mut child = folder.command("edges - new.y4m").stdin(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"YUV4MPEG2 W1024 H1024 Cmono\n").unwrap();
    // More than the pipe and the slots hold, so some frames have been written.
    input.write_all(&[b"FRAME\n", &vec![7; 1 << 20][..]].concat().repeat(8)).unwrap();
    child.kill().unwrap();
    assert_eq!((child.wait().unwrap().code(), folder.count()), (None, 0));
}

#[test]
fn a_closed_pipe_ends_the_work_quietly() {
    let folder = Folder::with(&[("in.y4m", &y4m(&frames(3, 0)))]);
    build_edges(frames(1, 0)[0].format());
    let invalid = format!("equihash verify --header {:0280} --solution {:02688}", 0, 0);
    for (arguments, status) in [("edges in.y4m -", 0), ("bench copy", 0), (&invalid, 1)] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(status), &b""[..]));
    }
}

/// Not even root can write below a file.
#[test]
fn a_home_that_cannot_be_written_does_no_harm() {
    let folder = Folder::with(&[("home", b"")]);
    let mut command = folder.command("cryptonight --hex 00 --memory 1");
    command.env_remove("XDG_CACHE_HOME").env_remove("POCL_CACHE_DIR");
    command.env("HOME", folder.0.path().join("home")).env("TMPDIR", folder.0.path());
    // It gets as far as to plan for a device.
    let message = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(message.contains("too little device memory"), "{message}");
}
