//! Runs the Verilog beside the simulator, and finds the first thing in which they differ.
//!
//! After each instruction: its cycles, its writes to the SRAM, and every register and flag. After
//! each launch: the local memories and the marks, and what the host reads through its port.

use std::collections::{BTreeSet, HashSet};

use ubi_asm::{Op, Unit};
use ubichip_sim::{Executable, Executed, FaultKind, Machine};

use crate::device::{Hidden, Step};
use crate::port::{self, Access};
use crate::{Device, Difference, Error, Model, Result, state};

/// The simulator runs ahead until it has left this many words to compare.
const BATCH_WORDS: usize = 1 << 18;

/// What has been found to agree.
#[derive(Clone, Debug, Default)]
pub struct Compared {
    pub launches: u64,
    pub instructions: u64,
    pub cycles: u64,
    pub ops: HashSet<Op>,
}

/// Follows one simulated chip from its power-on. After an error it is of no more use.
pub struct Lockstep {
    device: Device,
    compared: Compared,
    /// The instructions that the Verilog has yet to run, and the state after each.
    ahead: Vec<Expected>,
    states: Vec<u16>,
    launch: Launch,
}

struct Expected {
    executed: Executed,
    /// The simulator's cycle count after it.
    cycle: u64,
    writes: Vec<Access>,
}

#[derive(Default)]
struct Launch {
    /// The latest instruction that agreed.
    latest: Option<Expected>,
    cycles: u64,
    /// What may have changed since the memories were last compared.
    written: BTreeSet<u32>,
    units: Vec<Unit>,
}

impl Lockstep {
    pub fn new(model: &Model) -> Result<Lockstep> {
        let (compared, ahead, states, launch) = Default::default();
        Ok(Lockstep { device: Device::new(model)?, compared, ahead, states, launch })
    }

    pub fn compared(&self) -> &Compared {
        &self.compared
    }

    /// The machine has begun a launch. Any earlier one has ended, or been [stopped](Lockstep::stop).
    pub fn start(&mut self, executable: &Executable, machine: &Machine) -> Result<()> {
        self.launch = Launch::default();
        self.compared.launches += 1;
        self.device.start(executable, machine)
    }

    /// The machine has carried out an instruction. One after a fault shows that the host has
    /// resumed the launch below the faulty PE.
    pub fn follow(
        &mut self,
        executable: &Executable,
        machine: &Machine,
        executed: &Executed,
    ) -> Result<()> {
        if let Some((FaultKind::CycleLimit, _)) = executed.fault {
            return self.catch_up();
        }
        if let Some(latest) = self.launch.latest.take_if(|it| it.executed.fault.is_some())
            && let Some((_, Some(pe))) = latest.executed.fault
        {
            self.device.write(port::resume_below(pe))?;
        }
        let next = machine.position(executable);
        state::append(&mut self.states, machine, next, executed.fault);
        let (cycle, writes) = (machine.counters().cycles, writes_of(executed, machine));
        self.ahead.push(Expected { executed: *executed, cycle, writes });
        match next {
            None => self.stop(machine),
            Some(_) if self.states.len() >= BATCH_WORDS => self.catch_up(),
            Some(_) => Ok(()),
        }
    }

    /// Stops the Verilog where the machine is, and compares all that is left.
    pub fn stop(&mut self, machine: &Machine) -> Result<()> {
        self.catch_up()?;
        self.device.reset()?;
        let Some(latest) = self.launch.latest.take() else { return Ok(()) };
        let detail = match self.hidden_difference(machine)? {
            None => self.host_difference(machine, &latest.executed)?,
            found => found,
        };
        let outcome = detail.map_or(Ok(()), |detail| Err(self.differs(&latest, detail)));
        self.launch.latest = Some(latest);
        outcome
    }

    fn catch_up(&mut self) -> Result<()> {
        let ahead = std::mem::take(&mut self.ahead);
        self.device.request_steps(ahead.iter().map(|it| it.executed.cycles as u32))?;
        let length = state::length(&self.device.chip);
        for (expected, state) in ahead.into_iter().zip(self.states.chunks(length)) {
            let step = self.device.next_step()?;
            if let Some(detail) = self.step_difference(step, &expected, state) {
                return Err(self.differs(&expected, detail));
            }
            self.compared.note(&expected.executed);
            self.launch.note(expected);
        }
        self.states.clear();
        Ok(())
    }

    fn step_difference(
        &self,
        mut step: Step,
        expected: &Expected,
        state: &[u16],
    ) -> Option<String> {
        let cycles = expected.executed.cycles;
        match step.cycles {
            Some(taken) if u64::from(taken) == cycles => {}
            Some(taken) => return Some(format!("its cycles are {taken}, not {cycles}")),
            None => return Some(format!("its cycles are more than {cycles}")),
        }
        if step.state != state {
            let at = (0..state.len()).find(|&at| step.state[at] != state[at])?;
            return Some(is_not(&state::name(&self.device.chip, at), step.state[at], state[at]));
        }
        step.writes.sort_unstable();
        let (found, wanted) = (&step.writes, &expected.writes);
        let at = (0..found.len().max(wanted.len())).find(|&at| found.get(at) != wanted.get(at))?;
        let [found, wanted] = [found, wanted].map(|writes| match writes.get(at) {
            Some(Access { address, word }) => format!("{word:#06x} at address {address}"),
            None => "nothing more".to_owned(),
        });
        Some(format!("it stores {found}, not {wanted}"))
    }

    fn hidden_difference(&mut self, machine: &Machine) -> Result<Option<String>> {
        let chip = machine.chip();
        for unit in std::mem::take(&mut self.launch.units) {
            let (memory, rows, name) = match unit {
                Unit::LocalMemory => (Hidden::LocalMemory, chip.local_words, "local word"),
                Unit::SpikeBus => (Hidden::Marks, chip.mark_rows(), "mark"),
                Unit::Multiplier | Unit::BarrelShifter | Unit::SaturatingAdd => continue,
            };
            let places = (0..rows).flat_map(|row| (0..chip.pes).map(move |pe| (row, pe)));
            for ((row, pe), found) in places.zip(self.device.peek(memory, rows)?) {
                let wanted = match memory {
                    Hidden::LocalMemory => machine.local_word(pe, row),
                    Hidden::Marks => machine.is_marked(pe, row).into(),
                };
                if found != wanted {
                    return Ok(Some(is_not(&format!("{name} {row} of PE {pe}"), found, wanted)));
                }
            }
        }
        Ok(None)
    }

    /// Reads what a host would: the results, the ending, and after a fault the registers.
    fn host_difference(&mut self, machine: &Machine, last: &Executed) -> Result<Option<String>> {
        let written = std::mem::take(&mut self.launch.written);
        let mut expected = port::ending(last.fault, last.position);
        expected.extend(port::cycles(self.launch.cycles));
        expected.extend(written.into_iter().map(|address| port::sram(machine, address)));
        if last.fault.is_some() {
            expected.extend(port::registers(machine));
        }
        Ok(self.device.first_misread(&expected)?.map(|(wanted, found)| {
            let name = format!("at the host's port, {}", port::describe(wanted.address));
            is_not(&name, found, wanted.word)
        }))
    }

    fn differs(&self, after: &Expected, detail: String) -> Error {
        let (cycle, position) = (after.cycle, after.executed.position);
        let instruction = self.device.code[position].to_string();
        Error::Differs(Box::new(Difference { cycle, position, instruction, detail }))
    }
}

impl Compared {
    fn note(&mut self, executed: &Executed) {
        self.instructions += 1;
        self.cycles += executed.cycles;
        self.ops.insert(executed.op);
    }

    pub fn add(&mut self, other: &Compared) {
        self.launches += other.launches;
        self.instructions += other.instructions;
        self.cycles += other.cycles;
        self.ops.extend(&other.ops);
    }
}

impl Launch {
    fn note(&mut self, agreed: Expected) {
        self.cycles += agreed.executed.cycles;
        self.written.extend(agreed.writes.iter().map(|write| write.address));
        let unit = agreed.executed.op.info().unit.filter(|unit| !self.units.contains(unit));
        self.units.extend(unit);
        self.latest = Some(agreed);
    }
}

/// In order of address.
fn writes_of(executed: &Executed, machine: &Machine) -> Vec<Access> {
    if !matches!(executed.op, Op::Store | Op::SStore | Op::SStoreH) {
        return Vec::new();
    }
    let inside = executed.addresses(machine).filter(|&it| it < machine.chip().sram_words());
    inside.map(|address| port::sram(machine, address)).collect()
}

fn is_not(name: &str, found: u16, wanted: u16) -> String {
    format!("{name} is {found:#06x}, not {wanted:#06x}")
}
