//! The Netpbm formats, in which white can be any number.

use image::codecs::pnm::PnmDecoder;

use super::png_and_jpeg::{read_pixels, refusal};
use super::{Container, rescaled};
use crate::images::{Color, Depth, Error, Format, Picture};

pub(super) fn decode(file: &[u8]) -> Result<Picture, Error> {
    let decoder = PnmDecoder::new(file).map_err(refusal("PNM"))?;
    // A bitmap has no room for the grays that filters make.
    let peak = u16::try_from(decoder.header().maximal_sample())
        .ok()
        .filter(|&peak| peak > 1)
        .unwrap_or(255);
    // The decoder stretches the samples to 8 or 16 bits, which loses nothing and is undone here.
    Ok(rescaled(&read_pixels(decoder, "PNM")?, Depth::Integer(peak)).into_owned())
}

pub(super) fn encode(picture: &Picture, container: Container) -> Vec<u8> {
    let format @ Format { width, height, .. } = picture.format;
    if container == Container::Ppm && format.color == Color::Gray {
        let format = Format { color: Color::Rgb, ..format };
        return encode(&Picture { format, bytes: picture.bytes.repeat(3) }, container);
    }
    let (planes, peak) = (format.planes(), format.depth.white());
    let header = if container == Container::Pam || format.has_alpha {
        let tuple = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][planes - 1];
        format!(
            "P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {planes}\nMAXVAL {peak}\nTUPLTYPE {tuple}\nENDHDR\n"
        )
    } else {
        format!("P{}\n{width} {height}\n{peak}\n", if planes == 1 { 5 } else { 6 })
    };
    let mut pixels = picture.interleaved();
    if format.depth.bytes() == 2 {
        for sample in pixels.as_chunks_mut().0 {
            *sample = u16::from_ne_bytes(*sample).to_be_bytes();
        }
    }
    [header.as_bytes(), &pixels].concat()
}
