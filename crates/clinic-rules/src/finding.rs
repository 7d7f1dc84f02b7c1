//! Turns the front end's problems into findings: each explained by its rule, once, and in order.

use clinic_report::{Report, Severity};
use clinic_sema::Unit;
use clinic_syntax::{Diagnostic, Interner, Options, Position};
use rustc_hash::FxHashSet;

use crate::repair::Repair;
use crate::rules::{self, Context};
use crate::silence;

pub struct Finding {
    pub report: Report,
    pub(crate) repair: Option<Repair>,
    /// An earlier finding tells of the same mistake.
    pub is_repeat: bool,
    /// A comment in the source, or `-w`, asks not to see it. Its repair is made all the same.
    pub(crate) is_silenced: bool,
}

impl Finding {
    pub(crate) fn new(diagnostic: &Diagnostic, repair: Option<Repair>, context: &Context) -> Self {
        let map = &context.unit.source.map;
        let is_silenced = map.trail(diagnostic.span).any(|step| {
            let Position { inclusion, range } = map.position(step);
            silence::is_allowed(&map[inclusion].source, range.start, diagnostic.code)
        });
        Self {
            report: Report::resolve(diagnostic, map, context.symbols),
            repair,
            is_repeat: false,
            is_silenced,
        }
    }

    pub fn is_repairable(&self) -> bool {
        self.repair.is_some()
    }
}

pub(crate) fn collect(unit: &Unit, symbols: &Interner, options: &Options) -> Vec<Finding> {
    let (context, map) = (Context { unit, symbols }, &unit.source.map);
    let mut seen = FxHashSet::default();
    let mut findings = Vec::new();
    for problem in &unit.problems {
        let (diagnostic, repair) = rules::explain(problem, &context);
        // A mistake in a macro or a header is one mistake, however often that is used.
        let typed_at = map.position(map.trail(diagnostic.span).next().unwrap_or(diagnostic.span));
        let is_new = seen.insert((
            map[typed_at.inclusion].source.path(),
            typed_at.range.start,
            diagnostic.code,
        ));
        let mut finding = Finding::new(&diagnostic, repair, &context);
        finding.is_repeat = !is_new;
        if finding.report.severity == Severity::Warning && !rules::is_about_options(&diagnostic) {
            finding.is_silenced |= options.inhibit_warnings;
            if options.warnings_are_errors && !options.inhibit_warnings {
                finding.report.severity = Severity::Error;
                finding.report.notes.push("`-Werror` makes this warning an error".to_owned());
            }
        }
        findings.push((map.reading_order(&map.origin(diagnostic.span)), finding));
    }
    findings.sort_by(|(this, _), (that, _)| this.cmp(that));
    findings.into_iter().map(|(_, finding)| finding).collect()
}
