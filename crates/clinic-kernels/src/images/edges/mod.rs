//! The host of the Sobel kernel.

use std::ops::Range;

use clinic_runtime::{Argument, Buffer, Context, Device, Event, Queue};

use super::filter::{DeviceFrame, FrameTransfer, Kernels};
use super::tunable::{Built, Shapes, Tunable, noise};
use super::{Color, Error, Filter, Format, Launch, Tuning};

/// For each work-item.
const ROWS: usize = 4;
const GROUP: usize = 128;

struct Edges {
    tunable: Tunable,
    built: Built,
    format: Format,
}

impl Filter {
    /// The magnitude of the 3x3 Sobel gradient of the luma. RGB becomes gray, and YUV keeps its
    /// planes, without colour. Alpha is copied.
    pub fn edges(context: &Context, format: Format) -> Result<Self, Error> {
        let is_rgb = format.checked()?.color == Color::Rgb;
        let transfer = FrameTransfer {
            input: format,
            output: if is_rgb { Format { color: Color::Gray, ..format } } else { format },
            sent: 0..if is_rgb { 3 } else { 1 },
            returned: 0..1,
            complete: remove_color,
            reach: 0,
            is_guided: false,
        };
        let tunable = Tunable::new(
            "edges",
            include_str!("edges.cl"),
            &format,
            "",
            shapes(&format, context.device()),
        );
        let kernels = Box::new(Edges { built: tunable.build(context)?, tunable, format });
        Ok(Self { queue: context.queue()?, transfer, kernels })
    }
}

/// With the usual one.
fn shapes(format: &Format, device: &Device) -> (Shapes, Vec<usize>) {
    let (width, largest) = (format.width, device.limits.group_size);
    let shapes = Shapes {
        macros: vec![
            ("COLUMNS", vec![1, 2, 4, 8, 16]),
            ("ROWS", vec![1, 2, 3, 4, 6, 8]),
            ("GROUP", vec![16, 32, 64, 128, 256]),
        ],
        // Vectors must be aligned, in every row.
        constraints: vec![format!("{width} % COLUMNS == 0"), format!("GROUP <= {largest}")],
        group: "GROUP".to_owned(),
        tile: ["GROUP * COLUMNS", "ROWS"].map(String::from),
    };
    (shapes, vec![1 << width.trailing_zeros().min(2), ROWS, GROUP.min(largest)])
}

fn remove_color(format: &Format, frame: &mut [u8]) {
    match format.color {
        Color::Gray => {}
        Color::Rgb => frame.copy_within(format.span(3..format.planes()), format.span(0..1).end),
        Color::Yuv(_) => {
            let (chroma, mut filled) = (&mut frame[format.span(1..3)], format.depth.bytes());
            format.depth.write(format.depth.white() / 2.0, &mut chroma[..filled]);
            while filled < chroma.len() {
                chroma.copy_within(..filled.min(chroma.len() - filled), filled);
                filled *= 2;
            }
        }
    }
}

impl Kernels for Edges {
    fn admit(&self, _: &Queue, _: usize, _: &DeviceFrame) -> Result<(), Error> {
        Ok(())
    }

    fn launch(
        &self,
        queue: &Queue,
        _: usize,
        _: Range<usize>,
        frame: &DeviceFrame,
        result: &Buffer<u8>,
    ) -> Result<Vec<Event>, Error> {
        let (Format { width, height, .. }, Built { kernel, group, tile, .. }) =
            (self.format, &self.built);
        let (size, columns) = ([width as i32, height as i32], tile[0] / group);
        let group = kernel.group_size().min(*group);
        let global = [(width / columns).next_multiple_of(group), height.div_ceil(tile[1])];
        let arguments =
            [Argument::buffer(&frame.values), Argument::buffer(result), Argument::value(&size)];
        Ok(vec![queue.launch(kernel, &global, &[group, 1], &arguments)?])
    }

    fn tunings(&self) -> Vec<Tuning> {
        Vec::from_iter(self.built.tuning.clone())
    }

    fn launch_files(&self, _: &Device) -> Vec<Launch> {
        let Format { width, height, color, depth, .. } = self.format;
        let picture = noise(depth, width * height * if color == Color::Rgb { 3 } else { 1 }, 1);
        let arguments = format!("picture = {picture}\nresult = {{ count = {} }}\n", width * height);
        vec![self.tunable.launch("edges".to_owned(), [width, height], &arguments)]
    }
}
