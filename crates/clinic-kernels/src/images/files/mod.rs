//! Still pictures in files.

mod container;
mod jpeg;
mod metadata;
mod png;
mod pnm;
mod tags;
mod tiff;

use std::borrow::Cow;

pub use self::container::Container;
use self::metadata::{Extra, ExtraKind, Metadata};
use self::tags::Tags;
use super::{Depth, Error, Format, Picture};

/// A picture, with what its file says about showing it.
#[derive(Clone, Debug)]
pub struct Still {
    pub picture: Picture,
    metadata: Metadata,
}

impl From<Picture> for Still {
    fn from(picture: Picture) -> Self {
        Self { picture, metadata: Metadata::default() }
    }
}

impl Still {
    /// The file's first bytes say what it is.
    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        match Container::from_signature(file).ok_or_else(|| container::refusal(file))? {
            Container::Png => png::decode(file),
            Container::Jpeg => jpeg::decode(file),
            Container::Tiff => tiff::decode(file),
            _ => pnm::decode(file),
        }
    }

    /// In the container that it came from, the picture keeps its orientation tag. For any other it
    /// is turned upright, as not all containers have the tag, and not all programs read it in each.
    pub fn encode(mut self, container: Container) -> Result<Vec<u8>, Error> {
        let format = self.picture.format;
        container.check(format)?;
        if self.metadata.container != Some(container) {
            self.turn_upright();
        }
        self.metadata.restrict(container, format);
        if self.metadata.is_premultiplied && container != Container::Tiff {
            return Err(Error::output("only TIFF can hold premultiplied alpha; write .tiff"));
        }
        match container {
            Container::Png => png::encode(&self).map_err(Error::output),
            Container::Jpeg => jpeg::encode(&self).map_err(Error::output),
            Container::Tiff => tiff::encode(&self).map_err(Error::output),
            _ => Ok(pnm::encode(&self, container)),
        }
    }

    /// Names the metadata that [`Self::encode`] leaves out, once the picture has this format.
    pub fn dropped_metadata(&self, container: Container, format: Format) -> Vec<String> {
        self.metadata.dropped(container, format)
    }

    /// Drops alpha that is opaque everywhere, if `container` has no place for it.
    pub fn fit(&mut self, container: Container) {
        let Picture { format, bytes } = &mut self.picture;
        let colors = format.span(0..format.color_planes()).end;
        let mut opaque = vec![0; format.depth.bytes()];
        format.depth.write(format.depth.white(), &mut opaque);
        if !container.holds_alpha()
            && bytes[colors..].chunks(opaque.len()).all(|alpha| alpha == opaque)
        {
            bytes.truncate(colors);
            (format.has_alpha, self.metadata.is_premultiplied) = (false, false);
        }
    }

    /// Turns both upright, unless they are stored the same way up.
    pub fn align_with(&mut self, other: &mut Self) {
        if self.metadata.orientation != other.metadata.orientation {
            self.turn_upright();
            other.turn_upright();
        }
    }

    fn turn_upright(&mut self) {
        let Some(tag @ 2..=8) = self.metadata.orientation.take() else { return };
        if let Some(mut exif) = self.metadata.exif.as_mut().and_then(Tags::new) {
            exif.set(tags::ORIENTATION, 1);
        }
        // They may speak of axes or places, as densities and XMP do.
        self.metadata.drop_extras(|_| true);
        let stored = &self.picture;
        let Format { width, height, .. } = stored.format;
        let is_transposed = tag >= 5;
        let format = if is_transposed {
            Format { width: height, height: width, ..stored.format }
        } else {
            stored.format
        };
        let planes: Vec<_> = (0..format.planes()).map(|plane| stored.plane(plane)).collect();
        let upright = Picture::from_fn(format, |plane, x, y| {
            let (x, y) = if is_transposed { (y, x) } else { (x, y) };
            let x = if matches!(tag, 2 | 3 | 7 | 8) { width - 1 - x } else { x };
            let y = if matches!(tag, 3 | 4 | 6 | 7) { height - 1 - y } else { y };
            planes[plane](x as isize, y as isize)
        });
        drop(planes);
        self.picture = upright;
    }
}

/// The picture with another peak.
fn rescaled(picture: &Picture, depth: Depth) -> Cow<'_, Picture> {
    if picture.format.depth == depth {
        return Cow::Borrowed(picture);
    }
    let factor = depth.white() / picture.format.depth.white();
    let planes: Vec<_> = (0..picture.format.planes()).map(|plane| picture.plane(plane)).collect();
    let sample = |plane: usize, x, y| planes[plane](x as isize, y as isize) * factor;
    Cow::Owned(Picture::from_fn(Format { depth, ..picture.format }, sample))
}

/// The pixels for a container in which white has all its bits set.
fn full_range_pixels(picture: &Picture) -> Vec<u8> {
    let depth = match picture.format.depth.bytes() {
        1 => Depth::EIGHT,
        2 => Depth::SIXTEEN,
        _ => Depth::Float,
    };
    rescaled(picture, depth).interleaved()
}

/// Turns samples of this depth from the host's byte order to big-endian, or back.
fn swap_big_endian(samples: &mut [u8], depth: Depth) {
    if depth.bytes() == 2 {
        for sample in samples.as_chunks_mut().0 {
            *sample = u16::from_ne_bytes(*sample).to_be_bytes();
        }
    }
}

/// The samples of a row that has several in each byte, the first in the highest bits.
fn unpacked(row: &[u8], bits: u8) -> impl Iterator<Item = u8> {
    let samples = move |&byte: &u8| (0..8 / bits).map(move |at| byte << (at * bits) >> (8 - bits));
    row.iter().flat_map(samples)
}

/// Zeros for a decoder to fill. A damaged header can ask for more than there is.
fn reserve(format: Format) -> Result<Vec<u8>, Error> {
    bytemuck::allocation::try_zeroed_vec(format.checked()?.bytes())
        .map_err(|()| Error::Input(format!("there is not enough memory for {format}")))
}

fn damaged(container: &str, cause: impl ToString) -> Error {
    Error::Input(format!(
        "the {container} file is truncated or damaged: {}",
        cause.to_string().trim()
    ))
}
