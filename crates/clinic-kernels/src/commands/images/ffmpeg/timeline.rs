//! The times of a file's packets. Reading them takes no decoding, so a fault shows before the work.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Command;

use super::process::Process;

/// Frames are stored out of order, but never by this many.
const REORDERING: usize = 64;

/// The packets of one stream. Times are in seconds.
#[derive(Default)]
pub(super) struct Track {
    /// The time of the first key packet, even if an edit list hides that packet.
    pub(super) start: Option<f64>,
    /// The time and the duration of the packet that is presented last.
    pub(super) last: Option<[f64; 2]>,
    /// The presentation times that the file gives, in the order in which they are stored.
    given: Vec<f64>,
    /// Times for the packets that have none, as in AVI and in MPEG program streams.
    inferred: Vec<f64>,
    first_and_latest_dts: Option<[f64; 2]>,
    has_dts_restart: bool,
    /// How long after its decoding time the latest packet is presented.
    delay: f64,
}

#[derive(Default)]
pub(super) struct Timeline {
    /// By the stream's index. ffprobe lists no packets of a stream that it did not know at the start.
    pub(super) tracks: BTreeMap<usize, Track>,
    /// How many streams were met by the end of the file.
    pub(super) stream_count: usize,
}

impl Timeline {
    /// `ffprobe` has its input already.
    pub(super) fn read(mut ffprobe: Command) -> Result<Self, String> {
        let entries = "packet=stream_index,pts_time,dts_time,duration_time,flags:format=nb_streams";
        let mut process =
            Process::start(ffprobe.args(["-of", "compact", "-show_entries", entries]))?;
        let answer = BufReader::new(process.child.stdout.take().expect("it is piped"));
        let mut timeline = Self::default();
        for line in answer.lines() {
            let line = line.map_err(|error| error.to_string())?;
            let field =
                |key| line.split('|').find_map(|it| it.strip_prefix(key)?.strip_prefix('='));
            let number = |key| field(key)?.parse::<f64>().ok();
            if let Some(index) = number("stream_index") {
                let times = ["pts_time", "dts_time", "duration_time"].map(number);
                let track = timeline.tracks.entry(index as usize).or_default();
                track.add(times, field("flags").unwrap_or_default());
            } else if let Some(count) = number("nb_streams") {
                timeline.stream_count = count as usize;
            }
        }
        process.finish().map(|_| timeline)
    }
}

impl Track {
    fn add(&mut self, [pts, dts, duration]: [Option<f64>; 3], flags: &str) {
        if let Some(dts) = dts {
            // Matroska has no decoding times, and ffmpeg's guesses of them may waver.
            let [first, latest] = self.first_and_latest_dts.unwrap_or([dts; 2]);
            self.has_dts_restart |= dts <= first && first < latest;
            self.first_and_latest_dts = Some([first, dts]);
            self.delay = pts.map_or(self.delay, |pts| pts - dts);
        }
        let after_last = self.last.map_or(0.0, |[time, duration]| time + duration);
        let time = pts.or(dts.map(|dts| dts + self.delay)).unwrap_or(after_last);
        if flags.contains('K') {
            self.start.get_or_insert(time);
        }
        if self.last.is_none_or(|[last, _]| time >= last) {
            self.last = Some([time, duration.unwrap_or_default()]);
        }
        if !flags.contains('D') {
            if pts.is_some() { &mut self.given } else { &mut self.inferred }.push(time);
        }
    }

    /// The times of the packets that are presented, in order.
    pub(super) fn times(&self) -> Vec<f64> {
        sorted([&*self.given, &self.inferred].concat())
    }

    /// Whether two frames have one time, as in some screen recordings.
    pub(super) fn has_ties(&self) -> bool {
        sorted(self.given.clone()).windows(2).any(|pair| pair[0] == pair[1])
    }

    /// Whether as many packets were decoded as this period gives from the first to the last.
    pub(super) fn keeps_pace(&self, period: f64) -> bool {
        let count = (self.given.len() + self.inferred.len()) as f64;
        let periods = self.first_and_latest_dts.map(|[first, latest]| (latest - first) / period);
        periods.is_some_and(|periods| periods.round() == count - 1.0)
    }

    /// Whether the times start again, as where recordings were joined.
    pub(super) fn restarts(&self) -> bool {
        self.has_dts_restart
            || self.given.windows(REORDERING).any(|run| run[REORDERING - 1] < run[0])
    }
}

fn sorted(mut times: Vec<f64>) -> Vec<f64> {
    times.sort_by(f64::total_cmp);
    times
}
