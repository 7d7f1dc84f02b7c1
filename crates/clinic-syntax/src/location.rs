//! One `u32` names any place: in the options, in a file, or in a macro's expansion.
//!
//! Each inclusion of a file owns a range of locations as long as the file. Each expansion owns one
//! as long as the macro's body, so a token's location is its place in the body plus a constant.
//! Tokens of a macro's arguments keep the locations at which they were written.

use std::ops::Range;
use std::rc::Rc;

use crate::lexer::token_length;
use crate::{Source, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loc(pub(crate) u32);

const FIRST_EXPANSION: u32 = 3 << 29;

impl Loc {
    /// The place of a byte of the build options, which come first in every program.
    pub fn in_options(offset: usize) -> Self {
        Self(offset as u32)
    }

    pub fn is_in_macro(self) -> bool {
        self.0 >= FIRST_EXPANSION
    }

    #[inline]
    pub(crate) fn moved(self, distance: u32) -> Self {
        Self(self.0.wrapping_add(distance))
    }
}

/// A run of tokens, by the locations of its first and last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub first: Loc,
    pub last: Loc,
}

impl From<Loc> for Span {
    fn from(loc: Loc) -> Self {
        Self { first: loc, last: loc }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InclusionId(u32);

impl InclusionId {
    pub const OPTIONS: Self = Self(0);
    pub const PREDEFINED: Self = Self(1);
    pub const MAIN: Self = Self(2);
}

/// One reading of a file.
pub struct Inclusion {
    pub source: Rc<Source>,
    /// The `#include` or the `-include` that led here.
    pub included_at: Option<Span>,
    pub(crate) start: u32,
    /// The `#line` directives that were carried out, in order.
    pub(crate) renumberings: Vec<Renumbering>,
}

pub(crate) struct Renumbering {
    /// The line after the directive, and its new number.
    pub(crate) line: u32,
    pub(crate) number: u32,
    /// `None` until a directive has named one.
    pub(crate) file: Option<Rc<str>>,
}

impl Inclusion {
    /// The number that `#line` gives to `line`, and the name of the file, if it gives one.
    pub fn renumbered(&self, line: u32) -> Option<(u32, Option<&str>)> {
        let latest =
            self.renumberings[..self.renumberings.partition_point(|it| it.line <= line)].last()?;
        Some((latest.number.saturating_add(line - latest.line), latest.file.as_deref()))
    }

    /// The name of the file and the number of the line by which a compiler knows `line`.
    pub fn presumed(&self, line: u32) -> (String, u32) {
        let (number, file) = self.renumbered(line).unwrap_or((line, None));
        (file.map_or_else(|| self.source.path().display().to_string(), str::to_owned), number)
    }

    /// The first line that a compiler knows by this name and number.
    pub fn line_presumed_at(&self, file: &str, number: u32) -> Option<u32> {
        let renumbered = self
            .renumberings
            .iter()
            .filter_map(|it| it.line.checked_add(number.checked_sub(it.number)?));
        [number]
            .into_iter()
            .chain(renumbered)
            .find(|&line| self.presumed(line) == (file.to_owned(), number))
    }
}

/// One use of a macro.
pub struct Expansion {
    pub name: Symbol,
    /// From the macro's name to its closing parenthesis.
    pub call: Span,
    /// Where the body begins in the macro's definition.
    pub body: Loc,
    start: u32,
}

/// Bytes of one inclusion.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub inclusion: InclusionId,
    pub range: Range<usize>,
}

pub struct SourceMap {
    inclusions: Vec<Inclusion>,
    expansions: Vec<Expansion>,
    next_in_files: u32,
    next_in_macros: u32,
}

impl SourceMap {
    pub(crate) fn new() -> Self {
        Self {
            inclusions: Vec::new(),
            expansions: Vec::new(),
            next_in_files: 0,
            next_in_macros: FIRST_EXPANSION,
        }
    }

    /// The bytes of source read so far.
    pub(crate) fn size(&self) -> usize {
        self.next_in_files as usize
    }

    pub(crate) fn include(&mut self, source: Rc<Source>, included_at: Option<Span>) -> InclusionId {
        let start = self.next_in_files;
        self.next_in_files += source.text().len() as u32 + 1;
        self.inclusions.push(Inclusion { source, included_at, start, renumberings: Vec::new() });
        InclusionId(self.inclusions.len() as u32 - 1)
    }

    pub(crate) fn renumber(&mut self, inclusion: InclusionId, mut new: Renumbering) {
        let all = &mut self.inclusions[inclusion.0 as usize].renumberings;
        new.file = new.file.or_else(|| all.last()?.file.clone());
        all.push(new);
    }

    /// Records a use of the macro whose tokens span `body`, and returns the offset to add to their
    /// locations. `None` when the locations have run out.
    #[inline]
    pub(crate) fn expand(&mut self, name: Symbol, call: Span, body: Span) -> Option<u32> {
        let start = self.next_in_macros;
        self.next_in_macros = start.checked_add(body.last.0 - body.first.0 + 1)?;
        self.expansions.push(Expansion { name, call, start, body: body.first });
        Some(start - body.first.0)
    }

    pub fn inclusions(&self) -> impl ExactSizeIterator<Item = (InclusionId, &Inclusion)> {
        self.inclusions
            .iter()
            .enumerate()
            .map(|(index, inclusion)| (InclusionId(index as u32), inclusion))
    }

    pub fn expansions(&self) -> &[Expansion] {
        &self.expansions
    }

    /// The use of a macro whose body holds `loc`.
    pub fn expansion(&self, loc: Loc) -> Option<&Expansion> {
        let later = self.expansions.partition_point(|expansion| expansion.start <= loc.0);
        self.expansions[..later].last()
    }

    /// Which text holds `loc`: that of one inclusion, or the body of one use of a macro. The answer
    /// is the first location of that text.
    pub fn text_of(&self, loc: Loc) -> Loc {
        Loc(self
            .expansion(loc)
            .map_or_else(|| self[self.inclusion_at(loc)].start, |expansion| expansion.start))
    }

    /// The first and the last token of the macro body that holds `loc`, parameters included.
    pub fn body_of(&self, loc: Loc) -> Option<Span> {
        let later = self.expansions.partition_point(|expansion| expansion.start <= loc.0);
        let end = self.expansions.get(later).map_or(self.next_in_macros, |next| next.start);
        Some(Span { first: Loc(self.expansions[..later].last()?.start), last: Loc(end - 1) })
    }

    /// Where the token at `loc` was typed: for a token from a macro, in the macro's definition.
    pub fn spelling(&self, loc: Loc) -> Loc {
        self.expansion(loc).map_or(loc, |expansion| expansion.body.moved(loc.0 - expansion.start))
    }

    /// The way from `span` out to the text of a file: `span` itself, then the call of each macro
    /// that it came through. Both ends of each step are in one macro's body or, last, in a file.
    pub fn trail(&self, span: Span) -> impl Iterator<Item = Span> {
        std::iter::successors(Some(self.level(span)), |span| {
            Some(self.level(self.expansion(span.first)?.call))
        })
    }

    /// Widens `span` to whole macro calls until its ends are in the same text.
    fn level(&self, Span { mut first, mut last }: Span) -> Span {
        loop {
            let (left, right) = (self.expansion(first), self.expansion(last));
            let start = |expansion: Option<&Expansion>| expansion.map(|expansion| expansion.start);
            // A macro is expanded after the one that calls it, so the later one is the inner one.
            // The other end may be an argument, which lies inside the call.
            match (left, right) {
                (Some(Expansion { call, .. }), _) if start(left) > start(right) => {
                    first = call.first;
                    last = if self.same_text(last, call.last) { last.max(call.last) } else { last };
                }
                (_, Some(Expansion { call, .. })) if start(left) < start(right) => {
                    first = if self.same_text(first, call.first) {
                        first.min(call.first)
                    } else {
                        first
                    };
                    last = call.last;
                }
                _ if self.same_text(first, last) => {
                    return Span { first: first.min(last), last: first.max(last) };
                }
                _ => return first.into(),
            }
        }
    }

    fn same_text(&self, left: Loc, right: Loc) -> bool {
        self.text_of(left) == self.text_of(right)
    }

    /// The bytes at which a step of a [`trail`](Self::trail) was typed.
    pub fn position(&self, span: Span) -> Position {
        let (first, last) = (self.spelling(span.first), self.spelling(span.last));
        let inclusion = self.inclusion_at(first);
        let Inclusion { source, start, .. } = &self[inclusion];
        let last = if self.inclusion_at(last) == inclusion { last.max(first) } else { first };
        let [first, last] =
            [first, last].map(|loc| source.text().floor_char_boundary((loc.0 - start) as usize));
        Position { inclusion, range: first..last + token_length(&source.text()[last..]) }
    }

    /// The bytes of a file that produce `span`, whole macro calls included.
    pub fn origin(&self, span: Span) -> Position {
        self.position(self.trail(span).last().unwrap_or(span))
    }

    /// The location of a byte of an inclusion.
    pub fn loc(&self, inclusion: InclusionId, offset: usize) -> Loc {
        Loc(self[inclusion].start + offset as u32)
    }

    /// The place in a file of the token at `loc`, or of the name of the macro that led to it.
    pub fn outermost(&self, mut loc: Loc) -> Loc {
        while let Some(expansion) = self.expansion(loc) {
            loc = expansion.call.first;
        }
        loc
    }

    fn inclusion_at(&self, loc: Loc) -> InclusionId {
        InclusionId(
            self.inclusions.partition_point(|inclusion| inclusion.start <= loc.0) as u32 - 1,
        )
    }

    /// The offsets that put `position` in reading order: of each `#include` on the way, then its own.
    pub fn reading_order(&self, position: &Position) -> Vec<(bool, usize)> {
        let includer = |inner: &Position| Some(self.origin(self[inner.inclusion].included_at?));
        let chain = std::iter::successors(Some(position.clone()), includer);
        let mut order: Vec<_> =
            chain.map(|step| (step.inclusion != InclusionId::OPTIONS, step.range.start)).collect();
        order.reverse();
        order
    }
}

impl std::ops::Index<InclusionId> for SourceMap {
    type Output = Inclusion;

    fn index(&self, id: InclusionId) -> &Inclusion {
        &self.inclusions[id.0 as usize]
    }
}
