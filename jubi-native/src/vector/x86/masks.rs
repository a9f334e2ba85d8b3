//! Comparisons and blends.
//!
//! To the vectoriser a mask is a vector. With AVX-512 it stays in a mask register for as long as
//! what is done to it can be done there.

use iced_x86::Mnemonic::{self, *};
use jubi_ir::Compare;

use super::X86;
use super::instruction::Arg::{self, At, Imm, In, InOut, Merging, Out, Zeroing};
use super::instruction::{Class, Condition, Id, Test};
use super::lanes::mnemonic;
use super::value::Value;
use crate::vector::emitter::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Comparison {
    pub lane: Lane,
    op: Compare,
    operands: [Reg; 2],
    is_unsigned: bool,
    /// Only with mask registers, like `is_unsigned`.
    is_negated: bool,
}

impl X86 {
    pub fn comparison(&self, op: Compare, lane: Lane, a: Reg, b: Reg) -> Reg {
        let (op, operands) = match op {
            Compare::Gt | Compare::Ge => (op.swapped(), [b, a]),
            Compare::Eq | Compare::Ne | Compare::Lt | Compare::Le => (op, [a, b]),
        };
        let comparison = Comparison { lane, op, operands, is_unsigned: false, is_negated: false };
        self.reg(Value::Comparison(comparison))
    }

    pub fn at_least_unsigned(&self, lane: Lane, a: Reg, b: Reg) -> Reg {
        if !self.width.has_mask_registers() {
            let larger = self.lane_binary(LaneBinary::MaxUnsigned, lane, a, b);
            return self.comparison(Compare::Eq, lane, larger, a);
        }
        let (op, operands) = (Compare::Lt, [a, b]);
        let comparison = Comparison { lane, op, operands, is_unsigned: true, is_negated: true };
        self.reg(Value::Comparison(comparison))
    }

    pub fn compare_into_vector(&self, comparison: Comparison) -> Id {
        let Comparison { lane, op, operands: [a, b], .. } = comparison;
        let names = match op {
            _ if lane.is_float() => return self.by_predicate(Class::Vector, comparison, None),
            Compare::Eq => [Vpcmpeqb, Vpcmpeqw, Vpcmpeqd, Vpcmpeqq],
            _ => [Vpcmpgtb, Vpcmpgtw, Vpcmpgtd, Vpcmpgtq],
        };
        self.register(match op {
            Compare::Eq => self.commuting(names[lane as usize], a, b),
            _ => self.in_order(names[lane as usize], b, a),
        })
    }

    fn by_predicate(&self, class: Class, comparison: Comparison, within: Option<Id>) -> Id {
        let Comparison { lane, op, operands: [a, b], is_unsigned, is_negated } = comparison;
        let name = match is_unsigned {
            true => [Vpcmpub, Vpcmpuw, Vpcmpud, Vpcmpuq][lane as usize],
            false => [Vpcmpb, Vpcmpw, Vpcmpd, Vpcmpq, Vcmpps, Vcmppd][lane as usize],
        };
        let (x, y) = self.memory_last(a, b);
        let predicate = match if x == a { op } else { op.swapped() } {
            Compare::Eq => 0,
            Compare::Lt => 1,
            Compare::Le => 2,
            Compare::Ne => 4,
            Compare::Ge => 5 | i64::from(lane.is_float()) << 3,
            Compare::Gt => 6 | i64::from(lane.is_float()) << 3,
        };
        let predicate = Imm(predicate ^ i64::from(is_negated) << 2);
        let args = [Out(self.full), self.input(x), self.source(y), predicate];
        self.node(class, name, &args.into_iter().chain(within.map(Merging)).collect::<Vec<_>>())
    }

    /// Picks the instruction for a mask of 8, 16, 32 or 64 bits.
    pub fn for_mask(&self, lane: Lane, names: [Mnemonic; 4]) -> Mnemonic {
        names[3 - lane.integer() as usize]
    }

    /// The bits of a register's lanes, or of the first 32.
    pub fn all_lanes(&self, lane: Lane) -> u32 {
        u32::MAX >> 32_usize.saturating_sub(usize::from(self.full) / lane.bytes())
    }

    /// Whether a vector is a mask of such lanes that is best kept in a mask register.
    pub fn is_mask(&self, lane: Lane, vector: Reg) -> bool {
        let (Value::Comparison(Comparison { lane: own, .. }) | Value::Mask(own, _)) =
            self.value(vector)
        else {
            return false;
        };
        self.width.has_mask_registers() && own.bytes() == lane.bytes()
    }

    pub fn mask_register(&self, lane: Lane, mask: Reg) -> Id {
        match self.value(mask) {
            Value::Mask(_, id) if self.is_mask(lane, mask) => id,
            Value::Comparison(comparison) if self.is_mask(lane, mask) => {
                self.values.borrow_mut().compared.insert(mask);
                self.by_predicate(Class::Mask, comparison, None)
            }
            Value::Constant(bytes) => {
                let lanes = bytes.iter().step_by(lane.bytes()).rev();
                let bits = lanes.fold(0, |bits: u64, byte| bits << 1 | u64::from(byte & 1));
                let place = self.graph.borrow_mut().constant(&bits.to_le_bytes());
                self.node(Class::Mask, Kmovq, &[Out(8), At(place, 8)])
            }
            _ => {
                let name = [Vpmovb2m, Vpmovw2m, Vpmovd2m, Vpmovq2m][lane.integer() as usize];
                self.node(Class::Mask, name, &[Out(8), self.input(mask)])
            }
        }
    }

    /// A test of whether a mask's lanes are `bits`, if that is all of them or none.
    pub fn test_mask(&self, lane: Lane, mask: Id, bits: u32) -> Option<Test> {
        let condition = match bits {
            0 => Condition::Equal,
            _ if bits == self.all_lanes(lane) => Condition::Below,
            _ => return None,
        };
        let union = self.for_mask(lane, [Korb, Korw, Kord, Korq]);
        let args = match &self.graph.borrow().nodes[mask].steps[..] {
            [step] if step.mnemonic == union => [step.args[1], step.args[2]],
            _ => [In(mask, 8); 2],
        };
        let mnemonic = self.for_mask(lane, [Kortestb, Kortestw, Kortestd, Kortestd]);
        Some(Test { mnemonic, args, condition })
    }

    /// `None` unless mask registers help.
    pub fn on_masks(&self, op: LaneBinary, lane: Lane, a: Reg, b: Reg) -> Option<Reg> {
        use LaneBinary::*;
        let zeros = || self.filled(lane, 0);
        Some(match (op, self.is_mask(lane, a), self.is_mask(lane, b)) {
            (And | AndNot | Or | Xor, true, true) => self.combine_masks(op, lane, a, b),
            (Xor, true, false) if self.truth(b) == Some(true) => self.negate_mask(lane, a),
            (And, true, false) => self.blend_by_register(lane, a, b, zeros()),
            (And, false, true) => self.blend_by_register(lane, b, a, zeros()),
            (AndNot, false, true) => self.blend_by_register(lane, b, zeros(), a),
            (Add | Sub, false, true) if !lane.is_float() => {
                let (sum, ones) = (InOut(self.register(a), self.full), self.filled(lane, -1));
                let within = Merging(self.mask_register(lane, b));
                self.packed(mnemonic(op, lane), &[sum, self.input(a), self.source(ones), within])
            }
            _ => return None,
        })
    }

    fn negate_mask(&self, lane: Lane, mask: Reg) -> Reg {
        match self.value(mask) {
            Value::Comparison(comparison) => self.reg(Value::Comparison(Comparison {
                is_negated: !comparison.is_negated,
                ..comparison
            })),
            _ => self.mask_of(lane, [Knotb, Knotw, Knotd, Knotq], &[self.mask_input(lane, mask)]),
        }
    }

    fn combine_masks(&self, op: LaneBinary, lane: Lane, a: Reg, b: Reg) -> Reg {
        let pending = |mask| match self.value(mask) {
            Value::Comparison(comparison) if !self.values.borrow().compared.contains(&mask) => {
                Some(comparison)
            }
            _ => None,
        };
        let (names, operands) = match (op, pending(a), pending(b)) {
            // A comparison takes a mask for nothing.
            (LaneBinary::And, _, Some(comparison)) => {
                let within = Some(self.mask_register(lane, a));
                let mask = self.by_predicate(Class::Mask, comparison, within);
                return self.reg(Value::Mask(lane, mask));
            }
            (LaneBinary::And, Some(_), None) => {
                return self.combine_masks(op, lane, b, a);
            }
            (LaneBinary::AndNot, _, Some(_)) => {
                return self.combine_masks(LaneBinary::And, lane, a, self.negate_mask(lane, b));
            }
            (LaneBinary::And, ..) => ([Kandb, Kandw, Kandd, Kandq], [a, b]),
            (LaneBinary::AndNot, ..) => ([Kandnb, Kandnw, Kandnd, Kandnq], [b, a]),
            (LaneBinary::Or, ..) => ([Korb, Korw, Kord, Korq], [a, b]),
            _ => ([Kxorb, Kxorw, Kxord, Kxorq], [a, b]),
        };
        self.mask_of(lane, names, &operands.map(|mask| self.mask_input(lane, mask)))
    }

    pub fn mask_input(&self, lane: Lane, mask: Reg) -> Arg {
        In(self.mask_register(lane, mask), 8)
    }

    pub fn mask_of(&self, lane: Lane, names: [Mnemonic; 4], inputs: &[Arg]) -> Reg {
        let args = [&[Out(8)], inputs].concat();
        self.reg(Value::Mask(lane, self.node(Class::Mask, self.for_mask(lane, names), &args)))
    }

    pub fn choose(&self, lane: Lane, mask: Reg, a: Reg, b: Reg) -> Reg {
        use LaneBinary::*;
        let bitwise = |op, a, b| self.lane_binary(op, lane.integer(), a, b);
        let is_mask = |vector| self.is_mask(lane, vector) || self.truth(vector).is_some();
        match (self.truth(mask), self.truth(a), self.truth(b)) {
            _ if a == b => a,
            (Some(truth), ..) => [b, a][usize::from(truth)],
            (_, Some(true), _) if self.is_mask(lane, mask) && is_mask(b) => bitwise(Or, b, mask),
            _ if self.is_mask(lane, mask) && is_mask(a) && is_mask(b) => {
                bitwise(Or, bitwise(And, a, mask), bitwise(AndNot, b, mask))
            }
            _ if let Some(extreme) = self.extreme(lane, mask, a, b) => extreme,
            (_, _, Some(false)) => bitwise(And, a, mask),
            (_, Some(false), _) => bitwise(AndNot, b, mask),
            _ if self.width.has_mask_registers() => self.blend_by_register(lane, mask, a, b),
            (_, Some(true), _) => bitwise(Or, b, mask),
            _ => {
                let name = [Vpblendvb, Vpblendvb, Vblendvps, Vblendvpd][lane.integer() as usize];
                self.packed(
                    name,
                    &[Out(self.full), self.input(b), self.source(a), self.input(mask)],
                )
            }
        }
    }

    /// `a < b ? a : b` and `b < a ? a : b` are one instruction each.
    fn extreme(&self, lane: Lane, mask: Reg, a: Reg, b: Reg) -> Option<Reg> {
        let is_less = |x, y| mask == self.comparison(Compare::Lt, lane, x, y);
        let op = match (is_less(a, b), is_less(b, a)) {
            (true, _) => LaneBinary::Min,
            (_, true) => LaneBinary::Max,
            _ => return None,
        };
        (lane != Lane::I64).then(|| self.in_order(mnemonic(op, lane), a, b))
    }

    fn blend_by_register(&self, lane: Lane, mask: Reg, a: Reg, b: Reg) -> Reg {
        let (within, out) = (self.mask_register(lane, mask), Out(self.full));
        if self.truth(b) == Some(false) {
            return self.packed(masked_mover(lane), &[out, self.source(a), Zeroing(within)]);
        }
        self.packed(blender(lane), &[out, self.input(b), self.source(a), Merging(within)])
    }
}

pub fn blender(lane: Lane) -> Mnemonic {
    [Vpblendmb, Vpblendmw, Vpblendmd, Vpblendmq][lane.integer() as usize]
}

pub fn masked_mover(lane: Lane) -> Mnemonic {
    [Vmovdqu8, Vmovdqu16, Vmovdqu32, Vmovdqu64][lane.integer() as usize]
}
