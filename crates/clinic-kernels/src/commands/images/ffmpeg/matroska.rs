//! Just enough Matroska to give ffmpeg raw frames with their times. Y4M has no times, and IVF lacks
//! most pixel formats.

use super::pixels::Planar;

/// The IDs of elements.
const EBML: u32 = 0x1a45_dfa3;
const DOC_TYPE: u32 = 0x4282;
const SEGMENT: u32 = 0x1853_8067;
const INFO: u32 = 0x1549_a966;
const TIMESTAMP_SCALE: u32 = 0x2a_d7b1;
const TRACKS: u32 = 0x1654_ae6b;
const TRACK_ENTRY: u32 = 0xae;
const TRACK_NUMBER: u32 = 0xd7;
const TRACK_TYPE: u32 = 0x83;
const CODEC_ID: u32 = 0x86;
const VIDEO: u32 = 0xe0;
const PIXEL_WIDTH: u32 = 0xb0;
const PIXEL_HEIGHT: u32 = 0xba;
const FOURCC: u32 = 0x2e_b524;
const CLUSTER: u32 = 0x1f43_b675;
const TIMESTAMP: u32 = 0xe7;
const SIMPLE_BLOCK: u32 = 0xa3;

const UNKNOWN_LENGTH: u64 = (1 << 56) - 1;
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

/// An ID, and a length in its longest form.
fn start(id: u32, length: u64) -> Vec<u8> {
    [&id.to_be_bytes()[id.leading_zeros() as usize / 8..], &(1 << 56 | length).to_be_bytes()]
        .concat()
}

fn element(id: u32, content: &[u8]) -> Vec<u8> {
    [&start(id, content.len() as u64), content].concat()
}

fn number(id: u32, value: u64) -> Vec<u8> {
    element(id, &value.to_be_bytes())
}
