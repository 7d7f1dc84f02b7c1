//! The text of one file.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::embedding::{self, Change, Embedding, HOLE};
use crate::landmarks::Landmarks;
use crate::limits;
use crate::outline::{Piece, PieceKind, outline};

/// How a file was saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    characters: &'static encoding_rs::Encoding,
    has_mark: bool,
    /// The text comes from an editor that counts the mark as a character of the first line.
    shows_mark: bool,
    /// Lines end in a carriage return alone.
    has_bare_returns: bool,
}

impl Encoding {
    /// `text` as a driver should get it. Drivers read bytes, so UTF-16 becomes UTF-8.
    pub fn for_driver(self, text: &str) -> Cow<'_, [u8]> {
        self.characters.encode(text).0
    }

    /// `text` as the file was saved. A damaged file does not come back as it was.
    pub fn for_file(self, text: &str) -> Vec<u8> {
        let text =
            if self.has_bare_returns { replace_lone(text, '\n', "\r") } else { text.to_owned() };
        let text = if self.has_mark { format!("\u{feff}{text}") } else { text };
        if self.characters == encoding_rs::UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.characters == encoding_rs::UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            self.for_driver(&text).into_owned()
        }
    }

    /// Whether the file begins with a byte order mark.
    pub fn has_mark(self) -> bool {
        self.has_mark
    }
}

/// A source file, or text that stands for one. It caches its tokens for the first
/// [`Workspace`](crate::Workspace) that reads it.
pub struct Source {
    path: PathBuf,
    text: String,
    encoding: Encoding,
    pub(crate) landmarks: Landmarks,
    pieces: OnceCell<Vec<Piece>>,
    line_starts: OnceCell<Vec<u32>>,
    /// Where the text lies in other files, as it was before any edit.
    embedding: Option<Rc<Embedding>>,
    /// The edits since `embedding` was made.
    changes: OnceCell<Vec<Change>>,
    /// What the host defines when it runs. `None` for a program that is whole.
    host_names: Option<Rc<BTreeSet<String>>>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            text: text.into(),
            landmarks: Landmarks::default(),
            encoding: Encoding {
                characters: encoding_rs::UTF_8,
                has_mark: false,
                shows_mark: false,
                has_bare_returns: false,
            },
            pieces: OnceCell::new(),
            line_starts: OnceCell::new(),
            embedding: None,
            changes: OnceCell::new(),
            host_names: None,
        }
    }

    /// Reads `bytes` as their byte order mark says, else as UTF-16, UTF-8 or Latin-1.
    pub fn decode(path: impl Into<PathBuf>, bytes: Vec<u8>) -> io::Result<Self> {
        if bytes.len() > limits::FILE_SIZE {
            let message =
                format!("the file is larger than the limit of {} MiB", limits::FILE_SIZE >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        if bytes.starts_with(b"\xff\xfe\0\0") || bytes.starts_with(b"\0\0\xfe\xff") {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "the file is in UTF-32; save it as UTF-8",
            ));
        }
        let has_mark = encoding_rs::Encoding::for_bom(&bytes).is_some();
        let (text, characters, _) = encoding_without_mark(&bytes).decode(&bytes);
        let text = match text {
            Cow::Borrowed(all) if all.len() == bytes.len() => {
                String::from_utf8(bytes).map_err(io::Error::other)?
            }
            text => text.into_owned(),
        };
        // Compilers end a line at a carriage return that stands alone. Offsets are unchanged.
        let has_bare_returns = memchr::memchr_iter(b'\r', text.as_bytes())
            .any(|offset| text.as_bytes().get(offset + 1) != Some(&b'\n'));
        let text = if has_bare_returns { replace_lone(&text, '\r', "\n") } else { text };
        let encoding = Encoding { characters, has_mark, shows_mark: false, has_bare_returns };
        Ok(Self { encoding, ..Self::new(path, text) })
    }

    /// The text of an editor's buffer.
    pub fn of_buffer(path: impl Into<PathBuf>, text: &str) -> Self {
        let path = path.into();
        let mut source = Self::decode(&path, text.into()).unwrap_or_else(|_| Self::new(path, text));
        source.encoding.shows_mark = source.encoding.has_mark;
        source
    }

    /// What an editor counts before the start of the text.
    pub fn lead_in_buffer(&self) -> &'static str {
        if self.encoding.shows_mark { "\u{feff}" } else { "" }
    }

    /// The same file with other text.
    pub fn with_text(&self, text: String) -> Self {
        let (embedding, host_names) = (self.embedding.clone(), self.host_names.clone());
        Self { encoding: self.encoding, embedding, host_names, ..Self::new(&self.path, text) }
    }

    /// A program whose text lies in other files. Headers are looked for beside `path`.
    pub fn embedded(path: impl Into<PathBuf>, embedding: Embedding) -> Self {
        let source = Self::new(path, embedding.text());
        Self { embedding: Some(Rc::new(embedding)), ..source }
    }

    /// A copy, marked as a program that its host completes by defining `names` and filling the
    /// holes.
    pub fn with_host_names(&self, names: BTreeSet<String>) -> Self {
        Self { host_names: Some(Rc::new(names)), ..self.with_text(self.text.clone()) }
    }

    pub fn is_completed_by_host(&self) -> bool {
        self.host_names.is_some()
    }

    /// Whether only the host knows what `name` stands for.
    pub fn leaves_to_host(&self, name: &str) -> bool {
        self.host_names.as_ref().is_some_and(|names| name.contains(HOLE) || names.contains(name))
    }

    pub fn embedding(&self) -> Option<&Embedding> {
        self.embedding.as_deref()
    }

    /// The files in which the text is written, which is this one unless it is embedded.
    pub fn files(self: &Rc<Self>) -> Vec<&Rc<Self>> {
        let Some(embedding) = self.embedding() else { return vec![self] };
        let mut files = Vec::from_iter(embedding.segments().iter().map(|segment| &segment.file));
        files.dedup_by(|this, that| Rc::ptr_eq(this, that));
        files
    }

    /// How an embedded program has been edited.
    pub fn changes(&self) -> &[Change] {
        self.changes.get_or_init(|| match self.embedding() {
            Some(original) if original.text() != self.text => {
                embedding::changes(original.text(), &self.text)
            }
            _ => Vec::new(),
        })
    }

    /// The file in which `range` is written, and the bytes there, unless that is this one.
    pub fn origin(&self, range: Range<usize>) -> Option<(Rc<Self>, Range<usize>)> {
        let (embedding, changes) = (self.embedding()?, self.changes());
        let unedited = |offset: usize| match changes
            [..changes.partition_point(|it| it.new.start < offset)]
            .last()
        {
            Some(change) => change.old.end + offset.saturating_sub(change.new.end),
            None => offset,
        };
        embedding.origin(unedited(range.start)..unedited(range.end)).map(|it| (it.file, it.range))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The line that holds `offset`, counted from 1.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts().partition_point(|&start| start as usize <= offset) as u32
    }

    /// Where a line lies, without its line end.
    pub fn line_range(&self, line: u32) -> Option<Range<usize>> {
        let start = *self.line_starts().get(line.checked_sub(1)? as usize)? as usize;
        let next = self.line_starts().get(line as usize).map_or(self.text.len(), |&it| it as usize);
        let whole = &self.text[start..next];
        let bare = whole.strip_suffix("\r\n").or(whole.strip_suffix('\n')).unwrap_or(whole);
        Some(start..start + bare.len())
    }

    /// The bytes of the directive that holds `offset`, with its continued lines.
    pub fn directive_at(&self, offset: usize) -> Option<Range<usize>> {
        let pieces = self.pieces();
        let piece =
            pieces.get(pieces.partition_point(|piece| piece.range.end as usize <= offset))?;
        let range = piece.range.start as usize..piece.range.end as usize;
        (piece.kind != PieceKind::Text && range.contains(&offset)).then_some(range)
    }

    /// The bytes of every directive, in skipped groups too.
    pub fn directives(&self) -> impl Iterator<Item = Range<usize>> {
        let directives = self.pieces().iter().filter(|piece| piece.kind != PieceKind::Text);
        directives.map(|piece| piece.range.start as usize..piece.range.end as usize)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(ends.map(|end| end as u32 + 1)).collect()
        })
    }

    pub(crate) fn pieces(&self) -> &[Piece] {
        self.pieces.get_or_init(|| outline(&self.text))
    }
}

/// The decoder goes by a byte order mark, and must be told what to assume without one. A statistical
/// detector will not do: it may take Latin-1 for an encoding in which a backslash ends a character.
fn encoding_without_mark(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    match bytes {
        [1..=127, 0, 1..=127, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=127, 0, 1..=127, ..] => encoding_rs::UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    }
}

/// Replaces `end` wherever it is not part of a CRLF.
fn replace_lone(text: &str, end: char, replacement: &str) -> String {
    text.split("\r\n").map(|lines| lines.replace(end, replacement)).collect::<Vec<_>>().join("\r\n")
}
