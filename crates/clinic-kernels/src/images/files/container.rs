//! The formats of pictures' files, and what each can hold.

use std::fmt;

use crate::images::{Color, Depth, Error, Format};

/// The format of a picture's file.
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
    Pfm,
    Webp,
    Bmp,
    /// It can be read, and not written.
    Gif,
    Exr,
}

impl Container {
    /// In either case, without the dot.
    pub fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension.to_ascii_lowercase().as_str() {
            "png" => Self::Png,
            "jpg" | "jpeg" | "jpe" | "jfif" => Self::Jpeg,
            "tif" | "tiff" => Self::Tiff,
            "pgm" => Self::Pgm,
            "ppm" => Self::Ppm,
            "pam" => Self::Pam,
            "pnm" => Self::Pnm,
            "pfm" => Self::Pfm,
            "webp" => Self::Webp,
            "bmp" | "dib" => Self::Bmp,
            "gif" => Self::Gif,
            "exr" => Self::Exr,
            _ => return None,
        })
    }

    /// By a file's first bytes. All of Netpbm's formats are [`Self::Pnm`].
    pub fn from_signature(file: &[u8]) -> Option<Self> {
        Some(match file {
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [b'P', b'1'..=b'7', ..] => Self::Pnm,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            [b'P', b'F' | b'f', blank, ..] if blank.is_ascii_whitespace() => Self::Pfm,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::Webp,
            [b'B', b'M', ..] => Self::Bmp,
            [b'G', b'I', b'F', b'8', ..] => Self::Gif,
            [0x76, 0x2f, 0x31, 0x01, ..] => Self::Exr,
            _ => return None,
        })
    }

    pub(super) fn holds_profile(self) -> bool {
        matches!(self, Self::Png | Self::Jpeg | Self::Tiff | Self::Webp)
    }

    pub(super) fn holds_alpha(self) -> bool {
        !matches!(self, Self::Jpeg | Self::Pgm | Self::Ppm | Self::Pfm)
    }

    /// Netpbm's formats for integers count as one, since they share a signature and metadata.
    pub fn is_like(self, other: Self) -> bool {
        self == other || self.is_netpbm() && other.is_netpbm()
    }

    pub(super) fn is_netpbm(self) -> bool {
        matches!(self, Self::Pgm | Self::Ppm | Self::Pam | Self::Pnm)
    }

    /// Refuses a format of which something would be lost.
    pub fn check(self, format: Format) -> Result<(), Error> {
        let (lost, advice) = match self {
            _ if matches!(format.color, Color::Yuv(_)) => ("YUV", ".y4m"),
            Self::Tiff => return Ok(()),
            Self::Gif => ("the colours that a filter makes", ".png"),
            Self::Exr | Self::Pfm if format.depth != Depth::Float => ("integers", ".png or .tiff"),
            Self::Pfm if format.has_alpha => ("alpha", ".tiff"),
            Self::Exr | Self::Pfm => return Ok(()),
            _ if format.depth == Depth::Float => ("float samples", ".tiff, .exr or .pfm"),
            Self::Jpeg | Self::Webp | Self::Bmp if format.depth.bytes() > 1 => {
                ("more than 8 bits", ".png or .tiff")
            }
            _ if format.has_alpha && !self.holds_alpha() => ("alpha", ".png, .tiff or .pam"),
            Self::Jpeg if format.width.max(format.height) > 65535 => {
                ("a side over 65535", ".png or .tiff")
            }
            Self::Webp if format.width.max(format.height) > 16384 => {
                ("a side over 16384", ".png or .tiff")
            }
            Self::Pgm if format.color == Color::Rgb => ("colour", ".ppm"),
            _ => return Ok(()),
        };
        Err(Error::Output(format!(
            "the picture is {format}, and {self} cannot hold {lost}; write {advice}"
        )))
    }
}

impl fmt::Display for Container {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// Why a file that has no container's signature is not read.
pub(super) fn refusal(file: &[u8]) -> Error {
    let has = |at: usize, text: &str| file.get(at..at + text.len()) == Some(text.as_bytes());
    let name = match () {
        _ if file.is_empty() => return Error::input("it is empty"),
        _ if has(4, "JXL ") || file.starts_with(b"\xff\x0a") => "JPEG XL",
        _ if has(4, "jP  ") => "JPEG 2000",
        _ if has(0, "8BPS") => "PSD",
        _ if has(4, "ftyphei") || has(4, "ftypmif1") => "HEIF",
        _ if has(4, "ftypavif") => "AVIF",
        _ => {
            return Error::input(
                "it is not a PNG, JPEG, TIFF, WebP, BMP, GIF, EXR, PNM or PFM picture",
            );
        }
    };
    Error::Input(format!("it is {name}, which is not supported; convert it to PNG or TIFF"))
}
