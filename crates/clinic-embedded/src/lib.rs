//! Finds OpenCL C in the strings of Python, C, C++ and Rust, and writes edits back into them.
//!
//! tree-sitter parses the host. `evaluate` works out the text of each string expression as far as the
//! file shows it, with a hole for each part that is computed. A text that defines a kernel is a program.

#![forbid(unsafe_code)]

mod adjacent;
mod code;
mod definitions;
mod evaluate;
mod literal;
mod template;
mod write_back;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use clinic_syntax::Source;
use clinic_syntax::embedding::{Embedding, HOLE};

pub use self::code::{declared_names, defines_kernel};
pub use self::definitions::Definitions;
pub use self::write_back::write_back;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// C too.
    Cpp,
    Python,
    Rust,
}

impl Language {
    /// By the ending of the file's name.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "c" | "c++" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" | "inc" | "inl" => {
                Some(Self::Cpp)
            }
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

pub struct Program {
    /// Its path is the file's with a number added, so it is no other's.
    pub source: Rc<Source>,
    /// The host adds declarations or statements that cannot be seen here.
    pub has_unseen_code: bool,
    /// Its braces do not match, and the host has other pieces that may make up for that.
    pub is_incomplete: bool,
    /// What the file's other strings declare, since the host may put those first.
    pub declared_beside: BTreeSet<String>,
}

impl Content {
    pub fn of(file: &Rc<Source>) -> Self {
        if let Some(text) = literal::wrapped(file).filter(|text| is_wrapped_opencl(file, text)) {
            return Self::Wrapped(Program::new(file, 0, text, false, false, BTreeSet::new()));
        }
        let Some(language) = Language::of(file.path()) else { return Self::Plain };
        let programs = programs(file, language);
        let extension =
            file.path().extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        // Kernels are kept in `.c` files too, and share headers with hosts.
        let may_be_plain = ["h", "hh", "hpp", "hxx", "inc", "inl"].contains(&&*extension)
            || (language == Language::Cpp && defines_kernel(file.text()));
        if programs.is_empty() && may_be_plain { Self::Plain } else { Self::Strings(programs) }
    }

    pub fn into_programs(self) -> Vec<Program> {
        match self {
            Self::Plain => Vec::new(),
            Self::Wrapped(program) => vec![program],
            Self::Strings(programs) => programs,
        }
    }
}

/// A header of C++ may wrap anything, such as a shader or a licence.
fn is_wrapped_opencl(file: &Source, text: &Embedding) -> bool {
    Language::of(file.path()).is_none() || defines_kernel(text.text())
}

/// A quick test that spares most of a project's files the parser.
pub fn may_hold_opencl(text: &str) -> bool {
    let has = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    (has("kernel") && has("void")) || code::SIGNS_OF_OPENCL.into_iter().any(has)
}

fn programs(file: &Rc<Source>, language: Language) -> Vec<Program> {
    if !may_hold_opencl(file.text()) {
        return Vec::new();
    }
    let mut strings = evaluate::strings(file, language);
    strings.retain(|string| code::may_be_code(string.text.text()));
    strings.iter_mut().for_each(|string| string.text = template::with_holes(&string.text));
    let is_program = |text: &str| defines_kernel(text) || code::is_helpers(text);
    let (mut programs, others): (Vec<_>, Vec<_>) =
        strings.into_iter().partition(|it| is_program(it.text.text()));
    remove_parts(&mut programs);
    let texts = || programs.iter().chain(&others).map(|string| string.text.text());
    let unbalanced = texts().filter(|text| !code::is_balanced(text)).count();
    let declared = BTreeSet::from_iter(texts().flat_map(declared_names));
    let describe = |(index, string): (usize, &evaluate::HostString)| {
        let text = string.text.text();
        let has_unseen_code =
            string.follows_unseen_text || code::has_hole_for_code(text) || !defines_kernel(text);
        let is_incomplete = !code::is_balanced(text) && (has_unseen_code || unbalanced > 1);
        let own = declared_names(text);
        let used = clinic_syntax::token_texts(text)
            .filter(|word| declared.contains(*word) && !own.contains(word));
        Program::new(
            file,
            index,
            string.text.clone(),
            has_unseen_code,
            is_incomplete,
            used.map(str::to_owned).collect(),
        )
    };
    programs.iter().enumerate().map(describe).collect()
}

/// Leaves out each string that another has taken in whole, and puts the rest in the file's order.
fn remove_parts(strings: &mut Vec<evaluate::HostString>) {
    strings.sort_by_key(|string| std::cmp::Reverse(string.literals.len()));
    let (mut kept, mut holders) =
        (Vec::<BTreeSet<usize>>::new(), HashMap::<usize, Vec<usize>>::new());
    strings.retain(|string| {
        let own = &string.literals;
        let mut candidates = own.first().and_then(|first| holders.get(first)).into_iter().flatten();
        if candidates.any(|&other| own.is_subset(&kept[other])) {
            return false;
        }
        own.iter().for_each(|&literal| holders.entry(literal).or_default().push(kept.len()));
        kept.push(own.clone());
        true
    });
    strings.sort_by(|this, that| this.literals.iter().rev().cmp(that.literals.iter().rev()));
}

impl Program {
    fn new(
        file: &Source,
        index: usize,
        text: Embedding,
        has_unseen_code: bool,
        is_incomplete: bool,
        declared_beside: BTreeSet<String>,
    ) -> Self {
        let mut path = file.path().as_os_str().to_owned();
        path.push(format!(" (string {})", index + 1));
        let has_holes = text.text().contains(HOLE);
        let source = Source::embedded(path, text);
        let source = if has_holes { source.with_host_names(BTreeSet::new()) } else { source };
        Self { source: Rc::new(source), has_unseen_code, is_incomplete, declared_beside }
    }
}
