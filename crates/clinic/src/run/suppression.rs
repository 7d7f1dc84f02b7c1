//! Sites whose reports the user does not want: `[KIND@]NAME[:LINE]`, or a comment on the line.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, anyhow};
use clinic_instrument::codes;
use clinic_report::{Place, Report};

#[derive(Clone)]
pub(crate) struct Suppression {
    code: Option<String>,
    /// A kernel's name, the end of a file's path, or `*`.
    name: String,
    line: Option<u32>,
}

pub(super) struct Suppressions(Vec<Suppression>);

impl FromStr for Suppression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (code, site) =
            text.split_once('@').map_or((None, text), |(code, site)| (Some(code), site));
        let known: Vec<_> = codes::ALL.iter().map(|code| code.name).collect();
        if let Some(code) = code.filter(|code| !known.contains(code)) {
            return Err(format!(
                "`{code}` is not a kind of report; the kinds are {}",
                known.join(", ")
            ));
        }
        // The colon of `C:\k.cl` is part of the path.
        let (name, line) = match site.rsplit_once(':').filter(|(_, end)| !end.contains(['\\', '/']))
        {
            Some((name, line)) => {
                (name, Some(line.parse().map_err(|_| format!("`{line}` is not a line number"))?))
            }
            None => (site, None),
        };
        if name.is_empty() {
            return Err("name a kernel or a file, or write `*` for all".to_owned());
        }
        Ok(Self { code: code.map(str::to_owned), name: name.to_owned(), line })
    }
}

impl Suppression {
    fn covers(&self, code: &str, kernel: &str, place: Option<&Place>) -> bool {
        let is_in_file = place.is_some_and(|place| Path::new(&place.file).ends_with(&self.name));
        self.code.as_ref().is_none_or(|own| own == code)
            && (self.name == "*" || self.name == kernel || is_in_file)
            && self.line.is_none_or(|line| place.is_some_and(|place| place.line == line))
    }
}

impl Suppressions {
    /// A file has one site on each line. `#` begins a comment.
    pub(super) fn read(given: &[Suppression], files: &[PathBuf]) -> anyhow::Result<Self> {
        let mut all = given.to_vec();
        for path in files {
            let text = std::fs::read_to_string(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            for (number, line) in (1..).zip(text.lines()) {
                let site = line.split('#').next().unwrap_or_default().trim();
                let parsed = (!site.is_empty()).then(|| site.parse()).transpose();
                all.extend(parsed.map_err(|why| anyhow!("{}:{number}: {why}", path.display()))?);
            }
        }
        Ok(Self(all))
    }

    /// A line in a macro stands for all the macro's uses.
    pub(super) fn cover(&self, report: &Report, kernel: &str) -> bool {
        self.0.iter().any(|suppression| suppression.covers(&report.code, kernel, None))
            || report
                .place
                .iter()
                .chain(&report.related)
                .any(|place| self.cover_place(&report.code, kernel, place))
    }

    pub(super) fn cover_place(&self, code: &str, kernel: &str, place: &Place) -> bool {
        clinic_rules::line_allows(&place.text, code)
            || self.0.iter().any(|suppression| suppression.covers(code, kernel, Some(place)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drive_letter_starts_no_line_number() {
        for (text, expected) in [(r"C:\k.cl", None), (r"C:\k.cl:7", Some(7))] {
            let Suppression { name, line, .. } = text.parse().unwrap();
            assert_eq!((&*name, line), (r"C:\k.cl", expected));
        }
    }
}
