//! Points a report at the line of the program that made a call.

use std::path::Path;

use clinic_os::call_site::{Frame, SourceLine, Symbols, Trace};
use clinic_report::{Place, Report};
use clinic_syntax::Source;

const MOST_OUTER: usize = 3;

/// Debug information is read when a report first needs it.
#[derive(Default)]
pub(super) struct Callers(Symbols);

impl Callers {
    /// Gives `report` the caller's line as its place, or else a note with what is known of the caller.
    pub(super) fn locate(&mut self, report: Report, trace: &Trace) -> Report {
        let mut lines = self.0.callers(trace);
        let report = match (lines.next(), trace.module()) {
            (Some(line), _) => match place(&line) {
                Some(place) => Report { place: Some(place), ..report },
                None => report.note(format!("called at {}", position(&line))),
            },
            (None, Some(module)) if module.contains("libffi") => report,
            (None, Some(module)) => {
                report.note(format!("called from {module}, which has no debug information"))
            }
            (None, None) => report,
        };
        // Many programs make all calls of a kind in one helper.
        let outer = Vec::from_iter(lines.take(MOST_OUTER).map(|line| position(&line)));
        match outer.is_empty() {
            true => report,
            false => report.note(format!("reached from {}", outer.join(", from "))),
        }
    }

    /// The host's call stack, as a note for each frame. The first begins with `verb`.
    pub(super) fn stack(&mut self, verb: &str, trace: &Trace) -> Vec<String> {
        let verbs = std::iter::once(verb).chain(std::iter::repeat("called"));
        let note = |(frame, verb)| match frame {
            Frame::Line(line) => format!("{verb} from {}", position(&line)),
            Frame::Code { module, offset, symbol } => {
                let symbol = symbol.map(|it| format!(", after the symbol `{it}`"));
                format!("{verb} from {module}+{offset:#x}{}", symbol.unwrap_or_default())
            }
        };
        self.0.frames(trace).into_iter().zip(verbs).map(note).collect()
    }
}

fn shortened(file: &Path) -> &Path {
    file.strip_prefix(std::env::current_dir().unwrap_or_default()).unwrap_or(file)
}

fn position(line: &SourceLine) -> String {
    format!("{}:{}", shortened(&line.file).display(), line.line)
}

/// `None` if the source is not on this machine.
fn place(SourceLine { file, line, column }: &SourceLine) -> Option<Place> {
    let bytes = file.is_file().then(|| std::fs::read(file).ok())??;
    let source = Source::decode(shortened(file), bytes).ok()?;
    let whole = source.line_range(*line)?;
    let text = source.text()[whole.clone()].trim_end();
    let indent = text.len() - text.trim_start().len();
    let start = column.map_or(0, |column| column.saturating_sub(1) as usize).max(indent);
    let start = text.floor_char_boundary(start);
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let name = text[start..].split(|it| !is_in_name(it)).next().unwrap_or_default();
    let end = if name.is_empty() { text.len() } else { start + name.len() };
    Some(Place::new(&source, whole.start + start..whole.start + end, ""))
}
