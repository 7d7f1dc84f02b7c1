//! The lines whose memory traffic differs between the versions.

use std::io;

use clinic_profile::traffic::{Changes, LineTraffic, Traffic};
use clinic_report::units::count;
use serde_json::json;

use super::NAMES;
use super::findings::Printer;
use crate::arguments::Format;

const LINES_SHOWN: usize = 24;
const TEXT_SHOWN: usize = 70;

pub(super) fn print(printer: Printer, Changes { totals, lines }: &Changes) -> io::Result<()> {
    let has_conflicts = totals.iter().any(|it| it.bank_conflicts > 0.0);
    let total = |Traffic { requests, sectors, bank_conflicts }: Traffic| {
        let conflicts = if has_conflicts {
            format!(", with {} bank conflicts", count(bank_conflicts))
        } else {
            String::new()
        };
        format!("{} requests for {} sectors{conflicts}", count(requests), count(sectors))
    };
    let ending =
        if lines.is_empty() { "No line's traffic changed." } else { "These lines changed:" };
    let message = format!("A makes {}, and B {}. {ending}", total(totals[0]), total(totals[1]));
    printer.note("traffic", &message, json!({ "baseline": totals[0], "other": totals[1] }))?;

    let name = |LineTraffic { line, .. }: &LineTraffic| {
        format!("{}:{}", line.file.rsplit(['/', '\\']).next().unwrap_or_default(), line.number)
    };
    let width = lines.iter().map(|(_, it)| name(it).chars().count()).max().unwrap_or(0);
    let row = |version: &str, name: &str, [requests, sectors, conflicts]: [&str; 3], text: &str| {
        let conflicts = if has_conflicts { format!("{conflicts:>11}") } else { String::new() };
        format!("  {version:1}  {name:width$}{requests:>10}{sectors:>10}{conflicts}  {text:.TEXT_SHOWN$}").trim_end().to_owned()
    };
    let is_text = printer.format == Format::Text;
    if is_text && !lines.is_empty() {
        printer.note("", &row("", "", ["requests", "sectors", "conflicts"], ""), json!({}))?;
    }
    for (version, it @ LineTraffic { line, text, traffic }) in
        lines.iter().take(if is_text { LINES_SHOWN } else { usize::MAX })
    {
        let numbers = [traffic.requests, traffic.sectors, traffic.bank_conflicts].map(count);
        let mut data = json!(traffic);
        (data["version"], data["file"], data["line"]) =
            (json!(NAMES[*version]), json!(line.file), json!(line.number));
        let row = row(
            NAMES[*version],
            &name(it),
            numbers.each_ref().map(String::as_str),
            &text.replace('\t', " "),
        );
        printer.note("line-traffic", if is_text { &row } else { text }, data)?;
    }
    if is_text && lines.len() > LINES_SHOWN {
        printer.note(
            "",
            &format!("  and {} more, which `--report` shows", lines.len() - LINES_SHOWN),
            json!({}),
        )?;
    }
    Ok(())
}
