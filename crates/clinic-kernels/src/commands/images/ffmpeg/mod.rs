//! Video files, through the programs `ffmpeg` and `ffprobe`.
//!
//! One ffmpeg decodes the frames. A second reads the input again and copies its other streams. It
//! takes the results from a pipe, pairs them with the input's frames by their times, and replaces
//! only those frames' samples. So all that ffmpeg knows of a stream or a frame reaches the output,
//! without this code having to know of it. Afterwards the two files are compared.

mod decoder;
mod encoder;
mod encoding;
mod graph;
mod log;
mod losses;
mod matroska;
mod muxer;
mod pixels;
mod plan;
mod probe;
mod process;
mod scratch;
mod source;
mod timeline;

pub(super) use self::encoder::Encoder;
pub(super) use self::muxer::Muxer;
pub(super) use self::plan::Plan;
pub(super) use self::source::Source;
