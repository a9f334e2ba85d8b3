//! The simulated chip, which runs a long launch on a thread of its own while the host goes on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use jubi_compiler::{Compiled, Location};
use jubi_ir::error;
use ubi_asm::Chip;
use ubichip_sim::{Counters, Executable, FaultKind, Machine};

use super::watch::{Watched, Watcher};
use crate::accelerator::LaunchError;

/// A launch with fewer instructions than this ends before a thread would have paid for itself.
const LONG_LAUNCH: u64 = 1 << 18;

type Outcome = Result<(), LaunchError>;

#[derive(Clone)]
pub struct Job {
    pub compiled: Arc<Compiled>,
    pub executable: Arc<Executable>,
    /// Whether the latest launch of this code was a short one.
    pub is_short: Arc<AtomicBool>,
}

pub struct Device {
    /// Absent while `running` has it.
    machine: Option<Box<Machine>>,
    running: Option<JoinHandle<(Box<Machine>, Outcome)>>,
    /// How the latest launch ended, until that is asked for.
    outcome: Outcome,
    counters_at_start: Counters,
}

impl Device {
    pub fn new(chip: &Chip, max_cycles: Option<u64>) -> Device {
        let mut machine = Box::new(Machine::new(chip));
        machine.set_cycle_limit(max_cycles.unwrap_or(u64::MAX));
        let counters_at_start = machine.counters();
        Device { machine: Some(machine), running: None, outcome: Ok(()), counters_at_start }
    }

    pub fn machine(&mut self) -> &mut Machine {
        self.machine.as_mut().expect("no launch is in flight")
    }

    /// Without those of a launch that is still running.
    pub fn counters(&self) -> Counters {
        self.machine.as_ref().map_or(self.counters_at_start, |machine| machine.counters())
    }

    pub fn start(&mut self, job: Job) {
        if job.is_short.load(Ordering::Relaxed) {
            self.outcome = job.run(self.machine(), None);
            return;
        }
        self.counters_at_start = self.counters();
        let mut machine = self.machine.take().expect("no launch is in flight");
        self.running = Some(thread::spawn(move || {
            let outcome = job.run(&mut machine, None);
            (machine, outcome)
        }));
    }

    pub fn wait(&mut self) -> Outcome {
        if let Some(running) = self.running.take() {
            let (machine, outcome) = running.join().expect("the simulator does not panic");
            (self.machine, self.outcome) = (Some(machine), outcome);
        }
        std::mem::replace(&mut self.outcome, Ok(()))
    }
}

impl Job {
    pub fn run(
        &self,
        machine: &mut Machine,
        mut watch: Option<(&mut dyn Watcher, Watched)>,
    ) -> Outcome {
        let before = machine.counters().instructions;
        machine.start(&self.executable).map_err(|stop| self.stopped(&stop))?;
        watch.iter_mut().for_each(|(watcher, run)| watcher.started(run, machine));
        let mut finish = |machine: &mut Machine| match &mut watch {
            Some((watcher, run)) => machine
                .finish_observed(&self.executable, &mut |machine, executed| {
                    watcher.executed(run, machine, executed)
                }),
            None => machine.finish(&self.executable),
        };
        let mut outcome = finish(machine);
        let is_short = machine.counters().instructions - before < LONG_LAUNCH;
        self.is_short.store(is_short, Ordering::Relaxed);

        // A lower PE may yet fault, and it is the lowest iteration's fault that counts.
        let mut lowest = None;
        while let Err(stop) = outcome {
            let (FaultKind::Raised { code }, Some(pe)) = (stop.kind, stop.pe) else {
                return Err(self.stopped(&stop));
            };
            let read = |location| self.read(machine, pe, location);
            lowest = Some(self.compiled.envelope.fault(code, pe, read));
            machine.restart_below(pe);
            outcome = finish(machine);
        }
        lowest.map_or(Ok(()), |fault| Err(fault.into()))
    }

    fn read(&self, machine: &Machine, pe: u32, location: Location) -> u16 {
        match location {
            Location::Register(register) => machine.register(pe, register),
            Location::Shadow(shadow) => machine.shadow(pe, shadow),
            Location::Row(variable, offset) => {
                machine.memory()[(self.executable.addresses()[variable] + offset + pe) as usize]
            }
            Location::SequencerLow(register) => machine.sequencer(register) as u16,
            Location::SequencerHigh(register) => (machine.sequencer(register) >> 16) as u16,
        }
    }

    fn stopped(&self, stop: &ubichip_sim::Fault) -> LaunchError {
        let span = self.compiled.spans().nth(stop.position).unwrap_or_default();
        let message = format!("the chip stopped at cycle {}: {}", stop.cycle, stop.kind);
        let remedy = match stop.kind {
            FaultKind::CycleLimit => "raise `--max-cycles`, or look for a loop that never ends",
            _ => "this is a bug in jubic; `--mode software` does not use the chip",
        };
        LaunchError::Refused(vec![error("J0520", message, span, remedy)])
    }
}
