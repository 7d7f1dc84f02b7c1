//! A filter as a node of VapourSynth's graph.

use std::ops::Range;

use clinic_kernels::images::{Filter, RandomAccess, Role, Source};
use vapoursynth_sys::VSVideoInfo;

use super::api::{Call, Frame, NewFrame, Node, Render, Request};
use super::format;
use crate::failure::Result;

const FULL_COLOR_RANGE: i64 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Output {
    /// Of the input's format, with the planes that are not computed shared with it.
    Alike,
    /// Gray, in the full range.
    Mask,
}

pub(super) struct VideoFilter {
    filter: RandomAccess,
    clip: Node,
    guide: Option<Node>,
    output: Output,
    info: VSVideoInfo,
}

impl VideoFilter {
    pub(super) fn create(
        call: &Call,
        filter: Filter,
        clip: Node,
        guide: Option<Node>,
        output: Output,
    ) -> Node {
        let mut info = *clip.info();
        if output == Output::Mask {
            info.format = format::gray(info.format);
        }
        call.create_node(Self { filter: RandomAccess::new(filter), clip, guide, output, info })
    }
}

impl Render for VideoFilter {
    fn info(&self) -> &VSVideoInfo {
        &self.info
    }

    fn inputs(&self) -> impl Iterator<Item = &Node> {
        [&self.clip].into_iter().chain(&self.guide)
    }

    fn window(&self, index: usize) -> Range<usize> {
        self.filter.window(index, self.info.numFrames as usize)
    }

    fn render(&self, request: &Request, index: usize) -> Result<NewFrame> {
        let window = self.window(index);
        let fetch = |node| window.clone().map(|index| request.frame(node, index)).collect();
        let inputs = Inputs {
            frames: self.info.numFrames as usize,
            first: window.start,
            values: fetch(&self.clip),
            guides: self.guide.as_ref().map(fetch).unwrap_or_default(),
        };
        let own = &inputs.values[index - window.start];
        let mut result = request.new_frame(&self.info, own, self.filter.planes());
        self.filter.apply(&inputs, index, |plane, samples| result.write(plane, samples))?;
        if self.output == Output::Mask {
            // A flat area is 0 whatever the input's range. Versions that have `_Range` translate this.
            result.set_property(c"_ColorRange", FULL_COLOR_RANGE);
            // VapourSynth's resizers refuse a gray frame that says it is RGB.
            if format::is_rgb(&self.clip.info().format) {
                result.remove_property(c"_Matrix");
            }
        }
        Ok(result)
    }
}

/// The frames of one window.
struct Inputs {
    frames: usize,
    first: usize,
    values: Vec<Frame>,
    guides: Vec<Frame>,
}

impl Source for Inputs {
    /// A node has one clip for life.
    fn identity(&self) -> u64 {
        0
    }

    fn frames(&self) -> usize {
        self.frames
    }

    fn read(&self, role: Role, index: usize, plane: usize, samples: &mut [u8]) {
        let frames = match role {
            Role::Values => &self.values,
            Role::Guide => &self.guides,
        };
        frames[index - self.first].read(plane, samples);
    }
}
