//! `clinic-kernels edges` and `clinic-kernels denoise`

pub(crate) mod bench;
mod ffmpeg;
mod folder;
mod frames;
mod job;
mod output;
mod passes;
mod pictures;
mod progress;
mod setup;
mod strength;
mod video;
mod y4m;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::value_parser;
use clinic_kernels::images::{Channels, Scan, Settings, Weighting};

use self::job::Job;
use self::setup::Setup;
use self::strength::Strength;
use crate::DeviceChoice;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Find edges: the magnitude of the 3x3 Sobel gradient of the luma
    Edges(Files),
    /// Remove noise by non-local means, with the parameters of KNLMeansCL
    Denoise(Denoise),
}

#[derive(clap::Args)]
pub(crate) struct Files {
    /// A picture, a video, or a folder of pictures; `-` reads standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Its extension gives the format; `-` writes Y4M to standard output; a folder, if IN is one
    #[arg(value_name = "OUT", required_unless_present = "write_launch")]
    output: Option<PathBuf>,
    /// Filter nothing, and write the files with which `clinic tune` tunes this filter for input like IN
    #[arg(long, value_name = "FOLDER", conflicts_with = "output")]
    write_launch: Option<PathBuf>,
    /// The quality of a JPEG that is written [default: 95, or the input's if that is higher]
    #[arg(long, alias = "jpeg-quality", value_name = "1..100", value_parser = value_parser!(u8).range(1..=100))]
    quality: Option<u8>,
    /// For a folder: the format of the results, such as `png` [default: each picture's own]
    #[arg(long, value_name = "EXTENSION")]
    to: Option<String>,
    /// For a video file: ffmpeg's encoder, such as `ffv1`, which loses nothing [default: one for the input's codec]
    #[arg(long, value_name = "ENCODER")]
    codec: Option<String>,
    /// How to filter the even and odd rows of video [default: apart if it is marked as interlaced]
    #[arg(long, value_enum)]
    fields: Option<Fields>,
    /// Show no progress and no notes
    #[arg(short, long)]
    quiet: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Fields {
    Apart,
    Together,
}

impl Files {
    fn output(&self) -> &Path {
        self.output.as_ref().or(self.write_launch.as_ref()).expect("the parser requires one")
    }

    fn scan(&self, marked: Scan) -> Scan {
        self.fields.map_or(marked, |fields| match fields {
            Fields::Apart => Scan::Interlaced,
            Fields::Together => Scan::Progressive,
        })
    }
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Denoise {
    #[command(flatten)]
    files: Files,
    /// The frames to search on each side
    #[arg(short = 'd', long, value_name = "N", default_value_t = Settings::default().frame_radius)]
    frame_radius: u8,
    /// How far to search in x and y
    #[arg(short = 'a', long, value_name = "N", default_value_t = Settings::default().search_radius)]
    search_radius: u8,
    /// How far a patch reaches from its pixel, up to 8
    #[arg(short = 's', long, value_name = "N", default_value_t = Settings::default().patch_radius)]
    patch_radius: u8,
    /// h: more removes more noise, and more detail; `auto` measures the noise; `1,2` means 1.2 [default: 1.2]
    #[arg(long, value_name = "H", value_parser = Strength::parse)]
    strength: Option<Strength>,
    /// A neighbour's weight at distance x: exp(-x) for 0; max(1-x, 0) to the power 1, 2 or 8 for 1, 2 or 3
    #[arg(long, value_name = "0..3", value_parser = value_parser!(u8).range(0..=3), default_value_t = 0)]
    wmode: u8,
    /// A pixel's own weight, over that of its best neighbour
    #[arg(long, value_name = "W", value_parser = decimal, default_value_t = Settings::default().own_share)]
    wref: f64,
    /// What to filter; the rest is copied
    #[arg(long, value_enum, ignore_case = true, default_value_t = Channels::Auto)]
    channels: Channels,
    /// Measure distances on this picture, video or folder, of the input's format and length
    #[arg(long, visible_alias = "rclip", alias = "ref", value_name = "FILE")]
    reference: Option<PathBuf>,
}

/// No useful value is in the thousands, so a comma can only be a decimal one.
fn decimal(text: &str) -> Result<f64, &'static str> {
    text.trim().replacen(',', ".", 1).parse().map_err(|_| "expected a number, such as 1.2 or 1,2")
}

impl Command {
    pub(crate) fn run(&self, device: &DeviceChoice) -> anyhow::Result<ExitCode> {
        let (files, guide, denoiser) = match self {
            Self::Edges(files) => (files, None, None),
            Self::Denoise(it) => (&it.files, it.reference.as_deref(), Some(it.settings())),
        };
        let strength = if let Self::Denoise(denoise) = self { denoise.strength } else { None };
        denoiser.as_ref().map(Settings::check).transpose()?;
        let setup = Setup::new(device, files, denoiser, strength);
        let job = Job { setup: &setup, input: &files.input, output: files.output(), guide };
        let is_folder = job.input != "-" && job.input.is_dir() && files.write_launch.is_none();
        if is_folder { folder::run(job) } else { job.check_options().and_then(|()| job.run()) }?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Denoise {
    fn settings(&self) -> Settings {
        Settings {
            frame_radius: self.frame_radius,
            search_radius: self.search_radius,
            patch_radius: self.patch_radius,
            strength: match self.strength {
                Some(Strength::Given(strength)) => strength,
                _ => Settings::default().strength,
            },
            weighting: Weighting::ALL[usize::from(self.wmode)],
            own_share: self.wref,
            channels: self.channels,
            is_guided: self.reference.is_some(),
        }
    }
}
