//! Copying and comparing objects and arrays.

use jubi_ir::host::ClassKind;
use jubi_native::host::{Access, FIELDS, Object, Runtime, Shape, Stop, data_offset, storage_bytes};

use super::Arguments;
use crate::array::data_bytes;
use crate::vm::Vm;

const COPIED: u64 = 0;
const OUT_OF_BOUNDS: u64 = 1;
const INCOMPATIBLE: u64 = 2;

/// `(original, length)`: a shallow copy, with `length` elements if it is an array.
pub(super) fn duplicate(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let (original, length) = (arguments.object(0), [arguments.int(1) as u32]);
    let (extents, start, bytes): (&[u32], _, _) = match vm.machine.layout().shapes[original.class()]
    {
        Shape::Object { size, .. } => (&[], FIELDS, size - FIELDS),
        Shape::Array { element, rank } => {
            vm.claim(original, Access::Read)?;
            // SAFETY: the array has this rank, and its caller keeps it alive.
            let own = unsafe { &*original.extents(rank) };
            let extents = if rank == 1 { &length } else { own };
            if extents[0] > i32::MAX as u32 {
                return Err(vm.misused("Object.duplicate"));
            }
            let bytes = data_bytes(storage_bytes(element), own.min(extents));
            (extents, data_offset(rank), bytes.expect("the original exists"))
        }
    };
    let copy = vm.allocate(original.class(), extents).ok_or(Stop::OutOfMemory)?;
    // SAFETY: both objects have these bytes.
    unsafe { copy.at(start).copy_from_nonoverlapping(original.at(start), bytes) };
    Ok(copy.word())
}

/// `(from, fromStart, to, toStart, count)`, as `System.arraycopy`.
pub(super) fn copy(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let (from, to) = (arguments.object(0), arguments.object(2));
    let Some(bytes) = element_bytes(vm, from, to) else { return Ok(INCOMPATIBLE) };
    let [from_start, to_start, count] = [1, 3, 4].map(|at| arguments.int(at) as u32 as usize);
    if from_start + count > from.length() as usize || to_start + count > to.length() as usize {
        return Ok(OUT_OF_BOUNDS);
    }
    let elements = from_start..from_start + count;
    if vm
        .launcher
        .accelerators
        .copy(from, elements, to, to_start)
        .map_err(|reasons| vm.refuse(reasons))?
    {
        return Ok(COPIED);
    }
    vm.claim(from, Access::Read)?;
    vm.claim(to, Access::Write)?;
    vm.remember(to);
    let offset = |index| data_offset(1) + index * bytes;
    let fitting = storable(vm, from, offset(from_start), count, to);
    // SAFETY: both ranges are in bounds, and the elements suit their new array.
    unsafe { to.at(offset(to_start)).copy_from(from.at(offset(from_start)), fitting * bytes) };
    Ok(if fitting == count { COPIED } else { INCOMPATIBLE })
}

/// `(a, b, from)`: the first index from `from` at which the arrays' bits differ, or one ends.
pub(super) fn differing(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    const BLOCK: usize = 1024;
    let (a, b, from) = (arguments.object(0), arguments.object(1), arguments.int(2) as u32 as usize);
    let Some(bytes) = element_bytes(vm, a, b) else { return Ok(from as u64) };
    vm.claim(a, Access::Read)?;
    vm.claim(b, Access::Read)?;
    let count = (a.length().min(b.length()) as usize).saturating_sub(from);
    let [a, b] = [a, b].map(|array| {
        let start = data_offset(1) + from.min(array.length() as usize) * bytes;
        // SAFETY: both arrays have these elements, and their caller keeps them alive.
        unsafe { std::slice::from_raw_parts(array.at(start), count * bytes) }
    });
    let blocks = a.chunks(BLOCK).zip(b.chunks(BLOCK)).take_while(|(a, b)| a == b);
    let skipped: usize = blocks.map(|(block, _)| block.len()).sum();
    let same = a[skipped..].iter().zip(&b[skipped..]).take_while(|(a, b)| a == b).count();
    Ok((from + (skipped + same) / bytes) as u64)
}

/// The size of an element, if both are arrays of the same kind of element.
fn element_bytes(vm: &Vm, a: Object, b: Object) -> Option<usize> {
    let shapes = &vm.machine.layout().shapes;
    match (&shapes[a.class()], &shapes[b.class()]) {
        (&Shape::Array { element, rank: 1 }, &Shape::Array { element: other, rank: 1 }) => {
            (element == other).then(|| storage_bytes(element))
        }
        _ => None,
    }
}

/// How many of the `count` elements at `offset` come before one that `to` cannot hold.
fn storable(vm: &Vm, from: Object, offset: usize, count: usize, to: Object) -> usize {
    let program = vm.machine.program();
    match program.classes[to.class()].kind {
        ClassKind::Refs { element } if !program.is_instance(from.class(), to.class()) => {
            // SAFETY: these are elements of an array of references.
            let items =
                (0..count).map(|at| unsafe { from.reference(offset + at * size_of::<u64>()) });
            items
                .take_while(|item| item.is_none_or(|it| program.is_instance(it.class(), element)))
                .count()
        }
        ClassKind::Refs { .. } | ClassKind::Scalars { .. } | ClassKind::Object => count,
    }
}
