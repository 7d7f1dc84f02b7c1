//! The metadata of a container that ffmpeg neither shows nor copies. It is copied into an output of
//! the same kind after ffmpeg has written that, and is otherwise named.

mod avi;
mod matroska;
mod quicktime;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

/// A box of QuickTime, an element of Matroska, or a chunk of AVI.
#[derive(Clone, Default, PartialEq)]
struct Node {
    id: u32,
    /// The bytes before the children.
    data: Vec<u8>,
    children: Vec<Node>,
}

/// What is particular to one kind of container.
trait Syntax: Sync {
    /// Reads the tree of nodes, without the frames and the sound.
    fn read(&self, file: &File) -> io::Result<Node>;

    /// The name under which the loss of a node is reported, unless ffprobe would show that loss.
    fn name(&self, parent: u32, node: &Node) -> Option<String>;

    /// Whether a node is copied whole, in the place of those with its ID that ffmpeg wrote.
    fn is_copied(&self, _parent: u32, _node: &Node) -> bool {
        false
    }

    /// What a track holds, such as sound. Tracks of one kind keep their order in the output.
    fn track_kind<'a>(&self, _node: &'a Node) -> Option<&'a [u8]> {
        None
    }

    /// Puts a changed tree back into a file that ffmpeg wrote.
    fn write(&self, _file: &File, _root: &Node) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Metadata {
    syntax: Option<&'static dyn Syntax>,
    root: Node,
}

impl Metadata {
    pub(super) fn read(file: &File, demuxer: &str) -> io::Result<Self> {
        let syntax: &dyn Syntax = match demuxer {
            "mov" => &quicktime::QuickTime,
            "matroska" => &matroska::Matroska,
            "avi" => &avi::Avi,
            _ => return Ok(Self::default()),
        };
        Ok(Self { syntax: Some(syntax), root: syntax.read(file)? })
    }

    /// The bytes that ffmpeg must leave free in a Matroska file for [`Self::copy_to`].
    pub(super) fn matroska_padding(&self) -> usize {
        matroska::padding(&self.root)
    }

    /// `file` is the same kind of container.
    pub(super) fn copy_to(&self, file: &File) -> io::Result<()> {
        let Some(syntax) = self.syntax else { return Ok(()) };
        let mut root = syntax.read(file)?;
        root.take_from(&self.root, syntax);
        syntax.write(file, &root)
    }

    /// The names of the nodes that `output` lacks.
    pub(super) fn missing_from(&self, output: &Self) -> Vec<String> {
        let (Some(syntax), kept) = (self.syntax, output.root.descendants()) else {
            return Vec::new();
        };
        let nodes = self.root.descendants().into_iter();
        let names = nodes.filter_map(|it| syntax.name(it.0, it.1).filter(|_| !kept.contains(&it)));
        Vec::from_iter(BTreeSet::from_iter(names))
    }
}

impl Node {
    fn child(&self, id: u32) -> Option<&Self> {
        self.children.iter().find(|child| child.id == id)
    }

    /// Each with its parent's ID.
    fn descendants(&self) -> Vec<(u32, &Self)> {
        let own = self.children.iter().map(|child| (self.id, child));
        own.chain(self.children.iter().flat_map(Self::descendants)).collect()
    }

    /// Takes the nodes that are copied from `old`, which is this node's counterpart in the input.
    fn take_from(&mut self, old: &Self, syntax: &dyn Syntax) {
        let is_copied = |node: &&Self| syntax.is_copied(old.id, node);
        let (copied, rest): (Vec<_>, Vec<_>) = old.children.iter().partition(is_copied);
        self.children.retain(|new| !is_copied(&new) || copied.iter().all(|it| it.id != new.id));
        let kind = |node: &Self| (node.id, syntax.track_kind(node).map(<[u8]>::to_vec));
        for wanted in BTreeSet::from_iter(rest.iter().map(|node| kind(node))) {
            let olds = Vec::from_iter(rest.iter().filter(|node| kind(node) == wanted));
            let news =
                self.children.iter_mut().filter(|it| !is_copied(&&**it) && kind(it) == wanted);
            let news = Vec::from_iter(news);
            // With another count, it is not known which belong together.
            if news.len() == olds.len() {
                news.into_iter().zip(olds).for_each(|(new, old)| new.take_from(old, syntax));
            }
        }
        self.children.extend(copied.into_iter().cloned());
    }
}

/// Returns fewer bytes where the file ends.
fn read_range(mut file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(range.start))?;
    file.take(range.end - range.start).read_to_end(&mut bytes).map(|_| bytes)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The text of a four-character code.
fn code(id: u32) -> String {
    id.to_be_bytes().escape_ascii().to_string()
}
