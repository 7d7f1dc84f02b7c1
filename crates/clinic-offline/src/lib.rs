//! AMD's and Intel's GPU compilers, run without their hardware. Each is given a program as its
//! driver would give it, and in another process, since a compiler may abort.

mod amd;
mod intel;

use clinic_os::folders::Base;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub use self::amd::{ROLE, serve};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Intel,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub source: String,
    /// As for `clBuildProgram`.
    pub options: String,
    /// The GPU, by its compiler's name for it.
    pub processor: String,
    pub stage: Stage,
}

/// The stage after which compilation stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// It finds most errors in a fraction of the time, and says nothing of kernels.
    FrontEnd,
    Executable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    /// `None` if the program is refused.
    pub kernels: Option<Vec<Kernel>>,
    pub log: String,
}

/// The GPU resources that one kernel uses.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// The work-items of one hardware thread.
    pub lanes: u64,
    /// Vector registers.
    pub registers: u64,
    /// Only AMD's GPUs have them.
    pub scalar_registers: Option<u64>,
    /// Registers whose values are kept in memory for want of room.
    pub spills: u64,
    /// In bytes, for one work-item. It includes the spills.
    pub private_memory: u64,
    /// In bytes, for one work-group, without what the host passes as arguments.
    pub local_memory: u64,
}

impl Vendor {
    /// The GPU that the built-in target of this vendor describes.
    pub fn default_processor(self) -> &'static str {
        match self {
            Self::Amd => "gfx1030",
            Self::Intel => "tgllp",
        }
    }

    pub fn compiler_name(self) -> &'static str {
        match self {
            Self::Amd => "ROCm's compiler",
            Self::Intel => "Intel's ocloc",
        }
    }

    /// If the compiler is not installed, the error says how to install it.
    pub fn compile(self, request: &Request) -> anyhow::Result<Verdict> {
        match self {
            Self::Amd => amd::compile(request),
            Self::Intel => intel::compile(request),
        }
    }
}

impl Verdict {
    fn refusal(log: String) -> Self {
        Self { kernels: None, log }
    }
}

/// Where a compiler may be installed for Clinic alone.
fn own_prefix(vendor: &str) -> Option<PathBuf> {
    Some(Base::Cache.path()?.join("clinic/compilers").join(vendor))
}
