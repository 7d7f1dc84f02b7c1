//! Reads a driver's build log, and puts real files in place of the driver's names for them.

use std::path::Path;

use clinic_syntax::{Files, Source, token_texts};

use crate::{Place, Report, Severity};

clinic_syntax::codes! {
    /// The driver's own compiler gave this message, which Clinic quotes word for word.
    ///
    /// Clinic only maps the message to a file and a line. Mend the source as the message says.
    /// `clinic check` often explains the same mistake in more detail.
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
        if let Some((line, name)) = self.before_renumbering(main) {
            return Some(self.on_line(main, line)?.renumbered(name, self.line));
        }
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
        self.on_line(header.as_ref().unwrap_or(main), self.line)
    }

    /// The line of `main` to which a `#line` gives this place, and the file's name if one has been given.
    fn before_renumbering(&self, main: &Source) -> Option<(u32, Option<&'a str>)> {
        let (mut found, mut name) = (None, None);
        for directive in main.directives() {
            let words = Vec::from_iter(token_texts(&main.text()[directive.clone()]));
            let (["#", "line", number, rest @ ..] | ["#", number, rest @ ..]) = &words[..] else {
                continue;
            };
            let Ok(number) = number.parse::<u32>() else { continue };
            let next = main.line_at(directive.start) + 1;
            // The directive ends the stretch of the one before it, or of the lines that have their own numbers.
            let is_earlier = found.map_or(
                name.is_none() && !self.names_a_file(main) && self.line < next,
                |(line, _)| line < next,
            );
            if is_earlier {
                break;
            }
            name = rest.first().map(|quoted| quoted.trim_matches('"')).or(name);
            let is_this_file =
                name.map_or(!Path::new(self.file).is_file(), |name| name == self.file);
            let line = self.line.checked_sub(number).and_then(|further| next.checked_add(further));
            found = line.filter(|_| is_this_file).map(|line| (line, name.map(|_| self.file)));
        }
        found
    }

    fn names_a_file(&self, main: &Source) -> bool {
        main.text().contains(&format!("\"{}\"", self.file))
    }

    fn on_line(&self, source: &Source, line: u32) -> Option<Place> {
        let start =
            source.line_range(line)?.start + self.column.saturating_sub(1).min(source.text().len());
        Some(Place::new(source, start.min(source.text().len())..start + 1, ""))
    }
}
