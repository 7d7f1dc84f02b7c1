//! The commands and builds of a run over time, in bounded memory.

use clinic_report::html::{Markup, element, path, round, styled, tag};
use clinic_report::units;

const WIDTH: f64 = 1040.0;
/// The height of a track, with its name.
const TRACK: f64 = 40.0;
const BAR: f64 = 18.0;
const TICKS: u32 = 5;
/// Beyond these limits, slices that lie close together are merged, and further places share one
/// track.
const MOST_SLICES: usize = 1000;
const MOST_TRACKS: usize = 16;

/// Times are in nanoseconds.
pub struct Slice {
    /// `kernel`, `transfer` or `build`.
    pub kind: &'static str,
    pub name: String,
    pub start: u64,
    pub duration: u64,
}

/// A slice, and the number of slices that were merged into it.
struct Bar(Slice, u64);

#[derive(Default)]
pub struct Timeline {
    /// Each has one kind of slice.
    tracks: Vec<(String, Vec<Bar>)>,
}

impl Slice {
    fn end(&self) -> u64 {
        self.start.saturating_add(self.duration)
    }
}

impl Timeline {
    /// `place` tells a track from others with the same kind of slice.
    pub fn add(&mut self, place: &str, slice: Slice) {
        let place = if self.tracks.len() < MOST_TRACKS { place } else { "elsewhere" };
        let name = format!("{}s {place}", slice.kind);
        let index = self.tracks.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            self.tracks.push((name, Vec::new()));
            self.tracks.len() - 1
        });
        let bars = &mut self.tracks[index].1;
        bars.push(Bar(slice, 1));
        if bars.len() > 2 * MOST_SLICES {
            coarsen(bars);
        }
    }

    pub(super) fn plot(&self) -> Markup {
        let slices = || self.tracks.iter().flat_map(|(_, bars)| bars).map(|bar| &bar.0);
        let Some((zero, end)) =
            slices().map(|it| it.start).min().zip(slices().map(Slice::end).max())
        else {
            return Markup::default();
        };
        let (span, bottom) = ((end - zero).max(1), TRACK * self.tracks.len() as f64);
        let x = |time: u64| WIDTH * time as f64 / span as f64;
        let ticks = (0..=TICKS).flat_map(|tick| {
            let time = span / u64::from(TICKS) * u64::from(tick);
            let anchor = match tick {
                0 => "start",
                TICKS => "end",
                _ => "middle",
            };
            let text = if tick == 0 { "0".to_owned() } else { units::nanoseconds(time) };
            let at = round(x(time));
            [
                path("grid", format!("M{at} 0V{bottom}")),
                element(
                    "text",
                    &[("x", &at), ("y", &(bottom + 16.0)), ("text-anchor", &anchor)],
                    text,
                ),
            ]
        });
        let tracks = self.tracks.iter().zip(0..).flat_map(|((name, bars), row)| {
            let top = TRACK * f64::from(row + 1) - BAR - 4.0;
            let bars = bars.iter().map(move |Bar(slice, count)| {
                let what = if *count == 1 {
                    slice.name.clone()
                } else {
                    format!("{count} {}s", slice.kind)
                };
                let title = tag("title", format!("{what}: {}", units::nanoseconds(slice.duration)));
                let (left, width) = (
                    round(x(slice.start - zero).min(WIDTH - 1.0)),
                    round(x(slice.duration).max(1.0)),
                );
                element(
                    "rect",
                    &[
                        ("class", &slice.kind),
                        ("x", &left),
                        ("y", &top),
                        ("width", &width),
                        ("height", &BAR),
                    ],
                    title,
                )
            });
            bars.chain([element("text", &[("x", &4), ("y", &(top - 4.0))], &**name)])
        });
        let view = format!("0 0 {WIDTH} {}", bottom + 22.0);
        let svg = element(
            "svg",
            &[("viewBox", &view), ("role", &"img")],
            ticks.chain(tracks).collect::<Markup>(),
        );
        [
            tag("h2", "Timeline"),
            styled(
                "p",
                "quiet",
                "The pause before a kernel's first launches includes the counting of its lines.",
            ),
            styled("div", "wide", svg),
        ]
        .into()
    }
}

/// Joins the bars across their smallest gaps.
fn coarsen(bars: &mut Vec<Bar>) {
    bars.sort_by_key(|bar| bar.0.start);
    let gap = |earlier: &Bar, later: &Bar| later.0.start.saturating_sub(earlier.0.end());
    let mut gaps = Vec::from_iter(bars.windows(2).map(|pair| gap(&pair[0], &pair[1])));
    let widest = *gaps.select_nth_unstable(MOST_SLICES).1;
    bars.dedup_by(|later, earlier| {
        let is_near = gap(earlier, later) <= widest;
        if is_near {
            earlier.0.duration = earlier.0.end().max(later.0.end()) - earlier.0.start;
            earlier.1 += later.1;
        }
        is_near
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_its_count_and_its_pause() {
        let mut timeline = Timeline::default();
        for index in 0..100_000 {
            let start = 10 * index + if index < 50_000 { 0 } else { 1_000_000 };
            timeline.add("here", Slice { kind: "kernel", name: String::new(), start, duration: 5 });
        }
        let bars = &timeline.tracks[0].1;
        assert!(bars.len() <= 2 * MOST_SLICES);
        assert_eq!(bars.iter().map(|bar| bar.1).sum::<u64>(), 100_000);
        assert!(bars.iter().all(|bar| !(bar.0.start..bar.0.end()).contains(&1_000_000)));
    }
}
