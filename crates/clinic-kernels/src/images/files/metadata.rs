//! What a picture's file holds besides the pixels.
//!
//! A decoder accounts for all of it: each piece is either carried to the output or named by
//! [`Metadata::restrict`]. Within one container a piece is copied unread. For another it becomes
//! Exif or a [`Fact`].

use std::mem::take;
use std::sync::Arc;

use super::fact::{Density, Fact};
use super::ifd::{Directory, tag};
use super::{Container, bmp, exr, jpeg, png, profile, tiff};
use crate::images::{Color, Depth, Format};

#[derive(Clone, Debug, Default)]
pub(super) struct Metadata {
    /// The container for which `extras`, `tags` and `layers` are meant.
    pub(super) container: Option<Container>,
    /// As Exif and TIFF number it, where 1 is upright.
    pub(super) orientation: Option<u16>,
    pub(super) exif: Option<Vec<u8>>,
    pub(super) icc_profile: Option<Vec<u8>>,
    pub(super) is_premultiplied: bool,
    pub(super) jpeg_quality: Option<u8>,
    pub(super) facts: Vec<Fact>,
    pub(super) extras: Vec<Extra>,
    /// A TIFF's tags, without those that say where its pixels are.
    pub(super) tags: Directory,
    pub(super) storage: Option<tiff::Storage>,
    pub(super) layers: Option<Arc<exr::Layers>>,
    /// The names of what no output can be given.
    pub(super) lost: Vec<String>,
    /// The names of pictures and channels that are carried, but are no part of the picture.
    pub(super) unfiltered: Vec<String>,
}

/// A piece that is copied unread into the container that it came from.
#[derive(Clone, Debug)]
pub(super) struct Extra {
    pub(super) kind: ExtraKind,
    pub(super) bytes: Vec<u8>,
    /// It is true only of a picture of this format.
    pub(super) only_for: Option<Format>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ExtraKind {
    PngChunk {
        name: [u8; 4],
        follows_pixels: bool,
    },
    JpegSegment {
        marker: u8,
    },
    /// The segment that says where further pictures lie, and how far it is from the trailer.
    JpegIndex {
        distance: usize,
    },
    JpegTrailer,
    PnmComment,
    PfmScale,
}

impl Extra {
    pub(super) fn new(kind: ExtraKind, bytes: &[u8]) -> Self {
        Self { kind, bytes: bytes.to_vec(), only_for: None }
    }

    pub(super) fn name(&self) -> String {
        match self.kind {
            ExtraKind::PngChunk { name, .. } => format!("the {} chunk", name.escape_ascii()),
            ExtraKind::JpegSegment { marker } => jpeg::segment_name(marker, &self.bytes),
            ExtraKind::JpegIndex { .. } => "the index of further pictures (MPF)".to_owned(),
            ExtraKind::JpegTrailer => format!("{} bytes after the picture", self.bytes.len()),
            ExtraKind::PnmComment => "a comment".to_owned(),
            ExtraKind::PfmScale => "the scale".to_owned(),
        }
    }
}

impl Metadata {
    pub(super) fn new(
        container: Container,
        exif: Option<Vec<u8>>,
        icc_profile: Option<Vec<u8>>,
    ) -> Self {
        let orientation = exif.as_deref().and_then(Directory::of).and_then(|it| orientation(&it));
        Self { container: Some(container), orientation, exif, icc_profile, ..Self::default() }
    }

    /// `rest` is what follows the picture in its file, such as a second one.
    pub(super) fn note_trailer(&mut self, rest: &[u8]) {
        if !rest.iter().all(|byte| matches!(byte, 0 | 0xff) || byte.is_ascii_whitespace()) {
            self.lost.push(format!("{} bytes after the picture", rest.len()));
        }
    }

    pub(super) fn is_meant_for(&self, container: Container) -> bool {
        self.container.is_some_and(|own| own.is_like(container))
    }

    /// Turns what belongs to one container into Exif and facts, and names the rest among the lost.
    pub(super) fn generalise(&mut self) {
        for extra in take(&mut self.extras) {
            let is_understood = match extra.kind {
                ExtraKind::PngChunk { name, .. } => png::interpret(name, &extra.bytes, self),
                ExtraKind::JpegSegment { marker } => jpeg::interpret(marker, &extra.bytes, self),
                ExtraKind::PnmComment => {
                    self.facts
                        .push(Fact::text(super::fact::COMMENT, extra.bytes[1..].trim_ascii()));
                    Some(())
                }
                _ => None,
            };
            self.lost.extend(is_understood.is_none().then(|| extra.name()));
        }
        tiff::export(take(&mut self.tags), self);
        // A TIFF that is turned keeps its kind of samples.
        self.storage.iter_mut().for_each(tiff::Storage::forget_places);
        if let Some(layers) = self.layers.take() {
            layers.export(self);
        }
        self.container = None;
    }

    /// For a picture that has been turned upright.
    pub(super) fn turn(&mut self, is_transposed: bool) {
        self.generalise();
        self.exif.iter_mut().for_each(|exif| _ = turn_exif(exif, is_transposed));
        for fact in &mut self.facts {
            match fact {
                Fact::Density(Density(counts, _)) if is_transposed => counts.reverse(),
                Fact::Xmp(packet) => turn_xmp(packet),
                _ => {}
            }
        }
    }

    /// Takes out what a picture of this format cannot have in `container`, and names it among the lost.
    pub(super) fn restrict(&mut self, container: Container, format: Format) {
        if !self.is_meant_for(container) {
            self.generalise();
            self.adopt_exif_density(container);
        }
        let is_untrue = |extra: &mut Extra| extra.only_for.is_some_and(|only| only != format);
        self.lost.extend(self.extras.extract_if(.., is_untrue).map(|extra| extra.name()));
        self.restrict_colors(container, format);
        if container == Container::Tiff {
            return tiff::import(self, format);
        }
        let holds_exif = |exif: &[u8]| match container {
            Container::Jpeg => exif.len() <= jpeg::LONGEST_EXIF,
            _ => matches!(container, Container::Png | Container::Webp),
        };
        if let Some(exif) = self.exif.take_if(|exif| !holds_exif(exif)) {
            let has_position =
                Directory::of(&exif).is_some_and(|it| it.children.contains_key(&tag::GPS));
            self.lost.extend(
                [tag::EXIF].into_iter().chain(has_position.then_some(tag::GPS)).map(tag::name),
            );
        }
        let is_unheld = |fact: &mut Fact| !holds(container, fact);
        self.lost.extend(self.facts.extract_if(.., is_unheld).map(|fact| fact.name()));
    }

    /// Few programs look for a PNG's resolution in its Exif.
    fn adopt_exif_density(&mut self, container: Container) {
        if !self.facts.iter().any(|fact| matches!(fact, Fact::Density(_))) {
            let tags = self.exif.as_deref().and_then(Directory::of);
            let density = tags.as_ref().and_then(Density::from_tags).map(Fact::Density);
            self.facts.extend(density.filter(|fact| holds(container, fact)));
        }
    }

    fn restrict_colors(&mut self, container: Container, format: Format) {
        // The edges of an RGB picture are gray, and a profile is for one or the other.
        let color = if container == Container::Webp { Color::Rgb } else { format.color };
        let space = if color == Color::Rgb { b"RGB " } else { b"GRAY" };
        let is_unfit =
            |it: &mut Vec<u8>| !container.holds_profile() || it.get(16..20) != Some(space);
        if self.icc_profile.take_if(is_unfit).is_some() {
            self.lost.push("the ICC profile".to_owned());
        }
        if container.holds_profile() && container != Container::Png && format.depth != Depth::Float
        {
            self.icc_profile =
                self.icc_profile.take().or_else(|| profile::from_facts(&self.facts, color));
            let has_tag = |fact: &Fact| {
                container == Container::Tiff && matches!(fact, Fact::Chromaticities(_))
            };
            self.facts.retain(|fact| {
                self.icc_profile.is_none() || !profile::is_covered(fact) || has_tag(fact)
            });
        }
    }
}

fn holds(container: Container, fact: &Fact) -> bool {
    match container {
        Container::Png => png::chunk(fact).is_some(),
        Container::Jpeg => jpeg::segment(fact).is_some(),
        Container::Webp => matches!(fact, Fact::Xmp(_)),
        Container::Bmp => bmp::density(fact).is_some(),
        Container::Exr => matches!(fact, Fact::Chromaticities(_)),
        _ => container.is_netpbm() && matches!(fact, Fact::Text { .. }),
    }
}

pub(super) fn orientation(tags: &Directory) -> Option<u16> {
    tags.number(tag::ORIENTATION)?.try_into().ok()
}

/// In place, so that its offsets stay true.
fn turn_exif(exif: &mut [u8], is_transposed: bool) -> Option<()> {
    let tags = Directory::of(exif)?;
    let place = |tags: &Directory, tag| {
        tags.fields.get(&tag).map(|it| it.offset..it.offset + it.bytes.len())
    };
    if let Some(place) = place(&tags, tag::ORIENTATION).filter(|it| it.len() <= 8) {
        tags.layout.put(1, &mut exif[place]);
    }
    let pairs = [
        (Some(&tags), [tag::X_RESOLUTION, tag::Y_RESOLUTION]),
        (tags.children.get(&tag::EXIF), [tag::EXIF_WIDTH, tag::EXIF_HEIGHT]),
    ];
    for (tags, pair) in pairs.into_iter().filter(|_| is_transposed) {
        if let [Some(x), Some(y)] = pair.map(|tag| place(tags?, tag))
            && let Ok([x, y]) = exif.get_disjoint_mut([x, y])
            && x.len() == y.len()
        {
            x.swap_with_slice(y);
        }
    }
    Some(())
}

/// The orientation is an attribute or an element, with one digit.
fn turn_xmp(packet: &mut [u8]) {
    const NAME: &[u8] = b"tiff:Orientation";
    let Some(start) = packet.windows(NAME.len()).position(|it| it == NAME) else { return };
    let mut value = packet[start + NAME.len()..].iter_mut();
    if let Some(digit @ b'2'..=b'8') = value.find(|byte| !b"=>'\" \t\r\n".contains(byte)) {
        *digit = b'1';
    }
}
