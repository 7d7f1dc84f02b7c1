//! What the text around a program means for its repairs: the code that its host adds, and the project's
//! other strings and fragments, which the host may join with it.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use clinic_embedded::{Unseen, declared_names, declared_words, kernel_names};
use clinic_report::{Report, Safety};
use clinic_rules::BUILTIN_NAME;
use clinic_sema::codes::{RESERVED_WORD, UNKNOWN_EXTENSION};

use crate::Checked;
use crate::recording::shortened;
use crate::survey::Survey;

/// The codes whose repairs provide a name that the program lacks, and change none of its declarations.
const PROVIDING: [&str; 4] = ["amd-media-ops", "c-math-name", "c-name", "null-macro"];

pub(crate) struct Surroundings {
    unseen: Unseen,
    /// What the program declares at program scope.
    declared: BTreeSet<String>,
    /// `None` if the project has not been searched.
    survey: Option<Rc<Survey>>,
    /// `clinic.toml` puts the program before other files.
    is_parent: bool,
    /// The host may join the program with other text.
    is_fragment: bool,
}

impl Surroundings {
    /// `file` is the canonical path of the file that `checked` is about.
    pub(crate) fn new(checked: &Checked, file: &Path, survey: Option<Rc<Survey>>) -> Self {
        let is_parent = survey.as_ref().is_some_and(|survey| survey.is_parent(file));
        let is_fragment = is_parent
            || checked.source.embedding().is_some()
            || !checked.input.settings.parents.is_empty()
            || !checked.examination.unit.tree.functions.iter().any(|it| it.is_kernel)
            || survey.as_ref().is_some_and(|survey| survey.is_recorded_with_others(file));
        let declared = declared_words(checked.source.text()).into_iter().map(str::to_owned);
        Self {
            unseen: checked.unseen,
            declared: declared.collect(),
            survey,
            is_parent,
            is_fragment,
        }
    }

    /// Whether the rest of the project can bear on a repair of `checked`.
    pub(crate) fn need_survey(checked: &Checked) -> bool {
        !checked.undeclared.is_empty() || checked.reports.iter().any(is_rename)
    }

    /// Whether other text may use what the program declares, so that it must be repaired as a header is.
    pub(crate) fn share_declarations(&self, program: &str) -> bool {
        let has_user = |survey: &Survey| {
            let kernels = kernel_names(program);
            let mut names = declared_names(program).into_iter();
            names.any(|name| !kernels.contains(&name) && survey.user(name).is_some())
        };
        self.is_parent || (self.is_fragment && self.survey.as_deref().is_some_and(has_user))
    }

    /// Why the repair of a finding may be wrong for the program that a driver gets.
    pub(crate) fn doubt(&self, report: &Report) -> Option<String> {
        let cause = match self.unseen {
            _ if report.code == UNKNOWN_EXTENSION.name => None,
            Unseen::Declarations => {
                Some("the host adds or changes code that the repair may depend on")
            }
            Unseen::Statements if !PROVIDING.contains(&report.code.as_str()) => {
                Some("the host adds code that may use what the repair changes")
            }
            Unseen::Values if is_rename(report) => {
                Some("the host fills in text that may use the name")
            }
            _ => None,
        };
        cause.map(str::to_owned).or_else(|| self.doubt_about_name(report))
    }

    fn doubt_about_name(&self, report: &Report) -> Option<String> {
        let (survey, name) = (self.survey.as_ref()?, report.message.split('`').nth(1)?);
        let shown = |file: &Path| shortened(file).display().to_string();
        match (is_rename(report), self.declared.contains(name)) {
            (true, true) if self.is_parent => Some(format!("its fragments may use `{name}`")),
            (true, true) if self.is_fragment => {
                Some(format!("code in {} may use this `{name}`", shown(survey.user(name)?)))
            }
            (false, false) => Some(format!(
                "the host may put code from {} first, which declares `{name}`",
                shown(survey.supplier(name)?)
            )),
            _ => None,
        }
    }

    /// Marks the repairs that are in doubt as unsafe, with the cause.
    pub(crate) fn review(&self, reports: &mut [Report]) {
        for report in reports.iter_mut().filter(|report| report.fix == Some(Safety::Safe)) {
            if let Some(doubt) = self.doubt(report) {
                report.fix = Some(Safety::Unsafe);
                report.notes.push(format!("the repair may not suit every build: {doubt}"));
            }
        }
    }
}

fn is_rename(report: &Report) -> bool {
    [BUILTIN_NAME.name, RESERVED_WORD.name].contains(&report.code.as_str())
}

#[test]
fn the_providing_codes_exist() {
    assert!(PROVIDING.iter().all(|name| clinic_rules::codes().any(|code| code.name == *name)));
}
