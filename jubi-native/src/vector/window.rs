//! Gathers whose indices lie close together, as they do when neighbouring iterations search sorted
//! data. A few whole registers are loaded, and each lane picks its element out of them.

use jubi_ir::{Binary, Element, Operand, Unary};

use super::emitter::*;
use super::group::{Held, Vectoriser};
use super::simd::Pack;
use crate::table::TILE_ROWS;

/// Where the elements are, if the guards hold.
pub struct Windows {
    pub guards: Vec<Reg>,
    /// The first index of the window of each register of lanes.
    starts: Vec<Reg>,
    /// Each lane's index within its window.
    places: Pack,
    registers: usize,
}

impl Vectoriser<'_> {
    /// Whether the processor can pick such elements out of registers, and a group fills one.
    pub fn can_pick(&self, lane: Lane) -> bool {
        let per_register = self.emitter.register_bytes() / lane.bytes();
        lane.bytes() >= 4 && (8..=self.simd.lanes).contains(&per_register)
    }

    /// `None` if the processor cannot pick such elements, or windows would not be in order.
    pub fn windows(&self, element: &Element) -> Option<Windows> {
        let (emitter, simd) = (self.emitter, self.simd);
        let (extents, lane) = (&self.buffer(element).extents, self.element_lane(element));
        let is_table = extents.len() > 1;
        let picked = if is_table { lane } else { lane.max(Lane::I32) };
        if !self.can_pick(picked) || self.varying_axis(element) != Some(0) {
            return None;
        }
        let (per_load, count) = (emitter.register_bytes() / lane.bytes(), simd.registers(picked));
        let (indices, length) = (self.pack(element.indices[0], Lane::I32), WINDOW * per_load);
        let rows = self.range(extents[0]).max as usize;
        if !is_table && rows <= length {
            let (starts, registers) =
                (vec![emitter.int(0); count], rows.div_ceil(per_load).next_power_of_two());
            return Some(Windows { guards: Vec::new(), starts, places: indices, registers });
        }

        let (last_start, lanes) = (self.last_start(element, length), simd.per_register(picked));
        let start = |k: usize| {
            // The first lane's index is nearly always among the lowest.
            let index = self.leading_index(element.indices[0], k * lanes, lanes);
            let low = emitter.binary(Binary::Sub, index, emitter.int(per_load as i32 / 2));
            let low = emitter.binary(Binary::Min, low, last_start);
            let low = emitter.binary(Binary::Max, low, emitter.int(0));
            emitter.binary(Binary::And, low, emitter.int(-(per_load as i32)))
        };
        let starts: Vec<Reg> = (0..count).map(start).collect();
        let places = simd.binary(LaneBinary::Sub, &indices, &self.in_their_lanes(&starts));
        let outside = simd.at_least_unsigned(&places, &simd.constant(Lane::I32, length as i64));
        let mut guards = self.extent_guards(element, 0, if is_table { length } else { 0 });
        guards.push(emitter.unary(Unary::Not, simd.any(&self.active_and(&outside))));
        Some(Windows { guards, starts, places, registers: WINDOW })
    }

    /// The index in the first of some lanes that computed it. Those may be more than are active now,
    /// but all of its uses then share a window, and need not wait for each other's conditions.
    fn leading_index(&self, index: Operand, first: usize, lanes: usize) -> Reg {
        let (emitter, simd) = (self.emitter, self.simd);
        if let Some((rest, term)) = self.plan.uniform_term(index) {
            return emitter.binary(
                Binary::Add,
                self.leading_index(rest, first, lanes),
                self.uniform(term),
            );
        }
        let computed = index.as_value().and_then(|value| self.computed_in[value].as_ref());
        let bits = computed.map_or_else(|| simd.all_bits(), |mask| simd.bits(mask));
        let bits = emitter.binary(Binary::Ushr, bits, emitter.int(first as i32));
        let bits = emitter.binary(Binary::Or, bits, emitter.int(1 << (lanes - 1)));
        let per_register = simd.per_register(Lane::I32);
        let skipped = emitter.int((first % per_register) as i32);
        let leader = emitter.binary(Binary::Add, emitter.trailing_zeros(bits), skipped);
        let indices = self.pack(index, Lane::I32).regs[first / per_register];
        emitter.wide().expect("there are windows").int_at(indices, leader)
    }

    /// Bytes and `short`s are picked as parts of `int`s.
    pub fn load_windows(&self, element: &Element, windows: &Windows) -> Pack {
        let (simd, lane) = (self.simd, self.element_lane(element));
        if lane >= Lane::I32 {
            let places = simd.resize(&windows.places, lane.integer());
            return self.pick(element, windows, &places).as_lane(lane);
        }
        let places = simd.shift_by(Binary::Ushr, &windows.places, (4 / lane.bytes()).ilog2());
        let bits = simd.shift_by(Binary::Shl, &windows.places, lane.bits().ilog2());
        let (ints, bits) =
            (self.pick(element, windows, &places), simd.with_constant(LaneBinary::And, &bits, 31));
        let wide = self.emitter.wide().expect("there are windows");
        simd.resize(
            &ints.zip(&bits, |int, bits| wide.shift_each(Binary::Ushr, Lane::I32, int, bits)),
            lane,
        )
    }

    fn pick(&self, element: &Element, windows: &Windows, places: &Pack) -> Pack {
        let (emitter, lane) = (self.emitter, places.lane);
        let (bytes, wide) = (emitter.register_bytes(), emitter.wide().expect("there are windows"));
        let memory = if windows.guards.is_empty() { self.memory(element) } else { Memory::Mutable };
        let pick = |(&start, &places): (&Reg, &Reg)| {
            let load = |k| {
                emitter.load_vector(lane, self.part_of_window(element, start, k), bytes, memory)
            };
            wide.pick(lane, &(0..windows.registers).map(load).collect::<Vec<_>>(), places)
        };
        Pack::new(lane, windows.starts.iter().zip(&places.regs).map(pick).collect())
    }

    /// The address of one of a window's registers.
    fn part_of_window(&self, element: &Element, start: Reg, k: usize) -> Address {
        let (emitter, size) = (self.emitter, self.element_lane(element).bytes());
        let offset = k * emitter.register_bytes();
        if self.buffer(element).extents.len() == 1 {
            return Address(self.address(element, start), offset as i32);
        }
        let [within, whole] = [offset / size % TILE_ROWS, offset / size / TILE_ROWS * TILE_ROWS]
            .map(|rows| emitter.int(rows as i32));
        let in_first_tile =
            self.address_with(element, 0, emitter.binary(Binary::Add, start, within));
        let skipped = emitter.binary(Binary::Mul, self.row_length(element), whole);
        Address(emitter.element_address(in_first_tile, skipped, size), 0)
    }

    /// A window may go on past an array's end, but only to the end of a table's last tile.
    fn last_start(&self, element: &Element, length: usize) -> Reg {
        let (emitter, extents) = (self.emitter, &self.buffer(element).extents);
        let rows = self.uniform(extents[0]);
        if extents.len() == 1 {
            return rows;
        }
        let padded = emitter.binary(Binary::Add, rows, emitter.int(TILE_ROWS as i32 - 1));
        let padded = emitter.binary(Binary::And, padded, emitter.int(-(TILE_ROWS as i32)));
        emitter.binary(Binary::Sub, padded, emitter.int(length as i32))
    }

    /// Spreads one `int` over each of as many equal runs of lanes.
    fn in_their_lanes(&self, ints: &[Reg]) -> Pack {
        let simd = self.simd;
        let splat = |&int: &Reg| self.expand(&Held::Uniform(int), Lane::I32).regs[0];
        let splats: Vec<Reg> = ints.iter().map(splat).collect();
        if splats.len() == simd.registers(Lane::I32) {
            return Pack::new(Lane::I32, splats);
        }
        let half = simd.lanes / ints.len();
        let is_second = self.emitter.vector(Lane::I32, &|k| -i64::from(k >= half));
        let pair = |pair: &[Reg]| self.emitter.blend(Lane::I32, is_second, pair[1], pair[0]);
        Pack::new(Lane::I32, splats.chunks(2).map(pair).collect())
    }
}
