//! Filters the frames of a clip in any order, from many threads at once.
//!
//! Each caller borrows a lane, whose queue does its transfers, and all launch on the filter's one
//! queue. So the transfers of some frames overlap the kernels of another. Frames stay on the device
//! for a while, so that a run in about their order uploads each of them once.

mod cache;
mod pool;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clinic_runtime::{Buffer, Context, Event, Queue, Staging};

use self::cache::{Cache, Entry};
use self::pool::Pool;
use super::filter::{DeviceFrame, FrameTransfer};
use super::{Error, Filter};

/// A thread copies a frame several times slower than the bus, so it takes this many to fill that.
const MOST_LANES: u64 = 8;
/// A frame for each lane takes at most this part of the device's memory, as a script has many filters.
const MEMORY_SHARE: u64 = 64;

/// Which of a guided filter's two inputs is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Values,
    Guide,
}

/// A clip of the filter's format, whose frames are read when the device lacks them.
pub trait Source {
    /// Clips that are given to one filter must differ in this if they differ in their samples.
    fn identity(&self) -> u64;

    fn frames(&self) -> usize;

    /// Fills `samples` with a plane, laid out as in a [`Picture`](super::Picture).
    fn read(&self, role: Role, index: usize, plane: usize, samples: &mut [u8]);
}

/// A [`Filter`] that threads share, and whose results do not depend on the order of their calls.
pub struct RandomAccess {
    context: Context,
    transfer: FrameTransfer,
    lanes: Pool<Lane>,
    uploads: Cache<FrameKey, DeviceFrame>,
    launcher: Mutex<Launcher>,
    /// One transfer in each direction fills the bus, and more only contend for the driver.
    sending: Mutex<()>,
    receiving: Mutex<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct FrameKey {
    clip: u64,
    index: usize,
}

struct Lane {
    queue: Queue,
    samples: Staging<u8>,
    result: Buffer<u8>,
}

struct Launcher {
    filter: Filter,
    /// The frame that the kernels hold in each of their places.
    admitted: Vec<Option<FrameKey>>,
}

impl RandomAccess {
    pub fn new(filter: Filter) -> Self {
        let (context, transfer) = (filter.queue.context().clone(), filter.transfer.clone());
        let frames_that_fit = context.device().memory / transfer.input.bytes() as u64;
        let lanes = (frames_that_fit / MEMORY_SHARE).clamp(2, MOST_LANES) as usize;
        let admitted = vec![None; transfer.longest_window()];
        Self {
            lanes: Pool::new(lanes),
            uploads: Cache::new(if transfer.reach == 0 { 0 } else { admitted.len() + lanes }),
            launcher: Mutex::new(Launcher { filter, admitted }),
            sending: Mutex::default(),
            receiving: Mutex::default(),
            context,
            transfer,
        }
    }

    /// The frames that a result depends on.
    pub fn window(&self, index: usize, frames: usize) -> Range<usize> {
        self.transfer.window(index, frames)
    }

    /// The planes that [`apply`](Self::apply) computes.
    pub fn planes(&self) -> Range<usize> {
        self.transfer.returned.clone()
    }

    /// Filters one frame, and gives `write` the number and the samples of each plane that it computes.
    pub fn apply(
        &self,
        clip: &impl Source,
        index: usize,
        mut write: impl FnMut(usize, &[u8]),
    ) -> Result<(), Error> {
        if index >= clip.frames() {
            return Err(Error::Input(format!("{} frames have no index {index}", clip.frames())));
        }
        let mut lane = self.lanes.borrow(|| self.new_lane())?;
        let key = |index| FrameKey { clip: clip.identity(), index };
        let claim =
            |index| self.uploads.claim(key(index), || self.transfer.allocate(&self.context));
        let window = self.window(index, clip.frames());
        let frames = window.clone().map(claim).collect::<Result<Vec<_>, _>>()?;
        // The earlier frames are likely on their way in other lanes.
        for frame in frames.iter().rev() {
            frame.fill(|buffers| self.upload(&mut lane, clip, frame.key.index, buffers))?;
        }

        let launches = lock(&self.launcher).launch(index, window, &frames, &lane.result);
        launches
            .and_then(|launches| Ok(launches.iter().try_for_each(Event::wait)?))
            .inspect_err(|_| lock(&self.launcher).recover())?;
        drop(frames);

        let Lane { queue, samples, result } = &mut *lane;
        let turn = lock(&self.receiving);
        self.transfer.receive(queue, result, samples)?;
        drop(turn);
        for plane in self.planes() {
            write(plane, &samples[self.transfer.output.span(plane..plane + 1)]);
        }
        Ok(())
    }

    fn new_lane(&self) -> Result<Lane, Error> {
        let Self { context, transfer, .. } = self;
        Ok(Lane {
            queue: context.queue()?,
            samples: context.staging(transfer.input.span(transfer.sent.clone()).end)?,
            result: transfer.allocate_result(context)?,
        })
    }

    fn upload(
        &self,
        lane: &mut Lane,
        clip: &impl Source,
        index: usize,
        frame: &DeviceFrame,
    ) -> Result<(), Error> {
        let guide = frame.guide.as_ref().map(|buffer| (Role::Guide, buffer));
        for (role, buffer) in [(Role::Values, &frame.values)].into_iter().chain(guide) {
            for plane in self.transfer.sent.clone() {
                let span = self.transfer.input.span(plane..plane + 1);
                clip.read(role, index, plane, &mut lane.samples[span]);
            }
            let _turn = lock(&self.sending);
            self.transfer.send(&lane.queue, &lane.samples, buffer)?;
        }
        Ok(())
    }
}

impl Launcher {
    /// `frames` are those of `window`. The queue is in order, so a frame may take the place of one
    /// that an earlier launch has yet to read.
    fn launch(
        &mut self,
        index: usize,
        window: Range<usize>,
        frames: &[Entry<FrameKey, DeviceFrame>],
        result: &Buffer<u8>,
    ) -> Result<Vec<Event>, Error> {
        let Filter { queue, kernels, transfer } = &self.filter;
        for frame in frames {
            let place = &mut self.admitted[frame.key.index % transfer.longest_window()];
            if *place != Some(frame.key) {
                kernels.admit(queue, frame.key.index, &frame.value)?;
                *place = Some(frame.key);
            }
        }
        let own = &frames[index - window.start].value;
        let launches = kernels.launch(queue, index, window, own, result)?;
        queue.flush()?;
        Ok(launches)
    }

    /// After a failure, commands may still use the caller's buffers, and a place may hold anything.
    fn recover(&mut self) {
        _ = self.filter.queue.finish();
        self.admitted.fill(None);
    }
}

/// A [`Source`] may panic while a lock is held. That leaves a frame marked as missing, which is sound.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
