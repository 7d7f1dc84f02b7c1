//! Collects what the rules say: each finding explained by its rule, once, and in order.

use std::rc::Rc;

use clinic_report::{Report, Safety, Severity};
use clinic_sema::{Problem, Target, Unit, target};
use clinic_syntax::codes::LIMIT;
use clinic_syntax::{Code, Diagnostic, InclusionId, Interner, Position};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::Context;
use crate::repair::{Need, Repair, Stage};
use crate::silence;
use crate::variability::Reviewer;

pub struct Finding {
    pub report: Report,
    pub(crate) repair: Option<Rc<Repair>>,
    /// An earlier finding tells of the same mistake.
    pub is_repeat: bool,
    /// A comment in the source, or `-w`, asks not to see it.
    pub(crate) is_silenced: bool,
    /// A driver may build the program, but it would compute values that the program does not mean.
    pub(crate) forbids_build: bool,
}

/// What a rule says about one place.
pub(crate) struct Remark {
    diagnostic: Diagnostic,
    repair: Option<Rc<Repair>>,
    /// The built-in targets on which it goes wrong.
    targets: Vec<String>,
    general: Option<&'static Code>,
    is_repeat: bool,
    forbids_build: bool,
}

impl From<Diagnostic> for Remark {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic,
            repair: None,
            targets: Vec::new(),
            general: None,
            is_repeat: false,
            forbids_build: false,
        }
    }
}

impl Remark {
    /// Several remarks may share one repair.
    pub(crate) fn new(diagnostic: Diagnostic, repair: Option<impl Into<Rc<Repair>>>) -> Self {
        Self { repair: repair.map(Into::into), ..diagnostic.into() }
    }

    /// `doubt` is a note on the possible meanings, if the code is ambiguous. The repair is then
    /// unsafe.
    pub(crate) fn in_doubt(diagnostic: Diagnostic, repair: Repair, doubt: Option<String>) -> Self {
        let repair = repair.unsafe_if(doubt.is_some());
        Self::new(doubt.into_iter().fold(diagnostic, Diagnostic::note), Some(repair))
    }

    pub(crate) fn case_of(self, general: &'static Code) -> Self {
        Self { general: Some(general), ..self }
    }

    pub(crate) fn repeat_if(self, is_repeat: bool) -> Self {
        Self { is_repeat, ..self }
    }

    /// For an error without a repair, in a program that a driver may build all the same.
    pub(crate) fn forbidding_build_if(self, forbids_build: bool) -> Self {
        Self { forbids_build, ..self }
    }

    /// Limits a remark to the targets on which the code `fails`. With a chosen target, the remark
    /// is dropped unless that one fails. Without one, it lists the built-in targets that do.
    pub(crate) fn only_where(
        self,
        context: &Context,
        fails: impl Fn(&Target) -> bool,
    ) -> Option<Self> {
        if context.target.name.is_some() {
            return fails(context.target).then_some(self);
        }
        let failing = target::known().iter().filter(|target| fails(target));
        Some(Self { targets: failing.filter_map(|target| target.name.clone()).collect(), ..self })
    }
}

impl Finding {
    pub(crate) fn new(remark: Remark, unit: &Unit, symbols: &Interner) -> Self {
        let (Remark { diagnostic, repair, targets, general, is_repeat, forbids_build }, map) =
            (remark, &unit.source.map);
        let is_silenced = map.trail(diagnostic.span).any(|step| {
            let Position { inclusion, range } = map.position(step);
            let mut codes = general.into_iter().chain([diagnostic.code]);
            codes.any(|code| silence::is_allowed(&map[inclusion].source, range.start, code))
        });
        let fix = repair.as_ref().filter(|repair| repair.fits_a_file()).map(|repair| repair.safety);
        let report = Report { targets, fix, general, ..Report::resolve(&diagnostic, map, symbols) };
        Self { report, repair, is_repeat, is_silenced, forbids_build }
    }

    pub fn is_repairable(&self) -> bool {
        self.repair.is_some()
    }

    /// The program is wrong without its repair, even if a driver accepts it.
    pub fn is_essential(&self) -> bool {
        self.repair.as_ref().is_some_and(|repair| repair.need == Need::Always)
    }
}

pub(crate) struct Findings<'a> {
    context: &'a Context<'a>,
    /// For each of the front end's problems, a rule's better account of it.
    explained: Vec<Option<Remark>>,
    own: Vec<Remark>,
}

impl<'a> Findings<'a> {
    pub(crate) fn new(context: &'a Context<'a>) -> Self {
        let explained = context.unit.problems.iter().map(|_| None).collect();
        Self { context, explained, own: Vec::new() }
    }

    /// Offers `rule` each problem that no earlier rule has taken.
    pub(crate) fn explain(&mut self, mut rule: impl FnMut(&'a Problem) -> Option<Remark>) {
        for (problem, remark) in self.context.unit.problems.iter().zip(&mut self.explained) {
            if remark.is_none() {
                *remark = rule(problem).map(|remark| remark.case_of(problem.diagnostic.code));
            }
        }
    }

    /// Adds what the front end had no complaint about.
    pub(crate) fn extend(&mut self, remarks: impl IntoIterator<Item = Remark>) {
        self.own.extend(remarks);
    }

    pub(crate) fn finish(self) -> Vec<Finding> {
        let (unit, symbols, options) =
            (self.context.unit, self.context.symbols, self.context.options);
        let map = &unit.source.map;
        let problems = unit.problems.iter().zip(self.explained);
        // `-Werror` acts on what a driver's compiler would say, not on what only Clinic sees.
        let of_compiler = problems.map(|(problem, remark)| {
            (remark.unwrap_or_else(|| problem.diagnostic.clone().into()), true)
        });
        let mut seen = FxHashSet::default();
        let mut findings = Vec::new();
        let is_cut_short = unit.problems.iter().any(|problem| problem.diagnostic.code == LIMIT);
        let (reviewer, mut doubts) = (Reviewer::new(self.context), FxHashMap::default());
        for (mut remark, is_of_compiler) in
            of_compiler.chain(self.own.into_iter().map(|own| (own, false)))
        {
            let Diagnostic { span, code, .. } = remark.diagnostic;
            // A mistake in a macro or a header is one mistake, however often that is used.
            let typed_at = map.position(map.trail(span).next().unwrap_or(span));
            let is_new =
                seen.insert((map[typed_at.inclusion].source.path(), typed_at.range.start, code));
            let origin = map.origin(span);
            // If the front end stopped at a limit, only local repairs are kept. Any other must see
            // all the uses of what it changes.
            let is_local = |stage| matches!(stage, Stage::Options | Stage::Expressions);
            remark.repair.take_if(|repair| is_cut_short && !is_local(repair.stage));
            let doubt = remark.repair.as_ref().and_then(|repair| {
                let review = || reviewer.doubt(repair, remark.diagnostic.is_error());
                doubts.entry(Rc::as_ptr(repair)).or_insert_with(review).clone()
            });
            let mut finding = Finding::new(remark, unit, symbols);
            if let Some(doubt) = doubt {
                finding.report.fix = Some(Safety::Unsafe);
                finding.report.notes.push(format!("the repair may not suit every build: {doubt}"));
            }
            finding.is_repeat |= !is_new;
            // Options are read by the driver before its compiler.
            let is_about_options = !is_of_compiler && origin.inclusion == InclusionId::OPTIONS;
            if finding.report.severity == Severity::Warning && !is_about_options {
                finding.is_silenced |= options.inhibit_warnings;
                if is_of_compiler && options.warnings_are_errors && !options.inhibit_warnings {
                    finding.report.severity = Severity::Error;
                    finding.report.notes.push("`-Werror` makes this warning an error".to_owned());
                }
            }
            findings.push((map.reading_order(&origin), finding));
        }
        findings.sort_by(|(this, _), (that, _)| this.cmp(that));
        findings.into_iter().map(|(_, finding)| finding).collect()
    }
}
