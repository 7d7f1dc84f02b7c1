//! What a file holds, as ffprobe says.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::Value;

use super::metadata::Metadata;
use super::pixels::Descriptor;
use super::process::{command, run};
use super::sync::NOTICEABLE;
use super::timeline::{Timeline, Track};

/// How many bytes ffmpeg reads by default to find a file's streams.
const USUAL_PROBE_SIZE: u64 = 5_000_000;
/// ffmpeg keeps what it has probed in memory.
const LARGEST_PROBE_SIZE: u64 = 2_560_000_000;
pub(super) const CREATION_TIME: &str = "creation_time";

pub(super) type Tags = BTreeMap<String, String>;
pub(super) type Entries = BTreeMap<String, Value>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Probe {
    pub(super) format: Container,
    pub(super) streams: Vec<Stream>,
    pub(super) chapters: Vec<Chapter>,
    pub(super) programs: Vec<Program>,
    /// The first few frames of the stream that is filtered.
    pub(super) frames: Vec<Frame>,
    pub(super) pixel_formats: Vec<Descriptor>,
    pub(super) library_versions: Vec<Library>,
    #[serde(skip)]
    timeline: Timeline,
    #[serde(skip)]
    pub(super) metadata: Metadata,
    /// How many bytes ffmpeg must read to find all streams, if one starts late.
    #[serde(skip)]
    probe_size: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Container {
    pub(super) format_name: String,
    pub(super) start_time: String,
    pub(super) duration: String,
    pub(super) tags: Tags,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Stream {
    pub(super) index: usize,
    pub(super) codec_type: String,
    pub(super) codec_name: String,
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) disposition: BTreeMap<String, u8>,
    pub(super) tags: Tags,
    pub(super) side_data_list: Vec<Entries>,
    #[serde(flatten)]
    properties: Entries,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Chapter {
    start_time: String,
    pub(super) tags: Tags,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Program {
    pub(super) program_num: u32,
    pub(super) pmt_pid: u32,
    pub(super) tags: Tags,
    pub(super) streams: Vec<Stream>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Frame {
    best_effort_timestamp_time: String,
    interlaced_frame: u8,
    top_field_first: u8,
    side_data_list: Vec<Entries>,
}

#[derive(Deserialize)]
pub(super) struct Library {
    pub(super) name: String,
    pub(super) major: u32,
    pub(super) minor: u32,
}

impl Probe {
    /// `url` names `file`, or leads to it as ffprobe's standard input.
    pub(super) fn of(url: &OsStr, file: &File) -> Result<Self, String> {
        let ffprobe = |known: &Self| {
            let mut ffprobe = command("ffprobe", "error");
            ffprobe.args(known.input_options()).arg("-i").arg(url);
            ffprobe.stdin(file.try_clone().map_or_else(|_| Stdio::null(), Stdio::from));
            ffprobe
        };
        let headers = "-show_format -show_streams -show_chapters -show_programs \
                       -show_pixel_formats -show_library_versions";
        let mut probe = ask(ffprobe(&Self::default()), headers)?;
        if probe.is_playlist() {
            return Ok(probe);
        }
        probe.timeline = Timeline::read(ffprobe(&probe))?;
        let (early, length) = (probe.streams.len(), file.metadata().map_or(0, |it| it.len()));
        let mut size = USUAL_PROBE_SIZE;
        while probe.misses_late_streams(early) && size <= LARGEST_PROBE_SIZE {
            probe.probe_size = Some(size);
            let deeper = ask(ffprobe(&probe), headers)?;
            probe = Self { timeline: probe.timeline, probe_size: Some(size), ..deeper };
            if size > length {
                break;
            }
            size *= 2;
        }
        if probe.streams.len() < probe.timeline.stream_count {
            return Err("one of its streams starts too late for ffmpeg to copy it; cut the file into parts of 2 GB".to_owned());
        }
        if probe.streams.len() > early {
            probe.timeline = Timeline::read(ffprobe(&probe))?;
        }
        probe.drop_repeats();
        if let Some(Stream { index, .. }) = probe.video() {
            let options = format!("-show_frames -select_streams {index} -read_intervals %+#12");
            probe.frames = ask(ffprobe(&probe), &options)?.frames;
        }
        probe.metadata = Metadata::read(file, probe.demuxer()).map_err(|it| it.to_string())?;
        Ok(probe)
    }

    /// The options with which ffmpeg and ffprobe open only files, and find all of this one's streams.
    pub(super) fn input_options(&self) -> Vec<String> {
        let deeper =
            self.probe_size.map(|size| format!("-probesize {size} -analyzeduration 1000G"));
        let options = format!("-protocol_whitelist file {}", deeper.unwrap_or_default());
        options.split_whitespace().map(String::from).collect()
    }

    /// MPEG streams and FLV have no full list of their streams, so ffprobe at first knows only the
    /// `early` ones, and of some of those it has seen no packet.
    fn misses_late_streams(&self, early: usize) -> bool {
        let has_packets = |stream: &Stream| stream.index >= early || self.track(stream).is_some();
        self.streams.len() < self.timeline.stream_count
            || self.streams.iter().any(|stream| stream.lacks_parameters() && has_packets(stream))
    }

    /// The first of the demuxer's names.
    pub(super) fn demuxer(&self) -> &str {
        self.format.format_name.split(',').next().unwrap_or_default()
    }

    pub(super) fn is_playlist(&self) -> bool {
        ["hls", "dash", "concat"].contains(&self.demuxer())
    }

    /// `None` if the stream has no packet.
    pub(super) fn track(&self, stream: &Stream) -> Option<&Track> {
        self.timeline.tracks.get(&stream.index)
    }

    /// The times of the packets of the stream that is filtered, in order.
    pub(super) fn frame_times(&self) -> Vec<f64> {
        self.video().and_then(|video| self.track(video)).map(Track::times).unwrap_or_default()
    }

    /// The times that the decoder gives the first few frames.
    pub(super) fn decoded_times(&self) -> Vec<f64> {
        self.frames
            .iter()
            .map_while(|frame| frame.best_effort_timestamp_time.parse().ok())
            .collect()
    }

    /// For how many seconds the last frame is shown, if the container records that.
    pub(super) fn last_duration(&self) -> Option<f64> {
        let (video, last) = (self.video()?, *self.frame_times().last()?);
        let [_, of_packet] = self.track(video)?.last?;
        let duration = match self.demuxer() {
            // Their packets' durations count in the order of decoding, or in units of the time base.
            "mov" | "avi" => video.seconds("start_time")? + video.seconds("duration")? - last,
            // ffmpeg 5 records only where the track ends. Other programs may leave that tag stale.
            "matroska" => {
                let end = video.tags.get("DURATION").and_then(|time| sexagesimal(time));
                let end = end.zip(self.format.duration.parse().ok()).map(|(a, b)| a.min(b));
                end.map_or(of_packet, |end| of_packet.max(end - last))
            }
            "gif" | "apng" => of_packet,
            _ => return None,
        };
        [duration, of_packet].into_iter().find(|&it| it > 0.0)
    }

    /// The seconds from frame to frame at the nominal frame rate.
    pub(super) fn frame_period(&self) -> Option<f64> {
        let [frames, seconds] = fraction(self.video()?.get("r_frame_rate")?)?.map(f64::from);
        Some(seconds / frames)
    }

    /// The frame period, if two frames share a time only because a program stream's reader gave
    /// one of them its neighbour's.
    pub(super) fn period_for_renumbering(&self) -> Option<f64> {
        let track = self.track(self.video()?).filter(|_| self.demuxer() == "mpeg")?;
        self.frame_period().filter(|&period| track.has_ties() && track.keeps_pace(period))
    }

    /// Whether the last frame lasts noticeably more or less than the frame rate says.
    pub(super) fn has_odd_last_duration(&self) -> bool {
        let period = self.frame_period().unwrap_or_default();
        self.last_duration().is_some_and(|duration| (duration - period).abs() > NOTICEABLE)
    }

    /// Takes note of an interlaced frame beyond the first few.
    pub(super) fn add_interlaced_frame(&mut self, is_top_first: bool) {
        let top_field_first = is_top_first.into();
        self.frames.push(Frame { interlaced_frame: 1, top_field_first, ..Frame::default() });
    }

    /// Where several boxes of a QuickTime file have one tag, ffprobe joins their values. The time
    /// is also in each stream, and has two spellings.
    fn drop_repeats(&mut self) {
        let plain = |time: &str| time.replace(".000000Z", "Z");
        for (key, value) in &mut self.format.tags {
            if key == CREATION_TIME {
                *value = plain(value);
            }
            let first = value.split(';').next().unwrap_or_default();
            if value.split(';').all(|part| part == first) {
                value.truncate(first.len());
            }
        }
        for stream in &mut self.streams {
            stream.tags.retain(|key, time| {
                key != CREATION_TIME || self.format.tags.get(key) != Some(&plain(time))
            });
        }
    }

    /// The stream that is filtered.
    pub(super) fn video(&self) -> Option<&Stream> {
        self.streams.iter().find(|stream| stream.is_moving())
    }

    /// The side data of the stream that is filtered, and of its first frames.
    pub(super) fn side_data(&self) -> impl Iterator<Item = (&str, &Entries)> {
        let lists = self.video().map(|it| &it.side_data_list).into_iter();
        let all = lists.chain(self.frames.iter().map(|frame| &frame.side_data_list)).flatten();
        all.filter_map(|entries| Some((entries.get("side_data_type")?.as_str()?, entries)))
    }

    /// Whether the top field comes first, if there are fields.
    pub(super) fn field_order(&self) -> Option<bool> {
        let marked = self.frames.iter().find(|frame| frame.interlaced_frame == 1);
        marked.map(|frame| frame.top_field_first == 1).or_else(|| {
            match self.video()?.get("field_order")? {
                "progressive" => None,
                order => Some(order.starts_with('t')),
            }
        })
    }
}

fn ask(mut ffprobe: Command, options: &str) -> Result<Probe, String> {
    let answer = run(ffprobe.args(["-of", "json"]).args(options.split_whitespace()))?;
    serde_json::from_str(&String::from_utf8_lossy(&answer))
        .map_err(|error| format!("ffprobe's answer is not understood: {error}"))
}

impl Chapter {
    pub(super) fn start(&self) -> Option<f64> {
        self.start_time.parse().ok()
    }
}

impl Stream {
    /// A property, unless it is unknown.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        let value = self.properties.get(key)?.as_str()?;
        (!["unknown", "unspecified", "reserved", "N/A", "0:1", "0/0"].contains(&value))
            .then_some(value)
    }

    pub(super) fn seconds(&self, key: &str) -> Option<f64> {
        self.get(key)?.parse().ok()
    }

    /// Whether ffprobe has seen too little of the stream for a muxer to describe it.
    fn lacks_parameters(&self) -> bool {
        self.get("sample_rate") == Some("0") || self.is_moving() && self.width == 0
    }

    pub(super) fn is_sound_or_subtitles(&self) -> bool {
        ["audio", "subtitle"].contains(&&*self.codec_type)
    }

    pub(super) fn is_cover(&self) -> bool {
        self.disposition.get("attached_pic") == Some(&1)
    }

    pub(super) fn is_moving(&self) -> bool {
        self.codec_type == "video" && !self.is_cover()
    }

    /// QuickTime's tracks for the time code and the chapters, which ffmpeg makes anew from those.
    pub(super) fn is_derived(&self) -> bool {
        self.codec_type == "data" && matches!(self.get("codec_tag_string"), Some("tmcd" | "text"))
    }

    pub(super) fn flags(&self) -> impl Iterator<Item = &str> {
        self.disposition.iter().filter(|(_, is_set)| **is_set == 1).map(|(flag, _)| &**flag)
    }

    pub(super) fn name(&self) -> String {
        let kind = match &*self.codec_type {
            _ if self.is_cover() => "cover",
            "audio" => "sound",
            "subtitle" => "subtitles",
            other => other,
        };
        let codec = Some(&*self.codec_name).filter(|it| !it.is_empty()).unwrap_or("unknown");
        format!("the {kind} in stream {} ({codec})", self.index)
    }
}

/// The seconds in a time such as `01:02:03.5`.
fn sexagesimal(text: &str) -> Option<f64> {
    text.split(':').try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?))
}

/// Such as `30000/1001`.
pub(super) fn fraction(text: &str) -> Option<[u32; 2]> {
    let (above, below) = text.split_once('/')?;
    Some([above.parse().ok()?, below.parse().ok().filter(|&it| it > 0)?])
}
