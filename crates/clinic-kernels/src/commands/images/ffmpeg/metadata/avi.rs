//! The chunks of an AVI file that ffmpeg does not read. They are named, and not copied.

use std::fs::File;
use std::io;
use std::ops::Range;

use super::{Node, Syntax, code, read_range};

/// Chunks and lists that ffmpeg reads, and padding.
const KNOWN: [&[u8; 4]; 15] = [
    b"avih",
    b"strh",
    b"strf",
    b"strn",
    b"indx",
    b"vprp",
    b"odml",
    b"IDIT",
    b"INFO",
    b"movi",
    b"idx1",
    b"AVIX",
    b"JUNK",
    b"JUNQ",
    b"\0\0\0\0",
];
/// The lists that lead to the streams' headers, from the outermost.
const LISTS: [&[u8; 4]; 3] = [b"AVI ", b"hdrl", b"strl"];

pub(super) struct Avi;

impl Syntax for Avi {
    fn read(&self, file: &File) -> io::Result<Node> {
        Ok(Node { children: chunks(file, 0..file.metadata()?.len(), &LISTS)?, ..Node::default() })
    }

    fn name(&self, _: u32, node: &Node) -> Option<String> {
        (!KNOWN.contains(&&node.id.to_be_bytes())).then(|| format!("the chunk `{}`", code(node.id)))
    }
}

/// The chunks in a range, with those inside `lists` in the lists' place. A list has its type as its ID.
fn chunks(file: &File, mut range: Range<u64>, lists: &[&[u8; 4]]) -> io::Result<Vec<Node>> {
    let mut nodes = Vec::new();
    while range.start + 12 <= range.end {
        let header = read_range(file, range.start..range.start + 12)?;
        let [id, length, kind] = header.as_chunks::<4>().0 else { break };
        let end = range.start + 8 + u64::from(u32::from_le_bytes(*length));
        let id = if matches!(id, b"RIFF" | b"LIST") { kind } else { id };
        if lists.first() == Some(&id) {
            nodes.extend(chunks(file, range.start + 12..end.min(range.end), &lists[1..])?);
        } else {
            nodes.push(Node { id: u32::from_be_bytes(*id), ..Node::default() });
        }
        range.start = if id == &[0; 4] { range.end } else { end.next_multiple_of(2) };
    }
    Ok(nodes)
}
