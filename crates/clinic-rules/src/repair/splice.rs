//! Changes to the bytes of one text.

use std::collections::BTreeMap;
use std::ops::Range;

use clinic_syntax::{InclusionId, token_ranges};

use super::print::would_join;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Splice {
    /// The first inclusion of the file.
    pub(super) file: InclusionId,
    pub(super) range: Range<usize>,
    pub(super) change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Wrap(String, String),
    Replace(String),
    Preamble(String),
}

impl Change {
    /// Whether it matters where the tokens start, and where they end.
    pub(super) fn sides(&self) -> (bool, bool) {
        match self {
            Self::Wrap(before, after) => (!before.is_empty(), !after.is_empty()),
            _ => (true, true),
        }
    }

    pub(super) fn has_lines(&self) -> bool {
        match self {
            Self::Wrap(before, after) => before.contains('\n') || after.contains('\n'),
            Self::Replace(text) | Self::Preamble(text) => text.contains('\n'),
        }
    }
}

impl Splice {
    /// Whether one would destroy text that the other changes.
    fn clashes_with(&self, other: &Self) -> bool {
        let destroys = |this: &Self, that: &Self| {
            let is_inside = |offset: usize| this.range.start < offset && offset < this.range.end;
            match (&this.change, &that.change) {
                (Change::Replace(_), Change::Replace(_)) => {
                    this.range.start < that.range.end && that.range.start < this.range.end
                }
                (Change::Replace(text), _)
                    if text.is_empty() && this.range.start == that.range.start =>
                {
                    true
                }
                (Change::Replace(_), _) => is_inside(that.range.start) || is_inside(that.range.end),
                _ => false,
            }
        };
        self.file == other.file && self != other && (destroys(self, other) || destroys(other, self))
    }
}

/// Splices that do not clash, in the order in which they were added.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) splices: Vec<Splice>,
    /// The indices of the splices that begin or end at each place.
    ends: BTreeMap<(InclusionId, usize), Vec<usize>>,
    /// The index of the replacement that begins at each place. They do not overlap.
    replacements: BTreeMap<(InclusionId, usize), usize>,
}

impl Batch {
    /// Adds all of `splices`, or none if one clashes.
    pub(super) fn add_all(&mut self, splices: Vec<Splice>) -> bool {
        let mut own = Self::default();
        for splice in splices {
            if self.clashes_with(&splice) || own.clashes_with(&splice) {
                return false;
            }
            own.add(splice);
        }
        own.splices.into_iter().for_each(|splice| self.add(splice));
        true
    }

    fn clashes_with(&self, new: &Splice) -> bool {
        let [start, end] = [new.range.start, new.range.end].map(|offset| (new.file, offset));
        let destroyed =
            matches!(new.change, Change::Replace(_)).then(|| self.ends.range(start..=end));
        let destroyers =
            [start, end].into_iter().flat_map(|at| self.replacements.range(..=at).rev().take(2));
        (destroyed.into_iter().flatten().flat_map(|(_, indices)| indices))
            .chain(destroyers.map(|(_, index)| index))
            .any(|&index| new.clashes_with(&self.splices[index]))
    }

    fn add(&mut self, new: Splice) {
        let [start, end] = [new.range.start, new.range.end].map(|offset| (new.file, offset));
        [start, end]
            .into_iter()
            .for_each(|at| self.ends.entry(at).or_default().push(self.splices.len()));
        if matches!(new.change, Change::Replace(_)) {
            self.replacements.insert(start, self.splices.len());
        }
        self.splices.push(new);
    }
}

/// `text` with `splices`, which do not clash. With `keeps_lines`, every line keeps its number.
pub(super) fn apply(text: &str, splices: &[&Splice], keeps_lines: bool) -> String {
    // At one offset: what ends there from the inside out, then what begins there from the outside in.
    // Of two wraps of the same text, the later is the outer.
    let mut pieces = Vec::new();
    for (turn, Splice { range, change, .. }) in (0..).zip(splices) {
        let (start, end, depth) =
            (range.start..range.start, range.end..range.end, (range.len() as isize, turn));
        let mut add = |range, class: u8, order: (isize, isize), text| {
            pieces.push((range, (class, order), text))
        };
        match change {
            Change::Preamble(lines) if keeps_lines => {
                add(0..0, 0, depth, format!("{lines}#line 1\n"))
            }
            Change::Preamble(lines) => {
                add(top_of(text)..top_of(text), 0, depth, format!("{lines}\n"))
            }
            Change::Wrap(before, after) if range.is_empty() => {
                add(start, 2, depth, format!("{before}{after}"))
            }
            Change::Wrap(before, after) => {
                add(end, 1, depth, after.clone());
                add(start, 3, (-depth.0, -depth.1), before.clone());
            }
            Change::Replace(new) if keeps_lines => {
                let old = &text[range.clone()];
                let lost = old.matches('\n').count().saturating_sub(new.matches('\n').count());
                let line_end =
                    if old.contains("\\\n") || old.contains("\\\r\n") { "\\\n" } else { "\n" };
                add(range.clone(), 4, depth, new.clone() + &line_end.repeat(lost));
            }
            Change::Replace(new) if new.is_empty() => {
                add(with_blanks(text, range.clone()), 4, depth, String::new())
            }
            Change::Replace(new) => add(range.clone(), 4, depth, new.clone()),
        }
    }
    pieces.sort_by_key(|(range, order, _)| (range.start, *order));
    let (mut edited, mut copied) = (String::new(), 0);
    let mut append = |more: &str| {
        let is_new_name = more.starts_with(|first: char| first.is_alphanumeric() || first == '_');
        let joins = would_join(&edited, more) && (is_new_name || is_one_operator(&edited, more));
        edited.extend([if joins { " " } else { "" }, more]);
    };
    for (range, _, new) in
        pieces.into_iter().filter(|(range, _, new)| !range.is_empty() || !new.is_empty())
    {
        append(text.get(copied..range.start).unwrap_or_default());
        append(&with_line_ends_of(text, &new));
        copied = copied.max(range.end);
    }
    append(&text[copied..]);
    edited
}

/// Whether the end of one text and the start of another make an operator, or begin a comment.
fn is_one_operator(left: &str, right: &str) -> bool {
    let pair: String = left.chars().next_back().into_iter().chain(right.chars().next()).collect();
    !pair.starts_with(char::is_alphanumeric) && token_ranges(&pair).count() < 2
}

pub(super) fn with_line_ends_of(text: &str, new: &str) -> String {
    let is_crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    if is_crlf { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new.to_owned() }
}

/// Where code begins: after the comments that open the file, but before one that follows a gap,
/// which is about the code below it.
pub(super) fn top_of(text: &str) -> usize {
    let first = token_ranges(text).next().map_or(0, |token| token.start);
    let mut line_starts = text[..first].match_indices('\n').map(|(offset, _)| offset + 1).rev();
    let is_between_comments =
        |&offset: &usize| text[..offset].rfind("/*") <= text[..offset].rfind("*/");
    let follows_gap = |&offset: &usize| {
        text[..offset].trim_end_matches(['\r', '\n']).len() + 1
            < offset - usize::from(text[..offset].ends_with("\r\n"))
    };
    let after_gap = line_starts.clone().filter(is_between_comments).find(follows_gap);
    after_gap.or_else(|| line_starts.find(is_between_comments)).unwrap_or(0)
}

/// `range` with the blanks after it, or with its whole lines if nothing else is on them.
fn with_blanks(text: &str, range: Range<usize>) -> Range<usize> {
    let start = text[..range.start].trim_end_matches([' ', '\t']).len();
    let rest = text[range.end..].trim_start_matches([' ', '\t']);
    let end = text.len() - rest.len();
    let starts_line = start == 0 || text[..start].ends_with('\n');
    let line_end = ["\r\n", "\n"].into_iter().find(|line_end| rest.starts_with(line_end));
    match line_end {
        _ if starts_line && text[range.clone()].ends_with('\n') => start..range.end,
        Some(line_end) if starts_line => start..end + line_end.len(),
        Some(_) => start..end,
        None => range.start..end,
    }
}
