//! A launch file with its meaning settled, for one device and one variant of its kernels.

mod arguments;
mod code;
mod contents;
mod launch;
mod memory;
mod program;
mod reads;
mod scope;
mod value;
mod variant;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::PathBuf;

use clinic_report::Place;
use clinic_syntax::Options;
use clinic_syntax::options::MacroOption;

pub(crate) use self::launch::make;
pub(crate) use self::scope::value_of;
pub(crate) use self::value::BYTES;
pub use self::variant::Variant;
use crate::data::Contents;
use crate::{Array, DataType, Error, ImageShape, Number, Sampler, Tolerance};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    file: PathBuf,
    /// For each program, a digest of the code that the steps can reach.
    code: Vec<u64>,
    pub programs: Vec<PlannedProgram>,
    pub memories: Vec<Memory>,
    pub steps: Vec<PlannedLaunch>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedProgram {
    pub units: Vec<PlannedUnit>,
    /// `None` for a single unit that is built in one step.
    pub link_options: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedUnit {
    pub path: PathBuf,
    pub text: String,
    /// Includes the macros. Its paths are valid from the working folder.
    pub options: String,
    /// A hash of the text and of every header that it includes.
    pub digest: u64,
    headers: Vec<PathBuf>,
    /// The macros that the text and its headers define.
    defined: Vec<String>,
}

/// A buffer or an image.
#[derive(Clone, Debug)]
pub struct Memory {
    pub name: String,
    /// Of an image, the pixel.
    pub element: DataType,
    pub count: usize,
    pub image: Option<ImageShape>,
    /// A kernel takes it as writable, or the file gives it an `expect` or a `save`.
    pub is_output: bool,
    /// A kernel reads it before any earlier launch has written to it.
    pub is_read: bool,
    /// A kernel's code may write to it. Unlike `is_output`, this goes by the accesses, not by the
    /// parameters' types.
    pub is_written: bool,
    /// A kernel adds to it before any earlier launch has written to it.
    is_updated: bool,
    /// A kernel can put data where the element has padding.
    pub may_use_padding: bool,
    pub tolerance: Tolerance,
    /// Where the file wants it saved.
    pub save: Option<PathBuf>,
    /// Where the file says what it expects.
    pub expected_at: Option<Place>,
    initial: Contents,
    expected: Option<Contents>,
}

#[derive(Clone, Debug)]
pub struct PlannedLaunch {
    /// An index into [`Plan::programs`].
    pub program: usize,
    pub kernel: String,
    /// Empty for none.
    pub offset: Vec<usize>,
    pub global: Vec<usize>,
    /// Empty to leave the choice to the driver.
    pub local: Vec<usize>,
    /// In the kernel's order, each with its parameter's name.
    pub arguments: Vec<(String, Argument)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Value(Vec<u8>),
    /// An index into [`Plan::memories`].
    Memory(usize),
    /// These bytes of that buffer.
    Part(usize, Range<usize>),
    Null,
    /// This many bytes of local memory.
    Local(usize),
    Sampler(Sampler),
}

impl Plan {
    /// Equal for plans that run the same code on the same data, whatever macros made them so.
    pub fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let memories = Vec::from_iter(self.memories.iter().map(|it| (it.count, &it.initial)));
        (&self.code, format!("{:?}", (&self.steps, memories))).hash(&mut hasher);
        hasher.finish()
    }

    /// The name and the body of each `-D`.
    pub fn macros(&self) -> BTreeMap<String, String> {
        let options = self.units().flat_map(|unit| Options::parse(&unit.options).macros);
        let defined = options.filter_map(|option| {
            let MacroOption::Define(word) = option else { return None };
            let (head, body) = word.text.split_once('=').unwrap_or((&word.text, "1"));
            Some((head.split('(').next()?.to_owned(), body.to_owned()))
        });
        defined.collect()
    }

    /// Whether a source carries out a `#define` of this name.
    pub fn defines(&self, name: &str) -> bool {
        self.units().any(|unit| unit.defined.iter().any(|it| it == name))
    }

    /// Whether a source has this word anywhere, even in a branch that is skipped.
    pub fn mentions(&self, name: &str) -> bool {
        let has_word = |text: &str| {
            text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == name)
        };
        let header_has_word =
            |path| std::fs::read(path).is_ok_and(|it| has_word(&String::from_utf8_lossy(&it)));
        self.units().any(|unit| has_word(&unit.text) || unit.headers.iter().any(header_has_word))
    }

    fn units(&self) -> impl Iterator<Item = &PlannedUnit> {
        self.programs.iter().flat_map(|program| &program.units)
    }
}

impl Memory {
    /// Kernels only read it, and the file asks no more of it than that it stays as it is.
    pub fn is_input(&self) -> bool {
        let is_asked_about =
            self.expected.as_ref().is_some_and(|it| *it != self.initial) || self.save.is_some();
        !self.is_output || (self.is_read && !self.is_written && !is_asked_about)
    }

    /// The file gives one element for all of it, as with `fill = 0`.
    pub fn is_filled(&self) -> bool {
        matches!(&self.initial, Contents::Pattern(bytes) if bytes.len() <= self.element.size())
    }

    /// The file does not say what it starts from, and the kernels only store to it.
    pub fn is_blank_output(&self) -> bool {
        self.initial == Contents::Zeros && self.is_only_stored()
    }

    /// Kernels store to it, and neither read nor update it, so no result depends on its initial
    /// contents.
    pub fn is_only_stored(&self) -> bool {
        self.is_written && !self.is_read && !self.is_updated
    }

    /// It starts from one value, so nothing in it is left over from earlier work.
    pub fn is_uniform(&self) -> bool {
        self.initial == Contents::Zeros || self.is_filled()
    }

    /// As with `fill = 1`.
    pub fn start_from_ones(&mut self) {
        self.initial = Contents::Steps { start: Number::Integer(1), step: Number::Integer(0) };
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.count * self.element.size()
    }

    /// Its extent in elements, with the slowest dimension first.
    pub fn shape(&self) -> Vec<usize> {
        let Some(ImageShape { region, .. }) = self.image else { return vec![self.count] };
        region[..region.iter().rposition(|&size| size > 1).unwrap_or(0) + 1]
            .iter()
            .rev()
            .copied()
            .collect()
    }

    /// What it holds before the first launch.
    pub fn initial(&self) -> Result<Array, Error> {
        self.initial.make(&self.element, self.size())
    }

    /// What it should hold after the last.
    pub fn expected(&self) -> Result<Option<Array>, Error> {
        self.expected.as_ref().map(|it| it.make(&self.element, self.size())).transpose()
    }

    /// Whether both are the same memory, and hold the same before the first launch.
    pub fn starts_like(&self, other: &Self) -> bool {
        (&self.name, &self.element, self.count, self.image, &self.initial)
            == (&other.name, &other.element, other.count, other.image, &other.initial)
    }
}
