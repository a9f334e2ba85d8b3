//! What the vectoriser asks of a machine: registers of one size, and control flow.
//!
//! An emitter drops operations whose results go unused, shares repeated ones and hoists invariant
//! ones out of loops, so the vectoriser may be lavish with all three.

use cranelift_entity::entity_impl;
use jubi_ir::{Binary, Compare, Const, Range, Scalar, Unary};

use super::Width;

/// A value: a scalar with one of the IR's types, or one untyped vector register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reg(u32);
entity_impl!(Reg);

/// Holds a [`Reg`] across branches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable);

/// A place to jump to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target(u32);
entity_impl!(Target);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    /// Every jump to it is emitted before it is entered.
    Forward,
    /// The same, and seldom reached.
    Cold,
    LoopHead,
}

/// A `long` scalar and a displacement in bytes.
#[derive(Clone, Copy)]
pub struct Address(pub Reg, pub i32);

/// How an operation divides a register. Integers are in order of width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lane {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaneUnary {
    /// On integers, like the next two.
    Neg,
    Not,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    /// Between lanes of one width, like the next. 64 bits need mask registers.
    IntToFloat,
    FloatToInt(Overflow),
}

/// What a conversion to `int` does with NaN and with values that do not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    AsJava,
    Anything,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaneBinary {
    Add,
    Sub,
    /// On 8 or 16 bits.
    AddSaturating {
        signed: bool,
    },
    SubSaturating {
        signed: bool,
    },
    /// Not on bytes.
    Mul,
    /// On floats.
    Div,
    And,
    /// `a & !b`.
    AndNot,
    Or,
    Xor,
    /// Signed, or as Java has it on floats.
    Min,
    Max,
    /// Not on 64 bits.
    MinUnsigned,
    MaxUnsigned,
    /// `(a * b + (1 << 14)) >> 15` on 16-bit lanes, wrapping.
    MulQ15,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}

/// A conversion to lanes of twice the width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Widen {
    Signed,
    Unsigned,
    /// A mask stays a mask. Otherwise the new bits may be anything.
    Repeat,
    /// From `int` or `float` lanes.
    ToDouble,
}

/// A conversion to lanes of half the width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Narrow {
    /// Clamps signed numbers to the new lane's signed range. From 64 bits they fit already.
    Signed,
    /// The same, to its unsigned range.
    Unsigned,
    /// Keeps the low half.
    Wrap,
    DoubleToInt(Overflow),
    DoubleToFloat,
}

/// A load of one register's worth of scattered elements.
pub struct Gather<'a> {
    pub element: Lane,
    pub base: Reg,
    /// Unsigned element numbers, all within the memory at `base`.
    pub offsets: &'a [Reg],
    pub offset_lane: Lane,
    /// Which lanes of `offsets` to use, counting on from one register to the next.
    pub lanes: std::ops::Range<usize>,
    pub memory: Memory,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// Nothing writes it, and the load is safe wherever its address is known.
    Constant,
    Mutable,
}

pub trait Emitter: Control + Scalars + Vectors {}

impl<T: Control + Scalars + Vectors> Emitter for T {}

pub trait Control {
    fn width(&self) -> Width;

    /// One of the function's `long` parameters.
    fn parameter(&self, position: usize) -> Reg;
    /// The address of new memory on the stack.
    fn scratch(&self, bytes: usize) -> Reg;
    /// Computes a vector here, rather than wherever it is used.
    fn settle(&self, vector: Reg);
    fn variable(&self, initial: Reg) -> Variable;
    /// A variable that only ever holds masks, and at first one with no lane set.
    fn mask_variable(&self, lane: Lane) -> Variable;
    fn get(&self, variable: Variable) -> Reg;
    fn set(&self, variable: Variable, value: Reg);

    fn target(&self, kind: TargetKind) -> Target;
    /// Goes on at `target`. The code before has ended in a jump, a branch or a return.
    fn enter(&self, target: Target);
    fn jump(&self, target: Target);
    fn branch(&self, test: Reg, then: Target, otherwise: Target);
    fn return_with(&self, int: Reg);
}

pub trait Scalars {
    fn constant(&self, constant: Const) -> Reg;
    fn unary(&self, op: Unary, a: Reg) -> Reg;
    /// An integer divisor is not zero.
    fn binary(&self, op: Binary, a: Reg, b: Reg) -> Reg;
    fn compare(&self, op: Compare, a: Reg, b: Reg) -> Reg;
    fn select(&self, test: Reg, a: Reg, b: Reg) -> Reg;
    /// On scalars, or on vectors with a lane.
    fn fma(&self, lane: Option<Lane>, factors: [Reg; 2], addend: Reg) -> Reg;
    /// `a < b` on unsigned integers.
    fn below(&self, a: Reg, b: Reg) -> Reg;
    fn trailing_zeros(&self, int: Reg) -> Reg;
    /// `base + index * bytes`, for an unsigned `int` index.
    fn element_address(&self, base: Reg, index: Reg, bytes: usize) -> Reg;
    fn load(&self, scalar: Scalar, address: Address, memory: Memory) -> Reg;
    fn store(&self, scalar: Scalar, address: Address, value: Reg);
    /// Combines an integer into memory.
    fn update(&self, scalar: Scalar, address: Address, op: Binary, value: Reg) {
        update_by_parts(self, scalar, address, op, value);
    }
    /// Loads an `int` that other threads write.
    fn load_shared(&self, address: Reg) -> Reg;
}

/// A mask is a vector whose lanes are all ones or all zeros.
pub trait Vectors {
    /// The vector whose lane `k` has the low bits of `bits(k)`.
    fn vector(&self, lane: Lane, bits: &dyn Fn(usize) -> i64) -> Reg;
    /// Keeps the low bits of an integer that is wider than the lane.
    fn splat(&self, lane: Lane, scalar: Reg) -> Reg;
    /// On lanes of 32 bits or more.
    fn extract(&self, lane: Lane, vector: Reg, position: usize) -> Reg;
    /// Fills the first `count` lanes, which is a power of two.
    fn lane_by_lane(&self, lane: Lane, count: usize, scalar: &dyn Fn(usize) -> Reg) -> Reg;
    fn lane_unary(&self, op: LaneUnary, lane: Lane, a: Reg) -> Reg;
    fn lane_binary(&self, op: LaneBinary, lane: Lane, a: Reg, b: Reg) -> Reg;
    /// Shifts lanes wider than a byte by one `int` count, which is less than their width.
    fn lane_shift(&self, op: Binary, lane: Lane, a: Reg, count: Reg) -> Reg;
    /// On integers, only `Eq`, `Lt` and `Gt`.
    fn lane_compare(&self, op: Compare, lane: Lane, a: Reg, b: Reg) -> Reg;
    /// `a >= b`, not on 64 bits.
    fn lane_at_least_unsigned(&self, lane: Lane, a: Reg, b: Reg) -> Reg;
    fn splat_mask(&self, lane: Lane, boolean: Reg) -> Reg;
    fn blend(&self, lane: Lane, mask: Reg, a: Reg, b: Reg) -> Reg;
    fn widen(&self, how: Widen, from: Lane, half: Half, a: Reg) -> Reg;
    /// Without `high`, the result's upper half may be anything.
    fn narrow(&self, how: Narrow, from: Lane, low: Reg, high: Option<Reg>) -> Reg;
    /// The product of 16-bit or 32-bit lanes, widened as signed or unsigned numbers.
    fn widening_mul(&self, how: Widen, from: Lane, half: Half, a: Reg, b: Reg) -> Reg;
    /// An `int` with a bit for each of a mask's first 32 lanes. Lanes of 16 bits need mask registers.
    fn mask_bits(&self, lane: Lane, mask: Reg) -> Reg;
    /// Fills the low bytes of a register. `bytes` is a power of two, and at least 2.
    fn load_vector(&self, lane: Lane, address: Address, bytes: usize, memory: Memory) -> Reg;
    fn store_vector(&self, address: Address, bytes: usize, vector: Reg);
    fn gather(&self, gather: Gather<'_>) -> Reg;
    /// `None` at 128 bits.
    fn wide(&self) -> Option<&dyn WideVectors>;
}

/// The most registers that [`WideVectors::pick`] chooses from.
pub const WINDOW: usize = 4;

pub trait WideVectors {
    /// Shifts each lane by its own count, which is less than its width. Lanes of 16 bits need mask
    /// registers.
    fn shift_each(&self, op: Binary, lane: Lane, a: Reg, counts: Reg) -> Reg;
    /// The `int` lane whose number is a scalar.
    fn int_at(&self, vector: Reg, position: Reg) -> Reg;
    /// For each lane, the element of a table that the low bits of its place select. The table is
    /// 1, 2 or 4 registers of at least 8 lanes of at least 32 bits.
    fn pick(&self, lane: Lane, table: &[Reg], places: Reg) -> Reg;
    /// Like [`Vectors::store_vector`], but touches only some lanes' memory. It needs mask registers.
    fn store_lanes(&self, lane: Lane, address: Address, bytes: usize, mask: Reg, vector: Reg);
    /// Any address will do.
    fn prefetch(&self, address: Address);
}

pub fn update_by_parts(
    emitter: &(impl Scalars + ?Sized),
    scalar: Scalar,
    address: Address,
    op: Binary,
    value: Reg,
) {
    let old = emitter.load(scalar, address, Memory::Mutable);
    emitter.store(scalar, address, emitter.binary(op, old, value));
}

impl dyn Emitter + '_ {
    pub fn register_bytes(&self) -> usize {
        self.width().bytes()
    }

    pub fn int(&self, value: i32) -> Reg {
        self.constant(Const::I32(value))
    }

    /// Jumps to `target` if the test holds, and otherwise goes on.
    pub fn jump_if(&self, test: Reg, target: Target) {
        let next = self.target(TargetKind::Forward);
        self.branch(test, target, next);
        self.enter(next);
    }

    pub fn jump_unless(&self, test: Reg, target: Target) {
        let next = self.target(TargetKind::Forward);
        self.branch(test, next, target);
        self.enter(next);
    }

    /// Emits code that runs only if the test holds.
    pub fn when(&self, test: Reg, kind: TargetKind, then: impl FnOnce()) {
        let (start, end) = (self.target(kind), self.target(TargetKind::Forward));
        self.branch(test, start, end);
        self.enter(start);
        then();
        self.jump(end);
        self.enter(end);
    }
}

impl LaneBinary {
    /// `None` for the remainder and the shifts.
    pub fn of(op: Binary) -> Option<LaneBinary> {
        Some(match op {
            Binary::Add => LaneBinary::Add,
            Binary::Sub => LaneBinary::Sub,
            Binary::Mul => LaneBinary::Mul,
            Binary::Div => LaneBinary::Div,
            Binary::And => LaneBinary::And,
            Binary::Or => LaneBinary::Or,
            Binary::Xor => LaneBinary::Xor,
            Binary::Min => LaneBinary::Min,
            Binary::Max => LaneBinary::Max,
            Binary::Rem | Binary::Shl | Binary::Shr | Binary::Ushr => return None,
        })
    }
}

impl Lane {
    pub const INTEGERS: [Lane; 4] = [Lane::I8, Lane::I16, Lane::I32, Lane::I64];

    pub fn of(scalar: Scalar) -> Lane {
        match scalar {
            Scalar::Boolean | Scalar::Byte => Lane::I8,
            Scalar::Short | Scalar::Char => Lane::I16,
            Scalar::Int => Lane::I32,
            Scalar::Long => Lane::I64,
            Scalar::Float => Lane::F32,
            Scalar::Double => Lane::F64,
        }
    }

    /// The narrowest integer lane with this many bits, or else the widest.
    pub fn with_bits(bits: u32) -> Lane {
        Lane::INTEGERS.into_iter().find(|lane| lane.bits() >= bits).unwrap_or(Lane::I64)
    }

    /// The narrowest lane that holds a range, as signed or as unsigned numbers.
    pub fn holding(range: Range) -> Lane {
        Lane::with_bits(range.bits())
    }

    pub fn scalar(self) -> Scalar {
        match self {
            Lane::I8 => Scalar::Byte,
            Lane::I16 => Scalar::Short,
            Lane::I32 => Scalar::Int,
            Lane::I64 => Scalar::Long,
            Lane::F32 => Scalar::Float,
            Lane::F64 => Scalar::Double,
        }
    }

    pub fn bytes(self) -> usize {
        self.scalar().bytes()
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    /// The nearest number of the lane's type.
    pub fn number(self, value: f64) -> Const {
        Unary::Convert(self.scalar()).eval(Const::double(value))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Lane::F32 | Lane::F64)
    }

    /// The integer lane of the same width.
    pub fn integer(self) -> Lane {
        Lane::with_bits(self.bits())
    }

    pub fn wider(self) -> Lane {
        Lane::with_bits(self.bits() * 2)
    }

    pub fn narrower(self) -> Lane {
        Lane::with_bits(self.bits() / 2)
    }
}
