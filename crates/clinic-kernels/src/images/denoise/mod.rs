//! The host of the non-local means kernels.

mod settings;
mod split_search;
mod tiling;

use std::ops::Range;

use clinic_runtime::{Argument, Buffer, Context, Device, Event, Kind, Queue};

pub use self::settings::{Channels, Settings, Weighting};
use self::split_search::SplitSearch;
use super::filter::{DeviceFrame, FrameTransfer, Kernels};
use super::tunable::{Built, Tunable, noise};
use super::{Color, Error, Filter, Format, Launch, Tuning};

/// A launch compares at most this many pairs of pixels, so that progress can be shown, and a GPU
/// that also drives a screen is not reset for taking too long.
const PAIRS_ON_GPU: usize = 1 << 32;
const PAIRS_ON_CPU: usize = 1 << 29;

impl Filter {
    /// Non-local means. Borders are replicated, and frames that do not exist are not searched.
    /// Planes that are not filtered, such as alpha, are copied.
    pub fn denoise(context: &Context, format: Format, settings: &Settings) -> Result<Self, Error> {
        settings.check()?;
        let groups = settings.groups(&format.checked()?)?;
        let filtered = groups[0].start..groups[groups.len() - 1].end;
        let transfer = FrameTransfer {
            input: format,
            output: format,
            sent: filtered.clone(),
            returned: filtered,
            complete: |_, _| {},
            reach: settings.frame_radius.into(),
            is_guided: settings.is_guided,
        };
        let passes = groups.into_iter().map(|planes| Pass::new(context, format, settings, planes));
        let kernels = Box::new(Passes(passes.collect::<Result<_, _>>()?));
        Ok(Self { queue: context.queue()?, transfer, kernels })
    }
}

struct Passes(Vec<Pass>);

/// Filters the planes that share a distance.
struct Pass {
    tunable: Tunable,
    built: Built,
    settings: Settings,
    format: Format,
    planes: Range<usize>,
    /// These planes of the latest frames, in rings.
    values: Buffer<u8>,
    guides: Option<Buffer<u8>>,
    split_search: Option<SplitSearch>,
}

impl Kernels for Passes {
    fn admit(&self, queue: &Queue, index: usize, frame: &DeviceFrame) -> Result<(), Error> {
        for pass in &self.0 {
            let bytes = pass.format.span(pass.planes.clone());
            let slot = index % ring_length(&pass.settings) * bytes.len();
            let guides = frame.guide.as_ref().zip(pass.guides.as_ref());
            for (planes, ring) in [(&frame.values, &pass.values)].into_iter().chain(guides) {
                queue.copy(planes, bytes.clone(), ring, slot)?;
            }
        }
        Ok(())
    }

    fn launch(
        &self,
        queue: &Queue,
        index: usize,
        window: Range<usize>,
        _: &DeviceFrame,
        result: &Buffer<u8>,
    ) -> Result<Vec<Event>, Error> {
        let mut launches = Vec::new();
        for pass in &self.0 {
            launches.extend(pass.launch(queue, index, &window, result)?);
        }
        Ok(launches)
    }

    fn tunings(&self) -> Vec<Tuning> {
        self.0.iter().filter_map(|pass| pass.built.tuning.clone()).collect()
    }

    fn launch_files(&self, device: &Device) -> Vec<Launch> {
        self.0.iter().map(|pass| pass.launch_file(device)).collect()
    }
}

fn ring_length(settings: &Settings) -> usize {
    2 * usize::from(settings.frame_radius) + 1
}

impl Pass {
    fn new(
        context: &Context,
        format: Format,
        settings: &Settings,
        planes: Range<usize>,
    ) -> Result<Self, Error> {
        let (source, shapes) = tiling::choose(context.device(), settings, planes.len())?;
        let squarings = match settings.weighting {
            Weighting::Exponential => -1,
            Weighting::Linear => 0,
            Weighting::Square => 1,
            Weighting::Eighth => 3,
        };
        let is_relative = settings.weighting == Weighting::Exponential && settings.own_share == 0.0;
        let options = format!(
            "-cl-denorms-are-zero -D CHANNELS={} -D HAS_GUIDE={} -D PATCH_RADIUS={} -D SQUARINGS={squarings} -D IS_RELATIVE={}{}",
            planes.len(),
            u8::from(settings.is_guided),
            settings.patch_radius,
            u8::from(is_relative),
            context.device().loop_limit().map_or("", |_| " -D IS_RESUMABLE"),
        );
        let ring = || context.buffer(ring_length(settings) * format.span(planes.clone()).len());
        let (values, guides) = (ring()?, settings.is_guided.then(ring).transpose()?);
        let source = source.replace("#include \"means.cl\"", include_str!("means.cl"));
        let tunable = Tunable::new("denoise", &source, &format, &options, shapes);
        let (built, size) = (tunable.build(context)?, format.plane_size(planes.start));
        Ok(Self {
            split_search: SplitSearch::new(
                context,
                &built,
                settings.search_radius,
                size,
                planes.len(),
            )?,
            built,
            tunable,
            settings: *settings,
            format,
            planes,
            values,
            guides,
        })
    }

    /// What makes x of the kernel's sum of squares.
    fn scale(&self, strength: f64) -> f32 {
        let factor =
            if self.format.color == Color::Rgb { 1.0 } else { 3.0 / self.planes.len() as f64 };
        let patch = f64::from(2 * self.settings.patch_radius + 1);
        let unit = self.format.depth.white() / 255.0 * strength * patch;
        // Infinity would make NaN of a distance of 0.
        (factor / (3.0 * unit * unit)).min(1e38) as f32
    }

    /// The rows for one launch that searches so many frames.
    fn band(&self, device: &Device, frames: usize) -> usize {
        if let Some(split_search) = &self.split_search {
            return split_search.rows;
        }
        let offsets = (2 * usize::from(self.settings.search_radius) + 1).pow(2);
        let pairs_in_row = self.format.plane_size(self.planes.start)[0] * offsets * frames;
        if device.kind == Kind::Cpu { PAIRS_ON_CPU } else { PAIRS_ON_GPU }.div_ceil(pairs_in_row)
    }

    /// One band of the middle frame.
    fn launch_file(&self, device: &Device) -> Launch {
        /// Gives the noise weights far from 0 and 1, so that a wrong sum shows.
        const STRENGTH: f64 = 24.0;
        let (mut settings, mut more) = (self.settings, "");
        // One launch must finish its search, so that has only one block of offsets.
        if self.split_search.is_some() {
            let search_radius = (tiling::short_span(settings.search_radius) as u8 - 1) / 2;
            settings = Settings { frame_radius: 0, search_radius, ..settings };
            more = "steps = [0, 1]\ncarried = \"null\"\n";
        }
        let Settings { frame_radius, search_radius, own_share, is_guided, .. } = settings;
        let (ring, [width, height]) =
            (ring_length(&settings), self.format.plane_size(self.planes.start));
        let height = height.min(self.band(device, ring));
        let (count, scale) = (self.planes.len() * width * height, self.scale(STRENGTH));
        let values = noise(self.format.depth, ring * count, 1);
        let guides =
            if is_guided { &noise(self.format.depth, ring * count, 2) } else { "\"values\"" };
        let arguments = format!(
            "values = {values}\nguides = {guides}\nframes = [{ring}, 0, {ring}, {frame_radius}]\n\
             results = {{ count = {count} }}\nfirst_result = 0\ntop = 0\nradius = {search_radius}\n\
             scale = {scale:?}\nown_share = {own_share:?}\n{more}"
        );
        let name = if self.planes.start == 0 { "denoise" } else { "denoise-chroma" };
        self.tunable.launch(name.to_owned(), [width, height], &arguments)
    }

    fn launch(
        &self,
        queue: &Queue,
        index: usize,
        window: &Range<usize>,
        result: &Buffer<u8>,
    ) -> Result<Vec<Event>, Error> {
        let Self { settings, format, built, .. } = self;
        let ring = ring_length(settings);
        let frames =
            [ring, window.start % ring, window.len(), index - window.start].map(|n| n as i32);
        let first_result = (format.span(self.planes.clone()).start / format.depth.bytes()) as u32;
        let [width, height] = format.plane_size(self.planes.start);
        let size = [width as i32, height as i32];
        let (radius, scale) = (i32::from(settings.search_radius), self.scale(settings.strength));
        let own_share = settings.own_share as f32;

        let [columns, rows] = built.tile;
        let band = self.band(queue.context().device(), window.len()).next_multiple_of(rows);
        let mut launches = Vec::new();
        for top in (0..height).step_by(band) {
            let global =
                [width.div_ceil(columns) * built.group, band.min(height - top).div_ceil(rows)];
            let top = top as i32;
            let arguments = [
                Argument::buffer(&self.values),
                Argument::buffer(self.guides.as_ref().unwrap_or(&self.values)),
                Argument::value(&frames),
                Argument::buffer(result),
                Argument::value(&first_result),
                Argument::value(&size),
                Argument::value(&top),
                Argument::value(&radius),
                Argument::value(&scale),
                Argument::value(&own_share),
            ];
            let launch = |more: &[Argument]| {
                queue.launch(
                    &built.kernel,
                    &global,
                    &[built.group, 1],
                    &[&arguments, more].concat(),
                )
            };
            let Some(split_search) = &self.split_search else {
                launches.push(launch(&[])?);
                continue;
            };
            for steps in split_search.steps(window.len()) {
                launches.push(launch(&[
                    Argument::value(&steps),
                    Argument::buffer(&split_search.means),
                ])?);
            }
        }
        Ok(launches)
    }
}
