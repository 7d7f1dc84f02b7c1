//! How the input's times become the output's. A muxer that moves times by itself leaves the
//! chapters behind, or moves only some streams, so each is given times that it can hold.

use super::Muxer;
use super::probe::{Probe, fraction};

/// A sound encoder's priming is shorter than this. A longer lead was trimmed by an edit list.
const LONGEST_PRIMING: f64 = 0.15;
/// How far the rounding of a container can move a frame from an even rate, in seconds.
const JITTER: f64 = 0.002;
/// The most by which AVI's frame grid may move the frames against the sound.
const AVI_ROUNDING: f64 = 0.025;
/// ffmpeg 5 replaces an offset that is exactly the negative of an MPEG stream's start.
const NUDGE: f64 = 1e-6;

#[derive(Default)]
pub(super) struct Clock {
    /// The seconds that are added to all times as the input is read.
    pub(super) shift: f64,
    /// The seconds from frame to frame, for a container that counts frames.
    pub(super) frame_period: Option<[u32; 2]>,
    /// Whether packets before time 0 are left out, since the output has no edit list to hide them.
    pub(super) trims: bool,
}

impl Clock {
    pub(super) fn new(input: &Probe, muxer: Muxer) -> Self {
        let times = input.frame_times();
        let first = input.decoded_times().first().or(times.first()).copied().unwrap_or_default();
        let others = input.streams.iter().filter(|it| it.is_sound_or_subtitles());
        let start = others.filter_map(|it| input.track(it)?.start).fold(first, f64::min);
        let is_foreign = input.demuxer() != muxer.demuxer();
        let trims = is_foreign && input.demuxer() == "mov" && start < -LONGEST_PRIMING;
        let shift = if is_foreign && !trims { -start } else { 0.0 };

        let on_grid = |period @ [above, below]: [u32; 2]| {
            let seconds = f64::from(above) / f64::from(below);
            let frames = (first + shift) / seconds;
            // AVI's sound starts at 0 whatever its times say, so any shift there is an error.
            let is_avi = muxer == Muxer::AVI;
            let step = (if is_avi { frames.round() } else { frames.ceil() } - frames) * seconds;
            (!is_avi || step.abs() <= AVI_ROUNDING).then_some((period, shift + step))
        };
        let grid = muxer.counts_frames().then(|| on_grid(even_period(input, &times)?)).flatten();
        let shift = grid.map_or(shift, |(_, shift)| shift);
        Self {
            shift: if shift == 0.0 { 0.0 } else { shift + NUDGE },
            frame_period: grid.map(|(period, _)| period),
            trims,
        }
    }
}

/// The period of a frame rate on whose grid all the frames lie. Frames may be missing.
fn even_period(input: &Probe, times: &[f64]) -> Option<[u32; 2]> {
    let video = input.video()?;
    if input.track(video)?.has_ties() && input.period_for_renumbering().is_none() {
        return None;
    }
    let rates = ["avg_frame_rate", "r_frame_rate"].into_iter();
    let periods = rates.filter_map(|key| fraction(video.get(key)?)).map(|[n, d]| [d, n]);
    periods.filter(|&[_, frames]| frames > 0).find(|&[seconds, frames]| {
        let period = f64::from(seconds) / f64::from(frames);
        let mut counts = times.iter().map(|time| (time - times[0]) / period);
        period > 2.0 * JITTER && counts.all(|it| (it - it.round()).abs() * period <= JITTER)
    })
}
