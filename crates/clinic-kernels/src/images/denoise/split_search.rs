//! A search in several launches, for a device that limits the turns of a work-item's loops.

use clinic_runtime::{Buffer, Context};

use super::tiling;
use crate::images::Error;
use crate::images::tunable::Built;

/// More than the turns that `gpu.cl` takes for an offset, or for a tile, if no loop is unrolled.
const TURNS_FOR_OFFSET: usize = 700;
/// The means of about this many pixels are kept between launches.
const PIXELS: usize = 1 << 20;

pub(super) struct SplitSearch {
    /// The blocks of offsets in one frame, and in one launch.
    blocks_in_frame: usize,
    blocks_at_once: usize,
    /// The most rows in a band.
    pub(super) rows: usize,
    pub(super) means: Buffer<f32>,
}

impl SplitSearch {
    /// `None` for a device without a limit.
    pub(super) fn new(
        context: &Context,
        built: &Built,
        radius: u8,
        [width, height]: [usize; 2],
        channels: usize,
    ) -> Result<Option<Self>, Error> {
        let Some(turns) = context.device().loop_limit() else { return Ok(None) };
        let (span, width) = (tiling::short_span(radius), width.next_multiple_of(built.tile[0]));
        let rows = PIXELS.div_ceil(width).min(height).next_multiple_of(built.tile[1]);
        Ok(Some(Self {
            blocks_in_frame: (2 * usize::from(radius) + 1).div_ceil(span).pow(2),
            // Two more offsets' worth for the start and the end.
            blocks_at_once: (turns / TURNS_FOR_OFFSET - 2) / (span * span + 1),
            rows,
            means: context.buffer(width * rows * (channels + 2))?,
        }))
    }

    /// Each launch's first block, and the one after its last.
    pub(super) fn steps(&self, frames: usize) -> impl Iterator<Item = [i32; 2]> {
        let (blocks, at_once) = (self.blocks_in_frame * frames, self.blocks_at_once);
        let bounds = move |first: usize| [first, blocks.min(first + at_once)].map(|it| it as i32);
        (0..blocks).step_by(at_once).map(bounds)
    }
}
