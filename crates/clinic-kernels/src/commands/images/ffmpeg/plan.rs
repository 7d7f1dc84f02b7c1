//! What becomes of each stream. What a container or an encoder takes differs between builds of
//! ffmpeg, so each choice is tried on one frame.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::Command;

use clinic_kernels::images::Error;
use tempfile::NamedTempFile;

use super::encoding::Encoding;
use super::graph::Graph;
use super::losses::{self, Pair, ROTATION, is_statistic};
use super::pixels::Planar;
use super::probe::{CREATION_TIME, Probe, Stream};
use super::process::{run, url};
use super::scratch::Scratch;
use super::sync::Comparison;
use super::{Muxer, Source, programs};

/// Enough frames to show whether a container keeps their times.
const TIMED_FRAMES: usize = 4;

pub(crate) struct Plan<'a> {
    pub(super) source: &'a Source,
    muxer: Muxer,
    pub(crate) encoding: Encoding,
    /// In the output's order, each with the encoder that converts it, if it is not copied.
    streams: Vec<(&'a Stream, Option<&'static str>)>,
    /// By a stream's index, the seconds by which a copy would move its times back.
    drifts: BTreeMap<usize, f64>,
    /// Matroska holds covers as attachments, and ffmpeg would copy them as video.
    covers: Vec<(&'a Stream, NamedTempFile)>,
    /// Whether QuickTime's tags are written in the form that takes any key.
    has_free_keys: bool,
    left_out: Vec<String>,
    /// The names of what is known to be lost before the work begins.
    pub(crate) foreseen_losses: Vec<String>,
}

impl<'a> Plan<'a> {
    pub(crate) fn choose(
        source: &'a Source,
        muxer: Muxer,
        encoder: Option<&str>,
    ) -> Result<Self, Error> {
        let (mut plan, trial) = Self::for_video(source, muxer, encoder)?;
        plan.foreseen_losses = plan.losses(&trial);
        if muxer.is_quicktime()
            && !losses::of_tags(&source.probe.format.tags, &trial.format.tags).is_empty()
        {
            plan.has_free_keys = true;
            plan.foreseen_losses = plan.losses(&plan.try_and_probe(1).map_err(Error::Output)?);
        }
        plan.add_other_streams()?;
        // Before version 6, ffmpeg takes Opus's delay off its times with each copy.
        let opus = plan.streams.iter().map(|it| it.0).filter(|stream| stream.codec_name == "opus");
        plan.drifts = opus.filter_map(|stream| Some((stream.index, plan.drift(stream)?))).collect();
        plan.foreseen_losses.extend(plan.left_out.clone());
        // A refusal should not wait for the work. The first trial had only the video's track.
        let missing = |trial: &Probe| source.probe.metadata.missing_from(&trial.metadata);
        if muxer.counts_frames() || !missing(&trial).is_empty() {
            let trial = plan.try_and_probe(TIMED_FRAMES).map_err(Error::Output)?;
            plan.foreseen_losses.extend(missing(&trial));
            if muxer.counts_frames() {
                plan.compare_times(&trial, &source.probe.decoded_times(), false)?;
            }
        }
        Ok(plan)
    }

    fn for_video(
        source: &'a Source,
        muxer: Muxer,
        encoder: Option<&str>,
    ) -> Result<(Self, Probe), Error> {
        let mut first_failure = None;
        for encoding in Encoding::candidates(source, muxer, encoder) {
            let streams = vec![(source.video(), None)];
            let (drifts, covers, left_out, foreseen_losses) = Default::default();
            let plan = Self {
                source,
                muxer,
                encoding,
                streams,
                drifts,
                covers,
                has_free_keys: false,
                left_out,
                foreseen_losses,
            };
            match plan.try_and_probe(1) {
                // An encoder that the user names may change the pixel format, with a warning.
                Ok(trial) if encoder.is_some() || plan.keeps_format(&trial) => {
                    return Ok((plan, trial));
                }
                Ok(_) => {}
                Err(cause) => _ = first_failure.get_or_insert(cause),
            }
        }
        let (format, cause) =
            (source.format(), first_failure.map(|cause| format!(" ({cause})")).unwrap_or_default());
        let subject =
            encoder.map_or("no encoder can".to_owned(), |name| format!("`{name}` cannot"));
        Err(Error::Output(format!(
            "{subject} put {format} in this container; write .mkv with `--codec ffv1`{cause}"
        )))
    }

    fn add_other_streams(&mut self) -> Result<(), Error> {
        let mut all =
            Vec::from_iter(self.source.probe.streams.iter().filter(|it| !it.is_derived()));
        for cover in all.extract_if(.., |it| it.is_cover() && self.muxer == Muxer::MATROSKA) {
            self.covers.push((cover, extract(self.source, cover)?));
        }
        self.streams = all.iter().map(|&stream| (stream, None)).collect();
        if self.try_out(1).is_ok() {
            return Ok(());
        }
        let (video, mut kept) = (self.source.video(), Vec::new());
        for stream in all {
            let conversion = self.muxer.subtitles().filter(|_| stream.codec_type == "subtitle");
            let way = [None].into_iter().chain(conversion.map(Some)).find(|&encoder| {
                self.streams = vec![(video, None), (stream, encoder)];
                stream.index == video.index || self.try_out(1).is_ok()
            });
            match way {
                Some(encoder) => kept.push((stream, encoder)),
                None if stream.is_moving() || stream.is_sound_or_subtitles() => {
                    return Err(Error::Output(format!(
                        "this container cannot hold {}; write .mkv or the input's own",
                        stream.name()
                    )));
                }
                None => self.left_out.push(stream.name()),
            }
        }
        self.streams = kept;
        Ok(())
    }

    fn try_out(&self, frames: usize) -> Result<Scratch, String> {
        let scratch = Scratch::temporary().map_err(|error| error.to_string())?;
        let mut ffmpeg = self.ffmpeg(false);
        scratch.receive(ffmpeg.args(["-frames:v", &frames.to_string()]));
        run(&mut ffmpeg).map(|_| scratch)
    }

    fn try_and_probe(&self, frames: usize) -> Result<Probe, String> {
        let probe = self.complete(&self.try_out(frames)?)?;
        let is_readable = probe.video().is_some_and(|video| video.get("pix_fmt").is_some());
        if is_readable {
            Ok(probe)
        } else {
            Err(format!("ffmpeg cannot read back what `{}` writes", self.encoding.encoder))
        }
    }

    /// Whether the output is another kind of container than the input.
    pub(crate) fn changes_container(&self) -> bool {
        self.source.probe.demuxer() != self.muxer.demuxer()
    }

    /// The input's cropping and the like would be wrong for frames that are turned.
    fn copies_metadata(&self) -> bool {
        !self.changes_container() && !self.source.is_upright
    }

    /// Adds the metadata that ffmpeg does not copy to a file that it wrote, and probes that file.
    pub(super) fn complete(&self, scratch: &Scratch) -> Result<Probe, String> {
        if self.copies_metadata() {
            let copied = scratch.open().and_then(|file| self.source.probe.metadata.copy_to(&file));
            copied.map_err(|error| error.to_string())?;
        }
        scratch.probe()
    }

    /// The command that writes the output, without its last argument. With `has_results` it takes
    /// the filtered frames from its standard input.
    pub(super) fn ffmpeg(&self, has_results: bool) -> Command {
        let source = self.source;
        let graph = Graph { source, pixel_format: self.encoding.pixel_format(source), has_results };
        let mut ffmpeg = graph.ffmpeg();
        for (index, &(stream, encoder)) in self.streams.iter().enumerate() {
            let flags = Vec::from_iter(stream.flags()).join("+");
            let mut options =
                vec![("disposition", if flags.is_empty() { "0".to_owned() } else { flags })];
            if stream.index == source.video().index {
                ffmpeg.args(graph.arguments(index));

                options.extend(self.encoding.options(source, self.muxer));
                options.extend(
                    stream
                        .tags
                        .keys()
                        .filter(|key| is_statistic(key))
                        .map(|key| ("metadata:s", format!("{key}="))),
                );
            } else {
                ffmpeg.args(["-map", &format!("0:{}", stream.index)]);
                options.push(("c", encoder.unwrap_or("copy").to_owned()));
                if let Some(drift) = self.drifts.get(&stream.index) {
                    options.push(("bsf", format!("setts=ts=TS+round({drift}/TB)")));
                }
                if source.clock.trims && stream.is_sound_or_subtitles() {
                    options.push(("copypriorss", "0".to_owned()));
                }
            }
            ffmpeg.args([format!("-map_metadata:s:{index}"), format!("0:s:{}", stream.index)]);
            ffmpeg.args(
                options.into_iter().flat_map(|(name, value)| [format!("-{name}:{index}"), value]),
            );
        }
        for (index, (cover, file)) in (self.streams.len()..).zip(&self.covers) {
            let kind = if cover.codec_name == "mjpeg" { "jpeg" } else { &cover.codec_name };
            let own = cover.tags.iter().map(|(key, value)| format!("{key}={value}"));
            let tags = [format!("mimetype=image/{kind}"), format!("filename=cover.{kind}")]
                .into_iter()
                .chain(own);
            ffmpeg.arg("-attach").arg(url(file.path()));
            ffmpeg.args(tags.flat_map(|tag| [format!("-metadata:s:{index}"), tag]));
        }
        ffmpeg
            .args(source.every_frame())
            .args("-map_metadata 0 -copy_unknown -max_muxing_queue_size 100000".split(' '));
        let streams = Vec::from_iter(self.streams.iter().map(|it| it.0));
        ffmpeg.args(programs::arguments(&source.probe, &streams, self.muxer));
        if self.copies_metadata() && self.muxer.is_matroska() {
            let padding = source.probe.metadata.matroska_padding();
            ffmpeg.args(["-metadata_header_padding", &padding.to_string()]);
        }
        if self.has_free_keys {
            ffmpeg.args(["-movflags", "+use_metadata_tags"]);
            // These have boxes of their own, and would be written twice.
            ffmpeg.args(
                ["major_brand=", "minor_version=", "compatible_brands="]
                    .iter()
                    .flat_map(|tag| ["-metadata", tag]),
            );
        }
        if let Some(time) = source.probe.format.tags.get(CREATION_TIME) {
            ffmpeg.args(["-metadata", &format!("{CREATION_TIME}={time}")]);
        }
        ffmpeg.args(self.muxer.arguments());
        ffmpeg
    }

    fn drift(&self, stream: &Stream) -> Option<f64> {
        /// A muxer would move times that are below 0.
        const OFFSET: f64 = 10.0;
        let (scratch, mut ffmpeg) = (Scratch::temporary().ok()?, self.source.ffmpeg(&[]));
        let options = format!(
            "-map 0:{} -c copy -frames 1 -output_ts_offset {OFFSET} -f {}",
            stream.index, self.muxer.0
        );
        scratch.receive(ffmpeg.args(options.split(' ')));
        // In ffmpeg 5, the `TB` of the correction is right only if both files have one time base.
        (self.muxer.is_matroska() && !self.changes_container()).then(|| run(&mut ffmpeg))?.ok()?;
        let (before, written) = (stream.seconds("start_time")?, scratch.probe().ok()?);
        let after = written.streams.first()?.seconds("start_time")?;
        Some(before + OFFSET - after).filter(|&drift| drift > 1e-3)
    }

    fn pairs<'b>(&'b self, written: &'b Probe) -> Vec<Pair<'b>> {
        let streams = self.streams.iter().map(|it| it.0).chain(self.covers.iter().map(|it| it.0));
        losses::pairs(streams, written)
    }

    /// Fails if `written` would not play as the input does, and otherwise names lesser losses.
    /// `times` are those that its frames have in the input.
    pub(super) fn compare_times(
        &self,
        written: &Probe,
        times: &[f64],
        is_whole: bool,
    ) -> Result<Vec<String>, Error> {
        let (input, is_trimmed) = (&self.source.probe, self.source.clock.trims);
        let comparison = Comparison { input, written, times, is_whole, is_trimmed };
        comparison.check(&self.pairs(written)).map_err(Error::Output)
    }

    /// The names of what the input has and `written` lacks.
    pub(super) fn losses(&self, written: &Probe) -> Vec<String> {
        let mut lost = losses::between(&self.source.probe, &self.pairs(written), written);
        let converted = self
            .streams
            .iter()
            .filter(|(it, encoder)| encoder.is_some() && ["ass", "ssa"].contains(&&*it.codec_name));
        lost.extend(converted.map(|(stream, _)| format!("the styles of {}", stream.name())));
        lost.extend(
            (!self.keeps_format(written))
                .then(|| format!("its samples as {}", self.source.format())),
        );
        if self.source.has_both_field_orders && !self.encoding.keeps_field_orders() {
            lost.push("the exact frames at which its field order changes".to_owned());
        }
        lost.extend(self.left_out.clone());
        lost.retain(|name| !(self.source.is_upright && name == ROTATION));
        lost
    }

    pub(crate) fn loses_rotation(&self) -> bool {
        self.foreseen_losses.iter().any(|name| name == ROTATION)
    }

    fn keeps_format(&self, written: &Probe) -> bool {
        Planar::of(written).is_some_and(|planar| planar.format == self.source.format())
    }

    /// The names of the further streams of video, which are copied.
    pub(crate) fn unfiltered(&self) -> Vec<String> {
        self.streams.iter().filter(|it| it.0.is_moving()).skip(1).map(|it| it.0.name()).collect()
    }
}

fn extract(source: &Source, cover: &Stream) -> Result<NamedTempFile, Error> {
    let mut ffmpeg = source.ffmpeg(&[]);
    ffmpeg
        .args(["-map", &format!("0:{}", cover.index)])
        .args("-c copy -frames:v 1 -f image2pipe pipe:1".split(' '));
    let (picture, mut file) =
        (run(&mut ffmpeg).map_err(Error::Input)?, NamedTempFile::new().map_err(Error::Write)?);
    file.write_all(&picture).map(|()| file).map_err(Error::Write)
}
