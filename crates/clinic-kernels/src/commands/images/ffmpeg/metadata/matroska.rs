//! The elements of a Matroska file that ffmpeg drops or flattens.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;

use super::super::ebml::*;
use super::{Node, Syntax, big_endian, read_range};

/// The elements at the top that are read.
const READ: [u32; 4] = [INFO, TRACKS, CHAPTERS, TAGS];
/// The elements below those that are taken apart.
const MASTERS: [u32; 7] =
    [TRACK_ENTRY, VIDEO, EDITION_ENTRY, CHAPTER_ATOM, TAG, TARGETS, SIMPLE_TAG];
/// Elements that lie deeper are kept as bytes.
const DEEPEST: usize = 16;
/// Room for a longer index of the elements at the top.
const SEEK_HEAD_ROOM: usize = 256;
/// An ID and a length in its longest form.
const VOID_HEADER: usize = 9;

pub(super) struct Matroska;

impl Syntax for Matroska {
    fn read(&self, file: &File) -> io::Result<Node> {
        let places = places(file)?.into_iter().filter(|(id, ..)| READ.contains(id));
        let nodes = places.map(|(id, _, body)| Ok(parse(id, &read_range(file, body)?, 0)));
        Ok(Node { children: nodes.collect::<io::Result<_>>()?, ..Node::default() })
    }

    fn name(&self, parent: u32, node: &Node) -> Option<String> {
        let is_set = big_endian(&node.data) != 0;
        let has_several = |id| node.children.iter().filter(|child| child.id == id).count() > 1;
        let name = match node.id {
            id if PIXEL_CROPS.contains(&id) && is_set => "the cropping",
            id if SEGMENT_LINKS.contains(&id) => "the links to other files",
            PROJECTION => "the projection",
            LANGUAGE_BCP47 if node.data.contains(&b'-') => "the region or script of a language",
            CHAPTERS if has_several(EDITION_ENTRY) => "the editions",
            EDITION_FLAG_ORDERED if is_set => "the order in which chapters play",
            CHAPTER_ATOM if parent == CHAPTER_ATOM => "the nested chapters",
            CHAPTER_ATOM if has_several(CHAPTER_DISPLAY) => "the chapters' other names",
            CHAPTER_FLAG_HIDDEN if is_set => "the hiding of chapters",
            TAG_BINARY => "the binary tags",
            _ => return None,
        };
        Some(name.to_owned())
    }

    fn is_copied(&self, parent: u32, node: &Node) -> bool {
        match (parent, node.id) {
            (_, CHAPTERS) | (TRACK_ENTRY, LANGUAGE_BCP47 | FLAG_ENABLED) => true,
            (INFO, id) => id == SEGMENT_UUID || SEGMENT_LINKS.contains(&id),
            // The display size counts after the cropping, so the two go together.
            (VIDEO, PROJECTION | DISPLAY_WIDTH | DISPLAY_HEIGHT | DISPLAY_UNIT) => true,
            (VIDEO, id) => PIXEL_CROPS.contains(&id),
            // ffmpeg gives tracks and attachments new UIDs, and copies their tags.
            (TAGS, TAG) => !node.child(TARGETS).iter().flat_map(|it| &it.children).any(|target| {
                [TAG_TRACK_UID, TAG_ATTACHMENT_UID].contains(&target.id)
                    && big_endian(&target.data) != 0
            }),
            _ => false,
        }
    }

    fn track_kind<'a>(&self, node: &'a Node) -> Option<&'a [u8]> {
        node.child(TRACK_TYPE).map(|kind| &*kind.data)
    }

    /// Writes all that precedes the first cluster anew, if it fits there, so that no cluster moves.
    fn write(&self, mut file: &File, root: &Node) -> io::Result<()> {
        let places = places(file)?;
        let Some(cluster) = places.iter().position(|(id, ..)| *id == CLUSTER) else {
            return Ok(());
        };
        let (origin, (before, after)) = (places[0].1, places.split_at(cluster));
        let mut elements = Vec::from_iter(root.children.iter().map(|it| (it.id, serialize(it))));
        for (id, start, body) in before.iter().filter(|(id, ..)| *id == ATTACHMENTS) {
            elements.push((*id, read_range(file, *start..body.end)?));
        }
        let seek_head = |mut position: u64| {
            let moved = elements.iter().map(|(id, bytes)| {
                position += bytes.len() as u64;
                (*id, position - bytes.len() as u64)
            });
            let cues = after.iter().filter(|(id, ..)| *id == CUES).map(|it| (CUES, it.1 - origin));
            let entries = moved.chain(cues).flat_map(|(id, position)| {
                let entry = [element(SEEK_ID, &id.to_be_bytes()), number(SEEK_POSITION, position)];
                element(SEEK, &entry.concat())
            });
            element(SEEK_HEAD, &Vec::from_iter(entries))
        };
        let mut header = seek_head(seek_head(0).len() as u64);
        header.extend(elements.iter().flat_map(|(_, bytes)| bytes));
        let room = (after[0].1 - origin) as usize;
        let Some(spare) = room.checked_sub(header.len() + VOID_HEADER) else { return Ok(()) };
        header.push(VOID as u8);
        header.extend((1 << 56 | spare as u64).to_be_bytes());
        header.resize(room, 0);
        file.seek(SeekFrom::Start(origin))?;
        file.write_all(&header)
    }
}

pub(super) fn padding(input: &Node) -> usize {
    SEEK_HEAD_ROOM + serialize(input).len()
}

/// An element's ID, its start, and where its body is.
type Place = (u32, u64, Range<u64>);

/// The element that begins with `bytes` at the offset `start`.
fn place(bytes: &[u8], start: u64) -> Option<Place> {
    let width = |bytes: &[u8]| Some(bytes.first()?.leading_zeros() as usize + 1);
    let (id, rest) = bytes.split_at_checked(width(bytes).filter(|&it| it <= 4)?)?;
    let length = rest.get(..width(rest).filter(|&it| it <= 8)?)?;
    let body = start + (id.len() + length.len()) as u64;
    let length = big_endian(length) ^ 1 << (7 * length.len());
    Some((big_endian(id) as u32, start, body..body + length))
}

/// The elements in the first segment.
fn places(file: &File) -> io::Result<Vec<Place>> {
    let (mut places, mut start, end) = (Vec::new(), 0, file.metadata()?.len());
    while start < end
        && let Some(found @ (id, _, _)) = place(&read_range(file, start..start + 12)?, start)
    {
        start = if id == SEGMENT { found.2.start } else { found.2.end };
        match id {
            SEGMENT => places.clear(),
            EBML if !places.is_empty() => break,
            _ => places.push(found),
        }
    }
    Ok(places)
}

/// Checksums and padding are left out, since a change would make the checksums wrong.
fn parse(id: u32, body: &[u8], depth: usize) -> Node {
    let whole = || Node { id, data: body.to_vec(), children: Vec::new() };
    if depth > DEEPEST || depth > 0 && !MASTERS.contains(&id) {
        return whole();
    }
    let (mut node, mut rest) = (Node { id, ..Node::default() }, body);
    while !rest.is_empty() {
        let found = place(rest, 0).filter(|(.., body)| body.end <= rest.len() as u64);
        let Some((child, _, body)) = found else { return whole() };
        if child != CRC_32 && child != VOID {
            node.children.push(parse(
                child,
                &rest[body.start as usize..body.end as usize],
                depth + 1,
            ));
        }
        rest = &rest[body.end as usize..];
    }
    // The default unit must replace the one that ffmpeg wrote.
    if node.child(DISPLAY_WIDTH).is_some() && node.child(DISPLAY_UNIT).is_none() {
        node.children.push(Node { id: DISPLAY_UNIT, data: vec![0], children: Vec::new() });
    }
    node
}

fn serialize(node: &Node) -> Vec<u8> {
    let children = node.children.iter().flat_map(serialize);
    element(node.id, &Vec::from_iter(node.data.iter().copied().chain(children)))
}
