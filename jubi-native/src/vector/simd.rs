//! Operations on a whole group of lanes, which may take several registers or part of one.

use jubi_ir::{Binary, Compare, Range, Scalar};

use super::emitter::*;

/// One number for each lane of a group.
#[derive(Clone)]
pub struct Pack {
    pub lane: Lane,
    pub regs: Vec<Reg>,
    /// The range of the integers in the active lanes, if those are the true values. Otherwise they
    /// are right only in as many low bits as anything will look at.
    pub exact: Option<Range>,
}

/// One boolean for each lane. Negation waits, since the next operation can nearly always absorb it.
#[derive(Clone)]
pub struct Mask {
    pack: Pack,
    negated: bool,
}

const MASK_RANGE: Range = Range { min: -1, max: 0 };

impl Pack {
    pub fn new(lane: Lane, regs: Vec<Reg>) -> Pack {
        Pack { lane, regs, exact: None }
    }

    /// Records that the lanes hold true values, if these fit.
    pub fn holding(self, range: Range) -> Pack {
        let fits = !self.lane.is_float() && Lane::holding(range) <= self.lane;
        Pack { exact: fits.then_some(range), ..self }
    }

    /// The same bits, read as another lane of that width.
    pub fn as_lane(&self, lane: Lane) -> Pack {
        Pack::new(lane, self.regs.clone())
    }

    pub fn map(&self, lane: Lane, op: impl Fn(Reg) -> Reg) -> Pack {
        Pack::new(lane, self.regs.iter().copied().map(op).collect())
    }

    pub fn zip(&self, other: &Pack, op: impl Fn(Reg, Reg) -> Reg) -> Pack {
        Pack::new(self.lane, self.regs.iter().zip(&other.regs).map(|(&a, &b)| op(a, b)).collect())
    }
}

impl Mask {
    /// From lanes that are all ones or all zeros.
    pub fn new(pack: Pack) -> Mask {
        Mask { pack: pack.as_lane(pack.lane.integer()).holding(MASK_RANGE), negated: false }
    }

    pub fn regs(&self) -> &[Reg] {
        &self.pack.regs
    }

    pub fn not(&self) -> Mask {
        Mask { pack: self.pack.clone(), negated: !self.negated }
    }
}

#[derive(Clone, Copy)]
pub struct Simd<'a> {
    pub emitter: &'a dyn Emitter,
    pub lanes: usize,
    /// The lane in which masks are kept, and where those of two widths meet.
    pub usual: Lane,
}

impl<'a> Simd<'a> {
    /// How many of the group's lanes one register holds.
    pub fn per_register(self, lane: Lane) -> usize {
        self.lanes.min(self.emitter.register_bytes() / lane.bytes())
    }

    pub fn registers(self, lane: Lane) -> usize {
        self.lanes / self.per_register(lane)
    }

    /// The pack whose lane `k` has the low bits of `bits(k)`.
    pub fn sequence(self, lane: Lane, bits: impl Fn(usize) -> i64) -> Pack {
        let starts = (0..self.lanes).step_by(self.per_register(lane));
        let regs = starts.map(|start| self.emitter.vector(lane, &|k| bits(start + k)));
        Pack::new(lane, regs.collect())
    }

    pub fn constant(self, lane: Lane, bits: i64) -> Pack {
        self.sequence(lane, |_| bits)
    }

    pub fn splat(self, lane: Lane, scalar: Reg) -> Pack {
        Pack::new(lane, vec![self.emitter.splat(lane, scalar); self.registers(lane)])
    }

    pub fn unary(self, op: LaneUnary, a: &Pack) -> Pack {
        a.map(a.lane, |reg| self.emitter.lane_unary(op, a.lane, reg))
    }

    pub fn binary(self, op: LaneBinary, a: &Pack, b: &Pack) -> Pack {
        a.zip(b, |x, y| self.emitter.lane_binary(op, a.lane, x, y))
    }

    pub fn with_constant(self, op: LaneBinary, a: &Pack, bits: i64) -> Pack {
        self.binary(op, a, &self.constant(a.lane, bits))
    }

    pub fn fma(self, [a, b]: [&Pack; 2], addend: &Pack) -> Pack {
        let fma = |k: usize| self.emitter.fma(Some(a.lane), [a.regs[k], b.regs[k]], addend.regs[k]);
        Pack::new(a.lane, (0..a.regs.len()).map(fma).collect())
    }

    pub fn shift(self, op: Binary, a: &Pack, count: Reg) -> Pack {
        a.map(a.lane, |reg| self.emitter.lane_shift(op, a.lane, reg, count))
    }

    pub fn shift_by(self, op: Binary, a: &Pack, count: u32) -> Pack {
        if count == 0 { a.clone() } else { self.shift(op, a, self.emitter.int(count as i32)) }
    }

    /// Integers compare as signed.
    pub fn compare(self, op: Compare, a: &Pack, b: &Pack) -> Mask {
        // Processors have only these three on integers.
        if !a.lane.is_float() && !matches!(op, Compare::Eq | Compare::Lt | Compare::Gt) {
            return self.compare(op.negated(), a, b).not();
        }
        Mask::new(a.zip(b, |x, y| self.emitter.lane_compare(op, a.lane, x, y)))
    }

    pub fn at_least_unsigned(self, a: &Pack, b: &Pack) -> Mask {
        Mask::new(a.zip(b, |x, y| self.emitter.lane_at_least_unsigned(a.lane, x, y)))
    }

    pub fn blend(self, mask: &Mask, a: &Pack, b: &Pack) -> Pack {
        let (a, b) = if mask.negated { (b, a) } else { (a, b) };
        let mask = self.resize(&mask.pack, a.lane.integer());
        let blend = |k: usize| self.emitter.blend(a.lane, mask.regs[k], a.regs[k], b.regs[k]);
        Pack::new(a.lane, (0..a.regs.len()).map(blend).collect())
    }

    /// Converts integers to another width.
    pub fn resize(self, pack: &Pack, lane: Lane) -> Pack {
        if pack.lane == lane {
            return pack.clone();
        }
        let resized = if pack.lane < lane {
            let how = match pack.exact {
                None | Some(MASK_RANGE) => Widen::Repeat,
                Some(range) if range.min >= 0 => Widen::Unsigned,
                Some(_) => Widen::Signed,
            };
            self.widen(how, pack, pack.lane.wider())
        } else {
            let half = pack.lane.narrower();
            let how = match pack.exact {
                Some(range) if range.signed_bits() <= half.bits() => Narrow::Signed,
                Some(range) if Lane::holding(range) <= half => Narrow::Unsigned,
                _ => Narrow::Wrap,
            };
            self.narrow(how, pack, half)
        };
        self.resize(&pack.exact.into_iter().fold(resized, Pack::holding), lane)
    }

    pub fn widen(self, how: Widen, pack: &Pack, to: Lane) -> Pack {
        self.by_halves(to, |k, half| self.emitter.widen(how, pack.lane, half, pack.regs[k]))
    }

    pub fn widening_mul(self, how: Widen, a: &Pack, b: &Pack) -> Pack {
        let product =
            |k: usize, half| self.emitter.widening_mul(how, a.lane, half, a.regs[k], b.regs[k]);
        self.by_halves(a.lane.wider(), product)
    }

    fn by_halves(self, to: Lane, make: impl Fn(usize, Half) -> Reg) -> Pack {
        let regs = (0..self.registers(to)).map(|k| make(k / 2, [Half::Low, Half::High][k % 2]));
        Pack::new(to, regs.collect())
    }

    pub fn narrow(self, how: Narrow, pack: &Pack, to: Lane) -> Pack {
        let narrow =
            |pair: &[Reg]| self.emitter.narrow(how, pack.lane, pair[0], pair.get(1).copied());
        Pack::new(to, pack.regs.chunks(2).map(narrow).collect())
    }

    /// Computes a scalar for each lane, for what the processor has no vector instruction for.
    pub fn each(self, lane: Lane, compute: impl Fn(usize) -> Reg) -> Pack {
        let count = self.per_register(lane);
        let register = |start| self.emitter.lane_by_lane(lane, count, &|k| compute(start + k));
        Pack::new(lane, (0..self.lanes).step_by(count).map(register).collect())
    }

    pub fn extract(self, pack: &Pack, k: usize) -> Reg {
        let per_register = self.per_register(pack.lane);
        self.emitter.extract(pack.lane, pack.regs[k / per_register], k % per_register)
    }

    /// Combines the registers of a pack into one.
    pub fn fold(self, op: LaneBinary, pack: &Pack) -> Reg {
        let combine = |a, b| self.emitter.lane_binary(op, pack.lane, a, b);
        pack.regs.iter().copied().reduce(combine).expect("a pack has a register")
    }

    pub fn load(self, lane: Lane, base: Reg, memory: Memory) -> Pack {
        let bytes = self.per_register(lane) * lane.bytes();
        let load =
            |k| self.emitter.load_vector(lane, Address(base, (k * bytes) as i32), bytes, memory);
        Pack::new(lane, (0..self.registers(lane)).map(load).collect())
    }

    pub fn store(self, base: Reg, pack: &Pack) {
        let bytes = self.per_register(pack.lane) * pack.lane.bytes();
        for (k, &reg) in pack.regs.iter().enumerate() {
            self.emitter.store_vector(Address(base, (k * bytes) as i32), bytes, reg);
        }
    }

    /// Needs mask registers.
    pub fn store_lanes(self, base: Reg, mask: &Mask, pack: &Pack) {
        let wide = self.emitter.wide().expect("there are mask registers");
        let (lane, bytes) = (pack.lane.integer(), self.per_register(pack.lane) * pack.lane.bytes());
        for (k, (&reg, mask)) in pack.regs.iter().zip(self.mask_pack(mask, lane).regs).enumerate() {
            wide.store_lanes(lane, Address(base, (k * bytes) as i32), bytes, mask, reg);
        }
    }

    /// Puts a pack on the stack, and returns a way to read a lane whose number is a scalar.
    pub fn spill(self, pack: &Pack, scalar: Scalar) -> impl Fn(Reg) -> Reg + use<'a> {
        let (lane, base) = (pack.lane, self.emitter.scratch(self.lanes * pack.lane.bytes()));
        self.store(base, pack);
        move |k| {
            let address = self.emitter.element_address(base, k, lane.bytes());
            self.emitter.load(scalar, Address(address, 0), Memory::Mutable)
        }
    }

    pub fn constant_mask(self, value: bool) -> Mask {
        Mask::new(self.constant(self.usual, -i64::from(value)))
    }

    pub fn splat_mask(self, boolean: Reg) -> Mask {
        let regs = vec![self.emitter.splat_mask(self.usual, boolean); self.registers(self.usual)];
        Mask::new(Pack::new(self.usual, regs))
    }

    /// The lanes whose number is at least an `int` from 0 to 127.
    pub fn lanes_from(self, first: Reg) -> Mask {
        let lane = self.usual.min(Lane::I32);
        self.compare(Compare::Ge, &self.sequence(lane, |k| k as i64), &self.splat(lane, first))
    }

    /// A mask as lanes of ones and zeros.
    pub fn mask_pack(self, mask: &Mask, lane: Lane) -> Pack {
        let pack = self.resize(&mask.pack, lane);
        if mask.negated { self.unary(LaneUnary::Not, &pack) } else { pack }
    }

    fn aligned(self, a: &Mask, b: &Mask) -> [Pack; 2] {
        let (narrow, wide) = (a.pack.lane.min(b.pack.lane), a.pack.lane.max(b.pack.lane));
        [a, b].map(|mask| self.resize(&mask.pack, self.usual.clamp(narrow, wide)))
    }

    pub fn and(self, a: &Mask, b: &Mask) -> Mask {
        let [x, y] = self.aligned(a, b);
        match (a.negated, b.negated) {
            (false, false) => Mask::new(self.binary(LaneBinary::And, &x, &y)),
            (false, true) => Mask::new(self.binary(LaneBinary::AndNot, &x, &y)),
            (true, false) => Mask::new(self.binary(LaneBinary::AndNot, &y, &x)),
            (true, true) => Mask::new(self.binary(LaneBinary::Or, &x, &y)).not(),
        }
    }

    pub fn or(self, a: &Mask, b: &Mask) -> Mask {
        self.and(&a.not(), &b.not()).not()
    }

    pub fn xor(self, a: &Mask, b: &Mask) -> Mask {
        let [x, y] = self.aligned(a, b);
        Mask { negated: a.negated != b.negated, ..Mask::new(self.binary(LaneBinary::Xor, &x, &y)) }
    }

    pub fn any(self, mask: &Mask) -> Reg {
        let (emitter, Mask { pack, negated }) = (self.emitter, mask);
        let folded = self.fold(if *negated { LaneBinary::And } else { LaneBinary::Or }, pack);
        let bytes = self.per_register(pack.lane) * pack.lane.bytes();
        let lane = if emitter.width().has_mask_registers() { pack.lane } else { Lane::I8 };
        let (mut bits, all) =
            (emitter.mask_bits(lane, folded), self.low_bits(bytes / lane.bytes()));
        if bytes < emitter.register_bytes() {
            bits = emitter.binary(Binary::And, bits, all);
        }
        emitter.compare(Compare::Ne, bits, if *negated { all } else { emitter.int(0) })
    }

    /// An `int` with a bit for each lane that is set.
    pub fn bits(self, mask: &Mask) -> Reg {
        let emitter = self.emitter;
        let mut pack = mask.pack.clone();
        let lacks_shorts = !emitter.width().has_mask_registers();
        while pack.lane == Lane::I16 && lacks_shorts || pack.lane != Lane::I8 && pack.regs.len() > 1
        {
            pack = self.resize(&pack, pack.lane.narrower());
        }
        let mut bits = emitter.int(0);
        for (k, &reg) in pack.regs.iter().enumerate() {
            let position = emitter.int((k * self.per_register(pack.lane)) as i32);
            let part = emitter.binary(Binary::Shl, emitter.mask_bits(pack.lane, reg), position);
            bits = emitter.binary(Binary::Or, bits, part);
        }
        if mask.negated {
            bits = emitter.binary(Binary::Xor, bits, self.all_bits());
        }
        match self.lanes * pack.lane.bytes() < emitter.register_bytes() {
            true => emitter.binary(Binary::And, bits, self.all_bits()),
            false => bits,
        }
    }

    pub fn all_bits(self) -> Reg {
        self.low_bits(self.lanes)
    }

    fn low_bits(self, count: usize) -> Reg {
        self.emitter.int((u32::MAX >> (32 - count)) as i32)
    }
}
