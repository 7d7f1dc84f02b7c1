//! `clinic check`

use std::io::stdout;
use std::process::ExitCode;

use clinic_project::{Reports, check_all};
use clinic_report::Safety;

use crate::arguments::{Check, FindingsFormat};
use crate::output::{self, counted};
use crate::{FOUND, TROUBLE};

pub(crate) fn check(arguments: &Check) -> anyhow::Result<ExitCode> {
    let (inputs, mut troubles) = arguments.sources.gather()?;
    let (mut reports, mut remarks, mut files) = (Reports::default(), Vec::new(), 0);
    for checked in check_all(&inputs, &arguments.sources.overrides(), arguments.jobs) {
        match checked {
            Ok(found) => {
                files += 1;
                reports.extend(found.reports);
                remarks.extend(found.remark);
            }
            Err(trouble) => troubles.push(trouble),
        }
    }
    let reports = reports.into_list();
    output::findings(stdout(), arguments.sources.format, &reports, &troubles)?;
    remarks.iter().for_each(|remark| output::remark(&clinic_report::printable(remark)));
    troubles.iter().for_each(output::trouble);
    let errors = reports.iter().filter(|report| report.is_error()).count();
    if arguments.sources.format == FindingsFormat::Text && (files > 0 || troubles.is_empty()) {
        output::remark(&format!(
            "checked {}: {}, {}",
            counted(files, "file"),
            counted(errors, "error"),
            counted(reports.len() - errors, "warning")
        ));
        match reports.iter().filter(|report| report.fix == Some(Safety::Safe)).count() {
            0 => {}
            repairable => output::remark(&format!("`clinic fix` can repair {repairable} of them")),
        }
    }
    Ok(ExitCode::from(match (troubles.len(), errors) {
        (0, 0) => 0,
        (0, _) => FOUND,
        _ => TROUBLE,
    }))
}
