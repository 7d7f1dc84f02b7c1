//! Finds the text to change for an edit to preprocessed tokens, or declines.
//!
//! A token can be reached where it is typed, or through the call of any macro that it came through.
//! Text that is expanded several times is changed only if every expansion wants the same change.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use clinic_sema::tree::Tokens;
use clinic_syntax::{
    InclusionId, Interner, Loc, Position, Preprocessed, Span, Symbol, TokenKind, token_ranges,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Edit;
use super::consumed::Consumed;
use super::print::{Kept, print};
use super::splice::{Change, Splice};

/// A place in a file, whichever inclusion of it is meant: by the first inclusion, and the offset.
type Typed = (InclusionId, usize);
type Ways = FxHashMap<Vec<Typed>, usize>;

pub(crate) struct Placer<'a> {
    source: &'a Preprocessed,
    symbols: &'a Interner,
    /// For each inclusion, the first one of the same file.
    files: FxHashMap<InclusionId, InclusionId>,
    /// The tokens that are typed at each place.
    copies: OnceCell<FxHashMap<Typed, Vec<u32>>>,
    /// How many calls of macros are typed at each place.
    calls: OnceCell<FxHashMap<Typed, usize>>,
    /// For a place and a depth, how many of the tokens typed there have come through each chain of
    /// macro calls.
    ways: RefCell<FxHashMap<(Typed, usize), Ways>>,
    /// The calls that are in no other, in order.
    outermost_calls: OnceCell<Vec<Position>>,
    consumed: OnceCell<Consumed>,
    /// Macros that other builds may call too. Their bodies are edited only as a last resort.
    shared: FxHashSet<Symbol>,
    /// Line ends in new text become spaces.
    keeps_lines: bool,
}

/// One way to make an edit.
struct Candidate {
    splice: Splice,
    /// How many times the program holds that text.
    expansions: usize,
    /// The shared macro that has it in its body.
    shared: Option<Symbol>,
}

impl<'a> Placer<'a> {
    pub(crate) fn new(
        source: &'a Preprocessed,
        symbols: &'a Interner,
        files: FxHashMap<InclusionId, InclusionId>,
        keeps_lines: bool,
    ) -> Self {
        Self {
            source,
            symbols,
            files,
            copies: OnceCell::new(),
            calls: OnceCell::new(),
            ways: RefCell::default(),
            outermost_calls: OnceCell::new(),
            consumed: OnceCell::new(),
            shared: FxHashSet::default(),
            keeps_lines,
        }
    }

    pub(crate) fn sparing(self, shared: FxHashSet<Symbol>) -> Self {
        Self { shared, ..self }
    }

    /// A shared macro that must be edited, if `edit` has no other place.
    pub(crate) fn shared_macro_needed(&self, edit: &Edit) -> Option<Symbol> {
        let candidates = self.candidates(edit);
        candidates.iter().map(|it| it.shared).collect::<Option<Vec<_>>>()?.first().copied()
    }

    /// The splice for each of `edits`, which are distinct, if it has one. Only those for which
    /// `may_share` holds go into a shared macro.
    pub(super) fn place(
        &self,
        edits: &[&Edit],
        may_share: impl Fn(&Edit) -> bool,
    ) -> Vec<Option<Splice>> {
        let allowed = |&edit: &&Edit| {
            let mut candidates = self.candidates(edit);
            candidates.retain(|candidate| candidate.shared.is_none() || may_share(edit));
            candidates.sort_by_key(|candidate| candidate.shared.is_some());
            candidates
        };
        let candidates: Vec<_> = edits.iter().map(allowed).collect();
        let mut wanted_by = FxHashMap::<&Splice, FxHashSet<usize>>::default();
        for (index, candidates) in candidates.iter().enumerate() {
            for candidate in candidates {
                wanted_by.entry(&candidate.splice).or_default().insert(index);
            }
        }
        let mut placed = vec![None; edits.len()];
        for candidate in candidates.iter().flatten() {
            let group = &wanted_by[&candidate.splice];
            if group.len() >= candidate.expansions
                && group.iter().all(|&index| placed[index].is_none())
            {
                group.iter().for_each(|&index| placed[index] = Some(candidate.splice.clone()));
            }
        }
        placed
    }

    /// The best first.
    fn candidates(&self, edit: &Edit) -> Vec<Candidate> {
        let once = |Position { inclusion, range }: Position, change| {
            vec![Candidate {
                splice: Splice { file: self.files[&inclusion], range, change },
                expansions: 1,
                shared: None,
            }]
        };
        let lines =
            |text: &String| if self.keeps_lines { text.replace('\n', " ") } else { text.clone() };
        match edit {
            Edit::Either(edits) => edits.iter().flat_map(|edit| self.candidates(edit)).collect(),
            Edit::Text(position, text) => once(position.clone(), Change::Replace(text.clone())),
            Edit::Preamble(inclusion, text) => once(
                Position { inclusion: self.root(*inclusion), range: 0..0 },
                Change::Preamble(text.clone()),
            ),
            Edit::Wrap { tokens, before, after, beside } => {
                let change = Change::Wrap(lines(before), lines(after));
                match beside.and_then(|token| self.loc(token)) {
                    Some(loc) => self
                        .within(self.source.map.text_of(loc), *tokens, &change)
                        .into_iter()
                        .collect(),
                    None => self.around(*tokens, &change, true),
                }
            }
            Edit::Replace { tokens, text, hides_macros } => {
                self.around(*tokens, &Change::Replace(lines(text)), *hides_macros)
            }
        }
    }

    fn root(&self, inclusion: InclusionId) -> InclusionId {
        let map = &self.source.map;
        let includer = |&inner: &InclusionId| Some(map.origin(map[inner].included_at?).inclusion);
        let files = std::iter::successors(Some(inclusion), includer)
            .filter(|&file| file >= InclusionId::MAIN);
        files.last().unwrap_or(InclusionId::MAIN)
    }

    fn loc(&self, token: u32) -> Option<Loc> {
        self.source
            .tokens
            .get(token as usize)
            .filter(|token| token.kind != TokenKind::End)
            .map(|token| token.loc)
    }

    /// What stands for `token` in `text`: itself or a macro call, with how many calls deep it is.
    fn lift(&self, token: u32, text: Loc) -> Option<(usize, Span)> {
        let map = &self.source.map;
        let found = map
            .trail(self.loc(token)?.into())
            .enumerate()
            .find(|(_, step)| map.text_of(step.first) == text);
        found.filter(|&(depth, _)| depth > 0 || is_typed(self.source, self.symbols, token))
    }

    fn around(&self, tokens: Tokens, change: &Change, hides_macros: bool) -> Vec<Candidate> {
        let map = &self.source.map;
        let (first, last) = (tokens.start, tokens.end - 1);
        let mut texts = Vec::new();
        let within = tokens.indices().find(|&token| self.loc(token).is_some_and(Loc::is_in_macro));
        for loc in [first, last, within.unwrap_or(first), first.wrapping_sub(1), last + 1]
            .into_iter()
            .filter_map(|token| self.loc(token))
        {
            for text in map.trail(loc.into()).map(|step| map.text_of(step.first)) {
                if !texts.contains(&text) {
                    texts.push(text);
                }
            }
        }
        // A named constant or type may have users that this program does not see.
        texts.sort_by_key(|&text| {
            map.expansion(text).is_some_and(|used| used.call.first == used.call.last)
        });
        let is_typed_in = |token, text| self.lift(token, text).is_some_and(|(depth, _)| depth == 0);
        texts.retain(|&text| hides_macros || (is_typed_in(first, text) && is_typed_in(last, text)));
        texts.retain(|text| !(text.is_in_macro() && change.has_lines()));
        texts.into_iter().filter_map(|text| self.within(text, tokens, change)).collect()
    }

    /// The bytes of `text` that stand for `tokens` and no others.
    fn within(&self, text: Loc, tokens: Tokens, change: &Change) -> Option<Candidate> {
        let map = &self.source.map;
        let inclusion = map.position(text.into()).inclusion;
        if inclusion < InclusionId::MAIN {
            return None;
        }
        let source = map[inclusion].source.text();
        let bytes = |token: u32| {
            self.lift(token, text).map(|(depth, span)| (depth, map.position(span).range))
        };
        let (previous, next) = (bytes(tokens.start.wrapping_sub(1)), bytes(tokens.end));
        let inside: Vec<_> =
            tokens.indices().filter_map(|token| Some((token, bytes(token)?))).collect();
        let mut hull = inside
            .iter()
            .map(|(_, (_, range))| range.clone())
            .reduce(|left, right| left.start.min(right.start)..left.end.max(right.end));
        let mut witness = inside.first().map(|&(token, (depth, _))| (token, depth));

        // If the range begins or ends with a macro's argument, the parameter has left no token. It
        // is found next to one of the macro's own tokens, or at an end of the body.
        let (has_start, has_end) = change.sides();
        let body = map.body_of(text).map(|body| map.position(body).range);
        if has_start && bytes(tokens.start).is_none() {
            let start = match (&previous, &body) {
                (Some((0, own)), Some(_)) => {
                    witness = Some((tokens.start - 1, 0));
                    own.end + token_ranges(&source[own.end..]).next()?.start
                }
                (_, Some(body))
                    if self.is_edge(text, tokens.start, tokens.start.wrapping_sub(1)) =>
                {
                    body.start
                }
                _ => return None,
            };
            hull = Some(start..hull.map_or(start, |hull| hull.end));
        }
        if has_end && bytes(tokens.end - 1).is_none() {
            let end = match (&next, &body) {
                (Some((0, own)), Some(_)) => {
                    witness = Some((tokens.end, 0));
                    source[..own.start].trim_end_matches([' ', '\t', '\\', '\r', '\n']).len()
                }
                (_, Some(body)) if self.is_edge(text, tokens.end - 1, tokens.end) => body.end,
                _ => return None,
            };
            hull = Some(hull.map_or(end, |hull| hull.start)..end);
        }
        let mut hull = hull?;
        if has_start && has_end {
            hull = self.with_whole_calls(text, hull);
        }
        let is_swallowed = |neighbour: &Option<(usize, Range<usize>)>| {
            neighbour
                .as_ref()
                .is_some_and(|(_, range)| hull.start <= range.start && range.end <= hull.end)
        };
        if (has_start && is_swallowed(&previous))
            || (has_end && is_swallowed(&next))
            || hull.start > hull.end
        {
            return None;
        }
        let range = match (has_start, has_end) {
            (true, true) => hull,
            (true, false) => hull.start..hull.start,
            (false, _) => hull.end..hull.end,
        };
        let (token, depth) = witness?;
        let splice = Splice { file: self.files[&inclusion], range, change: change.clone() };
        let consumed =
            self.consumed.get_or_init(|| Consumed::new(self.source, self.symbols, &self.files));
        if consumed.would_change(&splice, source) {
            return None;
        }
        let holder = map.expansion(text);
        // A use in an `#if`, or one that becomes a string, has left no token to ask for the edit.
        let uses = holder.map_or(0, |used| consumed.uses_of(used));
        let shared = holder.map(|used| used.name).filter(|name| self.shared.contains(name));
        Some(Candidate { splice, expansions: self.expansions(token, depth).max(uses), shared })
    }

    /// Whether the macro call whose body is `text` gives the token `inner`, but not its neighbour.
    fn is_edge(&self, text: Loc, inner: u32, neighbour: u32) -> bool {
        let map = &self.source.map;
        let Some(call) = map.expansion(text).map(|used| used.call) else { return false };
        let is_inside = |token| {
            let lifted = self.lift(token, map.text_of(call.first));
            lifted.is_some_and(|(_, span)| call.first <= span.first && span.last <= call.last)
        };
        is_inside(inner) && !is_inside(neighbour)
    }

    /// Widens `range` where it begins or ends inside the arguments of a macro call.
    fn with_whole_calls(&self, text: Loc, mut range: Range<usize>) -> Range<usize> {
        let map = &self.source.map;
        let source = map[map.position(text.into()).inclusion].source.text();
        let depth = |depth: &mut i32, byte: u8| {
            *depth += i32::from(byte == b'(') - i32::from(byte == b')');
            Some(*depth)
        };
        let depths: Vec<_> =
            source.get(range.clone()).unwrap_or_default().bytes().scan(0, depth).collect();
        if depths.iter().all(|&depth| depth >= 0) && depths.last().is_none_or(|&depth| depth == 0) {
            return range;
        }
        for used in map.expansions().iter().filter(|used| map.text_of(used.call.first) == text) {
            let call = map.position(used.call).range;
            if call.contains(&range.start) != call.contains(&(range.end - 1)) {
                range = range.start.min(call.start)..range.end.max(call.end);
            }
        }
        range
    }

    fn typed(&self, span: Span) -> Typed {
        let Position { inclusion, range } = self.source.map.position(span);
        (self.files[&inclusion], range.start)
    }

    /// How often the program expands a call that is typed where `call` is.
    fn calls_at(&self, call: Typed) -> usize {
        let calls = self.calls.get_or_init(|| {
            let mut calls = FxHashMap::default();
            for used in self.source.map.expansions() {
                *calls.entry(self.typed(used.call.first.into())).or_default() += 1;
            }
            calls
        });
        calls.get(&call).copied().unwrap_or_default()
    }

    /// How many times the program holds the text that stands for `token`, `depth` calls out.
    fn expansions(&self, token: u32, depth: usize) -> usize {
        let map = &self.source.map;
        let typed = |span| self.typed(span);
        let copies = self.copies.get_or_init(|| {
            let mut copies = FxHashMap::<_, Vec<_>>::default();
            for (index, loc) in (0..).map_while(|index| Some((index, self.loc(index)?))) {
                copies.entry(typed(loc.into())).or_default().push(index);
            }
            copies
        });
        let way = |token: u32| {
            map.trail(self.source.tokens[token as usize].loc.into()).take(depth + 1).map(typed)
        };
        let (own, mut ways) = (Vec::from_iter(way(token)), self.ways.borrow_mut());
        let ways = ways.entry((own[0], depth)).or_insert_with(|| {
            let mut ways = Ways::default();
            for &other in copies.get(&own[0]).into_iter().flatten() {
                *ways.entry(way(other).collect()).or_default() += 1;
            }
            ways
        });
        let alike = ways.get(&own).copied().unwrap_or(1);
        // A call gives other tokens where its macro has been defined anew, or its arguments differ.
        let call = way(token).last().filter(|_| depth > 0);
        alike.max(call.map_or(0, |call| self.calls_at(call)))
    }

    /// The last resort: writes out the macro calls that the ends of `tokens` come from.
    pub(super) fn expand(&self, tokens: Tokens) -> Vec<Splice> {
        let map = &self.source.map;
        let start_of = |position: &Position| (position.inclusion, position.range.start);
        let calls = self.outermost_calls.get_or_init(|| {
            let mut calls: Vec<_> = map.expansions().iter().map(|it| map.origin(it.call)).collect();
            calls.sort_by_key(|call| (start_of(call), std::cmp::Reverse(call.range.end)));
            calls.dedup_by(|inner, outer| {
                inner.inclusion == outer.inclusion && inner.range.end <= outer.range.end
            });
            calls
        });
        let origin = |token: u32| Some(map.origin(self.loc(token)?.into()));
        let expand = |token: u32| {
            let at = origin(token)?;
            let holds = |outer: &Position, inner: &Position| {
                outer.inclusion == inner.inclusion && outer.range.contains(&inner.range.start)
            };
            let later = calls.partition_point(|call| start_of(call) <= start_of(&at));
            let call = calls[..later].last().filter(|call| holds(call, &at))?.clone();
            // Another inclusion of its file may expand it differently.
            if self.calls_at((self.files[&call.inclusion], call.range.start)) > 1 {
                return None;
            }
            let is_inside = |index: &u32| origin(*index).is_some_and(|other| holds(&call, &other));
            let start = (0..=token).rev().take_while(is_inside).last()?;
            let end = (token..u32::MAX).take_while(is_inside).last()? + 1;
            let text =
                print(self.source, self.symbols, Tokens { start, end }, &[], Kept::Predefined);
            let is_new = call.inclusion >= InclusionId::MAIN
                && text != map[call.inclusion].source.text()[call.range.clone()];
            is_new.then(|| Splice {
                file: self.files[&call.inclusion],
                range: call.range,
                change: Change::Replace(text),
            })
        };
        [tokens.start, tokens.end - 1].into_iter().filter_map(expand).collect()
    }
}

/// False for a token that `#` or `##` made.
pub(crate) fn is_typed(source: &Preprocessed, symbols: &Interner, token: u32) -> bool {
    let Some(token) = source.tokens.get(token as usize) else { return true };
    let Position { inclusion, range } = source.map.position(token.loc.into());
    let text = source.map[inclusion].source.text();
    text[range.clone()] == *token.spelling(symbols)
        && !text[..range.start].trim_end().ends_with("##")
        && !text[range.end..].trim_start().starts_with("##")
}
