//! Still pictures in files.

mod animation;
mod bmp;
mod container;
mod exr;
mod fact;
mod gif;
mod ifd;
mod jpeg;
mod metadata;
mod palette;
mod png;
mod pnm;
mod profile;
mod stack;
mod tiff;
mod webp;

use std::borrow::Cow;

pub use self::container::Container;
use self::metadata::{Extra, ExtraKind, Metadata};
pub use self::stack::Stack;
use super::{Color, Depth, Error, Format, Picture};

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
    /// The file's first bytes say what it is. One with several pictures is for [`Stack::decode`].
    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        match <[Self; 1]>::try_from(Stack::decode(file)?.pages) {
            Ok([still]) => Ok(still),
            Err(pages) => {
                Err(Error::Input(format!("it has several pages or frames ({})", pages.len())))
            }
        }
    }

    /// In the container that it came from, the picture keeps its orientation tag. For any other it
    /// is turned upright, as not all containers have the tag, and not all programs read it in each.
    pub fn encode(self, container: Container) -> Result<Vec<u8>, Error> {
        Stack { pages: vec![self] }.encode(container)
    }

    /// From 1 to 100. Without it a JPEG is written at 95, or at the input's quality if that is higher.
    pub fn set_jpeg_quality(&mut self, quality: u8) {
        self.metadata.jpeg_quality = Some(quality.clamp(1, 100));
    }

    /// Names the metadata that [`Self::encode`] leaves out, once the picture has this format. Each
    /// name comes once, in the order of the alphabet.
    pub fn dropped_metadata(&self, container: Container, format: Format) -> Vec<String> {
        let mut turned = self.metadata.clone();
        if !turned.is_meant_for(container) && matches!(turned.orientation, Some(2..=8)) {
            turned.turn(turned.orientation >= Some(5));
        }
        turned.restrict(container, format);
        turned.lost.sort();
        turned.lost.dedup();
        turned.lost
    }

    /// Names the channels and pictures of the file that no filter sees, and that `container` gets as they are.
    pub fn unfiltered(&self, container: Container) -> &[String] {
        if self.metadata.is_meant_for(container) { &self.metadata.unfiltered } else { &[] }
    }

    /// The number that the file has where the picture has 1. It differs from 1 for a TIFF's integers
    /// that are filtered as floats.
    pub fn unit(&self) -> f64 {
        let depth = self.picture.format.depth;
        self.metadata.storage.as_ref().map_or(1.0, |storage| storage.unit(depth))
    }

    /// Lets the denoiser filter the pixels of an RGB map that have the no-data value in only some
    /// bands. Those samples keep that value when the picture is encoded.
    pub fn fill_partial_gaps(&mut self) {
        if let Some(storage) = &self.metadata.storage {
            storage.fill_partial_gaps(&mut self.picture);
        }
    }

    /// Drops what has no place in `container`: alpha that is opaque everywhere, and a TIFF's further band.
    pub fn fit(&mut self, container: Container) {
        let storage = self.metadata.storage.as_ref().filter(|_| container != Container::Tiff);
        let has_extra_band = storage.is_some_and(|storage| storage.has_extra_band);
        if let Some(integers) = storage.and_then(|storage| storage.without_gaps(&self.picture)) {
            self.picture = integers;
        }
        // Elsewhere it would pass for alpha.
        if has_extra_band && self.picture.format.has_alpha {
            self.metadata.lost.push(tiff::EXTRA_BAND.to_owned());
            self.drop_alpha();
        }
        if !self.holds_alpha(container) && self.is_opaque() {
            self.drop_alpha();
        }
    }

    fn check(&self, container: Container, format: Format) -> Result<(), Error> {
        let storage = self.metadata.storage.as_ref().filter(|_| container != Container::Tiff);
        if let Some(kind) = storage.and_then(tiff::Storage::unique_kind) {
            return Err(Error::Output(format!("only TIFF can hold {kind}; write .tiff")));
        }
        container.check(format)?;
        match (format.has_alpha && !self.holds_alpha(container), self.metadata.is_premultiplied) {
            (false, _) => Ok(()),
            (true, true) => {
                Err(Error::output("only TIFF and EXR can hold premultiplied alpha; write .tiff"))
            }
            (true, false) => {
                Err(Error::output("EXR can hold only premultiplied alpha; write .tiff"))
            }
        }
    }

    /// Whether `container` holds alpha of this picture's kind.
    fn holds_alpha(&self, container: Container) -> bool {
        container == Container::Tiff
            || container.holds_alpha()
                && self.metadata.is_premultiplied == (container == Container::Exr)
    }

    fn is_opaque(&self) -> bool {
        let Picture { format, bytes } = &self.picture;
        let mut opaque = vec![0; format.depth.bytes()];
        format.depth.write(format.depth.white(), &mut opaque);
        let alpha = &bytes[format.span(format.color_planes()..format.planes())];
        alpha.chunks(opaque.len()).all(|alpha| alpha == opaque)
    }

    fn drop_alpha(&mut self) {
        (self.picture.format.has_alpha, self.metadata.is_premultiplied) = (false, false);
        self.picture.bytes.truncate(self.picture.format.bytes());
    }

    /// Of a gray picture.
    fn in_rgb(&self) -> Self {
        let Picture { format, bytes } = &self.picture;
        let (gray, format) = (&bytes[format.span(0..1)], Format { color: Color::Rgb, ..*format });
        let picture = Picture { format, bytes: [gray, gray, bytes].concat() };
        Self { picture, metadata: self.metadata.clone() }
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
        let is_transposed = tag >= 5;
        self.metadata.turn(is_transposed);
        let stored = &self.picture;
        let Format { width, height, .. } = stored.format;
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

/// The picture for a container in which white has all its bits set.
fn full_range(picture: &Picture) -> Cow<'_, Picture> {
    let depth = match picture.format.depth.bytes() {
        1 => Depth::EIGHT,
        2 => Depth::SIXTEEN,
        _ => Depth::Float,
    };
    rescaled(picture, depth)
}

fn full_range_pixels(picture: &Picture) -> Vec<u8> {
    full_range(picture).interleaved()
}

/// Turns samples of this depth from the host's byte order to big-endian, or back.
fn swap_big_endian(samples: &mut [u8], depth: Depth) {
    if depth.bytes() == 2 {
        for sample in samples.as_chunks_mut().0 {
            *sample = u16::from_ne_bytes(*sample).to_be_bytes();
        }
    }
}

/// The samples of a row in which they have up to 16 bits, the first in the highest bits of its byte.
fn unpacked(row: &[u8], bits: usize) -> impl Iterator<Item = u16> {
    (0..8 * row.len() / bits).map(move |index| {
        let (start, byte) = (index * bits, |at: usize| row.get(at).copied().unwrap_or(0));
        let word = u32::from_be_bytes([0, 1, 2, 3].map(|next| byte(start / 8 + next)));
        (word << (start % 8) >> (32 - bits)) as u16
    })
}

/// Zeros for a decoder to fill.
fn reserve(format: Format) -> Result<Vec<u8>, Error> {
    zeros(format.checked()?.bytes())
}

/// A damaged header can ask for more than there is.
fn zeros(count: usize) -> Result<Vec<u8>, Error> {
    bytemuck::allocation::try_zeroed_vec(count)
        .map_err(|()| Error::Input(format!("there is not enough memory for its {count} bytes")))
}

fn damaged(container: &str, cause: impl ToString) -> Error {
    Error::Input(format!(
        "the {container} file is truncated or damaged: {}",
        cause.to_string().trim()
    ))
}
