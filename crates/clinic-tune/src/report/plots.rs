//! The report's plots, in SVG. All have the same axis of time, which is logarithmic.

use clinic_report::html::{Markup, element, path, round, tag};
use clinic_report::units;

use crate::Point;
use crate::tune::{Trial, Tuner, ranked};

/// With more trials than this, only the fastest and an even sample are drawn.
const MOST_DOTS: usize = 1500;
/// The margins around the plotting area.
const LEFT: f64 = 62.0;
const RIGHT: f64 = 14.0;
const ABOVE: f64 = 10.0;
const BELOW: f64 = 26.0;
/// About the width of a label's letter.
const LETTER: f64 = 7.0;
/// The least width for each label that counts trials.
const LABEL_ROOM: f64 = 80.0;

pub(super) struct Plots<'a> {
    tuner: &'a Tuner<'a>,
    trials: &'a [Trial],
    chosen: &'a Point,
    reference_seconds: f64,
    /// The times at the bottom and at the top.
    range: [f64; 2],
    /// Every trial that is at least this fast is drawn.
    leading: f64,
}

/// The size of one plot.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    width: f64,
    height: f64,
}

pub(super) const WIDE: Frame = Frame { width: 1040.0, height: 320.0 };
pub(super) const NARROW: Frame = Frame { width: 336.0, height: 230.0 };

impl Frame {
    /// The centre of one of `count` equal columns. A fractional `column` lies between two centres.
    fn x(self, column: f64, count: usize) -> f64 {
        round(LEFT + (self.width - LEFT - RIGHT) * (column + 0.5) / count as f64)
    }

    fn label(self, x: f64, text: String) -> Markup {
        element("text", &[("x", &x), ("y", &(self.height - 8.0)), ("text-anchor", &"middle")], text)
    }
}

impl<'a> Plots<'a> {
    /// `None` if no trial was timed.
    pub(super) fn new(
        tuner: &'a Tuner,
        trials: &'a [Trial],
        winner: Option<&'a Point>,
    ) -> Option<Self> {
        let (timed, reference_seconds) = (ranked(trials), tuner.reference_seconds());
        let (&(first, least), &(_, most)) = (timed.first()?, timed.last()?);
        let [least, most] =
            [least.min(reference_seconds), most.max(reference_seconds)].map(|it| it.max(1e-9));
        let margin = (most / least).powf(0.06).max(1.03);
        Some(Self {
            chosen: winner.unwrap_or(&first.point),
            range: [least / margin, most * margin],
            leading: timed[(timed.len() - 1).min(MOST_DOTS / 10)].1,
            tuner,
            trials,
            reference_seconds,
        })
    }

    /// Each trial in its order, and the best so far.
    pub(super) fn progress(&self, frame: Frame) -> Markup {
        let count = self.trials.len();
        let x = |index: usize| frame.x(index as f64, count);
        let (mut best, mut steps, mut rejected) = (f64::INFINITY, String::new(), String::new());
        for (index, trial) in self.trials.iter().enumerate() {
            match trial.outcome.seconds() {
                Some(seconds) if seconds < best => {
                    let y = self.y(frame, seconds);
                    steps += &match steps.is_empty() {
                        true => format!("M{} {y}", x(index)),
                        false => format!("H{}V{y}", x(index)),
                    };
                    best = seconds;
                }
                Some(_) => {}
                None => rejected += &format!("M{} {ABOVE}v8", x(index)),
            }
        }
        let step = round_numbers(1.0, f64::MAX, &[1.0, 2.0, 5.0])
            .find(|&step| step * frame.width / LABEL_ROOM >= count as f64);
        let step = step.unwrap_or(1.0) as usize;
        let labels = (step..=count)
            .step_by(step)
            .map(|number| frame.label(x(number - 1), number.to_string()));
        let marks = [
            labels.collect(),
            path("rejected", rejected),
            path("best", format!("{steps}H{}", x(count - 1))),
            self.dots(frame, |index, _| x(index)),
        ];
        self.plot(frame, "Time of each candidate, in the order of the search", marks)
    }

    /// Each trial by its value on one axis, and the best for each value.
    pub(super) fn by_value(&self, axis: usize) -> Markup {
        let frame = NARROW;
        let crate::Axis { name, values, integers } = &self.tuner.space().axes()[axis];
        let x = |value: usize| frame.x(value as f64, values.len());

        let room = ((frame.width - LEFT - RIGHT) / LETTER) as usize;
        let letters = values.iter().map(|value| value.chars().count()).max().unwrap_or(0) + 1;
        // If the labels do not fit, some numbers are skipped, and words are truncated.
        let longest =
            if integers.is_some() { letters } else { letters.min((room / values.len()).max(6)) };
        let labels =
            values.iter().enumerate().step_by((values.len() * longest).div_ceil(room).max(1));
        let labels =
            labels.map(|(index, value)| frame.label(x(index), shortened(value, longest - 1)));

        let mut best = vec![None; values.len()];
        for (trial, seconds) in ranked(self.trials) {
            best[trial.point[axis]].get_or_insert(seconds);
        }
        let half = round((0.4 * (x(1) - x(0))).clamp(1.0, 22.0));
        let bar = |(value, best): (usize, &Option<f64>)| {
            Some(format!("M{} {}h{}", round(x(value) - half), self.y(frame, (*best)?), 2.0 * half))
        };
        // The golden ratio spreads a column's dots evenly.
        let spread = |index: usize| 1.7 * half * ((index as f64 * 0.618).fract() - 0.5);
        let marks = [
            labels.collect(),
            path("best", best.iter().enumerate().filter_map(bar).collect()),
            self.dots(frame, |index, trial| round(x(trial.point[axis]) + spread(index))),
        ];
        tag(
            "figure",
            [tag("figcaption", &**name), self.plot(frame, &format!("Time by {name}"), marks)],
        )
    }

    fn y(&self, frame: Frame, seconds: f64) -> f64 {
        let [bottom, top] = self.range;
        round(
            ABOVE
                + (frame.height - ABOVE - BELOW) * (top / seconds.max(bottom)).ln()
                    / (top / bottom).ln(),
        )
    }

    fn dots(&self, frame: Frame, x: impl Fn(usize, &Trial) -> f64) -> Markup {
        let every = self.trials.len().div_ceil(MOST_DOTS);
        let mut trials = Vec::from_iter(self.trials.iter().enumerate());
        // The chosen candidate is drawn last, so that it is on top.
        trials.sort_by_key(|(_, trial)| trial.point == *self.chosen);
        let dot = |(index, trial): (usize, &Trial)| {
            let seconds =
                trial.outcome.seconds().filter(|&it| index % every == 0 || it <= self.leading)?;
            let (class, radius) =
                if trial.point == *self.chosen { ("chosen", 5) } else { ("trial", 3) };
            let tip = tag(
                "title",
                format!("{}: {}", units::seconds(seconds), self.tuner.flags(&trial.point)),
            );
            let (x, y) = (x(index, trial), self.y(frame, seconds));
            Some(element(
                "circle",
                &[("class", &class), ("cx", &x), ("cy", &y), ("r", &radius)],
                tip,
            ))
        };
        trials.into_iter().filter_map(dot).collect()
    }

    fn plot(&self, frame: Frame, label: &str, marks: impl Into<Markup>) -> Markup {
        let across =
            |seconds| format!("M{LEFT} {}H{}", self.y(frame, seconds), frame.width - RIGHT);
        let tick = |seconds: f64| {
            let (x, y) = (LEFT - 6.0, round(self.y(frame, seconds) + 4.0));
            let label = element(
                "text",
                &[("x", &x), ("y", &y), ("text-anchor", &"end")],
                units::seconds(seconds),
            );
            Markup::from([path("grid", across(seconds)), label])
        };
        let content = [
            ticks(self.range).into_iter().map(tick).collect(),
            path("reference", across(self.reference_seconds)),
            marks.into(),
        ];
        let size = format!("0 0 {} {}", frame.width, frame.height);
        element("svg", &[("viewBox", &size), ("role", &"img"), ("aria-label", &label)], content)
    }
}

fn shortened(text: &str, letters: usize) -> String {
    match text.chars().count() {
        0 => "none".to_owned(),
        length if length <= letters => text.to_owned(),
        _ => text.chars().take(letters - 1).chain(['…']).collect(),
    }
}

/// The numbers from `low` to `high` that are one of `digits` times a power of ten.
fn round_numbers(low: f64, high: f64, digits: &[f64]) -> impl Iterator<Item = f64> {
    let powers = (low.log10().floor() as i32..20).map(|exponent| 10_f64.powi(exponent));
    let numbers = powers.flat_map(move |power| digits.iter().map(move |digit| digit * power));
    numbers.filter(move |number| (low..=high).contains(number))
}

/// The roundest numbers of which three lie in the range, or else the range's quarters.
fn ticks([low, high]: [f64; 2]) -> Vec<f64> {
    let scales: [&[f64]; 3] = [&[1.0], &[1.0, 2.0, 5.0], &[1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0]];
    let mut choices =
        scales.into_iter().map(|digits| Vec::from_iter(round_numbers(low, high, digits)));
    let quarters =
        || [0.125, 0.375, 0.625, 0.875].map(|share| low * (high / low).powf(share)).to_vec();
    choices.find(|ticks| ticks.len() >= 3).unwrap_or_else(quarters)
}
