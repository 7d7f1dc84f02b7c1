//! A video file that is read.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use clinic_kernels::images::{Error, Format, Scan, Video};

use super::Muxer;
use super::clock::Clock;
use super::decoder::{Decoder, Extent, Surprise};
use super::matroska::LONGEST_FRAME;
use super::pixels::Planar;
use super::probe::{Probe, Stream, fraction};
use super::process::{command, run, url};
use super::timeline::Track;

pub(crate) struct Source {
    url: OsString,
    pub(super) probe: Probe,
    pub(super) planar: Planar,
    /// The seconds in a step of a frame's time.
    pub(super) time_base: [u32; 2],
    has_ties: bool,
    /// Whether frames are turned as a player would turn them.
    pub(super) is_upright: bool,
    pub(super) clock: Clock,
    /// What stopped a decoder, until [`Self::adapt`] is called.
    pub(super) surprise: OnceLock<Surprise>,
    /// Whether some interlaced frames have their top field first, and others their bottom field.
    pub(super) has_both_field_orders: bool,
}

impl Source {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let url = url(path);
        let file = File::open(path).map_err(|error| Error::Input(error.to_string()))?;
        let probe = Probe::of(&url, &file).map_err(Error::Input)?;
        let refusal = |cause: &str| Error::Input(cause.to_owned());
        let demuxer = probe.demuxer();
        if probe.is_playlist() {
            return Err(refusal("it is a list of other files; join them with ffmpeg first"));
        }
        let is_still = ["image2", "tty"].contains(&demuxer) || demuxer.ends_with("_pipe");
        let video =
            probe.video().filter(|_| !is_still).ok_or_else(|| refusal("it holds no video"))?;
        let name = video.get("pix_fmt").filter(|_| video.width > 0 && video.height > 0);
        let name =
            name.ok_or_else(|| Error::Input(format!("ffmpeg cannot decode {}", video.name())))?;
        let planar = Planar::of(&probe)
            .ok_or_else(|| Error::Input(format!("the pixel format {name} is not supported")))?;
        if planar.format.bytes() > LONGEST_FRAME {
            return Err(refusal("its frames are over the limit of 256 MiB each"));
        }
        if video
            .tags
            .iter()
            .any(|(key, value)| key.eq_ignore_ascii_case("alpha_mode") && value == "1")
            && !planar.format.has_alpha
        {
            return Err(refusal(
                "ffmpeg's decoder would drop its alpha; convert it with `ffmpeg -c:v libvpx-vp9 -i IN -c:v ffv1 OUT.mkv`",
            ));
        }
        if probe
            .side_data()
            .any(|(_, it)| it.get("dv_bl_signal_compatibility_id").is_some_and(|id| id == 0))
        {
            return Err(refusal(
                "it is Dolby Vision of a profile whose colours are wrong without metadata that would be lost",
            ));
        }
        let time_base = video
            .get("time_base")
            .and_then(fraction)
            .ok_or_else(|| refusal("it has no time base"))?;
        // `blend` would round a finer one to this.
        let time_base = if time_base[1] >= 500_000 { [1, 1_000_000] } else { time_base };
        if probe.track(video).is_some_and(Track::restarts) {
            return Err(refusal(
                "its times start again, as where recordings were joined; make them run on with `ffmpeg -i IN -map 0 -c copy OUT`",
            ));
        }
        let has_ties = probe.track(video).is_some_and(Track::has_ties);
        let (is_upright, clock, surprise, has_both_field_orders) = Default::default();
        Ok(Self {
            url,
            probe,
            planar,
            time_base,
            has_ties,
            is_upright,
            clock,
            surprise,
            has_both_field_orders,
        })
    }

    /// Gives the frames and the other streams times that this container can hold.
    pub(crate) fn time_for(&mut self, muxer: Muxer) {
        self.clock = Clock::new(&self.probe, muxer);
    }

    /// Takes account of fields that a decoder did not expect. Returns whether there were any, in
    /// which case the work must start again.
    pub(crate) fn adapt(&mut self) -> bool {
        match self.surprise.take() {
            Some(Surprise::Interlacing { is_top_first }) => {
                self.probe.add_interlaced_frame(is_top_first)
            }
            Some(Surprise::OtherFieldOrder) => self.has_both_field_orders = true,
            None => return false,
        }
        true
    }

    /// For an output that cannot say how to turn its frames.
    pub(crate) fn turn_upright(&mut self) {
        if std::mem::replace(&mut self.is_upright, true) {
            return;
        }
        let degrees = self.probe.side_data().find_map(|(_, it)| it.get("rotation")?.as_f64());
        if degrees.is_some_and(|degrees| (degrees.abs() % 180.0).round() == 90.0) {
            let Format { width, height, .. } = &mut self.planar.format;
            std::mem::swap(width, height);
        }
    }

    pub(super) fn video(&self) -> &Stream {
        self.probe.video().expect("it was found when the file was opened")
    }

    pub(crate) fn format(&self) -> Format {
        self.planar.format
    }

    pub(crate) fn scan(&self) -> Scan {
        if self.probe.field_order().is_some() { Scan::Interlaced } else { Scan::Progressive }
    }

    /// In seconds.
    fn duration(&self) -> Option<f64> {
        self.video().get("duration").unwrap_or(&self.probe.format.duration).parse().ok()
    }

    /// It may be an estimate.
    pub(crate) fn frame_count(&self) -> Option<u64> {
        let estimate = || {
            let [frames, seconds] = fraction(self.video().get("avg_frame_rate")?)?.map(f64::from);
            Some((self.duration()? * frames / seconds).round() as u64)
        };
        self.video().get("nb_frames").and_then(|count| count.parse().ok()).or_else(estimate)
    }

    /// Whether Clinic can tell that an output has all of the container's metadata. A transport stream,
    /// for one, has tables that nothing here reads.
    pub(crate) fn has_known_metadata(&self) -> bool {
        ["mov", "matroska", "avi", "mpeg"].contains(&self.probe.demuxer())
    }

    /// The number of the video's packets, which is about that of its frames.
    pub(crate) fn packet_count(&self) -> usize {
        self.probe.frame_times().len()
    }

    /// All frames. With `checks_fields`, the decoder stops at fields that were not expected.
    pub(crate) fn decode(&self, checks_fields: bool) -> Result<Decoder<'_>, Error> {
        Decoder::start(self, Extent::Whole { checks_fields })
    }

    /// The frames from that of this packet on. Seeking is fast, but in an MPEG stream it may skip frames.
    pub(crate) fn decode_from(&self, index: usize, seeks: bool) -> Result<Decoder<'_>, Error> {
        match self.probe.frame_times().get(index).filter(|_| index > 0) {
            Some(&time) => Decoder::start(self, Extent::From { time, seeks }),
            None => self.decode(false),
        }
    }

    /// The header that its frames would have in Y4M, and the names of what that lacks.
    pub(crate) fn as_y4m(&self) -> Result<(Vec<u8>, Vec<String>), Error> {
        let mut ffmpeg = self.ffmpeg(&[]);
        let filters = self.to_planar() + self.field_marking();
        ffmpeg.args(["-map", &format!("0:{}", self.video().index), "-vf", &filters]);
        ffmpeg
            .args(self.every_frame())
            .args("-frames:v 1 -strict -1 -f yuv4mpegpipe pipe:1".split(' '));
        let refusal = |_| Error::Output(format!("Y4M cannot hold {}; write .mkv", self.format()));
        let header = Video::open(&*run(&mut ffmpeg).map_err(refusal)?)?.header().to_vec();
        let others = self
            .probe
            .streams
            .iter()
            .filter(|it| it.index != self.video().index && !it.is_derived());
        let rest = "the tags, the colour space and the frames' own times".to_owned();
        Ok((header, others.map(Stream::name).chain([rest]).collect()))
    }

    /// ffmpeg, with this as its input. Times move only by the clock's shift, and frames are not
    /// cropped for display.
    pub(super) fn ffmpeg(&self, input_options: &[&str]) -> Command {
        let mut ffmpeg = command("ffmpeg", "info");
        ffmpeg.args("-nostdin -nostats -y -copyts".split(' ')).args(self.probe.input_options());
        ffmpeg.args(["-itsoffset", &format!("{:.6}", self.clock.shift)]);
        ffmpeg.args((!self.is_upright).then_some("-noautorotate"));
        if self.is_at_least([61, 7]) {
            ffmpeg.args(["-apply_cropping", "codec"]);
        }
        ffmpeg.args(input_options).arg("-i").arg(&self.url);
        ffmpeg
    }

    /// The option with which no frame is dropped or repeated.
    pub(super) fn every_frame(&self) -> [&str; 2] {
        [if self.is_at_least([59, 27]) { "-fps_mode" } else { "-vsync" }, "passthrough"]
    }

    /// By the version of libavformat, which is 59.27 in ffmpeg 5.1, 60.16 in 6.1,
    /// and 61.7 in 7.1.
    pub(super) fn is_at_least(&self, version: [u32; 2]) -> bool {
        self.probe
            .library_versions
            .iter()
            .any(|it| it.name == "libavformat" && [it.major, it.minor] >= version)
    }

    /// The filters that make the frames ready for ours.
    pub(super) fn to_planar(&self) -> String {
        format!("{},showinfo=checksum=0,{}", self.timing(), self.conversion(&self.planar.name))
    }

    /// The filter, after a comma, that marks all frames with the video's field order, if it has just one.
    pub(super) fn field_marking(&self) -> &'static str {
        match self.probe.field_order().filter(|_| !self.has_both_field_orders) {
            Some(true) => ",setfield=tff",
            Some(false) => ",setfield=bff",
            None => "",
        }
    }

    /// The filters that give frames the times by which they are paired.
    pub(super) fn timing(&self) -> String {
        let apart = match self.probe.period_for_renumbering() {
            Some(period) => &format!(",setpts=STARTPTS+round(N*{period}/TB)"),
            None if self.has_ties => ",setpts='if(gte(PREV_OUTPTS,PTS),PREV_OUTPTS+1,PTS)'",
            None => "",
        };
        format!("settb={}/{}{apart}", self.time_base[0], self.time_base[1])
    }

    /// The filters that give frames this pixel format and the stream's colour tags, and keep their samples.
    pub(super) fn conversion(&self, pixel_format: &str) -> String {
        let video = self.video();
        let tags = [
            ("range", "color_range"),
            ("colorspace", "color_space"),
            ("color_primaries", "color_primaries"),
            ("color_trc", "color_transfer"),
        ];
        let tags = tags
            .map(|(option, key)| format!("{option}={}", video.get(key).unwrap_or("unknown")))
            .join(":");
        let range = video
            .get("color_range")
            .map(|it| format!("=in_range={it}:out_range={it}"))
            .unwrap_or_default();
        format!("setparams={tags},scale{range},format={pixel_format},setparams={tags}")
    }
}
