//! Finds OpenCL C in the strings of Python, C, C++ and Rust, and writes edits back into them.
//!
//! tree-sitter parses the host. `evaluate` works out the text of each string expression as far as the
//! file shows it, with a hole for each part that is computed. A text that defines a kernel is a program.

#![forbid(unsafe_code)]

/// Declares regular expressions, each compiled at its first use.
macro_rules! patterns {
    ($($(#[$note:meta])* $name:ident = $pattern:literal;)+) => {
        $($(#[$note])* static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("it is valid"));)+
    };
}

mod adjacent;
mod bindings;
mod code;
mod definitions;
mod evaluate;
mod flaw;
mod handling;
mod literal;
mod program;
mod stringified;
mod template;
mod tree;
mod write_back;

use std::path::Path;
use std::rc::Rc;

use clinic_syntax::Source;
use clinic_syntax::embedding::Embedding;

pub use self::code::{declared_names, declared_words, defines_kernel, kernel_names};
pub use self::definitions::Definitions;
pub use self::flaw::Flaw;
pub use self::program::{Program, Unseen};
pub use self::write_back::{Refusal, write_back};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// C and Objective-C too.
    Cpp,
    Python,
    Rust,
}

impl Language {
    /// By the ending of the file's name.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "c" | "c++" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" | "inc" | "inl"
            | "m" | "mm" => Some(Self::Cpp),
            "py" | "pyw" => Some(Self::Python),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }
}

/// What a file holds.
pub enum Content {
    /// OpenCL C, as it stands.
    Plain,
    /// Nothing but raw strings of C++, for a host to include.
    Wrapped(Program),
    /// There may be none.
    Strings(Vec<Program>),
}

impl Content {
    pub fn of(file: &Rc<Source>) -> Self {
        if let Some(text) = literal::wrapped(file).filter(|text| is_wrapped_opencl(file, text)) {
            return Self::Wrapped(Program::new(file, 0, text));
        }
        let Some(language) = Language::of(file.path()) else { return Self::Plain };
        let programs = if may_hold_opencl(file.text()) {
            let (strings, handling) = evaluate::strings(file, language);
            program::among(strings, &handling, file)
        } else {
            Vec::new()
        };
        let is_plain = language == Language::Cpp && is_plain_opencl(file, &programs);
        if is_plain { Self::Plain } else { Self::Strings(programs) }
    }

    pub fn into_programs(self) -> Vec<Program> {
        match self {
            Self::Plain => Vec::new(),
            Self::Wrapped(program) => vec![program],
            Self::Strings(programs) => programs,
        }
    }
}

/// Kernels are kept in `.c` files too, and share headers with hosts.
fn is_plain_opencl(file: &Source, programs: &[Program]) -> bool {
    let extension = file.path().extension().unwrap_or_default().to_ascii_lowercase();
    let is_header = ["h", "hh", "hpp", "hxx", "inc", "inl"].iter().any(|it| extension == *it);
    // In a file of OpenCL C, a kernel may be the argument of a macro that makes no string.
    programs.iter().all(|program| program.is_stringified)
        && ((is_header && programs.is_empty()) || code::has_kernel_at_file_scope(file.text()))
        && !code::is_host_program(file.text())
}

/// A header of C++ may wrap anything, such as a shader or a licence.
fn is_wrapped_opencl(file: &Source, text: &Embedding) -> bool {
    Language::of(file.path()).is_none() || defines_kernel(text.text())
}

/// A quick test that spares most of a project's files the parser.
pub fn may_hold_opencl(text: &str) -> bool {
    let has = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    (has("kernel") && (has("void") || has("global "))) || code::SIGNS_OF_OPENCL.into_iter().any(has)
}

/// Every text of the file that may become part of a program, even a single expression.
pub fn code_in(file: &Rc<Source>) -> Vec<String> {
    match (Content::of(file), Language::of(file.path())) {
        (Content::Wrapped(program), _) => vec![program.source.text().to_owned()],
        (Content::Strings(_), Some(language)) => {
            let (mut strings, _) = evaluate::strings(file, language);
            strings.retain(|string| string.text.text().contains(['(', ';', '=', '#']));
            program::remove_parts(&mut strings);
            strings.iter().map(|string| string.text.text().to_owned()).collect()
        }
        _ => vec![file.text().to_owned()],
    }
}
