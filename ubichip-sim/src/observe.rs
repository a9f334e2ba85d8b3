//! Runs a launch one instruction at a time, and says what each did. The interpreter knows nothing
//! of this: it is only asked to stop after the next cycle.

use ubi_asm::{Cost, Op};

use crate::array::{ACTIVE, OFF, OUTERMOST, Row};
use crate::{Executable, Fault, FaultKind, Machine};

/// One instruction that has been carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Executed {
    /// Which instruction, counted from 0.
    pub position: usize,
    pub op: Op,
    pub cycles: u64,
    /// The part of `cycles` that went on the SRAM.
    pub memory_cycles: u64,
    /// How many PEs were in use as it began, and how many of those were active.
    pub in_use: u32,
    pub active: u32,
    /// What its address or constant came to.
    pub operand: u32,
    /// Its fault, and the lowest PE that has it unless it is the sequencer's.
    pub fault: Option<(FaultKind, Option<u32>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeState {
    Active,
    /// It wakes when this level of the freeze stack closes, or at the next `use` if that is 0.
    Frozen(u16),
    /// Not in use, or switched off after a fault.
    Off,
}

/// Is told of each instruction, with the machine as that has left it.
pub type Observer<'a> = &'a mut dyn FnMut(&Machine, &Executed);

impl Executed {
    /// The words of SRAM that it read or wrote, given the machine as it left it.
    pub fn addresses(&self, machine: &Machine) -> impl Iterator<Item = u32> {
        let cost = self.op.info().cost;
        let pes = if cost == Cost::Row { self.in_use } else { 0 };
        let active = (0..pes).filter(|&pe| machine.array.is_active(pe));
        let start = self.operand;
        active.chain((cost == Cost::Cell).then_some(0)).map(move |pe| start.wrapping_add(pe))
    }
}

impl Machine {
    /// Carries out the next instruction of the launch that [`Machine::start`] began, if there is
    /// one. An instruction that faults is reported too.
    pub fn step(&mut self, executable: &Executable) -> Option<(Executed, Result<(), Fault>)> {
        let position = self.position(executable)?;
        let (step, before) = (executable.steps[position], self.counters);
        let (in_use, active) = (self.array.in_use(), self.array.count_active());
        let operand = step.value(&self.sequencer);
        let outcome = self.run_past(executable, before.cycles);
        let cycles = self.counters.cycles - before.cycles;
        let memory_cycles = self.counters.memory_cycles - before.memory_cycles;
        let (op, fault) = (step.op, outcome.as_ref().err().map(|fault| (fault.kind, fault.pe)));
        let executed =
            Executed { position, op, cycles, memory_cycles, in_use, active, operand, fault };
        Some((executed, outcome))
    }

    /// As [`Machine::finish`], telling the observer of each instruction.
    pub fn finish_observed(
        &mut self,
        executable: &Executable,
        observer: Observer,
    ) -> Result<(), Fault> {
        self.observe_past(executable, u64::MAX, observer)
    }

    /// As [`Machine::run_past`], telling the observer of each instruction.
    pub fn observe_past(
        &mut self,
        executable: &Executable,
        pause: u64,
        observer: Observer,
    ) -> Result<(), Fault> {
        while self.counters.cycles <= pause
            && let Some((executed, outcome)) = self.step(executable)
        {
            observer(self, &executed);
            outcome?;
        }
        Ok(())
    }

    /// The instruction that comes next, unless the launch has ended.
    pub fn position(&self, executable: &Executable) -> Option<usize> {
        Some(self.sequencer.next).filter(|&next| next < executable.steps.len())
    }

    pub fn pes_in_use(&self) -> u32 {
        self.array.in_use()
    }

    /// How many levels of the freeze stack are open.
    pub fn freeze_depth(&self) -> u16 {
        self.array.innermost() - OUTERMOST
    }

    pub fn state(&self, pe: u32) -> PeState {
        match self.array.get(pe, Row::LEVEL) {
            _ if pe >= self.array.in_use() => PeState::Off,
            OFF => PeState::Off,
            ACTIVE => PeState::Active,
            level => PeState::Frozen(level - OUTERMOST),
        }
    }

    pub fn local_word(&self, pe: u32, address: u32) -> u16 {
        self.local.word(pe, address)
    }

    pub fn is_marked(&self, pe: u32, row: u32) -> bool {
        self.spikes.is_marked(pe, row)
    }

    pub fn carry(&self, pe: u32) -> bool {
        self.array.get(pe, Row::CARRY).cast_signed() < 0
    }

    pub fn zero(&self, pe: u32) -> bool {
        self.array.get(pe, Row::RESULT) == 0
    }
}
