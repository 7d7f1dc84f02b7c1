//! What one launch file's run has shown, as text and as JSON.

use std::io::{self, stdout};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clinic_launch::codes::WRONG_OUTPUT;
use clinic_launch::{Array, Difference, Memory, Plan};
use clinic_report::{Report, Severity, printable, units};
use clinic_runtime::Clock;
use serde::Serialize;
use serde_json::{Value, json};

use crate::arguments::Format;
use crate::output;

/// How many of an output's numbers are shown, in text and in JSON.
const SHOWN: usize = 8;
const SHOWN_IN_JSON: usize = 64;

pub(super) struct Results {
    file: String,
    /// Each row's name, shape and result as text, and its code and fields in JSON.
    rows: Vec<([String; 3], &'static str, Value)>,
    differences: Vec<WrongOutput>,
}

#[derive(Serialize)]
struct WrongOutput {
    #[serde(flatten)]
    report: Report,
    name: String,
    difference: Difference,
}

impl Results {
    pub(super) fn new(
        path: &Path,
        device: &str,
        plan: &Plan,
        times: &[Duration],
        clock: Clock,
    ) -> Self {
        let rows = plan.steps.iter().zip(times).map(|(step, time)| {
            let groups = match &step.local[..] {
                [] => String::new(),
                local => format!(" in groups of {}", units::dimensions(local)),
            };
            let row = [
                step.kernel.clone(),
                units::dimensions(&step.global) + &groups,
                units::seconds(time.as_secs_f64()) + clock.qualifier(),
            ];
            let object = json!({
                "kernel": step.kernel, "device": device, "global": step.global,
                "local": step.local, "seconds": time.as_secs_f64(), "clock": clock,
            });
            (row, "launch", object)
        });
        let file = path.display().to_string();
        Self { file, rows: rows.collect(), differences: Vec::new() }
    }

    pub(super) fn add(
        &mut self,
        memory: &Memory,
        found: &Array,
        expected: Option<&Array>,
        saved: &[PathBuf],
    ) {
        let Memory { name, element, count, .. } = memory;
        let difference = expected.and_then(|expected| found.difference(expected, memory.tolerance));
        let verdict = expected.map(|expected| match &difference {
            Some(_) => "different",
            None if found.difference(expected, clinic_launch::Tolerance::EXACT).is_none() => {
                "identical"
            }
            None => "within tolerance",
        });
        let start = found.bytes[..element.size() * SHOWN_IN_JSON.min(*count)].to_vec();
        let mut numbers = Array { element: element.clone(), bytes: start }.numbers();
        numbers.truncate(SHOWN_IN_JSON);
        let mut result = match verdict {
            Some("identical") => "as expected".to_owned(),
            Some("different") => "not as expected".to_owned(),
            Some(verdict) => format!("as expected, {verdict}"),
            None => {
                let shown = numbers.iter().take(SHOWN).map(ToString::to_string);
                shown
                    .chain((numbers.len() > SHOWN).then(|| "...".to_owned()))
                    .collect::<Vec<_>>()
                    .join(" ")
            }
        };
        let saved: Vec<_> = saved.iter().map(|path| path.display().to_string()).collect();
        if !saved.is_empty() {
            result += &format!("; saved as {}", saved.join(" and "));
        }
        let shape: String = memory.shape().iter().map(|size| format!("[{size}]")).collect();
        let object = json!({
            "name": name, "type": element.name(), "count": count,
            "verdict": verdict, "values": numbers, "saved": saved,
        });
        self.rows.push(([name.clone(), element.name() + &shape, result], "output", object));
        self.differences.extend(difference.map(|difference| WrongOutput {
            report: wrong_output(memory, &difference),
            name: name.clone(),
            difference,
        }));
    }

    /// Whether every output is as expected.
    pub(super) fn print(self, format: Format) -> io::Result<bool> {
        let is_as_expected = self.differences.is_empty();
        if format == Format::Json {
            let rows = self.rows.into_iter().map(|([name, shape, result], code, mut fields)| {
                (fields["file"], fields["line"], fields["column"]) =
                    (json!(self.file), json!(1), json!(1));
                output::note(code, &format!("{name}, {shape}: {result}"), fields)
            });
            let differences = self.differences.iter().flat_map(serde_json::to_string);
            output::write(
                stdout(),
                &rows.chain(differences).map(|line| line + "\n").collect::<String>(),
            )?;
            return Ok(is_as_expected);
        }
        let [names, shapes] = [0, 1].map(|column| {
            self.rows.iter().map(|(row, ..)| row[column].chars().count()).max().unwrap_or(0).min(60)
        });
        let rows = self.rows.iter().map(|([name, shape, result], ..)| {
            format!("  {name:names$}  {shape:shapes$}  {result}\n")
        });
        output::write(stdout(), &printable(&rows.collect::<String>()))?;
        let reports: Vec<_> = self.differences.into_iter().map(|it| it.report).collect();
        output::reports(stdout(), format, &reports)?;
        Ok(is_as_expected)
    }
}

fn wrong_output(memory: &Memory, Difference { count, total, first, worst }: &Difference) -> Report {
    let name = &memory.name;
    let message = format!("`{name}` is not as expected in {count} of its {total} numbers");
    let report =
        Report::new(Severity::Error, WRONG_OUTPUT, message).note(format!("first: {name}{first}"));
    let report = if *count > 1 { report.note(format!("worst: {name}{worst}")) } else { report };
    Report { place: memory.expected_at.clone(), ..report }
}
