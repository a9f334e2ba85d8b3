//! Events of numbered rows, step by step: spikes of neurons.
//!
//! Too many are thinned by leaving out rows, which keeps each remaining train whole. Once few rows
//! are left, events are drawn by lot. The totals over time count every event.

use serde::{Deserialize, Serialize};

use super::Tracks;
use super::encoding::{Exact, Numbers};

const MOST_RASTERS: usize = 16;
const ALL_EVENTS: usize = 200_000;
const FEWEST_ROWS: u32 = 64;
const MOST_BINS: u32 = 2048;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Raster {
    rows: u32,
    /// The time of its first step, and the length of each.
    start: Exact,
    dt: Exact,
    steps: u32,
    row_halvings: u32,
    event_halvings: u32,
    /// A step and a row for each.
    events: Numbers<u32>,
    /// Each of `totals` is of two to this power steps.
    bin_doublings: u32,
    totals: Numbers<f64>,
}

impl Tracks<Raster> {
    /// Goes on with `counts.len()` steps, whose events are `rows`. Only the first call's `blank` counts.
    pub fn add(&mut self, name: &str, blank: Raster, counts: &[u32], mut rows: &[u32]) {
        let is_new = self.tracks.iter().all(|track| track.name != name);
        let most = ALL_EVENTS / (self.tracks.len() + usize::from(is_new)).min(MOST_RASTERS);
        if is_new {
            self.tracks.iter_mut().for_each(|track| track.data.fit(most));
        }
        let Some(raster) = self.named(name, MOST_RASTERS).map(|it| &mut it.data) else { return };
        if is_new {
            *raster = blank;
        }
        for &count in counts {
            raster.add_step(rows.split_off(..count as usize).unwrap_or_default());
            raster.fit(most);
        }
    }
}

impl Raster {
    pub fn new(rows: u32, start: f64, dt: f64) -> Raster {
        Raster { rows, start: Exact(start), dt: Exact(dt), ..Raster::default() }
    }

    fn add_step(&mut self, rows: &[u32]) {
        let step = self.steps;
        self.steps = step.saturating_add(1);
        while step.unbounded_shr(self.bin_doublings) >= MOST_BINS {
            self.totals.0 = self.totals.0.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.bin_doublings += 1;
        }
        let bin = step.unbounded_shr(self.bin_doublings) as usize;
        self.totals.0.resize(bin + 1, 0.0);
        self.totals.0[bin] += rows.len() as f64;
        for &row in rows {
            if self.keeps([step, row]) {
                self.events.0.extend([step, row]);
            }
        }
    }

    fn fit(&mut self, most: usize) {
        while self.events.0.len() > 2 * most && self.event_halvings < u64::BITS {
            if self.rows.unbounded_shr(self.row_halvings) >= 2 * FEWEST_ROWS {
                self.row_halvings += 1;
            } else {
                self.event_halvings += 1;
            }
            let kept = self.events.0.as_chunks().0.iter().filter(|&&event| self.keeps(event));
            self.events.0 = kept.flatten().copied().collect();
        }
    }

    fn keeps(&self, [step, row]: [u32; 2]) -> bool {
        row.trailing_zeros() >= self.row_halvings && lot(step, row) >= self.event_halvings
    }
}

/// It is `n` or more for one event in two to the power of `n`.
fn lot(step: u32, row: u32) -> u32 {
    let mix = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(u64::from(step) << 32 | u64::from(row))).leading_zeros()
}
