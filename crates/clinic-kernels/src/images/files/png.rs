//! PNG. Palettes and fewer bits are read as 8, and a transparent colour as alpha.

use std::borrow::Cow;
use std::io::Cursor;

use png::{
    BitDepth, ColorType, Decoder, DeflateCompression, Encoder, EncodingError, Info, Transformations,
};

use super::{Container, Metadata, Still, damaged, full_range_pixels, reserve, swap_big_endian};
use crate::images::{Depth, Error, Format, Picture};

pub(super) fn decode(file: &[u8]) -> Result<Still, Error> {
    let refusal = |error| damaged("PNG", error);
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(refusal)?;
    if reader.info().animation_control.is_some_and(|animation| animation.num_frames > 1) {
        return Err(Error::input("it is an animated PNG; convert it to Y4M video"));
    }
    let ((width, height), (pixel, bits)) = (reader.info().size(), reader.output_color_type());
    let depth = if bits == BitDepth::Sixteen { Depth::SIXTEEN } else { Depth::EIGHT };
    let format = Format::with_planes([width as usize, height as usize], pixel.samples(), depth);
    let mut pixels = reserve(format)?;
    reader.next_frame(&mut pixels).map_err(refusal)?;
    swap_big_endian(&mut pixels, depth);
    // Exif may follow the pixels. They are whole, whatever is wrong after them.
    _ = reader.finish();
    let [exif, profile] = [&reader.info().exif_metadata, &reader.info().icc_profile]
        .map(|chunk| chunk.as_deref().map(<[u8]>::to_vec));
    let metadata = Metadata::new(Container::Png, exif, profile);
    Ok(Still { picture: Picture::from_interleaved(format, &pixels)?, metadata })
}

pub(super) fn encode(Still { picture, metadata }: &Still) -> Result<Vec<u8>, EncodingError> {
    use ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
    let (format, mut file) = (picture.format, Vec::new());
    let mut info = Info::with_size(format.width as u32, format.height as u32);
    info.color_type = [Grayscale, GrayscaleAlpha, Rgb, Rgba][format.planes() - 1];
    info.bit_depth = if format.depth.bytes() == 1 { BitDepth::Eight } else { BitDepth::Sixteen };
    info.exif_metadata = metadata.exif.as_deref().map(Cow::from);
    info.icc_profile = metadata.icc_profile.as_deref().map(Cow::from);
    let mut encoder = Encoder::with_info(&mut file, info)?;
    encoder.set_deflate_compression(DeflateCompression::Level(3));
    let (mut writer, mut pixels) = (encoder.write_header()?, full_range_pixels(picture));
    swap_big_endian(&mut pixels, format.depth);
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}
