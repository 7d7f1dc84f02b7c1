//! Frames of video on their way to a filter, from Y4M or from ffmpeg.

use std::iter;

use clinic_kernels::images::{Channels, Clip, Error, Frame, Picture, Scan, Settings};

use super::Strength;
use super::job::{Job, in_guide};

/// A few frames in a row, for measuring noise.
pub(super) struct Excerpt {
    pub(super) frames: Vec<Picture>,
    pub(super) guides: Option<Vec<Picture>>,
}

/// How many frames an excerpt should have.
pub(super) fn excerpt_length(settings: &Settings) -> usize {
    1 + 2 * usize::from(settings.frame_radius.min(2))
}

/// The first frames, up to an error.
pub(super) fn first<T>(
    frames: impl Iterator<Item = Result<Frame<T>, Error>>,
    count: usize,
) -> Vec<Picture> {
    frames.take(count).map_while(|frame| Some(frame.ok()?.picture)).collect()
}

/// Gives each frame the reference's as its guide.
pub(super) fn guided<T, U>(
    mut frames: impl Iterator<Item = Result<Frame<T>, Error>>,
    mut guides: Option<impl Iterator<Item = Result<Frame<U>, Error>>>,
) -> impl Iterator<Item = Result<Frame<T>, Error>> {
    let mut count = 0;
    let mut next = move || {
        let frame = frames.next().transpose()?;
        let Some(guides) = &mut guides else { return Ok(frame) };
        let (which, other) = match (frame, guides.next().transpose().map_err(in_guide)?) {
            (Some(frame), Some(guide)) => {
                count += 1;
                return Ok(Some(Frame { guide: Some(guide.picture), ..frame }));
            }
            (None, None) => return Ok(None),
            (Some(_), None) => ("it", "the input"),
            (None, Some(_)) => ("the input", "it"),
        };
        Err(Error::Guide(format!("{which} ends after {count} frames, but {other} goes on")))
    };
    iter::from_fn(move || next().transpose())
}

impl Job<'_> {
    /// As [`Self::settle`], but returns the settings of each pass: luma and chroma have noise of their
    /// own, so `auto` filters them apart. Of interlaced frames, one field stands for both.
    pub(super) fn settle_on(
        &self,
        settings: Settings,
        scan: Scan,
        excerpts: Vec<Excerpt>,
    ) -> Result<Vec<Settings>, Error> {
        let parts = |frames: Vec<Picture>| {
            Vec::from_iter(frames.into_iter().map(|it| scan.split(it).swap_remove(0)))
        };
        let excerpts = excerpts.into_iter().filter(|excerpt| !excerpt.frames.is_empty());
        let excerpts = Vec::from_iter(excerpts.map(|it| (parts(it.frames), it.guides.map(parts))));
        let clips = excerpts.iter().map(|(frames, guides)| {
            let guides = guides.as_deref().filter(|guides| guides.len() == frames.len());
            Clip { frames, guides, index: frames.len() / 2 }
        });
        let clips = Vec::from_iter(clips);
        let groups = match settings.channels {
            Channels::YAndUv => vec![Channels::Y, Channels::Uv],
            channels => vec![channels],
        };
        let settle = |channels| self.settle(Settings { channels, ..settings }, &clips, 1.0);
        let passes = groups.into_iter().map(settle).collect::<Result<_, _>>()?;
        Ok(if self.setup.strength == Some(Strength::Auto) { passes } else { vec![settings] })
    }
}
