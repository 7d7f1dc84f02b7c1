//! What ffprobe says of a file.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::process::Stdio;

use serde::Deserialize;
use serde_json::Value;

use super::pixels::Descriptor;
use super::process::{command, run};

pub(super) const CREATION_TIME: &str = "creation_time";

pub(super) type Tags = BTreeMap<String, String>;
pub(super) type Entries = BTreeMap<String, Value>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Probe {
    pub(super) format: Container,
    pub(super) streams: Vec<Stream>,
    pub(super) chapters: Vec<Chapter>,
    /// The first few of the stream that is filtered.
    pub(super) frames: Vec<Frame>,
    pub(super) pixel_formats: Vec<Descriptor>,
    pub(super) library_versions: Vec<Library>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Container {
    pub(super) format_name: String,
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
    pub(super) tags: Tags,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Frame {
    pub(super) interlaced_frame: u8,
    pub(super) top_field_first: u8,
    pub(super) side_data_list: Vec<Entries>,
}

#[derive(Deserialize)]
pub(super) struct Library {
    pub(super) name: String,
    pub(super) major: u32,
    pub(super) minor: u32,
}

impl Probe {
    /// `input` gives ffprobe its standard input, to which `url` may lead.
    pub(super) fn of(url: &OsStr, input: impl Fn() -> Stdio) -> Result<Self, String> {
        let ask = |options: &str| {
            let mut ffprobe = command("ffprobe", "error");
            ffprobe.args(["-of", "json", "-protocol_whitelist", "file"]).args(options.split(' '));
            let answer = run(ffprobe.arg("-i").arg(url).stdin(input()))?;
            serde_json::from_str::<Self>(&String::from_utf8_lossy(&answer))
                .map_err(|error| format!("ffprobe's answer is not understood: {error}"))
        };
        let mut probe = ask(
            "-show_format -show_streams -show_chapters -show_pixel_formats -show_library_versions",
        )?;
        probe.drop_repeats();
        if let Some(Stream { index, .. }) = probe.video() {
            probe.frames =
                ask(&format!("-show_frames -select_streams {index} -read_intervals %+#12"))?.frames;
        }
        Ok(probe)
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

    /// That of the stream that is filtered, and of its first frames.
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

impl Stream {
    /// A property, unless it is unknown.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        let value = self.properties.get(key)?.as_str()?;
        (!["unknown", "unspecified", "reserved", "N/A", "0:1", "0/0"].contains(&value))
            .then_some(value)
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

/// Such as `30000/1001`.
pub(super) fn fraction(text: &str) -> Option<[u32; 2]> {
    let (above, below) = text.split_once('/')?;
    Some([above.parse().ok()?, below.parse().ok().filter(|&it| it > 0)?])
}
