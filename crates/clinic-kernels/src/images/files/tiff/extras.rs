//! Which of a TIFF's tags are carried over. An unknown number may be an offset into the old file.

use crate::images::files::tags::{self, Field, Tags};
use crate::images::files::{Extra, ExtraKind, Metadata};

const TEXT: u16 = 2;
const ICC_PROFILE: u16 = 34675;

/// The tags that say how the pixels are stored, which the encoder writes anew or has no need of.
fn is_layout(tag: u16) -> bool {
    matches!(tag,
        254..=259 | 262 | 266 | 273 | 274 | 277..=281 | 284 | 292 | 293 | 317 | 320 | 322..=325
        | 332 | 338..=341 | 347 | 512..=521 | 529..=532)
}

/// Resolution and position, page numbers, chromaticities, XMP, IPTC, Photoshop's resources and GeoTIFF.
fn is_self_contained(tag: u16) -> bool {
    matches!(
        tag,
        282 | 283
            | 286
            | 287
            | 296
            | 297
            | 318
            | 319
            | 700
            | 33723
            | 34377
            | 33550
            | 33922
            | 34264
            | 34735
            | 34736
    )
}

pub(super) fn read(file: &[u8], metadata: &mut Metadata) {
    let Some(directory) = Tags::new(file) else { return };
    // Entries can share their values, so a small damaged file could fill all memory.
    let mut bytes_left = file.len();
    for Field { tag, value_type, values } in directory.fields() {
        match values {
            _ if is_layout(tag) || (tag == ICC_PROFILE && metadata.icc_profile.is_some()) => {}
            Some(bytes)
                if (value_type == TEXT || is_self_contained(tag)) && bytes.len() <= bytes_left =>
            {
                bytes_left -= bytes.len();
                metadata
                    .extras
                    .push(Extra { kind: ExtraKind::TiffField { tag, value_type }, bytes })
            }
            _ => metadata.lost.push(tags::name(tag)),
        }
    }
}
