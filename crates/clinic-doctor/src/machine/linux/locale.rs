//! Whether programs here print a comma for the decimal point.

use std::process::Command;

use clinic_report::Report;

use crate::machine::common::comma_locale;

/// For a locale that the C library lacks, but that Java, Qt and .NET still go by.
const COMMA_LANGUAGES: &str = "bg ca cs da de el es et eu fi fr gl hr hu id is it lt lv nb nl nn pl pt ro ru sk sl sr sv tr uk vi";
const POINT_REGIONS: [&str; 6] = ["de_CH", "it_CH", "es_MX", "es_US", "es_GT", "es_DO"];

pub(super) fn check() -> Option<Report> {
    let set =
        |variable| Some((variable, std::env::var(variable).ok().filter(|name| !name.is_empty())?));
    let (variable, name) = ["LC_ALL", "LC_NUMERIC", "LANG"].into_iter().find_map(set)?;
    let asked = Command::new("locale")
        .arg("decimal_point")
        .output()
        .ok()
        .filter(|output| output.stderr.is_empty());
    let has_comma = match asked {
        Some(output) => output.stdout.starts_with(b","),
        None => {
            let language = name.split(['_', '.', '@']).next()?;
            COMMA_LANGUAGES.split(' ').any(|known| known == language)
                && !POINT_REGIONS.iter().any(|region| name.starts_with(region))
        }
    };
    let setting = if variable == "LC_ALL" { "LC_ALL=C.UTF-8" } else { "LC_NUMERIC=C" };
    has_comma.then(|| {
        comma_locale(format!("{variable} is {name}, which writes decimals with a comma"))
            .help(format!("start it as `clinic run -- PROGRAM`, or as `{setting} PROGRAM`"))
    })
}
