//! What the filters share: building their kernels, and running them on pictures in memory.

use std::ops::Range;
use std::time::Duration;

use clinic_runtime::{Buffer, Context, Device, Event, Queue};

use super::{Error, Format, Launch, Picture, Tuning};
use crate::measure::median_time;

/// A filter that is built for one device and one format.
pub struct Filter {
    pub(super) queue: Queue,
    pub(super) transfer: FrameTransfer,
    pub(super) kernels: Box<dyn Kernels>,
}

/// What the host must do around a filter's kernels.
#[derive(Clone)]
pub(super) struct FrameTransfer {
    pub(super) input: Format,
    pub(super) output: Format,
    /// The planes of a frame that go to the device, and those that come back in their place.
    pub(super) sent: Range<usize>,
    pub(super) returned: Range<usize>,
    /// Makes a frame of the output from one of the input, once its bytes have come back.
    pub(super) complete: fn(&Format, &mut [u8]),
    /// How many frames on each side a result depends on.
    pub(super) reach: usize,
    pub(super) is_guided: bool,
}

pub(super) trait Kernels: Send {
    /// Takes note of a frame that later results may depend on, in the place of the one whose index
    /// is the same modulo [`FrameTransfer::longest_window`].
    fn admit(&self, queue: &Queue, index: usize, frame: &DeviceFrame) -> Result<(), Error>;

    /// Starts on the result of a frame, given those that were admitted within reach of it. The
    /// launches take about equal times.
    fn launch(
        &self,
        queue: &Queue,
        index: usize,
        window: Range<usize>,
        frame: &DeviceFrame,
        result: &Buffer<u8>,
    ) -> Result<Vec<Event>, Error>;

    fn tunings(&self) -> Vec<Tuning>;

    fn launch_files(&self, device: &Device) -> Vec<Launch>;
}

/// Each buffer is laid out as a picture, though only the planes that matter are filled.
pub(super) struct DeviceFrame {
    pub(super) values: Buffer<u8>,
    pub(super) guide: Option<Buffer<u8>>,
}

impl FrameTransfer {
    pub(super) fn allocate(&self, context: &Context) -> Result<DeviceFrame, Error> {
        let buffer = || context.buffer(self.input.span(self.sent.clone()).end);
        Ok(DeviceFrame { values: buffer()?, guide: self.is_guided.then(buffer).transpose()? })
    }

    pub(super) fn allocate_result(&self, context: &Context) -> Result<Buffer<u8>, Error> {
        Ok(context.buffer(self.output.span(self.returned.clone()).end)?)
    }

    pub(super) fn send(&self, queue: &Queue, bytes: &[u8], to: &Buffer<u8>) -> Result<(), Error> {
        let span = self.input.span(self.sent.clone());
        Ok(queue.write(to, span.start, &bytes[span])?)
    }

    pub(super) fn receive(
        &self,
        queue: &Queue,
        result: &Buffer<u8>,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        let span = self.output.span(self.returned.clone());
        Ok(queue.read(result, span.start, &mut bytes[span])?)
    }

    /// Waits for the launches, and turns the input's `bytes` into the output's.
    pub(super) fn collect(
        &self,
        queue: &Queue,
        launches: &[Event],
        result: &Buffer<u8>,
        bytes: &mut [u8],
        mut progress: impl FnMut(f64),
    ) -> Result<(), Error> {
        for (done, launch) in (1..).zip(launches) {
            launch.wait()?;
            progress(f64::from(done) / launches.len() as f64);
        }
        self.receive(queue, result, bytes)?;
        (self.complete)(&self.input, bytes);
        Ok(())
    }

    pub(super) fn window(&self, index: usize, frames: usize) -> Range<usize> {
        index.saturating_sub(self.reach)..frames.min(index + self.reach + 1)
    }

    pub(super) fn longest_window(&self) -> usize {
        2 * self.reach + 1
    }

    pub(super) fn check(&self, input: Format, guide: Option<Format>) -> Result<(), Error> {
        let own = self.input;
        if input != own {
            return Err(Error::Input(format!("it is {input}, but the filter was built for {own}")));
        }
        // Alpha has no part in distances.
        let is_alike = |guide| Format { has_alpha: own.has_alpha, ..guide } == own;
        let fault = match (guide, self.is_guided) {
            (Some(guide), true) if !is_alike(guide) => {
                format!("it is {guide}, but the input is {own}")
            }
            (Some(_), false) => "the filter was built to take no reference".to_owned(),
            (None, true) => "the filter was built to take a reference".to_owned(),
            _ => return Ok(()),
        };
        Err(Error::Guide(fault))
    }
}

/// Frames in memory, one of which is to be filtered.
#[derive(Clone, Copy)]
pub struct Clip<'a> {
    pub frames: &'a [Picture],
    /// As many again, on which the denoiser measures distances.
    pub guides: Option<&'a [Picture]>,
    pub index: usize,
}

impl<'a> From<&'a Picture> for Clip<'a> {
    fn from(picture: &'a Picture) -> Self {
        Self { frames: std::slice::from_ref(picture), guides: None, index: 0 }
    }
}

impl Filter {
    /// The format of the results.
    pub fn output(&self) -> Format {
        self.transfer.output
    }

    /// One for each kernel for which `clinic tune` has stored a result.
    pub fn tunings(&self) -> Vec<Tuning> {
        self.kernels.tunings()
    }

    /// For `clinic tune`: one for each kernel, on noise of the input's format.
    pub fn launch_files(&self) -> Vec<Launch> {
        self.kernels.launch_files(self.queue.context().device())
    }

    /// Filters a picture, or one frame of a [`Clip`].
    pub fn apply<'a>(&self, clip: impl Into<Clip<'a>>) -> Result<Picture, Error> {
        self.apply_with_progress(clip.into(), |_| {})
    }

    /// `progress` is told what fraction is done.
    pub fn apply_with_progress(
        &self,
        clip: Clip,
        progress: impl FnMut(f64),
    ) -> Result<Picture, Error> {
        let (frame, window) = self.load(clip)?;
        let result = self.transfer.allocate_result(self.queue.context())?;
        let launches = self.kernels.launch(&self.queue, clip.index, window, &frame, &result)?;
        let mut bytes = clip.frames[clip.index].bytes.clone();
        self.transfer.collect(&self.queue, &launches, &result, &mut bytes, progress)?;
        bytes.truncate(self.output().bytes());
        Picture::new(self.output(), bytes)
    }

    /// The median time for the frame, without transfers, by [the context's clock](Context::clock).
    pub fn time(&self, clip: Clip) -> Result<Duration, Error> {
        let (frame, window) = self.load(clip)?;
        let result = self.transfer.allocate_result(self.queue.context())?;
        median_time(|| {
            let launches =
                self.kernels.launch(&self.queue, clip.index, window.clone(), &frame, &result)?;
            Ok(launches[0].until_end_of(&launches[launches.len() - 1])?)
        })
    }

    /// Admits the frames within reach, and leaves the clip's own in the buffers.
    fn load(&self, clip: Clip) -> Result<(DeviceFrame, Range<usize>), Error> {
        let (Self { queue, transfer, kernels }, count) = (self, clip.frames.len());
        if clip.index >= count {
            return Err(Error::Input(format!("{count} frames have no index {}", clip.index)));
        }
        if let Some(guides) = clip.guides.filter(|guides| guides.len() != count) {
            return Err(Error::Guide(format!("it has {} frames, not {count}", guides.len())));
        }
        let (frame, window) =
            (transfer.allocate(queue.context())?, transfer.window(clip.index, count));
        for index in window.clone().filter(|&index| index != clip.index).chain([clip.index]) {
            let guide = clip.guides.map(|guides| &guides[index]);
            transfer.check(clip.frames[index].format, guide.map(Picture::format))?;
            transfer.send(queue, &clip.frames[index].bytes, &frame.values)?;
            if let Some((guide, buffer)) = guide.zip(frame.guide.as_ref()) {
                transfer.send(queue, &guide.bytes, buffer)?;
            }
            kernels.admit(queue, index, &frame)?;
        }
        Ok((frame, window))
    }
}
