//! Allocation, and tests of an object's class.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use jubi_ir::host::ClassId;
use jubi_ir::{Const, Operand, Storage};

use super::Emitter;
use super::memory::Region;
use crate::host::object::{self, ALIGNMENT, DATA_ALIGNMENT};
use crate::host::requests::{Failure, Request};
use crate::host::{Shape, storage_bytes};

/// A longer literal is copied from memory rather than stored element by element.
const SHORT_LITERAL: usize = 8;

impl Emitter<'_, '_> {
    pub(super) fn new_object(&mut self, class: ClassId) -> ir::Value {
        let Shape::Object { size, .. } = self.machine.layout.shapes[class] else {
            unreachable!("an array has extents")
        };
        let start = self.cursor();
        let end = self.code.ins().iadd_imm_u(start, size as i64);
        self.bump(class, start, end, None)
    }

    pub(super) fn new_array(&mut self, class: ClassId, extents: &[Operand]) -> ir::Value {
        let extents = self.operands(extents);
        let [length] = extents[..] else {
            return self.ask(Request::Allocate(class), &extents, I64);
        };
        let header = object::data_offset(1) as i64;
        let cursor = self.cursor();
        let data = self.round_up(cursor, header, DATA_ALIGNMENT);
        let start = self.code.ins().iadd_imm_s(data, -header);
        // A negative length counts as huge, and so is left to the request to refuse.
        let end = self.indexed(data, length, storage_bytes(self.element_of(class)));
        let end = self.round_up(end, 0, ALIGNMENT);
        self.bump(class, start, end, Some(length))
    }

    pub(super) fn array_literal(&mut self, class: ClassId, items: &[Const]) -> ir::Value {
        let array = self.new_array(class, &[Operand::int(items.len() as i32)]);
        let element = self.element_of(class);
        let bytes = storage_bytes(element);
        if items.len() > SHORT_LITERAL {
            let image =
                items.iter().flat_map(|item| item.bits().to_le_bytes().into_iter().take(bytes));
            let image = self.links.tables.literal(image.collect());
            let image = self.word(image as u64);
            self.request(Request::Fill, &[array, image]);
            return array;
        }
        for (position, &item) in items.iter().enumerate() {
            let value = self.operand(item.into());
            let place =
                Region::Elements(element).at(array, object::data_offset(1) + position * bytes);
            self.store_as(element, place, value);
        }
        array
    }

    fn element_of(&self, class: ClassId) -> Storage {
        match self.machine.layout.shapes[class] {
            Shape::Array { element, .. } => element,
            Shape::Object { .. } => unreachable!("only an array has elements"),
        }
    }

    fn cursor(&mut self) -> ir::Value {
        let cursor = self.shared(&self.machine.buffer().cursor);
        self.load(I64, cursor)
    }

    fn round_up(&mut self, address: ir::Value, plus: i64, alignment: usize) -> ir::Value {
        let beyond = self.code.ins().iadd_imm_u(address, plus + alignment as i64 - 1);
        self.code.ins().band_imm_s(beyond, -(alignment as i64))
    }

    /// Takes `start..end` from the buffer, or asks for the object if that is beyond it.
    fn bump(
        &mut self,
        class: ClassId,
        start: ir::Value,
        end: ir::Value,
        length: Option<ir::Value>,
    ) -> ir::Value {
        let buffer = self.machine.buffer();
        let limit = self.shared(&buffer.limit);
        let limit = self.load(I64, limit);
        let fits = self.code.ins().icmp(IntCC::UnsignedLessThanOrEqual, end, limit);
        let done = self.new_block();
        let object = self.code.append_block_param(done, I64);

        let usual = self.unless(fits);
        let asked = self.ask(Request::Allocate(class), length.as_slice(), I64);
        self.code.ins().jump(done, &[asked.into()]);

        self.code.switch_to_block(usual);
        let cursor = self.shared(&buffer.cursor);
        self.store(cursor, end);
        let class = self.class_number(class);
        self.store(Region::Headers.at(start, object::CLASS), class);
        if let Some(length) = length {
            for offset in [object::READABLE, object::WRITABLE, object::extent_offset(0)] {
                self.store(Region::Headers.at(start, offset), length);
            }
        }
        self.code.ins().jump(done, &[start.into()]);
        self.code.switch_to_block(done);
        object
    }

    pub(super) fn class_of(&mut self, object: ir::Value) -> ir::Value {
        self.load(I32, Region::Headers.at(object, object::CLASS))
    }

    fn class_number(&mut self, class: ClassId) -> ir::Value {
        self.code.ins().iconst(I32, i64::from(class.as_u32()))
    }

    pub(super) fn instance_of(&mut self, object: Operand, of: ClassId) -> ir::Value {
        self.unless_null(object, I8, |this, object| {
            let class = this.class_of(object);
            this.is_subtype(class, of)
        })
    }

    pub(super) fn check_cast(&mut self, object: Operand, to: ClassId) {
        self.unless_null(object, I32, |this, object| {
            let class = this.class_of(object);
            let (is_subtype, to) = (this.is_subtype(class, to), this.class_number(to));
            this.require(is_subtype, Request::Raise(Failure::BadCast), &[class, to]);
            class
        });
    }

    /// Arrays are covariant, so what one may hold is known only at run time.
    pub(super) fn check_store(&mut self, array: Operand, value: Operand) {
        let array = self.operand(array);
        self.unless_null(value, I32, |this, value| {
            let [array_class, class] = [array, value].map(|object| this.class_of(object));
            let storable = this.links.tables.storable();
            let storable = this.word(storable as u64);
            let subtypes = this.look_up(I64, storable, array_class);
            let fits = this.look_up(I8, subtypes, class);
            this.require(fits, Request::Raise(Failure::BadStore), &[class]);
            class
        });
    }

    /// An integer that is computed from an object, or zero for a null.
    pub(super) fn unless_null(
        &mut self,
        object: Operand,
        ty: ir::Type,
        compute: impl FnOnce(&mut Self, ir::Value) -> ir::Value,
    ) -> ir::Value {
        let value = self.operand(object);
        if self.facts.is_not_null(object) {
            return compute(self, value);
        }
        let zero = self.code.ins().iconst(ty, 0);
        if object.as_const().is_some() {
            return zero;
        }
        let [present, done] = [(); 2].map(|()| self.new_block());
        self.code.ins().brif(value, present, [], done, &[zero.into()]);
        self.code.switch_to_block(present);
        let computed = compute(self, value);
        self.code.ins().jump(done, &[computed.into()]);
        let result = self.code.append_block_param(done, ty);
        self.code.switch_to_block(done);
        result
    }

    fn is_subtype(&mut self, class: ir::Value, of: ClassId) -> ir::Value {
        let program = &self.machine.program;
        match self.machine.summary.instances[of][..] {
            [] => self.operand(Operand::FALSE),
            [only] => self.code.ins().icmp_imm_u(IntCC::Equal, class, i64::from(only.as_u32())),
            _ => {
                let table = self.links.tables.subtypes(program, of);
                let table = self.word(table as u64);
                self.look_up(I8, table, class)
            }
        }
    }

    /// A class's entry in a table.
    pub(super) fn look_up(
        &mut self,
        ty: ir::Type,
        table: ir::Value,
        class: ir::Value,
    ) -> ir::Value {
        let entry = self.indexed(table, class, ty.bytes() as usize);
        self.load(ty, Region::Headers.at(entry, 0))
    }
}
