//! What can be done only with AVX2 or AVX-512.

use iced_x86::Mnemonic::*;
use jubi_ir::{Binary, Compare, Const, Scalar};

use super::X86;
use super::graph::Role;
use super::instruction::Arg::{At, In, InOut, Merging, Out};
use super::instruction::{Class, step};
use super::masks::masked_mover;
use super::value::Value;
use crate::vector::emitter::*;

impl WideVectors for X86 {
    fn shift_each(&self, op: Binary, lane: Lane, a: Reg, counts: Reg) -> Reg {
        self.with_sign(op, lane, a, |op, a| {
            let names = match op {
                Binary::Shl => [Vpsllvw, Vpsllvd, Vpsllvq],
                Binary::Shr => [Vpsravw, Vpsravd, Vpsravq],
                _ => [Vpsrlvw, Vpsrlvd, Vpsrlvq],
            };
            self.in_order(names[lane as usize - 1], a, counts)
        })
    }

    fn int_at(&self, vector: Reg, position: Reg) -> Reg {
        if let Some(position) = self.known(position) {
            return self.extract(Lane::I32, vector, position.bits() as usize);
        }
        let copy = self.reg(Value::Address(self.stashed(vector, 0)));
        let address = Address(self.element_address(copy, position, 4), 0);
        self.load(Scalar::Int, address, Memory::Constant)
    }

    fn pick(&self, lane: Lane, table: &[Reg], places: Reg) -> Reg {
        let by_lane = |[ints, longs]: [_; 2]| if lane.bytes() == 4 { ints } else { longs };
        match *table {
            [only] => self.in_order(by_lane([Vpermd, Vpermq]), places, only),
            [low, high] if self.width.has_mask_registers() => {
                let low = InOut(self.register(low), self.full);
                let args = [low, self.input(places), self.source(high)];
                self.packed(by_lane([Vpermt2d, Vpermt2q]), &args)
            }
            _ => {
                let (low, high) = table.split_at(table.len() / 2);
                let bit = (low.len() * usize::from(self.full) / lane.bytes()).ilog2();
                let [low, high] = [low, high].map(|half| self.pick(lane, half, places));
                self.blend(lane, self.has_bit(lane.integer(), places, bit), high, low)
            }
        }
    }

    fn store_lanes(&self, lane: Lane, address: Address, bytes: usize, mask: Reg, vector: Reg) {
        let size = bytes.max(16) as u8;
        let wanted = self.vector(lane, &|k| -i64::from(k * lane.bytes() < bytes));
        let mask =
            if bytes < 16 { self.lane_binary(LaneBinary::And, lane, mask, wanted) } else { mask };
        let (place, within) = (At(self.place(address), size), self.mask_register(lane, mask));
        self.write(masked_mover(lane), &[place, In(self.register(vector), size), Merging(within)]);
    }

    fn prefetch(&self, address: Address) {
        let steps = vec![step(Prefetcht0, &[At(self.place(address), 1)])];
        self.graph.borrow_mut().pinned(Role::Hint, None, steps);
    }
}

impl X86 {
    fn has_bit(&self, lane: Lane, a: Reg, bit: u32) -> Reg {
        if self.width.has_mask_registers() {
            let name = if lane == Lane::I32 { Vptestmd } else { Vptestmq };
            let args = [Out(8), self.input(a), self.source(self.filled(lane, 1 << bit))];
            return self.reg(Value::Mask(lane, self.node(Class::Mask, name, &args)));
        }
        let count = self.constant(Const::I32((lane.bits() - 1 - bit) as i32));
        let as_sign = self.lane_shift(Binary::Shl, lane, a, count);
        self.lane_compare(Compare::Lt, lane, as_sign, self.filled(lane, 0))
    }
}
