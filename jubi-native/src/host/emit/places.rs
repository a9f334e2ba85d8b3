//! Reads and writes of slots, statics, fields and elements, with their checks.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types::I32};
use jubi_ir::host::{HostOp, Place};
use jubi_ir::{Block, Operand, StmtKind, Storage};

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
        if let Place::Field(holder, _) | Place::Element { array: holder, .. } = *place
            && storage == Storage::Ref
            && operand.as_const().is_none()
        {
            self.barrier(holder);
        }
        self.store_as(storage, address, value);
    }

    /// Lets the collector know of an old object that may come to hold a new one.
    fn barrier(&mut self, holder: Operand) {
        if self.facts.unwatched.replace(holder) != Some(holder) {
            let holder = self.operand(holder);
            let word = self.load(I32, Region::Exchange.at(holder, object::HEAP_WORD));
            let watched = self.code.ins().band_imm_u(word, i64::from(object::WATCHED));
            let clear = self.code.ins().icmp_imm_u(IntCC::Equal, watched, 0);
            self.ensure(clear, Request::Remember, &[holder]);
        }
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
                let storage = program.fields[field].storage;
                (storage, Region::Fields(storage).at(self.not_null(object), layout.offsets[field]))
            }
            Place::Element { array, storage, ref indices } => {
                let unchecked = self.unchecked_element(place);
                (
                    storage,
                    unchecked.unwrap_or_else(|| self.element(array, storage, indices, access)),
                )
            }
        }
    }

    pub(super) fn element(
        &mut self,
        array: Operand,
        storage: Storage,
        indices: &[Operand],
        access: Access,
    ) -> Address {
        let rank = indices.len() as u8;
        // A length that was read early does the null check too.
        let is_read = self.lengths.contains_key(&array) && !self.may_leave(storage);
        let base = if is_read { self.operand(array) } else { self.not_null(array) };
        let indices = self.operands(indices);
        for (dimension, &index) in (0..).zip(&indices) {
            let may_leave = dimension == 0 && self.may_leave(storage);
            let limit = self.limit(array, storage, dimension, access);
            let within = self.code.ins().icmp(IntCC::UnsignedLessThan, index, limit);
            let check = if may_leave { Self::ensure } else { Self::require };
            check(self, within, Request::Index { dimension, access }, &[base, index]);
        }
        self.facts.not_null(array);
        let position =
            if rank == 1 { indices[0] } else { self.table_position(array, base, &indices) };
        let element = self.indexed(base, position, storage_bytes(storage));
        Region::Elements(storage).at(element, object::data_offset(rank))
    }

    /// What an index is compared with.
    pub(super) fn limit(
        &mut self,
        array: Operand,
        storage: Storage,
        dimension: u8,
        access: Access,
    ) -> ir::Value {
        let base = self.operand(array);
        match dimension == 0 && self.may_leave(storage) {
            true => self.load(I32, Region::Headers.at(base, access.limit_offset())),
            false => self.header_word(array, base, object::extent_offset(dimension)),
        }
    }

    /// Reads the lengths of the arrays that an innermost loop indexes and does not define.
    pub(super) fn read_lengths(&mut self, body: &Block<HostOp>) {
        let (mut arrays, mut is_innermost) = (Vec::new(), true);
        body.walk(&mut |stmt| {
            is_innermost &= !stmt.is_loop();
            if let StmtKind::Op(Some(_), HostOp::Load(place))
            | StmtKind::Op(_, HostOp::Store(place, _)) = &stmt.kind
                && let Place::Element { array: Operand::Value(array), storage, .. } = *place
                && self.values[array].is_some()
                && !self.may_leave(storage)
            {
                arrays.push(array.into());
            }
        });
        for array in arrays.into_iter().filter(|_| is_innermost) {
            if !self.lengths.contains_key(&array) {
                let length = self.unless_null(array, I32, |this, base| {
                    this.header_word(array, base, object::extent_offset(0))
                });
                self.lengths.insert(array, length);
            }
        }
    }

    fn may_leave(&self, element: Storage) -> bool {
        element != Storage::Ref && self.machine.arrays == Arrays::MayLeave
    }

    /// A word of an array's header that never changes.
    fn header_word(&mut self, array: Operand, base: ir::Value, offset: usize) -> ir::Value {
        match (self.facts.object(array), self.lengths.get(&array)) {
            (Some(known), _) => self.code.ins().iconst(I32, i64::from(known.get(offset))),
            (None, Some(&length)) if offset == object::extent_offset(0) => length,
            (None, _) => self.load(I32, Region::Headers.at(base, offset)),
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
