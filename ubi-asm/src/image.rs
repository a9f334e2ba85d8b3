//! An assembled program, with all that a loader and a debugger need.

use serde::{Deserialize, Serialize};

use crate::{Chip, Instruction, Listener, Variable};

/// The longest name of a variable, label or file. Disassembly repeats names, so without a limit a
/// small binary could print as an enormous text.
pub(crate) const MAX_NAME: usize = 4096;

/// Only the assembler and the `.hw` reader make one, so every image is valid for its chip.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub(crate) chip: Chip,
    pub(crate) contents: Contents,
}

/// Version 1 of the `.hw` format stores these fields in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub pes: u32,
    pub variables: Vec<Variable>,
    pub listeners: Vec<Listener>,
    pub files: Vec<String>,
    pub code: Vec<Slot>,
}

/// One instruction and what is known about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub bits: u64,
    /// The variable whose address the loader adds to the instruction's constant.
    pub relocation: Option<u32>,
    pub file: u32,
    pub line: u32,
}

impl Image {
    /// The chip that it was built for.
    pub fn chip(&self) -> &Chip {
        &self.chip
    }

    /// The PEs in use when a launch starts.
    pub fn pes(&self) -> u32 {
        self.contents.pes
    }

    pub fn variables(&self) -> &[Variable] {
        &self.contents.variables
    }

    pub fn listeners(&self) -> &[Listener] {
        &self.contents.listeners
    }

    /// An address for each variable that packs them in order from the start of the SRAM.
    pub fn packed_addresses(&self) -> Vec<u32> {
        let mut end = 0;
        let place = |variable: &Variable| {
            let start = end;
            end += variable.shape.words() as u32;
            start
        };
        self.variables().iter().map(place).collect()
    }

    /// The code, for variables at these addresses, one for each.
    pub fn link(&self, addresses: &[u32]) -> Vec<Instruction> {
        let link = |slot: &Slot| {
            let base = slot.relocation.map_or(0, |variable| addresses[variable as usize]);
            let bits = slot.bits.wrapping_add(u64::from(base) << 32);
            Instruction::decode(bits).expect("an image's code is valid")
        };
        self.contents.code.iter().map(link).collect()
    }

    /// The source file and line of the instruction at `position`.
    pub fn source(&self, position: usize) -> Option<(&str, u32)> {
        let slot = self.contents.code.get(position)?;
        Some((&self.contents.files[slot.file as usize], slot.line))
    }
}
