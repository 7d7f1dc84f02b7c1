//! The IDs of Matroska's elements, and how an element is written.

pub(super) const EBML: u32 = 0x1a45_dfa3;
pub(super) const DOC_TYPE: u32 = 0x4282;
pub(super) const VOID: u32 = 0xec;
pub(super) const CRC_32: u32 = 0xbf;
pub(super) const SEGMENT: u32 = 0x1853_8067;
pub(super) const SEEK_HEAD: u32 = 0x114d_9b74;
pub(super) const SEEK: u32 = 0x4dbb;
pub(super) const SEEK_ID: u32 = 0x53ab;
pub(super) const SEEK_POSITION: u32 = 0x53ac;
pub(super) const INFO: u32 = 0x1549_a966;
pub(super) const SEGMENT_UUID: u32 = 0x73a4;
pub(super) const TIMESTAMP_SCALE: u32 = 0x2a_d7b1;
pub(super) const TRACKS: u32 = 0x1654_ae6b;
pub(super) const TRACK_ENTRY: u32 = 0xae;
pub(super) const TRACK_NUMBER: u32 = 0xd7;
pub(super) const TRACK_TYPE: u32 = 0x83;
pub(super) const FLAG_ENABLED: u32 = 0xb9;
pub(super) const LANGUAGE_BCP47: u32 = 0x22_b59d;
pub(super) const CODEC_ID: u32 = 0x86;
pub(super) const VIDEO: u32 = 0xe0;
pub(super) const PIXEL_WIDTH: u32 = 0xb0;
pub(super) const PIXEL_HEIGHT: u32 = 0xba;
pub(super) const DISPLAY_WIDTH: u32 = 0x54b0;
pub(super) const DISPLAY_HEIGHT: u32 = 0x54ba;
pub(super) const DISPLAY_UNIT: u32 = 0x54b2;
pub(super) const FOURCC: u32 = 0x2e_b524;
pub(super) const PROJECTION: u32 = 0x7670;
pub(super) const CHAPTERS: u32 = 0x1043_a770;
pub(super) const EDITION_ENTRY: u32 = 0x45b9;
pub(super) const EDITION_FLAG_ORDERED: u32 = 0x45dd;
pub(super) const CHAPTER_ATOM: u32 = 0xb6;
pub(super) const CHAPTER_FLAG_HIDDEN: u32 = 0x98;
pub(super) const CHAPTER_DISPLAY: u32 = 0x80;
pub(super) const ATTACHMENTS: u32 = 0x1941_a469;
pub(super) const TAGS: u32 = 0x1254_c367;
pub(super) const TAG: u32 = 0x7373;
pub(super) const TARGETS: u32 = 0x63c0;
pub(super) const TAG_TRACK_UID: u32 = 0x63c5;
pub(super) const TAG_ATTACHMENT_UID: u32 = 0x63c6;
pub(super) const SIMPLE_TAG: u32 = 0x67c8;
pub(super) const TAG_BINARY: u32 = 0x4485;
pub(super) const CLUSTER: u32 = 0x1f43_b675;
pub(super) const TIMESTAMP: u32 = 0xe7;
pub(super) const SIMPLE_BLOCK: u32 = 0xa3;
pub(super) const CUES: u32 = 0x1c53_bb6b;
/// Bottom, top, left and right.
pub(super) const PIXEL_CROPS: [u32; 4] = [0x54aa, 0x54bb, 0x54cc, 0x54dd];
/// The UUIDs and the file names of the previous and the next segment, and the segment's family.
pub(super) const SEGMENT_LINKS: [u32; 5] = [0x3c_b923, 0x3e_b923, 0x3c_83ab, 0x3e_83bb, 0x4444];

pub(super) const UNKNOWN_LENGTH: u64 = (1 << 56) - 1;

/// An ID, and a length in its shortest form. A length of all ones would mean an unknown one.
pub(super) fn start(id: u32, length: u64) -> Vec<u8> {
    let width = (1..8).find(|width| length < (1 << (7 * width)) - 1).unwrap_or(8);
    let length = (1 << (7 * width) | length).to_be_bytes();
    [&id.to_be_bytes()[id.leading_zeros() as usize / 8..], &length[8 - width..]].concat()
}

pub(super) fn element(id: u32, content: &[u8]) -> Vec<u8> {
    [&start(id, content.len() as u64), content].concat()
}

/// It always has eight bytes.
pub(super) fn number(id: u32, value: u64) -> Vec<u8> {
    element(id, &value.to_be_bytes())
}
