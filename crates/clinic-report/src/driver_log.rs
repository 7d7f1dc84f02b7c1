//! Reads a driver's build log, and puts real files in place of the driver's names for them.

use std::path::Path;

use clinic_syntax::{Files, Source};

use crate::{Place, Report, Severity};

clinic_syntax::codes! {
    /// A message from the driver's own compiler, in its own words.
    DRIVER = "driver";
}

/// The errors and warnings in `log`, the result of building `main`. Each comes once, and lists of
/// overload candidates are left out.
pub fn read(log: &str, main: &Source, files: &dyn Files) -> Vec<Report> {
    let mut reports: Vec<Report> = Vec::new();
    for Entry { severity, location, message } in log.lines().filter_map(Entry::parse) {
        let place = location.and_then(|location| location.place(main, files));
        match (severity, reports.last_mut()) {
            (Severity::Note, _) if message.starts_with("candidate") => {}
            (Severity::Note, Some(report)) => report
                .related
                .extend(place.map(|place| Place { label: message.to_owned(), ..place })),
            _ => {
                let report = Report { place, ..Report::new(severity, DRIVER, message) };
                if !reports.contains(&report) {
                    reports.push(report);
                }
            }
        }
    }
    reports
}

/// The errors in the log of a failed build. If none can be made out, the top of the log is quoted.
pub fn errors(log: &str, main: &Source, files: &dyn Files) -> Vec<Report> {
    const LINES_QUOTED: usize = 20;
    let mut errors: Vec<_> = read(log, main, files).into_iter().filter(Report::is_error).collect();
    if errors.is_empty() {
        let mut lines = log
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .take(LINES_QUOTED)
            .map(str::to_owned);
        let message = lines.next().unwrap_or_else(|| "the driver gives no reason".to_owned());
        errors.push(Report {
            notes: lines.collect(),
            ..Report::new(Severity::Error, DRIVER, message)
        });
    }
    errors
}

struct Entry<'a> {
    severity: Severity,
    location: Option<Location<'a>>,
    message: &'a str,
}

struct Location<'a> {
    file: &'a str,
    line: u32,
    /// In bytes, from 1.
    column: usize,
}

const SEVERITIES: [(&str, Severity); 6] = [
    ("fatal error: ", Severity::Error),
    ("error: ", Severity::Error),
    ("warning: ", Severity::Warning),
    ("note: ", Severity::Note),
    ("ptxas fatal   : ", Severity::Error),
    ("ptxas error   : ", Severity::Error),
];

impl<'a> Entry<'a> {
    /// Clang writes `FILE:LINE:COLUMN: error: TEXT`, and PoCL `error: FILE:LINE:COLUMN: TEXT`.
    fn parse(line: &'a str) -> Option<Self> {
        let found = SEVERITIES
            .into_iter()
            .filter_map(|(word, severity)| Some((line.split_once(word)?, severity)));
        let ((before, after), severity) = found.min_by_key(|((before, _), _)| before.len())?;
        let (location, message) = match before.strip_suffix(": ") {
            Some(location) => (Some(Location::parse(location)?), after),
            None if !before.is_empty() => return None,
            None => match after
                .split_once(": ")
                .and_then(|(location, message)| Some((Location::parse(location)?, message)))
            {
                Some((location, message)) => (Some(location), message),
                None => (None, after),
            },
        };
        Some(Self { severity, location, message: message.trim() })
    }
}

impl<'a> Location<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.split_once(" <Spelling=").map_or(text, |(used_at, _)| used_at);
        let (rest, column) = text.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(Self { file, line: line.parse().ok()?, column: column.parse().ok()? })
    }

    fn place(&self, main: &Source, files: &dyn Files) -> Option<Place> {
        let path = Path::new(self.file);
        let path = path.strip_prefix(".").unwrap_or(path);
        // Drivers call the program `<kernel>`, `<source>`, `1`, or by a temporary file of their own.
        let name = path.file_name()?.to_string_lossy();
        let is_internal = ["<built-in>", "<command line>", "<scratch space>"].contains(&self.file);
        let header = files
            .read(path)
            .ok()
            .filter(|_| !name.starts_with("tempfile"))
            .and_then(|bytes| Source::decode(path, bytes).ok());
        if is_internal || (header.is_none() && name.ends_with(".h")) {
            return None;
        }
        let source = header.as_ref().unwrap_or(main);
        let start = source.line_range(self.line)?.start
            + self.column.saturating_sub(1).min(source.text().len());
        Some(Place::new(source, start.min(source.text().len())..start + 1, ""))
    }
}
