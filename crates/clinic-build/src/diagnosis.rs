//! Examines a program as each device's compiler would see it.

use std::rc::Rc;
use std::slice::from_ref;

use clinic_report::{Report, Severity};
use clinic_rules::{
    BUILTIN_NAME, DECIMAL_COMMA, Examination, FOREIGN_ASSEMBLY, LOCK_STEP, LONG_LONG, Repaired,
    SUB_GROUP_FUNCTION, Submission, may_have_decimal_comma,
};
use clinic_sema::Target;
use clinic_syntax::{Options, Source, Workspace};

use crate::codes::BUILD_FAILED;
use crate::probe::Question;
use crate::{Compiler, Device, Probe, Product, Request};

#[derive(Default)]
pub(crate) struct Diagnosis {
    pub(crate) repaired: Option<Repaired>,
    /// Findings that have a repair, and the errors and warnings that have none.
    repairable: Vec<Report>,
    errors: Vec<Report>,
    pub(crate) warnings: Vec<Report>,
    /// Warnings worth showing even if the build succeeds.
    pub(crate) doubts: Vec<Report>,
    /// The emulated macros that the repair defines.
    pub(crate) defined_macros: Vec<&'static str>,
    /// If the program builds without its repair, it computes other values.
    pub(crate) changes_values: bool,
    /// It holds assembly that the compiler may accept, and would then skip.
    pub(crate) needs_translation: bool,
    /// Every compiler was asked about its macros, so a second examination would find the same.
    pub(crate) is_final: bool,
    probed: Vec<Probed>,
}

/// A target whose macros have been corrected to match the device's compiler, for the program's `questions`.
struct Probed {
    device: usize,
    target: Target,
    questions: Vec<Question>,
}

pub(crate) struct Examiner<'a> {
    pub(crate) compiler: &'a dyn Compiler,
    pub(crate) request: &'a Request<'a>,
    pub(crate) emulated_macros: &'a [&'static str],
    /// The compiler has been given the program's own text, and did not build it.
    pub(crate) has_failed: bool,
    /// The compiler would meet assembly, perhaps in a branch that only its own macros select.
    pub(crate) has_assembly: bool,
}

/// The program as one device sees it.
struct View {
    target: Target,
    examination: Examination,
    /// The emulated macros that the program tests.
    defined_macros: Vec<&'static str>,
    /// What the compiler was asked, or the question that it would not answer. `None` if it was not asked.
    questions: Option<Result<Vec<Question>, String>>,
}

impl Examiner<'_> {
    pub(crate) fn diagnose(&self, devices: &[Device]) -> Diagnosis {
        let Request { name, source, options, headers, product, .. } = self.request;
        let mut diagnosis = Diagnosis { is_final: true, ..Diagnosis::default() };
        let Ok(source) = Source::decode(name, source.to_vec()).map(Rc::new) else {
            return diagnosis;
        };
        let mut workspace = Workspace::new(headers.clone());
        let (mut seen, mut in_need, mut unanswered) = (Vec::new(), Vec::new(), None);
        for device in devices {
            let target = Target { makes_object: *product == Product::Object, ..device.target() };
            if seen.contains(&target) {
                continue;
            }
            seen.push(target.clone());
            let View { target, examination, defined_macros, questions } =
                self.view(&mut workspace, &source, device.id, target);
            diagnosis.add(&examination);
            diagnosis.defined_macros.extend(defined_macros);
            if self.has_failed || examination.needs_repair() || !diagnosis.defined_macros.is_empty()
            {
                in_need.push(target.clone());
            }
            match questions {
                Some(Ok(questions)) => {
                    diagnosis.probed.push(Probed { device: device.id, target, questions })
                }
                Some(Err(question)) => unanswered = Some(question),
                None => diagnosis.is_final = false,
            }
        }
        diagnosis.defined_macros.sort_unstable();
        diagnosis.defined_macros.dedup();
        let macros = &diagnosis.defined_macros;
        let mut repair =
            |all: &[_]| clinic_rules::repair(&mut workspace, &source, options, all, macros);
        let mut repaired = repair(&in_need);
        // All devices of a program share one text. A text with masked control flow is already preprocessed,
        // so it must come out the same for each of them.
        if let Some(text) = repaired.as_ref().filter(|it| it.is_preprocessed && seen.len() > 1) {
            let is_other =
                |target| repair(from_ref(target)).is_none_or(|it| it.source() != text.source());
            if seen.iter().any(is_other) {
                repaired = repaired.map(Repaired::refused_for_several_devices);
            }
        }
        match unanswered.filter(|_| repaired.is_some()) {
            Some(question) => diagnosis.doubts.push(unknown_branches(&question)),
            None => diagnosis.repaired = repaired,
        }
        diagnosis
    }

    fn view(
        &self,
        workspace: &mut Workspace,
        source: &Rc<Source>,
        device: usize,
        mut target: Target,
    ) -> View {
        let options = self.request.options;
        let emulated = target.emulate(self.request.emulated_vendor, self.emulated_macros);
        let mut read = |target: &Target| {
            let submission = Submission { source: source.clone(), options, target };
            let examination = clinic_rules::examine_build(workspace, &submission);
            let mut questions = examination.queries.clone();
            questions.retain(|(name, _)| !emulated.contains(&name.as_str()));
            (examination, questions)
        };
        let tested = |examination: &Examination| {
            let is_tested = |name: &&str| examination.queries.iter().any(|(it, _)| it == name);
            emulated.iter().copied().filter(is_tested).collect::<Vec<_>>()
        };
        let mut reading = read(&target);
        // Asking costs a build, which a program that needs nothing must not pay for.
        let is_worth_asking = self.has_failed
            || self.has_assembly
            || may_have_decimal_comma(options)
            || reading.0.needs_repair()
            || !tested(&reading.0).is_empty();
        let answered = is_worth_asking.then(|| {
            let options = Options::parse(options);
            probe(self.compiler, device, &options).settle(&mut target, &mut reading, read)
        });
        let (examination, questions) = reading;
        View {
            target,
            defined_macros: tested(&examination),
            examination,
            questions: answered.map(|answered| answered.map(|()| questions)),
        }
    }
}

pub(crate) fn probe<'a>(
    compiler: &'a dyn Compiler,
    device: usize,
    options: &'a Options,
) -> Probe<'a, impl Fn(&str, &str) -> Option<Vec<String>>> {
    Probe::new(device, options, move |source, options| compiler.probe(device, source, options))
}

fn unknown_branches(question: &str) -> Report {
    let message =
        "Clinic makes no repair, since it cannot tell which `#if` branches the driver takes";
    Report::new(Severity::Warning, BUILD_FAILED, message)
        .note(format!("the driver's compiler gives no answer about `{question}`"))
}

impl Diagnosis {
    /// Whether a compiler would give the program a wrong meaning, and there is no repair.
    pub(crate) fn forbids_build(&self) -> bool {
        self.repaired.as_ref().is_some_and(|repaired| repaired.is_refusal)
    }

    /// Whether the compilers take the same `#if` branches under a repair's `options` as the front end
    /// assumed.
    pub(crate) fn keeps_branches_under(&self, compiler: &dyn Compiler, options: &str) -> bool {
        let options = Options::parse(options);
        self.probed.iter().all(|Probed { device, target, questions }| {
            probe(compiler, *device, &options).agrees(target, questions)
        })
    }

    /// The errors that remain after the repairs. One that the original text has too is shown at its place
    /// there.
    pub(crate) fn remaining_errors(&self) -> Vec<Report> {
        let written =
            || self.errors.iter().chain(&self.repairable).filter(|report| report.is_error());
        let Some(repaired) = &self.repaired else { return written().cloned().collect() };
        let mut errors = Vec::new();
        for error in &repaired.errors {
            let same: Vec<_> =
                written().filter(|report| report.message == error.message).cloned().collect();
            add_new(&mut errors, if same.is_empty() { vec![error.clone()] } else { same });
        }
        errors
    }

    /// The findings that the repairs do away with.
    pub(crate) fn cured(&self) -> Vec<Report> {
        let errors = self.remaining_errors();
        self.repairable.iter().filter(|report| !errors.contains(report)).cloned().collect()
    }

    fn add(&mut self, examination: &Examination) {
        for finding in examination.findings.iter().filter(|finding| !finding.is_repeat) {
            let code = &finding.report.code;
            // A kernel that the driver has renamed cannot be launched, so it computes no wrong values.
            self.changes_values |= finding.is_essential() && code != BUILTIN_NAME.name;
            self.needs_translation |= finding.is_essential() && code == FOREIGN_ASSEMBLY.name;
            let list = match (finding.is_repairable(), finding.report.is_error()) {
                (true, is_error) if is_error || finding.is_essential() => &mut self.repairable,
                (true, _) if code == LONG_LONG.name => &mut self.doubts,
                (true, _) => continue,
                (false, true) => &mut self.errors,
                (false, false) if code == DECIMAL_COMMA.name => &mut self.doubts,
                (false, false) if is_about_lanes(code) => &mut self.doubts,
                (false, false) => &mut self.warnings,
            };
            add_new(list, [finding.report.clone()]);
        }
    }
}

fn is_about_lanes(code: &str) -> bool {
    [LOCK_STEP.name, SUB_GROUP_FUNCTION.name].contains(&code)
}

fn add_new(list: &mut Vec<Report>, reports: impl IntoIterator<Item = Report>) {
    for report in reports {
        if !list.contains(&report) {
            list.push(report);
        }
    }
}
