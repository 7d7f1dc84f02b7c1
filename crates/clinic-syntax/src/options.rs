//! The option string of `clBuildProgram`.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use crate::codes::INVALID_OPTION;
use crate::lexer::lex;
use crate::{Diagnostic, Interner, Loc, Span, Token};

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    Cl10 = 100,
    Cl11 = 110,
    #[default]
    Cl12 = 120,
    Cl20 = 200,
    Cl30 = 300,
    Cl31 = 310,
}

impl Version {
    pub const ALL: [Self; 6] =
        [Self::Cl10, Self::Cl11, Self::Cl12, Self::Cl20, Self::Cl30, Self::Cl31];
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", *self as u32 / 100, *self as u32 / 10 % 10)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    text: String,
    pub macros: Vec<MacroOption>,
    pub include_folders: Vec<PathOption>,
    pub forced_includes: Vec<PathOption>,
    /// Every word that belongs to no `-D`, `-U`, `-I` or `-include`.
    pub flags: Vec<Word>,
    /// A last flag that lacks its value.
    pub unfinished: Option<&'static str>,
    pub version: Version,
    /// There is a `-cl-std`. Without one, some drivers choose a later version than the language does.
    pub names_version: bool,
    pub fast_relaxed_math: bool,
    pub single_precision_constant: bool,
    /// `-w`
    pub inhibit_warnings: bool,
    /// `-Werror`
    pub warnings_are_errors: bool,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub enum MacroOption {
    /// `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`.
    Define(Word),
    Undefine(Word),
}

/// `-I` or `-include`.
#[derive(Clone, Debug)]
pub struct PathOption {
    pub path: Word,
    /// The bytes of the flag and its path.
    pub range: Range<usize>,
}

/// An option or its value, with its quotes removed.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub text: String,
    /// Where it is written, quotes included.
    pub range: Range<usize>,
    /// For each byte of `text`, its offset in the option string.
    offsets: Vec<usize>,
}

/// The drivers of Windows read `"a\\"` as its programs do: before a quote, two backslashes stand for one.
const HALVES_BACKSLASHES: bool = cfg!(windows);
const FAST_RELAXED_MATH: &str = "-cl-fast-relaxed-math";
const SINGLE_PRECISION_CONSTANT: &str = "-cl-single-precision-constant";

/// The options without a value that OpenCL defines.
pub const STANDARD_FLAGS: &[&str] = &[
    "-Werror",
    "-cl-denorms-are-zero",
    FAST_RELAXED_MATH,
    "-cl-finite-math-only",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    SINGLE_PRECISION_CONSTANT,
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-g",
    "-w",
];
/// What stands before a version's number.
pub const STANDARD: &str = "-cl-std=CL";

impl Options {
    pub fn parse(text: &str) -> Self {
        let mut options = Self { text: text.to_owned(), ..Self::default() };
        let quotes =
            || text.match_indices('"').filter(|&(offset, _)| !escapes_quote(&text[..offset]));
        if let Some((last, _)) = quotes().next_back().filter(|_| quotes().count() % 2 == 1) {
            options.diagnostics.push(Diagnostic::error(
                INVALID_OPTION,
                Loc::in_options(last),
                "this quote is never closed",
            ));
        }
        let mut words = split_options(text).into_iter();
        while let Some(word) = words.next() {
            let Some(flag) =
                ["-D", "-U", "-I", "-include"].into_iter().find(|flag| word.text.starts_with(flag))
            else {
                options.plain_option(&word);
                options.flags.push(word);
                continue;
            };
            let value = if word.text == flag { words.next() } else { Some(word.after(flag.len())) };
            let path = |path: Word| PathOption { range: word.range.start..path.range.end, path };
            match (flag, value) {
                ("-D", Some(value)) => options.macros.push(MacroOption::Define(value)),
                ("-U", Some(value)) => options.macros.push(MacroOption::Undefine(value)),
                ("-I", Some(value)) => options.include_folders.push(path(value)),
                (_, Some(value)) => options.forced_includes.push(path(value)),
                (_, None) => {
                    options.unfinished = Some(flag);
                    let message = format!("the option `{flag}` needs a value");
                    options.diagnostics.push(Diagnostic::error(
                        INVALID_OPTION,
                        word.span(),
                        message,
                    ));
                }
            }
        }
        options
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text without `-I` and `-include`, for a program that has taken in its headers.
    pub fn without_paths(&self) -> String {
        let paths = self.include_folders.iter().chain(&self.forced_includes);
        let mut ranges: Vec<_> = paths.map(|option| option.range.clone()).collect();
        ranges.sort_by_key(|range| range.start);
        let mut text = self.text.clone();
        ranges.into_iter().rev().for_each(|range| text.replace_range(range, ""));
        text.trim().to_owned()
    }

    fn plain_option(&mut self, word: &Word) {
        match word.text.as_str() {
            "-w" => self.inhibit_warnings = true,
            "-Werror" => self.warnings_are_errors = true,
            FAST_RELAXED_MATH => self.fast_relaxed_math = true,
            SINGLE_PRECISION_CONSTANT => self.single_precision_constant = true,
            _ if let Some(name) = word.standard() => self.set_version(name, word.span()),
            _ => {}
        }
    }

    fn set_version(&mut self, name: &str, span: Span) {
        match Version::ALL
            .into_iter()
            .find(|version| name.eq_ignore_ascii_case(&format!("CL{version}")))
        {
            Some(version) => (self.version, self.names_version) = (version, true),
            None => self.diagnostics.push(
                Diagnostic::error(
                    INVALID_OPTION,
                    span,
                    format!("`{name}` is not a version of OpenCL C"),
                )
                .help("Clinic reads CL1.0, CL1.1, CL1.2, CL2.0, CL3.0 and CL3.1"),
            ),
        }
    }
}

/// `word` as it must be written in an option string to be read back unchanged.
pub fn quote(word: &str) -> String {
    let escape = |part: &str| match part.strip_suffix('"') {
        Some(before) if HALVES_BACKSLASHES => {
            format!("{before}{}\\\"", &before[before.trim_end_matches('\\').len()..])
        }
        _ => part.replace('"', "\\\""),
    };
    let escaped = String::from_iter(word.split_inclusive('"').map(escape));
    // A backslash just before the closing quote would escape it.
    let (body, backslashes) = escaped.split_at(escaped.trim_end_matches('\\').len());
    if body.contains(char::is_whitespace) { format!("\"{body}\"{backslashes}") } else { escaped }
}

/// `options` with the paths of `-I` and `-include` taken from `folder`, not the working folder.
pub fn relative_to(options: &str, folder: &Path) -> String {
    let mut words = split_options(options).into_iter().map(|word| word.text);
    let mut rebased = Vec::new();
    while let Some(word) = words.next() {
        let flag = path_flag(&word);
        let path = flag.and_then(|flag| {
            if word == flag { words.next() } else { Some(word[flag.len()..].to_owned()) }
        });
        rebased.push(match flag.zip(path) {
            // A header that is not beside the folder is left to the search along `-I`.
            Some(("-include", path)) if !folder.join(&path).is_file() => {
                format!("-include {}", quote(&path))
            }
            Some((flag, path)) => format!("{flag} {}", quote(&folder.join(path).to_string_lossy())),
            None => quote(&word),
        });
    }
    rebased.join(" ")
}

/// `options` followed by `more`, whose macros take the place of those with the same names.
pub fn overridden(options: &str, more: &str) -> String {
    let name = |word: &str| word.split(['=', '(']).next().unwrap_or_default().to_owned();
    let defined = Options::parse(more).macros.into_iter();
    let defined = Vec::from_iter(
        defined.map(|(MacroOption::Define(it) | MacroOption::Undefine(it))| name(&it.text)),
    );
    let mut text = options.to_owned();
    for option in Options::parse(options).macros.iter().rev() {
        if let MacroOption::Define(word) = option
            && defined.contains(&name(&word.text))
            && let Some(flag) = options[..word.range.start].rfind("-D")
        {
            text.replace_range(flag..word.range.end, "");
        }
    }
    format!("{} {more}", text.trim()).trim().to_owned()
}

fn path_flag(word: &str) -> Option<&'static str> {
    ["-I", "-include"].into_iter().find(|flag| word.starts_with(flag))
}

/// Splits into words, but rejoins an unquoted path that has spaces: a word that follows a path and
/// is not an option can only be the rest of that path.
fn split_options(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let (mut expects_path, mut is_in_path) = (false, false);
    for word in split(text) {
        let is_rest = is_in_path && (word.text == "-" || !word.text.starts_with('-'));
        if let Some(path) = words.last_mut().filter(|_| is_rest) {
            let gap = path.range.end..word.range.start;
            path.text.extend([&text[gap.clone()], &word.text]);
            path.offsets.extend(gap.chain(word.offsets));
            path.range.end = word.range.end;
            continue;
        }
        let flag = path_flag(&word.text);
        is_in_path = expects_path || flag.is_some_and(|flag| flag != word.text);
        expects_path = !expects_path && flag == Some(&word.text);
        words.push(word);
    }
    words
}

/// Whether a double quote that follows `before` is escaped.
fn escapes_quote(before: &str) -> bool {
    let backslashes = before.len() - before.trim_end_matches('\\').len();
    if HALVES_BACKSLASHES { backslashes % 2 == 1 } else { backslashes > 0 }
}

/// Splits at spaces outside double quotes. A backslash is ordinary, except before a double quote.
fn split(text: &str) -> Vec<Word> {
    let (mut words, mut word) = (Vec::new(), Word::default());
    let mut quoted = false;
    let mut characters = text.char_indices().peekable();
    while let Some((offset, character)) = characters.next() {
        let character = match character {
            '\\' if characters.next_if(|&(_, next)| next == '"').is_some() => '"',
            '\\' if HALVES_BACKSLASHES
                && text[offset..].trim_start_matches('\\').starts_with('"') =>
            {
                characters.next();
                '\\'
            }
            '"' => {
                quoted = !quoted;
                continue;
            }
            _ if character.is_ascii_whitespace() && !quoted => {
                word.range.end = offset;
                let next = Word { range: offset + 1..text.len(), ..Word::default() };
                words.push(std::mem::replace(&mut word, next));
                continue;
            }
            _ => character,
        };
        word.text.push(character);
        word.offsets.extend(offset..offset + character.len_utf8());
    }
    word.range.end = text.len();
    words.into_iter().chain([word]).filter(|word| !word.text.is_empty()).collect()
}

impl Word {
    /// The value, if this is a `-cl-std`.
    pub fn standard(&self) -> Option<&str> {
        self.text.strip_prefix("-cl-std=")
    }

    fn after(&self, length: usize) -> Self {
        Self {
            text: self.text[length..].to_owned(),
            range: self.offsets[length - 1] + 1..self.range.end,
            offsets: self.offsets[length..].to_vec(),
        }
    }

    /// The offset in the option string of a byte of this word.
    fn offset(&self, index: usize) -> usize {
        self.offsets[index.min(self.offsets.len() - 1)]
    }

    pub fn span(&self) -> Span {
        Span {
            first: Loc::in_options(self.offset(0)),
            last: Loc::in_options(self.offset(usize::MAX)),
        }
    }

    /// The tokens of the `#define` or `#undef` that this word stands for.
    pub(crate) fn definition(&self, symbols: &mut Interner) -> Vec<Token> {
        let line = match self.text.split_once('=') {
            Some((name, body)) => format!("{name} {body}"),
            None => format!("{} 1", self.text),
        };
        let mut tokens = Vec::new();
        lex(&line, 0, symbols, &mut tokens);
        for token in &mut tokens {
            token.loc = Loc::in_options(self.offset(token.loc.0 as usize));
        }
        tokens
    }

    /// The tokens of a definition, each with its offset in the option string.
    pub fn tokens(&self, symbols: &mut Interner) -> Vec<(usize, Token)> {
        self.definition(symbols).into_iter().map(|token| (token.loc.0 as usize, token)).collect()
    }
}

#[test]
fn a_quoted_word_is_read_back_whole() {
    for word in [r"C:\my headers\", r#"S="a b\""#, r#"a\\"b"#, r"\\server\a b"] {
        let words = Vec::from_iter(split(&(quote(word) + " next")).into_iter().map(|it| it.text));
        assert_eq!(words, [word, "next"]);
    }
    let expected = if cfg!(windows) { r"my headers\" } else { r#"my headers\""# };
    assert_eq!(split(r#""my headers\\""#)[0].text, expected);
}
