//! The containers that video is written in.

use std::path::Path;

/// A container, by ffmpeg's name for its muxer. `m2ts` is a mode of `mpegts`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Muxer(pub(super) &'static str);

impl Muxer {
    pub(super) const MATROSKA: Self = Self("matroska");
    pub(super) const AVI: Self = Self("avi");
    pub(super) const PROGRAM_STREAM: Self = Self("vob");
    pub(super) const M2TS: Self = Self("m2ts");

    /// By the extension.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Some(Self(match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "mkv" => "matroska",
            "webm" => "webm",
            "mp4" | "m4v" => "mp4",
            "mov" => "mov",
            "avi" => "avi",
            "ts" => "mpegts",
            "mts" | "m2ts" => "m2ts",
            "mpg" | "mpeg" | "vob" => "vob",
            "flv" => "flv",
            "nut" => "nut",
            _ => return None,
        }))
    }

    /// The first name of the demuxer that reads it. Containers of one kind share that.
    pub(super) fn demuxer(self) -> &'static str {
        match self.0 {
            "mp4" => "mov",
            "webm" => "matroska",
            "m2ts" => "mpegts",
            "vob" => "mpeg",
            name => name,
        }
    }

    /// The arguments that choose it, and keep it from moving all times on.
    pub(super) fn arguments(self) -> Vec<&'static str> {
        match self.0 {
            "mpegts" => vec!["-f", "mpegts", "-mpegts_copyts", "1"],
            "m2ts" => [Self("mpegts").arguments(), vec!["-mpegts_m2ts_mode", "1"]].concat(),
            "vob" => vec!["-f", "vob", "-muxpreload", "0"],
            "avi" => vec!["-f", "avi", "-avoid_negative_ts", "disabled"],
            name => vec!["-f", name],
        }
    }

    /// Whether readers find some or all frames' times from the frame rate.
    pub(super) fn counts_frames(self) -> bool {
        self == Self::AVI || self == Self::PROGRAM_STREAM
    }

    pub(super) fn is_quicktime(self) -> bool {
        self.demuxer() == "mov"
    }

    pub(super) fn is_matroska(self) -> bool {
        self.demuxer() == "matroska"
    }

    /// MPEG's streams take any codec, as unreadable data.
    pub(super) fn holds_ffv1(self) -> bool {
        matches!(self.0, "matroska" | "mov" | "avi" | "nut")
    }

    /// Its own codec for subtitles of text.
    pub(super) fn subtitles(self) -> Option<&'static str> {
        match self.0 {
            "matroska" => Some("ass"),
            "webm" => Some("webvtt"),
            _ => self.is_quicktime().then_some("mov_text"),
        }
    }
}
