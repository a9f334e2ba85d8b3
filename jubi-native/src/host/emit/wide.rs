//! The unchecked rounds of a counted loop, [side by side](crate::host::loops::Wide).

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32X4, I8X16, I32, I32X4};
use cranelift_codegen::ir::{self, ConstantData, Endianness, InstBuilder, MemFlagsData};
use jubi_ir::{Arith, Binary, Operand, Scalar, Storage, Unary};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::counted::Unchecked;
use crate::host::loops::{Cursor, LANES, Reduction, Wide};
use crate::scalar;

const VECTOR_BYTES: usize = 16;

/// A value in each lane: one vector, or two of 64-bit values. A boolean takes an `int`'s room.
type Lanes = Vec<ir::Value>;

/// [`LANES`] consecutive rounds.
struct Group<'a, 'c> {
    copy: &'a Unchecked<'c>,
    /// How far it is beyond the current round.
    ahead: usize,
    values: FxHashMap<Operand, Lanes>,
}

impl Emitter<'_, '_> {
    pub(super) fn wide_rounds(&mut self, mut copy: Unchecked, wide: &Wide, rounds: ir::Value) {
        for &(stored, other) in &wide.hazards {
            let apart = self.are_apart(&copy, stored, other);
            self.or_checked(&copy, apart);
        }
        let at_once = wide.rounds_at_once;
        let rounds = self.code.ins().band_imm_s(rounds, -(at_once as i64));
        let totals: Vec<_> = wide.reductions.iter().map(|it| self.empty_total(&copy, it)).collect();
        let (header, totals) = self.begin_rounds(&mut copy, &totals);

        let mut terms = vec![Vec::new(); totals.len()];
        for ahead in (0..at_once).step_by(LANES) {
            let mut group = Group { copy: &copy, ahead, values: FxHashMap::default() };
            self.transfer(&mut group, wide);
            for (terms, reduction) in terms.iter_mut().zip(&wide.reductions) {
                terms.extend(reduction.terms.iter().flat_map(|&term| self.lanes(&mut group, term)));
            }
        }
        // A total comes last, so that one round waits for the one before by a single operation.
        let parts = wide.reductions.iter().zip(terms).zip(totals);
        let totals: Vec<_> = parts
            .map(|((reduction, terms), total)| {
                self.combine(reduction.op, terms.into_iter().chain([total]))
            })
            .collect();
        self.end_round(&copy, header, at_once, rounds, &totals);
        let parts = wide.reductions.iter().zip(totals);
        let results: Vec<_> =
            parts.map(|(it, total)| self.finish_total(&copy, it, total)).collect();
        self.resume_checked(&copy, rounds, &results);
    }

    /// Whether no round of a group can touch what another stores.
    fn are_apart(&mut self, copy: &Unchecked, stored: Cursor, other: Cursor) -> ir::Value {
        let streams = [stored, other].map(|cursor| &copy.counted.streams[cursor.stream]);
        if copy.counted.step(&streams[1].first) == 0 {
            let [a, b] = streams.map(|stream| self.operand(stream.array));
            return self.code.ins().icmp(IntCC::NotEqual, a, b);
        }
        let [a, b] = [stored, other].map(|cursor| {
            let address = self.element_at(copy, cursor);
            self.pointer(address)
        });
        let distance = self.code.ins().isub(a, b);
        let distance = self.code.ins().iabs(distance);
        // The same element is safe too, and less one it is the greatest distance.
        let between = self.code.ins().iadd_imm_s(distance, -1);
        let span = LANES * element(copy, stored).bytes();
        self.code.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, between, span as i64 - 1)
    }

    fn empty_total(&mut self, copy: &Unchecked, reduction: &Reduction) -> ir::Value {
        let mut neutral = copy.initial_value(reduction.param);
        if let Binary::Add | Binary::Xor = reduction.op {
            let ty = scalar::type_of(self.code, neutral);
            neutral = self.code.ins().iconst(ty, 0);
        }
        self.splat(neutral)[0]
    }

    fn finish_total(&mut self, copy: &Unchecked, of: &Reduction, total: ir::Value) -> ir::Value {
        let lanes = 0..scalar::type_of(self.code, total).lane_count() as u8;
        let mut parts: Vec<_> =
            lanes.map(|lane| self.code.ins().extractlane(total, lane)).collect();
        parts.push(copy.initial_value(of.param));
        self.combine(of.op, parts.into_iter())
    }

    fn combine(&mut self, op: Binary, parts: impl Iterator<Item = ir::Value>) -> ir::Value {
        parts.reduce(|a, b| scalar::binary(self.code, op, a, b)).expect("there is a part")
    }

    /// Makes the group's loads and stores, and works out only what the stores need.
    fn transfer(&mut self, group: &mut Group, wide: &Wide) {
        let copy = group.copy;
        for &(mut cursor, value, stores) in &wide.transfers {
            let moves = copy.counted.step(&copy.counted.streams[cursor.stream].first) != 0;
            cursor.offset += if moves { group.ahead } else { 0 };
            if stores {
                let lanes = self.lanes(group, value);
                self.store_lanes(copy, cursor, lanes);
            } else if moves {
                group.values.insert(value, self.load_lanes(copy, cursor));
            } else {
                let address = self.element_at(copy, cursor);
                let same = self.load_as(Storage::Scalar(element(copy, cursor)), address);
                group.values.insert(value, self.splat(same));
            }
        }
    }

    fn load_lanes(&mut self, copy: &Unchecked, cursor: Cursor) -> Lanes {
        let (element, address) = (element(copy, cursor), self.element_at(copy, cursor));
        let (ty, bytes) = (vector_of(scalar::element_type(element)), LANES * element.bytes());
        if bytes >= VECTOR_BYTES {
            let offsets = (0..bytes).step_by(VECTOR_BYTES);
            return offsets.map(|offset| self.load(ty, address.plus(offset))).collect();
        }
        let packed = self.load(integer_of(bytes), address);
        let packed = self.code.ins().scalar_to_vector(vector_of(integer_of(bytes)), packed);
        let mut lanes = self.reinterpret(ty, packed);
        while scalar::type_of(self.code, lanes) != I32X4 {
            lanes = match element {
                Scalar::Char => self.code.ins().uwiden_low(lanes),
                _ => self.code.ins().swiden_low(lanes),
            };
        }
        vec![lanes]
    }

    fn store_lanes(&mut self, copy: &Unchecked, cursor: Cursor, mut lanes: Lanes) {
        let (size, address) = (element(copy, cursor).bytes(), self.element_at(copy, cursor));
        if LANES * size < VECTOR_BYTES {
            let low_bytes = (0..VECTOR_BYTES).map(|at| (at / size % LANES * 4 + at % size) as u8);
            let order = self.code.func.dfg.immediates.push(low_bytes.collect());
            let bytes = self.reinterpret(I8X16, lanes[0]);
            let packed = self.code.ins().shuffle(bytes, bytes, order);
            let packed = self.reinterpret(vector_of(integer_of(LANES * size)), packed);
            lanes[0] = self.code.ins().extractlane(packed, 0);
        }
        for (part, vector) in lanes.into_iter().enumerate() {
            self.store(address.plus(part * VECTOR_BYTES), vector);
        }
    }

    fn lanes(&mut self, group: &mut Group, operand: Operand) -> Lanes {
        if let Some(lanes) = group.values.get(&operand) {
            return lanes.clone();
        }
        let counted = &group.copy.counted;
        let lanes = match (operand, counted.definition(operand)) {
            (_, Some(arith)) => self.wide_arith(group, arith),
            (Operand::Value(counter), None) if !counted.is_invariant(operand) => {
                let now = self.counter(group.copy, counter, group.copy.round).expect("it counts");
                let rounds = (group.ahead as i32..).take(LANES);
                let moves = rounds.map(|round| round.wrapping_mul(counted.counters[&counter]));
                let moves: ConstantData = moves.flat_map(i32::to_le_bytes).collect();
                let moves = self.code.func.dfg.constants.insert(moves);
                let (now, moves) = (self.splat(now)[0], self.code.ins().vconst(I32X4, moves));
                vec![self.code.ins().iadd(now, moves)]
            }
            (_, None) => {
                let same = self.operand(operand);
                self.splat(same)
            }
        };
        group.values.insert(operand, lanes.clone());
        lanes
    }

    fn wide_arith(&mut self, group: &mut Group, arith: Arith) -> Lanes {
        match arith {
            Arith::Unary(Unary::Convert(to), a) => {
                let ints = self.lanes(group, a)[0];
                self.convert_ints(ints, to)
            }
            Arith::Unary(op, a) => {
                let a = self.lanes(group, a);
                a.into_iter().map(|a| scalar::unary(self.code, op, a)).collect()
            }
            Arith::Binary(op, a, b) => {
                let a = self.lanes(group, a);
                let b = match op {
                    Binary::Shl | Binary::Shr | Binary::Ushr => vec![self.operand(b); a.len()],
                    _ => self.lanes(group, b),
                };
                a.into_iter().zip(b).map(|(a, b)| scalar::binary(self.code, op, a, b)).collect()
            }
            Arith::Compare(op, a, b) => {
                let [a, b] = [a, b].map(|operand| self.lanes(group, operand)[0]);
                vec![scalar::compare(self.code, op, a, b)]
            }
            Arith::Select(test, a, b) => {
                let [mask, a, b] = [test, a, b].map(|operand| self.lanes(group, operand)[0]);
                let mask = self.reinterpret(scalar::type_of(self.code, a), mask);
                vec![self.code.ins().bitselect(mask, a, b)]
            }
            Arith::Fma(..) => unreachable!("it has no vector form"),
        }
    }

    fn convert_ints(&mut self, ints: ir::Value, to: Scalar) -> Lanes {
        match to {
            Scalar::Long => {
                vec![self.code.ins().swiden_low(ints), self.code.ins().swiden_high(ints)]
            }
            Scalar::Float => vec![self.code.ins().fcvt_from_sint(F32X4, ints)],
            _ => {
                let lost = self.operand(Operand::int(32 - 8 * to.bytes() as i32));
                let back = if to == Scalar::Char { Binary::Ushr } else { Binary::Shr };
                let high = self.code.ins().ishl(ints, lost);
                vec![scalar::binary(self.code, back, high, lost)]
            }
        }
    }

    fn splat(&mut self, mut value: ir::Value) -> Lanes {
        if scalar::type_of(self.code, value).bits() < I32.bits() {
            value = self.code.ins().uextend(I32, value);
        }
        let ty = vector_of(scalar::type_of(self.code, value));
        vec![self.code.ins().splat(ty, value); LANES / ty.lane_count() as usize]
    }

    fn reinterpret(&mut self, ty: ir::Type, vector: ir::Value) -> ir::Value {
        self.code.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), vector)
    }
}

fn element(copy: &Unchecked, cursor: Cursor) -> Scalar {
    match copy.counted.streams[cursor.stream].storage {
        Storage::Scalar(scalar) => scalar,
        Storage::Ref => unreachable!("references have no lanes"),
    }
}

fn vector_of(lane: ir::Type) -> ir::Type {
    lane.by(VECTOR_BYTES as u32 / lane.bytes()).expect("a lane fits in a vector")
}

fn integer_of(bytes: usize) -> ir::Type {
    ir::Type::int_with_byte_size(bytes as u16).expect("it is the size of an integer")
}
