use std::rc::Rc;

use clinic_report::{Report, Severity};
use clinic_sema::Target;
use clinic_syntax::options::STANDARD;
use clinic_syntax::{InclusionId, Options, Position};

use crate::Examination;
use crate::repair::{Repair, Stage};

clinic_syntax::codes! {
    /// The program needs a later version of OpenCL C than its `-cl-std` option asks for.
    ///
    /// Without that option, a driver may compile the program as OpenCL C 1.2, whatever the device
    /// can do. To mend the host, pass the version that the program needs.
    ///
    /// `clinic run` builds with the oldest version that the device advertises and that leaves no
    /// error, unless an `#if` would then take another branch. It also uses 3.0 in place of 2.0 if
    /// the driver refuses 2.0. `clinic check` does not use this code: it reports each construct
    /// that needs the later version.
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

/// The next version that `target` has, if it does not advertise the one that the options ask for.
pub(crate) fn substitute(options: &Options, target: &Target) -> Option<Raise> {
    let present = target.version(options);
    let raise = raises(options, target).into_iter().next();
    let raise = raise.filter(|_| !target.standards.contains(&present))?;
    let version = target.version(&Options::parse(&raise.options));
    let deed =
        format!("built the program with `{STANDARD}{version}`, since the driver refuses {present}");
    Some(Raise { repair: Rc::new(Repair::new(Stage::Options, deed, [])), ..raise })
}

/// Whether the program takes the same branches under the later version. One that stops with
/// `#error` under its own has no other meaning to keep.
pub(crate) fn keeps_meaning(written: &Examination, raised: &Examination) -> bool {
    fn places(
        Examination { unit, .. }: &Examination,
    ) -> impl Iterator<Item = (InclusionId, usize)> {
        let positions =
            unit.source.tokens.iter().map(|token| unit.source.map.position(token.loc.into()));
        let typed = positions.filter(|position| position.inclusion >= InclusionId::MAIN);
        typed.map(|Position { inclusion, range }| (inclusion, range.start))
    }
    written.errors().any(|error| error.report.code == clinic_syntax::codes::ERROR_DIRECTIVE.name)
        || places(written).eq(places(raised))
}
