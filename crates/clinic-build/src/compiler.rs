//! What the procedure needs of a compiler.

use clinic_rules::Repaired;
use clinic_sema::Target;
use clinic_sema::target::Description;

use crate::Product;

/// The compilers of some devices, with one program to build for all of them. An implementation keeps
/// the programs that it builds, and the procedure's outcome says which of them to use.
pub trait Compiler {
    fn devices(&self) -> Vec<Device>;

    /// Builds the request's own source with its own options. It is called at most once.
    fn build_original(&mut self) -> Verdict;

    /// Builds a repaired source with its options, in place of any earlier one.
    fn build_repaired(&mut self, repaired: &Repaired) -> Verdict;

    /// Builds a throwaway executable for the device with this [id](Device::id), and gives the names of
    /// its kernels.
    fn probe(&self, device: usize, source: &str, options: &str) -> Option<Vec<String>>;
}

pub struct Device {
    /// Any number that tells the devices of a process apart.
    pub id: usize,
    pub description: Description,
}

impl Device {
    pub(crate) fn target(&self) -> Target {
        Target::of_device(self.description.clone())
    }
}

/// What a compiler made of one text.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// OpenCL's status, which is 0 for success.
    pub status: i32,
    /// The log of the first device that failed, or else of the first.
    pub log: String,
    /// That device's place among [`Compiler::devices`].
    pub device: usize,
    /// The names of an executable's kernels.
    pub kernels: Vec<String>,
}

impl Verdict {
    pub fn is_built(&self) -> bool {
        self.status == 0
    }
}

const BUILD_PROGRAM_FAILURE: i32 = -11;
const COMPILE_PROGRAM_FAILURE: i32 = -15;
const LINK_PROGRAM_FAILURE: i32 = -17;
const INVALID_VALUE: i32 = -30;
/// NVIDIA's answer when its assembler fails.
const INVALID_BINARY: i32 = -42;
const INVALID_BUILD_OPTIONS: i32 = -43;
const INVALID_COMPILER_OPTIONS: i32 = -66;
const INVALID_LINKER_OPTIONS: i32 = -67;

/// Whether a status means that the compiler turned down the source or the options, rather than the call.
pub fn is_rejection(status: i32) -> bool {
    matches!(
        status,
        BUILD_PROGRAM_FAILURE
            | COMPILE_PROGRAM_FAILURE
            | LINK_PROGRAM_FAILURE
            | INVALID_BINARY
            | INVALID_BUILD_OPTIONS
            | INVALID_COMPILER_OPTIONS
            | INVALID_LINKER_OPTIONS
    )
}

/// NVIDIA's driver returns `CL_INVALID_VALUE` for some quoted paths in the options.
pub(crate) fn is_rejection_of_quotes(status: i32, options: &str) -> bool {
    status == INVALID_VALUE && options.contains('"')
}

impl Product {
    pub(crate) fn failure_status(self) -> i32 {
        match self {
            Self::Executable => BUILD_PROGRAM_FAILURE,
            Self::Object => COMPILE_PROGRAM_FAILURE,
        }
    }
}
