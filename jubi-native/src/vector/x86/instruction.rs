//! Machine instructions whose registers are not yet chosen. Sizes are in bytes.

use cranelift_entity::entity_impl;
use iced_x86::{Code, Mnemonic, Register};

/// A node of the graph, and the value that it computes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);
entity_impl!(Id);

/// Where a value is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    /// An `int` or a boolean leaves the upper half zero.
    General,
    Vector,
    Mask,
    /// In a slot of its own, where it is the [`Base`] of the places of its parts.
    Stack,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Base {
    Value(Id),
    Scratch,
    Parameters,
    Constants,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Base,
    /// With its scale.
    pub index: Option<(Id, u8)>,
    pub offset: i32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arg {
    /// The result. No step after the one that writes it may read an input.
    Out(u8),
    /// The result, which starts as a copy of a value.
    InOut(Id, u8),
    In(Id, u8),
    /// A register of the first size, or memory of the second.
    Any(Id, u8, u8),
    At(Place, u8),
    Imm(i64),
    /// A register that the node destroys, and in which none of its values is.
    Fixed(Register),
    /// A mask, outside which lanes are left as they are.
    Merging(Id),
    Zeroing(Id),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Step {
    pub mnemonic: Mnemonic,
    pub args: Vec<Arg>,
}

/// An instruction that sets the flags, and what to look for in them. Flags never outlive a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Test {
    pub mnemonic: Mnemonic,
    pub args: [Arg; 2],
    pub condition: Condition,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    NotLess,
    Greater,
    NotGreater,
    Below,
    NotBelow,
}

pub fn step(mnemonic: Mnemonic, args: &[Arg]) -> Step {
    Step { mnemonic, args: args.to_vec() }
}

impl Class {
    /// The instruction that copies a whole register, and its size.
    pub fn mover(self, vector_bytes: u8) -> (Mnemonic, u8) {
        match self {
            Class::General => (Mnemonic::Mov, 8),
            Class::Vector | Class::Stack => (Mnemonic::Vmovups, vector_bytes),
            Class::Mask => (Mnemonic::Kmovq, 8),
        }
    }
}

impl Place {
    pub fn new(base: Base, offset: i32) -> Place {
        Place { base, index: None, offset }
    }
}

impl Arg {
    pub fn any(id: Id, size: u8) -> Arg {
        Arg::Any(id, size, size)
    }

    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        let (first, second) = match self {
            Arg::InOut(id, _)
            | Arg::In(id, _)
            | Arg::Any(id, ..)
            | Arg::Merging(id)
            | Arg::Zeroing(id) => (Some(id), None),
            Arg::At(Place { base, index, .. }, _) => (
                if let Base::Value(id) = base { Some(id) } else { None },
                index.as_mut().map(|(id, _)| id),
            ),
            Arg::Out(_) | Arg::Imm(_) | Arg::Fixed(_) => (None, None),
        };
        first.into_iter().chain(second)
    }

    pub fn inputs(mut self) -> impl Iterator<Item = Id> {
        let mut inputs = self.inputs_mut();
        [inputs.next().copied(), inputs.next().copied()].into_iter().flatten()
    }
}

impl Test {
    pub fn negated(self) -> Test {
        Test { condition: self.condition.negated(), ..self }
    }

    pub fn step(self) -> Step {
        step(self.mnemonic, &self.args)
    }
}

impl Condition {
    pub fn negated(self) -> Condition {
        use Condition::*;
        [NotEqual, Equal, NotLess, Less, NotGreater, Greater, NotBelow, Below][self as usize]
    }

    pub fn set(self) -> Mnemonic {
        use Mnemonic::*;
        [Sete, Setne, Setl, Setge, Setg, Setle, Setb, Setae][self as usize]
    }

    pub fn select(self) -> Mnemonic {
        use Mnemonic::*;
        [Cmove, Cmovne, Cmovl, Cmovge, Cmovg, Cmovle, Cmovb, Cmovae][self as usize]
    }

    pub fn jump(self) -> Code {
        match self {
            Condition::Equal => Code::Je_rel32_64,
            Condition::NotEqual => Code::Jne_rel32_64,
            Condition::Less => Code::Jl_rel32_64,
            Condition::NotLess => Code::Jge_rel32_64,
            Condition::Greater => Code::Jg_rel32_64,
            Condition::NotGreater => Code::Jle_rel32_64,
            Condition::Below => Code::Jb_rel32_64,
            Condition::NotBelow => Code::Jae_rel32_64,
        }
    }
}
