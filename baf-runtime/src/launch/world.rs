//! The heap as the specialiser and a launch read it.

use cranelift_entity::EntityRef;
use jubi_ir::host::{ClassId, FieldId, StaticId};
use jubi_ir::{Cell, Const, ObjectId, Scalar, Storage, World};
use jubi_native::host::{Machine, Object};

use crate::array::{self, Array};

#[derive(Clone, Copy)]
pub(super) struct LiveWorld<'a>(pub &'a Machine);

impl World for LiveWorld<'_> {
    type Object = Object;

    fn field(&mut self, object: Object, field: FieldId) -> Option<Object> {
        // SAFETY: the specialiser reads only reference fields that the object has.
        unsafe { object.reference(self.0.layout().offsets[field]) }
    }

    fn static_field(&mut self, id: StaticId) -> Option<Object> {
        // SAFETY: the specialiser reads only statics that hold references.
        unsafe { Object::from_word(self.0.static_address(id).cast::<u64>().read()) }
    }

    fn class_of(&mut self, object: Object) -> Option<ClassId> {
        Some(object.class())
    }
}

impl LiveWorld<'_> {
    /// `None` unless the object is an array of primitives or a table.
    #[inline]
    pub fn array(self, object: Object) -> Option<Array> {
        Array::of(self.0, object)
    }

    pub fn is_instance(self, object: Object, of: ClassId) -> bool {
        object.class() == of || self.0.program().is_instance(object.class(), of)
    }

    fn field_address(self, object: Object, field: FieldId) -> *mut u8 {
        object.at(self.0.layout().offsets[field])
    }
}

/// The objects of one launch.
pub(super) struct Objects<'a> {
    pub world: LiveWorld<'a>,
    pub found: Vec<Object>,
}

impl<'a> Objects<'a> {
    pub fn new(machine: &'a Machine) -> Objects<'a> {
        Objects { world: LiveWorld(machine), found: Vec::new() }
    }

    pub fn extent(&self, array: ObjectId, dimension: u8) -> i32 {
        self.found[array.index()].extent(dimension) as i32
    }

    pub fn read(&self, cell: Cell) -> Const {
        // SAFETY: the cell holds this scalar.
        unsafe { array::load(self.scalar(cell), self.address(cell)) }
    }

    pub fn write(&self, cell: Cell, value: Const) {
        // SAFETY: the cell holds this scalar.
        unsafe { array::store(self.scalar(cell), self.address(cell), value.bits()) }
    }

    pub fn address(&self, cell: Cell) -> *mut u8 {
        match cell {
            Cell::Static(id) => self.world.0.static_address(id),
            Cell::Field(holder, id) => self.world.field_address(self.found[holder.index()], id),
        }
    }

    pub fn scalar(&self, cell: Cell) -> Scalar {
        let program = self.world.0.program();
        let field = match cell {
            Cell::Static(id) => &program.statics[id].field,
            Cell::Field(_, id) => &program.fields[id],
        };
        let Storage::Scalar(scalar) = field.storage else {
            unreachable!("a kernel has no references")
        };
        scalar
    }
}
