//! The host of the Sobel kernel.

use std::ops::Range;

use clinic_runtime::{Argument, Context, Event, Kernel, Queue};

use super::filter::{DeviceFrame, Kernels, Plan, build};
use super::{Color, Error, Filter, Format};

/// For each work-item.
const ROWS: usize = 4;
const GROUP: usize = 128;

struct Edges {
    kernel: Kernel,
    size: [usize; 2],
    /// For each work-item.
    columns: usize,
}

impl Filter {
    /// The magnitude of the 3x3 Sobel gradient of the luma. RGB becomes gray, and YUV keeps its
    /// planes, without colour. Alpha is copied.
    pub fn edges(context: &Context, format: Format) -> Result<Self, Error> {
        let is_rgb = format.checked()?.color == Color::Rgb;
        let plan = Plan {
            input: format,
            output: if is_rgb { Format { color: Color::Gray, ..format } } else { format },
            sent: format.span(0..if is_rgb { 3 } else { 1 }),
            returned: format.span(0..1),
            complete: remove_color,
            reach: 0,
            is_guided: false,
        };
        // Vectors must be aligned, in every row.
        let columns = 1 << format.width.trailing_zeros().min(2);
        let options = format!("-D COLUMNS={columns} -D ROWS={ROWS}");
        let kernel = build(context, "edges", include_str!("edges.cl"), &format, &options)?;
        let kernels = Box::new(Edges { kernel, size: format.plane_size(0), columns });
        Ok(Self { queue: context.queue()?, plan, kernels })
    }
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
    ) -> Result<Vec<Event>, Error> {
        let ([width, height], size) = (self.size, self.size.map(|side| side as i32));
        let group = GROUP.min(self.kernel.group_size());
        let global = [(width / self.columns).next_multiple_of(group), height.div_ceil(ROWS)];
        let arguments = [
            Argument::buffer(&frame.values),
            Argument::buffer(&frame.result),
            Argument::value(&size),
        ];
        Ok(vec![queue.launch(&self.kernel, &global, &[group, 1], &arguments)?])
    }
}
