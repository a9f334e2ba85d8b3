//! Reads and writes of slots, statics, fields and elements, with their checks.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types::I32};
use jubi_ir::host::Place;
use jubi_ir::{Operand, Storage};

use super::Emitter;
use super::memory::{Address, Region};
use crate::host::liveness::Variable;
use crate::host::requests::Request;
use crate::host::{Access, Arrays, Settled, object, storage_bytes};

impl Emitter<'_, '_> {
    pub(super) fn load_place(&mut self, place: &Place) -> ir::Value {
        match *place {
            Place::Slot(slot) => return self.code.use_var(self.slots[slot]),
            Place::Static(id) => {
                if let Some(Settled::Object(object)) = self.machine.settled(id) {
                    return self.word(object.word());
                }
            }
            Place::Field(..) | Place::Element { .. } => {}
        }
        let (storage, address) = self.locate(place, Access::Read);
        self.load_as(storage, address)
    }

    pub(super) fn store_place(&mut self, place: &Place, operand: Operand) {
        let value = self.operand(operand);
        if let Place::Slot(slot) = *place {
            self.code.def_var(self.slots[slot], value);
            return self.root(Variable::Slot(slot), value);
        }
        let (storage, address) = self.locate(place, Access::Write);
        if let Place::Element { array, storage: Storage::Ref, .. } = *place {
            self.check_store(array, operand);
        }
        self.store_as(storage, address, value);
    }

    pub(super) fn extent(&mut self, array: Operand, dimension: u8) -> ir::Value {
        let base = self.not_null(array);
        self.header_word(array, base, object::extent_offset(dimension))
    }

    fn locate(&mut self, place: &Place, access: Access) -> (Storage, Address) {
        let (program, layout) = (&self.machine.program, &self.machine.layout);
        match *place {
            Place::Slot(_) => unreachable!("a slot is in a register"),
            Place::Static(id) => {
                let address = self.absolute(Region::Statics, self.machine.static_address(id));
                (program.statics[id].field.storage, address)
            }
            Place::Field(object, field) => {
                let address = Region::Fields.at(self.not_null(object), layout.offsets[field]);
                (program.fields[field].storage, address)
            }
            Place::Element { array, storage, ref indices } => {
                (storage, self.element(array, storage, indices, access))
            }
        }
    }

    fn element(
        &mut self,
        array: Operand,
        storage: Storage,
        indices: &[Operand],
        access: Access,
    ) -> Address {
        let rank = indices.len() as u8;
        let base = self.array_base(array);
        let indices = self.operands(indices);
        for (dimension, &index) in (0..).zip(&indices) {
            let may_leave = dimension == 0
                && storage != Storage::Ref
                && self.machine.arrays == Arrays::MayLeave;
            let limit = match may_leave {
                true => self.load(I32, Region::Headers.at(base, access.limit_offset())),
                false => self.header_word(array, base, object::extent_offset(dimension)),
            };
            let within = self.code.ins().icmp(IntCC::UnsignedLessThan, index, limit);
            let check = if may_leave { Self::ensure } else { Self::require };
            check(self, within, Request::Index { dimension, access }, &[base, index]);
        }
        let position =
            if rank == 1 { indices[0] } else { self.table_position(array, base, &indices) };
        let element = self.indexed(base, position, storage_bytes(storage));
        Region::Elements.at(element, object::data_offset(rank))
    }

    /// In a loop, null is replaced by an empty array. That choice moves out of the loop, where a
    /// check could not.
    fn array_base(&mut self, array: Operand) -> ir::Value {
        if self.facts.is_not_null(array) || !self.facts.is_invariant(array) {
            return self.not_null(array);
        }
        let (array, empty) = (self.operand(array), self.machine.exchange.no_array.as_ptr());
        let empty = self.word(empty as u64);
        self.code.ins().select(array, array, empty)
    }

    /// A word of an array's header that never changes.
    fn header_word(&mut self, array: Operand, base: ir::Value, offset: usize) -> ir::Value {
        match self.facts.object(array) {
            Some(known) => self.code.ins().iconst(I32, i64::from(known.get(offset))),
            None => self.load(I32, Region::Headers.at(base, offset)),
        }
    }

    /// As [`crate::table::position`] computes it.
    fn table_position(
        &mut self,
        table: Operand,
        base: ir::Value,
        indices: &[ir::Value],
    ) -> ir::Value {
        let shift = self.header_word(table, base, object::tile_shift_offset(indices.len() as u8));
        let row = self.widen(indices[0]);
        let tile = self.code.ins().ushr(row, shift);
        let mut column = tile;
        for (dimension, &index) in (1..).zip(&indices[1..]) {
            let extent = self.header_word(table, base, object::extent_offset(dimension));
            let [extent, index] = [extent, index].map(|value| self.widen(value));
            let before = self.code.ins().imul(column, extent);
            column = self.code.ins().iadd(before, index);
        }
        let ahead = self.code.ins().isub(column, tile);
        let ahead = self.code.ins().ishl(ahead, shift);
        self.code.ins().iadd(ahead, row)
    }
}
