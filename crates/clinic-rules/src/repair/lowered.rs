//! The last step of a repair for a driver: prints the program with the waits and masks of
//! lock-step. The text is preprocessed, but each token keeps its file and line number, so that the
//! driver's and the sanitizer's reports point to the right place.

use clinic_report::Report;
use clinic_sema::Target;
use clinic_syntax::options::MacroOption;
use clinic_syntax::{InclusionId, Preprocessed, Workspace, token_texts};

use super::flatten::line_marker;
use crate::Examination;
use crate::context::{Context, Purpose};
use crate::emulation::SubGroups;
use crate::rules::supplies::lowering::{Assumptions, lower};

/// A gap of more lines takes a `#line`.
const BLANK_LINES: u32 = 8;

/// `None` if the examined text needs no lowering.
pub(super) fn text(
    examination: &Examination,
    workspace: &Workspace,
    target: &Target,
    sub_groups: Option<SubGroups>,
    assumptions: Assumptions,
) -> Result<Option<String>, Box<Report>> {
    let Examination { unit, options, .. } = examination;
    let context = Context::new(unit, &workspace.symbols, options, target, Purpose::Driver);
    let mut lines = Lines { source: &unit.source, place: None };
    let lowered = lower(&context, sub_groups, assumptions, |token| lines.space_before(token))
        .map_err(|error| Report::resolve(&error, &unit.source.map, &workspace.symbols))?;
    // The options' macros have been expanded, and must not be again.
    let defined = options.macros.iter().filter_map(|option| match option {
        MacroOption::Define(definition) => token_texts(&definition.text).next(),
        MacroOption::Undefine(_) => None,
    });
    let undefinitions: String = defined.map(|name| format!("#undef {name}\n")).collect();
    Ok(lowered.map(|text| undefinitions + &text))
}

struct Lines<'a> {
    source: &'a Preprocessed,
    /// The file and the line that the text has come to.
    place: Option<(InclusionId, u32)>,
}

impl Lines<'_> {
    fn space_before(&mut self, token: u32) -> String {
        let Preprocessed { map, tokens, pragmas, .. } = self.source;
        let origin = map.origin(tokens[token as usize].loc.into());
        let (file, offset) = (&map[origin.inclusion].source, origin.range.start);
        let line = file.line_at(offset);
        let gap = self.place.filter(|&(inclusion, _)| inclusion == origin.inclusion);
        let gap = gap.and_then(|(_, last)| line.checked_sub(last)).filter(|&it| it <= BLANK_LINES);
        // A pragma is printed on lines of its own, and the gap may hold the program's own `#line`.
        let has_pragma = pragmas.binary_search_by_key(&(token as usize), |it| it.before).is_ok();
        let renumbers = |gap: u32| {
            let passed = (line - gap..line).filter_map(|it| file.line_range(it));
            { passed }.any(|range| file.text()[range].trim_start().starts_with('#'))
        };
        self.place = (!has_pragma).then_some((origin.inclusion, line));
        match gap {
            Some(0) => " ".to_owned(),
            Some(gap) if !renumbers(gap) => "\n".repeat(gap as usize),
            _ => format!("\n{}", line_marker(&map[origin.inclusion], offset)),
        }
    }
}
