//! Numbers over time. A long series is cut into equal stretches, and keeps the extremes of each.

use serde::{Deserialize, Serialize};

use super::encoding::Numbers;
use super::{Time, Tracks};

const MOST_SERIES: usize = 256;
/// In one series, and in all.
const MOST_POINTS: usize = 20_000;
const ALL_POINTS: usize = 60_000;

/// The number of its call, its time and its value.
type Point = [f64; 3];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Series {
    calls: u64,
    /// A stretch has two to this power calls.
    halvings: u8,
    not_finite: u64,
    points: Numbers<f64>,
}

impl Tracks<Series> {
    pub fn add(&mut self, name: &str, time: Time, value: f64) {
        let known = self.tracks.len();
        let Some(track) = self.named(name, MOST_SERIES) else { return };
        let series = &mut track.data;
        let time = time.on(&mut track.clock, series.calls);
        series.points.0.extend([series.calls as f64, time, value]);
        series.calls = series.calls.saturating_add(1);
        series.not_finite = series.not_finite.saturating_add((!value.is_finite()).into());
        series.fit(share(known));
        let count = self.tracks.len();
        if count > known {
            self.tracks.iter_mut().for_each(|track| track.data.fit(share(count)));
        }
    }

    pub fn annotate(&mut self, name: &str, note: String) {
        if let Some(track) = self.tracks.iter_mut().find(|track| track.name == name) {
            track.note = note;
        }
    }
}

fn share(series: usize) -> usize {
    MOST_POINTS.min(ALL_POINTS / series.clamp(1, MOST_SERIES))
}

impl Series {
    pub fn points(&self) -> &[Point] {
        self.points.0.as_chunks().0
    }

    /// A stretch keeps at most three points, so this leaves room for many more calls.
    fn fit(&mut self, most: usize) {
        if self.points().len() > most {
            let stretch = self.calls.div_ceil(most as u64 / 4).max(1).next_power_of_two();
            self.halvings = self.halvings.max(stretch.ilog2() as u8);
            self.even_out();
        }
    }

    pub fn even_out(&mut self) {
        let stretch = |point: &Point| (point[0] as u64).unbounded_shr(self.halvings.into());
        let points = self.points();
        let extremes = points.chunk_by(|a, b| stretch(a) == stretch(b)).flat_map(extremes);
        let mut kept: Vec<_> = extremes.chain(points.first()).chain(points.last()).collect();
        kept.sort_by(|a, b| a[0].total_cmp(&b[0]));
        kept.dedup_by_key(|point| point[0]);
        self.points = Numbers(kept.into_iter().flatten().copied().collect());
    }
}

/// The least, the greatest, and one that is not finite.
fn extremes(points: &[Point]) -> impl Iterator<Item = &Point> {
    let finite = || points.iter().filter(|point| point[2].is_finite());
    let by_value = |a: &&Point, b: &&Point| a[2].total_cmp(&b[2]);
    let gap = points.iter().find(|point| !point[2].is_finite());
    [finite().min_by(by_value), finite().max_by(by_value), gap].into_iter().flatten()
}
