//! Geometry for the drawings. Across is in percent, so they fit any width and their text keeps its size.

use std::collections::BTreeMap;

use chrono::{Datelike, NaiveTime};

use crate::app::views::{Outline, PartitionView};
use crate::domain::series::Series;
use crate::domain::time::{self, Span, Time};
use crate::domain::words;

fn percent(part: i64, whole: i64) -> f64 {
    (part as f64 / whole.max(1) as f64).clamp(0.0, 1.0) * 100.0
}

/// A stretch of time, from left to right.
pub struct Axis {
    start: Time,
    length: i64,
}

impl Axis {
    /// From now until a little past the last date of any of them.
    pub fn ahead(outlines: &[&Outline], now: Time) -> Self {
        let dates =
            outlines.iter().flat_map(|outline| [outline.remove.forecast.earliest, outline.remove.forecast.latest]);
        let length = Span::between(now, dates.flatten().max().unwrap_or(now)).max(Span::minutes(1)).as_millis();
        Self { start: now, length: length + length / 8 }
    }

    pub fn place(&self, moment: &Time) -> f64 {
        percent((*moment - self.start).num_milliseconds(), self.length)
    }

    /// At most five round moments, each with its place, clear of both ends.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let seconds = [5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200].map(Span::seconds);
        let steps = seconds.into_iter().chain([1, 2, 4, 7, 14, 28, 56, 91, 182, 365].map(Span::days));
        let step = steps.map(Span::as_millis).find(|step| step * 5 > self.length).unwrap_or(self.length / 4);
        let first = self.start.timestamp_millis() / step + 1;
        let moments = (first..first + 5).map(|index| time::from_millis(index * step));
        let ticks = moments.map(|moment| {
            let format = match step / 1000 {
                ..60 => "%H:%M:%S",
                60..86_400 if moment.time() != NaiveTime::MIN => "%H:%M",
                60..5_000_000 => "%-d %b",
                _ => "%b %Y",
            };
            (self.place(&moment), moment.format(format).to_string())
        });
        ticks.filter(|(place, _)| (9.0..94.0).contains(place)).collect()
    }
}

/// One colour of a chart.
pub struct Layer {
    pub class: String,
    /// Names are in backticks.
    pub label: String,
    pub series: Series,
}

/// Stacked columns of messages over time.
pub struct Chart {
    pub layers: Vec<Layer>,
    pub axis: Axis,
    pub bars: Vec<Bar>,
    pub bar_width: f64,
    pub bar_span: Span,
    /// The count at the top edge.
    pub ceiling: u64,
}

pub struct Bar {
    pub class: String,
    pub x: f64,
    pub y: f64,
    pub height: f64,
    pub tooltip: String,
}

impl Chart {
    const MAX_COLUMNS: i64 = 80;

    /// Each line's distance from the top, and its count as in `1.5k`.
    pub fn gridlines(&self) -> [(u64, String); 3] {
        [0, 50, 100].map(|y| {
            let count = self.ceiling as f64 * (100 - y) as f64 / 100.0;
            let (size, unit) =
                [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| count >= *size).unwrap_or((1.0, ""));
            (y, format!("{}{unit}", count / size))
        })
    }

    /// Missing when there is nothing to draw.
    pub fn of(mut layers: Vec<Layer>, now: Time) -> Option<Self> {
        layers.retain(|layer| layer.series.total() > 0);
        // One message with no timestamp, or one from the future, must not squeeze the rest into a single column.
        let points = |layer: &Layer| -> Vec<(i64, u64)> {
            let dated = layer.series.points().filter(|(at, _)| at.year() > 1970);
            dated.map(|(at, count)| (at.min(now).timestamp_millis(), count)).collect()
        };
        let (earliest, end) = (layers.iter().flat_map(points).map(|(at, _)| at).min()?, now.timestamp_millis());
        let mut width = layers.iter().map(|layer| layer.series.width().as_millis()).max()?;
        while (end - earliest) / width >= Self::MAX_COLUMNS {
            width *= 2;
        }
        let columns = (end / width - earliest / width + 1).max(Self::MAX_COLUMNS / 4);
        let first = end / width + 1 - columns;
        let mut counts: BTreeMap<i64, Vec<u64>> = BTreeMap::new();
        for (index, layer) in layers.iter().enumerate() {
            for (at, count) in points(layer) {
                counts.entry(at / width).or_insert_with(|| vec![0; layers.len()])[index] += count;
            }
        }
        let ceiling = round_up(counts.values().map(|stack| stack.iter().sum()).max()?);
        let mut bars = Vec::new();
        for (column, stack) in counts {
            let (from, mut y) = (time::from_millis(column * width).format("%-d %b %Y %H:%M:%S"), 100.0);
            for (layer, count) in layers.iter().zip(stack).filter(|(_, count)| *count > 0) {
                // A lone old message among millions is the one that matters, so it stays visible.
                let height = (count as f64 / ceiling as f64 * 100.0).max(1.2);
                y -= height;
                let tooltip = format!("{}: {} from {from}", layer.label.replace('`', ""), words::number(count));
                bars.push(Bar { class: layer.class.clone(), x: percent(column - first, columns), y, height, tooltip });
            }
        }
        let axis = Axis { start: time::from_millis(first * width), length: columns * width };
        Some(Self { layers, axis, bars, bar_width: 82.0 / columns as f64, bar_span: Span::millis(width), ceiling })
    }
}

/// The next round number whose half is round too.
fn round_up(count: u64) -> u64 {
    let unit = 10_u64.pow(count.max(1).ilog10());
    let round = [10, 12, 16, 20, 30, 40, 50, 60, 80, 100].into_iter().map(|tenths| unit.saturating_mul(tenths) / 10);
    round.filter(|round| *round >= count && round.is_multiple_of(2)).min().unwrap_or(count)
}

/// One partition's log, from its start to its end.
pub struct Log {
    pub view: PartitionView,
    /// Each stretch's class, left edge and width. Later ones lie on top.
    pub stretches: Vec<(&'static str, f64, f64)>,
    pub marks: Vec<(&'static str, f64)>,
    pub pins: Vec<Pin>,
}

/// The groups that are at about one place in a log.
pub struct Pin {
    pub x: f64,
    pub label: String,
    pub tooltip: String,
}

impl Log {
    /// Pins past this many, counted from the furthest behind, are left out.
    const MAX_PINS: usize = 4;

    pub fn of(view: PartitionView) -> Self {
        let place = |offset: i64| percent(offset - view.start, view.end - view.start);
        let from = place(view.checked_from);
        let mut stretches = vec![("shape-new", from, (place(view.checked_to) - from).max(0.0))];
        let mut marks = Vec::new();
        for (class, mark) in [("shape-both", view.carries), ("shape-old", view.old)] {
            stretches.extend(mark.map(|mark| (class, 0.0, place(mark.offset + 1))));
            marks.extend(mark.map(|mark| (class, place(mark.offset + 1))));
        }
        marks.extend(view.undecodable.map(|mark| ("is-bad", place(mark.offset + 1))));
        let mut positions: Vec<_> = view.positions.iter().map(|(group, offset)| (*offset, group)).collect();
        positions.sort();
        let has_old_ahead = |offset: i64| view.old.is_some_and(|mark| offset <= mark.offset);
        let spot = |offset: i64| ((place(offset) / 5.0).round() as i64, has_old_ahead(offset));
        let pins = positions.chunk_by(|a, b| spot(a.0) == spot(b.0)).take(Self::MAX_PINS).map(|near| {
            let (offset, group) = near[0];
            let name: String = group.chars().take(24).chain(group.chars().nth(24).map(|_| '…')).collect();
            Pin {
                x: place(offset),
                label: if near.len() == 1 {
                    name
                } else {
                    format!("{name} and {} more", words::number(near.len() - 1))
                },
                tooltip: words::list(
                    near.iter().map(|(offset, group)| format!("{group} at {}", words::number(offset))),
                ),
            }
        });
        Self { pins: pins.collect(), stretches, marks, view }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stray_timestamps_do_not_stretch_a_chart() {
        let now: Time = "2027-01-02T12:00:00Z".parse().unwrap();
        let mut series = Series::default();
        for (at, count) in [(Time::UNIX_EPOCH, 1), (now - Span::minutes(60), 70), (now + Span::days(900), 5)] {
            series.add(at.timestamp_millis(), count);
        }
        let chart = Chart::of(vec![Layer { class: String::new(), label: String::new(), series }], now).unwrap();
        assert_eq!((chart.bars.len(), chart.ceiling, chart.bars[0].x), (2, 80, 0.0));
        let ticks: Vec<_> = chart.axis.ticks().into_iter().map(|(_, label)| label).collect();
        assert_eq!(ticks, ["11:15", "11:30", "11:45"]);
    }
}
