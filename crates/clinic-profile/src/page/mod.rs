//! A profile as one HTML page, which has no script and loads nothing.

mod roofline;
mod source;
mod timeline;

use clinic_report::html::{self, Markup, card, element, styled, tag};
use clinic_report::units;

pub use self::source::COLUMNS;
pub use self::timeline::{Slice, Timeline};
use crate::KernelProfile;
use crate::traffic::Changes;
use crate::verdict::Advice;

const STYLE: &str = include_str!("style.css");
/// The kernels whose source shows at first.
const UNFOLDED: usize = 3;

/// What a program has done.
pub struct Run<'a> {
    pub title: &'a str,
    /// The headline times, each with its label.
    pub seconds: [(&'static str, f64); 4],
    /// About the host.
    pub advice: &'a [Advice],
    /// The most time-consuming first.
    pub kernels: &'a [KernelProfile],
    /// Why other kernels have no counts.
    pub remarks: &'a [String],
    pub timeline: &'a Timeline,
}

pub fn of_run(run: &Run) -> String {
    let title = format!("Profile of {}", run.title);
    let mut devices = Vec::from_iter(run.kernels.iter().map(|it| &*it.hardware.device));
    devices.sort_unstable();
    devices.dedup();
    let cards =
        run.seconds.map(|(meaning, seconds)| card(units::seconds(seconds), meaning.to_owned()));
    let host = (!run.advice.is_empty())
        .then(|| Markup::from([tag("h2", "The host"), advice(run.advice, 0)]));
    let rooflines = devices.iter().filter_map(|device| roofline::plot(run.kernels, device));
    let body = [
        tag("h1", &*title),
        styled("p", "quiet", devices.join(" · ")),
        styled("div", "cards", cards),
        run.remarks.iter().map(|remark| styled("p", "warning", prose(remark))).collect(),
        host.unwrap_or_default(),
        contents(run.kernels),
        rooflines.collect(),
        run.timeline.plot(),
        run.kernels.iter().enumerate().map(|(number, it)| kernel(it, number)).collect(),
    ];
    html::page(&title, STYLE, body)
}

/// `findings` are the sentences of a comparison. There are no `changes` if a kernel could not be traced.
pub fn of_comparison(findings: &[String], changes: Option<&Changes>) -> String {
    const TITLE: &str = "Two versions of a kernel";
    let traffic = changes.map(|changes| {
        let totals = ["A", "B"].into_iter().zip(changes.totals).map(|(name, traffic)| {
            let meaning =
                format!("sectors in {name}, in {} requests", units::count(traffic.requests));
            card(units::count(traffic.sectors), meaning)
        });
        let lines =
            if changes.lines.is_empty() { tag("p", "None did.") } else { source::changes(changes) };
        [
            styled("div", "cards", totals.collect::<Markup>()),
            tag("h2", "Lines whose traffic changed"),
            lines,
        ]
        .into()
    });
    let traffic =
        traffic.unwrap_or_else(|| styled("p", "warning", "The lines could not be counted."));
    html::page(TITLE, STYLE, [tag("h1", TITLE), tag("pre", findings.join("\n")), traffic])
}

/// A sentence of Clinic's own, in which backticks enclose code.
fn prose(text: &str) -> Markup {
    text.split('`')
        .enumerate()
        .map(|(index, part)| if index % 2 == 1 { tag("code", part) } else { part.into() })
        .collect()
}

fn link(target: &str, text: impl Into<Markup>) -> Markup {
    element("a", &[("href", &format!("#{target}"))], text)
}

fn contents(kernels: &[KernelProfile]) -> Markup {
    let row = |(number, kernel): (usize, &KernelProfile)| {
        let first = kernel.advice().into_iter().next();
        let first = first.map(|it| {
            format!("{}: {}", it.gain_in_words(), it.message.split(':').next().unwrap_or_default())
        });
        tag(
            "tr",
            [
                styled("td", "words", link(&format!("k{number}"), &*kernel.name)),
                tag("td", kernel.counted.launches.to_string()),
                tag("td", kernel.seconds.map(units::seconds).unwrap_or_default()),
                styled("td", "words", prose(first.as_deref().unwrap_or("none"))),
            ],
        )
    };
    let heading = [
        styled("th", "words", "kernel"),
        tag("th", "launches"),
        tag("th", "time"),
        styled("th", "words", "first advice"),
    ];
    let rows = kernels.iter().enumerate().map(row).collect();
    styled("div", "wide", tag("table", [tag("tr", heading), rows]))
}

fn advice(all: &[Advice], kernel: usize) -> Markup {
    let item = |advice: &Advice| {
        let place = advice
            .line
            .as_ref()
            .map(|line| link(&source::anchor(kernel, line), format!(" {line}")));
        let gain = tag("strong", advice.gain_in_words() + ": ");
        tag(
            "li",
            [
                gain,
                prose(&format!("{}.", advice.message)),
                place.unwrap_or_default(),
                styled("div", "quiet", prose(&advice.help)),
            ],
        )
    };
    tag("ol", all.iter().map(item).collect::<Markup>())
}

fn kernel(kernel: &KernelProfile, number: usize) -> Markup {
    let open: html::Attributes = if number < UNFOLDED { &[("open", &"")] } else { &[] };
    let exactness = if kernel.counted.is_exact { "exact" } else { "from a sample" };
    let summary = tag(
        "summary",
        format!("Source, with counts for warps of {}, {exactness}", kernel.counted.lanes.width),
    );
    [
        element("h2", &[("id", &format!("k{number}"))], &*kernel.name),
        styled("p", "quiet", kernel.outline()),
        kernel.standing().map(|it| tag("p", it + ".")).unwrap_or_default(),
        kernel.caveats().into_iter().map(|caveat| styled("p", "warning", caveat)).collect(),
        advice(&kernel.advice(), number),
        element("details", open, [summary, source::heat(kernel, number)]),
    ]
    .into()
}
