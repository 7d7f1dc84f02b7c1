//! The containers that video is written in.

use std::path::Path;

/// By ffmpeg's name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Muxer(pub(super) &'static str);

impl Muxer {
    pub(super) const MATROSKA: Self = Self("matroska");

    /// By the extension.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Some(Self(match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "mkv" => "matroska",
            "webm" => "webm",
            "mp4" | "m4v" => "mp4",
            "mov" => "mov",
            "avi" => "avi",
            "ts" | "mts" | "m2ts" => "mpegts",
            "mpg" | "mpeg" | "vob" => "vob",
            "flv" => "flv",
            "nut" => "nut",
            _ => return None,
        }))
    }

    pub(super) fn is_quicktime(self) -> bool {
        matches!(self.0, "mp4" | "mov")
    }

    pub(super) fn is_matroska(self) -> bool {
        matches!(self.0, "matroska" | "webm")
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
