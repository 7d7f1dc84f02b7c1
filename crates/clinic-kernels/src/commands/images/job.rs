//! Finds out what kinds of file the input and the output are, and who is to filter them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::path::Path;

use anyhow::{anyhow, ensure};
use clinic_kernels::images::{Container, Error, Launch, Settings, Video};
use clinic_os::files::{Identity, is_stream, standard_input, widen_pipe};

use super::ffmpeg::{Muxer, Source};
use super::setup::{Setup, warn};
use super::{output, pictures};
use crate::commands::name;

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub(super) setup: &'a Setup<'a>,
    pub(super) input: &'a Path,
    pub(super) output: &'a Path,
    pub(super) guide: Option<&'a Path>,
}

pub(super) type Input = BufReader<File>;

/// What an input's first bytes say.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Picture(Container),
    Y4m,
    /// ffmpeg may know.
    Unknown,
}

/// What an output's name says.
#[derive(Clone, Copy)]
enum Target {
    Picture(Container),
    Y4m,
    Video(Muxer),
}

impl Job<'_> {
    /// An option that would have no effect is a mistake.
    pub(super) fn check_options(&self) -> anyhow::Result<()> {
        let (files, Ok(target)) = (self.setup.files, Target::of(self.output)) else {
            return Ok(());
        };
        let is_jpeg = matches!(target, Target::Picture(Container::Jpeg));
        ensure!(files.to.is_none(), "`--to` is for a folder; a file's extension gives its format");
        ensure!(
            files.quality.is_none() || is_jpeg,
            "`--quality` is for JPEG, and the output is none"
        );
        ensure!(
            files.codec.is_none() || matches!(target, Target::Video(_)),
            "`--codec` is for a video file, such as .mkv"
        );
        ensure!(
            files.fields.is_none() || !matches!(target, Target::Picture(_)),
            "`--fields` is for video"
        );
        Ok(())
    }

    /// An error names the file that it is about.
    pub(super) fn run(&self) -> anyhow::Result<()> {
        let unwritten = || format!("cannot write {}", name(self.output, "output"));
        self.convert().map_err(|error| match (error, self.guide) {
            (Error::Input(cause), _) => {
                anyhow!("cannot read {}: {cause}", name(self.input, "input"))
            }
            (Error::Output(cause), _) => anyhow!(cause).context(unwritten()),
            (Error::Write(cause), _) => anyhow!(cause).context(unwritten()),
            (Error::Guide(cause), Some(path)) => {
                anyhow!("cannot use {} as the reference: {cause}", name(path, "input"))
            }
            (other, _) => other.into(),
        })
    }

    fn convert(&self) -> Result<(), Error> {
        if self.input == "-" && self.guide == Some(self.input) {
            return Err(Error::Guide("the input comes from there".to_owned()));
        }
        if self.setup.files.write_launch.is_some() {
            return self.write_launches(open(self.input).map_err(unreadable)?);
        }
        let target = Target::of(self.output)?;
        let mut input = open(self.input).map_err(unreadable)?;
        let mut guide = self.guide.map(open).transpose().map_err(in_guide)?;
        let content = Content::of(&mut input)?;
        let guide_needs_ffmpeg = self.guide.zip(guide.as_mut()).is_some_and(|(path, guide)| {
            !is_stream(path) && matches!(Content::of(guide), Ok(Content::Unknown))
        });
        let advice = match (content, target) {
            (Content::Y4m, Target::Picture(_)) => "the input is video; write .y4m or .mkv",
            (Content::Unknown, Target::Picture(_)) if Muxer::of(self.input).is_some() => {
                "the input is video; write .mkv"
            }
            // A change of format may cost quality, and here nobody asked for one.
            (Content::Picture(own), Target::Picture(named))
                if !own.is_like(named) && self.replaces_input() =>
            {
                let input_name = name(self.input, "input");
                warn(format_args!("{input_name} is {own} despite its name, and keeps that format"));
                return self.filter_pictures(input, guide, own);
            }
            (_, Target::Picture(container)) => {
                return self.filter_pictures(input, guide, container);
            }
            (Content::Picture(container), _) if !is_animation(container, input.buffer()) => {
                "the input is a still picture or a stack, and this is for video; write .png, .jpg or .tiff"
            }
            (Content::Y4m, Target::Y4m) if !guide_needs_ffmpeg => {
                return self.filter_y4m(input, guide);
            }
            // ffmpeg cannot read a pipe twice, and Y4M's reader says what is wrong with it.
            (Content::Unknown, Target::Y4m) if is_stream(self.input) || is_y4m(self.input) => {
                return self.filter_y4m(input, guide);
            }
            _ if is_stream(self.input) => {
                "video from a pipe can only become Y4M, with a reference in Y4M; write `-` and pipe that to `ffmpeg -i -`"
            }
            (_, Target::Y4m) => return self.filter_video(None),
            (_, Target::Video(muxer)) => return self.filter_video(Some(muxer)),
        };
        Err(Error::Output(advice.to_owned()))
    }

    fn write_launches(&self, mut input: Input) -> Result<(), Error> {
        let Setup { files, settings, device, .. } = *self.setup;
        let (format, settings) = match Content::of(&mut input)? {
            Content::Y4m => {
                let video = Video::open(input)?;
                (files.scan(video.scan()).format(video.format()), settings)
            }
            Content::Unknown => {
                let source = Source::open(self.input)?;
                (files.scan(source.scan()).format(source.format()), settings)
            }
            Content::Picture(_) => {
                let stack = pictures::decode(input)?;
                let is_alone = stack.pages.len() == 1 || !stack.is_sequence();
                let alone = settings.map(|settings| Settings { frame_radius: 0, ..settings });
                (stack.pages[0].picture.format(), if is_alone { alone } else { settings })
            }
        };
        let launches = self.setup.filter(format, settings)?.launch_files();
        let device = device
            .device
            .as_ref()
            .map(|device| format!(" --device {device:?}"))
            .unwrap_or_default();
        output::write_launches(self.output, &launches).map_err(Error::Write)?;
        for Launch { name, .. } in launches {
            let path = self.output.join(name);
            _ = writeln!(io::stderr(), "Now run: clinic tune {}.toml{device}", path.display());
        }
        Ok(())
    }

    pub(super) fn replaces_input(&self) -> bool {
        let input = match self.input == "-" {
            true => standard_input().and_then(|file| Identity::of_open(&file)).ok(),
            false => Some(Identity::of(self.input)),
        };
        !is_stream(self.output) && input == Some(Identity::of(self.output))
    }

    /// Fails if the input would be replaced by a file that lacks these.
    pub(super) fn allow_losses(&self, lost: &[String]) -> Result<(), Error> {
        if lost.is_empty() || !self.replaces_input() {
            return Ok(());
        }
        let lost = lost.join(", ");
        Err(Error::Output(format!("it is the input, which would lose {lost}; name another file")))
    }

    /// Says what the output lacks, and what it has that was not filtered.
    pub(super) fn report(&self, lost: &[String], unfiltered: &[String]) {
        let output = name(self.output, "output");
        if !lost.is_empty() {
            warn(format_args!("{output} is written without {}", lost.join(", ")));
        }
        if !unfiltered.is_empty() {
            warn(format_args!("{output} has these unfiltered: {}", unfiltered.join(", ")));
        }
    }
}

impl Content {
    fn of(input: &mut Input) -> Result<Self, Error> {
        let start = input.fill_buf().map_err(unreadable)?;
        Ok(match Container::from_signature(start) {
            Some(container) => Self::Picture(container),
            // A pipe may hold one byte so far. No picture's file begins with this one.
            None if start.starts_with(b"Y") => Self::Y4m,
            None => Self::Unknown,
        })
    }
}

impl Target {
    fn of(output: &Path) -> Result<Self, Error> {
        let extension = output.extension().unwrap_or_default().to_string_lossy();
        if let Some(container) = Container::from_extension(&extension) {
            return Ok(Self::Picture(container));
        }
        if is_y4m(output) || is_stream(output) {
            return Ok(Self::Y4m);
        }
        Muxer::of(output).map(Self::Video).ok_or_else(|| {
            let pictures = ".png, .jpg, .tiff, .webp, .bmp, .exr, .pfm, .pgm, .ppm, .pam or .pnm";
            let video = ".mkv, .mp4, .mov, .webm, .avi, .ts, .mpg, .flv, .nut or .y4m";
            Error::Output(format!(
                "its extension must be {pictures} for a picture, and {video} for video"
            ))
        })
    }
}

fn is_y4m(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("y4m"))
}

/// Of the two kinds that ffmpeg reads.
fn is_animation(container: Container, start: &[u8]) -> bool {
    container == Container::Gif
        || container == Container::Png && start.windows(4).any(|name| name == b"acTL")
}

fn open(path: &Path) -> io::Result<Input> {
    let file = if path == "-" { standard_input()? } else { File::open(path)? };
    if file.is_terminal() {
        return Err(io::Error::other("it is a terminal"));
    }
    widen_pipe(&file);
    Ok(BufReader::new(file))
}

pub(super) fn unreadable(error: io::Error) -> Error {
    Error::Input(error.to_string())
}

pub(super) fn in_guide(error: impl ToString) -> Error {
    Error::Guide(error.to_string())
}
