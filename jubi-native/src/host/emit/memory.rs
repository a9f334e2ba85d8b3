//! Loads and stores, each in a region that tells Cranelift what it cannot overlap.

use std::cell::Cell;

use cranelift_codegen::ir::{self, AliasRegionData, InstBuilder, MemFlagsData};
use jubi_ir::Storage;

use super::Emitter;
use crate::scalar;

#[derive(Clone, Copy)]
pub(super) enum Region {
    /// An object's class and extents, and the tables that they index.
    Headers,
    Fields(Storage),
    Elements(Storage),
    Statics,
    /// What Rust changes in a request: the exchange, and heap words.
    Exchange,
    Roots,
}

#[derive(Clone, Copy)]
pub(super) struct Address {
    region: Region,
    base: ir::Value,
    offset: i32,
}

impl Region {
    pub fn at(self, base: ir::Value, offset: usize) -> Address {
        Address { region: self, base, offset: offset as i32 }
    }

    fn number(self) -> u32 {
        let by_type = |storage| match storage {
            Storage::Ref => 0,
            Storage::Scalar(scalar) => 2 * (1 + scalar as u32),
        };
        match self {
            Region::Headers => 0,
            Region::Statics => 1,
            Region::Exchange => 2,
            Region::Roots => 3,
            Region::Fields(storage) => 4 + by_type(storage),
            Region::Elements(storage) => 5 + by_type(storage),
        }
    }
}

impl Address {
    pub fn plus(self, bytes: usize) -> Address {
        Address { offset: self.offset + bytes as i32, ..self }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn absolute<T>(&mut self, region: Region, address: *const T) -> Address {
        region.at(self.word(address as u64), 0)
    }

    /// A cell of the exchange. They share one base, so that neighbours need one register.
    pub(super) fn shared<T>(&mut self, cell: &Cell<T>) -> Address {
        let base = (&raw const *self.machine.exchange).addr();
        Region::Exchange.at(self.word(base as u64), cell.as_ptr().addr() - base)
    }

    /// An entry of a table of `bytes`-sized entries, for an unsigned `int` index.
    pub(super) fn indexed(&mut self, base: ir::Value, index: ir::Value, bytes: usize) -> ir::Value {
        let index = self.widen(index);
        let offset = self.code.ins().ishl_imm_u(index, i64::from(bytes.ilog2()));
        self.code.ins().iadd(base, offset)
    }

    pub(super) fn pointer(&mut self, address: Address) -> ir::Value {
        self.code.ins().iadd_imm_s(address.base, i64::from(address.offset))
    }

    pub(super) fn widen(&mut self, value: ir::Value) -> ir::Value {
        match scalar::type_of(self.code, value) {
            ir::types::I64 => value,
            _ => self.code.ins().uextend(ir::types::I64, value),
        }
    }

    pub(super) fn load(&mut self, ty: ir::Type, from: Address) -> ir::Value {
        let flags = self.flags(from.region);
        self.code.ins().load(ty, flags, from.base, from.offset)
    }

    pub(super) fn store(&mut self, to: Address, value: ir::Value) {
        let flags = self.flags(to.region);
        self.code.ins().store(flags, value, to.base, to.offset);
    }

    pub(super) fn load_as(&mut self, storage: Storage, from: Address) -> ir::Value {
        let Storage::Scalar(scalar) = storage else { return self.load(ir::types::I64, from) };
        let element = self.load(scalar::element_type(scalar), from);
        scalar::extend(self.code, scalar, element)
    }

    pub(super) fn store_as(&mut self, storage: Storage, to: Address, value: ir::Value) {
        let element = match storage {
            Storage::Scalar(scalar) => scalar::reduce(self.code, scalar, value),
            Storage::Ref => value,
        };
        self.store(to, element);
    }

    fn flags(&mut self, region: Region) -> MemFlagsData {
        let data = AliasRegionData { user_id: region.number(), description: "".into() };
        // A vector of elements is aligned only as one of them is.
        MemFlagsData::new()
            .with_notrap()
            .with_alias_region(Some(self.code.func.dfg.alias_regions.insert(data)))
    }
}
