//! A search as one HTML page, which has no script and loads nothing.

mod markup;
mod plots;

use self::markup::{Markup, styled, tag};
use self::plots::Plots;
use crate::timing::CONFIDENCE;
use crate::tune::{End, Finalist, Tuner, Tuning, ranked};
use crate::{Fault, Point, Speed, show_seconds};

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"#;
/// The rows of a table that show at first, and the most that it has.
const FIRST_ROWS: usize = 10;
const MOST_ROWS: usize = 1000;

pub fn html(tuner: &Tuner, tuning: &Tuning) -> String {
    let (page, subject) = (Page { tuner, tuning }, tuner.subject());
    let title = format!("Tuning {}", subject.kernel);
    let warnings = tuner.warnings().into_iter().map(|warning| styled("p", "warning", warning));
    let body = [
        tag("h1", &*title),
        styled("p", "quiet", format!("{} · {}", subject.device, subject.driver)),
        warnings.collect(),
        page.summary(),
        page.plots().unwrap_or_default(),
        page.finals(),
        page.candidates(),
        page.rejections(),
        page.sources(),
    ];
    let style = tag("style", Markup::trusted(include_str!("style.css")));
    Markup::from([Markup::trusted(HEAD), tag("title", title), style, tag("main", body)])
        .into_string()
}

struct Page<'a> {
    tuner: &'a Tuner<'a>,
    tuning: &'a Tuning,
}

impl Page<'_> {
    fn summary(&self) -> Markup {
        let Self { tuner, tuning } = self;
        let card =
            |figure: String, meaning: String| tag("div", [tag("strong", figure), meaning.into()]);
        let fastest = ranked(&tuning.trials).first().copied();
        let (times, advice, point) = match (tuning.finalists.first(), fastest) {
            (Some(Finalist { timing, .. }), _) => {
                let [slow, fast] = [1, 0].map(|end| 1.0 / timing.interval[end]);
                let interval = format!(
                    "the speed ({:.0}% interval {slow:.2} to {fast:.2})",
                    100.0 * CONFIDENCE
                );
                let times = [
                    card(format!("{:.2}×", 1.0 / timing.ratio), interval),
                    card(
                        show_seconds(timing.seconds),
                        format!("against {} before", show_seconds(timing.baseline_seconds)),
                    ),
                ];
                match tuner.winner(tuning) {
                    Some(winner) => (times.into(), "The best options:", Some(&winner.point)),
                    None => (
                        times.into(),
                        "No candidate is faster beyond the noise. Keep the launch as it is.",
                        None,
                    ),
                }
            }
            (None, Some((trial, seconds))) => {
                let meaning = format!("against {} before", show_seconds(tuner.reference_seconds()));
                (
                    card(show_seconds(seconds), meaning),
                    "The fastest so far, not yet confirmed:",
                    Some(&trial.point),
                )
            }
            (None, None) => (Markup::default(), "No candidate gave the right results.", None),
        };
        let end = match tuning.end {
            End::Exhausted => "candidates tried",
            End::Evaluations => "candidates tried, as asked",
            End::Budget => "candidates tried within the budget",
            End::Interrupted => "candidates tried before an interrupt",
        };
        let size = tuner.space().points().map(|points| format!(" of {}", points.len()));
        let tried =
            card(format!("{}{}", tuning.trials.len(), size.unwrap_or_default()), end.to_owned());
        let flags = point.map(|point| styled("pre", "flags", tuner.flags(point)));
        [styled("div", "cards", [times, tried]), tag("p", advice), flags.unwrap_or_default()].into()
    }

    fn plots(&self) -> Option<Markup> {
        let winner = self.tuner.winner(self.tuning).map(|winner| &winner.point);
        let plots = Plots::new(self.tuner, &self.tuning.trials, winner)?;
        let keys = [
            ("trial", "a candidate"),
            ("chosen", "the one chosen"),
            ("best", "the least time so far"),
            ("reference", "before tuning"),
            ("rejected", "rejected"),
        ];
        let legend =
            keys.map(|(class, meaning)| tag("span", [styled("i", class, ""), meaning.into()]));
        let axes =
            self.tuner.space().axes().iter().enumerate().filter(|(_, axis)| axis.values.len() > 1);
        Some(Markup::from([
            tag("h2", "The search"),
            styled("p", "legend", legend),
            styled("div", "wide", plots.progress()),
            tag("h2", "Time by value"),
            styled(
                "p",
                "quiet",
                "A bar is the least time with that value. Where the bars are level, the choice matters little.",
            ),
            styled(
                "div",
                "plots",
                axes.map(|(index, _)| plots.by_value(index)).collect::<Markup>(),
            ),
        ]))
    }

    fn finals(&self) -> Markup {
        let rows = self.tuning.finalists.iter().map(|Finalist { point, timing }| {
            let verdict = match timing.speed() {
                Speed::Faster => "faster",
                Speed::Slower => "slower",
                Speed::Noise => "noise",
            };
            let [low, high] = timing.interval;
            let cells = [
                show_seconds(timing.seconds),
                format!("{:.3}", timing.ratio),
                format!("{low:.3} to {high:.3}"),
                verdict.to_owned(),
            ];
            (point, cells.map(|cell| tag("td", cell)).into())
        });
        let about = "The leaders, checked again and timed in turn with the launch as it was. Times are medians.";
        self.section("Finals", about, &["Time", "Ratio", "Interval", "Verdict"], rows.collect())
    }

    fn candidates(&self) -> Markup {
        let timed = ranked(&self.tuning.trials);
        let rows = timed.iter().map(|&(trial, seconds)| {
            let cells =
                [show_seconds(seconds), format!("+{:.1}%", 100.0 * (seconds / timed[0].1 - 1.0))];
            (&trial.point, cells.map(|cell| tag("td", cell)).into())
        });
        let about = "Each gave the right results. A time is the first quartile of a few runs.";
        self.section(&format!("{} timed", timed.len()), about, &["Time", "Behind"], rows.collect())
    }

    fn rejections(&self) -> Markup {
        let section = |fault: Fault| {
            let rows = Vec::from_iter(self.tuning.trials.iter().filter_map(|trial| {
                let failure = trial.outcome.failure().filter(|failure| failure.fault == fault)?;
                Some((&trial.point, styled("td", "reason", &*failure.detail)))
            }));
            self.section(&format!("{} {}", rows.len(), fault.phrase()), "", &["Reason"], rows)
        };
        Fault::ALL.map(section).into()
    }

    /// A table with a column for each axis, and then `headings`. Nothing, if it has no rows.
    fn section(
        &self,
        title: &str,
        about: &str,
        headings: &[&str],
        mut rows: Vec<(&Point, Markup)>,
    ) -> Markup {
        if rows.is_empty() {
            return Markup::default();
        }
        let space = self.tuner.space();
        let table = |rows: Vec<(&Point, Markup)>| {
            let names = space.axes().iter().map(|axis| &*axis.name).chain(headings.iter().copied());
            let row = |(point, cells): (&Point, Markup)| {
                tag("tr", [space.values(point).map(|(_, value)| tag("td", value)).collect(), cells])
            };
            let heading = tag("tr", names.map(|name| tag("th", name)).collect::<Markup>());
            styled("div", "wide", tag("table", [heading, rows.into_iter().map(row).collect()]))
        };
        rows.truncate(MOST_ROWS);
        let rest = rows.split_off(FIRST_ROWS.min(rows.len()));
        let more = (!rest.is_empty()).then(|| {
            tag("details", [tag("summary", format!("The next {}", rest.len())), table(rest)])
        });
        [tag("h2", title), styled("p", "quiet", about), table(rows), more.unwrap_or_default()]
            .into()
    }

    fn sources(&self) -> Markup {
        let units = self.tuner.plan().programs.iter().flat_map(|program| &program.units);
        let sources = units.map(|unit| {
            let name = tag("summary", unit.path.display().to_string());
            tag("details", [name, tag("pre", &*unit.options), tag("pre", &*unit.text)])
        });
        [tag("h2", "Source, and its options before tuning"), sources.collect()].into()
    }
}
