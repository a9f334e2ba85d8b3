//! One instruction, as text and as the 64 bits that the sequencer fetches.
//!
//! From the lowest byte up, those bits hold: the opcode; the leading register; the last operand's
//! mode; that operand's register; and four bytes of its constant. Unused fields are zero.

use std::fmt::{self, Display};

use crate::{Chip, Kind, Op, SEQUENCER_REGISTERS, Unit};

/// `V` is how constants are held: as bits once assembled, and as a [`crate::Value`] before.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction<V = u32> {
    pub op: Op,
    pub operands: Vec<Operand<V>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand<V = u32> {
    /// `r3`
    Reg(u8),
    /// `h3`
    Shadow(u8),
    /// `s3`
    Seq(u8),
    /// `s3.lo`
    Low(u8),
    /// `s3.hi`
    High(u8),
    /// `5`, `again` or `weight+100`
    Value(V),
    /// `weight+100[s3]`
    Indexed(V, u8),
}

/// Why a chip cannot run a well-formed instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misfit {
    #[error("this chip has no {}", .0.name())]
    Unit(Unit),
    #[error("this chip has no register `{letter}{number}`")]
    Register { letter: char, number: u8, count: u32 },
}

impl Op {
    pub fn fit(self, chip: &Chip) -> Result<(), Misfit> {
        self.info()
            .unit
            .filter(|&unit| !chip.has(unit))
            .map_or(Ok(()), |unit| Err(Misfit::Unit(unit)))
    }
}

impl<V> Operand<V> {
    pub fn fit(&self, chip: &Chip) -> Result<(), Misfit> {
        let (letter, number, count) = match *self {
            Operand::Value(_) => return Ok(()),
            Operand::Reg(number) => ('r', number, chip.registers),
            Operand::Shadow(number) => ('h', number, chip.shadow_registers),
            Operand::Seq(number)
            | Operand::Low(number)
            | Operand::High(number)
            | Operand::Indexed(_, number) => ('s', number, SEQUENCER_REGISTERS),
        };
        if u32::from(number) < count {
            Ok(())
        } else {
            Err(Misfit::Register { letter, number, count })
        }
    }

    pub fn constant(&self) -> Option<&V> {
        if let Operand::Value(value) | Operand::Indexed(value, _) = self {
            Some(value)
        } else {
            None
        }
    }

    pub fn is(&self, kind: Kind) -> bool {
        match self {
            Operand::Reg(_) => matches!(kind, Kind::Reg | Kind::Word),
            Operand::Shadow(_) => kind == Kind::Shadow,
            Operand::Seq(_) => matches!(kind, Kind::Seq | Kind::Long),
            Operand::Low(_) | Operand::High(_) => kind == Kind::Word,
            Operand::Value(_) => !matches!(kind, Kind::Reg | Kind::Seq | Kind::Shadow),
            Operand::Indexed(..) => kind == Kind::Address,
        }
    }

    /// The same operand with its constant, if it has one, converted.
    pub fn try_map<W, E>(self, convert: impl FnOnce(V) -> Result<W, E>) -> Result<Operand<W>, E> {
        Ok(match self {
            Operand::Reg(number) => Operand::Reg(number),
            Operand::Shadow(number) => Operand::Shadow(number),
            Operand::Seq(number) => Operand::Seq(number),
            Operand::Low(number) => Operand::Low(number),
            Operand::High(number) => Operand::High(number),
            Operand::Value(value) => Operand::Value(convert(value)?),
            Operand::Indexed(value, index) => Operand::Indexed(convert(value)?, index),
        })
    }
}

impl Operand {
    fn encode(self, kind: Kind) -> u64 {
        let (mode, register, value) = match self {
            Operand::Reg(number) | Operand::Seq(number) if kind.leads() => {
                return u64::from(number) << 8;
            }
            Operand::Value(value) => (0, 0, value),
            Operand::Reg(number) => (1, number, 0),
            Operand::Shadow(number) => (2, number, 0),
            Operand::Seq(number) => (3, number, 0),
            Operand::Low(number) => (4, number, 0),
            Operand::High(number) => (5, number, 0),
            Operand::Indexed(value, index) => (6, index, value),
        };
        mode << 16 | u64::from(register) << 24 | u64::from(value) << 32
    }

    fn decode(bits: u64, kind: Kind) -> Option<Operand> {
        let [_, leading, mode, register, ..] = bits.to_le_bytes();
        let value = (bits >> 32) as u32;
        let operand = match (kind, mode) {
            (Kind::Reg, _) => Operand::Reg(leading),
            (Kind::Seq, _) => Operand::Seq(leading),
            (_, 0) => Operand::Value(value),
            (_, 1) => Operand::Reg(register),
            (_, 2) => Operand::Shadow(register),
            (_, 3) => Operand::Seq(register),
            (_, 4) => Operand::Low(register),
            (_, 5) => Operand::High(register),
            (_, 6) => Operand::Indexed(value, register),
            _ => return None,
        };
        operand.is(kind).then_some(operand)
    }
}

impl Kind {
    fn leads(self) -> bool {
        matches!(self, Kind::Reg | Kind::Seq)
    }
}

impl<V> Instruction<V> {
    pub fn new(op: Op, operands: impl Into<Vec<Operand<V>>>) -> Self {
        Instruction { op, operands: operands.into() }
    }
}

impl Instruction {
    /// The constant of its last operand, if that is of this kind.
    pub fn constant(&self, kind: Kind) -> Option<u32> {
        self.op.info().operands.last().filter(|&&last| last == kind)?;
        self.operands.last()?.constant().copied()
    }

    pub fn encode(&self) -> u64 {
        let operands = self.operands.iter().zip(self.op.info().operands);
        operands.fold(self.op as u64, |bits, (operand, &kind)| bits | operand.encode(kind))
    }

    /// The instruction that encodes to exactly these bits, if there is one.
    pub fn decode(bits: u64) -> Option<Instruction> {
        let op = Op::from_code(bits as u8)?;
        let operands = op.info().operands.iter().map(|&kind| Operand::decode(bits, kind));
        let instruction = Instruction { op, operands: operands.collect::<Option<_>>()? };
        (instruction.encode() == bits).then_some(instruction)
    }
}

impl<V: Display> Display for Operand<V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Operand::Reg(number) => write!(f, "r{number}"),
            Operand::Shadow(number) => write!(f, "h{number}"),
            Operand::Seq(number) => write!(f, "s{number}"),
            Operand::Low(number) => write!(f, "s{number}.lo"),
            Operand::High(number) => write!(f, "s{number}.hi"),
            Operand::Value(value) => write!(f, "{value}"),
            Operand::Indexed(value, index) => write!(f, "{value}[s{index}]"),
        }
    }
}

impl<V: Display> Display for Instruction<V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.op.info().name)?;
        let mut operands = [" ", ","].into_iter().cycle().zip(&self.operands);
        operands.try_for_each(|(separator, operand)| write!(f, "{separator}{operand}"))
    }
}
