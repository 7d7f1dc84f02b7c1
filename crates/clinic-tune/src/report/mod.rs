//! A search as one HTML page, which has no script and loads nothing.

mod plots;

use clinic_report::html::{self, Markup, card, styled, tag};
use clinic_report::units;

use self::plots::Plots;
use crate::timing::CONFIDENCE;
use crate::tune::{End, Finalist, Tuner, Tuning, ranked};
use crate::{Fault, Point, Speed};

/// The rows of a table that show at first, and the most that it has.
const FIRST_ROWS: usize = 10;
const MOST_ROWS: usize = 1000;

pub fn html(tuner: &Tuner, tuning: &Tuning) -> String {
    let (page, subject) = (Page { tuner, tuning }, tuner.subject());
    let title = format!("Tuning {}", subject.kernel);
    let warnings = tuner.doubts().iter().map(|doubt| &*doubt.message).chain(tuner.clock().notice());
    let warnings = warnings.map(|warning| styled("p", "warning", warning));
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
    html::page(&title, include_str!("style.css"), body)
}

struct Page<'a> {
    tuner: &'a Tuner<'a>,
    tuning: &'a Tuning,
}

impl Page<'_> {
    fn summary(&self) -> Markup {
        let Self { tuner, tuning } = self;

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
                        units::seconds(timing.seconds),
                        format!("against {} before", units::seconds(timing.baseline_seconds)),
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
                let meaning =
                    format!("against {} before", units::seconds(tuner.reference_seconds()));
                (
                    card(units::seconds(seconds), meaning),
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
            ("chosen", if winner.is_some() { "the one chosen" } else { "the fastest" }),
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
            // A drawing that shrinks to a phone's width cannot be read.
            styled("div", "on-wide", plots.progress(plots::WIDE)),
            styled("div", "on-narrow", plots.progress(plots::NARROW)),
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
                units::seconds(timing.seconds),
                format!("{:.3}", timing.ratio),
                format!("{low:.3} to {high:.3}"),
                verdict.to_owned(),
            ];
            (point, cells)
        });
        let about = "The leaders, checked again and timed in turn with the launch as it was. Times are medians.";
        let headings = ["Time", "Ratio", "Interval", "Verdict"];
        section("Finals", about, &Vec::from_iter(rows), |rows| self.table(headings, rows))
    }

    fn candidates(&self) -> Markup {
        let timed = ranked(&self.tuning.trials);
        let rows = timed.iter().map(|&(trial, seconds)| {
            let cells =
                [units::seconds(seconds), format!("+{:.1}%", 100.0 * (seconds / timed[0].1 - 1.0))];
            (&trial.point, cells)
        });
        let about = "Each gave the right results. A time is the first quartile of a few runs.";
        let title = format!("{} timed", timed.len());
        section(&title, about, &Vec::from_iter(rows), |rows| self.table(["Time", "Behind"], rows))
    }

    /// The failed candidates, grouped by fault and then by message.
    fn rejections(&self) -> Markup {
        let section = |fault: Fault| {
            let mut failed = Vec::from_iter(self.tuning.trials.iter().filter_map(|trial| {
                let failure = trial.outcome.failure().filter(|failure| failure.fault == fault)?;
                Some((&*failure.detail, &trial.point))
            }));
            failed.sort();
            let list = |failed: &[(&str, &Point)]| {
                let group = |alike: &[(&str, &Point)]| {
                    let candidates = alike.iter().map(|(_, it)| tag("dd", self.tuner.flags(it)));
                    Markup::from([tag("dt", alike[0].0), candidates.collect()])
                };
                tag("dl", failed.chunk_by(|a, b| a.0 == b.0).map(group).collect::<Markup>())
            };
            section(&format!("{} {}", failed.len(), fault.phrase()), "", &failed, list)
        };
        Fault::ALL.map(section).into()
    }

    /// A table with the columns `headings` and then one for each axis, so that a narrow screen
    /// shows the results first.
    fn table<const N: usize>(&self, headings: [&str; N], rows: &[(&Point, [String; N])]) -> Markup {
        let space = self.tuner.space();
        let names = headings.into_iter().chain(space.axes().iter().map(|axis| &*axis.name));
        let row = |(point, cells): &(&Point, [String; N])| {
            let cells =
                cells.iter().map(String::as_str).chain(space.values(point).map(|(_, it)| it));
            tag("tr", cells.map(|cell| tag("td", cell)).collect::<Markup>())
        };
        let heading = tag("tr", names.map(|name| tag("th", name)).collect::<Markup>());
        styled("div", "wide", tag("table", [heading, rows.iter().map(row).collect()]))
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

/// Shows the first rows, and folds the rest away. Nothing, if there are none.
fn section<T>(title: &str, about: &str, rows: &[T], show: impl Fn(&[T]) -> Markup) -> Markup {
    if rows.is_empty() {
        return Markup::default();
    }
    let (first, rest) = rows[..rows.len().min(MOST_ROWS)].split_at(rows.len().min(FIRST_ROWS));
    let more = (!rest.is_empty())
        .then(|| tag("details", [tag("summary", format!("The next {}", rest.len())), show(rest)]));
    [tag("h2", title), styled("p", "quiet", about), show(first), more.unwrap_or_default()].into()
}
