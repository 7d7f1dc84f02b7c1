//! ffmpeg makes the files and decodes the results, and ffprobe compares the rest.

use std::fs;

use clinic_kernels::images::{Clip, Color, Depth, Filter, Format, Picture, Settings};

use crate::{Folder, context, outcome};

const SCENE: &str = "-f lavfi -i testsrc2=32x24:r=30000/1001:d=0.3,noise=alls=20:allf=t";
const SOUND: &str = "-f lavfi -i sine=d=0.3";
const HDR: &str =
    "-pix_fmt yuv420p10le -color_primaries bt2020 -colorspace bt2020nc -color_trc smpte2084";
const YUV: Format = Format {
    width: 32,
    height: 24,
    color: Color::Yuv([2, 2]),
    has_alpha: false,
    depth: Depth::EIGHT,
};

impl Folder {
    /// What no filter changes.
    fn probe(&self, name: &str) -> Vec<String> {
        let stream = "codec_name,pix_fmt,width,height,sample_aspect_ratio,color_range,color_space,color_transfer,\
                      color_primaries,field_order,start_time,channels";
        let lines = self.tool(&format!(
            "ffprobe -of compact -show_chapters -show_entries format_tags:stream_tags:stream_disposition:\
             stream_side_data:stream={stream}:packet=stream_index,pts_time {name}"
        ));
        let is_kept = |entry: &&str| {
            !["tag:encoder", "tag:duration"].iter().any(|it| entry.to_lowercase().starts_with(it))
        };
        let sorted = |line: &str| {
            let mut entries = Vec::from_iter(line.split('|').filter(is_kept));
            entries.sort();
            entries.join(" ")
        };
        let mut lines = Vec::from_iter(str::from_utf8(&lines).unwrap().lines().map(sorted));
        lines.sort();
        lines
    }

    fn frames(&self, name: &str, options: &str, format: Format) -> Vec<Picture> {
        let bytes = self.tool(&format!(
            "ffmpeg -i {name} -map 0:V {options} -fps_mode passthrough -f rawvideo -"
        ));
        bytes
            .chunks(format.bytes())
            .map(|frame| Picture::new(format, frame.to_vec()).unwrap())
            .collect()
    }
}

fn denoised(frames: &[Picture], guides: Option<&[Picture]>) -> Vec<Picture> {
    let settings = Settings { strength: 12.0, is_guided: guides.is_some(), ..Settings::default() };
    let filter = Filter::denoise(&context(), frames[0].format(), &settings).unwrap();
    let results = Vec::from_iter(
        (0..frames.len()).map(|index| filter.apply(Clip { frames, guides, index }).unwrap()),
    );
    assert!(results != frames);
    results
}

#[test]
fn only_the_samples_change() {
    let folder = Folder::new();
    folder.write("a.srt", "1\n00:00:00,100 --> 00:00:00,200\nhello\n");
    folder.write(
        "a.txt",
        ";FFMETADATA1\ntitle=Film\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=200\ntitle=One\n",
    );
    folder.tool(&format!("ffmpeg {SCENE} -frames:v 1 cover.jpg"));
    folder.tool(&format!(
        "ffmpeg {SCENE} {SOUND} -i a.srt -i a.txt -map 0 -map 1 -map 1 -map 2 -map_metadata 3 -c:v ffv1 {HDR} \
         -vf select=mod(n\\,4),setsar=4/3 -fps_mode passthrough -c:a:0 aac -c:a:1 libopus -metadata:s:2 language=fra \
         -attach a.txt -metadata:s:4 mimetype=text/plain -attach cover.jpg -metadata:s:5 mimetype=image/jpeg a.mkv"
    ));
    assert_eq!(folder.succeed("denoise a.mkv b.mkv --strength 12 -q"), "");
    assert_eq!(folder.probe("b.mkv"), folder.probe("a.mkv"));
    let format = Format { depth: Depth::Integer(1023), ..YUV };
    assert!(
        folder.frames("b.mkv", "", format) == denoised(&folder.frames("a.mkv", "", format), None)
    );
    let rest =
        |name| folder.tool(&format!("ffmpeg -i {name} -map 0:a -map 0:s -c copy -f streamhash -"));
    assert_eq!(rest("b.mkv"), rest("a.mkv"));
    assert!(
        folder
            .succeed("denoise a.mkv b.y4m --strength 12")
            .contains("without the sound in stream 1")
    );
    assert!(folder.frames("b.y4m", "", format) == folder.frames("b.mkv", "", format));
}

#[test]
fn a_phones_video_keeps_its_rotation_its_tags_and_its_light_levels() {
    let folder = Folder::new();
    let levels = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1):max-cll=1000,400";
    folder.tool(&format!("ffmpeg {SCENE} {SOUND} -s 64x64 -c:v libx265 {HDR} -x265-params {levels} -tag:v hvc1 upright.mp4"));
    folder.tool("ffmpeg -i upright.mp4 -c copy -metadata location=+12.5000+034.2500/ a.mp4");
    folder.tool("exiftool -Rotation=90 a.mp4");
    let levels = || {
        folder.tool(
            "ffprobe -select_streams v -show_entries frame_side_data -read_intervals %+#1 a.mp4",
        )
    };
    let before = (folder.probe("a.mp4"), String::from_utf8(levels()).unwrap());
    assert_eq!(folder.succeed("denoise a.mp4 a.mp4 --strength 12 -q"), "");
    assert!(before.1.contains("max_content=1000") && before.0.concat().contains("rotation=-90"));
    assert_eq!((folder.probe("a.mp4"), String::from_utf8(levels()).unwrap()), before);
}

#[test]
fn frames_are_turned_where_no_rotation_can_be_kept() {
    let folder = Folder::new();
    folder.tool(&format!("ffmpeg {SCENE} -c:v libx264 -qp 0 a.mp4"));
    folder.tool("exiftool -Rotation=90 a.mp4");
    let shown = |name| folder.frames(name, "", Format { width: 24, height: 32, ..YUV });
    for name in ["b.mkv", "b.y4m"] {
        folder.succeed(&format!("denoise a.mp4 {name} --strength 12"));
        // Later versions of ffmpeg keep the rotation in Matroska, and sums then run in another order.
        let bytes =
            |frames: Vec<Picture>| Vec::from_iter(frames.iter().flat_map(Picture::bytes).copied());
        let (found, expected) = (bytes(shown(name)), bytes(denoised(&shown("a.mp4"), None)));
        assert_eq!(found.len(), expected.len());
        assert!(found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1), "{name}");
    }
}

#[test]
fn frames_that_share_a_time_each_get_their_own_result() {
    let folder = Folder::new();
    folder.tool(&format!("ffmpeg {SCENE} -c:v ffv1 -bsf:v setts=ts=trunc(N/2)*66 a.mkv"));
    folder.succeed("denoise a.mkv b.mkv --strength 12");
    assert!(folder.frames("b.mkv", "", YUV) == denoised(&folder.frames("a.mkv", "", YUV), None));
}

#[test]
fn fields_are_filtered_apart() {
    let folder = Folder::new();
    for (name, codec) in [("mkv", "-c:v ffv1"), ("y4m", "")] {
        let [input, output] = ["a", "b"].map(|stem| format!("{stem}.{name}"));
        folder.tool(&format!("ffmpeg {SCENE} -vf setfield=bff {codec} {input}"));
        folder.succeed(&format!("denoise {input} {output} --strength 12"));
        for options in ["-vf field=top", "-vf field=bottom"] {
            let fields = |name| folder.frames(name, options, Format { height: 12, ..YUV });
            assert!(fields(&output) == denoised(&fields(&input), None), "{name} {options}");
        }
        assert_eq!(folder.probe(&output), folder.probe(&input));
        folder.succeed(&format!("denoise {input} {output} --strength 12 --fields together"));
        assert!(folder.frames(&output, "", YUV) == denoised(&folder.frames(&input, "", YUV), None));
    }
}

#[test]
fn rgb_and_a_reference_reach_the_filter() {
    let (folder, format) = (Folder::new(), Format { color: Color::Rgb, ..YUV });
    folder.tool(&format!(
        "ffmpeg {SCENE} -c:v ffv1 -pix_fmt bgr0 a.mkv -vf gblur -c:v ffv1 -pix_fmt bgr0 guide.mkv"
    ));
    folder.succeed("denoise a.mkv b.mkv --strength 12 --reference guide.mkv");
    let frames =
        |name| folder.frames(name, "-vf format=gbrp,shuffleplanes=2:0:1 -pix_fmt gbrp", format);
    assert!(frames("b.mkv") == denoised(&frames("a.mkv"), Some(&frames("guide.mkv"))));
}

#[test]
fn noise_is_measured_past_a_black_start() {
    let folder = Folder::new();
    folder.tool(&format!("ffmpeg {SCENE} -vf tpad=5 -c:v ffv1 -g 1 a.mkv -vf tpad=5 a.y4m"));
    for input in ["a.mkv", "a.y4m", "-"] {
        let mut command = folder.command(&format!("denoise {input} b.y4m --strength auto"));
        let said = outcome(command.stdin(fs::File::open(folder.path("a.y4m")).unwrap()), 0);
        assert!(said.contains("so the strength is"), "{said}");
    }
    folder.tool(&format!("ffmpeg {SCENE} noisy.y4m"));
    let mut command = folder.command("denoise - -");
    assert!(
        outcome(command.stdin(fs::File::open(folder.path("noisy.y4m")).unwrap()), 0)
            .contains("next to nothing")
    );
}

#[test]
fn any_name_is_only_a_name() {
    let folder = Folder::new();
    folder.tool(&format!("ffmpeg {SCENE} -c:v ffv1 a.mkv"));
    for name in ["-i.mkv", "pipe:0.mkv", "concat:a.mkv|a.mkv", "it's $(x) %d [1];é.mkv"] {
        fs::copy(folder.path("a.mkv"), folder.path(name)).unwrap();
        outcome(folder.command("denoise --strength 12 --").args([name, name]), 0);
        fs::rename(folder.path(name), folder.path("b.mkv")).unwrap();
        assert!(
            folder.frames("b.mkv", "", YUV) == denoised(&folder.frames("a.mkv", "", YUV), None)
        );
    }
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 2);
}

#[test]
fn trouble_is_named_and_leaves_the_old_file() {
    let folder = Folder::new();
    folder.tool(&format!("ffmpeg {SCENE} {SOUND} -c:v ffv1 -c:a aac a.mkv -vn sound.mkv"));
    folder.tool(&format!(
        "ffmpeg {SCENE} -c:v libx264 one.ts -c:v libx264 -s 48x32 -output_ts_offset 1 two.ts"
    ));
    folder.write("sizes.ts", [folder.read("one.ts"), folder.read("two.ts")].concat());
    folder.write("twice.ts", folder.read("one.ts").repeat(2));
    folder.write("cut.mkv", &folder.read("a.mkv")[..9000]);
    folder.write("old.mkv", "precious");
    for (arguments, cause) in [
        ("cut.mkv old.mkv", "truncated or damaged"),
        ("sound.mkv old.mkv", "it holds no video"),
        ("sizes.ts old.mkv", "48x32"),
        ("twice.ts old.mkv", "its times start again"),
        ("a.mkv new.webm", "cannot hold the sound in stream 1 (aac)"),
        ("a.mkv old.mkv --codec none", "`none` cannot"),
        ("a.mkv new.png", "the input is video"),
    ] {
        folder.refuse(&format!("denoise {arguments} --strength 12"), cause);
    }
    let said = outcome(folder.command("denoise a.mkv old.mkv").env("PATH", ""), 2);
    assert!(said.contains("install ffmpeg"), "{said}");
    assert_eq!(
        (folder.read("old.mkv"), folder.0.path().read_dir().unwrap().count()),
        (b"precious".to_vec(), 8)
    );
}

#[test]
fn a_stream_that_starts_late_is_kept_in_a_program_stream_with_its_times() {
    let folder = Folder::new();
    // ffprobe finds the streams of the first 7 seconds, and of the last 250 kB.
    folder.tool(
        "ffmpeg -f lavfi -i testsrc2=32x24:r=5:d=12 -f lavfi -i sine=d=12 -itsoffset 8 -f lavfi -i sine=d=0.1 \
         -map 0 -map 1 -map 2 -c:a ac3 -b:a 640k -f vob a.mpg",
    );
    let facts = || {
        let entries =
            "-count_packets -show_entries stream=codec_name,nb_read_packets:format=duration";
        String::from_utf8(folder.tool(&format!("ffprobe -analyzeduration 20M {entries} a.mpg")))
            .unwrap()
    };
    let before = facts();
    assert_eq!(folder.succeed("denoise a.mpg a.mpg --strength 12 -q"), "");
    assert_eq!(facts(), before);
}

#[test]
fn sound_stays_in_step_in_another_container_or_is_refused() {
    let folder = Folder::new();
    folder.tool(&format!(
        "ffmpeg {SCENE} {SOUND} -c:v libx264 -c:a ac3 -output_ts_offset 30000 a.ts"
    ));
    folder.succeed("denoise a.ts b.avi --strength 12");
    let facts = folder
        .tool("ffprobe -select_streams v -show_entries stream=time_base,nb_frames -of csv b.avi");
    assert_eq!(facts, b"stream,1001/30000,9\n");
    folder
        .tool(&format!("ffmpeg {SCENE} -itsoffset 0.1 {SOUND} -c:v ffv1 -c:a pcm_s16le late.mkv"));
    folder.refuse("denoise late.mkv b.avi --strength 12", "out of step");
}

#[test]
fn an_mp4_keeps_its_user_data_and_its_last_frames_duration() {
    let folder = Folder::new();
    folder.tool(&format!(
        "ffmpeg {SCENE} -c:v libx264 -bf 0 -fps_mode passthrough -bsf:v setts=duration=if(eq(N\\,8)\\,90000\\,DURATION) a.mp4"
    ));
    folder.tool("exiftool -XMP:GPSLatitude=12.5 -Microsoft:Category=Holiday a.mp4");
    let facts = || folder.tool("exiftool -s3 -XMP:GPSLatitude -Category -Duration a.mp4");
    let before = String::from_utf8(facts()).unwrap();
    assert!(before.contains("Holiday\n3."), "{before}");
    assert_eq!(folder.succeed("denoise a.mp4 a.mp4 --strength 12 -q"), "");
    assert_eq!(facts(), before.as_bytes());
    let said = folder.succeed("denoise a.mp4 b.flv --strength 12");
    for loss in ["the XMP", "`Xtra`", "the duration of the last frame"] {
        assert!(said.contains(loss), "{said}");
    }
}

#[test]
fn matroska_keeps_the_elements_that_ffmpeg_drops() {
    let folder = Folder::new();
    folder.write("a.mkv", include_bytes!("saved/cropped.mkv"));
    let facts = || folder.tool("exiftool -a -s -Crop* -Chapter* -*LanguageIETF a.mkv");
    let before = String::from_utf8(facts()).unwrap();
    assert!(before.contains("CropLeft") && before.contains("pt-BR"), "{before}");
    assert_eq!(folder.succeed("denoise a.mkv a.mkv --strength 12 -q"), "");
    assert_eq!(facts(), before.as_bytes());
    assert!(folder.succeed("denoise a.mkv b.mp4 --strength 12").contains("the nested chapters"));
}

#[test]
fn a_broadcast_keeps_its_program_and_interlacing_that_begins_late() {
    let folder = Folder::new();
    let options = "-f lavfi -i testsrc2=32x32:d=0.6 -c:v libx264 -mpegts_service_id 7 -metadata service_name=One";
    folder.tool(&format!("ffmpeg {options} one.ts"));
    folder.tool(&format!(
        "ffmpeg {options} -vf setfield=tff -flags +ildct -output_ts_offset 1 two.ts"
    ));
    folder.refuse("denoise one.ts one.ts", "metadata of its container");
    folder.write("a.ts", [folder.read("one.ts"), folder.read("two.ts")].concat());
    assert!(folder.succeed("denoise a.ts b.m2ts --strength 12").contains("its progressive frames"));
    let facts = folder.tool("ffprobe -show_programs -of compact b.m2ts");
    let facts = String::from_utf8(facts).unwrap();
    for fact in ["program_num=7", "service_name=One", "field_order=tt"] {
        assert!(facts.contains(fact), "{facts}");
    }
    // Each packet of M2TS has four bytes before its sync byte.
    assert!(folder.read("b.m2ts").chunks(192).all(|packet| packet[4] == 0x47));
}

#[test]
fn lossless_video_stays_lossless() {
    let folder = Folder::new();
    folder.tool(&format!("ffmpeg {SCENE} -s 80x64 -c:v libx265 -x265-params lossless=1 a.mkv"));
    folder.succeed("denoise a.mkv b.mkv --strength 12");
    let frames = |name| folder.frames(name, "", Format { width: 80, height: 64, ..YUV });
    assert!(frames("b.mkv") == denoised(&frames("a.mkv"), None));
}

#[test]
fn luma_and_chroma_each_get_their_strength_past_a_fade() {
    let folder = Folder::new();
    folder.tool(
        "ffmpeg -f lavfi -i color=gray:64x48:d=0.8,noise=c0s=20:c1s=60:c2s=60:allf=t,fade=in:0:6 -c:v libx264 -qp 0 a.mkv",
    );
    let said = folder.succeed("denoise a.mkv b.y4m --strength auto --channels y+uv");
    let strengths = said.lines().filter_map(|line| line.split_once("strength is ")?.1.parse().ok());
    let [luma, chroma] = Vec::<f64>::from_iter(strengths)[..] else { panic!("{said}") };
    assert!(luma > 6.0 && chroma > 2.0 * luma, "{said}");
    folder.tool("ffmpeg -i a.mkv a.y4m");
    folder.succeed(&format!("denoise a.y4m c.y4m --strength {luma} --channels y"));
    folder.succeed(&format!("denoise c.y4m c.y4m --strength {chroma} --channels uv"));
    assert!(folder.read("b.y4m") == folder.read("c.y4m"));
}
