//! Which encoder writes the video, and with what options.

use std::fmt;

use clinic_kernels::images::{Color, Format};

use super::lossless::is_lossless;
use super::probe::fraction;
use super::sync::NOTICEABLE;
use super::{Muxer, Source};

/// For each codec that loses detail: its encoders, and options with which little of that shows.
const LOSSY: [(&str, &str, &str); 12] = [
    ("h264", "libx264", "-crf 14"),
    ("h264", "libx264rgb", "-crf 14"),
    ("hevc", "libx265", "-crf 14"),
    ("vp9", "libvpx-vp9", "-crf 15 -b 0 -row-mt 1"),
    ("vp8", "libvpx", "-crf 6 -qmin 2 -qmax 10 -b 200M"),
    ("av1", "libsvtav1", "-qp 16"),
    ("av1", "libaom-av1", "-crf 16 -b 0 -cpu-used 6 -row-mt 1"),
    ("mpeg2video", "mpeg2video", "-q 2"),
    ("mpeg4", "mpeg4", "-q 2"),
    ("mjpeg", "mjpeg", "-q 2"),
    ("prores", "prores_ks", ""),
    ("dvvideo", "dvvideo", ""),
];
/// Encoders that lose nothing with these options, and are tried in this order.
const LOSSLESS: [(&str, &str, &str); 7] = [
    ("ffv1", "ffv1", ""),
    ("h264", "libx264", "-qp 0"),
    ("h264", "libx264rgb", "-qp 0"),
    ("vp9", "libvpx-vp9", "-lossless 1 -row-mt 1"),
    ("png", "png", ""),
    // Its option is among the `x265-params`.
    ("hevc", "libx265", ""),
    ("av1", "libaom-av1", "-aom-params lossless=1 -cpu-used 6 -row-mt 1"),
];
/// Codecs that never lose anything, and have encoders of the same name.
const EXACT: [&str; 8] =
    ["ffv1", "ffvhuff", "huffyuv", "magicyuv", "png", "qtrle", "utvideo", "v210"];
/// Lossy codecs for editing, of which no further loss is expected.
const MASTERS: [&str; 3] = ["cfhd", "dnxhd", "prores"];
/// The side of x265's coding tree unit. Its lossless mode is not exact in frames that are no wider.
const X265_UNIT: usize = 64;
/// ProRes's profiles, in the order of their numbers.
const PRORES: [&str; 6] = ["Proxy", "LT", "Standard", "HQ", "4444", "XQ"];

#[derive(Clone)]
pub(crate) struct Encoding {
    pub(super) encoder: String,
    quality: &'static str,
    is_lossless: bool,
}

impl Encoding {
    /// From the best: the input's codec, and then others. What was stored without loss stays so.
    pub(super) fn candidates(source: &Source, muxer: Muxer, wanted: Option<&str>) -> Vec<Self> {
        let codec = &*source.video().codec_name;
        let lossy = LOSSY.map(|(codec, encoder, quality)| (codec, encoder, quality, false));
        let lossless = LOSSLESS.map(|(codec, encoder, quality)| (codec, encoder, quality, true));
        let exact = EXACT.map(|codec| (codec, codec, "", true));

        let mut choices = Vec::new();
        if let Some(wanted) = wanted {
            let mut known = lossy.into_iter().chain(lossless).chain(exact);
            choices.push(known.find(|it| it.1 == wanted).unwrap_or((wanted, wanted, "", false)));
        } else {
            let is_exact = EXACT.contains(&codec) || is_lossless(source);
            let is_master = is_exact || MASTERS.contains(&codec);
            // Few players expect another codec in a program stream.
            let is_mpeg = muxer == Muxer::PROGRAM_STREAM && !is_master;
            choices.extend(lossy.into_iter().filter(|it| is_mpeg && it.0 == "mpeg2video"));
            let own = lossy.into_iter().filter(|_| !is_exact).chain(lossless).chain(exact);
            choices.extend(own.filter(|it| it.0 == codec));
            choices.extend(
                lossy.into_iter().filter(|it| !is_master && ["h264", "vp9"].contains(&it.0)),
            );
            choices.extend(lossless.into_iter().filter(|it| it.0 != "ffv1" || muxer.holds_ffv1()));
            choices.retain(|it| !(it.1 == "libx265" && it.3 && source.format().width <= X265_UNIT));
        }
        let encoding = |(_, encoder, quality, is_lossless): (_, &str, _, _)| Self {
            encoder: encoder.to_owned(),
            quality,
            is_lossless,
        };
        choices.into_iter().map(encoding).collect()
    }

    /// Whether each frame keeps its own field order. x264 changes the order some frames early.
    pub(super) fn keeps_field_orders(&self) -> bool {
        ["ffv1", "mpeg2video"].contains(&&*self.encoder)
    }

    /// The pixel format that the encoder is given. If the encoder lacks it, ffmpeg takes the nearest.
    pub(super) fn pixel_format(&self, source: &Source) -> String {
        // A palette cannot hold a result, and only JPEG needs formats of their own for the full range.
        let own =
            source.video().get("pix_fmt").filter(|&it| it != "pal8").unwrap_or(&source.planar.name);
        if self.encoder == "mjpeg" { own.to_owned() } else { own.replace("yuvj", "yuv") }
    }

    /// Each an option of the stream, without its hyphen, and a value.
    pub(super) fn options(&self, source: &Source, muxer: Muxer) -> Vec<(&'static str, String)> {
        let (video, encoder) = (source.video(), &*self.encoder);
        let words = Vec::from_iter(self.quality.split_whitespace());
        let mut options =
            Vec::from_iter(words.chunks(2).map(|pair| (&pair[0][1..], pair[1].to_owned())));
        let mut set = |option, value: &str| options.push((option, value.to_owned()));
        set("c", encoder);
        if encoder == "ffv1" {
            // Version 3 is faster, but ffmpeg's slices can miss the chroma at the edge of an odd size.
            let Format { width, height, color, .. } = source.format();
            let [across, down] =
                if let Color::Yuv(steps) = color { steps.map(usize::from) } else { [1, 1] };
            set(
                "level",
                if width.is_multiple_of(across) && height.is_multiple_of(down) { "3" } else { "1" },
            );
        }
        video.get("color_range").inspect(|range| set("color_range", range));
        let [above, below] = source.clock.frame_period.unwrap_or(source.time_base);
        set("enc_time_base", &format!("{above}/{below}"));
        let stretch = last_duration_filter(source, muxer);
        // Reordered frames have no times where frames are counted, and take each other's durations.
        let is_in_order = muxer.counts_frames() || stretch.is_some();
        if is_in_order {
            set("bf", "0");
        }
        stretch.inspect(|filter| set("bsf", filter));
        video.get("chroma_location").inspect(|place| set("chroma_sample_location", place));
        // Otherwise an MPEG-2 decoder holds each frame back, which AVI has no times to make up for.
        let mut flags = Vec::from_iter(
            (encoder == "mpeg2video" && muxer == Muxer::AVI).then_some("+low_delay"),
        );
        if let Some(is_top_first) = source.probe.field_order() {
            set(
                "field_order",
                video.get("field_order").filter(|it| it.len() == 2).unwrap_or(if is_top_first {
                    "tt"
                } else {
                    "bb"
                }),
            );
            match encoder {
                "libx264" | "mpeg2video" | "mpeg4" => flags.push("+ildct+ilme"),
                "prores_ks" => flags.push("+ildct"),
                _ => {}
            }
        }
        set("flags", &flags.concat());
        match encoder {
            "prores_ks"
                if let Some(number) =
                    PRORES.iter().position(|&it| Some(it) == video.get("profile")) =>
            {
                set("profile", &number.to_string());
            }
            "libx264" => {
                set("x264-params", &light_levels(source, ["mastering-display", "cll"]).join(":"))
            }
            "libx265" => {
                let levels = light_levels(source, ["master-display", "max-cll"]);
                let mut own = format!("log-level=error:lossless={}", u8::from(self.is_lossless));
                // ffmpeg 5 does not pass `bf` to x265.
                own.extend(is_in_order.then_some(":bframes=0"));
                set("x265-params", &[vec![own], levels].concat().join(":"));
                // Apple's players need this code.
                if muxer.is_quicktime() && video.get("codec_tag_string") != Some("hev1") {
                    set("tag", "hvc1");
                }
            }
            _ => {}
        }
        options.retain(|(_, value)| !value.is_empty());
        options
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}`", [&self.encoder, self.quality].join(" ").trim_end())?;
        match self.is_lossless {
            true => write!(out, ", which loses nothing"),
            false => write!(out, "; `--codec ffv1` in .mkv would lose nothing"),
        }
    }
}

/// The bitstream filter that gives the last frame its duration, where ffmpeg would get that wrong.
fn last_duration_filter(source: &Source, muxer: Muxer) -> Option<String> {
    let (probe, times) = (&source.probe, source.probe.frame_times());
    let intervals = || times.windows(2).map(|pair| pair[1] - pair[0]);
    let spread = intervals().reduce(f64::max)? - intervals().reduce(f64::min)?;
    let is_needed = probe.has_odd_last_duration() || muxer.is_quicktime() && spread > NOTICEABLE;
    let (length, records_it) =
        (intervals().sum::<f64>(), muxer.is_quicktime() || muxer.is_matroska());
    // The duration is given as a share of the video, since the filter's `TB` is wrong in ffmpeg 5.
    let share = probe.last_duration().or(intervals().next_back())? / length;
    let filter = format!(
        "setts=pts=PTS:dts=DTS:duration='if(eq(NEXT_PTS,NOPTS),(PTS-STARTPTS)*{share},DURATION)'"
    );
    (is_needed && records_it && length > 0.0 && source.is_at_least([59, 27])).then_some(filter)
}

/// HDR10's metadata under these two names, as x264 and x265 spell it. Before version 7, ffmpeg does not pass it to them.
fn light_levels(source: &Source, [display, content]: [&str; 2]) -> Vec<String> {
    let entry = |key: &str| source.probe.side_data().find_map(|(_, entries)| entries.get(key));
    let scaled = |key: &str, unit: f64| {
        let [above, below] = fraction(entry(key)?.as_str()?)?.map(f64::from);
        Some((above / below * unit).round())
    };
    let point = |name: &str| {
        Some(format!(
            "({},{})",
            scaled(&format!("{name}_x"), 5e4)?,
            scaled(&format!("{name}_y"), 5e4)?
        ))
    };
    let mastering = || {
        let [green, blue, red, white] = ["green", "blue", "red", "white_point"].map(point);
        let [most, least] = ["max_luminance", "min_luminance"].map(|key| scaled(key, 1e4));
        Some(format!("{display}=G{}B{}R{}WP{}L({},{})", green?, blue?, red?, white?, most?, least?))
    };
    let levels = || Some(format!("{content}={},{}", entry("max_content")?, entry("max_average")?));
    mastering().into_iter().chain(levels()).collect()
}
