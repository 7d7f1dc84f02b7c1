use std::io::{self, BufReader, Read};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use clinic_kernels::images::{Clip, Color, Depth, Error, Filter, Picture, Settings, Video};

use crate::{YUV_420, YUV_422, YUV_444, context, format, scene};

pub(crate) const HEADER: &str =
    "YUV4MPEG2 W9 H7 F30000:1001 It A10:11 C420mpeg2 XCOLORRANGE=FULL Xmine\n";

pub(crate) fn frames(count: u64, seed: u64) -> Vec<Picture> {
    (0..count).map(|frame| scene(format([9, 7], YUV_420, Depth::EIGHT), seed + frame)).collect()
}

pub(crate) fn y4m(frames: &[Picture]) -> Vec<u8> {
    let mut file = HEADER.as_bytes().to_vec();
    for (index, frame) in frames.iter().enumerate() {
        file.extend(if index == 1 { &b"FRAME Xsecond\n"[..] } else { b"FRAME\n" });
        file.extend(frame.bytes());
    }
    file
}

fn denoiser(frame_radius: u8, is_guided: bool) -> Filter {
    let settings = Settings { frame_radius, strength: 9.0, is_guided, ..Settings::default() };
    Filter::denoise(&context(), frames(1, 0)[0].format(), &settings).unwrap()
}

fn stream(filter: &Filter, input: &[u8], guide: Option<&[u8]>) -> (Vec<u8>, Result<usize, Error>) {
    let (mut output, guide) = (Vec::new(), guide.map(|guide| Video::open(guide).unwrap()));
    let outcome = filter.stream(Video::open(input).unwrap(), guide, &mut output, |_| {});
    (output, outcome)
}

#[test]
fn a_stream_gives_what_its_frames_give_one_by_one() {
    for (frame_radius, is_guided) in [(0, false), (1, true), (3, false)] {
        let filter = denoiser(frame_radius, is_guided);
        for count in [0, 1, 2, 4, 19] {
            let (frames, guides) = (frames(count, 0), is_guided.then(|| frames(count, 100)));
            let apply = |index| {
                filter.apply(Clip { frames: &frames, guides: guides.as_deref(), index }).unwrap()
            };
            let expected: Vec<_> = (0..frames.len()).map(apply).collect();
            let (output, outcome) =
                stream(&filter, &y4m(&frames), guides.as_deref().map(y4m).as_deref());
            assert_eq!(outcome.unwrap(), frames.len());
            assert!(output == y4m(&expected), "d={frame_radius}, {count} frames");
        }
    }
}

#[test]
fn a_broken_stream_gives_its_whole_frames_and_then_the_cause() {
    let (filter, whole) = (denoiser(1, false), y4m(&frames(3, 0)));
    for (tail, cause) in [
        ("FRA", "truncated in frame 4"),
        ("FRAME\nabc", "truncated in frame 4"),
        ("junk\n", "frame 4 does not begin with `FRAME`"),
    ] {
        let (output, outcome) = stream(&filter, &[&whole, tail.as_bytes()].concat(), None);
        assert!(outcome.unwrap_err().to_string().contains(cause), "{cause}");
        assert!(output == stream(&filter, &whole, None).0);
    }
    for (count, cause) in [(2, "it ends after 2 frames"), (4, "the input ends after 3 frames")] {
        let (_, outcome) = stream(&denoiser(1, true), &whole, Some(&y4m(&frames(count, 0))));
        assert!(matches!(outcome, Err(Error::Guide(text)) if text.contains(cause)), "{cause}");
    }
}

/// Gives one frame for ever, and counts the bytes.
struct Endless<'a>(Vec<u8>, &'a AtomicUsize);

impl Read for Endless<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        let count = (&self.0[self.1.load(SeqCst) % self.0.len()..]).read(to)?;
        self.1.fetch_add(count, SeqCst);
        Ok(count)
    }
}

#[test]
fn reading_stays_a_few_frames_ahead_and_stops_when_the_output_is_full() {
    let (frame, read) = (y4m(&frames(1, 0)).split_off(HEADER.len()), AtomicUsize::new(0));
    let (length, mut room) = (frame.len(), vec![0; HEADER.len() + 50 * frame.len()]);
    let video =
        Video::open(BufReader::new(HEADER.as_bytes().chain(Endless(frame, &read)))).unwrap();
    let outcome = denoiser(1, false).stream(video, None, &mut room[..], |_| {});
    assert!(matches!(outcome, Err(Error::Write(_))));
    assert!((51..=56).contains(&(read.load(SeqCst) / length)));
}

#[test]
fn headers_give_their_format_or_the_reason_why_not() {
    let open = |fields: &str| {
        Video::open(format!("YUV4MPEG2 {fields}").as_bytes()).map(|video| video.format())
    };
    for (space, color, peak) in [
        ("", YUV_420, 255),
        ("C420paldv", YUV_420, 255),
        ("XYSCSS=422", YUV_422, 255),
        ("C420p9 XYSCSS=420P9", YUV_420, 511),
        ("C422p14", YUV_422, 16383),
        ("C444p16", YUV_444, 65535),
        ("Cmono", Color::Gray, 255),
        ("Cmono12", Color::Gray, 4095),
    ] {
        assert_eq!(
            open(&format!("H3 W5 {space}\n")).unwrap(),
            format([5, 3], color, Depth::Integer(peak))
        );
    }
    assert_eq!(open("W5 H3 C444alpha\n").unwrap().bytes(), 60);
    for (fields, cause) in [
        ("W5 H3", "does not end"),
        ("W5\n", "no height"),
        ("W-5 H3\n", "width is `-5`"),
        ("W0 H3\n", "empty"),
        ("W99999999999 H99999999999\n", "over the limit"),
        ("W5 H3 C420p32\n", "`420p32` is not supported"),
    ] {
        assert!(open(fields).unwrap_err().to_string().contains(cause), "{cause}");
    }
}
