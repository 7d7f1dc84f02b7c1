//! Filters a video file, which ffmpeg reads and writes.

use std::io::Write;
use std::sync::mpsc::sync_channel;
use std::thread;

use clinic_kernels::images::{Error, Picture, Scan, Settings};
use clinic_os::files::is_stream;

use super::ffmpeg::{Decoder, Encoder, Muxer, Plan, Source};
use super::frames::{Excerpt, excerpt_length, first, guided};
use super::job::{Job, in_guide};
use super::passes::Passes;
use super::progress::Progress;
use super::setup::warn;
use super::{Strength, output, strength, y4m};
use crate::commands::name;

/// The frames that may wait on each side of the filter.
const SLACK: usize = 2;

impl Job<'_> {
    /// Without a muxer it writes Y4M.
    pub(super) fn filter_video(&self, muxer: Option<Muxer>) -> Result<(), Error> {
        if self.guide.is_some_and(is_stream) {
            return Err(in_guide("the reference of a video file must be a file"));
        }
        let mut source = Source::open(self.input)?;
        let mut guide = self.guide.map(Source::open).transpose().map_err(in_guide)?;
        muxer.inspect(|&muxer| source.time_for(muxer));
        loop {
            let outcome = self.filter_source(&mut source, &mut guide, muxer);
            // What went into a pipe cannot be written again.
            if outcome.is_ok() || is_stream(self.output) || !source.adapt() {
                return outcome;
            }
            self.setup.note("the interlacing changes within the video, so filtering starts again");
        }
    }

    fn filter_source(
        &self,
        source: &mut Source,
        guide: &mut Option<Source>,
        muxer: Option<Muxer>,
    ) -> Result<(), Error> {
        let mut output = output::create(self.output).map_err(Error::Write)?;
        let codec = self.setup.files.codec.as_deref();
        let mut plan = muxer.map(|muxer| Plan::choose(source, muxer, codec)).transpose()?;
        if plan.as_ref().is_none_or(Plan::loses_rotation) {
            drop(plan);
            source.turn_upright();
            guide.iter_mut().for_each(Source::turn_upright);
            plan = muxer.map(|muxer| Plan::choose(source, muxer, codec)).transpose()?;
        }
        let (source, guide) = (&*source, guide.as_ref());
        let scan = self.setup.files.scan(source.scan());
        let build = || {
            let settings =
                self.setup.settings.map(|it| self.settle_on_video(it, scan, source, guide));
            Passes::new(
                self.setup,
                scan.format(source.format()),
                &settings.transpose()?.unwrap_or_default(),
            )
        };

        let (lost, unfiltered) = if let Some(plan) = plan {
            self.allow_losses(&plan.foreseen_losses)?;
            // Not all of the metadata of another kind of container is known.
            if plan.changes_container() {
                self.allow_losses(
                    &["its container, which its extension does not name".to_owned()],
                )?;
            }
            if !source.has_known_metadata() {
                self.allow_losses(&[
                    "any metadata of its container that ffmpeg does not copy".to_owned()
                ])?;
            }
            let passes = build()?;
            self.setup.note(format_args!("encoding with {}", plan.encoding));
            let mut encoder = Encoder::start(&plan, &output, self.output)?;
            let mut decoder = source.decode(true)?;
            self.pump(passes, scan, &mut decoder, guide, |it, time| encoder.write(&it, time))?;
            let mut lost = encoder.finish()?;
            if decoder.has_mixed_scans() {
                lost.push("the marks that tell its progressive frames from the others".to_owned());
            }
            (lost, plan.unfiltered())
        } else {
            let (header, lost) = source.as_y4m()?;
            self.allow_losses(&lost)?;
            let passes = build()?;
            output.write_all(&header).map_err(Error::Write)?;
            let mut decoder = source.decode(self.setup.files.fields.is_none())?;
            self.pump(passes, scan, &mut decoder, guide, |it, _| {
                y4m::write_frame(&mut output, y4m::FRAME, &it)
            })?;
            (lost, Vec::new())
        };
        self.allow_losses(&lost)?;
        output.keep().map_err(Error::Write)?;
        self.report(&lost, &unfiltered);
        Ok(())
    }

    fn settle_on_video(
        &self,
        settings: Settings,
        scan: Scan,
        source: &Source,
        guide: Option<&Source>,
    ) -> Result<Vec<Settings>, Error> {
        if let Some(Strength::Given(_)) = self.setup.strength {
            return Ok(vec![settings]);
        }
        let length = excerpt_length(&settings);
        let excerpt = |start: usize| {
            let read = |source: &Source| {
                let frames = first(source.decode_from(start, true)?, length);
                let is_whole = frames.len() == length;
                Ok::<_, Error>(if is_whole {
                    frames
                } else {
                    first(source.decode_from(start, false)?, length)
                })
            };
            Ok::<_, Error>(Excerpt { frames: read(source)?, guides: guide.map(read).transpose()? })
        };
        let starts = strength::indices(source.packet_count().saturating_sub(length) + 1);
        let mut excerpts = starts.into_iter().map(excerpt).collect::<Result<Vec<_>, _>>()?;
        if excerpts.iter().all(|excerpt| excerpt.frames.is_empty()) {
            excerpts.push(excerpt(0)?);
        }
        self.settle_on(settings, scan, excerpts)
    }

    /// Reading, filtering and writing each have a thread. One that stops drops its channel, which stops the others.
    fn pump(
        &self,
        passes: Passes,
        scan: Scan,
        decoder: &mut Decoder,
        guide: Option<&Source>,
        mut write: impl FnMut(Picture, i64) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let guides = guide.map(|guide| guide.decode(false)).transpose().map_err(in_guide)?;
        let mut progress = Progress::new(decoder.source.frame_count(), self.setup.files.quiet);
        let mut frames = guided(&mut *decoder, guides);
        thread::scope(|scope| {
            let ((offer, decoded), (hand_over, filtered)) =
                (sync_channel(SLACK), sync_channel(SLACK));
            scope.spawn(move || frames.try_for_each(|frame| offer.send(frame).ok()));
            let writing = scope
                .spawn(move || filtered.into_iter().try_for_each(|(it, time)| write(it, time)));
            let filtering = passes.sequence(scan, decoded, move |picture, time| {
                progress.step();
                hand_over.send((picture, time)).map_err(|error| Error::Output(error.to_string()))
            });
            writing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(filtering)
        })?;
        if let Some(damage) = decoder.damage() {
            self.allow_losses(&["its damaged parts".to_owned()])?;
            warn(format_args!("{} is damaged in places: {damage}", name(self.input, "input")));
        }
        Ok(())
    }
}
