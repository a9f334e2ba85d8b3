//! Where each field lies, and what the collector must know of each class.

use std::cmp::Reverse;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::Storage;
use jubi_ir::host::{ClassId, ClassKind, FieldId, Program};

use super::object::{ALIGNMENT, FIELDS};

pub struct Layout {
    pub shapes: PrimaryMap<ClassId, Shape>,
    pub offsets: SecondaryMap<FieldId, usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `references` are the offsets of the fields that hold one.
    Object {
        size: usize,
        references: Vec<usize>,
    },
    Array {
        element: Storage,
        rank: u8,
    },
}

pub fn storage_bytes(storage: Storage) -> usize {
    match storage {
        Storage::Scalar(scalar) => scalar.bytes(),
        Storage::Ref => size_of::<u64>(),
    }
}

impl Layout {
    pub(super) fn of(program: &Program) -> Layout {
        let mut offsets = SecondaryMap::new();
        let shape = |class| match program.classes[class].kind {
            ClassKind::Object => place_fields(program, class, &mut offsets),
            ClassKind::Scalars { element, rank } => {
                Shape::Array { element: Storage::Scalar(element), rank }
            }
            ClassKind::Refs { .. } => Shape::Array { element: Storage::Ref, rank: 1 },
        };
        Layout { shapes: program.classes.keys().map(shape).collect(), offsets }
    }
}

/// Inherited fields come first. A class's own go widest first, which leaves no gaps among them.
fn place_fields(
    program: &Program,
    class: ClassId,
    offsets: &mut SecondaryMap<FieldId, usize>,
) -> Shape {
    let lineage: Vec<ClassId> =
        std::iter::successors(Some(class), |&class| program.classes[class].parent).collect();
    let bytes = |field: FieldId| storage_bytes(program.fields[field].storage);
    let (mut end, mut references) = (FIELDS, Vec::new());
    for &ancestor in lineage.iter().rev() {
        let mut fields = program.classes[ancestor].fields.clone();
        fields.sort_by_key(|&field| Reverse(bytes(field)));
        for field in fields {
            offsets[field] = end.next_multiple_of(bytes(field));
            end = offsets[field] + bytes(field);
            if program.fields[field].storage == Storage::Ref {
                references.push(offsets[field]);
            }
        }
    }
    Shape::Object { size: end.next_multiple_of(ALIGNMENT), references }
}
