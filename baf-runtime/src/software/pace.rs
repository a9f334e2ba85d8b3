//! Decides how many threads a launch gets, from how long the kernel's earlier launches took.
//!
//! Short launches run alone and long ones on every thread. In between it depends on what else the
//! machine is doing, so the way that is out of favour gets a brief trial now and then.

use std::time::Duration;

use jubi_ir::{Kernel, Nest, StmtKind};

use super::copies::SPARE_BYTES;

/// The least work that is worth handing to a thread. All times here are in nanoseconds.
const SHARE: f64 = 4e3;
/// Work so long that waiting for a thread's turn on a busy core is a small part of it.
const LONG: f64 = 20e6;
/// Making and merging a thread's copy of an updated array, for each byte.
const COPYING: f64 = 0.2;
/// The same for a copy that is kept between launches.
const MERGING: f64 = 0.02;
/// The most memory that such copies may take together, unless there is only one.
const COPIED_BYTES: usize = 256 << 20;
/// Reading the clock can take as long as a brief launch, so only one in this many is timed.
const TIMED_ONE_IN: u32 = 32;
const TRIAL: f64 = 2e6;
/// How many times longer than a trial the favourite then runs.
const REIGN: f64 = 32.0;

pub struct Pace {
    /// One thread's time for an iteration in the last two launches. The lower one counts, since a
    /// launch may have been interrupted.
    costs: [f64; 2],
    measured: bool,
    untimed: u32,
    favours_threads: bool,
    /// During a trial, the favourite's time for an iteration.
    to_beat: Option<f64>,
    /// The launches since the last change of way.
    period: Period,
    /// Whether the present launch counts towards the period.
    is_contested: bool,
}

#[derive(Default)]
struct Period {
    length: f64,
    elapsed: f64,
    iterations: f64,
}

impl Pace {
    pub fn new(kernel: &Kernel) -> Pace {
        let mut has_loop = false;
        kernel.body.root.walk(&mut |stmt| {
            has_loop |= matches!(stmt.kind, StmtKind::Nest { nest: Nest::Loop { .. }, .. });
        });
        Pace {
            // A loop may take any time at all, and the first launch may be the only one.
            costs: [if has_loop { 1e4 } else { 1.0 }; 2],
            measured: false,
            untimed: TIMED_ONE_IN,
            favours_threads: true,
            to_beat: None,
            period: Period { length: 4.0 * TRIAL, ..Period::default() },
            is_contested: false,
        }
    }

    /// Whether a launch is to run alone, and is not worth timing.
    pub fn is_brief(&mut self, iterations: usize) -> bool {
        let is_brief = self.work(iterations) < SHARE && self.untimed < TIMED_ONE_IN;
        self.untimed = if is_brief { self.untimed + 1 } else { 1 };
        is_brief
    }

    fn work(&self, iterations: usize) -> f64 {
        self.costs[0].min(self.costs[1]) * iterations as f64
    }

    /// `copied_bytes` is what each further thread needs a copy of.
    pub fn threads(&mut self, iterations: usize, copied_bytes: usize, most: usize) -> usize {
        let work = self.work(iterations);
        // Each copy adds to the merging, so the best count is where the two costs meet.
        let best = |cost: f64| (work / (cost * copied_bytes as f64)).sqrt();
        let kept = 1.0 + SPARE_BYTES as f64 / copied_bytes as f64;
        let affordable = best(COPYING).max(best(MERGING).min(kept));
        let most = most.min(1 + (COPIED_BYTES / copied_bytes.max(1)).max(1));
        let threads = ((work / SHARE).min(affordable) as usize).clamp(1, most);
        self.is_contested = threads > 1 && work < LONG;
        let uses_threads = self.favours_threads != self.to_beat.is_some();
        if self.is_contested && !uses_threads { 1 } else { threads }
    }

    /// Notes how long one thread took for some iterations.
    pub fn measure(&mut self, iterations: usize, busy: Duration) {
        if iterations > 0 {
            let cost = busy.as_nanos() as f64 / iterations as f64;
            self.costs = [cost, if self.measured { self.costs[0] } else { cost }];
            self.measured = true;
        }
    }

    /// Notes how long a whole launch took.
    pub fn compare(&mut self, iterations: usize, elapsed: Duration) {
        if !self.is_contested {
            return;
        }
        self.period.elapsed += elapsed.as_nanos() as f64;
        self.period.iterations += iterations as f64;
        let Period { length, elapsed, iterations } = self.period;
        if elapsed < length {
            return;
        }
        let length = match self.to_beat.take() {
            None => {
                self.to_beat = Some(elapsed / iterations);
                TRIAL
            }
            Some(to_beat) => {
                let wins = elapsed / iterations < to_beat;
                self.favours_threads ^= wins;
                // Threads may have had a lucky moment on a busy machine, so they are soon retried.
                elapsed * if wins && self.favours_threads { REIGN / 4.0 } else { REIGN }
            }
        };
        self.period = Period { length, ..Period::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of launches that get threads, given their times in microseconds each way.
    fn share_spread(alone: u64, spread: u64) -> f64 {
        let mut pace = Pace::new(&jubi_ir::random::kernel(0, &Default::default()).0);
        let launches = (0..50_000).filter(|_| {
            let threads = pace.threads(1000, 0, 2);
            pace.measure(1000, Duration::from_micros(alone));
            pace.compare(1000, Duration::from_micros(if threads > 1 { spread } else { alone }));
            threads > 1
        });
        launches.count() as f64 / 50_000.0
    }

    #[test]
    fn launches_get_threads_only_while_that_gains() {
        assert!(share_spread(50, 28) > 0.95);
        assert!(share_spread(50, 500) < 0.01);
        assert!(share_spread(2, 1) < 0.001);
        assert!(share_spread(100_000, 100_001) > 0.999);
    }
}
