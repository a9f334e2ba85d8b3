//! The state that is compared after each instruction, as words in the order of `ubichip_probe.v`.

use ubi_asm::{Chip, SEQUENCER_REGISTERS};
use ubichip_sim::{Machine, PeState};

use crate::port::{Stop, fault_words};

const COMMON: [&str; 6] = [
    "the next instruction's place",
    "the high word of the next instruction's place",
    "the kind of fault",
    "the PE at fault",
    "the number of PEs in use",
    "the depth of the freeze stack",
];
const FLAGS: [&str; 3] = ["the freeze state", "C", "Z"];
const FIRST_PE: usize = COMMON.len() + 2 * SEQUENCER_REGISTERS as usize;

fn pe_words(chip: &Chip) -> usize {
    FLAGS.len() + (chip.registers + chip.shadow_registers) as usize
}

pub fn length(chip: &Chip) -> usize {
    FIRST_PE + chip.pes as usize * pe_words(chip)
}

/// Appends the simulator's state, in which the instruction at `next` comes next.
pub fn append(words: &mut Vec<u16>, machine: &Machine, next: Option<usize>, stop: Option<Stop>) {
    let (chip, halves) = (machine.chip(), |long: u32| [long as u16, (long >> 16) as u16]);
    words.extend(halves(next.map_or(u32::MAX, |next| next as u32)));
    words.extend(fault_words(stop));
    words.extend([machine.pes_in_use() as u16, machine.freeze_depth()]);
    words.extend((0..SEQUENCER_REGISTERS as u8).flat_map(|s| halves(machine.sequencer(s))));
    for pe in 0..chip.pes {
        let freeze = match machine.state(pe) {
            PeState::Active => 0,
            PeState::Frozen(level) => 1 + level,
            PeState::Off => u16::MAX,
        };
        words.extend([freeze, machine.carry(pe).into(), machine.zero(pe).into()]);
        words.extend((0..chip.registers as u8).map(|r| machine.register(pe, r)));
        words.extend((0..chip.shadow_registers as u8).map(|h| machine.shadow(pe, h)));
    }
}

/// What the word at this place is.
pub fn name(chip: &Chip, at: usize) -> String {
    let Some(in_pes) = at.checked_sub(FIRST_PE) else {
        return match at.checked_sub(COMMON.len()) {
            Some(half) => format!("s{}.{}", half / 2, ["lo", "hi"][half % 2]),
            None => COMMON[at].to_owned(),
        };
    };
    let (pe, at) = (in_pes / pe_words(chip), in_pes % pe_words(chip));
    match at.checked_sub(FLAGS.len()) {
        None => format!("{} of PE {pe}", FLAGS[at]),
        Some(r) if r < chip.registers as usize => format!("r{r} of PE {pe}"),
        Some(r) => format!("h{} of PE {pe}", r - chip.registers as usize),
    }
}
