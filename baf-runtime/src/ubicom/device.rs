//! The simulated chips, which run a long launch on threads of their own while the host goes on.

use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};

use ubi_asm::Chip;
use ubichip_sim::{Board, Counters};

use super::Chips;
use super::job::{Driver, Job, Outcome};
use crate::pool::Pool;

/// A launch with fewer instructions than this ends before a thread would have paid for itself.
const LONG_LAUNCH: u64 = 1 << 18;

pub struct Device {
    /// Absent while `running` has it.
    simulator: Option<Simulator>,
    running: Option<JoinHandle<(Simulator, Outcome)>>,
    /// How the latest launch ended, until that is asked for.
    outcome: Outcome,
    counters_at_start: Counters,
}

struct Simulator {
    board: Board,
    pool: Pool,
    threads: usize,
}

impl Device {
    pub fn new(chip: &Chip, chips: Chips, max_cycles: Option<u64>) -> Device {
        let mut board = Board::new(chip, chips.count);
        for machine in board.chips_mut() {
            machine.set_cycle_limit(max_cycles.unwrap_or(u64::MAX));
        }
        let threads = chips.threads.min(chips.count as usize);
        let simulator = Some(Simulator { board, pool: Pool::default(), threads });
        Device { simulator, running: None, outcome: Ok(()), counters_at_start: Counters::default() }
    }

    pub fn board(&mut self) -> &mut Board {
        &mut self.simulator.as_mut().expect("no launch is in flight").board
    }

    /// Without those of a launch that is still running.
    pub fn counters(&self) -> Counters {
        self.simulator.as_ref().map_or(self.counters_at_start, |idle| idle.board.counters())
    }

    pub fn start(&mut self, job: Job) {
        if job.is_short.load(Ordering::Relaxed) {
            self.outcome = run_and_measure(&job, self.board(), Driver::Caller);
            return;
        }
        self.counters_at_start = self.counters();
        let mut simulator = self.simulator.take().expect("no launch is in flight");
        self.running = Some(thread::spawn(move || {
            let Simulator { board, pool, threads } = &mut simulator;
            let outcome = run_and_measure(&job, board, Driver::Threads(pool, *threads));
            (simulator, outcome)
        }));
    }

    pub fn wait(&mut self) -> Outcome {
        if let Some(running) = self.running.take() {
            let (simulator, outcome) = running.join().expect("the simulator does not panic");
            (self.simulator, self.outcome) = (Some(simulator), outcome);
        }
        std::mem::replace(&mut self.outcome, Ok(()))
    }
}

fn run_and_measure(job: &Job, board: &mut Board, driver: Driver) -> Outcome {
    let before = board.counters().instructions;
    let outcome = job.run(board, driver);
    job.is_short.store(board.counters().instructions - before < LONG_LAUNCH, Ordering::Relaxed);
    outcome
}
