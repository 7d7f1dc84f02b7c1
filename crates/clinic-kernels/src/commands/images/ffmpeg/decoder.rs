//! The frames of a video file, each with its time.

use std::io::Read;
use std::time::Duration;

use clinic_kernels::images::{Error, Format, Frame};

use super::Source;
use super::log::FrameInfo;
use super::process::Process;

/// A frame is logged before it is written, so this passes only if the log is not understood.
const PATIENCE: Duration = Duration::from_secs(60);
/// Rounding cannot move a frame's time by this many seconds.
const MARGIN: f64 = 0.0005;

/// Which frames are decoded.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole { checks_fields: bool },
    From { time: f64, seeks: bool },
}

/// What only decoding all frames can show.
pub(super) enum Surprise {
    Interlacing { is_top_first: bool },
    OtherFieldOrder,
}

pub(crate) struct Decoder<'a> {
    pub(crate) source: &'a Source,
    process: Process,
    extent: Extent,
    count: usize,
    has_progressive_frames: bool,
    /// Whether the first interlaced frame has its top field first.
    field_order: Option<bool>,
    /// The time and the shape of the latest frame.
    latest: Option<(i64, String)>,
    has_ended: bool,
    damage: Option<String>,
}

impl<'a> Decoder<'a> {
    pub(super) fn start(source: &'a Source, extent: Extent) -> Result<Self, Error> {
        let (mut ffmpeg, mut filters) = (source.ffmpeg(&[]), source.to_planar());
        if let Extent::From { time, seeks } = extent {
            // ffmpeg's exact seeking would drop frames after they were logged.
            filters = format!("trim=start={:.6},{filters}", time + source.clock.shift - MARGIN);
            if seeks {
                let second = time - source.probe.format.start_time.parse().unwrap_or(0.0);
                ffmpeg = source.ffmpeg(&["-noaccurate_seek", "-ss", &format!("{second:.3}")]);
            }
        }
        ffmpeg.args(["-map", &format!("0:{}", source.video().index), "-vf", &filters]);
        let [above, below] = source.time_base;
        ffmpeg.args(source.every_frame()).args(["-enc_time_base", &format!("{above}/{below}")]);
        let process =
            Process::start(ffmpeg.args(["-f", "rawvideo", "pipe:1"])).map_err(Error::Input)?;
        Ok(Self {
            source,
            process,
            extent,
            count: 0,
            has_progressive_frames: false,
            field_order: None,
            latest: None,
            has_ended: false,
            damage: None,
        })
    }

    /// Whether some of the frames so far were interlaced, and others not.
    pub(crate) fn has_mixed_scans(&self) -> bool {
        self.has_progressive_frames && self.field_order.is_some()
    }

    /// What ffmpeg said of errors that it concealed, once all frames have been read.
    pub(crate) fn damage(&self) -> Option<&str> {
        self.damage.as_deref()
    }

    fn read(&mut self) -> Result<Option<Frame<i64>>, String> {
        let length = self.source.format().bytes();
        let (pipe, mut bytes) =
            (self.process.child.stdout.as_mut().expect("it is piped"), Vec::with_capacity(length));
        pipe.take(length as u64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        if bytes.len() < length {
            return self.end(bytes.is_empty()).map(|()| None);
        }
        self.count += 1;
        let (info, count) = (self.process.frames.recv_timeout(PATIENCE), self.count);
        let Ok(FrameInfo { time: Some(time), shape, field_order }) = info else {
            return Err(format!("ffmpeg gives frame {count} no time"));
        };
        let Format { width, height, .. } = self.source.format();
        match &self.latest {
            None if !shape.starts_with(&format!("{width}x{height} ")) => {
                return Err(format!(
                    "its first frame is {shape}, but the stream is {width}x{height}"
                ));
            }
            Some((_, before)) if *before != shape => {
                return Err(format!(
                    "it changes from {before} to {shape} at frame {count}; cut it there"
                ));
            }
            Some((before, _)) if *before >= time => {
                return Err(format!(
                    "frame {count} is no later than the one before; give it new times, as with `ffmpeg -i IN -c:v ffv1 -c:a copy OUT.mkv`"
                ));
            }
            _ => self.latest = Some((time, shape)),
        }
        self.check_fields(field_order)?;
        let picture = self.source.planar.picture(bytes).map_err(|error| error.to_string())?;
        Ok(Some(Frame { picture, guide: None, label: time }))
    }

    fn check_fields(&mut self, field_order: Option<bool>) -> Result<(), String> {
        let Some(is_top_first) = field_order else {
            self.has_progressive_frames = true;
            return Ok(());
        };
        let has_changed = *self.field_order.get_or_insert(is_top_first) != is_top_first;
        let (surprise, event) = match self.source.probe.field_order() {
            _ if self.extent != (Extent::Whole { checks_fields: true }) => return Ok(()),
            None => (Surprise::Interlacing { is_top_first }, "interlacing begins"),
            Some(_) if has_changed && !self.source.has_both_field_orders => {
                (Surprise::OtherFieldOrder, "field order changes")
            }
            Some(_) => return Ok(()),
        };
        _ = self.source.surprise.set(surprise);
        Err(format!("its {event} at frame {}; write a file, or give `--fields apart`", self.count))
    }

    fn end(&mut self, is_between_frames: bool) -> Result<(), String> {
        let (errors, demuxer) = (self.process.finish()?, &*self.source.probe.format.format_name);
        // A recording begins and ends anywhere, and has the errors of its reception.
        let is_broadcast = matches!(demuxer, "mpegts" | "mpeg");
        self.damage = errors.quote(|_| true);
        match errors.quote(|error| error.component.ends_with(demuxer) && !is_broadcast) {
            Some(cause) => Err(format!("it is truncated or damaged; {cause}")),
            _ if self.count == 0 => Err("it has no frame".to_owned()),
            _ if !is_between_frames => Err(format!("it is truncated in frame {}", self.count + 1)),
            _ => Ok(()),
        }
    }
}

impl Iterator for Decoder<'_> {
    type Item = Result<Frame<i64>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let frame = self.read().map_err(Error::Input).transpose();
        self.has_ended = !matches!(frame, Some(Ok(_)));
        frame
    }
}
