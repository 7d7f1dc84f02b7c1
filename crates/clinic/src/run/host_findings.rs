//! Holds the findings about the host's calls until they are final, and finds the source lines of those
//! calls.

use std::collections::HashMap;

use clinic_instrument::codes::UNWRITTEN;
use clinic_instrument::{Fault, HostCall};
use clinic_os::call_site::{SourceLine, Symbols, Trace};
use clinic_protocol::{CitedCall, FindingId, HostEvent, HostFinding};
use clinic_report::Place;
use clinic_syntax::Source;

#[derive(Default)]
pub(super) struct HostFindings {
    pub(super) has_looked: bool,
    /// Each with its rank in the order in which they were found.
    standing: HashMap<FindingId, (usize, HostFinding)>,
    found: usize,
    symbols: Symbols,
}

impl HostFindings {
    pub(super) fn add(&mut self, event: HostEvent) {
        match event {
            HostEvent::Looked => self.has_looked = true,
            HostEvent::Found(id, finding) => {
                self.found += 1;
                let rank = self.standing.get(&id).map_or(self.found, |&(rank, _)| rank);
                self.standing.insert(id, (rank, *finding));
            }
            HostEvent::Withdrawn(id) => drop(self.standing.remove(&id)),
        }
    }

    /// Makes a fault of `finding`, with the source lines of its calls.
    pub(super) fn locate(&mut self, finding: HostFinding) -> Fault {
        locate(finding, &mut self.symbols)
    }

    /// Shows in a fault about unwritten memory where its buffer was created.
    pub(super) fn cite_creation(&mut self, fault: &mut Fault, creations: &[(String, Trace)]) {
        let is_its = |(name, _): &&(String, Trace)| fault.object.as_ref() == Some(name);
        let creation =
            creations.iter().find(is_its).filter(|_| fault.report.code == UNWRITTEN.name);
        if let Some((_, trace)) = creation {
            let (notes, role) = (&mut fault.report.notes, "creates the buffer");
            let line = cite(&mut self.symbols, notes, "clCreateBuffer", role, trace);
            fault.report.related.extend(line.map(|it| place_of(&it, format!("this call {role}"))));
        }
    }

    /// The findings that were not withdrawn, with the source lines of their calls.
    pub(super) fn take(&mut self) -> Vec<Fault> {
        let mut findings: Vec<_> = std::mem::take(&mut self.standing).into_values().collect();
        findings.sort_by_key(|&(rank, _)| rank);
        findings.into_iter().map(|(_, finding)| self.locate(finding)).collect()
    }
}

fn locate(finding: HostFinding, symbols: &mut Symbols) -> Fault {
    let HostFinding { mut report, calls: cited, object, count, .. } = finding;
    let (mut places, mut calls) = (Vec::new(), Vec::new());
    for CitedCall { function, kernel, role, trace } in cited {
        let line = cite(symbols, &mut report.notes, &function, &role, &trace);
        places.extend(line.iter().map(|line| place_of(line, format!("this call {role}"))));
        let (file, line) = line.map(|it| (it.file.display().to_string(), it.line)).unzip();
        calls.push(HostCall { function, kernel, file, line });
    }
    let mut places = report.place.take().into_iter().chain(places).chain(report.related);
    (report.place, report.related) = (places.next(), places.collect());
    let kernel = calls.iter().find_map(|call| call.kernel.clone()).unwrap_or_default();
    let (work_item, offset, size, other) = Default::default();
    Fault { report, kernel, work_item, object, offset, size, count, other, calls }
}

/// The line of a call, or else a note that names its module.
fn cite(
    symbols: &mut Symbols,
    notes: &mut Vec<String>,
    function: &str,
    role: &str,
    trace: &Trace,
) -> Option<SourceLine> {
    let line = symbols.caller(trace);
    notes.extend(trace.module().filter(|_| line.is_none()).map(|module| {
        format!("the call of `{function}` that {role} comes from `{module}`, which has no debug information")
    }));
    line
}

/// The whole line, since debug information does not tell where a call ends. The file may be gone.
fn place_of(at: &SourceLine, label: String) -> Place {
    let text = std::fs::read(&at.file).unwrap_or_default();
    let source = Source::new(&at.file, String::from_utf8_lossy(&text).into_owned());
    let whole = source.line_range(at.line).unwrap_or_default();
    let line = &source.text()[whole.clone()];
    let indent = line.len() - line.trim_start().len();
    let start = whole.start + at.column.map_or(indent, |it| (it as usize).saturating_sub(1));
    let end = whole.start + line.trim_end().len();
    Place { line: at.line, ..Place::new(&source, start.min(end)..end, label) }
}
