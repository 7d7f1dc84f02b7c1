//! All the pictures of a file.

use super::{Container, Still, bmp, container, exr, gif, jpeg, png, pnm, tiff, webp};
use crate::images::{Error, Format};

/// The pages of a TIFF, the frames of an animation, or the one picture of another file.
#[derive(Clone, Debug)]
pub struct Stack {
    pub pages: Vec<Still>,
}

impl Stack {
    /// The file's first bytes say what it is.
    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        let pages = match Container::from_signature(file).ok_or_else(|| container::refusal(file))? {
            Container::Tiff => tiff::decode(file)?,
            Container::Png => png::decode(file)?,
            Container::Gif => gif::decode(file)?,
            Container::Webp => webp::decode(file)?,
            Container::Jpeg => vec![jpeg::decode(file)?],
            Container::Bmp => vec![bmp::decode(file)?],
            Container::Exr => vec![exr::decode(file)?],
            Container::Pfm => vec![pnm::decode_floats(file)?],
            _ => vec![pnm::decode(file)?],
        };
        Ok(Self { pages })
    }

    /// Whether neighbouring pages show the same thing, as frames do. They do not if their formats
    /// differ, or if they are a microscope's channels.
    pub fn is_sequence(&self) -> bool {
        let Some(first) = self.pages.first() else { return false };
        let key = |page: &Still| (page.picture.format, page.metadata.orientation.unwrap_or(1));
        self.pages.iter().all(|page| key(page) == key(first))
            && !tiff::has_channels(&first.metadata.tags)
    }

    /// Refuses what `container` cannot hold, once `filtered` has changed each page's format.
    pub fn check(
        &self,
        container: Container,
        filtered: impl Fn(Format) -> Format,
    ) -> Result<(), Error> {
        match self.pages.len() {
            0 => Err(Error::output("there is no picture")),
            count @ 2.. if container != Container::Tiff => Err(Error::Output(format!(
                "there are {count} pages or frames, and only TIFF can hold several; write .tiff, or .mkv for an animation"
            ))),
            _ => self
                .pages
                .iter()
                .try_for_each(|it| it.check(container, filtered(it.picture.format))),
        }
    }

    /// As [`Still::encode`].
    pub fn encode(mut self, container: Container) -> Result<Vec<u8>, Error> {
        self.check(container, |format| format)?;
        for page in &mut self.pages {
            if !page.metadata.is_meant_for(container) {
                page.turn_upright();
            }
            page.metadata.restrict(container, page.picture.format);
        }
        let first = &self.pages[0];
        match container {
            Container::Tiff => tiff::encode(&self.pages).map_err(Error::output),
            Container::Png => png::encode(first).map_err(Error::output),
            Container::Jpeg => jpeg::encode(first).map_err(Error::output),
            Container::Webp => webp::encode(first).map_err(Error::output),
            Container::Bmp => bmp::encode(first).map_err(Error::output),
            Container::Exr => exr::encode(first).map_err(Error::output),
            Container::Pfm => Ok(pnm::encode_floats(first)),
            _ => Ok(pnm::encode(first, container)),
        }
    }
}
