//! A launch file with its meaning settled, for one device and one variant of its kernels.

mod arguments;
mod contents;
mod launch;
mod memory;
mod program;
mod reads;
mod scope;
mod value;
mod variant;

use std::ops::Range;
use std::path::PathBuf;

use clinic_report::Place;

pub(crate) use self::launch::make;
pub(crate) use self::scope::value_of;
pub(crate) use self::value::BYTES;
pub use self::variant::Variant;
use crate::data::Contents;
use crate::{Array, DataType, Error, ImageShape, Sampler, Tolerance};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    file: PathBuf,
    pub programs: Vec<Program>,
    pub memories: Vec<Memory>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub units: Vec<Unit>,
    /// `None` for a single unit that is built in one step.
    pub link_options: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    pub path: PathBuf,
    pub text: String,
    /// With the macros, and with paths that hold from the working folder.
    pub options: String,
    /// Of the text and of every header that it includes.
    pub digest: u64,
    headers: Vec<PathBuf>,
}

/// A buffer or an image.
#[derive(Clone, Debug)]
pub struct Memory {
    pub name: String,
    /// Of an image, the pixel.
    pub element: DataType,
    pub count: usize,
    pub image: Option<ImageShape>,
    /// A kernel may write to it, or the file asks about it.
    pub is_output: bool,
    pub tolerance: Tolerance,
    /// Where the file wants it saved.
    pub save: Option<PathBuf>,
    /// Where the file says what it expects.
    pub expected_at: Option<Place>,
    initial: Contents,
    expected: Option<Contents>,
}

#[derive(Clone, Debug)]
pub struct Step {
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

impl Memory {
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
