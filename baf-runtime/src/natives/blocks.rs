//! The arrays that a data file is read into and written from.

use std::borrow::Cow;

use jubi_ir::{Scalar, Storage};
use jubi_native::host::{Access, Object, Shape, Stop, data_offset};

use crate::array::Array;
use crate::data::{Checked, Column, Values};
use crate::vm::Vm;

const NOT_A_BLOCK: &str = "this needs an array or a table of primitives";
/// An array of arrays may hold itself.
const MAX_RANK: usize = 32;

/// An array of primitives, a table, or arrays of arrays that make a rectangle.
pub(super) struct Block {
    pub scalar: Scalar,
    pub shape: Vec<usize>,
    parts: Vec<(Object, Array)>,
}

impl Block {
    pub fn of(vm: &Vm, object: Object) -> Checked<Block> {
        let firsts = std::iter::successors(items(vm, object), |it| items(vm, *it.first()?));
        let mut shape = Vec::from_iter(firsts.take(MAX_RANK + 1).map(|it| it.len()));
        if shape.len() > MAX_RANK {
            return Err(NOT_A_BLOCK.into());
        }
        let mut level = vec![object];
        for &length in &shape {
            let rows = level.iter().map(|&it| items(vm, it).filter(|it| it.len() == length));
            level = rows.collect::<Option<Vec<_>>>().ok_or(NOT_A_BLOCK)?.concat();
        }
        let parts = level.into_iter().map(|it| Some((it, Array::of(vm.machine, it)?)));
        let parts = parts.collect::<Option<Vec<_>>>().ok_or(NOT_A_BLOCK)?;
        let (_, first) = parts.first().ok_or(NOT_A_BLOCK)?;
        let (scalar, extents) = (first.element(), first.extents());
        if parts.iter().any(|(_, it)| it.element() != scalar || it.extents() != extents) {
            return Err("the array's rows differ in length or type".into());
        }
        shape.extend(extents.iter().map(|&extent| extent as usize));
        Ok(Block { scalar, shape, parts })
    }

    /// They last until the program goes on.
    pub fn values<'a>(&self, vm: &mut Vm) -> Result<Values<'a>, Stop> {
        let mut bytes = Cow::default();
        for (object, array) in &self.parts {
            vm.claim(*object, Access::Read)?;
            // SAFETY: the host has the array, and only the program could write it.
            let part = unsafe { array.packed() };
            if self.parts.len() == 1 { bytes = part } else { bytes.to_mut().extend(&*part) }
        }
        Ok(Values { scalar: self.scalar, bytes })
    }

    pub fn set(&self, vm: &mut Vm, values: &Values) -> Result<(), Stop> {
        let each = (values.bytes.len() / self.parts.len()).max(1);
        for ((object, array), bytes) in self.parts.iter().zip(values.bytes.chunks(each)) {
            vm.claim(*object, Access::Write)?;
            array.unpack(bytes);
        }
        Ok(())
    }
}

/// `None` unless it is an array of primitives or of strings.
pub(super) fn column<'a>(vm: &mut Vm, object: Object) -> Result<Option<Column<'a>>, Stop> {
    if let Some(strings) = items(vm, object) {
        let texts = strings.into_iter().map(|string| text(vm, string));
        return Ok(texts.collect::<Result<Option<_>, _>>()?.map(Column::Texts));
    }
    let block = Block::of(vm, object).ok().filter(|block| block.shape.len() == 1);
    block.map(|block| block.values(vm).map(Column::Numbers)).transpose()
}

/// `None` unless it is an array of references, with no null.
pub(super) fn items(vm: &Vm, array: Object) -> Option<Vec<Object>> {
    let shape = &vm.machine.layout().shapes[array.class()];
    matches!(shape, Shape::Array { element: Storage::Ref, rank: 1 }).then_some(())?;
    let offsets = (0..array.length() as usize).map(|at| data_offset(1) + at * size_of::<u64>());
    // SAFETY: these are elements of an array of references.
    offsets.map(|offset| unsafe { array.reference(offset) }).collect()
}

fn text(vm: &mut Vm, string: Object) -> Result<Option<String>, Stop> {
    let strings = vm.machine.program().strings;
    let offset = vm.machine.layout().offsets[strings.chars];
    // SAFETY: a string has this field.
    let chars = (string.class() == strings.class).then(|| unsafe { string.reference(offset) });
    chars.flatten().map(|chars| super::Arguments(&[chars.word()]).text(vm, 0)).transpose()
}
