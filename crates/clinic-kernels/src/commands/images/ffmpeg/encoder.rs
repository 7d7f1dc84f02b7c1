//! The ffmpeg that writes the output.

use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;

use clinic_kernels::images::{Error, Picture};
use clinic_os::files::{Output, resolve};

use super::matroska::DELAY;
use super::process::Process;
use super::scratch::Scratch;
use super::{Plan, Source, matroska};

pub(crate) struct Encoder<'a> {
    plan: &'a Plan<'a>,
    process: Process,
    scratch: Scratch,
    times: Vec<i64>,
}

impl<'a> Encoder<'a> {
    /// `output` is meant for `path`.
    pub(crate) fn start(plan: &'a Plan, output: &Output, path: &Path) -> Result<Self, Error> {
        let (source, path) = (plan.source, resolve(path));
        let scratch = output
            .file
            .try_clone()
            .and_then(|file| Scratch::new(file, path.parent().unwrap_or(&path)));
        let scratch = scratch.map_err(Error::Write)?;
        let mut ffmpeg = plan.ffmpeg(true);
        scratch.receive(ffmpeg.stdin(Stdio::piped()));
        let process = Process::start(&mut ffmpeg).map_err(Error::Output)?;
        let mut encoder = Self { plan, process, scratch, times: Vec::new() };
        encoder.send(&[&matroska::header(&source.planar)])?;
        Ok(encoder)
    }

    pub(crate) fn write(&mut self, result: &Picture, time: i64) -> Result<(), Error> {
        let (planar, [above, below]) =
            (&self.plan.source.planar, self.plan.source.time_base.map(i128::from));
        let nanoseconds = (i128::from(time) + i128::from(DELAY)) * above * 1_000_000_000 / below;
        let nanoseconds = nanoseconds
            .try_into()
            .map_err(|_| Error::Input(format!("a frame has the time {time}")))?;
        self.times.push(time);
        self.send(&[&matroska::frame_header(nanoseconds, planar.format.bytes())])?;
        self.send(&planar.parts(result))
    }

    fn send(&mut self, parts: &[&[u8]]) -> Result<(), Error> {
        let pipe = self.process.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe.into());
        pipe.and_then(|pipe| parts.iter().try_for_each(|part| pipe.write_all(part))).map_err(|_| {
            let said = self.process.finish().map_or_else(Some, |errors| errors.quote(|_| true));
            Error::Output(said.unwrap_or("ffmpeg ended before the last frame".to_owned()))
        })
    }

    /// Checks the file, and returns the names of what it lacks.
    pub(crate) fn finish(mut self) -> Result<Vec<String>, Error> {
        drop(self.process.child.stdin.take());
        // Some versions end with success after they failed to write.
        let failures =
            ["Error writing", "Error closing", "Error muxing", "av_interleaved_write_frame"];
        let errors = self.process.finish().map_err(Error::Output)?;
        if let Some(cause) =
            errors.quote(|error| failures.iter().any(|it| error.text.starts_with(it)))
        {
            return Err(Error::Output(cause));
        }
        if !self.process.frames.try_iter().map(|frame| frame.time).eq(self
            .times
            .iter()
            .copied()
            .map(Some))
        {
            return Err(Error::Output(
                "ffmpeg read the input twice, and gave its frames different times".to_owned(),
            ));
        }
        let written = self.plan.complete(&self.scratch).map_err(Error::Output)?;
        let Source { time_base: [above, below], clock, .. } = self.plan.source;
        let seconds =
            |&time: &i64| time as f64 * f64::from(*above) / f64::from(*below) - clock.shift;
        let times = Vec::from_iter(self.times.iter().map(seconds));
        let mistimed = self.plan.compare_times(&written, &times, true)?;
        self.scratch.close().map_err(Error::Write)?;
        let missing = self.plan.source.probe.metadata.missing_from(&written.metadata);
        Ok([self.plan.losses(&written), missing, mistimed].concat())
    }
}
