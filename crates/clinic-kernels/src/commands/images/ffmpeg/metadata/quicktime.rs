//! The boxes of MP4 and QuickTime files that hold user data, such as XMP and a camera's own boxes.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;

use super::{Node, Syntax, big_endian, code, read_range};

/// The ID of the root, and that of bytes at the end of a file which are no box.
const FILE: [u8; 4] = [0; 4];
const TRAILER: [u8; 4] = [0xff; 4];
/// Boxes of a file, a movie or a track that ffmpeg makes anew, and padding.
const STRUCTURE: [&[u8; 4]; 21] = [
    b"ftyp", b"moov", b"mdat", b"free", b"skip", b"wide", b"moof", b"mfra", b"sidx", b"styp",
    b"ssix", b"prft", b"pdin", b"mvhd", b"iods", b"trak", b"mvex", b"tkhd", b"edts", b"tref",
    b"mdia",
];
/// Boxes of a video's sample description that say how to show it, whatever its codec.
const DISPLAY: [&[u8; 4]; 7] = [b"clap", b"gama", b"amve", b"hfov", b"vexu", b"st3d", b"sv3d"];
/// User data that ffprobe shows, beside the boxes that begin with ©, and that of hint tracks.
const SHOWN: [&[u8; 4]; 7] = [b"meta", b"chpl", b"loci", b"name", b"free", b"hnti", b"hinf"];
/// The start of the UUID of the box that holds XMP.
const XMP: [u8; 4] = [0xbe, 0x7a, 0xcf, 0xcb];
/// A larger `uuid` box is named, and not read.
const LONGEST_COPIED: u64 = 64 << 20;

pub(super) struct QuickTime;

impl Syntax for QuickTime {
    fn read(&self, file: &File) -> io::Result<Node> {
        let node = |(id, _, body): Place| {
            let is_read =
                &id == b"moov" || &id == b"uuid" && body.end - body.start <= LONGEST_COPIED;
            let bytes = if is_read { read_range(file, body)? } else { Vec::new() };
            Ok(parse(FILE, id, &bytes, false))
        };
        let children = places(file)?.into_iter().map(node).collect::<io::Result<_>>()?;
        Ok(Node { children, ..Node::default() })
    }

    fn name(&self, parent: u32, node: &Node) -> Option<String> {
        let id = &node.id.to_be_bytes();
        let is_named = match (&parent.to_be_bytes(), id) {
            (_, b"XMP_") => return Some("the XMP".to_owned()),
            (_, b"uuid") if node.data.starts_with(&XMP) => return Some("the XMP".to_owned()),
            (_, &TRAILER) => return Some("the data after the last box".to_owned()),
            // ffprobe shows the movie's tags, and the track's apertures follow from other boxes.
            (b"moov", b"meta") | (_, b"udta" | b"tapt" | &[0, 0, 0, 0]) => false,
            (&FILE | b"moov" | b"trak", _) => !STRUCTURE.contains(&id),
            (b"udta", _) => id[0] != 0xa9 && !SHOWN.contains(&id),
            _ => DISPLAY.contains(&id),
        };
        is_named.then(|| format!("the box `{}`", code(node.id)))
    }

    fn is_copied(&self, parent: u32, node: &Node) -> bool {
        match (&parent.to_be_bytes(), &node.id.to_be_bytes()) {
            // Other boxes at the top may hold offsets into the file.
            (&FILE, id) => id == b"uuid" && !node.data.is_empty(),
            (b"moov" | b"trak", id) => {
                matches!(id, b"udta" | b"meta" | b"uuid" | b"tapt" | b"load")
            }
            (_, id) => DISPLAY.contains(&id),
        }
    }

    fn track_kind<'a>(&self, node: &'a Node) -> Option<&'a [u8]> {
        let [media, handler] = [*b"mdia", *b"hdlr"].map(u32::from_be_bytes);
        node.child(media)?.child(handler)?.data.get(8..12)
    }

    /// ffmpeg writes the movie box last, so it can grow without moving a sample.
    fn write(&self, mut file: &File, root: &Node) -> io::Result<()> {
        let places = places(file)?;
        let Some((id, start, _)) = places.last().filter(|place| &place.0 == b"moov") else {
            return Ok(());
        };
        let nodes = root.children.iter().skip_while(|node| &node.id.to_be_bytes() != id);
        file.set_len(*start)?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(&Vec::from_iter(nodes.flat_map(serialize)))
    }
}

/// A box's type, its start, and where its body is.
type Place = ([u8; 4], u64, Range<u64>);

/// The box that begins with `bytes` at the start of `room`, if it fits there.
fn place(bytes: &[u8], room: Range<u64>) -> Option<Place> {
    let (header, length) = match big_endian(bytes.get(..4)?) {
        0 => (8, room.end - room.start),
        1 => (16, big_endian(bytes.get(8..16)?)),
        length => (8, length),
    };
    let id = bytes.get(4..8)?.try_into().ok()?;
    let fits = (header..=room.end - room.start).contains(&length);
    fits.then(|| (id, room.start, room.start + header..room.start + length))
}

/// The boxes at the top of a file.
fn places(file: &File) -> io::Result<Vec<Place>> {
    let (mut places, mut start, end) = (Vec::new(), 0, file.metadata()?.len());
    while start + 8 <= end {
        let found = place(&read_range(file, start..start + 16)?, start..end);
        let found = found.unwrap_or((TRAILER, start, start..end));
        start = found.2.end;
        places.push(found);
    }
    Ok(places)
}

/// Only the boxes that lead to user data are taken apart.
fn parse(parent: [u8; 4], id: [u8; 4], body: &[u8], is_video: bool) -> Node {
    let is_video = is_video || &id == b"minf" && body.get(4..8) == Some(b"vmhd");
    let head = match (&parent, &id) {
        (&FILE, b"moov") | (b"moov", b"trak" | b"udta") | (b"trak", b"mdia" | b"udta") => 0,
        (b"mdia", b"minf") | (b"minf", b"stbl") => 0,
        (b"stbl", b"stsd") if is_video => 8,
        (b"stsd", _) => 78,
        _ => body.len(),
    };
    let whole = || Node { id: u32::from_be_bytes(id), data: body.to_vec(), children: Vec::new() };
    let Some((data, mut rest)) = body.split_at_checked(head) else { return whole() };
    let mut children = Vec::new();
    // QuickTime may end a list with four zeros.
    while rest.iter().any(|&byte| byte != 0) {
        let Some((child, _, body)) = place(rest, 0..rest.len() as u64) else { return whole() };
        children.push(parse(id, child, &rest[body.start as usize..body.end as usize], is_video));
        rest = &rest[body.end as usize..];
    }
    Node { id: u32::from_be_bytes(id), data: data.to_vec(), children }
}

fn serialize(node: &Node) -> Vec<u8> {
    let children = Vec::from_iter(node.children.iter().flat_map(serialize));
    let length = (8 + node.data.len() + children.len()) as u32;
    [&length.to_be_bytes()[..], &node.id.to_be_bytes(), &node.data, &children].concat()
}
