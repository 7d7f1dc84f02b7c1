//! The one procedure that builds a program with repairs. The layer, the runtime and the Rust API each
//! give it a [`Compiler`], so all of them repair alike.
//!
//! The program's own text is built first, so one that works costs nothing and reaches the driver byte
//! for byte. Only a program that could build and be wrong is examined beforehand.

#![forbid(unsafe_code)]

mod assembly;
mod compiler;
mod diagnosis;
mod explain;
mod probe;
mod procedure;

use clinic_report::Report;
pub use clinic_rules::{Repaired, image_blocks};
use clinic_sema::target::Vendor;
use clinic_syntax::Overlay;

pub use self::compiler::{Compiler, Device, Verdict, is_rejection};
pub use self::explain::{binary_doubt, link_failure};
pub use self::probe::Probe;
pub use self::procedure::build;

pub mod codes {
    clinic_syntax::codes! {
        /// The driver refused to build, compile or link a program, and Clinic had no repair for the
        /// cause.
        ///
        /// The program gets the driver's own error, which is often no more than -11. The reports
        /// that follow this one give the cause: mend those in the source or in the build options.
        BUILD_FAILED = "build-failed";
        /// Under `--emulate`, Clinic defined the macros of the emulated extensions for a program
        /// that tests them, or withdrew those macros because the program did not build with them.
        ///
        /// The macros decide which `#if` branches are compiled, so the program may run other code
        /// than it does without `--emulate`. A note that a macro was defined needs no action. After
        /// a warning that the macros were withdrawn, the reports that follow say why their branch
        /// did not build.
        EMULATION = "emulation";
    }
}

/// A call of `clBuildProgram` or `clCompileProgram`.
#[derive(Default)]
pub struct Request<'a> {
    /// What reports call the source.
    pub name: &'a str,
    pub source: &'a [u8],
    pub options: &'a str,
    /// The headers of `clCompileProgram`, in front of the file system.
    pub headers: Overlay,
    pub product: Product,
    /// Macros to define for a program that tests them, on a device that lacks them.
    pub emulated_macros: &'a [&'static str],
    /// The vendor whose width the host has been told.
    pub emulated_vendor: Option<Vendor>,
    /// The repair that the program got for other devices. All devices of a program share one text.
    pub earlier: Option<&'a Repaired>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Product {
    #[default]
    Executable,
    /// It has no kernels until it is linked.
    Object,
}

/// What became of a request, and what the user should be told.
pub struct Build {
    pub outcome: Outcome,
    /// The emulated macros that were withdrawn, and why.
    pub withdrawals: Vec<Report>,
    /// What may be wrong with the program, though it has no certain repair.
    pub doubts: Vec<Report>,
}

pub enum Outcome {
    /// The compiler built the program's own text.
    Unchanged,
    /// The compiler built the latest repaired text that it was given. There is a note for each repair.
    Repaired(Vec<Report>),
    /// The compiler rejected the program, and any repair of it.
    Rejected(Failure),
    /// The compiler may take the program, but it would compute wrong values. The caller must fail the build.
    Refused(Failure),
    /// The call itself was wrong, or the driver lacked resources. This is its status.
    Invalid(i32),
}

pub struct Failure {
    pub status: i32,
    /// The compiler's log of the program's own text, if it was given that.
    pub log: String,
    /// Names the device, the status and the options.
    pub summary: Report,
    /// The front end's errors or, if it found none, the compiler's.
    pub causes: Vec<Report>,
}

impl Build {
    /// Everything that the user should be told, in order.
    pub fn reports(&self) -> Vec<Report> {
        let of_outcome = match &self.outcome {
            Outcome::Unchanged | Outcome::Invalid(_) => Vec::new(),
            Outcome::Repaired(notes) => notes.clone(),
            Outcome::Rejected(failure) | Outcome::Refused(failure) => {
                [std::slice::from_ref(&failure.summary), &failure.causes].concat()
            }
        };
        [&self.withdrawals[..], &of_outcome, &self.doubts].concat()
    }
}
