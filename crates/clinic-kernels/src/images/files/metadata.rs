//! What a picture's file holds besides the pixels.
//!
//! A decoder accounts for all of it: each piece is either carried to the output or named by
//! [`Metadata::dropped`].

use super::tags::{self, Tags};
use super::{Container, jpeg};
use crate::images::{Color, Format};

#[derive(Clone, Debug, Default)]
pub(super) struct Metadata {
    pub(super) container: Option<Container>,
    /// As Exif and TIFF number it, where 1 is upright.
    pub(super) orientation: Option<u16>,
    pub(super) exif: Option<Vec<u8>>,
    pub(super) icc_profile: Option<Vec<u8>>,
    pub(super) is_premultiplied: bool,
    pub(super) extras: Vec<Extra>,
    /// The names of what no output can be given.
    pub(super) lost: Vec<String>,
}

/// A piece that is copied unread, and so only into the container that it came from.
#[derive(Clone, Debug)]
pub(super) struct Extra {
    pub(super) kind: ExtraKind,
    pub(super) bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ExtraKind {
    PngChunk {
        name: [u8; 4],
        follows_pixels: bool,
        /// Its bytes count in the samples of this format.
        only_for: Option<Format>,
    },
    JpegSegment {
        marker: u8,
    },
    /// Its values are in the host's byte order.
    TiffField {
        tag: u16,
        value_type: u16,
    },
    PnmComment,
}

impl Extra {
    pub(super) fn name(&self) -> String {
        match self.kind {
            ExtraKind::PngChunk { name, .. } => format!("the {} chunk", name.escape_ascii()),
            ExtraKind::JpegSegment { marker } => jpeg::segment_name(marker),
            ExtraKind::TiffField { tag, .. } => tags::name(tag),
            ExtraKind::PnmComment => "a comment".to_owned(),
        }
    }

    fn suits(&self, container: Container, format: Format) -> bool {
        use Container::{Jpeg, Png, Tiff};
        match self.kind {
            ExtraKind::PngChunk { only_for, .. } => {
                container == Png && only_for.is_none_or(|only| only == format)
            }
            ExtraKind::JpegSegment { .. } => container == Jpeg,
            ExtraKind::TiffField { .. } => container == Tiff,
            ExtraKind::PnmComment => container.is_netpbm(),
        }
    }
}

impl Metadata {
    pub(super) fn new(
        container: Container,
        exif: Option<Vec<u8>>,
        icc_profile: Option<Vec<u8>>,
    ) -> Self {
        let orientation = exif.as_ref().and_then(|exif| Tags::new(exif)?.get(tags::ORIENTATION));
        Self { container: Some(container), orientation, exif, icc_profile, ..Self::default() }
    }

    /// `rest` is what follows the picture in its file, such as a second one or a phone's video.
    pub(super) fn note_trailer(&mut self, rest: &[u8]) {
        if !rest.iter().all(|byte| matches!(byte, 0 | 0xff) || byte.is_ascii_whitespace()) {
            self.lost.push(format!("{} bytes after the picture", rest.len()));
        }
    }

    /// Takes out what a picture of this format cannot have in `container`, and names it among the lost.
    pub(super) fn restrict(&mut self, container: Container, format: Format) {
        let holds_exif = |exif: &[u8]| match container {
            Container::Jpeg => exif.len() <= jpeg::LONGEST_EXIF,
            _ => container == Container::Png,
        };
        if self.exif.take_if(|exif| !holds_exif(exif)).is_some() {
            self.lost.push("Exif".to_owned());
        }
        // The edges of an RGB picture are gray, and a profile is for one or the other.
        let space = if format.color == Color::Rgb { b"RGB " } else { b"GRAY" };
        let is_unfit = |it: &mut Vec<u8>| container.is_netpbm() || it.get(16..20) != Some(space);
        if self.icc_profile.take_if(is_unfit).is_some() {
            self.lost.push("the ICC profile".to_owned());
        }
        self.drop_extras(|extra| !extra.suits(container, format));
    }

    pub(super) fn drop_extras(&mut self, is_dropped: impl Fn(&Extra) -> bool) {
        self.lost.extend(self.extras.extract_if(.., |it| is_dropped(it)).map(|it| it.name()));
    }

    /// Each name once, in the order of the alphabet.
    pub(super) fn dropped(&self, container: Container, format: Format) -> Vec<String> {
        let mut kept = self.clone();
        kept.restrict(container, format);
        kept.lost.sort();
        kept.lost.dedup();
        kept.lost
    }
}
