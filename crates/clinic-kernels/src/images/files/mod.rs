//! Still pictures in files.

mod png_and_jpeg;
mod pnm;
mod tiff;

use std::borrow::Cow;

use image::ImageFormat;
use image::metadata::Orientation;

use super::{Color, Depth, Error, Format, Picture};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Png,
    Jpeg,
    Tiff,
    Pgm,
    Ppm,
    Pam,
    /// The first of those three that holds the picture.
    Pnm,
}

impl Container {
    pub fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension.to_ascii_lowercase().as_str() {
            "png" => Self::Png,
            "jpg" | "jpeg" | "jpe" | "jfif" => Self::Jpeg,
            "tif" | "tiff" => Self::Tiff,
            "pgm" => Self::Pgm,
            "ppm" => Self::Ppm,
            "pam" => Self::Pam,
            "pnm" => Self::Pnm,
            _ => return None,
        })
    }

    fn holds_alpha(self) -> bool {
        !matches!(self, Self::Jpeg | Self::Pgm | Self::Ppm)
    }

    /// Refuses a format of which something would be lost.
    pub fn check(self, format: Format) -> Result<(), Error> {
        let (lost, advice) = match self {
            _ if matches!(format.color, Color::Yuv(_)) => ("YUV", ".y4m"),
            Self::Tiff => return Ok(()),
            _ if format.depth == Depth::Float => ("float samples", ".tiff"),
            Self::Jpeg if format.depth.bytes() > 1 => ("more than 8 bits", ".png or .tiff"),
            _ if format.has_alpha && !self.holds_alpha() => ("alpha", ".png, .tiff or .pam"),
            Self::Jpeg if format.width.max(format.height) > 65535 => {
                ("a side over 65535", ".png or .tiff")
            }
            Self::Pgm if format.color == Color::Rgb => ("colour", ".ppm"),
            _ => return Ok(()),
        };
        let name = format!("{self:?}").to_uppercase();
        Err(Error::Output(format!(
            "the picture is {format}, and {name} cannot hold {lost}; write {advice}"
        )))
    }
}

/// A picture, with what its file says about showing it.
#[derive(Clone, Debug)]
pub struct Still {
    pub picture: Picture,
    metadata: Metadata,
}

#[derive(Clone, Debug, Default)]
struct Metadata {
    container: Option<Container>,
    orientation: Option<Orientation>,
    exif: Option<Vec<u8>>,
    icc_profile: Option<Vec<u8>>,
    is_premultiplied: bool,
}

impl From<Picture> for Still {
    fn from(picture: Picture) -> Self {
        Self { picture, metadata: Metadata::default() }
    }
}

impl Still {
    /// The file's first bytes say what it is.
    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        let fault = match image::guess_format(file) {
            Ok(ImageFormat::Png) => return png_and_jpeg::decode_png(file),
            Ok(ImageFormat::Jpeg) => return png_and_jpeg::decode_jpeg(file),
            Ok(ImageFormat::Pnm) => return pnm::decode(file).map(Self::from),
            // The crate does not know BigTIFF's signature.
            _ if file.starts_with(b"II") || file.starts_with(b"MM") => return tiff::decode(file),
            Ok(other) => format!(
                "it is {}, which is not supported; convert it to PNG or TIFF",
                format!("{other:?}").to_uppercase()
            ),
            Err(_) if file.is_empty() => "it is empty".to_owned(),
            Err(_) => "it is not a PNG, JPEG, PNM or TIFF picture".to_owned(),
        };
        Err(Error::Input(fault))
    }

    /// In the container that it came from, the picture keeps its orientation tag. For any other it
    /// is turned upright, as not all containers have the tag, and not all programs read it in each.
    pub fn encode(mut self, container: Container) -> Result<Vec<u8>, Error> {
        let format = self.picture.format;
        container.check(format)?;
        if self.metadata.container != Some(container) {
            self.turn_upright();
        }
        // The edges of an RGB picture are gray, and a profile is for one or the other.
        let space = if format.color == Color::Rgb { b"RGB " } else { b"GRAY" };
        self.metadata.icc_profile.take_if(|profile| profile.get(16..20) != Some(space));
        if self.metadata.is_premultiplied && container != Container::Tiff {
            return Err(Error::output("only TIFF can hold premultiplied alpha; write .tiff"));
        }
        match container {
            Container::Png => png_and_jpeg::encode_png(&self),
            Container::Jpeg => png_and_jpeg::encode_jpeg(&self),
            Container::Tiff => tiff::encode(&self).map_err(Error::output),
            _ => Ok(pnm::encode(&self.picture, container)),
        }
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
        let Some(tag @ 2..) = self.metadata.orientation.take().map(Orientation::to_exif) else {
            return;
        };
        if let Some(exif) = &mut self.metadata.exif {
            _ = Orientation::remove_from_exif_chunk(exif);
        }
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
