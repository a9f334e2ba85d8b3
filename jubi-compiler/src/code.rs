//! The compiler's own code: 16-bit operations on any number of registers, in a flat list.
//!
//! It differs from assembly in three ways. Operations name their operands instead of using the
//! accumulator, registers are virtual, and levels of the freeze stack have names instead of depths.

use std::ops::Not;

use cranelift_entity::{EntityRef, SecondaryMap, entity_impl};
use jubi_ir::Span;
use ubi_asm::{Chip, Cost, Instruction, Op, Operand, Value};

/// A virtual register. It may be assigned more than once.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);
entity_impl!(Reg, "w");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Level(u32);
entity_impl!(Level, "level");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target(u32);
entity_impl!(Target, "target");

/// One of the sequencer's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Seq(pub u8);

impl Seq {
    /// The iteration that PE 0 runs in this pass.
    pub const BASE: Seq = Seq(0);
    /// The iterations of this pass and the later ones.
    pub const LEFT: Seq = Seq(1);
    /// The number of this pass.
    pub const PASS: Seq = Seq(2);
    /// These three hold nothing from one operation of the kernel to the next.
    pub const POINTER: Seq = Seq(3);
    pub const TEMP: Seq = Seq(4);
    pub const SPARE: Seq = Seq(5);
    /// From here on they hold uniforms, loop counters and pointers that follow those.
    pub const FIRST_FREE: Seq = Seq(6);
}

pub type Address = Operand<Value>;

pub fn constant(value: u32) -> Address {
    Address::Value(i64::from(value).into())
}

/// The name of the variable that an address is in.
pub fn variable(address: &Address) -> Option<&str> {
    match address {
        Address::Value(start) | Address::Indexed(start, _) => start.name.as_deref(),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Reg(Reg),
    Const(u16),
    Low(Seq),
    High(Seq),
}

impl Word {
    pub const ZERO: Word = Word::Const(0);
    pub const ONES: Word = Word::Const(u16::MAX);

    pub fn reg(self) -> Option<Reg> {
        if let Word::Reg(reg) = self { Some(reg) } else { None }
    }
}

/// A condition on a PE's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Carry,
    NoCarry,
    Zero,
    NonZero,
}

impl Not for Flag {
    type Output = Flag;

    fn not(self) -> Flag {
        self.pick([Flag::NoCarry, Flag::Carry, Flag::NonZero, Flag::Zero])
    }
}

impl Flag {
    /// This condition's member of a family that is listed in the order of the variants.
    pub fn pick<T: Copy>(self, family: [T; 4]) -> T {
        family[self as usize]
    }
}

/// When the sequencer takes a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    Always,
    AnyActive,
    NoneActive,
    Zero(Seq),
    NonZero(Seq),
    Positive(Seq),
    /// Counts the register down, and jumps unless that makes it zero.
    Countdown(Seq),
}

/// Only moves, reads of flags and the opening of a plain level may come between an operation that
/// sets the flags and one that uses them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inst {
    Move {
        to: Reg,
        from: Word,
    },
    /// An operation of the accumulator. A comparison has no result.
    Alu {
        op: Op,
        to: Option<Reg>,
        a: Word,
        b: Word,
    },
    /// `reg = reg op b` where the condition holds, on a level of its own. Elsewhere the flags stay.
    Where {
        flag: Flag,
        op: Op,
        reg: Reg,
        b: Word,
    },
    /// Exchanges the words where `low` is the greater, on a level of its own.
    Order {
        low: Reg,
        high: Reg,
        signed: bool,
    },
    /// A shift by one bit, in place.
    Shift {
        op: Op,
        reg: Reg,
    },
    /// Sets the carry to the word's sign, and the zero flag.
    Test(Word),
    /// 1 where the condition holds, else 0.
    Get {
        to: Reg,
        flag: Flag,
    },
    PeNumber {
        to: Reg,
    },
    Load {
        to: Reg,
        address: Address,
    },
    Store {
        from: Word,
        address: Address,
    },
    StoreLocal {
        from: Word,
        address: Address,
    },
    /// Sets the carry to a mark of the spike bus.
    Mark(Address),
    Reduce {
        op: Op,
        to: Seq,
        from: Word,
    },
    /// An instruction that involves no register or flag of a PE.
    Plain(Instruction<Value>),
    /// The envelope reads `evidence` from the stopped PE to report the fault.
    Fault {
        when: Flag,
        site: u32,
        evidence: Vec<Word>,
    },
    /// Opens a level, and freezes the PEs for which `keep` does not hold.
    Open {
        level: Level,
        keep: Option<Flag>,
    },
    Else(Level),
    Close(Level),
    /// Freezes PEs until a level closes. That level has no `else` after this.
    Leave {
        level: Level,
        when: Option<Flag>,
    },
    /// A jump never passes the opening or the closing of a level alone.
    Jump {
        when: Branch,
        to: Target,
    },
    Label(Target),
}

impl Inst {
    /// The register of its result, if it has just one.
    pub fn written(&self) -> Option<Reg> {
        match *self {
            Inst::Move { to, .. }
            | Inst::Shift { reg: to, .. }
            | Inst::Where { reg: to, .. }
            | Inst::Get { to, .. }
            | Inst::PeNumber { to }
            | Inst::Load { to, .. } => Some(to),
            Inst::Alu { to, .. } => to,
            Inst::StoreLocal { .. } | Inst::Order { .. } => None,
            Inst::Test(_) | Inst::Store { .. } | Inst::Mark(_) | Inst::Reduce { .. } => None,
            Inst::Plain(_) | Inst::Fault { .. } | Inst::Jump { .. } | Inst::Label(_) => None,
            Inst::Open { .. } | Inst::Else(_) | Inst::Close(_) | Inst::Leave { .. } => None,
        }
    }

    pub fn changed(&self) -> impl Iterator<Item = Reg> + use<> {
        let regs = match *self {
            Inst::Order { low, high, .. } => [Some(low), Some(high)],
            _ => [self.written(), None],
        };
        regs.into_iter().flatten()
    }

    pub fn read(&self) -> impl Iterator<Item = Reg> {
        self.words().filter_map(Word::reg)
    }

    /// The words that it reads, and maybe some zeros.
    pub fn words(&self) -> impl Iterator<Item = Word> {
        let (pair, rest): ([Word; 2], &[Word]) = match *self {
            Inst::Move { from, .. }
            | Inst::Test(from)
            | Inst::Store { from, .. }
            | Inst::StoreLocal { from, .. }
            | Inst::Reduce { from, .. } => ([from, Word::ZERO], &[]),
            Inst::Alu { a, b, .. } => ([a, b], &[]),
            Inst::Where { reg, b, .. } => ([Word::Reg(reg), b], &[]),
            Inst::Order { low, high, .. } => ([low, high].map(Word::Reg), &[]),
            Inst::Shift { reg, .. } => ([Word::Reg(reg), Word::ZERO], &[]),
            Inst::Fault { ref evidence, .. } => ([Word::ZERO; 2], evidence),
            Inst::Get { .. } | Inst::PeNumber { .. } | Inst::Load { .. } | Inst::Mark(_) => {
                ([Word::ZERO; 2], &[])
            }
            Inst::Plain(_) | Inst::Jump { .. } | Inst::Label(_) => ([Word::ZERO; 2], &[]),
            Inst::Open { .. } | Inst::Else(_) | Inst::Close(_) | Inst::Leave { .. } => {
                ([Word::ZERO; 2], &[])
            }
        };
        pair.into_iter().chain(rest.iter().copied())
    }

    /// Replaces each register that it reads or writes.
    pub fn rename(&mut self, new: impl Fn(Reg) -> Reg) {
        let (regs, words): (Vec<&mut Reg>, Vec<&mut Word>) = match self {
            Inst::Move { to: reg, from: word } | Inst::Where { reg, b: word, .. } => {
                (vec![reg], vec![word])
            }
            Inst::Alu { to, a, b, .. } => (to.iter_mut().collect(), vec![a, b]),
            Inst::Order { low, high, .. } => (vec![low, high], Vec::new()),
            Inst::Shift { reg: to, .. }
            | Inst::Get { to, .. }
            | Inst::PeNumber { to }
            | Inst::Load { to, .. } => (vec![to], Vec::new()),
            Inst::Test(from)
            | Inst::Store { from, .. }
            | Inst::StoreLocal { from, .. }
            | Inst::Reduce { from, .. } => (Vec::new(), vec![from]),
            Inst::Fault { evidence, .. } => (Vec::new(), evidence.iter_mut().collect()),
            Inst::Mark(_) | Inst::Plain(_) | Inst::Jump { .. } | Inst::Label(_) => return,
            Inst::Open { .. } | Inst::Else(_) | Inst::Close(_) | Inst::Leave { .. } => return,
        };
        regs.into_iter().for_each(|reg| *reg = new(*reg));
        for word in words {
            *word = word.reg().map_or(*word, |reg| Word::Reg(new(reg)));
        }
    }

    pub fn sets_flags(&self) -> bool {
        matches!(
            self,
            Inst::Alu { .. }
                | Inst::Where { .. }
                | Inst::Order { .. }
                | Inst::Shift { .. }
                | Inst::Test(_)
                | Inst::Mark(_)
        )
    }

    pub fn uses_flags(&self) -> bool {
        use Op::{AddC, CmpC, CmpSC, ShlC, ShrC, SubC};
        matches!(
            self,
            Inst::Alu { op: AddC | SubC | CmpC | CmpSC, .. }
                | Inst::Shift { op: ShlC | ShrC, .. }
                | Inst::Where { .. }
                | Inst::Get { .. }
                | Inst::Fault { .. }
                | Inst::Open { keep: Some(_), .. }
                | Inst::Leave { when: Some(_), .. }
        )
    }

    /// A rough count of its cycles, with those of the moves that it is likely to need.
    pub fn cycles(&self, chip: &Chip, pes: u32) -> u32 {
        match self {
            Inst::Load { .. } | Inst::Store { .. } => Cost::Row.cycles(chip, pes),
            Inst::Reduce { op, .. } | Inst::Plain(Instruction { op, .. }) => {
                op.info().cost.cycles(chip, pes)
            }
            Inst::Order { .. } => 6,
            Inst::Where { .. } => 3,
            Inst::Alu { .. } => 2,
            Inst::Label(_) => 0,
            _ => 1,
        }
    }

    /// Whether it does nothing but write a register and the flags.
    pub fn is_pure(&self) -> bool {
        self.written().is_some() || self.sets_flags()
    }
}

/// Whether an operation of the accumulator may take its operands in either order.
pub fn commutes(op: Op) -> bool {
    use Op::{Add, AddC, AddSat, And, Mul, MulH, MulHS, MulR, Or, Xor};
    matches!(op, Add | AddC | AddSat | And | Or | Xor | Mul | MulH | MulHS | MulR)
}

/// An instruction, and the source that it comes from.
#[derive(Clone, Debug)]
pub struct Line {
    pub inst: Inst,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub lines: Vec<Line>,
    pub regs: usize,
    pub levels: usize,
    pub targets: usize,
}

impl Code {
    pub fn reg(&mut self) -> Reg {
        next(&mut self.regs)
    }

    pub fn level(&mut self) -> Level {
        next(&mut self.levels)
    }

    pub fn target(&mut self) -> Target {
        next(&mut self.targets)
    }

    pub fn insts(&self) -> impl DoubleEndedIterator<Item = &Inst> + ExactSizeIterator {
        self.lines.iter().map(|line| &line.inst)
    }

    /// Replaces each instruction by those that `rewrite` pushes for it.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(usize, Inst, &mut Vec<Inst>)) {
        let mut replacement = Vec::new();
        for (at, Line { inst, span }) in std::mem::take(&mut self.lines).into_iter().enumerate() {
            rewrite(at, inst, &mut replacement);
            self.lines.extend(replacement.drain(..).map(|inst| Line { inst, span }));
        }
    }

    /// How many operands name each register.
    pub fn reads(&self) -> SecondaryMap<Reg, u32> {
        let mut reads = SecondaryMap::new();
        self.insts().flat_map(Inst::read).for_each(|reg| reads[reg] += 1);
        reads
    }

    pub fn remove_marked(&mut self, marked: &[bool]) {
        let mut marked = marked.iter();
        self.lines.retain(|_| marked.next() == Some(&false));
    }
}

fn next<T: EntityRef>(count: &mut usize) -> T {
    *count += 1;
    T::new(*count - 1)
}
