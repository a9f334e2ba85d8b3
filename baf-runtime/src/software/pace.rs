//! Decides how many threads a launch gets, from how long the kernel's earlier launches took.
//!
//! Short launches run alone and long ones on every thread. In between it depends on what else the
//! machine is doing, so the way that is out of favour gets a brief trial now and then.
//! For the shortest of those, the trial is of the whole program's pace: data that such a launch
//! moves between cores can cost the next launches more than it has gained.

use std::time::Duration;

use jubi_ir::Kernel;

use super::copies::SPARE_BYTES;

/// The least work that is worth handing to a thread. All times here are in nanoseconds.
const SHARE: f64 = 4e3;
/// Work so short that moving its data between cores may be most of it.
const SHORT: f64 = 100e3;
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
    contest: Contest,
    /// What the present launch counts towards.
    judge: Judge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Judge {
    None,
    Kernel,
    Program,
}

/// How quickly launches of all kernels follow one another.
#[derive(Default)]
pub struct Tempo {
    contest: Contest,
    /// The time and the number of launches when it last looked.
    latest: Option<(Duration, u64)>,
}

/// Between running alone and on threads, by the time that some amount of work takes.
struct Contest {
    favours_threads: bool,
    /// During a trial, the favourite's time for a unit.
    to_beat: Option<f64>,
    /// The launches since the last change of way.
    period: Period,
}

#[derive(Default)]
struct Period {
    length: f64,
    elapsed: f64,
    amount: f64,
}

impl Pace {
    pub fn new(kernel: &Kernel) -> Pace {
        Pace {
            // A loop may take any time at all, and the first launch may be the only one.
            costs: [if kernel.body.root.has_loop() { 1e4 } else { 1.0 }; 2],
            measured: false,
            untimed: TIMED_ONE_IN,
            contest: Contest::default(),
            judge: Judge::None,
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
    pub fn threads(
        &mut self,
        iterations: usize,
        copied_bytes: usize,
        most: usize,
        tempo: &Tempo,
    ) -> usize {
        let work = self.work(iterations);
        // Each copy adds to the merging, so the best count is where the two costs meet.
        let best = |cost: f64| (work / (cost * copied_bytes as f64)).sqrt();
        let kept = 1.0 + SPARE_BYTES as f64 / copied_bytes as f64;
        let affordable = best(COPYING).max(best(MERGING).min(kept));
        let most = most.min(1 + (COPIED_BYTES / copied_bytes.max(1)).max(1));
        let threads = ((work / SHARE).min(affordable) as usize).clamp(1, most);
        let (judge, uses_threads) = match work {
            _ if threads == 1 => (Judge::None, false),
            ..SHORT => (Judge::Program, tempo.contest.uses_threads()),
            ..LONG => (Judge::Kernel, self.contest.uses_threads()),
            _ => (Judge::None, true),
        };
        self.judge = judge;
        if uses_threads { threads } else { 1 }
    }

    /// Notes how long one thread took for some iterations.
    pub fn measure(&mut self, iterations: usize, busy: Duration) {
        if iterations > 0 {
            let cost = busy.as_nanos() as f64 / iterations as f64;
            self.costs = [cost, if self.measured { self.costs[0] } else { cost }];
            self.measured = true;
        }
    }

    /// Notes how long a whole launch took. `progress` gives the run's time and launches so far.
    pub fn compare(
        &mut self,
        iterations: usize,
        elapsed: Duration,
        tempo: &mut Tempo,
        progress: (Duration, u64),
    ) {
        match self.judge {
            Judge::None => {}
            Judge::Kernel => self.contest.record(elapsed, iterations as f64),
            Judge::Program => {
                if let Some((time, launches)) = tempo.latest.replace(progress) {
                    tempo
                        .contest
                        .record(progress.0.saturating_sub(time), (progress.1 - launches) as f64);
                }
            }
        }
    }
}

impl Default for Contest {
    fn default() -> Contest {
        let period = Period { length: 4.0 * TRIAL, ..Period::default() };
        Contest { favours_threads: true, to_beat: None, period }
    }
}

impl Contest {
    fn uses_threads(&self) -> bool {
        self.favours_threads != self.to_beat.is_some()
    }

    fn record(&mut self, elapsed: Duration, amount: f64) {
        // A pause of the program's own must not lengthen the next reign without bound.
        self.period.elapsed += (elapsed.as_nanos() as f64).min(2.0 * LONG);
        self.period.amount += amount;
        let Period { length, elapsed, amount } = self.period;
        if elapsed < length {
            return;
        }
        let length = match self.to_beat.take() {
            None => {
                self.to_beat = Some(elapsed / amount);
                TRIAL
            }
            Some(to_beat) => {
                let wins = elapsed / amount < to_beat;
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

    /// The share of launches that get threads, given their times in microseconds each way, and how
    /// long the rest of the program is held up by one that does.
    fn share_spread(alone: u64, spread: u64, hindrance: u64) -> f64 {
        let mut pace = Pace::new(&jubi_ir::random::kernel(0, &Default::default()).0);
        let (mut tempo, mut time) = (Tempo::default(), Duration::ZERO);
        let launches = (0..50_000).filter(|&launch| {
            let is_spread = pace.threads(1000, 0, 2, &tempo) > 1;
            let [elapsed, after] =
                if is_spread { [spread, hindrance] } else { [alone, 0] }.map(Duration::from_micros);
            time += elapsed + after;
            pace.measure(1000, Duration::from_micros(alone));
            pace.compare(1000, elapsed, &mut tempo, (time, launch));
            is_spread
        });
        launches.count() as f64 / 50_000.0
    }

    #[test]
    fn launches_get_threads_only_while_that_gains() {
        assert!(share_spread(50, 28, 0) > 0.95);
        assert!(share_spread(50, 500, 0) < 0.01);
        assert!(share_spread(50, 28, 40) < 0.05);
        assert!(share_spread(500, 280, 0) > 0.95);
        assert!(share_spread(500, 900, 0) < 0.05);
        assert!(share_spread(2, 1, 0) < 0.001);
        assert!(share_spread(100_000, 100_001, 0) > 0.999);
    }
}
