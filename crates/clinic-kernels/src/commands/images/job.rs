//! Takes a picture or a video from its file, through a filter, to another file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::anyhow;
use clinic_kernels::images::{
    Clip, Color, Container, Error, Filter, Format, Launch, Settings, Still, Tuning, Video,
};
use clinic_os::files::{Identity, is_stream, standard_input, widen_pipe};

use super::Files;
use super::output;
use super::progress::Progress;
use crate::DeviceChoice;
use crate::commands::name;

pub(super) struct Job<'a> {
    pub(super) device: &'a DeviceChoice,
    pub(super) files: &'a Files,
    pub(super) guide: Option<&'a Path>,
    /// The denoiser's, or none to find edges.
    pub(super) settings: Option<Settings>,
}

type Input = BufReader<File>;

impl Job<'_> {
    /// An error names the file that it is about.
    pub(super) fn run(&self) -> anyhow::Result<()> {
        let (input, output) = (&self.files.input, self.files.output());
        let unwritten = || format!("cannot write {}", name(output, "output"));
        self.convert().map_err(|error| match (error, self.guide) {
            (Error::Input(cause), _) => anyhow!("cannot read {}: {cause}", name(input, "input")),
            (Error::Output(cause), _) => anyhow!(cause).context(unwritten()),
            (Error::Write(cause), _) => anyhow!(cause).context(unwritten()),
            (Error::Guide(cause), Some(path)) => {
                anyhow!("cannot use {} as the reference: {cause}", name(path, "input"))
            }
            (other, _) => other.into(),
        })
    }

    fn convert(&self) -> Result<(), Error> {
        let (input, output) = (&self.files.input, self.files.output());
        self.settings.as_ref().map(Settings::check).transpose()?;
        if input == Path::new("-") && self.guide == Some(input) {
            return Err(Error::Guide("the input comes from there".to_owned()));
        }
        if self.files.write_launch.is_some() {
            return self.write_launches(open(input).map_err(unreadable)?, output);
        }
        let container = container_of(output)?;
        let mut input = open(input).map_err(unreadable)?;
        let guide = self.guide.map(open).transpose().map_err(in_guide)?;
        let advice = match (is_video(&mut input)?, container) {
            (false, Some(container)) => return self.filter_still(input, guide, container),
            (true, Some(_)) => "the input is video; write .y4m",
            (false, None) if Container::from_signature(input.buffer()).is_some() => {
                "the input is a still picture, and Y4M is for video; write .png, .jpg, .pnm or .tiff"
            }
            (_, None) => return self.filter_video(input, guide),
        };
        Err(Error::Output(advice.to_owned()))
    }

    fn filter(&self, format: Format, settings: Option<Settings>) -> Result<Filter, Error> {
        let context = self.device.open()?;
        let filter = match settings {
            Some(settings) => Filter::denoise(&context, format, &settings),
            None => Filter::edges(&context, format),
        }?;
        for tuning in filter.tunings() {
            _ = match tuning {
                Tuning::Used(_) if self.files.quiet => Ok(()),
                Tuning::Used(options) => writeln!(io::stderr(), "note: tuned with {options}"),
                Tuning::Ignored(reason) => {
                    writeln!(io::stderr(), "warning: ignoring a tuning result: {reason}")
                }
            };
        }
        Ok(filter)
    }

    /// A still picture has no other frames to search.
    fn settings_for_still(&self) -> Option<Settings> {
        self.settings.map(|settings| Settings { frame_radius: 0, ..settings })
    }

    fn write_launches(&self, mut input: Input, folder: &Path) -> Result<(), Error> {
        let filter = match is_video(&mut input)? {
            true => self.filter(Video::open(input)?.format(), self.settings)?,
            false => self.filter(decode(input)?.picture.format(), self.settings_for_still())?,
        };
        let device = self.device.device.as_ref().map(|device| format!(" --device {device:?}"));
        let (device, launches) = (device.unwrap_or_default(), filter.launch_files());
        output::write_launches(folder, &launches).map_err(Error::Write)?;
        for Launch { name, .. } in launches {
            let path = folder.join(name);
            _ = writeln!(io::stderr(), "Now run: clinic tune {}.toml{device}", path.display());
        }
        Ok(())
    }

    fn filter_still(
        &self,
        input: Input,
        guide: Option<Input>,
        container: Container,
    ) -> Result<(), Error> {
        let read = Identity::of_open(input.get_ref()).map_err(unreadable)?;
        let replaces_input = read == Identity::of(self.files.output());
        let mut still = decode(input)?;
        still.fit(container);
        let mut guide = guide.map(decode).transpose().map_err(in_guide)?;
        if let Some(guide) = &mut guide {
            still.align_with(guide);
        }
        let settings = self.settings_for_still();
        // Edges are gray, and a refusal should not wait for the kernel's build.
        let format = still.picture.format();
        let filtered = settings.map_or(Format { color: Color::Gray, ..format }, |_| format);
        container.check(filtered)?;
        let dropped = still.dropped_metadata(container, filtered).join(", ");
        if replaces_input && !dropped.is_empty() {
            return Err(Error::Output(format!(
                "it is the input, which would lose {dropped}; name another file"
            )));
        }
        let filter = self.filter(format, settings)?;
        let output = output::create(self.files.output()).map_err(Error::Write)?;

        let guides = guide.as_ref().map(|guide| std::slice::from_ref(&guide.picture));
        let mut progress = Progress::new(Some(1), self.files.quiet);
        let clip = Clip { guides, ..Clip::from(&still.picture) };
        still.picture = filter.apply_with_progress(clip, |done| progress.show(done))?;
        output.finish(still.encode(container)?).map_err(Error::Write)?;
        if !dropped.is_empty() {
            let output = name(self.files.output(), "output");
            _ = writeln!(io::stderr(), "warning: {output} is written without {dropped}");
        }
        Ok(())
    }

    fn filter_video(&self, input: Input, guide: Option<Input>) -> Result<(), Error> {
        let length =
            input.get_ref().metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        let video = Video::open(input)?;
        let guide = guide.map(Video::open).transpose().map_err(in_guide)?;
        let filter = self.filter(video.format(), self.settings)?;
        let mut output = output::create(self.files.output()).map_err(Error::Write)?;

        let frame = (b"FRAME\n".len() + video.format().bytes()) as u64;
        let mut progress = Progress::new(length.map(|length| length / frame), self.files.quiet);
        filter.stream(video, guide, &mut output.file, |done| progress.show(done))?;
        output.keep().map_err(Error::Write)
    }
}

/// `None` is Y4M.
fn container_of(output: &Path) -> Result<Option<Container>, Error> {
    let extension = output.extension().unwrap_or_default().to_string_lossy();
    let container = Container::from_extension(&extension);
    let is_video = || extension.eq_ignore_ascii_case("y4m") || is_stream(output);
    if container.is_none() && !is_video() {
        let known = ".png, .jpg, .tiff, .pgm, .ppm, .pam, .pnm or .y4m";
        let advice = "for other video, write `-` and pipe that to `ffmpeg -i -`";
        return Err(Error::Output(format!("its extension must be {known}; {advice}")));
    }
    Ok(container)
}

fn open(path: &Path) -> io::Result<Input> {
    let file = if path == "-" { standard_input()? } else { File::open(path)? };
    if file.is_terminal() {
        return Err(io::Error::other("it is a terminal"));
    }
    widen_pipe(&file);
    Ok(BufReader::new(file))
}

/// A pipe may hold one byte so far. No picture's file begins with this one.
fn is_video(input: &mut Input) -> Result<bool, Error> {
    Ok(input.fill_buf().map_err(unreadable)?.starts_with(b"Y"))
}

fn decode(mut input: Input) -> Result<Still, Error> {
    let mut file = Vec::new();
    input.read_to_end(&mut file).map_err(unreadable)?;
    Still::decode(&file)
}

fn unreadable(error: io::Error) -> Error {
    Error::Input(error.to_string())
}

fn in_guide(error: impl ToString) -> Error {
    Error::Guide(error.to_string())
}
