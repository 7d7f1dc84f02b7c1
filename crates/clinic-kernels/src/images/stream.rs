//! Filters a stream of video in bounded memory. One thread reads and uploads, one launches, and one
//! downloads and writes, each on a queue of its own, so all three overlap. A few slots circle
//! among them.

use std::collections::VecDeque;
use std::io::{BufRead, Write};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, ScopedJoinHandle};

use clinic_runtime::{Buffer, Context, Event, Staging};

use super::filter::{DeviceFrame, FrameTransfer};
use super::{Error, Filter, Video};

/// Beyond those that wait for later frames: one for each thread, and one to even out their pace.
const WORKING_SLOTS: usize = 4;

/// A frame on its way. The result replaces the input in `samples`.
struct Slot {
    /// The frame's line in the stream.
    line: Vec<u8>,
    samples: Staging<u8>,
    on_device: DeviceFrame,
    result: Buffer<u8>,
    launches: Vec<Event>,
}

impl Filter {
    /// Filters `video` into `output`, with the same header, and returns the number of frames.
    /// `progress` is told how many are done. If the input breaks off, its whole frames are written
    /// before the error is returned.
    ///
    /// ```no_run
    /// use std::{fs::File, io::BufReader};
    ///
    /// use clinic_kernels::images::{Filter, Video};
    /// use clinic_kernels::runtime::Context;
    ///
    /// let video = Video::open(BufReader::new(File::open("in.y4m")?))?;
    /// let filter = Filter::edges(&Context::open(None)?, video.format())?;
    /// filter.stream(video, None, File::create("edges.y4m")?, |_| {})?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stream<R: BufRead + Send>(
        &self,
        video: Video<R>,
        guide: Option<Video<R>>,
        mut output: impl Write + Send,
        progress: impl FnMut(f64) + Send,
    ) -> Result<usize, Error> {
        let (transfer, context) = (&self.transfer, self.queue.context());
        transfer.check(video.format(), guide.as_ref().map(Video::format))?;
        output.write_all(&video.header).map_err(Error::Write)?;

        let (recycle, free) = channel();
        let (pass_on, uploaded) = channel();
        let (hand_over, launched) = channel();
        // A slot gets its memory when a frame first needs it.
        (0..transfer.reach + WORKING_SLOTS).for_each(|_| _ = recycle.send(None));
        // A thread that stops drops its channels, which stops the others.
        thread::scope(|scope| {
            let reading = scope.spawn(|| read(context, transfer, video, guide, free, pass_on));
            let writing =
                scope.spawn(|| write(context, transfer, output, launched, recycle, progress));
            let launching = self.launch_all(uploaded, hand_over);
            let (written, read) = (join(writing), join(reading));
            launching.and(written).and_then(|frames| read.map(|()| frames))
        })
    }

    /// A frame is launched when the last one within its reach has come, or the stream has ended.
    fn launch_all(&self, uploaded: Receiver<Slot>, launched: Sender<Slot>) -> Result<(), Error> {
        let (mut waiting, mut admitted) = (VecDeque::new(), 0);
        loop {
            if let Ok(slot) = uploaded.recv() {
                self.kernels.admit(&self.queue, admitted, &slot.on_device)?;
                waiting.push_back((admitted, slot));
                admitted += 1;
                if waiting.len() <= self.transfer.reach {
                    continue;
                }
            }
            let Some((index, mut slot)) = waiting.pop_front() else { return Ok(()) };
            let window = self.transfer.window(index, admitted);
            slot.launches =
                self.kernels.launch(&self.queue, index, window, &slot.on_device, &slot.result)?;
            self.queue.flush()?;
            if launched.send(slot).is_err() {
                return Ok(());
            }
        }
    }
}

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn read<R: BufRead>(
    context: &Context,
    transfer: &FrameTransfer,
    mut video: Video<R>,
    guide: Option<Video<R>>,
    free: Receiver<Option<Slot>>,
    uploaded: Sender<Slot>,
) -> Result<(), Error> {
    let queue = context.queue()?;
    let with_memory =
        |guide: Video<R>| context.staging(guide.format().bytes()).map(|samples| (guide, samples));
    let mut guide = guide.map(with_memory).transpose()?;
    let in_guide = |error: Error| Error::Guide(error.to_string());
    for (count, slot) in free.into_iter().enumerate() {
        let line = video.begin_frame()?;
        if let Some((guide, _)) = &mut guide
            && guide.begin_frame().map_err(in_guide)?.is_some() != line.is_some()
        {
            let (which, other) =
                if line.is_some() { ("it", "the input") } else { ("the input", "it") };
            return Err(Error::Guide(format!(
                "{which} ends after {count} frames, but {other} goes on"
            )));
        }
        let Some(line) = line else { break };
        let mut slot = match slot {
            Some(slot) => Slot { line, ..slot },
            None => Slot {
                line,
                on_device: transfer.allocate(context)?,
                result: transfer.allocate_result(context)?,
                samples: context.staging(transfer.input.bytes())?,
                launches: Vec::new(),
            },
        };
        video.read_samples(&mut slot.samples)?;
        transfer.send(&queue, &slot.samples, &slot.on_device.values)?;
        if let Some(((guide, samples), buffer)) = guide.as_mut().zip(slot.on_device.guide.as_ref())
        {
            guide.read_samples(samples).map_err(in_guide)?;
            transfer.send(&queue, samples, buffer)?;
        }
        if uploaded.send(slot).is_err() {
            break;
        }
    }
    Ok(())
}

fn write(
    context: &Context,
    transfer: &FrameTransfer,
    mut output: impl Write,
    launched: Receiver<Slot>,
    free: Sender<Option<Slot>>,
    mut progress: impl FnMut(f64),
) -> Result<usize, Error> {
    let (queue, mut count) = (context.queue()?, 0);
    for mut slot in launched {
        let progress = |fraction| progress(count as f64 + fraction);
        transfer.collect(&queue, &slot.launches, &slot.result, &mut slot.samples, progress)?;
        output.write_all(&slot.line).map_err(Error::Write)?;
        output.write_all(&slot.samples).map_err(Error::Write)?;
        count += 1;
        _ = free.send(Some(slot));
    }
    output.flush().map_err(Error::Write)?;
    Ok(count)
}
