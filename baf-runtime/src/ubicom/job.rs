//! One launch's run on the chips, up to its end or the lowest iteration's fault.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jubi_compiler::{Compiled, Location};
use jubi_ir::error;
use ubichip_sim::{Board, Executable, Fault, FaultKind, Machine};

use super::watch::{Watched, Watcher};
use crate::accelerator::LaunchError;
use crate::pool::Pool;

/// The chips run this many cycles between looks for a fault. Iterations above a faulty one might
/// never end, so their chips are stopped, and at a time that does not depend on the threads.
const ROUND: u64 = 1 << 22;

pub type Outcome = Result<(), LaunchError>;

#[derive(Clone)]
pub struct Job {
    pub compiled: Arc<Compiled>,
    pub executable: Arc<Executable>,
    /// Whether the latest launch of this code was a short one.
    pub is_short: Arc<AtomicBool>,
}

/// Who runs the chips.
pub enum Driver<'a> {
    Caller,
    Threads(&'a mut Pool, usize),
    Watcher(&'a mut dyn Watcher, Watched<'a>),
}

/// One chip's part of a launch.
struct Share<'a> {
    machine: &'a mut Machine,
    first_iteration: u32,
    outcome: Outcome,
}

impl Job {
    pub fn run(&self, board: &mut Board, mut driver: Driver) -> Outcome {
        board.start(&self.executable).map_err(|stop| self.stopped(&stop))?;
        if let Driver::Watcher(watcher, run) = &mut driver {
            for (chip, machine) in board.chips().iter().enumerate() {
                watcher.started(
                    &Watched { chip, first_iteration: self.first_iteration(chip), ..*run },
                    machine,
                );
            }
        }
        loop {
            let outcome = self.run_until_all_stop(board, &mut driver);
            if !board.synchronise() || outcome.is_err() {
                return outcome;
            }
        }
    }

    fn first_iteration(&self, chip: usize) -> u32 {
        chip as u32 * self.compiled.envelope.sharing.share
    }

    fn run_until_all_stop(&self, board: &mut Board, driver: &mut Driver) -> Outcome {
        let shares = board.chips_mut().iter_mut().enumerate().map(|(chip, machine)| Share {
            machine,
            first_iteration: self.first_iteration(chip),
            outcome: Ok(()),
        });
        let mut shares: Vec<Share> = shares.collect();
        while shares.iter().any(|share| share.machine.position(&self.executable).is_some()) {
            self.run_round(&mut shares, driver);
            if let Some(lowest) = shares.iter().position(|share| share.outcome.is_err()) {
                shares.truncate(lowest + 1);
            }
        }
        shares.into_iter().try_for_each(|share| share.outcome)
    }

    fn run_round(&self, shares: &mut [Share], driver: &mut Driver) {
        let run_fast = |share: &mut Share| {
            self.advance(share, |machine, end| machine.run_past(&self.executable, end))
        };
        match driver {
            Driver::Caller => shares.iter_mut().for_each(run_fast),
            Driver::Threads(pool, threads) => pool.for_each(*threads, shares.iter_mut(), run_fast),
            Driver::Watcher(watcher, run) => {
                for (chip, share) in shares.iter_mut().enumerate() {
                    let run = Watched { chip, first_iteration: share.first_iteration, ..*run };
                    self.advance(share, |machine, end| {
                        machine.observe_past(&self.executable, end, &mut |machine, executed| {
                            watcher.executed(&run, machine, executed)
                        })
                    });
                }
            }
        }
    }

    /// Runs one chip for a round.
    fn advance(
        &self,
        Share { machine, first_iteration, outcome }: &mut Share,
        mut run_past: impl FnMut(&mut Machine, u64) -> Result<(), Fault>,
    ) {
        let end = machine.counters().cycles + ROUND;
        let explain = |machine: &Machine, code, pe| {
            let fault = raised_fault(&self.compiled, &self.executable, machine, code, pe);
            jubi_ir::Fault { iteration: *first_iteration + fault.iteration, ..fault }
        };
        if let Some((stop, raised)) = machine.run_to_lowest_fault(|it| run_past(it, end), explain) {
            *outcome = Err(raised.map_or_else(|| self.stopped(&stop), LaunchError::from));
        }
    }

    fn stopped(&self, stop: &Fault) -> LaunchError {
        let span = self.compiled.spans().nth(stop.position).unwrap_or_default();
        let message = format!("the chip stopped at cycle {}: {}", stop.cycle, stop.kind);
        let remedy = match stop.kind {
            FaultKind::CycleLimit => "raise `--max-cycles`, or look for a loop that never ends",
            _ => "this is a bug in jubic; `--mode software` does not use the chip",
        };
        LaunchError::Refused(vec![error("J0520", message, span, remedy)])
    }
}

/// What it means that `pe` has just stopped the chip with `code`.
pub fn raised_fault(
    compiled: &Compiled,
    executable: &Executable,
    machine: &Machine,
    code: u32,
    pe: u32,
) -> jubi_ir::Fault {
    compiled.envelope.fault(code, pe, |location| match location {
        Location::Register(register) => machine.register(pe, register),
        Location::Shadow(shadow) => machine.shadow(pe, shadow),
        Location::Row(variable, offset) => {
            machine.memory()[(executable.addresses()[variable] + offset + pe) as usize]
        }
        Location::SequencerLow(register) => machine.sequencer(register) as u16,
        Location::SequencerHigh(register) => (machine.sequencer(register) >> 16) as u16,
    })
}
