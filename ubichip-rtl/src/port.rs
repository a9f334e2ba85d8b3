//! The host's port: its addresses, and the words that load a program and report on it.

use ubi_asm::{Chip, Instruction, Listener, SEQUENCER_REGISTERS};
use ubichip_sim::{Executable, FaultKind, Machine};

/// A module of constants, and a list of them by name for the Verilog's header.
macro_rules! numbers {
    ($list:ident: $module:ident { $($name:ident = $number:literal),+ }) => {
        mod $module { $(pub const $name: u32 = $number;)+ }
        pub const $list: &[(&str, u32)] = &[$((stringify!($name), $module::$name)),+];
    };
}

numbers!(SPACES: space {
    SRAM = 0, CODE = 1, LISTENERS = 2, INDEX = 3, CONTROL = 4, PES = 5, SEQUENCER = 6
});
numbers!(CONTROLS: control {
    START = 0, RESUME = 1, LENGTH = 2, FAULT = 4, FAULT_PE = 5, FAULT_CODE = 6,
    FAULT_PLACE = 8, CYCLES = 12
});
numbers!(FAULTS: fault {
    NONE = 0, RAISED = 1, OUTSIDE_SRAM = 2, OUTSIDE_LOCAL_MEMORY = 3, OUTSIDE_MARKS = 4,
    FREEZE_OVERFLOW = 5, FREEZE_UNDERFLOW = 6, CALL_OVERFLOW = 7, CALL_UNDERFLOW = 8
});

const OFFSET_BITS: u32 = 29;

/// A fault, and the lowest PE that has it unless it is the sequencer's.
pub type Stop = (FaultKind, Option<u32>);

/// A word that the host writes, or should read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub address: u32,
    pub word: u16,
}

/// A value of some words, from the lowest up.
fn words(space: u32, offset: u32, count: u32, value: u64) -> impl Iterator<Item = Access> {
    let address = space << OFFSET_BITS | offset;
    (0..count).map(move |at| Access { address: address + at, word: (value >> (16 * at)) as u16 })
}

fn controls(offset: u32, count: u32, value: impl Into<u64>) -> impl Iterator<Item = Access> {
    words(space::CONTROL, offset, count, value.into())
}

/// The SRAM's word at `address`, as the simulator has it.
pub fn sram(machine: &Machine, address: u32) -> Access {
    Access { address, word: machine.memory()[address as usize] }
}

/// The addresses of a program's variables.
pub fn variables(executable: &Executable) -> impl Iterator<Item = u32> {
    executable
        .variables()
        .flat_map(|(variable, start)| start..start + variable.shape.words() as u32)
}

pub fn code(instructions: &[Instruction]) -> impl Iterator<Item = Access> {
    let code =
        (0..).zip(instructions).flat_map(|(at, it)| words(space::CODE, 4 * at, 4, it.encode()));
    code.chain(controls(control::LENGTH, 2, instructions.len() as u32))
}

/// Replaces one table with another. Both are in order of source.
pub fn listeners(chip: &Chip, old: &[Listener], new: &[Listener]) -> Vec<Access> {
    let same_source = |a: &Listener, b: &Listener| a.source == b.source;
    let index = |group: &[Listener], entry| words(space::INDEX, 2 * group[0].source, 2, entry);
    let mut accesses = Vec::from_iter(old.chunk_by(same_source).flat_map(|group| index(group, 0)));
    let (pe_bits, mut at) = (chip.pes.next_power_of_two().ilog2(), 0);
    for group in new.chunk_by(same_source) {
        accesses.extend(index(group, u64::from(at << 1 | 1)));
        for (position, Listener { pe, row, .. }) in group.iter().enumerate() {
            let entry = (row << pe_bits | pe) << 1 | u32::from(position + 1 == group.len());
            accesses.extend(words(space::LISTENERS, 2 * at, 2, entry.into()));
            at += 1;
        }
    }
    accesses
}

pub fn start(pes_in_use: u32) -> impl Iterator<Item = Access> {
    controls(control::START, 1, pes_in_use)
}

pub fn resume_below(pe: u32) -> impl Iterator<Item = Access> {
    controls(control::RESUME, 1, pe)
}

pub fn cycles(count: u64) -> impl Iterator<Item = Access> {
    controls(control::CYCLES, 4, count)
}

/// The kind of fault and its PE, as the control words give them.
pub fn fault_words(stop: Option<Stop>) -> [u16; 2] {
    let kind = stop.map_or(fault::NONE, |(kind, _)| match kind {
        FaultKind::Raised { .. } => fault::RAISED,
        FaultKind::OutsideSram { .. } => fault::OUTSIDE_SRAM,
        FaultKind::OutsideLocalMemory { .. } => fault::OUTSIDE_LOCAL_MEMORY,
        FaultKind::OutsideMarks { .. } => fault::OUTSIDE_MARKS,
        FaultKind::FreezeOverflow => fault::FREEZE_OVERFLOW,
        FaultKind::FreezeUnderflow => fault::FREEZE_UNDERFLOW,
        FaultKind::CallOverflow => fault::CALL_OVERFLOW,
        FaultKind::CallUnderflow => fault::CALL_UNDERFLOW,
        // These are the simulator's own.
        FaultKind::CycleLimit | FaultKind::WrongChip => fault::NONE,
    });
    [kind as u16, stop.and_then(|(_, pe)| pe).map_or(u16::MAX, |pe| pe as u16)]
}

/// The control words after a launch that ended in this way, at the instruction at `position`.
pub fn ending(stop: Option<Stop>, position: usize) -> Vec<Access> {
    let [kind, pe] = fault_words(stop);
    let mut accesses = Vec::from_iter(controls(control::FAULT, 1, kind));
    accesses.extend(controls(control::FAULT_PE, 1, pe));
    if stop.is_some() {
        accesses.extend(controls(control::FAULT_PLACE, 2, position as u32));
    }
    if let Some((FaultKind::Raised { code }, _)) = stop {
        accesses.extend(controls(control::FAULT_CODE, 2, code));
    }
    accesses
}

/// Every register, as the simulator has it.
pub fn registers(machine: &Machine) -> impl Iterator<Item = Access> {
    let chip = machine.chip();
    let sequencer = (0..SEQUENCER_REGISTERS)
        .flat_map(|s| words(space::SEQUENCER, 2 * s, 2, machine.sequencer(s as u8).into()));
    let pes = (0..chip.pes).flat_map(move |pe| {
        let registers = (0..chip.registers).map(move |r| (r, machine.register(pe, r as u8)));
        let shadows = (0..chip.shadow_registers)
            .map(move |h| (Chip::MAX_REGISTERS + h, machine.shadow(pe, h as u8)));
        registers.chain(shadows).flat_map(move |(at, word)| {
            words(space::PES, 2 * Chip::MAX_REGISTERS * pe + at, 1, word.into())
        })
    });
    sequencer.chain(pes)
}

/// Such as `word 12 of the CONTROL space`.
pub fn describe(address: u32) -> String {
    let (name, _) = SPACES[(address >> OFFSET_BITS) as usize];
    format!("word {} of the {name} space", address % (1 << OFFSET_BITS))
}
