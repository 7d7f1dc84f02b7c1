//! Numbers that have digits on both sides of a comma, in the options or in the source.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use clinic_sema::codes::INITIALIZER;
use clinic_sema::{Problem, Unit};
use clinic_syntax::options::{MacroOption, Word};
use clinic_syntax::{
    InclusionId, Interner, Loc, Options, Position, Source, SourceMap, Symbol, TokenKind, literal,
    token_ranges,
};

use super::{DECIMAL_COMMA, usage};
use crate::silence;

/// Each suspect costs two readings of the program. A later round of repairs takes the next ones.
const MOST_IN_SOURCE: usize = 16;
/// As many digits as `%f` prints.
const PRINTED_DIGITS: usize = 6;

/// The commas of one macro's value, or of one run of numbers. They are read all alike.
pub(super) struct Suspect {
    pub(super) name: Option<Symbol>,
    /// The commas that would be points: where each is typed, and at which offset.
    pub(super) commas: Vec<(InclusionId, usize)>,
    /// The value as written, and with those points.
    pub(super) written: String,
    pub(super) meant: String,
    /// It has the marks of `%f`, which no list and no grouping of thousands would have.
    pub(super) looks_printed: bool,
    /// It could be read as decimals in more than one way, as `1,0,25` and `1.234,5` could.
    pub(super) is_ambiguous: bool,
    /// As in `10,000`.
    pub(super) may_group_thousands: bool,
}

#[derive(Clone, Copy)]
struct Piece<'a> {
    offset: usize,
    text: &'a str,
    follows_space: bool,
}

/// A quick test that never misses a suspect.
pub fn may_have_decimal_comma(options: &str) -> bool {
    options.as_bytes().windows(3).any(|window| matches!(window, [b'0'..=b'9', b',', b'0'..=b'9']))
}

/// A quick test for source that may build in spite of a decimal comma. It ignores the usual kinds
/// of list.
pub(crate) fn may_hide_decimal_comma(source: &str) -> bool {
    let is_suspect = |line: &str, comma: usize| {
        let (before, after) = (&line[..comma], &line[comma + 1..]);
        let lead = before.trim_end_matches(|digit: char| digit.is_ascii_digit());
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let operand_of = lead.trim_end_matches([' ', '\t', '-', '(']);
        lead.len() < before.len()
            && digits > 0
            && (digits == PRINTED_DIGITS
                || line.contains("define")
                || operand_of.ends_with(['=', '*', '/', '+', '<', '>', '?', ':'])
                || ["return", "float)", "double)"].iter().any(|it| operand_of.ends_with(it))
                || (operand_of.ends_with('{') && after[digits..].starts_with(", "))
                || (lead.trim_end().ends_with('-') && !operand_of.ends_with([',', '{'])))
    };
    source.lines().any(|line| line.match_indices(',').any(|(comma, _)| is_suspect(line, comma)))
}

/// Whether a comma looks like a decimal one by itself, for when there is no source to tell.
pub fn has_printed_decimal_comma(options: &str) -> bool {
    may_have_decimal_comma(options)
        && in_options(&Options::parse(options), &mut Interner::default())
            .iter()
            .any(|suspect| suspect.looks_printed)
}

pub(super) fn in_options(options: &Options, symbols: &mut Interner) -> Vec<Suspect> {
    let mut suspects: Vec<Suspect> = Vec::new();
    for option in options.macros.iter().filter(|_| may_have_decimal_comma(options.text())) {
        if let MacroOption::Define(definition) = option
            && let Some(suspect) = Suspect::of_option(definition, symbols)
        {
            // The last definition of a name is the one that counts.
            suspects.retain(|earlier| earlier.name != suspect.name);
            suspects.push(suspect);
        }
    }
    suspects.retain(|suspect| !suspect.commas.is_empty());
    suspects
}

/// Source is full of lists, so a run of numbers and commas is a suspect only if it looks like `%f`
/// output, has a comma operator that discards a number, or may be the cause of an error. If the
/// host has printed one number into the source, any run in a list of floats is a suspect too.
pub(super) fn in_source(unit: &Unit, symbols: &Interner) -> Vec<Suspect> {
    let (map, tokens) = (&unit.source.map, &unit.source.tokens);
    let mut lines = BTreeMap::new();
    let mut add = |at: Position, takes_all: bool| {
        let source = &map[at.inclusion].source;
        let line = source
            .directive_at(at.range.start)
            .or_else(|| source.line_range(source.line_at(at.range.start)));
        if let Some(line) = line.filter(|_| at.inclusion >= InclusionId::MAIN) {
            lines.entry((source.path(), line.start)).or_insert((at.inclusion, line, false)).2 |=
                takes_all;
        }
    };
    let thrown_away = LazyCell::new(|| usage::comma_operators(unit));
    let between_floats = LazyCell::new(|| usage::commas_between_floats(unit));
    let (mut in_lists, mut is_generated) = (Vec::new(), false);
    for (index, window) in (1..).zip(tokens.windows(3)) {
        if let [whole, comma, fraction] = window
            && [whole.kind, comma.kind, fraction.kind]
                == [TokenKind::Number, TokenKind::Comma, TokenKind::Number]
            && !fraction.follows_space()
        {
            let is_operator = thrown_away.contains(&index);
            if is_operator || is_printed(fraction.spelling(symbols)) {
                is_generated = true;
                add(map.position(comma.loc.into()), is_operator);
            } else if between_floats.contains(&index) {
                in_lists.push(comma.loc);
            }
        }
    }
    // An excess initializer is only a warning, but counts here.
    let is_fault = |it: &&Problem| it.diagnostic.is_error() || it.diagnostic.code == INITIALIZER;
    let mut errors = unit.problems.iter().filter(is_fault).peekable();
    if is_generated || errors.peek().is_some() {
        in_lists.into_iter().for_each(|comma| add(map.position(comma.into()), true));
    }
    if errors.peek().is_some() {
        errors.for_each(|error| add(map.origin(error.diagnostic.span), true));
        unit.source
            .macro_definitions
            .iter()
            .for_each(|name| add(map.position(name.loc.into()), true));
    }
    let of_line = |(file, line, takes_all): (InclusionId, Range<usize>, bool)| {
        let mut suspects = Suspect::of_line(file, &map[file].source, line, symbols);
        suspects.retain(|suspect| takes_all || suspect.looks_printed);
        suspects
    };
    let mut suspects: Vec<_> = lines.into_values().flat_map(of_line).collect();
    suspects.retain(|suspect| !suspect.commas.is_empty() && suspect.is_used(unit));
    if suspects.len() > MOST_IN_SOURCE {
        // One `printf` has written all of these.
        let is_plain = |suspect: &mut Suspect| suspect.looks_printed && !suspect.is_ambiguous;
        let printed = suspects.extract_if(.., is_plain).reduce(|mut all, next| {
            all.commas.extend(next.commas);
            all
        });
        suspects.truncate(MOST_IN_SOURCE);
        suspects.extend(printed);
    }
    suspects
}

fn is_printed(fraction: &str) -> bool {
    fraction.bytes().take_while(u8::is_ascii_digit).count() == PRINTED_DIGITS
}

/// Numbers and commas with nothing between them.
fn runs<'a, 'b>(pieces: &'b [Piece<'a>]) -> impl Iterator<Item = &'b [Piece<'a>]> {
    let is_number = |piece: &Piece| piece.text.starts_with(|first: char| first.is_ascii_digit());
    let runs = pieces.chunk_by(move |this, next| {
        !next.follows_space
            && ((is_number(this) && next.text == ",") || (this.text == "," && is_number(next)))
    });
    runs.map(|run| &run[usize::from(run[0].text == ",")..])
}

impl Suspect {
    fn of_option(definition: &Word, symbols: &mut Interner) -> Option<Self> {
        let tokens = definition.tokens(symbols);
        let (&(_, name), value) = tokens.split_first()?;
        let piece = |&(offset, token): &(usize, clinic_syntax::Token)| Piece {
            offset,
            text: token.spelling(symbols),
            follows_space: token.follows_space(),
        };
        let pieces: Vec<_> = value.iter().map(piece).collect();
        Some(Self::new(Some(name.symbol), InclusionId::OPTIONS, &pieces))
    }

    fn of_line(
        file: InclusionId,
        source: &Rc<Source>,
        line: Range<usize>,
        symbols: &Interner,
    ) -> Vec<Self> {
        let text = &source.text()[line.clone()];
        if !may_have_decimal_comma(text) || silence::is_allowed(source, line.start, DECIMAL_COMMA) {
            return Vec::new();
        }
        let piece = |range: Range<usize>| Piece {
            offset: line.start + range.start,
            follows_space: text[..range.start].ends_with([' ', '\t', '\n', '/']),
            text: &text[range],
        };
        let pieces: Vec<_> = token_ranges(text).map(piece).collect();
        let name = match pieces[..] {
            [Piece { text: "#", .. }, Piece { text: "define", .. }, name, ..] => {
                symbols.find(name.text)
            }
            [Piece { text: "#", .. }, ..] => return Vec::new(),
            _ => None,
        };
        runs(&pieces).map(|run| Self::new(name, file, run)).collect()
    }

    fn new(name: Option<Symbol>, file: InclusionId, value: &[Piece]) -> Self {
        let mut commas = Vec::new();
        let (mut looks_printed, mut is_ambiguous, mut may_group_thousands) = (false, false, false);
        for run in runs(value) {
            let before = commas.len();
            for number in run.chunks(4) {
                let [Piece { text: whole, .. }, comma, Piece { text: fraction, .. }, ..] = number
                else {
                    continue;
                };
                let digits = fraction.bytes().take_while(u8::is_ascii_digit).count();
                let is_whole = whole.split('.').enumerate().all(|(index, group)| {
                    (index == 0 || group.len() == 3)
                        && group.bytes().all(|byte| byte.is_ascii_digit())
                });
                if digits > 0 && is_whole && literal::number(&format!("0.{fraction}")).is_ok() {
                    commas.push((file, comma.offset));
                    looks_printed |= digits >= PRINTED_DIGITS
                        || (fraction.starts_with('0') && digits != 1 && digits != 3);
                    is_ambiguous |=
                        whole.contains('.') || (whole.len() > 1 && whole.starts_with('0'));
                    may_group_thousands |=
                        fraction.len() == 3 && digits == 3 && whole.len() <= 3 && *whole != "0";
                }
            }
            is_ambiguous |= commas.len() > before && run.len().div_ceil(2) % 2 == 1;
        }
        let spell = |has_points: bool| {
            let spelling = |piece: &Piece| {
                let is_point = has_points && commas.contains(&(file, piece.offset));
                [
                    if piece.follows_space { " " } else { "" },
                    if is_point { "." } else { piece.text },
                ]
                .concat()
            };
            value.iter().map(spelling).collect::<String>().trim().to_owned()
        };
        Self {
            name,
            written: spell(false),
            meant: spell(true),
            commas,
            looks_printed,
            is_ambiguous,
            may_group_thousands,
        }
    }

    /// Whether it is two numbers that `%g` could have printed as one, or pairs of which one is like `0,25`.
    pub(super) fn may_be_printed(&self) -> bool {
        let numbers: Vec<_> = self.written.trim_end_matches([',', 'f', 'F']).split(',').collect();
        let is_fraction = |pair: &[&str]| pair[0] == "0" && pair[1].len() > 1;
        self.looks_printed
            || matches!(numbers[..], [_, fraction] if !fraction.ends_with('0'))
            || (numbers.len().is_multiple_of(2) && numbers.chunks(2).any(is_fraction))
    }

    pub(super) fn is_zero(&self) -> bool {
        self.written.bytes().all(|byte| b"0,".contains(&byte))
    }

    pub(super) fn is_in_options(&self) -> bool {
        self.commas[0].0 == InclusionId::OPTIONS
    }

    pub(super) fn is_used(&self, unit: &Unit) -> bool {
        let expansions = unit.source.map.expansions();
        self.name.is_none_or(|name| expansions.iter().any(|expansion| expansion.name == name))
    }

    /// Whether the token at `loc` is one of the commas, or a number with a point in its place.
    pub(super) fn has(&self, map: &SourceMap, loc: Loc) -> bool {
        let Position { inclusion, range } = map.position(loc.into());
        self.commas.iter().any(|&(file, comma)| {
            range.contains(&comma) && map[file].source.path() == map[inclusion].source.path()
        })
    }
}
