//! What an editor asks about a place in a program. This crate knows nothing of the protocol.
//!
//! Names are resolved from the scopes that the checker recorded, not from the tree, so the answers
//! hold in a statement that is still being typed.

#![forbid(unsafe_code)]

mod complete;
mod describe;
mod navigate;
mod outline;
mod rename;
mod resolve;
mod signature;

use std::ops::Range;
use std::rc::Rc;

use clinic_sema::tree::Tokens;
use clinic_sema::{Target, Unit};
use clinic_syntax::{InclusionId, Interner, Loc, Options, Position, Source, Span, token_ranges};

pub use self::complete::{Candidate, Completion};
pub use self::describe::Hover;
pub use self::outline::Entry;
pub use self::rename::{Renaming, Uses, unread_in_host, whole_words};
pub use self::signature::{Call, Signature};

/// One file of an analysed program. Offsets count the bytes of that file.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub unit: &'a Unit,
    pub symbols: &'a Interner,
    pub options: &'a Options,
    pub target: &'a Target,
    pub file: InclusionId,
}

/// Bytes of a file.
#[derive(Clone)]
pub struct Site {
    pub source: Rc<Source>,
    pub range: Range<usize>,
}

impl Site {
    /// The same bytes in the file that holds them, if they are in an embedded program.
    pub fn in_file(&self) -> Self {
        self.source
            .origin(self.range.clone())
            .map_or(self.clone(), |(source, range)| Self { source, range })
    }

    pub fn text(&self) -> &str {
        &self.source.text()[self.range.clone()]
    }

    /// The file's name and the line, as in `k.cl:3`.
    pub fn line(&self) -> String {
        let Self { source, range } = self.in_file();
        let name = source.path().file_name().unwrap_or_default();
        format!("{}:{}", name.display(), source.line_at(range.start))
    }
}

/// What a name names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Variable,
    Function,
    Type,
    Structure,
    Enumeration,
    Enumerator,
    Member,
    Macro,
    Keyword,
}

impl<'a> View<'a> {
    fn text(&self) -> &'a str {
        self.unit.source.map[self.file].source.text()
    }

    fn loc(&self, offset: usize) -> Loc {
        self.unit.source.map.loc(self.file, offset)
    }

    /// The tokens of the text that begin at or before `offset`, as they are typed.
    fn typed_up_to(&self, offset: usize) -> impl Iterator<Item = Range<usize>> {
        token_ranges(self.text()).take_while(move |range| range.start <= offset)
    }

    /// The identifier that the cursor is in, or at the end of.
    fn word_at(&self, offset: usize) -> Option<Range<usize>> {
        let touching = self.typed_up_to(offset).filter(|range| offset <= range.end);
        touching.filter(|range| is_identifier(&self.text()[range.clone()])).last()
    }

    /// The index of the last preprocessed token that comes from this file before `offset`.
    fn token_before(&self, offset: usize) -> Option<u32> {
        let (source, earlier) = (&self.unit.source, self.loc(0)..self.loc(offset));
        let (_end, tokens) = source.tokens.split_last()?;
        let last =
            tokens.iter().rposition(|token| earlier.contains(&source.map.outermost(token.loc)));
        last.map(|index| index as u32)
    }

    fn span(&self, tokens: impl Into<Tokens>) -> Span {
        tokens.into().span(&self.unit.source.tokens)
    }

    /// Where a name is spelt in the source. One that `##` makes is attributed to the call of its macro.
    fn position_of_name(&self, token: u32) -> Position {
        let (source, span) = (&self.unit.source, self.span(token));
        let typed = source.map.position(span);
        let text = &source.map[typed.inclusion].source.text()[typed.range.clone()];
        let is_whole = text == source.tokens[token as usize].spelling(self.symbols);
        if is_whole { typed } else { source.map.origin(span) }
    }

    /// `None` in the options and in the compiler's own macros, which are no files.
    fn site(&self, position: Position) -> Option<Site> {
        (position.inclusion >= InclusionId::MAIN).then(|| self.site_of(&position))
    }

    fn site_of(&self, Position { inclusion, range }: &Position) -> Site {
        Site { source: self.unit.source.map[*inclusion].source.clone(), range: range.clone() }
    }
}

fn is_identifier(token: &str) -> bool {
    let is_letter = |character: char| character.is_alphabetic() || character == '_';
    token.starts_with(is_letter) && !token.ends_with(['"', '\''])
}
