//! An image, linked and decoded once so that it can be launched many times.

use ubi_asm::{Chip, Cost, Image, Instruction, Kind, Op, Operand, Variable};

use crate::array::Row;
use crate::fuse::fuse;
use crate::sequencer::Sequencer;

#[derive(Clone, Debug)]
pub struct Executable {
    image: Image,
    addresses: Vec<u32>,
    pub(crate) steps: Vec<Step>,
    /// Quicker steps for the same positions.
    pub(crate) fused: Vec<Step>,
}

/// An instruction whose last operand needs no branch to read, whatever its form. That operand is
/// `row | ((sequencer[index] >> shift) + constant)`, and the parts that it lacks read as zero.
#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
pub(crate) struct Step {
    pub op: Op,
    /// The leading register, if that is the sequencer's.
    pub register: u8,
    /// What an operation reads and writes: the leading register if it is a PE's, else `r0`.
    pub source: Row,
    pub target: Row,
    pub row: Row,
    pub index: u8,
    pub shift: u8,
    pub constant: u32,
    /// The cycles that do not depend on the machine's state, apart from those of the SRAM.
    pub cycles: u8,
    /// How many instructions it stands for.
    pub length: u8,
    pub flags: Flags,
}

/// Which of the flags that an instruction sets may have an effect.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Flags {
    Neither,
    Carry,
    Both,
}

impl Executable {
    /// Places the variables in order from the start of the SRAM.
    pub fn new(image: Image) -> Executable {
        let addresses = image.packed_addresses();
        Executable::placed(image, addresses)
    }

    /// Places each variable at the address given for it.
    pub fn placed(image: Image, addresses: Vec<u32>) -> Executable {
        assert_eq!(addresses.len(), image.variables().len(), "each variable needs one address");
        let code = image.link(&addresses);
        let steps: Vec<Step> =
            code.iter().map(|instruction| Step::new(instruction, image.chip())).collect();
        Executable { image, addresses, fused: fuse(&steps), steps }
    }

    pub fn image(&self) -> &Image {
        &self.image
    }

    pub fn addresses(&self) -> &[u32] {
        &self.addresses
    }

    /// Each variable, with its address.
    pub fn variables(&self) -> impl Iterator<Item = (&Variable, u32)> {
        self.image.variables().iter().zip(self.addresses.iter().copied())
    }

    /// The instructions, with those addresses in them.
    pub fn code(&self) -> Vec<Instruction> {
        self.image.link(&self.addresses)
    }
}

impl Step {
    /// The part of the last operand that is the same for all PEs.
    #[inline(always)]
    pub fn value(&self, sequencer: &Sequencer) -> u32 {
        (sequencer[self.index] >> self.shift).wrapping_add(self.constant)
    }

    /// The row that it copies to its target, if that is all that it does.
    pub fn moved_row(&self) -> Option<Row> {
        let is_move =
            matches!(self.op, Op::Mova | Op::Movr | Op::Mov | Op::Save | Op::Restore | Op::Index);
        Some(self.row).filter(|&row| is_move && row != Row::ZERO)
    }

    fn new(instruction: &Instruction, chip: &Chip) -> Step {
        let info = instruction.op.info();
        let mut step = Step {
            op: instruction.op,
            register: 0,
            source: Row::R0,
            target: Row::R0,
            row: Row::ZERO,
            index: Sequencer::ZERO,
            shift: 0,
            constant: 0,
            cycles: match info.cost {
                Cost::Row | Cost::Cell => 0,
                Cost::Fixed(_) | Cost::Tree | Cost::Each(_) => info.cost.cycles(chip, 0) as u8,
            },
            length: 1,
            flags: Flags::Both,
        };
        for (&operand, kind) in instruction.operands.iter().zip(info.operands) {
            match operand {
                Operand::Reg(number) if *kind == Kind::Reg => {
                    [step.source, step.target] = [Row::register(number); 2]
                }
                Operand::Seq(number) if *kind == Kind::Seq => step.register = number,
                Operand::Reg(number) => step.row = Row::register(number),
                Operand::Shadow(number) => step.row = Row::shadow(number),
                Operand::Seq(number) | Operand::Low(number) => step.index = number,
                Operand::High(number) => (step.index, step.shift) = (number, 16),
                Operand::Value(constant) => step.constant = constant,
                Operand::Indexed(constant, index) => {
                    (step.constant, step.index) = (constant, index)
                }
            }
        }
        // With these, every move is from the last operand to the target.
        match step.op {
            Op::Movr => step.row = Row::R0,
            Op::Index => step.row = Row::NUMBER,
            Op::Save => (step.row, step.target) = (step.target, step.row),
            _ => {}
        }
        step
    }
}
