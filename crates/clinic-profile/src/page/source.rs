//! Source lines beside their counts.

use std::collections::HashMap;

use clinic_report::html::{Markup, element, styled, tag};
use clinic_report::units::count;

use super::link;
use crate::traffic::{Changes, LineTraffic};
use crate::{Counts, KernelProfile, Line};

/// A heading, and how to show the count under it. Nothing is shown for 0.
type Column = (&'static str, fn(&Counts) -> String);

pub const COLUMNS: [Column; 8] = [
    ("executions", |it| count(it.executions)),
    ("lanes", |it| format!("{:.1}", it.active_lanes())),
    ("requests", |it| unless_zero(it.requests)),
    ("sectors", |it| unless_zero(it.sectors)),
    ("fewest", |it| unless_zero(it.least_sectors)),
    ("conflicts", |it| unless_zero(it.bank_conflicts)),
    ("contended", |it| unless_zero(it.atomic_conflicts)),
    ("divergent", |it| unless_zero(it.divergent_branches)),
];

/// A listing of more than `SHORT` lines begins with links to its `HOTTEST` costliest lines.
const SHORT: usize = 40;
const HOTTEST: usize = 8;

fn unless_zero(number: f64) -> String {
    if number > 0.0 { count(number) } else { String::new() }
}

/// A file's name may hold any character, so the anchor has a hash of it.
pub(super) fn anchor(kernel: usize, line: &Line) -> String {
    let file =
        line.file.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    format!("k{kernel}-{file:x}-{}", line.number)
}

pub(super) fn heat(kernel: &KernelProfile, number: usize) -> Markup {
    let mut heat = Vec::from_iter(kernel.counted.lines.iter().zip(kernel.heat()));
    heat.sort_by(|a, b| b.1.total_cmp(&a.1));
    let most = heat.first().map_or(1.0, |it| it.1);
    let counted: HashMap<_, _> =
        heat.iter().map(|&(it, share)| (&it.line, (&it.counts, share))).collect();
    let columns = Vec::from_iter(
        COLUMNS.iter().filter(|(_, show)| heat.iter().any(|(it, _)| !show(&it.counts).is_empty())),
    );

    let row = |line: Line, text: &str, follows_gap: bool| {
        let (counts, share) = counted.get(&line).copied().unzip();
        let cost = share.filter(|&it| it >= 0.0005).map(|it| format!("{:.1}%", 100.0 * it));
        let cells = columns.iter().map(|(_, show)| tag("td", counts.map(show).unwrap_or_default()));
        let cells = [
            styled("td", "quiet", line.number.to_string()),
            styled("td", "code", text),
            tag("td", cost.unwrap_or_default()),
            cells.collect(),
        ];
        let style = format!("--heat:{:.2}", (share.unwrap_or(0.0) / most).sqrt());
        let class = if follows_gap { "apart" } else { "" };
        element(
            "tr",
            &[("id", &anchor(number, &line)), ("class", &class), ("style", &style)],
            cells,
        )
    };
    let files = kernel.listing.0.iter().map(|(file, lines)| {
        let headings =
            ["cost"].into_iter().chain(columns.iter().map(|it| it.0)).map(|it| tag("th", it));
        let heading =
            tag("tr", [tag("th", ""), styled("th", "words", &**file), headings.collect()]);
        let rows = lines.iter().map(|(&number, text)| {
            row(
                Line { file: file.clone(), number },
                text,
                !lines.contains_key(&number.wrapping_sub(1)),
            )
        });
        styled("table", "source", [tag("thead", heading), tag("tbody", rows.collect::<Markup>())])
    });

    let hottest = heat.iter().take(HOTTEST).map(|(it, share)| {
        link(&anchor(number, &it.line), format!("line {} ({:.1}%)", it.line.number, 100.0 * share))
    });
    let is_long = kernel.listing.0.values().map(|lines| lines.len()).sum::<usize>() > SHORT;
    let hottest = is_long.then(|| styled("p", "hottest", ["Hottest:".into(), hottest.collect()]));
    [hottest.unwrap_or_default(), styled("div", "listing", files.collect::<Markup>())].into()
}

pub(super) fn changes(changes: &Changes) -> Markup {
    let row = |(version, LineTraffic { line, text, traffic }): &(usize, LineTraffic)| {
        let numbers = [traffic.requests, traffic.sectors, traffic.bank_conflicts];
        let cells = [
            styled("td", "words", format!("{} {line}", ["A", "B"][*version])),
            styled("td", "code", &**text),
            numbers.map(|it| tag("td", unless_zero(it))).into(),
        ];
        styled("tr", ["before", "after"][*version], cells)
    };
    let heading = tag("tr", ["", "", "requests", "sectors", "conflicts"].map(|it| tag("th", it)));
    styled(
        "div",
        "wide",
        styled("table", "source", [heading, changes.lines.iter().map(row).collect()]),
    )
}
