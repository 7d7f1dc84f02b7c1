//! The roofline plot of Williams, Waterman and Patterson (2009): flops a second over flops a byte.

use clinic_report::html::{Markup, element, path, round, styled, tag};
use clinic_report::units;

use crate::KernelProfile;
use crate::verdict::Achieved;

const WIDTH: f64 = 1040.0;
const HEIGHT: f64 = 340.0;
/// The margins around the plot.
const LEFT: f64 = 104.0;
const RIGHT: f64 = 20.0;
const ABOVE: f64 = 14.0;
const BELOW: f64 = 42.0;
/// Only this many of the most time-consuming kernels are labelled. The rest are named on hovering.
const NAMED: usize = 6;

/// A logarithmic axis, from one power of ten to another.
struct Axis {
    powers: [i32; 2],
    ends: [f64; 2],
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, ends: [f64; 2]) -> Self {
        let least = values.clone().fold(f64::INFINITY, f64::min) / 1.5;
        let most = values.fold(0.0, f64::max) * 1.5;
        Self { powers: [least.log10().floor() as i32, most.log10().ceil() as i32], ends }
    }

    fn at(&self, value: f64) -> f64 {
        let ([low, high], [start, end]) = (self.powers.map(f64::from), self.ends);
        round(start + (end - start) * (value.log10() - low) / (high - low))
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.powers[0]..=self.powers[1]).map(|power| 10f64.powi(power))
    }
}

fn label(x: f64, y: f64, anchor: &str, text: String) -> Markup {
    element("text", &[("x", &round(x)), ("y", &round(y)), ("text-anchor", &anchor)], text)
}

/// `None` unless the ceilings of `device` are known.
pub(super) fn plot(kernels: &[KernelProfile], device: &str) -> Option<Markup> {
    let kernels = Vec::from_iter(kernels.iter().filter(|it| it.hardware.device == device));
    let ceilings = kernels.iter().find_map(|it| it.hardware.ceilings)?;
    let achieved = kernels.iter().filter_map(|it| Some((&it.name, it.achieved()?)));
    let (dots, others): (Vec<_>, Vec<_>) =
        achieved.partition(|(_, it)| it.flops > 0.0 && it.bytes > 0.0);
    let roofs = [Some((ceilings.flops, "float")), ceilings.double_flops.map(|it| (it, "double"))];
    let roofs = Vec::from_iter(roofs.into_iter().flatten());

    let ridges = roofs.iter().map(|(flops, _)| flops / ceilings.bytes).chain([0.2, 50.0]);
    let x = Axis::around(
        dots.iter().map(|(_, it)| it.flops / it.bytes).chain(ridges),
        [LEFT, WIDTH - RIGHT],
    );
    let lowest = 10f64.powi(x.powers[0]);
    let heights =
        dots.iter().map(|(_, it)| it.flops).chain([1.5 * lowest * ceilings.bytes, ceilings.flops]);
    let y = Axis::around(heights.chain(ceilings.double_flops), [HEIGHT - BELOW, ABOVE]);

    let columns = x.ticks().flat_map(|tick| {
        let line = path("grid", format!("M{} {ABOVE}V{}", x.at(tick), y.ends[0]));
        [line, label(x.at(tick), y.ends[0] + 16.0, "middle", format!("{}", tick as f32))]
    });
    let rows = y.ticks().flat_map(|tick| {
        let line = path("grid", format!("M{LEFT} {}H{}", y.at(tick), x.ends[1]));
        [line, label(LEFT - 8.0, y.at(tick) + 4.0, "end", units::rate(tick, "FLOP"))]
    });
    let roofs = roofs.iter().zip([-6.0, 15.0]).flat_map(|(&(flops, name), shift)| {
        let (start, ridge) = (y.at(lowest * ceilings.bytes), x.at(flops / ceilings.bytes));
        let roof = path("roof", format!("M{LEFT} {start}L{ridge} {}H{}", y.at(flops), x.ends[1]));
        [
            roof,
            label(
                x.ends[1] - 4.0,
                y.at(flops) + shift,
                "end",
                format!("{name}: {}", units::rate(flops, "FLOP")),
            ),
        ]
    });
    let mut taken = Vec::<[f64; 2]>::new();
    let dots = dots.iter().flat_map(|&(name, Achieved { bytes, flops, .. })| {
        let at @ [cx, cy] = [x.at(flops / bytes), y.at(flops)];
        let title = tag(
            "title",
            format!("{name}: {}, {}", units::rate(flops, "FLOP"), units::rate(bytes, "B")),
        );
        let dot =
            element("circle", &[("class", &"dot"), ("cx", &cx), ("cy", &cy), ("r", &5)], title);
        let is_free = taken.len() < NAMED
            && taken.iter().all(|it| (it[0] - cx).abs() > 150.0 || (it[1] - cy).abs() > 13.0);
        taken.extend(is_free.then_some(at));
        let (dx, anchor) = if cx > WIDTH - 200.0 { (-9.0, "end") } else { (9.0, "start") };
        let name =
            is_free.then(|| label(cx + dx, cy + 4.0, anchor, name.chars().take(24).collect()));
        [dot, name.unwrap_or_default()]
    });
    let caption = label(
        (LEFT + WIDTH) / 2.0,
        HEIGHT - 6.0,
        "middle",
        "flops for each byte of device memory".to_owned(),
    );
    let parts: Markup = columns.chain(rows).chain(roofs).chain(dots).chain([caption]).collect();

    let mut text = format!(
        "The slope is the {} of a copy on {device}. A kernel far below the roof is held back by something else.",
        units::rate(ceilings.bytes, "B")
    );
    if !others.is_empty() {
        text += " A kernel that computes no floats, or moves no counted bytes, has no dot.";
    }
    let svg =
        element("svg", &[("viewBox", &format!("0 0 {WIDTH} {HEIGHT}")), ("role", &"img")], parts);
    Some([tag("h2", "Roofline"), styled("p", "quiet", text), styled("div", "wide", svg)].into())
}
