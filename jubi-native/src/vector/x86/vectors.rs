//! Makes vectors, takes them apart, and moves them to and from memory.

use iced_x86::Mnemonic::{self, *};
use jubi_ir::{Binary, Compare, Const, Type};

use super::X86;
use super::instruction::Arg::{Any, At, Imm, In, Out};
use super::instruction::{Class, step};
use super::value::{Value, size_of};
use crate::vector::emitter::*;

impl Vectors for X86 {
    fn vector(&self, lane: Lane, bits: &dyn Fn(usize) -> i64) -> Reg {
        let (mut bytes, size) = ([0; 64], lane.bytes());
        for (k, element) in bytes[..self.full.into()].chunks_mut(size).enumerate() {
            element.copy_from_slice(&bits(k).to_le_bytes()[..size]);
        }
        self.reg(Value::Constant(bytes))
    }

    fn splat(&self, lane: Lane, scalar: Reg) -> Reg {
        let (size, spread) = (lane.bytes() as u8, broadcaster(lane));
        let source = match self.value(scalar) {
            Value::Scalar(constant) => return self.filled(lane, constant.bits()),
            Value::Float(_, vector) => return vector,
            _ if self.width.has_mask_registers() => Any(self.general(scalar), size.max(4), size),
            _ => In(self.register(self.first_lane(lane, scalar)), 16),
        };
        self.packed(spread, &[Out(self.full), source])
    }

    fn extract(&self, lane: Lane, vector: Reg, position: usize) -> Reg {
        if position == 0 && matches!(lane, Lane::I32 | Lane::I64) {
            let ty = lane.scalar().value_type();
            let args = [Out(size_of(ty)), In(self.register(vector), 16)];
            return self.integer(ty, mover(lane.bytes()), &args);
        }
        let address = self.reg(Value::Address(self.stashed(vector, position * lane.bytes())));
        self.load(lane.scalar(), Address(address, 0), Memory::Constant)
    }

    fn lane_by_lane(&self, lane: Lane, count: usize, scalar: &dyn Fn(usize) -> Reg) -> Reg {
        let per_part = 16 / lane.bytes();
        let part = |start: usize| {
            let first = self.first_lane(lane, self.bits_of(scalar(start)));
            (1..per_part.min(count)).fold(first, |part, k| {
                let insert = [Vpinsrb, Vpinsrw, Vpinsrd, Vpinsrq][lane.integer() as usize];
                let (bits, size) = (self.bits_of(scalar(start + k)), lane.bytes() as u8);
                let source = Any(self.general(bits), size.max(4), size);
                self.packed(insert, &[Out(16), In(self.register(part), 16), source, Imm(k as i64)])
            })
        };
        let (mut parts, mut size): (Vec<Reg>, _) =
            ((0..count).step_by(per_part).map(part).collect(), 16);
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.concatenate(size, pair[0], pair[1])).collect();
            size *= 2;
        }
        parts[0]
    }

    fn lane_unary(&self, op: LaneUnary, lane: Lane, a: Reg) -> Reg {
        self.on_vector(op, lane, a)
    }

    fn lane_binary(&self, op: LaneBinary, lane: Lane, a: Reg, b: Reg) -> Reg {
        (self.by_identity(op, lane, a, b))
            .or_else(|| self.on_masks(op, lane, a, b))
            .unwrap_or_else(|| self.on_vectors(op, lane, a, b))
    }

    fn lane_shift(&self, op: Binary, lane: Lane, a: Reg, count: Reg) -> Reg {
        let count = match self.known(count) {
            Some(count) if count.bits() == 0 => return a,
            Some(count) => Imm(count.bits()),
            None => In(self.register(self.first_lane(Lane::I32, count)), 16),
        };
        self.shift(op, lane, a, count)
    }

    fn lane_compare(&self, op: Compare, lane: Lane, a: Reg, b: Reg) -> Reg {
        self.comparison(op, lane, a, b)
    }

    fn lane_at_least_unsigned(&self, lane: Lane, a: Reg, b: Reg) -> Reg {
        self.at_least_unsigned(lane, a, b)
    }

    fn splat_mask(&self, lane: Lane, boolean: Reg) -> Reg {
        let [ones, zeros] = [-1, 0].map(|bits| self.constant(Const::I64(bits)));
        let bits = self.select(boolean, ones, zeros);
        if !self.width.has_mask_registers() || self.known(bits).is_some() {
            return self.splat(Lane::I32, bits);
        }
        let mask = self.node(Class::Mask, Kmovq, &[Out(8), In(self.general(bits), 8)]);
        self.reg(Value::Mask(lane, mask))
    }

    fn blend(&self, lane: Lane, mask: Reg, a: Reg, b: Reg) -> Reg {
        self.choose(lane, mask, a, b)
    }

    fn widen(&self, how: Widen, from: Lane, half: Half, a: Reg) -> Reg {
        self.widen_mask(how, from, half, a).unwrap_or_else(|| self.extend(how, from, half, a))
    }

    fn narrow(&self, how: Narrow, from: Lane, low: Reg, high: Option<Reg>) -> Reg {
        self.narrow_masks(how, from, low, high).unwrap_or_else(|| self.pack(how, from, low, high))
    }

    fn widening_mul(&self, how: Widen, from: Lane, half: Half, a: Reg, b: Reg) -> Reg {
        let [a, b] = [a, b].map(|vector| self.widen(how, from, half, vector));
        match (from, how) {
            (Lane::I32, Widen::Signed) => self.commuting(Vpmuldq, a, b),
            (Lane::I32, _) => self.commuting(Vpmuludq, a, b),
            _ => self.commuting(Vpmulld, a, b),
        }
    }

    fn mask_bits(&self, lane: Lane, mask: Reg) -> Reg {
        if let Some(truth) = self.truth(mask) {
            return self.constant(Const::I32(if truth { self.all_lanes(lane) as i32 } else { 0 }));
        } else if self.width.has_mask_registers() {
            return self.reg(Value::Bits(lane, self.mask_register(lane, mask)));
        }
        let name = [Vpmovmskb, INVALID, Vmovmskps, Vmovmskpd][lane as usize];
        self.integer(Type::I32, name, &[Out(4), self.input(mask)])
    }

    fn load_vector(&self, _: Lane, address: Address, bytes: usize, memory: Memory) -> Reg {
        let size = bytes.max(4) as u8;
        let args = [Out(size.max(16)), At(self.place(address), size)];
        self.reg(Value::Vector(self.read(Class::Vector, mover(size.into()), args, memory)))
    }

    fn store_vector(&self, address: Address, bytes: usize, vector: Reg) {
        let size = bytes as u8;
        let (place, vector) = (At(self.place(address), size), self.register(vector));
        match bytes {
            2 => self.write(Vpextrw, &[place, In(vector, 16), Imm(0)]),
            _ => self.write(mover(bytes), &[place, In(vector, size.max(16))]),
        }
    }

    fn wide(&self) -> Option<&dyn WideVectors> {
        Some(self)
    }

    /// The gather instructions are slower than this on many processors, and faster on few.
    fn gather(&self, gather: Gather<'_>) -> Reg {
        let Gather { element, base, offsets, offset_lane, lanes, memory } = gather;
        let per_register = usize::from(self.full) / offset_lane.bytes();
        let (size, extend) =
            (offset_lane.bytes(), if offset_lane < Lane::I32 { Movzx } else { Mov });
        self.lane_by_lane(element.integer(), lanes.len(), &|k| {
            let lane = lanes.start + k;
            let place = self.stashed(offsets[lane / per_register], lane % per_register * size);
            // Shared with another gather, all the offsets would be live at once.
            let steps = vec![step(extend, &[Out(4), At(place, size as u8)])];
            let offset = self.graph.borrow_mut().unshared(Class::General, steps);
            let offset = self.reg(Value::Integer(Type::I32, offset));
            let address = self.element_address(base, offset, element.bytes());
            self.load(element.integer().scalar(), Address(address, 0), memory)
        })
    }
}

impl X86 {
    /// An integer as it is, or a float's bits.
    fn bits_of(&self, scalar: Reg) -> Reg {
        match self.scalar_type(scalar).is_float() {
            true => self.extract(self.float_lane(scalar).integer(), scalar, 0),
            false => scalar,
        }
    }

    /// A vector that starts with an integer.
    fn first_lane(&self, lane: Lane, integer: Reg) -> Reg {
        let size = lane.bytes().max(4) as u8;
        self.packed(mover(size.into()), &[Out(16), Any(self.general(integer), size, size)])
    }
}

fn mover(bytes: usize) -> Mnemonic {
    match bytes {
        4 => Vmovd,
        8 => Vmovq,
        _ => Vmovups,
    }
}

fn broadcaster(lane: Lane) -> Mnemonic {
    [Vpbroadcastb, Vpbroadcastw, Vpbroadcastd, Vpbroadcastq][lane.integer() as usize]
}
