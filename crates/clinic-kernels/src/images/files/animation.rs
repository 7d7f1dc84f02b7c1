//! The frames of a GIF, a WebP or a PNG, each as it is shown.

use image::Frames;

use super::{Metadata, Still, damaged};
use crate::images::{Depth, Error, Format, Picture};

/// All frames are in memory at once, and a small file can hold very many.
const MOST_BYTES: usize = 1 << 32;

/// The first frame gets the metadata.
pub(super) fn decode(
    container: &str,
    frames: Frames,
    mut metadata: Metadata,
) -> Result<Vec<Still>, Error> {
    let mut pages = Vec::<Still>::new();
    for frame in frames {
        let pixels = frame.map_err(|error| damaged(container, error))?.into_buffer();
        let size = [pixels.width(), pixels.height()].map(|side| side as usize);
        pages.push(
            Picture::from_interleaved(Format::with_planes(size, 4, Depth::EIGHT), &pixels)?.into(),
        );
        if pages.len() * pixels.len() > MOST_BYTES {
            return Err(Error::input(
                "its frames take over 4 GiB; write it as video, such as .mkv",
            ));
        }
    }
    if pages.iter().all(Still::is_opaque) {
        pages.iter_mut().for_each(Still::drop_alpha);
    }
    if pages.len() > 1 {
        metadata.lost.push("the timing of the frames".to_owned());
    }
    pages.iter_mut().for_each(|page| page.metadata.orientation = metadata.orientation);
    pages.first_mut().ok_or_else(|| damaged(container, "it has no frame"))?.metadata = metadata;
    Ok(pages)
}
