//! ffmpeg's pixel formats, and for each a planar one that holds the same samples.

use clinic_kernels::images::{Color, Depth, Error, Format, Picture};
use serde::Deserialize;

use super::probe::{Probe, Stream};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Descriptor {
    name: String,
    log2_chroma_w: u8,
    log2_chroma_h: u8,
    flags: Flags,
    components: Vec<Component>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Flags {
    palette: u8,
    rgb: u8,
    alpha: u8,
}

#[derive(Deserialize)]
struct Component {
    bit_depth: u8,
}

/// The planar format in which frames are filtered.
pub(super) struct Planar {
    pub(super) name: String,
    /// Its code in a container.
    pub(super) fourcc: [u8; 4],
    pub(super) format: Format,
}

impl Planar {
    /// `None` for floats, a camera's mosaic, and what else ffmpeg cannot make planar without loss.
    pub(super) fn of(probe: &Probe) -> Option<Self> {
        let (video @ &Stream { width, height, .. }, all) = (probe.video()?, &probe.pixel_formats);
        let pixels = all.iter().find(|pixels| video.get("pix_fmt") == Some(&pixels.name))?;
        let bits = pixels.components.iter().map(|it| it.bit_depth).max()?.max(8);
        if bits > 16 || ["f16", "bayer", "xyz"].iter().any(|kind| pixels.name.contains(kind)) {
            return None;
        }
        let (has_alpha, shifts) =
            (pixels.flags.alpha == 1, [pixels.log2_chroma_w, pixels.log2_chroma_h]);
        let (alpha, planes) = if has_alpha { ("a", b'4') } else { ("", b'3') };
        let (color, stem, fourcc) = if pixels.flags.rgb == 1 || pixels.flags.palette == 1 {
            (Color::Rgb, format!("gbr{alpha}p"), [b'G', planes, 0, bits])
        } else if pixels.components.len() < 3 {
            (
                Color::Gray,
                format!("gray{alpha}"),
                if bits == 8 { *b"Y800" } else { [b'Y', b'1', 0, bits] },
            )
        } else {
            let (ratio, plain, code) = match shifts {
                [0, 0] => ("444", b"444P", 0),
                [1, 0] => ("422", b"Y42B", 10),
                [1, 1] => ("420", b"I420", 11),
                [2, 0] if bits == 8 => ("411", b"Y41B", 0),
                [0, 1] if bits == 8 => ("440", b"440P", 0),
                [2, 2] if bits == 8 => ("410", b"YUV9", 0),
                _ => return None,
            };
            let fourcc = if bits == 8 && !has_alpha { *plain } else { [b'Y', planes, code, bits] };
            let range = if pixels.name.starts_with("yuvj") { "j" } else { alpha };
            (Color::Yuv(shifts.map(|shift| 1 << shift)), format!("yuv{range}{ratio}p"), fourcc)
        };
        let name = if bits == 8 { stem } else { format!("{stem}{bits}le") };
        let format = Format {
            width,
            height,
            color,
            has_alpha,
            depth: Depth::Integer(u16::MAX >> (16 - bits)),
        };
        all.iter().any(|known| known.name == name).then_some(Self { name, fourcc, format })
    }

    /// ffmpeg has green first, and red last.
    pub(super) fn picture(&self, mut bytes: Vec<u8>) -> Result<Picture, Error> {
        if self.format.color == Color::Rgb {
            let plane = bytes.len() / self.format.planes();
            bytes[..3 * plane].rotate_right(plane);
        }
        Picture::new(self.format, bytes)
    }

    /// The bytes of a result, in ffmpeg's order. The gray edges of RGB fill all three colours.
    pub(super) fn parts<'a>(&self, result: &'a Picture) -> Vec<&'a [u8]> {
        let order: &[usize] = match (self.format.color, result.format().color) {
            (Color::Rgb, Color::Rgb) => &[1, 2, 0, 3],
            (Color::Rgb, _) => &[0, 0, 0, 1],
            _ => return vec![result.bytes()],
        };
        let planes =
            Vec::from_iter(result.bytes().chunks(self.format.bytes() / self.format.planes()));
        order.iter().filter_map(|&plane| planes.get(plane).copied()).collect()
    }
}
