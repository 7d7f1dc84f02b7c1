//! VapourSynth's formats, as the filters know them.

use clinic_kernels::images::{Color, Format};
use vapoursynth_sys::{
    VSColorFamily_cfGray, VSColorFamily_cfRGB, VSColorFamily_cfYUV, VSSampleType_stFloat,
    VSVideoFormat, VSVideoInfo,
};

use crate::failure::{Failure, Result};
use crate::layout::Sample;

const GRAY: i32 = VSColorFamily_cfGray as i32;
const RGB: i32 = VSColorFamily_cfRGB as i32;
const YUV: i32 = VSColorFamily_cfYUV as i32;

pub(super) fn of(info: &VSVideoInfo) -> Result<Format> {
    let VSVideoFormat { bitsPerSample: bits, subSamplingW, subSamplingH, .. } = info.format;
    let color = match (info.format.colorFamily, info.width) {
        (GRAY, 1..) => Color::Gray,
        (RGB, 1..) => Color::Rgb,
        (YUV, 1..) => Color::Yuv([1 << subSamplingW, 1 << subSamplingH]),
        _ => return Err(Failure::Argument("a clip's format and size must be constant".to_owned())),
    };
    let sample = sample(&info.format).ok_or_else(|| {
        Failure::Argument(format!(
            "samples must be integers of 8 to 16 bits, or floats, not integers of {bits} bits"
        ))
    })?;
    let depth = sample.depth(2f64.powi(bits) - 1.0);
    Ok(Format { color, ..Format::gray(info.width as usize, info.height as usize, depth) })
}

pub(super) fn sample(format: &VSVideoFormat) -> Option<Sample> {
    Sample::of(format.sampleType == VSSampleType_stFloat as i32, format.bytesPerSample as usize)
}

/// One plane of the same samples.
pub(super) fn gray(format: VSVideoFormat) -> VSVideoFormat {
    VSVideoFormat { colorFamily: GRAY, subSamplingW: 0, subSamplingH: 0, numPlanes: 1, ..format }
}

pub(super) fn is_rgb(format: &VSVideoFormat) -> bool {
    format.colorFamily == RGB
}

pub(super) fn check_guide(guide: &VSVideoInfo, clip: &VSVideoInfo) -> Result<()> {
    let (guide_format, clip_format) = (of(guide)?, of(clip)?);
    let fault = if guide_format != clip_format {
        format!("rclip is {guide_format}, but clip is {clip_format}")
    } else if guide.numFrames != clip.numFrames {
        format!("rclip has {} frames, but clip has {}", guide.numFrames, clip.numFrames)
    } else {
        return Ok(());
    };
    Err(Failure::Argument(fault))
}
