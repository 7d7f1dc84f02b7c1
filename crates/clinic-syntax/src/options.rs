//! The option string of `clBuildProgram`.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::codes::{INVALID_OPTION, UNKNOWN_OPTION};
use crate::lexer::lex;
use crate::{Diagnostic, Interner, Loc, Span, Token, closest};

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    Cl10 = 100,
    Cl11 = 110,
    #[default]
    Cl12 = 120,
    Cl20 = 200,
    Cl30 = 300,
}

impl Version {
    pub const ALL: [Self; 5] = [Self::Cl10, Self::Cl11, Self::Cl12, Self::Cl20, Self::Cl30];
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
    pub include_folders: Vec<PathBuf>,
    pub forced_includes: Vec<Word>,
    pub version: Version,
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

/// An option or its value, with its quotes removed.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub text: String,
    /// For each byte of `text`, its offset in the option string.
    offsets: Vec<usize>,
}

/// Standard options that do not change what the source means.
const CODE_GENERATION: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-finite-math-only",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-g",
];
const FAST_RELAXED_MATH: &str = "-cl-fast-relaxed-math";
const SINGLE_PRECISION_CONSTANT: &str = "-cl-single-precision-constant";

impl Options {
    pub fn parse(text: &str) -> Self {
        let mut options = Self { text: text.to_owned(), ..Self::default() };
        let quotes =
            || text.match_indices('"').filter(|&(offset, _)| !text[..offset].ends_with('\\'));
        if let Some((last, _)) = quotes().next_back().filter(|_| quotes().count() % 2 == 1) {
            options.diagnostics.push(Diagnostic::error(
                INVALID_OPTION,
                Loc::in_options(last),
                "this quote is never closed",
            ));
        }
        let mut words = split(text).into_iter();
        while let Some(word) = words.next() {
            let Some(flag) =
                ["-D", "-U", "-I", "-include"].into_iter().find(|flag| word.text.starts_with(flag))
            else {
                options.plain_option(&word);
                continue;
            };
            let value = if word.text == flag { words.next() } else { Some(word.after(flag.len())) };
            match (flag, value) {
                ("-D", Some(value)) => options.macros.push(MacroOption::Define(value)),
                ("-U", Some(value)) => options.macros.push(MacroOption::Undefine(value)),
                ("-I", Some(value)) => options.include_folders.push(value.text.into()),
                (_, Some(value)) => options.forced_includes.push(value),
                (_, None) => {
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

    fn plain_option(&mut self, word: &Word) {
        match word.text.as_str() {
            "-w" => self.inhibit_warnings = true,
            "-Werror" => self.warnings_are_errors = true,
            FAST_RELAXED_MATH => self.fast_relaxed_math = true,
            SINGLE_PRECISION_CONSTANT => self.single_precision_constant = true,
            option if CODE_GENERATION.contains(&option) => {}
            option if let Some(name) = option.strip_prefix("-cl-std=") => {
                self.set_version(name, word.span())
            }
            option if option.starts_with('-') => {
                let known = CODE_GENERATION
                    .iter()
                    .copied()
                    .chain([FAST_RELAXED_MATH, SINGLE_PRECISION_CONSTANT]);
                self.diagnostics.push(
                    Diagnostic::warning(
                        UNKNOWN_OPTION,
                        word.span(),
                        format!("`{option}` is not a standard build option"),
                    )
                    .help("pass it only to the drivers that know it; others refuse the build")
                    .suggest(closest(option, known)),
                );
            }
            stray => self.diagnostics.push(
                Diagnostic::warning(
                    UNKNOWN_OPTION,
                    word.span(),
                    format!("`{stray}` belongs to no standard build option"),
                )
                .help("put a path or a value that holds spaces in double quotes"),
            ),
        }
    }

    fn set_version(&mut self, name: &str, span: Span) {
        match Version::ALL
            .into_iter()
            .find(|version| name.eq_ignore_ascii_case(&format!("CL{version}")))
        {
            Some(version) => self.version = version,
            None => self.diagnostics.push(
                Diagnostic::error(
                    INVALID_OPTION,
                    span,
                    format!("`{name}` is not a version of OpenCL C"),
                )
                .help("Clinic reads CL1.0, CL1.1, CL1.2, CL2.0 and CL3.0"),
            ),
        }
    }
}

/// `word` as it must be written in an option string to be read back unchanged.
pub fn quote(word: &str) -> String {
    let escaped = word.replace('"', "\\\"");
    // A backslash just before the closing quote would escape it.
    let (body, backslashes) = escaped.split_at(escaped.trim_end_matches('\\').len());
    if body.contains(char::is_whitespace) { format!("\"{body}\"{backslashes}") } else { escaped }
}

/// `options` with the paths of `-I` and `-include` taken from `folder`, not the working folder.
pub fn relative_to(options: &str, folder: &Path) -> String {
    let mut words = split(options).into_iter().map(|word| word.text);
    let mut rebased = Vec::new();
    while let Some(word) = words.next() {
        let flag = ["-I", "-include"].into_iter().find(|flag| word.starts_with(flag));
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

/// Splits at spaces outside double quotes. A backslash is ordinary, except before a double quote.
fn split(text: &str) -> Vec<Word> {
    let mut words = vec![Word::default()];
    let mut quoted = false;
    let mut characters = text.char_indices().peekable();
    while let Some((offset, character)) = characters.next() {
        let character = match character {
            '\\' if characters.next_if(|&(_, next)| next == '"').is_some() => '"',
            '"' => {
                quoted = !quoted;
                continue;
            }
            _ if character.is_ascii_whitespace() && !quoted => {
                words.push(Word::default());
                continue;
            }
            _ => character,
        };
        if let Some(word) = words.last_mut() {
            word.text.push(character);
            word.offsets.extend(offset..offset + character.len_utf8());
        }
    }
    words.retain(|word| !word.text.is_empty());
    words
}

impl Word {
    fn after(&self, length: usize) -> Self {
        Self { text: self.text[length..].to_owned(), offsets: self.offsets[length..].to_vec() }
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
