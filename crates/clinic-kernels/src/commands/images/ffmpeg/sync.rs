//! Compares the times in a written file with the input's.

use super::losses::Pair;
use super::probe::Probe;

/// The seconds by which the rounding of two containers can move a frame.
const ROUNDING: f64 = 0.005;
/// The seconds by which sound may move against the frames, in the input's kind of container.
const SLIP: f64 = 0.01;
/// The same in another container, which may count whole frames or sound packets. Viewers begin to
/// notice at this offset.
pub(super) const NOTICEABLE: f64 = 0.045;
/// A muxer may delay all streams by the frames that the encoder reorders, and leave the chapters.
const CHAPTER_SLIP: f64 = 0.1;

pub(super) struct Comparison<'a> {
    pub(super) input: &'a Probe,
    pub(super) written: &'a Probe,
    /// The times that the written frames have in the input.
    pub(super) times: &'a [f64],
    /// False for a trial, which has only the first frames.
    pub(super) is_whole: bool,
    /// Whether the sound before time 0 was left out.
    pub(super) is_trimmed: bool,
}

impl Comparison<'_> {
    /// Fails if frames are missing or mistimed, or if the sound is out of step with them. Otherwise
    /// returns the names of lesser losses.
    pub(super) fn check(&self, pairs: &[Pair]) -> Result<Vec<String>, String> {
        let offset = self.offset_of_frames()?;
        let is_alike = self.input.demuxer() == self.written.demuxer();
        for &(old, new) in pairs.iter().filter(|(old, _)| old.codec_type == "audio") {
            let tracks = self.input.track(old).zip(new.and_then(|new| self.written.track(new)));
            let Some((before, after)) = tracks else { continue };
            let slip = |before: f64, after: f64| (after - before - offset).abs();
            let starts = before.start.zip(after.start).filter(|_| !self.is_trimmed);
            // Containers cut PCM into different packets, and disagree on the last packet's duration.
            let ends = before.last.zip(after.last).filter(|_| self.is_whole);
            let at_end = ends.map(|([a, b], [c, d])| slip(a, c).min(slip(a + b, c + d)));
            let worst =
                starts.map(|(a, b)| slip(a, b)).into_iter().chain(at_end).fold(0.0, f64::max);
            if worst > if is_alike { SLIP } else { NOTICEABLE } {
                return Err(format!(
                    "in this container {} would be {worst:.3} s out of step with the frames; write .mkv",
                    old.name()
                ));
            }
        }
        let lost = [
            (self.loses_last_duration(), "the duration of the last frame"),
            (self.moves_chapters(offset), "the times of the chapters"),
        ];
        Ok(lost.iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect())
    }

    /// The seconds by which all frames are later in the written file.
    fn offset_of_frames(&self) -> Result<f64, String> {
        let (times, found) = (self.times, self.written.frame_times());
        if self.is_whole && found.len() != times.len() {
            let (found, all) = (found.len(), times.len());
            return Err(format!("it would show {found} of the {all} frames; write .mkv"));
        }
        // AVI shows its first frame from time 0, until the second is due.
        let untimed =
            usize::from(self.written.demuxer() == "avi" && found.len().min(times.len()) > 1);
        let mut offsets =
            Vec::from_iter(found.iter().zip(times).skip(untimed).map(|(new, old)| new - old));
        offsets.sort_by(f64::total_cmp);
        let offset = offsets.get(offsets.len() / 2).copied().unwrap_or_default();
        // A program stream's reader now and then gives a few frames the times of their neighbours.
        let stray = self.input.frame_period().filter(|_| self.written.demuxer() == "mpeg");
        let beyond = |limit: f64| offsets.iter().filter(|&it| (it - offset).abs() > limit).count();
        if beyond(ROUNDING + stray.unwrap_or_default()) > 0 || beyond(ROUNDING) > offsets.len() / 4
        {
            return Err("this container cannot hold the frames' times; write .mkv".to_owned());
        }
        Ok(offset)
    }

    fn loses_last_duration(&self) -> bool {
        match self.input.last_duration().zip(self.written.last_duration()) {
            Some((old, new)) => (old - new).abs() > NOTICEABLE,
            None => self.input.has_odd_last_duration(),
        }
    }

    fn moves_chapters(&self, offset: f64) -> bool {
        // QuickTime's first chapter starts with the file.
        let first = self.times.first().map_or(0.0, |time| time + offset);
        let starts = self.input.chapters.iter().zip(&self.written.chapters);
        let mut starts = starts.filter_map(|(old, new)| old.start().zip(new.start()));
        starts.any(|(old, new)| ((old + offset).max(first) - new.max(first)).abs() > CHAPTER_SLIP)
    }
}
