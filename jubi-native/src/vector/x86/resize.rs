//! Conversions between lanes of different widths.

use iced_x86::Mnemonic::{self, *};
use jubi_ir::Const;

use super::X86;
use super::instruction::Arg::{self, At, Imm, In, InOut, Out};
use super::instruction::{Class, Id, Place};
use super::value::Value;
use crate::vector::emitter::*;

impl X86 {
    /// Lays two vectors of `size` bytes end to end.
    pub fn concatenate(&self, size: u8, low: Reg, high: Reg) -> Reg {
        let name = match size {
            16 if self.width.has_mask_registers() => Vinserti32x4,
            16 => Vinserti128,
            _ => Vinserti64x4,
        };
        let (low, high) = (In(self.register(low), 2 * size), Arg::any(self.register(high), size));
        self.packed(name, &[Out(2 * size), low, high, Imm(1)])
    }

    pub fn widen_mask(&self, how: Widen, from: Lane, half: Half, a: Reg) -> Option<Reg> {
        if !matches!(how, Widen::Repeat | Widen::Signed) || !self.is_mask(from, a) {
            return None;
        }
        let mask = match half {
            Half::Low => a,
            Half::High => {
                let count = Imm(i64::from(self.full) / from.wider().bytes() as i64);
                let names = [Kshiftrb, Kshiftrw, Kshiftrd, Kshiftrq];
                self.mask_of(from, names, &[self.mask_input(from, a), count])
            }
        };
        Some(self.reg(Value::Mask(from.wider(), self.mask_register(from, mask))))
    }

    pub fn narrow_masks(
        &self,
        how: Narrow,
        from: Lane,
        low: Reg,
        high: Option<Reg>,
    ) -> Option<Reg> {
        let are_masks = [low].into_iter().chain(high).all(|half| self.is_mask(from, half));
        if !matches!(how, Narrow::Signed | Narrow::Wrap) || !are_masks {
            return None;
        }
        Some(match high {
            None => self.reg(Value::Mask(from.narrower(), self.mask_register(from, low))),
            Some(high) => {
                let halves = [high, low].map(|half| self.mask_input(from, half));
                self.mask_of(from.narrower(), [INVALID, Kunpckbw, Kunpckwd, Kunpckdq], &halves)
            }
        })
    }

    pub fn extend(&self, how: Widen, from: Lane, half: Half, a: Reg) -> Reg {
        let (full, size) = (self.full, self.full / 2);
        let name = match how {
            Widen::Signed | Widen::Repeat if self.truth(a).is_some() => return a,
            Widen::Signed | Widen::Repeat => [Vpmovsxbw, Vpmovsxwd, Vpmovsxdq][from as usize],
            Widen::Unsigned => [Vpmovzxbw, Vpmovzxwd, Vpmovzxdq][from as usize],
            Widen::ToDouble if from.is_float() => Vcvtps2pd,
            Widen::ToDouble => Vcvtdq2pd,
        };
        let vector = self.register(a);
        self.extend_bytes(name, half, vector).unwrap_or_else(|| {
            self.packed(name, &[Out(full), Arg::any(self.half_of(half, vector), size)])
        })
    }

    /// Goes straight from bytes in memory to `int`s, if that is where some `short`s have come from.
    fn extend_bytes(&self, name: Mnemonic, half: Half, shorts: Id) -> Option<Reg> {
        let (name, (place, loaded, memory)) = {
            let graph = self.graph.borrow();
            let [first] = &graph.nodes[shorts].steps[..] else { return None };
            let [_, Arg::Any(bytes, ..)] = first.args[..] else { return None };
            match (first.mnemonic, name) {
                (Vpmovsxbw, Vpmovsxwd) => (Vpmovsxbd, graph.repeatable(bytes)?),
                (Vpmovzxbw, Vpmovsxwd | Vpmovzxwd) => (Vpmovzxbd, graph.repeatable(bytes)?),
                _ => return None,
            }
        };
        let size = self.full / 4;
        let place = Place { offset: place.offset + half as i32 * i32::from(size), ..place };
        let read = || self.read(Class::Vector, name, [Out(self.full), At(place, size)], memory);
        (loaded >= size * (half as u8 + 1)).then(|| self.reg(Value::Vector(read())))
    }

    /// Loading half of a vector again is cheaper than taking it out of a register.
    fn half_of(&self, half: Half, vector: Id) -> Id {
        let (size, repeatable) = (self.full / 2, self.graph.borrow().repeatable(vector));
        match (half, repeatable) {
            (_, Some((place, loaded, memory))) if loaded == self.full => {
                let place = Place { offset: place.offset + half as i32 * i32::from(size), ..place };
                self.read(Class::Vector, Vmovups, [Out(size), At(place, size)], memory)
            }
            (Half::Low, _) => vector,
            (Half::High, _) => {
                let extract = if size == 16 { Vextracti128 } else { Vextracti64x4 };
                self.node(Class::Vector, extract, &[Out(size), In(vector, self.full), Imm(1)])
            }
        }
    }

    pub fn pack(&self, how: Narrow, from: Lane, low: Reg, high: Option<Reg>) -> Reg {
        let halved = |name, a| self.packed(name, &[Out(self.full / 2), self.input(a)]);
        let by_halves = |convert: &dyn Fn(Reg) -> Reg| match high {
            Some(high) => self.concatenate(self.full / 2, convert(low), convert(high)),
            None => convert(low),
        };
        let has_truncation = self.width.has_mask_registers();
        let wraps = how == Narrow::Wrap || from == Lane::I64;
        match how {
            Narrow::DoubleToFloat => by_halves(&|a| halved(Vcvtpd2ps, a)),
            Narrow::DoubleToInt(Overflow::Anything) => by_halves(&|a| halved(Vcvttpd2dq, a)),
            Narrow::DoubleToInt(Overflow::AsJava) => by_halves(&|a| {
                let most = self.splat_constant(Const::double(i32::MAX.into()));
                halved(Vcvttpd2dq, self.without_nan(from, a, self.in_order(Vminpd, a, most)))
            }),
            _ if self.truth(low).is_some() && high.is_none_or(|high| high == low) && wraps => low,
            _ if has_truncation && wraps && (high.is_none() || from == Lane::I16) => {
                by_halves(&|a| halved([Vpmovwb, Vpmovdw, Vpmovqd][from as usize - 1], a))
            }
            _ if let (true, Some(high)) = (has_truncation && wraps, high) => {
                let even = self.input(self.vector(from.narrower(), &|k| 2 * k as i64));
                let name = if from == Lane::I64 { Vpermt2d } else { Vpermt2w };
                self.packed(name, &[InOut(self.register(low), self.full), even, self.source(high)])
            }
            Narrow::Signed | Narrow::Unsigned | Narrow::Wrap => {
                self.unshuffle(self.pack_each_part(how, from, low, high.unwrap_or(low)))
            }
        }
    }

    /// Each 16 bytes of the result come from the same 16 of both operands.
    fn pack_each_part(&self, how: Narrow, from: Lane, low: Reg, high: Reg) -> Reg {
        let names = match how {
            _ if from == Lane::I64 => {
                let args = [Out(self.full), self.input(low), self.source(high), Imm(0b10_00_10_00)];
                return self.packed(Vshufps, &args);
            }
            Narrow::Signed => [Vpacksswb, Vpackssdw],
            _ => [Vpackuswb, Vpackusdw],
        };
        let kept = if how == Narrow::Wrap { (1 << from.narrower().bits()) - 1 } else { -1 };
        let [low, high] = [low, high]
            .map(|half| self.lane_binary(LaneBinary::And, from, half, self.filled(from, kept)));
        self.in_order(names[from as usize - 1], low, high)
    }

    /// Puts the even `long`s before the odd ones.
    fn unshuffle(&self, a: Reg) -> Reg {
        match self.full {
            32 => self.packed(Vpermq, &[Out(32), self.source(a), Imm(0b11_01_10_00)]),
            _ => self.in_order(Vpermq, self.vector(Lane::I64, &|k| (k % 4 * 2 + k / 4) as i64), a),
        }
    }
}
