//! GIF, which is only read: a filter makes more colours than its palette holds.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, ImageDecoder};

use super::fact::{COMMENT, Fact};
use super::{Container, Metadata, Still, animation, damaged};
use crate::images::{Depth, Error, Format};

pub(super) fn decode(file: &[u8]) -> Result<Vec<Still>, Error> {
    let refusal = |error| damaged("GIF", error);
    let mut decoder = GifDecoder::new(Cursor::new(file)).map_err(refusal)?;
    let (width, height) = decoder.dimensions();
    Format::gray(width as usize, height as usize, Depth::EIGHT).checked()?;
    let mut metadata = Metadata::new(Container::Gif, None, None);
    read_extensions(file, &mut metadata)
        .ok_or_else(|| damaged("GIF", "its end marker is missing"))?;
    let mut limits = image::Limits::no_limits();
    limits.max_alloc = Some(12 * u64::from(width) * u64::from(height) + (64 << 20));
    decoder.set_limits(limits).map_err(refusal)?;
    animation::decode("GIF", decoder.into_frames(), metadata)
}

/// The decoder passes over comments, and over what follows the first frame.
fn read_extensions(file: &[u8], metadata: &mut Metadata) -> Option<()> {
    let palette = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };
    let mut rest = file.get(13 + palette(*file.get(10)?)..)?;
    loop {
        let header = match *rest {
            [b';', ref trailer @ ..] => {
                metadata.note_trailer(trailer);
                return Some(());
            }
            [b',', ..] => 11 + palette(*rest.get(9)?),
            [b'!', ..] => 2,
            _ => return None,
        };
        let (header, body) = (rest.split_off(..header)?, rest);
        let data = take_blocks(&mut rest)?;
        match (header, data.split_at_checked(11).unwrap_or_default()) {
            ([b',', ..] | b"!\xf9", _) | (b"!\xff", (b"NETSCAPE2.0" | b"ANIMEXTS1.0", _)) => {}
            (b"!\xfe", _) => metadata.facts.push(Fact::text(COMMENT, &data)),
            (b"!\xff", (b"ICCRGBG1012", profile)) => metadata.icc_profile = Some(profile.to_vec()),
            // XMP is not cut into blocks. A ramp of 258 bytes after it leads a decoder to its end.
            (b"!\xff", (b"XMP DataXMP", _)) => {
                let end = (body.len() - rest.len()).checked_sub(258)?;
                metadata.facts.push(Fact::Xmp(body.get(12..end)?.to_vec()));
            }
            (_, (name, _)) => {
                metadata.lost.push(format!("the extension `{}`", name.escape_ascii()))
            }
        }
    }
}

fn take_blocks(rest: &mut &[u8]) -> Option<Vec<u8>> {
    let mut data = Vec::new();
    loop {
        match *rest.split_off_first()? {
            0 => return Some(data),
            length => data.extend(rest.split_off(..usize::from(length))?),
        }
    }
}
