//! Macros whose values have digits on both sides of a comma.

use clinic_syntax::options::{MacroOption, Word};
use clinic_syntax::{Interner, Options, Symbol, TokenKind, literal};

pub(super) struct Suspect {
    pub(super) name: Symbol,
    /// The commas that would be points, as offsets in the option string.
    pub(super) commas: Vec<usize>,
    /// The value as written, and with those points.
    pub(super) written: String,
    pub(super) meant: String,
    /// It has the marks of `%f`, which no list and no grouping of thousands would have.
    pub(super) looks_printed: bool,
    /// It could be read as decimals in more than one way, as `1,0,25` and `1.234,5` could.
    pub(super) is_ambiguous: bool,
}

/// A quick test that never misses a suspect.
pub fn may_have_decimal_comma(options: &str) -> bool {
    options.as_bytes().windows(3).any(|window| matches!(window, [b'0'..=b'9', b',', b'0'..=b'9']))
}

/// Whether a comma looks like a decimal one by itself, for when there is no source to tell.
pub fn has_printed_decimal_comma(options: &str) -> bool {
    may_have_decimal_comma(options)
        && suspects(&Options::parse(options), &mut Interner::default())
            .iter()
            .any(|suspect| suspect.looks_printed)
}

pub(super) fn suspects(options: &Options, symbols: &mut Interner) -> Vec<Suspect> {
    let mut suspects: Vec<Suspect> = Vec::new();
    for option in options.macros.iter().filter(|_| may_have_decimal_comma(options.text())) {
        if let MacroOption::Define(definition) = option
            && let Some(suspect) = Suspect::new(definition, symbols)
        {
            // The last definition of a name is the one that counts.
            suspects.retain(|earlier| earlier.name != suspect.name);
            suspects.push(suspect);
        }
    }
    suspects.retain(|suspect| !suspect.commas.is_empty());
    suspects
}

impl Suspect {
    fn new(definition: &Word, symbols: &mut Interner) -> Option<Self> {
        let tokens = definition.tokens(symbols);
        let (&(_, name), value) = tokens.split_first()?;
        let (mut commas, mut looks_printed, mut is_ambiguous) = (Vec::new(), false, false);
        // Numbers and commas with nothing between them.
        let is_numeric = |kind| matches!(kind, TokenKind::Number | TokenKind::Comma);
        for run in value.chunk_by(|(_, this), (_, next)| {
            is_numeric(this.kind)
                && is_numeric(next.kind)
                && this.kind != next.kind
                && !next.follows_space()
        }) {
            let run = &run[usize::from(run[0].1.kind == TokenKind::Comma)..];
            let before = commas.len();
            for number in run.chunks(4) {
                let [(_, whole), (comma, _), (_, fraction), ..] = number else { continue };
                let (whole, fraction) = (whole.spelling(symbols), fraction.spelling(symbols));
                let digits = fraction.bytes().take_while(u8::is_ascii_digit).count();
                let is_whole = whole.split('.').enumerate().all(|(index, group)| {
                    (index == 0 || group.len() == 3)
                        && group.bytes().all(|byte| byte.is_ascii_digit())
                });
                if digits > 0 && is_whole && literal::number(&format!("0.{fraction}")).is_ok() {
                    commas.push(*comma);
                    looks_printed |=
                        digits >= 6 || (fraction.starts_with('0') && digits != 1 && digits != 3);
                    is_ambiguous |= whole.contains('.');
                }
            }
            is_ambiguous |= commas.len() > before && run.len().div_ceil(2) % 2 == 1;
        }
        let spell = |has_points: bool| {
            let spelling = |&(offset, token): &(usize, clinic_syntax::Token)| {
                if has_points && commas.contains(&offset) { "." } else { token.spelling(symbols) }
            };
            value
                .iter()
                .flat_map(|entry| [if entry.1.follows_space() { " " } else { "" }, spelling(entry)])
                .collect::<String>()
                .trim()
                .to_owned()
        };
        Some(Self {
            name: name.symbol,
            written: spell(false),
            meant: spell(true),
            commas,
            looks_printed,
            is_ambiguous,
        })
    }
}
