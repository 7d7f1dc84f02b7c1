//! Video files, through the programs `ffmpeg` and `ffprobe`.
//!
//! One ffmpeg decodes the frames. A second reads the input again and copies its other streams. It
//! takes the results from a pipe, pairs them with the input's frames by their times, and replaces
//! only those frames' samples. So all that ffmpeg knows of a stream or a frame reaches the output,
//! without this code having to know of it. The container's other metadata is then copied, and the
//! two files' contents and times are compared.

mod clock;
mod decoder;
mod ebml;
mod encoder;
mod encoding;
mod graph;
mod log;
mod losses;
mod lossless;
mod matroska;
mod metadata;
mod muxer;
mod pixels;
mod plan;
mod probe;
mod process;
mod programs;
mod scratch;
mod source;
mod sync;
mod timeline;

pub(super) use self::decoder::Decoder;
pub(super) use self::encoder::Encoder;
pub(super) use self::muxer::Muxer;
pub(super) use self::plan::Plan;
pub(super) use self::source::Source;
