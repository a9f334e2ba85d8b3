//! The sequencer's registers, its place in the code, and its call stack.

use std::ops::{Index, IndexMut};

use ubi_asm::{Chip, SEQUENCER_REGISTERS};

use crate::FaultKind;

/// A position past the end of any program.
pub(crate) const HALTED: u32 = u32::MAX;

pub(crate) struct Sequencer {
    /// Any byte indexes one, which spares the bounds checks.
    registers: [u32; 256],
    pub next: usize,
    /// Where the launch goes on from, while a fault instruction holds it.
    pub paused_at: Option<usize>,
    /// Where it goes on from, while a `sync` holds it.
    pub waiting_at: Option<usize>,
    pub resumed: bool,
    returns: Vec<usize>,
    call_depth: usize,
}

impl Sequencer {
    /// A register that no program can name, and so stays zero.
    pub const ZERO: u8 = SEQUENCER_REGISTERS as u8;

    pub fn new(chip: &Chip) -> Sequencer {
        let call_depth = chip.call_depth as usize;
        Sequencer {
            registers: [0; _],
            next: HALTED as usize,
            paused_at: None,
            waiting_at: None,
            resumed: false,
            returns: Vec::new(),
            call_depth,
        }
    }

    pub fn start(&mut self) {
        (self.next, self.paused_at, self.waiting_at, self.resumed) = (0, None, None, false);
        self.returns.clear();
    }

    pub fn push_return(&mut self, position: usize) -> Result<(), FaultKind> {
        if self.returns.len() == self.call_depth {
            return Err(FaultKind::CallOverflow);
        }
        self.returns.push(position);
        Ok(())
    }

    pub fn pop_return(&mut self) -> Result<usize, FaultKind> {
        self.returns.pop().ok_or(FaultKind::CallUnderflow)
    }
}

impl Index<u8> for Sequencer {
    type Output = u32;

    fn index(&self, register: u8) -> &u32 {
        &self.registers[usize::from(register)]
    }
}

impl IndexMut<u8> for Sequencer {
    fn index_mut(&mut self, register: u8) -> &mut u32 {
        &mut self.registers[usize::from(register)]
    }
}
