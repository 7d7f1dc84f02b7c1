//! Just enough Matroska to give ffmpeg raw frames with their times. Y4M has no times, and IVF lacks
//! most pixel formats.

use super::ebml::*;
use super::pixels::Planar;

/// Track 1, at its cluster's time, and a key frame.
const BLOCK_HEADER: [u8; 4] = [0x81, 0, 0, 0x80];
/// Matroska has no time before 0, so all times are made this many steps late.
pub(super) const DELAY: i64 = 1 << 24;
/// ffmpeg reads no longer block.
pub(super) const LONGEST_FRAME: usize = (1 << 28) - BLOCK_HEADER.len();

/// All that comes before the first frame.
pub(super) fn header(planar: &Planar) -> Vec<u8> {
    let video = [
        number(PIXEL_WIDTH, planar.format.width as u64),
        number(PIXEL_HEIGHT, planar.format.height as u64),
        element(FOURCC, &planar.fourcc),
    ];
    let track = [
        number(TRACK_NUMBER, 1),
        number(TRACK_TYPE, 1),
        element(CODEC_ID, b"V_UNCOMPRESSED"),
        element(VIDEO, &video.concat()),
    ];
    [
        element(EBML, &element(DOC_TYPE, b"matroska")),
        start(SEGMENT, UNKNOWN_LENGTH),
        element(INFO, &number(TIMESTAMP_SCALE, 1)),
        element(TRACKS, &element(TRACK_ENTRY, &track.concat())),
    ]
    .concat()
}

/// What comes before a frame of this length.
pub(super) fn frame_header(nanoseconds: u64, length: usize) -> Vec<u8> {
    let block = start(SIMPLE_BLOCK, (BLOCK_HEADER.len() + length) as u64);
    let cluster = [number(TIMESTAMP, nanoseconds), block, BLOCK_HEADER.to_vec()].concat();
    [start(CLUSTER, (cluster.len() + length) as u64), cluster].concat()
}
