//! Selects instructions for arithmetic on vectors.

use iced_x86::Mnemonic::{self, *};
use jubi_ir::{Binary, Compare};

use super::X86;
use super::instruction::Arg::{self, Imm, Out};
use crate::vector::emitter::*;

/// The instruction for each [`Lane`].
fn mnemonics(op: LaneBinary) -> [Mnemonic; 6] {
    const NONE: Mnemonic = INVALID;
    match op {
        LaneBinary::Add => [Vpaddb, Vpaddw, Vpaddd, Vpaddq, Vaddps, Vaddpd],
        LaneBinary::Sub => [Vpsubb, Vpsubw, Vpsubd, Vpsubq, Vsubps, Vsubpd],
        LaneBinary::AddSaturating { signed: true } => [Vpaddsb, Vpaddsw, NONE, NONE, NONE, NONE],
        LaneBinary::AddSaturating { signed: false } => [Vpaddusb, Vpaddusw, NONE, NONE, NONE, NONE],
        LaneBinary::SubSaturating { signed: true } => [Vpsubsb, Vpsubsw, NONE, NONE, NONE, NONE],
        LaneBinary::SubSaturating { signed: false } => [Vpsubusb, Vpsubusw, NONE, NONE, NONE, NONE],
        LaneBinary::Mul => [NONE, Vpmullw, Vpmulld, Vpmullq, Vmulps, Vmulpd],
        LaneBinary::Div => [NONE, NONE, NONE, NONE, Vdivps, Vdivpd],
        LaneBinary::And => [Vandps; 6],
        LaneBinary::AndNot => [Vandnps; 6],
        LaneBinary::Or => [Vorps; 6],
        LaneBinary::Xor => [Vxorps; 6],
        LaneBinary::Min => [Vpminsb, Vpminsw, Vpminsd, Vpminsq, Vminps, Vminpd],
        LaneBinary::Max => [Vpmaxsb, Vpmaxsw, Vpmaxsd, Vpmaxsq, Vmaxps, Vmaxpd],
        LaneBinary::MinUnsigned => [Vpminub, Vpminuw, Vpminud, NONE, NONE, NONE],
        LaneBinary::MaxUnsigned => [Vpmaxub, Vpmaxuw, Vpmaxud, NONE, NONE, NONE],
        LaneBinary::MulQ15 => [NONE, Vpmulhrsw, NONE, NONE, NONE, NONE],
    }
}

pub fn mnemonic(op: LaneBinary, lane: Lane) -> Mnemonic {
    mnemonics(op)[lane as usize]
}

/// For lanes of 16, 32 and 64 bits.
fn shifts(op: Binary) -> [Mnemonic; 3] {
    match op {
        Binary::Shl => [Vpsllw, Vpslld, Vpsllq],
        Binary::Shr => [Vpsraw, Vpsrad, Vpsraq],
        _ => [Vpsrlw, Vpsrld, Vpsrlq],
    }
}

/// The lanes that a mask would select, in an instruction that is quick enough to wait for one.
pub fn maskable_lane(name: Mnemonic) -> Option<Lane> {
    use LaneBinary::*;
    let arithmetic = [Add, Sub, Min, Max].map(|op| mnemonics(op).iter().position(|&m| m == name));
    let by_shift = [Binary::Shl, Binary::Shr, Binary::Ushr]
        .map(|op| shifts(op).iter().position(|&m| m == name).map(|k| k + 1));
    match name {
        Vandps | Vandnps | Vorps | Vxorps | Vcvttps2dq => Some(Lane::I32),
        _ => {
            let position = arithmetic.into_iter().chain(by_shift).flatten().next()?;
            Some(Lane::INTEGERS[[0, 1, 2, 3, 2, 3][position]])
        }
    }
}

impl X86 {
    pub fn in_order(&self, mnemonic: Mnemonic, a: Reg, b: Reg) -> Reg {
        self.packed(mnemonic, &[Out(self.full), self.input(a), self.source(b)])
    }

    pub fn commuting(&self, mnemonic: Mnemonic, a: Reg, b: Reg) -> Reg {
        let (a, b) = self.memory_last(a, b);
        self.in_order(mnemonic, a, b)
    }

    /// AVX2 has few instructions for `long`s.
    fn lacks(&self, lane: Lane) -> bool {
        lane == Lane::I64 && !self.width.has_mask_registers()
    }

    pub fn on_vector(&self, op: LaneUnary, lane: Lane, a: Reg) -> Reg {
        let apply = |mnemonic| self.packed(mnemonic, &[Out(self.full), self.source(a)]);
        let by_lane = |[single, double]: [_; 2]| if lane.bytes() == 4 { single } else { double };
        let round = |mode: i64| {
            let names = match self.width.has_mask_registers() {
                true => [Vrndscaleps, Vrndscalepd],
                false => [Vroundps, Vroundpd],
            };
            self.packed(by_lane(names), &[Out(self.full), self.source(a), Imm(8 | mode)])
        };
        match op {
            LaneUnary::Neg => self.lane_binary(LaneBinary::Sub, lane, self.filled(lane, 0), a),
            LaneUnary::Not => self.lane_binary(LaneBinary::Xor, lane, a, self.filled(lane, -1)),
            LaneUnary::Abs if self.lacks(lane) => {
                self.lane_binary(LaneBinary::Max, lane, a, self.on_vector(LaneUnary::Neg, lane, a))
            }
            LaneUnary::Abs => apply([Vpabsb, Vpabsw, Vpabsd, Vpabsq][lane as usize]),
            LaneUnary::Sqrt => apply(by_lane([Vsqrtps, Vsqrtpd])),
            LaneUnary::Rint => round(0),
            LaneUnary::Floor => round(1),
            LaneUnary::Ceil => round(2),
            LaneUnary::IntToFloat => apply(by_lane([Vcvtdq2ps, Vcvtqq2pd])),
            LaneUnary::FloatToInt(overflow) => {
                let raw = apply(by_lane([Vcvttps2dq, Vcvttpd2qq]));
                if overflow == Overflow::Anything { raw } else { self.saturated(lane, a, raw) }
            }
        }
    }

    /// The conversion gives the least integer for whatever does not fit.
    fn saturated(&self, lane: Lane, floats: Reg, raw: Reg) -> Reg {
        let limit = lane.number((1_u64 << (lane.bits() - 1)) as f64);
        let too_large = self.lane_compare(Compare::Ge, lane, floats, self.splat_constant(limit));
        let most = self.filled(lane, i64::MAX >> (64 - lane.bits()));
        self.blend(lane, too_large, most, self.without_nan(lane, floats, raw))
    }

    /// A vector, with zero in the lanes where `floats` has NaN.
    pub fn without_nan(&self, lane: Lane, floats: Reg, vector: Reg) -> Reg {
        let is_number = self.lane_compare(Compare::Eq, lane, floats, floats);
        self.lane_binary(LaneBinary::And, lane, vector, is_number)
    }

    /// The result, if an operand of all ones or all zeros makes it plain.
    pub fn by_identity(&self, op: LaneBinary, lane: Lane, a: Reg, b: Reg) -> Option<Reg> {
        use LaneBinary::*;
        let is_integer = !lane.is_float();
        Some(match (op, self.truth(a), self.truth(b)) {
            (And | Or, ..) if a == b => a,
            (And, _, Some(true)) | (Or | Xor | AndNot, _, Some(false)) => a,
            (And, Some(true), _) | (Or | Xor, Some(false), _) => b,
            (And | AndNot, Some(false), _) | (Or, Some(true), _) => a,
            (And, _, Some(false)) | (Or, _, Some(true)) => b,
            (AndNot, _, Some(true)) | (Xor, Some(true), Some(true)) => self.filled(lane, 0),
            (AndNot, Some(true), _) => self.lane_binary(Xor, lane, b, a),
            (Add | Sub, _, Some(false)) if is_integer => a,
            (Add, Some(false), _) if is_integer => b,
            _ => return None,
        })
    }

    pub fn on_vectors(&self, op: LaneBinary, lane: Lane, a: Reg, b: Reg) -> Reg {
        use LaneBinary::*;
        let name = mnemonic(op, lane);
        match op {
            Mul if self.lacks(lane) => self.multiply_longs(a, b),
            Min if self.lacks(lane) => {
                self.blend(lane, self.lane_compare(Compare::Lt, lane, a, b), a, b)
            }
            Max if self.lacks(lane) => {
                self.blend(lane, self.lane_compare(Compare::Lt, lane, a, b), b, a)
            }
            // Given NaN or two zeros the instruction returns its second operand, so both orders are
            // tried. Any bits can be set in a NaN.
            Min | Max if lane.is_float() => {
                let [x, y] = [(a, b), (b, a)].map(|(a, b)| self.in_order(name, a, b));
                let either = self.lane_binary(Or, lane, x, y);
                if op == Min {
                    return either;
                }
                // Where they differ only in sign, this subtracts -0.0 from -0.0.
                self.lane_binary(Sub, lane, either, self.lane_binary(Xor, lane, x, y))
            }
            AndNot => self.in_order(name, b, a),
            Sub | SubSaturating { .. } | Div => self.in_order(name, a, b),
            Add | AddSaturating { .. } | Mul | MulQ15 | And | Or | Xor => {
                self.commuting(name, a, b)
            }
            Min | Max | MinUnsigned | MaxUnsigned => self.commuting(name, a, b),
        }
    }

    fn multiply_longs(&self, a: Reg, b: Reg) -> Reg {
        let by_half = |op, x| self.shift(op, Lane::I64, x, Imm(32));
        let add = |x, y| self.lane_binary(LaneBinary::Add, Lane::I64, x, y);
        let cross = |x, y| self.commuting(Vpmuludq, by_half(Binary::Ushr, x), y);
        add(self.commuting(Vpmuludq, a, b), by_half(Binary::Shl, add(cross(a, b), cross(b, a))))
    }

    /// By an immediate, or by the first lane of a register.
    pub fn shift(&self, op: Binary, lane: Lane, a: Reg, count: Arg) -> Reg {
        self.with_sign(op, lane, a, |op, a| {
            self.packed(shifts(op)[lane as usize - 1], &[Out(self.full), self.input(a), count])
        })
    }

    /// Makes a signed shift of an unsigned one, where there is no instruction for it.
    pub fn with_sign(
        &self,
        op: Binary,
        lane: Lane,
        a: Reg,
        shift: impl Fn(Binary, Reg) -> Reg,
    ) -> Reg {
        if op != Binary::Shr || !self.lacks(lane) {
            return shift(op, a);
        }
        let sign = self.lane_compare(Compare::Lt, lane, a, self.filled(lane, 0));
        let flip = |x| self.lane_binary(LaneBinary::Xor, lane, x, sign);
        flip(shift(Binary::Ushr, flip(a)))
    }
}
