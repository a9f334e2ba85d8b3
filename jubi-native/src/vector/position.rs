//! Where in its array each lane's element is.

use jubi_ir::{Binary, Buffer, Element, Operand, Range, Unary};

use super::emitter::*;
use super::group::{Held, Vectoriser};
use crate::table::{FEWEST_TILED_ROWS, TILE_ROWS};

impl Vectoriser<'_> {
    /// An index that is unchanged if it is in bounds, and otherwise is in bounds or 0.
    pub fn clamp(&self, index: Operand, extent: Operand) -> Held {
        let emitter = self.emitter;
        let last = self.last_index(extent);
        let pack = match self.held(index) {
            Held::Uniform(index) => return Held::Uniform(self.clamp_scalar(index, extent)),
            Held::Numbers(pack) if pack.lane <= Lane::I32 => pack,
            held => self.expand(&held, Lane::I32),
        };
        let most = (1_i64 << pack.lane.bits().min(31)) - 1;
        let last =
            self.simd.splat(pack.lane, emitter.binary(Binary::Min, last, emitter.int(most as i32)));
        let clamped = self.simd.binary(LaneBinary::MinUnsigned, &pack, &last);
        Held::Numbers(clamped.holding(Range { min: 0, max: most }))
    }

    pub fn clamp_scalar(&self, index: Reg, extent: Operand) -> Reg {
        let last = self.last_index(extent);
        self.emitter.select(self.emitter.below(index, last), index, last)
    }

    /// It is 0 in an empty array.
    fn last_index(&self, extent: Operand) -> Reg {
        let emitter = self.emitter;
        let last = emitter.binary(Binary::Sub, self.uniform(extent), emitter.int(1));
        emitter.binary(Binary::Max, last, emitter.int(0))
    }

    /// A position that may be read in every lane, whatever the indices.
    pub fn clamped_position(&self, element: &Element) -> Held {
        let extents = &self.buffer(element).extents;
        let clamp = |(&index, &extent)| self.clamp(index, extent);
        let indices: Vec<Held> = element.indices.iter().zip(extents).map(clamp).collect();
        let position = self.position(element, &indices);
        if extents.len() == 1 || extents.iter().all(|&extent| self.range(extent).min > 0) {
            return position;
        }
        // A table with no elements has only the bytes after its end.
        let extents = extents.iter().map(|&extent| self.uniform(extent));
        let smallest = extents.reduce(|a, b| self.emitter.binary(Binary::Min, a, b));
        let [all, none] = [-1, 0].map(|bits| self.emitter.int(bits));
        let kept =
            self.emitter.select(self.is_nonzero(smallest.expect("it is a table")), all, none);
        self.on_ints(Binary::And, &position, kept)
    }

    /// As [`crate::table::position`].
    pub fn position(&self, element: &Element, indices: &[Held]) -> Held {
        let (emitter, extents) = (self.emitter, &self.buffer(element).extents);
        let row = &indices[0];
        if extents.len() == 1 {
            return row.clone();
        }
        let (zero, row_length) = (emitter.int(0), self.row_length(element));
        let mut column = Held::Uniform(zero);
        for (index, &extent) in indices.iter().zip(extents).skip(1) {
            column = self.sum(&self.on_ints(Binary::Mul, &column, self.uniform(extent)), index);
        }
        let is_plain =
            emitter.below(self.uniform(extents[0]), emitter.int(FEWEST_TILED_ROWS as i32));
        let shift = emitter.select(is_plain, zero, emitter.int(TILE_ROWS.ilog2() as i32));
        let tile_mask = emitter.binary(Binary::Shl, emitter.int(-1), shift);
        let tile =
            self.on_ints(Binary::Mul, &self.on_ints(Binary::And, row, tile_mask), row_length);
        let place = self.on_ints(Binary::And, row, emitter.unary(Unary::Not, tile_mask));
        self.sum(&self.sum(&tile, &place), &self.on_ints(Binary::Shl, &column, shift))
    }

    /// How many elements a row of a table has.
    pub fn row_length(&self, element: &Element) -> Reg {
        let extents = self.buffer(element).extents[1..].iter().map(|&extent| self.uniform(extent));
        extents.fold(self.emitter.int(1), |a, b| self.emitter.binary(Binary::Mul, a, b))
    }

    fn on_ints(&self, op: Binary, a: &Held, b: Reg) -> Held {
        if let Held::Uniform(a) = *a {
            return Held::Uniform(self.emitter.binary(op, a, b));
        }
        let a = self.expand(a, Lane::I32);
        Held::Numbers(match LaneBinary::of(op) {
            Some(op) => self.simd.binary(op, &a, &self.simd.splat(Lane::I32, b)),
            None => self.simd.shift(op, &a, b),
        })
    }

    fn sum(&self, a: &Held, b: &Held) -> Held {
        if let Held::Uniform(b) = *b {
            return self.on_ints(Binary::Add, a, b);
        }
        let [a, b] = [a, b].map(|held| self.expand(held, Lane::I32));
        Held::Numbers(self.simd.binary(LaneBinary::Add, &a, &b))
    }

    /// The address of the position that uniform indices give.
    pub fn uniform_address(&self, element: &Element, position: Held) -> Reg {
        let Held::Uniform(position) = position else {
            unreachable!("uniform indices give a uniform position")
        };
        self.address(element, position)
    }

    pub fn address(&self, element: &Element, position: Reg) -> Reg {
        let bytes = self.buffer(element).element.bytes();
        self.emitter.element_address(self.data_of(element.buffer), position, bytes)
    }

    pub fn element_lane(&self, element: &Element) -> Lane {
        Lane::of(self.buffer(element).element)
    }

    pub fn buffer(&self, element: &Element) -> &Buffer {
        &self.plan.kernel.buffers[element.buffer]
    }
}
