use std::rc::Rc;

use clinic_report::{Report, Severity};
use clinic_sema::Target;
use clinic_syntax::Options;
use clinic_syntax::options::STANDARD;

use crate::repair::{Repair, Stage};

clinic_syntax::codes! {
    /// The program needs a later version of OpenCL C than its `-cl-std` asks for. Without that option
    /// a driver may read it as OpenCL C 1.2, whatever the device can do.
    ///
    /// `clinic run` builds with the oldest version that the device advertises and that leaves no error.
    /// `clinic check` reports each construct that needs the later version where it stands.
    STANDARD_TOO_LOW = "standard-too-low";
}

/// The options with a later `-cl-std`.
pub(crate) struct Raise {
    pub(crate) options: String,
    pub(crate) report: Report,
    pub(crate) repair: Rc<Repair>,
}

/// One for each later version that `target` has, from the oldest.
pub(crate) fn raises(options: &Options, target: &Target) -> Vec<Raise> {
    let present = target.version(options);
    let mut others = options.text().to_owned();
    for flag in options.flags.iter().rev().filter(|flag| flag.standard().is_some()) {
        others.replace_range(flag.range.clone(), "");
    }
    let later = target.standards.iter().filter(|&&version| version > present);
    let raise = |version| Raise {
        options: format!("{others} {STANDARD}{version}"),
        report: Report::new(
            Severity::Error,
            STANDARD_TOO_LOW,
            format!("the program is not OpenCL C {present}"),
        ),
        repair: Rc::new(Repair::new(
            Stage::Options,
            format!("built the program with `{STANDARD}{version}`, which it needs"),
            [],
        )),
    };
    later.map(raise).collect()
}
